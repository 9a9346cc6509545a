from detector.config.values import HOUR
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Finding
from detector.engine.evaluation.rule import RuleContext, state_rule
from detector.engine.model.signal_names import Mark, SignalName
from detector.engine.rules.workloads._workloads import rollout_command
from detector.observations.facts import ControllerRevision, DaemonSet, Deployment, Pod, StatefulSet, Workload

_SETTLE = 10.0  # a workload and its revision come by different watches, in either order
_CONTROLLER_LAG = 30.0  # between a change of the spec and the revision that it makes
_RECREATE_LAG = HOUR  # that strategy makes its new ReplicaSet only once the old pods have gone
_USUAL_CAUSE = "Usually an upgrade of the API server has given a field of the pod template a new default."


@state_rule(
    Deployment,
    StatefulSet,
    DaemonSet,
    name="UnexpectedRollout",
    failure_mode=FailureMode.OTHER,
    fires="a workload gets a new revision with no change of generation, as when an upgrade defaults a new field",
    quiet="any rollout that someone asked for",
)
def check(context: RuleContext, workload: Workload) -> Finding | None:
    revision = context.object.signal(SignalName.REVISION)
    if revision is None or workload.generation is None:
        return None
    time = revision.last
    if not _is_unexpected(context, workload, time):
        return None
    pods = context.cluster.owned(context.key, Pod)
    is_replacing = any(pod.terminating or (pod.created or 0) >= time for pod in pods)
    effect = "its pods are being replaced" if is_replacing else "its pods are not being replaced so far"
    problem = f"got revision {revision.message} though nobody changed it, and {effect}"
    return Finding(problem, time, remark=_USUAL_CAUSE, next_step=rollout_command(workload, "history"), happened=time)


def _is_unexpected(context: RuleContext, workload: Workload, time: float) -> bool:
    if context.was_ready_to_fire and context.previous and context.previous.happened == time:
        return True  # an edit since then does not make it expected
    return _has_same_template_generation(context) or _nobody_asked(context, workload, time)


def _has_same_template_generation(context: RuleContext) -> bool:
    """Whether the two latest revisions are of one generation of the template.

    A DaemonSet's revisions record it, so this shows even in a snapshot. A rollback re-numbers an old revision.
    """
    revisions = sorted(context.cluster.owned(context.key, ControllerRevision), key=lambda each: each.revision)
    if len(revisions) < 2:
        return False
    older, newer = revisions[-2:]
    return bool(newer.template_generation) and older.template_generation == newer.template_generation


def _nobody_asked(context: RuleContext, workload: Workload, time: float) -> bool:
    earliest_cause = time - (_RECREATE_LAG if workload.strategy == "Recreate" else _CONTROLLER_LAG)
    if context.object.first_seen > earliest_cause:  # the edit may have been before we were watching
        return False
    if (context.object.mark(Mark.ASKED) or 0) > earliest_cause:
        return False
    if context.is_before(time + _SETTLE):
        return False
    return workload.generation == workload.observed_generation
