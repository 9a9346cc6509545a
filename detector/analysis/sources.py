"""Plays files, a live cluster or a Kafka topic into a fleet. Each says what it read and what it skipped."""

import contextlib
import math
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from detector.analysis.fleet import Fleet
from detector.config.settings import Settings
from detector.config.values import DAY, HOUR
from detector.engine import words
from detector.errors import DetectorError
from detector.observations import wire
from detector.observations.facts import Heartbeat, Observation
from detector.readers.files import files_in
from detector.readers.inputs import Inputs
from detector.readers.recordings import read_recording
from detector.readers.snapshot import Snapshot

_LONG_INPUT = 2 << 20


class Account(NamedTuple):
    read: list[str]
    skipped: list[str]
    failures: Sequence[str] = ()  # damage to an input as a whole
    snapshot: Snapshot | None = None


def play_files(fleet: Fleet, paths: Sequence[Path], at: float | None) -> Account:
    with _progress(paths) as advance:
        inputs = Inputs(fleet.play, advance)
        for path in sorted(dict.fromkeys(paths), key=_first_moment) if len(paths) > 1 else paths:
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
            read.append(f"No date was found, so ages count back from {words.moment(now)}; --at sets another")
        fleet.play(snapshot.observations(now))
    elif not fleet.now:
        raise DetectorError("found only empty lists, and so nothing to judge")
    return Account(read, skipped, inputs.failures, snapshot)


def _why_nothing_was_read(skipped: list[str], failures: list[str]) -> str:
    if len(skipped) == len(failures) == 1:
        return failures[0]
    reasons = "".join(f"\n  {line}" for line in skipped[:10]) or " no files"
    return f"found no events or objects of Kubernetes to judge:{reasons}"


def _first_moment(path: Path) -> float:
    """Puts recordings in order. All else stays as it was given."""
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


def play_live(fleet: Fleet, settings: Settings) -> Account:
    import asyncio

    return asyncio.run(_play_live(fleet, settings))


def play_topic(fleet: Fleet, settings: Settings, since: float | None, until: float | None) -> Account:
    import asyncio

    return asyncio.run(_play_topic(fleet, settings, since, until))


async def _play_live(fleet: Fleet, settings: Settings) -> Account:
    from detector.watch.watcher import connect

    async with connect(settings.kubernetes, settings.cluster, settings.custom_rules) as watcher:
        *observations, last = await watcher.snapshot()
    assert isinstance(last.fact, Heartbeat)
    skipped = [f"{kind}: {reason}" for kind, reason in last.fact.unseen.items()]
    if not last.fact.sees:
        raise DetectorError("\n".join(["nothing could be listed:", *skipped]))
    facts = [each.fact for each in observations if not isinstance(each.fact, Heartbeat)]
    # As one moment, and judged on whatever could be listed.
    fleet.play(Observation(last.time, fact, cluster=last.cluster) for fact in (replace(last.fact, unseen={}), *facts))
    return Account([f"cluster {last.cluster}: {len(facts) - len(last.fact.sees):,} objects and events"], skipped)


async def _play_topic(fleet: Fleet, settings: Settings, since: float | None, until: float | None) -> Account:
    """It starts well before `since`: the engine needs a full list, and the learners a history."""
    from detector.transport.history import read_history

    count, first, malformed, problem = 0, math.inf, 0, ""
    async with contextlib.aclosing(read_history(settings.kafka, settings.cluster)) as batches:
        async for records in batches:
            observations = []
            for record in records:
                try:
                    observations.append(wire.decode(record))
                except wire.MalformedRecord as error:
                    malformed, problem = malformed + 1, problem or str(error)
            fleet.play(wanted := [each for each in observations if each.time <= (until or math.inf)])
            count, first = count + len(wanted), min(first, wanted[0].time if wanted else math.inf)
            if until and observations and observations[0].time > until + HOUR:
                break
    if not count or fleet.now < (since or 0):
        raise DetectorError(f"topic {settings.kafka.topic} holds nothing of cluster {settings.cluster} in that time")
    read = f"topic {settings.kafka.topic}: {count:,} records, from {words.moment(first)} to {words.moment(fleet.now)}"
    return Account([read], [f"{malformed} malformed records, such as: {problem}"] if malformed else [])
