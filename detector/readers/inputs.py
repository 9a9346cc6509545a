"""Reads whatever people have at hand, and keeps account of what was read and what was not."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from detector.errors import DetectorError
from detector.observations.credentials import masked
from detector.observations.facts import Observation
from detector.observations.kubernetes.lenient import moment_of
from detector.readers.content import read_content
from detector.readers.file_context import FileContext, StatusPaths, no_status_paths
from detector.readers.files import Walker, read_whole
from detector.readers.limits import Unreadable
from detector.readers.objects import kind_in_path
from detector.readers.recordings import Recording, is_recording
from detector.readers.snapshot import Snapshot
from detector.readers.streams import Stream

log = logging.getLogger(__name__)

_LOG = re.compile(r"\.log(?:[.-][\w.-]*)?$|/logs\.txt$|/(?:audit_logs|host_service_logs|pod-logs)/")
_LITTER = re.compile(r"/(?:\._[^/]*|\.DS_Store)$|/__MACOSX/")
_DEFINITIONS = re.compile(r"/custom-?resource-?definitions[./]")
_MAY_HOLD_STATE = re.compile(rb"""status["']?:|involvedObject|regarding|reason""")
_LARGE_DOCUMENT = 100_000  # a smaller one is parsed sooner than searched
_EXAMPLES = 3
_PARTS_NAMED = 20  # of those in one file that were not understood
_KINDS_NAMED = 10


class Inputs:
    """Reads the inputs of one command. Recordings go to `play` as they are met. All else is gathered in `snapshot`."""

    def __init__(
        self,
        play: Callable[[Iterable[Observation]], None],
        advance: Callable[[int], object],
        status_paths: StatusPaths = no_status_paths,
    ) -> None:
        self._play = play
        self._status_paths = status_paths
        self._walker = Walker(self._wanted, self._visit, self._damaged, advance)
        self._root = ""
        self._files: Counter[str] = Counter()  # of each input, in which anything was recognised
        self._records: Counter[str] = Counter()
        self._other_kinds: Counter[str] = Counter()
        self._passed_over: defaultdict[str, list[str]] = defaultdict(list)  # files, by the reason
        self._problems: list[str] = []
        self.snapshot = Snapshot()
        self.failures: list[str] = []  # damage to an input as a whole, not to one file in it

    def add(self, path: Path) -> None:
        is_standard_input = str(path) == "-"
        if not is_standard_input and not path.exists():
            raise DetectorError(f"{path}: no such file or folder")
        self._root = self.snapshot.input = "standard input" if is_standard_input else str(path)
        self._walker.walk(path)

    def read(self) -> list[str]:
        """Returns a line for each input in which anything was recognised."""
        counts = self.snapshot.counts()
        lines = []
        for root, files in (+self._files).items():
            found = _counted({"record": self._records[root], **counts.get(root, {})}) or "empty lists"
            lines.append(f"{root}: {found}, in {files} files" if files > 1 else f"{root}: {found}")
        return lines

    def skipped(self) -> list[str]:
        lines = list(self._problems)
        for reason, names in self._passed_over.items():
            more = f" and {len(names) - _EXAMPLES} more" if len(names) > _EXAMPLES else ""
            lines.append(f"{', '.join(names[:_EXAMPLES])}{more}: {reason}")
        if others := self._other_kinds.most_common():
            named = [f"{kind} ({count})" for kind, count in others[:_KINDS_NAMED]]
            more = ", ..." if len(others) > _KINDS_NAMED else ""
            lines.append(f"objects that no rule reads: {', '.join(named)}{more}")
        return lines

    def _wanted(self, name: str) -> bool:
        inner = name.removeprefix(self._root)
        if _LOG.search(inner):
            self._passed_over["logs are not read"].append(name)
            return False
        if _DEFINITIONS.search(inner):  # most of a must-gather's YAML
            self._passed_over["definitions of kinds are not read"].append(name)
            return False
        return not _LITTER.search("/" + inner)

    def _report(self, name: str, problem: str) -> None:
        """Notes a problem with a file. What it quotes of the file is no fact, and so has yet to be masked."""
        self._problems.append(f"{name}: {masked(problem)}")

    def _damaged(self, name: str, problem: str) -> None:
        self._report(name, problem)
        if name == self._root:
            self.failures.append(self._problems[-1])

    def _visit(self, name: str, stream: Stream) -> None:
        if is_recording(stream.head):
            self._read_recording(Recording(stream, self._status_paths))
        elif b"\0" in stream.head.rstrip(b"\0")[:4096]:
            self._passed_over["not text"].append(name)
        elif name.endswith("/timestamp") and (began := _first_date(stream.head)):  # a must-gather's
            self.snapshot.taken_after(began)
        else:
            self._read_content(name, stream)

    def _read_recording(self, recording: Recording) -> None:
        try:
            self._play(recording)
        finally:
            self._files[self._root] += recording.count > 0
            self._records[self._root] += recording.count
            self._other_kinds += recording.other_kinds

    def _read_content(self, name: str, stream: Stream) -> None:
        context = FileContext(self.snapshot, name, self._other_kinds, self._status_paths)
        data = read_whole(stream, context.damage)
        is_part_of_a_dump = name != self._root and name.endswith((".yaml", ".yml", ".json"))
        if not is_part_of_a_dump or _is_worth_parsing(name, data):
            self.snapshot.file = name
            _read_or_refuse(data, context)
        is_lost = not context.found and not context.damage
        if is_lost and is_part_of_a_dump and kind_in_path(name) and not _is_well_formed(data):
            context.damage.append("it is neither JSON nor YAML of Kubernetes")
        self._account_for(context, is_empty=not data.strip())

    def _account_for(self, context: FileContext, *, is_empty: bool) -> None:
        name, parts = context.path, list(dict.fromkeys(context.not_understood))
        self._files[self._root] += context.found > 0
        if context.damage:
            self._damaged(name, context.damage[0] + ("; what is whole in it was read" if context.found else ""))
        elif not context.found and (not parts or name != self._root):
            self._passed_over["empty" if is_empty else "nothing recognisable"].append(name)
            return
        for part in parts[:_PARTS_NAMED]:
            self._report(name, part)
        if len(parts) > _PARTS_NAMED:
            self._report(name, f"and {len(parts) - _PARTS_NAMED} more parts that were not understood")


def _read_or_refuse(data: bytes, context: FileContext) -> None:
    """Reads a file, and reports a bug of ours as `Unreadable`, so that the other files are still read."""
    try:
        read_content(data, context)
    except (DetectorError, MemoryError):
        raise
    except Exception as error:
        log.debug("reading a file failed", exc_info=True, extra={"file": context.path})
        raise Unreadable(f"reading it failed with {type(error).__name__}. This is a bug") from None


def _first_date(head: bytes) -> float | None:
    return moment_of(head[:200].decode(errors="replace").partition("\n")[0])


def _is_worth_parsing(name: str, data: bytes) -> bool:
    if len(data) < _LARGE_DOCUMENT or kind_in_path(name):
        return True
    return _MAY_HOLD_STATE.search(data) is not None


def _is_well_formed(data: bytes) -> bool:
    if data.strip() in (b"", b"null", b"[]", b"{}"):
        return True
    return b"apiVersion" in data or b'"items"' in data


def _counted(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {kind if count == 1 else _plural(kind)}" for kind, count in counts.items() if count)


def _plural(kind: str) -> str:
    if kind.endswith("ss"):
        return f"{kind}es"
    if re.search("[^aeiou]y$", kind):
        return f"{kind[:-1]}ies"
    return kind if kind.endswith("s") else f"{kind}s"
