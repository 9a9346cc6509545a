"""Pastes with parts that each tell little: events without counts, grepped lines, and the output of a failed command."""

import json

import pytest

from tests.readers.samples import analyze, firing, report

PODS = "NAME READY STATUS RESTARTS AGE\n"
NODES = "$ kubectl get nodes\nNAME STATUS ROLES AGE VERSION\n"
EVENTS = "$ kubectl get events -n lab\n"


def only_incident(text):
    (incident,) = report(input=text)["incidents"]
    return incident


def root(text):
    found = only_incident(text)["root"]
    return f"{found['kind']}/{found['name']}"


@pytest.mark.parametrize(
    ("status", "event", "alert"),
    [
        ("CreateContainerConfigError", 'Failed pod/oven Error: secret "keys" not found', "ContainerStartFailing"),
        ("ImagePullBackOff", 'Failed pod/oven Failed to pull image "oven:9": not found', "ImagePullFailing"),
        ("ContainerCreating", 'FailedMount pod/oven MountVolume.SetUp failed for volume "a"', "VolumeMountFailing"),
        ("ContainerCreating", "FailedCreatePodSandBox pod/oven no addresses", "PodSandboxFailing"),
        ("Running", "Unhealthy pod/oven Readiness probe failed: connection refused", "ProbeFailing"),
    ],
)
def test_an_event_without_a_count_does_not_make_a_rows_trouble_young(status, event, alert):
    text = f"$ kubectl get pods -n lab\n{PODS}oven 0/1 {status} 0 4h\n{EVENTS}8s Warning {event}\n"
    assert firing(input=text) == [f"{alert} lab/oven"]
    assert firing(input=text.replace(" 4h", " 50s")) == []


@pytest.mark.parametrize(
    ("table", "event", "alert"),
    [
        (
            "hpa\nNAME REFERENCE TARGETS MINPODS MAXPODS REPLICAS AGE\noven Deployment/oven <unknown>/50% 1 4 1 4h",
            "FailedGetResourceMetric hpa/oven no metrics returned",
            "AutoscalerFailing",
        ),
        ("sts\nNAME READY AGE\noven 1/2 4h", "FailedCreate statefulset/oven pods are forbidden", "PodCreationFailing"),
    ],
)
def test_nor_does_it_make_a_controllers_trouble_young(table, event, alert):
    text = f"$ kubectl -n lab get {table}\n{EVENTS}8s Warning {event}\n"
    assert firing(input=text) == [f"{alert} lab/oven"]
    assert firing(input=text.replace(" 4h", " 50s")) == []


def test_a_grepped_last_state_adds_to_its_row():
    grepped = "$ kubectl describe pod oven | grep -A2 Last\n  Last State: Terminated\n    Reason: OOMKilled\n"
    text = f"$ kubectl get pods\n{PODS}oven 0/1 CrashLoopBackOff 12 1h\n{grepped}"
    assert firing(input=text) == ["ContainerOOMKilled /oven", "PodCrashLooping /oven"]


def test_the_pods_of_an_eviction_storm_are_not_too_old():
    rows = "".join(f"oven{n} 0/1 Evicted 0 {n}m <none> n1\n" for n in range(1, 8))
    result = report(input=f"$ kubectl get pods -o wide\nNAME READY STATUS RESTARTS AGE IP NODE\n{rows}")
    assert ([alert["labels"]["alertname"] for alert in result["alerts"]], result["notes"]) == (["EvictionStorm"], [])


def test_sibling_pods_that_only_events_name_are_judged_by_them():
    refusal = "0/2 nodes are available: 2 Insufficient cpu."
    rows = "".join(f"1m (x9 over 1h) Warning FailedScheduling pod/oven-{n} {refusal}\n" for n in range(2))
    assert firing(input=EVENTS + rows) == ["PodUnschedulable lab/oven"]


@pytest.mark.parametrize(
    "error",
    ['storageclass.storage.k8s.io "cold" not found', 'failed to provision volume with StorageClass "cold": no space'],
)
def test_claims_whose_errors_name_one_class_are_one_incident(error):
    rows = "".join(f"9s (x40 over 1h) Warning ProvisioningFailed pvc/{name} {error}\n" for name in ("a", "b", "c"))
    assert root(EVENTS + rows) == "StorageClass/cold"


def test_pods_on_unknown_nodes_that_one_plugin_fails_are_one_incident():
    error = 'Failed to create pod sandbox: plugin type="mesh" failed (add): no addresses'
    rows = "".join(f"9s (x40 over 1h) Warning FailedCreatePodSandBox pod/{name} {error}\n" for name in "abc")
    assert root(EVENTS + rows) == "NetworkPlugin/mesh"


def test_a_pending_row_follows_the_nodes_only_if_none_is_ready():
    pods = f"$ kubectl get pods -n lab\n{PODS}oven 0/1 Pending 0 3h\n"
    lost = f"{NODES}solo NotReady control-plane 9d v1.31.0\n"
    assert root(lost + pods) == "Node/solo"
    assert len(report(input=f"{lost}twin Ready <none> 9d v1.31.0\n{pods}")["incidents"]) == 2


def test_being_young_is_not_given_as_the_cause():
    shown = analyze(input=f"{NODES}solo NotReady control-plane 40m v1.31.0\n").stdout
    assert "Cause     The input does not show why." in shown


