"""Evaluates some rollouts on a stream of observations. Like the engine, it has no I/O and no clock."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec import structs

from detector.config.selectors import Selector
from detector.config.settings import Settings
from detector.config.values import MINUTE
from detector.engine.base import words
from detector.engine.base.keys import Key, key_of, kind_of, subject_of, title
from detector.engine.engine import Engine
from detector.engine.incidents.undo import rollouts
from detector.engine.output import Incident
from detector.engine.text import findings as finding_text
from detector.engine.text import undo as undo_words
from detector.errors import DetectorError
from detector.observations.facts import (
    ANNOTATION_PREFIX,
    DaemonSet,
    Deployment,
    Job,
    Object,
    Observation,
    Pod,
    StatefulSet,
    Workload,
)
from detector.reports.report import ids_of
from detector.verification.evidence import Evidence, evidence_on, impatient
from detector.verification.outcome import Standing
from detector.verification.rollouts import NEEDS, Rollout, key_for, rollout_of

_SELECTABLE = (Deployment, StatefulSet, DaemonSet, Job)
_LONGEST_PROBE_WAIT = 2 * MINUTE  # a liveness probe that begins later than this is not waited for
_EVENT_DELAY = 2  # seconds from a probe's failure to its event
_IGNORE = f"{ANNOTATION_PREFIX}ignore"


class Request(NamedTuple):
    namespace: str
    targets: Sequence[tuple[str, str]] = ()  # kinds and names
    selector: Selector | None = None
    stable: float = 10.0  # how long all must stay ready
    startup: float = 0.0  # the least that a container is given to become ready


class Verifier:
    def __init__(self, cluster: str, settings: Settings, request: Request) -> None:
        self._engine, self._request = Engine(cluster, impatient(settings)), request
        self._cluster = self._engine.model
        self._context = settings.contexts.get(cluster, settings.kubernetes.context or "")
        self._keys: list[Key] = []
        self._began = 0.0
        self._calm: dict[Key, tuple[frozenset[tuple[str, int]], float]] = {}  # its pods' restarts, and since when

    def observe(self, observations: Iterable[Observation]) -> None:
        for observation in observations:
            fact = observation.fact
            if isinstance(fact, Object) and fact.annotations:
                fact.annotations.pop(_IGNORE, None)  # it keeps the pager quiet, and does not make a release good
            self._engine.observe(observation)
        self._engine.take_changes()
        self._engine.tables.forget_changes()

    @property
    def unseen(self) -> dict[str, str]:
        return self._engine.watch_status.unseen

    def standings(self) -> list[Standing]:
        """Returns each workload's standing, or none until the namespace has been listed.

        Raises DetectorError if there is nothing to verify.
        """
        status = self._engine.watch_status
        if not self._keys:
            if status.heard is None or status.paused:
                return []
            self._keys, self._began = self._choose(), self._engine.now
        return [self._standing(key) for key in self._keys]

    def _choose(self) -> list[Key]:
        namespace, selector = self._request.namespace, self._request.selector
        keys = [key_of(kind, namespace, name) for kind, name in self._request.targets]
        if selector is not None:
            # A kind that cannot be listed may hold the very workload that is broken.
            self._insist_on_seeing(kind.kind for kind in _SELECTABLE)
            workloads: list[Workload] = [each for kind in _SELECTABLE for each in self._cluster.all(kind, namespace)]
            keys = [key_for(each) for each in workloads if selector.admits(each.labels or {}) and _is_released(each)]
            if not keys:
                raise DetectorError(f"no workload in namespace {namespace} has the labels {selector}")
        self._insist_on_seeing(kind for key in keys for kind in _kinds_for(key))
        if missing := [title(key) for key in keys if self._cluster.state(key, Object) is None]:
            raise DetectorError(f"there is no {words.listed(missing)}")
        return list(dict.fromkeys(keys))

    def _insist_on_seeing(self, kinds: Iterable[str]) -> None:
        if problems := [f"  {kind}: {self.unseen[kind]}" for kind in sorted(set(kinds) & self.unseen.keys())]:
            raise DetectorError(
                "\n".join((f"cannot list and watch, in namespace {self._request.namespace}:", *problems))
            )

    def _standing(self, key: Key) -> Standing:
        subject, target = subject_of(key), self._cluster.state(key, Object)
        if blindness := self._blindness(key):
            self._calm.pop(key, None)
            return Standing(subject, "waiting", blindness)
        if not isinstance(target, Workload | Pod):
            return Standing(subject, "failed", "deleted", "Deleted", f"{title(key)} has been deleted")
        rollout = rollout_of(self._cluster, target)
        if rollout.has_ended:
            return Standing(subject, "ready", rollout.progress)
        evidence = evidence_on(self._engine, rollout, self._request.startup, self._began)
        if evidence and evidence[0].is_conclusive:
            self._engine.finish()  # or the incident of a large workload could be some seconds behind
            failure = self._explained(Standing(subject, "failed", rollout.progress), evidence[0])
            return structs.replace(failure, undo=failure.undo or self._way_back(key))
        if dead_end := _dead_end(rollout):
            return Standing(subject, "failed", rollout.progress, *dead_end)
        # A liveness probe that has begun to fail leaves its pod ready, until the kubelet kills it.
        if not rollout.is_complete or any(each.alertname == "ProbeFailing" for each in evidence):
            self._calm.pop(key, None)
            standing = Standing(subject, "waiting", rollout.progress)
            return self._explained(standing, evidence[0]) if evidence else standing
        if self._engine.now < self._proven_at(rollout):
            return Standing(subject, "waiting", f"{rollout.progress}; watching that it stays so")
        return Standing(subject, "ready", rollout.progress)

    def _blindness(self, key: Key) -> str | None:
        if self._engine.watch_status.paused:
            return "listing the namespace again"
        return next(
            (f"cannot see {kind}: {self.unseen[kind]}" for kind in _kinds_for(key) if kind in self.unseen), None
        )

    def _proven_at(self, rollout: Rollout) -> float:
        """Returns when a complete rollout will have stayed so for long enough.

        A restart or a new pod starts that anew.
        """
        restarts = frozenset((pod.uid, sum(each.restarts or 0 for each in pod.containers)) for pod in rollout.pods)
        before = self._calm.get(rollout.key)
        if before is None or before[0] != restarts:
            before = self._calm[rollout.key] = restarts, self._engine.now
        if not self._request.stable:
            return before[1]
        return max((before[1] + self._request.stable, *_first_liveness_verdicts(rollout)))

    def _explained(self, standing: Standing, evidence: Evidence) -> Standing:
        """Returns the standing with what is wrong, from the finding, and why and what changed, from its incident."""
        finding = evidence.finding
        describe = words.kubectl("describe", _reference(evidence.key), namespace=self._request.namespace)
        standing = structs.replace(
            standing,
            reason=evidence.alertname,
            summary=finding_text.summary(title(evidence.key), finding),
            cause=finding_text.beyond_summary(finding),
            next_step=words.in_context(finding.next_step or describe, self._context),
        )
        if (incident := self._incident_of(evidence)) is None:
            return standing
        if incident.root != subject_of(evidence.subject):
            standing = structs.replace(standing, cause=incident.probable_cause, chain=incident.chain)
        way_back = words.in_context(incident.undo, self._context)
        return structs.replace(standing, change=incident.recent_change, undo=way_back)

    def _way_back(self, key: Key) -> str:
        """Returns this workload's own undo, for an incident that has none, as when its rollout could not be dated."""
        steps = rollouts.of_rollout(self._cluster, key, self._engine.now)
        return words.in_context(undo_words.command(steps), self._context)

    def _incident_of(self, evidence: Evidence) -> Incident | None:
        wanted = evidence.alertname, subject_of(evidence.subject)
        alerts = (*self._engine.firing(), *self._engine.pending())
        ids = {alert.labels["incident"] for alert in alerts if (alert.labels["alertname"], alert.subject) == wanted}
        return next((each for each in self._engine.incidents() if not ids.isdisjoint(ids_of(each))), None)


