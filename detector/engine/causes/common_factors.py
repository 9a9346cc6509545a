"""What an alert shares with others that fail: a node, an image, a storage class, or a wave of failing nodes."""

from collections.abc import Callable, Iterable

from detector.config.values import HOUR
from detector.engine.alerts.alert_index import AlertIndex
from detector.engine.alerts.life_cycle import AlertState
from detector.engine.base import effects
from detector.engine.base.failure_modes import FailureMode as Mode
from detector.engine.base.keys import Key, key_of, name_of, node_key
from detector.engine.causes import manners
from detector.engine.causes.diagnosis import Basis, Cause, Diagnosis
from detector.engine.causes.failing_nodes import first_of_several, shared_by_nodes
from detector.engine.causes.timing import AT_ONCE, NOTICING
from detector.engine.model.change_log import ChangeRow, ChangeType
from detector.engine.model.relations import IMAGE, OWNER, STORAGE_CLASS
from detector.engine.model.revisions import REVISION_LABEL
from detector.observations.facts import PersistentVolumeClaim, Pod, StorageClass

_WORKLOADS_ON_A_NODE = 3  # two unrelated failures share a node by chance, in a small cluster
_WORKLOADS_ON_AN_IMAGE = 2
_CLAIMS_OF_A_CLASS = 2
_TOOK_IMAGE = HOUR  # before the trouble began; a rollout can be that slow

_ON_A_NODE = effects.POD_FAILS - {Mode.PODS_REFUSED, Mode.UNSCHEDULABLE}
_FROM_AN_IMAGE = effects.UNWELL | {Mode.NO_IMAGE, Mode.CANNOT_START}


def common_factor(index: AlertIndex, alert: AlertState) -> Diagnosis | None:
    mode = index.failure_mode(alert)
    for modes, factor in _FACTORS:
        if mode in modes and (diagnosis := factor(index, alert)):
            return diagnosis
    return None


def _first_onsets(alerts: Iterable[AlertState]) -> dict[Key, float]:
    """Returns the earliest onset of each subject."""
    return {alert.subject: alert.began for alert in sorted(alerts, key=lambda each: each.began, reverse=True)}


def _changes_before(index: AlertIndex, alert: AlertState, reach: float) -> list[ChangeRow]:
    rows = index.cluster.change_log.of(alert.subject)
    return [row for row in rows if alert.began - reach <= row.time <= alert.began + NOTICING]


# A node, though it is Ready.


def _node(index: AlertIndex, alert: AlertState) -> Diagnosis | None:
    if len(alert.nodes) != 1:
        return None
    (node,) = alert.nodes
    failing = index.shared(_failing_only_on, node, index.failure_mode(alert))
    began = first_of_several(alert, sorted(failing.values()), _WORKLOADS_ON_A_NODE)
    if alert.subject not in failing or began is None:
        return None
    return Diagnosis.at(node_key(node), "fails only on", Cause(node_key(node), began, basis=Basis.SHARED_NODE))


def _failing_only_on(index: AlertIndex, node: str, mode: Mode) -> dict[Key, float]:
    """Returns the workloads that fail there alike, with no reason of their own, each with its onset."""
    ways = effects.ways_like(mode)
    alerts = [each for each in index.alerts_only_on(node) if index.failure_mode(each) in ways]
    alerts = [each for each in alerts if _is_well_elsewhere(index, each, node) and not _follows_a_release(index, each)]
    return _first_onsets(manners.most_alike(index, alerts, lambda one, other: not manners.contradict(one, other)))


def _is_well_elsewhere(index: AlertIndex, alert: AlertState, node: str) -> bool:
    """Whether a pod of the same owner and revision is ready on another node. Old pods prove nothing about new ones."""
    cluster = index.cluster
    revision = _revision_of(cluster.state(alert.objects[0], Pod))
    peers = cluster.sources(Pod, OWNER, cluster.owner(alert.objects[0]) or "")
    return any(pod.ready and pod.node != node and _revision_of(pod) == revision for pod in peers)


def _revision_of(pod: Pod | None) -> str:
    """Returns the revision of a StatefulSet's or DaemonSet's pod. A ReplicaSet has only one."""
    return pod.labels.get(REVISION_LABEL, "") if pod and pod.labels else ""


