"""One row for each kind whose changes are followed: what is kept of it, what it applies to, and what it can cause.

`ONLY_TRACKED` has the kinds that need nothing but their row. `ALSO_TRACKED` adds to the facts that rules read.
"""

from typing import NamedTuple

from detector.observations.kubernetes import access
from detector.observations.tracking import Harm, Names, Reach, Stance, Tracking


class TrackedKind(NamedTuple):
    name: str
    resource: str  # as RBAC writes it
    tracking: Tracking
    short_names: tuple[str, ...] = ()
    namespaced: bool = False
    always_served: bool = True
    holds_secrets: bool = False  # so only its metadata is read, and only on request


_ANNOTATIONS = "metadata.annotations.*"
_AT_START = Harm.CANNOT_START | Harm.NO_VOLUME | Harm.MISBEHAVES
_RESOURCES = Harm.REFUSED | Harm.UNPLACED | Harm.OUT_OF_MEMORY

# The fields of a pod's spec that `PodTemplate` does not have.
POD_FIELDS_SHOWN = (
    *("automountServiceAccountToken", "dnsPolicy", "hostNetwork", "runtimeClassName", "schedulerName"),
    *("activeDeadlineSeconds", "terminationGracePeriodSeconds", "containers.*.imagePullPolicy"),
)
POD_FIELDS_DIGESTED = (
    *("securityContext", "dnsConfig", "hostAliases", "readinessGates", "schedulingGates", "volumes.*"),
    *("containers.*.securityContext", "containers.*.lifecycle", "containers.*.workingDir", "containers.*.volumeMounts"),
    *("initContainers.*.securityContext", "initContainers.*.volumeMounts"),
)
_BY_ASPECT_OF_A_POD = {
    "image": Harm.NO_IMAGE | Harm.CANNOT_START | Harm.MISBEHAVES | Harm.OUT_OF_MEMORY,
    "imagePullPolicy": Harm.NO_IMAGE,
    "container": Harm.NO_IMAGE | Harm.CANNOT_START | Harm.MISBEHAVES,
    "resources": _RESOURCES | Harm.DISPLACED,
    "securityContext": Harm.REFUSED | Harm.CANNOT_START | Harm.MISBEHAVES,
    "secrets": _AT_START | Harm.NO_IMAGE,
    "claims": Harm.NO_VOLUME | Harm.UNPLACED,
    "serviceAccountName": Harm.REFUSED | Harm.NO_IMAGE | Harm.MISBEHAVES,
    "priorityClassName": Harm.REFUSED | Harm.UNPLACED | Harm.DISPLACED,
    "runtimeClassName": Harm.REFUSED | Harm.UNPLACED | Harm.CANNOT_START,
    "hostNetwork": Harm.REFUSED | Harm.UNPLACED | Harm.MISBEHAVES,
    "ports": Harm.UNROUTED | Harm.UNPLACED | Harm.MISBEHAVES,
    "labels": Harm.UNROUTED,
    "replicas": Harm.REFUSED | Harm.UNPLACED,
    **dict.fromkeys(("volume", "volumeMounts", "configMaps"), _AT_START),
    **dict.fromkeys(("command", "env", "workingDir", "lifecycle"), Harm.CANNOT_START | Harm.MISBEHAVES),
    **dict.fromkeys(("nodeSelector", "affinity", "schedulerName", "schedulingGates"), Harm.UNPLACED),
    **dict.fromkeys(("probe", "readinessGates", "dnsPolicy", "dnsConfig", "hostAliases"), Harm.MISBEHAVES),
    **dict.fromkeys(("automountServiceAccountToken", "activeDeadlineSeconds", "annotation"), Harm.MISBEHAVES),
    **dict.fromkeys(("schedule", "suspend", "timeZone", "concurrencyPolicy", "startingDeadlineSeconds"), Harm.NOT_RUN),
}

