"""Planned work holds back what it clearly causes, until it ends, and nothing else."""

import pytest
from msgspec.structs import replace

from detector.engine.base import words
from detector.engine.engine import Engine
from detector.engine.model.planned_work import PLANNED_UNTIL
from detector.observations.facts import ConfigMap, CustomResource, Heartbeat, Namespace, Reference, Spec
from tests.engine.incidents.faults import App, calling, crash_after_two_dependencies, one, roots
from tests.engine.incidents.test_restores import Restarting
from tests.scenario import DAY, HOUR, LONG_AGO, MINUTE, Scenario, settings_of


def until(lab, seconds=HOUR):
    return {PLANNED_UNTIL: words.moment(lab.now + seconds)}


def plan(app, annotations):
    app.deployment = app.lab.change(app.deployment, annotations=annotations)


def plan_namespace(lab, name, seconds=HOUR):
    return lab.say(Namespace(name, "", f"uid-{name}", LONG_AGO, annotations=until(lab, seconds)))


def database_and_client(lab=None):
    lab = lab or Scenario()
    db, api = App(lab, "db", "data", nodes=("node-b", "node-b")), App(lab, "api", calls="db.data.svc")
    lab.wait(2 * HOUR)
    return lab, db, api


def take_down(db, api, how=App.crash):
    how(db)
    db.lab.wait(20)
    api.crash()
    db.lab.wait(10 * MINUTE)


def paged(lab):
    return {alert.labels["name"] for alert in lab.ever()}


def expected(lab):
    return {alert.labels["name"] for alert in lab.engine.pending() if alert.expected}


def scale_to_zero(app):
    app.scale(0)


def delete(app):
    app.lab.delete(app.deployment)
    app.stop_pods()


@pytest.mark.parametrize("scenario", [Scenario, Restarting])
@pytest.mark.parametrize("how", [App.crash, App.fail, scale_to_zero, delete])
@pytest.mark.parametrize("on", ["workload", "namespace"])
def test_work_holds_back_its_clients_until_the_very_end(scenario, how, on):
    lab, db, api = database_and_client(scenario())
    end = lab.now + HOUR
    plan(db, until(lab)) if on == "workload" else plan_namespace(lab, "data")
    take_down(db, api, how)
    lab.wait(end - lab.now - 1)
    assert not lab.ever()
    (incident,) = [each for each in lab.engine.incidents() if each.pending]
    assert (incident.root.name, incident.expected.until) == ("db", end)

    lab.wait(5)
    alert = one(lab, "PodCrashLooping", "api")
    assert alert.starts_at == end
    assert "It has outlasted the planned work on" in alert.annotations["probable_cause"]
    assert [alert.labels[f"root_{part}"] for part in ("kind", "namespace", "name")] == ["Deployment", "data", "db"]
    assert roots(lab) == ["Deployment/db"]
    assert not lab.engine.planned_work()


@pytest.mark.parametrize("ended_by", ["removal", "the present time", "a mistake"])
def test_work_that_is_ended_early_pages_at_once(ended_by):
    lab, db, api = database_and_client()
    plan(db, until(lab))
    take_down(db, api, scale_to_zero)
    plan(db, {"removal": None, "the present time": until(lab, 0), "a mistake": {PLANNED_UNTIL: "6pm"}}[ended_by])
    lab.wait(1)
    assert "api" in paged(lab)


def test_work_can_be_extended_and_a_copy_on_a_replica_set_does_not_prolong_it():
    lab, db, api = database_and_client()
    plan(db, until(lab, 15 * MINUTE))
    take_down(db, api)
    plan(db, until(lab))
    lab.change(lab.engine.model.objects.rows["ReplicaSet/data/db-5d8f7b69c4"].state, annotations=until(lab))
    lab.wait(30 * MINUTE)
    assert not lab.ever()
    plan(db, None)
    lab.wait(1)
    assert paged(lab) == {"db", "api"}


