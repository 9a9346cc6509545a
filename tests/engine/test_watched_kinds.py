"""A routine list pauses nothing, and a kind that is out of sight only the rules that read it."""

import pytest

from detector.engine.engine import Engine
from detector.observations.facts import Heartbeat, Observation, PersistentVolumeClaim
from tests.engine.incidents.faults import App
from tests.engine.rules.served import see_every_kind
from tests.scenario import HOUR, MINUTE, Scenario, names, settings_of


def beat(lab, seconds, run="", **heartbeat):
    for _ in range(seconds // 30):
        lab.now += 30
        lab.engine.observe(Observation(lab.now, Heartbeat(**heartbeat), run=run))


def test_a_routine_list_pauses_nothing():
    lab = Scenario()
    beat(lab, 30, run="first")
    lab.node("node-b", ready=False)
    beat(lab, 2 * MINUTE, run="second", relisting=True)
    assert names(lab.firing()) == ["NodeNotReady"]


@pytest.mark.parametrize("has_lost_records", [True, False])
def test_an_engine_that_knows_nothing_for_sure_takes_a_routine_list_for_a_start(has_lost_records):
    lab = Scenario()
    if has_lost_records:
        beat(lab, 30, run="first", relisting=True)
        lab.engine.distrust()
        beat(lab, 30, run="first", relisting=True)  # this list began before the loss
        beat(lab, 30, run="first")
        assert lab.engine.watch_status.paused
    else:
        lab.engine = Engine("lab", settings_of())
    beat(lab, 30, run="second", relisting=True)
    lab.node("node-b", ready=False)
    beat(lab, 2 * MINUTE, run="second", relisting=True)
    assert not lab.ever()
    beat(lab, 30, run="second")
    assert names(lab.firing()) == ["NodeNotReady"]


def test_only_the_rules_that_read_a_kind_wait_for_it():
    lab = Scenario()
    app, unseen = App(lab), {"EndpointSlice": "forbidden"}
    beat(lab, 30, unseen_optional=unseen)
    app._pause = 0
    app.crash()
    beat(lab, 3 * MINUTE, unseen_optional=unseen)
    assert names(lab.firing()) == ["PodCrashLooping"]
    beat(lab, 3 * MINUTE)
    assert "ServiceWithoutEndpoints" in names(lab.firing())


def test_an_alert_on_a_kind_that_is_no_longer_watched_ends_in_the_end():
    lab = Scenario()
    see_every_kind(lab)
    lab.say(PersistentVolumeClaim("data", "shop", "uid", lab.now, phase="Lost"))
    lab.wait(MINUTE)
    without_claims = {"sees": ("Node", "Pod", "Event"), "unseen_optional": {"PersistentVolumeClaim": "forbidden"}}
    beat(lab, HOUR, **without_claims)
    assert names(lab.firing()) == ["ClaimPending"]
    beat(lab, HOUR + 10 * MINUTE, **without_claims)
    assert not lab.firing()
    assert "deletion" not in [change.type for change in lab.engine.changes()]


def test_nothing_is_missing_from_a_namespace_that_is_not_watched():
    lab = Scenario()
    see_every_kind(lab)
    beat(lab, 30, excluded=("secret-*",))
    assert lab.engine.model.is_missing("Service/shop/web")
    assert not lab.engine.model.is_missing("Service/secret-team/web")


def test_an_alert_that_needs_a_kind_whose_grant_is_gone_ends_too():
    lab = Scenario()
    App(lab).edit(selector={"app": "nothing"})
    lab.wait(3 * MINUTE)
    assert names(lab.firing()) == ["ServiceWithoutEndpoints"]
    beat(lab, 2 * HOUR + 10 * MINUTE, sees=("Service", "Pod", "Deployment"), unseen_optional={"EndpointSlice": "403"})
    assert not lab.firing()


def test_an_object_whose_rules_were_paused_is_forgotten_when_it_goes():
    lab = Scenario()
    app, unseen = App(lab), {"EndpointSlice": "forbidden"}
    beat(lab, 30, unseen_optional=unseen)
    service = lab.change(app.service, type="NodePort")
    beat(lab, 30, unseen_optional=unseen)
    lab.delete(service)
    beat(lab, 5 * MINUTE, unseen_optional=unseen)
    assert lab.engine.evaluator.take_parked() == []
