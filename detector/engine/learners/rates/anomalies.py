"""EventRateAnomaly: each reason's rate in each namespace, on each node and in the cluster, against its own past."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from operator import attrgetter
from typing import NamedTuple

from msgspec import structs

from detector.config.values import MINUTE
from detector.engine.base import words
from detector.engine.base.findings import AlertType, Finding
from detector.engine.base.keys import namespace_key, node_key, subject_of
from detector.engine.learned import BaselineSummary
from detector.engine.learners.contributors import main_owner, name_contributors, suspects_among
from detector.engine.learners.learner import LONGEST_REASON, Learner, LearnerContext
from detector.engine.learners.rates.series import FLOOR, WINDOW, WINDOWS, Burst, Series
from detector.engine.learners.rates.tally import Share, Tally, is_brief, is_routine, objects_of
from detector.engine.learners.rates.turnover import TURNOVERS, Turnover
from detector.engine.learners.stories import News, Story
from detector.engine.model.totals import Occurrences
from detector.engine.output import Band
from detector.observations.facts import Event, Pod, State

_BRIEF_DISCOUNT = 2  # healthy clusters are full of brief bursts, and trouble goes on
# Routine events in a window: a few about each of some dozens of objects. On a first day that may be a daily batch.
_SMALL_BATCH = 90
_BANDS = 30
_OTHER_REASONS = 5

_namespace, _node, _events = attrgetter("namespace"), attrgetter("node"), attrgetter("events")


class _Reading(NamedTuple):
    """One reason's events of the last five minutes in one scope."""

    scope: str
    reason: str
    shares: list[Share]
    events: int
    discount: int
    harmless: int  # so many of the discounted events are no anomaly, whatever has been learned

    @property
    def key(self) -> str:
        return f"{self.scope}|{self.reason}"

    @property
    def may_be_a_cycle(self) -> bool:
        return not any(share.cell.warning for share in self.shares)


class _Outlier(NamedTuple):
    reading: _Reading
    burst: Burst
    seen: int
    limit: float


