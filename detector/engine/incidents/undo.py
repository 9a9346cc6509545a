"""Decides the way back from the change behind an incident: the owner's own, and whole, or none.

A way back is a tuple of steps, and an empty one means that none is offered. Running it twice, or after someone else has
acted, never brings the fault back. `undo_words` turns the steps into a command.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from msgspec import Struct

from detector.config.values import DAY, MINUTE
from detector.engine.alerts.alert_index import AlertIndex
from detector.engine.alerts.life_cycle import AlertState
from detector.engine.base.keys import Key, key_of, name_of, namespace_of
from detector.engine.incidents import recent_changes
from detector.engine.incidents.grouping import Group
from detector.engine.model import planned_maintenance
from detector.engine.model.change_log import ChangeRow, ChangeType
from detector.engine.model.changes import is_whole_value
from detector.engine.model.cluster import Cluster
from detector.engine.model.relations import SCALES
from detector.engine.model.revisions import (
    REVISION_LABEL,
    Revision,
    RevisionMark,
    differ_in_annotations,
    is_well,
    revisions_of,
    verdict_on,
)
from detector.engine.output import Change
from detector.observations.facts import (
    DaemonSet,
    Deployment,
    HorizontalPodAutoscaler,
    Node,
    Object,
    Pod,
    Requirement,
    Service,
    StatefulSet,
    Workload,
)
from detector.observations.facts.core import Applier, Tool

_MOST_STEPS = 12  # no one checks a longer command before running it, and a part of it would not be whole
_ROUNDING = 2.0  # the API server's times are whole seconds, and ours follow its clock only as closely
_SAME_ACT = MINUTE  # between a write and the revision that it makes, or two writes of one release
_STILL_KNOWN = DAY  # what was last well longer ago may no longer fit its data or its neighbours
_PROVEN = 10 * MINUTE  # a state that is not a revision has no verdict, so it must have lasted this long
_LONGEST_SYNC = 10 * MINUTE  # from the start of a sync, through its hooks, to the write of a workload
_PEOPLES_TOOLS = ("kubectl", "oc", "k9s")  # any other field manager may be a controller, which would write again
# What controllers are called by convention. Helm is none, but an old one leaves no name of its release to roll back.
_CONTROLLERS = ("controller", "operator", "manager", "agent", "updater", "helm")
_GITOPS_WRITERS = ("argocd", "kustomize-controller", "helm-controller")
_ROLLED_OUT = (Deployment, StatefulSet, DaemonSet)
_GITOPS_KINDS = {
    Tool.ARGO_CD: "Application.argoproj.io",
    Tool.FLUX: "Kustomization.kustomize.toolkit.fluxcd.io",
    Tool.FLUX_HELM: "HelmRelease.helm.toolkit.fluxcd.io",
}


class RollBack(Struct, frozen=True):
    workload: Key
    revision: int


class RollBackRelease(Struct, frozen=True):
    """Goes to the last good revision before the one that Helm was applying at `time`."""

    namespace: str
    release: str
    time: float


class DeletePod(Struct, frozen=True):
    namespace: str
    name: str
    revision_hash: str  # so that the pod which takes its name is left alone


class Scale(Struct, frozen=True):
    workload: Key
    replicas: int


class Select(Struct, frozen=True):
    service: Key
    selector: dict[str, str]


class Uncordon(Struct, frozen=True):
    node: Key


Step = RollBack | RollBackRelease | DeletePod | Scale | Select | Uncordon
Steps = tuple[Step, ...]


class Revert(Struct, frozen=True):
    """A change that has to be taken back at its source, which no command on the cluster can do."""

    applier: Applier
    revision: str = ""  # the one that brought the change, if that is known
    revision_before: str = ""


# An incident.


def of_incident(scene: AlertIndex, group: Group) -> Steps:
    """Returns the steps that take the likeliest change back, on every object that it broke."""
    if not group.changes:
        return ()
    first = group.changes[0]
    if _key_of(first) == group.root or first.subject.kind == "ConfigMap":
        return _joined(chain([of_change(scene, first)], _of_rollouts_beside(scene, group, first.time)))
    if first.type == ChangeType.CORDONED:
        return _joined(_uncordon(scene.cluster, row) for row in _cordons_until(scene.cluster, first.time, group))
    return _of_every_symptom(scene, group.root)


def _cordons_until(cluster: Cluster, time: float, group: Group) -> Iterable[ChangeRow]:
    start, end = recent_changes.window(cluster, group.since)
    rows = cluster.change_log.of_type(ChangeType.CORDONED, min(start, time))
    latest = {row.key: row for row in rows if row.time <= max(end, time)}
    return [row for key, row in latest.items() if (node := cluster.state(key, Node)) and node.cordoned]


def _of_rollouts_beside(scene: AlertIndex, group: Group, time: float) -> Iterator[Steps]:
    """Yields the way back of each other broken workload that was rolled out together with the root."""
    if _affects_only_its_root(scene, group):  # as most do, which spares a look at every alert
        return
    for key, rolled_out in scene.shared(_rolled_out_with, group.root, time):
        yield of_rollout(scene.cluster, key, rolled_out)


def _affects_only_its_root(scene: AlertIndex, group: Group) -> bool:
    _, objects = group.impact.weight if group.impact else (0, 0)
    return objects <= 1 and any(not alert.hint for alert in _alerts_on(scene, group.root))


def _alerts_on(scene: AlertIndex, key: Key) -> list[AlertState]:
    alerts = scene.alerts_on(key)
    scene.reading.clear()  # no trace is under way, so nothing else would empty it
    return alerts


def _rolled_out_with(scene: AlertIndex, root: Key, time: float) -> list[tuple[Key, float]]:
    found = []
    for key in sorted({alert.subject for alert in scene.shared(_alerts_by_root).get(root, ())} - {root}):
        rows = (row for row in recent_changes.rows_of(scene.cluster, key) if row.type == ChangeType.ROLLOUT)
        if times := [row.time for row in rows if abs(row.time - time) <= _SAME_ACT and not _is_restart(row)]:
            found.append((key, times[0]))
    return found


def _of_every_symptom(scene: AlertIndex, root: Key) -> Steps:
    """For a root that is only what the broken objects share, such as an image. Each has a change of its own."""
    return _joined(_of_last_write(scene, alert) for alert in scene.shared(_nearest_to, root))


def _of_last_write(scene: AlertIndex, alert: AlertState) -> Steps:
    rows = recent_changes.last_write_before(scene, alert)
    return _of_write(scene, alert.subject, rows[0].time) if rows else ()


def _nearest_to(scene: AlertIndex, root: Key) -> list[AlertState]:
    """Returns the first alert on each object that the root breaks directly. The other alerts follow from these."""
    first: dict[Key, AlertState] = {}
    for alert in sorted(scene.shared(_alerts_by_root).get(root, ()), key=lambda each: (each.began, each.key)):
        if len(alert.chain) <= 1:
            first.setdefault(alert.subject, alert)
    return [first[key] for key in sorted(first)]


def _alerts_by_root(scene: AlertIndex) -> dict[Key, list[AlertState]]:
    found: dict[Key, list[AlertState]] = {}
    for alert in scene.alerts.values():
        if not alert.hint:
            found.setdefault(alert.root, []).append(alert)
    return found


def _joined(ways: Iterable[Steps]) -> Steps:
    """Returns all the steps, or none if any object has no way back. A release is rolled back once."""
    releases: dict[tuple[str, str], RollBackRelease] = {}
    others: list[Step] = []
    for steps in ways:
        if not steps:
            return ()
        for step in steps:
            if isinstance(step, RollBackRelease):
                name = step.namespace, step.release
                releases[name] = min(step, releases.get(name, step), key=lambda each: each.time)
            elif step not in others:
                others.append(step)
        if len(releases) + len(others) > _MOST_STEPS:
            return ()
    return (*releases.values(), *others)


# One write to one object.


def of_change(scene: AlertIndex, change: Change) -> Steps:
    """Returns the steps that take back the change, and whatever else the same write did to its object."""
    return _of_write(scene, _key_of(change), change.time)


def _key_of(change: Change) -> Key:
    kind, group = change.subject.kind, change.subject.group
    namespace = "" if kind == "Namespace" else change.subject.namespace
    return key_of(f"{kind}.{group}" if group else kind, namespace, change.subject.name)


def _of_write(scene: AlertIndex, key: Key, time: float) -> Steps:
    cluster = scene.cluster
    state = cluster.state(key, Object)
    rows = [row for row in recent_changes.rows_of(cluster, key) if abs(row.time - time) < _ROUNDING]
    rows = [row for row in rows if not _is_restart(row)]
    if state is None or not rows or _has_operator(state):
        return ()
    if not all(_is_worth_undoing(scene, row) for row in rows):
        return ()
    others = [row for row in rows if row.type != ChangeType.ROLLOUT]
    is_by_helm = _is_by_helm(state, rows[-1].writer)
    if len(others) == len(rows):
        if is_by_helm:
            return _before_helms_edit(cluster, state, rows[-1])
        return _joined(_of_field(cluster, state, row) for row in others)
    rollback = of_rollout(cluster, key, time)
    if is_by_helm:  # which puts the other fields back too
        return rollback
    return _joined((rollback, *(_of_field(cluster, state, row) for row in others)))


def _is_restart(row: ChangeRow) -> bool:
    return row.type == ChangeType.ROLLOUT and not row.field and not row.new


def _is_worth_undoing(scene: AlertIndex, row: ChangeRow) -> bool:
    if row.type == ChangeType.SCALED and row.old == "0":  # going back to no pod mends nothing but a lack of room
        return any(scene.trouble(alert) in recent_changes.NEEDS_ROOM for alert in _alerts_on(scene, row.key))
    if row.type == ChangeType.ROLLOUT:
        # A revision that no one asked for is itself the alert, and the API server would only make it again.
        return all(alert.happened != row.time for alert in _alerts_on(scene, row.key))
    return row.type in (ChangeType.SCALED, ChangeType.EDITED, ChangeType.CORDONED)


def _of_field(cluster: Cluster, state: Object, row: ChangeRow) -> Steps:
    if row.type == ChangeType.CORDONED:
        return _uncordon(cluster, row)
    if row.type == ChangeType.SCALED and isinstance(state, Workload):
        return _scale(cluster, state, row)
    if row.field == "selector" and isinstance(state, Service) and _is_by_hand(state, row.writer):
        return _select(cluster, state, row)
    return ()


def _uncordon(cluster: Cluster, row: ChangeRow) -> Steps:
    node = cluster.state(row.key, Node)
    if node is None or not node.cordoned or not _is_by_hand(node, row.writer):
        return ()
    is_being_replaced = node.deleting is not None or bool(planned_maintenance.drain_taints(cluster, node))
    if node.updating or is_being_replaced:
        return ()
    return (Uncordon(row.key),)


def _scale(cluster: Cluster, workload: Workload, row: ChangeRow) -> Steps:
    if str(workload.desired) != row.new:  # someone has chosen another size since
        return ()
    # `kubectl scale --replicas=0` leaves the field with no manager, whereas an applier would own it.
    has_no_manager = workload.writer is not None and not workload.scaled_by
    if not has_no_manager and not _is_by_hand(workload, row.writer):
        return ()
    if any(_has_last_word(each, workload) for each in cluster.sources(HorizontalPodAutoscaler, SCALES, row.key)):
        return ()
    return (Scale(row.key, int(row.old)),)


def _has_last_word(autoscaler: HorizontalPodAutoscaler, workload: Workload) -> bool:
    """Whether it would resize the workload again. It leaves one at zero alone, unless it or its owner goes there."""
    return bool(workload.desired) or autoscaler.minimum == 0 or autoscaler.owner is not None


def _select(cluster: Cluster, service: Service, row: ChangeRow) -> Steps:
    """Goes to the latest earlier selector that a ready pod matches. The one just before may have been wrong too."""
    for earlier in reversed(cluster.change_log.of(row.key)):
        if earlier.field != row.field or earlier.time > row.time:
            continue
        if not is_whole_value(earlier.old) or earlier.time < row.time - recent_changes.LOOK_BACK:
            break
        selector = {name: value for name, _, value in (pair.partition("=") for pair in earlier.old.split(", "))}
        if _selects_a_ready_pod(cluster, service.namespace, selector):
            return () if selector == service.selector else (Select(row.key, selector),)
    return ()


def _selects_a_ready_pod(cluster: Cluster, namespace: str, selector: dict[str, str]) -> bool:
    terms = (Requirement(name, "In", (value,)) for name, value in selector.items())
    return any(pod.ready for pod in cluster.selected(Pod, namespace, terms))


def _before_helms_edit(cluster: Cluster, state: Object, row: ChangeRow) -> Steps:
    """For a release that changed no pod template, such as one of a ConfigMap or a Service alone."""
    times = [each.time for each in cluster.change_log.of(row.key) if each.type != ChangeType.CREATED]
    if any(row.time - _PROVEN < time < row.time - _ROUNDING for time in times):
        return ()
    return _roll_back_release(cluster, state, _helms_time(state, row.time))


def _helms_time(state: Object, seen: float) -> float:
    """Returns a time by the API server's clock at which Helm had begun the release that we saw at `seen`."""
    write = state.writer
    if write is not None and write.time is not None and seen - _SAME_ACT <= write.time <= seen + _ROUNDING:
        return write.time
    return seen + _ROUNDING


