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
    def in_a_table(self) -> "KindName":
        """Returns the kind that a row is read as. A ReplicationController has the job and columns of a ReplicaSet."""
        return KindName("ReplicaSet") if self.kind == "ReplicationController" else self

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

# Popular kinds outside the table, for their spelling and their group. Each is followed by its short names.
_POPULAR = {
    "": "ReplicationController rc, ComponentStatus cs, Endpoints ep",
    "cert-manager.io": "Certificate cert certs, CertificateRequest cr crs, Issuer, ClusterIssuer",
    "acme.cert-manager.io": "Order, Challenge",
    "argoproj.io": "Application app apps, ApplicationSet appset, Rollout ro, Workflow wf",
    "kustomize.toolkit.fluxcd.io": "Kustomization ks",
    "helm.toolkit.fluxcd.io": "HelmRelease hr",
    "source.toolkit.fluxcd.io": "GitRepository gitrepo git, OCIRepository ocirepo oci, HelmRepository helmrepo helm,"
    " HelmChart hc chart",
    "operators.coreos.com": "ClusterServiceVersion csv csvs, Subscription sub subs, InstallPlan ip",
    "machine.openshift.io": "Machine, MachineSet",
    "apps.openshift.io": "DeploymentConfig dc",
    "karpenter.sh": "NodeClaim, NodePool",
    "gateway.networking.k8s.io": "Gateway gtw, GatewayClass gc, HTTPRoute, GRPCRoute",
    "external-secrets.io": "ExternalSecret es, SecretStore ss, ClusterSecretStore css",
    "kafka.strimzi.io": "Kafka, KafkaTopic kt, KafkaUser ku, KafkaConnect, KafkaConnector kctr",
    "kubevirt.io": "VirtualMachine vm vms, VirtualMachineInstance vmi vmis",
    "keda.sh": "ScaledObject so",
    "tekton.dev": "PipelineRun pr, TaskRun tr",
    "snapshot.storage.k8s.io": "VolumeSnapshot",
    "bitnami.com": "SealedSecret",
}
_BY_WORD = {"ksvc": KindName("Service", "serving.knative.dev")} | {
    word.lower(): KindName(names.split()[0], group)
    for group, kinds_of_group in _POPULAR.items()
    for names in kinds_of_group.split(",")
    for word in names.split()
}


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
