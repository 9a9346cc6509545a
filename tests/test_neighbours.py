"""The verdict of load-tests/neighbours. The run itself takes two hours, and is not part of the tests."""

import pytest
from neighbours.verdict import judge, pages_in

FAULT = {
    "fault": "a pool is broken",
    "root": [{"kind": "NodePool", "namespace": "", "name": "ledger"}],
    "affects": [{"namespace": "ledger"}],
    "within_s": 600,
    "start": "2026-01-01T10:10:00Z",
    "end": "2026-01-01T10:25:00Z",
}


def notification(minute, incident="a", namespaces=("ledger",), root="NodePool ledger", status="firing"):
    labels = {"alertname": "PodUnschedulable", "kind": "Deployment", "name": "app"}
    alerts = [
        {"status": status, "labels": labels | {"namespace": namespace}, "annotations": {"root": root}}
        for namespace in namespaces
    ]
    return {"time": f"2026-01-01T10:{minute:02}:00Z", "groupKey": incident, "alerts": alerts}


def test_a_page_that_is_updated_and_resolved_counts_once():
    heard = [notification(13), notification(18), notification(28, status="resolved")]
    passed, _ = judge(pages_in(heard), [FAULT])
    assert passed


@pytest.mark.parametrize(
    ("heard", "complaint"),
    [
        ([], "0 pages"),
        ([notification(13), notification(14, incident="b")], "2 pages"),
        ([notification(13), notification(18, status="resolved"), notification(19)], "2 pages"),
        ([notification(13, root="Deployment ledger/app"), notification(18)], "wrong cause"),
        ([notification(13), notification(18, namespaces=("ledger", "store"))], "what it did not cause"),
        ([notification(21)], "late"),
        ([notification(13), notification(14, incident="b", namespaces=("store",))], "1 false pages"),
        ([notification(5, incident="b"), notification(13)], "1 false pages"),
        ([notification(13), notification(30, incident="b")], "1 false pages"),
    ],
)
def test_anything_else_fails(heard, complaint):
    passed, lines = judge(pages_in(heard), [FAULT])
    assert not passed
    assert complaint in "\n".join(lines)


def test_a_run_with_no_fault_does_not_pass():
    passed, _ = judge([], [])
    assert not passed
