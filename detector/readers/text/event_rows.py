"""One row of events, in any layout that kubectl has had. Rows are known by their shape, as alignment is often lost."""

import hashlib
import re

from detector.observations.facts import CLUSTER_SCOPED, Event, Reference
from detector.observations.kubernetes.meta import MESSAGE_LIMIT
from detector.readers.text.values import AGE, NAME, kind_of, time_of

_NAMESPACE = r"(?:(?P<namespace>[a-z0-9][a-z0-9-]{0,62})\s+)??"
_SEEN = rf"(?P<last>{AGE})(?:\s+\(x(?P<count>\d{{1,9}}) over (?P<first>{AGE})\))?"
_OLD_SEEN = rf"(?P<last>{AGE})\s+(?P<first>{AGE})\s+(?P<count>\d{{1,9}})"
_WHAT = r"(?P<type>Normal|Warning)\s+(?P<reason>[\w.:/-]{1,128})"
_PART = r"(?:spec\.\w+\{(?P<container>[^}\s]{0,99})\}\s+|implicitly required container POD\s+)?"
_SOURCE = r"(?:\{(?P<braced>[^}]{0,400})\}|(?P<source>[a-z][\w./-]{0,252})(?:,\s(?P<host>[\w<*]\S{0,252}))?)"
_MESSAGE = r"(?:\s+(?P<message>.*))?"
_OBJECT = rf"(?P<kind>[A-Za-z][\w.]{{0,99}})/(?P<name>{NAME})"
_WIDE_END = re.compile(rf"\s(?P<first>{AGE})\s+(?P<count>\d{{1,9}})\s+(?P<id>\S+\.[0-9a-f]{{12,20}})$")

_WIDE = re.compile(rf"{_NAMESPACE}{_SEEN}\s+{_WHAT}\s+{_OBJECT}\s+{_PART}(?:{_SOURCE}\s+)?(?P<message>.*)")
_LAYOUTS = tuple(
    map(
        re.compile,
        (
            rf"{_WHAT}\s+{_SEEN}(?:\s+{_SOURCE}(?=\s))?{_MESSAGE}",  # describe
            rf"{_NAMESPACE}{_SEEN}\s+{_WHAT}\s+{_OBJECT}{_MESSAGE}",  # get events, and events
            rf"{_NAMESPACE}{_OLD_SEEN}\s+(?P<name>{NAME})\s+(?P<kind>[A-Z]\w+)\s+{_PART}{_WHAT}(?:\s+{_SOURCE}(?=\s))?{_MESSAGE}",
            rf"{_OLD_SEEN}\s+(?:{_SOURCE}\s+)?{_PART}{_WHAT}{_MESSAGE}",  # describe, until 1.7
            rf"{_NAMESPACE}{_SEEN}\s+{_WHAT}\s+(?P<kind>[A-Z][a-z]\w+){_MESSAGE}",  # get events in 1.12 and 1.13
        ),
    )
)
_ID_SUFFIX = re.compile(r"\.[0-9a-f]{12,20}$")


def event_in(line: str, described: Reference, namespace: str, *, has_source: bool) -> Event | None:
    """`described` is what a row that names no object is about. `has_source` is what the header said, if any."""
    if "Normal" not in line and "Warning" not in line:
        return None
    layouts, ending = _LAYOUTS, {}
    if wide := _WIDE_END.search(line, max(0, len(line) - 600)):
        line, ending = line[: wide.start()].rstrip(), wide.groupdict()
    if wide or has_source:
        layouts = (_WIDE, *layouts)
    match = next(filter(None, (layout.fullmatch(line) for layout in layouts)), None)
    return event_of(match.groupdict("") | ending, described, namespace) if match else None


def event_of(cells: dict[str, str], described: Reference, namespace: str) -> Event:
    def cell(name: str) -> str:
        return cells.get(name, "")

    about = described
    if cell("kind"):
        kind = kind_of(cell("kind"))
        home = "" if kind in CLUSTER_SCOPED else cell("namespace") or namespace
        about = Reference(kind, _ID_SUFFIX.sub("", cell("name")) or "unknown", home)
    times = sorted(moment for name in ("first", "last") if (moment := time_of(cell(name))) is not None)
    source, _, host = cell("braced").partition(" ")
    source, host, message = source or cell("source"), host.strip() or cell("host"), cell("message")[:MESSAGE_LIMIT]
    # The same event may be in a table and in a description, and must count once.
    identity = f"{about.kind}/{about.name}/{cell('reason')}/{' '.join(message.split())}"
    if not cell("count") or cell("count") == "1":
        identity += cell("last")
    return Event(
        hashlib.blake2s(identity.encode(errors="replace"), digest_size=8).hexdigest(),
        about.namespace,
        about,
        cell("reason"),
        message,
        cell("type") == "Warning",
        max(1, int(cell("count") or 1)),
        times[0] if times else None,
        times[-1] if times else None,
        container=cell("container"),
        source=source,
        host=host if source == "kubelet" else "",
    )
