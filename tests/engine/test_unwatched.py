"""An alert on what is no longer watched resolves. One on what cannot be seen for now does not."""

import pytest

from detector.observations.facts import Listed, PersistentVolumeClaim, Reference
from tests.engine.rules.served import see_every_kind
from tests.engine.test_watched_kinds import beat
from tests.scenario import HOUR, MINUTE, Scenario, names

KINDS = ("Node", "Pod", "Event", "Deployment", "PersistentVolumeClaim")


def troubled():
    lab = Scenario()
    see_every_kind(lab)
    lab.node("node-b", ready=False)
    lab.say(PersistentVolumeClaim("data", "dev", "uid", lab.now, phase="Lost"))
    lab.waiting_pod("ErrImagePull", "not found")
    lab.wait(5 * MINUTE)
    assert names(lab.firing()) == ["ClaimPending", "ImagePullFailing", "NodeNotReady"]
    return lab


def restart_watcher(lab, list_of="Deployment", **scope):
    beat(lab, 30, starting=True, **scope)
    lab.say(Listed(list_of, lab.now))
    beat(lab, 3 * MINUTE, **scope)


def without(kind):
    return tuple(each for each in KINDS if each != kind)


@pytest.mark.parametrize(
    ("scope", "left"),
    [
        ({"namespaces": ("shop",)}, ["ImagePullFailing"]),
        ({"excluded": ("d*",)}, ["ImagePullFailing", "NodeNotReady"]),
        ({"included": ("dev",)}, ["ClaimPending", "NodeNotReady"]),
    ],
)
def test_alerts_on_what_is_left_out_resolve_and_the_others_go_on(scope, left):
    lab = troubled()
    restart_watcher(lab, **scope)
    assert names(lab.firing()) == left
    beat(lab, 3 * HOUR, **scope)
    assert (names(lab.firing()), len(lab.ever())) == (left, 3)


def test_what_is_left_out_is_not_taken_for_deleted():
    lab = Scenario()
    for number in range(20):
        lab.deployment(f"web-{number}", "dev")
    lab.wait(HOUR)
    restart_watcher(lab, excluded=("dev",))
    assert (lab.ever(), lab.engine.changes()) == ([], [])


def test_an_alert_from_events_alone_resolves_when_its_object_is_left_out():
    lab = Scenario(events_only=True)
    lab.event(Reference("Node", "node-c"), "NodeNotReady", warning=False)
    lab.wait(3 * MINUTE)
    assert names(lab.firing()) == ["NodeNotReady"]
    restart_watcher(lab, namespaces=("shop",))
    assert not lab.firing()


def test_an_alert_from_events_alone_resolves_when_the_grant_for_events_is_gone():
    lab = Scenario()
    lab.wait(15 * MINUTE, 20, lambda: lab.event(Reference("Widget", "one", "shop"), "SyncFailed", "no such host"))
    beat(lab, HOUR, sees=without("Event"), unseen={"Event": "forbidden"})
    assert names(lab.firing()) == ["WarningEventRepeating"]
    beat(lab, HOUR + 5 * MINUTE, sees=without("Event"), unseen={"Event": "forbidden"})
    assert not lab.firing()


def test_an_alert_on_a_kind_that_is_switched_off_resolves():
    lab = troubled()
    beat(lab, 2 * HOUR + 5 * MINUTE, sees=without("PersistentVolumeClaim"))
    assert names(lab.firing()) == ["ImagePullFailing", "NodeNotReady"]


def test_an_alert_on_a_required_kind_whose_grant_is_gone_resolves_and_returns_with_the_grant():
    lab = troubled()
    beat(lab, 2 * HOUR + 5 * MINUTE, sees=without("Node"), unseen={"Node": "forbidden"})
    assert names(lab.firing()) == ["ClaimPending", "ImagePullFailing"]
    beat(lab, MINUTE, sees=KINDS)
    assert "NodeNotReady" in names(lab.firing())


@pytest.mark.parametrize(("kind", "field"), [("Node", "unseen"), ("PersistentVolumeClaim", "unseen_optional")])
def test_losses_of_sight_that_pass_resolve_nothing_however_often_they_come(kind, field):
    lab = troubled()
    beat(lab, 25 * MINUTE, sees=KINDS)
    for _ in range(4):  # each is across a whole hour
        beat(lab, 50 * MINUTE, sees=without(kind), **{field: {kind: "timed out"}})
        beat(lab, 10 * MINUTE, sees=KINDS)
    assert (len(lab.firing()), lab.engine.resolved()) == (3, [])


def test_an_api_server_that_is_away_for_hours_resolves_nothing():
    lab = troubled()
    optional = {"PersistentVolumeClaim": "refused"}
    beat(lab, 5 * HOUR, unseen=dict.fromkeys(without("PersistentVolumeClaim"), "refused"), unseen_optional=optional)
    assert (len(lab.firing()), lab.engine.resolved()) == (3, [])
