"""One table of `get`, row by row, with or without its header."""

import math
import re
from collections.abc import Iterator

from detector.observations import kinds
from detector.observations.facts import CustomResource, Event, HorizontalPodAutoscaler, Namespace, Pod, State
from detector.observations.masking import excerpt
from detector.readers.file_context import FileContext
from detector.readers.kind_names import KindName, is_known, kind_named
from detector.readers.snapshot import Detail, Shown
from detector.readers.text import layouts
from detector.readers.text.cells import Cells, Header, cost_of
from detector.readers.text.commands import Command
from detector.readers.text.event_rows import event_in, event_in_cells
from detector.readers.text.forms import form_of
from detector.readers.text.forms.custom import shows_health
from detector.readers.text.forms.form import decoded
from detector.readers.text.forms.pods import cells_of_bare_row
from detector.readers.text.values import AGE

_UNKNOWN_KIND = KindName("Object")
_PREFIX = re.compile(r"(?:[a-z0-9-]+\s+)?([a-z][\w.]*)/\S")
_HAS_AN_AGE = re.compile(rf"\s{AGE}(?:\s|$)")
_STARTS_WITH_A_NAME = re.compile(r"[a-z0-9][\w./:-]*\s")
_PLAIN_WORDS = re.compile(r"[a-z']+[,.:]? (?:I|[a-z']+)[,.:!?]?(?: [A-Za-z']+[,.:!?]?(?: |$)|$)")
_MERELY_STARTING = re.compile(r"Pending|ContainerCreating|PodInitializing|Init:\d+/\d+")
_COLUMN_GAP = re.compile(r"\S(?: {2}|\t)")
_WIDEST_GAP = 5  # kubectl leaves three spaces, and people who mask a name seldom keep its length exactly
_NARROWEST_COLUMN = 10  # to which old versions pad short names
_SYSTEM_NAMESPACE = re.compile(r"default|kube-system|openshift-.*")
_OF_THE_SYSTEM = ("Pod", "Service", "EndpointSlice")

Doubts = dict[str, list[tuple[str, str]]]  # rows that leave open whether their object is well, by why they do


def doubts_in_words(doubts: Doubts, shown: set[Shown]) -> Iterator[str]:
    """Yields a sentence for each sort of doubt that no fuller part of the input has settled."""
    settled = {(each.kind.lower(), each.name) for each in shown if each.verb in ("describe", "object")}
    for why, rows in doubts.items():
        if names := [f"{kind} {name}" for kind, name in rows if (kind.lower(), name) not in settled]:
            more = f" (and {len(names) - 1} more)" if len(names) > 1 else ""
            yield f"the row of {names[0]}{more} {why}: paste its `describe`"


