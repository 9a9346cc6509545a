"""Runs the rules on an object, and keeps what they find."""

import logging
import math
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

from msgspec import Struct, field

from detector.config.values import HOUR, MINUTE
from detector.engine.cluster.event_reasons import PROGRESS
from detector.engine.cluster.model import Cluster
from detector.engine.cluster.object_state import ObjectState
from detector.engine.evaluation.fast_path import PATIENCE, routine_until
from detector.engine.evaluation.findings import NOTICE, Finding
from detector.engine.evaluation.policy import Limits, Policy
from detector.engine.evaluation.rule import Rule, RuleContext
from detector.engine.state.index import Index
from detector.engine.state.tables import Table, Tables
from detector.engine.state.timers import Timers
from detector.observations.facts import Pod

log = logging.getLogger(__name__)

_TOMBSTONE = 2 * MINUTE  # for the events that trail a deletion
_LONG_TOMBSTONE = 35 * MINUTE  # nodes explain their pods' trouble, and static pods come back


class Case(Struct, gc=False, omit_defaults=True):
    """A finding, with the alert that it counts towards."""

    finding: Finding
    subject: str
    ready_to_fire: bool = field(default=False, name="ripe")  # it has lasted long enough to fire
    standing: bool = False  # it stays until it lapses, whatever its object does


def alert_key(alertname: str, subject: str) -> str:
    return f"{alertname}|{subject}"


_Cases: Any = dict[str, Case]


