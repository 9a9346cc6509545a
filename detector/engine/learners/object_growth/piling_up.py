"""ObjectsPilingUp: the number of a namespace's objects of one kind keeps growing, far past what was learned."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from detector.config.values import DAY, HOUR, MINUTE
from detector.engine.base import words
from detector.engine.base.findings import AlertType, Finding
from detector.engine.base.keys import kind_of, namespace_key, subject_of, title
from detector.engine.learned import BaselineSummary, Plot, Point
from detector.engine.learners.calendar import MONDAY, weekday
from detector.engine.learners.contributors import by_owner, main_owner, suspects_among
from detector.engine.learners.learner import Learner, LearnerContext
from detector.engine.learners.object_growth.growth import LONG_SPANS, STEP, USUAL_SPAN, CountHistory, Growth
from detector.observations.facts import State

WARM_UP = DAY  # a daily peak has been seen by then
MOST_COUNTS = 5000

_FLOOR = 20  # no namespace is taken to hold fewer than this, so an alert takes at least twice as many
_WORTH_KEEPING = _FLOOR // 2
_LEAST_FACTOR = 2
_PLOTTED_HOURS = 10


class _Patience(NamedTuple):
    span: int  # the hours for which a count must have grown
    large: int  # times its limit, from which `_SHORT_SPAN` will do


_SHORT_SPAN = 3  # hours, which a step of two still cannot fill
_ON_A_KNOWN_DAY = _Patience(USUAL_SPAN, large=2)
# After a weekend, nothing says how high a working day's peak is. But a working day has levelled off within ten hours.
_ON_A_FIRST_MONDAY = _Patience(10, large=10)


class ObjectGrowth(Learner):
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
        self._histories = context.tables.open("piles", CountHistory)  # by "namespace/kind"

    @property
    def warm_up(self) -> float:
        return min(1.0, self._context.age / WARM_UP)

    def reads(self, fact: type[State]) -> bool:
        """Returns True for every kind.

        The cluster counts its objects itself, and a change only has to wake the learners.
        """
        return True

    def evaluate(self) -> bool:
        now = self._context.now
        if now % STEP >= MINUTE:
            return True
        self._find_new_counts()
        growing: dict[str, list[tuple[str, CountHistory]]] = {}
        for name, history in sorted(self._histories.rows.items()):
            namespace, _, kind = name.partition("/")
            if self._context.watches(kind):
                self._learn(name, history, len(self._cluster.graph.keys(kind, namespace)))
                if self._is_piling_up(namespace, kind, history):
                    growing.setdefault(namespace, []).append((kind, history))
        for namespace, histories in growing.items():
            self._report(namespace, histories)
        return any(self._is_moving(name, history) for name, history in self._histories.rows.items())

    def _is_moving(self, name: str, history: CountHistory) -> bool:
        return not history.is_at_rest and self._context.watches(name.partition("/")[2])

    def _find_new_counts(self) -> None:
        graph = self._cluster.graph
        for kind, namespaces in sorted(graph.namespaces.items()):
            for namespace in sorted(namespaces):
                keys, name = graph.keys(kind, namespace), f"{namespace}/{kind}"
                if not namespace or len(keys) < _WORTH_KEEPING or name in self._histories.rows:
                    continue
                if len(self._histories.rows) < MOST_COUNTS:
                    self._histories.put(
                        name, CountHistory.new(sum(map(self._was_there_a_step_ago, keys)), self._context.now)
                    )

    def _was_there_a_step_ago(self, key: str) -> bool:
        known = self._cluster.objects.get(key)
        if known is None or known.state is None or known.state.created is None:
            return True
        return self._cluster.now - known.state.created > STEP

    def _learn(self, name: str, history: CountHistory, count: int) -> None:
        now = self._context.now
        if history.is_at_rest and (count, now // DAY) == (history.count, history.day):
            return
        history.learn(count, now)
        self._histories.touch(name)
        if history.has_levelled_off:
            self._account.note(history.ratio)
            history.settle()

    def _limit(self, usual_most: float) -> float:
        return max(usual_most, _FLOOR) * self._account.factor

    def _is_piling_up(self, namespace: str, kind: str, history: CountHistory) -> bool:
        if self._context.age < WARM_UP or history.is_at_rest:
            return False
        growths = self._growths(history) if history.reported is None else [Growth(history.span, history.usual_most)]
        growth = min(growths, key=lambda each: each.usual_most, default=None)
        if growth is None:
            return False
        history.ratio = max(history.ratio, history.count / max(growth.usual_most, _FLOOR))
        if history.count <= self._limit(growth.usual_most):
            return False
        if history.count <= self._feedback.allowed(kind, namespace_key(namespace), *self._main_owner(namespace, kind)):
            return False
        if history.reported is None:
            history.report(growth, self._context.now)
        return True

    def _growths(self, history: CountHistory) -> Iterator[Growth]:
        """Yields each span over which the count has grown as a leak does."""
        is_first_monday = weekday(self._context.now) == MONDAY and not self._context.has_seen_a_working_day
        patience = _ON_A_FIRST_MONDAY if is_first_monday else _ON_A_KNOWN_DAY
        if history.has_kept_growing(patience.span):
            yield Growth(patience.span, history.usual_most)
        if history.count >= patience.large * self._limit(history.usual_most) and history.is_still_growing(_SHORT_SPAN):
            yield Growth(_SHORT_SPAN, history.usual_most)
        for hours in LONG_SPANS:
            if patience.span < hours <= self._context.age / HOUR and history.has_climbed(hours):
                yield Growth(hours, history.usual_most_before(hours, self._context.now))

    def _owners(self, namespace: str, kind: str) -> list[tuple[str, int]]:
        return by_owner(self._cluster, Counter(self._cluster.graph.keys(kind, namespace)))

    def _main_owner(self, namespace: str, kind: str) -> list[str]:
        owner = main_owner(self._owners(namespace, kind))
        return [owner] if owner else []

    def _report(self, namespace: str, histories: list[tuple[str, CountHistory]]) -> None:
        (kind, history), *others = sorted(histories, key=lambda each: (each[1].reported, each[0]))
        scope, owners = namespace_key(namespace), self._owners(namespace, kind)
        sentences = [f"They have grown by {history.growth(history.span)} in {history.span} hours."]
        if others:
            sentences.append(f"Also growing: {words.listed(f'{_plural(each)} ({its.count})' for each, its in others)}.")
        if owner := main_owner(owners):
            sentences.append(f"{title(owner)} owns {owners[0][1]} of them.")
        finding = Finding(
            f"has {history.count} {_plural(kind)} and they keep growing, where {_usual(history)} are usual",
            history.reported,
            remark=self._feedback.with_advice(sentences, scope, {each: its.count for each, its in histories}),
            next_step=words.kubectl("get", kind.lower(), "--sort-by=.metadata.creationTimestamp", namespace=namespace),
            until=self._context.now + STEP + MINUTE,
            suspects=suspects_among(scope, owners, Counter(), link="has its objects from"),
            objects=(owner,) if owner else (),
        )
        self._context.report(self.alert, scope, finding, self._plot(kind, history))

    def _plot(self, kind: str, history: CountHistory) -> Plot:
        now, limit = self._context.now, round(self._limit(history.usual_most))
        counts = history.as_of(now).over(max(_PLOTTED_HOURS, history.span))
        first = (now // STEP + 1 - len(counts)) * STEP
        points = tuple(Point(first + index * STEP, count, 0, limit) for index, count in enumerate(counts))
        return Plot(f"Number of {_plural(kind)}", points)

    def summaries(self, key: str) -> Iterator[BaselineSummary]:
        if kind_of(key) != "Namespace":
            return
        for name, history in sorted(self._histories.rows.items(), key=lambda row: (-row[1].count, row[0])):
            namespace, _, kind = name.partition("/")
            if namespace == subject_of(key).name:
                text = (
                    f"It usually has {_usual(history)} {_plural(kind)}. "
                    f"Steady growth past {self._limit(history.usual_most):.0f} is an anomaly."
                )
                yield self._summary(key, text, self._plot(kind, history))

    def sweep(self) -> None:
        for name, history in list(self._histories.rows.items()):
            if max(history.peaks) < _WORTH_KEEPING or self._cluster.is_missing(namespace_key(name.partition("/")[0])):
                self._histories.drop(name)


def _usual(history: CountHistory) -> str:
    """Returns the usual count in words. Nothing is known of a count while it is too small to keep."""
    return f"under {_WORTH_KEEPING}" if history.usual_most < _WORTH_KEEPING else f"at most {history.usual_most:.0f}"


def _plural(kind: str) -> str:
    return f"{kind.partition('.')[0]} objects"