def test_a_condition_that_was_grepped_from_a_description_gives_the_cause():
    date = "Tue, 04 Feb 2025 09:00:00 +0000"
    row = f"  Ready   False   {date.replace('09:', '11:')}   {date}   KubeletNotReady   PLEG is not healthy\n"
    assert "PLEG is not healthy" in analyze(input=f"$ oc describe node solo | grep Ready\n{row}").stdout


def test_an_autoscalers_event_says_more_than_its_row():
    text = (
        "$ kubectl get hpa -n lab\nNAME REFERENCE TARGETS MINPODS MAXPODS REPLICAS AGE\n"
        "oven Deployment/oven <unknown>/50% 1 4 1 2h\n$ kubectl describe hpa oven -n lab\n"
        "Warning FailedGetResourceMetric 9s (x480 over 2h) horizontal-pod-autoscaler missing request for memory\n"
    )
    shown = analyze(input=text).stdout
    assert "lab/oven cannot scale: missing request for memory" in shown
    assert ".resources" in only_incident(text)["nextStep"]


def test_kills_began_with_the_first_that_was_pasted():
    row = "Normal Killing 2m (x60 over 10h) kubelet Container oven failed liveness probe, will be restarted\n"
    assert "began 10h ago" in analyze(input=f"$ kubectl describe pod oven\n{row}").stdout


@pytest.mark.parametrize(
    ("logs", "is_asked_for"),
    [
        ('oven\nDefaulted container "app" out of: app, seed (init)\n', True),
        ('oven\nError from server (BadRequest): container "app" in pod "oven" is waiting to start\n', True),
        ("oven -c app\nlistening\n", True),
        ("oven -c seed\nno such table\n", False),
        ("oven\nno such table\n", False),
    ],
)
def test_the_logs_of_another_container_do_not_answer_for_the_failing_one(logs, is_asked_for):
    described = (
        "Name: oven\nNamespace: lab\nStatus: Pending\nInit Containers:\n  seed:\n    State: Waiting\n"
        "      Reason: CrashLoopBackOff\n    Ready: False\n    Restart Count: 12\n"
    )
    step = only_incident(f"$ kubectl describe pod oven -n lab\n{described}$ kubectl -n lab logs {logs}")["nextStep"]
    assert ("-c seed" in step) == is_asked_for


@pytest.mark.parametrize(
    ("event", "step"),
    [
        ("FailedAttachVolume 1m (x9 over 30m) attachdetach-controller Multi-Attach error for volume", "attachments"),
        ('Failed 1m (x9 over 30m) kubelet Failed to pull image "a.example/b": 401 Unauthorized', "dockerconfigjson"),
    ],
)
def test_after_a_descriptions_events_the_error_chooses_the_next_step(event, step):
    text = f"Events:\nNormal Scheduled 30m default-scheduler Successfully assigned lab/oven to n1\nWarning {event}\n"
    assert only_incident(text)["nextStep"].endswith(step)


def test_a_warning_says_whether_success_followed_it():
    failed = "5m Warning ProvisioningFailed pvc/flour rpc error: timed out\n"
    succeeded = "4m Normal ProvisioningSucceeded pvc/flour Successfully provisioned volume\n"
    (line,) = report(input=EVENTS + failed + succeeded)["warnings"]
    assert "was followed by success" in line


def test_an_eviction_of_a_minute_ago_is_not_too_old():
    event = '1m Warning Evicted pod/oven Usage of EmptyDir volume "tmp" exceeds the limit "1Gi".\n'
    result = report(input=f"$ kubectl get pods -n lab\n{PODS}oven 0/1 Evicted 0 9m\n{EVENTS}{event}")
    assert (result["notes"], len(result["warnings"])) == ([], 1)


def test_a_table_is_read_as_a_list_of_lines_or_as_a_quoted_string():
    lines = ["NAME   READY   STATUS             RESTARTS   AGE", "oven   0/1     CrashLoopBackOff   9          1h"]
    text = "ok: [cp] => " + json.dumps({"out.stdout_lines": lines}, indent=4)
    assert firing(input=text) == ["PodCrashLooping /oven"]
    assert firing(input="e2e_test.go:9: not ready: " + json.dumps("\n".join(lines))) == ["PodCrashLooping /oven"]


def test_a_command_in_brackets_names_the_namespace():
    text = f"running command: [kubectl get pods -n lab]\n{PODS}oven 0/1 CrashLoopBackOff 9 1h\n"
    assert firing(input=text) == ["PodCrashLooping lab/oven"]


def test_a_command_names_the_yaml_whose_head_was_trimmed():
    status = (
        "status:\n  containerStatuses:\n  - {name: a, restartCount: 9, state: {waiting: {reason: CrashLoopBackOff}}}"
    )
    assert firing(input=f"$ kubectl get pod oven -n lab -o yaml\n...\n{status}\n") == ["PodCrashLooping lab/oven"]


def test_a_message_that_mail_wrapped_is_one_sentence():
    row = (
        'Warning FailedMount 1m (x20 over 30m) kubelet\nMountVolume.SetUp failed for volume "k" : secret "k" not\nfound'
    )
    assert "Seen      Secret k not found." in analyze(input=f"$ kubectl describe pod oven\n{row}\n").stdout
