"""A list of events as a whole: whom its rows are about, their order in time, and what they say of the paste's date."""

import hashlib
import re

from detector.observations.credentials import masked
from detector.observations.facts import CronJob, Event, Node, Pod, Reference, State
from detector.readers.snapshot.ages import age_of, is_relative

_ASSIGNED = re.compile(r"Successfully assigned (?:(?P<namespace>[^\s/]+)/)?(?P<name>\S+) to ")
_IN_POD = re.compile(r" in pod (?P<name>[a-z0-9.-]+)_(?P<namespace>[a-z0-9-]+)\(")
_NODE_STATUS = re.compile(r"Node (\S+) status is now")
_OF_A_NODE = re.compile(r"Node[A-Z]\w+|ImageGCFailed|ContainerGCFailed|FreeDiskSpaceFailed|EvictionThresholdMet")
_KINDS_BY_SOURCE = {
    "replicaset-controller": "ReplicaSet",
    "deployment-controller": "Deployment",
    "statefulset-controller": "StatefulSet",
    "daemonset-controller": "DaemonSet",
    "job-controller": "Job",
    "cronjob-controller": "CronJob",
    "horizontal-pod-autoscaler": "HorizontalPodAutoscaler",
    "persistentvolume-controller": "PersistentVolumeClaim",
    "service-controller": "Service",
}
_NUDGE = 0.01  # seconds, over a whole list
_EVENT_LIFETIME = 3600


def subject_named_in(events: list[Event]) -> Reference | None:
    """Returns the object of events that were pasted without the description above them.

    Some messages name their object.
    """
    for event in events:
        if named := _ASSIGNED.match(event.message) or _IN_POD.search(event.message):
            return Reference("Pod", named["name"], named["namespace"] or "")
        if named := _NODE_STATUS.match(event.message):
            return Reference("Node", named[1])
    return None


def kind_reported_on(events: list[Event]) -> str:
    for event in events:
        is_told_to_a_pod = event.message == "Node is not ready"
        if _OF_A_NODE.match(event.reason) and not is_told_to_a_pod:
            return "Node"
        if kind := _KINDS_BY_SOURCE.get(event.source):
            return kind
    return "Pod"


def name_events(events: list[Event]) -> None:
    """Gives each event a name, which rows do not show.

    The same event in a table and in a description gets the same one, and so counts once.

    Their ages differ by the time between the two commands. So rows that are alike are numbered in their order.
    """
    ages: dict[str, dict[float | None, int]] = {}
    for event in events:
        # Masked, or the name, being a hash, could confirm a guess at a password.
        first_line = " ".join(masked(event.message).partition("\n")[0].split())
        identity = f"{event.about.kind.lower()}/{event.about.name}/{event.reason}/{first_line}"
        alike = ages.setdefault(identity, {})
        position = alike.setdefault(event.last, len(alike)) if event.count == 1 else 0
        event.name = hashlib.blake2s(f"{identity}/{position}".encode(errors="replace"), digest_size=8).hexdigest()


def put_in_order(events: list[Event]) -> None:
    """Dates the events that have no age, and orders those with the same, since rows are oldest first."""
    next_began = None
    for index, event in reversed(list(enumerate(events))):
        if event.last is None:
            event.first = event.last = next_began
        next_began = min(filter(None, (next_began, event.first)), default=None)
        if event.first is not None and event.last is not None and is_relative(event.last):
            nudge = _NUDGE * (index - len(events)) / len(events)
            event.first += nudge
            event.last += nudge


def moment_implied(state: State, events: list[Event]) -> float | None:
    """Returns the earliest moment at which a description can have been printed.

    A description has dates and its events have ages. Where one cannot precede the other, that dates the paste.
    """
    moments = [_moment_by_event(state, event) for event in events]
    if isinstance(state, CronJob):
        moments.append(_moment_by_hung_run(state, events))
    return max(filter(None, moments), default=None)


def _moment_by_event(state: State, event: Event) -> float | None:
    if event.first is None or event.last is None or not is_relative(event.first):
        return None
    if isinstance(state, Pod):
        return _moment_by_pod(state, event, event.first, event.last)
    if isinstance(state, Node):
        return _moment_by_node(state, event, event.last)
    return state.created + age_of(event.first) if state.created else None


def _moment_by_hung_run(cron_job: CronJob, events: list[Event]) -> float | None:
    """Dates the paste by the first run of a CronJob that was held back.

    With no run started since, that came after the last run that was scheduled.
    """
    if cron_job.last_scheduled is None or any(event.reason == "SuccessfulCreate" for event in events):
        return None
    ages = [event.first for event in events if event.reason == "JobAlreadyActive" and event.first]
    return cron_job.last_scheduled + age_of(min(ages)) if ages and is_relative(min(ages)) else None


def _moment_by_pod(pod: Pod, event: Event, first: float, last: float) -> float | None:
    is_static = bool(pod.manifest_hash) or (pod.owner is not None and pod.owner.kind == "Node")
    if is_static:  # its events outlive its start time, but no probe fails before a container has started
        starts = [container.started for container in pod.containers if container.started and not container.restarts]
        return min(starts) + age_of(last) if starts and event.reason == "Unhealthy" else None
    is_after_start = event.source == "kubelet" or event.reason == "Scheduled"
    return pod.scheduled + age_of(first) if pod.scheduled and is_after_start else None


def _moment_by_node(node: Node, event: Event, last: float) -> float | None:
    """Dates the paste by a node's NodeNotReady event, which has the time of its `Ready` condition."""
    ready = node.condition("Ready")
    if ready is None or ready.since is None or ready.status == "True":
        return None
    is_that_change = event.reason == "NodeNotReady" and event.count == 1 and age_of(last) < _EVENT_LIFETIME
    return ready.since + age_of(last) if is_that_change else None
