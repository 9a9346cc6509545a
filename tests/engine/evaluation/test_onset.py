"""When trouble is taken to have begun."""

import pytest

from detector.engine.base.findings import Finding
from detector.engine.evaluation.context import RuleContext
from detector.engine.model.object_state import Signal
from tests.scenario import Scenario

EVENTS = [None, Signal([(15.0, 15.0, 1)])]


@pytest.mark.parametrize(
    ("previous", "known", "since"),
    [
        (None, {}, None),
        (None, {"stated": 10.0}, 10.0),
        (None, {"stated": 10.0, "seen": 20.0}, 20.0),
        (None, {"seen": 20.0, "events": EVENTS}, 15.0),
        (Finding("", 5.0), {"stated": 10.0, "seen": 20.0, "events": EVENTS}, 5.0),
        (Finding("", None), {"stated": 10.0, "seen": 20.0}, None),
        (Finding("", 5.0, hint=True), {"seen": 20.0}, 5.0),
        (Finding("", 5.0, hint=True), {"seen": 20.0, "hint": True}, 5.0),
        (Finding("", 5.0, hint=True), {"seen": 20.0, "hint": False}, 20.0),
    ],
)
def test_the_onset_follows_from_what_is_known(previous, known, since):
    engine, key = Scenario().engine, "Node//node-a"
    context = RuleContext(engine.model, engine.policy, key, engine.model.objects.get(key))
    context.previous = previous
    assert context.onset(**known) == since
