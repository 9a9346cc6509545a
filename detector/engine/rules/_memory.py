"""What a rule remembers about an object between its runs: since when things have been as they are."""

from collections.abc import Mapping
from enum import StrEnum

from detector.engine.evaluation.rule import RuleContext

_AT_ONCE = 2.0  # seconds; the rules have first run on an object by then


class Memory(StrEnum):
    """A family of marks, each with a name and a time. The values are stored in checkpoints, and never change."""

    SERVED_BY = "served-by"  # the workloads that have given a Service a ready endpoint
    SERVED_PORT = "served-port"  # the ports that have had one
    RETIRED = "retired"  # the workloads that served it, and then wanted no more pods
    PORTS_DECLARED = "ports-declared"  # a Service's target ports were those of its pods
    ADDRESS = "address"  # those in a workload's settings, each after a word for its history
    RESEMBLES = "resembles"  # each missing Service that it names, with the one that may have been meant
    SCHEDULE = "schedule"  # a CronJob's, since it came into force
    OTHER_ZONE = "other-zone"  # it has run at a time that is not due in UTC
    LONGEST_RUN = "longest-run"  # its start and end
    DRAIN = "drain"  # of a node that is being deleted
    REPLACED = "replaced"  # a pod that its kubelet refused
    TERM = "term"  # of a Lease's holders, by its count of transitions


def recall(context: RuleContext, family: Memory) -> dict[str, float]:
    prefix = f"{family}:"
    marks = context.object.marks or {}
    return {name.removeprefix(prefix): time for name, time in marks.items() if name.startswith(prefix)}


def keep(context: RuleContext, family: Memory, times: Mapping[str, float]) -> None:
    """Replaces all that is remembered under this family."""
    for name in recall(context, family).keys() - times.keys():
        context.remember(f"{family}:{name}", None)
    for name, time in times.items():
        context.remember(f"{family}:{name}", time)


def is_first_look(context: RuleContext) -> bool:
    """Whether the object comes from a file, and nothing has been seen to happen since."""
    return context.cluster.watch_status.heard is None and context.now <= context.object.first_seen + _AT_ONCE


def own_onset(context: RuleContext, stated: float | None) -> float | None:
    """Since when the object itself has been in a bad state. `stated` is what it says of that.

    A change that was seen counts for more, because a condition keeps its time when only its reason changes.
    """
    if context.previous is not None:
        return context.previous.since
    changed = context.object.changed
    if changed is not None and changed > context.object.first_seen:
        return changed
    return stated


def joint_onset(context: RuleContext, stated: float | None, *, hint: bool = False) -> float | None:
    """Since when a state has held that several objects make together. A hint that becomes an alert waits anew."""
    if context.previous is not None and context.previous.hint == hint:
        return context.previous.since
    return stated if is_first_look(context) else context.now
