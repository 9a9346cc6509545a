"""Words the rows of the table of changes."""

from collections.abc import Sequence

from detector.engine.base import words
from detector.engine.base.keys import kind_of, subject_of, title
from detector.engine.model.change_log import ChangeRow, ChangeType
from detector.engine.model.differences import NONE
from detector.engine.output import Change


def as_change(row: ChangeRow) -> Change:
    return Change(row.time, subject_of(row.key), row.type.value, _text(row), row.field, row.old, row.new, row.writer)


def in_words(changes: Sequence[ChangeRow], began: float | None) -> str:
    if not changes:
        return "No change is known in the hour before."
    return " ".join(f"{_text(change).removesuffix('.')}, {_when(change.time, began)}." for change in changes)


def _when(time: float, began: float | None) -> str:
    if began is None or began - time < 1:
        return f"at {words.moment(time)}"
    return f"at {words.moment(time)}, {words.lasting(began - time)} before the trouble began"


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
