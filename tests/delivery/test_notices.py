"""What goes out about an alert: to Alertmanager, and to the log."""

import asyncio
import json
import logging

import pytest
from msgspec.structs import replace

from detector.delivery import Delivery
from detector.delivery.storms import CLUSTER_LIMIT
from detector.engine.output import Alert
from tests.scenario import settings_of
from tests.services.programs import wait_until


def alert(name, since=1.0, **annotations):
    labels = {"alertname": "Trouble", "severity": "warning", "cluster": "lab", "name": name, "incident": name[:9]}
    return Alert(labels, {"summary": "trouble", **annotations}, since)


def ended(alert):
    return replace(alert, ends_at=9.0)


async def deliver(alertmanager, *updates, **config):
    delivery = Delivery(settings_of(alertmanager={"urls": [alertmanager.url]}, **config))
    running = asyncio.create_task(delivery.run())
    try:
        for changes in updates:
            delivery.mirror("lab").update(changes)
            assert await delivery.flush(60)
    finally:
        running.cancel()
        await asyncio.wait([running])


@pytest.mark.services
async def test_an_alert_links_to_its_incident(alertmanager):
    await deliver(alertmanager, [alert("web")], links={"incidents": "https://detector.example.com/ü"})
    (held,) = alertmanager.alerts()
    assert held["annotations"]["incident_url"] == held["generatorURL"] == "https://detector.example.com/%C3%BC/#web"


@pytest.mark.services
async def test_a_huge_alert_is_cut_down_and_still_resolves(alertmanager):
    huge = "x" * 900_000
    twins = [alert(huge + last, description=huge, next_step=f"kubectl describe pod {huge}") for last in "ab"]
    await deliver(alertmanager, twins, [ended(twins[0])])
    (held,) = alertmanager.alerts()
    assert len(json.dumps(held)) < 12_000
    assert not held["annotations"]["next_step"].startswith("kubectl")


@pytest.mark.services
async def test_an_alert_that_gives_way_in_a_storm_says_that_it_is_still_firing(alertmanager, webhook):
    old = [alert(f"old-{number}", since=number) for number in range(CLUSTER_LIMIT)]
    old[1:] = [replace(each, labels=each.labels | {"incident": f"shared-{n // 20}"}) for n, each in enumerate(old[1:])]
    delivery = Delivery(settings_of(alertmanager={"urls": [alertmanager.url]}))
    running = asyncio.create_task(delivery.run())
    try:
        delivery.mirror("lab").update(old)
        await asyncio.to_thread(webhook.wait_for, "firing", name="old-0")
        delivery.mirror("lab").update([alert("new", since=9999)])
        await asyncio.to_thread(webhook.wait_for, "firing", name="new")
        (gave_way, *_) = await asyncio.to_thread(wait_until, lambda: webhook.alerts("resolved"), "a resolution")
    finally:
        running.cancel()
        await asyncio.wait([running])
    assert gave_way["labels"]["name"] == "old-0"
    assert "still firing" in gave_way["annotations"]["storm"]


def test_every_alert_is_logged_once_as_it_fires_and_once_as_it_resolves(caplog):
    caplog.set_level(logging.INFO)
    mirror = Delivery(settings_of(alertmanager={"urls": ["http://127.0.0.1:1"]})).mirror("lab")
    crowd = [alert(f"one-crowd-{number:02}", since=number) for number in range(21)]
    alerts = [alert("plain"), replace(alert("muted"), shadow=True), alert("late", since=99), *crowd]
    mirror.update(alerts, told_until=50)
    mirror.update([alert("plain", impact="has grown")], told_until=50)
    mirror.update([*map(ended, alerts), ended(alert("brief"))], told_until=50)

    def logged(name):
        return [(record.message, record.delivery) for record in caplog.records if record.object == name]

    outcomes = {"plain": "sent", "muted": "shadow", "late": "held", "brief": "held", "one-crowd-20": "capped"}
    for name, delivery in outcomes.items():
        assert logged(name) == [("an alert fires", delivery), ("an alert has resolved", delivery)]
