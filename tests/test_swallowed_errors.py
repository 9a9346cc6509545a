"""The suite's own guard: an error that the engine swallows fails the test in which it happened."""

from tests.scenario import ROOT

TESTS = """
import pytest

from detector.engine import intake
from detector.engine.learners.novelty import Novelty
from tests.scenario import Scenario


def out_of_order(*_):
    raise RuntimeError


def test_nothing_is_swallowed():
    Scenario()


def test_a_step_fails(monkeypatch):
    monkeypatch.setattr(intake, "changes_in", None)
    Scenario()


def test_a_learner_fails(monkeypatch):
    monkeypatch.setattr(Novelty, "sweep", None)
    Scenario()


def test_it_is_expected(monkeypatch, expect_errors):
    expect_errors("changes")
    monkeypatch.setattr(intake, "changes_in", None)
    Scenario()


def test_another_is_expected(monkeypatch, expect_errors):
    expect_errors("sweep")
    monkeypatch.setattr(intake, "changes_in", None)
    Scenario()


def test_the_expected_one_does_not_come(expect_errors):
    expect_errors("changes")
    Scenario()


def test_it_is_planted(monkeypatch):
    monkeypatch.setattr(intake, "changes_in", out_of_order)
    Scenario()
"""


def test_only_an_expected_error_may_be_swallowed(pytester, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    pytester.makepyfile(TESTS)
    result = pytester.runpytest_subprocess("-p", "tests.swallowed_errors", "-rf")
    failed = [line.split("::")[1].split()[0] for line in result.outlines if line.startswith("FAILED")]
    assert failed == [
        "test_a_step_fails",
        "test_a_learner_fails",
        "test_another_is_expected",
        "test_the_expected_one_does_not_come",
    ]
    result.assert_outcomes(passed=3, failed=4)
