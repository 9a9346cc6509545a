"""What the rules find on some objects, and what stands between each finding and a notification.

An ignored or disabled rule leaves no trace in the engine. So the rules are run again here, and nothing is stored.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple, get_args

from detector.engine.base import words
from detector.engine.base.findings import NOT_YET, Awaited
from detector.engine.base.keys import Key, name_of, subject_of, title
from detector.engine.engine import Engine
from detector.engine.evaluation.cases import Case, alert_key
from detector.engine.evaluation.context import RuleContext
from detector.engine.evaluation.policy import Limits
from detector.engine.evaluation.rule import Rule
from detector.engine.explanation import planned
from detector.engine.explanation.model import Trouble, TroubleState
from detector.engine.incidents.holding import CAUSE_SHOWS_WITHIN
from detector.engine.output import Alert, Subject
from detector.engine.paging.waiting import case_of
from detector.engine.text import findings as finding_text
from detector.engine.text import waits as wait_text

_URGENCY = get_args(TroubleState)
_SENT = "If no notification came, look at Alertmanager's routes, silences and inhibitions, and for DetectorAlertStorm."


class _Found(NamedTuple):
    alertname: str
    key: Key
    case: Case


class Examination:
    def __init__(self, engine: Engine, keys: Sequence[Key]) -> None:
        self._engine, self._cluster = engine, engine.model
        self.rules = {rule.type.name: rule for key in keys for rule in engine.evaluator.rules_for(key)}
        try:
            self._found = [found for key in keys for found in self._examine(key)]
        finally:  # the cluster will have changed by the engine's next tick
            self._cluster.tracker.forget_answers()
        self._subjects = {subject_of(key): key for key in (*keys, *(each.case.subject for each in self._found))}

    def troubles(self) -> list[Trouble]:
        """Returns a trouble for each alert, the most urgent first.

        It is of the alert's object that is nearest to firing.
        """
        engine = self._engine
        alerts = {
            (alert.labels["alertname"], alert.subject): alert
            for alert in (*engine.pending(), *engine.firing())
            if alert.subject in self._subjects
        }
        candidates: defaultdict[tuple[str, Subject], list[Trouble]] = defaultdict(list)
        for found in self._found:
            identity = found.alertname, subject_of(found.case.subject)
            candidates[identity].append(self._trouble(found, alerts.get(identity)))
        troubles = [min(each, key=_nearest_to_firing) for each in candidates.values()]
        for (name, subject), alert in alerts.items():
            if (name, subject) not in candidates and alert.starts_at is not None:
                troubles.append(self._recovering(alert, subject))
        return sorted(troubles, key=_nearest_to_firing)

    def _examine(self, key: Key) -> Iterator[_Found]:
        stored = self._engine.cases.of(key)
        yield from (_Found(name, key, case) for name, case in stored.items())
        record = self._cluster.objects.get(key)
        if record is None or self._engine.evaluator.fast_path.spared_until(record) == math.inf:
            return
        exists = record.gone is None and (record.state is not None or not self._cluster.is_listed(key))
        context = RuleContext(self._cluster, self._engine.policy, key, record)
        for rule in self._engine.evaluator.rules_for(key):
            if rule.type.name not in stored and (exists or rule.outlives):
                if case := self._dry_run(rule, context):
                    yield _Found(rule.type.name, key, case)

    def _dry_run(self, rule: Rule, context: RuleContext) -> Case | None:
        context.alertname, context.previous, context.was_ready_to_fire = rule.type.name, None, False
        context.limits, context.failure_mode = context.limits_for(""), rule.type.failure_mode
        try:
            finding = rule.check(context)
        except Exception:  # the engine has counted it, and `explain` shows that count
            return None
        if finding is None:
            return None
        context.limits = context.limits_for(finding.event_reason)
        return case_of(context, finding)

    def _trouble(self, found: _Found, alert: Alert | None) -> Trouble:
        name, key, case = found
        finding, policy = case.finding, self._engine.policy
        restraints = policy.restraints(name, key, finding.event_reason) if policy.knows(name) else []
        why = [restraint.text for restraint in restraints]
        fires_at = None
        state: TroubleState
        if any(restraint.effect in ("ignored", "disabled") for restraint in restraints):
            state = "ignored"
        elif finding.hint:
            state = "hint"
            why.append("It is suspicious but may be meant, so it is evidence for a cause and is never sent.")
        elif alert is not None and alert.starts_at is not None:
            state = "shadow" if alert.shadow else "firing"
            why = (
                [_fired(alert, self._cluster.now), *why] if alert.shadow else [_fired(alert, self._cluster.now), _SENT]
            )
        elif self._is_paused(found):
            state = "held"
            why.append("Its rule is paused, since something that it reads is out of sight.")
        elif alert is not None and alert.expected is not None:
            state, fires_at = "expected", alert.expected.until
            why = [alert.expected.text, "It fires if it is still there when the work ends.", *why]
        elif case.ready_to_fire and (fires_at := self._awaits_cause_until(found)):
            state = "pending"
            why.append("It depends on something under planned work, and waits to see whether that is its cause.")
        else:
            state, limits = "pending", policy.limits(name, key, finding.event_reason)
            fires_at, wait = self._wait(found, limits)
            why = [wait, *why, self._rule_in_words(name, limits)]
        return Trouble(
            alertname=name,
            subject=subject_of(case.subject),
            state=state,
            summary=finding_text.summary(title(key), finding),
            why=tuple(why),
            since=None if finding.since is None else words.moment(finding.since),
            fires_at=None if fires_at is None else words.moment(fires_at),
            incident=alert.labels.get("incident", "") if alert else "",
        )

    def _awaits_cause_until(self, found: _Found) -> float | None:
        alert = self._engine.pipeline.alerts.index.alerts.get(alert_key(found.alertname, found.case.subject))
        return alert.opened + CAUSE_SHOWS_WITHIN if alert is not None and alert.awaits_cause else None

    def _is_paused(self, found: _Found) -> bool:
        if self._cluster.watch_status.paused:
            return True
        rule, record = self.rules.get(found.alertname), self._cluster.objects.get(found.key)
        return rule is not None and record is not None and self._engine.evaluator.is_blind(rule, found.key, record)

    def _wait(self, found: _Found, limits: Limits) -> tuple[float | None, str]:
        """Returns when the finding will fire if nothing changes, and why not before."""
        finding, now = found.case.finding, self._cluster.now
        served = now if finding.since is None else finding.since + limits.after
        served_by_spells = self._engine.recurrence.served_at(found.alertname, found.key, found.case)
        is_recurring = served_by_spells < served
        served = min(served, served_by_spells)
        if finding.not_before == NOT_YET:
            return None, "It has not yet happened often enough, or is not yet certain. Time alone will not fire it."
        due = max(served, finding.not_before, now)
        when = f"{words.clock(due, now)}, in {words.span(due - now)}"
        if finding.not_before > max(served, now):
            if finding.wait is None or finding.wait.until != finding.not_before:
                return due, f"Its rule gives this case longer than usual, until {when}."
            if finding.wait.awaited is Awaited.NODE_RETURN:
                absence = planned.absence(self._cluster, name_of(finding.wait.on))
                return due, f"{absence}, which is planned churn, so it waits until {when}."
            return due, f"It waits for {wait_text.awaited(finding.wait)}, until {when} at the latest."
        if finding.since is not None and finding.proved is not None and finding.proved < served:
            proof = words.clock(served, now)
            return None, f"Only events tell of it, and it fires if one shows it still there at {proof}."
        if finding.until is not None and finding.until <= due:
            lapse = words.clock(finding.until, now)
            return None, f"Its evidence lapses at {lapse}, before it would fire, unless renewed."
        if is_recurring:
            return due, f"It keeps coming back, so its earlier spells count. If nothing changes, it fires at {when}."
        return due, f"If nothing changes, it fires at {when}."

    def _rule_in_words(self, alertname: str, limits: Limits) -> str:
        row = self._engine.types[alertname]
        after, window = words.lasting(limits.after), words.lasting(limits.window)
        fires = row.fires.format(after=after, count=limits.count, window=window)
        return f"It fires when {fires}." + (f" It stays quiet for {row.quiet}." if row.quiet else "")

    def _recovering(self, alert: Alert, subject: Subject) -> Trouble:
        return Trouble(
            alertname=alert.labels["alertname"],
            subject=subject,
            state="shadow" if alert.shadow else "firing",
            summary=alert.annotations["summary"],
            why=(_fired(alert, self._cluster.now), self._when_it_resolves(alert, subject)),
            incident=alert.labels["incident"],
        )

    def _when_it_resolves(self, alert: Alert, subject: Subject) -> str:
        key = alert_key(alert.labels["alertname"], self._subjects[subject])
        expected_until = self._engine.cases.relapses.deadline(key)
        if expected_until is None or expected_until <= self._cluster.now:
            return "Its cause is no longer seen. It resolves unless the cause returns within `hold`."
        return (
            "Its cause is not seen at present, but keeps coming back. "
            f"So it does not resolve before {words.clock(expected_until, self._cluster.now)}."
        )


def _fired(alert: Alert, now: float) -> str:
    return f"It fired at {words.clock(alert.starts_at or 0, now)}, in incident {alert.labels['incident']}."


def _nearest_to_firing(trouble: Trouble) -> tuple[int, bool, str]:
    return _URGENCY.index(trouble.state), trouble.fires_at is None, trouble.fires_at or ""
