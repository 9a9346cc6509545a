from detector.config.values import DAY, MINUTE
from detector.engine.base import words
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Finding
from detector.engine.evaluation.rule import RuleContext, state_rule
from detector.engine.model import planned_maintenance
from detector.engine.rules._mark_families import MarkFamily, read_marks, replace_marks
from detector.engine.rules.control_plane._upgrades import was_control_plane_patched, was_upgrading
from detector.observations.facts import RENEWALS_APART, Lease
from detector.observations.kinds import LEADER_LEASES

_CONTROLLER_MANAGER = "kube-controller-manager"
_CONSEQUENCES = {
    _CONTROLLER_MANAGER: "Nothing replaces pods, updates endpoints, starts Jobs or notices dead nodes.",
    "kube-scheduler": "No new pod gets a node.",
}
# The controller manager writes their statuses, or their endpoints.
_STALE_WITHOUT_IT = ("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job", "CronJob", "Service")
_DEFAULT_DURATION = 15
_RESTART_IN_AN_UPGRADE = 5 * MINUTE  # a single control-plane node has no other candidate meanwhile
_UNUSED = 7 * DAY  # no cluster is left without a leader for so long, so such a Lease is a leftover
_BEFORE_WE_LOOKED = DAY  # how long ago a term is taken to have begun that we did not see begin


@state_rule(
    Lease,
    name="ControlPlaneLeaderMissing",
    failure_mode=FailureMode.NO_LEADER,
    fires="the Lease of the scheduler or the controller manager is {after} past its duration, or changes hands {count} "
    "times within {window}",
    quiet="a managed cluster that shows no such Lease; a Lease that nothing uses any more; an upgrade's hand-over",
    severity="critical",
    after=MINUTE,
    count=4,
    window=30 * MINUTE,
)
def check(context: RuleContext, lease: Lease) -> Finding | None:
    if (lease.namespace, lease.name) not in LEADER_LEASES:
        return None
    handovers = _handovers(context, lease)
    return _leaderless(context, lease) or _unsettled(context, lease, handovers)


def _leaderless(context: RuleContext, lease: Lease) -> Finding | None:
    if lease.renewed is None:
        return None
    expiry = _last_renewal(context, lease.renewed) + (lease.duration or _DEFAULT_DURATION)
    if context.is_before(expiry) or _is_leftover(context, lease, lease.renewed):
        return None
    holder = lease.holder.partition("_")[0]
    who = f"its holder, {holder}, has stopped renewing it" if holder else "no one has taken it up"
    is_upgrading = planned_maintenance.is_upgrading(context.cluster)
    return Finding(
        f"shows that {lease.name} has no leader",
        expiry,
        reason=who,
        remark=_CONSEQUENCES[lease.name],
        next_step=_show_pods(lease),
        not_before=expiry + _RESTART_IN_AN_UPGRADE if is_upgrading else 0.0,
        subject=context.key,
        stale_kinds=_STALE_WITHOUT_IT if lease.name == _CONTROLLER_MANAGER else (),
    )


def _last_renewal(context: RuleContext, by_its_holder: float) -> float:
    """Returns when the Lease was last renewed, by our own clock, as the holder's may be wrong.

    A file has only the holder's.
    """
    known = context.object
    if context.cluster.watch_status.heard is not None:
        return (known.changed or known.first_seen) + RENEWALS_APART
    if known.changed is not None and context.noticed is not None:
        return known.changed
    return by_its_holder


def _is_leftover(context: RuleContext, lease: Lease, renewed: float) -> bool:
    """Whether nothing uses the Lease any more. OpenShift's scheduler has moved its Lease to another namespace."""
    if renewed < context.object.first_seen - _UNUSED:
        return True
    namesakes = (other for other in context.cluster.all(Lease) if other.name == lease.name)
    return any((other.renewed or 0.0) > renewed for other in namesakes)


def _handovers(context: RuleContext, lease: Lease) -> list[float]:
    """Returns the times at which the Lease last changed hands, the latest first."""
    terms = {int(number): time for number, time in read_marks(context, MarkFamily.TERM).items()}
    if not terms or lease.transitions < max(terms):
        terms = {lease.transitions: context.now - max(_BEFORE_WE_LOOKED, context.limits.window)}
    oldest_kept = lease.transitions - context.limits.count + 1
    for number in range(max(max(terms) + 1, oldest_kept), lease.transitions + 1):
        terms[number] = context.now
    terms = {number: time for number, time in terms.items() if number >= oldest_kept}
    replace_marks(context, MarkFamily.TERM, {str(number): time for number, time in terms.items()})
    return sorted(terms.values(), reverse=True)


def _unsettled(context: RuleContext, lease: Lease, handovers: list[float]) -> Finding | None:
    count, window = context.limits.count, context.limits.window
    if len(handovers) < count or handovers[-1] <= handovers[0] - window:
        return None
    around = handovers[-1] - window, handovers[0] + window
    if was_upgrading(context.cluster, *around) or was_control_plane_patched(context.cluster, *around):
        return None
    return Finding(
        "keeps losing its holder",
        context.onset(handovers[-1]),
        reason=f"it has changed hands {count} times within {words.lasting(window)}",
        remark="A leader gives up when it cannot reach the API server or etcd in time, or when it is restarted.",
        next_step=_show_pods(lease),
        happened=handovers[0],
        subject=context.key,
    )


def _show_pods(lease: Lease) -> str:
    return words.kubectl("get", "pods", "-o", "wide", namespace=lease.namespace)
