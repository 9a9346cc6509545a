"""An event that comes long after its object was deleted does not bring it back."""

import pytest

from detector.engine.engine import Engine
from detector.observations.facts import Node, PersistentVolumeClaim
from tests.scenario import HOUR, MINUTE, Scenario, names, settings_of

WARNINGS = [
    ("FailedMount", 'MountVolume.SetUp failed for volume "keys" : secret "keys" not found'),
    ("FailedScheduling", "0/2 nodes are available: 2 Insufficient cpu."),
    ("BackOff", "Back-off restarting failed container main"),
    ("Unhealthy", "Readiness probe failed: connection refused"),
    ("FailedCreatePodSandBox", "Failed to create pod sandbox: no addresses left"),
    ("FailedKillPod", "error killing pod"),
    ("Odd", "something else"),
]


def deleted_pod(has_lists, ago):
    """A raw recording has objects, but no word that a list is complete."""
    lab = Scenario(events_only=not has_lists)
    pod = lab.say(lab.pod())
    lab.wait(MINUTE)
    lab.delete(pod)
    lab.wait(ago)
    return lab, pod


def troubles(lab):
    lab.wait(5)
    return names(lab.engine.pending() + lab.ever())


@pytest.mark.parametrize("has_lists", [True, False])
@pytest.mark.parametrize("ago", [30, 5 * MINUTE, 3 * HOUR])
def test_a_deleted_pod_stays_deleted(has_lists, ago):
    lab, pod = deleted_pod(has_lists, ago)
    lab.engine = Engine("lab", settings_of(), list(lab.engine.checkpoint(whole=True)), keep_history=True)
    for reason, message in WARNINGS:
        lab.event(pod, reason, message, container="main", times=20)
        assert troubles(lab) == [], reason
    assert not lab.engine.incidents()


@pytest.mark.parametrize(
    ("kind", "namespace", "reason"), [(Node, "", "NodeNotReady"), (PersistentVolumeClaim, "shop", "ProvisioningFailed")]
)
def test_so_does_an_object_of_another_kind(kind, namespace, reason):
    lab = Scenario(events_only=True)
    lab.delete(gone := lab.say(kind("one", namespace, "uid", lab.now)))
    lab.wait(HOUR)
    lab.event(gone, reason, "it failed", times=20)
    assert troubles(lab) == []


def test_a_new_pod_of_the_same_name_is_judged():
    lab, _ = deleted_pod(has_lists=False, ago=5 * MINUTE)
    lab.event(lab.say(lab.waiting_pod()), *WARNINGS[0])
    assert troubles(lab) == ["VolumeMountFailing"]
