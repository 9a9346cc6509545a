"""`explain` leads with the incident that an object is part of, and never calls such an object well or unknown."""

import re

import click
import pytest

from detector.config.loading import load
from detector.engine.engine import Engine
from detector.engine.explanation.explain import explain, most_telling
from detector.engine.explanation.model import ExplainResponse, Question
from detector.engine.output import Subject
from detector.readers.recordings import read_recording
from detector.reports import explanation as report
from detector.reports import html
from tests.engine.explanation.test_explanation import ask, bad_image
from tests.engine.explanation.test_why import database_fails_after_its_client, lacking_a_secret
from tests.engine.incidents.faults import App
from tests.engine.rules.test_removals import delete, workloads
from tests.scenario import DATA, DRILL, HOUR, MINUTE, ROOT, Scenario

RECORDINGS = [ROOT / "examples" / "drill.jsonl.gz", DRILL, *DATA.glob("golden/*/recording.jsonl.gz")]
RECORDINGS = list({path.read_bytes(): path for path in sorted(RECORDINGS)}.values())  # some releases share one
DENIALS = ("No rule finds anything wrong", "Nothing is known", "in no open incident")
# A quoted value, such as an annotation's, is the cluster's own.
RFC_3339 = re.compile(r"(?:at|since|until|before|as of|^) ?\d{4}-\d\d-\d\dT\d\d:\d\d", re.MULTILINE)


def named_by(engine, incident):
    """Returns what a reader of the incident and its alerts may ask about, from their public fields alone."""
    alerts = [alert for alert in engine.firing() if alert.labels["incident"] in (incident.id, *incident.merged)]
    subjects = {incident.root, Subject("Cluster", "", engine.cluster)}
    subjects.update(each.subject for each in (*alerts, *incident.chain, *incident.changes, *incident.causes))
    subjects.update(Subject("Namespace", name, name) for name in incident.namespaces)
    subjects.update(Subject("Node", "", alert.labels["node"]) for alert in alerts if "node" in alert.labels)
    for alert in alerts:
        objects = (each.partition("/") for each in alert.annotations["objects"].split(", ") if each)
        subjects.update(Subject(kind, "", name) for kind, _, name in objects)
    return subjects


def check_what_is_named(engine, incident):
    """Asks about each object as a user would, and returns the parts that they were said to have."""
    roles, firing = set(), {each.id: each for each in engine.incidents() if each.firing}
    for subject in named_by(engine, incident):
        kind = f"{subject.kind}.{subject.group}" if subject.group else subject.kind
        question = Question.parse(f"{kind}/{subject.name}", subject.namespace)
        namesakes = most_telling(explain([engine], question))
        explanation = max(namesakes, key=lambda each: incident.id in [part.id for part in each.incidents])
        shown = click.unstyle(report.render(ExplainResponse(explanations=(explanation,)), verbose=True))
        assert explanation.incidents, shown
        assert explanation.answer.startswith(firing[explanation.incidents[0].id].summary.rstrip(",;:")), shown
        assert not any(denial in shown for denial in DENIALS), shown
        assert not RFC_3339.search(shown), shown
        own = [each.role for each in explanation.incidents if each.id == incident.id]
        assert own or "`detector incidents` lists them all" in shown, shown
        if subject == incident.root:
            assert own in (["root"], []), shown
        roles.update(own)
    return roles


@pytest.mark.parametrize("path", RECORDINGS, ids=lambda path: path.parent.name)
def test_all_that_a_firing_incident_names_is_explained_by_it(path):
    engine, checked, roles, second = Engine("lab", load(None, {}, {}, [])), set(), set(), 0
    for observation in read_recording(path):
        engine.observe(observation)
        if int(engine.now) == second:
            continue
        second = int(engine.now)
        for incident in engine.incidents() if engine.take_changes() else ():
            if incident.firing and (shape := (incident.id, incident.root, incident.firing)) not in checked:
                checked.add(shape)
                roles |= check_what_is_named(engine, incident)
    assert {"root", "holder"} <= roles


