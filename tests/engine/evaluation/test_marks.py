"""A mistyped annotation is pointed out in the alert, in `explain` and in the log."""

import pytest

from detector.engine.engine import Engine
from detector.engine.explanation.explain import explain
from detector.engine.explanation.model import Question
from detector.observations.facts import Namespace
from tests.engine.incidents.faults import App, one
from tests.scenario import LONG_AGO, MINUTE, Scenario, settings_of


def annotated(lab, **annotations):
    annotations = {f"event-detector/{name}": value for name, value in annotations.items()}
    lab.say(Namespace("shop", "", "uid-shop", LONG_AGO, annotations=annotations))
    return lab.engine.policy.mistakes("Namespace//shop")


@pytest.mark.parametrize(
    ("name", "value", "problem", "suggestion"),
    [
        ("ignore", "PodCrashLoop", "unknown alert", "PodCrashLooping"),
        ("ignore", "JobFailed, podcrashlooping", "unknown alert", "PodCrashLooping"),
        ("ignore", "JobFailed;PodCrashLooping", "unknown alert", "JobFailed,PodCrashLooping"),
        ("ignore", "yes", "unknown alert", "true"),
        ("ignore", "ture", "unknown alert", "true"),
        ("ignore", "", "unknown alert", "true"),
        ("ignore", "zzz", "unknown alert", ""),
        ("ignroe", "true", "unknown key", "event-detector/ignore"),
        ("Ignore", "true", "unknown key", "event-detector/ignore"),
        ("owner", "me", "unknown key", ""),
        ("note", "me", "unknown key", ""),
        ("critical", "yes", "not a switch", "true"),
        ("critical", "no", "not a switch", "false"),
        ("expected.EventRateAnomly", "Synced=4", "unknown key", "event-detector/expected.EventRateAnomaly"),
        ("expected.EventRateAnomaly", "Synced=4, Pulled:5", "unreadable entry", ""),
    ],
)
def test_a_mistake_is_found_with_what_was_meant(name, value, problem, suggestion):
    (mistake,) = annotated(Scenario(), **{name: value})
    assert (mistake.holder, mistake.problem) == ("Namespace//shop", problem)
    assert set(mistake.suggestion.split(",")) == set(suggestion.split(","))


@pytest.mark.parametrize(
    "annotations",
    [
        {"ignore": "True", "critical": "false"},
        {"ignore": "false", "critical": "true"},
        {"ignore": "JobFailed, OurOwn,"},
        {"expected.EventRateAnomaly": "Synced=4 until 2001-01-31"},
    ],
)
def test_what_is_well_written_is_no_mistake(annotations):
    lab = Scenario(customRules=[{"name": "OurOwn", "match": {"reason": "Odd"}}])
    assert annotated(lab, **annotations) == []


def test_the_alert_that_it_was_meant_to_stop_says_so_and_the_log_does_once(caplog):
    lab = Scenario()
    app = App(lab)
    app.deployment = lab.change(app.deployment, annotations={"event-detector/ignore": "Nonsense,PodCrashLoop"})
    lab.wait(10 * MINUTE, MINUTE, app.crash)
    for annotation in ("description", "probable_cause"):
        assert 'Did you mean "PodCrashLooping"?' in one(lab, "PodCrashLooping").annotations[annotation]
    assert sum("PodCrashLooping" in getattr(record, "reason", "") for record in caplog.records) == 1


def test_an_alert_that_fires_already_says_so_at_once_and_until_it_is_put_right():
    lab = Scenario()
    App(lab).crash()
    lab.wait(10 * MINUTE)
    annotated(lab, ignore="yes")
    lab.wait(MINUTE)
    assert 'Did you mean "true"?' in one(lab, "PodCrashLooping").annotations["description"]
    annotated(lab)
    lab.wait(MINUTE)
    assert "mistyped" not in one(lab, "PodCrashLooping").annotations["description"]


def test_explain_points_it_out_though_nothing_is_wrong():
    lab = Scenario()
    App(lab)
    (mistake,) = annotated(lab, ignore="yes")
    (explanation,) = explain([lab.engine], Question("deployment", "web"))
    assert mistake.text in explanation.answer
    assert mistake.text in explanation.settings


def test_what_is_written_stays_one_short_line_of_text():
    mistakes = annotated(Scenario(), ignore=",".join(f"{number}\x1b[2J\n\u202e{{0}}" * 30 for number in range(5000)))
    assert 0 < len(mistakes) <= 5
    assert all(each.text.isascii() and each.text.isprintable() and len(each.text) < 700 for each in mistakes)


def test_annotations_are_looked_for_only_in_a_cluster_that_has_had_one_also_after_a_restart(monkeypatch):
    lab, looks = Scenario(), []
    with monkeypatch.context() as patch:
        patch.setattr(lab.engine.model, "lineage", lambda key: looks.append(key) or [key])
        assert not lab.engine.policy.mistakes("Namespace//shop")
    assert not looks
    mistakes = annotated(lab, ignore="ture")
    restored = Engine("lab", settings_of(), list(lab.engine.checkpoint(whole=True)))
    assert restored.policy.mistakes("Namespace//shop") == mistakes != []
