"""NovelEventPattern: a Warning in words that this cluster has not used before, which keeps occurring."""

import math
from bisect import insort
from collections import Counter
from collections.abc import Iterator
from functools import partial

from msgspec import Struct

from detector.config.values import DAY, HOUR, MINUTE
from detector.engine.base import words
from detector.engine.base.findings import AlertType, Finding
from detector.engine.base.keys import namespace_key, subject_of
from detector.engine.learned import BaselineSummary
from detector.engine.learners.contributors import by_owner, name_contributors, suspects_among
from detector.engine.learners.learner import LONGEST_REASON, Learner, LearnerContext
from detector.engine.learners.stories import News, Story, plot_of
from detector.engine.learners.wordings import Wording, are_alike, wording_of
from detector.engine.model.baselines import Design, Sample
from detector.engine.model.event_reasons import text_of
from detector.engine.model.totals import Occurrences
from detector.observations.facts import Event

# By "|words|reason", the most occurrences in one write of the day. What comes with each quarter's upgrade stays known.
# An Event is kept for an hour, so after the warm-up two hours have been seen.
WORDINGS = Design(table="wordings", length=1, period=DAY, idle=90 * DAY, most_keys=4000, warm_up=HOUR)

_WORDINGS_PER_REASON = 32  # past this the reason's text is free-form, and nothing in it is news
_MOST_OBJECTS = 1000  # that are counted for one new wording
_NEW_FOR = HOUR
_PERSISTS = 3 * MINUTE  # a controller's quick retries are over sooner
_LAPSE = 6 * MINUTE  # a throttled recorder writes once in five
_PASSING = 2.5  # a passing Warning occurs two or three times, so it takes five
_MINUTES_BEFORE = 10  # that are plotted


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
    design, account = WORDINGS, ("wording", 2)
    reads_warnings = True

    def __init__(self, context: LearnerContext) -> None:
        super().__init__(context)
        self._newcomers = context.tables.open("newcomers", _Newcomer)  # by reason and wording
        self._known: dict[str, list[Wording]] = {}  # by reason, in order
        self._index()

    @property
    def wordings(self) -> int:
        return len(self._baselines.histories)

    @property
    def _enough(self) -> int:
        return math.ceil(_PASSING * self._account.factor)

    def on_event(self, event: Event, key: str, occurrences: Occurrences, owned: bool) -> None:
        if owned:
            return
        count, first, last = occurrences.number, occurrences.first, occurrences.last
        reason, text = event.reason[:LONGEST_REASON], text_of(event)
        wording = wording_of(text, event.about.name, event.about.namespace)
        known = self._known.get(reason, [])
        alike = wording if wording in known else next((each for each in known if are_alike(wording, each)), None)
        if alike is not None:
            wording = alike
            self._baselines.learn_one(wording_key(reason, wording), count)
        elif len(known) < _WORDINGS_PER_REASON and self._baselines.learn_one(wording_key(reason, wording), count):
            self._known[reason] = sorted([*known, wording])
            if self.warm_up == 1 and first > self._context.now - _NEW_FOR:
                self._newcomers.put(_name(reason, wording), _Newcomer(reason, words.brief(text), first, last))
        if self._newcomers.rows:
            self._count(_name(reason, wording), key, occurrences)

    def _count(self, name: str, key: str, occurrences: Occurrences) -> None:
        newcomer = self._newcomers.get(name)
        if newcomer is None:
            return
        count, first, last = occurrences.number, occurrences.first, occurrences.last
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
                newcomer.counts = [*newcomer.counts, (now, newcomer.count)]
                self._newcomers.touch(name)
                if newcomer.subject or (has_persisted and newcomer.count >= self._enough):
                    self._report_newcomer(name, newcomer)
        return bool(self._newcomers.rows)

    def _report_newcomer(self, name: str, newcomer: _Newcomer) -> None:
        owners = by_owner(self._cluster, Counter(newcomer.objects))
        subject = newcomer.subject or self._narrowest_subject([owner for owner, _ in owners])
        if len(newcomer.objects) <= self._feedback.allowed(newcomer.reason, subject):
            return
        newcomer.subject = subject
        self._report(
            subject, News(partial(self._story, newcomer, owners), newcomer.count, newcomer.last + _LAPSE, name)
        )

    def _narrowest_subject(self, owners: list[str]) -> str:
        if len(owners) == 1:
            return owners[0]
        namespaces = {subject_of(owner).namespace for owner in owners}
        if len(namespaces) == 1 and all(namespaces):
            return namespace_key(*namespaces)
        return self._cluster.key

    def _story(self, newcomer: _Newcomer, owners: list[tuple[str, int]]) -> Story:
        cluster, objects = self._cluster, sorted(newcomer.objects)
        nodes = Counter(cluster.node_of(known) for known in map(cluster.objects.get, objects) if known)
        lasted = words.lasting(newcomer.last - newcomer.first)
        spread = words.counted(len(objects), "object")
        finding = Finding(
            f"shows a kind of {newcomer.reason} Warning that this cluster has not had",
            newcomer.first,
            quote=newcomer.message,
            remark=f"It has occurred {newcomer.count} times in {lasted}, on {spread}, and is new in this hour. "
            + name_contributors(owners, newcomer.count),
            next_step=words.kubectl(
                "get", "events", "-A", "--field-selector", f"type=Warning,reason={newcomer.reason}"
            ),
            suspects=suspects_among(newcomer.subject, owners, nodes),
            objects=tuple(key for key in objects if key != newcomer.subject),
            event_reason=newcomer.reason,
        )
        began = newcomer.counts[0][0]
        before = [(began - back * MINUTE, 0) for back in range(_MINUTES_BEFORE, 0, -1)]
        heading = f"{newcomer.reason} Warnings in these words in a row, on {spread}"
        plot = plot_of(heading, [Sample(*each) for each in before + newcomer.counts], self._enough - 1)
        return Story(finding, plot, {newcomer.reason: len(objects)}, [newcomer.subject])

    def summaries(self, key: str) -> Iterator[BaselineSummary]:
        if key == self._cluster.key and self.wordings:
            known = f"{words.counted(self.wordings, 'wording')} of Warnings, for {words.listed(sorted(self._known))}"
            yield self._summary(key, f"The cluster has shown {known}. A new one must occur {self._enough} times.")

    def sweep(self) -> None:
        self._index()

    def _index(self) -> None:
        self._known = {}
        for key in self._baselines.histories:
            _, wording, reason = key.split("|", 2)
            insort(self._known.setdefault(reason, []), tuple(wording.split()))


def wording_key(reason: str, wording: Wording) -> str:
    return f"|{' '.join(wording)}|{reason}"


def _name(reason: str, wording: Wording) -> str:
    return f"{reason} {' '.join(wording)}"
