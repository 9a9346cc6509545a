"""The small parts that every layer shares."""

import logging

import pytest

from detector.backoff import Backoff
from detector.logs import ProblemLog
from detector.tasks import task_group
from detector.text import escaped


def test_what_a_terminal_would_obey_is_escaped_and_the_rest_is_kept():
    assert escaped("naïve \x1b[2J\u202e\n") == "naïve \\x1b[2J\\u202e\\n"
    assert escaped("a\r\nb", keep="\n") == "a\\r\nb"


def test_a_wait_doubles_up_to_its_limit_and_starts_again_after_a_success():
    backoff = Backoff(1, 8)
    for ceiling in (1, 2, 4, 8, 8):
        assert ceiling / 2 <= backoff.next() <= ceiling
    backoff.reset()
    assert backoff.next() <= 1


def test_a_problem_is_logged_when_it_changes_or_comes_back(caplog):
    caplog.set_level(logging.INFO)
    problem = ProblemLog(logging.getLogger("test"), "broken")
    problem.clear("mended")
    for reason in ("one", "one", "two"):
        problem.report(reason)
    problem.clear("mended")
    problem.report("two")
    assert [getattr(record, "reason", record.message) for record in caplog.records] == ["one", "two", "mended", "two"]


async def test_a_task_group_raises_its_failure_bare():
    async def fail():
        raise KeyError

    with pytest.raises(KeyError):
        async with task_group() as tasks:
            tasks.create_task(fail())
