"""The chart, against a real API server and a real Alertmanager."""

import base64
import json
import subprocess

import pytest
import yaml

from detector import __version__
from detector.watch.kinds import KINDS
from tests.deployment.chart import CHART, HOOKS, KAFKA, MODES, PEER, configs, helm, of_kind, render
from tests.scenario import settings_of
from tests.services.alertmanager import Alertmanager
from tests.services.apiserver import manifest
from tests.services.programs import free_port, program, wait_until

pytestmark = pytest.mark.services


def kubectl(apiserver, *arguments, resources=None):
    command = [program("kubectl"), "--kubeconfig", apiserver.kubeconfig, *arguments]
    text = resources and json.dumps({"apiVersion": "v1", "kind": "List", "items": resources})
    result = subprocess.run(command, input=text, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result


def restricted_namespace(apiserver, name):
    labels = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
    return apiserver.create(manifest("Namespace", name, metadata={"labels": labels}))["metadata"]["name"]


@pytest.fixture(scope="module")
def cluster(apiserver):
    """With the operators' kinds, though not their schemas."""
    custom = {
        "monitoring.coreos.com/v1": ["ServiceMonitor", "PrometheusRule"],
        "monitoring.coreos.com/v1alpha1": ["AlertmanagerConfig"],
        "kafka.strimzi.io/v1": ["Kafka", "KafkaNodePool"],
    }
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    for api, kinds in custom.items():
        group, version = api.split("/")
        for kind in kinds:
            spec = {"group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": f"{kind.lower()}s"}}
            spec["versions"] = [{"name": version, "served": True, "storage": True, "schema": schema}]
            apiserver.create(manifest("CustomResourceDefinition", f"{kind.lower()}s.{group}", spec=spec))
    kubectl(apiserver, "wait", "--for=condition=Established", "crd", "--all")
    apiserver.create_namespace("openshift-monitoring")
    return apiserver


@pytest.mark.parametrize("mode", MODES)
def test_every_mode_lints_and_is_accepted_under_the_restricted_level(cluster, mode):
    lint = helm("lint", "--strict", CHART, values=MODES[mode])
    assert lint.returncode == 0, lint.stdout
    resources = render(MODES[mode], restricted_namespace(cluster, mode))
    assert resources == render(MODES[mode], mode)
    assert kubectl(cluster, "create", "--validate=strict", "-f", "-", resources=resources).stderr == ""
    for name, deployment in of_kind(resources, "Deployment").items():
        pod = manifest("Pod", name, mode, spec=deployment["spec"]["template"]["spec"])
        assert cluster.create(pod)["spec"]["priority"] > 0
    for config in configs(resources).values():
        assert settings_of(**config).listen.port == 9747


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({}, "Alerts would go nowhere"),
        ({"shadow": True, "kafka": KAFKA["kafka"]}, "Set cluster"),
        ({"shadow": True, "consumer": {"enabled": False}}, "needs kafka.bootstrapServers"),
        ({"shadow": True, "webhook": HOOKS}, "webhook"),
        ({"webhooks": [{"matchers": ["a=b"]}]}, "url"),
        ({"shadow": True, "config": {"kafka": {"sasl": {"password": "x"}}}}, "use passwordSecret"),
    ],
)
def test_what_could_not_work_is_refused(values, message):
    result = helm("template", "detector", CHART, values=values)
    assert (result.returncode, message in result.stderr) == (1, True)


def test_a_changed_configuration_rolls_the_pods():
    def template(config):
        return of_kind(render({"shadow": True, "config": config}), "Deployment")["detector"]["spec"]["template"]

    assert template({}) != template({"hold": "1m"})


def test_openshift_chooses_the_user_and_the_image_is_of_this_release():
    pod = of_kind(render(MODES["openshift"]), "Deployment")["detector"]["spec"]["template"]["spec"]
    assert not {"runAsUser", "runAsGroup", "fsGroup"} & pod["securityContext"].keys()
    assert pod["containers"][0]["image"].endswith(f":{__version__}")


def test_the_role_reads_what_is_watched_and_nothing_else():
    (role,) = of_kind(render({"shadow": True}), "ClusterRole").values()
    granted = {(rule["apiGroups"][0], resource) for rule in role["rules"] for resource in rule["resources"]}
    assert granted == {(kind.group, kind.plural) for kind in KINDS}
    assert {verb for rule in role["rules"] for verb in rule["verbs"]} == {"get", "list", "watch"}


@pytest.mark.parametrize("command", ["run", "watch"])
def test_the_charts_account_and_configuration_miss_no_permission(cluster, kafka, start_detector, tmp_path, command):
    cluster.install_openshift()
    namespace = restricted_namespace(cluster, command)
    values = (
        {"shadow": True}
        if command == "run"
        else {"cluster": "lab", "consumer": {"enabled": False}, "kafka": kafka.section()}
    )
    resources = render(values, namespace)
    kubectl(cluster, "create", "-f", "-", resources=resources)
    ((account, config),) = configs(resources).items()
    token = kubectl(cluster, "create", "token", account, "--namespace", namespace).stdout.strip()
    config |= {"listen": f"127.0.0.1:{free_port()}", "stateDir": tmp_path / "state"}

    detector = start_detector(command, "--kubeconfig", cluster.write_kubeconfig({"token": token}), config=config)
    detector.wait_until(lambda: detector.metric("detector_watch_in_sight") == len(KINDS), "every kind to be in sight")
    assert detector.stop() == 0
    assert {json.loads(line)["level"] for line in detector.stderr.splitlines()} == {"info"}


def test_subscribers_hear_what_they_match_through_the_bundled_alertmanager(tmp_path, webhook, start_detector):
    hooks = [{**hook, "url": hook["url"].replace("http://hooks.example.com", webhook.url)} for hook in HOOKS]
    (secret,) = of_kind(
        render({"webhooks": hooks, "alertmanager": {"bundled": {"groupWait": "0s"}}}), "Secret"
    ).values()
    with Alertmanager(
        tmp_path / "bundled", yaml.safe_load(base64.b64decode(secret["data"]["alertmanager.yaml"]))
    ) as server:
        assert start_detector("alert", "test", "--alertmanager", server.url, "--namespace", "shop").wait() == 0
        wait_until(lambda: len(webhook.notifications) >= 4, "every notification")
    heard = {(each["path"], each["commonLabels"].get("namespace")) for each in webhook.notifications}
    assert heard == {("/sre", "shop"), ("/sre", "detector-test"), ("/sre", None), ("/shop", "shop")}


def test_subscribers_become_an_alertmanager_config_and_the_notes_say_what_else_it_needs(cluster):
    values = {"webhooks": HOOKS, "alertmanager": PEER}
    (config,) = of_kind(render(values), "AlertmanagerConfig").values()
    assert [route["matchers"] for route in config["spec"]["route"]["routes"]] == [
        [{"name": "severity", "matchType": "=~", "value": "warning|critical"}],
        [{"name": "namespace", "matchType": "=", "value": "shop"}],
    ]
    notes = helm("install", "notes", CHART, "--dry-run=server", "--kubeconfig", cluster.kubeconfig, values=values)
    assert "alertmanagerConfigMatcherStrategy" in notes.stdout, notes.stderr
