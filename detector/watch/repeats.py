"""Drops notifications that change no fact: a node's status report, a new annotation, a Lease's renewal."""

import time
from collections.abc import Callable

from msgspec.structs import replace

from detector.observations import wire
from detector.observations.facts import RENEWALS_APART, Event, Lease, Pod, State
from detector.watch.decoding import Seen

_REMEMBERED = 10_000  # objects of a kind, at 100 bytes each. To forget one costs only a repeated record


class Repeats:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._sent: dict[int, int] = {}  # hashes: of an object's name, and of its last fact
        self._lease_sent = 0.0  # a Lease is followed by name, so there is only one

    def forget(self) -> None:
        self._sent.clear()

    def news(self, changes: list[Seen]) -> list[Seen]:
        return [(fact, deleted) for fact, deleted in changes if self._is_news(fact, deleted)]

    def _is_news(self, fact: Event | State, deleted: bool) -> bool:
        if isinstance(fact, Event):
            return not deleted  # its expiry says nothing
        key = hash((fact.namespace, fact.name))
        if deleted or (type(fact) is Pod and fact.is_in_flux):  # such a pod's are nearly all news
            self._sent.pop(key, None)
            return True
        if isinstance(fact, Lease):
            fact = replace(fact, renewed=None)
            if self._clock() - self._lease_sent >= RENEWALS_APART:
                self._lease_sent = self._clock()
                self.forget()
        content = hash(wire.encode(fact))
        if self._sent.get(key) == content:
            return False
        if len(self._sent) >= _REMEMBERED:
            self.forget()
        self._sent[key] = content
        return True
