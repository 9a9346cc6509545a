"""Warnings by namespace and reason, for a metric. They are counted by this process, and not stored."""

from detector.config.values import DAY, HOUR

_MOST_SERIES = 500
_LONGEST_REASON = 128
_OTHER = "", "other"
_IDLE_WHEN_FULL, _IDLE = HOUR, DAY  # after which a series gives up its place, as those of a deleted namespace must


class WarningCounts:
    def __init__(self) -> None:
        self.counts: dict[tuple[str, str], int] = {}
        self._last: dict[tuple[str, str], float] = {}  # the stalest first

    def add(self, namespace: str, reason: str, count: int, now: float) -> None:
        series = namespace, reason[:_LONGEST_REASON]
        if series not in self._last and len(self._last) >= _MOST_SERIES:
            self._forget_before(now - _IDLE_WHEN_FULL)
        if series in self._last or len(self._last) < _MOST_SERIES:
            self._last.pop(series, None)
            self._last[series] = now
        else:
            series = _OTHER
        self.counts[series] = self.counts.get(series, 0) + max(0, count)

    def sweep(self, now: float) -> None:
        self._forget_before(now - _IDLE)

    def _forget_before(self, time: float) -> None:
        while self._last:
            series, last = next(iter(self._last.items()))
            if last >= time:
                return
            del self._last[series], self.counts[series]
