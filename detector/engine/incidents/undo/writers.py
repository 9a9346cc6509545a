"""Tells whose change it was, and so whose way back applies."""

from detector.engine.causes.timing import ROUNDING, SAME_ACT
from detector.observations.facts import (
    Node,
    Object,
)
from detector.observations.facts.core import Tool

_PEOPLES_TOOLS = ("kubectl", "oc", "k9s")  # any other field manager may be a controller, which would write again
# What controllers are called by convention. Helm is none, but an old one leaves no name of its release to roll back.
_CONTROLLERS = ("controller", "operator", "manager", "agent", "updater", "helm")


def helms_time(state: Object, seen: float) -> float:
    """Returns a time by the API server's clock at which Helm had begun the release that we saw at `seen`."""
    write = state.writer
    if write is not None and write.time is not None and seen - SAME_ACT <= write.time <= seen + ROUNDING:
        return write.time
    return seen + ROUNDING


def has_operator(state: Object) -> bool:
    if isinstance(state, Node):
        return False
    return state.owner is not None or (state.applier is not None and state.applier.tool is Tool.OPERATOR)


def is_by_hand(state: Object, writer: str) -> bool:
    """Whether a person wrote it, so that kubectl can take it back. That also restores what its applier wants."""
    if not writer:
        return state.applier is None
    return writer.removesuffix(".exe").partition("-")[0] in _PEOPLES_TOOLS


def is_by_pipeline(state: Object, writer: str) -> bool:
    """Whether a program that runs once seems to have written it: nothing claims it, and its writer is no controller."""
    return state.applier is None and not any(word in writer.lower() for word in _CONTROLLERS)


def is_by_helm(state: Object, writer: str) -> bool:
    """Whether Helm's own command wrote it. A program that embeds Helm would apply its release again."""
    applier = state.applier
    if applier is None or applier.tool is not Tool.HELM:
        return False
    # An annotation must not be able to aim the command at another team's release.
    return applier.namespace == state.namespace and _is_helm(writer)


def _is_helm(writer: str) -> bool:
    return writer.removesuffix(".exe").rstrip("0123456789") == "helm"
