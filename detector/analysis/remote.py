"""Plays a live cluster or a Kafka topic into a fleet."""

import contextlib
import math
from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from detector.analysis.fleet import Fleet
from detector.analysis.sources import InputSummary
from detector.config.kubernetes import Namespaces
from detector.config.settings import Settings
from detector.config.values import HOUR
from detector.engine.base import words
from detector.errors import DetectorError
from detector.observations import wire
from detector.observations.facts import Fact, Heartbeat, Lease, Listed, Observation


async def play_live(fleet: Fleet, settings: Settings, namespaces: tuple[str, ...]) -> InputSummary:
    """Plays a snapshot of the live cluster. Given `namespaces`, it needs no rights outside them."""
    from detector.watch.watcher import connect

    kubernetes = settings.kubernetes
    if namespaces:
        kubernetes = replace(kubernetes, namespaces=Namespaces(only=namespaces))
    async with connect(kubernetes, settings.cluster, settings.custom_rules) as watcher:
        *observations, last = await watcher.snapshot()
    heartbeat = last.fact
    assert isinstance(heartbeat, Heartbeat)
    skipped = _by_reason(heartbeat.unseen | heartbeat.unseen_optional)
    if not heartbeat.sees:
        raise DetectorError("\n".join(["nothing could be listed:", *skipped]))
    facts = [_as_of(last.time, each) for each in observations if not isinstance(each.fact, Heartbeat)]
    # As one moment, and evaluated on whatever could be listed.
    moment = [replace(heartbeat, unseen={}), *facts]
    fleet.play_listing((Observation(last.time, fact, cluster=last.cluster) for fact in moment), last.cluster)
    count = sum(not isinstance(fact, Listed) for fact in facts)
    if only := kubernetes.namespaces.only:
        skipped.append(f"nodes, and all else outside {words.listed(only)}, were not asked for")
    return InputSummary([f"cluster {last.cluster}: {count:,} objects and events"], skipped)


def _as_of(time: float, observation: Observation) -> Fact:
    """Returns the fact for that later time. Lists can take minutes, which makes no Lease staler."""
    fact = observation.fact
    if isinstance(fact, Lease) and fact.renewed:
        return replace(fact, renewed=fact.renewed + max(0.0, time - observation.time))
    return fact


def _by_reason(unseen: dict[str, str]) -> list[str]:
    kinds: defaultdict[str, list[str]] = defaultdict(list)
    for kind, reason in unseen.items():
        kinds[reason].append(kind)
    return [f"{', '.join(names)}: {reason}" for reason, names in kinds.items()]


async def play_topic(fleet: Fleet, settings: Settings, since: float | None, until: float | None) -> InputSummary:
    """Plays all that the topic has before `until`. The engine needs a full list and a history from before `since`."""
    from detector.transport.history import read_history

    end = until or math.inf
    count, first = 0, math.inf
    problems = _Malformed()
    async with contextlib.aclosing(read_history(settings.kafka, settings.cluster)) as batches:
        async for records in batches:
            observations = problems.decode(records)
            if wanted := [each for each in observations if each.time <= end]:
                fleet.play(wanted)
                count += len(wanted)
                first = min(first, wanted[0].time)
            # One record with a wrong clock must not end it.
            if observations and observations[0].time > end + HOUR:
                break
    topic = settings.kafka.topic
    if not count or fleet.now < (since or 0):
        raise DetectorError(f"topic {topic} holds nothing of cluster {settings.cluster} in that time")
    read = f"topic {topic}: {count:,} records, from {words.clock(first)} to {words.clock(fleet.now, first)}"
    skipped = [f"{problems.count} malformed records, such as: {problems.first}"] if problems.count else []
    return InputSummary([read], skipped)


class _Malformed:
    def __init__(self) -> None:
        self.count = 0
        self.first = ""

    def decode(self, records: Iterable[bytes]) -> list[Observation]:
        """Returns the records that can be decoded, and counts the others."""
        observations = []
        for record in records:
            try:
                observations.append(wire.decode(record))
            except wire.MalformedRecord as error:
                self.count += 1
                self.first = self.first or str(error)
        return observations
