"""The waits of a pod for what it needs in order to start: its predecessor's end, its volume, its image, and time."""

import re

from detector.config.values import HOUR, MINUTE
from detector.engine.base.findings import Awaited, Wait
from detector.engine.base.keys import Key, key_of, namespace_of
from detector.engine.evaluation.context import RuleContext
from detector.engine.model.cluster import Cluster
from detector.engine.model.dependencies import template_of
from detector.engine.model.habits import paces
from detector.engine.model.object_state import ObjectState
from detector.engine.model.signal_names import SignalName
from detector.engine.paging import impact
from detector.engine.paging.delay import Delay, glance
from detector.observations.facts import ORDINARY_WAITS, Container, ContainerSpec, PersistentVolumeClaim, Pod

_SAME_OCCASION = MINUTE  # a controller stops one pod and makes the next within this time
_TO_FOLLOW = 15.0  # seconds from a pod's end until its quota, place or disk is free
_LONGEST_GRACE = HOUR
_TO_PROVIDE_A_VOLUME = 3 * MINUTE  # to make a cloud disk, or to move one between nodes
_FORCED_DETACH = 8 * MINUTE  # the controller forces it after six, and then the disk must be attached
_LARGE_PULL = 10 * MINUTE  # some gigabytes
_LONGEST_DECLARED_START = 30 * MINUTE  # a probe that allows more is meant as "no limit"

_HELD_BY_A_NODE = re.compile("Multi-Attach error.*exclusively attached")  # and by no pod
_ATTACHING = re.compile("Multi-Attach error|AttachVolume|unattached volumes")
_UNBOUND = re.compile("unbound immediate PersistentVolumeClaims|VolumeBinding")


def predecessor(delay: Delay) -> Wait | None:
    """Waits for a pod of the same workload to stop, which may hold this one's place or disk."""
    if not delay.lacks_a_node and not _fails_to_mount(delay.known, _ATTACHING):
        return None
    return stopping_pod(delay.context, delay.key, delay.since)


def stopping_pod(context: RuleContext, key: Key, since: float) -> Wait | None:
    """Waits for the last of the object's pods, or its owner's, that began to stop with the trouble or before it."""
    owner = context.cluster.top_owner(key) if key.startswith(("Pod/", "ReplicaSet/")) else key
    stopping = [pod for pod in glance(context, _stopping_pods, owner) if _began_to_stop(pod) <= since + _SAME_OCCASION]
    last = max(stopping, key=lambda pod: pod.deleting or 0.0, default=None)
    if last is None or last.deleting is None:
        earlier = context.previous.wait if context.previous else None
        if earlier is None or earlier.awaited is not Awaited.GRACE_PERIOD:
            return None
        return Wait(earlier.awaited, earlier.on, min(earlier.until, context.now + _TO_FOLLOW))
    until = min(last.deleting + _TO_FOLLOW, since + _LONGEST_GRACE)
    return Wait(Awaited.GRACE_PERIOD, key_of(Pod.kind, last.namespace, last.name), until)


def _stopping_pods(cluster: Cluster, owner: Key) -> list[Pod]:
    return [pod for pod in impact.pods_behind(cluster, owner) if pod.deleting is not None]


def _began_to_stop(pod: Pod) -> float:
    return (pod.deleting or 0.0) - (pod.grace or 0.0)


def _fails_to_mount(known: ObjectState, wording: re.Pattern[str]) -> bool:
    failure = known.signal(SignalName.MOUNT_FAILED)
    is_pending = not isinstance(known.state, Pod) or known.state.phase == "Pending"
    return failure is not None and is_pending and wording.search(failure.message) is not None


def volume(delay: Delay) -> Wait | None:
    """Waits for a claim's volume to be made or attached. A claim that does not exist is not bound by waiting."""
    pod = delay.pod
    if pod is None or not pod.claims:
        return None
    cluster = delay.context.cluster
    claims = [key_of(PersistentVolumeClaim.kind, namespace_of(delay.key), name) for name in pod.claims]
    if not _is_held_by_storage(delay, pod, claims):
        return None
    if any(cluster.is_missing(claim) or _has_no_prospect(cluster, claim) for claim in claims):
        return None
    return Wait(Awaited.VOLUME, claims[0], delay.since + _TO_PROVIDE_A_VOLUME)


