"""New trouble always notifies, a cause stays true, and incidents with one root are one."""

import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from detector.engine.base.findings import Finding, Suspect
from detector.observations.facts import Condition, Job, PersistentVolumeClaim, Reference
from tests.engine.incidents.faults import App, crashing, ids, one, roots, strand
from tests.scenario import HOUR, MINUTE, Scenario


def test_a_node_that_dies_under_an_older_crash_loop_opens_its_own_incident():
    lab = Scenario()
    App(lab, nodes=("node-b", "node-b")).crash()
    lab.wait(3 * MINUTE)
    silenced = ids(lab)
    lab.node("node-b", ready=False)
    lab.wait(10 * MINUTE)
    assert ids(lab, kind="Node").isdisjoint(silenced)
    assert ids(lab, name="web") == silenced


def test_workloads_that_alert_before_their_node_become_one_incident_under_the_oldest_id():
    lab = Scenario(rules={"PodStuckTerminating": {"after": "0s"}})
    for number in range(5):
        strand(lab, f"web-{number}", "node-b")()
        lab.wait(2)
    lab.wait(35)
    sent = [alert.labels for alert in lab.firing()]
    assert len(ids(lab)) == 5

    lab.node("node-b", ready=False)
    lab.wait(6 * MINUTE)

    (incident,) = lab.engine.incidents()
    assert incident.root.name == "node-b"
    assert [incident.id, *incident.merged] == [labels["incident"] for labels in sent]
    assert [alert.labels for alert in lab.firing("PodStuckTerminating")] == sent
    assert ids(lab, alertname="NodeNotReady") == ids(lab, alertname="WorkloadUnavailable") == {incident.id}
    assert incident.firing == 11


def test_a_merged_incident_is_remembered_once():
    lab = Scenario()
    apps = [App(lab, f"web-{number}", nodes=("node-b", "node-a")) for number in range(3)]
    for app in apps:
        app.crash(only=0)
        lab.wait(MINUTE)
    for app in apps:
        app.mend()
    lab.wait(10 * MINUTE)
    (closed,) = lab.engine.incidents()
    assert (closed.root.name, len(closed.merged), closed.closed is not None) == ("node-b", 1, True)


def test_a_symptom_keeps_its_cause_while_it_recovers_and_is_traced_again_if_it_goes_on():
    lab = Scenario()
    database, client = App(lab, "db"), App(lab, "api", calls="db")
    database.cannot_pull()
    client.crash()
    lab.wait(6 * MINUTE)
    labels = one(lab, "PodCrashLooping").labels

    database.mend()
    lab.wait(10 * MINUTE)
    assert roots(lab) == ["Deployment/db"]
    assert "cannot pull image" in one(lab, "PodCrashLooping").annotations["probable_cause"]

    lab.wait(4 * MINUTE)
    assert roots(lab) == ["Deployment/api"]
    alert = one(lab, "PodCrashLooping")
    assert alert.labels["incident"] != labels["incident"]  # a silence for the database does not cover it
    assert alert.annotations["root"] == "Deployment shop/api"
    assert "cannot pull image" not in alert.annotations["probable_cause"]

    client.mend()
    lab.wait(5 * MINUTE)
    assert [closed.root.name for closed in lab.engine.incidents()] == ["api", "db"]


@pytest.mark.parametrize(("well_for", "is_the_same"), [(3 * MINUTE, True), (8 * MINUTE, False)])
def test_a_root_that_comes_back_is_the_same_outage_only_if_it_does_so_at_once(well_for, is_the_same):
    lab = Scenario()
    database, client = App(lab, "db"), App(lab, "api", calls="db")
    database.cannot_pull()
    client.crash()
    lab.wait(3 * MINUTE)
    first = ids(lab)
    database.mend()
    lab.wait(well_for)
    database.cannot_pull()
    lab.wait(3 * MINUTE)
    assert (ids(lab, alertname="ImagePullFailing") == first) == is_the_same


def test_a_second_trouble_of_one_object_is_new_trouble():
    lab = Scenario()
    app = App(lab)
    app.cannot_pull()
    lab.wait(6 * MINUTE)
    silenced = ids(lab)
    app.fail(crashing(lab), phase="Running")
    lab.wait(MINUTE)
    assert ids(lab, alertname="PodCrashLooping").isdisjoint(silenced)


def test_two_troubles_of_one_object_at_one_moment_have_two_ids():
    lab = Scenario()
    app = App(lab)
    app._pause = 0
    app.crash(only=0)
    lab.terminate(app.pods[1], grace=0, finalizers=("example.com/hold",))
    lab.wait(3 * MINUTE)
    assert ids(lab, alertname="PodCrashLooping") != ids(lab, alertname="PodStuckTerminating")


