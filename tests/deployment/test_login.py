"""What another pod can do to a release: the real programs, with the files and flags that their pods would have."""

import base64
import json
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest
import yaml

from tests.deployment.alerts import alert, ended
from tests.deployment.chart import HOOKS, MODES, configs, notes, of_kind, pod_of, refusal, render
from tests.scenario import DRILL, settings_of
from tests.services.alertmanager import Alertmanager, Webhook, prompt_config
from tests.services.programs import program
from tests.web.network import OTHER_POD, POD, call, pod_network

pytestmark = pytest.mark.services

VIEW, ALERTMANAGER = f"{POD}:9747", f"{POD}:9093"


def secrets_of(resources):
    return {
        name: {key: base64.b64decode(value).decode() for key, value in secret["data"].items()}
        for name, secret in of_kind(resources, "Secret").items()
    }


def mount(resources, deployment, root):
    """Writes the Secrets that the pod mounts under `root`, as the kubelet would."""
    pod, secrets = pod_of(resources, deployment), secrets_of(resources)
    volumes = {volume["name"]: volume for volume in pod["volumes"]}
    for mounted in pod["containers"][0]["volumeMounts"]:
        volume, folder = volumes[mounted["name"]], root / mounted["mountPath"].lstrip("/")
        folder.mkdir(parents=True)
        sources = volume["projected"]["sources"] if "projected" in volume else [volume]
        for source in (each["secret"] for each in sources if "secret" in each):
            data = secrets[source.get("name") or source["secretName"]]
            for item in source.get("items") or [{"key": key, "path": key} for key in data]:
                (folder / item["path"]).write_text(data[item["key"]])


def alertmanager_of(resources, root):
    mount(resources, "detector-alertmanager", root)
    flags = dict(flag.split("=", 1) for flag in pod_of(resources, "detector-alertmanager")["containers"][0]["args"])
    config, web = (root / flags.pop(flag).lstrip("/") for flag in ("--config.file", "--web.config.file"))
    del flags["--storage.path"], flags["--cluster.listen-address"]
    return Alertmanager(
        config.parent,
        yaml.safe_load(config.read_text()),
        host="0.0.0.0",
        port=9093,
        web=yaml.safe_load(web.read_text()),
        flags=[f"{flag}={value}" for flag, value in flags.items()],
    )


def silence_of_everything():
    now = datetime.now(UTC)
    matchers = [{"name": "source", "value": "event-detector", "isRegex": False}]
    times = {"startsAt": now.isoformat(), "endsAt": (now + timedelta(hours=1)).isoformat()}
    return json.dumps({"matchers": matchers, "createdBy": "test", "comment": "known", **times})


@pytest.fixture
def webhook():
    """A receiver, in the network namespace that the test then runs in."""
    with pod_network():
        receiver = Webhook()
        yield receiver
        receiver.close()


def test_another_pod_may_scrape_but_neither_read_nor_silence(webhook, start_detector, tmp_path):
    values = {"webhooks": [{"url": webhook.url}], "serviceMonitor": {"enabled": True}}
    resources = render({**values, "alertmanager": {"bundled": {"groupWait": "0s"}}})
    login = secrets_of(resources)["detector-login"]
    mount(resources, "detector", root := tmp_path / "pod")
    text = json.dumps(configs(resources)["detector"]).replace("detector-alertmanager:9093", ALERTMANAGER)
    config = json.loads(text.replace('"/etc/', f'"{root}/etc/').replace('"/var/', f'"{root}/var/'))

    def another_pod(address, path, **options):
        return call(address, path, source=OTHER_POD, **options)

    with alertmanager_of(resources, tmp_path / "alertmanager"):
        detector = start_detector("run", "--replay", DRILL, "--stay", config=config)
        detector.wait_until(lambda: webhook.notifications, "a page, which shows that the detector's login works")

        forwarded = call("127.0.0.1:9747", "/api/v1/incidents", Host="localhost:9747")
        incident = json.loads(forwarded.text)["incidents"][0]["id"]
        assert call("127.0.0.1:9747", "/api/v1/incidents", Host="other.example:9747").status == 403
        for path in ("/", "/api/v1/incidents", "/internal/report", "/api/v1/explain?object=node/node-b"):
            assert another_pod(VIEW, path, Host="localhost").status == 401
        assert incident in another_pod(VIEW, "/api/v1/incidents", password=login["view-password"]).text

        scraped = another_pod(VIEW, "/metrics").text
        assert ("detector_incidents{" in scraped, "detector_operator_state" in scraped) == (True, False)
        (endpoint,) = of_kind(resources, "ServiceMonitor")["detector"]["spec"]["endpoints"]
        monitor = {part: secrets_of(resources)[ref["name"]][ref["key"]] for part, ref in endpoint["basicAuth"].items()}
        assert monitor["username"] == "detector"
        assert "detector_operator_state" in another_pod(VIEW, "/metrics", password=monitor["password"]).text

        (container,) = pod_of(resources, "detector")["containers"]
        for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
            assert another_pod(VIEW, container[probe]["httpGet"]["path"]).status == 200
        (test,) = of_kind(resources, "Pod")["detector-test"]["spec"]["containers"]
        assert subprocess.run([sys.executable, *test["command"][1:], "60", VIEW]).returncode == 0

        requests = [
            ("/api/v2/alerts", None),
            ("/api/v2/alerts", json.dumps([ended(alert("NodeNotReady"))])),
            ("/api/v2/silences", silence_of_everything()),
        ]
        for password, status in ((None, 401), (login["view-password"], 401), (login["alertmanager-password"], 200)):
            replies = [another_pod(ALERTMANAGER, path, body=body, password=password) for path, body in requests]
            assert [reply.status for reply in replies] == [status] * 3
        (container,) = pod_of(resources, "detector-alertmanager")["containers"]
        assert "httpGet" not in container["livenessProbe"] | container["readinessProbe"], "it would be refused"


