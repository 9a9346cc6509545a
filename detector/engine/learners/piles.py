"""ObjectsPilingUp: the number of a namespace's objects of one kind keeps growing, far past what was learned."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from msgspec import Struct

from detector.config.values import DAY, HOUR, MINUTE
from detector.engine import words
from detector.engine.evaluation.findings import AlertType, Finding
from detector.engine.keys import kind_of, namespace_key, subject_of, title
from detector.engine.learned import Lesson, Plot, Point
from detector.engine.learners.calendar import MONDAY, weekday
from detector.engine.learners.contributors import by_owner, main_owner, suspects_among
from detector.engine.learners.learner import Learner, LearnerContext
from detector.engine.learners.models import quantile
from detector.observations.facts import State

WARM_UP = DAY  # a daily peak has been seen by then
MOST_PILES = 5000

_STEP = 15 * MINUTE
_STEPS_AN_HOUR = int(HOUR // _STEP)
_FLOOR = 20  # no namespace is taken to hold fewer than this, so a pile has at least twice as many
_WORTH_KEEPING = _FLOOR // 2
_LEAST_FACTOR = 2
_GROWING_HOURS = 4  # a scale-up or a batch has levelled off sooner
_GROWING_HOURS_ON_A_FIRST_WEEKDAY = 10  # and so has a working day
# The further past its limit a pile is, the less patience it gets: (times the limit, hours of growth).
_LARGE, _HUGE = (2, 3), (10, 1)
_FAIR_SHARE = 0.4  # each part of that time must have this much of its even share of the growth, or it was a step
_LEVELLED_OFF = 0.1  # growth has ended once its later half has added no more than this share of it
_SAMPLES = _GROWING_HOURS_ON_A_FIRST_WEEKDAY * _STEPS_AN_HOUR + 1
_DAYS = 14
_SHARE_OF_DAYS = 0.92  # the second highest of fourteen: a weekly peak is learned, and one pile is not


class _Pile(Struct, gc=False, array_like=True):
    """One kind's objects in one namespace."""

    counts: list[int]  # at each step, the latest last
    day: int
    peaks: list[int]  # each day's highest count, `day` last
    usual_most: float  # as it was before the present growth, so that a slow leak cannot carry its limit along
    reported: float | None = None  # since when it had grown
    ratio: float = 0.0  # the highest that the present growth has reached

    @property
    def count(self) -> int:
        return self.counts[-1]

    def learn(self, count: int, today: int) -> None:
        passed = min(max(0, today - self.day), _DAYS)
        self.day, self.peaks = today, (self.peaks + [self.count] * passed)[-_DAYS:]
        self.counts = [*self.counts[1:], count]
        self.peaks[-1] = max(self.peaks[-1], count)

    def growth(self, hours: int) -> int:
        return self.count - self.counts[-1 - hours * _STEPS_AN_HOUR]

    @property
    def has_levelled_off(self) -> bool:
        return self.growth(_GROWING_HOURS // 2) <= _LEVELLED_OFF * max(0, self.growth(_GROWING_HOURS))

    def settle(self) -> None:
        """The level that it has come to rest at is usual from now on."""
        self.usual_most = max(self.count, quantile(self.peaks, _SHARE_OF_DAYS))
        self.reported, self.ratio = None, 0.0

    def has_kept_growing(self, hours: int) -> bool:
        """In each quarter of that time."""
        total, steps = self.growth(hours), hours * _STEPS_AN_HOUR
        quarters = [later - earlier for earlier, later in pairwise(self.counts[-1 - steps :: steps // 4])]
        return total > 0 and min(quarters) >= _FAIR_SHARE * total / 4

    def is_still_growing(self, hours: int) -> bool:
        """A step can fill most of a short time, so the latest count must show its share too."""
        share = self.growth(hours) / (hours * _STEPS_AN_HOUR)
        return self.has_kept_growing(hours) and self.count - self.counts[-2] >= _FAIR_SHARE * share


class Piles(Learner):
    alert = AlertType(
        name="ObjectsPilingUp",
        fires="a namespace's Jobs, pods or other objects have kept growing for hours, far past what was learned",
        quiet="the first day; a daily peak; a step that levels off",
        severity="info",
        learned=True,
    )

    def __init__(self, context: LearnerContext) -> None:
        super().__init__(context)
        self._account = context.budget.open("pile", least=_LEAST_FACTOR)
        self._piles = context.tables.open("piles", _Pile)  # by "namespace/kind"

    @property
    def warm_up(self) -> float:
        return min(1.0, self._context.age / WARM_UP)

    def reads(self, fact: type[State]) -> bool:
        """The cluster counts its objects itself. A change only has to wake the learners."""
        return True

    def judge(self) -> bool:
        now = self._context.now
        if now % _STEP >= MINUTE:
            return True
        self._find_new_piles()
        growing: dict[str, list[tuple[str, _Pile]]] = {}
        for name, pile in sorted(self._piles.rows.items()):
            namespace, _, kind = name.partition("/")
            if self._context.sees(kind):
                self._learn(name, pile, len(self._cluster.graph.keys(kind, namespace)))
                if self._is_piling_up(namespace, kind, pile):
                    growing.setdefault(namespace, []).append((kind, pile))
        for namespace, piles in growing.items():
            self._report(namespace, piles)
        return any(self._is_settling(name, pile) for name, pile in self._piles.rows.items())

    def _is_settling(self, name: str, pile: _Pile) -> bool:
        return min(pile.counts) != max(pile.counts) and self._context.sees(name.partition("/")[2])

    def _find_new_piles(self) -> None:
        graph, today = self._cluster.graph, int(self._context.now // DAY)
        for kind, namespaces in sorted(graph.namespaces.items()):
            for namespace in sorted(namespaces):
                count, name = len(graph.keys(kind, namespace)), f"{namespace}/{kind}"
                if not namespace or count < _WORTH_KEEPING or name in self._piles.rows:
                    continue
                if len(self._piles.rows) < MOST_PILES:
                    self._piles.put(name, _Pile([count] * _SAMPLES, today, [count], count))

    def _learn(self, name: str, pile: _Pile, count: int) -> None:
        today = int(self._context.now // DAY)
        if today != pile.day or any(earlier != count for earlier in pile.counts):
            pile.learn(count, today)
            self._piles.touch(name)
            if pile.has_levelled_off:
                self._account.note(pile.ratio)
                pile.settle()

    def _limit(self, pile: _Pile) -> float:
        return max(pile.usual_most, _FLOOR) * self._account.factor

    def _is_piling_up(self, namespace: str, kind: str, pile: _Pile) -> bool:
        if self._context.age < WARM_UP:
            return False
        hours = self._hours_of_growth(pile)
        if pile.reported is None and not hours:
            return False
        pile.ratio = max(pile.ratio, pile.count / max(pile.usual_most, _FLOOR))
        if pile.count <= self._limit(pile):
            return False
        if pile.count <= self._feedback.allowed(kind, namespace_key(namespace), *self._main_owner(namespace, kind)):
            return False
        if pile.reported is None:
            pile.reported = self._context.now - hours * HOUR
        return True

    def _hours_of_growth(self, pile: _Pile) -> int:
        """0 unless it has grown for as long as a pile of its size must."""
        if weekday(self._context.now) == MONDAY and not self._context.has_seen_a_working_day:
            hours, shortcuts = _GROWING_HOURS_ON_A_FIRST_WEEKDAY, [_HUGE]
        else:
            hours, shortcuts = _GROWING_HOURS, [_LARGE, _HUGE]
        if pile.has_kept_growing(hours):
            return hours
        for times, fewer_hours in shortcuts:
            if pile.count >= times * self._limit(pile) and pile.is_still_growing(fewer_hours):
                return fewer_hours
        return 0

    def _owners(self, namespace: str, kind: str) -> list[tuple[str, int]]:
        return by_owner(self._cluster, Counter(self._cluster.graph.keys(kind, namespace)))

    def _main_owner(self, namespace: str, kind: str) -> list[str]:
        owner = main_owner(self._owners(namespace, kind))
        return [owner] if owner else []

    def _report(self, namespace: str, piles: list[tuple[str, _Pile]]) -> None:
        (kind, pile), *others = sorted(piles, key=lambda each: (each[1].reported, each[0]))
        scope, owners = namespace_key(namespace), self._owners(namespace, kind)
        sentences = [f"They have grown by {pile.growth(_GROWING_HOURS)} in {_GROWING_HOURS} hours."]
        if others:
            sentences.append(f"Also growing: {words.listed(f'{_plural(each)} ({its.count})' for each, its in others)}.")
        if owner := main_owner(owners):
            sentences.append(f"{title(owner)} owns {owners[0][1]} of them.")
        finding = Finding(
            f"has {pile.count} {_plural(kind)} and they keep growing, where at most {pile.usual_most:.0f} are usual",
            pile.reported,
            self._feedback.with_advice(sentences, scope, {each: its.count for each, its in piles}),
            words.kubectl("get", kind.lower(), "--sort-by=.metadata.creationTimestamp", namespace=namespace),
            until=self._context.now + _STEP + MINUTE,
            suspects=suspects_among(scope, owners, Counter(), link="has its objects from"),
            objects=(owner,) if owner else (),
        )
        self._context.report(self.alert, scope, finding, self._plot(kind, pile))

    def _plot(self, kind: str, pile: _Pile) -> Plot:
        first, limit = (self._context.now // _STEP + 1 - _SAMPLES) * _STEP, round(self._limit(pile))
        points = tuple(Point(first + index * _STEP, count, 0, limit) for index, count in enumerate(pile.counts))
        return Plot(f"Number of {_plural(kind)}", points)

    def lessons(self, key: str) -> Iterator[Lesson]:
        if kind_of(key) != "Namespace":
            return
        for name, pile in sorted(self._piles.rows.items(), key=lambda row: (-row[1].count, row[0])):
            namespace, _, kind = name.partition("/")
            if namespace == subject_of(key).name:
                text = (
                    f"It usually has at most {pile.usual_most:.0f} {_plural(kind)}. "
                    f"Steady growth past {self._limit(pile):.0f} is an anomaly."
                )
                yield self._lesson(key, text, self._plot(kind, pile))

    def sweep(self) -> None:
        for name, pile in list(self._piles.rows.items()):
            if max(pile.peaks) < _WORTH_KEEPING or self._cluster.is_missing(namespace_key(name.partition("/")[0])):
                self._piles.drop(name)


def _plural(kind: str) -> str:
    return f"{kind.partition('.')[0]} objects"