@pytest.mark.parametrize("how", [App.crash, scale_to_zero])
@pytest.mark.parametrize("recovers", [True, False])
def test_a_client_has_time_to_recover_once_the_database_is_back(how, recovers):
    lab, db, api = database_and_client()
    plan(db, until(lab, 2 * HOUR))
    take_down(db, api, how)
    db.scale(2)
    db.mend()
    lab.wait(5 * MINUTE)
    assert not lab.ever()
    if recovers:
        api.mend()
    lab.wait(20 * MINUTE)
    assert paged(lab) == (set() if recovers else {"api"})
    assert roots(lab) == ([] if recovers else ["Deployment/api"])


def start_slowly(db):
    lab, owner = db.lab, Reference("ReplicaSet", "db-5d8f7b69c4")
    db.stop_pods()
    db.deployment = lab.change(db.deployment, desired=2)
    db.pods = [lab.pod(f"db-{lab.uid()}", "data", owner=owner, labels={"app": "db"}, ready=False) for _ in range(2)]
    db.fail()


@pytest.mark.parametrize("stages", [(scale_to_zero, start_slowly, App.crash), (App.crash, scale_to_zero, start_slowly)])
def test_an_outage_that_changes_its_form_is_held_throughout_and_is_one_incident_at_the_end(stages):
    lab, db, api = database_and_client()
    plan(db, until(lab, DAY))
    take_down(db, api, stages[0])
    for stage in stages[1:]:
        lab.wait(25 * MINUTE)
        stage(db)
    lab.wait(25 * MINUTE)
    assert not lab.ever()
    plan(db, None)
    lab.wait(30 * MINUTE)
    assert paged(lab) == {"db", "api"}
    assert len({alert.labels["incident"] for alert in lab.ever()}) == 1


def test_a_service_that_is_first_to_show_the_work_is_covered_with_its_workload():
    lab, db, api = database_and_client()
    plan(db, until(lab))
    db.stop_pods()
    api.crash()
    lab.wait(MINUTE)
    assert (paged(lab), expected(lab)) == (set(), {"api", "db"})


@pytest.mark.parametrize("scenario", [Scenario, Restarting])
@pytest.mark.parametrize("cause_shows", [True, False])
def test_a_client_that_is_ready_first_waits_briefly_for_its_cause(scenario, cause_shows):
    lab, db, api = database_and_client(scenario())
    plan(db, until(lab))
    api.crash()
    lab.wait(40)
    assert not lab.ever()
    if cause_shows:
        db.fail()
    lab.wait(85)
    assert paged(lab) == (set() if cause_shows else {"api"})


def test_a_stranger_to_the_work_does_not_wait():
    lab, db, _ = database_and_client()
    plan(db, until(lab))
    App(lab, "mail").crash()
    lab.wait(5)
    assert paged(lab) == {"mail"}


def test_a_team_cannot_hide_what_another_does_to_it():
    lab, db, api = database_and_client()
    plan_namespace(lab, "shop")
    take_down(db, api)
    assert paged(lab) == {"db", "api"}


def test_a_team_cannot_hide_a_registry_that_is_down():
    lab, db, _ = database_and_client()
    plan_namespace(lab, "data")
    db.cannot_pull("dial tcp 10.0.0.1:443: i/o timeout")
    lab.wait(10 * MINUTE)
    assert lab.firing("ImagePullFailing")


def test_a_team_cannot_hide_a_cluster_that_has_no_room():
    lab = Scenario()
    plan_namespace(lab, "shop")
    refusal = lab.condition("PodScheduled", False, "Unschedulable", "0/2 nodes are available: 2 Insufficient cpu.")
    lab.pod(node="", phase="Pending", ready=None, scheduled=None, containers=(), unscheduled=refusal)
    lab.wait(30 * MINUTE)
    assert lab.firing("PodUnschedulable")


def test_a_node_that_dies_under_the_work_pages_with_its_victims():
    lab, db, api = database_and_client()
    plan_namespace(lab, "data")
    lab.node("node-b", ready=False)
    take_down(db, api, App.fail)
    assert paged(lab) == {"node-b", "db", "api"}


def test_a_held_client_pages_when_another_cause_takes_over():
    lab, db, api = database_and_client()
    plan(db, until(lab))
    db.fail()
    api.fail()
    lab.wait(10 * MINUTE)
    assert "api" in expected(lab)
    lab.node("node-a", ready=False)
    lab.wait(5 * MINUTE)
    assert "node-a" in paged(lab)
    assert "db" not in paged(lab)


