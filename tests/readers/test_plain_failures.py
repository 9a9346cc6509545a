"""Failures that a paste or a dump shows only in part, each beside what looks like it and is harmless."""

import json

import pytest

from tests.readers.samples import event, firing, report
from tests.readers.shapes import ended, pod, workload

STARTUP = "Warning Unhealthy 15s ({}) kubelet Startup probe failed: dial tcp 10.1.0.4:9042: connection refused\n"
STARTED = "Normal Started 9m (x3 over 70m) kubelet Started container ring\n"
BALANCER = 'lab 1m (x25 over 2h) Warning AllocationFailed service/dns Failed to allocate IP for "lab/dns": no IPs\n'
CLAIM = 'lab 1m (x25 over 2h) Warning ProvisioningFailed persistentvolumeclaim/logs storageclass "ssd" not found\n'
ASKED = "lab {} Normal ExternalProvisioning persistentvolumeclaim/logs Waiting for a volume to be created\n"
DESCRIBED = "$ oc describe -n lab pod/ring-1\n"

FROM_EVENTS = {
    DESCRIBED + STARTED + STARTUP.format("x300 over 50m"): ["ProbeFailing lab/ring-1"],
    DESCRIBED + STARTUP.format("x900 over 3h"): ["ProbeFailing lab/ring-1"],
    DESCRIBED + STARTUP.format("x150 over 25m"): [],
    DESCRIBED + STARTED + STARTUP.format("x9 over 70m"): [],
    "lab ring-1 0/1 Running 3 70m\n" + DESCRIBED + STARTUP.format("x300 over 50m"): ["ProbeFailing lab/ring-1"],
    "lab ring-1 1/1 Running 3 (9m ago) 70m\n" + DESCRIBED + STARTUP.format("x300 over 50m"): [],
    BALANCER: ["LoadBalancerPending lab/dns"],
    BALANCER + "lab 9s Normal IPAllocated service/dns Assigned IP\n": [],
    'Warning AllocationFailed 1m (x25 over 2h) lb-controller Failed to allocate IP for "lab/dns": no IPs': [
        "LoadBalancerPending lab/dns"
    ],
    CLAIM: ["ClaimPending lab/logs"],
    CLAIM + "lab 9s Normal ProvisioningSucceeded persistentvolumeclaim/logs Provisioned\n": [],
    ASKED.format("9s (x200 over 50m)"): ["ClaimPending lab/logs"],
}


@pytest.mark.parametrize("text", FROM_EVENTS)
def test_events_alone_are_enough(text):
    assert firing(input=text) == FROM_EVENTS[text]


def test_a_young_refusal_of_a_claim_is_pending_and_one_request_is_nothing():
    (alert,) = report(input=CLAIM.replace("1m (x25 over 2h)", "5s"))["pending"]
    assert alert["labels"]["alertname"] == "ClaimPending"
    assert report(input=ASKED.format("20s"))["incidents"] == []


def running(since, last, restarts=40):
    container = {"ready": True, "restartCount": restarts, "state": {"running": {"startedAt": f"2026-03-02T{since}Z"}}}
    return pod("mill", container | {"lastState": last}, namespace="bakery", created="2026-02-01T00:00:00Z")


@pytest.mark.parametrize(
    ("last", "expected"),
    [
        (ended("09:27:00", "09:27:20"), ["PodCrashLooping bakery/mill"]),
        (ended("09:29:30", "09:29:58"), []),  # it was restarted at once
        (ended("02:00:00", "09:27:20"), []),  # after such a run the kubelet does not wait
        (ended("09:27:00", "09:27:20", 255, "Unknown"), []),  # its node was rebooted
    ],
)
def test_the_wait_before_a_run_shows_a_loop_that_was_caught_running(last, expected):
    text = json.dumps(running("09:30:00", last))
    assert firing(input=text) == expected


def test_a_loop_that_was_caught_running_did_not_begin_with_its_last_run():
    (alert,) = report(input=json.dumps(running("09:30:00", ended("09:23:00", "09:25:00"))))["alerts"]
    assert alert["annotations"]["since"] == "unknown"


def test_a_providers_error_is_not_followed_by_a_search_for_the_provider():
    text = "$ kubectl -n lab describe svc dns\nWarning SyncLoadBalancerFailed 1m (x9 over 1h) service-controller quota"
    assert report(input=text)["incidents"][0]["nextStep"] == "kubectl -n lab get service/dns -o yaml"


@pytest.mark.parametrize(
    ("last", "first_failure", "expected"),
    [
        (ended("09:10:00", "09:25:00", 143), "03:00:00", ["PodKilledRepeatedly bakery/mill"]),
        (ended("04:10:00", "09:25:00", 143), "03:00:00", []),
        (ended("09:10:00", "09:25:00", 143), "09:24:00", []),
    ],
)
def test_kills_that_only_the_probe_and_the_last_run_show(last, first_failure, expected):
    times = {"firstTimestamp": f"2026-03-02T{first_failure}Z"}
    failures = event("mill", "Liveness probe failed: command timed out", reason="Unhealthy", count=75, **times)
    assert firing(input=json.dumps([running("09:25:01", last), failures])) == expected


