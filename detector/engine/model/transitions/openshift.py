"""The flips of OpenShift's operators, and the signs that an upgrade advances."""

import re

from detector.engine.model import planned_maintenance
from detector.engine.model.signal_names import Mark, SignalName
from detector.engine.model.transitions.update import Update
from detector.observations.facts import ClusterOperator, ClusterVersion, MachineConfigPool

HEALTH = "health"  # what flips when an operator goes from well to unwell or back, by whichever condition
_HEALTHY = {"Available": "True", "Degraded": "False", "Progressing": "False"}
_STEPS_DONE = re.compile(r"(\d{1,9})(?: of \d+ done|% complete)")


def note_operator(update: Update, before: ClusterOperator | None, after: ClusterOperator) -> None:
    flipped = update.flips(before, after, _HEALTHY) - {"Progressing"}
    if before is None:
        return
    if after.version != before.version:
        note_progress_of_upgrade(update)
    if not flipped or planned_maintenance.control_plane_is_rebooting(update.cluster):
        return
    for condition in after.conditions:
        if condition.type in flipped:
            why = "" if _is_well(after) else condition.message
            update.known.note(SignalName.FLIP.of(condition.type), update.known.seen, why)
    if _is_well(before) != _is_well(after):
        update.known.note(SignalName.FLIP.of(HEALTH), update.known.seen)


def _is_well(operator: ClusterOperator) -> bool:
    return operator.when("Available") is not None and operator.when("Degraded") is None


def note_version(update: Update, before: ClusterVersion | None, after: ClusterVersion) -> None:
    update.flips(before, after, {"Failing": "False"})
    has_new_goal = after.desired != (before.desired if before else "")
    if has_new_goal and after.history:
        now = update.cluster.now
        update.cluster.record(min(now, after.history[0].started or now), update.key, "Version", after.desired, True)
    if before is not None and (has_new_goal or _has_done_more(before, after)):
        update.known.set_mark(Mark.ADVANCED, update.known.seen)


def _has_done_more(before: ClusterVersion, after: ClusterVersion) -> bool:
    old, new = _steps_done(before), _steps_done(after)
    return old is not None and new is not None and new > old


def _steps_done(version: ClusterVersion) -> int | None:
    progressing = version.condition("Progressing")
    match = _STEPS_DONE.search(progressing.message) if progressing else None
    return int(match[1]) if match else None


def note_pool(update: Update, before: MachineConfigPool | None, after: MachineConfigPool) -> None:
    if before is not None and (after.updated or 0) > (before.updated or 0):
        note_progress_of_upgrade(update)


def note_progress_of_upgrade(update: Update) -> None:
    cluster = update.cluster
    for key in cluster.graph.keys(ClusterVersion.kind):
        cluster.edit(key).set_mark(Mark.ADVANCED, cluster.now)
        update.changed(key)
