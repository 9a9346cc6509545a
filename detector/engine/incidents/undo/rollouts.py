"""Finds the way back from a rollout: to the last revision that is known to have been well."""

from collections.abc import Iterable, Iterator, Sequence

from detector.config.values import DAY
from detector.engine.base.keys import Key, key_of
from detector.engine.causes.timing import ROUNDING, SAME_ACT
from detector.engine.incidents import recent_changes
from detector.engine.incidents.undo.steps import DeletePod, RollBack, RollBackRelease, Step, Steps, joined
from detector.engine.incidents.undo.writers import has_operator, helms_time, is_by_hand, is_by_helm, is_by_pipeline
from detector.engine.model.change_log import ChangeType
from detector.engine.model.cluster import Cluster
from detector.engine.model.revisions import (
    REVISION_LABEL,
    Revision,
    RevisionMark,
    differ_in_annotations,
    is_well,
    revisions_of,
    verdict_on,
)
from detector.observations.facts import (
    DaemonSet,
    Deployment,
    Object,
    StatefulSet,
    Workload,
)

_STILL_KNOWN = DAY  # what was last well longer ago may no longer fit its data or its neighbours
_ROLLED_OUT = (Deployment, StatefulSet, DaemonSet)


def of_rollout(cluster: Cluster, key: Key, time: float) -> Steps:
    """Returns the steps to the last revision from before `time` that is known to have been well."""
    workload = cluster.state(key, Workload)
    if not isinstance(workload, _ROLLED_OUT) or workload.paused or has_operator(workload):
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
    if all(is_by_helm(workload, writer) for writer in writers):
        # Only the very next revision dates the release that ended the good one.
        if later[0].number != target.number + 1 or later[0].released <= target.released:
            return ()
        was_renumbered = later[0].known.mark(RevisionMark.RENUMBERED) is not None
        began = helms_time(workload, later[0].released) if was_renumbered else later[0].released
        return roll_back_release(cluster, workload, began)
    if not all(is_by_hand(workload, writer) or is_by_pipeline(workload, writer) for writer in writers):
        return ()
    if verdict_on(target, cluster.now) is RevisionMark.FAILING:  # so the template is not all that is wrong
        return ()
    if _may_have_other_settings(cluster, workload, target, later):
        return ()
    return joined([(RollBack(key, target.number), *_stuck_pods(cluster, workload, later))])


def _last_well(history: Sequence[Revision], time: float, now: float) -> Revision | None:
    for revision in reversed(history[:-1]):
        if revision.released < time - ROUNDING and _last_seen_well(revision, now) > now - _STILL_KNOWN:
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
    if current.released > time + SAME_ACT and verdict_on(current, now) is RevisionMark.WELL:
        return True
    was_well = current.known.mark(RevisionMark.WELL)
    return was_well is not None and _last_seen_well(target, now) < was_well <= current.released


def _writers_since(cluster: Cluster, key: Key, workload: Workload, later: Sequence[Revision], since: float) -> set[str]:
    """Returns who made the later revisions. An empty name stands for a writer who is unknown."""
    rows = (row for row in cluster.change_log.of(key) if row.type == ChangeType.ROLLOUT and not row.is_restart)
    if writers := {row.writer for row in rows if row.time >= since - ROUNDING}:
        return writers
    write = workload.writer
    if write is None or write.time is None or abs(write.time - later[0].released) > SAME_ACT:
        return {""}
    return {write.manager}


def _may_have_other_settings(cluster: Cluster, workload: Workload, target: Revision, later: Sequence[Revision]) -> bool:
    """Whether the old template would now read other ConfigMaps or Secrets than it did when it was well.

    Its running pods would stay well, so the incident would end, and return with the next pod.
    """
    template = target.template or workload.template
    if template is None or not (template.config_maps or template.secrets):
        return False
    start = max(target.released + ROUNDING, later[0].released - recent_changes.LOOK_BACK)
    for name in template.config_maps:
        rows = cluster.change_log.of(key_of("ConfigMap", workload.namespace, name))
        if any(row.time > start for row in rows):
            return True
    # No Secret is watched. A template's annotation is how people make a change of one, or of a ConfigMap, roll out.
    if target.template is not None:
        return differ_in_annotations(target.template, workload.template)
    known = cluster.objects.rows[key_of(workload.kind, workload.namespace, workload.name)]
    return (known.mark(RevisionMark.REANNOTATED) or 0.0) > target.released + ROUNDING


def _stuck_pods(cluster: Cluster, workload: Workload, revisions: Iterable[Revision]) -> Iterator[DeletePod]:
    """Yields the broken pods that the controller would not replace: a StatefulSet waits for them to be ready."""
    if not isinstance(workload, StatefulSet) and workload.strategy != "OnDelete":
        return
    for revision in revisions:
        for pod in revision.pods:
            if not pod.terminating and not is_well(pod, cluster.now):
                yield DeletePod(pod.namespace, pod.name, (pod.labels or {})[REVISION_LABEL])


def roll_back_release(cluster: Cluster, state: Object, time: float) -> Steps:
    """Rolls the whole release back, and so must free each of its StatefulSets."""
    release = state.applier
    if release is None:
        return ()
    steps: list[Step] = [RollBackRelease(release.namespace, release.name, time)]
    workloads: list[Workload] = [*cluster.all(StatefulSet, state.namespace), *cluster.all(DaemonSet, state.namespace)]
    for workload in workloads:
        if workload.applier == release:
            history = revisions_of(cluster, key_of(workload.kind, workload.namespace, workload.name))
            steps += _stuck_pods(cluster, workload, (each for each in history[1:] if each.released >= time - SAME_ACT))
    return joined([tuple(steps)])