# A rollout.


def of_rollout(cluster: Cluster, key: Key, time: float) -> Steps:
    """Returns the steps to the last revision from before `time` that is known to have been well."""
    workload = cluster.state(key, Workload)
    if not isinstance(workload, _ROLLED_OUT) or workload.paused or _has_operator(workload):
        return ()
    history = revisions_of(cluster, key)
    target = _last_well(history, time, cluster.now)
    if target is None:
        return ()
    later = [each for each in history if each.number > target.number]
    if _is_over(later[-1], target, time, cluster.now):
        return ()
    since = min(time, later[0].released)
    writers = _writers_since(cluster, key, workload, later, since)
    if all(_is_by_helm(workload, writer) for writer in writers):
        # Only the very next revision dates the release that ended the good one.
        if later[0].number != target.number + 1 or later[0].released <= target.released:
            return ()
        was_renumbered = later[0].known.mark(RevisionMark.RENUMBERED) is not None
        began = _helms_time(workload, later[0].released) if was_renumbered else later[0].released
        return _roll_back_release(cluster, workload, began)
    if not all(_is_by_hand(workload, writer) or _is_by_pipeline(workload, writer) for writer in writers):
        return ()
    if verdict_on(target, cluster.now) is RevisionMark.FAILING:  # so the template is not all that is wrong
        return ()
    if _may_have_other_settings(cluster, workload, target, later):
        return ()
    return _joined([(RollBack(key, target.number), *_stuck_pods(cluster, workload, later))])


