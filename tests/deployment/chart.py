"""Renders the chart in each of its modes."""

import json
import subprocess

import yaml

from tests.scenario import ROOT
from tests.services.programs import program

CHART = ROOT / "helm"
SECRET = {"name": "credentials", "key": "value"}
HOOKS = [
    {"url": "http://hooks.example.com/sre", "matchers": ['severity=~"warning|critical"']},
    {"url": "http://hooks.example.com/shop", "matchers": ["namespace=shop"]},
]
PEER = {"urls": ["http://alertmanager.example.com:9093"]}
KAFKA = {"cluster": "lab", "kafka": {"bootstrapServers": ["kafka.example.com:9092"]}}


def values_file(name):
    return yaml.safe_load((CHART / f"values-{name}.yaml").read_text())


MODES = {
    "shadow": {"shadow": True, "single": {"persistence": {"enabled": False}}},
    "webhooks": {"webhooks": [*HOOKS, {"urlSecret": SECRET}], "links": {"incidents": "https://detector.example.com"}},
    "kafka": {
        **KAFKA,
        "alertmanager": PEER,
        "networkPolicy": {"enabled": True, "egress": [{}], "from": [{"podSelector": {}}]},
    },
    "secured": {
        "cluster": "lab",
        "kafka": {
            "bootstrapServers": "a.example.com:9093,b.example.com:9093",
            "tls": {"caSecret": SECRET, "clientSecret": "client"},
            "sasl": {"mechanism": "SCRAM-SHA-512", "username": "detector", "passwordSecret": SECRET},
        },
        "alertmanager": {**PEER, "basicAuth": {"username": "detector", "passwordSecret": SECRET}},
    },
    "watcher-only": {**KAFKA, "consumer": {"enabled": False}},
    "consumer-only": {"kafka": KAFKA["kafka"], "watcher": {"enabled": False}, "alertmanager": PEER},
    "strimzi": {"cluster": "lab", "strimzi": {"enabled": True}, "shadow": True},
    "kube-prometheus-stack": {**values_file("kube-prometheus-stack"), "webhooks": HOOKS},
    "openshift": values_file("openshift"),
}


def helm(*arguments, values):
    command = [program("helm"), *map(str, arguments), "--values", "-"]
    return subprocess.run(command, input=json.dumps(values), capture_output=True, text=True)


def render(values, namespace="watch"):
    result = helm("template", "detector", CHART, "--namespace", namespace, values=values)
    assert result.returncode == 0, result.stderr
    return [resource for resource in yaml.safe_load_all(result.stdout) if resource]


def of_kind(resources, kind):
    return {resource["metadata"]["name"]: resource for resource in resources if resource["kind"] == kind}


def configs(resources):
    maps = of_kind(resources, "ConfigMap").items()
    return {name: yaml.safe_load(each["data"]["config.yaml"]) for name, each in maps if "config.yaml" in each["data"]}
