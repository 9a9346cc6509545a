"""Words what to do first, in one line."""

from detector.engine.base import words
from detector.engine.base.keys import title
from detector.engine.incidents.open_incident import OpenIncident
from detector.engine.model.change_log import ChangeRow, ChangeType
from detector.engine.text import changes

_ONE_LINE = 300


def in_words(incident: OpenIncident, next_step: str, undo_command: str, now: float) -> str:
    """Returns how to take the blamed change back or, with none that can be, where to look."""
    blamed = _take_back(incident.changes[0], now) if incident.blamed else ""
    if blamed and 0 < len(undo_command) <= _ONE_LINE:
        return f"{blamed} Run: {undo_command}"
    return blamed or (f"Look first at: {next_step}" if len(next_step) <= _ONE_LINE else "Run the next step.")


def _take_back(change: ChangeRow, now: float) -> str:
    what, when = title(change.key), words.clock(change.time, now)
    match change.type:
        case ChangeType.DELETED:
            return f"Restore {what}, which was deleted at {when}."
        case ChangeType.SCALED:
            return f"Scale {what} back to {change.old}. It was scaled to {change.new} at {when}."
        case ChangeType.CREATED:
            return f"Mend or remove {what}, which was created at {when}."
        case ChangeType.CORDONED:
            return f"Uncordon {what}, or make room for its pods elsewhere."
        case ChangeType.ROLLOUT | ChangeType.EDITED:
            return f"Take back the change of {when}. {changes.as_change(change).text}"
    return ""
