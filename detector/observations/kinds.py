"""The table of kinds. The watcher, the readers, the chart's role and the docs derive from it or are tested against it.

Any kind that has no row is a custom resource, and its name alone does not identify it: Longhorn has a Node too.
"""

from enum import Enum, auto
from typing import Any, NamedTuple

from detector.observations import facts
from detector.observations.facts import CustomResource, Event, Object, Reference, Tracked
from detector.observations.kubernetes import (
    certificates,
    control_plane,
    events,
    namespaces,
    network,
    nodes,
    openshift,
    pods,
    schedules,
    storage,
    workloads,
)
from detector.observations.tracked_kinds import ALSO_TRACKED, ONLY_TRACKED, TrackedKind
from detector.observations.tracking import Tracking


class Proof(Enum):
    """What a pasted object must show to count as a cluster's own, and not as a manifest that was never applied."""

    STATUS = auto()  # its status, UID or time of deletion: with less, it would read as broken
    METADATA = auto()  # one of those, its time of creation or its resourceVersion
    NOTHING = auto()  # it has no status, so its manifest says all


class Kind(NamedTuple):
    name: str
    group: str
    plural: str
    fact: type[Object] | type[Event]
    decoder: Any  # the schema of its JSON, whose `fact()` gives the fact; None for a kind that is only tracked
    short_names: tuple[str, ...] = ()
    version: str = "v1"
    namespaced: bool = True
    required: bool = False  # being unable to see it, where the cluster serves it, is worth a page
    always_served: bool = True  # by every cluster that is supported, so discovery need not be asked
    opt_in: bool = False  # it can hold secrets, so it is not watched until asked for
    metadata_only: bool = False  # the API server is asked for nothing else of it
    tracking: Tracking | None = None  # what is kept of it so that an edit shows
    only: tuple[tuple[str, str], ...] = ()  # the namespaces and names of the objects to watch, if not all
    # How files are read.
    proof: Proof = Proof.METADATA
    absence_matters: bool = True  # a rule asks which are missing, so a list that looks complete is taken to be
    never_empty: bool = False  # a cluster that serves it has some, so an empty list was refused

    @property
    def is_custom(self) -> bool:
        """Returns whether this is a row that discovery made for a custom kind."""
        return self.fact is CustomResource

    @property
    def is_only_tracked(self) -> bool:
        """Returns whether no rule reads the kind, and it is followed for its changes alone."""
        return self.fact is Tracked

    @property
    def qualified(self) -> str:
        return f"{self.name}.{self.group}" if self.is_custom else self.name

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}" if self.group else self.version

    @property
    def api(self) -> str:
        return f"/apis/{self.api_version}" if self.group else f"/api/{self.version}"

    @property
    def path(self) -> str:
        return f"{self.api}/{self.plural}"

    @property
    def resource(self) -> str:
        """Returns the resource's name as RBAC and kubectl write it."""
        return f"{self.plural}.{self.group}".rstrip(".")


def _kind(fact: type[Object] | type[Event], decoder: Any, resource: str, *short_names: str, **traits: Any) -> Kind:
    plural, _, group = resource.partition(".")
    return Kind(fact.kind, group, plural, fact, decoder, short_names, tracking=ALSO_TRACKED.get(fact.kind), **traits)


def _only_tracked(row: TrackedKind) -> Kind:
    plural, _, group = row.resource.partition(".")
    return Kind(
        row.name,
        group,
        plural,
        Tracked,
        None,
        row.short_names,
        namespaced=row.namespaced,
        always_served=row.always_served,
        opt_in=row.holds_secrets,
        metadata_only=row.holds_secrets,
        tracking=row.tracking,
    )


# Traits that several rows share.
_CORE: dict[str, Any] = {"required": True, "proof": Proof.STATUS, "absence_matters": False}
_CLUSTER_CORE: dict[str, Any] = {**_CORE, "namespaced": False, "never_empty": True}
_OPENSHIFT: dict[str, Any] = {**_CLUSTER_CORE, "always_served": False}

# Every node renews a Lease too, so these are asked for by name.
LEADER_LEASES = (
    ("kube-system", "kube-controller-manager"),
    ("kube-system", "kube-scheduler"),
    ("openshift-kube-scheduler", "kube-scheduler"),
)