def _is_held_by_storage(delay: Delay, pod: Pod, claims: list[Key]) -> bool:
    if pod.node:
        return _fails_to_mount(delay.known, _ATTACHING)
    if pod.unscheduled is not None:
        return _UNBOUND.search(pod.unscheduled.message) is not None
    # The scheduler says nothing while it has a volume made for the node that it has chosen.
    states = (delay.context.cluster.state(claim, PersistentVolumeClaim) for claim in claims)
    return any(claim is not None and claim.phase == "Pending" for claim in states)


def _has_no_prospect(cluster: Cluster, claim: Key) -> bool:
    known = cluster.get(claim)
    return known is not None and known.last(SignalName.PROVISIONING_FAILED, SignalName.NO_VOLUME_FITS) > 0


def forced_detach(delay: Delay) -> Wait | None:
    """Waits for Kubernetes to take a disk from a node that has not let go of it."""
    failure = delay.known.signal(SignalName.MOUNT_FAILED)
    if failure is None or not _fails_to_mount(delay.known, _HELD_BY_A_NODE):
        return _earlier(delay, Awaited.FORCED_DETACH) if _fails_to_mount(delay.known, _ATTACHING) else None
    return Wait(Awaited.FORCED_DETACH, "", min(failure.began, delay.since + _FORCED_DETACH) + _FORCED_DETACH)


def _earlier(delay: Delay, awaited: Awaited) -> Wait | None:
    """Returns the finding's last wait, if it was of this sort. The kubelet's timeouts overwrite the message."""
    previous = delay.context.previous
    return previous.wait if previous and previous.wait and previous.wait.awaited is awaited else None


def pull(delay: Delay) -> Wait | None:
    """Waits for an image that is being pulled, and has not failed to be."""
    pod, known = delay.pod, delay.known
    pulling = known.signal(SignalName.PULLING)
    if pod is None or pulling is None or pulling.last <= known.last(SignalName.PULLED):
        return None
    if pod.phase != "Pending" or known.last(SignalName.PULL_FAILED, SignalName.PULL_BACK_OFF) > 0:
        return None
    if any(each.reason not in ORDINARY_WAITS for each in pod.containers):
        return None
    return Wait(Awaited.PULL, delay.key, min(pulling.last, delay.since + _LARGE_PULL) + _LARGE_PULL)


def declared_start(delay: Delay) -> Wait | None:
    """Waits for as long as the probes of the containers that are starting for the first time allow."""
    pod = delay.pod
    if pod is None or pod.phase != "Running":
        return None
    template = template_of(delay.context.cluster, delay.key)
    unready = [each for each in pod.containers if not each.ready and (each.sidecar or not each.init)]
    ends = [_end_of_start(delay, each, template.container(each.name) if template else None) for each in unready]
    until = min(ends, default=0.0)
    return Wait(Awaited.PROBES, delay.key, min(until, delay.since + _LONGEST_DECLARED_START)) if until else None


def _end_of_start(delay: Delay, container: Container, spec: ContainerSpec | None) -> float:
    """Returns until when the container's probes allow it to start, or zero if it is past starting."""
    if spec is None or container.state != "running" or container.started is None or container.restarts:
        return 0.0
    if delay.since > container.started + _SAME_OCCASION:  # it had been ready, or this trouble is another's
        return 0.0
    startup, readiness = spec.probe("startup"), spec.probe("readiness")
    if delay.known.signal_for(SignalName.READINESS_PROBE_FAILED, container.name):  # which runs once it has started
        return 0.0
    allowed = (startup.allowance if startup else 0.0) + (readiness.initial_delay if readiness else 0.0)
    return container.started + allowed if allowed else 0.0


def usual_start(delay: Delay) -> Wait | None:
    """Waits for as long as the workload's pods usually take, if this one is starting for the first time."""
    pod, cluster = delay.pod, delay.context.cluster
    if pod is None or pod.scheduled is None or not delay.heeds_habits or not _is_in_first_start(pod):
        return None
    usual = cluster.habits.paces.usual_start(cluster.top_owner(delay.key))
    until = min(pod.scheduled + paces.allowance(usual), delay.since + paces.LONGEST)
    return Wait(Awaited.USUAL_START, delay.key, until) if usual else None


def _is_in_first_start(pod: Pod) -> bool:
    if not pod.node or any(each.restarts or each.reason not in ORDINARY_WAITS for each in pod.containers):
        return False
    last_start = max((each.started or 0.0 for each in pod.containers), default=0.0)
    has_been_ready = (pod.ready_changed or 0.0) > max(last_start, pod.scheduled or 0.0) + _SAME_OCCASION
    return not has_been_ready
