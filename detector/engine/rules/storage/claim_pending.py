import re
from typing import NamedTuple

from detector.config.values import MINUTE
from detector.engine.base import words
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Awaited, Finding, Suspect, Wait
from detector.engine.base.keys import key_of
from detector.engine.evaluation.evidence import Repeating
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.model import volume_work
from detector.engine.model.relations import CLAIM
from detector.engine.model.signal_names import SignalName
from detector.engine.rules.storage._volumes import nearest_volume
from detector.observations.facts import PersistentVolumeClaim, Pod, StorageClass

_NO_PROVISIONER = "kubernetes.io/no-provisioner"
_USUAL_PROVISIONING = 10.0  # until then it is not even pending, or every new claim would show as such
_HANDOVER = 30.0  # a populator's helper claim is lost for a moment, before it is deleted
_CLASS_IN_ERROR = re.compile(r'storageclass(?:\.storage\.k8s\.io)? "([\w.-]+)"', re.IGNORECASE)
_IN_EVENTS = Repeating(
    (SignalName.PROVISIONING_FAILED, SignalName.NO_VOLUME_FITS, SignalName.PROVISIONER_ASKED),
    ended_by=(SignalName.PROVISIONED,),
)


class _Why(NamedTuple):
    """Why a claim is unbound."""

    quote: str = ""  # what the cluster says
    reason: str = ""  # what we can add


@rule(
    PersistentVolumeClaim,
    name="ClaimPending",
    failure_mode=FailureMode.UNBOUND,
    fires="a claim is unbound for {after}, or lost for 30s; it says why, as far as the input shows",
    quiet="`WaitForFirstConsumer` with no pod, or with one that cannot be scheduled for another reason; "
    "for up to 2h, a volume that a populator, a restore or its provisioner is at work on",
    after=5 * MINUTE,
    waives_wait=True,
)
def check(context: RuleContext) -> Finding | None:
    if isinstance(context.state, PersistentVolumeClaim):
        return _in_state(context, context.state)
    return _in_events(context) if context.has_only_events else None


def _in_events(context: RuleContext) -> Finding | None:
    refusal, known = _IN_EVENTS(context), context.object
    if refusal is None:
        return None
    # Any claim may be told once that it has to wait, and again and again while its volume is being made.
    is_only_waiting = refusal.proved == refusal.since or context.ongoing(known.signal(SignalName.PROVISIONING_PROGRESS))
    if is_only_waiting and not known.signal(SignalName.PROVISIONING_FAILED):
        return None
    named = _CLASS_IN_ERROR.search(refusal.message)
    suspects = (Suspect(key_of(StorageClass.kind, "", named[1]), "asks for", "shared"),) if named else ()
    finding = refusal.finding("is not bound", suspects=suspects)
    finding.subject = context.key
    return finding


def _in_state(context: RuleContext, claim: PersistentVolumeClaim) -> Finding | None:
    if claim.deleting is not None:
        return None
    if claim.phase == "Lost":
        return _lost(context, claim)
    if claim.phase != "Pending":
        return None
    class_key = key_of(StorageClass.kind, "", claim.storage_class or "")
    storage_class = context.cluster.state(class_key, StorageClass)
    since = claim.created
    consumers: list[Pod] = []
    if _waits_for_a_pod(context, storage_class):
        consumers = [pod for pod in context.cluster.sources(Pod, CLAIM, context.key) if _is_held_up_by(claim, pod)]
        if not consumers:
            return None
        since = max(since or 0.0, min(map(_waiting_since, consumers))) or None
    if since is not None and context.is_before(since + min(_USUAL_PROVISIONING, context.limits.after)):
        return None
    suspects = (Suspect(class_key, "asks for", "shared"),) if _lacks_class(context, claim) else ()
    why = _bypassed_scheduler(claim, consumers) or _why(context, claim, storage_class)
    finding = Finding("is not bound", since, reason=why.reason, quote=why.quote, suspects=suspects, subject=context.key)
    if since is not None and not context.was_ready_to_fire:
        helpers = context.shared(volume_work.helper_claims) if claim.data_source else {}
        if until := volume_work.at_work_until(context.cluster, context.key, helpers, since):
            finding.wait = Wait(Awaited.DATA, context.key, until)
    return finding


