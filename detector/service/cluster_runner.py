"""Feeds one cluster's engine, passes its alerts to delivery, and reports whether the cluster is really evaluated."""

import logging
import math
from collections.abc import Callable, Iterable

from msgspec import Struct

from detector.config.values import MINUTE
from detector.delivery.mirror import Mirror
from detector.delivery.notices import LIFETIME, identity
from detector.engine.base.tables import Tables
from detector.engine.engine import Engine
from detector.engine.output import Alert
from detector.observations.facts import Heartbeat, Observation
from detector.service import metrics
from detector.service.siblings import Siblings

log = logging.getLogger(__name__)

AWAITING_LIST = "waiting for its watcher's next full list; restart the watcher to have one now"
_PROGRESS = 0.1  # seconds. A watcher whose clock waits for the API server's still moves it by microseconds
_OVERLAP = MINUTE  # there is a heartbeat in any such time
_LONGEST_REASON = 2000


class _Released(Struct):
    # Alerts that began after this stream time are held back. It is a time only while a backlog is read: a mark that
    # followed the stream would hold alerts back for as long as the cluster's clock is set back.
    until: float = 0.0
    imported: bool = False  # the state came from elsewhere, and has not found its place in this stream yet


def starts_a_run(observation: Observation) -> bool:
    """Whether a full list of every kind follows."""
    fact = observation.fact
    if not isinstance(fact, Heartbeat) or fact.mid_list:
        return False
    return fact.starting or fact.relisting


def as_imported(chunks: list[bytes], *, into_a_topic: bool, alerts_have_expired: bool) -> list[bytes]:
    """Returns a cluster's checkpoint, marked for use with a stream other than the one that it was made from."""
    tables = Tables(chunks)
    released = tables.open("told", _Released).one(_Released())
    released.imported = into_a_topic  # without one, the stream begins with the process, and so with a list
    if alerts_have_expired:
        released.until = 0.0
    return [*chunks, *tables.chunks(whole=True)]


