"""The last stage: has alerts and incidents put into words, and keeps track of what has been sent."""

from collections.abc import Iterable

from msgspec.structs import replace

from detector.engine.alerts.life_cycle import AlertState
from detector.engine.alerts.store import AlertStore
from detector.engine.base.failures import Failures
from detector.engine.base.history import History
from detector.engine.base.tables import Tables
from detector.engine.causes.diagnoses import Diagnoses
from detector.engine.fleet_labels import FleetLabels
from detector.engine.incidents.grouping import Grouping
from detector.engine.incidents.incidents import Incidents, Review
from detector.engine.incidents.open_incident import OpenIncident
from detector.engine.output import Alert, Incident
from detector.engine.text import alerts as alert_text
from detector.engine.text import planned_work, roots
from detector.engine.text.alerts import IncidentText
from detector.engine.text.incidents import as_incident
from detector.engine.text.labels import labels_of
from detector.engine.text.roots import RootText


class Publisher:
    def __init__(
        self,
        alerts: AlertStore,
        diagnoses: Diagnoses,
        grouping: Grouping,
        incidents: Incidents,
        tables: Tables,
        failures: Failures,
        keep_history: bool,
    ) -> None:
        self._alerts, self._diagnoses, self._grouping, self._incidents = alerts, diagnoses, grouping, incidents
        self._cluster, self._failures = alerts.index.cluster, failures
        self._sent = tables.open("sent", Alert)  # as last announced, by the alert's key
        self._root_texts = tables.open("root-texts", RootText)  # by incident
        self._fleet_labels = FleetLabels(alerts.index, grouping, self._sent.rows, tables)
        self.resolved = History(tables, "resolved", Alert, keep_history)
        incidents.history.start_archive(self.resolved)
        self._announced: dict[tuple[object, ...], Alert] = {}

    # Incidents.

    def describe(self, review: Review) -> list[str]:
        """Words a reviewed incident, and returns the alerts that have something new to say because of it."""
        incident, before = review.incident, self._root_texts.get(review.incident.key, RootText())
        root = roots.of_headline(self._diagnoses, review.headline) if review.headline else before
        if root != before:
            self._root_texts.put(incident.key, root)
        if incident.fired:
            told = as_incident(self._diagnoses, incident, review.members, root, is_over=True)
            self._incidents.history.remember(incident, told, review.is_at_its_worst)
        if review.has_news or root != before:
            return [member.key for member in review.members]
        return [review.earlier_primary_alert, incident.primary_alert]

    def forget(self, incident_key: str) -> None:
        self._root_texts.drop(incident_key)
        self._fleet_labels.forget(incident_key)

    def _root_text(self, incident: OpenIncident) -> RootText:
        preview = self._incidents.preview(self._grouping.incidents.rows[incident.key])
        if preview and preview.headline:
            return roots.of_headline(self._diagnoses, preview.headline)
        return self._root_texts.get(incident.key, RootText())

    def incidents(self) -> list[Incident]:
        """Returns those that fire, the most urgent first; the pending; the closed; and those of hints alone."""
        told = [
            as_incident(self._diagnoses, incident, members, self._root_text(incident))
            for incident, members in self._incidents.in_order()
        ]
        with_alerts = [incident for incident in told if incident.firing or incident.pending]
        return with_alerts + self._incidents.history.latest_first() + told[len(with_alerts) :]

    def case_of(self, key: str) -> tuple[Incident, list[Alert], list[Alert], list[Alert]]:
        """Returns one open incident, with its firing alerts, its pending ones and its hints."""
        incident = self._incidents.as_read(self._grouping.incidents.rows[key])
        members, in_order = self._incidents.members(incident), self._grouping.alerts_of(incident)
        return (
            as_incident(self._diagnoses, incident, members, self._root_text(incident)),
            [sent for member in in_order if (sent := self._sent.get(member.key))],
            self._worded(member for member in in_order if not member.is_sent and not member.hint),
            self._worded(member for member in in_order if member.hint),
        )

    # Alerts.

    def publish(self, keys: Iterable[str]) -> None:
        """Announces each of these alerts that fires and has something new to say."""
        states = (self._alerts.index.alerts.get(key) for key in sorted(keys))
        firing = [state for state in states if state and state.fired is not None and state.resolves is None]
        for state in firing:
            self._fleet_labels.note_sending(state)
        for state, alert in zip(firing, self._worded(firing), strict=True):
            sent = self._sent.get(state.key)
            if sent is not None and not state.is_sent:
                self._resolve(alert_text.superseded(sent, alert))
            self._alerts.mark_sent(state)
            if alert != sent:
                self._sent.put(state.key, alert)
                self._announce(alert)

    def end(self, state: AlertState) -> None:
        if (sent := self._sent.get(state.key)) is not None:
            self._sent.drop(state.key)
            has_started_anew = state.key in self._alerts.index.alerts
            self._resolve(alert_text.outlasting(sent) if has_started_anew else self._as_resolved(state, sent))

    def _as_resolved(self, state: AlertState, sent: Alert) -> Alert:
        incident = self._grouping.incident_of(state)
        began = incident.since if incident else state.since
        ended = state.recovered or self._cluster.now
        root = self._root_texts.get(incident.key, RootText()) if incident else RootText()
        return alert_text.resolved(sent, incident, root, None if began is None else ended - began)

    def replace(self, state: AlertState, successor: AlertState) -> None:
        """Has what was sent for one alert go on as another's."""
        self._sent.put(successor.key, self._sent.rows[state.key])
        self._sent.drop(state.key)

    def follow_the_clock(self) -> None:
        """Announces each firing alert's start anew, after a step of the cluster's clock has moved it."""
        for key, sent in sorted(self._sent.rows.items()):
            self._sent.put(key, replace(sent, starts_at=self._alerts.index.alerts[key].fired))
            self._announce(self._sent.rows[key])

    def _resolve(self, sent: Alert) -> None:
        resolved = replace(sent, ends_at=self._cluster.now)
        self._announce(resolved)
        self.resolved.add(self._cluster.now, resolved)
        self._incidents.history.ended_alerts.add(resolved)

    def _announce(self, alert: Alert) -> None:
        self._announced[(*alert.key, alert.starts_at)] = alert

    def take_announced(self) -> list[Alert]:
        announced, self._announced = self._announced, {}
        return list(announced.values())

    def firing(self) -> list[Alert]:
        return [alert for _, alert in sorted(self._sent.rows.items())]

    def pending(self) -> list[Alert]:
        return self._worded(state for state in self._alerts.states() if not state.is_sent and not state.hint)

    def hints(self) -> list[Alert]:
        return self._worded(state for state in self._alerts.states() if state.hint)

    def _worded(self, states: Iterable[AlertState]) -> list[Alert]:
        texts: dict[str, IncidentText] = {}  # by incident
        return [self._as_alert(state, texts) for state in states]

    def _as_alert(self, state: AlertState, texts: dict[str, IncidentText]) -> Alert:
        if incident := self._grouping.incident_of(state):
            incident = self._incidents.as_read(incident)
        if state.is_sent:
            labels = self._sent.rows[state.key].labels
        else:
            root, fleet_cause = self._diagnoses.root_of(state), self._fleet_labels.value_for(state, incident)
            labels = labels_of(self._cluster, state, root, incident.id if incident else "", fleet_cause)
        expected = planned_work.expected_by(self._cluster, [state])
        bare = Alert(labels, {}, state.fired, None, state.shadow, state.affected, expected=expected)
        if incident is not None:
            try:
                annotations = self._annotations(state, incident, texts)
            except Exception:
                self._failures.note("annotations", state.key)
            else:
                is_root = state.key == incident.primary_alert or not self._diagnoses.of(state).chain
                return replace(bare, annotations=annotations, root=is_root)
        return replace(bare, annotations=alert_text.bare_annotations(state))

    def _annotations(self, state: AlertState, incident: OpenIncident, texts: dict[str, IncidentText]) -> dict[str, str]:
        if incident.key not in texts:
            alerts, root = self._grouping.alerts_of(incident), self._root_text(incident)
            texts[incident.key] = alert_text.incident_text(self._diagnoses, incident, alerts, root)
        return alert_text.annotations_of(self._diagnoses, state, incident, texts[incident.key])
