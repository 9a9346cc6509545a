"""Alerts and routes for a real Alertmanager."""

from datetime import UTC, datetime, timedelta

import yaml

from detector.delivery.notices import Notice
from tests.scenario import MINUTE, ROOT

EXAMPLES = ROOT / "examples"


def alert(alertname, severity="warning", link="", annotations=None, **labels):
    labels = {"alertname": alertname, "severity": severity, "cluster": "lab", "source": "event-detector", **labels}
    return {"labels": labels, "annotations": annotations or {}, **({"generatorURL": link} if link else {})}


def ended(posted):
    now = datetime.now(UTC)
    return {**posted, "startsAt": (now - timedelta(minutes=1)).isoformat(), "endsAt": now.isoformat()}


def firing_in(lab):
    """What delivery would post for a scenario now."""
    now = datetime.now(UTC).timestamp()
    return [Notice.of(each, lab.engine.model.settings, now - MINUTE).payload(now) for each in lab.firing()]


def example_config(webhook):
    """The example, made to notify `webhook` at once."""
    text = (EXAMPLES / "alertmanager.yaml").read_text().replace("http://127.0.0.1:5001", webhook.url)
    config = yaml.safe_load(text)
    config["route"]["routes"][0] |= {"group_wait": "0s", "group_interval": "1s"}
    return config