class Evaluator:
    """`changed` is told of each alert whose cases have changed, and whether a case went by lapsing."""

    def __init__(
        self,
        cluster: Cluster,
        policy: Policy,
        rules: Iterable[Rule],
        tables: Tables,
        changed: Callable[[str, bool], None],
    ) -> None:
        self._cluster, self._policy, self._changed = cluster, policy, changed
        self._rules = tuple(rules)
        self._by_kind = {kind: self._for_kind(kind) for rule in self._rules for kind in rule.kinds}
        self._for_others = self._for_kind("")
        self.retention = max(HOUR, policy.longest_window) + NOTICE
        self.patience = min(PATIENCE, policy.shortest_wait)
        self.cases: Table[dict[str, Case]] = tables.open("cases", _Cases)  # by object, then by alert name
        self.parked = tables.open("parked", bool)  # objects to look at once sight is back
        self.timers = Timers(tables.open("object-timers", float))
        self.members = Index()  # objects, by alert
        self.errors: Counter[str] = Counter()
        for key, cases in self.cases.rows.items():
            for name, case in cases.items():
                self.members.add(alert_key(name, case.subject), key)

    def _for_kind(self, kind: str) -> list[Rule]:
        return [rule for rule in self._rules if kind in rule.kinds or not rule.kinds]

    def can_wait(self, key: str) -> bool:
        """Whether a change to this object needs no look now. If so, one is arranged for when it may."""
        view, now = self._cluster.objects.get(key), self._cluster.watch_status.now
        if view is None or (until := routine_until(view, self.patience)) <= now or key in self.cases.rows:
            return False
        if view.gone is not None:
            self.timers.set(key, view.gone + _TOMBSTONE)
        elif view.signals or until != math.inf:
            self.timers.no_later_than(key, until if until < now + _TOMBSTONE else now + _TOMBSTONE)
        else:
            self.timers.cancel(key)
        return True

    def evaluate(self, key: str) -> None:
        cluster = self._cluster
        view, before = cluster.objects.get(key), self.cases.get(key) or {}
        kind, unseen = key[: key.index("/")], cluster.watch_status.unseen
        if kind in unseen and (before or (view and view.state)):
            self.parked.put(key, True)
            return
        cases = {name: case for name, case in before.items() if case.standing and self._still_stands(name, key, case)}
        due = math.inf
        if view is not None:
            due = 0.0 if before else routine_until(view, self.patience)
            if due <= cluster.now:
                due = self._run_rules(
                    RuleContext(cluster, key, view), self._by_kind.get(kind, self._for_others), before, cases
                )
            due = min(due, self._tidy(key, view, bool(cases)))
        for case in cases.values():
            if case.finding.until is not None and case.finding.until > cluster.now:
                due = min(due, case.finding.until)
        self.timers.set(key, due)
        if cases or before:
            self._store(key, before, cases)

    def _still_stands(self, name: str, key: str, case: Case) -> bool:
        return self._cluster.now < (case.finding.until or 0) and self._wanted(name, key)

    def _wanted(self, name: str, key: str) -> bool:
        return (
            self._policy.knows(name) and self._policy.limits(name, key).enabled and not self._policy.ignores(name, key)
        )

    def _run_rules(
        self, look: RuleContext, rules: list[Rule], before: dict[str, Case], cases: dict[str, Case]
    ) -> float:
        key, cluster = look.key, look.cluster
        exists = look.object.gone is None and (look.state is not None or not cluster.is_listed(key))
        without_events = "Event" in cluster.watch_status.unseen
        for rule in rules:
            if not (exists or rule.outlives):
                continue
            name = rule.type.name
            previous = before.get(name)
            if without_events and exists and (rule.needs_events or look.state is None):
                self.parked.put(key, True)
                cases |= {name: previous} if previous else {}
                continue
            look.limits = limits = self._policy.limits(name, key)
            if not limits.enabled:
                continue
            look.previous, look.was_ready_to_fire = (
                (previous.finding, previous.ready_to_fire) if previous else (None, False)
            )
            try:
                finding = rule.check(look)
            except Exception:
                if not self.errors[name]:
                    log.exception("a rule failed; the others go on", extra={"rule": name, "object": key})
                self.errors[name] += 1
                cases |= {name: previous} if previous else {}
                continue
            if finding is not None and (case := self._case(look, finding, limits)) and self._wanted(name, key):
                cases[name] = case
        return look.due

    def _case(self, look: RuleContext, finding: Finding, limits: Limits) -> Case | None:
        now = look.now
        if finding.happened is not None:
            finding.until = finding.happened + NOTICE
        if finding.until is not None and finding.until <= now:
            return None
        created = look.state.created if look.state else None
        if finding.since is None and created is not None and created > now - limits.after:
            finding.since = created  # nothing is older than its object
        if finding.since is not None and finding.since > now:  # by a clock that runs ahead
            finding.since = min(now, (look.previous and look.previous.since) or now)
        served = -math.inf if finding.since is None else finding.since + limits.after
        proved = finding.proved is None or served <= finding.proved
        ready_to_fire = proved and not look.is_before(max(served, finding.not_before))
        return Case(
            finding, look.cluster.top_owner(look.key), ready_to_fire, ready_to_fire and finding.happened is not None
        )

    def report(self, name: str, key: str, finding: Finding) -> None:
        """A learner's finding, which stands until it lapses."""
        if self._wanted(name, key):
            before = self.cases.get(key) or {}
            self._store(key, before, {**before, name: Case(finding, key, ready_to_fire=True, standing=True)})
            self.timers.no_later_than(key, finding.until or self._cluster.now)

    def _store(self, key: str, before: dict[str, Case], cases: dict[str, Case]) -> None:
        if cases == before:
            return
        for name, case in before.items():
            if name not in cases or cases[name].subject != case.subject:
                self.members.remove(alert_key(name, case.subject), key)
                self._changed(alert_key(name, case.subject), (case.finding.until or math.inf) <= self._cluster.now)
        for name, case in cases.items():
            if case != before.get(name):
                self.members.add(alert_key(name, case.subject), key)
                self._changed(alert_key(name, case.subject), False)
        if cases:
            self.cases.put(key, cases)
        else:
            self.cases.drop(key)

    def _tidy(self, key: str, view: ObjectState, troubled: bool) -> float:
        """Forgets what no rule can need any more. Returns when there will be more to forget."""
        objects, now = self._cluster.objects, self._cluster.now
        if view.gone is not None:
            lingers = key.startswith("Node/") or self._cluster.is_static(key, view)
            due = view.gone + (_LONG_TOMBSTONE if lingers else _TOMBSTONE)
            if now >= due:
                objects.drop(key)
            return due if now < due else math.inf
        if view.signals and not troubled:
            running = isinstance(view.state, Pod) and view.state.ready
            kept = {
                name: signal
                for name, signal in view.signals.items()
                if signal.last + self.retention > now and not (running and name in PROGRESS)
            }
            if len(kept) < len(view.signals):
                view.signals = kept or None
                objects.touch(key)
            if kept:
                return max(signal.last for signal in kept.values()) + self.retention
        if view.state is None and not troubled:
            objects.drop(key)
        return math.inf
