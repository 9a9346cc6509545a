"""What the first release learned carries over.

Its golden state is of nine days in the namespace `shop`: 10 Synced events a minute, 60 for a quarter of an hour from
each day's START on, six pods of the Deployment `web` that were ready in 5 s, and one Warning about a lock.
"""

import base64
import gzip
import itertools
import json

import pytest

from detector.engine.engine import Engine
from detector.observations.facts import Reference
from tests.engine.learners.helpers import feed, live, warn
from tests.scenario import DATA, DAY, HOUR, MINUTE, START, Scenario, names, settings_of

STEP = 5 * MINUTE


@pytest.fixture
def lab():
    chunks = json.loads(gzip.decompress((DATA / "golden" / "learned-v1.json.gz").read_bytes()))
    lab = Scenario(events_only=True)
    lab.engine = Engine("lab", settings_of(), map(base64.b64decode, chunks), keep_history=True)
    lab.now, lab._events_only, lab._serial = lab.engine.now, False, itertools.count(1000)
    return lab


def test_the_usual_rate_and_the_nightly_batch_are_still_known_and_a_burst_alerts_at_once(lab):
    feed(lab, START + 9 * DAY - lab.now, 10, every=STEP)
    feed(lab, 15 * MINUTE, 60, every=STEP)
    feed(lab, 6 * HOUR, 10, every=STEP)
    assert not lab.ever()
    feed(lab, 10 * MINUTE, 60, every=STEP)
    assert names(lab.firing()) == ["EventRateAnomaly"]


def test_the_last_hours_are_still_known_after_a_second_restore(lab):
    lab.engine = Engine("lab", settings_of(), list(lab.engine.checkpoint(whole=True)))
    feed(lab, 10 * MINUTE, 60, every=STEP)
    assert "where about 49 are usual" in lab.firing()[0].annotations["summary"]  # 50 was learned as a square root


def test_wordings_are_still_known(lab):
    warn(lab, 5, "the lock is held by someone else")
    assert not lab.ever("NovelEventPattern")
    warn(lab, 5, "certificate has expired and cannot be renewed")
    assert lab.firing("NovelEventPattern")


def test_how_long_pods_take_is_still_known(lab):
    for _ in range(2):
        live(lab, Reference("ReplicaSet", "web-5d8f7b69c4"), start=90)
    assert lab.firing("PodLifecycleSlow")
