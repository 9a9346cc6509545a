"""Makes, keeps and ends acknowledgements, and finds out which silences cover the alerts that are sent.

Alertmanager drops the "resolved" of a silenced alert. So when an acknowledgement ends, the resolutions that it covered
are sent again. No alert waits for any of this: where silences cannot be read or written, people are only told more.
"""

import asyncio
import contextlib
import logging
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from detector.config.values import MINUTE
from detector.delivery import acknowledgement
from detector.delivery.acknowledgement import TERM, Labels, is_acknowledgement, selector_of
from detector.delivery.client import Client, PostError, new_session
from detector.delivery.notices import Identity, IncidentKey, Notice, incident_key
from detector.delivery.outbox import Outbox
from detector.delivery.silence_api import Matcher, SilenceApi, StoredSilence
from detector.delivery.timing import Timing
from detector.engine.base import words
from detector.engine.incidents.silence_log import Coverage
from detector.engine.output import Alert, Silence
from detector.errors import DetectorError
from detector.logs import ProblemLog

log = logging.getLogger(__name__)

T = TypeVar("T")

_EXTEND_EVERY = MINUTE  # each extension is gossiped to all of Alertmanager's replicas
_LONGEST_TEXT = 500  # of what is kept of a silence; anyone who may silence can write any amount

_ByIncident = Mapping[IncidentKey, Sequence[Notice]]
ByCluster = Mapping[str, Mapping[str, Coverage]]


class _Reading(NamedTuple):
    api: SilenceApi
    silences: dict[str, StoredSilence]  # the active ones, by id
    silenced: dict[Identity, tuple[str, ...]]  # the ids of each alert's silences


class Silences:
    def __init__(self, outbox: Outbox, timing: Timing, report: Callable[[ByCluster], None]) -> None:
        """Follows the silences of the outbox's peers. `report` is given what covers each incident id."""
        self._outbox, self._timing, self._report = outbox, timing, report
        self._kept: dict[str, StoredSilence] = {}  # the acknowledgements that were in force at the last check
        self._read_at = timing.clock()
        self._checking = asyncio.Lock()
        self._writing = asyncio.Lock()
        self._problem = ProblemLog(log, "cannot follow Alertmanager's silences", logging.WARNING)

    async def run(self) -> None:
        while True:
            await asyncio.sleep(self._timing.check_silences)
            try:
                await self.check()
            except Exception as error:  # it must not take the delivery of alerts with it
                self._problem.report(repr(error))

    @contextlib.asynccontextmanager
    async def _peers(self) -> AsyncIterator[list[SilenceApi]]:
        async with new_session() as session:
            credentials = self._outbox.credentials
            yield [SilenceApi(Client(peer, credentials, session), str(peer)) for peer in self._outbox.addresses]

    # Keeping

    async def check(self) -> None:
        """Extends or ends each acknowledgement, and reports what is silenced now."""
        async with self._checking:
            self._outbox.drop_old_resolutions()
            if not self._outbox.firing and not self._outbox.resolved:
                self._report({})
                return
            async with self._peers() as peers:
                readings, problems = await _from_each(peers, _read)
                if readings:
                    self._read_at = self._timing.clock()
                    problems += await self._follow(readings)
                elif self._timing.clock() - self._read_at > TERM:  # every acknowledgement has run out by now
                    self._report({})
            if problems:
                self._problem.report("; ".join(problems))
            else:
                self._problem.clear()

    async def _follow(self, readings: list[_Reading]) -> list[str]:
        """Acts on what the peers have said, and returns what went wrong."""
        by_peer = {reading.api: reading for reading in readings}
        self._outbox.before_post()
        firing, resolved = _by_incident(self._outbox.firing.values()), _by_incident(self._outbox.resolved.values())
        before = self._kept | _acknowledgements(readings)
        _, problems = await _from_each(list(by_peer), lambda api: _keep(by_peer[api], firing, resolved))
        self._kept = _acknowledgements(readings)
        ended = [silence for id, silence in before.items() if id not in self._kept]
        if ended:
            self._outbox.resolve_again(
                lambda notice: any(acknowledgement.covers(each, notice.labels) for each in ended)
            )
        self._report(_coverage(readings, firing))
        return problems

    # Writing

    async def acknowledge(self, labels: Labels, alerts: Sequence[Alert], by: str, comment: str) -> list[str]:
        """Acknowledges what has these labels and is no worse than `alerts`, in place of any earlier acknowledgement.

        Returns the peers that could not be told. Raises `DetectorError` if none could.
        """
        matchers = acknowledgement.matchers_for(labels, alerts, self._outbox.settings.alert_name_prefix)
        made: set[str] = set()
        in_turn = asyncio.Lock()

        async def write(api: SilenceApi) -> None:
            earlier = [each for each in await api.active() if _has_selector(each, labels) and each.id not in made]
            async with in_turn:
                # Replicas share their silences, and separate Alertmanagers each need their own.
                if not await self._arrives(api, made):
                    made.add(await api.create(matchers, by, comment, TERM))
            for silence in earlier:
                await api.expire(silence.id)

        _, problems = await self._write(write)
        return problems

    async def _arrives(self, api: SilenceApi, ids: set[str]) -> bool:
        """Whether the peer hears of one of these silences from the other peers."""
        if not ids:
            return False
        await asyncio.sleep(self._timing.gossip)
        return any(silence.id in ids for silence in await api.active())

    async def take_back(self, cluster: str, ids: Sequence[str], scope: Labels) -> tuple[bool, list[str]]:
        """Ends the acknowledgements of these incident ids, or only those that are limited to `scope`.

        Returns whether there was any, and the peers that could not be told. Raises `DetectorError` if none could.
        """

        def is_meant(silence: StoredSilence) -> bool:
            if not is_acknowledgement(silence):
                return False
            selector = selector_of(silence)
            return selector["incident"] in ids and selector.items() >= {**scope, "cluster": cluster}.items()

        async def write(api: SilenceApi) -> bool:
            meant = list(filter(is_meant, await api.active()))
            for silence in meant:
                await api.expire(silence.id)
            return bool(meant)

        found, problems = await self._write(write)
        return any(found), problems

    async def _write(self, write: Callable[[SilenceApi], Awaitable[T]]) -> tuple[list[T], list[str]]:
        async with self._writing, self._peers() as peers:
            results, problems = await _from_each(peers, write)
        if not results:
            raise DetectorError("; ".join(problems))
        return results, problems


