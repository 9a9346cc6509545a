"""Decides which alerts carry the label `fleet_cause`.

Alertmanager groups those by that label, and all others by incident. An incident with alerts of both sorts would notify
twice, so its first alert decides for the rest.
"""

from collections.abc import Container

from detector.engine.alerts.alert_index import AlertIndex
from detector.engine.alerts.life_cycle import AlertState
from detector.engine.base.tables import Tables
from detector.engine.incidents.grouping import Grouping
from detector.engine.incidents.open_incident import OpenIncident


class FleetLabels:
    def __init__(self, index: AlertIndex, grouping: Grouping, sent: Container[str], tables: Tables) -> None:
        """`sent` has the keys of the alerts that have been sent."""
        self._index, self._grouping, self._sent = index, grouping, sent
        self._first = tables.open("fleet-labels", str)  # by incident: the value of its first alert, which may be empty

    def note_sending(self, alert: AlertState) -> None:
        incident = self._grouping.incident_of(alert)
        if incident is None or incident.key in self._first.rows or not self._pages(alert):
            return
        # An incident that an earlier release has sent is known without the label.
        is_known = any(self._pages(each) and each.key in self._sent for each in self._grouping.alerts_of(incident))
        self._first.put(incident.key, "" if is_known else _present_value(incident))

    def value_for(self, alert: AlertState, incident: OpenIncident | None) -> str:
        """Returns the label's value for an alert that is yet to be sent, or nothing."""
        if incident is None or not self._pages(alert):
            return ""
        value = _present_value(incident)
        return value if self._first.get(incident.key, value) == value else ""

    def forget(self, incident_key: str) -> None:
        self._first.drop(incident_key)

    def _pages(self, alert: AlertState) -> bool:
        return not self._index.is_learned(alert)


def _present_value(incident: OpenIncident) -> str:
    """Returns the id of the fleet cause. A worsening has none, or it would join a page that has been answered."""
    return incident.fleet_cause.id if incident.fleet_cause and incident.worsening is None else ""
