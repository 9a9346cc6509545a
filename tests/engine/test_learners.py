"""The learned alerts, on virtual time."""

import statistics

import learning
import pytest
from hypothesis import given
from hypothesis import strategies as st

from detector.engine.engine import Engine
from detector.engine.learners import novelty, rates
from detector.engine.learners.budget import Budget
from detector.engine.learners.moments import Moments
from detector.engine.learners.shapes import are_alike, shape_of
from detector.engine.state.tables import Tables
from detector.observations.facts import Container, Reference
from tests.scenario import DAY, HOUR, MINUTE, START, Scenario, names, settings_of

RATE, NOVEL, SLOW = "EventRateAnomaly", "NovelEventPattern", "PodLifecycleSlow"


def feed(lab, seconds, per_minute, namespace="shop", every=MINUTE):
    about = Reference("Feed", "feed", namespace)
    lab.wait(seconds, every, lambda: lab.event(about, "Synced", "", False, times=round(per_minute * every / MINUTE)))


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
    lab = Scenario()
    feed(lab, 3 * DAY, 2, every=5 * MINUTE)
    feed(lab, 2 * HOUR, 60, every=5 * MINUTE)
    assert (len(lab.ever(RATE)), lab.firing()) == (1, [])
    feed(lab, 2 * DAY, 60, every=5 * MINUTE)
    assert (len(lab.ever(RATE)), lab.firing()) == (1, [])


def test_a_nightly_batch_stops_alerting_but_the_same_burst_by_day_does_not():
    lab = Scenario()
    for _ in range(6):
        feed(lab, DAY - 15 * MINUTE, 2, every=5 * MINUTE)
        feed(lab, 15 * MINUTE, 60, every=5 * MINUTE)
    assert [alert.starts_at < START + 2.1 * DAY for alert in lab.ever(RATE)] == [True, True]
    feed(lab, 12 * HOUR, 2, every=5 * MINUTE)
    feed(lab, 10 * MINUTE, 60, every=5 * MINUTE)
    assert lab.firing(RATE)


def test_a_throttled_kubelets_lumps_are_no_burst():
    lab = Scenario()
    feed(lab, HOUR, 30)
    feed(lab, HOUR, 30, every=5 * MINUTE)
    assert not lab.ever()


def test_a_burst_spread_thinly_over_namespaces_is_its_nodes():
    lab = Scenario()
    feed(lab, 30 * MINUTE, 1)
    things = [Reference("Port", "port", f"team-{number}") for number in range(30)]
    lab.wait(5 * MINUTE, MINUTE, lambda: [lab.event(thing, "Reset", "", False, host="node-b") for thing in things])
    assert [(alert.labels["kind"], alert.labels["name"]) for alert in lab.firing()] == [("Node", "node-b")]


def test_a_first_large_rollout_is_no_burst():
    lab = Scenario()
    feed(lab, HOUR, 1)
    for number in range(300):
        lab.event(lab.pod(f"web-{number}"), "Scheduled", "", False)
        lab.wait(1)
    assert not lab.ever()


def test_short_lived_namespaces_cannot_grow_memory(monkeypatch):
    monkeypatch.setattr(rates, "MOST_SERIES", 20)
    monkeypatch.setattr(novelty, "MOST_SHAPES", 20)
    lab = Scenario(events_only=True)
    for number in range(200):
        lab.event(Reference("Run", "run", f"ci-{number}"), f"Reason{number}", "failed", times=15)
        lab.wait(MINUTE)
    learned = lab.engine.overview().learning
    assert (0 < learned.series <= 20, 0 < learned.shapes <= 20) == (True, True)


def test_what_was_learned_survives_a_restart():
    lab = Scenario()
    feed(lab, HOUR, 50)
    lab.engine = Engine("lab", settings_of(), list(lab.engine.checkpoint(whole=True)))
    feed(lab, 10 * MINUTE, 50)
    assert not lab.ever()
    feed(lab, 5 * MINUTE, 600)
    assert names(lab.firing()) == [RATE]