def test_amtool_carries_silences_into_an_alertmanager_with_a_login(webhook, tmp_path):
    def amtool(password, *arguments, text=None):
        command = [program("amtool"), f"--alertmanager.url=http://detector:{password}@localhost:9093", *arguments]
        return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout

    with Alertmanager(tmp_path / "before", prompt_config(webhook.url), port=9093) as before:
        before.silence(incident="known")
        exported = amtool("", "silence", "query", "--output", "json")
    resources = render({"webhooks": [{"url": webhook.url}]})
    password = secrets_of(resources)["detector-login"]["alertmanager-password"]
    with alertmanager_of(resources, tmp_path / "after"):
        amtool(password, "silence", "import", text=exported)
        (silence,) = json.loads(call(ALERTMANAGER, "/api/v2/silences", password=password).text)
    assert (silence["matchers"][0]["value"], silence["status"]["state"]) == ("known", "active")


def test_a_consumer_knows_the_password_too(kafka, start_detector, tmp_path):
    resources = render({"kafka": kafka.section(), "watcher": {"enabled": False}, "shadow": True})
    mount(resources, "detector-consumer", tmp_path)
    config = json.loads(json.dumps(configs(resources)["detector"]).replace('"/etc/', f'"{tmp_path}/etc/'))
    del config["peers"], config["listen"]
    address = start_detector("detect", config=config).ready().url.removeprefix("http://")
    password = secrets_of(resources)["detector-login"]["view-password"]
    replies = [call(address, "/api/v1/incidents", Host="other.example", password=each) for each in (None, password)]
    assert [reply.status for reply in replies] == [403, 200]


def test_strimzis_kafka_takes_only_the_releases_own_user():
    resources = render(MODES["strimzi"])
    spec = of_kind(resources, "Kafka")["detector"]["spec"]
    ((name, user),) = of_kind(resources, "KafkaUser").items()
    (listener,) = spec["kafka"]["listeners"]
    assert listener["authentication"] == user["spec"]["authentication"] == {"type": "scram-sha-512"}
    assert (user["metadata"]["labels"]["strimzi.io/cluster"], spec["entityOperator"]) == (
        "detector",
        {"userOperator": {}},
    )
    for config in configs(resources).values():
        sasl = settings_of(**config).kafka.sasl
        assert (sasl.mechanism, sasl.username, sasl.password_file) == (
            "SCRAM-SHA-512",
            name,
            "/etc/credentials/kafka-password",
        )
    for deployment in ("detector-watcher", "detector-consumer"):
        (volume,) = (each for each in pod_of(resources, deployment)["volumes"] if each["name"] == "credentials")
        assert {"secret": {"name": name, "items": [{"key": "password", "path": "kafka-password"}]}} in volume[
            "projected"
        ]["sources"]


def test_a_secret_of_the_users_own_takes_the_place_of_the_charts():
    values = {"webhooks": HOOKS, "serviceMonitor": {"enabled": True}, "login": {"existingSecret": "ours"}}
    assert "detector-login" not in json.dumps(render(values))
    assert "get secret ours" in notes(values)


def test_each_login_can_be_turned_off():
    login = {"view": False, "alertmanager": False, "strimzi": False}
    resources = render({**MODES["strimzi"], "webhooks": HOOKS, "serviceMonitor": {"enabled": True}, "login": login})
    text = json.dumps([resource for resource in resources if resource["kind"] != "Pod"])
    assert [word for word in ("-login", "-password", "scram", "web.config") if word in text] == []


def test_the_password_goes_to_no_alertmanager_but_the_charts_own():
    elsewhere = {"alertmanager": {"urls": ["http://alertmanager.example.com"]}}
    assert "basicAuth" not in configs(render({"webhooks": HOOKS, "config": elsewhere}))["detector"]["alertmanager"]
    clashing = {"alertmanager": {"bearerTokenFile": "/etc/token"}}
    assert "login.alertmanager=false" in refusal({"webhooks": HOOKS, "config": clashing})
