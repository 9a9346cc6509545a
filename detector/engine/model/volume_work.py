"""Whether something is at work on a claim's volume or a pod's data: a provisioner, a populator or a restore."""

import re

from detector.config.values import HOUR, MINUTE
from detector.engine.base.keys import Key, key_of
from detector.engine.model.cluster import Cluster
from detector.engine.model.object_state import ObjectState
from detector.engine.model.relations import OWNER
from detector.engine.model.signal_names import SignalName
from detector.observations.facts import PersistentVolume, PersistentVolumeClaim, Pod
from detector.observations.health import vocabulary

LONGEST_COPY = 2 * HOUR  # some hundreds of gigabytes
_LONGEST_ATTEMPT = 20 * MINUTE  # a cloud takes ten to make a file server
_TIMED_OUT = re.compile("DeadlineExceeded|deadline exceeded")  # the call has, and the work may go on
_UID_LENGTH = 36

Helpers = dict[str, PersistentVolumeClaim]


def helper_claims(cluster: Cluster) -> Helpers:
    """Returns the claims that populators fill for others, by the other's UID, in which they end their names.

    Such a claim may be in any namespace.
    """
    claims = (claim for claim in cluster.all(PersistentVolumeClaim) if len(claim.name) > _UID_LENGTH)
    return {claim.name[-_UID_LENGTH:]: claim for claim in claims}


def at_work_until(cluster: Cluster, key: Key, helpers: Helpers, since: float) -> float:
    """Returns until when work on its volume explains a claim that has waited from `since`, or zero if there is none."""
    known = cluster.get(key)
    claim = known.state if known else None
    if known is None or not isinstance(claim, PersistentVolumeClaim) or claim.phase != "Pending":
        return 0.0
    if _is_being_filled(cluster, key, claim, helpers) or any(
        _is_of_a_restore(term.key) for term in claim.selector or ()
    ):
        return since + LONGEST_COPY
    return _provisioning_until(known, since)


def _is_being_filled(cluster: Cluster, key: Key, claim: PersistentVolumeClaim, helpers: Helpers) -> bool:
    """Returns whether a populator has a helper claim for it. What fills that has pods, whose failure alerts."""
    if not claim.data_source:
        return False
    return claim.uid in helpers or bool(cluster.source_keys(PersistentVolumeClaim, OWNER, key))


def _provisioning_until(known: ObjectState, since: float) -> float:
    failure = known.signal(SignalName.PROVISIONING_FAILED)
    if progress := known.signal(SignalName.PROVISIONING_PROGRESS):
        if failure is None or failure.until < progress.last or _TIMED_OUT.search(failure.message):
            return min(progress.until, since + LONGEST_COPY)
    attempt = known.signal(SignalName.PROVISIONING)
    return min(attempt.until, since + _LONGEST_ATTEMPT) if attempt and failure is None else 0.0


def has_handed_over(cluster: Cluster, lost: PersistentVolumeClaim) -> bool:
    """Returns whether a lost claim is a populator's helper, whose volume has gone to the claim that it was for."""
    volume = cluster.state(key_of(PersistentVolume.kind, "", lost.volume), PersistentVolume)
    if volume is None or volume.claim is None:
        return False
    is_its_owner = lost.owner is not None and (lost.owner.kind, lost.owner.name) == (lost.kind, volume.claim.name)
    return is_its_owner or (bool(volume.claim.uid) and lost.name.endswith(volume.claim.uid))


def is_being_restored(pod: Pod) -> bool:
    """Returns whether a restore has made the pod, and holds it in an init container until its data is back."""
    holding = [each for each in pod.containers if each.init and not each.sidecar and each.state == "running"]
    if not holding or holding[0].restarts:
        return False
    waits_for_one = {"restore", "wait"} <= set(vocabulary.words(holding[0].name))
    return waits_for_one or any(map(_is_of_a_restore, pod.labels or ()))


def _is_of_a_restore(label: str) -> bool:
    return "restore" in vocabulary.words(label)
