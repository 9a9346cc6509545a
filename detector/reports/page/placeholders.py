"""The placeholders in runbooks' commands, such as NAMESPACE and POD, and the names that an alert has for them."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from detector.engine.base.words import in_context
from detector.engine.output import Alert, Incident, Subject
from detector.observations import kinds
from detector.reports import affected

PROGRAMS = ("kubectl", "oc")  # each has a slot too, which is given the context

# What stands between quotes is left as it is. Any other word in capitals is a placeholder.
_QUOTED_OR_PLACEHOLDER = re.compile(rf"'[^']*'|(?P<word>^(?:{'|'.join(PROGRAMS)})\b|KIND/NAME|\b[A-Z][A-Z_]+\b)")
_KIND_SLOTS = {"POD": "Pod", "NODE": "Node", "JOB": "Job", "BUDGET": "PodDisruptionBudget"}
# An Event can be about any name at all. Only one that every shell takes for one plain word is put into a command:
# it is no option, and adds no term to a selector. No pod, workload, node or namespace can have another.
_PLAIN_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.:-]{0,252}")


class Piece(NamedTuple):
    text: str
    slot: str = ""  # its key among the names; empty for text that stays as it is


def pieces(command: str) -> Iterator[Piece]:
    """Yields a command in pieces. The slot of a NAME is the kind that stands before it.

    >>> [piece.slot for piece in pieces("kubectl -n NAMESPACE describe pvc NAME") if piece.slot]
    ['kubectl', 'NAMESPACE', 'PersistentVolumeClaim']
    """
    end = 0
    for found in _QUOTED_OR_PLACEHOLDER.finditer(command):
        if word := found["word"]:
            yield Piece(command[end : found.start()])
            yield Piece(word, _slot(word, command[: found.start()]))
            end = found.end()
    yield Piece(command[end:])


def _slot(word: str, before: str) -> str:
    if word == "NAME" and (kind := kinds.by_word(before.rstrip(" /").rpartition(" ")[2])):
        return kind.name
    return _KIND_SLOTS.get(word, word)


def names_of(incident: Incident, alert: Alert, context: str) -> dict[str, str]:
    """Returns what to put in each slot of the alert's runbook. A slot for which it has no plain name is left out."""
    if alert.labels["alertname"].startswith("Detector"):  # those commands are about the detector's own pods
        return {}
    subject, objects = alert.subject, affected.objects_of(alert)
    names = {"NAME": subject.name, "NAMESPACE": subject.namespace, "Node": alert.labels.get("node", "")}
    names |= {each.kind: each.name for each in reversed([subject, *objects])}
    names |= _of_dependency(incident, subject)
    names |= _of_next_step(alert.annotations.get("next_step", ""), objects)
    names = {slot: name for slot, name in names.items() if _PLAIN_NAME.fullmatch(name)}
    if target := _target(next((each for each in objects[:1] if each.kind != "Cluster"), subject)):
        names["KIND/NAME"] = target
    if context.isprintable():
        names |= {program: in_context(f"{program} ", context).rstrip() for program in PROGRAMS}
    return names


def _target(subject: Subject) -> str:
    kind = f"{subject.kind}.{subject.group}" if subject.group else subject.kind
    is_plain = _PLAIN_NAME.fullmatch(kind) and _PLAIN_NAME.fullmatch(subject.name)
    return f"{kind.lower()}/{subject.name}" if is_plain else ""


def _of_dependency(incident: Incident, subject: Subject) -> dict[str, str]:
    """Returns the names of what holds up an object that is in no namespace: a webhook's Service, or a node's budget."""
    for cause, effect in pairwise(step.subject for step in incident.chain):
        if effect != subject or subject.namespace:
            continue
        if cause.kind == "Service":
            return {"SERVICE_NAMESPACE": cause.namespace}
        if cause.kind == "PodDisruptionBudget":
            return {"NAMESPACE": cause.namespace, cause.kind: cause.name}
    return {}


def _of_next_step(command: str, objects: Iterable[Subject]) -> dict[str, str]:
    """Returns the container and the events' reason, which an alert has nowhere but in the arguments of its command."""
    arguments, names = command.split(), {}
    pod = next((each.name for each in objects if each.kind == "Pod"), None)
    for option, value in pairwise(arguments):
        if option == "-c" and (pod in arguments or f"pod/{pod}" in arguments):
            names["CONTAINER"] = value
        elif option == "--field-selector" and (reason := re.search(r"\breason=(\w+)", value)):
            names["REASON"] = reason[1]
    return names
