"""What is under way that will mend a finding. The answer holds for every rule that the delay explains.

A wait names what it waits for, and ends when that has happened or has taken too long. A pod's finding has the waits of
that pod. A finding on a workload or a Service has one only if every pod that it lacks is waiting. Nothing
excuses a finding that its rule calls a loss, such as that of a Service that has served.
"""

from collections.abc import Callable, Iterable, Set
from typing import NamedTuple

from detector.engine.base.failure_modes import FailureMode as Mode
from detector.engine.base.findings import Awaited, Finding, Wait
from detector.engine.base.keys import key_of, kind_of
from detector.engine.evaluation.context import RuleContext
from detector.engine.model import dependents
from detector.engine.paging import impact, waits_for_data, waits_for_nodes, waits_for_starts
from detector.engine.paging.delay import Delay
from detector.observations.facts import Pod, Service

_MOST_PODS = 50  # that are asked; so many that all wait stand for the rest


class _Row(NamedTuple):
    find: Callable[[Delay], Wait | None]
    explains: Set[Mode]  # on the pod itself


_NO_NODE = {Mode.UNSCHEDULABLE}
_SETTING_UP = {Mode.NO_VOLUME, Mode.NO_SANDBOX, Mode.STUCK_STARTING}
_ROWS = (
    _Row(waits_for_nodes.promised_node, _NO_NODE),
    _Row(waits_for_nodes.replacement_node, _NO_NODE),
    _Row(waits_for_nodes.preemption, _NO_NODE),
    _Row(waits_for_nodes.own_scheduler, _NO_NODE),
    _Row(waits_for_nodes.queue, _NO_NODE),
    _Row(waits_for_nodes.absent_node, _NO_NODE | _SETTING_UP | {Mode.STUCK_TERMINATING}),
    _Row(waits_for_nodes.node_set_up, _SETTING_UP | {Mode.CANNOT_START, Mode.UNREADY, Mode.KILLED, Mode.CRASHING}),
    _Row(waits_for_starts.predecessor, _NO_NODE | {Mode.NO_VOLUME}),
    _Row(waits_for_starts.volume, _NO_NODE | {Mode.NO_VOLUME}),
    _Row(waits_for_data.filled_volume, _NO_NODE),
    _Row(waits_for_data.restore, {Mode.STUCK_STARTING}),
    _Row(waits_for_starts.forced_detach, {Mode.NO_VOLUME}),
    _Row(waits_for_starts.pull, set()),
    _Row(waits_for_starts.declared_start, {Mode.UNREADY}),
    _Row(waits_for_starts.usual_start, {Mode.UNREADY, Mode.STUCK_STARTING}),
)
_LACKS_PODS = frozenset({Mode.UNAVAILABLE, Mode.NO_ENDPOINTS, Mode.NOT_READY})


def wait_for(context: RuleContext, finding: Finding) -> Wait | None:
    """Returns the wait that holds the finding longest, be it the rule's own or one of its pods'."""
    if finding.hint or finding.happened is not None or context.was_ready_to_fire:
        return finding.wait
    if finding.is_a_loss:
        return None
    since = context.object.first_seen if finding.since is None else finding.since
    mode = context.failure_mode
    if kind_of(context.key) == Pod.kind:
        delay = Delay(context, context.key, context.object, since)
        found = _longest(row.find(delay) for row in _ROWS if mode in row.explains)
    elif mode is Mode.PODS_REFUSED:  # a quota counts the pods that are stopping
        found = waits_for_starts.stopping_pod(context, context.key, since)
    elif mode in _LACKS_PODS:
        found = _of_lacking_pods(context, since)
    else:
        found = None
    return _longest((finding.wait, found))


def is_spare_capacity(context: RuleContext) -> bool:
    """Whether all that the finding lacks is pods that no one misses."""
    mode = context.failure_mode
    if context.pod is not None:
        return mode is not Mode.DISPLACED and impact.is_spare(context.cluster, context.pod)
    if mode not in _LACKS_PODS:
        return False
    lacking = _lacking_pods(context)
    if not lacking or not all(impact.is_spare(context.cluster, pod) for pod in lacking[:_MOST_PODS]):
        return False
    return not _is_depended_on(context)


def _is_depended_on(context: RuleContext) -> bool:
    return isinstance(context.state, Service) and bool(context.shared(dependents.dependents_of, context.key))


def _longest(waits: Iterable[Wait | None]) -> Wait | None:
    return max(filter(None, waits), key=lambda wait: wait.until, default=None)


def _lacking_pods(context: RuleContext) -> list[Pod]:
    """Returns the pods behind the object that are meant to be ready, and are not."""
    pods = context.shared(impact.pods_behind, context.key)
    return [pod for pod in pods if not (pod.ready or pod.has_ended or pod.terminating)]


def _of_lacking_pods(context: RuleContext, since: float) -> Wait | None:
    lacking = _lacking_pods(context)
    if not lacking:
        return _of_stopping_pods(context, since)
    waits = []
    for pod in lacking[:_MOST_PODS]:
        wait = _of_pod(context, pod, since) or (_time_to_start(context) if pod.node else None)
        if wait is None:
            return None
        waits.append(wait)
    return min(waits, key=lambda wait: wait.until)


def _of_stopping_pods(context: RuleContext, since: float) -> Wait | None:
    """Returns the wait for pods whose successors are made only once they have gone, as in a `Recreate` rollout."""
    stopping = [pod for pod in context.shared(impact.pods_behind, context.key) if pod.terminating]
    if not stopping:
        return _time_to_start(context)
    on_absent_nodes = (_of_pod(context, pod, since) for pod in stopping[:_MOST_PODS])
    return _longest((waits_for_starts.stopping_pod(context, context.key, since), *on_absent_nodes))


def _of_pod(context: RuleContext, pod: Pod, since: float) -> Wait | None:
    """Returns the pod's wait, if it is still running. Each new pod would else begin it anew for the workload."""
    key = key_of(Pod.kind, pod.namespace, pod.name)
    known = context.cluster.get(key)
    if known is None:
        return None
    delay = Delay(context, key, known, since, heeds_habits=not _is_depended_on(context))
    wait = _longest(row.find(delay) for row in _ROWS)
    return wait if wait is not None and wait.until > context.now else None


def _time_to_start(context: RuleContext) -> Wait | None:
    """Returns the rule's usual wait once more, for pods that have just got what they waited for."""
    previous = context.previous.wait if context.previous else None
    if previous is None or previous.until <= context.now:
        return None
    if previous.on == context.key or previous.awaited is Awaited.DEPENDENCY:  # the rule's own, and none of its pods'
        return None
    if previous.awaited is Awaited.START:
        return previous
    usual = context.policy.limits(context.alertname, context.key).after  # the rule may have waived it for this finding
    return Wait(Awaited.START, "", context.now + usual)
