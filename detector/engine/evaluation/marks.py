"""The annotations that users put on their objects: how they are read, and what is wrong with those that cannot be."""

import functools
import json
import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from difflib import get_close_matches
from typing import Literal, NamedTuple

from detector.config.values import DAY
from detector.engine.base.findings import AlertType
from detector.engine.base.keys import Key, namespace_key, subject_of, title
from detector.engine.model.cluster import Cluster
from detector.engine.model.planned_work import PLANNED_UNTIL
from detector.observations.facts import ANNOTATION_PREFIX, Object

IGNORE, CRITICAL, EXPECTED = (f"{ANNOTATION_PREFIX}{name}" for name in ("ignore", "critical", "expected."))
IN_A_ROW = f"{ANNOTATION_PREFIX}failures-in-a-row"

_ENTRY = re.compile(r"([\w.-]+) *= *(\d{1,12})(?: +until +(\d{4}-\d\d-\d\d))?", re.ASCII)
_LONGEST_VALUE = 4096  # of an annotation; what follows is not read
_LONGEST_WORD = 80  # that is quoted or compared; a key's name has at most 63 characters
_LEAST_LIKENESS = 0.65  # by difflib's default of 0.6, `note` is a mistyped `ignore`
_MOST_MISTAKES = 5  # of one object
_MEANT_AS_TRUE = ("*", "1", "all", "always", "enabled", "on", "y", "yes")
_MEANT_AS_FALSE = ("0", "disabled", "n", "never", "no", "none", "off")

Problem = Literal["unknown key", "unknown alert", "not a switch", "not a count", "unreadable entry"]
_COMPLAINTS: dict[Problem, str] = {
    "unknown key": "the detector has no such annotation",
    "unknown alert": '{written} is neither "true" nor the name of an alert',
    "not a switch": '{written} is neither "true" nor "false"',
    "not a count": "{written} is not a whole number from 1 to 100",
    "unreadable entry": "{written} is neither NAME=SIZE nor NAME=SIZE until YYYY-MM-DD",
}


class Mistake(NamedTuple):
    """An annotation, or one item of its value, that has no effect. `annotation` and `written` are untrusted."""

    holder: Key
    annotation: str
    problem: Problem
    written: str
    suggestion: str  # what to write in its place; empty if nothing is near

    @property
    def text(self) -> str:
        complaint = _COMPLAINTS[self.problem].format(written=_quoted(self.written))
        hint = f" Did you mean {_quoted(self.suggestion)}?" if self.suggestion else ""
        return f"The annotation {_quoted(self.annotation)} on {title(self.holder)} is mistyped: {complaint}.{hint}"


class Expectation(NamedTuple):
    """One item of an `expected.` annotation."""

    name: str  # of what was expected, such as an event's reason
    size: int
    last_day: str = ""  # empty for good
    ends: float = float("inf")

    def __str__(self) -> str:
        return f"{self.name}={self.size} until {self.last_day}" if self.last_day else f"{self.name}={self.size}"


def entries(value: str) -> Iterator[tuple[str, Expectation | None]]:
    """Yields each entry as it is written, and what it means if it can be read."""
    for text in _items(value):
        yield text, _parsed(text)


def _items(value: str) -> Iterator[str]:
    return filter(None, map(str.strip, value[:_LONGEST_VALUE].split(",")))


def _parsed(text: str) -> Expectation | None:
    match = _ENTRY.fullmatch(text)
    if match is None:
        return None
    name, size, last_day = match.groups()
    if last_day is None:
        return Expectation(name, int(size))
    try:
        return Expectation(
            name, int(size), last_day, datetime.fromisoformat(last_day).replace(tzinfo=UTC).timestamp() + DAY
        )
    except ValueError:
        return None


def is_true(value: str) -> bool:
    return value.strip().lower() == "true"


def failures_in_a_row(cluster: Cluster, key: Key) -> int | None:
    """Returns how many of a CronJob's runs the nearest annotation lets fail in a row before it alerts."""
    counts = (_count(annotations.get(IN_A_ROW, "")) for _, annotations in annotations_on(cluster, key))
    return next(filter(None, counts), None)


