"""Finds the part that each object has in each open incident."""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from detector.engine.alerts.life_cycle import AlertState
from detector.engine.base.keys import Key, node_key, subject_key
from detector.engine.engine import Engine
from detector.engine.incidents.open_incident import OpenIncident
from detector.engine.output import Incident


class Part(Enum):
    """What an object is to an incident, the closest first."""

    ROOT = auto()
    BLAMED = auto()  # a change to it
    VICTIM = auto()
    STEP = auto()  # on the way from the root to a victim
    RECOVERED = auto()
    HOST = auto()  # the node of failing pods
    SUSPECT = auto()  # one of the possible causes, where none is clear
    CHANGED = auto()  # at about that time, and not blamed
    CONSIDERED = auto()  # as the cause, and not chosen


class Cast(NamedTuple):
    """An open incident, and every object that it names."""

    incident: Incident
    alerts: Sequence[AlertState]  # without its hints
    parts: dict[Key, Part]  # the closest of each object
    alerted: set[Key]  # the objects that its alerts are about


def casts(engine: Engine, incidents: Sequence[Incident]) -> list[Cast]:
    """Returns a cast for each of these incidents that has firing or pending alerts, the most urgent first."""
    told = {incident.id: incident for incident in incidents if incident.firing or incident.pending}
    found = []
    for state, members in engine.pipeline.incidents.in_order():
        if (incident := told.get(state.id)) is None:
            continue
        alerts = [member for member in members if not member.hint]
        alerted = {key for alert in alerts for key in _objects_of(engine, alert)}
        named = [*((key, Part.VICTIM) for key in sorted(alerted)), *_of_members(engine, members)]
        named += (*_of_incident(engine, incident), *_considered(incident, state))
        parts = dict(sorted(named, key=lambda each: -each[1].value))  # the last of a key stands
        found.append(Cast(incident, alerts, parts, alerted))
    return found


def _objects_of(engine: Engine, alert: AlertState) -> Iterator[Key]:
    """Yields all that an alert is about. The alert itself names only the first few."""
    yield from (alert.subject, *alert.objects)
    for key, case in engine.cases.of_alert(alert.key).items():
        yield from (key, *case.finding.objects)


def _of_members(engine: Engine, members: Sequence[AlertState]) -> Iterator[tuple[Key, Part]]:
    for member in members:
        yield member.subject, Part.VICTIM
        yield from ((step.key, Part.STEP) for step in engine.pipeline.diagnoses.of(member).chain)
        yield from ((suspect.key, Part.CONSIDERED) for suspect in member.suspects)
        if member.hint:
            yield from ((key, Part.VICTIM) for key in member.objects)
        else:
            yield from ((node_key(node), Part.HOST) for node in member.nodes)


def _of_incident(engine: Engine, incident: Incident) -> Iterator[tuple[Key, Part]]:
    yield subject_key(incident.root), Part.ROOT
    for change in incident.changes:
        yield subject_key(change.subject), Part.BLAMED if change.blamed else Part.CHANGED
    for alert in engine.pipeline.incidents.history.ended_alerts.of((incident.id, *incident.merged)).alerts:
        yield subject_key(alert.subject), Part.RECOVERED


def _considered(incident: Incident, state: OpenIncident) -> Iterator[tuple[Key, Part]]:
    for rank, cause in enumerate(incident.causes):
        if not incident.confident:
            yield subject_key(cause.subject), Part.SUSPECT
        else:
            yield subject_key(cause.subject), Part.CONSIDERED if rank else Part.STEP
    if state.inquiry is not None:
        assessment = state.inquiry.assessment
        yield from ((step.key, Part.CONSIDERED) for each in assessment.ranked for step in each.diagnosis.chain)
        yield from ((each.key, Part.CONSIDERED) for each in assessment.ruled_out)
