"""How each revision of a workload fared. The verdict is kept on the revision, so it goes when history drops that."""

from enum import StrEnum
from typing import NamedTuple

from detector.config.values import HOUR, MINUTE
from detector.engine.base.keys import Key, key_of, kind_of
from detector.engine.model.cluster import Cluster
from detector.engine.model.object_state import ObjectState
from detector.observations.facts import Container, ControllerRevision, Pod, PodTemplate, ReplicaSet
from detector.observations.facts.pods import ORDINARY_WAITS

REVISION_LABEL = "controller-revision-hash"
_RESTARTED_AT = "kubectl.kubernetes.io/restartedAt"
_STAYED_READY = 10.0  # as `verify` asks; a container with no probe is ready for a moment before it crashes
_TO_START = MINUTE  # a pod that has been unready for less is no evidence either way
_JUST_RESTARTED = 10 * MINUTE  # the kubelet forgets a crash after this long
_KEEPS_RESTARTING = HOUR  # for a container that has restarted more than once, as one with a leak does


class RevisionMark(StrEnum):
    """What is remembered of revisions. The values are stored in checkpoints, and never change."""

    WELL = "revision-well"  # when its pods were last evaluated, if they were well
    FAILING = "revision-failing"  # likewise, if they were not
    RENUMBERED = "revision-renumbered"  # when a rollback last made it the current one
    REANNOTATED = "template-reannotated"  # on a workload: when an annotation of its pod template last changed


class Revision(NamedTuple):
    key: Key
    number: int
    known: ObjectState
    pods: list[Pod]
    template: PodTemplate | None  # a ControllerRevision's is not read

    @property
    def released(self) -> float:
        """Returns when this last became the current revision."""
        created = self.known.state.created if self.known.state else None
        return self.known.mark(RevisionMark.RENUMBERED) or created or 0.0


def revisions_of(cluster: Cluster, workload: Key) -> list[Revision]:
    """Returns the revisions that the workload's history still has, the current one last."""
    found = []
    if kind_of(workload) == "Deployment":
        for replica_set in cluster.owned(workload, ReplicaSet):
            key = key_of(replica_set.kind, replica_set.namespace, replica_set.name)
            known, pods = cluster.objects.rows[key], cluster.owned(key, Pod)
            found.append(Revision(key, replica_set.revision or 0, known, pods, replica_set.template))
    else:
        by_label: dict[str, list[Pod]] = {}
        for pod in cluster.owned(workload, Pod):
            by_label.setdefault((pod.labels or {}).get(REVISION_LABEL, ""), []).append(pod)
        for each in cluster.owned(workload, ControllerRevision):
            key = key_of(each.kind, each.namespace, each.name)
            # A StatefulSet's pods are labelled with the revision's whole name, and a DaemonSet's with only its hash.
            pods = by_label.get(each.name) or by_label.get(each.name.rpartition("-")[2], [])
            found.append(Revision(key, each.revision, cluster.objects.rows[key], pods, None))
    return sorted((each for each in found if each.number), key=lambda each: each.number)


def evaluate_revisions(cluster: Cluster, workload: Key) -> None:
    """Notes how each revision's pods are faring. Call it before a rollout takes those pods away."""
    for revision in revisions_of(cluster, workload):
        if verdict := verdict_on(revision, cluster.now):
            known = cluster.edit(revision.key)
            for mark in (RevisionMark.WELL, RevisionMark.FAILING):
                known.set_mark(mark, cluster.now if mark is verdict else None)


def note_annotations(workload: ObjectState, before: PodTemplate | None, after: PodTemplate | None) -> None:
    if differ_in_annotations(before, after):
        workload.set_mark(RevisionMark.REANNOTATED, workload.seen)


def differ_in_annotations(one: PodTemplate | None, other: PodTemplate | None) -> bool:
    """Returns whether two templates do, apart from the annotation that `kubectl rollout restart` sets."""
    if one is None or other is None:
        return False
    if one.key_id != other.key_id:  # every digest differs, and that says nothing
        one, other = one.without_values(), other.without_values()
    return any(name != _RESTARTED_AT for name, _ in one.annotations.items() ^ other.annotations.items())


def verdict_on(revision: Revision, now: float) -> RevisionMark | None:
    """Returns what the revision's pods show at present, or None if they show nothing."""
    if any(_has_fault(pod, now) for pod in revision.pods):
        return RevisionMark.FAILING
    # Among more pods that are well, one that is merely unready tells of its node, and not of the revision.
    well = sum(is_well(pod, now) for pod in revision.pods)
    overdue = sum(_is_overdue(pod, now) for pod in revision.pods)
    if well > overdue:
        return RevisionMark.WELL
    return RevisionMark.FAILING if overdue else None


def is_well(pod: Pod, now: float) -> bool:
    if not pod.ready or _has_fault(pod, now):
        return False
    return now - (pod.ready_changed or pod.created or now) >= _STAYED_READY


def _is_overdue(pod: Pod, now: float) -> bool:
    if pod.ready or pod.terminating or pod.phase in ("Failed", "Succeeded"):
        return False
    return now - (pod.ready_changed or pod.created or now) >= _TO_START


def _has_fault(pod: Pod, now: float) -> bool:
    if pod.phase in ("Failed", "Succeeded"):  # an evicted pod can lie about for days
        return False
    return any(_is_faulty(container, now) for container in pod.containers)


def _is_faulty(container: Container, now: float) -> bool:
    if container.state == "waiting" and container.reason not in ORDINARY_WAITS:
        return True
    if not container.restarts or container.exit is None or container.exit.finished is None:
        return False
    if container.init and container.exit.code == 0:  # it got through in the end
        return False
    return now - container.exit.finished < (_JUST_RESTARTED if container.restarts == 1 else _KEEPS_RESTARTING)
