"""What goes out about an alert: to Alertmanager, and to the log."""

import asyncio
import json
import logging

import pytest
from msgspec.structs import replace

from detector.delivery import Delivery
from detector.delivery.metrics import PEER_UP
from detector.delivery.storms import CLUSTER_LIMIT
from detector.delivery.timing import Timing
from detector.engine.output import Alert
from tests.scenario import settings_of
from tests.services.programs import wait_until


def alert(name, since=1.0, **annotations):
    labels = {"alertname": "Trouble", "severity": "warning", "cluster": "lab", "name": name, "incident": name[:9]}
    return Alert(labels, {"summary": "trouble", **annotations}, since)


def ended(alert):
    return replace(alert, ends_at=9.0)


@pytest.fixture
def timing():
    return Timing()


@pytest.fixture
async def deliver(alertmanager, timing):
    """Gives changes to a running delivery, and waits until Alertmanager has accepted what is due."""
    links = {"incidents": "https://detector.example.com/ü"}
    delivery = Delivery(settings_of(alertmanager={"urls": [alertmanager.url]}, links=links), timing=timing)
    running = asyncio.create_task(delivery.run())

    async def update(*changes):
        delivery.mirror("lab").update(list(changes))
        assert await delivery.flush(60)

    yield update
    running.cancel()
    await asyncio.wait([running])


@pytest.mark.services
async def test_an_alert_links_to_its_incident(deliver, alertmanager):
    await deliver(alert("web"))
    (held,) = alertmanager.alerts()
    assert held["annotations"]["incident_url"] == held["generatorURL"] == "https://detector.example.com/%C3%BC/#web"


@pytest.mark.services
async def test_a_huge_alert_is_cut_down_and_still_resolves(deliver, alertmanager):
    huge = "x" * 900_000
    twins = [alert(huge + last, description=huge, next_step=f"kubectl describe pod {huge}") for last in "ab"]
    await deliver(*twins)
    await deliver(ended(twins[0]))
    (held,) = alertmanager.alerts()
    assert len(json.dumps(held)) < 12_000
    assert not held["annotations"]["next_step"].startswith("kubectl")


@pytest.mark.services
async def test_an_alert_that_gives_way_in_a_storm_says_that_it_is_still_firing(deliver, webhook):
    await deliver(alert("oldest", since=0))
    await asyncio.to_thread(webhook.wait_for, "firing", name="oldest")
    await deliver(*(alert(f"crowd-{number // 20:03}-{number}") for number in range(CLUSTER_LIMIT)))
    gave_way = await asyncio.to_thread(webhook.wait_for, "resolved", name="oldest")
    assert "still firing" in gave_way["annotations"]["storm"]


@pytest.mark.services
async def test_new_annotations_go_out_at_once_before_the_first_notification(deliver, alertmanager):
    await deliver(alert("web"))
    await deliver(alert("web", impact="young"))
    assert [each["annotations"].get("impact") for each in alertmanager.alerts(name="web")] == ["young"]


@pytest.mark.services
@pytest.mark.parametrize("timing", [Timing(first_notification=0)], ids=["notified"])
async def test_new_annotations_wait_for_the_repeat_unless_a_notification_may_follow(deliver, alertmanager):
    def impact():
        return [each["annotations"].get("impact") for each in alertmanager.alerts(name="web")]

    await deliver(alert("web"))
    await deliver(alert("web", impact="with news"), alert("other"))
    await deliver(alert("web", impact="later"))
    assert impact() == ["with news"]

    alertmanager.stop()
    failing = asyncio.create_task(deliver(ended(alert("other"))))  # after a failed post, everything is repeated
    await asyncio.to_thread(wait_until, lambda: not PEER_UP.labels(alertmanager.url)._value.get(), "the failure")
    await asyncio.to_thread(alertmanager.start)
    await failing
    assert await asyncio.to_thread(wait_until, impact, "the repeat") == ["later"]


def test_every_alert_is_logged_once_as_it_fires_and_once_as_it_resolves(caplog):
    caplog.set_level(logging.INFO)
    lab = Delivery(settings_of(alertmanager={"urls": ["http://127.0.0.1:1"]})).mirror("lab")
    crowd = [alert(f"one-crowd-{number:02}", since=number) for number in range(21)]
    alerts = [alert("plain"), replace(alert("muted"), shadow=True), alert("late", since=99), *crowd]
    lab.update(alerts, released_until=50)
    lab.update([alert("plain", impact="has grown")], released_until=50)
    lab.update([*map(ended, alerts), ended(alert("brief"))], released_until=50)

    def logged(name):
        return [(record.message, record.delivery) for record in caplog.records if record.object == name]

    outcomes = {"plain": "sent", "muted": "shadow", "late": "held", "brief": "held", "one-crowd-20": "capped"}
    for name, delivery in outcomes.items():
        assert logged(name) == [("an alert fires", delivery), ("an alert has resolved", delivery)]
