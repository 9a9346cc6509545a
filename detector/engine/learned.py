"""What the learners show of themselves: the plot of a learned alert, and what has been learned about a scope."""

from msgspec import Struct

from detector.engine.output import Subject


class Point(Struct, frozen=True, gc=False, array_like=True):
    """What was seen at one time, and the band that was expected: outside `low` to `high` it is an anomaly."""

    time: float
    seen: float
    low: float
    high: float


class Expected(Struct, frozen=True):
    """How to say that a learned alert was expected, and whether someone has."""

    command: str  # empty if it would be too long to show
    advice: str  # the sentence of the alert's description that has the command
    said: str  # a sentence on the annotation that now covers the alert's figure; empty if there is none


class Plot(Struct, frozen=True, gc=False):
    title: str  # says what the values are, as in "Synced events in 5 minutes"; holds text from the cluster
    points: tuple[Point, ...]  # at least one and at most 60, the oldest first
    marked: int = -1  # the point whose figure the alert gives
    unrecorded: int = 0  # so many of the first points were not high enough to be recorded, and are given as 0
    expected: Expected | None = None  # of an alert's plot, as it is now


class BaselineSummary(Struct, frozen=True):
    """One thing that has been learned about what is usual."""

    alertname: str  # the alert that it serves
    subject: Subject  # a namespace, node, workload or the cluster
    text: str  # whole sentences; holds text from the cluster
    plot: Plot | None = None
