"""What an incident costs, and whom: one loss for each subject of its alerts."""

from collections.abc import Iterator, Sequence, Set

from detector.engine.alerts.alert_index import AlertIndex
from detector.engine.alerts.life_cycle import AlertState
from detector.engine.base import effects
from detector.engine.base.failure_modes import FailureMode as Mode
from detector.engine.base.index import Index
from detector.engine.base.keys import Key, key_of, kind_of, name_of, namespace_of
from detector.engine.causes.diagnoses import Diagnoses
from detector.engine.evaluation import marks
from detector.engine.incidents.extent import by_subject
from detector.engine.incidents.open_incident import Outage
from detector.engine.model import dependents, occupancy, targets
from detector.engine.model.cluster import Cluster
from detector.engine.paging import impact
from detector.engine.paging.impact import Harm, Loss
from detector.observations.facts import CronJob, Job, Object, Pod, Service, Workload

_MOST_PODS_COUNTED = 50  # of one workload; a larger one's own count will do, though that lags by a moment
_MOST_NODES = 10  # whose pods are looked through
_TEAM_LABELS = ("team", "owner")  # under any prefix
_GRAVITY = {harm: rank for rank, harm in enumerate(Harm)}
_BY_MODE = {
    Mode.RUN_FAILED: Harm.RUN_FAILED,
    Mode.RUNS_MISSED: Harm.RUNS_MISSED,
    Mode.CANNOT_SCALE: Harm.CANNOT_SCALE,
    Mode.NOT_ANSWERING: Harm.NOT_ANSWERING,
    Mode.NODE_DOWN: Harm.NODE_DOWN,
    Mode.DRAIN_STUCK: Harm.NO_DRAIN,
}


def losses_of(index: AlertIndex, alerts: Sequence[AlertState]) -> tuple[Loss, ...]:
    """Returns the losses, the gravest first. A Service is left out where the workload behind it is down."""
    # What has preempted others is their cause, and has lost nothing by it.
    victims = [alert for alert in alerts if index.failure_mode(alert) is not Mode.PREEMPTING]
    subjects = by_subject(victims)
    losses = [_loss(index, subject, own) for subject, own in subjects.items()]
    losses += _on_dead_nodes(index, dead_nodes(index, alerts), subjects.keys())
    down = {loss.subject for loss in losses if loss.harm is Harm.DOWN}
    by_label = _by_pod_label(index.cluster, down)
    told = (loss for loss in losses if not _is_behind_it(index.cluster, loss, down, by_label))
    return tuple(sorted(told, key=lambda loss: (_GRAVITY[loss.harm], loss.subject.partition("/")[2])))


def dead_nodes(index: AlertIndex, alerts: Sequence[AlertState]) -> list[str]:
    """Returns the few nodes that have been reported down. With many, their workloads soon have alerts of their own."""
    nodes = [name_of(each.subject) for each in alerts if each.fired and index.failure_mode(each) is Mode.NODE_DOWN]
    return nodes if len(nodes) <= _MOST_NODES else []


def _on_dead_nodes(index: AlertIndex, nodes: Sequence[str], known: Set[Key]) -> Iterator[Loss]:
    """Yields what the workloads on these nodes have lost. One that keeps most of its pods has no alert."""
    cluster = index.cluster
    pods = (pod for node in nodes for pod in occupancy.work_on(cluster, node) if not pod.ready)
    for owner in sorted({cluster.top_owner(key_of(Pod.kind, pod.namespace, pod.name)) for pod in pods} - known):
        replicas = None if _has_failing_pods(index, owner) else impact.replicated(cluster, owner)
        if replicas and (ready := _serving(cluster, owner, replicas, frozenset())) < replicas.desired:
            yield Loss(owner, Harm.SHORT if ready else Harm.DOWN, ready, replicas.desired, _team_of(cluster, owner))


def outage_among(diagnoses: Diagnoses, alerts: Sequence[AlertState]) -> Outage | None:
    """Returns the part of the platform that the root has brought down, with those who suffer from that."""
    for part in alerts:
        if diagnoses.index.failure_mode(part) is Mode.NOT_ANSWERING and diagnoses.of(part).chain:
            beyond = (each for each in alerts if each is not part and part.key in diagnoses.of(each).cause.path)
            return Outage(part.subject, part.name, tuple(sorted({each.subject for each in beyond})))
    return None