def warn(lab, minutes, message, reason="SyncFailed", about=Reference("Ingress", "web", "shop")):  # noqa: B008
    lab.wait(minutes * MINUTE, 40, lambda: lab.event(about, reason, message))


def test_only_new_words_that_keep_occurring_are_novel():
    lab = Scenario()
    warn(lab, 5, 'could not reach 10.0.0.1:443 for "web-1" after 30ms')
    lab.wait(2 * HOUR)
    warn(lab, 5, 'could not reach 192.0.2.7:8443 for "billing" after 1.5s')
    warn(lab, 1, "the lock is held by someone else")
    warn(lab, 5, "no addresses left in this pool", "FailedCreatePodSandBox", lab.pod())
    assert not lab.ever(NOVEL)

    warn(lab, 5, "certificate has expired and cannot be renewed")
    (alert,) = lab.firing(NOVEL)
    assert "certificate has expired" in alert.annotations["summary"]
    lab.wait(2 * HOUR)
    warn(lab, 5, "certificate has expired and cannot be renewed")
    assert (len(lab.ever(NOVEL)), lab.firing(NOVEL)) == (1, [])


@pytest.mark.parametrize(
    ("one", "other", "alike"),
    [
        ("pod web-5d8f7b69c4-x2p7n (uid 3ab1c196-b9ae) failed", "pod db-0 (uid 059d6af6-af0e) failed", True),
        ("open /var/lib/a: denied by policy alpha", "open /srv/b/c: denied by policy beta", True),
        ("dial tcp [2001:db8::1]:443: i/o timeout", "dial tcp 192.0.2.1:80: i/o timeout", True),
        ("volume is full and cannot grow", "volume is attached to another node", False),
    ],
)
def test_shapes(one, other, alike):
    assert are_alike(shape_of(one), shape_of(other)) == alike


def live(lab, owner, start=5, stop=2):
    starting = Container("main", "", "running", False, 0, lab.now)
    pod = lab.pod(f"web-{lab.uid()}", owner=owner, ready=False, containers=(starting,))
    lab.wait(start)
    pod = lab.mend(pod)
    lab.wait(30)
    pod = lab.terminate(pod, grace=120)
    lab.wait(stop)
    lab.delete(pod)


@pytest.mark.parametrize(("slow", "saying"), [({"start": 90}, "to become ready"), ({"stop": 60}, "to terminate")])
def test_two_slow_pods_are_enough_and_one_is_not(slow, saying):
    lab = Scenario()
    _, owner = lab.deployment()
    for _ in range(6):
        live(lab, owner)
    live(lab, owner, **slow)
    lab.wait(2 * MINUTE)
    assert not lab.ever()
    live(lab, owner, **slow)
    lab.wait(MINUTE)
    (alert,) = lab.firing(SLOW)
    assert (alert.labels["name"], saying in alert.annotations["summary"]) == ("web", True)


def test_a_noisier_cluster_or_a_smaller_budget_raises_the_threshold():
    def factor(per_week, noise):
        budget = Budget(Tables(), "test", per_week, 1.5)
        for hour in range(1, 400):
            budget.note(1 + noise * (hour * 37 % 100) / 100, hour * HOUR)
        return budget.factor

    assert factor(1, 0) < factor(1, 1) < factor(1, 2) < factor(0.1, 2)


@given(st.lists(st.floats(0, 1000), min_size=1, max_size=30))
def test_moments_are_the_mean_and_deviation_while_nothing_is_forgotten(values):
    moments = Moments()
    for value in values:
        moments.learn(value, memory=1e12)
    assert (moments.mean, moments.deviation) == pytest.approx(
        (statistics.fmean(values), statistics.pstdev(values)), abs=1e-3
    )


def test_a_small_simulated_cluster_raises_no_rule_alert_and_has_its_anomalies_caught():
    scores = {}
    ours = learning.evaluate(7, scores, days=3, namespaces=30, anomalies_per_kind=3, rivals=True)
    assert ours.false_rules == 0
    assert all(ours.caught[kind] >= 2 for kind in learning.KINDS)
    assert len(scores) == 3
