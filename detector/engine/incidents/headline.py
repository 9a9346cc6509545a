"""Chooses what an incident is told from: the order of its alerts, and the one that gives it its title."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from detector.config.rules import SEVERITIES
from detector.engine.alerts.alert_index import AlertIndex
from detector.engine.alerts.life_cycle import AlertState
from detector.engine.base import effects
from detector.engine.causes.diagnoses import Diagnoses
from detector.engine.causes.diagnosis import Basis, Cause
from detector.engine.incidents.open_incident import OpenIncident


class OfAlert(NamedTuple):
    alert: AlertState
    siblings: Sequence[AlertState] = ()  # on the same object; one may give the reason that it lacks


class BesideRoot(NamedTuple):
    """An alert that is the news, where the root is only a hint, an early sign, or a pending alert that may pass."""

    alert: AlertState
    root_alert: AlertState


class OfRootWithoutAlert(NamedTuple):
    symptom: AlertState


Headline = OfAlert | BesideRoot | OfRootWithoutAlert


def by_relevance(diagnoses: Diagnoses, incident: OpenIncident, members: Iterable[AlertState]) -> list[AlertState]:
    """Returns the root's own alerts, and then the symptoms from the nearest to the farthest."""
    index = diagnoses.index
    root_alert = _root_alert(index, incident)
    root_mode = index.failure_mode(root_alert) if root_alert else None

    def rank(alert: AlertState) -> tuple[object, ...]:
        mode = index.failure_mode(alert)
        return (
            alert.subject != incident.root,
            index.is_learned(alert),
            alert.hint,
            len(diagnoses.of(alert).chain),
            mode is not root_mode,
            mode in effects.GENERIC or mode in effects.NEVER_A_CAUSE,
            alert.fired is None,
            -SEVERITIES.index(alert.severity),
            alert.began,
            alert.name,
            alert.subject,
        )

    return sorted(members, key=rank)


def of_incident(diagnoses: Diagnoses, incident: OpenIncident, members: Sequence[AlertState]) -> Headline | None:
    """Returns the headline, or None if the root has recovered and its last one stands. `members` are by relevance."""
    index, lead = diagnoses.index, members[0]
    root_alert = _root_alert(index, incident)
    if root_alert is not None and any(member is root_alert for member in members):
        if news := _headline_alert(index, root_alert, members):
            return BesideRoot(news, root_alert)
        is_alike = index.failure_mode(lead) is index.failure_mode(root_alert)
        return _with_siblings(lead if is_alike else root_alert, members)
    if root_alert is not None and incident.root_ended is None:  # it had fired in another incident, and stays there
        return OfAlert(root_alert)
    for member in members:
        cause = diagnoses.of(member).cause
        if cause.id in incident.causes[-1:] and _needs_no_alert(cause):
            return OfRootWithoutAlert(member)
    return None if incident.is_reviewed else _with_siblings(lead, members)


def of_alert(diagnoses: Diagnoses, alert: AlertState, incident: OpenIncident) -> Headline | None:
    """Returns the headline of an alert that has outlasted its incident's root and has another. None for any other."""
    cause = diagnoses.of(alert).cause
    if cause.id in incident.causes:
        return None
    if root_alert := diagnoses.index.alerts.get(cause.id):
        return OfAlert(root_alert)
    return OfRootWithoutAlert(alert) if _needs_no_alert(cause) else None


def _root_alert(index: AlertIndex, incident: OpenIncident) -> AlertState | None:
    return index.alerts.get(incident.causes[-1]) if incident.causes else None


def _needs_no_alert(cause: Cause) -> bool:
    return cause.basis not in (Basis.ALERT, Basis.UNKNOWN)


def _with_siblings(alert: AlertState, members: Sequence[AlertState]) -> OfAlert:
    return OfAlert(alert, [each for each in members if each.subject == alert.subject])


def _headline_alert(index: AlertIndex, root_alert: AlertState, members: Sequence[AlertState]) -> AlertState | None:
    firing = [each for each in members if each.fired is not None]
    if root_alert.fired is not None or not firing:
        return None
    if all(map(index.is_learned, firing)):
        return firing[0]
    if root_alert.hint or not root_alert.serious:
        return next((each for each in firing if each.subject == root_alert.subject), None)
    return None
