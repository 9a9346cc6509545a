"""ObjectsPilingUp: the number of a namespace's objects of one kind keeps growing, far past what was learned."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from detector.config.values import DAY, HOUR, MINUTE
from detector.engine.base import words
from detector.engine.base.findings import AlertType, Finding
from detector.engine.base.keys import kind_of, namespace_key, subject_of, title
from detector.engine.learned import Lesson, Plot, Point
from detector.engine.learners.calendar import MONDAY, weekday
from detector.engine.learners.contributors import by_owner, main_owner, suspects_among
from detector.engine.learners.learner import Learner, LearnerContext
from detector.engine.learners.object_growth.growth import LONG_SPANS, STEP, USUAL_SPAN, Growth, Pile
from detector.observations.facts import State

WARM_UP = DAY  # a daily peak has been seen by then
MOST_PILES = 5000

_FLOOR = 20  # no namespace is taken to hold fewer than this, so a pile has at least twice as many
_WORTH_KEEPING = _FLOOR // 2
_LEAST_FACTOR = 2
_PLOTTED_HOURS = 10


class _Patience(NamedTuple):
    span: int  # the hours for which a pile must have grown
    large: int  # times its limit, from which `_SHORT_SPAN` will do


_SHORT_SPAN = 3  # hours, which a step of two still cannot fill
_ON_A_KNOWN_DAY = _Patience(USUAL_SPAN, large=2)
# After a weekend, nothing says how high a working day's peak is. But a working day has levelled off within ten hours.
_ON_A_FIRST_MONDAY = _Patience(10, large=10)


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
        self._piles = context.tables.open("piles", Pile)  # by "namespace/kind"

    @property
    def warm_up(self) -> float:
        return min(1.0, self._context.age / WARM_UP)

    def reads(self, fact: type[State]) -> bool:
        """The cluster counts its objects itself. A change only has to wake the learners."""
        return True

    def judge(self) -> bool:
        now = self._context.now
        if now % STEP >= MINUTE:
            return True
        self._find_new_piles()
        growing: dict[str, list[tuple[str, Pile]]] = {}
        for name, pile in sorted(self._piles.rows.items()):
            namespace, _, kind = name.partition("/")
            if self._context.sees(kind):
                self._learn(name, pile, len(self._cluster.graph.keys(kind, namespace)))
                if self._is_piling_up(namespace, kind, pile):
                    growing.setdefault(namespace, []).append((kind, pile))
        for namespace, piles in growing.items():
            self._report(namespace, piles)
        return any(self._is_moving(name, pile) for name, pile in self._piles.rows.items())

    def _is_moving(self, name: str, pile: Pile) -> bool:
        return not pile.is_at_rest and self._context.sees(name.partition("/")[2])

    def _find_new_piles(self) -> None:
        graph = self._cluster.graph
        for kind, namespaces in sorted(graph.namespaces.items()):
            for namespace in sorted(namespaces):
                keys, name = graph.keys(kind, namespace), f"{namespace}/{kind}"
                if not namespace or len(keys) < _WORTH_KEEPING or name in self._piles.rows:
                    continue
                if len(self._piles.rows) < MOST_PILES:
                    self._piles.put(name, Pile.new(sum(map(self._was_there_a_step_ago, keys)), self._context.now))

    def _was_there_a_step_ago(self, key: str) -> bool:
        known = self._cluster.objects.get(key)
        if known is None or known.state is None or known.state.created is None:
            return True
        return self._cluster.now - known.state.created > STEP

    def _learn(self, name: str, pile: Pile, count: int) -> None:
        now = self._context.now
        if pile.is_at_rest and (count, now // DAY) == (pile.count, pile.day):
            return
        pile.learn(count, now)
        self._piles.touch(name)
        if pile.has_levelled_off:
            self._account.note(pile.ratio)
            pile.settle()

    def _limit(self, usual_most: float) -> float:
        return max(usual_most, _FLOOR) * self._account.factor

    def _is_piling_up(self, namespace: str, kind: str, pile: Pile) -> bool:
        if self._context.age < WARM_UP or pile.is_at_rest:
            return False
        growths = self._growths(pile) if pile.reported is None else [Growth(pile.span, pile.usual_most)]
        growth = min(growths, key=lambda each: each.usual_most, default=None)
        if growth is None:
            return False
        pile.ratio = max(pile.ratio, pile.count / max(growth.usual_most, _FLOOR))
        if pile.count <= self._limit(growth.usual_most):
            return False
        if pile.count <= self._feedback.allowed(kind, namespace_key(namespace), *self._main_owner(namespace, kind)):
            return False
        if pile.reported is None:
            pile.report(growth, self._context.now)
        return True

    def _growths(self, pile: Pile) -> Iterator[Growth]:
        """Each span over which it has grown as a leak does."""
        is_first_monday = weekday(self._context.now) == MONDAY and not self._context.has_seen_a_working_day
        patience = _ON_A_FIRST_MONDAY if is_first_monday else _ON_A_KNOWN_DAY
        if pile.has_kept_growing(patience.span):
            yield Growth(patience.span, pile.usual_most)
        if pile.count >= patience.large * self._limit(pile.usual_most) and pile.is_still_growing(_SHORT_SPAN):
            yield Growth(_SHORT_SPAN, pile.usual_most)
        for hours in LONG_SPANS:
            if patience.span < hours <= self._context.age / HOUR and pile.has_climbed(hours):
                yield Growth(hours, pile.usual_most_before(hours, self._context.now))

    def _owners(self, namespace: str, kind: str) -> list[tuple[str, int]]:
        return by_owner(self._cluster, Counter(self._cluster.graph.keys(kind, namespace)))

    def _main_owner(self, namespace: str, kind: str) -> list[str]:
        owner = main_owner(self._owners(namespace, kind))
        return [owner] if owner else []

    def _report(self, namespace: str, piles: list[tuple[str, Pile]]) -> None:
        (kind, pile), *others = sorted(piles, key=lambda each: (each[1].reported, each[0]))
        scope, owners = namespace_key(namespace), self._owners(namespace, kind)
        sentences = [f"They have grown by {pile.growth(pile.span)} in {pile.span} hours."]
        if others:
            sentences.append(f"Also growing: {words.listed(f'{_plural(each)} ({its.count})' for each, its in others)}.")
        if owner := main_owner(owners):
            sentences.append(f"{title(owner)} owns {owners[0][1]} of them.")
        finding = Finding(
            f"has {pile.count} {_plural(kind)} and they keep growing, where {_usual(pile)} are usual",
            pile.reported,
            self._feedback.with_advice(sentences, scope, {each: its.count for each, its in piles}),
            words.kubectl("get", kind.lower(), "--sort-by=.metadata.creationTimestamp", namespace=namespace),
            until=self._context.now + STEP + MINUTE,
            suspects=suspects_among(scope, owners, Counter(), link="has its objects from"),
            objects=(owner,) if owner else (),
        )
        self._context.report(self.alert, scope, finding, self._plot(kind, pile))

    def _plot(self, kind: str, pile: Pile) -> Plot:
        now, limit = self._context.now, round(self._limit(pile.usual_most))
        counts = pile.as_of(now).over(max(_PLOTTED_HOURS, pile.span))
        first = (now // STEP + 1 - len(counts)) * STEP
        points = tuple(Point(first + index * STEP, count, 0, limit) for index, count in enumerate(counts))
        return Plot(f"Number of {_plural(kind)}", points)

    def lessons(self, key: str) -> Iterator[Lesson]:
        if kind_of(key) != "Namespace":
            return
        for name, pile in sorted(self._piles.rows.items(), key=lambda row: (-row[1].count, row[0])):
            namespace, _, kind = name.partition("/")
            if namespace == subject_of(key).name:
                text = (
                    f"It usually has {_usual(pile)} {_plural(kind)}. "
                    f"Steady growth past {self._limit(pile.usual_most):.0f} is an anomaly."
                )
                yield self._lesson(key, text, self._plot(kind, pile))

    def sweep(self) -> None:
        for name, pile in list(self._piles.rows.items()):
            if max(pile.peaks) < _WORTH_KEEPING or self._cluster.is_missing(namespace_key(name.partition("/")[0])):
                self._piles.drop(name)


def _usual(pile: Pile) -> str:
    """Nothing is known of a count while it is too small to keep."""
    return f"under {_WORTH_KEEPING}" if pile.usual_most < _WORTH_KEEPING else f"at most {pile.usual_most:.0f}"


def _plural(kind: str) -> str:
    return f"{kind.partition('.')[0]} objects"
