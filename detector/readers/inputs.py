"""Reads whatever people have at hand, and keeps account of what was read and what was not."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from detector.errors import DetectorError
from detector.observations.facts import Observation
from detector.observations.kubernetes import SHAPES
from detector.observations.kubernetes.lenient import moment_of
from detector.readers.content import read_content
from detector.readers.files import Walker, read_whole
from detector.readers.objects import kind_in_path
from detector.readers.recordings import Recording, is_recording
from detector.readers.snapshot import Snapshot
from detector.readers.streams import Stream

_LOG = re.compile(r"\.log(?:[.-][\w.-]*)?$|/logs\.txt$|/(?:audit_logs|host_service_logs|pod-logs)/")
_LITTER = re.compile(r"/(?:\._[^/]*|\.DS_Store)$|/__MACOSX/")
_OUR_KINDS = re.compile(rf"""kind["']?: *["']?(?:{"|".join(SHAPES)})|involvedObject|containerStatuses""".encode())
_EXAMPLES = 3


class Inputs:
    """Recordings go to `play` as they are met. All else is gathered in `snapshot`."""

    def __init__(self, play: Callable[[Iterable[Observation]], None], advance: Callable[[int], object]) -> None:
        self._play = play
        self._walker = Walker(self._wanted, self._visit, self._damaged, advance)
        self._root = ""
        self._files = self._records = 0
        self._other_kinds: Counter[str] = Counter()
        self._passed_over: defaultdict[str, list[str]] = defaultdict(list)
        self.snapshot = Snapshot()
        self.read: list[str] = []
        self.damage: list[str] = []
        self.failures: list[str] = []  # damage to an input as a whole, not to one file in it

    def add(self, path: Path) -> None:
        self._root = "standard input" if str(path) == "-" else str(path)
        if str(path) != "-" and not path.exists():
            raise DetectorError(f"{path}: no such file or folder")
        self._files = self._records = 0
        before = self.snapshot.counts.copy()
        self._walker.walk(path)
        if self._files:
            found = _counted({"record": self._records, **(self.snapshot.counts - before)}) or "empty lists"
            self.read.append(f"{self._root}: {found}" + (f", in {self._files} files" if self._files > 1 else ""))

    @property
    def skipped(self) -> list[str]:
        lines = list(self.damage)
        for reason, names in self._passed_over.items():
            more = f" and {len(names) - _EXAMPLES} more" if len(names) > _EXAMPLES else ""
            lines.append(f"{', '.join(names[:_EXAMPLES])}{more}: {reason}")
        if kinds := self._other_kinds.most_common():
            listed = ", ".join(f"{kind} ({count})" for kind, count in kinds[:10]) + ", ..." * (len(kinds) > 10)
            lines.append(f"objects that no rule reads: {listed}")
        return lines

    def _wanted(self, name: str) -> bool:
        inner = name.removeprefix(self._root)
        if _LOG.search(inner):
            self._passed_over["logs are not read"].append(name)
            return False
        return not _LITTER.search("/" + inner)

    def _damaged(self, name: str, problem: str) -> None:
        self.damage.append(f"{name}: {problem}")
        if name == self._root:
            self.failures.append(self.damage[-1])

    def _visit(self, name: str, stream: Stream) -> None:
        if is_recording(stream.head):
            self._read_recording(Recording(stream))
        elif b"\0" in stream.head.rstrip(b"\0")[:4096]:
            self._passed_over["not text"].append(name)
        elif name.endswith("/timestamp") and (
            began := moment_of(stream.head[:200].decode(errors="replace").partition("\n")[0])
        ):
            self.snapshot.taken_after(began)  # a must-gather's
        else:
            self._read_content(name, stream)

    def _read_recording(self, recording: Recording) -> None:
        try:
            self._play(recording)
        finally:
            self._files += recording.count > 0
            self._records += recording.count
            self._other_kinds += recording.other_kinds

    def _read_content(self, name: str, stream: Stream) -> None:
        damage: list[str] = []
        data = read_whole(stream, damage)
        is_a_document = name != self._root and name.endswith((".yaml", ".yml", ".json"))
        if is_a_document and len(data) > 100_000 and not kind_in_path(name) and not _OUR_KINDS.search(data):
            recognised = False  # most of a must-gather, and not worth parsing
        else:
            self.snapshot.source = name
            recognised = read_content(data, name, self.snapshot, self._other_kinds, damage)
            if is_a_document and not recognised and not damage and kind_in_path(name) and not _is_well_formed(data):
                damage.append("it is neither JSON nor YAML of Kubernetes")
        self._files += recognised
        if damage:
            self._damaged(name, damage[0] + "; what is whole in it was read" * recognised)
        elif not recognised:
            self._passed_over["nothing recognisable" if data.strip() else "empty"].append(name)


def _is_well_formed(data: bytes) -> bool:
    return not data.strip() or data.strip() in (b"null", b"[]", b"{}") or b"apiVersion" in data or b'"items"' in data


def _counted(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {kind}{'s' * (count != 1)}" for kind, count in counts.items() if count)
