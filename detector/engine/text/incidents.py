"""Words an incident, as the page and the API show it."""

from collections.abc import Sequence
from itertools import pairwise

from msgspec.structs import replace

from detector.engine.alerts.life_cycle import AlertState
from detector.engine.base import words
from detector.engine.base.keys import subject_of, title
from detector.engine.causes.diagnoses import Diagnoses
from detector.engine.incidents.incidents import namespaces_of, severity_of
from detector.engine.incidents.open_incident import OpenIncident
from detector.engine.incidents.undo import whole, writes
from detector.engine.output import Change, Incident, Step
from detector.engine.text import certainty, commands, impact, planned_work, roots, shared_parts, titles
from detector.engine.text.changes import as_change
from detector.engine.text.labels import links
from detector.engine.text.roots import RootText

_EVIDENCE_LINES = 20  # about a screenful


def as_incident(
    diagnoses: Diagnoses, incident: OpenIncident, members: Sequence[AlertState], root: RootText, is_over: bool = False
) -> Incident:
    """Returns the incident in words. `members` are by relevance. With `is_over`, it is told in the past tense."""
    cluster, lead = diagnoses.index.cluster, members[0]
    context = shared_parts.context(cluster)
    alerts = [member for member in members if not member.hint]
    firing = [alert for alert in alerts if alert.fired is not None]
    began = (
        "When it began is unknown."
        if incident.since is None
        else f"It began at {words.clock(incident.since, cluster.now)}."
    )
    losses = impact.of_incident(incident.losses, incident.impact, is_over)
    where = "" if is_over else impact.on_which_nodes(incident.losses, {node for each in alerts for node in each.nodes})
    return Incident(
        id=incident.id,
        cluster=cluster.name,
        root=subject_of(incident.root),
        severity=severity_of(members),
        opened=incident.opened,
        closed=None,
        firing=len(firing),
        pending=len(alerts) - len(firing),
        summary=titles.of_incident(incident, root, is_over),
        probable_cause=words.quoting_in_context(root.cause, context),
        evidence=_evidence(diagnoses, incident, members, root, is_over),
        impact=" ".join(filter(None, (impact.worsened(incident.worsening), losses, where, began))),
        recent_change=shared_parts.recent_change(cluster, incident),
        next_step=words.in_context(root.next_step or commands.for_alert(lead), context),
        runbook_url=links(cluster.settings, shared_parts.runbook(incident) or lead.name, cluster.name)["runbook_url"],
        namespaces=namespaces_of(incident, members),
        chain=_longest_chain(diagnoses, incident, members),
        changes=_changes(diagnoses, incident),
        undo=shared_parts.undo_command(cluster, whole.of_incident(diagnoses, incident, members)),
        merged=incident.merged,
        hints=len(members) - len(alerts),
        confident=incident.inquiry is not None and incident.inquiry.is_sure,
        certainty=certainty.in_words(cluster, incident.inquiry),
        causes=certainty.possible_causes(cluster, incident.inquiry),
        ruled_out=certainty.ruled_out(incident.inquiry, cluster.now),
        began=incident.since,
        expected=planned_work.expected_by(cluster, alerts),
        fleet_cause=incident.fleet_cause,
    )


def _changes(diagnoses: Diagnoses, incident: OpenIncident) -> tuple[Change, ...]:
    index = diagnoses.index
    return tuple(
        replace(
            as_change(row),
            undo=shared_parts.undo_command(index.cluster, writes.of_write(index, row.key, row.time)),
            blamed=number < incident.blamed,
        )
        for number, row in enumerate(incident.changes)
    )


def _evidence(
    diagnoses: Diagnoses, incident: OpenIncident, members: Sequence[AlertState], root: RootText, is_over: bool
) -> tuple[str, ...]:
    lines = [_evidence_line(diagnoses, member, root, is_over) for member in members[:_EVIDENCE_LINES]]
    if _has_root_alert_ended(incident, members):
        lines.insert(0, f"{incident.alertname} on {title(incident.root)} ended before the others.")
    if len(members) > _EVIDENCE_LINES:
        lines.append(f"There are {words.counted(len(members) - _EVIDENCE_LINES, 'more alert')}.")
    return tuple(map(shared_parts.bounded, lines))


def _has_root_alert_ended(incident: OpenIncident, members: Sequence[AlertState]) -> bool:
    """Whether the root's alert has resolved while its summary is still the incident's title."""
    if incident.root_ended is None or not incident.alertname:
        return False
    return all(member.name != incident.alertname for member in members)


def _evidence_line(diagnoses: Diagnoses, alert: AlertState, root: RootText, is_over: bool) -> str:
    """Returns one line, which says whether the alert fires, and does not say the title again."""
    state = "a hint" if alert.hint else "pending" if alert.fired is None else "firing"
    if alert.planned:
        state = "expected"
    opening = f"{alert.name} {'was' if is_over else 'is'} {state}"
    if roots.repeats_title(alert, root):
        return f"{opening} on {title(alert.subject)}."
    diagnosis, summary = diagnoses.of(alert), roots.summary(alert)
    names_its_root = len(diagnosis.chain) == 1 and title(diagnoses.root_of(alert)).lower() in summary.lower()
    path = "" if names_its_root else roots.path_to_root(alert.subject, diagnosis)
    way = f"Path: {path}." if path else ""
    return f"{opening}: {words.sentence(summary)} {way}".strip()


def _longest_chain(diagnoses: Diagnoses, incident: OpenIncident, members: Sequence[AlertState]) -> tuple[Step, ...]:
    alertnames = {member.subject: member.name for member in reversed(members)}
    if incident.alertname:
        alertnames[incident.root] = incident.alertname
    leading_here = [member for member in members if diagnoses.root_of(member) == incident.root]
    symptom = max(leading_here, key=lambda member: len(diagnoses.of(member).chain), default=None)
    steps = [Step(subject_of(incident.root), "", alertnames.get(incident.root, ""))]
    if symptom is not None:
        chain = diagnoses.of(symptom).chain
        keys = [symptom.subject, *(step.key for step in chain)]
        hops = [(near, step.link) for (near, _), step in zip(pairwise(keys), chain, strict=True)]
        steps += [Step(subject_of(key), link, alertnames.get(key, "")) for key, link in reversed(hops)]
    return tuple(steps)
