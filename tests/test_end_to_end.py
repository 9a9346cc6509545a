"""A real API server, through real Kafka or none, to a real Alertmanager's webhook."""

import json

import pytest

from detector.observations.kinds import REQUIRED

pytestmark = pytest.mark.services

IMPATIENT = {
    "hold": "1s",
    "kubernetes": {"heartbeat": "500ms"},
    "rules": {"PodStuckTerminating": {"after": "2s"}, "ClusterOperatorFlapping": {"window": "20s"}},
}


def hold_a_pod_and_flap_an_operator(apiserver, webhook, operator):
    namespace = apiserver.create_namespace()
    pod = apiserver.create_pod(namespace, "held", held=True)
    apiserver.delete(pod, grace=1)
    for turn in range(8):
        apiserver.set_operator(operator, degraded=turn % 2 == 0)

    stuck = {"alertname": "PodStuckTerminating", "namespace": namespace, "name": "held", "cluster": "lab"}
    flapping = {"alertname": "ClusterOperatorFlapping", "name": operator, "cluster": "lab"}
    assert "example.com/hold" in webhook.wait_for("firing", **stuck)["annotations"]["summary"]
    webhook.wait_for("firing", **flapping)
    assert not webhook.alerts("resolved", **stuck)

    apiserver.release(pod)
    apiserver.delete_if_there(pod)
    webhook.wait_for("resolved", **stuck)
    webhook.wait_for("resolved", **flapping)
    assert {alert["labels"]["name"] for alert in webhook.alerts()} == {"held", operator}


def test_watch_and_detect_through_kafka(apiserver, kafka, alertmanager, webhook, start_detector):
    apiserver.install_openshift()
    apiserver.set_operator("ingress")
    config = {**IMPATIENT, "cluster": "lab", "kafka": kafka.section()}
    watcher = start_detector("watch", "--kubeconfig", apiserver.kubeconfig, config=config).ready()
    consumer = start_detector("detect", "--alertmanager", alertmanager.url, config=config).ready()

    hold_a_pod_and_flap_an_operator(apiserver, webhook, "ingress")

    assert consumer.metric("detector_observations_total", cluster="lab") > 0
    watcher.wait_until(lambda: watcher.metric("detector_watch_in_sight") >= len(REQUIRED), "every required kind")
    assert (watcher.stop(), consumer.stop()) == (0, 0)
    assert "Traceback" not in watcher.stderr + consumer.stderr


def test_run_without_kafka(apiserver, alertmanager, webhook, start_detector):
    apiserver.install_openshift()
    apiserver.set_operator("console")
    flags = "--cluster", "lab", "--kubeconfig", apiserver.kubeconfig, "--alertmanager", alertmanager.url
    detector = start_detector("run", *flags, config=IMPATIENT).ready()

    hold_a_pod_and_flap_an_operator(apiserver, webhook, "console")

    assert "held" in detector.get("/")
    assert len(json.loads(detector.get("/api/v1/incidents"))["incidents"]) == 2
    assert detector.get("/runbooks/PodStuckTerminating.md").startswith("# PodStuckTerminating")
    assert detector.get("/runbooks/..%2F__init__.py") is None
    assert detector.get("/healthz") == "ok\n"
    assert detector.stop() == 0
    assert "Traceback" not in detector.stderr
