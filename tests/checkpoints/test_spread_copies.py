"""A large copy is spread over many checkpoints, and each of them gives back the whole state."""

import contextlib
import random

import pytest

from detector.checkpoints import journal
from detector.checkpoints.store import StoreFailed
from detector.engine.base.tables import Tables
from detector.service.checkpointer import Checkpointer
from tests.service.rig import Memory

ROWS, ROW, PART = 3000, 300, 100_000
NOWHERE = journal.StreamPosition()


class State:
    def __init__(self, chunks=()):
        self.tables = Tables(chunks)
        self.large, self.small = self.tables.open("large", str), self.tables.open("small", str)
        self.copy = self.tables.copy

    def checkpoint(self, *, whole):
        return self.tables.chunks(whole=whole)

    @property
    def rows(self):
        return self.large.rows, self.small.rows

    def rewrite(self, chance, count, size=ROW):
        for number in chance.sample(range(ROWS), count):
            self.large.put(str(number), str(chance.random()).ljust(size))
        for table in (self.large, self.small):
            table.drop(str(chance.randrange(20)))
            table.put(str(chance.randrange(20)), str(chance.random()))


class UnsureStore(Memory):
    """Its commit may take place and be reported as failed, as when Kafka's answer is lost."""

    loses_answer = False

    async def commit(self, entries):
        await super().commit(entries)
        if self.loses_answer:
            raise StoreFailed("no answer")


def reopened(store):
    entries = dict(store.entries)
    head = journal.read_head(entries)
    state = State(journal.take_chunks(entries, "lab", head.volumes["lab"]))
    assert list(entries) == ["head"]  # no page is left behind
    return journal.Journal(store, head, part_bytes=PART), state


def stored_bytes(store):
    return sum(map(len, store.entries.values()))


async def saved_once(chance, size=ROW):
    store, state = UnsureStore(), State()
    state.rewrite(chance, ROWS, size)
    await journal.Journal(store, journal.Head()).save(NOWHERE, {"lab": state})
    return store, *reopened(store)


@pytest.mark.parametrize("size", [ROW, 4 * ROW], ids=["small rows", "rows that split their chunk"])
async def test_no_checkpoint_holds_much_more_than_its_changes_and_none_loses_a_row(size):
    chance = random.Random(size)
    store, book, state = await saved_once(chance, size)
    for _ in range(50):
        before = dict(store.entries)
        state.rewrite(chance, 200, size)
        await book.save(NOWHERE, {"lab": state})
        written = sum(len(page) for key, page in store.entries.items() if page != before.get(key))
        assert written < ROWS * size / 2
        assert stored_bytes(store) < 4 * ROWS * size
        assert reopened(store)[1].rows == state.rows
    assert book.head.volumes["lab"].first > 0


@pytest.mark.parametrize("seed", range(3))
async def test_failures_and_restarts_in_the_middle_of_a_copy_lose_nothing(seed):
    chance = random.Random(seed)
    store, book, state = await saved_once(chance)
    for _ in range(60):
        state.rewrite(chance, 500)
        trouble = chance.randrange(12) if book.is_copying else None
        store.fails, store.loses_answer = trouble == 0, trouble == 1
        with contextlib.suppress(StoreFailed):
            await book.save(NOWHERE, {"lab": state})
        if not store.fails:
            assert reopened(store)[1].rows == state.rows
        if trouble == 2:
            book, state = reopened(store)


async def test_a_process_that_never_lives_to_finish_a_copy_does_not_fill_the_store():
    chance = random.Random(1)
    store, book, state = await saved_once(chance)
    for _ in range(30):
        state.rewrite(chance, 500)
        await book.save(NOWHERE, {"lab": state})
        book, state = reopened(store)
        assert stored_bytes(store) < 4 * ROWS * ROW


async def test_a_copy_is_finished_though_its_cluster_has_fallen_silent():
    chance = random.Random(1)
    store, book, state = await saved_once(chance)
    checkpointer = Checkpointer(lambda: 0, book)
    while not book.is_copying:
        state.rewrite(chance, 1000)
        checkpointer.changed("lab")
        await checkpointer.save(NOWHERE, {"lab": state})
    for _ in range(20):
        if checkpointer.is_due:
            await checkpointer.save(NOWHERE, {"lab": state})
    assert not checkpointer.is_due
    assert stored_bytes(store) < 2 * ROWS * ROW
    assert reopened(store)[1].rows == state.rows
