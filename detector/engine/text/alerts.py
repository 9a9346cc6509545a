"""Words an alert's annotations."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from detector.engine.alerts.alert_index import AlertIndex
from detector.engine.alerts.life_cycle import AlertState
from detector.engine.base import words
from detector.engine.base.keys import subject_of, title
from detector.engine.causes.diagnoses import Diagnoses
from detector.engine.causes.diagnosis import Diagnosis
from detector.engine.evaluation import marks
from detector.engine.incidents import headline, losses
from detector.engine.incidents.open_incident import OpenIncident
from detector.engine.incidents.undo import whole
from detector.engine.output import Alert
from detector.engine.text import (
    advice,
    certainty,
    commands,
    findings,
    impact,
    planned_work,
    roots,
    shared_parts,
    titles,
)
from detector.engine.text.labels import LONGEST_LABEL, links
from detector.engine.text.roots import RootText


class IncidentText(NamedTuple):
    """What each alert says of its incident. Working that out may take a look at all of them, so it is done once."""

    root: RootText
    title: str
    undo_command: str
    recent_change: str
    certainty: str


def incident_text(
    diagnoses: Diagnoses, incident: OpenIncident, alerts: Sequence[AlertState], root: RootText
) -> IncidentText:
    """Words what all of an incident's alerts say alike."""
    cluster = diagnoses.index.cluster
    return IncidentText(
        root,
        titles.of_incident(incident, root),
        shared_parts.undo_command(cluster, whole.of_incident(diagnoses, incident, alerts)),
        shared_parts.recent_change(cluster, incident),
        certainty.in_words(cluster, incident.inquiry),
    )


def annotations_of(
    diagnoses: Diagnoses, alert: AlertState, incident: OpenIncident, told: IncidentText
) -> dict[str, str]:
    """Returns all that an alert says."""
    cluster, is_primary = diagnoses.index.cluster, alert.key == incident.primary_alert
    root, summary, undo_command = told.root, told.title, told.undo_command
    if own_headline := headline.of_alert(diagnoses, alert, incident):
        root = roots.of_headline(diagnoses, own_headline)
        summary = root.title
    context = shared_parts.context(cluster)
    next_step = words.in_context(root.next_step or commands.for_alert(alert), context)
    if is_primary:
        lost = impact.of_incident(incident.losses, incident.impact, is_over=False)
    else:
        lost = impact.in_words(losses.losses_of(diagnoses.index, [alert]))
    annotations = {
        "summary": roots.summary(alert),
        "description": words.quoting_in_context(_description(alert), context),
        "objects": ", ".join(f"{each.kind}/{each.name[:LONGEST_LABEL]}" for each in map(subject_of, alert.objects)),
        "since": "unknown" if alert.since is None else words.moment(alert.since),
        "probable_cause": words.quoting_in_context(_probable_cause(alert, diagnoses.of(alert), root), context),
        "impact": f"{impact.worsened(incident.worsening)} {lost}".strip(),
        "recent_change": told.recent_change,
        "next_step": next_step,
        "advice": advice.in_words(incident, next_step, undo_command, cluster.now),
        "root": title(diagnoses.root_of(alert)),
        "root_summary": summary,
        **links(cluster.settings, alert.name, cluster.name, subject_of(alert.subject).namespace),
    }
    remarks = planned_work.remark(cluster, alert, diagnoses.root_of(alert)), _mistyped(diagnoses.index, alert)
    for remark in filter(None, remarks):
        for name in ("description", "probable_cause"):  # a notification shows one or the other
            annotations[name] = f"{annotations[name]} {remark}".strip()
    if incident.inquiry is not None and own_headline is None:
        annotations["confidence"] = "clear" if incident.inquiry.is_sure else "unsure"
        annotations["certainty"] = told.certainty
    if incident.fleet_cause is not None:
        annotations["fleet_summary"] = f"{incident.fleet_cause.type} {incident.fleet_cause.name}"
    if not root.subject and not any(remarks):  # the title has named the root, and this is what shows of it
        annotations["seen"] = words.quoting_in_context(root.cause, context)
    if incident.outage is not None:
        annotations["incident_runbook_url"] = links(cluster.settings, incident.outage.alertname, cluster.name)[
            "runbook_url"
        ]
    if is_primary:
        annotations["is_root"] = "true"
    annotations = {name: shared_parts.bounded(text) for name, text in annotations.items()}
    if undo_command:  # never cut, since a part of it would do something else
        annotations["undo"] = undo_command
    return annotations


def bare_annotations(alert: AlertState) -> dict[str, str]:
    """Returns the least that an alert can say, for when more cannot be said and it must go out all the same."""
    return dict.fromkeys(("summary", "description"), roots.summary(alert))


def resolved(sent: Alert, incident: OpenIncident | None, root: RootText, lasted: float | None) -> Alert:
    """Returns the alert that was sent, with how long its trouble lasted, and its incident's title in the past tense."""
    ending = {"outcome": "Resolved." if lasted is None else f"Resolved after {words.span(lasted)}."}
    if incident is not None and root.title:
        ending["resolved_summary"] = titles.of_incident(incident, root, is_over=True)
    return replace(sent, annotations=sent.annotations | ending)


def superseded(sent: Alert, successor: Alert) -> Alert:
    """Returns the alert that was sent, with word that its end is no recovery."""
    severity, incident = successor.labels["severity"], successor.labels.get("incident", "")
    goes_on = f"This is not over: it goes on as a {severity} alert of incident {incident}."
    return replace(sent, annotations=sent.annotations | {"impact": goes_on, "outcome": goes_on})


def outlasting(sent: Alert) -> Alert:
    """Returns the alert that was sent, with word that only its cause has ended."""
    goes_on = "This is not over: it has outlasted its cause, and goes on in another incident."
    return replace(sent, annotations=sent.annotations | {"impact": goes_on, "outcome": goes_on})


def _description(alert: AlertState) -> str:
    age = "The age of this state is unknown." if alert.since is None else ""
    sentences = words.sentence(roots.problem(alert)), findings.reason(alert.finding, in_full=True), age
    return " ".join(filter(None, sentences))


def _probable_cause(alert: AlertState, diagnosis: Diagnosis, root: RootText) -> str:
    if roots.repeats_title(alert, root):
        return root.cause
    path = roots.path_to_root(alert.subject, diagnosis) if len(diagnosis.chain) > 1 or root.subject else ""
    return " ".join(filter(None, (words.sentence(root.title), root.cause, f"Path: {path}." if path else "")))


def _mistyped(index: AlertIndex, alert: AlertState) -> str:
    """Tells of the one mistyped annotation that was most likely meant for this alert."""
    mistakes = marks.mistakes(index.cluster, index.types, alert.subject, *alert.objects)
    return min(mistakes, key=lambda mistake: alert.name not in mistake.suggestion).text if mistakes else ""
