"""Counts the pods that kubelets refuse and that the scheduler preempts. They soon go, so their owners count."""

import re
from collections.abc import Callable

from detector.engine.base.keys import Key, key_of, reference_key
from detector.engine.model import displacement
from detector.engine.model.cluster import Cluster
from detector.engine.model.object_state import ObjectState
from detector.engine.model.signal_names import Mark, SignalName
from detector.observations.facts import Event, Pod

# The reasons of the kubelet's admission, besides `OutOf<resource>`. Under node pressure it says `Evicted`.
_REFUSALS = frozenset(
    {"NodeAffinity", "NodeName", "NodePorts", "TaintToleration", "InvalidNodeInfo", "VolumeAttachmentLimitExceeded"}
    | {"UnexpectedAdmissionError", "TopologyAffinityError", "SMTAlignmentError", "SysctlForbidden", "AppArmor"}
    | {"PodOSNotSupported", "PodOSSelectorNodeLabelDoesNotMatch"}
)
_OTHER_RULES_REASONS = frozenset({"Evicted", "Preempting", "NodeShutdown", "Shutdown", "Terminated"})
_LOST = frozenset({"Unknown", "ContainerStatusUnknown"})
_SAME_PREEMPTION = 120.0  # seconds; where only events tell, a StatefulSet's pod is back under its name after that
_PREEMPTOR = re.compile(r"\bby ([a-z0-9-]+)/([a-z0-9.-]+) on node")  # until Kubernetes 1.25; later, `related` has it


def is_refusal(reason: str, message: str = "") -> bool:
    if reason in _OTHER_RULES_REASONS:
        return False
    return reason.startswith("OutOf") or reason in _REFUSALS or message.startswith("Pod was rejected")


def is_lost(pod: Pod) -> bool:
    """Returns whether the kubelet cannot say what became of the pod's containers."""
    if pod.terminating or pod.disruption or pod.reason in _OTHER_RULES_REASONS:
        return False
    if pod.phase == "Unknown":
        return True
    for container in pod.containers:
        if container.state == "terminated" and container.exit and container.exit.reason in _LOST:
            return True
    return False


def note_failure(
    cluster: Cluster, key: Key, known: ObjectState, pod: Pod, was_known: bool, changed: Callable[[Key], None]
) -> None:
    """Counts a failed pod whose state shows that it was rejected or lost.

    A pod that is lost but not failed is left out: after a reboot, every pod of the node is so for a while.
    """
    if is_refusal(pod.reason, pod.message):
        time, why = pod.scheduled or pod.created, f"{pod.reason}: {pod.message}".removesuffix(": ")
    elif is_lost(pod):
        time, why = pod.ready_changed or pod.created, "its containers' state is Unknown"
    else:
        return
    if was_known or time is None:
        time = known.seen
    _count_rejection(cluster, key, known, min(time, known.seen), why, changed)


def note_event(cluster: Cluster, event: Event, key: Key, time: float, changed: Callable[[Key], None]) -> None:
    """Counts a pod whose event shows that it was rejected or preempted.

    `key` is that of the pod that the event is about.
    """
    if event.reason == "Preempted":
        _count_preemption(cluster, event, key, time, changed)
    elif event.warning and is_refusal(event.reason) and not _state_will_tell(cluster, key):
        _count_rejection(cluster, key, cluster.edit(key), time, f"{event.reason}: {event.message}", changed)


def _state_will_tell(cluster: Cluster, key: Key) -> bool:
    known = cluster.objects.get(key)
    return known is not None and known.state is not None


def _count_rejection(
    cluster: Cluster, key: Key, known: ObjectState, time: float, why: str, changed: Callable[[Key], None]
) -> None:
    if known.signal(SignalName.REJECTED) is not None or known.mark(Mark.REJECTED) is not None:
        return
    known.set_mark(Mark.REJECTED.value, time)
    known.note(SignalName.REJECTED.value, time, why)
    changed(key)
    owner = cluster.top_owner(key)
    if owner != key:
        cluster.edit(owner).note(SignalName.PODS_REJECTED.value, time, why, key)
        changed(owner)


def _count_preemption(cluster: Cluster, event: Event, key: Key, time: float, changed: Callable[[Key], None]) -> None:
    victim = cluster.edit(key)
    counted = victim.mark(Mark.VICTIM)
    is_placeholder = isinstance(victim.state, Pod) and victim.state.priority < 0
    preemptor = _preemptor(event)
    culprit = cluster.top_owner(preemptor) if preemptor else cluster.key
    owner = cluster.top_owner(key)
    changed(key)
    # A second event, from another attempt of the scheduler, is of the same pod. A new pod of its name has no mark.
    is_counted = counted is not None and (victim.state is not None or abs(time - counted) < _SAME_PREEMPTION)
    if is_counted or is_placeholder or culprit == owner:
        return
    victim.set_mark(Mark.VICTIM.value, time)
    cluster.edit(culprit).note(SignalName.PREEMPTING.value, time, event.message, key)
    if displacement.costs_availability(cluster, key):
        cluster.edit(culprit).note(SignalName.PREEMPTING_AT_A_COST.value, time)
    changed(culprit)
    cluster.edit(owner).note(SignalName.PREEMPTED_BY.value, time, related=culprit)
    changed(owner)


def _preemptor(event: Event) -> Key | None:
    if event.related is not None:
        return reference_key(event.related, event.namespace)
    named = _PREEMPTOR.search(event.message)
    return key_of("Pod", named[1], named[2]) if named else None