class Table:
    def __init__(self, command: Command, namespace: str, doubts: Doubts, header: Header | None = None) -> None:
        self._command = command
        self._namespace = namespace
        self._kind = command.kind if command.verb == "get" and command.is_typed else KindName()
        self._header = header
        if command.columns:
            self._header = layouts.custom_header(command, header.offsets if header else ())
        elif header:
            self._header, headed = layouts.with_usual_words(header)
            self._kind = headed or layouts.kind_of_table(self._header, command)
        self._headings = header.keys if header else ()
        self._states: list[State] = []
        self._missed: list[str] = []  # the first words of lines that look like rows, and were not understood
        self._doubts = doubts
        self._is_unbroken = self._header is not None  # there has been nothing but rows since the header
        self.is_cut = False  # the paste says that rows were left out
        self._gap = math.inf  # the narrowest after a row's name

    def event_in(self, raw: str, line: str) -> Event | None:
        keys = self._header.keys if self._header else ()
        has_source = "SOURCE" in keys and "OBJECT" in keys
        if self._header is None or self._kind.kind != "Event":
            return event_in(line, self._namespace, has_source=has_source)
        is_kubectls = "MESSAGE" in keys and not self._command.columns
        if is_kubectls and (event := event_in(line, self._namespace, has_source=has_source)):
            return event
        cells = self._header.cut(raw) if "Normal" in line or "Warning" in line else None
        return event_in_cells(cells, self._namespace) if cells else None

    def add_row(self, raw: str, line: str) -> bool:
        """Adds the object in a line, and returns whether the line was a row that could be read."""
        state = None
        if self._header and self._kind.kind != "Event" and (cells := self._header.cut(raw)):
            state = self._state(self._kind, cells)
        state = state or self._bare_row(raw, line)
        if state is not None:
            self._states.append(state)
            after_name = raw.partition(f"{state.name} ")[2]
            self._gap = min(self._gap, 1 + len(after_name) - len(after_name.lstrip(" ")))
        return state is not None

    def add_other(self, line: str) -> None:
        """Notes a line that could not be read as a row. It counts as missed unless it looks like prose."""
        if self._looks_like_a_row(line):
            self._missed.append(excerpt(line.split()[0], 80))
        else:
            self._is_unbroken = False

    def _looks_like_a_row(self, line: str) -> bool:
        has_columns = len(_COLUMN_GAP.findall(line)) >= 2
        if not self._is_unbroken:
            return has_columns and _HAS_AN_AGE.search(line) is not None
        if has_columns or "\t" in line:
            return True
        return _STARTS_WITH_A_NAME.match(line) is not None and not _PLAIN_WORDS.match(line)

    def _bare_row(self, raw: str, line: str) -> State | None:
        """Reads a row without its header: by its own form, or by the columns that its kind usually has."""
        if cells := cells_of_bare_row(line):
            has_lost_its_age = "AGE" in self._headings and "AGE" not in cells
            if has_lost_its_age and _MERELY_STARTING.fullmatch(cells["STATUS"]):  # which only its age makes a fault
                return None
            return self._state(KindName("Pod"), cells)
        if not _HAS_AN_AGE.search(line) and (self._header or self._kind.is_built_in or not self._kind):
            return None
        kind = _kind_in_prefix(line) or layouts.kind_by_sign(line) or (KindName() if self._header else self._kind)
        return self._usual_row(kind, raw)

    def _usual_row(self, kind: KindName, raw: str) -> State | None:
        usual = tuple(form_of(kind).header.split())
        headers = [Header(usual), Header(("NAMESPACE", *usual))] if kind.is_namespaced else [Header(usual)]
        if self._command.is_typed and self._command.words != "k9s" and self._command.verb == "get":
            headers = headers[-1:] if self._command.all_namespaces else headers[:1]
        cells = min(filter(None, (header.cut(raw) for header in headers)), key=cost_of, default={})
        # A column that only some versions print may be absent, and not blank.
        return self._state(kind, {key: cell for key, cell in cells.items() if cell or key == "ENDPOINTS"})

    def _state(self, kind: KindName, cells: Cells) -> State | None:
        name, _, remark = cells.get("NAME", "").partition(" ")
        prefix, _, name = name.rpartition("/")
        namespace = cells.get("NAMESPACE") or self._namespace
        is_a_kind = "." in prefix or is_known(prefix) or (not kind and self._command.verb == "get")
        if prefix and is_a_kind:
            kind = kind_named(prefix)
        elif prefix:  # some tools put the namespace there
            namespace = prefix
        kind = kind.in_a_table or layouts.kind_of_row(cells) or _UNKNOWN_KIND
        if not name or kind.kind in ("Event", "ComponentStatus"):  # which fails on any recent cluster
            return None
        if kind == _UNKNOWN_KIND and "READY" not in cells:
            return None
        fields = form_of(kind).fields_of_row(cells | {"NAME": f"{name} {remark}".rstrip()})
        state = decoded(kind, name, namespace, fields) if fields else None
        if state and (doubt := _doubt_about(state, cells)):
            self._doubts.setdefault(doubt, []).append((kind.kind, name))
        return state

    def end(self, context: FileContext) -> None:
        _tell_incarnations([state for state in self._states if isinstance(state, Pod)])
        for state in self._states:
            context.add(state, Detail.ROW)
        if self._missed:
            context.not_understood.append(self._what_was_missed())
        elif self._command.is_complete and self._headings and not self.is_cut and not self._has_lost_rows():
            # Every cluster has pods and Services of its own. Without them, these are not those of all namespaces.
            has_the_systems = any(_SYSTEM_NAMESPACE.fullmatch(state.namespace) for state in self._states)
            for kind, namespace in {(kinds.kind_part(state), state.namespace) for state in self._states}:
                is_of_all = self._command.all_namespaces and (has_the_systems or kind not in _OF_THE_SYSTEM)
                if is_worth_listing(KindName(kind)):
                    context.snapshot.listed(kind, "" if is_of_all else namespace)

    def _has_lost_rows(self) -> bool:
        """Returns whether the column of names is wider than any name in it needs. kubectl fits it to the longest."""
        longest = max((len(state.name) for state in self._states), default=0)
        return self._gap > _WIDEST_GAP and longest + self._gap > _NARROWEST_COLUMN

    def _what_was_missed(self) -> str:
        first, *others = self._missed
        rows = f'{len(others) + 1} rows, from "{first}",' if others else f'"{first}"'
        if not self._headings:
            return f"could not read {rows.rstrip(',')}: there is no header above"
        table = f"the table {' '.join(self._headings)[:200]}"
        if self._states or self._kind.is_built_in:
            return f"could not read {rows} in {table}"
        if not self._kind:
            return f"did not understand {table}"
        return f"did not understand {table}: no column tells the health of a {self._kind.kind}"


def _doubt_about(state: State, cells: Cells) -> str:
    """Returns why a row leaves open whether its object is well, or nothing if it does not."""
    if cells.get("STATUS") == "Terminating" and not isinstance(state, Pod | Namespace):
        return "shows Terminating, but not since when"
    if isinstance(state, CustomResource) and not shows_health(cells):
        return "shows nothing of its health"
    if isinstance(state, HorizontalPodAutoscaler) and "<unknown>" in cells.get("TARGETS", ""):
        return "" if state.conditions else "shows a metric missing, but not why"
    return ""


def _tell_incarnations(pods: list[Pod]) -> None:
    """Gives different UIDs to successive pods of one name.

    A watch prints a pod again at each change. When it stops terminating, it is a new pod of the same name.
    """
    latest: dict[tuple[str, str], Pod] = {}
    for index, pod in enumerate(pods):
        if before := latest.get((pod.namespace, pod.name)):
            before.uid = before.uid or "first"
            pod.uid = f"from-row-{index}" if before.terminating and not pod.terminating else before.uid
        latest[pod.namespace, pod.name] = pod


def is_worth_listing(kind: KindName) -> bool:
    """Returns whether a table of this kind is taken for a complete list.

    People trim tables without saying so, so that is only done where a rule asks what is missing.
    """
    row = kinds.find(kind.kind, kind.group)
    return kind.kind in ("Endpoints", "Pod") or (row is not None and row.absence_matters)


def _kind_in_prefix(line: str) -> KindName:
    found = _PREFIX.match(line)
    return kind_named(found[1]) if found and is_known(found[1]) else KindName()
