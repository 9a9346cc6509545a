"""Says why some objects are in trouble, and how sure that is."""

from collections.abc import Iterator, Sequence, Set

from detector.engine.alerts.life_cycle import AlertState
from detector.engine.base import words
from detector.engine.base.keys import Key, subject_key, subject_of, title
from detector.engine.causes.diagnoses import Diagnoses
from detector.engine.engine import Engine
from detector.engine.explanation.model import CauseSearch, Considered, Involvement, Trouble
from detector.engine.incidents.open_incident import Inquiry
from detector.engine.output import Incident, PossibleCause, Subject
from detector.engine.text import certainty, roots


def searches(
    engine: Engine,
    incidents: Sequence[Incident],
    subjects: Set[Subject],
    troubles: Sequence[Trouble],
    involved: Sequence[Involvement],
) -> Iterator[CauseSearch]:
    """Yields, for each open incident of these objects, why those that are its victims fail, and why its root does."""
    diagnoses = engine.pipeline.diagnoses
    ids = {(trouble.alertname, trouble.subject): trouble.incident for trouble in troubles if trouble.incident}
    victims = [(alert, ids[_identity(alert)]) for alert in _victims(diagnoses, ids.keys())]
    # What only holds incidents, as a cluster does, is told the cause of the first.
    wanted = {
        *ids.values(),
        *(each.id for each in involved[:1]),
        *(each.id for each in involved if each.role != "holder"),
    }
    order = {each.id: rank for rank, each in enumerate(involved)}
    for incident in sorted(incidents, key=lambda each: order.get(each.id, len(order))):
        sent_as = {incident.id, *incident.merged}
        if incident.root not in subjects and wanted.isdisjoint(sent_as):
            continue
        told = set()
        for alert in (alert for alert, incident_id in victims if incident_id in sent_as):
            if search := _of_victim(diagnoses, alert, incident):
                told.add(search.causes[0].text)
                yield search
        # A root with no alert is known only through its victims, so their account is its account too.
        if incident.causes and incident.causes[0].text not in told:
            yield _of_root(incident)


def _identity(alert: AlertState) -> tuple[str, Subject]:
    return alert.name, subject_of(alert.subject)


def _victims(diagnoses: Diagnoses, identities: Set[tuple[str, Subject]]) -> list[AlertState]:
    """Returns, of each object whose trouble leads to another, the alert from which its other alerts follow."""
    asked_about = (alert for alert in diagnoses.index.alerts.values() if _identity(alert) in identities)
    alerts = (alert for alert in asked_about if diagnoses.of(alert).chain)
    nearest: dict[Key, AlertState] = {}
    for alert in sorted(alerts, key=lambda each: (len(diagnoses.of(each).cause.path), each.key)):
        nearest.setdefault(alert.subject, alert)
    return list(nearest.values())


def _of_victim(diagnoses: Diagnoses, alert: AlertState, incident: Incident) -> CauseSearch | None:
    assessment = diagnoses.assessment_of(alert)
    if assessment is None or not assessment.ranked:  # an earlier release stored the diagnosis without its reasons
        return None
    inquiry = Inquiry(
        subject=alert.subject,
        assessment=assessment,
        is_sure=assessment.is_clear,
        is_onset_known=alert.since is not None,
    )
    return CauseSearch(
        subject=subject_of(alert.subject),
        incident=incident.id,
        problem=words.sentence(roots.problem(alert)),
        confident=inquiry.is_sure,
        causes=_considered(certainty.possible_causes(diagnoses.index.cluster, inquiry)),
        ruled_out=certainty.ruled_out(inquiry, diagnoses.index.cluster.now),
    )


def _of_root(incident: Incident) -> CauseSearch:
    return CauseSearch(
        subject=incident.root,
        incident=incident.id,
        problem=_problem_of(incident),
        confident=incident.confident,
        causes=_considered(incident.causes),
        ruled_out=incident.ruled_out,
    )


def _problem_of(incident: Incident) -> str:
    if not incident.probable_cause:
        return words.sentence(incident.summary)
    if incident.root.name in incident.probable_cause:
        return incident.probable_cause
    return f"{title(subject_key(incident.root))}: {incident.probable_cause}"


def _considered(causes: Sequence[PossibleCause]) -> tuple[Considered, ...]:
    return tuple(Considered(cause.subject, cause.text, cause.evidence) for cause in causes)
