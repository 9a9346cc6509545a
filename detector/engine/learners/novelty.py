"""NovelEventPattern: a Warning in words that this cluster has not used before, which keeps occurring."""

import math
from collections import Counter
from typing import Any

from msgspec import Struct

from detector.config.values import DAY, HOUR, MINUTE
from detector.engine import words
from detector.engine.cluster.event_reasons import text_of
from detector.engine.cluster.events import Occurrences
from detector.engine.evaluation.findings import AlertType, Finding
from detector.engine.keys import namespace_key, subject_of
from detector.engine.learners.contributors import by_owner, name_contributors, suspects_among
from detector.engine.learners.learner import Learner, LearnerContext
from detector.engine.learners.shapes import are_alike, shape_of
from detector.engine.state.tables import Table
from detector.observations.facts import Event

TYPE = AlertType(
    name="NovelEventPattern",
    fires="a Warning whose wording this cluster has never shown keeps occurring",
    quiet="the first hour; what a rule owns; the same words about other names and numbers",
    severity="info",
    learned=True,
    explains=False,
)
WARM_UP = HOUR
MOST_SHAPES = 4000

_SHAPES_PER_REASON = 32  # past this the reason's text is free-form, and nothing in it is news
_NEW_FOR = HOUR
_FORGOTTEN = 90 * DAY
_PERSISTS = 3 * MINUTE
_LAPSE = 6 * MINUTE
_Shapes: Any = list[tuple[tuple[str, ...], int]]  # each with the day on which it was last seen


class _Newcomer(Struct, gc=False):
    reason: str
    message: str
    first: float
    last: float
    count: int = 0
    objects: dict[str, int] = {}
    subject: str = ""  # chosen when it is first reported


class Novelty(Learner):
    alert = TYPE
    reads_events = True

    def __init__(self, context: LearnerContext) -> None:
        super().__init__(context)
        tables, cluster = context.tables, context.cluster
        self._enough = max(3, round(5 - math.log2(cluster.settings.learning.false_alerts_per_week)))
        self._known: Table[list[tuple[tuple[str, ...], int]]] = tables.open("shapes", _Shapes)  # by reason
        self._newcomers = tables.open("newcomers", _Newcomer)
        self.shapes = sum(map(len, self._known.rows.values()))

    @property
    def warm_up(self) -> float:
        return min(1.0, self._context.age / WARM_UP)

    def on_event(self, event: Event, key: str, occurrences: Occurrences, owned: bool) -> None:
        if owned or not event.warning:
            return
        count, first, last, _ = occurrences
        now, reason, text = self._context.now, event.reason[:128], text_of(event)
        shape, today = shape_of(text, event.about.name, event.about.namespace), int(now // DAY)
        known = self._known.get(reason) or []
        for index, (other, day) in enumerate(known):
            if other == shape or are_alike(shape, other):
                shape = other
                if day != today:
                    known[index] = other, today
                    self._known.touch(reason)
                break
        else:
            if len(known) >= _SHAPES_PER_REASON or self.shapes >= MOST_SHAPES:
                return
            self._known.put(reason, [*known, (shape, today)])
            self.shapes += 1
            if self._context.age >= WARM_UP and first > now - _NEW_FOR:
                self._newcomers.put(f"{reason} {' '.join(shape)}", _Newcomer(reason, words.brief(text), first, last))
        if self._newcomers.rows and (newcomer := self._newcomers.get(name := f"{reason} {' '.join(shape)}")):
            if last > newcomer.last + _LAPSE and not newcomer.subject:  # once now and then is not "keeps occurring"
                newcomer.first, newcomer.count = first, 0
            newcomer.last, newcomer.count = max(newcomer.last, last), newcomer.count + count
            if key in newcomer.objects or len(newcomer.objects) < 20:
                newcomer.objects[key] = newcomer.objects.get(key, 0) + count
            self._newcomers.touch(name)

    def judge(self) -> bool:
        now = self._context.now
        for name, newcomer in sorted(self._newcomers.rows.items()):
            if now > newcomer.first + _NEW_FOR or (newcomer.subject and now >= newcomer.last + _LAPSE):
                self._newcomers.drop(name)
            elif newcomer.count >= self._enough and newcomer.first + _PERSISTS <= newcomer.last > now - _LAPSE:
                if not newcomer.subject:
                    newcomer.subject = self._narrowest_subject(Counter(newcomer.objects))
                    self._newcomers.touch(name)
                self._context.report(TYPE, newcomer.subject, self._finding(newcomer))
        return bool(self._newcomers.rows)

    def _narrowest_subject(self, objects: Counter[str]) -> str:
        owners = [owner for owner, _ in by_owner(self._cluster, objects)]
        namespaces = {subject_of(owner).namespace for owner in owners}
        if len(owners) == 1:
            return owners[0]
        return namespace_key(*namespaces) if len(namespaces) == 1 and all(namespaces) else self._cluster.key

    def _finding(self, newcomer: _Newcomer) -> Finding:
        cluster, objects = self._cluster, Counter(newcomer.objects)
        nodes = Counter(cluster.node_of(view) for key in sorted(objects) if (view := cluster.objects.get(key)))
        return Finding(
            words.because(f"shows a kind of {newcomer.reason} Warning that this cluster has not had", newcomer.message),
            newcomer.first,
            f"It has occurred {newcomer.count} times in {words.lasting(newcomer.last - newcomer.first)}, and never "
            f"before. {name_contributors(cluster, objects)}",
            words.kubectl("get", "events", "-A", "--field-selector", f"type=Warning,reason={newcomer.reason}"),
            until=newcomer.last + _LAPSE,
            suspects=suspects_among(cluster, newcomer.subject, objects, nodes),
            objects=tuple(key for key in sorted(objects) if key != newcomer.subject),
        )

    def sweep(self) -> None:
        """Forgets what has not been seen for long; when it is nearly full, for not so long."""
        days = sorted(day for shapes in self._known.rows.values() for _, day in shapes)
        oldest = (self._context.now - _FORGOTTEN) // DAY
        if len(days) > MOST_SHAPES * 9 // 10:
            oldest = max(oldest, min(days[len(days) // 5] + 1, self._context.now // DAY))
        for reason, shapes in list(self._known.rows.items()):
            kept = [entry for entry in shapes if entry[1] >= oldest]
            self.shapes -= len(shapes) - len(kept)
            if not kept:
                self._known.drop(reason)
            elif len(kept) < len(shapes):
                self._known.put(reason, kept)
