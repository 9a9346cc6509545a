"""A stand-in for the API server: it keeps objects, and records their changes as raw watch notifications."""

import heapq
import itertools
import random
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import Any, NamedTuple

import msgspec

Json = dict[str, Any]
Path = tuple[str, ...]

MINUTE, HOUR, DAY = 60, 3600, 86400
CONTROLLERS = "kube-controller-manager"

_GROUPS = {
    "Deployment": "apps",
    "ReplicaSet": "apps",
    "EndpointSlice": "discovery.k8s.io",
    "NetworkPolicy": "networking.k8s.io",
    "PriorityClass": "scheduling.k8s.io",
    "Role": "rbac.authorization.k8s.io",
    "RoleBinding": "rbac.authorization.k8s.io",
    "ValidatingAdmissionPolicy": "admissionregistration.k8s.io",
    "ValidatingAdmissionPolicyBinding": "admissionregistration.k8s.io",
}
_WITH_GENERATION = ("Deployment", "ReplicaSet", "NetworkPolicy")
_SUFFIX_LETTERS = "bcdfghjklmnpqrstvwxz2456789"


class Row(NamedTuple):
    time: float
    uid: str
    line: bytes


def stamp(time: float, precision: str = "seconds") -> str:
    return datetime.fromtimestamp(time, UTC).isoformat(timespec=precision).replace("+00:00", "Z")


def clone(content: Any) -> Any:
    return msgspec.json.decode(msgspec.json.encode(content))


def name_of(content: Json) -> str:
    return content["metadata"]["name"]


def manifest(kind: str, namespace: str, name: str, metadata: Json | None = None, **fields: Any) -> Json:
    version = f"{_GROUPS[kind]}/v1" if kind in _GROUPS else "v1"
    metadata = {"name": name, **clone(metadata or {})}
    if namespace:
        metadata["namespace"] = namespace
    return {"kind": kind, "apiVersion": version, "metadata": metadata, **clone(fields)}


