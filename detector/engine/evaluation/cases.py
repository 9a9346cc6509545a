"""What the rules and learners have found, by object, and which alert each finding counts towards."""

import math
from collections import Counter
from collections.abc import Callable
from typing import Any

from msgspec import Struct, field

from detector.engine.base.clock import Time
from detector.engine.base.findings import Finding
from detector.engine.base.index import Index
from detector.engine.base.keys import Key
from detector.engine.base.tables import Table, Tables
from detector.engine.base.timers import Timers

_HINT = "hint:"


class Spell(Struct, gc=False, omit_defaults=True):
    """An unbroken time in trouble, which may be one of several."""

    began: Time
    wait: float  # of its rule, for this object
    found: Finding | None = None  # as the rule gave it, where the case speaks of all the spells


class Case(Struct, gc=False, omit_defaults=True):
    """A finding, with the subject of its alert."""

    finding: Finding
    subject: Key
    ready_to_fire: bool = field(default=False, name="ripe")  # it has lasted long enough to fire
    standing: bool = False  # it stays until it lapses, whatever its object does
    spell: Spell | None = None
    mistyped: tuple[str, ...] = ()  # in its annotations, so that an alert is told anew when they change

    @property
    def as_found(self) -> Finding:
        return self.spell.found if self.spell and self.spell.found else self.finding


def alert_key(alertname: str, subject: Key, is_hint: bool = False) -> str:
    """Returns the key of an alert. A hint has a key of its own, so that an alert which shrinks to a hint resolves."""
    return f"{_HINT if is_hint else ''}{alertname}|{subject}"


def parse_alert_key(key: str) -> tuple[str, Key, bool]:
    name, _, subject = key.partition("|")
    return name.removeprefix(_HINT), subject, name.startswith(_HINT)


def _key_for(alertname: str, case: Case) -> str:
    return alert_key(alertname, case.subject, case.finding.hint)


_Cases: Any = dict[str, Case]


class Cases:
    """The cases of all objects.

    `changed` is told of each alert whose cases have changed, and whether a case went by lapsing.
    """

    def __init__(self, tables: Tables, changed: Callable[[str, bool], None]) -> None:
        self.table: Table[dict[str, Case]] = tables.open("cases", _Cases)  # by object, then by alert name
        self._changed = changed
        # By alert, for trouble that comes and goes: until when it is expected back.
        self.relapses = Timers(tables, "relapses")
        self.members = Index()  # objects, by alert
        self.ready = Index()  # likewise, of the cases that are ready to fire
        self.stale_kinds: Counter[str] = Counter()  # those whose status some finding says is not kept up to date
        for key, cases in self.table.rows.items():
            for name, case in cases.items():
                self._add(key, name, case)

    def of(self, key: Key) -> dict[str, Case]:
        return self.table.get(key) or {}

    def of_alert(self, key: str) -> dict[Key, Case]:
        """Returns the alert's cases by object, in the order of their keys."""
        name = parse_alert_key(key)[0]
        return {member: self.table.rows[member][name] for member in sorted(self.members.of(key))}

    def replace(self, key: Key, cases: dict[str, Case], now: float) -> None:
        before = self.of(key)
        if cases == before:
            return
        for name, case in before.items():
            if case != (successor := cases.get(name)):
                self._remove(key, name, case)
                has_lapsed = (case.finding.until or math.inf) <= now
                if successor is None or _key_for(name, successor) != _key_for(name, case):
                    self._changed(_key_for(name, case), has_lapsed)
        for name, case in cases.items():
            if case != before.get(name):
                self._add(key, name, case)
                self._changed(_key_for(name, case), False)
        if cases:
            self.table.put(key, cases)
        else:
            self.table.drop(key)

    def _add(self, key: Key, name: str, case: Case) -> None:
        self.members.add(_key_for(name, case), key)
        if case.ready_to_fire:
            self.ready.add(_key_for(name, case), key)
        self.stale_kinds.update(case.finding.stale_kinds)

    def _remove(self, key: Key, name: str, case: Case) -> None:
        self.members.remove(_key_for(name, case), key)
        self.ready.remove(_key_for(name, case), key)
        if case.finding.stale_kinds:
            self.stale_kinds -= Counter(case.finding.stale_kinds)
