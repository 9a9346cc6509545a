"""Each habit: the answer is wrong on the first day and right once it is learned, and a real fault still pages."""

from functools import partial

import pytest
from planted.scene import Scene, subject_of
from planted.scoring import replay

from detector.engine.base.findings import Awaited
from detector.engine.engine import Engine
from detector.engine.explanation.explain import explain
from detector.engine.explanation.model import Question
from detector.observations.facts import Backend, Container, EndpointSlice, Namespace, Reference
from tests.engine.causes.test_design_cases import crash, incident_of
from tests.engine.incidents.faults import App
from tests.engine.paging.test_waits import behind_a_service, new_node, promise, unplaced, with_an_ingress
from tests.engine.rules.served import ingress, see_every_kind
from tests.engine.rules.test_lost_workloads import apps, call, serve
from tests.engine.rules.test_removals import scale
from tests.scenario import HOUR, LONG_AGO, MINUTE, Scenario, names, settings_of


def habits(engine, kind, name):
    (explanation,) = explain([engine], Question(kind, name))
    return [habit.text for habit in explanation.habits]


def pages_during(lab, story):
    began = lab.now
    story()
    lab.wait(HOUR)
    return len([alert for alert in lab.ever() if alert.labels["severity"] != "info" and alert.starts_at >= began])


# Paces.


def slow_node(lab, minutes, **fields):
    promise(lab, pod := unplaced(lab, f"web-{lab.uid()}", **fields))
    lab.wait(minutes * MINUTE - 30)
    node = new_node(lab, f"node-{lab.uid()}")
    lab.wait(30)
    return lab.mend(lab.change(pod, node=node.name, unscheduled=None))


@pytest.fixture
def slow_group():
    lab = Scenario()
    assert [pages_during(lab, lambda: slow_node(lab, 13)) for _ in range(4)] == [1, 1, 1, 0]
    return lab


def test_a_slow_node_group_pages_until_its_pace_is_known_and_then_when_it_is_far_slower(slow_group):
    lab = slow_group
    pod = slow_node(lab, 13)
    assert "Node group workers usually gives a node within 13m" in habits(lab.engine, "pod", pod.name)[0]
    assert pages_during(lab, lambda: slow_node(lab, 21)) == 1


def test_no_pace_earns_more_than_half_an_hour():
    lab = Scenario()
    for _ in range(4):
        slow_node(lab, 29)
    lab.wait(HOUR)
    assert pages_during(lab, lambda: slow_node(lab, 32)) == 1


def test_a_pace_does_not_delay_the_page_for_a_service_that_something_depends_on(slow_group):
    lab = slow_group
    with_an_ingress(lab)
    promise(lab, unplaced(lab))
    behind_a_service(lab)
    lab.wait(11 * MINUTE)
    assert names(lab.firing()) == ["ServiceWithoutEndpoints"]


def slow_start(lab, owner, minutes):
    starting = Container("main", "app:1", "running", False, 0, lab.now)
    pod = lab.pod(f"web-{lab.uid()}", owner=owner, ready=False, containers=(starting,))
    lab.wait(minutes * MINUTE, 10, lambda: lab.event(pod, "Unhealthy", "Readiness probe failed: 503", container="main"))
    lab.mend(pod)


def test_a_slow_starter_pages_until_its_pace_is_known_and_then_when_it_is_far_slower():
    lab = Scenario()
    _, owner = lab.deployment()
    assert [pages_during(lab, lambda: slow_start(lab, owner, 8)) for _ in range(6)] == [1, 1, 1, 1, 1, 0]
    assert "usually become ready within 8m" in habits(lab.engine, "deployment", "web")[0]
    assert pages_during(lab, lambda: slow_start(lab, owner, 14)) == 1


def test_a_pod_that_has_been_ready_gets_no_time_to_start():
    lab = Scenario()
    _, owner = lab.deployment()
    lab.engine.model.habits.paces.adopt_start("Deployment/shop/web", 20 * MINUTE)
    pod = lab.pod(owner=owner, ready=False, containers=(Container("main", "app:1", "running", False, 0, lab.now),))
    lab.event(pod, "Unhealthy", "Readiness probe failed: 503", container="main")
    lab.wait(MINUTE)
    assert [each.wait.awaited for each in lab.findings("ProbeFailing").values()] == [Awaited.USUAL_START]
    lab.wait(MINUTE)
    lab.change(pod, ready_changed=lab.now)
    lab.wait(6 * MINUTE)
    assert names(lab.firing()) == ["ProbeFailing"]


# Routines.


