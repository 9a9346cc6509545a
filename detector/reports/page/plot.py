"""Lays out what a learner saw against its limit, in a box of 100 by 100."""

from collections.abc import Mapping

from detector.engine.base.words import quoting_in_context
from detector.engine.learned import Plot

_HEADROOM = 1.08  # so that the highest point is not drawn on the edge


class Drawing:
    """The points are evenly spaced, so that a month's usual pods do not squeeze a minute's slow ones to the edge."""

    def __init__(self, plot: Plot) -> None:
        self.title, self._points = plot.title, plot.points
        self.start, self.end = plot.points[0].time, plot.points[-1].time
        self.marked = plot.points[plot.marked]  # it speaks for the plot, in words, for those who cannot see it
        self.highest = max(self.marked.high, *(point.seen for point in plot.points))
        self.limit = self._y(self.marked.high)
        self.unrecorded_until = plot.points[plot.unrecorded - 1].time if plot.unrecorded else None

    @property
    def line(self) -> str:
        """Returns the points of a line through the values. That of a single value runs from edge to edge."""
        points = self._points if len(self._points) > 1 else self._points * 2
        return " ".join(f"{_x(index, len(points))},{self._y(point.seen)}" for index, point in enumerate(points))

    @property
    def outliers(self) -> list[tuple[float, float]]:
        above = [(index, point) for index, point in enumerate(self._points) if point.seen > point.high]
        return [(_x(index, len(self._points)), self._y(point.seen)) for index, point in above]

    def _y(self, value: float) -> float:
        return round(100 - 100 * max(value, 0) / (self.highest * _HEADROOM or 1), 1)


def _x(index: int, count: int) -> float:
    return round(100 * index / (count - 1), 1) if count > 1 else 50


def without_advice(text: str, plots: Mapping[str, Plot], context: str) -> str:
    """Returns an alert's text without the sentence on what was expected, which is shown under its plot instead."""
    for plot in plots.values():
        if plot.expected is not None:
            advice = plot.expected.advice
            text = text.replace(advice, "").replace(quoting_in_context(advice, context), "")
    return text
