"""Lays out what a learner saw against the band that it expected, in a box of 100 by 100."""

from collections.abc import Iterable

from detector.engine.learned import Plot, Point

_HEADROOM = 1.08  # so that the highest point is not drawn on the edge


class Drawing:
    def __init__(self, plot: Plot) -> None:
        self.title, self._points = plot.title, plot.points
        self.start, self.end = plot.points[0].time, plot.points[-1].time
        self.highest = max(max(point.seen, point.high) for point in plot.points)
        # The point furthest from the band speaks for the plot, in words, for those who cannot see it.
        self.extreme = max(reversed(plot.points), key=_excess)

    @property
    def band(self) -> str:
        upper = self._across((point.time, point.high) for point in self._points)
        lower = self._across((point.time, point.low) for point in self._points)
        return " ".join((*upper, *reversed(lower)))

    @property
    def line(self) -> str:
        return " ".join(self._across((point.time, point.seen) for point in self._points))

    @property
    def outliers(self) -> list[tuple[float, float]]:
        return [(self._x(point.time), self._y(point.seen)) for point in self._points if _excess(point) > 0]

    def _across(self, values: Iterable[tuple[float, float]]) -> list[str]:
        """Returns the points of a line through the values.

        A single point would make no line, so it is drawn level from edge to edge.
        """
        if self.start == self.end:
            return [f"{x},{self._y(value)}" for _, value in values for x in (0, 100)]
        return [f"{self._x(time)},{self._y(value)}" for time, value in values]

    def _x(self, time: float) -> float:
        return 50 if self.start == self.end else round(100 * (time - self.start) / (self.end - self.start), 1)

    def _y(self, value: float) -> float:
        return round(100 - 100 * max(value, 0) / (self.highest * _HEADROOM or 1), 1)


def _excess(point: Point) -> float:
    return max(point.seen - point.high, point.low - point.seen)
