"""Notes when workloads fail and Services are down, and learns from those that come and go together."""

from collections.abc import Iterable
from itertools import islice

from msgspec import Struct

from detector.config.values import HOUR, MINUTE
from detector.engine.alerts.life_cycle import AlertState
from detector.engine.base import effects
from detector.engine.base.clock import Time
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.keys import Key
from detector.engine.base.tables import Tables
from detector.engine.causes.diagnoses import Diagnoses
from detector.engine.model import dependents

_SHORTEST = MINUTE  # every rollout has moments of unreadiness
_NOTICED_FIRST = 10.0  # seconds by which a client's probe may fail before that of what it calls
_TO_FAIL = 5 * MINUTE  # for a client's retries and probes to run out
_TO_RECOVER = 12 * MINUTE  # the longest back-off, and the time for which a restarted container is on probation
_HELD = 5 * MINUTE  # the longest `hold`, by which an alert outlasts its trouble
_MOST_AT_ONCE = 20  # outages; with more, the cluster itself is in trouble and tells nothing of who calls whom
_MOST_KEPT = 2000


class _Episode(Struct, gc=False, omit_defaults=True):
    subject: Key
    began: Time
    ended: Time
    is_outage: bool  # of a Service; else it is a workload's failure
    cause: Key = ""  # the first step to the clear cause of a workload's failure, or itself if its own change is that
    is_learned_from: bool = False


class JointFailures:
    def __init__(self, diagnoses: Diagnoses, tables: Tables) -> None:
        self._diagnoses, self._index = diagnoses, diagnoses.index
        self._cluster = self._index.cluster
        self._episodes = tables.open("episodes", _Episode)

    def note_end(self, alert: AlertState) -> None:
        mode, now = self._index.failure_mode(alert), self._cluster.now
        is_outage = mode is FailureMode.NO_ENDPOINTS
        if not is_outage and (mode not in effects.CLIENT_FAILS or alert.hint):
            return
        if alert.since is None or now - alert.since < _SHORTEST or len(self._episodes.rows) >= _MOST_KEPT:
            return
        episode = _Episode(alert.subject, alert.since, now, is_outage, self._first_step_to_cause(alert))
        self._episodes.put(f"{alert.key}|{now}", episode)

    def _first_step_to_cause(self, alert: AlertState) -> Key:
        if chain := self._diagnoses.of(alert).chain:
            return chain[0].key
        assessment = self._diagnoses.assessment_of(alert)
        return alert.subject if assessment and assessment.blamed else ""

    def sweep(self) -> None:
        """Learns from each outage whose clients have had the time to recover."""
        now, episodes = self._cluster.now, sorted(self._episodes.rows.items())
        outages = [episode for _, episode in episodes if episode.is_outage]
        failures = [episode for _, episode in episodes if not episode.is_outage]
        owed = [(failure.subject, outage) for failure in failures if (outage := self._owed_to(failure, outages))]
        for key, episode in episodes:
            if episode.is_outage and not episode.is_learned_from and episode.ended + _TO_RECOVER <= now:
                self._learn_from(episode, {client for client, outage in owed if outage is episode}, failures)
                episode.is_learned_from = True
                self._episodes.touch(key)
            elif episode.ended + 2 * HOUR < now:  # the sweep is hourly
                self._episodes.drop(key)

    def _learn_from(self, outage: _Episode, followers: set[Key], failures: list[_Episode]) -> None:
        clients, service = self._cluster.habits.clients, outage.subject
        for client in sorted(followers):
            clients.learn(client, service, failed_with_it=True)
        troubled = {each.subject for each in failures if each.began < outage.ended and each.ended > outage.began}
        for client in clients.candidates_for(service):
            if client not in troubled and not self._index.alerts_on(client):
                clients.learn(client, service, failed_with_it=False)

    def _owed_to(self, failure: _Episode, outages: Iterable[_Episode]) -> _Episode | None:
        """Returns the first outage that the failure follows, if nothing else is known to have caused that."""
        followed = list(islice((each for each in outages if _follows(failure, each)), _MOST_AT_ONCE + 1))
        if not followed or len(followed) > _MOST_AT_ONCE:
            return None
        first = min(followed, key=lambda each: (each.began, each.subject))
        if failure.cause not in ("", first.subject):
            return None
        return first if dependents.may_be_client(self._cluster, failure.subject, first.subject) else None


def _follows(failure: _Episode, outage: _Episode) -> bool:
    fails_with_it = -_NOTICED_FIRST <= failure.began - outage.began <= _TO_FAIL and failure.began < outage.ended
    return fails_with_it and -_HELD <= failure.ended - outage.ended <= _TO_RECOVER
