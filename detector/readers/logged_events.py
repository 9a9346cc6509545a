"""Events as log stores and event exporters print them: one entry each time that one happens.

An entry is logfmt or JSON. It holds a whole Event or a few flat fields, under names that each exporter chooses.
"""

import contextlib
import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from detector.observations.credentials import masked
from detector.observations.decoding import fact_of
from detector.observations.facts import Event
from detector.observations.kubernetes.lenient import moment_of
from detector.observations.kubernetes.meta import NAME_LIMIT, group_in
from detector.readers.documents import json_at
from detector.readers.kind_names import KindName, kind_named
from detector.readers.snapshot.ages import stamp

_PAIR = re.compile(r"""(?<![\w.-])([A-Za-z_][\w.-]{0,80}+)=("(?:[^"\\]|\\.)*+"|[^\s,}"]*+)""")
_STAMP = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d{1,9})?(?:Z|[+-]\d\d:?\d\d)?")
_JSON_START = re.compile(r'\{\s?"')
_IN_A_CSV_CELL = re.compile(r'[={]""\w')
_COUNT = re.compile(r"[0-9]{1,9}")
_NANOSECONDS = re.compile(r"\d{19}")
# Under these keys an exporter or a store's API has its entries.
_WRAPPERS = ("event", "body", "object", "line", "log", "message", "_source", "data", "result", "streams", "hits")
_LABELS = ("labels", "stream", "resource", "attributes")
_DEEPEST = 8
_FIELDS = {
    "kind": ("involvedobjectkind", "regardingkind", "objectkind", "objkind", "kind"),
    "name": ("involvedobjectname", "regardingname", "objectname", "objname", "name", "object", "involvedobject"),
    "namespace": ("involvedobjectnamespace", "regardingnamespace", "objectnamespace", "namespace", "namespacename"),
    "version": ("involvedobjectapiversion", "objectapiversion", "apiversion"),
    "reason": ("reason", "eventreason"),
    "message": ("message", "eventmessage", "note", "msg", "body"),
    "type": ("type", "eventtype", "severitytext", "severity", "level"),
    "count": ("count", "eventcount"),
    "source": ("sourcecomponent", "reportingcontroller", "reportingcomponent", "component"),
    "host": ("sourcehost", "host"),
    "first": ("firsttimestamp", "eventstarttime"),
    "last": ("lasttimestamp", "eventtime", "timestamp", "time", "ts"),
}


def events_logged(entry: Any, context: Mapping[str, str] | None = None, depth: int = 0) -> Iterator[Event]:
    """Yields the events in a log's entry. `context` is what the store says of the entry: its labels, and its time."""
    context = context or {}
    if depth > _DEEPEST:
        return
    if isinstance(entry, str):
        yield from _in_line(entry, context, depth)
    elif isinstance(entry, list):
        for item in entry:
            yield from events_logged(item, context, depth + 1)
    elif isinstance(entry, dict):
        yield from _in_object(entry, context, depth)


def _in_line(line: str, context: Mapping[str, str], depth: int) -> Iterator[Event]:
    if "reason=" not in line and '"reason' not in line:
        return
    if _IN_A_CSV_CELL.search(line):  # as Grafana exports them
        line = line.replace('""', '"')
    if stamps := _STAMP.findall(re.split("[={]", line[:100])[0]):
        context = {**context, "timestamp": stamps[-1]}  # any before it are of the log that this one was copied to
    if start := _JSON_START.search(line):
        with contextlib.suppress(ValueError):
            document, _ = json_at(line, start.start())
            if found := list(events_logged(document, {**context, **_pairs(line[: start.start()])}, depth + 1)):
                yield from found
                return
    if event := _flat_event({**context, **_pairs(line)}):
        yield event


