"""How a rule is declared."""

from collections.abc import Callable
from typing import Any, NamedTuple, NotRequired, TypedDict, TypeVar, Unpack

from detector.config.rules import Severity
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import AlertType, Finding
from detector.engine.evaluation.context import RuleContext
from detector.observations.facts import Event, Object

__all__ = ["CLUSTER", "Rule", "RuleContext", "Unwatched", "row", "rule", "state_rule"]

S = TypeVar("S", bound=Object)
Check = Callable[[RuleContext], Finding | None]


class Unwatched(NamedTuple):
    """A kind that has no fact, and is known from events alone."""

    kind: str


CLUSTER = Unwatched("Cluster")  # the cluster as a whole; a rule on it is run once, and then whenever its reads change


class Rule(NamedTuple):
    type: AlertType
    check: Check
    kinds: tuple[str, ...]  # empty for all
    needs_events: bool = False
    outlives: bool = False
    needs: tuple[str, ...] = ()
    sees_healthy: bool = False


class _Declaration(TypedDict):
    """What a rule says of itself: the fields of `AlertType`, and the three that `rule` describes."""

    needs: NotRequired[tuple[type[Object] | type[Event], ...]]
    outlives: NotRequired[bool]
    sees_healthy: NotRequired[bool]
    name: str
    fires: str
    failure_mode: FailureMode
    quiet: NotRequired[str]
    hint: NotRequired[str]
    severity: NotRequired[Severity]
    after: NotRequired[float]
    waives_wait: NotRequired[bool]
    count: NotRequired[int]
    window: NotRequired[float]
    stock: NotRequired[dict[str, str]]


def rule(*kinds: type[Object] | Unwatched, **declared: Unpack[_Declaration]) -> Callable[[Check], Rule]:
    """Declares an alert, and the function that checks one object of these kinds, or of any kind, for it.

    The function also runs on an object that is known from events alone, whose `context.state` is None.

    needs: other kinds without which it would be wrong. While one is not watched, its findings stay as they are.
    outlives: it also looks at objects that are gone.
    sees_healthy: it can find trouble in a pod, ReplicaSet or Deployment that looks well, which other rules skip.
    """
    fields: dict[str, Any] = dict(declared)
    needs, outlives, sees_healthy = (
        fields.pop("needs", ()),
        fields.pop("outlives", False),
        fields.pop("sees_healthy", False),
    )
    names, needed = tuple(kind.kind for kind in kinds), tuple(kind.kind for kind in needs)
    return lambda check: Rule(AlertType(**fields), check, names, Event in needs, outlives, needed, sees_healthy)


def state_rule(
    *kinds: type[S], **declared: Unpack[_Declaration]
) -> Callable[[Callable[[RuleContext, S], Finding | None]], Rule]:
    """Declares a rule as `rule` does, whose function is given the object's state and runs only where that is known."""

    def declare(check: Callable[[RuleContext, S], Finding | None]) -> Rule:
        def with_state(context: RuleContext) -> Finding | None:
            return check(context, context.state) if isinstance(context.state, kinds) else None

        return rule(*kinds, **declared)(with_state)

    return declare


def row(kind: type[Object], shape: Check, **declared: Unpack[_Declaration]) -> Rule:
    """Declares a rule that needs no function, because one of the shapes in `shapes.py` does its checking."""
    return rule(kind, **declared)(shape)
