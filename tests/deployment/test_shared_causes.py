"""The engine's alerts through a real Alertmanager: routed and silenced by their root, and grouped across a fleet."""

import json
from urllib.parse import unquote_plus

import pytest
import yaml

from detector.engine.base import words
from detector.transport.topics import partition_of
from tests.deployment.alerts import example_config, firing_in
from tests.deployment.chart import PEER, PEOPLE, bundled_alertmanager, of_kind, render
from tests.engine.incidents.faults import App
from tests.engine.incidents.test_fleet_cause import BAD, OLD, break_with, running
from tests.engine.incidents.test_holding import database_and_client, take_down
from tests.scenario import MINUTE, Scenario
from tests.services.alertmanager import Alertmanager, prompt_config
from tests.services.programs import free_port, wait_until
from tests.topic import Topic

pytestmark = pytest.mark.services


def a_dead_database_and_a_stranger():
    lab, db, api = database_and_client()
    App(lab, "mail").crash()
    take_down(db, api)
    return firing_in(lab)


def names_in(notifications):
    return {alert["labels"]["name"] for each in notifications for alert in each["alerts"]}


def test_a_route_by_root_takes_the_clients_of_other_namespaces_too(tmp_path, webhook):
    config = prompt_config(webhook.url)
    config["route"]["routes"] = [{"matchers": ['root_namespace="data"'], "receiver": "data"}]
    config["receivers"].append({"name": "data", "webhook_configs": [{"url": f"{webhook.url}/data"}]})
    with Alertmanager(tmp_path, config) as server:
        server.post(*a_dead_database_and_a_stranger())
        wait_until(lambda: len(names_in(list(webhook.notifications))) == 3, "all three")
    assert (names_in(webhook.at("/data")), names_in(webhook.at("/"))) == ({"db", "api"}, {"mail"})


def test_a_silence_by_root_covers_its_victims_and_no_one_else(alertmanager, webhook):
    alertmanager.silence(cluster="lab", root_kind="Deployment", root_namespace="data", root_name="db")
    alertmanager.post(*a_dead_database_and_a_stranger())
    webhook.wait_for("firing", name="mail")
    states = {(each["labels"]["name"], each["status"]["state"]) for each in alertmanager.alerts()}
    assert states == {("db", "suppressed"), ("api", "suppressed"), ("mail", "active")}


def fleet_alerts():
    """Three clusters take a bad image, `west` first. In a fourth the same workload crashes on the old one."""
    labs = {}
    for name, delay in ("east", 120), ("west", 0), ("east (2)", 60):
        app = running()
        app.lab.wait(delay)
        labs[name] = break_with(app, image=BAD)
    labs["other"] = break_with(running(), image=OLD)
    alerts = [(name, alert) for name, lab in labs.items() for alert in firing_in(lab)]
    return [alert | {"labels": alert["labels"] | {"cluster": name}} for name, alert in alerts], labs["west"]


def test_the_charts_people_hear_once_with_the_clusters_named_and_its_webhooks_as_before(tmp_path, webhook):
    values = {
        "slack": [{"urlSecret": {"name": "chat", "key": "url"}}],
        "pagerduty": [{"routingKeySecret": {"name": "pager", "key": "key"}, "url": f"{webhook.url}/pagerduty"}],
        "webhooks": [{"url": f"{webhook.url}/each"}, {"url": f"{webhook.url}/once", "groupByFleetCause": True}],
    }
    secrets = {"chat": {"url": f"{webhook.url}/slack"}, "pager": {"key": "the-key"}}
    alerts, west = fleet_alerts()
    (incident,) = west.incidents()
    title = f"Failures from image {BAD} in east, east_(2), west"

    def message():
        attachments = (each["attachments"][0] for each in webhook.at("/slack"))
        return next((each for each in attachments if each["title"].endswith(title)), None)

    def event():
        return next((each["payload"] for each in webhook.at("/pagerduty") if each["payload"]["summary"] == title), None)

    def groups(path):
        return {each.get("groupKey") or each["dedup_key"] for each in webhook.at(path)}

    expected = {"/pagerduty": 2, "/once": 2, "/each": 4}
    with bundled_alertmanager(tmp_path, values, secrets) as server:
        server.post(*alerts)
        wait_until(lambda: message() and event(), "the fleet's notifications", timeout=30)
        wait_until(lambda: all(len(groups(path)) >= count for path, count in expected.items()), "every group")
    assert {path: len(groups(path)) for path in expected} == expected

    began = words.clock(incident.began, incident.began)
    line = f"Clusters: east, east_(2), west. The first of these was west, at {began}. The details"
    assert message()["text"].startswith(line)
    assert f'{{fleet_cause="{incident.fleet_cause.id}"}}|Silence>' in unquote_plus(message()["fields"][0]["value"])
    assert event()["custom_details"]["about"].splitlines()[1].startswith(line)
    assert "\nwest: PodCrashLooping: " in event()["custom_details"]["firing"]