def test_a_hint_does_not_keep_an_incident_open():
    lab = Scenario()
    database, client = App(lab, "db"), App(lab, "api", calls="db")
    database.scale(0)
    lab.wait(70 * MINUTE)  # after which that is taken as meant
    client.crash()
    lab.wait(2 * MINUTE)
    (incident,) = lab.incidents()
    assert incident.hints == 1

    client.mend()
    lab.wait(5 * MINUTE)
    closed, _, of_hints = lab.engine.incidents()
    assert (closed.id, closed.closed is not None) == (incident.id, True)
    assert (of_hints.firing, of_hints.pending, of_hints.hints, of_hints.closed) == (0, 0, 1, None)
    assert [hint.labels["incident"] for hint in lab.engine.hints()] == [of_hints.id]


def test_incidents_of_hints_alone_have_the_most_recently_changed_first():
    lab = Scenario()
    apps = [App(lab, name) for name in ("a", "b", "c")]
    for app in (apps[1], apps[2], apps[0]):
        app.scale(0)
        lab.wait(MINUTE)
    assert [incident.root.name for incident in lab.engine.incidents()] == ["a", "c", "b"]


def test_the_most_urgent_incident_comes_first():
    lab = Scenario()
    lab.waiting_pod("ErrImagePull", "manifest unknown", name="old")
    lab.wait(MINUTE)
    App(lab, "large").crash()
    App(lab, "vital", "kube-system").crash()
    lab.wait(3 * MINUTE)
    lab.waiting_pod("CreateContainerConfigError", name="pending")
    lab.wait(10)
    assert [incident.root.name for incident in lab.engine.incidents()] == ["vital", "large", "old", "pending"]


def crash(lab, app):
    app.crash()


def run_out_of_memory(lab, app):
    app.crash(reason="OOMKilled")


def wrong_tag(lab, app):
    app.release(image=f"{app.name}:typo")
    app.cannot_pull()


def wrong_selector(lab, app):
    app.edit(selector={"app": "nothing"})


def held_by_finalizer(lab, app):
    lab.terminate(lab.pod(f"{app.name}-shell", node="node-a"), finalizers=("example.com/hold",))


def failed_job(lab, app):
    failed = (Condition("Failed", "True", lab.now),)
    lab.say(Job(f"{app.name}-1", "shop", lab.uid(), lab.now, owner=Reference("CronJob", app.name), conditions=failed))


def missing_class(lab, app):
    lab.say(PersistentVolumeClaim(app.name, "shop", lab.uid(), lab.now, phase="Pending", storage_class=app.name))


def dead_node(lab, app):
    lab.node(f"node-{app.name}", ready=False)


def full_disk(lab, app):
    """Under the other fault's pods."""
    lab.node("node-a", more=(lab.condition("DiskPressure", True),))


FAULTS = [crash, run_out_of_memory, wrong_tag, wrong_selector, held_by_finalizer, failed_job, missing_class, dead_node]


@pytest.mark.slow
@settings(max_examples=120)
@given(
    st.sampled_from([*FAULTS, full_disk]),
    st.sampled_from(FAULTS),
    st.sampled_from([0, 5, 45, 200, HOUR]),
    st.booleans(),
)
def test_unrelated_faults_never_share_an_incident(fault, other, apart, is_swapped):
    """They share a namespace, a node and often a moment."""
    lab = Scenario()
    steps = [(fault, App(lab, "one")), (other, App(lab, "two"))]
    lab.wait(MINUTE)
    for inject, app in reversed(steps) if is_swapped else steps:
        inject(lab, app)
        lab.wait(apart)
    lab.wait(7 * MINUTE)

    by_fault = {True: set(), False: set()}
    for alert in lab.ever():
        by_fault["two" in alert.labels["name"]].add(alert.labels["incident"])
    assert [len(each) for each in by_fault.values()] == [1, 1]
    assert not any(itertools.chain.from_iterable(incident.merged for incident in lab.engine.incidents()))
    assert by_fault[True].isdisjoint(by_fault[False])


def test_a_pending_alert_drops_a_cause_that_has_passed_at_once():
    lab = Scenario()
    strand(lab, "web", "node-b")()
    lab.node("node-b", ready=False)
    lab.wait(30)
    lab.node("node-b")
    lab.wait(3 * MINUTE)
    assert one(lab, "PodStuckTerminating").annotations["root"] == "Deployment shop/web"
    assert roots(lab) == ["Deployment/web"]


def test_a_pending_alert_that_finds_its_own_cause_leaves_the_incident_as_it_was():
    lab = Scenario()
    app = App(lab, nodes=("node-b", "node-b"))
    lab.node("node-b", ready=False)
    app.fail()
    lab.wait(2 * MINUTE)
    app.cannot_pull()
    lab.wait(4 * MINUTE)
    assert roots(lab) == ["Deployment/web", "Node/node-b"]
    assert ids(lab, alertname="WorkloadUnavailable") == ids(lab, alertname="ImagePullFailing")


