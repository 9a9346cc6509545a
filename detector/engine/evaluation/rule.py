"""How a rule is declared."""

from collections.abc import Callable
from typing import NamedTuple, NotRequired, TypedDict, Unpack

from detector.config.rules import Severity
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import AlertType, Finding
from detector.engine.evaluation.context import RuleContext
from detector.observations.facts import Event, Object

__all__ = ["CLUSTER", "Rule", "RuleContext", "Unwatched", "rule"]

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


class _Row(TypedDict):
    """The fields of `AlertType`."""

    name: str
    fires: str
    failure_mode: FailureMode
    quiet: NotRequired[str]
    hint: NotRequired[str]
    severity: NotRequired[Severity]
    after: NotRequired[float]
    count: NotRequired[int]
    window: NotRequired[float]
    stock: NotRequired[dict[str, str]]


def rule(
    *kinds: type[Object] | Unwatched,
    needs: tuple[type[Object] | type[Event], ...] = (),
    outlives: bool = False,
    sees_healthy: bool = False,
    **row: Unpack[_Row],
) -> Callable[[Check], Rule]:
    """Declares a row of the catalogue, and the function that checks one object of these kinds, or of any, for it.

    needs: other kinds without which it would judge wrongly. While one is out of sight, its findings stay as they are.
    outlives: it also looks at objects that are gone.
    sees_healthy: it can find trouble in a pod, ReplicaSet or Deployment that looks well, which others are spared.
    """
    names = tuple(kind.kind for kind in kinds)
    needed = tuple(kind.kind for kind in needs)
    return lambda check: Rule(AlertType(**row), check, names, Event in needs, outlives, needed, sees_healthy)