def _count(value: str) -> int | None:
    return int(value.strip()) if re.fullmatch(r"[1-9][0-9]?|100", value.strip()) else None


def holders(cluster: Cluster, key: Key) -> Iterator[tuple[Key, Object]]:
    """Yields the object, its owners and its namespace, as far as they are known."""
    for each in (*cluster.lineage(key), namespace_key(subject_of(key).namespace)):
        known = cluster.objects.get(each)
        if known is not None and known.state is not None:
            yield each, known.state


def annotations_on(cluster: Cluster, key: Key) -> list[tuple[Key, dict[str, str]]]:
    """Returns the annotations of those `holders` that have any, each after the key of its object."""
    if not cluster.is_annotated:
        return []
    return [(holder, state.annotations) for holder, state in holders(cluster, key) if state.annotations]


def mistakes(cluster: Cluster, types: Mapping[str, AlertType], *keys: Key) -> list[Mistake]:
    """Returns the mistakes that bear on these objects. One that the pods of a workload share is given once."""
    found: dict[tuple[str, str], Mistake] = {}
    for key in keys:
        for holder, annotations in annotations_on(cluster, key):
            for mistake in _mistakes_of(holder, annotations, types):
                found.setdefault((mistake.annotation, mistake.written), mistake)
    return list(found.values())


def _mistakes_of(holder: Key, annotations: Mapping[str, str], types: Mapping[str, AlertType]) -> Iterator[Mistake]:
    alerts = tuple(types)
    names = (IGNORE, CRITICAL, IN_A_ROW, PLANNED_UNTIL, *(EXPECTED + row.name for row in types.values() if row.learned))
    count = 0
    for name, value in sorted(annotations.items()):
        for problem, written, suggestion in _problems(name, value, names, alerts):
            yield Mistake(holder, name, problem, written, suggestion)
            count += 1
            if count == _MOST_MISTAKES:
                return


def _problems(
    name: str, value: str, names: tuple[str, ...], alerts: tuple[str, ...]
) -> Iterator[tuple[Problem, str, str]]:
    if name not in names:
        # Without the prefix, which would make any two look alike.
        known = tuple(each.removeprefix(ANNOTATION_PREFIX) for each in names)
        nearest = _nearest(name.removeprefix(ANNOTATION_PREFIX)[:_LONGEST_WORD], known)
        yield "unknown key", name, ANNOTATION_PREFIX + nearest if nearest else ""
    elif name == PLANNED_UNTIL:
        return  # what is wrong with one is told with the planned work
    elif name == IN_A_ROW:
        if _count(value) is None:
            yield "not a count", value[:_LONGEST_VALUE], ""
    elif name.startswith(EXPECTED):
        yield from (("unreadable entry", text, "") for text, entry in entries(value) if entry is None)
    elif value.strip().lower() not in ("true", "false"):
        written = list(_items(value)) or [value[:_LONGEST_WORD]]
        if name == CRITICAL:
            yield "not a switch", value[:_LONGEST_VALUE], _meant(value, ())
        else:
            yield from (("unknown alert", each, _meant(each, alerts)) for each in written if each not in alerts)


def _meant(written: str, alerts: tuple[str, ...]) -> str:
    word = written[:_LONGEST_WORD].strip().strip("\"'").lower()
    if not word or word in _MEANT_AS_TRUE:
        return "true"
    if word in _MEANT_AS_FALSE:
        return "false"
    several = [alert for alert in alerts if alert.lower() in re.split(r"\W+", word)]  # with some other separator
    return ",".join(several) or _nearest(word, ("true", "false", *alerts))


@functools.lru_cache(maxsize=1024)
def _nearest(word: str, known: tuple[str, ...]) -> str:
    spellings = {each.lower(): each for each in known}
    return next((spellings[each] for each in get_close_matches(word.lower(), spellings, 1, _LEAST_LIKENESS)), "")


def _quoted(text: str) -> str:
    """Quotes the text on one line of ASCII, so that a look-alike letter shows and a control character does nothing."""
    return json.dumps(text if len(text) <= _LONGEST_WORD else f"{text[:_LONGEST_WORD]}...")