def part_of(lab, target):
    explanation = ask(lab, target)
    (incident,) = explanation.incidents
    assert explanation.answer.startswith(incident.title)
    assert incident.text in explanation.answer
    return incident.role


def test_each_object_is_told_its_own_part_and_a_stranger_none():
    lab = Scenario()
    db, api, _ = App(lab, "db"), App(lab, "api", calls="db"), App(lab, "other")
    lab.wait(120 * MINUTE)
    db.crash()
    lab.wait(20)
    api.crash()
    lab.wait(6 * MINUTE)
    pod = next(key for key in lab.engine.model.objects.rows if key.startswith("Pod/shop/api"))
    expected = {
        "deploy/db": "root",
        "deploy/api": "victim",
        pod: "victim",
        f"node/{lab.engine.model.objects.get(pod).state.node}": "holder",
        "ns/shop": "holder",
        "cluster/lab": "holder",
    }
    assert {target: part_of(lab, target) for target in expected} == expected
    assert ask(lab, "deploy/other").answer == "No rule finds anything wrong."
    db.mend()
    api.mend()
    lab.wait(30 * MINUTE)
    assert [target for target in expected if ask(lab, target).incidents] == []


def test_what_was_ruled_out_is_led_by_its_own_incident_and_not_called_the_cause_of_the_other():
    lab = database_fails_after_its_client()
    own, other = ask(lab, "deploy/db").incidents
    assert (own.role, own.root.name, other.role, other.root.name) == ("root", "db", "nearby", "api")
    assert "1 more open incident" in ask(lab, "cluster/lab").answer


def test_each_workload_whose_deletion_pages_is_led_by_that_however_many_there_are():
    lab = Scenario()
    deployments = workloads(lab, 25)
    delete(lab, deployments)
    for minutes in 3, 50:
        lab.wait(minutes * MINUTE)
        assert lab.firing("WorkloadsRemoved")
        assert {part_of(lab, f"deploy/{each.name}") for each in deployments} <= {"blamed", "victim"}
    lab.wait(5 * HOUR)
    explanation = ask(lab, "deploy/app-0")
    assert "was deleted" in explanation.changes[-1]
    assert "Nothing is known" not in explanation.answer


def test_a_pod_on_a_node_that_is_down_is_not_called_well():
    lab = Scenario()
    lab.node("node-b")
    lab.pod("well", node="node-b")
    lab.node("node-b", ready=False)
    lab.wait(3 * MINUTE)
    assert part_of(lab, "node/node-b") == "root"
    assert part_of(lab, "pod/well") == "nearby"


def test_a_cluster_where_nothing_fires_yet_is_not_called_well():
    lab = Scenario()
    bad_image(lab)
    lab.wait(40)
    assert ask(lab, "cluster/lab").answer.endswith("The incident is pending, so nothing has been sent yet.")


def test_a_cluster_in_shadow_says_that_nothing_is_sent():
    lab = Scenario(shadow=True)
    bad_image(lab)
    lab.wait(5 * MINUTE)
    assert ask(lab, "cluster/lab").answer.endswith("in shadow mode, so nothing is sent.")


def test_of_many_namesakes_the_one_in_an_incident_comes_first():
    lab = Scenario()
    for number in range(6):
        lab.deployment("web", namespace=f"a-{number}")
    bad_image(lab)
    lab.wait(5 * MINUTE)
    assert explain([lab.engine], Question("deploy", "web"))[0].subject.namespace == "shop"


def test_internals_are_shown_only_when_asked_for():
    lab, _ = lacking_a_secret(1)
    answer = ExplainResponse(explanations=(ask(lab, "deploy/app-0"),))
    brief, verbose = report.render(answer), report.render(answer, verbose=True)
    page, _, folded = html.render_explanation(answer).partition('<details class="internals">')
    for internal in "These found nothing", "last observed", "warmed up":
        assert (internal in brief, internal in page, internal in verbose, internal in folded) == (0, 0, 1, 1)
    assert "CreateContainerConfigError" in brief
    assert f'href="./#{answer.explanations[0].incidents[0].id}"' in page
