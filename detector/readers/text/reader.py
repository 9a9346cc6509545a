"""Walks through pasted text, and hands each part to whatever knows its shape. Prose falls through."""

import re

from detector.observations.facts import CLUSTER_SCOPED, Event, Pod, Reference, State
from detector.observations.kubernetes.meta import MESSAGE_LIMIT
from detector.readers.snapshot import DESCRIPTION, ROW, Snapshot, is_relative
from detector.readers.text.cleaning import FENCE
from detector.readers.text.commands import Command, command_in
from detector.readers.text.described import clock_readings, kind_described, state_described
from detector.readers.text.description import FIELD, Description
from detector.readers.text.event_rows import event_in
from detector.readers.text.pod_rows import pod_in
from detector.readers.text.state_rows import state_in

LONGEST_LINE = 16_384  # the rest of a longer one is left out

_HEADER = re.compile(r"(?:EVENT\s+)?(?:NAMESPACE|NAME|LAST ?SEEN|FIRST ?SEEN)[↑↓]?(?:\s+[A-Z%][A-Z0-9()/%↑↓_-]*){1,30}")
_EVENTS_HEADER = re.compile(r"Events:|Type\s+Reason\s+Age\b|FirstSeen\s+LastSeen\b")
_AFTER_NAME = re.compile(r"(?:Namespace|Roles?|Labels|Priority|Selector|CreationTimestamp|StorageClass|Node|Status):")
_FRAGMENT_OPENERS = frozenset(
    {
        "Name",
        "Namespace",
        "Node",
        "Status",
        "Containers",
        "Init Containers",
        "Conditions",
        "State",
        "Last State",
        "Replicas",
    }
)
_ELLIPSIS = re.compile(r"[\[(<]?(?:\.{2,}|…|snip)[\])>]?")
_BIG_GAP = re.compile(r"[ \t]{3,}")


class TextReader:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._description: Description | None = None
        self._indent = 0
        self._rows: list[State] = []
        self._events: list[Event] = []
        self._fragments = 0
        self.found = 0
        self._begin(Command())

    def _begin(self, command: Command) -> None:
        self._command, self._columns = command, list[str]()
        self._namespace = command.namespace or self._snapshot.new_unknown_namespace()
        self._described: State | None = None
        self._about: Reference | None = None
        self._continued: Event | None = None

    def read(self, lines: list[str]) -> None:
        for index, raw in enumerate(lines):
            line = _BIG_GAP.sub("  ", raw[:LONGEST_LINE].strip())
            if not line or line == FENCE:
                self._continued = None
                if line:
                    self._end_description()
            elif not self._read_structure(line, len(raw) - len(raw.lstrip()), lines[index + 1 : index + 4]):
                self._read_content(line)
        self.finish()

    def finish(self) -> None:
        self._end_description()
        self._end_events()
        self._end_table()

    def _read_structure(self, line: str, indent: int, following: list[str]) -> bool:
        """Whether the line starts something new."""
        if _HEADER.fullmatch(line):
            self.finish()
            self._columns = re.sub(r"\b(NODE|LAST|FIRST) (?=SELECTOR|SEEN)", r"\1-", re.sub("[↑↓]", "", line)).split()
            if self._command.verb not in ("get", "events"):
                self._begin_keeping_columns()
        elif _EVENTS_HEADER.match(line):
            self._end_description()
            if self._events and line.startswith("Events:"):  # a second list, of another object
                self._end_events()
                self._about = self._described = None
        elif line.startswith("Name:") and self._starts_description(indent, following):
            self.finish()
            self._description, self._indent, self._columns = Description(), indent, []
            self._description.add(line)
        elif not (self._description and indent > self._indent + 1) and not self._is_row(line):
            if (command := command_in(line)) is None:
                return False
            self.finish()
            self._begin(command)
        else:
            return False
        self._continued = None
        return True

    def _begin_keeping_columns(self) -> None:
        columns = self._columns
        self._begin(Command())
        self._columns = columns

    def _is_row(self, line: str) -> bool:
        """A message may quote a command."""
        return bool(re.search(r"\s(?:True|False)\s|\b(?:Normal|Warning)\s|^clusteroperator/|^Message:", line[:300]))

    def _starts_description(self, indent: int, following: list[str]) -> bool:
        """Volumes and related objects have names too."""
        if self._description is None:
            return True
        after = next((line.strip() for line in following if line.strip()), "")
        return indent <= self._indent + 1 and _AFTER_NAME.match(after) is not None

    def _read_content(self, line: str) -> None:
        has_source = "SOURCE" in self._columns and "OBJECT" in self._columns
        if event := event_in(line, Reference("", ""), self._namespace, has_source=has_source):
            self._end_description()
            self._events.append(event)
            self._continued = event
        elif state := pod_in(line, self._namespace) or state_in(
            line, self._columns, self._command.kind, self._namespace
        ):
            self._end_description()
            self._rows.append(state)
        elif self._description:
            self._description.add(line)
        elif (field := FIELD.fullmatch(line)) and field[1] in _FRAGMENT_OPENERS:
            self.finish()
            self._description, self._indent = Description(), 0
            if field[1].endswith("State"):
                self._description.add("Containers:")
            self._description.add(line)
        elif _ELLIPSIS.fullmatch(line):
            self._command = self._command._replace(is_complete=False)
        elif self._continued and len(self._continued.message) < MESSAGE_LIMIT:
            self._continued.message = f"{self._continued.message}\n{line}"[:MESSAGE_LIMIT]

    def _subject(self, kind: str, name: str = "", namespace: str = "") -> Reference:
        command = self._command
        if not name:
            self._fragments += 1
            named = command.name if command.verb == "describe" and command.kind == kind else ""
            name = named or f"unknown-{self._fragments}".removesuffix("-1")
        return Reference(kind, name, "" if kind in CLUSTER_SCOPED else namespace or self._namespace)

    def _end_description(self) -> None:
        description, self._description = self._description, None
        if description is None:
            return
        kind = kind_described(description)
        if not kind and "Name" in description.fields:
            kind = (self._command.kind if self._command.verb == "describe" else "") or "Object"
        if not kind:
            return
        self._about = self._subject(kind, description.get("Name"), description.get("Namespace"))
        self._described = state_described(description, self._about)
        if self._described:
            self._add(self._described, DESCRIPTION)
        for moment in clock_readings(description):
            self._snapshot.taken_after(moment)

    def _end_events(self) -> None:
        events, self._events = self._events, []
        if nameless := [event for event in events if not event.about.kind]:
            about = self._about or self._subject_of(nameless)
            for event in nameless:
                event.about, event.namespace, event.name = (
                    about,
                    about.namespace,
                    f"{about.kind}.{about.name}.{event.name}",
                )
        later = None
        for index, event in reversed(list(enumerate(events))):
            if event.last is None:  # rows are in order, so it was before the next one
                event.first = event.last = later
            later = min(filter(None, (later, event.first)), default=None)
            if event.first is not None and event.last is not None and is_relative(event.last):
                nudge = (index - len(events)) / len(events) / 100  # keeps the order of rows with the same age
                event.first, event.last = event.first + nudge, event.last + nudge
        for event in events:
            if self._described and event.about == self._about:
                self._snapshot.taken_after(_moment_implied(self._described, event))
            self._add(event, ROW)

    def _subject_of(self, events: list[Event]) -> Reference:
        """Of events that were pasted without the description above them."""
        if self._command.verb == "describe" and self._command.kind and self._command.name:
            return self._subject(self._command.kind)
        for event in events:
            if named := re.match(r"Successfully assigned (?:([^\s/]+)/)?(\S+) to ", event.message):
                return self._subject("Pod", named[2], named[1] or "")
            if named := re.search(r" in pod ([a-z0-9.-]+)_([a-z0-9-]+)\(", event.message):
                return self._subject("Pod", named[1], named[2])
            if named := re.match(r"Node (\S+) status is now", event.message):
                return self._subject("Node", named[1])
        asked = self._command.kind if self._command.verb == "describe" else ""
        return self._subject(asked or next(filter(None, map(_kind_reported_on, events)), "Pod"))

    def _end_table(self) -> None:
        rows, self._rows = self._rows, []
        _tell_incarnations(rows)
        for row in rows:
            self._add(row, ROW)
            if self._command.is_complete and self._columns and isinstance(row, Pod):
                self._snapshot.listed(row.kind, row.namespace)

    def _add(self, fact: Event | State, detail: int) -> None:
        self._snapshot.add(fact, detail)
        self.found += 1


