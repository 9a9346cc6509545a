"""A node's comings and goings, planned or not."""

from detector.engine.model import fields, planned_maintenance
from detector.engine.model.signal_names import Mark, SignalName
from detector.engine.model.transitions import openshift
from detector.engine.model.transitions.update import Update
from detector.observations.facts import Node

PRESSURES = ("MemoryPressure", "DiskPressure", "PIDPressure")
_HEALTHY = {"Ready": "True"} | dict.fromkeys(PRESSURES, "False")


def note(update: Update, before: Node | None, node: Node) -> None:
    cluster, known, now = update.cluster, update.known, update.known.seen
    flipped = update.flips(before, node, _HEALTHY)
    was_leaving = before is not None and planned_maintenance.is_leaving(cluster, before)
    _note_cordon(update, before, node)
    _note_removal(update, before, node)
    if node.when("Ready"):
        known.set_mark(Mark.SHUT_DOWN, None)
    elif planned_maintenance.is_shutting_down(node) and known.mark(Mark.SHUT_DOWN) is None:
        known.set_mark(Mark.SHUT_DOWN, now)
    if before is None:
        return

    _note_fence(update, before, node)
    is_leaving = planned_maintenance.is_leaving(cluster, node)
    if "Ready" in flipped and not node.when("Ready"):
        known.set_mark(Mark.JOINED, now)
        if not is_leaving:
            ready = node.condition("Ready")
            known.note(SignalName.LOST_READY, now, ready.message if ready else "")
    if was_leaving and not is_leaving:
        known.note(SignalName.RETURNED, now)
    if before.updating and not node.updating:
        openshift.note_progress_of_upgrade(update)


def _note_cordon(update: Update, before: Node | None, node: Node) -> None:
    was_cordoned = before is not None and before.cordoned
    if node.cordoned == was_cordoned:
        return
    since = update.known.seen
    if before is None:
        taints = (taint for taint in node.taints if taint.key == planned_maintenance.CORDON_TAINT)
        since = min([since, *(taint.added for taint in taints if taint.added)])
    update.known.set_mark(Mark.CORDONED, since if node.cordoned else None)
    update.cluster.record(since, update.key, "Cordoned", str(node.cordoned), not node.cordoned)


def _note_removal(update: Update, before: Node | None, node: Node) -> None:
    known, taints = update.known, planned_maintenance.drain_taints(update.cluster, node)
    if not taints and node.deleting is None:
        known.set_mark(Mark.DRAINING, None)
    elif known.mark(Mark.DRAINING) is None:
        earlier = [node.deleting, *(taint.added for taint in taints)] if before is None else []
        known.set_mark(Mark.DRAINING, min([known.seen, *filter(None, earlier)]))


def _note_fence(update: Update, before: Node, node: Node) -> None:
    """Notes a new taint on a running node, which is how tools of any make begin to take one away."""
    old, new = ({taint.key for taint in each.taints if fields.keeps_pods_away(taint)} for each in (before, node))
    if new - old and node.when("Ready"):
        update.known.set_mark(Mark.FENCED, update.known.seen)
    elif old - new:
        update.known.set_mark(Mark.FENCED, None)
