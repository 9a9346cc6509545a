"""The first sentence says what is lost and for whom, and the figures agree with the cluster and with each other."""

import re

import pytest

from detector.config.loading import load
from detector.engine.engine import Engine
from detector.engine.model.change_log import ChangeType
from detector.observations.facts import Container, Exit, Job, Namespace, Reference, ServicePort
from detector.readers.recordings import read_recording
from tests.engine.incidents.faults import App
from tests.engine.rules.test_lost_workloads import apps
from tests.scenario import DATA, HOUR, LONG_AGO, MINUTE, Scenario

RFC_3339 = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ")


def test_the_title_names_the_victims_and_then_the_cause_and_the_impact_their_team():
    lab = Scenario()
    lab.say(Namespace("maps", "", "uid-maps", LONG_AGO, {"example.com/team": "geo"}))
    db, api = App(lab, "db"), App(lab, "api", "maps", calls="db.shop")
    lab.wait(2 * HOUR)
    db.release(image="db:2")
    db.crash()
    api.crash()
    lab.wait(3 * MINUTE)
    (incident,) = lab.incidents()
    assert incident.summary == "maps/api is down (0 of 2): a pod of shop/db is crash looping, after a release"
    assert incident.impact == "maps/api (0 of 2) and shop/db (0 of 2) are down. Team: geo. It began at 10:00 UTC."
    assert {alert.annotations["advice"][:34] for alert in lab.firing()} == {"Take back the change of 10:00 UTC."}


def test_the_title_follows_a_partial_recovery_and_the_end_tells_the_worst_and_how_long():
    lab = Scenario()
    web = App(lab)
    web.cannot_pull()
    lab.wait(5 * MINUTE)
    web.mend()
    web.fail(Container("main", "web:1", "waiting", False, 0, None, "ErrImagePull"), only=0, phase="Pending")
    lab.wait(4 * MINUTE)
    assert lab.incidents()[0].summary.startswith("shop/web is short of pods (1 of 2 ready): ")
    web.mend()
    lab.wait(5 * MINUTE)
    assert lab.engine.incidents()[0].summary.startswith("shop/web was down (0 of 2)")
    ending = lab.engine.resolved()[-1].annotations
    assert ending["outcome"] == "Resolved after 9 min."
    assert ending["resolved_summary"].startswith("shop/web was down (0 of 2)")


def test_a_dead_node_names_the_workloads_that_it_leaves_short_until_they_have_recovered():
    lab = Scenario()
    web = App(lab, nodes=("node-a", "node-b"))
    lab.node("node-b", ready=False)
    web.fail(only=1)
    lab.wait(2 * MINUTE)
    (alert,) = lab.firing()
    assert alert.annotations["root_summary"] == "shop/web is short of pods (1 of 2 ready): Node node-b is not ready"
    web.mend()
    lab.wait(MINUTE)
    assert lab.firing()[0].annotations["root_summary"] == "Node node-b is not ready"


def test_a_dead_node_is_not_blamed_for_a_workload_that_was_down_already():
    lab = Scenario()
    App(lab, nodes=("node-a", "node-b")).cannot_pull()
    lab.wait(HOUR)
    lab.node("node-b", ready=False)
    lab.wait(2 * MINUTE)
    assert lab.firing("NodeNotReady")[0].annotations["root_summary"] == "Node node-b is not ready"


def test_an_edit_of_a_target_port_is_called_that():
    lab = Scenario()
    App(lab).edit(ports=(ServicePort(80, 8081, "http"),))
    assert lab.engine.changes()[-1].text == "Service shop/web: targetPort 8080 → 8081."


def test_a_failed_job_says_how_its_pod_ended_also_once_that_is_gone():
    lab = Scenario()
    ended = Container("main", "app:1", "terminated", False, 0, exit=Exit(1, "Error", "upstream 503", lab.now, lab.now))
    pod = lab.pod("sync-a", owner=Reference("Job", "sync"), phase="Failed", ready=False, containers=(ended,))
    failed = lab.condition("Failed", True, "BackoffLimitExceeded", "Job has reached the specified backoff limit")
    lab.say(Job("sync", "shop", "uid-job", lab.now, conditions=(failed,)))
    lab.wait(MINUTE)
    lab.delete(pod)
    lab.wait(MINUTE)
    assert lab.incidents()[0].summary == "shop/sync has a failed run: Exit 1: upstream 503"
    assert "backoff limit" in lab.firing()[0].annotations["description"]


