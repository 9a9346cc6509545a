"""One row of events, in any layout that kubectl has had. Rows are known by their form, as alignment is often lost."""

import re

from detector.observations.facts import Event
from detector.readers.kind_names import kind_named
from detector.readers.logged_events import event_of
from detector.readers.text.cells import Cells
from detector.readers.text.values import AGE, NAME, compiled, time_of, word

_NAMESPACE = r"(?:(?P<namespace>[a-z0-9][a-z0-9-]{0,62})\s+)??"
_SEEN = rf"(?P<last>{AGE})(?:\s+\(x(?P<count>\d{{1,9}}) over (?P<first>{AGE})\))?"
_OLD_SEEN = rf"(?P<last>{AGE})\s+(?P<first>{AGE})\s+(?P<count>\d{{1,9}})"
_WHAT = r"(?P<type>Normal|Warning)\s+(?P<reason>[\w.:/-]{1,128})"
_PART = r"(?:(?P<path>spec\.\w+\{[^}\s]{0,99}\})\s+|implicitly required container POD\s+)?"
_SOURCE = r"(?:\{(?P<braced>[^}]{0,400})\}|(?P<source>[a-z][\w./-]{0,252})(?:,\s(?P<host>[\w<*]\S{0,252}))?)"
_MESSAGE = r"(?:\s+(?P<message>.*))?"
_OBJECT = rf"(?P<kind>[A-Za-z][\w.]{{0,99}})/(?P<name>{NAME})"
_WIDE_END = rf"\s(?P<first>{AGE})\s+(?P<count>\d{{1,9}})\s+(?P<id>\S+\.[0-9a-f]{{12,20}})$"
_LONGEST_END = 600  # a name, a date and a count

_WIDE = rf"{_NAMESPACE}{_SEEN}\s+{_WHAT}\s+{_OBJECT}\s+{_PART}(?:{_SOURCE}\s+)?(?P<message>.*)"
_FROM = rf"(?:\s+{_SOURCE}(?=\s|$))?"
_LAYOUTS: tuple[str, ...] = (
    # describe
    rf"{_WHAT}\s+{_SEEN}{_FROM}{_MESSAGE}",
    # get events, and events
    rf"{_NAMESPACE}{_SEEN}\s+{_WHAT}\s+{_OBJECT}{_MESSAGE}",
    # get events, until 1.11
    rf"{_NAMESPACE}{_OLD_SEEN}\s+(?P<name>{NAME})\s+(?P<kind>[A-Z]\w+)\s+{_PART}{_WHAT}{_FROM}{_MESSAGE}",
    # describe, until 1.7
    rf"{_OLD_SEEN}\s+(?:{_SOURCE}\s+)?{_PART}{_WHAT}{_MESSAGE}",
    # get events, in 1.12 and 1.13
    rf"{_NAMESPACE}{_SEEN}\s+{_WHAT}\s+(?P<kind>[A-Z][a-z]\w+){_MESSAGE}",
)
_ID_SUFFIX = re.compile(r"\.[0-9a-f]{12,20}$")


def event_in(line: str, namespace: str, *, has_source: bool) -> Event | None:
    """Returns the event in a row of one of kubectl's layouts.

    `has_source` is what the header said, if there was one. A row that names no object is about nobody yet.
    """
    if "Normal" not in line and "Warning" not in line:
        return None
    layouts, ending = _LAYOUTS, {}
    ends_with_a_name = _ID_SUFFIX.match(line, max(0, line.rfind(".")))
    if wide := ends_with_a_name and compiled(_WIDE_END).search(line, max(0, len(line) - _LONGEST_END)):
        line, ending = line[: wide.start()].rstrip(), wide.groupdict()
    if wide or has_source:
        layouts = (_WIDE, *layouts)
    for layout in layouts:
        if row := compiled(layout).fullmatch(line):
            return _event(row.groupdict("") | ending, namespace)
    return None


def event_in_cells(cells: Cells, namespace: str) -> Event | None:
    """Returns the event in columns that kubectl never had: those of k9s, custom ones, or a retyped table's."""
    parts = {key.lower(): word(cells.get(key, "")) for key in ("NAMESPACE", "KIND", "TYPE", "SOURCE", "COUNT")}
    parts |= {key.lower().removesuffix("seen"): cells.get(key, "") for key in ("REASON", "MESSAGE", "FIRSTSEEN")}
    kind, _, parts["name"] = word(cells.get("OBJECT") or cells.get("NAME", "")).rpartition("/")
    parts["kind"] = kind or parts["kind"]
    if seen := compiled(_SEEN).fullmatch(cells.get("LASTSEEN") or cells.get("AGE", "")):
        parts |= {name: text for name, text in seen.groupdict().items() if text}
    is_an_event = parts["type"] in ("Normal", "Warning") and re.fullmatch(r"[A-Z]\w+", parts["reason"])
    return _event(parts, namespace) if is_an_event and (parts["kind"] or not parts["name"]) else None


def _event(parts: dict[str, str], namespace: str) -> Event:
    kind = kind_named(parts.get("kind", ""))
    name = _ID_SUFFIX.sub("", parts.get("name", "")) or ("unknown" if kind else "")
    if braced := parts.get("braced"):
        source, _, host = braced.partition(" ")
        parts |= {"source": source, "host": host.strip()}
    times = time_of(parts.get("first")), time_of(parts.get("last"))
    return event_of(kind, parts.get("namespace") or namespace, parts | {"name": name}, *times)
