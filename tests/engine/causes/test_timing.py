"""When one trouble is too old, or too new, to be the cause of another."""

import pytest

from detector.engine.alerts.alert_index import AlertIndex
from detector.engine.base.failure_modes import FailureMode as Mode
from detector.engine.causes import timing
from detector.engine.causes.timing import Onset
from tests.engine.incidents.faults import alert_state
from tests.scenario import DAY, HOUR, MINUTE, Scenario

WEB, DB = "Deployment/shop/web", "Deployment/shop/db"
NOON = 1e6  # when the effect began


@pytest.fixture
def index():
    engine = Scenario().engine
    return AlertIndex(engine.model, {}, engine.types)


def effect(name="ImagePullFailing", since=NOON, opened=NOON + 5, **fields):
    return alert_state(name, WEB, opened, since=since, **fields)


def cause(before, mode=Mode.NO_IMAGE, subject=DB, **fields):
    """One that began, and was noticed, this long before the effect began."""
    return Onset(subject, mode, NOON - before, NOON - before)._replace(**fields)


@pytest.mark.parametrize(
    ("onset", "alert", "reach", "is_too_old"),
    [
        (cause(DAY - 1), effect(), DAY, False),
        (cause(DAY + 1), effect(), DAY, True),
        (cause(DAY + 1), effect(since=None), DAY, False),
        (cause(2 * HOUR, is_hint=True), effect(), DAY, True),
        (cause(30 * MINUTE, is_hint=True), effect(), DAY, False),
        (cause(30 * MINUTE, is_hint=True), effect(), 10 * MINUTE, True),
        (cause(HOUR, happened=NOON - 9 * MINUTE), effect(), DAY, False),
        (cause(HOUR, happened=NOON - 11 * MINUTE), effect(), DAY, True),
        (cause(2 * HOUR, since=None), effect(), HOUR, True),
        (cause(30 * MINUTE, since=None), effect(), HOUR, False),
        # In a dump, a crash loop shows only its last crash.
        (cause(5 * HOUR, noticed=NOON + 5), effect("PodCrashLooping"), HOUR, False),
        (cause(5 * HOUR, noticed=NOON + 5), effect(), HOUR, True),
        (cause(5 * HOUR), effect("PodCrashLooping"), HOUR, True),
    ],
)
def test_too_old(index, onset, alert, reach, is_too_old):
    assert timing.is_too_old_to_explain(index, onset, alert, reach) == is_too_old


@pytest.mark.parametrize(
    ("onset", "alert", "is_too_new"),
    [
        (cause(-55), effect(), False),
        (cause(-65), effect(), True),
        (cause(-55), effect(fired=NOON + 5), False),
        (cause(-HOUR, since=None), effect(), False),
        (cause(-HOUR, since=None), effect(fired=NOON + 120), True),
        (cause(-HOUR), effect(since=None), False),
        # On one object, anything that began before the page went out.
        (cause(-4 * MINUTE, subject=WEB), effect(fired=NOON + 5 * MINUTE), False),
        (cause(-6 * MINUTE, subject=WEB), effect(fired=NOON + 5 * MINUTE), True),
        (cause(-10, subject=WEB), effect(fired=NOON + 5), False),
        (cause(-20, subject=WEB), effect(fired=NOON + 5), True),
        (cause(-5 * MINUTE, noticed=NOON + 5, mode=Mode.CRASHING), effect(), False),
        (cause(-7 * MINUTE, noticed=NOON + 5, mode=Mode.CRASHING), effect(), True),
        (cause(-5 * MINUTE, noticed=NOON + 5), effect(), True),
        (cause(-5 * MINUTE, mode=Mode.CRASHING), effect(), True),
        (cause(-5 * MINUTE, noticed=NOON + 5, mode=Mode.CRASHING), effect(fired=NOON + 120), True),
        (cause(-HOUR), effect("EventRateAnomaly"), False),
        (cause(-HOUR), effect("ClusterOperatorDegraded"), False),
        (cause(-HOUR, mode=Mode.OPERATOR_FAILING), effect(), False),
        (cause(-HOUR, mode=Mode.STUCK_TERMINATING), effect("PodStuckTerminating"), False),
        (cause(-HOUR, mode=Mode.STUCK_TERMINATING), effect(), True),
        (cause(-HOUR), effect("PodStuckTerminating"), True),
        (cause(-1, subject=WEB), effect("JobFailed"), True),
        (cause(1, subject=WEB), effect("JobFailed"), False),
        (cause(-1, since=None), effect("JobFailed"), False),
        (cause(-1), effect("JobFailed", since=None), False),
    ],
)
def test_too_new(index, onset, alert, is_too_new):
    assert timing.is_too_new_to_explain(index, onset, alert) == is_too_new
