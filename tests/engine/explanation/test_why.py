"""`explain` gives the cause with its evidence, the alternatives, and what was ruled out."""

import click

from detector.engine.explanation.model import ExplainResponse
from detector.observations.facts import Container
from detector.reports import explanation as report
from tests.engine.explanation.test_explanation import ask
from tests.engine.incidents.faults import App, crash_after_two_dependencies
from tests.scenario import MINUTE, Scenario


def names(search):
    return [cause.subject.name for cause in search.causes]


def shown(explanation):
    return click.unstyle(report.render(ExplainResponse(explanations=(explanation,))))


def test_a_victim_is_told_why_this_dependency_and_not_the_other_and_then_why_the_root_fails():
    lab = crash_after_two_dependencies(Scenario(), 100 * MINUTE)
    explanation = ask(lab, "deploy/api")
    victim, root = explanation.why
    assert (victim.subject.name, victim.confident, names(victim)) == ("api", True, ["db", "cache"])
    assert (root.subject.name, root.incident) == ("db", victim.incident)
    assert f"Cause     {victim.causes[0].text}\n          - {victim.causes[0].evidence[0]}" in shown(explanation)
    assert f"Others    Less likely: {victim.causes[1].text}" in shown(explanation)
    assert ask(lab, "deploy/db").why == (root,)


def test_two_dependencies_that_fail_together_are_only_possible_causes():
    explanation = ask(crash_after_two_dependencies(Scenario(), 1), "deploy/api")
    (search,) = explanation.why
    assert not search.confident
    assert {"db", "cache"} <= set(names(search))
    assert "\nNot sure  " in shown(explanation)
    assert "\nCause " not in shown(explanation)


def database_fails_after_its_client():
    lab = Scenario()
    db, api = App(lab, "db"), App(lab, "api", calls="db")
    lab.wait(120 * MINUTE)
    api.crash()
    lab.wait(30 * MINUTE)
    db.crash()
    lab.wait(6 * MINUTE)
    return lab


def test_what_was_ruled_out_is_given_with_the_reason():
    lab = database_fails_after_its_client()
    explanation = ask(lab, "deploy/api")
    (search,) = explanation.why
    (line,) = [line for line in search.ruled_out if "Deployment shop/db" in line]
    assert line in shown(explanation).partition("\nRuled out ")[2]


def lacking_a_secret(count):
    lab = Scenario()
    apps = [App(lab, f"app-{number}") for number in range(count)]
    lab.wait(120 * MINUTE)
    waiting = Container(
        "main", "app:1", "waiting", False, 0, None, "CreateContainerConfigError", 'secret "keys" not found'
    )
    for app in apps:
        app.fail(waiting, phase="Pending")
    lab.wait(6 * MINUTE)
    return lab, apps


def test_a_root_that_was_never_seen_is_explained_until_its_incident_closes():
    lab, apps = lacking_a_secret(2)
    (incident,) = lab.incidents()
    explanation = ask(lab, "secret/keys")
    assert not explanation.found
    assert [(each.id, each.role) for each in explanation.incidents] == [(incident.id, "root")]
    assert [names(search) for search in explanation.why] == [["keys"]]
    assert [search.subject.name for search in ask(lab, "deploy/app-1").why] == ["app-1"]
    assert ask(lab, "secret/keys", "elsewhere").why == ask(lab, "configmap/keys").why == ()
    for app in apps:
        app.mend()
    lab.wait(30 * MINUTE)
    assert ask(lab, "secret/keys").why == ()


def test_a_root_with_no_alert_is_not_called_healthy():
    lab = Scenario()
    db, api = App(lab, "db"), App(lab, "api", calls="db")
    lab.wait(120 * MINUTE)
    db.scale(0)
    lab.wait(20)
    api.crash()
    lab.wait(6 * MINUTE)
    explanation = ask(lab, "deploy/db")
    assert explanation.answer.startswith(lab.incidents()[0].summary)
    assert "A change is blamed: Deployment shop/db was scaled" in explanation.answer
    assert "The incident's alerts are on what it affects." in explanation.answer
    assert explanation.why[0].causes[0].subject == explanation.subject
    assert explanation.found


def test_a_namespace_full_of_victims_gets_a_few_and_word_of_the_rest():
    explanation = ask(lacking_a_secret(7)[0], "namespace/shop")
    assert len(explanation.why) == 5
    assert any("The causes of only 5" in line for line in explanation.known)
