"""Nothing is judged on what may be out of date, and time comes only from the watcher that speaks for the cluster."""

from copy import copy

from detector.engine.engine import Engine
from detector.observations.facts import Heartbeat, Listed, Observation, Pod
from tests.scenario import DAY, HOUR, MINUTE, Scenario, names, settings_of


def test_nothing_starts_or_resolves_while_its_kind_is_out_of_sight():
    lab = Scenario()
    lab.operator("dns", available=False)
    failing = lab.waiting_pod("ErrImagePull")
    lab.wait(3 * MINUTE)
    lab.terminate(leaving := lab.pod("leaving"))
    lab.unseen = {"Pod": "forbidden"}
    lab.wait(HOUR)
    assert names(lab.ever()) == names(lab.firing()) == ["ClusterOperatorUnavailable", "ImagePullFailing"]

    lab.say(copy(failing))
    lab.say(Listed("Pod", lab.now))
    lab.unseen = {}
    lab.wait(10 * MINUTE)
    assert names(lab.ever()) == names(lab.firing()) == ["ClusterOperatorUnavailable", "ImagePullFailing"]
    assert leaving.name not in str(lab.ever())


def test_a_watchers_clock_that_leaps_and_returns_does_not_jam_time():
    lab = Scenario()
    lab.engine.observe(Observation(lab.now + 365 * DAY, lab.pod("early")))
    lab.engine.observe(Observation(lab.now + 365 * DAY, Heartbeat()))
    lab.wait(MINUTE)
    lab.node("node-b", ready=False)
    lab.wait(30)
    assert not lab.ever()
    lab.wait(MINUTE)
    assert names(lab.firing()) == ["NodeNotReady"]


def test_a_superseded_watcher_and_another_cluster_of_the_same_name_are_ignored():
    engine, stuck = Engine("lab", settings_of()), Pod("stuck", "shop", "1", terminating=True, deleting=1.0)
    for time, run, uid in [(1000, "old", "a"), (1001, "new", "a"), (1002, "old", "a"), (1003, "impostor", "b")]:
        engine.observe(Observation(time, Heartbeat(cluster_uid=uid), run=run))
    for run in ("old", "impostor"):
        engine.observe(Observation(1004, copy(stuck), run=run))
    engine.observe(Observation(1005, Heartbeat(), run="new"))
    assert not engine.firing() + engine.resolved()
    assert engine.overview().ignored == {"superseded": 2, "other_cluster": 2}


def test_nothing_is_judged_until_the_first_list_is_whole():
    """Half a list would show a pod that is stuck on a node which, as the rest shows, is away as planned."""
    lab = Scenario(events_only=True)
    lab.say(Heartbeat(starting=True))
    lab.say(Pod("stuck", "shop", "uid-1", node="node-b", terminating=True, deleting=lab.now - 3 * MINUTE))
    lab.node("node-c", ready=False)
    for _ in range(10):
        lab.now += 20
        lab.say(Heartbeat(starting=True))
    assert not lab.ever()

    lab.node("node-b", ready=False, cordoned=True)
    lab.wait(MINUTE)
    assert [alert.labels["name"] for alert in lab.ever()] == ["node-c"]


def test_an_alert_that_is_being_held_does_not_resolve_while_its_kind_is_out_of_sight():
    lab = Scenario()
    pod = lab.waiting_pod("ErrImagePull")
    lab.wait(3 * MINUTE)
    lab.mend(pod)
    lab.wait(10)
    lab.unseen = {"Pod": "forbidden"}
    lab.wait(HOUR)
    assert names(lab.firing()) == ["ImagePullFailing"]

    lab.unseen = {}
    lab.wait(2 * MINUTE)
    assert not lab.firing()


def test_silence_ends_no_alert_while_events_are_out_of_sight():
    lab = Scenario()
    pod = lab.pod()
    lab.wait(12 * MINUTE, 20, lambda: lab.event(pod, "SomethingOdd", "it happened again"))
    lab.unseen = {"Event": "forbidden"}
    lab.wait(HOUR)
    assert names(lab.firing()) == ["WarningEventRepeating"]

    lab.unseen = {}
    lab.wait(3 * MINUTE)
    assert not lab.firing()