def owned_by(owner: Json) -> list[Json]:
    reference = {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": name_of(owner)}
    return [{**reference, "uid": owner["metadata"]["uid"], "controller": True, "blockOwnerDeletion": True}]


def condition(of: Json, type_: str, status: str, time: float, reason: str = "", message: str = "") -> None:
    """Sets a condition of an object's status. Its time of transition moves only when its status does."""
    conditions = of.setdefault("status", {}).setdefault("conditions", [])
    entry = next((entry for entry in conditions if entry["type"] == type_), None)
    if entry is None:
        entry = {"type": type_}
        conditions.append(entry)
    if entry.get("status") != status:
        entry.update(status=status, lastTransitionTime=stamp(time))
    for field, value in (("reason", reason), ("message", message)):
        entry.pop(field, None)
        if value:
            entry[field] = value


class Api:
    """Keeps the objects and the clock. Names and order come from a generator of their own, and decide nothing else."""

    def __init__(self, now: float, naming_seed: str, shuffled: bool) -> None:
        self.now = now
        self.objects: dict[str, Json] = {}  # by UID
        self._naming = random.Random(f"{naming_seed}/{shuffled}")
        self.shuffled = shuffled
        self.words: dict[str, int] = {}  # each name that was given out, with its place in their order
        self._rows: list[Row] = []
        self._watched = False
        self._agenda: list[tuple[float, int, Callable[[], object]]] = []
        self._counter = itertools.count(1)
        self._events: dict[tuple[str, str, str], Json] = {}
        self._fields: dict[str, dict[Path, tuple[bytes, str]]] = {}  # by UID: each field's value and manager
        self._written: dict[str, dict[str, float]] = defaultdict(dict)  # by UID: when each manager last wrote
        self.created: list[Json] = []  # in the order of creation, which shuffling does not change

    def word(self) -> str:
        """Returns a new name that means nothing."""
        while True:
            word = "".join(self._naming.choice("bdfgklmnprstvz") + self._naming.choice("aeiou") for _ in range(4))
            if word not in self.words:
                self.words[word] = len(self.words)
                return word

    def suffix(self, length: int = 5) -> str:
        return "".join(self._naming.choices(_SUFFIX_LETTERS, k=length))

    def at(self, time: float, action: Callable[[], object]) -> None:
        heapq.heappush(self._agenda, (time, next(self._counter), action))

    def after(self, seconds: float, action: Callable[[], object]) -> None:
        self.at(self.now + seconds, action)

    def run_until(self, end: float) -> None:
        while self._agenda and self._agenda[0][0] <= end:
            self.now, _, action = heapq.heappop(self._agenda)
            action()
        self.now = end

    def record(self, lead: float, end: float) -> bytes:
        """Returns the recording of all that is planned. It opens with a list, `lead` seconds before the first step."""
        self.now = (self._agenda[0][0] if self._agenda else end) - lead
        self._watched = True
        for content in self.objects.values():
            self._notify("ADDED", content)
        self.run_until(end)
        lines: list[bytes] = []
        for _, simultaneous in itertools.groupby(self._rows, key=lambda row: row.time):
            lines += self._interleaved(list(simultaneous))
        return b"\n".join(lines) + b"\n"

    def _interleaved(self, rows: list[Row]) -> list[bytes]:
        """Returns the lines, reordered if the case is shuffled. Each object's own versions stay in sequence."""
        by_object = defaultdict(list)
        for row in reversed(rows):
            by_object[row.uid].append(row.line)
        if self.shuffled:
            self._naming.shuffle(rows)
        return [by_object[row.uid].pop() for row in rows]

    def write(self, content: Json, writer: str = CONTROLLERS) -> Json:
        """Creates an object, or stores the edits that were made to it."""
        metadata = content["metadata"]
        is_new = "uid" not in metadata
        if is_new:
            metadata["uid"] = str(uuid.UUID(int=self._naming.getrandbits(128), version=4))
            metadata["creationTimestamp"] = stamp(self.now)
            self.objects[metadata["uid"]] = content
            self.created.append(content)
        self._manage_fields(content, writer)
        self._notify("ADDED" if is_new else "MODIFIED", content)
        return content

    def write_status(self, content: Json) -> None:
        self._notify("MODIFIED", content)

    def delete(self, content: Json) -> None:
        del self.objects[content["metadata"]["uid"]]
        self._notify("DELETED", content)

    def event(self, about: Json, type_: str, reason: str, message: str, source: str, container: str = "") -> None:
        """Reports an event. A repeat raises the count of the first, as client-go's recorder does."""
        if not self._watched:
            return  # it has expired long before the watch begins
        metadata = about["metadata"]
        key = (metadata["uid"], reason, message)
        if event := self._events.get(key):
            event.update(count=event["count"] + 1, lastTimestamp=stamp(self.now))
            self._notify("MODIFIED", event)
            return
        involved = {"kind": about["kind"], "apiVersion": about["apiVersion"]}
        involved |= {field: metadata[field] for field in ("namespace", "name", "uid") if field in metadata}
        if container:
            involved["fieldPath"] = f"spec.containers{{{container}}}"
        event = manifest("Event", metadata.get("namespace", "default"), f"{name_of(about)}.{next(self._counter):016x}")
        event |= {"involvedObject": involved, "type": type_, "reason": reason, "message": message, "count": 1}
        event |= {"firstTimestamp": stamp(self.now), "lastTimestamp": stamp(self.now)}
        event |= {"source": {"component": source}, "reportingComponent": source}
        self._events[key] = self.write(event, source)

    def _manage_fields(self, content: Json, writer: str) -> None:
        """Gives the writer the fields that it changed. A write that only removes fields leaves no trace, as in life."""
        metadata = content["metadata"]
        uid = metadata["uid"]
        before, fields = self._fields.get(uid, {}), {}
        for path, value in _written_fields(content):
            is_unchanged = path in before and before[path][0] == value
            fields[path] = before[path] if is_unchanged else (value, writer)
            if not is_unchanged:
                self._written[uid][writer] = self.now
        self._fields[uid] = fields
        if content["kind"] in _WITH_GENERATION and _spec_of(fields) != _spec_of(before):
            metadata["generation"] = metadata.get("generation", 0) + 1
        owned: dict[str, Json] = defaultdict(dict)
        for path, (_, manager) in fields.items():
            tree = owned[manager]
            for step in path:
                tree = tree.setdefault(f"f:{step}", {})
        entry = {"operation": "Update", "apiVersion": content["apiVersion"], "fieldsType": "FieldsV1"}
        metadata["managedFields"] = [
            {"manager": manager, **entry, "time": stamp(time), "fieldsV1": owned[manager]}
            for manager, time in sorted(self._written[uid].items(), key=lambda written: written[1])
            if manager in owned
        ]

    def _notify(self, type_: str, content: Json) -> None:
        content["metadata"]["resourceVersion"] = str(next(self._counter))
        if self._watched:
            line = msgspec.json.encode({"time": stamp(self.now, "milliseconds"), "type": type_, "object": content})
            self._rows.append(Row(self.now, content["metadata"]["uid"], line))


def _spec_of(fields: dict[Path, tuple[bytes, str]]) -> dict[Path, bytes]:
    return {path: value for path, (value, _) in fields.items() if path[0] == "spec"}


def _written_fields(content: Json) -> Iterator[tuple[Path, bytes]]:
    for field in ("labels", "annotations"):
        yield from _leaves(("metadata", field), content["metadata"].get(field, {}))
    for field, value in content.items():
        if field not in ("kind", "apiVersion", "metadata", "status"):
            yield from _leaves((field,), value)


def _leaves(path: Path, value: Any) -> Iterator[tuple[Path, bytes]]:
    """Yields each field with its value. A list is taken as one field."""
    if not isinstance(value, dict):
        yield path, msgspec.json.encode(value)
        return
    for field, part in value.items():
        yield from _leaves((*path, field), part)