_WORKLOAD = Tracking(
    show=("spec.strategy", "spec.updateStrategy", "spec.minReadySeconds", "spec.progressDeadlineSeconds"),
    pod_spec="spec.template.spec",
    by_aspect=_BY_ASPECT_OF_A_POD,
)
_ROLE = Tracking(
    summarize=access.permissions,
    can_cause=Harm.MISBEHAVES,
    typically=Harm.MISBEHAVES,
    grants=(access.PERMISSION, access.ACCOUNT),
)
_BINDING = _ROLE._replace(
    summarize=access.bound_accounts,
    names=(Names("", "roleRef"),),
    applies_to=Reach.ACCOUNTS,
    scope="subjects.*",
)
_VALIDATES = Tracking(
    applies_to=Reach.REQUESTS,
    can_cause=Harm.REFUSED | Harm.MISBEHAVES | Harm.NOT_SCALED | Harm.HOLDS_DRAIN | Harm.NO_VOLUME,
    typically=Harm.REFUSED,
    stance=Stance.RESTRICTS,
    needs_restart=True,
)
_POLICY = _VALIDATES._replace(
    show=("spec.failurePolicy", "spec.paramKind"),
    digest=("spec.matchConstraints", "spec.matchConditions", "spec.variables", "spec.validations", "spec.mutations"),
    scope="spec.matchConstraints",
)
_WEBHOOKS = _VALIDATES._replace(
    show=("webhooks.*.failurePolicy", "webhooks.*.timeoutSeconds", "webhooks.*.namespaceSelector"),
    digest=("webhooks.*.clientConfig", "webhooks.*.rules", "webhooks.*.objectSelector", "webhooks.*.matchConditions"),
    scope="webhooks.*",
)


def _mutating(validating: Tracking) -> Tracking:
    return validating._replace(can_cause=Harm.ANYTHING, stance=Stance.EITHER)


def _binding_of(policy: str) -> Tracking:
    return _VALIDATES._replace(
        show=("spec.policyName", "spec.validationActions", "spec.matchResources.namespaceSelector", "spec.paramRef"),
        digest=("spec.matchResources.objectSelector", "spec.matchResources.resourceRules"),
        names=(Names(policy, "spec.policyName"), Names("ConfigMap", "spec.paramRef")),
        scope="spec.matchResources",
    )


def _admission(name: str, plural: str, tracking: Tracking) -> TrackedKind:
    return TrackedKind(name, f"{plural}.admissionregistration.k8s.io", tracking, always_served=False)