class Rates(Learner):
    alert = AlertType(
        name="EventRateAnomaly",
        fires="a namespace's, node's or the cluster's rate of some reason is far above what was learned for this time",
        quiet="a rollout or a drain; a batch that has run at this hour before; a lasting new level",
        severity="info",
        learned=True,
    )
    design, account = WINDOWS, ("spike", 1)
    reads_normal_events = reads_warnings = True

    def __init__(self, context: LearnerContext) -> None:
        super().__init__(context)
        self._tally, self._pods = Tally(context), Turnover(context)
        self._series = Series(context.store, context.tables, self._account)
        self._readings: list[_Reading] = []  # of this step
        self._outliers: dict[str, list[_Outlier]] = {}  # of this step, by scope

    @property
    def series(self) -> int:
        return len(self._baselines.histories)

    @property
    def bands(self) -> tuple[Band, ...]:
        """Returns the cluster's totals, and the series that are nearest to their limits."""
        known = (reading for reading in self._readings if reading.key in self._baselines.histories)
        nearest = heapq.nlargest(
            _BANDS, known, key=lambda it: it.events / self._limit(it) + (it.scope == self._cluster.key)
        )
        return tuple(map(self._band, nearest))

    def _band(self, reading: _Reading) -> Band:
        counts = (reading.events, self._series.typical(reading.key) or 0.0, self._limit(reading))
        return Band(subject_of(reading.scope), reading.reason, *(count * MINUTE / WINDOW for count in counts))

    def _limit(self, reading: _Reading) -> float:
        burst = self._series.bursts.get(reading.key)
        if burst is not None and burst.stands(self._context.now):
            return max(burst.limit, reading.harmless) * reading.discount
        usual = self._series.usual_spike(reading.key, may_be_a_cycle=reading.may_be_a_cycle)
        return max(usual * self._series.factor, reading.harmless) * reading.discount

    def reads(self, fact: type[State], deleted: bool) -> bool:
        return fact is Pod

    def on_event(self, event: Event, key: str, occurrences: Occurrences, owned: bool) -> None:
        if occurrences.number > 1 and self._is_rest_of_a_burst(event, occurrences):
            occurrences = structs.replace(occurrences, number=1)
        self._tally.count(event, key, occurrences)

    def _is_rest_of_a_burst(self, event: Event, occurrences: Occurrences) -> bool:
        """Returns whether these occurrences belong to an earlier burst.

        What a throttled recorder holds back is written with the next occurrence, which may come hours later.
        """
        if occurrences.previous is None or occurrences.last - occurrences.previous < 2 * WINDOW:
            return False
        burst = self._series.bursts.get(f"{namespace_key(event.about.namespace)}|{event.reason[:LONGEST_REASON]}")
        return burst is not None and occurrences.previous <= burst.last < occurrences.last - WINDOW

    def on_state(self, key: str, before: State | None, after: State, deleted: bool) -> None:
        if isinstance(after, Pod):
            self._tally.resize(key, after, deleted)
            if deleted:
                self._pods.note_deletion(key, after)

    def on_forgotten(self, key: str, last: State) -> None:
        if isinstance(last, Pod):
            self._tally.resize(key, last, deleted=True)

    def evaluate(self) -> bool:
        self._readings, self._outliers = [], {}
        self._pods.review()
        for reason, shares in self._tally.by_reason():
            # Narrowest first. What one scope explains is taken out of the wider ones.
            shares = self._evaluate_scopes(reason, shares, _namespace, namespace_key)
            shares = self._evaluate_scopes(reason, shares, _node, node_key)
            if shares:
                self._evaluate_scope(self._cluster.key, reason, shares)
        if self._context.watches("Event"):
            for scope, outliers in self._outliers.items():
                outliers.sort(key=lambda outlier: -outlier.seen / outlier.limit)
                excess, until = outliers[0].seen / outliers[0].limit, self._context.now + WINDOW + 1
                self._report(scope, News(partial(self._story, outliers), excess, until))
        return bool(self._tally)

    def _evaluate_scopes(
        self, reason: str, shares: list[Share], name_of: Callable[[Share], str], key_of: Callable[[str], str]
    ) -> list[Share]:
        """Returns the shares that are left for a wider scope."""
        groups: defaultdict[str, list[Share]] = defaultdict(list)
        for share in shares:
            groups[name_of(share)].append(share)
        groups.pop("", None)
        explained = {name for name, group in groups.items() if self._evaluate_scope(key_of(name), reason, group)}
        return [share for share in shares if name_of(share) not in explained] if explained else shares

    def _evaluate_scope(self, scope: str, reason: str, shares: list[Share]) -> bool:
        """Returns whether the scope accounts for its own events: it has a burst, or is too new to be evaluated."""
        events, key = sum(map(_events, shares)), f"{scope}|{reason}"
        is_known = key in self._baselines.histories
        if not is_known and events == 1:
            return False  # by far the commonest case
        age = self._age_of(scope)
        is_warm = age >= WINDOWS.warm_up
        # Most series never rise above the floor, and need no memory.
        if not is_known and events > FLOOR and events > self._turnover(scope, shares):
            is_known = self._baselines.learn_one(key, events, quiet_for=age if is_warm else 0)
        if is_known and self._weigh(scope, reason, shares, events, is_warm=is_warm):
            return True
        return not is_warm and self.warm_up == 1

    def _age_of(self, scope: str) -> float:
        known = self._cluster.objects.get(scope)
        if known is None or known.state is None or known.state.created is None:
            return self._context.store.age
        return max(0.0, min(self._context.store.age, self._cluster.now - known.state.created))

    def _weigh(self, scope: str, reason: str, shares: list[Share], events: int, *, is_warm: bool) -> bool:
        """Learns the scope's events, and returns whether they are a burst."""
        discount = _BRIEF_DISCOUNT if events > FLOOR and is_brief(shares, self._context.now) else 1
        reading = _Reading(scope, reason, shares, events, discount, self._harmless(scope, shares, discount))
        self._readings.append(reading)
        self._series.learn_one(key := reading.key, events, discount=discount)
        weight = events // discount
        if weight <= max(reading.harmless, FLOOR) or not is_warm or not _is_its_own(scope, shares):
            return False
        burst = self._series.burst(key, weight, harmless=reading.harmless, may_be_a_cycle=reading.may_be_a_cycle)
        if burst is None:
            return False
        seen, limit = self._series.seen(key, burst, events), burst.limit if burst.is_surge else self._limit(reading)
        if seen > self._feedback.allowed(reason, *self._speakers(reading)):
            self._outliers.setdefault(scope, []).append(_Outlier(reading, burst, seen, limit))
        return True

    def _harmless(self, scope: str, shares: list[Share], discount: int) -> int:
        """Returns how many of these events are no anomaly, whatever has been learned."""
        if turnover := self._turnover(scope, shares):
            return turnover // discount + FLOOR
        if not self._context.has_seen_a_working_day and is_routine(shares):
            return _SMALL_BATCH // discount
        return 0

    def _turnover(self, scope: str, shares: list[Share]) -> int:
        """Returns how many of the events replacing every pod in the scope would make."""
        churn = [share for share in shares if share.cell.churn]
        if not churn:
            return 0
        if scope.startswith("Node/"):
            size = max(map(attrgetter("cell.node_size"), churn))
        else:
            size = max(map(attrgetter("cell.namespace_size"), churn))
        if scope == self._cluster.key:
            size = max(size, self._tally.containers)
        events = sum(map(_events, churn))
        if events > FLOOR and scope in self._pods.restless:  # a workload's churn is its namespace's to report
            events -= self._pods.beyond_a_rollout(objects_of(churn, self._context.now))
        return min(TURNOVERS * size, events)

    def _speakers(self, reading: _Reading) -> list[str]:
        """Returns the objects whose feedback holds for these events."""
        owner = main_owner(self._pods.by_owner(objects_of(reading.shares, self._context.now)))
        return [reading.scope, owner] if owner else [reading.scope]

    def _story(self, outliers: list[_Outlier]) -> Story:
        """Tells a scope's bursts. `outliers` has the furthest beyond its limit first."""
        (lead, burst, seen, limit), others = outliers[0], outliers[1 : 1 + _OTHER_REASONS]
        objects = objects_of([share for each in outliers for share in each.reading.shares], self._context.now)
        owners, subject = self._pods.by_owner(objects), subject_of(lead.scope)
        sentences = [f"The limit for this time is {int(limit)}."]
        if others:
            also = ", ".join(f"{each.reading.reason} ({each.seen})" for each in others)
            sentences.append(f"Also far above theirs: {also}.")
        span = "per 5 minutes over two hours" if burst.is_surge else "in 5 minutes"
        where = ("-n", subject.name) if subject.kind == "Namespace" else ("-A",)
        finding = Finding(
            f"has had {seen} {lead.reason} events {span}, where {_usual(burst.typical)}",
            min(each.burst.since for each in outliers) - MINUTE,
            remark=" ".join((*sentences, name_contributors(owners, objects.total()))),
            next_step=words.kubectl("get", "events", *where, "--field-selector", f"reason={lead.reason}"),
            suspects=suspects_among(lead.scope, owners, _events_by(lead.shares, _node)),
            objects=tuple(sorted(objects, key=lambda key: (-objects[key], key))),
            event_reason=lead.reason,
        )
        plot = self._series.plot(lead.key, seen, limit, is_surge=burst.is_surge)
        return Story(finding, plot, {each.reading.reason: each.seen for each in outliers}, self._speakers(lead))

    def summaries(self, key: str) -> Iterator[BaselineSummary]:
        histories, now = self._baselines.histories, self._context.now
        for name, _, reason in sorted(self._baselines.within(key), key=lambda each: -histories[each[0]].last):
            limit, typical = self._series.usual_spike(name) * self._series.factor, self._series.typical(name)
            lately = "" if typical is None else f"Lately there are about {typical:.0f} {reason} events in 5 minutes. "
            text = f"{lately}At this time, over {int(limit)} {reason} events in 5 minutes are an anomaly."
            if limit < _SMALL_BATCH and not self._context.has_seen_a_working_day:
                text += f" Until a working day has been seen, a batch of up to {_SMALL_BATCH} Normal ones is let pass."
            latest = histories[name].values[-1] if now - histories[name].last < WINDOW else 0
            yield self._summary(key, text, self._series.plot(name, latest, limit))

    def sweep(self) -> None:
        self._series.sweep()


def _usual(typical: float | None) -> str:
    if typical is None:
        return "far fewer are usual"
    return "under 1 is usual" if typical < 1 else f"about {typical:.0f} are usual"


def _is_its_own(scope: str, shares: list[Share]) -> bool:
    """Returns whether the events are spread over this scope.

    If most of a scope's events are those of one narrower scope, that one's own past knows better.
    """
    if scope.startswith("Namespace/"):
        return True
    if _has_a_majority(shares, _namespace):
        return False
    return scope.startswith("Node/") or not _has_a_majority(shares, _node)


def _has_a_majority(shares: list[Share], name_of: Callable[[Share], str]) -> bool:
    """Returns whether one name has most of the events. Those with no namespace, or no node, are nobody's."""
    return bool(main_owner(_events_by(shares, name_of).most_common()))


def _events_by(shares: list[Share], name_of: Callable[[Share], str]) -> Counter[str]:
    events: Counter[str] = Counter()
    for share in shares:
        events[name_of(share)] += share.events
    return events
