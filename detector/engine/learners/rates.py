"""EventRateAnomaly: each reason's rate in each namespace, on each node and in the cluster, against its baseline."""

import heapq
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from detector.config.values import DAY, MINUTE
from detector.engine import words
from detector.engine.cluster.model import Cluster
from detector.engine.findings import AlertType, Finding
from detector.engine.keys import namespace_key, node_key, subject_of
from detector.engine.learners.baseline import WINDOW, Baseline
from detector.engine.learners.budget import Budget
from detector.engine.learners.contributors import name_contributors, suspects_among
from detector.engine.learners.tally import Share, Tally
from detector.engine.output import Band
from detector.engine.tables import Tables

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
BUDGET_SHARE = 0.5

_FLOOR = 5  # events in a window; no series is usually quieter than this, as far as alerts go
_IDLE = 9 * DAY
_BANDS = 30


class _Burst(NamedTuple):
    ratio: float
    reason: str
    events: int
    expected: float
    limit: float
    since: float
    shares: list[Share]


class Rates:
    def __init__(self, tables: Tables, cluster: Cluster, report: Callable[[str, str, Finding], None]) -> None:
        self._cluster, self._report = cluster, report
        self._per_week = cluster.settings.learning.false_alerts_per_week * BUDGET_SHARE
        self._tally = Tally(tables, cluster)
        self._baselines = tables.open("baselines", Baseline)  # by "scope|reason"
        self._budget = tables.open("rate-budget", Budget).one(Budget())
        self.count, self.resize = self._tally.count, self._tally.resize
        self._age = self._factor = 0.0
        self._readings: list[tuple[float, str, str, int, float, float]] = []

    @property
    def series(self) -> int:
        return len(self._baselines.rows)

    @property
    def bands(self) -> tuple[Band, ...]:
        minutes = WINDOW / MINUTE
        return tuple(
            Band(subject_of(scope), reason, events / minutes, expected / minutes, limit / minutes)
            for _, scope, reason, events, expected, limit in heapq.nlargest(_BANDS, self._readings)
        )

    def judge(self, age: float) -> bool:
        """Whether there will be more to judge at the next step."""
        self._age, self._factor, self._readings = age, self._budget.factor(self._per_week), []
        bursts: dict[str, list[_Burst]] = {}
        for reason, shares in self._tally.by_reason():
            # Narrowest first. What one scope explains is taken out of the wider ones.
            explained = self._judge_each(reason, shares, lambda share: share.namespace, namespace_key, bursts)
            shares = [share for share in shares if share.namespace not in explained]
            explained = self._judge_each(reason, shares, lambda share: share.node, node_key, bursts)
            shares = [share for share in shares if share.node not in explained]
            self._judge_each(reason, shares, lambda share: "all", lambda name: self._cluster.key, bursts)
        if "Event" not in self._cluster.sight.unseen:
            for scope, found in bursts.items():
                self._report(TYPE.name, scope, self._finding(scope, sorted(found, key=lambda burst: -burst.ratio)))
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
            age = self._age_of(scope)
            if burst := self._judge(scope, reason, group, age):
                bursts.setdefault(scope, []).append(burst)
            if burst or age < WARM_UP <= self._age:
                explained.add(name)
        return explained

    def _age_of(self, scope: str) -> float:
        view = self._cluster.views.get(scope)
        created = view.state.created if view and view.state else None
        return self._age if created is None else max(0.0, min(self._age, self._cluster.now - created))

    def _judge(self, scope: str, reason: str, shares: list[Share], age: float) -> _Burst | None:
        events, now, key = sum(share.events for share in shares), self._cluster.now, f"{scope}|{reason}"
        baseline = self._baselines.get(key)
        if baseline is None:
            # Most series never rise above the floor, and need no memory.
            if events <= _FLOOR or events <= self._turnover(scope, shares) or self.series >= MOST_SERIES:
                return None
            baseline = self._baselines.rows[key] = Baseline.quiet(now, age if age >= WARM_UP else 0)
        self._baselines.touch(key)
        baseline.move_to(now)
        floor = max(_FLOOR, self._turnover(scope, shares))
        usual, expected = max(baseline.usual_most, floor), baseline.expected
        limit = usual * self._factor
        # Once it is high it stays so down to half the limit, so that a burst near the limit is one alert.
        is_high = age >= WARM_UP and events > (limit if baseline.high_since is None else max(usual, limit / 2))
        if age >= WARM_UP and baseline.high_since is None:
            self._budget.note(events / usual, now, self._per_week)
        baseline.learn(events, now, is_high=is_high, floor=floor)
        self._readings.append((events / limit + (scope == self._cluster.key), scope, reason, events, expected, limit))
        return (
            _Burst(events / usual, reason, events, expected, limit, baseline.high_since or now, shares)
            if is_high
            else None
        )

    def _turnover(self, scope: str, shares: list[Share]) -> int:
        """As many events as replacing every pod in the scope would make are never remarkable."""
        churn = [share for share in shares if share.cell.churn]
        if not churn:
            return 0
        if scope == self._cluster.key:
            size = max(self._tally.containers, *(share.cell.namespace_size for share in churn))
        else:
            size = max(
                share.cell.node_size if scope.startswith("Node/") else share.cell.namespace_size for share in churn
            )
        return min(size, sum(share.events for share in churn))

    def _finding(self, scope: str, bursts: list[_Burst]) -> Finding:
        lead = bursts[0]
        objects: Counter[str] = Counter()
        for share in (share for burst in bursts for share in burst.shares):
            objects.update(share.cell.objects)
        nodes: Counter[str] = Counter()
        for share in lead.shares:
            nodes[share.node] += share.events
        usual = "under 1 is" if lead.expected < 1 else f"about {lead.expected:.0f} are"
        others = ", ".join(f"{burst.reason} ({burst.events})" for burst in bursts[1:6])
        subject = subject_of(scope)
        where = ("-n", subject.name) if subject.kind == "Namespace" else ("-A",)
        return Finding(
            f"has had {lead.events} {lead.reason} events in 5 minutes, where {usual} usual",
            min(burst.since for burst in bursts) - MINUTE,
            f"The learned limit for this time is {lead.limit:.0f}. "
            + (f"Also far above theirs: {others}. " if others else "")
            + name_contributors(self._cluster, objects),
            words.kubectl("get", "events", *where, "--field-selector", f"reason={lead.reason}"),
            until=self._cluster.now + WINDOW + 1,
            suspects=suspects_among(self._cluster, scope, objects, nodes),
            objects=tuple(key for key, _ in objects.most_common(20)),
        )

    def sweep(self) -> None:
        cluster, baselines = self._cluster, self._baselines
        for key, baseline in list(baselines.rows.items()):
            scope = key.partition("|")[0]
            is_gone = cluster.is_listed(scope) and scope not in cluster.views.rows
            if is_gone or baseline.last_active < cluster.now - _IDLE:
                baselines.drop(key)
        # Room for the next hour's newcomers, at the cost of those that have been silent longest.
        for key in heapq.nsmallest(
            self.series - MOST_SERIES * 9 // 10, baselines.rows, key=lambda key: (baselines.rows[key].bucket, key)
        ):
            if baselines.rows[key].last_active < cluster.now - 12 * WINDOW:
                baselines.drop(key)
