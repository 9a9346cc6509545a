"""Runs the rules on an object, and keeps what they find and what they read."""

import math
from collections.abc import Callable, Iterable
from typing import Protocol

from detector.config.values import HOUR
from detector.engine.base.failures import Failures
from detector.engine.base.findings import NOTICE, Finding
from detector.engine.base.keys import Key, kind_of
from detector.engine.base.tables import Tables
from detector.engine.base.throttle import Throttle
from detector.engine.base.timers import Timers
from detector.engine.evaluation.cases import Case, Cases
from detector.engine.evaluation.context import RuleContext
from detector.engine.evaluation.fast_path import FastPath
from detector.engine.evaluation.policy import Policy
from detector.engine.evaluation.reads import RuleDependents, note_inherited_settings
from detector.engine.evaluation.rule import CLUSTER, Rule
from detector.engine.model import forgetting
from detector.engine.model.cluster import Cluster
from detector.engine.model.object_state import ObjectState
from detector.observations.facts import CustomResource

# How long a finding must last before it fires is for `paging` to say. The engine hands these two to the evaluator.
CaseOf = Callable[[RuleContext, Finding], Case | None]


class Recurrences(Protocol):
    def follow(self, context: RuleContext, name: str, previous: Case | None, case: Case | None) -> Case | None: ...

    def expire(self, now: float) -> None: ...


