"""Whatever a stream holds, and whichever step it trips, a dead node is reported."""

import typing

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from detector.engine import intake
from detector.engine.alerts import store
from detector.engine.causes import diagnoses
from detector.engine.engine import Engine
from detector.engine.incidents.escalation import Escalation
from detector.engine.incidents.grouping import Grouping
from detector.engine.incidents.incidents import Incidents
from detector.engine.publisher import Publisher
from detector.engine.text import alerts as alert_text
from detector.observations import facts, wire
from tests.scenario import MINUTE, START, Scenario, settings_of

# Few names, so that objects meet each other; and the words that the engine acts on.
NAMES = ["", "web", "shop", "node-a", "kube-scheduler", "kube-system", "a/b", "a|b", "-x", "web-5d8f7b69c4", "\x00"]
WORDS = [
    "Pod",
    "Node",
    "Deployment",
    "ReplicaSet",
    "Service",
    "Cluster",
    "Ready",
    "Available",
    "Failed",
    "True",
    "False",
]
WORDS += [
    "Pending",
    "BackOff",
    "Killing",
    "Evicted",
    "Preempted",
    "CrashLoopBackOff",
    "waiting",
    "In",
    "* * * * *",
    "1e999",
]
TIMES = [0.0, -1.0, 1e300, -1e300, START, START - 3600, START + 1e9]
NUMBERS = [0, 1, -1, 3, 2**31 - 1, -(2**63), 2**63 - 1]


def odd(annotation):
    """Any value of the type, with the extremes as likely as the rest."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if annotation is str:
        return st.sampled_from(NAMES + WORDS)
    if annotation in (int, float):
        return st.sampled_from(NUMBERS if annotation is int else TIMES)
    if origin is tuple:
        return st.lists(odd(arguments[0]), max_size=2).map(tuple)
    if origin is dict:
        return st.dictionaries(odd(arguments[0]), odd(arguments[1]), max_size=2)
    if arguments:
        return st.one_of(*map(odd, arguments))
    if isinstance(annotation, type) and issubclass(annotation, msgspec.Struct):
        fields = msgspec.structs.fields(annotation)
        required = {field.name: odd(field.type) for field in fields if field.required}
        optional = {field.name: odd(field.type) for field in fields if not field.required}
        return st.fixed_dictionaries(required, optional=optional).map(lambda values: annotation(**values))
    return st.from_type(annotation)


# Heartbeats and list markers are left out: through them a watcher says that it is blind, which DetectorBlind reports.
ODD_FACTS = st.one_of(odd(facts.Event), odd(facts.Pod), odd(facts.State), odd(facts.LogTail))


@pytest.mark.slow
@settings(max_examples=60)
@given(st.lists(st.tuples(ODD_FACTS, st.booleans(), st.sampled_from([0, 1, 70])), min_size=5, max_size=15))
def test_no_stream_of_odd_observations_stops_a_dead_node_from_alerting(stream):
    lab = Scenario()
    for number, (fact, deleted, pause) in enumerate(stream):
        if number == len(stream) // 2:
            lab.node("node-b", ready=False)
        lab.engine.observe(wire.decode(wire.encode(facts.Observation(lab.now, fact, deleted))))
        lab.wait(pause)
    lab.wait(2 * MINUTE)

    assert "node-b" in [alert.labels["name"] for alert in lab.firing("NodeNotReady")]
    assert lab.engine.incidents() and lab.engine.overview()
    restored = Engine("lab", settings_of(), list(lab.engine.checkpoint(whole=True)))
    assert restored.firing() == lab.engine.firing()


def broken(*_, **__):
    raise RuntimeError("out of order")


@pytest.mark.parametrize(
    ("place", "name", "step"),
    [
        (intake, "changes_in", "changes"),
        (diagnoses, "judge", "causes"),
        (Incidents, "review", "incidents"),
        (Publisher, "describe", "incidents"),
        (Escalation, "_check", "escalation"),
        (alert_text, "annotations_of", "annotations"),
        (intake.Intake, "sweep", "sweep"),
    ],
)
def test_an_alert_goes_out_though_a_step_on_its_way_fails(monkeypatch, place, name, step):
    monkeypatch.setattr(place, name, broken)
    lab = Scenario()
    lab.node("node-b", ready=False)
    lab.wait(2 * MINUTE)
    (alert,) = lab.firing()
    assert alert.annotations["summary"].startswith("Node node-b is not ready")
    assert list(lab.engine.errors()) == [step]
    assert lab.engine.failure == ""


@pytest.mark.parametrize(
    ("place", "name", "step"),
    [(intake.Intake, "take_state", "intake"), (store, "rolled_up", "alerts"), (Grouping, "assign", "grouping")],
)
def test_a_step_that_keeps_every_alert_back_is_named_until_it_works(monkeypatch, place, name, step):
    lab = Scenario()
    with monkeypatch.context() as patch:
        patch.setattr(place, name, broken)
        for node in ("node-a", "node-b", "node-c"):
            lab.node(node, ready=False)
        lab.wait(2 * MINUTE)
        assert lab.engine.failure == f"{step}: RuntimeError('out of order')"
    lab.node("node-d", ready=False)
    lab.wait(2 * MINUTE)
    assert lab.engine.failure == ""
    assert len(lab.firing()) == (1 if step == "intake" else 4)  # what was known is not lost
    assert lab.engine.incidents()