async def _from_each(
    peers: Sequence[SilenceApi], ask: Callable[[SilenceApi], Awaitable[T]]
) -> tuple[list[T], list[str]]:
    """Asks all peers at once. Returns the answers, and a line for each peer that gave none."""
    answers: list[T] = []
    problems: list[str] = []

    async def one(api: SilenceApi) -> None:
        try:
            answers.append(await ask(api))
        except PostError as error:
            problems.append(f"Alertmanager at {api.name}: {error}")

    await asyncio.gather(*map(one, peers))
    return answers, sorted(problems)


async def _read(api: SilenceApi) -> _Reading:
    silences = {silence.id: silence for silence in await api.active()}
    alerts = await api.silenced_alerts() if silences else []
    return _Reading(api, silences, {frozenset(labels.items()): ids for labels, ids in alerts})


async def _keep(reading: _Reading, firing: _ByIncident, resolved: _ByIncident) -> None:
    """Extends or ends the peer's acknowledgements, and drops from the reading those that it has ended.

    One of whose alerts nothing is known is left to run out: its cluster may be another consumer's.
    """
    api = reading.api
    for silence in list(filter(is_acknowledgement, reading.silences.values())):
        alerts = _alerts_of(silence, firing)
        is_over = not alerts and bool(_alerts_of(silence, resolved))
        # If only the worse alert notified, its end would read as the end of the incident.
        is_worse = not all(acknowledgement.covers(silence, notice.labels) for notice in alerts)
        if is_over or is_worse:
            await api.expire(silence.id)
            del reading.silences[silence.id]
            log.info("an acknowledgement has ended", extra={"labels": selector_of(silence), "worse": is_worse})
        elif alerts and api.time_left(silence) < TERM - _EXTEND_EVERY:
            await api.extend(silence, TERM)


def _acknowledgements(readings: Iterable[_Reading]) -> dict[str, StoredSilence]:
    return {id: each for reading in readings for id, each in reading.silences.items() if is_acknowledgement(each)}


def _has_selector(silence: StoredSilence, labels: Labels) -> bool:
    return is_acknowledgement(silence) and selector_of(silence) == labels


def _by_incident(notices: Iterable[Notice]) -> _ByIncident:
    grouped: defaultdict[IncidentKey, list[Notice]] = defaultdict(list)
    for notice in notices:
        grouped[incident_key(notice.labels)].append(notice)
    return grouped


def _alerts_of(silence: StoredSilence, notices: _ByIncident) -> list[Notice]:
    of_the_incident = notices.get(incident_key(selector_of(silence)), ())
    return [notice for notice in of_the_incident if acknowledgement.is_about(silence, notice.labels)]


def _coverage(readings: Sequence[_Reading], firing: _ByIncident) -> ByCluster:
    coverage: defaultdict[str, dict[str, Coverage]] = defaultdict(dict)
    for (cluster, id), notices in firing.items():
        covering: dict[str, StoredSilence] = {}
        is_whole = True
        for notice in notices:
            for reading in readings:
                ids = reading.silences.keys() & reading.silenced.get(frozenset(notice.labels.items()), ())
                covering |= {each: reading.silences[each] for each in ids}
                is_whole = is_whole and bool(ids)
        coverage[cluster][id] = Coverage(tuple(_as_shown(covering[each]) for each in sorted(covering)), is_whole)
    return coverage


def _as_shown(silence: StoredSilence) -> Silence:
    is_ours = is_acknowledgement(silence)
    matchers: Iterable[Matcher] = silence.matchers
    if is_ours:
        scope = selector_of(silence).items()
        matchers = [Matcher(name, value) for name, value in scope if name not in ("cluster", "incident")]
    return Silence(
        id=silence.id,
        by=words.brief(silence.created_by, _LONGEST_TEXT),
        comment=words.brief(silence.comment, _LONGEST_TEXT),
        scope=tuple(words.brief(str(matcher), _LONGEST_TEXT) for matcher in matchers),
        acknowledgement=is_ours,
        starts=silence.starts_at.timestamp(),
        expires=None if is_ours else silence.ends_at.timestamp(),
    )
