"""Fails any test during which the engine caught an error and went on, unless the test expected it.

A test expects an error in one of two ways. It plants it, with a `raise` in its own file. Or it names the rule, learner
or step that is to fail: `expect_errors("intake")`, a fixture. That step must then fail.
"""

import sys
import traceback
from typing import NamedTuple

import pytest

from detector.engine.base.failures import Failures
from detector.engine.learners.dispatch import Learners
from detector.service.cluster_runner import ClusterRunner


class Swallowed(NamedTuple):
    step: str
    planted_in: str  # the file of the `raise` statement, if it came from one
    text: str


_swallowed: dict[tuple, Swallowed] = {}  # one for each step and line
_expected: set[str] = set()


def _record(step):
    error = sys.exception()
    frames = traceback.extract_tb(error.__traceback__) if error else []
    last = frames[-1] if frames else traceback.FrameSummary("", 0, "", line="")
    if (place := (step, last.filename, last.lineno)) not in _swallowed:
        planted_in = last.filename if last.line.startswith("raise ") else ""
        _swallowed[place] = Swallowed(step, planted_in, "".join(traceback.format_exception(error)))


def _recording(swallow, step_of):
    def record_and_swallow(*arguments):
        _record(step_of(*arguments))
        swallow(*arguments)

    return record_and_swallow


@pytest.fixture(scope="session", autouse=True)
def _record_swallowed_errors():
    """Listens at each place that swallows one. The log would not do: it has only the first, and can be silenced."""
    make_member = ClusterRunner.__init__

    def make_recording_member(member, *arguments, **named):
        make_member(member, *arguments, **named)
        member._skip = _recording(member._skip, lambda *_: "engine")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Failures, "note", _recording(Failures.note, lambda _, step, key="": step))
        patch.setattr(Learners, "_note_failure", _recording(Learners._note_failure, lambda _, one: one.alert.name))
        patch.setattr(ClusterRunner, "__init__", make_recording_member)
        yield


@pytest.fixture
def expect_errors():
    """Takes the names of the rules, learners or steps that are to fail in this test."""
    yield lambda *steps: _expected.update(steps)
    _expected.clear()


def _record_those_of_processes(item):
    """A `detector` that the test has started tells of the first error of each step in its log."""
    if "start_detector" in item.fixturenames:
        for log in item.funcargs["tmp_path"].glob("detector-*/stderr"):
            for line in log.read_text(errors="replace").splitlines():
                if "failed; the others go on" in line:
                    _swallowed[log, line] = Swallowed("process", "", line)


def _judge(item, expected, must_happen):
    errors = list(_swallowed.values())
    _swallowed.clear()
    unexpected = [each for each in errors if each.step not in expected and each.planted_in != str(item.path)]
    if unexpected:
        told = "\n".join(f"in {each.step}:\n{each.text}" for each in unexpected[:3])
        pytest.fail(f"The engine swallowed an error {told}", pytrace=False)
    if must_happen and (missing := expected - {each.step for each in errors}):
        pytest.fail(f"No error was swallowed in {sorted(missing)}, though one was expected", pytrace=False)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    try:
        result = yield
    except BaseException as failure:  # what was swallowed is often why
        for each in list(_swallowed.values())[:3]:
            failure.add_note(f"The engine swallowed an error in {each.step}:\n{each.text}")
        _swallowed.clear()
        raise
    _record_those_of_processes(item)
    _judge(item, _expected, must_happen=True)
    return result


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item):
    expected = set(_expected)
    result = yield
    _judge(item, expected, must_happen=False)
    return result
