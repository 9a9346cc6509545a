from detector.config.values import HOUR
from detector.engine import words
from detector.engine.findings import Finding
from detector.engine.rule import Look, rule
from detector.observations.facts import ControllerRevision, Pod, Workload

_SETTLE = 10.0  # a workload and its revision come by different watches, in either order
_CONTROLLER_LAG = 30.0


@rule(
    "Deployment",
    "StatefulSet",
    "DaemonSet",
    name="UnexpectedRollout",
    fires="a workload gets a new revision with no change of generation, as when an upgrade defaults a new field",
    quiet="any rollout that someone asked for",
    explains=False,
)
def check(look: Look) -> Finding | None:
    workload, revision = look.state, look.view.sign("revision")
    if not isinstance(workload, Workload) or revision is None or workload.generation is None:
        return None
    time = revision.last
    known = look.was_ripe and look.previous is not None and look.previous.happened == time
    if not (known or _same_template_generation(look) or _nobody_asked(look, workload, time)):
        return None
    replaced = any((pod.created or 0) >= time or pod.terminating for pod in look.cluster.owned(look.key, Pod))
    effect = "its pods are being replaced" if replaced else "its pods are not being replaced so far"
    history = words.kubectl(
        "rollout", "history", f"{workload.kind.lower()}/{workload.name}", namespace=workload.namespace
    )
    return Finding(
        f"got revision {revision.message} though nobody changed it, and {effect}", time, "", history, happened=time
    )


def _same_template_generation(look: Look) -> bool:
    """A DaemonSet's revisions record it, so this shows even in a snapshot. A rollback re-numbers an old revision."""
    revisions = sorted(look.cluster.owned(look.key, ControllerRevision), key=lambda each: each.revision)[-2:]
    return len(revisions) == 2 and revisions[0].template_generation == (revisions[1].template_generation or -1)


def _nobody_asked(look: Look, workload: Workload, time: float) -> bool:
    # Recreate makes its new ReplicaSet only once the old pods have gone.
    lag = HOUR if workload.strategy == "Recreate" else _CONTROLLER_LAG
    if look.view.met > time - lag or (look.view.mark("asked") or 0) > time - lag:
        return False
    return not look.is_before(time + _SETTLE) and workload.generation == workload.observed_generation