def test_one_symptom_that_goes_on_does_not_take_the_incident_from_a_root_that_still_fails():
    lab = Scenario()
    database, client = App(lab, "db"), App(lab, "api", calls="db")
    database.crash()
    client.crash()
    lab.wait(2 * MINUTE)
    client.release(variables=())  # it no longer calls the database, and crashes all the same
    client.fail(crashing(lab, reason="Unknown"), node="node-b")
    lab.wait(12 * MINUTE)
    assert one(lab, "PodCrashLooping", "api").annotations["root"] == "Deployment shop/api"
    assert "Deployment/db" in roots(lab)


def test_what_happened_once_keeps_its_cause_for_good():
    lab = Scenario()
    pod = lab.pod(node="node-b", priority_class="system-node-critical")
    lab.node("node-b", more=(lab.condition("MemoryPressure", True),))
    lab.change(pod, phase="Failed", reason="Evicted", ready=False)
    lab.wait(MINUTE)
    lab.node("node-b", more=(lab.condition("MemoryPressure", False),))
    lab.wait(12 * MINUTE)
    assert roots(lab) == ["Node/node-b"]


def test_a_symptom_whose_way_runs_through_a_pending_alert_waits_before_it_follows():
    lab = Scenario()
    database, client = App(lab, "db"), App(lab, "api", calls="db")
    database.cannot_pull()
    client.crash()
    lab.wait(30)
    database.pods = [lab.mend(pod) for pod in database.pods]  # its endpoints lag behind
    lab.change(database.deployment, ready=2, conditions=(lab.condition("Available", True),))
    lab.wait(30)
    assert one(lab, "PodCrashLooping").annotations["root"] == "Deployment shop/db"


def test_an_incident_keeps_its_id_from_the_moment_that_it_is_pending():
    lab = Scenario()
    app = App(lab)
    app.fail()
    (pending,) = lab.engine.incidents()
    app.crash()
    assert ids(lab) == {pending.id}


def test_a_pending_incident_keeps_its_id_when_one_alert_gives_way_to_another():
    lab = Scenario()
    pod = lab.waiting_pod("ErrImagePull", "manifest unknown")
    lab.wait(10)
    (pending,) = lab.engine.incidents()
    lab.change(pod, phase="Running", containers=(crashing(lab),))
    lab.wait(10)
    assert ids(lab) == {pending.id}
    assert lab.incidents()[0].summary == "Pod shop/app is crash looping"


def test_an_id_that_was_sent_is_not_handed_to_other_trouble():
    lab = Scenario(hold="0s")
    pod = lab.waiting_pod("ErrImagePull", "manifest unknown")
    lab.wait(3 * MINUTE)
    sent = ids(lab)
    lab.change(pod, phase="Running", containers=(crashing(lab),))
    lab.wait(MINUTE)
    assert ids(lab).isdisjoint(sent)


def test_a_pending_incident_is_not_handed_on_while_it_has_another_alert():
    lab = Scenario()
    app = App(lab)
    app.cannot_pull()
    (pending,) = lab.engine.incidents()
    lab.change(app.deployment, conditions=(lab.condition("Available", True),))
    lab.terminate(lab.pod("web-old", owner=app.pods[0].owner), grace=0, finalizers=("example.com/hold",))
    lab.wait(3 * MINUTE)
    assert ids(lab, alertname="ImagePullFailing") == {pending.id} != ids(lab, alertname="PodStuckTerminating")


def test_an_incident_that_has_paged_keeps_its_id_over_an_older_one_of_learned_alerts():
    lab = Scenario(rules={"PodStuckTerminating": {"after": "0s"}})
    found = Finding(
        "is noisy", lab.now, until=lab.now + HOUR, suspects=(Suspect("Node//node-b", "has its events from"),)
    )
    lab.engine.evaluator.report("EventRateAnomaly", "Namespace//shop", found)
    strand(lab, "web", "node-b")()
    lab.wait(40)
    paged = ids(lab, alertname="PodStuckTerminating")
    lab.node("node-b", ready=False)
    lab.wait(2 * MINUTE)
    (incident,) = lab.engine.incidents()
    assert ({incident.id}, set(incident.merged)) == (paged, ids(lab, alertname="EventRateAnomaly"))


def test_a_shared_root_opens_a_new_incident_after_an_hour_without_a_new_victim():
    lab = Scenario()

    def refuse(name):
        refused = lab.condition("ReplicaFailure", True, "FailedCreate", "exceeded quota: pods, requested: pods=1")
        lab.deployment(name, conditions=(refused,))

    for name, pause in (("a", 40 * MINUTE), ("b", 2 * HOUR), ("c", 10 * MINUTE)):
        refuse(name)
        lab.wait(1)
        lab.engine.advance(lab.now + pause)
        lab.now += pause
        lab.wait(MINUTE)
    assert ids(lab, name="a") == ids(lab, name="b") != ids(lab, name="c")