ONLY_TRACKED = (
    TrackedKind(
        "Secret",
        "secrets",
        Tracking(can_cause=_AT_START | Harm.NO_IMAGE | Harm.UNROUTED, typically=_AT_START, needs_restart=True),
        namespaced=True,
        holds_secrets=True,
    ),
    TrackedKind(
        "ServiceAccount",
        "serviceaccounts",
        Tracking(
            show=("automountServiceAccountToken",),
            digest=(_ANNOTATIONS, "imagePullSecrets"),
            names=(Names("Secret", "imagePullSecrets.*.name"),),
            can_cause=Harm.REFUSED | Harm.NO_IMAGE | _AT_START,
            typically=Harm.REFUSED | Harm.MISBEHAVES,
            by_aspect={"imagePullSecrets": Harm.NO_IMAGE},
            needs_restart=True,
        ),
        ("sa",),
        namespaced=True,
    ),
    TrackedKind("RoleBinding", "rolebindings.rbac.authorization.k8s.io", _BINDING, namespaced=True),
    TrackedKind("ClusterRoleBinding", "clusterrolebindings.rbac.authorization.k8s.io", _BINDING),
    TrackedKind("Role", "roles.rbac.authorization.k8s.io", _ROLE, namespaced=True),
    TrackedKind("ClusterRole", "clusterroles.rbac.authorization.k8s.io", _ROLE),
    TrackedKind(
        "NetworkPolicy",
        "networkpolicies.networking.k8s.io",
        Tracking(
            show=("spec.podSelector", "spec.policyTypes"),
            digest=("spec.ingress", "spec.egress"),
            applies_to=Reach.PODS,
            scope="spec.podSelector",
            can_cause=Harm.MISBEHAVES | Harm.UNROUTED,
            typically=Harm.MISBEHAVES,
            stance=Stance.EITHER,
        ),
        ("netpol",),
        namespaced=True,
    ),
    TrackedKind(
        "LimitRange",
        "limitranges",
        Tracking(
            show=tuple(
                f"spec.limits.*.{limit}"
                for limit in ("min", "max", "default", "defaultRequest", "maxLimitRequestRatio")
            ),
            applies_to=Reach.NAMESPACE,
            can_cause=_RESOURCES | Harm.MISBEHAVES | Harm.CANNOT_START | Harm.DISPLACED | Harm.NOT_SCALED,
            typically=_RESOURCES,
            stance=Stance.EITHER,  # a quota refuses the pods that no longer get its defaults
            needs_restart=True,
            only_at_admission=True,
        ),
        ("limits",),
        namespaced=True,
    ),
    TrackedKind(
        "PriorityClass",
        "priorityclasses.scheduling.k8s.io",
        Tracking(
            show=("value", "globalDefault", "preemptionPolicy"),
            default_if="globalDefault",
            can_cause=Harm.REFUSED | Harm.UNPLACED | Harm.DISPLACED,
            typically=Harm.REFUSED | Harm.DISPLACED,
            needs_restart=True,
        ),
        ("pc",),
    ),
    TrackedKind(
        "RuntimeClass",
        "runtimeclasses.node.k8s.io",
        Tracking(
            show=("handler", "overhead.podFixed", "scheduling.nodeSelector"),
            digest=("scheduling.tolerations",),
            typically=Harm.REFUSED | Harm.UNPLACED | Harm.CANNOT_START,
            needs_restart=True,
        ),
    ),
    TrackedKind(
        "IngressClass",
        "ingressclasses.networking.k8s.io",
        Tracking(
            show=("spec.controller", "spec.parameters"),
            default_if="metadata.annotations.ingressclass.kubernetes.io/is-default-class",
            can_cause=Harm.UNROUTED,
            typically=Harm.UNROUTED,
        ),
    ),
    TrackedKind(
        "CSIDriver",
        "csidrivers.storage.k8s.io",
        Tracking(
            show=("spec.attachRequired", "spec.fsGroupPolicy", "spec.podInfoOnMount", "spec.storageCapacity"),
            digest=("spec.tokenRequests", "spec.volumeLifecycleModes"),
            can_cause=Harm.NO_VOLUME | Harm.UNPLACED | Harm.MISBEHAVES,
            typically=Harm.NO_VOLUME,
            needs_restart=True,
        ),
    ),
    _admission("ValidatingAdmissionPolicy", "validatingadmissionpolicies", _POLICY),
    _admission(
        "ValidatingAdmissionPolicyBinding",
        "validatingadmissionpolicybindings",
        _binding_of("ValidatingAdmissionPolicy"),
    ),
    _admission("MutatingAdmissionPolicy", "mutatingadmissionpolicies", _mutating(_POLICY)),
    _admission(
        "MutatingAdmissionPolicyBinding",
        "mutatingadmissionpolicybindings",
        _mutating(_binding_of("MutatingAdmissionPolicy")),
    ),
    TrackedKind(
        "CustomResourceDefinition",
        "customresourcedefinitions.apiextensions.k8s.io",
        Tracking(
            show=("spec.versions.*.served", "spec.versions.*.storage"),
            digest=("spec.versions.*.schema", "spec.versions.*.subresources", "spec.conversion"),
            applies_to=Reach.INSTANCES,
            typically=Harm.MISBEHAVES,
        ),
        ("crd", "crds"),
    ),
)

