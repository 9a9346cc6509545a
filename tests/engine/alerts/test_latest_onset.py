"""When a crash loop that is found under way can have begun."""

import pytest
from msgspec.structs import replace

from tests.engine.incidents.faults import App, crashing, roots
from tests.scenario import MINUTE, Scenario


def latest_onset(lab):
    (alert,) = (each for each in lab.engine.pipeline.alerts.states() if each.name == "PodCrashLooping")
    return alert.latest_onset


@pytest.mark.parametrize(("restarts", "at_least"), [(6, 310), (8, 910)])
def test_a_loop_has_lasted_at_least_as_long_as_its_back_offs(restarts, at_least):
    lab = Scenario()
    found, placed = lab.now, lab.now - 30 * MINUTE
    lab.pod(ready=False, containers=(replace(crashing(lab), restarts=restarts),), created=placed, scheduled=placed)
    lab.wait(1)
    assert latest_onset(lab) == found - at_least


def test_a_loop_that_was_seen_to_begin_has_one_onset():
    lab = Scenario()
    App(lab).crash()
    lab.wait(1)
    assert latest_onset(lab) is None


@pytest.mark.parametrize(("restarts", "expected"), [(6, ["Deployment/db"]), (12, ["Deployment/api", "Deployment/db"])])
def test_a_dependency_explains_a_found_loop_unless_that_has_too_many_restarts(restarts, expected):
    lab = Scenario()
    database, client = App(lab, "db"), App(lab, "api", calls="db")
    placed, died = lab.now - 55 * MINUTE, lab.now - 8 * MINUTE
    down = replace(lab.condition("Available", False), since=died)
    lab.change(database.deployment, ready=0, conditions=(down,))
    container = replace(crashing(lab), restarts=restarts)
    lab.pod(
        "api-found", owner=client.pods[0].owner, ready=False, containers=(container,), created=placed, scheduled=placed
    )
    lab.wait(1)
    assert roots(lab) == expected
