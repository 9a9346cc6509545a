"""Trouble that ends just before each wait is over, and comes back, is trouble too.

Each spell of trouble adds its length to a balance, and each recovery takes its own length off. So a balance lasts for
as long as the trouble has held most of the time. An object that recovers keeps its balance to itself, because many
objects that each start slowly are no trouble. One that is deleted in trouble leaves its spell to the alert's subject.
"""

import math

from msgspec import Struct
from msgspec.structs import replace

from detector.config.values import MINUTE
from detector.engine.base.clock import Time
from detector.engine.base.findings import Finding
from detector.engine.base.keys import Key
from detector.engine.base.tables import Tables
from detector.engine.base.timers import Timers
from detector.engine.evaluation.cases import Case, Cases, Spell, alert_key
from detector.engine.evaluation.context import RuleContext
from detector.engine.model.object_state import ObjectState
from detector.observations.facts import Pod

_EARLIER_SPELLS = 3  # a release, its repair and a rollback can each leave a gap; a fourth is a pattern
_WAITS_TO_FIRE = 2  # of balance: a few restarts in a row come to one wait
_MOST_WAITS = 3  # of balance, so that a long outage is not held against its object for as long again
_RECOVERIES_VARY = 2  # one that is this many times the longest so far is taken for the end
_LOOK_AGAIN = 5 * MINUTE  # at a record that is due to be forgotten while a spell is under way


class _Record(Struct, gc=False, omit_defaults=True):
    """The spells of one rule that have ended, on one object or on the objects that one subject has lost."""

    alert: str
    began: Time
    ended: Time
    balance: float  # at `ended`
    generation: int | None  # of the object; after an edit or a scaling, its trouble is a new one
    spells: int = 0
    counted: Time = 0.0  # when the last spell ended that was counted as one more
    longest_recovery: float = 0.0
    has_fired: bool = False

    def balance_before(self, spell: Spell) -> float:
        return self.balance - max(0.0, spell.began - self.ended)


