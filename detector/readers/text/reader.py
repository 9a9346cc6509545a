"""Walks through pasted text, and hands each part to whatever knows its form.

Prose falls through. What looks like output and is not understood is reported, so that it is never taken for healthy.
"""

import re

from detector.observations.facts import Event, Reference, State
from detector.observations.kubernetes.meta import message_of
from detector.observations.masking import excerpt
from detector.readers import limits
from detector.readers.file_context import FileContext
from detector.readers.kind_names import ENDPOINTS, KindName
from detector.readers.logged_events import events_logged
from detector.readers.snapshot import Detail, Shown
from detector.readers.text import event_lists
from detector.readers.text.cells import Header, header_in
from detector.readers.text.cleaning import FENCE
from detector.readers.text.commands import Command, command_in, may_be_a_command
from detector.readers.text.described import kind_described, read_description
from detector.readers.text.description import CONDITION, FIELD, Description
from detector.readers.text.embedded import DOCUMENT
from detector.readers.text.layouts import with_usual_words
from detector.readers.text.openshift_logs import InstallerLog, state_in_summary
from detector.readers.text.table import Doubts, Table, doubts_in_words, is_worth_listing
from detector.readers.text.values import key_of, time_of, word

_EVENTS_HEADER = re.compile(r"Events:|(?i:Type\s+Reason\s+Age\s+From\b)|Type\s+Reason\s+Age\b|FirstSeen\s+LastSeen\b")
_AFTER_NAME = re.compile(
    r"(?:Namespace|Roles?|Labels|Priority|Selector|CreationTimestamp|StorageClass|Node|Status|IsDefaultClass):"
)
_FRAGMENT_OPENERS = frozenset(
    {
        *("Name", "Namespace", "Node", "Status", "Containers", "Init Containers", "Conditions", "State"),
        *("Last State", "Replicas", "API Version"),
    }
)
_MAY_QUOTE_A_COMMAND = re.compile(r"\s(?:True|False)\s|\b(?:Normal|Warning)\s|^clusteroperator/|^Message:|^ERROR\s")
_ELLIPSIS = re.compile(
    r"(?i)[#/ ]*[\[(<]? ?(?:\.{2,}|…|⋮|snip\w*|truncated|omitted|trimmed|etc\.?"
    r"|(?:and |\+ ?)?(?:\d+|many) (?:more|others?))(?:[\s\])>].{0,60})?"
)
_RULER = re.compile(r"[-=─━┌┐└┘╰╯├┤┬┴┼+\s]+")
_NONE_FOUND = re.compile(r"No resources found(?: in (\S+) namespace)?")
_REFUSAL = re.compile(r"Error from server|error: |The connection to the server|Unable to connect to the server")
_OUTPUT_OF_DATE = re.compile(r"(\w{3}) (\w{3}) +(\d\d?) (\d\d:\d\d:\d\d) (?:UTC|GMT) (\d{4})")
_CHOSEN_CONTAINER = re.compile(r'(?:Defaulted|Error from server \(BadRequest\):[a-z ]*) container "([\w-]+)"')
_BIG_GAP = re.compile(r"[ \t]{3,}")
_VERBS_WITH_OUTPUT = ("get", "describe", "events", "logs", "top", "rollout status")
_LINES_AHEAD = 3