def _follows_a_release(index: AlertIndex, alert: AlertState) -> bool:
    """Whether a program fails just after its own release. A pod that the node cannot start has not run its code."""
    if index.failure_mode(alert) not in effects.UNWELL:
        return False
    return any(row.type == ChangeType.ROLLOUT for row in _changes_before(index, alert, AT_ONCE))


# An image.


def _image(index: AlertIndex, alert: AlertState) -> Diagnosis | None:
    for image in alert.images:
        if _may_be_broken_by(index, alert, image):
            began, broken = index.shared(_broken_by, image)
            if alert.subject in broken:
                return Diagnosis.at(image, "has just taken", Cause(image, began, basis=Basis.SHARED_IMAGE))
    return None


def _may_be_broken_by(index: AlertIndex, alert: AlertState, image: Key) -> bool:
    """Whether the workload has just taken the image, and no other new image is that of its failing container."""
    rows = _changes_before(index, alert, _TOOK_IMAGE)

    def is_new(name: str) -> bool:
        return any(row.type == ChangeType.CREATED or row.new == name for row in rows)

    if not is_new(name_of(image)):
        return False
    failing = manners.failing_image(index, alert)
    return failing in ("", name_of(image)) or not is_new(failing)


def _broken_by(index: AlertIndex, image: Key) -> tuple[float, set[Key]]:
    """Returns the workloads that fail alike after taking the image, if enough do, and when the first of them did."""
    users = [key for kind in IMAGE.sources for key in index.cluster.source_keys(kind, IMAGE, image)]
    alerts = [alert for alert in index.alerts_running(image) if index.failure_mode(alert) in _FROM_AN_IMAGE]
    alerts = [alert for alert in alerts if _may_be_broken_by(index, alert, image)]
    failing = _first_onsets(manners.most_alike(index, alerts, manners.are_the_same))
    if len(failing) < _WORKLOADS_ON_AN_IMAGE or 2 * len(failing) <= len(users):
        return 0.0, set()
    return min(failing.values()), set(failing)


# A storage class.


def _storage_class(index: AlertIndex, alert: AlertState) -> Diagnosis | None:
    claim = index.cluster.state(alert.subject, PersistentVolumeClaim)
    if claim is None or not claim.storage_class:
        return None
    key = key_of(StorageClass.kind, "", claim.storage_class)
    began, unbound = index.shared(_left_unbound_by, key)
    if alert.subject not in unbound:
        return None
    return Diagnosis.at(key, "asks for", Cause(key, began, basis=Basis.SHARED_CLASS))


def _asks_for_a_volume(index: AlertIndex, alert: AlertState) -> bool:
    """Whether a claim waits for its class to act. One that names or selects its volume has a reason of its own."""
    claim = index.cluster.state(alert.subject, PersistentVolumeClaim)
    return claim is not None and claim.phase == "Pending" and not claim.volume and not claim.selector


def _left_unbound_by(index: AlertIndex, key: Key) -> tuple[float, set[Key]]:
    """Returns the class's claims that are unbound and newer than any that is bound, if enough are, and since when."""
    claims = index.cluster.sources(PersistentVolumeClaim, STORAGE_CLASS, key)
    last_bound = max((claim.created or 0.0 for claim in claims if claim.phase == "Bound"), default=-1.0)
    newer = {key_of(each.kind, each.namespace, each.name) for each in claims if (each.created or 0.0) > last_bound}
    alerts = (each for each in index.alerts_with(Mode.UNBOUND) if each.subject in newer)
    failing = _first_onsets(each for each in alerts if _asks_for_a_volume(index, each))
    return (min(failing.values()), set(failing)) if len(failing) >= _CLAIMS_OF_A_CLASS else (0.0, set())


_FACTORS: tuple[tuple[frozenset[Mode], Callable[[AlertIndex, AlertState], Diagnosis | None]], ...] = (
    (_FROM_AN_IMAGE, _image),
    (_ON_A_NODE, _node),
    (frozenset({Mode.UNBOUND}), _storage_class),
    (frozenset({Mode.NODE_DOWN, Mode.NODE_PRESSURE, Mode.NODE_IMPAIRED}), shared_by_nodes),
)
