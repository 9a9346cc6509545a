"""What the learners kept in their own tables, up to state version 2, carries over.

The golden state is of nine days from a Monday, in the namespace `shop`: 10 Synced events in five minutes, and 300 for a
quarter of an hour from 03:00; a Fetched event every five minutes in office hours; a daily peak of 105 Orders; and four
runs a day of the CronJob `report`, which take ten minutes, but an hour from 01:00.
"""

import gzip
import itertools

import msgspec
import pytest

from detector.engine.base.tables import UnreadableState, encode_rows
from detector.engine.engine import Engine
from tests.engine.learners.helpers import Days, feed
from tests.engine.learners.test_job_overrunning import begin
from tests.engine.learners.test_objects_piling_up import Pile, daily_peak, order
from tests.scenario import DATA, DAY, HOUR, MINUTE, settings_of

STEP = 5 * MINUTE


def golden_chunks():
    return msgspec.msgpack.decode(gzip.decompress((DATA / "golden" / "learned-v2.msgpack.gz").read_bytes()))


@pytest.fixture
def lab():
    lab = Days()
    lab.engine = Engine("lab", settings_of(), golden_chunks(), keep_history=True)
    lab.now, lab._serial = lab.engine.now, itertools.count(10_000)
    return lab


def new(lab, alertname):
    return [alert for alert in lab.ever(alertname) if alert.starts_at > Days().now + 9 * DAY]


def test_the_nightly_batch_is_still_known_and_the_same_burst_by_day_alerts(lab):
    for hours, alerts in ((3, 0), (9, 1)):
        feed(lab, hours * HOUR, 2, every=STEP)
        feed(lab, 15 * MINUTE, 60, every=STEP)
        assert len(new(lab, "EventRateAnomaly")) == alerts


def test_office_hours_are_still_known(lab):
    for hours, is_missed in ((8, False), (3, True)):
        feed(lab, hours * HOUR, 2, every=STEP)
        assert bool(lab.firing("EventsStopped")) == is_missed


@pytest.mark.parametrize(("leak", "alerts"), [(0, 0), (15, 1)])
def test_the_daily_peak_of_objects_is_still_known(lab, leak, alerts):
    Pile(lab, order).follow(16 * HOUR, lambda hours: daily_peak(hours) - 5 + leak * hours)
    assert len(new(lab, "ObjectsPilingUp")) == alerts


def test_the_long_run_of_each_night_is_still_known(lab):
    begin(lab)
    lab.wait(70 * MINUTE)
    assert not lab.firing("JobOverrunning")
    lab.wait(10 * HOUR)
    assert lab.firing("JobOverrunning")


def test_changes_that_are_saved_after_the_old_copy_apply_to_its_conversion(lab):
    feed(lab, 2 * HOUR, 3, every=STEP)
    again = Engine("lab", settings_of(), [*golden_chunks(), *lab.engine.checkpoint(whole=False)])
    assert again.learners.summaries("Namespace//shop") == lab.engine.learners.summaries("Namespace//shop")


def test_a_damaged_row_is_refused_with_a_reason():
    with pytest.raises(UnreadableState, match="what an earlier release learned is damaged"):
        Engine("lab", settings_of(), encode_rows("rates", {"Namespace//shop|Synced": [1.0]}))
