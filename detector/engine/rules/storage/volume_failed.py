from detector.config.values import MINUTE
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Finding
from detector.engine.base.keys import key_of
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.model.signal_names import SignalName
from detector.engine.rules._messages import find_culprit
from detector.observations.facts import PersistentVolume, PersistentVolumeClaim, VolumeAttachment
from detector.observations.quantities import quantity

# A cloud's disk takes minutes to detach from its last node, and fails to attach or be deleted until then.
_KEEPS_FAILING = 5 * MINUTE
_NEVER_ANSWERED = 10 * MINUTE
_RESIZE_ERRORS = ("ControllerResizeError", "NodeResizeError", "ModifyVolumeError")


@rule(
    PersistentVolume,
    PersistentVolumeClaim,
    VolumeAttachment,
    name="VolumeFailed",
    failure_mode=FailureMode.VOLUME_FAILED,
    fires="a volume is `Failed` for {after}; or attaching, detaching, resizing or deleting one keeps failing for 5m",
    quiet="`Released` under `Retain`; a short multi-attach error while a pod moves; a resize that waits for a pod",
    after=30,
    stock={"kubernetes": "KubePersistentVolumeErrors"},
)
def check(context: RuleContext) -> Finding | None:
    state = context.state
    if isinstance(state, PersistentVolume):
        return _volume(context, state)
    if isinstance(state, PersistentVolumeClaim):
        return _resize(context, state)
    if isinstance(state, VolumeAttachment):
        return _attachment(context, state)
    return None


def _volume(context: RuleContext, volume: PersistentVolume) -> Finding | None:
    if volume.phase == "Failed":
        since = context.onset(volume.phase_changed, seen=context.last_change)
        return Finding("has failed", since, quote=volume.message or volume.reason, subject=context.key)
    if volume.phase == "Released":  # a CSI driver leaves it so
        return _by_events(context, SignalName.DELETE_FAILED, "cannot be deleted")
    return None


def _resize(context: RuleContext, claim: PersistentVolumeClaim) -> Finding | None:
    for type in _RESIZE_ERRORS:
        if error := claim.when(type):
            problem = "cannot be modified" if type == "ModifyVolumeError" else "cannot be resized"
            return _keeps_failing(context, problem, error.message, context.onset(error.since, seen=context.last_change))
    if claim.resize_status.endswith(("Infeasible", "Failed")):
        return _keeps_failing(
            context, "cannot be resized", claim.resize_status, context.onset(seen=context.last_change)
        )
    requested, capacity = quantity(claim.requested), quantity(claim.capacity)
    if requested is not None and capacity is not None and capacity >= requested:
        return None
    return _by_events(context, SignalName.RESIZE_FAILED, "cannot be resized")


def _attachment(context: RuleContext, attachment: VolumeAttachment) -> Finding | None:
    """Finds a volume that cannot be attached or detached.

    An error holds only the latest attempt, so its time is not the onset.
    """
    if attachment.detach_error:
        problem, error, stated = (
            f"cannot detach it from node {attachment.node}",
            attachment.detach_error,
            attachment.deleting,
        )
    elif attachment.attached is False and attachment.deleting is None:
        problem, error, stated = (
            f"cannot attach it to node {attachment.node}",
            attachment.attach_error,
            attachment.created,
        )
    else:
        return None
    since = context.onset(stated, seen=context.last_change)
    finding = _keeps_failing(context, problem, error, since)
    if not error:
        finding.reason = f"driver {attachment.attacher} has not answered"
        finding.not_before = 0.0 if since is None else since + _NEVER_ANSWERED
    if attachment.volume:
        finding.subject = key_of("PersistentVolume", "", attachment.volume)
    return finding


def _by_events(context: RuleContext, name: SignalName, problem: str) -> Finding | None:
    signal = context.ongoing(context.object.signal(name))
    if signal is None or signal.last - signal.began < _KEEPS_FAILING:
        return None
    finding = _keeps_failing(context, problem, signal.message, signal.began)
    finding.until = signal.until
    return finding


def _keeps_failing(context: RuleContext, problem: str, error: str, since: float | None) -> Finding:
    return Finding(
        problem,
        since,
        quote=error,
        not_before=0.0 if since is None else since + _KEEPS_FAILING,
        suspects=find_culprit(error, context.subject.namespace).suspects,
        subject=context.key,
    )