class ClusterRunner:
    def __init__(self, engine: Engine, skip: Callable[[str], None], sent_at: float) -> None:
        """Takes charge of `engine`. `skip` is called with the reason for each record that the engine fails on."""
        self.engine = engine
        self.sent_at = sent_at  # when the newest observation left the watcher, by the wall clock
        self._skip = skip
        self._released = engine.tables.open("told", _Released).one(_Released())
        self._firing = set(map(identity, engine.firing()))
        self._changes: list[Alert] = []
        self._has_news = False  # among the changes: more than new annotations
        self._collected_at = self._evaluated_at = engine.now  # in stream time
        self._was_heard = False  # since the last `report_coverage`, as are the next two
        self._failure = ""
        self._was_impersonated = False
        self._siblings = Siblings()
        self._warm: set[str] = set()
        self._observations = metrics.OBSERVATIONS.labels(engine.cluster)

    def hold_everything(self) -> None:
        """Holds every alert back until the backlog has been read, and shows which of them still fire."""
        self._released.until = 0.0

    def feed(self, batch: list[Observation]) -> None:
        self._observations.inc(len(batch))
        self.engine.silences.store()
        if self._released.imported:
            self._was_heard = True
            batch = self._from_where_the_import_ends(batch)
        status, observe = self.engine.watch_status, self.engine.observe
        impostor = status.impostor
        for observation in batch:
            try:
                self._siblings.share(observation.fact)
                observe(observation)
            except Exception as error:  # one record must not stop its cluster, or the others, for ever
                self._failure = f"the engine failed on a {observation.fact.kind}: {error!r}"
                self._skip(self._failure)
            if type(observation.fact) is Heartbeat:
                self._note_heartbeat(observation.run, observation.fact)
        if status.heard is None:  # a stream that has no heartbeats
            self._was_heard = True
        if status.impostor != impostor:
            log.error("two clusters claim one name: the second is ignored", extra={"cluster": self.engine.cluster})

    def _note_heartbeat(self, run: str, heartbeat: Heartbeat) -> None:
        status = self.engine.watch_status
        if run and run != status.run:  # the engine has ignored it
            self._was_impersonated = bool(status.impostor)
            return
        self._was_heard = True
        if step := heartbeat.clock_step:
            log.warning("the API server's clock has stepped", extra={"cluster": self.engine.cluster, "seconds": step})

    def _from_where_the_import_ends(self, batch: list[Observation]) -> list[Observation]:
        """Returns the part of the batch that continues the imported state.

        The topic may go further back than the state does, or begin later, in the middle of a run.
        """
        known_until = self.engine.now
        for index, observation in enumerate(batch):
            if not isinstance(observation.fact, Heartbeat) or observation.time < known_until - _OVERLAP:
                continue
            if observation.time <= known_until or starts_a_run(observation):
                self._released.imported = False
                return batch[index:]
        return []

    def collect(self, *, behind: bool) -> bool:
        """Takes the engine's changes and decides which alerts are held back. Returns whether any fired or resolved."""
        try:
            self._take(self.engine.take_changes())
        except Exception as error:
            self._failure = f"the engine failed to give its alerts: {error!r}"
            self._skip(self._failure)
        if behind:
            self._released.until = min(self._released.until, self._collected_at)
        elif not self._is_paused:
            self._released.until = math.inf
        self._collected_at = self.engine.now
        return self._has_news

    def _take(self, changes: list[Alert]) -> None:
        self._changes += changes
        for alert in changes:
            if alert.ends_at is not None:
                self._firing.discard(identity(alert))
                self._has_news = True
            elif (key := identity(alert)) not in self._firing:
                self._firing.add(key)
                self._has_news = True

    @property
    def _is_paused(self) -> bool:
        return self.engine.watch_status.paused or self._released.imported

    def deliver_everything(self, mirror: Mirror) -> None:
        """Gives all firing and just resolved alerts to a mirror that may be empty or out of date."""
        engine, released_until = self.engine, self._released.until
        just_resolved = [
            alert
            for alert in engine.resolved()
            if (alert.ends_at or 0) > engine.now - LIFETIME and (alert.starts_at or 0) <= released_until
        ]
        if self._changes:
            self.deliver(mirror)
        firing = engine.firing()
        mirror.silence_log = engine.silences
        mirror.replace_all(firing, just_resolved, released_until)
        going_on = {alert.labels.get("incident") for alert in (*firing, *just_resolved)}
        mirror.remember(alert for alert in engine.resolved() if alert.labels.get("incident") in going_on)

    def deliver(self, mirror: Mirror) -> None:
        changes, self._changes = self._changes, []
        self._has_news = False
        mirror.silence_log = self.engine.silences
        mirror.update(changes, self._released.until)

    def report_coverage(self, mirror: Mirror) -> None:
        """Tells the mirror whether the cluster was evaluated.

        Call it after `deliver`: a cluster counts as evaluated only when its alerts have gone out.
        """
        if self._was_heard:
            if problem := self._why_not_evaluated():
                mirror.blindness.heard(problem[:_LONGEST_REASON])
            else:
                self._evaluated_at = self.engine.now
                mirror.blindness.evaluated(self._unwatched_kinds()[:_LONGEST_REASON])
            self._failure = ""
        elif self._was_impersonated:
            uid = self.engine.watch_status.impostor
            mirror.blindness.heard(f"another cluster uses its name (kube-system UID {uid})")
        self._was_heard = self._was_impersonated = False

    def _why_not_evaluated(self) -> str:
        engine = self.engine
        if self._failure:
            return self._failure
        if engine.failure:
            return f"the engine keeps failing in {engine.failure}"
        if self._released.imported:
            return f"its state was imported; {AWAITING_LIST}"
        if engine.watch_status.distrusted:
            return f"records were lost; {AWAITING_LIST}"
        if engine.watch_status.paused:
            return self._unwatched_kinds() or "its watcher has not finished listing it"
        if abs(engine.now - self._evaluated_at) < _PROGRESS:
            return "heartbeats arrive, but its time stands still: was the API server's clock set back?"
        return ""

    def _unwatched_kinds(self) -> str:
        by_reason: dict[str, list[str]] = {}
        for kind, reason in self.engine.watch_status.unseen.items():
            by_reason.setdefault(reason, []).append(kind)
        return "; ".join(f"{', '.join(kinds)}: {reason}" for reason, kinds in by_reason.items())

    def log_warm_learners(self) -> None:
        for name in self._newly_warm():
            self._warm.add(name)
            log.info("a learner has warmed up", extra={"cluster": self.engine.cluster, "alertname": name})

    def _newly_warm(self) -> Iterable[str]:
        return [name for name, progress in self.engine.warm_up().items() if progress >= 1 and name not in self._warm]