def _last_well(history: Sequence[Revision], time: float, now: float) -> Revision | None:
    for revision in reversed(history[:-1]):
        if revision.released < time - _ROUNDING and _last_seen_well(revision, now) > now - _STILL_KNOWN:
            return revision
    return None


def _last_seen_well(revision: Revision, now: float) -> float:
    """Returns zero for one that never was, or that was failing when it was replaced."""
    if revision.known.mark(RevisionMark.FAILING) is not None:
        return 0.0
    if verdict_on(revision, now) is RevisionMark.WELL:
        return now
    return revision.known.mark(RevisionMark.WELL) or 0.0


def _is_over(current: Revision, target: Revision, time: float, now: float) -> bool:
    """Whether someone has already gone back to a revision as good as the target, or on to one that is well."""
    if current.released > time + _SAME_ACT and verdict_on(current, now) is RevisionMark.WELL:
        return True
    was_well = current.known.mark(RevisionMark.WELL)
    return was_well is not None and _last_seen_well(target, now) < was_well <= current.released


def _writers_since(cluster: Cluster, key: Key, workload: Workload, later: Sequence[Revision], since: float) -> set[str]:
    """Returns who made the later revisions. An empty name stands for a writer who is unknown."""
    rows = (row for row in cluster.change_log.of(key) if row.type == ChangeType.ROLLOUT and not _is_restart(row))
    if writers := {row.writer for row in rows if row.time >= since - _ROUNDING}:
        return writers
    write = workload.writer
    if write is None or write.time is None or abs(write.time - later[0].released) > _SAME_ACT:
        return {""}
    return {write.manager}


