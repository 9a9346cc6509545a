"""EventRateAnomaly: each reason's rate in each namespace, on each node and in the cluster, against its own past."""

import heapq
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Annotated, NamedTuple

from msgspec import Struct, structs

from detector.config.values import DAY, HOUR, MINUTE
from detector.engine.base.clock import UNMOVED
from detector.engine.base.findings import AlertType, Finding
from detector.engine.base.keys import namespace_key, node_key, subject_of
from detector.engine.learned import BaselineSummary, Plot
from detector.engine.learners.contributors import main_owner
from detector.engine.learners.learner import LONGEST_REASON, Learner, LearnerContext
from detector.engine.learners.rates.findings import Outlier, finding_of, plot_of, speaks_for
from detector.engine.learners.rates.series import FIRST_FACTOR, FLOOR, LEAST_FACTOR, WINDOW, Series
from detector.engine.learners.rates.tally import Share, Tally, is_brief, is_routine, objects_of
from detector.engine.learners.rates.turnover import TURNOVERS, Turnover
from detector.engine.model.totals import Occurrences
from detector.engine.output import Band
from detector.observations.facts import Event, Pod, State

WARM_UP = 20 * MINUTE  # four windows; a new namespace or node gets as long
MOST_SERIES = 5000

_IDLE = 15 * DAY  # by now its history is all zeros
_BRIEF_DISCOUNT = 2  # healthy clusters are full of brief bursts, and trouble goes on
# Routine events in a window: a few about each of some dozens of objects. On a first day that may be a daily batch.
_SMALL_BATCH = 90
_BANDS = 30


class _Measurement(NamedTuple):
    interest: float
    scope: str
    reason: str
    seen: float
    limit: float


class _Peak(Struct, gc=False):
    """A scope's finding at its worst, which is how its alert tells it."""

    excess: float
    finding: Annotated[Finding, UNMOVED]  # on the learners' clock
    plot: Plot
    renewed: float


