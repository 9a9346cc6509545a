"""Words the parts that an incident and each of its alerts have in common."""

from detector.engine.base import words
from detector.engine.incidents.open_incident import OpenIncident
from detector.engine.incidents.undo import reverts
from detector.engine.incidents.undo.steps import Steps
from detector.engine.model.cluster import Cluster
from detector.engine.text import changes
from detector.engine.text import undo as undo_words

_LONGEST_TEXT = 6000  # of an annotation or a line of evidence; a notification must have room for several


def bounded(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else words.brief(text, _LONGEST_TEXT)


def context(cluster: Cluster) -> str:
    """Returns the kubeconfig context that commands should name, or nothing."""
    return cluster.settings.contexts.get(cluster.name, "")


def recent_change(cluster: Cluster, incident: OpenIncident) -> str:
    now, before = cluster.now, ""
    if incident.last_time is not None:
        before = (
            f"Seen {words.counted(incident.recurs, 'time')} before, last at {words.clock(incident.last_time, now)}."
        )
    revert = reverts.revert_for(cluster, incident.changes[0]) if incident.blamed else None
    way_back = undo_words.revert_sentence(revert) if revert else ""
    blamed, others = incident.changes[: incident.blamed], incident.changes[incident.blamed :]
    said = changes.in_words(blamed, incident.since, now) if blamed or not others else ""
    beside = f"Not known to be the cause: {changes.in_words(others, incident.since, now)}" if others else ""
    more = f"And {words.counted(incident.more_changes, 'more change')}." if incident.more_changes else ""
    return " ".join(filter(None, (said, way_back, beside, more, before)))


def undo_command(cluster: Cluster, steps: Steps) -> str:
    return words.in_context(undo_words.command(steps), context(cluster))


def runbook(incident: OpenIncident) -> str:
    """Returns the name of the alert whose runbook is the incident's: that of the outage, or else that of the root."""
    return incident.outage.alertname if incident.outage else incident.alertname
