"""A finding's fields become sentences that say each thing once."""

import pytest

from detector.engine.base.findings import Finding
from detector.engine.text import findings

LONG = "word " * 50 + "the cause"
CUT = "word " * 39 + "..."


@pytest.mark.parametrize(
    ("fields", "after_colon", "in_short", "in_full"),
    [
        ({}, "", "", ""),
        ({"reason": "no room", "remark": "Add a node."}, "no room", "No room. Add a node.", None),
        ({"quote": "disk: full."}, "disk: full", "disk: full.", None),
        ({"quote": LONG}, CUT, f"W{LONG[1:]}.", None),
        ({"quote": "no fit", "reason": "it asks 9"}, "no fit; it asks 9", "No fit; it asks 9.", None),
        ({"quote": LONG, "reason": "it asks 9"}, f"{CUT}; it asks 9", f"W{LONG[1:]}. It asks 9.", None),
        ({"quote": "panic", "intro": "it ended with"}, "it ended with: panic", "It ended with: panic.", None),
        ({"quote": "lost", "gist": "", "intro": "it said"}, "", "It said: lost.", None),
        ({"gist": "", "intro": "it said"}, "", "", None),
        ({"quote": "refused", "gist": "", "reason": "wrong port"}, "wrong port", "Wrong port. Refused.", None),
        ({"quote": "down\nno nodes", "gist": "down"}, "down", "Down no nodes.", None),
        (
            {"quote": "rpc failed: dial tcp", "gist": "dial tcp", "intro": "no registry", "summary_suffices": True},
            "no registry: dial tcp",
            "No registry: dial tcp.",
            "Rpc failed: dial tcp.",
        ),
        (
            {"quote": 'secret "a" not found', "gist": "", "reason": "Secret a not found", "summary_suffices": True},
            "Secret a not found",
            "Secret a not found.",
            'Secret a not found. Secret "a" not found.',
        ),
        ({"quote": f"Rpc {LONG}", "gist": LONG, "summary_suffices": True}, CUT, f"Rpc {LONG}.", None),
    ],
)
def test_the_summary_and_the_reason(fields, after_colon, in_short, in_full):
    finding = Finding("is stuck", None, **fields)
    assert findings.summary("Pod a", finding) == "Pod a is stuck" + (f": {after_colon}" if after_colon else "")
    assert findings.reason(finding) == in_short
    assert findings.reason(finding, in_full=True) == (in_full or in_short)


@pytest.mark.parametrize(
    ("recurs", "how"), [("itself", "on and off but most of the time"), ("inherited", "like those before it")]
)
def test_a_problem_keeps_its_own_colon_and_says_that_it_recurs(recurs, how):
    finding = Finding("has phase=Failed: 3", None, reason="no disk", recurs=recurs)
    assert findings.problem("Kafka bus", finding) == f"Kafka bus has phase=Failed: 3, {how}"
    assert findings.summary("Kafka bus", finding) == f"Kafka bus has phase=Failed: 3, {how}: no disk"


@pytest.mark.parametrize(
    ("fields", "more"),
    [
        ({"quote": "no disk"}, ""),
        ({"quote": "failed: no disk", "gist": "no disk"}, "failed: no disk."),
        ({"quote": "no disk", "remark": "Its log ends: bye"}, "Its log ends: bye."),
    ],
)
def test_what_a_summary_leaves_out(fields, more):
    assert findings.beyond_summary(Finding("is stuck", None, **fields)) == more
