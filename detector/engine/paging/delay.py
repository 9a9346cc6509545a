"""What each sort of wait is asked about."""

from collections.abc import Callable
from typing import Concatenate, NamedTuple, ParamSpec, TypeVar

from detector.engine.base.keys import Key
from detector.engine.evaluation.context import RuleContext
from detector.engine.model.cluster import Cluster
from detector.engine.model.object_state import ObjectState
from detector.observations.facts import Pod

P = ParamSpec("P")
R = TypeVar("R")

_LOOK_EVERY = 15.0  # seconds by which a wait may outlast its reason


class Delay(NamedTuple):
    """A pod that does not serve yet. The finding may be on the pod, or on something that lacks it."""

    context: RuleContext
    key: Key
    known: ObjectState
    since: float  # when the finding's trouble began
    heeds_habits: bool = True  # what has been learned may lengthen the wait

    @property
    def pod(self) -> Pod | None:
        """Returns the pod, or None if only events tell of it."""
        return self.known.state if isinstance(self.known.state, Pod) else None

    @property
    def lacks_a_node(self) -> bool:
        return not self.context.cluster.node_of(self.known)


def glance(
    context: RuleContext, question: Callable[Concatenate[Cluster, P], R], *args: P.args, **kwargs: P.kwargs
) -> R:
    """Returns `question(cluster, ...)` without noting what it reads, and has the rule run again soon.

    Otherwise each change of a node or a sibling would run the rules on every pod that waits. All look at the same
    moments, so that they share one answer.
    """
    context.again((context.now // _LOOK_EVERY + 1) * _LOOK_EVERY)
    with context.cluster.tracker.recording():
        return context.shared(question, *args, **kwargs)