def test_a_client_is_given_no_time_to_recover_once_something_else_may_be_its_cause():
    lab, db, api = database_and_client()
    cache = App(lab, "cache")
    api.set_variables(*calling("db.data.svc"), replace(calling("cache")[0], name="CACHE"))
    lab.wait(3 * HOUR)
    plan(db, until(lab))
    db.scale(0)
    api.crash()
    lab.wait(10)
    db.scale(2)
    lab.wait(10)
    assert expected(lab) == {"api"}
    cache.crash()
    lab.wait(20)
    assert "api" in paged(lab)


def test_a_node_does_not_excuse_pods_that_fail_on_another():
    lab = Scenario()
    app = App(lab, nodes=("node-a", "node-b"))
    lab.node("node-b", ready=False, annotations=until(lab))
    app.fail()
    lab.wait(20 * MINUTE)
    assert paged(lab) == {"web"}


def test_the_root_in_the_labels_stays_when_the_diagnosis_changes():
    lab, db, api = database_and_client()
    api.crash()
    lab.wait(20)
    before = one(lab, "PodCrashLooping")
    db.fail()
    lab.wait(10 * MINUTE)
    after = one(lab, "PodCrashLooping")
    assert (before.labels["root_name"], after.annotations["root"]) == ("api", "Deployment data/db")
    assert after.labels == before.labels
    assert not lab.engine.resolved()


def test_a_client_with_two_possible_causes_pages():
    lab = Scenario()
    say = lab.say

    def annotating_db(fact, deleted=False):
        is_db = (fact.kind, getattr(fact, "name", "")) == ("Deployment", "db")
        return say(replace(fact, annotations=annotations) if is_db else fact, deleted)

    annotations, lab.say = until(lab, DAY), annotating_db
    crash_after_two_dependencies(lab, seconds_apart=5)
    assert one(lab, "PodCrashLooping", "api").annotations["confidence"] == "unsure"
    assert (paged(lab), expected(lab)) == ({"api", "cache"}, {"db"})


def test_what_was_paging_goes_on_with_its_later_symptoms():
    lab, db, api = database_and_client()
    db.crash()
    lab.wait(MINUTE)
    before = one(lab, "PodCrashLooping")
    plan(db, until(lab))
    api.crash()
    lab.wait(10 * MINUTE)
    assert one(lab, "PodCrashLooping", "db").labels == before.labels
    assert one(lab, "PodCrashLooping", "api").labels["incident"] == before.labels["incident"]
    assert not lab.engine.resolved()
    assert not expected(lab)


def test_work_on_a_node_holds_back_its_workloads_and_their_clients():
    lab, db, api = database_and_client()
    lab.node("node-b", annotations=(annotations := until(lab)))
    lab.node("node-b", ready=False, annotations=annotations)
    take_down(db, api, App.fail)
    assert (paged(lab), expected(lab)) == (set(), {"node-b", "db", "api"})
    lab.wait(HOUR)
    assert roots(lab) == ["Node/node-b"]


@pytest.mark.parametrize("stranger", [None, "n-4"])
def test_nodes_that_are_taken_down_together_are_held_but_not_one_that_dies_with_them(stranger):
    lab = Scenario()
    announced = {f"n-{number}": until(lab) for number in range(4)} | ({stranger: None} if stranger else {})
    for number in range(20):
        lab.node(f"well-{number}")
    for ready in (True, False):
        for name, annotations in announced.items():
            lab.node(name, ready, annotations=annotations)
        lab.wait(10 * MINUTE)
    assert paged(lab) == {stranger} - {None}
    assert len(expected(lab)) == 4


@pytest.mark.parametrize("stranger", [False, True])
def test_stopping_a_whole_namespace_is_no_mass_removal_unless_others_go_too(stranger):
    lab = Scenario()
    apps = [App(lab, f"part-{number}", "data") for number in range(6)] + [App(lab, "mail")] * stranger
    App(lab, "front", calls="part-0.data.svc")  # what nobody needs may be stopped without a plan
    plan_namespace(lab, "data")
    lab.wait(MINUTE)
    for app in apps:
        app.scale(0)
    lab.wait(10 * MINUTE)
    assert bool(lab.firing("WorkloadsRemoved")) == stranger


