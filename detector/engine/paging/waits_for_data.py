"""The waits of a pod for its data: a volume that is being made or filled, and a restore."""

from detector.config.values import MINUTE
from detector.engine.base.findings import Awaited, Wait
from detector.engine.base.keys import key_of
from detector.engine.model import volume_work
from detector.engine.paging.delay import Delay, glance
from detector.observations.facts import PersistentVolumeClaim

_TO_FOLLOW = MINUTE  # from the end of the work until the scheduler or the kubelet has taken the next step


def filled_volume(delay: Delay) -> Wait | None:
    """Waits for the pod's unbound claims, if something is at work on each of them."""
    pod, cluster = delay.pod, delay.context.cluster
    if pod is None or pod.node:
        return None
    waits = []
    for name in pod.claims:
        key = key_of(PersistentVolumeClaim.kind, pod.namespace, name)
        claim = cluster.state(key, PersistentVolumeClaim)
        if claim is None or claim.phase != "Bound":
            helpers = glance(delay.context, volume_work.helper_claims) if claim and claim.data_source else {}
            waits.append(Wait(Awaited.DATA, key, volume_work.at_work_until(cluster, key, helpers, delay.since)))
    if not waits:
        return _just_ended(delay)
    soonest = min(waits, key=lambda wait: wait.until)
    return soonest if soonest.until else None


def restore(delay: Delay) -> Wait | None:
    """Waits for a backup tool to put the pod's data back."""
    if delay.pod is None or not volume_work.is_being_restored(delay.pod):
        return None
    return Wait(Awaited.DATA, delay.key, delay.since + volume_work.LONGEST_COPY)


def _just_ended(delay: Delay) -> Wait | None:
    previous = delay.context.previous.wait if delay.context.previous else None
    if previous is None or previous.awaited is not Awaited.DATA:
        return None
    return Wait(Awaited.DATA, previous.on, min(previous.until, delay.context.now + _TO_FOLLOW))
