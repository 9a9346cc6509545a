"""Renders and installs the chart in each of its modes."""

import base64
import functools
import json
import shutil
import subprocess
import tempfile
from pathlib import Path

import yaml

from tests.scenario import ROOT
from tests.services.alertmanager import Alertmanager
from tests.services.apiserver import manifest
from tests.services.programs import program

CHART = ROOT / "helm"
FIRST_RELEASE = ROOT / "tests" / "deployment" / "kube-event-detector-0.1.0.tgz"
SECOND_RELEASE = ROOT / "tests" / "deployment" / "kube-event-detector-0.2.0.tgz"
SECRET = {"name": "credentials", "key": "value"}
HOOKS = [
    {"url": "http://hooks.example.com/sre", "matchers": ['severity=~"warning|critical"']},
    {"url": "http://hooks.example.com/shop", "matchers": ["namespace=shop"]},
]
PEOPLE = {"slack": [{"urlSecret": SECRET, "channel": "#sre"}], "pagerduty": [{"routingKeySecret": SECRET}]}
PEER = {"urls": ["http://alertmanager.example.com:9093"]}
KAFKA = {"cluster": "lab", "kafka": {"bootstrapServers": ["kafka.example.com:9092"]}}

ON_AMD64 = {
    "requiredDuringSchedulingIgnoredDuringExecution": {
        "nodeSelectorTerms": [
            {"matchExpressions": [{"key": "kubernetes.io/arch", "operator": "In", "values": ["amd64"]}]}
        ]
    }
}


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
    "people": {**PEOPLE, "alertmanager": {"bundled": {"restoreFrom": "earlier"}}},
    "moving": {**KAFKA, "shadow": True, "kafka": {**KAFKA["kafka"], "importState": True}},
    "customised": {
        **KAFKA,
        "webhooks": HOOKS,
        "image": {"digest": "sha256:" + "0" * 64},
        "affinity": {"nodeAffinity": ON_AMD64},
        "extraEnv": [{"name": "HTTPS_PROXY", "value": "http://proxy.example.com:3128"}],
        "extraVolumes": [{"name": "authority", "configMap": {"name": "authority"}}],
        "extraVolumeMounts": [{"name": "authority", "mountPath": "/etc/authority"}],
        "commonLabels": {"team": "sre"},
        "serviceAccount": {"name": "ours", "annotations": {"example.com/role": "reader"}},
        "ingress": {"enabled": True, "host": "detector.example.com", "className": "edge", "tlsSecret": "tls"},
    },
    "kube-prometheus-stack": {**values_file("kube-prometheus-stack"), "webhooks": HOOKS, **PEOPLE},
    "openshift": values_file("openshift"),
}


def helm(*arguments, values=None):
    command = [program("helm"), *map(str, arguments), *([] if values is None else ["--values", "-"])]
    return subprocess.run(command, input=json.dumps(values), capture_output=True, text=True)


def documents(text):
    return [resource for resource in yaml.load_all(text, yaml.CSafeLoader) if resource]


@functools.cache
def _rendered(values, namespace, release, chart):
    result = helm("template", release, chart, "--namespace", namespace, values=json.loads(values))
    assert result.returncode == 0, result.stderr
    return result.stdout


def render(values, namespace="watch", release="detector", chart=CHART):
    """Returns the resources, which the caller may change. Helm is started once for each set of arguments."""
    return documents(_rendered(json.dumps(values, sort_keys=True), namespace, release, chart))


def refusal(values):
    result = helm("template", "detector", CHART, values=values)
    assert result.returncode == 1, "it was accepted"
    return result.stderr


def notes(values):
    """Helm prints them only on an install, for which Helm 3 wants a cluster. So a copy of the chart renders them."""
    with tempfile.TemporaryDirectory() as directory:
        chart = shutil.copytree(CHART, Path(directory) / "chart")
        resource = 'kind: Notes\ntext: {{ include (print .Template.BasePath "/NOTES.txt") . | toJson }}'
        (chart / "templates" / "notes.yaml").write_text(resource)
        return next(each["text"] for each in render(values, chart=chart) if each["kind"] == "Notes") + "\n"


def kubectl(apiserver, *arguments, resources=None):
    command = [program("kubectl"), "--kubeconfig", apiserver.kubeconfig, *arguments]
    text = resources and json.dumps({"apiVersion": "v1", "kind": "List", "items": resources})
    result = subprocess.run(command, input=text, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result


def restricted_namespace(apiserver, name):
    labels = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
    return apiserver.create(manifest("Namespace", name, metadata={"labels": labels}))["metadata"]["name"]


def serve_the_operators_kinds(apiserver):
    """Without their schemas."""
    custom = {
        "monitoring.coreos.com/v1": ["ServiceMonitor", "PrometheusRule"],
        "monitoring.coreos.com/v1alpha1": ["AlertmanagerConfig"],
        "kafka.strimzi.io/v1": ["Kafka", "KafkaNodePool", "KafkaUser"],
    }
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    for api, kinds in custom.items():
        group, version = api.split("/")
        for kind in kinds:
            spec = {"group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": f"{kind.lower()}s"}}
            spec["versions"] = [{"name": version, "served": True, "storage": True, "schema": schema}]
            apiserver.create(manifest("CustomResourceDefinition", f"{kind.lower()}s.{group}", spec=spec))
    kubectl(apiserver, "wait", "--for=condition=Established", "crd", "--all")


def pod_of(resources, deployment):
    return of_kind(resources, "Deployment")[deployment]["spec"]["template"]["spec"]


def bundled_alertmanager(directory, values, secrets=None):
    """A real one, with the files and flags of its pod but no login. `secrets` has each Secret's keys, by its name."""
    timing = {"alertmanager": {"bundled": {"groupWait": "0s", "groupInterval": "1s"}}}
    resources = render({**values, **timing, "login": {"view": False, "alertmanager": False}})
    pod = pod_of(resources, "detector-alertmanager")
    (secret,) = of_kind(resources, "Secret").values()
    files = {name: base64.b64decode(content).decode() for name, content in secret["data"].items()}
    for volume in pod["volumes"]:
        for source in volume.get("projected", {}).get("sources", ()):
            for item in source["secret"]["items"]:
                files[f"subscribers/{item['path']}"] = secrets[source["secret"]["name"]][item["key"]]
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(content)
    config = yaml.safe_load(files["alertmanager.yaml"].replace("/etc/subscribers", str(directory / "subscribers")))
    own = ("--config.file", "--storage.path", "--cluster.listen-address")
    flags = [flag for flag in pod["containers"][0]["args"] if not flag.startswith(own)]
    return Alertmanager(directory, config, flags=flags)


def of_kind(resources, kind):
    return {resource["metadata"]["name"]: resource for resource in resources if resource["kind"] == kind}


def configs(resources):
    maps = of_kind(resources, "ConfigMap").items()
    return {name: yaml.safe_load(each["data"]["config.yaml"]) for name, each in maps if "config.yaml" in each["data"]}
