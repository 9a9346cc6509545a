"""EventRateAnomaly: each reason's rate in each namespace, on each node and in the cluster, against its baseline."""

import heapq
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from detector.config.values import DAY, HOUR, MINUTE
from detector.engine import words
from detector.engine.cluster.events import Occurrences
from detector.engine.evaluation.findings import AlertType, Finding
from detector.engine.keys import namespace_key, node_key, subject_of
from detector.engine.learners.baseline import WINDOW
from detector.engine.learners.contributors import name_contributors, suspects_among
from detector.engine.learners.learner import Learner, LearnerContext
from detector.engine.learners.series import FLOOR, Judge, Series, Verdict
from detector.engine.learners.tally import Share, Tally, is_flurry
from detector.engine.output import Band
from detector.observations.facts import Event, Pod, State

TYPE = AlertType(
    name="EventRateAnomaly",
    fires="a namespace's, node's or the cluster's rate of some reason is far above what was learned for this time",
    quiet="a rollout or a drain; a batch that has run at this hour before; a lasting new level",
    severity="info",
    learned=True,
    explains=False,
)
WARM_UP = 20 * MINUTE
MOST_SERIES = 5000
BUDGET_SHARE = 0.75

_IDLE = 9 * DAY
_TURNOVERS = 2
_BANDS = 30


class _Burst(NamedTuple):
    reason: str
    verdict: Verdict
    shares: list[Share]


def _is_mostly_one_namespace(shares: list[Share]) -> bool:
    events: Counter[str] = Counter()
    for share in shares:
        events[share.namespace] += share.events
    return any(namespace and 2 * count > events.total() for namespace, count in events.items())