def crash_after_an_edit(earlier_edits, readers=1):
    """Returns whether the edit is blamed, and what `explain` says of the ConfigMap."""
    scene = Scene(seed=1)
    scene.more_victims(readers - 1)
    settings = scene.settings()
    for reader in scene.victims:
        reader.mount(settings)
        crash(scene, 0, reader)
    for number in range(earlier_edits + 1):
        scene.plan(-30 - number * 20 * MINUTE, "is edited", partial(scene.edit_settings, settings, "flags"))
    engine = replay(scene.record())
    incident = incident_of(engine, scene.victim)
    assert incident.firing
    is_blamed = incident.confident and incident.root == subject_of(settings)
    return is_blamed, habits(engine, "configmap", subject_of(settings).name)


def test_a_config_map_that_is_edited_all_day_is_no_longer_blamed_for_a_chance_crash():
    assert crash_after_an_edit(earlier_edits=0) == (True, [])
    is_blamed, (habit,) = crash_after_an_edit(earlier_edits=15)
    assert not is_blamed
    assert "flags has changed" in habit


def test_a_routine_edit_that_breaks_all_its_readers_is_blamed_and_is_routine_no_more():
    assert crash_after_an_edit(earlier_edits=15, readers=4) == (True, [])


@pytest.mark.parametrize(
    ("writer", "is_called", "pages"), [("downscaler", False, 0), ("kubectl", False, 1), ("downscaler", True, 1)]
)
def test_the_evening_s_scale_down_pages_once_but_another_writer_or_a_stranded_client_does(writer, is_called, pages):
    lab = Scenario()
    see_every_kind(lab)
    lab.say(Namespace("shop", "", "uid-shop", LONG_AGO))
    ingress(lab, Backend("pay", 80))
    deployments = apps(lab)
    assert pages_during(lab, lambda: scale(lab, deployments, 0, "downscaler")) == 1
    lab.wait(10 * HOUR)
    scale(lab, deployments, 1, "downscaler")
    serve(lab, "pay", Reference("Deployment", "pay"))
    lab.wait(13 * HOUR)
    assert "scaling to zero by downscaler pages only if" in habits(lab.engine, "deploy", "pay")[0]
    if is_called:
        call(lab, "pay")

    def go_to_sleep():
        scale(lab, deployments, 0, writer)
        lab.delete(lab.pod("pay-pod"))
        lab.say(EndpointSlice("pay-x", "shop", "uid-pay-x", service="pay"))

    assert pages_during(lab, go_to_sleep) == pages


# Who depends on whom.


def two_apps():
    lab = Scenario()
    lab.say(Namespace("shop", "", "uid-shop", LONG_AGO))
    return lab, App(lab, "db"), App(lab, "api")


def outage(lab, db, *clients):
    """Returns the roots of the incidents while it lasts."""
    db.crash()
    lab.wait(40)
    for client in clients:
        client.crash()
    lab.wait(6 * MINUTE)
    roots = sorted(incident.root.name for incident in lab.incidents())
    for app in (db, *clients):
        app.mend()
        lab.wait(MINUTE)
    lab.wait(3 * HOUR)
    return roots


@pytest.fixture
def hidden_client():
    lab, db, api = two_apps()
    lab.wait(2 * HOUR)
    assert [outage(lab, db, api) for _ in range(3)] == [["api", "db"]] * 3
    return lab, db, api


def test_a_client_whose_address_is_in_a_secret_is_found_after_several_outages(hidden_client):
    lab, db, api = hidden_client
    assert outage(lab, db, api) == ["db"]
    restored = Engine("lab", settings_of(), list(lab.engine.checkpoint(whole=True)))
    assert (
        "It probably calls Service shop/db: it failed and recovered with 4 of 4" in habits(restored, "deploy", "api")[0]
    )
    assert habits(restored, "deploy", "db") == []


def test_a_probable_client_still_pages_for_a_fault_of_its_own(hidden_client):
    lab, _, api = hidden_client
    assert outage(lab, api) == ["api"]


def test_a_tie_is_unlearned_once_the_workload_outlives_the_outages(hidden_client):
    lab, db, api = hidden_client
    for _ in range(4):
        outage(lab, db)
    assert outage(lab, db, api) == ["api", "db"]


def test_failures_that_do_not_recover_together_teach_nothing():
    lab, db, api = two_apps()
    for _ in range(4):
        lab.wait(3 * HOUR)
        db.crash()
        lab.wait(40)
        api.crash()
        lab.wait(6 * MINUTE)
        db.mend()
        lab.wait(40 * MINUTE)
        api.mend()
    lab.wait(3 * HOUR)
    assert habits(lab.engine, "deploy", "api") == []
