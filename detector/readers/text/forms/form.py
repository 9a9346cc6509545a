"""What a kind's row in the table of printed forms holds, and how text gets from there to the decoder."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from detector.observations import facts
from detector.observations.decoding import fact_of
from detector.observations.facts import State
from detector.observations.kubernetes.pods import add_termination_messages
from detector.readers.kind_names import KindName
from detector.readers.text.cells import Cells
from detector.readers.text.description import Description
from detector.readers.text.values import key_of, labels, timestamp, word

Fields = dict[str, Any]  # of an object's JSON, by path, such as "spec.nodeName"; None where the value is not shown
# The kind, name and fields of another object that kubectl looked up for a description. It has none if it was not found.
Mention = tuple[str, str, Fields | None]

DELETION = "metadata.deletionTimestamp"  # if it is None, the text shows that the object is being deleted, but not when

# The API leaves out what is empty or zero, so the decoder reads its absence as that. Text leaves out what it does not
# show. These fields of a fact are unknown unless the text gave one of their paths.
_UNKNOWN_UNLESS_SHOWN = (
    (facts.Pod, "node", ["spec.nodeName"]),
    (facts.Workload, "desired", ["spec.replicas", "status.desiredNumberScheduled"]),
    (facts.Workload, "current", ["status.replicas", "status.currentNumberScheduled", "status.active"]),
    (facts.Workload, "ready", ["status.readyReplicas", "status.numberReady"]),
    (facts.Workload, "updated", ["status.updatedReplicas"]),
    (facts.Job, "failed", ["status.failed"]),
    (facts.Job, "succeeded", ["status.succeeded"]),
    (facts.Service, "selector", ["spec.selector"]),
    (facts.Service, "has_address", ["status.loadBalancer"]),
    (facts.Ingress, "has_address", ["status.loadBalancer"]),
)


class Field(NamedTuple):
    """A field of the JSON that one cell, or one line of a description, shows."""

    path: str
    names: str  # its headings and keys, with commas between; the first that the text has is read
    read: Callable[[str], object] = word


class Form(NamedTuple):
    """How `get` and `describe` print one kind."""

    kind: str
    header: str = ""  # that `get` prints
    # How the kind is known where no command names it. Each lists, with commas between, what only this kind has.
    telling_headings: str = ""  # sets of headings
    telling_keys: str = ""  # keys of its description, or types of its conditions
    telling_row: str = ""  # a pattern, for a row without its header
    # What is read.
    fields: tuple[Field, ...] = ()
    row: Callable[[Cells], Fields] = lambda cells: {}  # what takes several cells to tell
    description: Callable[[Description], Fields] = lambda description: {}
    needs: tuple[str, ...] = ()  # paths without which a row would read as broken, and so is not understood
    is_whole: Callable[[Description], bool] = lambda description: description.has_events  # which come last
    mentions: Callable[[Description], Iterable[Mention]] = lambda description: ()

    def plain_fields(self, cells: Cells) -> Fields:
        found: Fields = {}
        for path, names, read in self.fields:
            key = next((key for key in map(key_of, names.split(",")) if key in cells), None)
            if key and (value := read(cells[key])) is not None:
                found[path] = value
        return found

    def fields_of_row(self, cells: Cells) -> Fields:
        """Returns the fields that a row shows, or none if it lacks what the rules read of its kind."""
        shown = {"metadata.creationTimestamp": created_in(cells), "metadata.labels": labels(cells.get("LABELS", ""))}
        fields = {path: value or None for path, value in shown.items()} | self.plain_fields(cells) | self.row(cells)
        return {} if any(fields.get(path) is None for path in self.needs) else fields


def created_in(cells: Cells) -> str | None:
    return timestamp(cells.get("AGE") or cells.get("STARTTIME") or cells.get("STARTED") or cells.get("CREATED"))


def condition(type: str, status: str, message: str = "", *, reason: str = "", since: str | None = None) -> Fields:
    return {"type": type, "status": status, "reason": reason, "message": message, "lastTransitionTime": since}


def decoded(kind: KindName, name: str, namespace: str, fields: Fields, *, is_whole: bool = False) -> State:
    """Returns the fact of an object of which text shows these fields, by the decoder that the watcher uses."""
    identity = {"metadata.name": name, "metadata.namespace": namespace if kind.is_namespaced else ""}
    document = _nested(fields | identity)
    state = fact_of(kind.kind, document, kind.group)
    assert not isinstance(state, facts.Event)
    state.partial = not is_whole
    state.spec = None  # the fields whose edits are tracked, which text spells in other ways or leaves out
    for fact, unknown, paths in _UNKNOWN_UNLESS_SHOWN:
        if isinstance(state, fact) and all(fields.get(path) is None for path in paths):
            setattr(state, unknown, None)
    if isinstance(state, facts.Pod):
        state.terminating = DELETION in fields
        if any(container.exit and container.exit.code for container in state.containers):
            add_termination_messages(state, document)
    return state


def _nested(fields: Fields) -> dict[str, Any]:
    document: dict[str, Any] = {}
    for path, value in fields.items():
        if value is None:
            continue
        *parents, last = path.split(".")
        parent = document
        for step in parents:
            parent = parent.setdefault(step, {})
        parent[last] = value
    return document