def _may_have_other_settings(cluster: Cluster, workload: Workload, target: Revision, later: Sequence[Revision]) -> bool:
    """Whether the old template would now read other ConfigMaps or Secrets than it did when it was well.

    Its running pods would stay well, so the incident would end, and return with the next pod.
    """
    template = target.template or workload.template
    if template is None or not (template.config_maps or template.secrets):
        return False
    start = max(target.released + _ROUNDING, later[0].released - recent_changes.LOOK_BACK)
    for name in template.config_maps:
        rows = cluster.change_log.of(key_of("ConfigMap", workload.namespace, name))
        if any(row.time > start for row in rows):
            return True
    # No Secret is watched. A template's annotation is how people make a change of one, or of a ConfigMap, roll out.
    if target.template is not None:
        return differ_in_annotations(target.template, workload.template)
    known = cluster.objects.rows[key_of(workload.kind, workload.namespace, workload.name)]
    return (known.mark(RevisionMark.REANNOTATED) or 0.0) > target.released + _ROUNDING


def _stuck_pods(cluster: Cluster, workload: Workload, revisions: Iterable[Revision]) -> Iterator[DeletePod]:
    """Yields the broken pods that the controller would not replace: a StatefulSet waits for them to be ready."""
    if not isinstance(workload, StatefulSet) and workload.strategy != "OnDelete":
        return
    for revision in revisions:
        for pod in revision.pods:
            if not pod.terminating and not is_well(pod, cluster.now):
                yield DeletePod(pod.namespace, pod.name, (pod.labels or {})[REVISION_LABEL])