def _kind_reported_on(event: Event) -> str:
    if re.match(r"Node[A-Z]\w+|ImageGCFailed|ContainerGCFailed|FreeDiskSpaceFailed|EvictionThresholdMet", event.reason):
        return "Node" if event.message != "Node is not ready" else ""
    controlled = {
        kind.lower(): kind for kind in ("ReplicaSet", "Deployment", "StatefulSet", "DaemonSet", "Job", "CronJob")
    }
    return controlled.get(event.source.removesuffix("-controller"), "")


def _moment_implied(state: State, event: Event) -> float | None:
    """A description has dates and its events have ages. Where one cannot precede the other, that dates the paste."""
    if event.first is None or event.last is None or not is_relative(event.first):
        return None
    if isinstance(state, Pod):
        if state.manifest_hash or (state.owner and state.owner.kind == "Node"):  # its events outlive its start time
            starts = [each.started for each in state.containers if each.started and not each.restarts]
            return min(starts) - event.last if starts and event.reason == "Unhealthy" else None
        is_after_start = event.source == "kubelet" or event.reason == "Scheduled"
        return state.scheduled - event.first if state.scheduled and is_after_start else None
    if state.kind == "Node":
        ready = next((each for each in getattr(state, "conditions", ()) if each.type == "Ready"), None)
        is_that_change = ready and event.reason == "NodeNotReady" and ready.status != "True" and event.count == 1
        return ready.since - event.last if ready and ready.since and is_that_change and event.last > -3600 else None
    return state.created - event.first if state.created else None


def _tell_incarnations(rows: list[State]) -> None:
    """A watch prints a pod again at each change. When it stops terminating, it is a new pod of the same name."""
    lives: dict[tuple[str, str], list[Pod]] = {}
    for row in rows:
        if isinstance(row, Pod):
            lives.setdefault((row.namespace, row.name), []).append(row)
    for seen in (seen for seen in lives.values() if len(seen) > 1):
        life = 0
        for before, pod in zip([seen[0], *seen], seen, strict=False):
            life += before.terminating and not pod.terminating
            pod.uid = f"life-{life}"
