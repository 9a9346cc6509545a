"""A row of the table of changes as a sentence, with the command that takes it back."""

from detector.engine import words
from detector.engine.cluster.change_log import ChangeRow, ChangeType
from detector.engine.cluster.differences import NONE
from detector.engine.keys import kind_of, subject_of, title
from detector.engine.output import Change

_WITH_REVISIONS = ("Deployment", "StatefulSet", "DaemonSet")


def as_change(row: ChangeRow, revision_before: int | None = None) -> Change:
    """`revision_before` is the one that a rollout replaced, if that is known."""
    undo = _undo(row, revision_before)
    return Change(
        row.time, subject_of(row.key), row.type.value, _text(row), row.field, row.old, row.new, row.writer, undo
    )


def _text(row: ChangeRow) -> str:
    by = f" by {row.writer}" if row.writer else ""
    return f"{title(row.key)}{_what(row)}{by}."


def _what(row: ChangeRow) -> str:
    match row.type:
        case ChangeType.CREATED:
            return " joined" if kind_of(row.key) == "Node" else " was created"
        case ChangeType.DELETING:
            return " was marked for deletion"
        case ChangeType.DELETED:
            return " was deleted"
        case ChangeType.CORDONED:
            return " was cordoned"
        case ChangeType.REBOOTED:
            return " was rebooted"
        case ChangeType.SCALED:
            return f" was scaled from {row.old} to {row.new} replicas"
        case ChangeType.UPGRADED if not row.old:
            return f" was set to install {row.new}"
        case ChangeType.UPGRADED:
            return f": its {row.field} went from {row.old} to {row.new}"
        case ChangeType.ROLLOUT if not row.field:
            return f" rolled out revision {row.new}" if row.new else " was restarted"
    return _edit(row) if row.field else " was edited"


def _edit(row: ChangeRow) -> str:
    if row.old == NONE:
        return f": {row.field} was set to {row.new}" if row.new else f": {row.field} was added"
    if row.new == NONE:
        return f": {row.field} ({row.old}) was removed" if row.old else f": {row.field} was removed"
    if row.old and row.new:
        return f": {row.field} was changed from {row.old} to {row.new}"
    return f": {row.field} was changed"


def _undo(row: ChangeRow, revision_before: int | None) -> str:
    subject, kind = subject_of(row.key), kind_of(row.key)
    target = f"{kind.lower()}/{subject.name}"
    if row.type == ChangeType.CORDONED:
        return words.kubectl("uncordon", subject.name)
    if row.type == ChangeType.SCALED:
        return words.kubectl("scale", target, f"--replicas={row.old}", namespace=subject.namespace)
    if row.type == ChangeType.ROLLOUT and kind in _WITH_REVISIONS:
        is_restart = not row.field and not row.new
        if is_restart:
            return ""
        # Without a revision the command is a toggle: run after someone else's rollback, it brings the fault back.
        pinned = () if revision_before is None else (f"--to-revision={revision_before}",)
        return words.kubectl("rollout", "undo", target, *pinned, namespace=subject.namespace)
    if kind == "Service" and row.field == "selector" and row.old != NONE:
        return words.kubectl("set", "selector", target, row.old.replace(", ", ","), namespace=subject.namespace)
    return ""
