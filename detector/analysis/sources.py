"""Plays files into a fleet, and says what was read and what was skipped."""

import contextlib
import math
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from detector.analysis.fleet import Fleet
from detector.config.values import DAY
from detector.engine.base import words
from detector.errors import DetectorError
from detector.readers.files import files_in
from detector.readers.inputs import Inputs
from detector.readers.recordings import read_recording
from detector.readers.snapshot import Snapshot

_LONG_INPUT = 2 << 20  # bytes; a smaller one is read before a progress bar could be


class InputSummary(NamedTuple):
    read: list[str]
    skipped: list[str]
    failures: Sequence[str] = ()  # damage to an input as a whole
    snapshot: Snapshot | None = None


def play_files(fleet: Fleet, paths: Sequence[Path], at: float | None) -> InputSummary:
    with _progress(paths) as advance:
        inputs = Inputs(fleet.play, advance, fleet.status_paths)
        for path in _in_order(paths):
            inputs.add(path)
    snapshot = inputs.snapshot
    snapshot.settle()
    read, skipped = inputs.read(), inputs.skipped()
    if not read:
        raise DetectorError(_why_nothing_was_read(skipped, inputs.failures))
    if snapshot:
        now = at or snapshot.moment or fleet.now
        if not now:
            now = time.time() // DAY * DAY  # not this second, so that the same paste gives the same report
            read.append(f"No date was found, so ages count back from {words.clock(now)}; --at sets another")
        fleet.play_snapshot(snapshot.observations(now))
    elif not fleet.now:
        raise DetectorError("found only empty lists, and so nothing to evaluate")
    return InputSummary(read, skipped, inputs.failures, snapshot)


def _why_nothing_was_read(skipped: list[str], failures: list[str]) -> str:
    if len(skipped) == len(failures) == 1:
        return failures[0]
    reasons = "".join(f"\n  {line}" for line in skipped[:10]) or " no files"
    return f"found no events or objects of Kubernetes to evaluate:{reasons}"


def _in_order(paths: Sequence[Path]) -> list[Path]:
    """Sorts recordings by their first record. Other inputs follow, as they were given."""
    distinct = list(dict.fromkeys(paths))
    return sorted(distinct, key=_first_moment) if len(distinct) > 1 else distinct


def _first_moment(path: Path) -> float:
    with contextlib.suppress(DetectorError, StopIteration):
        if path.is_file() and ".jsonl" in path.name:
            return next(read_recording(path)).time
    return math.inf


@contextlib.contextmanager
def _progress(paths: Sequence[Path]) -> Iterator[Callable[[int], object]]:
    files = (file for path in paths for file in (files_in(path) if path.is_dir() else [path]))
    total = sum(file.stat().st_size for file in files if file.is_file()) if sys.stderr.isatty() else 0
    if total < _LONG_INPUT:
        yield lambda size: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Reading", total=total)
        yield lambda size: bar.advance(task, size)
