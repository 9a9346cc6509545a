"""Whether one trouble came at the right time to be the cause of another."""

import math
from typing import NamedTuple

from detector.config.values import DAY, HOUR, MINUTE
from detector.engine.alerts.alert_index import AlertIndex
from detector.engine.alerts.life_cycle import AlertState
from detector.engine.base import effects
from detector.engine.base.failure_modes import FailureMode as Mode
from detector.engine.base.keys import Key, name_of
from detector.engine.model import appliers, displacement
from detector.engine.model.planned_scope import holders
from detector.engine.model.roles import Role, role_of
from detector.observations.facts import CustomResource, Node

LONG_AGO = DAY  # a failure this old is no explanation for a new one
NOTICING = MINUTE  # a node's grace period, 50 s, is the longest that most troubles take to show in their object
OWN_PODS = 15.0  # a workload and its pods come by different watches, and their times are in whole seconds
_NOTICING_RUNTIME = 4 * MINUTE  # a kubelet bears with a hung runtime for 3 minutes before it says that it is not ready
_BACK_OFF_CYCLE = 6 * MINUTE  # a state that comes and goes was found late in its cycle, and its true start is unknown
AT_ONCE = 10 * MINUTE
TOGETHER = HOUR  # two failures that share a thing, but began further apart than this, share it by chance
ROUNDING = 2.0  # the API server's times are whole seconds, and ours follow its clock only as closely
SAME_ACT = MINUTE  # between a write and the revision that it makes, or two writes of one release or command
CLOCKS_DIFFER = MINUTE  # so a change may seem to come just after its effect
_HINT_REACH = HOUR  # what has been so for longer with no harm is probably meant

_COMES_AND_GOES = effects.UNWELL | {Mode.UNAVAILABLE, Mode.NO_ENDPOINTS, Mode.NOT_ANSWERING}
# Operators smooth their conditions over many minutes, and a table shows only the last change of any of them.
_REPORTED_LATE = frozenset({Mode.OPERATOR_FAILING, Mode.UPGRADE_FAILING})
# These go on until someone acts, so a cause that comes later can still be what keeps them going.
_WAITS = frozenset({Mode.STUCK_TERMINATING})
# A new cluster's pods are so from before it has a network plugin, and stay so if that fails.
_BEFORE_A_NETWORK = frozenset({Mode.UNSCHEDULABLE, Mode.NO_SANDBOX, Mode.STUCK_STARTING})


class Onset(NamedTuple):
    """What timing needs to know of a cause."""

    subject: Key
    mode: Mode
    since: float | None
    noticed: float
    is_hint: bool = False
    happened: float | None = None
    worsened: float | None = None  # it can explain what begins then as if it were new


def onset_of(index: AlertIndex, alert: AlertState) -> Onset:
    mode = index.failure_mode(alert)
    worsened = alert.worsened or (_newest_failed_copy(index, alert) if mode is Mode.NOT_READY else None)
    return Onset(alert.subject, mode, alert.since, alert.opened, alert.hint, alert.happened, worsened)


def _newest_failed_copy(index: AlertIndex, alert: AlertState) -> float | None:
    """Returns when a failing resource last made another that fails, which shows that old trouble still bites."""
    made = (index.cluster.state(key, CustomResource) for key in alert.objects if key != alert.subject)
    return max((each.created for each in made if each and each.created), default=None)


def is_too_old_to_explain(index: AlertIndex, cause: Onset, effect: AlertState, reach: float) -> bool:
    if cause.is_hint:
        reach = min(reach, _HINT_REACH)
    if cause.happened is not None:  # its alert outlives it
        return effect.began - cause.happened > AT_ONCE
    if cause.worsened is not None:
        return effect.began - cause.worsened > reach
    if cause.since is None:
        return effect.opened - cause.noticed > reach
    if index.failure_mode(effect) in _COMES_AND_GOES and effect.opened <= cause.noticed:
        # Both were found as they are, and it may have been going on for long: each short recovery resets its time.
        is_reset_by_the_cause = cause.mode in _COMES_AND_GOES and reach >= LONG_AGO
        reach = math.inf if is_reset_by_the_cause else LONG_AGO
    return effect.since is not None and effect.since - cause.since > reach


def is_too_new_to_explain(index: AlertIndex, cause: Onset, effect: AlertState) -> bool:
    """Whether the cause began too late, allowing for late notice. What starts after an alert fired is not its cause."""
    began = cause.noticed if cause.since is None else cause.since
    if index.failure_mode(effect) is Mode.RUN_FAILED and effect.since is not None:  # that run is over
        return cause.since is not None and cause.since > effect.since
    if _is_of_the_same_work(index, cause, effect) or _keeps_it_from_returning(index, cause, effect):
        return False
    noticing = OWN_PODS if cause.subject == effect.subject else _delay_of_noticing(index, cause)
    if effect.fired is not None and began > max(effect.fired, effect.began + noticing):
        return True
    if cause.since is None or effect.since is None:
        return False
    return cause.since > (effect.latest_onset or effect.since) + max(noticing, _uncertainty(index, cause, effect))


def _is_of_the_same_work(index: AlertIndex, cause: Onset, effect: AlertState) -> bool:
    """Whether the cause is on what the effect has been held for. Work stops a database, and then starts it slowly."""
    work = effect.planned or effect.outlasted
    return bool(work) and cause.subject != effect.subject and work in holders(index.cluster, cause.subject)


def _keeps_it_from_returning(index: AlertIndex, cause: Onset, effect: AlertState) -> bool:
    """Whether the cause is the death of the node that the pods were moved off. A node is drained, and then stopped."""
    if cause.mode is not Mode.NODE_DOWN or cause.is_hint or index.failure_mode(effect) is not Mode.UNSCHEDULABLE:
        return False
    return displacement.node_left(index.cluster, effect.subject, effect.began) == name_of(cause.subject)


def _is_part_of(index: AlertIndex, part: Key, whole: Key) -> bool:
    return whole in index.cluster.lineage(part) or appliers.is_applied_by(index.cluster, part, whole)


def _delay_of_noticing(index: AlertIndex, cause: Onset) -> float:
    node = index.cluster.state(cause.subject, Node)
    return _NOTICING_RUNTIME if node is not None and node.when("Ready", "False") else NOTICING


def _uncertainty(index: AlertIndex, cause: Onset, effect: AlertState) -> float:
    mode = index.failure_mode(effect)
    if cause.subject == effect.subject or index.is_learned(effect):
        return math.inf
    if mode in _REPORTED_LATE or cause.mode in _REPORTED_LATE:
        return math.inf
    if mode is Mode.NOT_READY and _is_part_of(index, cause.subject, effect.subject):  # it is so while it works on that
        return math.inf
    if mode in _BEFORE_A_NETWORK and role_of(cause.subject) is Role.NETWORK_PLUGIN and cause.noticed <= effect.opened:
        return math.inf
    if cause.mode in _WAITS and mode in _WAITS:  # a namespace's deletion comes before that of what is in it
        return math.inf
    if cause.mode in _COMES_AND_GOES and cause.noticed <= effect.opened:
        return _BACK_OFF_CYCLE
    return 0.0
