"""What earlier releases stored goes on. The golden files are opened in `tests/checkpoints/test_releases.py`."""

import msgspec
import pytest

from detector.engine.base.tables import Tables, decode_chunk, encode_rows
from detector.engine.evaluation.cases import Cases
from detector.engine.migrations import upgraded
from detector.engine.text import findings
from detector.observations.facts import Reference
from tests.scenario import MINUTE, Scenario, names


def test_an_alert_on_a_custom_owner_goes_on_once_the_watcher_sends_its_group():
    lab = Scenario()
    pod = lab.waiting_pod("ErrImagePull", owner=Reference("Rollout", "web"))
    lab.wait(3 * MINUTE)
    (before,) = lab.firing()
    lab.change(pod, owner=Reference("Rollout", "web", group="argoproj.io"))
    lab.wait(10 * MINUTE)
    assert [(alert.labels, alert.starts_at) for alert in lab.ever()] == [(before.labels, before.starts_at)]
    assert names(lab.firing()) == ["ImagePullFailing"]
    assert [incident.id for incident in lab.engine.incidents()] == [before.labels["incident"]]
    assert not lab.engine.errors()


@pytest.mark.parametrize(
    ("why", "detail", "description"),
    [
        ("", "It is late.", "It is late."),
        ("disk full", "disk full.", "Disk full."),
        ("no room; it asks 9", "no room", "No room; it asks 9."),
        ("it ended with: panic: no table", "panic: no table", "It ended with: panic: no table."),
        ("no registry: dial tcp", "Pull failed: dial tcp", "Pull failed: dial tcp."),
        ("Secret a not found", 'secret "a" not found', 'Secret a not found. Secret "a" not found.'),
        ("Word " * 39 + "...", "Word " * 50 + "end", "Word " * 50 + "end."),
    ],
)
def test_a_stored_finding_keeps_its_words(why, detail, description):
    summary = f"is stuck: {why}" if why else "is stuck"
    stored = {"summary": summary, "since": 5.0, "detail": detail}
    case = {"finding": stored, "subject": "Pod/shop/a", "spell": {"began": 5.0, "wait": 60.0, "found": stored}}
    (chunk,) = map(decode_chunk, encode_rows("cases", {"Pod/shop/a": {"Stuck": case}}))
    old = msgspec.msgpack.encode(msgspec.structs.replace(chunk, version=1))

    restored = Cases(Tables(upgraded([old])), print).of("Pod/shop/a")["Stuck"]
    for finding in (restored.finding, restored.as_found):
        assert findings.summary("Pod a", finding) == f"Pod a {summary}"
        assert findings.reason(finding, in_full=True) == description
        assert finding.since == 5.0