def test_the_operators_configuration_groups_by_fleet_cause_unless_a_subscriber_declines():
    pagerduty = [{**PEOPLE["pagerduty"][0], "groupByFleetCause": False}]
    (config,) = of_kind(render({**PEOPLE, "pagerduty": pagerduty, "alertmanager": PEER}), "AlertmanagerConfig").values()
    below = {each["receiver"]: each.get("routes", []) for each in config["spec"]["route"]["routes"]}
    assert (below["pagerduty-0"], [each["groupBy"] for each in below["slack-0"]]) == ([], [["fleet_cause"]])


def test_the_new_route_does_not_repeat_what_the_old_one_has_sent(tmp_path, webhook):
    new, old = example_config(webhook), example_config(webhook)
    for route in old["route"]["routes"][0]["routes"]:
        route.pop("routes", None)
    known, later = firing_in(break_with(running(), image=OLD)), firing_in(break_with(running("web"), image=BAD))
    with Alertmanager(tmp_path, old) as server:
        server.post(*known)
        wait_until(lambda: any(len(each["alerts"]) == len(known) for each in webhook.at("/shop")), "the first page")
        looks = server.metric("alertmanager_nflog_queries_total")
        wait_until(lambda: server.metric("alertmanager_nflog_queries_total") > looks, "its next look at the group")
        server.shut_down()
        webhook.notifications.clear()
        (tmp_path / "alertmanager.yaml").write_text(yaml.safe_dump(new))
        server.start().post(*known)
        wait_until(lambda: server.metric("alertmanager_nflog_queries_total") > 1, "its second look at the group")
        server.post(*later)
        webhook.wait_for("firing", name="web")
    assert names_in(webhook.notifications) == {"web"}


def partitions_of(consumer):
    return [each for each in "01" if consumer.metric("detector_kafka_lag_records", partition=each) is not None]


def test_one_bad_image_in_three_clusters_on_two_consumers_is_one_notification(tmp_path, kafka, webhook, start_detector):
    topic = Topic(kafka, partitions=2)
    clusters = "staging", "prod-eu", "prod-us"
    assert {partition_of(name, topic.settings) for name in clusters} == {0, 1}
    ports = free_port(), free_port()

    with Alertmanager(tmp_path / "alertmanager", example_config(webhook)) as server:
        # This stands for group_wait, and lasts just as long as the three clusters take.
        server.silence(source="event-detector")
        consumers = [
            start_detector(
                *("detect", "--alertmanager", server.url),
                config={"kafka": topic.section, "listen": f"127.0.0.1:{own}", "peers": f"127.0.0.1:{other}"},
            )
            for own, other in (ports, ports[::-1])
        ]
        wait_until(lambda: sorted(map(partitions_of, consumers)) == [["0"], ["1"]], "a partition each")
        for number, name in enumerate(clusters):
            app = App(Scenario(), "api", image=OLD)
            app.lab.wait((10 + number) * MINUTE)
            topic.write(break_with(app, image=BAD).stream, name)
        firing = len(clusters) * len(app.lab.firing())
        wait_until(lambda: len(server.alerts(namespace="shop")) == firing, "every cluster's alerts")
        server.end_silences()

        (notification,) = wait_until(lambda: webhook.notifications, "the page")
        assert {alert["labels"]["cluster"] for alert in notification["alerts"]} == set(clusters)
        assert len(notification["alerts"]) == firing
        for consumer in consumers:
            assert consumer.metric("detector_observations_total") > 0
            causes = [each["fleetCause"] for each in json.loads(consumer.get("/api/v1/incidents"))["incidents"]]
            assert [(each["first"]["cluster"], len(each["elsewhere"])) for each in causes] == [("staging", 2)] * 3
            assert "It failed first in staging" in consumer.get("/")
        assert len(webhook.notifications) == 1
