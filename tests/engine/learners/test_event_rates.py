"""EventRateAnomaly."""

from functools import partial

import pytest

from detector.engine.engine import Engine
from detector.engine.learners.novelty import WORDINGS
from detector.engine.learners.rates.series import WINDOWS
from detector.engine.learners.rates.turnover import Turnover
from detector.observations.facts import Heartbeat, Node, Reference
from tests.engine.learners.helpers import MONDAY, Days, feed
from tests.scenario import DAY, HOUR, MINUTE, Scenario, names, settings_of

RATE = "EventRateAnomaly"


def test_a_burst_alerts_after_twenty_minutes_of_history_in_plain_figures():
    lab = Scenario()
    feed(lab, 22 * MINUTE, 2)
    assert lab.engine.warm_up()[RATE] == 1
    feed(lab, 4 * MINUTE, 60)
    (alert,) = lab.firing()
    assert (alert.labels["kind"], alert.labels["name"], alert.labels["severity"]) == ("Namespace", "shop", "info")
    assert "Synced events in 5 minutes, where about" in alert.annotations["summary"]
    assert "Feed shop/feed (100%)" in alert.annotations["description"]
    feed(lab, 15 * MINUTE, 2)
    assert not lab.firing()


def test_nothing_alerts_while_warming_up():
    lab = Scenario()
    feed(lab, 5 * MINUTE, 1)
    feed(lab, 5 * MINUTE, 200)
    assert not lab.ever()
    assert lab.engine.warm_up()[RATE] == pytest.approx(0.5, abs=0.01)


def test_a_burst_does_not_teach_that_bursts_are_normal():
    lab = Scenario()
    for _ in range(3):
        feed(lab, 3 * HOUR, 2)
        feed(lab, 10 * MINUTE, 60)
    assert len(lab.ever(RATE)) == 3


def test_a_lasting_new_level_stops_alerting():
    lab = Days()
    feed(lab, 3 * DAY, 2, every=5 * MINUTE)
    feed(lab, 2 * HOUR, 60, every=5 * MINUTE)
    assert (len(lab.ever(RATE)), lab.firing()) == (1, [])
    feed(lab, 2 * DAY, 60, every=5 * MINUTE)
    assert (len(lab.ever(RATE)), lab.firing()) == (1, [])


def test_a_nightly_batch_stops_alerting_but_the_same_burst_by_day_does_not():
    lab = Days()
    start = lab.now
    for _ in range(6):
        feed(lab, DAY - 15 * MINUTE, 2, every=5 * MINUTE)
        feed(lab, 15 * MINUTE, 60, every=5 * MINUTE)
    assert [alert.starts_at < start + 1.1 * DAY for alert in lab.ever(RATE)] == [True]
    feed(lab, 12 * HOUR, 2, every=5 * MINUTE)
    feed(lab, 10 * MINUTE, 60, every=5 * MINUTE)
    assert lab.firing(RATE)


@pytest.mark.parametrize(
    ("age", "warning", "alerts"), [(3 * HOUR, False, 0), (3 * HOUR, True, 1), (30 * HOUR, False, 1)]
)
def test_a_small_batch_of_routine_events_is_quiet_until_a_day_has_been_seen(age, warning, alerts):
    lab = Days()
    feed(lab, age, 1, every=5 * MINUTE)
    lab.wait(5 * MINUTE, MINUTE, lambda: lab.event(Reference("Feed", "feed", "shop"), "Resync", "", warning, times=10))
    lab.wait(5 * MINUTE)
    assert len(lab.ever(RATE)) == alerts


def test_a_first_days_batch_is_no_larger_for_being_brief():
    lab = Days()
    feed(lab, 3 * HOUR, 1, every=5 * MINUTE)
    lab.wait(MINUTE, 0.5, lambda: lab.event(Reference("Feed", "feed", "shop"), "Resync", "", False))
    lab.wait(5 * MINUTE)
    assert lab.ever(RATE)


@pytest.mark.parametrize("first_day", range(7))
def test_the_first_working_morning_is_quiet_and_a_burst_in_it_is_not(first_day):
    lab = Days(MONDAY + first_day * DAY + 18 * HOUR)
    night = {4: 62, 5: 38}.get(first_day, 14)  # a weekend is as quiet as a night
    feed(lab, night * HOUR, 4, every=5 * MINUTE)
    for per_minute in (6, 9, 14, 20, 30, 45, 60, 60):
        feed(lab, 10 * MINUTE, per_minute)
    assert not lab.ever()
    feed(lab, 5 * MINUTE, 400)
    assert lab.firing(RATE)