class Evaluator:
    def __init__(
        self,
        cluster: Cluster,
        policy: Policy,
        rules: Iterable[Rule],
        cases: Cases,
        tables: Tables,
        failures: Failures,
        case_of: CaseOf,
        recurrence: Recurrences,
    ) -> None:
        self._cluster, self._policy, self._cases, self._failures = cluster, policy, cases, failures
        self._status, self._rules = cluster.watch_status, tuple(rules)
        self._by_kind = {kind: self._for_kind(kind) for rule in self._rules for kind in rule.kinds}
        self._for_others = self._for_kind("")
        self.retention = max(HOUR, policy.longest_window) + NOTICE
        self.fast_path = FastPath(self._rules, policy.shortest_wait)
        # Where a reader asks for them: the findings that were already over when they were first made.
        self.lapsed: dict[tuple[str, Key], Finding] | None = None
        self.reads = RuleDependents(tables)
        self.timers = Timers(tables, "object-timers")
        self._case_of, self.recurrence = case_of, recurrence
        self._throttle = Throttle(tables, "object", backs_off=False)
        self._parked = tables.open("parked", bool)  # objects on which a rule was paused

    def _for_kind(self, kind: str) -> list[Rule]:
        return [rule for rule in self._rules if kind in rule.kinds or not rule.kinds]

    def rules_for(self, key: Key) -> list[Rule]:
        kind = kind_of(key)
        known = self._cluster.objects.get(key)
        is_custom = known is not None and type(known.state) is CustomResource  # a pasted table gives no group
        if "." in kind or is_custom:
            kind = CustomResource.kind
        elif kind == CLUSTER.kind and key != self._cluster.key:  # a custom resource, from a watcher that sent no group
            return self._for_others
        return self._by_kind.get(kind, self._for_others)

    def can_wait(self, key: Key, known: ObjectState) -> bool:
        """Returns whether a change to this object needs no rule to run now.

        If so, a run is arranged for when it may.
        """
        until, now = self.fast_path.spared_until(known), self._status.now
        if until <= now or key in self._cases.table.rows:
            return False
        if key in self.reads.keys:
            self.reads.replace(key, frozenset())
        if known.gone is not None:
            self.timers.set(key, known.gone + forgetting.TOMBSTONE)
        elif known.signals or until != math.inf:
            to_tidy = now + forgetting.TOMBSTONE
            self.timers.no_later_than(key, until if until < to_tidy else to_tidy)
        else:
            self.timers.cancel(key)
        return True

    @property
    def due(self) -> float:
        return min(self.timers.due, self._throttle.cooldowns.due)

    def evaluate(self, changed: Iterable[Key], cooldown_deadline: float) -> None:
        """Runs the rules on these objects, and on those whose time has come. The cluster does not change meanwhile."""
        self.recurrence.expire(self._cluster.now)
        keys = {*self._throttle.take(cooldown_deadline), *self.timers.take(self._cluster.now)}
        keys.update(filter(self._throttle.admits, changed))
        for key in sorted(keys):
            try:
                self._evaluate(key)
            except Exception:
                self._failures.note("evaluation", key)
            else:
                if self._failures.streaks:
                    self._failures.succeeded("evaluation")
        self._cluster.tracker.forget_answers()

    def _evaluate(self, key: Key) -> None:
        cluster, now = self._cluster, self._status.now
        known, before = cluster.objects.get(key), self._cases.of(key)
        self._parked.drop(key)  # until a rule is paused again
        if known is not None and not before and (until := self.fast_path.spared_until(known)) > now:
            self._spare(key, known, until)
            return
        cases: dict[str, Case] = {}
        with cluster.tracker.recording() as reads:
            for name, case in before.items():
                if self._still_stands(name, key, case):
                    cases[name] = case
            due = math.inf if known is None else self._run_rules(key, known, before, cases)
        if known is not None:
            due = min(due, forgetting.tidy(cluster, key, known, bool(cases), self.retention))
        for case in cases.values():
            if case.finding.until is not None and case.finding.until > now:
                due = min(due, case.finding.until)
        self.timers.set(key, due)
        self._throttle.done(key, reads.size, now)
        reads.dependencies.discard(key)
        self.reads.replace(key, reads.dependencies if cases or key in cluster.objects.rows else frozenset())
        self._cases.replace(key, cases, now)

    def _spare(self, key: Key, known: ObjectState, until: float) -> None:
        """Tidies an object that looks well, and arranges the next look at it."""
        self.timers.set(key, min(until, forgetting.tidy(self._cluster, key, known, False, self.retention)))
        self._throttle.done(key, 0, self._status.now)
        if key in self.reads.keys:
            self.reads.replace(key, frozenset())

    def _still_stands(self, name: str, key: Key, case: Case) -> bool:
        if not case.standing or self._cluster.now >= (case.finding.until or 0):
            return False
        return self._is_wanted(name, key, case.finding)

    def _is_wanted(self, name: str, key: Key, finding: Finding) -> bool:
        if not self._cluster.watch_status.covers_object(key):
            return False
        note_inherited_settings(self._cluster, key)
        if not self._policy.knows(name) or not self._policy.limits(name, key, finding.event_reason).enabled:
            return False
        return not self._policy.ignores(name, key, finding.event_reason)

    def _run_rules(self, key: Key, known: ObjectState, before: dict[str, Case], cases: dict[str, Case]) -> float:
        """Runs the object's rules, and adds what they find to `cases`. Returns when they want to run again."""
        cluster = self._cluster
        context = RuleContext(cluster, self._policy, key, known)
        exists = self._exists(key, known)
        if self._policy.reads_labels:
            note_inherited_settings(self._cluster, key)
        can_pause = cluster.watch_status.unseen or cluster.watch_status.unseen_optional
        for rule in self.rules_for(key):
            name = rule.type.name
            previous = before.get(name)
            if not exists:
                case = self._run(rule, name, context, previous) if rule.outlives else None
            elif can_pause or previous is not None:
                case = self._run_unless_paused(rule, context, previous)
            else:
                case = self._run(rule, name, context, None)
            if case is not previous:  # else there is none, or the rule could not run
                case = self.recurrence.follow(context, name, previous, case)
            if case is not None:
                cases[name] = case
        for mark, time in context.remembered.items():
            if known.mark(mark) != time:
                cluster.edit(key).set_mark(mark, time)
        return context.due

    def _exists(self, key: Key, known: ObjectState) -> bool:
        """Returns whether the object exists. One known only from events is assumed to, unless a full list omits it."""
        if known.gone is not None:
            return False
        return known.state is not None or not self._cluster.is_listed(key)

    def _run_unless_paused(self, rule: Rule, context: RuleContext, previous: Case | None) -> Case | None:
        key = context.key
        if unwatched := self._unwatched_kinds(rule, key, context.object):
            is_hopeless = any(kind in self._cluster.watch_status.given_up for kind in unwatched)
            return self._park(key, None if is_hopeless else previous)
        case = self._run(rule, rule.type.name, context, previous)
        has_recovered = case is None and previous is not None
        if has_recovered and self._cases.stale_kinds[kind_of(key)]:  # its status is no proof of that
            return self._park(key, previous)
        return case

    def is_blind(self, rule: Rule, key: Key, known: ObjectState) -> bool:
        """Returns whether something that the rule reads is unwatched."""
        return bool(self._unwatched_kinds(rule, key, known))

    def _unwatched_kinds(self, rule: Rule, key: Key, known: ObjectState) -> list[str]:
        """Returns the kinds that the rule reads, and that are unwatched."""
        status = self._cluster.watch_status
        if not status.unseen and not status.unseen_optional:
            return []
        read = list(rule.needs)
        if known.state is None:
            if key != self._cluster.key:
                read.append("Event")
        elif rule.needs_events and not rule.kinds:
            read.append("Event")
        else:
            read.append(kind_of(key))
        return list(filter(status.is_unwatched, read))

    def _park(self, key: Key, previous: Case | None) -> Case | None:
        self._parked.put(key, True)
        return previous

    def troubled(self) -> list[Key]:
        return list(self._cases.table.rows)

    def take_parked(self) -> list[Key]:
        keys = list(self._parked.rows)
        for key in keys:
            self._parked.drop(key)
        return keys

    def _run(self, rule: Rule, name: str, context: RuleContext, previous: Case | None) -> Case | None:
        key = context.key
        context.alertname, context.limits = name, self._policy.limits(name, key)
        if not context.limits.enabled:
            return None
        context.failure_mode = rule.type.failure_mode
        context.previous = previous.as_found if previous else None
        context.was_ready_to_fire = previous is not None and previous.ready_to_fire
        try:
            finding = rule.check(context)
            if finding is None:
                return None
            if finding.event_reason:
                context.limits = context.limits_for(finding.event_reason)
            case = self._case_of(context, finding)
        except Exception:
            self._failures.note(name, key)
            return previous
        if not self._is_wanted(name, key, finding):
            return None
        if case is None and previous is None and self.lapsed is not None:
            self.lapsed[name, key] = finding
        return case

    def report(self, name: str, key: Key, finding: Finding) -> None:
        """Takes in a learner's finding, which stands until it lapses."""
        is_users_name = any(rule.type.name == name for rule in self._rules)
        if not is_users_name and self._is_wanted(name, key, finding):
            case = Case(finding, key, ready_to_fire=True, standing=True)
            self._cases.replace(key, self._cases.of(key) | {name: case}, self._cluster.now)
            self.timers.no_later_than(key, finding.until or self._cluster.now)