def _in_object(entry: dict[Any, Any], context: Mapping[str, str], depth: int) -> Iterator[Event]:
    fields = dict(context)
    for part in (*(entry.get(key) for key in _LABELS), entry):
        if isinstance(part, dict):
            fields |= {_plain(str(key)): str(value) for key, value in part.items() if isinstance(value, str | int)}
    if isinstance(entry.get("involvedObject") or entry.get("regarding"), dict):
        yield _whole_event(entry, fields)
    elif event := _flat_event(fields):
        yield event
    else:
        for key in _WRAPPERS:
            yield from events_logged(entry.get(key), fields, depth + 1)
        for pair in entry["values"] if isinstance(entry.get("values"), list) else ():  # Loki's API
            if isinstance(pair, list) and len(pair) > 1:
                yield from events_logged(pair[1], fields | {"timestamp": str(pair[0])}, depth + 1)


def _pairs(text: str) -> dict[str, str]:
    return {_plain(key): _unquoted(value) for key, value in _PAIR.findall(text)}


def _plain(key: str) -> str:
    return re.sub(r"[^a-z0-9]", "", key.lower()).removeprefix("k8s")


def _unquoted(value: str) -> str:
    if not value.startswith('"'):
        return value
    try:
        return str(json.loads(value, strict=False)).encode(errors="replace").decode()
    except ValueError:
        return value.strip('"')


def _field(fields: Mapping[str, str], name: str) -> str:
    return next((fields[key] for key in _FIELDS[name] if fields.get(key)), "")


def _time(text: str) -> float | None:
    return moment_of(int(text) / 1e9 if _NANOSECONDS.fullmatch(text) else text)


def _whole_event(content: dict[str, Any], fields: Mapping[str, str]) -> Event:
    event = fact_of("Event", {**content, "kind": "Event"}, "")
    assert isinstance(event, Event)
    event.last = event.last or _time(_field(fields, "last"))
    event.first = event.first or event.last
    event.name = event.name or name_for(event, None if "count" in content else event.last)
    return event


def _flat_event(fields: Mapping[str, str]) -> Event | None:
    kind_word, reason, type = _field(fields, "kind"), _field(fields, "reason"), _field(fields, "type").lower()
    namespace, _, name = _field(fields, "name").rpartition("/")
    if not (kind_word and name and reason and type):
        return None
    kind = kind_named(kind_word[:NAME_LIMIT])
    if version := _field(fields, "version"):
        kind = kind._replace(group=group_in(version))
    parts = {part: _field(fields, part) for part in _FIELDS} | {"name": name}
    event = event_of(kind, namespace or parts["namespace"], parts, _time(parts["first"]), _time(parts["last"]))
    # Entries with a running total are sightings of one event. Without one, each is an event of its own.
    event.name = name_for(event, None if _COUNT.fullmatch(parts["count"]) else event.last)
    return event


def event_of(kind: KindName, namespace: str, parts: Mapping[str, str], *times: float | None) -> Event:
    """Returns the event, as yet without a name, whose parts a row or an entry shows. `_FIELDS` has their keys."""
    part = defaultdict(str, parts)
    known = sorted(time for time in times if time is not None)
    namespace = namespace if kind and kind.is_namespaced else ""
    about = {"apiVersion": kind.api_version, "kind": kind.kind, "namespace": namespace, "name": part["name"]}
    content = {
        "metadata": {"namespace": namespace},
        "involvedObject": about | {"fieldPath": part["path"]},
        "type": "Warning" if part["type"].lower().startswith("warn") else "Normal",
        "reason": part["reason"],
        "message": part["message"],
        "count": int(part["count"]) if _COUNT.fullmatch(part["count"]) else None,
        "firstTimestamp": stamp(known[0]) if known else None,
        "lastTimestamp": stamp(known[-1]) if known else None,
        "source": {"component": part["source"], "host": part["host"] if part["source"] == "kubelet" else ""},
    }
    event = fact_of("Event", content, "")
    assert isinstance(event, Event)
    return event


def name_for(event: Event, occasion: float | None) -> str:
    """Returns a name for an event that shows none. Sightings that say the same of the same occasion are one event."""
    first_line = masked(event.message).partition("\n")[0]  # or the name, a hash, could confirm a guess at a password
    identity = event.about.kind.lower(), event.about.name, event.reason, first_line.split(), occasion
    return hashlib.blake2s(repr(identity).encode(), digest_size=8).hexdigest()
