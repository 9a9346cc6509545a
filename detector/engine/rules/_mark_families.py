"""What a rule remembers about an object between its runs: since when things have been as they are."""

from collections.abc import Mapping
from enum import StrEnum

from detector.engine.evaluation.rule import RuleContext


class MarkFamily(StrEnum):
    """A family of marks, each with a name and a time. The values are stored in checkpoints, and never change."""

    SERVED_BY = "served-by"  # the workloads that have given a Service a ready endpoint
    SERVED_PORT = "served-port"  # the ports that have had one
    RETIRED = "retired"  # the workloads that served it, and then wanted no more pods
    PORTS_DECLARED = "ports-declared"  # a Service's target ports were those of its pods
    ADDRESS = "address"  # those in a workload's settings, each after a word for its history
    COMMANDS = "commands"  # the digests of a workload's
    RESEMBLES = "resembles"  # each missing Service that it names, with the one that may have been meant
    SCHEDULE = "schedule"  # a CronJob's, since it came into force
    OTHER_ZONE = "other-zone"  # it has run at a time that is not due in UTC
    LONGEST_RUN = "longest-run"  # its start and end
    DRAIN = "drain"  # of a node that is being deleted
    REPLACED = "replaced"  # a pod that its kubelet refused
    NODE_POOL = "node-pool"  # the one that a pod without a node belongs in
    TERM = "term"  # of a Lease's holders, by its count of transitions


def read_marks(context: RuleContext, family: MarkFamily) -> dict[str, float]:
    marks = context.object.marks
    if not marks:
        return {}
    prefix = family + ":"
    return {name.removeprefix(prefix): time for name, time in marks.items() if name.startswith(prefix)}


def replace_marks(context: RuleContext, family: MarkFamily, times: Mapping[str, float]) -> None:
    """Replaces all the object's marks of this family."""
    prefix = family + ":"
    for mark in context.object.marks or ():
        if mark.startswith(prefix):
            context.remember(mark, None)
    for name, time in times.items():
        context.remember(prefix + name, time)
