"""Evaluates some rollouts on a stream of observations. Like the engine, it has no I/O and no clock."""

from collections.abc import Iterable

from msgspec import structs

from detector.config.settings import Settings
from detector.config.values import MINUTE
from detector.engine.base import words
from detector.engine.base.keys import Key, key_of, kind_of, subject_of, title
from detector.engine.engine import Engine
from detector.engine.explanation.model import Habit
from detector.engine.incidents.undo import rollouts
from detector.engine.model.cluster import Cluster
from detector.engine.model.dependencies import template_of
from detector.engine.output import Incident
from detector.engine.text import findings as finding_text
from detector.engine.text import undo as undo_words
from detector.errors import DetectorError
from detector.observations.facts import (
    ANNOTATION_PREFIX,
    CustomResource,
    DaemonSet,
    Deployment,
    EndpointSlice,
    Job,
    Object,
    Observation,
    Pod,
    Service,
    StatefulSet,
    Workload,
)
from detector.observations.health import State
from detector.reports.report import ids_of
from detector.verification.evidence import Evidence, evidence_on, impatient, on_pod_in_the_way
from detector.verification.outcome import Standing
from detector.verification.request import Request
from detector.verification.rollouts import NEEDS, ROLLOUT, Rollout, key_for, rollout_of
from detector.verification.services import faults_of_services

_SELECTABLE = (Deployment, StatefulSet, DaemonSet, Job)
_LONGEST_PROBE_WAIT = 2 * MINUTE  # a liveness probe that begins later than this is not waited for
_EVENT_DELAY = 2  # seconds from a probe's failure to its event
_IGNORE = f"{ANNOTATION_PREFIX}ignore"


