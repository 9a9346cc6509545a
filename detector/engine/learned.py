"""What the learners show of themselves: the plot of a learned alert, and what has been learned about a scope."""

from msgspec import Struct

from detector.engine.output import Subject


class Point(Struct, frozen=True, gc=False, array_like=True):
    """What was seen at one time, and the band that was expected: outside `low` to `high` it is an anomaly."""

    time: float
    seen: float
    low: float
    high: float


class Plot(Struct, frozen=True, gc=False):
    title: str  # says what the values are, as in "Synced events in 5 minutes"; holds text from the cluster
    points: tuple[Point, ...]  # at least one and at most 60, the oldest first


class BaselineSummary(Struct, frozen=True):
    """One thing that has been learned about what is usual."""

    alertname: str  # the alert that it serves
    subject: Subject  # a namespace, node, workload or the cluster
    text: str  # whole sentences; holds text from the cluster
    plot: Plot | None = None
