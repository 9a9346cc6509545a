"""Finds the kind that a word means, where text or a file's name gives no API group."""

import functools
from typing import NamedTuple

from detector.observations import kinds


class KindName(NamedTuple):
    kind: str = ""
    group: str = ""  # empty for a kind of the table of kinds, and where it is unknown

    def __bool__(self) -> bool:
        return bool(self.kind)

    @property
    def is_built_in(self) -> bool:
        return kinds.find(self.kind, self.group) is not None or self == ENDPOINTS

    @property
    def api_version(self) -> str:
        """Returns an `apiVersion` from which the decoder takes the group. Text does not show the version."""
        return f"{self.group}/v1" if self.group else "v1"

    @property
    def is_namespaced(self) -> bool:
        if row := kinds.find(self.kind, self.group):
            return row.namespaced
        # By convention, as with ClusterIssuer and ClusterSecretStore.
        is_for_the_cluster = self.kind.startswith("Cluster") and self.kind not in ("Cluster", "ClusterServiceVersion")
        return not is_for_the_cluster and self.kind not in ("NodeClaim", "NodePool", "GatewayClass")


ENDPOINTS = KindName("Endpoints")

# Popular kinds outside the table, for their spelling and their group: `Kind.group`, then their short names.
_POPULAR = (
    "ReplicationController rc",
    "ComponentStatus cs",
    "Certificate.cert-manager.io cert certs",
    "CertificateRequest.cert-manager.io cr crs",
    "Issuer.cert-manager.io",
    "ClusterIssuer.cert-manager.io",
    "Order.acme.cert-manager.io",
    "Challenge.acme.cert-manager.io",
    "Application.argoproj.io app apps",
    "ApplicationSet.argoproj.io appset",
    "Rollout.argoproj.io ro",
    "Workflow.argoproj.io wf",
    "Kustomization.kustomize.toolkit.fluxcd.io ks",
    "HelmRelease.helm.toolkit.fluxcd.io hr",
    "GitRepository.source.toolkit.fluxcd.io gitrepo git",
    "OCIRepository.source.toolkit.fluxcd.io ocirepo oci",
    "HelmRepository.source.toolkit.fluxcd.io helmrepo helm",
    "HelmChart.source.toolkit.fluxcd.io hc chart",
    "ClusterServiceVersion.operators.coreos.com csv csvs",
    "Subscription.operators.coreos.com sub subs",
    "InstallPlan.operators.coreos.com ip",
    "Machine.machine.openshift.io",
    "MachineSet.machine.openshift.io",
    "DeploymentConfig.apps.openshift.io dc",
    "NodeClaim.karpenter.sh",
    "NodePool.karpenter.sh",
    "Gateway.gateway.networking.k8s.io gtw",
    "GatewayClass.gateway.networking.k8s.io gc",
    "HTTPRoute.gateway.networking.k8s.io",
    "GRPCRoute.gateway.networking.k8s.io",
    "ExternalSecret.external-secrets.io es",
    "SecretStore.external-secrets.io ss",
    "ClusterSecretStore.external-secrets.io css",
    "Kafka.kafka.strimzi.io",
    "KafkaTopic.kafka.strimzi.io kt",
    "KafkaUser.kafka.strimzi.io ku",
    "KafkaConnect.kafka.strimzi.io",
    "KafkaConnector.kafka.strimzi.io kctr",
    "VirtualMachine.kubevirt.io vm vms",
    "VirtualMachineInstance.kubevirt.io vmi vmis",
    "ScaledObject.keda.sh so",
    "PipelineRun.tekton.dev pr",
    "TaskRun.tekton.dev tr",
    "VolumeSnapshot.snapshot.storage.k8s.io",
    "SealedSecret.bitnami.com",
)


def _by_word() -> dict[str, KindName]:
    names = {"ep": ENDPOINTS, "endpoints": ENDPOINTS, "ksvc": KindName("Service", "serving.knative.dev")}
    for row in _POPULAR:
        qualified, *short_names = row.split()
        kind, _, group = qualified.partition(".")
        names |= dict.fromkeys((kind.lower(), *short_names), KindName(kind, group))
    return names


_BY_WORD = _by_word()


@functools.lru_cache(1024)
def kind_named(word: str) -> KindName:
    """Returns the kind that a word such as `deployment.apps`, `deploy` or `certificates.cert-manager.io` means.

    An unknown one is guessed.
    """
    name, _, group = word.partition(".")
    group = group.lower() if "." in group else ""
    for spelling in (name, _singular(name)):
        if row := kinds.by_word(f"{spelling}.{group}"):
            return KindName(row.name)
        if known := _BY_WORD.get(spelling.lower()):
            return KindName(known.kind, group or known.group)
    singular = _singular(name) if name.islower() else name
    return KindName(singular[:1].upper() + singular[1:], group)


def reference_in(text: str) -> dict[str, object] | None:
    """Returns the JSON of the reference that `describe` prints as `Kind/name`."""
    word, slash, name = text.partition(" ")[0].partition("/")
    kind = kind_named(word)
    return {"apiVersion": kind.api_version, "kind": kind.kind, "name": name} if slash else None


def is_known(word: str) -> bool:
    kind = kind_named(word)
    return kind.is_built_in or kind.kind.lower() in _BY_WORD


def _singular(word: str) -> str:
    for ending, singular in (("ies", "y"), ("sses", "ss"), ("ches", "ch"), ("xes", "x"), ("uses", "us")):
        if word.lower().endswith(ending):
            return word[: -len(ending)] + singular
    return word[:-1] if word.lower().endswith("s") and not word.lower().endswith(("ss", "us", "is")) else word