class TextReader:
    """Reads one file."""

    def __init__(self, context: FileContext) -> None:
        self._context = context
        self._snapshot = context.snapshot
        self._current_namespace = self._snapshot.new_unknown_namespace()  # of commands that name none
        self._description: Description | None = None
        self._indent = 0  # of the description
        self._events: list[Event] = []
        self._installer = InstallerLog()
        self._fragments = 0
        self._doubts: Doubts = {}
        self._silent_commands: list[tuple[Command, str]] = []
        self._is_a_transcript = False  # a command at a prompt has had its output
        self._begin(Command())

    def _begin(self, command: Command) -> None:
        if command.verb == "project" and command.name:
            self._current_namespace = command.name
        self._command = command
        default = self._current_namespace if command.verb else self._snapshot.new_unknown_namespace()
        self._namespace = command.namespace or default
        self._table = Table(command, self._namespace, self._doubts)
        self._header: Header | None = None
        self._about: Reference | None = None  # what a list of events with no names is about
        self._continued: Event | None = None  # whose message may go on in the next line
        self._lines_of_output = 0
        self._is_output_read = False  # though it has added nothing here
        self._account_before = self._account()

    def _account(self) -> int:
        """Returns a counter of what has been read or reported, by which progress is detected."""
        return self._context.found + len(self._context.not_understood)

    def read(self, lines: list[str]) -> None:
        unfinished = ""  # a command that goes on after a backslash
        for index, whole in enumerate(lines):
            raw, unfinished = unfinished + excerpt(whole, limits.LONGEST_LINE), ""
            line = _BIG_GAP.sub("  ", raw.strip())
            if line in ("", FENCE, DOCUMENT):
                self._continued = None
                self._is_output_read |= line == DOCUMENT
                if line == FENCE:
                    self._end_description()
                continue
            if line.endswith("\\") and may_be_a_command(line):
                unfinished = f"{line[:-1]} "
                continue
            indent = len(raw[: len(raw) - len(raw.lstrip())].expandtabs(2))
            if self._read_structure(raw, line, indent, lines[index + 1 : index + 1 + _LINES_AHEAD]):
                self._continued = None
            else:
                self._lines_of_output += 1
                self._read_content(raw, line, indent)
        self._end_command(is_last=True)
        self._end_file()

    def _read_structure(self, raw: str, line: str, indent: int, following: list[str]) -> bool:
        """Begins the description, table, list of events or command that a line starts, and returns whether it did."""
        if _EVENTS_HEADER.match(line):
            self._begin_events(is_titled=line.startswith("Events:"))
        elif line.startswith("Name:") and self._starts_description(indent, following):
            self._begin_description(line, indent)
        elif self._description and indent > self._indent + 1:
            return False
        elif header := self._header_in(raw):
            self._begin_table(header)
        elif not _MAY_QUOTE_A_COMMAND.search(line, 0, 300) and (command := command_in(line)):
            self._end_command(is_last=False)
            self._begin(command)
        else:
            return False
        return True

    def _header_in(self, raw: str) -> Header | None:
        if self._command.columns:
            headings = "".join(key_of(heading) for heading, _ in self._command.columns)
            if key_of("".join(raw.split())) == headings:
                return header_in(raw.upper()) or Header(())
        header = header_in(raw, any_case=self._description is None)
        if header is None:
            return None
        is_kubectls = {"NAME", "NAMESPACE", "LASTSEEN", "OBJECT"} & set(with_usual_words(header)[0].keys)
        is_tabular = len(header.keys) > 2 and ("  " in raw.strip() or "\t" in raw)  # and not a shout
        return header if is_kubectls or is_tabular else None

    def _begin_table(self, header: Header) -> None:
        self._end_output()
        command = self._command
        is_another_table = self._header is not None and self._header.keys != header.keys
        if command.verb not in ("get", "events", "top"):
            self._end_command(is_last=True)
            self._begin(Command())
        elif is_another_table and command.kind:  # its command was not pasted
            self._begin(Command("get", namespace=self._namespace))
        self._header = header
        self._table = Table(self._command, self._namespace, self._doubts, header)

    def _begin_events(self, *, is_titled: bool) -> None:
        if self._description:
            self._description.has_events = True
        self._end_description()
        if self._events and is_titled:  # a second list, of another object
            self._end_events()
            self._about = None

    def _starts_description(self, indent: int, following: list[str]) -> bool:
        """Returns whether a `Name:` line begins a description, since volumes and related objects have names too."""
        if self._description is None:
            return True
        after = next((line.strip() for line in following if line.strip()), "")
        if indent > self._indent + 1 or not _AFTER_NAME.match(after):
            return False
        if after.startswith("StorageClass:") and "Volume Claims" in self._description.sections:  # a StatefulSet's
            return False
        # Without indentation, a reference in a custom resource has a name and a namespace, but no labels.
        is_custom = "API Version" in self._description.fields
        return not is_custom or any(line.lstrip().startswith("Labels:") for line in following)

    def _begin_description(self, line: str, indent: int) -> None:
        self._end_output()
        self._description = Description()
        self._indent = indent
        if line.startswith(("State:", "Last State:")):  # a fragment from the middle of a container
            self._description.add("Containers:", indent)
        self._description.add(line, indent)

    def _read_content(self, raw: str, line: str, indent: int) -> None:
        if _ELLIPSIS.fullmatch(line) and not self._description:
            self._table.is_cut = True
        elif event := self._table.event_in(raw, line):
            self._end_description()
            self._events.append(event)
            self._continued = event
        elif self._description and (indent > self._indent + 1 or FIELD.fullmatch(line)) and not state_in_summary(line):
            self._description.add(line, indent)
        elif self._read_log(line):
            self._end_description()
        elif self._table.add_row(raw, line):
            self._end_description()
            self._continued = None
        elif self._description:
            self._description.add(line, indent)
        else:
            self._read_other(line, indent)

    def _read_log(self, line: str) -> bool:
        """Reads a line of a store of events, the installer or the must-gather summary; returns whether it was one."""
        found: list[Event | State] = [*events_logged(line), *filter(None, [state_in_summary(line)])]
        for fact in found:
            self._context.add(fact, Detail.ROW)
        return bool(found) or self._installer.read(line)

    def _read_other(self, line: str, indent: int) -> None:
        field = FIELD.fullmatch(line)
        if field and field[1] in _FRAGMENT_OPENERS:
            self._begin_description(line, indent)
        elif self._command.verb == "describe" and not self._continued and CONDITION.fullmatch(line):  # after `grep`
            self._begin_description("Conditions:", 0)
            self._read_content(line, line, indent + 2)
        elif self._command.verb == "logs" and (chosen := _CHOSEN_CONTAINER.match(line)):
            self._command = self._command._replace(container=chosen[1])
        elif none_found := _NONE_FOUND.match(line):
            self._list_as_empty(self._command, none_found[1] or self._namespace)
            self._is_output_read = True
        elif _REFUSAL.match(line) and self._command.verb and self._lines_of_output == 1:
            self._context.not_understood.append(f"`{self._command.words}` failed: {excerpt(line, 200)}")
        elif date := _OUTPUT_OF_DATE.fullmatch(line):
            self._snapshot.taken_after(time_of(f"{date[1]}, {date[3]} {date[2]} {date[5]} {date[4]} +0000"))
        elif _RULER.fullmatch(line):
            return
        elif self._continued:
            joint = " " if line[0].islower() else "\n"  # a sentence that was wrapped goes on
            self._continued.message = message_of(f"{self._continued.message}{joint}{line}".lstrip())
        elif self._command.verb != "logs":
            self._table.add_other(line)

    def _list_as_empty(self, command: Command, namespace: str) -> None:
        if command.is_complete and is_worth_listing(command.kind):
            kind = "EndpointSlice" if command.kind == ENDPOINTS else command.kind.kind
            is_everywhere = command.all_namespaces or not command.kind.is_namespaced
            self._snapshot.listed(kind, "" if is_everywhere else namespace)

    def _subject(self, kind: KindName, name: str = "", namespace: str | None = None) -> Reference:
        command = self._command
        if not name and command.verb == "describe" and command.kind.kind.lower() == kind.kind.lower():
            name = command.name
        if not name:
            self._fragments += 1
            name = "unknown" if self._fragments == 1 else f"unknown-{self._fragments}"
        home = (self._namespace if namespace is None else namespace) if kind.is_namespaced else ""
        return Reference(kind.kind, name, home, group="" if kind.is_built_in else kind.group)

    def _end_description(self) -> None:
        description, self._description = self._description, None
        if description is None:
            return
        kind = kind_described(description, self._described_kind())
        if not kind:
            return  # prose, such as "Status: still broken"
        namespace = word(description.get("Namespace")) if "Namespace" in description.fields else None
        self._about = self._subject(kind, word(description.get("Name")), namespace)
        read_description(description, kind, self._about, self._context)

    def _described_kind(self) -> KindName:
        return self._command.kind if self._command.verb == "describe" else KindName()

    def _end_events(self) -> None:
        events, self._events = self._events, []
        details = [Detail.ROW if event.about.kind else Detail.DESCRIPTION for event in events]
        self._find_subjects([event for event in events if not event.about.kind])
        event_lists.name_events(events)
        event_lists.put_in_order(events)
        for event, detail in zip(events, details, strict=True):
            self._context.add(event, detail)

    def _find_subjects(self, events: list[Event]) -> None:
        """Finds what rows that name no object are about: the description above, their command or their messages."""
        if not events:
            return
        kind = self._described_kind() or KindName(event_lists.kind_reported_on(events))
        is_known = self._about or (self._described_kind() and self._command.name)
        names = [None if is_known else event_lists.named_in(event, kind.kind, self._context.pasted) for event in events]
        usual = self._about or self._subject(kind, *next(filter(None, names), ()))
        for event, name in zip(events, names, strict=True):
            event.about = self._subject(kind, *name) if name else usual
            event.namespace = event.about.namespace

    def _end_output(self) -> None:
        self._end_description()
        self._table.end(self._context)
        self._end_events()
        self._table = Table(self._command._replace(is_complete=False), self._namespace, self._doubts)

    def _end_command(self, *, is_last: bool) -> None:
        self._end_output()
        command = self._command
        if self._lines_of_output and command.is_typed:
            self._snapshot.shown.add(Shown(command.verb, command.kind.kind, command.name, command.container))
        if self._is_output_read or self._account() != self._account_before:
            self._is_a_transcript |= command.has_prompt
        elif self._lines_of_output and command.is_typed and command.verb in _VERBS_WITH_OUTPUT:
            self._context.not_understood.append(f"did not read the output of `{command.words}`")
        elif command.has_prompt and not is_last and not self._header:
            self._silent_commands.append((command, self._namespace))

    def _end_file(self) -> None:
        # "No resources found" goes to standard error, so a transcript that was saved to a file lacks it.
        for command, namespace in self._silent_commands if self._is_a_transcript else ():
            if command.kind.kind != "Pod":  # too much is lost if that is wrong: all that their events say
                self._list_as_empty(command, namespace)
        self._context.not_understood += doubts_in_words(self._doubts, self._snapshot.shown)
        self._snapshot.taken_after(self._installer.moment)
        states = self._installer.states()
        for state in states:
            self._context.add(state, Detail.ROW)
        if self._installer.other_errors and not states:
            self._context.not_understood.append("did not read the errors in a log")