def test_failing_nodes_are_told_apart_from_the_healthy_ones():
    lab = Scenario()
    group = {"labels": {"eks.amazonaws.com/nodegroup": "new"}, "os_image": "Linux 2023.9", "kernel": "6.1"}
    for name in ("node-a", "node-b"):
        lab.node(name, os_image="Linux 2023.8", kernel="6.1")
    for ready in (True, False):
        for number in range(3):
            lab.node(f"new-{number}", ready, **group)
        lab.wait(3 * MINUTE)
    assert lab.incidents()[0].probable_cause.endswith("and differ from the healthy ones in the OS Linux 2023.9.")


def test_a_pod_is_preempted_once_and_the_culprit_has_lost_nothing():
    lab = Scenario()
    _, owner = lab.deployment(desired=6)
    pods = [lab.pod(f"web-{number}", owner=owner) for number in range(6)]
    for pod in (*pods, *pods[:3]):
        lab.event(pod, "Preempted", "Preempted by jobs/urgent on node node-a", False)
        lab.wait(2)
    (incident,) = lab.incidents()
    assert "preempted 6 pods" in incident.summary
    assert "urgent" not in incident.impact


def test_an_incident_begins_with_the_first_of_its_deletions():
    lab = Scenario()
    began = lab.now
    for deployment in apps(lab):
        lab.delete(deployment)
        lab.wait(15)
    lab.wait(2 * MINUTE)
    assert lab.incidents()[0].began == began


def moments_of(recording):
    """Yields the engine at each half minute of a recording."""
    engine, due = Engine("lab", load(None, {}, {}, []), keep_history=True), 0.0
    for observation in read_recording(recording):
        engine.observe(observation)
        if engine.now >= due:
            due = engine.now + 30
            yield engine


def assert_figures_agree(engine, incident, alerts):
    sentences = incident.summary, incident.impact, incident.recent_change, incident.certainty
    assert not RFC_3339.search(" ".join(sentences))
    for ready, wanted in re.findall(r"\((\d+) of (\d+)(?: ready)?\)", f"{incident.summary} {incident.impact}"):
        assert int(ready) < int(wanted)
    for name, counts in re.findall(r"(\S+) is (?:down|short of pods) (\(.*?\))", incident.summary):
        assert re.search(rf"{re.escape(name)}( is down| is short of pods)? {re.escape(counts)}", incident.impact)
    subjects = {alert.subject for alert in alerts}
    for namespace, name in re.findall(r"([\w-]+)/([\w.-]+) (?:is down |is short of pods )?\(\d", incident.impact):
        has_an_alert = any((each.namespace, each.name) == (namespace, name) for each in subjects)
        assert has_an_alert or any(each.kind == "Node" for each in subjects)
    for alert in alerts:
        assert len(alert.annotations["objects"].split(", ")) <= alert.affected + 1  # the subject may be among them
    if incident.began is not None:
        assert incident.began <= min(alert.starts_at or engine.now for alert in alerts)
        removed = [each for each in incident.changes if each.type == ChangeType.DELETED and each.subject in subjects]
        assert all(incident.began <= each.time + 1 for each in removed)


@pytest.mark.parametrize("recording", sorted(DATA.glob("*.jsonl.gz")), ids=lambda path: path.name)
def test_the_figures_of_every_firing_incident_agree(recording):
    checked = 0
    for engine in moments_of(recording):
        alerts = [*engine.firing(), *engine.pending(), *engine.resolved()]
        for incident in (each for each in engine.incidents() if each.firing):
            ids = incident.id, *incident.merged
            assert_figures_agree(engine, incident, [each for each in alerts if each.labels["incident"] in ids])
            checked += 1
    assert checked
