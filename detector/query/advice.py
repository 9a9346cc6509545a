"""Works out the narrowest setting under which some alerts would have paged no one."""

import glob
import math
from collections.abc import Iterable, Sequence
from itertools import takewhile

from msgspec import Struct
from msgspec.structs import replace

from detector.config.values import HOUR, MINUTE, Duration
from detector.engine.base import words
from detector.engine.output import Subject
from detector.query.answers import Advice

_LONGEST_WAIT = HOUR  # an alert that waits longer than this is as good as off, and should say so
_MOST_NAMED = 5  # of namespaces or objects; a setting for more would hide too much, or name what never comes back
_NAMED_ANEW = ("Pod", "Job")  # with no owner, as in CI, each run has a name of its own


class Spell(Struct, frozen=True):
    """The time for which one alert's trouble lasted."""

    alertname: str
    subject: Subject
    began: float | None
    ended: float | None
    has_wait: bool  # its rule takes the setting `after`, and always serves it
    is_in_scope: bool  # a setting for its subject applies to it


def lasting(subject: Subject) -> Subject:
    """Returns as much of an object's identity as is the same when its trouble comes back."""
    return replace(subject, name="") if subject.kind in _NAMED_ANEW else subject


def for_spells(cluster: str, spells: Sequence[Spell], may_mute: bool) -> Advice | None:
    """Returns an override that covers every one of these alerts, or None if they are too far apart for one.

    An alert for which no wait will do is made `info`, but only with `may_mute`.
    """
    scope = _scope({spell.subject for spell in spells})
    if scope is None or not all(spell.is_in_scope for spell in spells):
        return None
    names = sorted({spell.alertname for spell in spells})
    waits = {name: _wait([spell for spell in spells if spell.alertname == name]) for name in names}
    if not may_mute and not all(waits.values()):
        return None
    rules = {name: {"after": str(wait)} if wait else {"severity": "info"} for name, wait in waits.items()}
    prices = [f"{name} pages only after {wait}" if wait else f"{name} never pages" for name, wait in waits.items()]
    price = f"For all that it matches, {words.listed(prices, len(prices))}, even in a real outage."
    return Advice({"clusters": _globs([cluster]), **scope, "rules": rules}, price)


def _scope(subjects: set[Subject]) -> dict[str, list[str]] | None:
    namespaces = {subject.namespace for subject in subjects}
    if "" in namespaces and len(namespaces) > 1:  # no one scope takes in a node and a namespace's workloads
        return None
    if len(namespaces) > _MOST_NAMED or any(subject.kind == "Cluster" for subject in subjects):
        return None
    scope = {} if "" in namespaces else {"namespaces": _globs(namespaces)}
    if any(subject.kind == "Namespace" for subject in subjects):  # such an alert stands for the objects in it
        return scope
    scope["kinds"] = _globs({subject.kind for subject in subjects})
    names = {subject.name for subject in subjects}
    is_series = len(names) > 1 and all(subject.kind in _NAMED_ANEW for subject in subjects)
    if is_series and (prefix := _common_prefix(names)):
        return scope | {"names": [f"{glob.escape(prefix)}*"]}
    return scope | {"names": _globs(names)} if len(names) <= _MOST_NAMED else None


def _common_prefix(names: set[str]) -> str:
    pairs = zip(min(names), max(names), strict=False)
    return "".join(char for char, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def _globs(names: Iterable[str]) -> list[str]:
    return sorted(map(glob.escape, names))


def _wait(spells: Sequence[Spell]) -> Duration | None:
    """Returns a wait in whole minutes that none of these spells would have served, or None if no wait will do.

    Spells that follow each other closely add up, less the recoveries between them, as they do in `paging/recurrence`.
    """
    spans = sorted((spell.began, spell.ended) for spell in spells if spell.began and spell.ended and spell.has_wait)
    if len(spans) < len(spells):
        return None
    longest = balance = last_end = 0.0
    for began, ended in spans:
        balance = max(0.0, balance - max(0.0, began - last_end)) + max(0.0, ended - max(began, last_end))
        longest, last_end = max(longest, balance), max(last_end, ended)
    wait = (math.floor(longest / MINUTE) + 1) * MINUTE
    return Duration(wait) if wait <= _LONGEST_WAIT else None
