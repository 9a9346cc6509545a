"""The cases that the ranking of causes was designed for, each change beside its harmless twin.

Times are in seconds from the moment at which the victim begins to fail.
"""

from functools import partial

import pytest
from planted.api import MINUTE
from planted.causes import CAUSES
from planted.cluster import Cluster
from planted.pods import Failure
from planted.scene import Scene, subject_of
from planted.scoring import incidents_of, replay

CRASH = Failure("crash")


def crash(cluster, seconds, app, failure=CRASH):
    cluster.plan(seconds, "crashes", partial(app.fail, failure))


def incident_of(engine, app):
    [incident] = incidents_of(engine, app)
    return incident


def is_of(subject, app):
    return subject in map(subject_of, app.objects)


def assert_is_its_own_cause(engine, app):
    incident = incident_of(engine, app)
    assert is_of(incident.root, app)
    assert is_of(incident.causes[0].subject, app)
    assert incident.causes[0].change is None


@pytest.mark.parametrize("db_comes_first", [True, False])
def test_the_dependency_that_just_failed_is_the_cause_and_not_one_that_is_long_down(db_comes_first):
    cluster = Cluster(seed=1)
    shop = cluster.namespace()
    api, cache, db = (cluster.app(shop) for _ in range(3))
    for dependency in (db, cache) if db_comes_first else (cache, db):
        api.call(dependency)
    crash(cluster, -100 * MINUTE, cache)
    crash(cluster, -20, db)
    crash(cluster, 0, api)

    engine = replay(cluster.record())

    incident = incident_of(engine, api)
    assert is_of(incident.root, db)
    assert is_of(incident.causes[0].subject, db)
    assert incident.id != incident_of(engine, cache).id


def release_during_an_outage(failure):
    cluster = Cluster(seed=1)
    shop = cluster.namespace()
    api, db = cluster.app(shop), cluster.app(shop)
    api.call(db)
    crash(cluster, -270, db)
    cluster.plan(0, "is released", partial(api.release, failure))
    return replay(cluster.record()), api, db


def test_a_release_that_crashes_while_its_dependency_is_down_has_both_as_possible_causes():
    engine, api, db = release_during_an_outage(CRASH)

    causes = incident_of(engine, api).causes

    [release] = [cause for cause in causes if cause.subject == subject_of(api.deployment) and cause.change]
    outage = next(cause for cause in causes if is_of(cause.subject, db))
    assert release.evidence
    assert outage.evidence


def test_a_close_call_groups_nothing_blames_nothing_and_offers_no_undo():
    cluster = Cluster(seed=1)
    shop = cluster.namespace()
    api, cache, db = (cluster.app(shop) for _ in range(3))
    for seconds, dependency in ((-90, cache), (-30, db)):
        api.call(dependency)
        crash(cluster, seconds, dependency)
    crash(cluster, 0, api)

    incident = incident_of(replay(cluster.record()), api)

    assert is_of(incident.root, api)
    assert (incident.confident, incident.undo) == (False, "")
    assert [cause.subject for cause in incident.causes[:2]] == [subject_of(app.deployment) for app in (db, cache)]


def test_a_healthy_release_while_its_dependency_is_down_is_not_blamed():
    engine, api, db = release_during_an_outage(None)

    assert incidents_of(engine, api) == []
    assert_is_its_own_cause(engine, db)


def edit_of_shared_settings():
    scene = Scene(seed=1)
    scene.more_victims(2)
    settings = scene.settings()
    for reader in scene.victims:
        reader.mount(settings)
    scene.plan(-40, "is edited", partial(scene.edit_settings, settings, "kubectl-edit"))
    return scene, settings


def test_three_readers_that_crash_after_an_edit_are_one_incident_on_the_edit():
    scene, settings = edit_of_shared_settings()
    for index, reader in enumerate(scene.victims):
        crash(scene, 10 * index, reader)

    engine = replay(scene.record())

    [incident] = engine.incidents()
    assert [incident_of(engine, reader).id for reader in scene.victims] == [incident.id] * 3
    assert incident.root == subject_of(settings)
    assert incident.confident
    assert incident.causes[0].text == incident.changes[0].text
    assert incident.changes[0].blamed
    assert incident.changes[0].writer == "kubectl-edit"


