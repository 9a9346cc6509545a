"""A root's alert is sent with its first symptom."""

import pytest

from tests.engine.incidents.faults import App, ids, one
from tests.scenario import MINUTE, Scenario, names


def lose_database(lab, has_client=True):
    database, client = App(lab, "db", "data"), App(lab, "api", calls="db.data.svc")
    database.cannot_pull()
    lab.wait(20)
    if has_client:
        client.crash()
    lab.wait(10)
    return database


def test_a_root_that_is_only_waiting_is_sent_with_its_victim():
    lab = Scenario()
    lose_database(lab)
    assert one(lab, "ImagePullFailing", "db").starts_at == one(lab, "PodCrashLooping", "api").starts_at
    assert (len(lab.firing()), len(ids(lab))) == (2, 1)


def test_a_root_without_a_victim_waits():
    lab = Scenario()
    lose_database(lab, has_client=False)
    assert not lab.firing()


@pytest.mark.parametrize("rules", [{"ImagePullFailing": {"after": "10m"}}, {"PodCrashLooping": {"shadow": True}}])
def test_a_root_waits_as_long_as_the_user_says_and_for_a_victim_that_is_not_sent(rules):
    lab = Scenario(rules=rules)
    lose_database(lab)
    assert names(lab.firing()) == ["PodCrashLooping"]


def test_a_root_that_was_sent_early_resolves_when_it_is_mended():
    lab = Scenario()
    lose_database(lab).mend()
    lab.wait(6 * MINUTE)
    assert lab.ever("ImagePullFailing")
    assert not lab.firing("ImagePullFailing")


@pytest.mark.parametrize(("cordoned", "is_sent"), [(False, True), (True, False)])
def test_a_node_is_sent_with_its_victim_unless_planned_work_excuses_it(cordoned, is_sent):
    lab = Scenario(rules={"ServiceWithoutEndpoints": {"after": "10s"}})
    app = App(lab, nodes=("node-b", "node-b"))
    lab.node("node-b", ready=False, cordoned=cordoned)
    app.fail()
    lab.wait(20)
    assert lab.firing("ServiceWithoutEndpoints")
    assert bool(lab.firing("NodeNotReady")) == is_sent
