"""Answers in good time from a source that may be slow: an engine in a storm, or another consumer."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from typing import Any, Generic, NamedTuple, TypeVar

T = TypeVar("T")


class Pacing(NamedTuple):
    """How long readers wait for a slow source, and how often they may ask it."""

    # Seconds. This leaves time to draw a page on a busy core, and still answer within two.
    patience: float = 0.75
    # A value serves for this many times what it cost, so that no number of readers takes over a tenth of the engines'
    # time. On a quiet cluster that is a few milliseconds.
    reuse: float = 9
    # Seconds. With very many incidents every reading is a little late, and a page is given the one that its previous
    # refresh asked for. That is worth no warning, which would also make each answer differ from the last.
    stale_after: float = 20


class Reading(NamedTuple, Generic[T]):
    value: T | None  # None if the source is slow, and has never been read
    is_stale: bool  # the source did not answer in time, and its last answer is old
    age: float


class Latest(Generic[T]):
    """Reads its source only when asked, and once for all who ask at the same time.

    `read` returns the value, and for how many seconds it may be given out again.
    """

    def __init__(self, read: Callable[[], Coroutine[Any, Any, tuple[T, float]]], pacing: Pacing) -> None:
        self._read, self._stale_after = read, pacing.stale_after
        self._value: T | None = None
        self._asked_at = self._read_at = self._good_until = 0.0
        self._reading: asyncio.Task[None] | None = None

    async def get(self, patience: float | None) -> Reading[T]:
        """Returns a fresh value, or the last one if the source takes longer than `patience`.

        The patience counts from when the reading began. A reading that outlasts it goes on, for the next caller.
        """
        if self._reading is None and time.monotonic() >= self._good_until:
            self._reading, self._asked_at = asyncio.create_task(self._renew()), time.monotonic()
        overdue = False
        if reading := self._reading:
            left = None if patience is None else max(0.0, self._asked_at + patience - time.monotonic())
            await asyncio.wait([reading], timeout=left)
            overdue = not reading.done()
            if not overdue:
                reading.result()  # a failure is the asker's too
        age = time.monotonic() - self._read_at
        return Reading(self._value, overdue and age > self._stale_after, age)

    async def _renew(self) -> None:
        try:
            self._value, lifetime = await self._read()
            self._read_at = time.monotonic()
            self._good_until = self._read_at + lifetime
        finally:
            self._reading = None

    def cancel(self) -> None:
        if self._reading:
            self._reading.cancel()
