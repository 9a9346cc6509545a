"""One incident as the page shows it: what to do, why it happened, and its alerts from the cause downwards."""

import json
from collections.abc import Callable, Iterable
from urllib.parse import quote

from msgspec import Struct, structs

from detector.engine.base.words import in_context
from detector.engine.learned import Plot
from detector.engine.output import Alert, Change, Incident, Place, Step, Subject
from detector.reports import elsewhere, planned, wording
from detector.reports.page import runbooks
from detector.reports.page.filters import Filters, namespaces_of
from detector.reports.report import ClusterReport, IncidentCase, ids_of, plot_key


class Card(Struct, frozen=True):
    """One incident as the page shows it. It holds no age, only times, so that it stays equal while nothing happens."""

    incident: Incident
    state: str
    began: float | None  # None where a snapshot does not tell
    may_be_older: bool
    length: str  # once it is resolved
    impact: str  # what the title has not said of it
    is_change_blamed: bool
    cause: str
    chain: tuple[Step, ...]
    advice: str  # how to take the blamed change back, as notifications have it
    next_step: str
    undo: str
    suspected: list[Change]  # possible causes that can be taken back, should one prove to be the cause
    silence_url: str
    is_shadow: bool  # none of its alerts is sent
    alerts: list[Alert]  # those that are shown
    root_alerts: list[Alert]  # on the timeline even when a search leaves them out of `alerts`
    runbook_alert: Alert | None  # whose names the incident's runbook is given
    alerts_in_all: int
    alerts_matching: int
    plots: dict[str, Plot]  # of the learned alerts among those shown, by `plot_key`
    context: str
    view_url: str
    expected: str  # why it is, in words
    spread: str  # where else its cause is failing, in words
    elsewhere: list[Place]
    namespaces: list[str]


def card(case: IncidentCase, cluster: ClusterReport, filters: Filters, shown: slice) -> Card:
    incident = case.incident
    order = causal_order(incident)
    # The sort is stable, so among equals firing alerts stay ahead of pending and resolved ones.
    alerts = sorted(case.alerts, key=lambda alert: order(alert.subject, alert.labels["alertname"]))
    matching = matching_alerts(alerts, filters)
    root_alerts = [alert for alert in alerts if alert.subject == incident.root]
    can_silence = case.state in ("firing", "pending") and bool(cluster.alertmanager)
    return Card(
        incident=incident,
        state=case.state,
        began=case.began,
        may_be_older=case.may_be_older,
        length=wording.length(case),
        impact=wording.impact_beyond_heading(incident),
        is_change_blamed=any(change.blamed for change in incident.changes),
        cause=_mechanism(incident),
        chain=incident.chain or (Step(incident.root, "", root_alerts[0].labels["alertname"] if root_alerts else ""),),
        advice=_advice(case),
        next_step=in_context(incident.next_step, cluster.context),
        undo=in_context(incident.undo, cluster.context),
        suspected=_suspected(incident, cluster.context),
        silence_url=silence_url(cluster.alertmanager, incident) if can_silence else "",
        is_shadow=case.state == "firing" and all(alert.shadow for alert in case.firing),
        alerts=matching[shown],
        root_alerts=root_alerts,
        runbook_alert=runbooks.alert_for(incident.runbook_url, alerts),
        alerts_in_all=len(alerts),
        alerts_matching=len(matching),
        plots={key: cluster.plots[key] for key in map(plot_key, matching[shown]) if key in cluster.plots},
        context=cluster.context,
        view_url=cluster.view_url,
        expected=planned.sentence(incident.expected, cluster.as_of),
        spread=elsewhere.sentence(incident, cluster.as_of),
        elsewhere=elsewhere.others(incident),
        namespaces=sorted(namespaces_of(case)),
    )


def _mechanism(incident: Incident) -> str:
    """Returns whatever the card's title has not already said of the cause."""
    return incident.probable_cause.removeprefix(incident.summary).lstrip(". ")


def _advice(case: IncidentCase) -> str:
    """Returns what a notification tells people to do, without the command and the change, which the card has itself."""
    incident = case.incident
    advice = next((alert.annotations.get("advice", "") for alert in case.firing), "")
    if not incident.changes or not incident.changes[0].blamed or incident.next_step in advice:
        return ""
    return advice.removesuffix(incident.changes[0].text).strip()


def _suspected(incident: Incident, context: str) -> list[Change]:
    if incident.confident:
        return []
    possible = {cause.change.text for cause in incident.causes if cause.change}
    changes = (change for change in incident.changes if change.undo and change.text in possible)
    return [structs.replace(change, undo=in_context(change.undo, context)) for change in changes]


def matching_alerts(alerts: Iterable[Alert], filters: Filters) -> list[Alert]:
    """Returns the alerts that match the filters, or all if it was the incident itself that matched."""
    alerts = list(alerts)
    return [alert for alert in alerts if filters.admits_alert(alert)] or alerts


def causal_order(incident: Incident) -> Callable[[Subject, str], tuple[int, bool]]:
    """Returns a sort key for alerts: their distance from the root. On one object, the alert that the chain names leads.

    What is not on the chain is a symptom, and comes after all that is.
    """
    depths = {step.subject: depth for depth, step in enumerate(incident.chain)} | {incident.root: 0}
    named = {(step.subject, step.trouble) for step in incident.chain}
    return lambda subject, alertname: (depths.get(subject, len(depths)), (subject, alertname) not in named)


def silence_url(alertmanager: str, incident: Incident) -> str:
    """Returns the address of Alertmanager's form for a new silence, filled in.

    The alerts of a merged incident keep their own ids.
    """
    operator = "=~" if incident.merged else "="
    matchers = [f"cluster={json.dumps(incident.cluster)}", f'incident{operator}"{"|".join(ids_of(incident))}"']
    if incident.severity == "info":
        matchers.append('severity="info"')  # it may be the early sign of a warning, which must still notify
    selector = "{" + ",".join(matchers) + "}"
    return f"{alertmanager}/#/silences/new?filter={quote(selector, safe='')}"