def _roll_back_release(cluster: Cluster, state: Object, time: float) -> Steps:
    """Rolls the whole release back, and so must free each of its StatefulSets."""
    release = state.applier
    if release is None:
        return ()
    steps: list[Step] = [RollBackRelease(release.namespace, release.name, time)]
    workloads: list[Workload] = [*cluster.all(StatefulSet, state.namespace), *cluster.all(DaemonSet, state.namespace)]
    for workload in workloads:
        if workload.applier == release:
            history = revisions_of(cluster, key_of(workload.kind, workload.namespace, workload.name))
            steps += _stuck_pods(cluster, workload, (each for each in history[1:] if each.released >= time - _SAME_ACT))
    return _joined([tuple(steps)])


# Whose change it is.


def _has_operator(state: Object) -> bool:
    if isinstance(state, Node):
        return False
    return state.owner is not None or (state.applier is not None and state.applier.tool is Tool.OPERATOR)


def _is_by_hand(state: Object, writer: str) -> bool:
    """Whether a person wrote it, so that kubectl can take it back. That also restores what its applier wants."""
    if not writer:
        return state.applier is None
    return writer.removesuffix(".exe").partition("-")[0] in _PEOPLES_TOOLS


def _is_by_pipeline(state: Object, writer: str) -> bool:
    """Whether a program that runs once seems to have written it: nothing claims it, and its writer is no controller."""
    return state.applier is None and not any(word in writer.lower() for word in _CONTROLLERS)


def _is_by_helm(state: Object, writer: str) -> bool:
    """Whether Helm's own command wrote it. A program that embeds Helm would apply its release again."""
    applier = state.applier
    if applier is None or applier.tool is not Tool.HELM:
        return False
    # An annotation must not be able to aim the command at another team's release.
    return applier.namespace == state.namespace and _is_helm(writer)


def _is_helm(writer: str) -> bool:
    return writer.removesuffix(".exe").rstrip("0123456789") == "helm"


def revert_for(cluster: Cluster, change: Change) -> Revert | None:
    """Returns what to revert, for a change that Argo CD or Flux made."""
    state = cluster.state(_key_of(change), Object)
    if state is None or state.applier is None or state.applier.tool not in _GITOPS_KINDS:
        return None
    if change.writer and not change.writer.startswith(_GITOPS_WRITERS):
        return None
    if not change.writer and change.type != ChangeType.ROLLOUT:  # it may as well be an autoscaler's, or a person's
        return None
    applier = state.applier
    sources = [key for key in cluster.graph.keys(_GITOPS_KINDS[applier.tool]) if _is_named_by(applier, key)]
    if len(sources) != 1:
        return Revert(applier)
    syncs = [row for row in cluster.change_log.of(sources[0]) if row.type == ChangeType.UPGRADED]
    before = [row for row in syncs if change.time - _LONGEST_SYNC <= row.time <= change.time]
    # Its status may be written only once it has applied everything.
    after = [row for row in syncs if change.time < row.time <= change.time + _SAME_ACT]
    candidates = before[-1:] + after[:1]
    if len(candidates) != 1:  # of two, either may have brought it
        return Revert(applier)
    return Revert(applier, candidates[0].new, candidates[0].old)


def _is_named_by(applier: Applier, key: Key) -> bool:
    return name_of(key) == applier.name and applier.namespace in ("", namespace_of(key))
