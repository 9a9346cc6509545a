"""One row for each way in which an object names another. `explains` maps the target's troubles to the source's."""

from detector.engine.base import effects
from detector.engine.base.failure_modes import FailureMode as Mode
from detector.engine.base.keys import Key, node_key
from detector.engine.model import targets
from detector.engine.model.object_state import ObjectState
from detector.engine.model.relation import OF_A_CLIENT, Relation, Subset
from detector.observations import facts
from detector.observations.facts import Job, Node, Object, Pod

_WITH_TEMPLATES = (facts.Deployment, facts.StatefulSet, facts.DaemonSet, facts.CronJob)
_SERVICE_FAILS = (Mode.NO_ENDPOINTS, Mode.WRONG_PORT, Mode.REMOVED)
# A dead node stops everything. It does not make a container exit with an error, or an image's name wrong.
_ON_A_DEAD_NODE = (
    (effects.CANNOT_RUN - {Mode.PODS_REFUSED, Mode.NO_IMAGE})
    | {Mode.UNREADY, Mode.DISPLACED, Mode.UNAVAILABLE}
    | {Mode.STUCK_TERMINATING, Mode.OTHER}
)
_WITHOUT_ITS_VOLUME = frozenset({Mode.UNSCHEDULABLE, Mode.NO_VOLUME, Mode.STUCK_STARTING, Mode.UNAVAILABLE})


def _node_by_other_means(known: ObjectState) -> list[Key]:
    """The only one that a pod can have, or the one from which its events came."""
    node = (isinstance(known.state, Pod) and known.state.pinned_to) or known.host
    return [node_key(node)] if node else []


def _called_by_pod_or_job(known: ObjectState) -> list[Key]:
    return targets.called_services(known.state) if isinstance(known.state, Pod | Job) else []


OWNER = Relation("owner", (Object,), targets.owner, "belongs to")  # alerts are rolled up along it
NODE = Relation(
    "node",
    (Pod,),
    targets.node,
    "has pods on",
    unindexed=_node_by_other_means,
    explains={
        Mode.NODE_DOWN: _ON_A_DEAD_NODE,
        Mode.REMOVED: _ON_A_DEAD_NODE,
        Mode.NODE_PRESSURE: {Mode.DISPLACED, Mode.OTHER},
    },
)
CLAIM = Relation(
    "claim",
    (Pod,),
    targets.claims,
    "needs",
    # Where claims may not be watched, a Warning that repeats is all that one has to show.
    explains=dict.fromkeys(
        (Mode.UNBOUND, Mode.VOLUME_FAILED, Mode.STUCK_TERMINATING, Mode.REMOVED, Mode.OTHER), _WITHOUT_ITS_VOLUME
    ),
)
VOLUME = Relation(
    "volume",
    (facts.PersistentVolumeClaim, facts.VolumeAttachment),
    targets.volume,
    "uses",
    explains=dict.fromkeys((Mode.VOLUME_FAILED, Mode.REMOVED), frozenset({Mode.UNBOUND, Mode.VOLUME_FAILED})),
    through_healthy=True,
)
STORAGE_CLASS = Relation(
    "class", (facts.PersistentVolumeClaim,), targets.storage_class, "asks for", explains={Mode.REMOVED: {Mode.UNBOUND}}
)
SLICE = Relation("slice", (facts.EndpointSlice,), targets.service_of_slice, "lists the endpoints of")
BACKEND = Relation(
    "backend",
    (facts.Ingress, facts.Route, facts.CustomResource),
    targets.backends,
    "sends traffic to",
    explains={Mode.REMOVED: {Mode.MISSING_DEPENDENCY, Mode.NOT_READY}, Mode.NO_ENDPOINTS: {Mode.OTHER}},
)
SERVED_BY = Relation(
    "served-by",
    (facts.WebhookConfiguration, facts.APIService),
    targets.serving,
    "is served by",
    explains=dict.fromkeys(_SERVICE_FAILS, frozenset({Mode.NOT_ANSWERING})),
    through_healthy=True,
)
SCALES = Relation(
    "scales",
    (facts.HorizontalPodAutoscaler,),
    targets.scaled,
    "scales",
    # Pods that do not run have no metrics.
    explains=dict.fromkeys((*effects.WORKLOAD_FAILS, Mode.REMOVED), frozenset({Mode.CANNOT_SCALE})),
    needs_outage=True,
)
CALLS = Relation(
    "calls",
    _WITH_TEMPLATES,
    targets.called_services,
    "calls",
    unindexed=_called_by_pod_or_job,
    reach=OF_A_CLIENT,
    explains=dict.fromkeys(_SERVICE_FAILS, effects.CLIENT_FAILS)
    | {Mode.REMOVED: effects.CLIENT_FAILS | {Mode.MISSING_DEPENDENCY}},
)
CONFIG_MAP = Relation(
    "config-map",
    _WITH_TEMPLATES,
    targets.config_maps,
    "reads",
    explains={Mode.REMOVED: {Mode.NO_VOLUME, Mode.CANNOT_START}},
)
IMAGE = Relation("image", _WITH_TEMPLATES, targets.images, "runs")  # a common factor
REQUESTED_FOR = Relation("requested-for", (facts.CertificateSigningRequest,), targets.requested_for, "is asked for by")
# Finds the workloads that a selector is meant for, also while they have no pod.
POD_LABEL = Relation("pod-label", _WITH_TEMPLATES, targets.pod_labels, "labels its pods")

# A cause is looked for in this order.
RELATIONS = (
    OWNER,
    NODE,
    CLAIM,
    VOLUME,
    STORAGE_CLASS,
    SLICE,
    BACKEND,
    SERVED_BY,
    SCALES,
    CALLS,
    CONFIG_MAP,
    IMAGE,
    REQUESTED_FOR,
    POD_LABEL,
)


def _is_not_ready(node: Node) -> bool:
    return bool(node.conditions) and not node.when("Ready")


def _is_unplaced_with_claims(pod: Pod) -> bool:
    return bool(pod.claims) and not pod.node


NOT_READY_NODES = Subset("not-ready", Node, _is_not_ready)
UNPLACED_WITH_CLAIMS = Subset("unplaced-with-claims", Pod, _is_unplaced_with_claims)

SUBSETS = (NOT_READY_NODES, UNPLACED_WITH_CLAIMS)
