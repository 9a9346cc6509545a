"""What a pod's fact says of its gates, its place in the queue, its eviction and its start."""

import json

import pytest

from detector.observations.facts import Condition, ContainerSpec, Observation, Probe
from detector.watch.decoding import Decoder


def watched(annotations=None, spec=None, status=None):
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web-1", "controller": True}
    metadata = {"name": "web-1-a", "namespace": "shop", "annotations": annotations, "ownerReferences": [owner]}
    pod = {"kind": "Pod", "metadata": metadata, "spec": spec or {}, "status": status or {}}
    [(fact, _)] = Decoder("Pod").notifications(json.dumps({"type": "ADDED", "object": pod}).encode() + b"\n")
    return Observation(time=0.0, fact=fact).fact


def test_only_the_gates_that_are_not_true_are_kept_and_their_messages_are_masked():
    gates = [{"conditionType": name} for name in ("lb/passed", "lb/failed", "lb/silent")]
    conditions = [
        {"type": "Ready", "status": "False"},
        {"type": "lb/passed", "status": "True"},
        {"type": "lb/failed", "status": "False", "reason": "Unhealthy", "message": "GET https://a:hunter2@lb failed"},
    ]
    failed, silent = watched(spec={"readinessGates": gates}, status={"conditions": conditions}).unmet_gates
    assert (failed.type, failed.status, failed.reason) == ("lb/failed", "False", "Unhealthy")
    assert failed.message.endswith("@lb failed")
    assert "hunter2" not in failed.message
    assert silent == Condition("lb/silent", "Unknown")


def test_a_nomination_is_kept_until_the_pod_has_a_node():
    status = {"nominatedNodeName": "n1"}
    assert watched(status=status).nominated_node == "n1"
    assert watched(spec={"nodeName": "n2"}, status=status).nominated_node == ""


@pytest.mark.parametrize(
    ("name", "value", "forbids"),
    [
        ("karpenter.sh/do-not-disrupt", "true", True),
        ("karpenter.sh/do-not-disrupt", "false", False),
        ("example.com/do-not-evict", "", True),
        ("cluster-autoscaler.kubernetes.io/safe-to-evict", "false", True),
        ("cluster-autoscaler.kubernetes.io/safe-to-evict", "true", False),
        ("example.com/note", "do-not-evict", False),
    ],
)
def test_an_annotation_forbids_eviction_by_convention(name, value, forbids):
    assert watched({name: value}).eviction_forbidden_by == (name if forbids else "")


@pytest.mark.parametrize("reason", ["Infeasible", "Deferred"])
def test_only_a_resize_that_can_never_be_granted_is_infeasible(reason):
    condition = {"type": "PodResizePending", "status": "True", "reason": reason}
    for status in ({"conditions": [condition]}, {"resize": reason}):
        assert (watched(status=status).infeasible_resize is not None) == (reason == "Infeasible")


@pytest.mark.parametrize(
    ("probes", "seconds"),
    [
        ((), 0),
        ((Probe("readiness", "tcp", initial_delay=120),), 150),
        ((Probe("startup", "tcp", failure_threshold=60),), 600),
        ((Probe("readiness", "tcp", initial_delay=120), Probe("startup", "tcp", failure_threshold=60)), 630),
        ((Probe("liveness", "tcp", initial_delay=300), Probe("readiness", "tcp")), 330),
    ],
)
def test_the_time_that_probes_allow_for_a_start(probes, seconds):
    assert ContainerSpec("app", probes=probes).start_allowance == seconds