class Recurrence:
    def __init__(self, tables: Tables, cases: Cases) -> None:
        self._cases = cases
        self._records = tables.open("recurrences", _Record)  # by rule, and object or subject
        self._expiries = Timers(tables, "recurrence-timers")

    def follow(self, context: RuleContext, name: str, previous: Case | None, case: Case | None) -> Case | None:
        """Returns the case, ready to fire if earlier spells have served its wait, and notes a spell that has ended."""
        if case is None or not _is_a_spell(context, case):
            if previous is not None and previous.spell is not None:
                self._end(context, name, previous, previous.spell)
            return case
        if previous is not None and previous.spell is not None:
            spell = Spell(previous.spell.began, context.limits.after)
        else:
            spell = self._begin(context, name, case)
        case = replace(case, spell=spell)
        for holder in dict.fromkeys((context.key, case.subject)):
            if record := self._record_before(name, holder, spell):
                if _is_served(context, record, case.finding, spell):
                    record.has_fired = True
                    self._records.touch(alert_key(name, holder))
                    return _as_recurring(context, case, spell, record, is_inherited=holder != context.key)
        return case

    def served_at(self, name: str, key: Key, case: Case) -> float:
        """Returns when earlier spells and this one will together have served the wait; infinity if they never will."""
        if (spell := case.spell) is None:
            return math.inf
        records = (self._record_before(name, holder, spell) for holder in (key, case.subject))
        return min((_served_at(record, spell) for record in records if record), default=math.inf)

    def _record_before(self, name: str, holder: Key, spell: Spell) -> _Record | None:
        record = self._records.get(alert_key(name, holder))
        return record if record is not None and record.balance_before(spell) > 0 else None

    def _begin(self, context: RuleContext, name: str, case: Case) -> Spell:
        began = case.finding.since or context.now
        if own := self._records.get(alert_key(name, context.key)):
            if own.generation != _generation(context.object):
                self._forget(alert_key(name, context.key))
            elif began < own.ended:  # it has been seen well since, whatever its events say
                began = context.now
        spell = Spell(began, context.limits.after)
        for holder in (context.key, case.subject):
            record = self._record_before(name, holder, spell)
            if record is not None and alert_key(name, case.subject) not in self._cases.members:
                record.longest_recovery = max(record.longest_recovery, context.now - record.ended)
                self._records.touch(alert_key(name, holder))
        return spell

    def _end(self, context: RuleContext, name: str, case: Case, spell: Spell) -> None:
        alert, holder = alert_key(name, case.subject), context.key
        if _has_left_in_trouble(context.object):
            holder = case.subject
        elif case.subject != context.key:  # so those that were deleted might have recovered too
            self._forget(alert)
        ended = min(context.now, case.finding.proved or context.now)
        if case.finding.not_before > ended:  # it was excused
            return
        record = self._record_before(name, holder, spell) or _Record(alert, spell.began, spell.began, 0.0, None)
        if ended <= record.ended:
            return
        balance = record.balance_before(spell) + ended - max(spell.began, record.ended)
        record.balance, record.ended = min(balance, _MOST_WAITS * spell.wait), ended
        record.generation = _generation(context.object)
        if (spell.began + ended) / 2 > record.counted:  # objects that fail side by side are one spell
            record.spells, record.counted = record.spells + 1, ended
        self._records.put(alert_key(name, holder), record)

        lasts = record.balance
        if record.has_fired:  # it is forgotten when its alert resolves
            awaited = min(record.balance, _RECOVERIES_VARY * record.longest_recovery)
            self._cases.relapses.set(alert, ended + awaited)
            lasts = max(awaited, context.cluster.settings.hold)
        self._expiries.set(alert_key(name, holder), ended + lasts)

    def _forget(self, key: str) -> None:
        record = self._records.get(key)
        if record is not None and record.has_fired:
            self._cases.relapses.cancel(record.alert)
        self._records.drop(key)
        self._expiries.cancel(key)

    def expire(self, now: float) -> None:
        self._cases.relapses.take(now)
        for key in self._expiries.take(now):
            if self._is_in_a_spell(key):
                self._expiries.set(key, now + _LOOK_AGAIN)
            else:
                self._records.drop(key)

    def _is_in_a_spell(self, key: str) -> bool:
        name, _, holder = key.partition("|")
        return key in self._cases.members or name in self._cases.of(holder)


def _is_a_spell(context: RuleContext, case: Case) -> bool:
    """Returns whether the finding is of a state that has a wait.

    For an object that is being deleted, going is the cure.
    """
    finding = case.finding
    if finding.hint or finding.happened is not None or finding.since is None:
        return False
    return context.limits.after > 0 and not _is_leaving(context.object)


def _is_leaving(known: ObjectState) -> bool:
    return known.gone is not None or (known.state is not None and known.state.deleting is not None)


def _has_left_in_trouble(known: ObjectState) -> bool:
    if isinstance(known.state, Pod) and (known.state.ready or known.state.phase == "Succeeded"):
        return False
    return _is_leaving(known)


def _generation(known: ObjectState) -> int | None:
    return getattr(known.state, "generation", None)


def _served_at(record: _Record, spell: Spell) -> float:
    if record.spells < _EARLIER_SPELLS:
        return math.inf
    lacking = 0.0 if record.has_fired else _WAITS_TO_FIRE * spell.wait - record.balance_before(spell)
    return max(spell.began, record.ended) + lacking


def _is_served(context: RuleContext, record: _Record, finding: Finding, spell: Spell) -> bool:
    served = _served_at(record, spell)
    if served == math.inf:
        return False
    if finding.proved is not None and finding.proved < served:
        return False
    return not context.is_before(max(served, finding.not_before))


def _as_recurring(context: RuleContext, case: Case, spell: Spell, record: _Record, is_inherited: bool) -> Case:
    """Returns the case ready to fire, dated from the first spell, and marked as recurring."""
    if case.ready_to_fire and not context.is_before(spell.began + _MOST_WAITS * spell.wait):
        return case  # it no longer comes and goes
    finding = replace(case.finding, recurs="inherited" if is_inherited else "itself", since=record.began)
    return replace(case, finding=finding, ready_to_fire=True, spell=replace(spell, found=case.finding))
