"""What `analyze` adds to the engine's findings, and how it ends when something of ours fails."""

import json

import pytest
from click.testing import CliRunner

from detector.analysis.fleet import Fleet
from detector.cli import main
from detector.engine.model.events import EventFolder
from detector.readers import inputs
from tests.readers.samples import DESCRIBE, NODE, analyze, event, firing, report

PENDING_POD = """\
Name: till
Namespace: shop
Node: <none>
Status: Pending
Conditions:
  PodScheduled False
Events:
  Warning FailedScheduling 1m (x9 over 30m) default-scheduler 0/1 nodes are available: 1 Insufficient cpu.
"""
EVICTED_POD = """\
Name: agent
Namespace: kube-system
Priority Class Name: system-node-critical
Node: node-1/
Status: Failed
Events:
  Warning Evicted {age} kubelet The node was low on resource: memory.
"""


def next_steps(text):
    result = report(input=text)
    steps = {alert["annotations"]["next_step"] for alert in result["alerts"]}
    assert {incident["nextStep"] for incident in result["incidents"]} <= steps
    return steps


def test_the_next_step_is_not_the_command_whose_output_was_pasted():
    row = "$ kubectl -n shop get pods\nNAME READY STATUS RESTARTS AGE\ntill 0/1 Pending 0 30m\n"
    assert next_steps(row) == {"kubectl -n shop describe pod/till"}
    assert next_steps(row + PENDING_POD) == {"kubectl describe nodes"}

    (logs,) = next_steps(DESCRIBE)
    assert " logs " in logs
    assert " logs " not in next_steps(f"{DESCRIBE}$ {logs}\npanic: no flour").pop()


def test_the_next_step_does_not_name_an_object_whose_name_was_not_pasted():
    (step,) = next_steps("Warning BackOff 9s (x130 over 29m) kubelet Back-off restarting failed container")
    assert step.startswith("kubectl get ")
    assert "unknown" not in step


def test_what_is_too_old_to_fire_is_listed():
    assert "CriticalPodEvicted kube-system/agent" in firing(input=EVICTED_POD.format(age="2m"))

    old = EVICTED_POD.format(age="3h")
    result = report(input=old)
    assert (result["alerts"], result["incidents"]) == ([], [])
    assert [(hint["labels"]["alertname"], bool(hint["endsAt"])) for hint in result["hints"]] == [
        ("NodeUnderPressure", True),
        ("CriticalPodEvicted", True),
    ]
    shown = analyze("--fail-on", "info", input=old)
    assert shown.exit_code == 0
    assert shown.stdout.startswith("Nothing is firing, but there are signs of earlier trouble")
    assert "Too old   CriticalPodEvicted: Pod kube-system/agent was evicted" in shown.stdout


def test_evicted_rows_are_listed():
    rows = "shop till-a 0/1 Evicted 0 9d\nshop till-b 0/1 Evicted 0 9d\nshop till-c 1/1 Running 0 9d"
    assert report(input=rows)["notes"] == ["Pods that have ended in shop, such as till-a: 2 Evicted"]


def test_a_users_rule_reads_a_status_field_of_a_file(tmp_path):
    rule = {"name": "LoafBurnt", "match": {"kind": "Loaf", "field": "status.crust", "value": "black"}, "after": "0s"}
    (config := tmp_path / "config.yaml").write_text(json.dumps({"customRules": [rule]}))
    loaf = {"apiVersion": "bakery.test/v1", "kind": "Loaf", "metadata": {"name": "rye"}, "status": {"crust": "black"}}
    notification = {"time": "2026-03-02T09:00:00Z", "type": "ADDED", "object": loaf}
    for content in loaf, notification:
        assert firing("--config", config, input=json.dumps(content)) == ["LoafBurnt /rye"]


def test_a_lease_in_a_dump_is_only_as_stale_as_when_its_file_was_written(tmp_path):
    def lease(name, time):
        spec = {"holderIdentity": "a", "leaseDurationSeconds": 15, "renewTime": f"2026-03-02T{time}Z"}
        metadata = {"name": name, "namespace": "kube-system", "uid": name}
        return {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": metadata, "spec": spec}

    (tmp_path / "timestamp").write_text("2026-03-02 09:20:00 +0000 UTC")
    leases = [lease("kube-scheduler", "09:00:00"), lease("kube-controller-manager", "09:10:00")]
    (tmp_path / "leases.json").write_text(json.dumps(leases))
    assert firing(tmp_path) == ["ControlPlaneLeaderMissing kube-system/kube-scheduler"]


def fail(*_):
    raise ZeroDivisionError("division by zero")


def test_a_step_of_the_engine_that_fails_is_reported(monkeypatch):
    monkeypatch.setattr(EventFolder, "fold", fail)
    result = analyze(input=json.dumps([event()]))
    assert (result.exit_code, result.stderr) == (0, "")
    assert result.stdout.startswith("Nothing is firing in what could be read")
    assert "so alerts may be missing" in result.stdout


def test_a_file_that_breaks_a_reader_does_not_cost_the_others(tmp_path, monkeypatch):
    read_content = inputs.read_content
    monkeypatch.setattr(
        inputs, "read_content", lambda data, reading: (fail if data == b"x" else read_content)(data, reading)
    )
    (tmp_path / "a").write_text("x")
    (tmp_path / "b").write_text(json.dumps([NODE, event()]))
    result = report(tmp_path)
    assert len(result["alerts"]) == 2
    assert "ZeroDivisionError" in result["skipped"][0]


def test_any_other_failure_is_one_line_and_not_the_verdict_of_fail_on(monkeypatch):
    monkeypatch.setattr(Fleet, "finish", fail)
    result = analyze("--fail-on", "info", input=DESCRIBE)
    assert (result.exit_code, result.stderr.count("\n")) == (2, 1)
    assert "ZeroDivisionError" in result.stderr


def test_a_report_names_the_command_that_prints_its_runbook():
    result = report(input=DESCRIBE)
    assert "file:" not in json.dumps(result)
    program, *arguments = result["incidents"][0]["runbookUrl"].split()
    assert program == "detector"
    assert CliRunner().invoke(main, arguments).stdout.startswith("# PodCrashLooping")


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        ([], 0, "\nNodeNotReady\n"),
        (["nodenotready"], 0, "# NodeNotReady"),
        (["NodeNotRedy"], 2, "did you mean NodeNotReady?"),
        (["../../etc/passwd"], 2, "lists them"),
    ],
)
def test_runbook(arguments, status, said):
    result = CliRunner().invoke(main, ["runbook", *arguments])
    assert (result.exit_code, said in result.output) == (status, True)