ALSO_TRACKED = {
    # Its fact has its labels.
    "Namespace": Tracking(digest=(_ANNOTATIONS,), typically=Harm.REFUSED, needs_restart=True),
    "Deployment": _WORKLOAD,
    "StatefulSet": _WORKLOAD,
    "DaemonSet": _WORKLOAD,
    "CronJob": Tracking(
        show=(
            *("spec.timeZone", "spec.concurrencyPolicy", "spec.startingDeadlineSeconds"),
            *("spec.jobTemplate.spec.backoffLimit", "spec.jobTemplate.spec.activeDeadlineSeconds"),
        ),
        pod_spec="spec.jobTemplate.spec.template.spec",
        by_aspect=_BY_ASPECT_OF_A_POD,
        needs_restart=True,  # its next run may be a day away
    ),
    "PodDisruptionBudget": Tracking(
        show=("spec.minAvailable", "spec.maxUnavailable", "spec.selector", "spec.unhealthyPodEvictionPolicy"),
        applies_to=Reach.PODS,
        scope="spec.selector",
        can_cause=Harm.HOLDS_DRAIN | Harm.DISPLACED,
        typically=Harm.HOLDS_DRAIN,
        stance=Stance.RESTRICTS,
    ),
    "Service": Tracking(
        show=(
            *("spec.externalTrafficPolicy", "spec.internalTrafficPolicy", "spec.sessionAffinity"),
            *("spec.publishNotReadyAddresses", "spec.loadBalancerClass", "spec.trafficDistribution"),
        ),
        digest=("spec.externalName", "spec.loadBalancerIP", "spec.loadBalancerSourceRanges", _ANNOTATIONS),
        typically=Harm.UNROUTED | Harm.MISBEHAVES,
        by_aspect={"annotation": Harm.NONE},
    ),
    "Ingress": Tracking(
        show=("spec.ingressClassName",),
        digest=("spec.rules", "spec.tls", _ANNOTATIONS),
        names=(Names("IngressClass", "spec.ingressClassName"), Names("Secret", "spec.tls.*.secretName")),
        typically=Harm.UNROUTED,
    ),
    "Route": Tracking(show=("spec.tls.termination",), digest=("spec.host", "spec.path"), typically=Harm.UNROUTED),
    "PersistentVolumeClaim": Tracking(
        show=("spec.resources.requests.storage", "spec.volumeAttributesClassName"),
        can_cause=Harm.NO_VOLUME | Harm.UNPLACED | Harm.MISBEHAVES,
        typically=Harm.NO_VOLUME | Harm.UNPLACED,
        needs_restart=True,
    ),
    "PersistentVolume": Tracking(
        show=("spec.persistentVolumeReclaimPolicy", "spec.accessModes"),
        digest=("spec.mountOptions", "spec.nodeAffinity"),
        names=(Names("CSIDriver", "spec.csi.driver"),),
        can_cause=Harm.NO_VOLUME | Harm.UNPLACED | Harm.MISBEHAVES,
        typically=Harm.NO_VOLUME,
        needs_restart=True,
    ),
    "StorageClass": Tracking(
        show=("provisioner", "volumeBindingMode", "allowVolumeExpansion", "reclaimPolicy"),
        digest=("parameters", "mountOptions", "allowedTopologies"),
        names=(Names("CSIDriver", "provisioner"),),
        default_if="metadata.annotations.storageclass.kubernetes.io/is-default-class",
        can_cause=Harm.NO_VOLUME | Harm.UNPLACED,
        typically=Harm.NO_VOLUME | Harm.UNPLACED,
        needs_restart=True,
    ),
    "HorizontalPodAutoscaler": Tracking(
        show=("spec.minReplicas",),
        digest=("spec.metrics", "spec.behavior"),
        names=(Names("", "spec.scaleTargetRef"),),
        applies_to=Reach.TARGET,
        can_cause=Harm.NOT_SCALED | _RESOURCES | Harm.MISBEHAVES,
        typically=Harm.NOT_SCALED,
        by_aspect=dict.fromkeys(("minReplicas", "maximum"), Harm.NOT_SCALED | Harm.REFUSED | Harm.UNPLACED),
        stance=Stance.EITHER,
    ),
    "APIService": Tracking(show=("spec.insecureSkipTLSVerify",), digest=("spec.caBundle",), typically=Harm.UNROUTED),
    "ValidatingWebhookConfiguration": _WEBHOOKS,
    "MutatingWebhookConfiguration": _mutating(_WEBHOOKS),
    "ResourceQuota": Tracking(
        show=("spec.scopes", "spec.scopeSelector"),
        applies_to=Reach.NAMESPACE,
        can_cause=Harm.REFUSED | Harm.NOT_SCALED,
        typically=Harm.REFUSED,
        stance=Stance.RESTRICTS,
        needs_restart=True,
    ),
    "ConfigMap": Tracking(
        show=("immutable",),
        digest=("data.*", "binaryData.*"),
        can_cause=_AT_START | Harm.OUT_OF_MEMORY,
        typically=_AT_START,
        grants=("key",),
        needs_restart=True,
    ),
}

# Every field of a custom resource's spec is kept, as a number, a boolean or a digest.
CUSTOM = Tracking(
    names=(Names("", "spec.scaleTargetRef"), Names("", "spec.targetRef")),
    applies_to=Reach.TARGET,
    stance=Stance.EITHER,
)
# A node's fact has its labels and taints, and a node is reported too often to be decoded twice.
NODE = Tracking(
    typically=Harm.UNPLACED,
    by_aspect={"taint": Harm.UNPLACED | Harm.DISPLACED},
    needs_restart=True,
)