class Rates(Learner):
    alert = AlertType(
        name="EventRateAnomaly",
        fires="a namespace's, node's or the cluster's rate of some reason is far above what was learned for this time",
        quiet="a rollout or a drain; a batch that has run at this hour before; a lasting new level",
        severity="info",
        learned=True,
    )
    reads_events = True

    def __init__(self, context: LearnerContext) -> None:
        super().__init__(context)
        self._account = context.budget.open("spike", least=LEAST_FACTOR, at_first=FIRST_FACTOR)
        self._tally = Tally(context)
        self._pods = Turnover(context)
        self._series = context.tables.open("rates", Series)  # by "scope|reason"
        self._peaks = context.tables.open("rate-peaks", _Peak)  # by scope
        self._measurements: list[_Measurement] = []
        self._outliers: dict[str, list[Outlier]] = {}  # of this step, by scope

    @property
    def warm_up(self) -> float:
        return min(1.0, self._context.age / WARM_UP)

    @property
    def series(self) -> int:
        return len(self._series.rows)

    @property
    def bands(self) -> tuple[Band, ...]:
        minutes, bands = WINDOW / MINUTE, []
        for _, scope, reason, seen, limit in heapq.nlargest(_BANDS, self._measurements):
            series = self._series.get(f"{scope}|{reason}")
            typical = (series.typical if series else None) or 0.0
            bands.append(Band(subject_of(scope), reason, seen / minutes, typical / minutes, limit / minutes))
        return tuple(bands)

    def reads(self, fact: type[State]) -> bool:
        return fact is Pod

    def on_event(self, event: Event, key: str, occurrences: Occurrences, owned: bool) -> None:
        if occurrences.number > 1 and self._is_rest_of_a_burst(event, occurrences):
            occurrences = occurrences._replace(number=1)
        self._tally.count(event, key, occurrences)

    def _is_rest_of_a_burst(self, event: Event, occurrences: Occurrences) -> bool:
        """Returns whether these occurrences belong to an earlier burst.

        What a throttled recorder holds back is written with the next occurrence, which may come hours later.
        """
        if occurrences.previous is None or occurrences.last - occurrences.previous < 2 * WINDOW:
            return False
        series = self._series.get(f"{namespace_key(event.about.namespace)}|{event.reason[:LONGEST_REASON]}")
        return series is not None and occurrences.previous <= series.last_burst < occurrences.last - WINDOW

    def on_state(self, key: str, before: State | None, after: State, deleted: bool) -> None:
        if isinstance(after, Pod):
            self._tally.resize(key, after, deleted)
            if deleted:
                self._pods.note_deletion(key, after)

    def on_forgotten(self, key: str, last: State) -> None:
        if isinstance(last, Pod):
            self._tally.resize(key, last, deleted=True)

    def evaluate(self) -> bool:
        self._measurements, self._outliers = [], {}
        self._pods.forget_old()
        for reason, shares in self._tally.by_reason():
            # Narrowest first. What one scope explains is taken out of the wider ones.
            shares = self._evaluate_scopes(reason, shares, lambda share: share.namespace, namespace_key)
            shares = self._evaluate_scopes(reason, shares, lambda share: share.node, node_key)
            self._evaluate_scopes(reason, shares, lambda share: "all", lambda name: self._cluster.key)
        if self._context.watches("Event"):
            for scope, outliers in self._outliers.items():
                self._report(scope, sorted(outliers, key=lambda outlier: -outlier.excess))
        return bool(self._tally)

    def _evaluate_scopes(
        self, reason: str, shares: list[Share], name_of: Callable[[Share], str], key_of: Callable[[str], str]
    ) -> list[Share]:
        """Returns the shares that are left for a wider scope."""
        groups: dict[str, list[Share]] = {}
        for share in shares:
            if name := name_of(share):
                groups.setdefault(name, []).append(share)
        explained = {name for name, group in groups.items() if self._evaluate_scope(key_of(name), reason, group)}
        return [share for share in shares if name_of(share) not in explained] if explained else shares

    def _evaluate_scope(self, scope: str, reason: str, shares: list[Share]) -> bool:
        """Returns whether the scope accounts for its own events: it has a burst, or is too new to be evaluated."""
        events, key = sum(share.events for share in shares), f"{scope}|{reason}"
        series = self._series.get(key)
        if series is None and events == 1:
            return False  # by far the commonest case
        age = self._age_of(scope)
        if series is None:
            series = self._begin_series(scope, reason, shares, age)
        if series is not None:
            self._series.touch(key)
            outlier = self._weigh(scope, reason, series, shares, is_warm=age >= WARM_UP)
            if outlier is not None:
                if not self._was_expected(scope, outlier):
                    self._outliers.setdefault(scope, []).append(outlier)
                return True
        return age < WARM_UP <= self._context.age

    def _age_of(self, scope: str) -> float:
        known = self._cluster.objects.get(scope)
        if known is None or known.state is None or known.state.created is None:
            return self._context.age
        return max(0.0, min(self._context.age, self._cluster.now - known.state.created))

    def _begin_series(self, scope: str, reason: str, shares: list[Share], age: float) -> Series | None:
        """Starts a series if the events call for one. Most series never rise above the floor, and need no memory."""
        events = sum(share.events for share in shares)
        if events <= FLOOR or self.series >= MOST_SERIES:
            return None
        if events <= self._turnover(scope, shares):
            return None
        series = Series.new(self._context.now, quiet_for=age if age >= WARM_UP else 0)
        self._series.put(f"{scope}|{reason}", series)
        return series

    def _weigh(self, scope: str, reason: str, series: Series, shares: list[Share], *, is_warm: bool) -> Outlier | None:
        events, now = sum(share.events for share in shares), self._context.now
        discount = _BRIEF_DISCOUNT if events > FLOOR and is_brief(shares, now) else 1
        harmless = self._harmless(scope, shares, discount)
        series.has_warnings |= any(share.cell.warning for share in shares)
        account = self._account if is_warm and _is_its_own(scope, shares) else None
        seen, limit, burst = series.evaluate(events // discount, now, account, harmless=harmless)
        if burst is None or not burst.is_surge:
            seen, limit = events, limit * discount
        is_total = scope == self._cluster.key  # the dashboard always shows those
        self._measurements.append(_Measurement(seen / limit + is_total, scope, reason, seen, limit))
        return Outlier(reason, seen, limit, burst, series, shares) if burst else None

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
            size = max(share.cell.node_size for share in churn)
        else:
            size = max(share.cell.namespace_size for share in churn)
        if scope == self._cluster.key:
            size = max(size, self._tally.containers)
        events = sum(share.events for share in churn)
        if events > FLOOR and scope.startswith("Namespace/"):  # a workload's churn is its namespace's to report
            events -= self._pods.beyond_a_rollout(objects_of(churn, self._context.now))
        return min(TURNOVERS * size, events)

    def _was_expected(self, scope: str, outlier: Outlier) -> bool:
        keys = speaks_for(self._pods, scope, outlier.shares, self._context.now)
        return max(outlier.seen, outlier.events) <= self._feedback.allowed(outlier.reason, *keys)

    def _report(self, scope: str, outliers: list[Outlier]) -> None:
        now, lead, peak = self._context.now, outliers[0], self._peaks.get(scope)
        if peak is None or now - peak.renewed > WINDOW or lead.excess > peak.excess:
            finding = finding_of(self._pods, self._feedback, scope, outliers, now)
            plot = plot_of(lead.series, lead.reason, lead.limit, latest=lead.seen, is_surge=lead.burst.is_surge)
            peak = _Peak(lead.excess, finding, plot, now)
        peak.renewed = now
        self._peaks.put(scope, peak)
        self._context.report(self.alert, scope, structs.replace(peak.finding, until=now + WINDOW + 1), peak.plot)

    def summaries(self, key: str) -> Iterator[BaselineSummary]:
        prefix = f"{key}|"
        found = [(name[len(prefix) :], series) for name, series in self._series.rows.items() if name.startswith(prefix)]
        for reason, stored in sorted(found, key=lambda each: (-each[1].window, each[0])):
            series = stored.as_of(self._context.now)
            limit, typical = series.spike_limit(self._account.factor), series.typical
            lately = "" if typical is None else f"Lately there are about {typical:.0f} {reason} events in 5 minutes. "
            text = f"{lately}At this time, over {int(limit)} {reason} events in 5 minutes are an anomaly."
            if limit < _SMALL_BATCH and not series.has_warnings and not self._context.has_seen_a_working_day:
                text += f" Until a working day has been seen, a controller's batch of up to {_SMALL_BATCH} is let pass."
            yield self._summary(key, text, plot_of(series, reason, limit, latest=series.count))

    def sweep(self) -> None:
        now = self._context.now
        for last_active, key in sorted((series.last_active, key) for key, series in self._series.rows.items()):
            is_crowded = self.series > 0.9 * MOST_SERIES  # the longest silent make way for newcomers
            is_dispensable = is_crowded or self._cluster.is_missing(key.partition("|")[0])
            if now - last_active > (HOUR if is_dispensable else _IDLE):
                self._series.drop(key)
        for scope, peak in list(self._peaks.rows.items()):
            if abs(now - peak.renewed) > WINDOW:
                self._peaks.drop(scope)


def _is_its_own(scope: str, shares: list[Share]) -> bool:
    """Returns whether the events are spread over this scope.

    If most of a scope's events are those of one narrower scope, that one's own past knows better.
    """
    if scope.startswith("Namespace/"):
        return True
    if _has_a_majority(shares, lambda share: share.namespace):
        return False
    return scope.startswith("Node/") or not _has_a_majority(shares, lambda share: share.node)


def _has_a_majority(shares: list[Share], name_of: Callable[[Share], str]) -> bool:
    events: Counter[str] = Counter()
    for share in shares:
        events[name_of(share)] += share.events
    return bool(main_owner(events.most_common()))  # events with no namespace, or no node, are nobody's