class Verifier:
    def __init__(self, cluster: str, settings: Settings, request: Request) -> None:
        self._engine, self._request = Engine(cluster, impatient(settings)), request
        self._cluster = self._engine.model
        self._context = settings.contexts.get(cluster, settings.kubernetes.context or "")
        self._keys: list[Key] = []
        self._began = 0.0
        self._all_complete: float | None = None  # since when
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
        return [*map(self._standing, self._keys), *self._standings_of_services()]

    @property
    def targets(self) -> list[Key]:
        return self._keys

    def adopt(self, workload: Key, habits: Iterable[Habit]) -> None:
        """Takes over what a running detector has learned of a workload's pace, and of its node groups'."""
        paces = self._cluster.habits.paces
        for habit in habits:
            if habit.type == "start" and habit.seconds:
                paces.adopt_start(self._cluster.top_owner(workload), habit.seconds)
            elif habit.type == "node-arrival" and habit.seconds:
                paces.adopt_arrival(habit.subject.name, habit.seconds)

    @property
    def sees_services(self) -> bool:
        return not any(self._engine.watch_status.is_unwatched(kind.kind) for kind in (Service, EndpointSlice))

    def _standings_of_services(self) -> list[Standing]:
        """Returns those of the Services that miss the pods. That shows only once all of them are there."""
        targets = (self._cluster.state(key, Object) for key in self._keys)
        rollouts = [rollout_of(self._cluster, each) for each in targets if isinstance(each, Workload | CustomResource)]
        if not all(rollout.is_complete for rollout in rollouts):
            self._all_complete = None
            return []
        self._all_complete = self._all_complete or self._engine.now
        standings = []
        for fault in faults_of_services(self._engine, self._request, rollouts, self._all_complete):
            standing = Standing(
                subject_of(fault.key), "failed" if fault.is_conclusive else "waiting", "misses the pods"
            )
            standings.append(self._explained(standing, fault))
        return standings

    def _choose(self) -> list[Key]:
        namespace = self._request.namespace
        keys = [key_of(kind, namespace, name) for kind, name in self._request.targets] or self._included()
        self._insist_on_seeing(kind for key in keys for kind in _kinds_for(key))
        if any(kind_of(key) == ROLLOUT and not self._cluster.is_listed(key) for key in keys):
            raise DetectorError(f"cannot list {ROLLOUT} in namespace {namespace}: it is not installed, or not granted")
        if missing := [title(key) for key in keys if self._cluster.state(key, Object) is None]:
            raise DetectorError(f"there is no {words.listed(missing)}")
        return list(dict.fromkeys(keys))

    def _included(self) -> list[Key]:
        """Returns the workloads that have the labels, or are of the release."""
        request, cluster = self._request, self._cluster
        # A kind that cannot be listed may hold the very workload that is broken.
        self._insist_on_seeing(kind.kind for kind in _SELECTABLE)
        kinds = (*(kind.kind for kind in _SELECTABLE), ROLLOUT)
        states = (cluster.state(key, Object) for kind in kinds for key in cluster.keys_of_kind(kind, request.namespace))
        keys = [key_for(each) for each in states if each and request.includes(each) and _is_released(each)]
        if not keys:
            wanted = (
                f"is of Helm release {request.release}" if request.release else f"has the labels {request.selector}"
            )
            raise DetectorError(f"no workload in namespace {request.namespace} {wanted}")
        return keys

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
        if not isinstance(target, Workload | Pod | CustomResource):
            return Standing(subject, "failed", "deleted", "Deleted", f"{title(key)} has been deleted")
        rollout = rollout_of(self._cluster, target)
        if rollout.has_ended:
            return Standing(subject, "ready", rollout.progress)
        evidence = evidence_on(self._engine, rollout, self._request.startup, self._began)
        if evidence and evidence[0].is_conclusive:
            self._engine.finish()  # or the incident of a large workload could be some seconds behind
            failure = self._explained(Standing(subject, "failed", rollout.progress), evidence[0])
            return structs.replace(failure, undo=failure.undo or self._way_back(key))
        if obstacle := on_pod_in_the_way(self._engine, rollout, self._began):
            return self._stuck(rollout, obstacle)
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

    def _stuck(self, rollout: Rollout, obstacle: Evidence) -> Standing:
        name = subject_of(obstacle.key).name
        return Standing(
            subject_of(rollout.key),
            "failed",
            rollout.progress,
            "Stuck",
            f"{title(rollout.key)} replaces no pod until {name}, of an earlier revision, is ready or has been deleted",
            cause=words.sentence(finding_text.summary(title(obstacle.key), obstacle.finding)),
            next_step=words.in_context(self._next_step(obstacle), self._context),
        )

    def _next_step(self, evidence: Evidence) -> str:
        describe = words.kubectl("describe", _reference(evidence.key), namespace=self._request.namespace)
        return evidence.finding.next_step or describe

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
        return max((before[1] + self._request.stable, *_first_liveness_verdicts(self._cluster, rollout)))

    def _explained(self, standing: Standing, evidence: Evidence) -> Standing:
        """Returns the standing with what is wrong, from the finding, and why and what changed, from its incident."""
        finding = evidence.finding
        standing = structs.replace(
            standing,
            reason=evidence.alertname,
            summary=finding_text.summary(title(evidence.key), finding),
            cause=finding_text.beyond_summary(finding),
            next_step=words.in_context(self._next_step(evidence), self._context),
        )
        if (incident := self._incident_of(evidence)) is None:
            return standing
        if incident.root != subject_of(evidence.subject):
            standing = structs.replace(standing, cause=_with_doubt(incident), chain=incident.chain)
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


def _with_doubt(incident: Incident) -> str:
    return incident.probable_cause if incident.confident else f"{incident.probable_cause} {incident.certainty}"


def _kinds_for(key: Key) -> tuple[str, ...]:
    return kind_of(key), *NEEDS[kind_of(key)]


def _is_released(workload: Object) -> bool:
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
    if isinstance(target, CustomResource) and target.health and target.health.state is State.FAILING:
        return "ResourceNotReady", words.because(f"{name} reports {target.health.sign}", target.health.message)
    if isinstance(target, Pod) and target.phase == "Failed":
        return "PodFailed", words.because(f"{name} has failed, and is not restarted", target.message)
    return None


def _first_liveness_verdicts(cluster: Cluster, rollout: Rollout) -> Iterable[float]:
    """Yields when each liveness probe will have run twice. Until then, a pod with a wrong one looks perfectly well."""
    for pod in rollout.pods:
        template = template_of(cluster, key_for(pod))
        for container in pod.containers:
            spec = template.container(container.name) if template else None
            probe = spec.probe("liveness") if spec else None
            if probe is not None and container.started is not None:
                wait = probe.initial_delay + 2 * probe.period + probe.timeout + _EVENT_DELAY
                if wait <= _LONGEST_PROBE_WAIT:
                    yield container.started + wait