class Rates(Learner):
    alert = TYPE
    reads_events = True

    def __init__(self, context: LearnerContext) -> None:
        super().__init__(context)
        tables, cluster = context.tables, context.cluster
        self._judge = Judge(tables, cluster.settings.learning.false_alerts_per_week * BUDGET_SHARE)
        self._tally = Tally(context)
        self._series = tables.open("series", Series)  # by "scope|reason"
        self._age = 0.0
        self._readings: list[tuple[float, str, str, float, float, float]] = []

    @property
    def series(self) -> int:
        return len(self._series.rows)

    @property
    def bands(self) -> tuple[Band, ...]:
        minutes = WINDOW / MINUTE
        return tuple(
            Band(subject_of(scope), reason, events / minutes, expected / minutes, limit / minutes)
            for _, scope, reason, events, expected, limit in heapq.nlargest(_BANDS, self._readings)
        )

    @property
    def warm_up(self) -> float:
        return min(1.0, self._context.age / WARM_UP)

    def reads(self, fact: type[State]) -> bool:
        return fact is Pod

    def on_event(self, event: Event, key: str, occurrences: Occurrences, owned: bool) -> None:
        self._tally.count(event, key, occurrences)

    def on_state(self, key: str, before: State | None, after: State, deleted: bool) -> None:
        if isinstance(after, Pod):
            self._tally.resize(key, after, deleted)

    def judge(self) -> bool:
        self._age, self._readings = self._context.age, []
        bursts: dict[str, list[_Burst]] = {}
        for reason, shares in self._tally.by_reason():
            # Narrowest first. What one scope explains is taken out of the wider ones.
            explained = self._judge_each(reason, shares, lambda share: share.namespace, namespace_key, bursts)
            shares = [share for share in shares if share.namespace not in explained]
            explained = self._judge_each(reason, shares, lambda share: share.node, node_key, bursts)
            shares = [share for share in shares if share.node not in explained]
            self._judge_each(reason, shares, lambda share: "all", lambda name: self._cluster.key, bursts)
        if "Event" not in self._cluster.watch_status.unseen:
            for scope, found in bursts.items():
                self._context.report(TYPE, scope, self._finding(scope, found))
        return bool(self._tally)

    def _judge_each(
        self,
        reason: str,
        shares: list[Share],
        name_of: Callable[[Share], str],
        key_of: Callable[[str], str],
        bursts: dict[str, list[_Burst]],
    ) -> set[str]:
        """The names of the scopes that account for their own events: those that burst, and those too new to judge."""
        groups: dict[str, list[Share]] = {}
        for share in shares:
            if name := name_of(share):
                groups.setdefault(name, []).append(share)
        explained = set()
        for name, group in groups.items():
            scope = key_of(name)
            if len(group) == 1 and group[0].events == 1 and f"{scope}|{reason}" not in self._series.rows:
                continue  # by far the commonest case
            age = self._age_of(scope)
            burst = self._weigh(scope, reason, group, age)
            if burst and not scope.startswith("Namespace/") and _is_mostly_one_namespace(group):
                burst = None  # that namespace's own baseline knows better
            if burst:
                bursts.setdefault(scope, []).append(burst)
            if burst or age < WARM_UP <= self._age:
                explained.add(name)
        return explained

    def _age_of(self, scope: str) -> float:
        view = self._cluster.objects.get(scope)
        created = view.state.created if view and view.state else None
        return self._age if created is None else max(0.0, min(self._age, self._cluster.now - created))

    def _weigh(self, scope: str, reason: str, shares: list[Share], age: float) -> _Burst | None:
        events, now, key = sum(share.events for share in shares), self._context.now, f"{scope}|{reason}"
        series = self._series.get(key)
        if series is None:
            # Most series never rise above the floor, and need no memory.
            if events <= FLOOR or events <= self._turnover(scope, shares) or self.series >= MOST_SERIES:
                return None
            series = self._series.rows[key] = Series.quiet(now, age if age >= WARM_UP else 0)
        self._series.touch(key)
        # Healthy clusters are full of flurries, and trouble goes on: a flurry must be twice the size to count as much.
        scale = 2 if events > FLOOR and is_flurry(shares, now) else 1
        turnover = self._turnover(scope, shares) // scale
        verdict = self._judge.weigh(series, events // scale, now, turnover=turnover, is_warm=age >= WARM_UP)
        if not verdict.is_surge:
            verdict = verdict._replace(seen=events, limit=verdict.limit * scale)
        interest = verdict.seen / verdict.limit + (scope == self._cluster.key)
        self._readings.append((interest, scope, reason, verdict.seen, verdict.expected, verdict.limit))
        return None if verdict.since is None else _Burst(reason, verdict, shares)

    def _turnover(self, scope: str, shares: list[Share]) -> int:
        """As many events as replacing every pod in the scope twice would make are never remarkable."""
        churn = [share for share in shares if share.cell.churn]
        if not churn:
            return 0
        if scope == self._cluster.key:
            size = max(self._tally.containers, *(share.cell.namespace_size for share in churn))
        else:
            size = max(
                share.cell.node_size if scope.startswith("Node/") else share.cell.namespace_size for share in churn
            )
        return min(_TURNOVERS * size, sum(share.events for share in churn))

    def _finding(self, scope: str, bursts: list[_Burst]) -> Finding:
        bursts = sorted(bursts, key=lambda burst: -burst.verdict.seen / burst.verdict.limit)
        lead, (seen, expected, limit, _, is_surge) = bursts[0], bursts[0].verdict
        objects: Counter[str] = Counter()
        for share in (share for burst in bursts for share in burst.shares):
            objects.update(share.cell.objects)
        nodes: Counter[str] = Counter()
        for share in lead.shares:
            nodes[share.node] += share.events
        usual = "under 1 is usual" if expected < 1 else f"about {expected:.0f} are usual"
        span = "in 5 minutes"
        if is_surge:
            span, usual = "per 5 minutes over the last half hour", f"a busy day peaks at {expected:.0f}"
        others = ", ".join(f"{burst.reason} ({burst.verdict.seen:.0f})" for burst in bursts[1:6])
        subject = subject_of(scope)
        where = ("-n", subject.name) if subject.kind == "Namespace" else ("-A",)
        return Finding(
            f"has had {seen:.0f} {lead.reason} events {span}, where {usual}",
            min(burst.verdict.since or 0 for burst in bursts) - MINUTE,
            f"The learned limit for this time is {limit:.0f}. "
            + (f"Also far above theirs: {others}. " if others else "")
            + name_contributors(self._cluster, objects),
            words.kubectl("get", "events", *where, "--field-selector", f"reason={lead.reason}"),
            until=self._context.now + WINDOW + 1,
            suspects=suspects_among(self._cluster, scope, objects, nodes),
            objects=tuple(key for key, _ in objects.most_common(20)),
        )

    def sweep(self) -> None:
        cluster, room = self._cluster, MOST_SERIES // 10
        for active, key in sorted((series.baseline.last_active, key) for key, series in self._series.rows.items()):
            scope = key.partition("|")[0]
            is_gone = cluster.is_listed(scope) and scope not in cluster.objects.rows
            is_crowded = self.series > MOST_SERIES - room  # the longest silent make way for newcomers
            if active < self._context.now - (HOUR if is_gone or is_crowded else _IDLE):
                self._series.drop(key)
