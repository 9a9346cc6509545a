"""NovelEventPattern: a Warning in words that this cluster has not used before, which keeps occurring."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from detector.config.values import DAY, HOUR, MINUTE
from detector.engine.base import words
from detector.engine.base.findings import AlertType, Finding
from detector.engine.base.keys import namespace_key, subject_of
from detector.engine.base.tables import Table
from detector.engine.learned import BaselineSummary, Plot, Point
from detector.engine.learners.contributors import by_owner, name_contributors, suspects_among
from detector.engine.learners.learner import LONGEST_REASON, Learner, LearnerContext
from detector.engine.learners.wordings import Wording, are_alike, wording_of
from detector.engine.model.event_reasons import text_of
from detector.engine.model.totals import Occurrences
from detector.observations.facts import Event

WARM_UP = HOUR  # an Event is kept for as long, so the first list shows an hour more
MOST_WORDINGS = 4000

_WORDINGS_PER_REASON = 32  # past this the reason's text is free-form, and nothing in it is news
_MOST_OBJECTS = 1000  # that are counted for one new wording
_NEW_FOR = HOUR
_FORGOTTEN = 90 * DAY  # so that what comes with each quarter's upgrade stays known
_PERSISTS = 3 * MINUTE  # a controller's quick retries are over sooner
_LAPSE = 6 * MINUTE  # a throttled recorder writes once in five
_PASSING, _LEAST_FACTOR = 2.5, 2  # a passing Warning occurs two or three times, so it takes five
_Wordings: Any = list[tuple[Wording, int]]  # each with the day on which it was last seen


class _Newcomer(Struct, gc=False):
    """A wording in its first hour."""

    reason: str
    message: str
    first: float
    last: float
    count: int = 0
    objects: dict[str, int] = {}
    subject: str = ""  # chosen when it is first reported
    counts: list[tuple[float, int]] = []  # (when, `count`), once a minute


class Novelty(Learner):
    alert = AlertType(
        name="NovelEventPattern",
        fires="a Warning whose wording this cluster has never shown keeps occurring",
        quiet="the first hour; what a rule owns; the same words about other names and numbers",
        severity="info",
        learned=True,
    )
    reads_events = True

    def __init__(self, context: LearnerContext) -> None:
        super().__init__(context)
        self._account = context.budget.open("wording", least=_LEAST_FACTOR)
        self._known: Table[list[tuple[Wording, int]]] = context.tables.open("shapes", _Wordings)  # by reason
        self._newcomers = context.tables.open("newcomers", _Newcomer)  # by reason and wording
        self.wordings = sum(map(len, self._known.rows.values()))

    @property
    def warm_up(self) -> float:
        return min(1.0, self._context.age / WARM_UP)

    @property
    def _enough(self) -> int:
        return math.ceil(_PASSING * self._account.factor)

    def on_event(self, event: Event, key: str, occurrences: Occurrences, owned: bool) -> None:
        if owned or not event.warning:
            return
        _, first, last, _ = occurrences
        reason, text = event.reason[:LONGEST_REASON], text_of(event)
        wording = wording_of(text, event.about.name, event.about.namespace)
        if (known := self._recognise(reason, wording)) is not None:
            wording = known
        elif self._learn(reason, wording) and self._is_news(first):
            self._newcomers.put(_name(reason, wording), _Newcomer(reason, words.brief(text), first, last))
        if self._newcomers.rows:
            self._count(_name(reason, wording), key, occurrences)

    def _recognise(self, reason: str, wording: Wording) -> Wording | None:
        known, today = self._known.get(reason) or [], int(self._context.now // DAY)
        for index, (other, day) in enumerate(known):
            if other == wording or are_alike(wording, other):
                if day != today:
                    known[index] = other, today
                    self._known.touch(reason)
                return other
        return None

    def _learn(self, reason: str, wording: Wording) -> bool:
        """Remembers a new wording. Returns whether there was room for it."""
        known = self._known.get(reason) or []
        if len(known) >= _WORDINGS_PER_REASON or self.wordings >= MOST_WORDINGS:
            return False
        self._known.put(reason, [*known, (wording, int(self._context.now // DAY))])
        self.wordings += 1
        return True

    def _is_news(self, first: float) -> bool:
        return self._context.age >= WARM_UP and first > self._context.now - _NEW_FOR

    def _count(self, name: str, key: str, occurrences: Occurrences) -> None:
        newcomer = self._newcomers.get(name)
        if newcomer is None:
            return
        count, first, last, _ = occurrences
        if last > newcomer.last + _LAPSE and not newcomer.subject:  # once now and then is not "keeps occurring"
            newcomer.first, newcomer.count, newcomer.objects, newcomer.counts = first, 0, {}, []
        newcomer.last = max(newcomer.last, last)
        newcomer.count += count
        if key in newcomer.objects or len(newcomer.objects) < _MOST_OBJECTS:
            newcomer.objects[key] = newcomer.objects.get(key, 0) + count
        self._newcomers.touch(name)

    def evaluate(self) -> bool:
        now = self._context.now
        for name, newcomer in sorted(self._newcomers.rows.items()):
            has_persisted = newcomer.last - newcomer.first >= _PERSISTS
            has_lapsed = now >= newcomer.last + _LAPSE
            if abs(now - newcomer.first) > _NEW_FOR or (newcomer.subject and has_lapsed):
                self._newcomers.drop(name)
                if has_persisted:
                    self._account.note(newcomer.count / _PASSING)
            elif not has_lapsed:
                newcomer.counts = [*newcomer.counts[-59:], (now, newcomer.count)]
                self._newcomers.touch(name)
                if newcomer.subject or (has_persisted and newcomer.count >= self._enough):
                    self._report(newcomer)
        return bool(self._newcomers.rows)

    def _report(self, newcomer: _Newcomer) -> None:
        owners = by_owner(self._cluster, Counter(newcomer.objects))
        subject = newcomer.subject or self._narrowest_subject([owner for owner, _ in owners])
        if len(newcomer.objects) <= self._feedback.allowed(newcomer.reason, subject):
            return
        newcomer.subject = subject
        points = tuple(Point(time, count, 0, self._enough - 1) for time, count in newcomer.counts)
        plot = Plot(f"{newcomer.reason} Warnings in these words, so far", points)
        self._context.report(self.alert, subject, self._finding(newcomer, owners), plot)

    def _narrowest_subject(self, owners: list[str]) -> str:
        if len(owners) == 1:
            return owners[0]
        namespaces = {subject_of(owner).namespace for owner in owners}
        if len(namespaces) == 1 and all(namespaces):
            return namespace_key(*namespaces)
        return self._cluster.key

    def _finding(self, newcomer: _Newcomer, owners: list[tuple[str, int]]) -> Finding:
        cluster, objects = self._cluster, sorted(newcomer.objects)
        nodes = Counter(cluster.node_of(known) for known in map(cluster.objects.get, objects) if known)
        lasted = words.lasting(newcomer.last - newcomer.first)
        sentences = (
            f"It has occurred {newcomer.count} times in {lasted}, and is new in this hour.",
            name_contributors(owners, newcomer.count),
        )
        return Finding(
            f"shows a kind of {newcomer.reason} Warning that this cluster has not had",
            newcomer.first,
            quote=newcomer.message,
            remark=self._feedback.with_advice(sentences, newcomer.subject, {newcomer.reason: len(objects)}),
            next_step=words.kubectl(
                "get", "events", "-A", "--field-selector", f"type=Warning,reason={newcomer.reason}"
            ),
            until=newcomer.last + _LAPSE,
            suspects=suspects_among(newcomer.subject, owners, nodes),
            objects=tuple(key for key in objects if key != newcomer.subject),
            event_reason=newcomer.reason,
        )

    def summaries(self, key: str) -> Iterator[BaselineSummary]:
        if key == self._cluster.key and self.wordings:
            known = (
                f"{words.counted(self.wordings, 'wording')} of Warnings, for {words.listed(sorted(self._known.rows))}"
            )
            yield self._summary(key, f"The cluster has shown {known}. A new one must occur {self._enough} times.")

    def sweep(self) -> None:
        """Forgets what has not been seen for long, and when it is nearly full the oldest fifth, today's apart."""
        now = self._context.now
        days = sorted(day for wordings in self._known.rows.values() for _, day in wordings)
        oldest = (now - _FORGOTTEN) // DAY
        if len(days) > 0.9 * MOST_WORDINGS:
            oldest = max(oldest, min(days[len(days) // 5] + 1, now // DAY))
        for reason, wordings in list(self._known.rows.items()):
            kept = [(wording, day) for wording, day in wordings if day >= oldest]
            self.wordings -= len(wordings) - len(kept)
            if not kept:
                self._known.drop(reason)
            elif len(kept) < len(wordings):
                self._known.put(reason, kept)


def _name(reason: str, wording: Wording) -> str:
    return f"{reason} {' '.join(wording)}"