def _by_pod_label(cluster: Cluster, workloads: Set[Key]) -> Index:
    by_label = Index()
    for key in workloads:
        workload = cluster.state(key, Workload)
        for label in targets.pod_labels(workload) if workload else ():
            by_label.add(label, key)
    return by_label


def _is_behind_it(cluster: Cluster, loss: Loss, down: Set[Key], by_label: Index) -> bool:
    if loss.harm is not Harm.UNREACHABLE or not down:
        return False
    if pods := impact.pods_behind(cluster, loss.subject):
        return cluster.top_owner(key_of(Pod.kind, pods[0].namespace, pods[0].name)) in down
    service = cluster.state(loss.subject, Service)
    terms = (service.selector or {}).items() if service else ()
    labelled = (key for term in terms for key in by_label.of(targets.label_key(namespace_of(loss.subject), *term)))
    return any(dependents.is_behind(cluster, workload, loss.subject) for workload in labelled)


def _loss(index: AlertIndex, subject: Key, alerts: list[AlertState]) -> Loss:
    cluster, modes = index.cluster, {index.failure_mode(alert) for alert in alerts}
    team = _team_of(cluster, subject)
    if not modes.isdisjoint((Mode.NO_ENDPOINTS, Mode.WRONG_PORT)):
        return Loss(subject, _of_service(cluster, subject, modes), team=team)
    if harm := next((harm for mode, harm in _BY_MODE.items() if mode in modes), None):
        return Loss(subject, harm, team=team)
    if kind_of(subject) in (Job.kind, CronJob.kind) and modes & effects.CANNOT_RUN:
        return Loss(subject, Harm.NO_NEW_PODS, team=team)
    if Mode.MISSING_DEPENDENCY in modes and not isinstance(cluster.state(subject, Object), Workload | CronJob):
        return Loss(subject, Harm.LOST_A_BACKEND, team=team)
    replicas = impact.replicated(cluster, subject)
    if replicas is None or modes <= effects.NEVER_A_CAUSE:
        return Loss(subject, Harm.OTHER, team=team)
    if modes.isdisjoint(effects.WORKLOAD_FAILS) and _has_failing_pods(index, subject):  # in another incident
        return Loss(subject, Harm.OTHER, team=team)
    failing = {key for alert in alerts for key in alert.objects}
    ready = _serving(cluster, subject, replicas, failing)
    if ready < replicas.desired:
        harm = Harm.SHORT if ready else Harm.DOWN
    else:
        harm = Harm.NO_NEW_PODS if _fail_beside_the_others(cluster, modes, failing) else Harm.OTHER
    return Loss(subject, harm, ready, replicas.desired, team)


def _has_failing_pods(index: AlertIndex, workload: Key) -> bool:
    alerts = (alert for alert in index.alerts_on(workload) if not alert.hint)
    return any(index.failure_mode(alert) in effects.WORKLOAD_FAILS for alert in alerts)


def _of_service(cluster: Cluster, key: Key, modes: Set[Mode]) -> Harm:
    service = cluster.state(key, Service)
    has_ready_pods = Mode.WRONG_PORT in modes or any(pod.ready for pod in impact.pods_behind(cluster, key))
    return Harm.LOST_A_PORT if has_ready_pods and service is not None and len(service.ports) > 1 else Harm.UNREACHABLE


def _serving(cluster: Cluster, subject: Key, replicas: impact.Replicas, failing: Set[Key]) -> int:
    pods = impact.pods_of(cluster, subject) if replicas.desired <= _MOST_PODS_COUNTED else []
    if len(pods) < replicas.desired:  # a paste may show the failing ones alone
        return min(replicas.ready, replicas.desired)
    staying = (pod for pod in pods if not pod.terminating)
    return min(impact.serving(staying, failing, cluster.now), replicas.desired)


def _fail_beside_the_others(cluster: Cluster, modes: Set[Mode], failing: Set[Key]) -> bool:
    """Whether a workload that has all its replicas has further pods that do not get ready, as in a bad release."""
    if modes & effects.CANNOT_RUN:
        return True
    pods = (cluster.state(key, Pod) for key in failing)
    return bool(modes & effects.UNWELL) and any(pod and not (pod.ready or pod.terminating) for pod in pods)


def _team_of(cluster: Cluster, subject: Key) -> str:
    """Returns the team that the labels of the subject, its owners or its namespace name."""
    for _, state in marks.holders(cluster, subject):
        for label, value in sorted((state.labels or {}).items()):
            if label.rpartition("/")[2] in _TEAM_LABELS:
                return value
    return ""
