"""Many objects' findings are one alert on their owner, whose severity follows its impact."""

import pytest

from detector.observations.facts import Namespace
from tests.scenario import MINUTE, Scenario


def test_a_thousand_replicas_are_one_alert_that_states_their_number():
    lab = Scenario()
    _, owner = lab.deployment()
    for number in range(1000):
        lab.waiting_pod("ImagePullBackOff", name=f"web-{number}", owner=owner)
    lab.wait(3 * MINUTE)
    (alert,) = lab.firing()
    assert (alert.labels["kind"], alert.affected) == ("Deployment", 1000)
    assert "1000 pods" in alert.annotations["summary"]
    assert len(alert.annotations["objects"].split(", ")) == 20


CRITICAL = {"event-detector/critical": "true"}


def severity_of_an_outage(lab, ready=0, namespace="shop", **fields):
    lab.deployment(namespace=namespace, ready=ready, conditions=(lab.condition("Available", False),), **fields)
    lab.wait(6 * MINUTE)
    (alert,) = lab.firing()
    return alert.labels["severity"]


@pytest.mark.parametrize(
    ("namespace", "ready", "severity"),
    [("payments", 0, "critical"), ("payments", 1, "warning"), ("shop", 0, "warning"), ("kube-system", 0, "critical")],
)
def test_no_ready_replica_in_a_critical_namespace_is_critical(namespace, ready, severity):
    assert severity_of_an_outage(Scenario(criticalNamespaces=["pay*"]), ready, namespace) == severity


@pytest.mark.parametrize(
    ("on_workload", "on_namespace", "severity"),
    [
        (CRITICAL, None, "critical"),
        (None, CRITICAL, "critical"),
        ({"event-detector/critical": "false"}, None, "warning"),
    ],
)
def test_an_annotation_makes_a_workload_or_its_namespace_critical(on_workload, on_namespace, severity):
    lab = Scenario()
    lab.say(Namespace("shop", uid="uid-shop", annotations=on_namespace))
    assert severity_of_an_outage(lab, annotations=on_workload) == severity
