"""No learner, count or clock can stop the evaluation, and a restored learner goes on exactly."""

import pytest

from detector.engine.engine import Engine
from detector.engine.learners.lifecycles import Lifecycles
from detector.engine.learners.missing_events import MissingEvents
from detector.engine.learners.novelty import Novelty
from detector.engine.learners.rates.anomalies import Rates
from detector.observations.facts import Container, Event, Heartbeat, Listed, Reference
from tests.engine.learners.helpers import Days
from tests.scenario import DAY, HOUR, MINUTE, Scenario, names, settings_of

WIDGET = Reference("Widget", "x", "shop")


def feed(lab, seconds, per_minute):
    lab.wait(seconds, MINUTE, lambda: lab.event(WIDGET, "Synced", "", False, times=per_minute))


def fail(*arguments):
    raise RuntimeError("broken")


@pytest.mark.parametrize(
    ("learner", "method"),
    [(MissingEvents, "on_event"), (Novelty, "evaluate"), (Novelty, "sweep"), (Lifecycles, "on_state")],
)
def test_a_learner_that_raises_is_logged_once_and_the_others_go_on(learner, method, monkeypatch, caplog):
    monkeypatch.setattr(learner, method, fail)
    lab = Scenario()
    lab.pod("one"), lab.pod("two")
    feed(lab, 2 * HOUR, 2)
    feed(lab, 5 * MINUTE, 100)
    assert names(lab.firing()) == [Rates.alert.name]
    assert [record.learner for record in caplog.records] == [learner.alert.name]
    assert lab.engine.learners.errors[learner.alert.name] > 1


@pytest.mark.parametrize("count", [-(2**31), -1, 0, 2**31 - 1, 2**63])
def test_an_absurd_count_neither_alerts_nor_deafens(count):
    lab = Scenario()
    feed(lab, HOUR, 2)
    lab.say(Event("odd", "shop", WIDGET, "Synced", count=count, first=lab.now, last=lab.now))
    feed(lab, 20 * MINUTE, 2)
    assert not lab.ever()
    feed(lab, 5 * MINUTE, 100)
    assert names(lab.firing()) == [Rates.alert.name]
    assert not lab.engine.learners.errors


def test_a_long_gap_in_a_recording_is_not_walked_through_minute_by_minute(monkeypatch):
    lab = Days()
    for number in range(12):
        lab.pod(f"web-{number}")
    feed(lab, 4 * HOUR, 1)
    steps, advance = [], lab.engine.learners.advance
    monkeypatch.setattr(lab.engine.learners, "advance", lambda: steps.append(advance()))
    lab.wait(30 * DAY)
    assert 0 < len(steps) < 5 * DAY / MINUTE


def leave_out(lab, namespace):
    lab.say(Heartbeat(excluded=(namespace,)))
    lab.say(Listed("Deployment", lab.now))


def replace_many_pods(lab):
    """Makes as many events as a rollout of 500 containers would."""
    for minute in range(5):
        for number in range(100):
            lab.event(Reference("Pod", f"web-{minute}-{number}", "shop"), "Killing", "", False)
        lab.wait(MINUTE)


@pytest.mark.parametrize("are_forgotten", [False, True])
def test_pods_that_are_no_longer_watched_excuse_no_events(are_forgotten):
    lab = Scenario()
    for number in range(250):
        lab.pod(f"old-{number}", containers=(Container("main"), Container("sidecar")))
    lab.wait(HOUR)
    if are_forgotten:
        leave_out(lab, "shop")
    replace_many_pods(lab)
    assert bool(lab.ever(Rates.alert.name)) == are_forgotten


@pytest.mark.parametrize("is_restored", [False, True])
def test_a_pod_that_is_replaced_with_no_deletion_seen_excuses_events_only_once(is_restored):
    lab = Scenario()
    for _ in range(250):
        lab.pod("db-0", containers=(Container("main"), Container("sidecar")))  # each has a new UID
    lab.wait(HOUR)
    if is_restored:
        lab.engine = Engine("lab", settings_of(), list(lab.engine.checkpoint(whole=True)))
    replace_many_pods(lab)
    assert lab.ever(Rates.alert.name)
