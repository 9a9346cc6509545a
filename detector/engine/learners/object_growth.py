"""ObjectsPilingUp: the number of a namespace's objects of one kind keeps growing, far past what was learned.

A leak grows in each quarter of a span of time, and a step does not. A leak that comes in batches, as a CronJob's does,
shows that only over a span whose quarters are longer than its pauses. So several spans are tried.
"""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import pairwise

from msgspec import Struct

from detector.config.values import DAY, HOUR, MINUTE
from detector.engine.base import words
from detector.engine.base.findings import AlertType, Finding
from detector.engine.base.keys import namespace_key, subject_of, title
from detector.engine.learned import BaselineSummary, Plot
from detector.engine.learners.calendar import MONDAY, weekday
from detector.engine.learners.contributors import by_owner, main_owner, suspects_among
from detector.engine.learners.learner import Learner, LearnerContext
from detector.engine.learners.stories import News, Story, plot_of
from detector.engine.model.baselines import Design, Sample

STEP = 15 * MINUTE
_STEPS_AN_HOUR = int(HOUR // STEP)
# Spans are in hours. A scale-up or a batch has levelled off within four, and a working day within twelve. No span
# is two days, whose four quarters a nightly CronJob would fill with the three runs that it keeps.
_SPANS, _USUAL_SPAN, _WORKING_DAY = (3, 4, 8, 12, 24, 60, 96), 4, 12
# Each is by "namespace's key|kind". The second highest of 14 days learns a weekly peak, and not one leak.
PEAKS = Design(table="daily-counts", length=14, period=DAY, idle=14 * DAY, share=12 / 13, holds=True, warm_up=DAY)
COUNTS = Design(table="counts", length=max(_SPANS) * _STEPS_AN_HOUR, period=STEP, idle=14 * DAY, holds=True)

_FLOOR = 20  # no namespace is taken to hold fewer than this, so an alert takes at least twice as many
_WORTH_KEEPING = _FLOOR // 2
_FAIR_SHARE = 0.4  # each quarter must have this much of its even share of the growth
_LEVELLED_OFF = 0.1  # growth has ended once its later half has added no more than this share of it
_LARGE, _HUGE = 2, 10  # times its limit, from which any span will do: on a known day, and on a first Monday


class _Growth(Struct, gc=False, array_like=True):
    since: float
    span: int
    usual_most: float  # before it began, so that a leak cannot carry its limit along

    def score(self, count: int) -> float:
        return count / max(self.usual_most, _FLOOR)


class ObjectGrowth(Learner):
    alert = AlertType(
        name="ObjectsPilingUp",
        fires="a namespace's Jobs, pods or other objects have kept growing for hours, far past what was learned",
        quiet="the first day; a daily peak; a step that levels off",
        severity="info",
        learned=True,
    )
    design, account = PEAKS, ("pile", 2)

    def __init__(self, context: LearnerContext) -> None:
        super().__init__(context)
        self._counts = context.store.open(COUNTS)
        self._growths = context.tables.open("growths", _Growth)  # those that are reported

    def evaluate(self) -> bool:
        now = self._context.now
        if now % STEP >= MINUTE:
            return True
        self._find_new_counts()
        growing: dict[str, list[str]] = {}
        for key in sorted(self._counts.histories):
            if not self._context.watches(_kind(key)):
                continue
            has_risen = self._learn(key)
            if (has_risen or key in self._growths.rows) and self._is_piling_up(key):
                growing.setdefault(_scope(key), []).append(key)
        for scope, keys in growing.items():
            keys.sort(key=lambda key: self._growths.rows[key].since)
            tell = partial(self._story, keys)
            self._report(scope, News(tell, self._count(keys[0]), now + STEP + MINUTE, " ".join(keys)))
        return any(self._context.watches(_kind(key)) for key in self._growths.rows)

    def _objects(self, key: str) -> Counter[str]:
        return Counter(self._cluster.graph.keys(_kind(key), subject_of(_scope(key)).name))

    def _count(self, key: str) -> int:
        return self._counts.histories[key].latest

    def _find_new_counts(self) -> None:
        graph = self._cluster.graph
        for kind, namespaces in sorted(graph.namespaces.items()):
            for namespace in sorted(namespaces):
                objects = graph.keys(kind, namespace)
                if not namespace or len(objects) < _WORTH_KEEPING:
                    continue
                if (key := f"{namespace_key(namespace)}|{kind}") not in self._counts.histories:
                    before, then = sum(map(self._was_there_a_step_ago, objects)), self._context.now - STEP
                    self._counts.learn_one(key, before, at=then)
                    self._baselines.learn_one(key, before, at=then - DAY)

    def _was_there_a_step_ago(self, key: str) -> bool:
        known = self._cluster.objects.get(key)
        if known is None or known.state is None or known.state.created is None:
            return True
        return self._cluster.now - known.state.created > STEP

    def _learn(self, key: str) -> bool:
        """Learns the present count, and returns whether it has risen. One that rests is renewed twice a day."""
        history = self._counts.histories[key]
        before, count = history.latest, len(self._cluster.graph.keys(_kind(key), subject_of(_scope(key)).name))
        if count != before or self._context.now - history.last > DAY / 2:
            self._counts.learn_one(key, count)
            self._baselines.learn_one(key, count)
        return count > before

    def _over(self, key: str, hours: int) -> list[int]:
        """Returns the counts from so long ago until now. The first that is known stands for all before it."""
        counts, steps = [*self._counts.values(key), self._count(key)], hours * _STEPS_AN_HOUR + 1
        return [counts[0]] * (steps - len(counts)) + counts[-steps:]

    def _is_piling_up(self, key: str) -> bool:
        count, growth = self._count(key), self._growths.get(key)
        if growth is not None and _has_levelled_off(self._over(key, growth.span)):
            self._growths.drop(key)
            return False
        if growth is None and count > _FLOOR and self.warm_up == 1:
            growth = min(self._leaks(key), key=lambda each: each.usual_most, default=None)
        if growth is None:
            return False
        self._account.note(growth.score(count))
        if growth.score(count) <= self._account.factor:
            return False
        if count <= self._feedback.allowed(_kind(key), *self._speakers(key)):
            return False
        self._growths.put(key, growth)
        return True

    def _leaks(self, key: str) -> Iterator[_Growth]:
        """Yields each span over which the count has grown as a leak does."""
        now = self._context.now
        # After a weekend, nothing says how high a working day's peak is.
        is_first_monday = weekday(now) == MONDAY and not self._context.has_seen_a_working_day
        shortest, large = (_WORKING_DAY, _HUGE) if is_first_monday else (_USUAL_SPAN, _LARGE)
        for span in _SPANS:
            if span * HOUR > self._context.store.age or not _keeps_growing(self._over(key, span)):
                continue
            growth = _Growth(now - span * HOUR, max(span, _USUAL_SPAN), self._usual_most(key, span))
            if span >= shortest or growth.score(self._count(key)) >= large * self._account.factor:
                yield growth

    def _usual_most(self, key: str, span: int) -> float:
        """Returns the most that was usual before the last `span` hours: on their eve, or on earlier days."""
        eve = self._over(key, span + 24)[: 24 * _STEPS_AN_HOUR + 1]
        began = self._context.now - span * HOUR
        earlier_days = [peak for day, peak in self._baselines.samples(key) if day + DAY <= began]
        return max(*eve, min(self._baselines.usual_most(key), max(earlier_days, default=0)))

    def _speakers(self, key: str) -> list[str]:
        owner = main_owner(by_owner(self._cluster, self._objects(key)))
        return [_scope(key), owner] if owner else [_scope(key)]

    def _story(self, keys: list[str]) -> Story:
        key, *others = keys
        growth, count, owners = self._growths.rows[key], self._count(key), by_owner(self._cluster, self._objects(key))
        sentences = [f"They have grown by {count - self._over(key, growth.span)[0]} in {growth.span} hours."]
        if others:
            also = words.listed(f"{_plural(each)} ({self._count(each)})" for each in others)
            sentences.append(f"Also growing: {also}.")
        if owner := main_owner(owners):
            sentences.append(f"{title(owner)} owns {owners[0][1]} of them.")
        namespace, by_age = subject_of(_scope(key)).name, "--sort-by=.metadata.creationTimestamp"
        finding = Finding(
            f"has {count} {_plural(key)} and they keep growing, where {_usual(growth.usual_most)} are usual",
            growth.since,
            remark=" ".join(sentences),
            next_step=words.kubectl("get", _kind(key).lower(), by_age, namespace=namespace),
            suspects=suspects_among(_scope(key), owners, Counter(), link="has its objects from"),
            objects=(owner,) if owner else (),
        )
        hours = 2 * round((self._context.now - growth.since) / HOUR)  # as long again before it began
        sizes = {_kind(each): self._count(each) for each in keys}
        return Story(finding, self._plot(key, growth.usual_most, hours), sizes, self._speakers(key))

    def _limit(self, usual_most: float) -> float:
        return max(usual_most, _FLOOR) * self._account.factor

    def _plot(self, key: str, usual_most: float, hours: int) -> Plot:
        counts = self._over(key, min(max(hours, _WORKING_DAY), max(_SPANS)))
        first = self._context.now // STEP + 1 - len(counts)
        samples = [Sample((first + index) * STEP, count) for index, count in enumerate(counts)]
        return plot_of(f"Number of {_plural(key)}", samples, self._limit(usual_most))

    def summaries(self, key: str) -> Iterator[BaselineSummary]:
        for name in sorted((name for name, _, _ in self._counts.within(key)), key=lambda name: -self._count(name)):
            growth = self._growths.get(name)
            usual = growth.usual_most if growth else self._usual_most(name, _USUAL_SPAN)
            text = f"It usually has {_usual(usual)} {_plural(name)}. "
            text += f"Steady growth past {int(self._limit(usual))} is an anomaly."
            yield self._summary(key, text, self._plot(name, usual, _WORKING_DAY))

    def sweep(self) -> None:
        for key in list(self._counts.histories):
            is_small = self._count(key) < _WORTH_KEEPING and max(self._over(key, 24)) < _WORTH_KEEPING
            is_small = is_small and max(self._baselines.values(key), default=0) < _WORTH_KEEPING
            if is_small or self._context.store.is_gone(_scope(key)):
                self._counts.forget(key)
                self._baselines.forget(key)
        for key in self._growths.rows.keys() - self._counts.histories.keys():
            self._growths.drop(key)


def _keeps_growing(counts: list[int]) -> bool:
    """Returns whether the counts have grown in each quarter, and the latest has added its share to all before it."""
    *earlier, latest = counts
    fair = _FAIR_SHARE * (latest - counts[0])
    if fair <= 0 or latest - max(earlier) < fair / len(earlier):
        return False
    return all(later - sooner >= fair / 4 for sooner, later in pairwise(counts[:: len(counts) // 4]))


def _has_levelled_off(counts: list[int]) -> bool:
    return counts[-1] - counts[len(counts) // 2] <= _LEVELLED_OFF * max(0, counts[-1] - counts[0])


def _scope(key: str) -> str:
    return key.partition("|")[0]


def _kind(key: str) -> str:
    return key.partition("|")[2]


def _usual(usual_most: float) -> str:
    """Returns the usual count in words. Nothing is known of a count while it is too small to keep."""
    return f"under {_WORTH_KEEPING}" if usual_most < _WORTH_KEEPING else f"at most {usual_most:.0f}"


def _plural(key: str) -> str:
    return f"{_kind(key).partition('.')[0]} objects"
