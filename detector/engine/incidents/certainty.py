"""Works out how sure an incident's cause is, from the assessment of the alert that is nearest to its root."""

from collections.abc import Sequence

from detector.engine.alerts.life_cycle import AlertState
from detector.engine.base import effects
from detector.engine.causes.assessment import Assessment
from detector.engine.causes.diagnoses import Diagnoses
from detector.engine.incidents.open_incident import Inquiry, OpenIncident


def inquiry_of(diagnoses: Diagnoses, incident: OpenIncident, members: Sequence[AlertState]) -> Inquiry | None:
    """Returns the search for the root's cause, or None if nothing leads there any more. `members` are by relevance."""
    alert = _nearest_to_root(diagnoses, incident, members)
    assessment = diagnoses.assessment_of(alert) if alert else None
    if alert is None or assessment is None:
        return None
    is_sure = assessment.is_clear or _stands_alone(diagnoses, alert, assessment)
    return Inquiry(alert.subject, assessment, is_sure, alert.since is not None)


def _nearest_to_root(diagnoses: Diagnoses, incident: OpenIncident, members: Sequence[AlertState]) -> AlertState | None:
    cause = incident.causes[-1] if incident.causes else ""
    if root_alert := diagnoses.index.alerts.get(cause):
        return root_alert
    if incident.root_ended is not None:
        return None
    direct = [each for each in members if diagnoses.of(each).cause.id == cause and not diagnoses.of(each).cause.path]
    # The first victim is the one that a change reached first, and so has the best evidence for it.
    return min(direct, key=lambda each: (diagnoses.of(each).cause.write is None, each.began), default=None)


def _stands_alone(diagnoses: Diagnoses, alert: AlertState, assessment: Assessment) -> bool:
    """Whether an alert for which no cause was found is one in itself, as a dead node's is and a crash is not."""
    if alert.hint or diagnoses.index.is_learned(alert):
        return False
    if any(each.diagnosis.chain for each in assessment.ranked):
        return False
    return diagnoses.index.failure_mode(alert) not in effects.MOSTLY_SYMPTOMS
