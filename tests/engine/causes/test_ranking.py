"""What the ranking decides, how sure it says that it is, and what it rules out."""

import re
from pathlib import Path

import pytest

from detector.engine.causes import contrasts, evidence, naming, ranking
from detector.observations.kinds import KINDS
from tests.engine.incidents.faults import App, ids, roots
from tests.scenario import HOUR, MINUTE, Scenario


def incident_on(lab, name):
    (incident,) = [each for each in lab.incidents() if each.root.name == name]
    return incident


@pytest.mark.parametrize("module", [contrasts, evidence, naming, ranking])
def test_the_ranking_names_no_kind(module):
    strings = set(re.findall(r'"(\w+)[/"]', Path(module.__file__).read_text()))
    assert strings.isdisjoint(kind.name for kind in KINDS)


def test_a_crash_that_nothing_explains_is_not_called_clear():
    lab = Scenario()
    App(lab).crash()
    lab.wait(6 * MINUTE)
    incident = incident_on(lab, "web")
    assert not incident.confident
    assert incident.certainty.startswith("Not sure")
    assert {alert.annotations["confidence"] for alert in lab.engine.firing()} == {"unsure"}


def test_a_dead_node_is_a_clear_cause_in_itself():
    lab = Scenario()
    lab.node("node-b", ready=None)
    lab.wait(6 * MINUTE)
    assert incident_on(lab, "node-b").confident


def test_a_release_is_blamed_for_the_crash_of_its_pods():
    lab = Scenario()
    app = App(lab)
    lab.wait(3 * HOUR)
    app.release(image="web:2")
    app.crash()
    lab.wait(6 * MINUTE)
    incident = incident_on(lab, "web")
    assert incident.confident
    assert [(change.new, change.blamed) for change in incident.changes] == [("web:2", True)]


def test_a_release_that_ran_well_for_most_of_an_hour_is_shown_but_not_blamed():
    lab = Scenario()
    app = App(lab)
    lab.wait(3 * HOUR)
    app.release(image="web:2")
    lab.wait(50 * MINUTE)
    app.crash()
    lab.wait(6 * MINUTE)
    incident = incident_on(lab, "web")
    assert [(change.new, change.blamed) for change in incident.changes] == [("web:2", False)]
    assert incident.recent_change.startswith("Not known to be the cause: Deployment shop/web: image")
    assert (incident.confident, incident.undo) == (False, "")


def test_a_release_that_the_failing_pods_are_older_than_is_ruled_out():
    lab = Scenario()
    app = App(lab)
    lab.wait(3 * HOUR)
    old_pods = app.pods
    app.release(image="web:2")
    app.pods = old_pods
    app.crash()
    lab.wait(6 * MINUTE)
    incident = incident_on(lab, "web")
    assert not any(change.blamed for change in incident.changes)
    assert ["the failing pods are older" in reason for reason in incident.ruled_out] == [True]


@pytest.mark.parametrize(("message", "expected"), [("", ["api", "db"]), ("dial tcp db:80: i/o timeout", ["db"])])
def test_a_dependency_that_was_long_done_without_is_the_cause_only_if_the_error_names_it(message, expected):
    lab = Scenario()
    database, client = App(lab, "db"), App(lab, "api", calls="db")
    lab.wait(3 * HOUR)
    database.crash()
    lab.wait(90 * MINUTE)
    client.crash(message=message)
    lab.wait(6 * MINUTE)
    assert roots(lab) == [f"Deployment/{name}" for name in expected]
    if not message:
        assert [cause.subject.name for cause in incident_on(lab, "api").causes] == ["db", "api"]


def test_a_dependency_that_fails_after_the_client_is_ruled_out():
    lab = Scenario()
    database, client = App(lab, "db"), App(lab, "api", calls="db")
    client.crash()
    lab.wait(20 * MINUTE)
    database.crash()
    lab.wait(6 * MINUTE)
    assert "Deployment shop/db: it came after the trouble began." in incident_on(lab, "api").ruled_out
    assert ids(lab, name="api").isdisjoint(ids(lab, name="db"))


def test_a_closed_incident_is_never_diagnosed_again():
    lab = Scenario()
    app = App(lab)
    app.crash()
    lab.wait(10 * MINUTE)
    app.mend()
    lab.wait(30 * MINUTE)
    (closed,) = lab.engine.incidents()
    for name in ("one", "two", "three"):
        App(lab, name).crash()
    lab.wait(10 * MINUTE)
    assert closed.closed is not None
    assert closed in lab.engine.incidents()
