"""The kubelet's steps before a pod's first container. Only events tell that one of them is failing."""

from detector.engine.evaluation.evidence import Evidence, Repeating, evidence
from detector.engine.evaluation.rule import RuleContext
from detector.engine.model.signal_names import SignalName
from detector.engine.rules.pods._pods import CONTAINER_STEPS, has_not_started, is_over, placed_at
from detector.observations.facts import Pod

_LATER_STEPS = (*CONTAINER_STEPS, SignalName.PULL_FAILED, SignalName.START_FAILED)


def failing_step(context: RuleContext, step: SignalName, *next_steps: SignalName) -> Evidence | None:
    """Returns the step's failure, unless the kubelet has got further since."""
    in_events = Repeating((step,), ended_by=(*next_steps, *_LATER_STEPS), counts_from=SignalName.SCHEDULED)

    def in_state(context: RuleContext, pod: Pod) -> Evidence | None:
        failure = in_events(context) if _is_being_set_up(pod) else None
        if failure is None:
            return None
        # The pod has still not started, so the failure lasts however long its events are silent.
        since = context.onset() or _began(context, step, failure)
        return Evidence(failure.message, since, failure.event_reason)

    return evidence(context, Pod, in_state, in_events)


def _began(context: RuleContext, step: SignalName, failure: Evidence) -> float | None:
    """Returns when the step began to fail.

    A pod that is watched was seen to get this far only when the events began.
    """
    signal = context.object.signal(step)
    if signal and context.pod and not context.shows_its_start(signal):
        return placed_at(context.pod)
    return signal.began if signal and context.object.changed is not None else failure.since


def _is_being_set_up(pod: Pod) -> bool:
    # A table shows Init:0/1 both before the first init container has started, and while it runs.
    is_init_row = any(each.init and not each.name for each in pod.containers)
    return not is_over(pod) if is_init_row else has_not_started(pod)
