from detector.config.values import HOUR
from detector.engine import words
from detector.engine.evaluation.findings import Finding
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.troubles import Trouble
from detector.observations.facts import ControllerRevision, DaemonSet, Deployment, Pod, StatefulSet, Workload

_SETTLE = 10.0  # a workload and its revision come by different watches, in either order
_CONTROLLER_LAG = 30.0


@rule(
    Deployment,
    StatefulSet,
    DaemonSet,
    name="UnexpectedRollout",
    trouble=Trouble.OTHER,
    fires="a workload gets a new revision with no change of generation, as when an upgrade defaults a new field",
    quiet="any rollout that someone asked for",
)
def check(context: RuleContext) -> Finding | None:
    workload, revision = context.state, context.object.signal("revision")
    if not isinstance(workload, Workload) or revision is None or workload.generation is None:
        return None
    time = revision.last
    known = context.was_ready_to_fire and context.previous is not None and context.previous.happened == time
    if not (known or _same_template_generation(context) or _nobody_asked(context, workload, time)):
        return None
    replaced = any((pod.created or 0) >= time or pod.terminating for pod in context.cluster.owned(context.key, Pod))
    effect = "its pods are being replaced" if replaced else "its pods are not being replaced so far"
    history = words.kubectl(
        "rollout", "history", f"{workload.kind.lower()}/{workload.name}", namespace=workload.namespace
    )
    return Finding(
        f"got revision {revision.message} though nobody changed it, and {effect}", time, "", history, happened=time
    )


def _same_template_generation(context: RuleContext) -> bool:
    """A DaemonSet's revisions record it, so this shows even in a snapshot. A rollback re-numbers an old revision."""
    revisions = sorted(context.cluster.owned(context.key, ControllerRevision), key=lambda each: each.revision)[-2:]
    return len(revisions) == 2 and revisions[0].template_generation == (revisions[1].template_generation or -1)


def _nobody_asked(context: RuleContext, workload: Workload, time: float) -> bool:
    # Recreate makes its new ReplicaSet only once the old pods have gone.
    lag = HOUR if workload.strategy == "Recreate" else _CONTROLLER_LAG
    if context.object.first_seen > time - lag or (context.object.mark("asked") or 0) > time - lag:
        return False
    return not context.is_before(time + _SETTLE) and workload.generation == workload.observed_generation
