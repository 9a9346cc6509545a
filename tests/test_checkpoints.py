"""The journal, and the golden file of each stored format. A golden file is never changed: a new version adds one."""

import base64
import gzip
import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from detector.checkpoints import journal
from detector.checkpoints.sqlite import FILE_NAME, open_store
from detector.checkpoints.store import StoreFailed
from detector.delivery import Delivery
from detector.engine.base.tables import UnreadableState
from detector.engine.engine import Engine
from detector.observations import wire
from detector.observations.kinds import REQUIRED
from detector.readers.recordings import read_recording
from detector.service.shard import Shard
from tests.scenario import DATA, DRILL, settings_of
from tests.service.rig import Memory

GOLDEN = DATA / "golden"


class Log:
    """State that only grows, so that a restore must give back every chunk."""

    def __init__(self):
        self.chunks, self._saved = [], 0

    def checkpoint(self, *, whole):
        start, self._saved = 0 if whole else self._saved, len(self.chunks)
        return self.chunks[start:]


@given(st.lists(st.tuples(st.sampled_from([0, 1, 300_000, 700_000]), st.booleans()), max_size=8))
async def test_a_journal_gives_back_what_was_saved_whatever_failed_between(steps):
    store, state = Memory(), Log()
    book = journal.Journal(store, journal.Head())
    for offset, (size, store.fails) in enumerate([*steps, (5, False)]):
        state.chunks.append(bytes([offset]) * size)
        try:
            await book.save(journal.StreamPosition(offset), {"a/b": state})
        except StoreFailed:
            assert store.fails
    entries = await store.load()
    head = journal.read_head(entries)
    assert list(journal.take_chunks(entries, "a/b", head.volumes["a/b"])) == state.chunks
    assert (head.offset, list(entries)) == (len(steps), ["head"])


async def test_alerts_go_out_when_the_disk_is_full(capsys):
    shard, store = Shard(settings_of(), Delivery(settings_of()), "", live=False), Memory()
    await shard.restore(store)
    store.fails = True
    shard.feed(read_recording(DRILL))
    await shard.settle()
    assert "FIRING" in capsys.readouterr().out


def test_records_of_version_1_open_whole_and_fields_from_a_later_release_are_ignored():
    lines = (GOLDEN / "records-v1.jsonl").read_bytes().splitlines()
    observations = list(read_recording(GOLDEN / "records-v1.jsonl"))
    assert {each.fact.kind for each in observations} == {*REQUIRED, "Heartbeat", "Listed"}
    for line, observation in zip(lines, observations, strict=True):
        assert json.loads(line)["fact"].items() <= json.loads(wire.encode(observation))["fact"].items()
        assert wire.decode(line.replace(b'{"kind"', b'{"later":1,"kind"', 1)) == observation


def topic_entries():
    return {
        key: base64.b64decode(value)
        for key, value in json.loads(gzip.decompress((GOLDEN / "state-topic-v1.json.gz").read_bytes())).items()
    }


async def assert_resumes_the_drill(store):
    """The golden checkpoints were taken part of the way through the drill."""
    expected = json.loads((GOLDEN / "state-v1-firing.json").read_text())
    shard = Shard(settings_of(), Delivery(settings_of()), "golden", live=False)
    await shard.restore(store)
    (engine,) = shard.engines
    assert [alert.labels for alert in engine.firing()] == expected
    assert (engine.overview().learning.series > 0, engine.overview().objects["Pod"] > 0) == (True, True)
    for observation in list(read_recording(DRILL))[shard.position.offset :]:
        engine.observe(observation)
    assert engine.firing()
    assert all(labels in [alert.labels for alert in engine.resolved() + engine.firing()] for labels in expected)
    assert engine.overview().rule_errors == {}


async def test_a_state_topic_of_version_1_opens():
    await assert_resumes_the_drill(Memory(topic_entries()))


async def test_a_state_file_of_version_1_opens(tmp_path):
    shutil.copy(GOLDEN / "state-v1.sqlite", tmp_path / FILE_NAME)
    with open_store(tmp_path) as store:
        await assert_resumes_the_drill(store)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"head": b'{"version": 3}'}, "newer than this release"),
        ({"head": None}, "lost its head"),
        ({"000000/lab": None}, "page 0 of"),
        ({"000000/lab": b"\0\0\0\1x"}, "damaged"),
    ],
)
async def test_state_that_cannot_be_read_is_refused_and_says_why(change, message):
    entries = {key: value for key, value in (topic_entries() | change).items() if value}
    with pytest.raises(UnreadableState, match=message):
        await Shard(settings_of(), Delivery(settings_of()), "golden").restore(Memory(entries))


def test_a_checkpoint_holds_only_what_changed():
    engine, observations = Engine("lab", settings_of()), list(read_recording(DRILL))
    for observation in observations[:-3]:
        engine.observe(observation)
    whole = sum(map(len, engine.checkpoint(whole=True)))
    for observation in observations[-3:]:
        engine.observe(observation)
    assert sum(map(len, engine.checkpoint(whole=False))) < whole / 20
