"""Ages, dates, numbers and labels, as kubectl prints them."""

import contextlib
import functools
import re
from collections.abc import Iterable
from email.utils import parsedate_to_datetime

from detector.observations.kubernetes.lenient import moment_of
from detector.readers.snapshot.ages import ago, stamp

DATE = (
    r"(?:[A-Z][a-z]{2}, \d\d? [A-Z][a-z]{2} \d{4} \d\d:\d\d:\d\d [+-]\d{4}"
    r"|\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d{1,9})?(?:Z|[+-]\d\d:\d\d| [+-]\d{4} [A-Z+\d-]{2,5})?)"
)
AGE = rf"(?:(?:\d{{1,6}}[ydhms]){{1,3}}|<unknown>|<invalid>|{DATE})"
NAME = r"[\w<*][\w.:<>*-]{0,252}"  # people mask parts of names
STATUSES = ("True", "False", "Unknown")  # of a condition
TRUTH = "(?:True|False|Unknown)"
PLACEHOLDERS = frozenset({"<none>", "<unset>", "<nil>", "<unknown>", "n/a", "N/A", "-"})

_SECONDS = {"y": 365 * 86400, "d": 86400, "h": 3600, "m": 60, "s": 1}
_AGE = re.compile(r"(?:\d{1,6}[ydhms]){1,3}", re.ASCII)
_MAIL_DATE = re.compile(r"[A-Z][a-z]{2}, \d\d? [A-Z][a-z]{2} [12]\d{3} ")
_NUMBER = re.compile(r"\d{1,9}", re.ASCII)
_PAIR = re.compile(r"([\w./-]+)(?:=|: ?)(.*)")
_NOT_IN_A_KEY = str.maketrans("", "", " -_↑↓")


# Patterns with an AGE in them take a tenth of a run to compile, and most pastes need few.
# So each waits until it is used.
compiled = functools.cache(re.compile)


@functools.lru_cache(1024)
def key_of(heading: str) -> str:
    """Returns one spelling for a table's `ACCESS MODES` and a description's `Access Modes`."""
    return heading.translate(_NOT_IN_A_KEY).upper()


@functools.lru_cache(1024)
def time_of(text: str | None) -> float | None:
    """Returns the time of a date, or of an age as `ago` has it.

    kubectl prints "<invalid>" for a time that is ahead of its clock.
    """
    text = (text or "").strip()
    if text == "<invalid>":
        return ago(0)
    if _AGE.fullmatch(text):
        return ago(sum(int(count) * _SECONDS[unit] for count, unit in re.findall(r"(\d+)(\D)", text)))
    if _MAIL_DATE.match(text):
        with contextlib.suppress(ValueError, OverflowError):
            return moment_of(parsedate_to_datetime(text))
    return moment_of(text) if text[:1].isdigit() else None


def timestamp(text: str | None) -> str | None:
    """Returns a date or an age as JSON has a time."""
    return stamp(time_of(text))


def number(text: str | None) -> int | None:
    found = _NUMBER.match(text or "")
    return int(found[0]) if found else None


def word(text: str) -> str:
    """Returns the first word, or nothing if that is a placeholder such as `<none>`."""
    first = text.split(maxsplit=1)[:1]
    return first[0] if first and first[0] not in PLACEHOLDERS else ""


def port_of(text: str) -> int | str | None:
    """Returns a port's number or name."""
    return int(word(text)) if re.fullmatch(r"[0-9]{1,5}", word(text)) else word(text) or None


def truth(text: str) -> bool:
    return word(text).lower() in ("true", "yes")


def pairs(lines: Iterable[str]) -> dict[str, str]:
    """Parses labels or annotations, whether they are written `a=b` or `a: b`."""
    return {pair[1]: pair[2].strip() for line in lines if (pair := _PAIR.match(line))}


def labels(text: str) -> dict[str, str]:
    """Parses `a=b,c=d`, as in a selector or a table's LABELS."""
    return pairs(re.split(r"[,\s]+", text))


def selector(text: str) -> dict[str, object] | None:
    """Parses a selector, or returns None if it has terms other than equality, which few workloads use."""
    terms = word(text).split(",")
    if " " in text.strip() or not all(re.fullmatch(r"[\w./-]+=[\w.-]*", term) for term in terms):
        return None
    return {"matchLabels": pairs(terms)}


def namespace_and_name(text: str) -> dict[str, str] | None:
    namespace, slash, name = word(text).partition("/")
    return {"namespace": namespace, "name": name} if slash else None