def _kinds_for(key: Key) -> tuple[str, ...]:
    return kind_of(key), *NEEDS[kind_of(key)]


def _is_released(workload: Workload) -> bool:
    """Whether the workload is part of a release. A CronJob's runs inherit its labels, but are no part of a release."""
    return workload.deleting is None and not (isinstance(workload, Job) and workload.owner is not None)


def _reference(key: Key) -> str:
    subject = subject_of(key)
    return f"{subject.kind.lower()}/{subject.name}"


def _dead_end(rollout: Rollout) -> tuple[str, str] | None:
    """Returns a reason and a summary, for what is no fault in the cluster but will never become ready."""
    target, name = rollout.target, title(rollout.key)
    if isinstance(target, Deployment) and target.paused and target.observed_generation == target.generation:
        if (target.updated or 0) < (target.desired or 0):
            return "Paused", f"{name} is paused, so its pods will not be updated"
    if isinstance(target, Pod) and target.phase == "Failed":
        return "PodFailed", words.because(f"{name} has failed, and is not restarted", target.message)
    return None


def _first_liveness_verdicts(rollout: Rollout) -> Iterable[float]:
    """Yields when each liveness probe will have run twice. Until then, a pod with a wrong one looks perfectly well."""
    for pod in rollout.pods:
        for container in pod.containers:
            spec = rollout.template.container(container.name) if rollout.template else None
            probe = spec.probe("liveness") if spec else None
            if probe is not None and container.started is not None:
                wait = probe.initial_delay + 2 * probe.period + probe.timeout + _EVENT_DELAY
                if wait <= _LONGEST_PROBE_WAIT:
                    yield container.started + wait