# In the order of listing. Events come last, so that they find their objects.
KINDS = (
    _kind(facts.Namespace, namespaces.NamespaceSchema, "namespaces", "ns", **_CLUSTER_CORE),
    _kind(facts.Node, nodes.NodeSchema, "nodes", "no", **_CLUSTER_CORE),
    _kind(facts.Deployment, workloads.DeploymentSchema, "deployments.apps", "deploy", **_CORE),
    _kind(facts.ReplicaSet, workloads.ReplicaSetSchema, "replicasets.apps", "rs", **_CORE),
    _kind(facts.StatefulSet, workloads.StatefulSetSchema, "statefulsets.apps", "sts", **_CORE),
    _kind(facts.DaemonSet, workloads.DaemonSetSchema, "daemonsets.apps", "ds", **_CORE),
    _kind(facts.ControllerRevision, workloads.RevisionSchema, "controllerrevisions.apps", **_CORE),
    _kind(facts.Job, workloads.JobSchema, "jobs.batch", **_CORE),
    _kind(facts.PodDisruptionBudget, pods.BudgetSchema, "poddisruptionbudgets.policy", "pdb", **_CORE),
    _kind(facts.Pod, pods.PodSchema, "pods", "po", **_CORE),
    _kind(facts.ClusterOperator, openshift.OperatorSchema, "clusteroperators.config.openshift.io", "co", **_OPENSHIFT),
    _kind(facts.ClusterVersion, openshift.VersionSchema, "clusterversions.config.openshift.io", **_OPENSHIFT),
    _kind(
        facts.MachineConfigPool,
        openshift.PoolSchema,
        "machineconfigpools.machineconfiguration.openshift.io",
        "mcp",
        **_OPENSHIFT,
    ),
    _kind(facts.Service, network.ServiceSchema, "services", "svc"),
    _kind(facts.EndpointSlice, network.SliceSchema, "endpointslices.discovery.k8s.io", proof=Proof.NOTHING),
    _kind(facts.Ingress, network.IngressSchema, "ingresses.networking.k8s.io", "ing"),
    _kind(facts.Route, network.RouteSchema, "routes.route.openshift.io", always_served=False, opt_in=True),
    _kind(facts.PersistentVolumeClaim, storage.ClaimSchema, "persistentvolumeclaims", "pvc"),
    _kind(facts.PersistentVolume, storage.VolumeSchema, "persistentvolumes", "pv", namespaced=False),
    _kind(
        facts.StorageClass,
        storage.ClassSchema,
        "storageclasses.storage.k8s.io",
        "sc",
        namespaced=False,
        proof=Proof.NOTHING,
    ),
    _kind(facts.VolumeAttachment, storage.AttachmentSchema, "volumeattachments.storage.k8s.io", namespaced=False),
    _kind(facts.CronJob, schedules.CronJobSchema, "cronjobs.batch", "cj"),
    _kind(
        facts.HorizontalPodAutoscaler,
        schedules.AutoscalerSchema,
        "horizontalpodautoscalers.autoscaling",
        "hpa",
        version="v2",
    ),
    _kind(facts.APIService, control_plane.APIServiceSchema, "apiservices.apiregistration.k8s.io", namespaced=False),
    _kind(
        facts.ValidatingWebhookConfiguration,
        control_plane.ValidatingSchema,
        "validatingwebhookconfigurations.admissionregistration.k8s.io",
        namespaced=False,
        proof=Proof.NOTHING,
    ),
    _kind(
        facts.MutatingWebhookConfiguration,
        control_plane.MutatingSchema,
        "mutatingwebhookconfigurations.admissionregistration.k8s.io",
        namespaced=False,
        proof=Proof.NOTHING,
    ),
    _kind(
        facts.CertificateSigningRequest,
        certificates.RequestSchema,
        "certificatesigningrequests.certificates.k8s.io",
        "csr",
        namespaced=False,
    ),
    _kind(facts.ResourceQuota, namespaces.QuotaSchema, "resourcequotas", "quota"),
    _kind(
        facts.Lease, control_plane.LeaseSchema, "leases.coordination.k8s.io", only=LEADER_LEASES, proof=Proof.NOTHING
    ),
    _kind(facts.ConfigMap, namespaces.ConfigMapSchema, "configmaps", "cm", proof=Proof.NOTHING),
    *map(_only_tracked, ONLY_TRACKED),
    _kind(facts.Event, events.EventSchema, "events", "ev", **_CORE),
)

BY_NAME = {kind.name: kind for kind in KINDS}
REQUIRED = frozenset(kind.name for kind in KINDS if kind.required)
CLUSTER_SCOPED = frozenset(kind.name for kind in KINDS if not kind.namespaced)
_BY_WORD = {word: kind for kind in KINDS for word in (kind.name.lower(), kind.plural, *kind.short_names)}
_ALSO_SERVED_IN = {"Event": "events.k8s.io"}


def find(kind: str, group: str = "") -> Kind | None:
    """Returns the row of a kind.

    A group that is unknown, or has no dot as `extensions` has none, means the built-in kind.
    """
    row = BY_NAME.get(kind)
    if row is None or "." not in group:
        return row
    return row if group in (row.group, _ALSO_SERVED_IN.get(kind)) else None


def by_word(word: str) -> Kind | None:
    """Returns the row that kubectl would take a word for: `Service`, `services`, `svc` or `deployment.apps`."""
    name, _, group = word.lower().partition(".")
    row = _BY_WORD.get(name)
    return find(row.name, group) if row else None


def qualified(kind: str, group: str = "") -> str:
    """Returns a kind's name in keys, heartbeats and list markers: `Kind` if it is built in, else `Kind.group`."""
    if "." not in group or find(kind, group):
        return kind
    return f"{kind}.{group}"


def kind_part(of: Reference | Object) -> str:
    """Returns the qualified kind of an object, or of what a reference points to."""
    if isinstance(of, Reference):
        return qualified(of.kind, of.group)
    if isinstance(of, CustomResource):
        return qualified(of.of, of.group)
    return of.of if isinstance(of, Tracked) else of.kind