def test_warnings_that_keep_doubling_are_no_first_morning():
    lab = Days()
    about = Reference("Ingress", "web", "shop")
    lab.wait(6 * HOUR, MINUTE, lambda: lab.event(about, "SyncFailed", "", times=2))
    for per_minute in (3, 4, 6, 8, 11, 16, 23, 32):
        lab.wait(5 * MINUTE, MINUTE, partial(lab.event, about, "SyncFailed", "", times=per_minute))
    assert lab.firing(RATE)


def test_a_throttled_kubelets_lumps_are_no_burst():
    lab = Scenario()
    feed(lab, HOUR, 30)
    feed(lab, HOUR, 30, every=5 * MINUTE)
    assert not lab.ever()


def test_the_rest_of_a_burst_that_is_written_hours_later_is_no_second_burst():
    lab = Days()
    feed(lab, HOUR, 2)
    feed(lab, 6 * MINUTE, 60)
    lab.wait(2 * HOUR)
    feed(lab, MINUTE, 200)
    lab.wait(10 * MINUTE)
    assert len(lab.ever()) == 1


def test_a_burst_spread_thinly_over_namespaces_is_its_nodes():
    lab = Scenario()
    feed(lab, 30 * MINUTE, 1)
    things = [Reference("Port", "port", f"team-{number}") for number in range(30)]
    lab.wait(5 * MINUTE, MINUTE, lambda: [lab.event(thing, "Reset", "", False, host="node-b") for thing in things])
    assert [(alert.labels["kind"], alert.labels["name"]) for alert in lab.firing()] == [("Node", "node-b")]


def test_what_a_new_node_has_done_from_the_first_is_no_burst_of_the_cluster():
    lab = Days()
    feed(lab, 30 * HOUR, 1, every=5 * MINUTE)
    lab.say(Node("node-new", uid="new", created=lab.now))
    things = [Reference("Port", "port", f"team-{number}") for number in range(30)]
    lab.wait(HOUR, MINUTE, lambda: [lab.event(each, "Bound", "", False, host="node-new") for each in things])
    assert not lab.ever(RATE)


def test_a_first_large_rollout_is_no_burst():
    lab = Scenario()
    feed(lab, HOUR, 1)
    for number in range(300):
        lab.event(lab.pod(f"web-{number}"), "Scheduled", "", False)
        lab.wait(1)
    assert not lab.ever()


def _small_workload_beside_a_large_one():
    lab = Scenario()
    (_, large), (_, small) = lab.deployment("large"), lab.deployment("small")
    for number in range(100):
        lab.pod(f"large-{number}", owner=large)
    feed(lab, HOUR, 1)
    return lab, small


def _start_pods(lab, owner, number):
    pods = [lab.pod(f"small-{lab.uid()}", owner=owner, created=lab.now) for _ in range(number)]
    for pod in pods:
        lab.event(pod, "Started", "", False)
    return pods


@pytest.mark.parametrize("restarts", [False, True])
def test_a_fight_over_replicas_is_no_rollout_however_large_its_neighbours_are(restarts):
    lab, small = _small_workload_beside_a_large_one()
    for turn in range(10):
        if restarts and turn == 8:
            lab.engine = Engine("lab", settings_of(), list(lab.engine.checkpoint(whole=True)))
        pods = _start_pods(lab, small, 3)
        lab.wait(15)
        for pod in pods:
            lab.delete(pod)
        lab.wait(15)
    (alert,) = lab.firing(RATE)
    assert "Deployment shop/small (100%)" in alert.annotations["description"]


@pytest.mark.parametrize(("generations", "is_gone_through"), [(2, False), (3, True)])
def test_a_namespaces_pods_are_gone_through_only_once_a_replacement_has_gone_too(
    generations, is_gone_through, monkeypatch
):
    lab, small = _small_workload_beside_a_large_one()
    passes = []
    monkeypatch.setattr(Turnover, "beyond_a_rollout", lambda self, events: passes.append(events) or 0)
    pods = []
    for _ in range(generations):
        for pod in pods:
            lab.delete(pod)
        pods = _start_pods(lab, small, 10)
        lab.wait(15)
    lab.wait(2 * MINUTE)
    assert bool(passes) == is_gone_through


def test_growing_and_shrinking_twice_is_no_burst_even_if_the_events_come_after_the_pods_have_gone():
    lab, small = _small_workload_beside_a_large_one()
    for _ in range(2):
        pods = []
        for _ in range(10):
            pods += _start_pods(lab, small, 3)
            lab.wait(7)
        for pod in pods:
            lab.delete(pod)
        for pod in pods:
            lab.wait(2)
            lab.event(pod, "Killing", "", False)
    lab.wait(5 * MINUTE)
    assert not lab.ever(RATE)