def _lost(context: RuleContext, claim: PersistentVolumeClaim) -> Finding | None:
    if volume_work.has_handed_over(context.cluster, claim):
        return None
    context.waive_wait()
    since = context.onset(seen=context.last_change)
    reason = f"its volume {claim.volume} is gone, or is bound to another claim"
    return Finding("is lost", since, reason=reason, not_before=since + _HANDOVER if since else 0.0, subject=context.key)


def _waits_for_a_pod(context: RuleContext, storage_class: StorageClass | None) -> bool:
    if storage_class is not None:
        return storage_class.binding_mode == "WaitForFirstConsumer"
    return context.object.signal(SignalName.WAITS_FOR_POD) is not None


def _is_held_up_by(claim: PersistentVolumeClaim, pod: Pod) -> bool:
    if pod.terminating:
        return False
    if pod.node:
        return pod.phase == "Pending"
    # The scheduler has chosen a node and waits for the volume, or has found no node for want of one.
    return bool(claim.selected_node) or (pod.unscheduled is not None and "volume" in pod.unscheduled.message.lower())


def _waiting_since(pod: Pod) -> float:
    """Returns since when the pod has waited for its claim.

    The news of a pod's node may come a moment before that of its claim's volume, however long it had waited.
    """
    return (pod.scheduled if pod.node else None) or pod.created or 0.0


def _bypassed_scheduler(claim: PersistentVolumeClaim, consumers: list[Pod]) -> _Why | None:
    """Returns the reason if the claim's pods have their nodes without the scheduler.

    The scheduler gives a pod its node only once its claims are bound.
    """
    if not consumers or claim.selected_node or not all(pod.node for pod in consumers):
        return None
    pod = consumers[0].name
    return _Why(reason=f"pod {pod} sets nodeName, so the scheduler, which starts the binding, never sees it")


def _lacks_class(context: RuleContext, claim: PersistentVolumeClaim) -> bool:
    if not claim.storage_class:
        return False
    return context.cluster.is_missing(key_of(StorageClass.kind, "", claim.storage_class))


def _why(context: RuleContext, claim: PersistentVolumeClaim, storage_class: StorageClass | None) -> _Why:
    provisioner = claim.provisioner or (storage_class.provisioner if storage_class else "")
    if provisioner not in ("", _NO_PROVISIONER) or context.object.signal(SignalName.PROVISIONER_ASKED):
        return _why_none_is_made(context, claim, provisioner)
    return _why_none_fits(context, claim)


def _why_none_is_made(context: RuleContext, claim: PersistentVolumeClaim, provisioner: str) -> _Why:
    """Returns why the claim's provisioner, whose name may be unknown, has made no volume."""
    known = context.object
    if said := known.signal(SignalName.PROVISIONING_FAILED) or known.signal(SignalName.PROVISIONING_PROGRESS):
        return _Why(quote=said.message)
    if claim.data_source:
        return _Why(reason=f"it has not been filled from {claim.data_source}")
    if known.signal(SignalName.PROVISIONING):
        return _Why(reason="its provisioner has begun, and has not finished")
    whose = f"provisioner {provisioner}" if provisioner else "its provisioner"
    return _Why(reason=f"{whose} has not answered")


def _why_none_fits(context: RuleContext, claim: PersistentVolumeClaim) -> _Why:
    """Returns why no existing volume fits a claim that has no provisioner. A class need not exist for one to fit."""
    nearest = nearest_volume(context.cluster, claim)
    if nearest is not None and nearest.is_taken and _lacks_class(context, claim):  # that class had made it, for another
        nearest = None
    difference = nearest.text if nearest else ""
    if nearest is not None and nearest.is_of_its_class:
        return _Why(reason=difference)
    if _lacks_class(context, claim):
        return _Why(reason=words.clauses(f"StorageClass {claim.storage_class} does not exist", difference))
    said = context.object.signal(SignalName.PROVISIONING_FAILED) or context.object.signal(SignalName.NO_VOLUME_FITS)
    return _Why(said.message if said else "", difference)
