"""Words the rows of the table of changes."""

from collections.abc import Sequence

from detector.engine.base import words
from detector.engine.base.keys import kind_of, subject_of, title
from detector.engine.model.change_log import ChangeRow, ChangeType
from detector.engine.model.fields import NONE, TAINT
from detector.engine.output import Change
from detector.observations.facts import Applier, Tool

_RELEASES = {
    Tool.HELM: "Helm release",
    Tool.ARGO_CD: "Argo CD Application",
    Tool.FLUX: "Flux Kustomization",
    Tool.FLUX_HELM: "Flux HelmRelease",
}


def as_change(row: ChangeRow) -> Change:
    return Change(
        row.time,
        subject_of(row.key),
        row.type.value,
        _text(row),
        row.field,
        row.old,
        row.new,
        row.writer,
        release=_release(row.applier),
        cause=row.cause,
        rival=row.rival,
    )


def in_words(changes: Sequence[ChangeRow], began: float | None, now: float) -> str:
    if not changes:
        return "No change is known that could have caused it."
    return " ".join(f"{_text(change).removesuffix('.')}, {_when(change.time, began, now)}." for change in changes)


def _when(time: float, began: float | None, now: float) -> str:
    before = "" if began is None or began - time < 1 else f", {words.span(began - time)} before"
    return f"at {words.clock(time, now)}{before}"


def _text(row: ChangeRow) -> str:
    by = f" by {row.writer}" if row.writer else ""
    what = _what(row) if by else _what(row).removesuffix(",")
    return f"{title(row.key)}{what}{by}{_background(row)}."


def _background(row: ChangeRow) -> str:
    """Returns a change's rival, release and cause, in brackets. The release need not be what wrote it."""
    notes = []
    if row.rival:
        notes.append(f"{row.writer} and {row.rival} keep undoing each other")
    if release := _release(row.applier):
        notes.append(f"part of {release}")
    if row.cause:
        notes.append(f'change cause: "{words.brief(row.cause)}"')
    return f" ({'; '.join(notes)})" if notes else ""


def _release(applier: Applier | None) -> str:
    if applier is None or applier.tool not in _RELEASES:
        return ""
    name = f"{applier.namespace}/{applier.name}" if applier.namespace else applier.name
    return f"{_RELEASES[applier.tool]} {name}"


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
    if row.old == NONE and row.aspect == TAINT:
        return f": {row.field} ({row.new}) was added"
    if row.old == NONE:
        return f": {row.field} was set to {row.new}" if row.new else f": {row.field} was added"
    if row.new == NONE:
        return f": {row.field} ({row.old}) was removed" if row.old else f": {row.field} was removed"
    if row.old and row.new:
        return f": {_from_to(row)},"
    return f": {row.field} was changed"


def _from_to(row: ChangeRow) -> str:
    """Returns "image a → b". Of a list, it has only the entries that differ."""
    old, new = row.old.split(", "), row.new.split(", ")
    taken, added = [each for each in old if each not in new], [each for each in new if each not in old]
    if kind_of(row.key) == "Service" and row.field == "ports" and len(taken) == len(added) == 1:
        (port, target), (new_port, new_target) = _port_and_target(taken[0]), _port_and_target(added[0])
        if port == new_port and target != new_target:
            return f"targetPort {target} → {new_target}"
    if taken and added:
        return f"{row.field} {', '.join(taken)} → {', '.join(added)}"
    if taken or added:
        return f"{row.field} {'lost' if taken else 'gained'} {', '.join(taken or added)}"
    return f"{row.field} {row.old} → {row.new}"


def _port_and_target(entry: str) -> tuple[str, str]:
    port, _, target = entry.partition("/")[0].partition(":")
    return port, target or port
