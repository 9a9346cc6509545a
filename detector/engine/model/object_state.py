"""One object as the rules see it."""

import math
from bisect import insort

from msgspec import Struct, field

from detector.config.values import MINUTE
from detector.engine.base.clock import Time
from detector.engine.model.signal_names import SignalName
from detector.observations.facts import State

STALE = 11 * MINUTE  # a throttled kubelet writes once in 5 minutes, and that write may go to another event
_RUN_GAP = 20 * MINUTE  # above the controllers' longest back-off
_SPANS = 24  # enough for an exact count of any default threshold; older ones are joined


class Signal(Struct, gc=False, array_like=True):
    """Everything of one sort that has happened to an object: its events of one meaning, or a change of state."""

    spans: list[tuple[Time, Time, int]]  # (last, first, how many), evenly spread; the oldest first
    message: str = ""  # the latest
    related: str = ""  # the key of another object
    lapse: float = STALE  # silence for this long means that it has stopped
    reason: str = ""  # of the latest event

    @property
    def last(self) -> float:
        return self.spans[-1][0]

    @property
    def until(self) -> float:
        return self.last + self.lapse

    @property
    def began(self) -> float:
        """Returns the start of the latest unbroken run."""
        began = self.last
        for last, first, _ in reversed(self.spans):
            if last >= began - max(_RUN_GAP, self.lapse):
                began = min(began, first)
        return began

    def add(self, first: float, last: float, count: int) -> None:
        spans = self.spans
        insort(spans, (last, first, count))
        if len(spans) > _SPANS:
            self._join_two_spans()

    def _join_two_spans(self) -> None:
        """Joins the closest neighbours of the older half, so that the latest spans stay exact."""
        spans = self.spans
        at = min(range(_SPANS // 2), key=lambda n: spans[n + 1][0] - spans[n][0])
        (_, older_first, older_count), (last, newer_first, newer_count) = spans[at : at + 2]
        spans[at : at + 2] = [(last, min(older_first, newer_first), older_count + newer_count)]

    def count(self, since: float) -> int:
        total = 0
        for last, first, count in self.spans:
            if first >= since:
                total += count
            elif last >= since:
                total += 1 + int((count - 1) * (last - since) / (last - first))
        return total

    def count_within(self, window: float) -> int:
        """Counts the occurrences in the window that ends with the latest, so the count does not fall as time passes."""
        return self.count(self.last - window)

    def nth_latest(self, n: int) -> float:
        """Returns when the n-th latest occurrence was; minus infinity if there have not been as many."""
        times: list[float] = []
        for last, first, count in self.spans:
            step = (last - first) / (count - 1) if count > 1 else 0.0
            times += [last - step * back for back in range(min(count, n))]
        return sorted(times)[-n] if len(times) >= n else -math.inf


class ObjectState(Struct, gc=False, omit_defaults=True):
    state: State | None = None  # None: known from events alone
    first_seen: Time = field(default=0.0, name="met")  # when its state was first observed
    seen: Time = 0.0  # and last
    changed: Time | None = None  # when its state was last seen to change
    gone: Time | None = None
    uid: str = ""  # from events, while there is no state
    host: str = ""  # likewise
    signals: dict[str, Signal] | None = field(default=None, name="signs")  # by name, or "name:container"; they expire
    marks: dict[str, Time] | None = None  # since when a state has held; they last as long as it does

    def signal(self, name: str) -> Signal | None:
        return self.signals.get(name) if self.signals else None

    def signal_for(self, name: SignalName, container: str) -> Signal | None:
        """Returns the container's signal of this name.

        Where either side names no container, as a pasted row or event may not, any will do.
        """
        if not container:
            return next((signal for _, signal in self.signals_of(name)), None)
        return self.signal(name.of(container)) or self.signal(name.of(""))

    def signals_of(self, name: str) -> list[tuple[str, Signal]]:
        """Returns the signals "name:x", as (x, signal), the latest first."""
        if not self.signals:
            return []
        prefix = name + ":"
        found = [(key[len(prefix) :], signal) for key, signal in self.signals.items() if key.startswith(prefix)]
        return sorted(found, key=lambda item: (-item[1].last, item[0])) if len(found) > 1 else found

    def last(self, *names: str) -> float:
        """Returns when any of these signals last showed, for any container; minus infinity if never."""
        if not self.signals:
            return -math.inf
        times = (signal.last for key, signal in self.signals.items() if key.partition(":")[0] in names)
        return max(times, default=-math.inf)

    def note(
        self, name: str, last: float, message: str = "", related: str = "", first: float | None = None, count: int = 1
    ) -> Signal:
        if self.signals is None:
            self.signals = {}
        signal = self.signals.get(name)
        if signal is None:
            signal = self.signals[name] = Signal([])
        if not signal.spans or last >= signal.last:
            signal.message = message or signal.message
            signal.related = related or signal.related
        signal.add(last if first is None else first, last, count)
        return signal

    def retract(self, name: str, time: float) -> None:
        """Takes back one occurrence that was noted for this time."""
        signal = self.signal(name)
        if self.signals is None or signal is None or (time, time, 1) not in signal.spans:
            return
        signal.spans.remove((time, time, 1))
        if not signal.spans:
            del self.signals[name]

    def mark(self, name: str) -> float | None:
        return self.marks.get(name) if self.marks else None

    def set_mark(self, name: str, time: float | None) -> None:
        if time is not None:
            self.marks = {**(self.marks or {}), name: time}
        elif self.marks and name in self.marks:
            self.marks = {key: value for key, value in self.marks.items() if key != name} or None