def test_short_lived_namespaces_cannot_grow_memory():
    lab = Scenario(events_only=True)
    for number in range(max(WINDOWS.most_keys, WORDINGS.most_keys) + 100):
        lab.event(Reference("Run", "run", f"ci-{number}"), f"Reason{number}", "failed", times=15)
    lab.wait(2 * MINUTE)
    learned = lab.engine.overview().learning
    assert (learned.series, learned.shapes) == (WINDOWS.most_keys, WORDINGS.most_keys)


def test_what_was_learned_survives_a_restart():
    lab = Scenario()
    feed(lab, HOUR, 50)
    lab.engine = Engine("lab", settings_of(), list(lab.engine.checkpoint(whole=True)))
    feed(lab, 10 * MINUTE, 50)
    assert not lab.ever()
    feed(lab, 5 * MINUTE, 600)
    assert names(lab.firing()) == [RATE]


def _a_week_of_hourly_bursts():
    lab = Days()
    for _ in range(8 * 24):
        feed(lab, 55 * MINUTE, 2, every=5 * MINUTE)
        feed(lab, 5 * MINUTE, 12, every=5 * MINUTE)
    return lab


def test_a_rate_that_is_never_startling_but_stays_high_is_a_surge():
    lab = _a_week_of_hourly_bursts()
    before = len(lab.ever())
    feed(lab, 30 * MINUTE, 12, every=5 * MINUTE)
    (alert,) = lab.ever()[before:]
    assert "per 5 minutes over two hours, where about 10 are usual" in alert.annotations["summary"]


def test_a_low_plateau_is_a_surge_before_it_is_learned_as_a_level():
    lab = _a_week_of_hourly_bursts()
    feed(lab, HOUR, 2, every=5 * MINUTE)
    before = len(lab.ever())
    feed(lab, HOUR, 3.6, every=5 * MINUTE)
    assert len(lab.ever()) == before + 1


def test_a_burst_over_many_objects_is_told_in_true_figures():
    lab = Scenario()
    feed(lab, HOUR, 1)
    for number in range(600):
        lab.event(Reference("Ingress", f"tenant-{number}", "shop"), "Sync", "", False)
        lab.wait(0.25)
    lab.wait(2 * MINUTE)
    (alert,) = lab.firing()
    assert "has had 600 Sync events" in alert.annotations["summary"]
    assert "none has more than Ingress shop/tenant-0 (0.17%)" in alert.annotations["description"]
    assert alert.affected == 600


def test_a_fading_burst_is_told_and_plotted_at_its_peak():
    lab = Scenario()
    feed(lab, HOUR, 2)
    feed(lab, 6 * MINUTE, 60)
    feed(lab, 20 * MINUTE, 2)
    (alert,) = lab.engine.resolved()
    assert "has had 300 Synced events" in alert.annotations["summary"]
    *before, peak = lab.engine.learners.plot(alert).points
    assert peak.seen == 300 > peak.high > before[5].seen == 10


def test_a_step_of_the_clock_neither_makes_a_burst_nor_hides_one():
    for step in (-3 * HOUR - 7.3, 2 * DAY + 7.3):
        lab = Scenario()
        feed(lab, HOUR, 50)
        lab.now += step
        lab.say(Heartbeat(clock_step=step))
        lab._events.clear()
        feed(lab, 20 * MINUTE, 50)
        assert not lab.ever()
        feed(lab, 4 * MINUTE, 600)
        (alert,) = lab.firing()
        assert abs(lab.engine.learners.plot(alert).points[-1].time - lab.now) < 10 * MINUTE


def test_a_firing_alert_keeps_its_plot_across_a_step_of_the_clock():
    lab = Scenario()
    feed(lab, HOUR, 2)
    feed(lab, 4 * MINUTE, 60)
    lab.now += DAY
    lab.say(Heartbeat(clock_step=DAY))
    assert lab.engine.learners.plot(*lab.firing())


def test_what_has_been_learned_of_a_namespace_can_be_shown():
    lab = Scenario()
    feed(lab, HOUR, 2)
    (summary,) = lab.engine.learners.summaries("Namespace//shop")
    assert "about 10 Synced events in 5 minutes" in summary.text
    assert "Until a working day has been seen, a batch of up to 90 Normal ones is let pass" in summary.text
    assert summary.plot.points[-1].high > 10
    assert not lab.engine.learners.summaries("Namespace//other")
