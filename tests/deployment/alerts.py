"""Alerts to post to a real Alertmanager."""

from datetime import UTC, datetime, timedelta

from detector.delivery.notices import Notice
from tests.scenario import MINUTE


def alert(alertname, severity="warning", link="", annotations=None, **labels):
    labels = {"alertname": alertname, "severity": severity, "cluster": "lab", "source": "event-detector", **labels}
    return {"labels": labels, "annotations": annotations or {}, **({"generatorURL": link} if link else {})}


def ended(posted):
    now = datetime.now(UTC)
    return {**posted, "startsAt": (now - timedelta(minutes=1)).isoformat(), "endsAt": now.isoformat()}


def firing_in(lab):
    """What delivery would post for a scenario now."""
    now = datetime.now(UTC).timestamp()
    return [Notice.of(each, lab.engine.settings, now - MINUTE).payload(now) for each in lab.firing()]