@pytest.mark.parametrize("on", ["owner", "workload"])
def test_an_operators_resource_and_its_workload_are_one(on):
    lab, db, api = database_and_client()
    owner = lab.say(CustomResource("main", "data", "uid-main", LONG_AGO, of="Postgres", group="example.com"))
    db.deployment = lab.change(db.deployment, owner=Reference("Postgres", "main", group="example.com"))
    lab.change(owner, annotations=until(lab)) if on == "owner" else plan(db, until(lab))
    take_down(db, api)
    assert not lab.ever()
    assert "api" in expected(lab)


def test_an_object_that_is_made_anew_keeps_its_work_until_that_is_ended():
    lab, db, api = database_and_client()
    plan(db, until(lab))
    take_down(db, api, delete)
    db.deployment = lab.change(db.deployment, uid=lab.uid(), annotations=None, desired=0, ready=0)
    lab.wait(20 * MINUTE)
    assert not lab.ever()
    plan(db, until(lab, 0))
    lab.wait(1)
    assert "api" in paged(lab)


@pytest.mark.parametrize(
    "value", ["", "true", "2h", "2027-01-15T18:00:00", "2027-02-30T00:00:00Z", "9999-12-31T23:59:59Z"]
)
def test_a_bad_end_holds_nothing_back_and_is_told(value, caplog):
    lab, db, api = database_and_client()
    plan(db, {PLANNED_UNTIL: value})
    take_down(db, api)
    (work,) = lab.engine.planned_work()
    assert work.until is None
    assert f'holds nothing back: "{value}"' in one(lab, "PodCrashLooping", "api").annotations["probable_cause"]
    assert caplog.messages.count("planned work is refused") == 1


def test_an_end_that_was_too_distant_does_not_come_into_force_later():
    lab, db, api = database_and_client(Restarting())
    plan(db, until(lab, 7 * DAY + 2 * HOUR))
    lab.wait(4 * HOUR)
    take_down(db, api)
    assert paged(lab) == {"db", "api"}


def test_the_end_is_a_time_of_day_and_does_not_move_with_the_clock():
    lab, db, api = database_and_client()
    plan(db, until(lab))
    take_down(db, api)
    lab.now += 2 * HOUR
    lab.say(Heartbeat(clock_step=2 * HOUR))
    lab.wait(MINUTE)
    assert paged(lab) == {"db", "api"}


def test_an_annotation_that_an_earlier_release_stored_is_read():
    lab, db, api = database_and_client()
    plan(db, until(lab))
    chunks = [chunk for chunk in lab.engine.checkpoint(whole=True) if b"planned-work" not in chunk]
    lab.engine = Engine("lab", settings_of(), chunks, keep_history=True)
    take_down(db, api)
    assert not lab.ever()


def test_a_cause_outside_the_work_that_is_heard_of_late_is_found_when_the_client_is_ready():
    patient = {"namespaces": ["data"], "rules": {"WorkloadUnavailable": {"after": "1h"}}}
    lab, db, api = database_and_client(Scenario(overrides=[patient]))
    settings = lab.say(ConfigMap("tuning", "data", lab.uid(), LONG_AGO, spec=Spec(digests={"key a": 1}, key_id="k")))
    template = replace(db.deployment.template, config_maps=("tuning",))
    db.deployment = lab.change(db.deployment, uid=lab.uid(), template=template, annotations=until(lab, DAY))
    lab.wait(2 * HOUR)
    db.fail()
    api.fail()
    lab.wait(20)
    assert expected(lab) == {"db", "api"}
    lab.change(settings, spec=Spec(digests={"key a": 2}, key_id="k"))
    lab.wait(10 * MINUTE)
    assert "api" in paged(lab)


def test_a_later_fault_of_a_client_pages_and_is_not_blamed_for_the_outage_that_was_there():
    lab, db, api = database_and_client()
    plan(db, until(lab))
    take_down(db, api, scale_to_zero)
    lab.waiting_pod("ErrImagePull", "not found", name="api-new", owner=api.pods[0].owner, labels={"app": "api"})
    lab.wait(15 * MINUTE)
    assert [alert.labels["alertname"] for alert in lab.ever()] == ["ImagePullFailing"]