@pytest.mark.parametrize(("age", "is_told"), [("52m", True), ("3h", False)])
def test_what_a_node_reported_just_before_it_failed_is_in_its_incident(age, is_told):
    text = (
        "NAME STATUS ROLES AGE VERSION\nnode-1 NotReady <none> 9d v1.33.0\n$ kubectl get events\n"
        f"{age} Warning OOMKilling node/node-1 Out of memory: Killed process 811 (java)\n"
        "50m Normal NodeNotReady node/node-1 Node node-1 status is now: NodeNotReady\n"
    )
    result = report(input=text)
    assert ("Killed process 811" in result["incidents"][0]["probableCause"]) == is_told
    assert bool(result["warnings"]) != is_told


@pytest.mark.parametrize(("host", "hints"), [("node-1", 0), ("node-9", 1)])
def test_the_name_of_a_pods_node_is_no_missing_service(host, hints):
    services = {"apiVersion": "v1", "kind": "ServiceList", "items": []}
    objects = [pod("other"), workload("agent", env=[{"name": "SERVER_URL", "value": f"https://{host}:10250"}])]
    text = f"{json.dumps(objects)}\n$ kubectl get svc -n lab -o json\n{json.dumps(services)}"
    assert len(report(input=text)["hints"]) == hints


@pytest.mark.parametrize("status", ["0/1 Init:Error 7 14m", "1/2 CrashLoopBackOff 7 14m", "0/1 Init:1/3 0 2d"])
def test_the_logs_of_a_row_are_asked_of_all_its_containers(status):
    (incident,) = report(input=f"lab mill {status}")["incidents"]
    assert incident["nextStep"].endswith("--all-containers --ignore-errors")
    assert ("n init container" in incident["probableCause"]) == ("Init" in status)


def test_the_logs_of_a_job_that_has_deleted_its_pods_are_not_asked_for():
    (incident,) = report(input="lab 1m Warning DeadlineExceeded job/load Job was active too long")["incidents"]
    assert incident["nextStep"] == "kubectl -n lab describe job/load"


def test_a_row_does_not_show_that_nothing_says_why():
    (incident,) = report(input="lab mill 0/1 ContainerCreating 0 2h")["incidents"]
    assert incident["summary"] == "Pod lab/mill has not started"


def test_a_cluster_with_a_load_balancer_is_not_said_to_lack_a_provider():
    pending = "lab a LoadBalancer 10.0.0.1 <pending> 80:31000/TCP 2h\n"
    working = "lab b LoadBalancer 10.0.0.2 192.0.2.1 80:31001/TCP 2h\n"
    assert "no provider" in report(input=pending)["incidents"][0]["probableCause"]
    assert "no provider" not in report(input=pending + working)["incidents"][0]["probableCause"]


def test_a_filtered_table_does_not_show_that_a_pod_was_not_replaced():
    rows = "NAME READY STATUS RESTARTS AGE\nmill-7d9c5b6f48-q2w4x 0/1 OutOfmemory 0 3h\n"
    assert firing(input=f"$ kubectl get po -n lab\n{rows}") == ["PodRejected lab/mill"]
    result = report(input=f"$ kubectl get po -n lab | grep -v Running\n{rows}")
    assert result["alerts"] == []
    assert "the input shows no replacement" in result["hints"][0]["annotations"]["summary"]


def test_a_running_row_with_many_restarts_is_noted_while_the_last_is_recent():
    assert report(input="lab mill 1/1 Running 31 (7m ago) 3d")["warnings"] == [
        "Pod lab/mill has restarted 31 times, last 7m earlier"
    ]
    assert report(input="lab mill 1/1 Running 31 (2d ago) 3d")["warnings"] == []


def test_a_described_node_is_dated_by_its_last_loss_of_readiness():
    text = """\
Name: node-1
Roles: <none>
Conditions:
  Ready Unknown Mon, 02 Mar 2026 08:59:00 +0000 Mon, 02 Mar 2026 09:00:00 +0000 NodeStatusUnknown Kubelet stopped.
Events:
  Normal NodeNotReady 5h kubelet Node node-1 status is now: NodeNotReady
  Warning SystemOOM 92m kubelet System OOM encountered
  Normal NodeNotReady 90m node-controller Node node-1 status is now: NodeNotReady
"""
    result = report(input=text)
    assert result["asOf"].startswith("2026-03-02T10:30:00")
    assert "System OOM" in result["alerts"][0]["annotations"]["description"]