def test_an_edit_that_its_readers_take_well_is_quiet():
    scene, _ = edit_of_shared_settings()

    engine = replay(scene.record())

    assert engine.firing() == []
    assert engine.incidents() == []


def test_an_edit_is_not_blamed_for_the_crash_of_an_app_that_does_not_read_it():
    scene, _ = edit_of_shared_settings()
    crash(scene, 0, scene.neighbour)

    assert_is_its_own_cause(replay(scene.record()), scene.neighbour)


CHANGES = [
    "narrowed_role_or_binding",
    "network_policy_on_client",
    "network_policy_on_server",
    "pod_security_label",
    "node_label",
    "node_taint",
]


def scene_with(change):
    scene = Scene(seed=1)
    return scene, CAUSES[change](scene)


def scene_with_harmless(change):
    """Returns a scene with the same change, and without the steps by which the victim came to feel it."""
    scene, truth = scene_with(change)
    del scene.story[1:]
    if change == "node_taint":
        scene.victim.pod_spec["tolerations"] = [{"operator": "Exists", "effect": "NoExecute"}]
    return scene, truth


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_that_breaks_what_it_applies_to_is_the_root_with_its_writer(change):
    scene, truth = scene_with(change)

    incident = incident_of(replay(scene.record()), scene.victim)

    assert incident.root in truth.subjects()
    blamed = incident.causes[0]
    assert blamed.subject == incident.root
    assert blamed.change.writer == truth.objects[0]["metadata"]["managedFields"][-1]["manager"]


def test_a_deleted_grant_is_the_root_of_its_holders_crash():
    scene, truth = scene_with("deleted_role_or_binding")

    incident = incident_of(replay(scene.record()), scene.victim)

    assert [incident.root] == [incident.causes[0].subject] == truth.subjects()


@pytest.mark.parametrize("change", [*CHANGES, "deleted_role_or_binding"])
def test_the_same_change_with_no_failure_is_quiet(change):
    scene, _ = scene_with_harmless(change)

    engine = replay(scene.record())

    assert engine.firing() == []
    assert engine.incidents() == []


@pytest.mark.parametrize("change", [*CHANGES, "deleted_role_or_binding"])
def test_the_same_change_is_not_blamed_for_an_unrelated_failure(change):
    scene, _ = scene_with_harmless(change)
    crash(scene, 0, scene.neighbour, Failure("memory"))

    assert_is_its_own_cause(replay(scene.record()), scene.neighbour)


@pytest.mark.parametrize("change", ["pod_security_label", "node_label", "node_taint"])
def test_a_change_to_where_pods_may_start_is_not_blamed_for_the_crash_of_a_running_pod(change):
    scene, _ = scene_with_harmless(change)
    crash(scene, 0, scene.victim)

    assert_is_its_own_cause(replay(scene.record()), scene.victim)


@pytest.mark.parametrize("just_released", [False, True])
def test_apps_that_share_an_image_and_fail_for_different_reasons_are_separate_incidents(just_released):
    cluster = Cluster(seed=1)
    apps = [cluster.app(cluster.namespace(), image="docker.io/library/python:3.12.1") for _ in range(3)]
    failures = [
        Failure("crash", "ModuleNotFoundError: No module named 'yaml'"),
        Failure("memory"),
        Failure("probe", "HTTP probe failed with statuscode: 500"),
    ]
    for index, (app, failure) in enumerate(zip(apps, failures, strict=True)):
        app.container["command"] = ["python", "-m", app.name]
        if just_released:
            cluster.plan(-20 * MINUTE + 60 * index, "is released", app.release)
        crash(cluster, 30 * index, app, failure)

    engine = replay(cluster.record())

    for app in apps:
        incident = incident_of(engine, app)
        assert is_of(incident.root, app)
        assert is_of(incident.causes[0].subject, app)
        assert not any(other.name in incident.undo for other in apps if other is not app)
