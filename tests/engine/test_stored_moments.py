"""Every moment that the engine stores is annotated `Time`, unless it is one of the few sorts that stay behind."""

from pathlib import Path

import msgspec
import pytest

from detector.config.loading import load
from detector.engine.engine import Engine
from detector.observations.facts import Heartbeat, Observation
from detector.readers.recordings import read_recording
from tests.scenario import DAY

DRILL = Path(__file__).parents[1] / "data" / "drill.jsonl.gz"
STEP = 1000 * DAY

# A table's name, and the fields that lead to what stays behind in its rows.
FACTS = [("views", "state"), ("changes", "created")]
HISTORY = [
    ("timeline",),
    ("resolved",),
    ("closed",),
    ("archive",),
    ("archive-reach",),
    ("ended-alerts",),
    ("incidents-at-worst",),
    ("incidents", "changes", "created"),
    ("incidents", "last_time"),
]
LEARNERS = [
    *("windows", "spikes", "surges", "bursts", "deleted-pods", "scores", "stories", "wordings", "newcomers"),
    *("gaps", "latest-gaps", "sources", "timings", "start-times", "stop-times", "slow-pods"),
    *("runs", "longest-runs", "overruns", "running-jobs", "counts", "daily-counts", "growths"),
    *("node-arrivals", "harmless-edits", "rests", "joint-failures"),
]
STAYS = [*FACTS, *HISTORY, ("learners", "began"), *((table,) for table in LEARNERS)]


def moments_near(time, value, path):
    """Yields the path to each number in a stored value that looks like a moment near this time."""
    if isinstance(value, float) and abs(value - time) < 100 * DAY:
        yield path
    elif isinstance(value, dict):
        for name, each in value.items():
            yield from moments_near(time, each, (*path, name))
    elif isinstance(value, list):
        for each in value:
            yield from moments_near(time, each, path)


def stored_moments_near(time, engine):
    for chunk in map(msgspec.msgpack.decode, engine.checkpoint(whole=True)):
        for row in chunk["rows"].values():
            yield from moments_near(time, row, (chunk["table"],))


@pytest.mark.parametrize("share", [0.3, 0.5, 0.9])
def test_a_step_in_the_middle_of_the_drill_leaves_no_moment_behind(share):
    observations = list(read_recording(DRILL))
    engine = Engine("lab", load(None, {}, {}, []))
    for observation in observations[: int(share * len(observations))]:
        engine.observe(observation)
    before = engine.now
    assert engine.firing()
    engine.observe(Observation(before, Heartbeat(), run=engine.watch_status.run))
    engine.observe(Observation(before + STEP, Heartbeat(clock_step=STEP), run=engine.watch_status.run))

    left_behind = set(stored_moments_near(before, engine))
    assert {path for path in left_behind if not any(path[: len(stays)] == stays for stays in STAYS)} == set()
    moved = set(stored_moments_near(before + STEP, engine))
    assert not {path for path in moved if path[0] in LEARNERS}, "the learners' clock has no steps"
    assert not set(stored_moments_near(before + 2 * STEP, engine)), "these have moved twice"
