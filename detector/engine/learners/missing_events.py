"""EventsStopped: a reason that a namespace produces steadily, at this time of day, has stopped.

Each stream of events keeps, for each hour of the last week, the longest gap that reached into that hour. A pause is
measured in such gaps: ten minutes count as two where the longest gap is usually five, and as nothing at an hour when
the stream is usually silent. So nights and weekends need no calendar, once they have been seen.
"""

import math
from collections.abc import Iterator

from msgspec import Struct

from detector.config.values import DAY, HOUR, MINUTE
from detector.engine.base import words
from detector.engine.base.findings import AlertType, Finding, Suspect
from detector.engine.base.keys import kind_of, namespace_key, subject_of, title
from detector.engine.learned import BaselineSummary, Plot, Point
from detector.engine.learners.calendar import SATURDAY, SUNDAY, is_weekend, is_weekend_somewhere, weekday
from detector.engine.learners.learner import LONGEST_REASON, Learner, LearnerContext
from detector.engine.learners.models import moved_on, quantile, reached
from detector.engine.model.totals import Occurrences
from detector.observations.facts import CronJob, Event, State, Workload

WARM_UP = DAY + HOUR  # what came all around this time yesterday is expected today
MOST_STREAMS = 5000

_STEP = 5 * MINUTE
_HOURS = 7 * 24 + 2  # a week, with the hour before it and the present one
# Gaps are in minutes.
_SHORTEST_GAP = 5  # a throttled recorder writes once in five minutes
_LONGEST_STEADY_GAP = 40  # a series of events is written every half hour; what comes less often is rare
_LONGEST_STORED_GAP = 255  # the most that a byte holds
_STEADY_FOR = 3 * HOUR  # a stream is only kept once it has been steady for this long
_SHARE_OF_DAYS = 2 / 3  # so that one bad day, or a holiday, does not decide what the others are like
_LATEST_GAPS = 12
_GAPS_TO_TRUST = 3  # to show how fast a stream runs today; one or two can be short by chance
_SOURCES = 5
_LEAST_FACTOR = 4  # the longest of an hour's random gaps is three times their mean; twelve times is 1 in 160,000
_NEW_NORMAL = DAY  # the alert ends after this long, and the stream is news again only once it has resumed
_GIVE_UP = 4 * DAY  # longer than a long weekend


class _Stream(Struct, gc=False, array_like=True):
    began: float
    last: float  # its latest event; only the first of each minute is noted
    gaps: bytes = bytes(_HOURS)  # the oldest hour first, and the hour of `last` last
    latest_gaps: bytes = b""
    sources: list[str] = []  # the top owners that its latest events were about; "" for one that was deleted
    missed: float = 0.0  # the present pause, in longest gaps
    reported: float | None = None

    @property
    def is_steady(self) -> bool:
        return self.last - self.began >= _STEADY_FOR

    def resume(self, time: float) -> None:
        gap = min(_LONGEST_STORED_GAP, math.ceil((time - self.last) / MINUTE))
        gaps = self.gaps if self.gaps[-1] >= gap else self.gaps[:-1] + bytes([gap])
        self.gaps = moved_on(gaps, int(time // HOUR - self.last // HOUR), fill=gap)
        self.latest_gaps = self.latest_gaps[1 - _LATEST_GAPS :] + bytes([min(gap, _LONGEST_STEADY_GAP)])
        self.last, self.missed, self.reported = time, 0.0, None

    def usual_gap(self, now: float) -> float | None:
        """Returns the longest gap that is usual at this time of day, in seconds.

        None if the stream is not steady then.
        """
        days_seen = min(7, int((now - self.began - HOUR) // DAY))
        days = _days_to_go_by(now, days_seen)
        if not days:
            return None
        gap = quantile([self._longest_gap_around(day) for day in days], _SHARE_OF_DAYS)
        if days_seen == 7:
            gap = max(gap, self._longest_gap_around(now - 7 * DAY))
        elif self._may_have_the_day_off(now, len(days), gap):
            return None
        elif weekday(now) == SUNDAY:
            gap = max(gap, self._longest_gap_around(now - DAY))
        if gap > _LONGEST_STEADY_GAP:
            return None
        return max(gap, _SHORTEST_GAP, self._gap_lately) * MINUTE

    @property
    def _gap_lately(self) -> float:
        """Returns the second longest of the latest gaps, since today may be a slow day.

        The longest may have been the night.
        """
        return reached(self.latest_gaps, 2)

    def _may_have_the_day_off(self, now: float, days_to_go_by: int, usual_gap: float) -> bool:
        """Returns whether a stream in its first week is too little known to be expected at this time."""
        if weekday(now) == SATURDAY:
            return not self._runs_on_saturday(now, usual_gap)
        if self._was_in_full_flow(now):
            return False
        may_be_a_one_off = days_to_go_by == 1  # such as a migration
        return may_be_a_one_off or is_weekend_somewhere(now)

    def _was_in_full_flow(self, now: float) -> bool:
        """Returns whether the last event was recent, and the stream had been steady since the hour before it."""
        return now - self.last < _STEADY_FOR and max(self.gaps[-2:]) <= _LONGEST_STEADY_GAP

    def _runs_on_saturday(self, now: float, usual_gap: float) -> bool:
        """Returns whether the stream has run on this Saturday, and no more slowly than on other days."""
        if weekday(self.last) != SATURDAY or not self._was_in_full_flow(now):
            return False
        return max(self.latest_gaps[-_GAPS_TO_TRUST:]) <= max(usual_gap, _SHORTEST_GAP)

    def _longest_gap_around(self, time: float) -> int:
        """Returns the longest gap within an hour of this time. A day's work does not begin and end on the minute."""
        index = _HOURS - 1 - int(self.last // HOUR - time // HOUR)
        if index + 1 >= _HOURS:
            return _LONGEST_STORED_GAP  # that hour is part of the present pause
        return max(self.gaps[max(0, index - 1) : max(1, index + 2)])


def _days_to_go_by(now: float, days_seen: int) -> list[float]:
    """Returns this time on earlier days. A working day is compared with working days, once one has been seen."""
    days = [now - back * DAY for back in range(1, days_seen + 1)]
    if is_weekend(now):
        return days
    return [day for day in days if not is_weekend(day)] or days


class MissingEvents(Learner):
    alert = AlertType(
        name="EventsStopped",
        fires="a reason that a namespace has produced steadily, at this time of day, stops for far longer than usual",
        quiet="nights and weekends; rare events; Warnings; a source that was deleted, suspended or scaled to zero",
        severity="info",
        learned=True,
    )
    reads_events = True

    def __init__(self, context: LearnerContext) -> None:
        super().__init__(context)
        self._account = context.budget.open("silence", least=_LEAST_FACTOR)
        self._streams = context.tables.open("streams", _Stream)  # by "namespace/reason"
        self._names: dict[str, set[str]] = {}  # of the streams, by namespace
        for name in self._streams.rows:
            self._names.setdefault(name.partition("/")[0], set()).add(name)

    @property
    def warm_up(self) -> float:
        return min(1.0, self._context.age / WARM_UP)

    def reads(self, fact: type[State]) -> bool:
        return True

    def on_event(self, event: Event, key: str, occurrences: Occurrences, owned: bool) -> None:
        # When a Warning stops, or a pod stops repeating itself, something has recovered.
        if event.warning or (event.count > 1 and event.about.kind == "Pod"):
            return
        namespace, time = event.about.namespace, occurrences.last
        name = f"{namespace}/{event.reason[:LONGEST_REASON]}"
        stream = self._streams.get(name)
        if stream is None:
            if not namespace or len(self._streams.rows) >= MOST_STREAMS:
                return
            stream = _Stream(time, time)
            self._names.setdefault(name.partition("/")[0], set()).add(name)
        elif time // MINUTE <= stream.last // MINUTE:
            return
        elif not stream.is_steady and time - stream.last > _LONGEST_STEADY_GAP * MINUTE:
            stream = _Stream(time, time)
        else:
            self._account.note(stream.missed)
            stream.resume(time)
        source = self._cluster.top_owner(key)
        known = self._cluster.objects.get(source)
        is_deleted = known is not None and known.gone is not None and self._has_lasted(known.state)
        stream.sources = [*stream.sources[1 - _SOURCES :], "" if is_deleted else source]
        self._streams.put(name, stream)

    def on_state(self, key: str, before: State | None, after: State, deleted: bool) -> None:
        """Notes the deletion of a stream's source or namespace.

        The cluster soon forgets a deleted object, and of a kind that is not listed cannot tell that it is gone.
        """
        if not deleted:
            return
        if kind_of(key) == "Namespace":
            for name in list(self._names.get(after.name, ())):
                self._drop(name)
        if not self._has_lasted(after):
            return
        for name in self._names.get(after.namespace, ()):
            stream = self._streams.rows[name]
            if key in stream.sources:
                stream.sources = ["" if source == key else source for source in stream.sources]
                self._streams.touch(name)

    def _has_lasted(self, source: State | None) -> bool:
        """Returns whether the source has existed for hours.

        A stream about objects that come and go does not end because the latest of them has gone.
        """
        return source is None or source.created is None or self._cluster.now - source.created > _STEADY_FOR

    def evaluate(self) -> bool:
        now = self._context.now
        if now % _STEP >= MINUTE:
            return bool(self._streams.rows)
        stopped: dict[str, list[tuple[str, _Stream]]] = {}
        for name, stream in sorted(self._streams.rows.items()):
            pause = now - stream.last
            if not -HOUR < pause < (_GIVE_UP if stream.is_steady else _LONGEST_STEADY_GAP * MINUTE):
                self._drop(name)
            elif stream.is_steady and self._context.watches("Event") and self._has_stopped(name, stream):
                namespace, _, reason = name.partition("/")
                stopped.setdefault(namespace, []).append((reason, stream))
        for namespace, streams in stopped.items():
            self._report(namespace, sorted(streams, key=lambda each: (each[1].reported, each[0])))
        return bool(self._streams.rows)

    def _has_stopped(self, name: str, stream: _Stream) -> bool:
        now = self._context.now
        if now - stream.last < _STEP:
            return False
        if gap := stream.usual_gap(now):
            stream.missed += _STEP / gap  # step by step, so that time in which events are not watched does not count
            self._streams.touch(name)
        if stream.reported is None:
            if gap is None or stream.missed < self._account.factor:
                return False
        elif now - stream.reported >= _NEW_NORMAL:
            return False
        if self._was_meant(name, stream):
            return False
        stream.reported = stream.reported or now
        return True

    def _was_meant(self, name: str, stream: _Stream) -> bool:
        if 2 * sum(map(self._is_retired, stream.sources)) >= len(stream.sources):
            return True
        namespace, _, reason = name.partition("/")
        if not self._cluster.watch_status.covers(namespace):
            return True
        allowed = self._feedback.allowed(reason, namespace_key(namespace), *filter(None, stream.sources))
        return self._context.now - stream.last <= allowed * MINUTE

    def _is_retired(self, key: str) -> bool:
        if not key:
            return True
        known = self._cluster.objects.get(key)
        if known is None or known.state is None:
            return False
        if isinstance(known.state, CronJob):
            return known.state.suspended
        if isinstance(known.state, Workload) and known.state.desired == 0:
            return True
        return known.state.deleting is not None and self._has_lasted(known.state)

    def _report(self, namespace: str, streams: list[tuple[str, _Stream]]) -> None:
        (reason, stream), now, scope = streams[0], self._context.now, namespace_key(namespace)
        gap = stream.usual_gap(stream.reported or now) or _LONGEST_STEADY_GAP * MINUTE
        sources = [source for source in dict.fromkeys(reversed(stream.sources)) if source]
        sentences = [
            f"The last was at about {words.moment(stream.last + self._context.progress.stepped)}, and the latest were "
            f"about {words.listed(map(title, sources))}."
        ]
        if len(streams) > 1:
            sentences.append(f"These have stopped too: {words.listed(other for other, _ in streams[1:])}.")
        # In whole hours, so that the alert does not change with every step.
        minutes = {each: math.ceil((now - its.last) / HOUR) * HOUR / MINUTE for each, its in streams}
        finding = Finding(
            f"has stopped producing {reason} events, which at this time are seldom over {words.lasting(gap)} apart",
            stream.last,
            remark=self._feedback.with_advice(sentences, scope, minutes),
            next_step=words.kubectl("get", "events", "--field-selector", f"reason={reason}", namespace=namespace),
            until=now + _STEP + MINUTE,
            suspects=tuple(Suspect(source, "had its events from") for source in sources),
            objects=tuple(sources),
            event_reason=reason,
        )
        self._context.report(self.alert, scope, finding, self._plot(reason, stream, gap))

    def _plot(self, reason: str, stream: _Stream, gap: float) -> Plot:
        """Plots the hours for which the stream has been steady, up to a day of them, and then the present pause."""
        now, limit = self._context.now, round(gap * self._account.factor / MINUTE)
        points = [Point(now, max(0, round((now - stream.last) / MINUTE)), 0, limit)]
        for back, longest in enumerate(stream.gaps[:-25:-1]):
            if not 0 < longest <= _LONGEST_STEADY_GAP:
                break
            points.append(Point((stream.last // HOUR - back) * HOUR, longest, 0, limit))
        return Plot(f"Longest gap between {reason} events, in minutes", tuple(reversed(points)))

    def summaries(self, key: str) -> Iterator[BaselineSummary]:
        if kind_of(key) != "Namespace":
            return
        for name in sorted(self._names.get(subject_of(key).name, ())):
            stream, reason = self._streams.rows[name], name.partition("/")[2]
            if stream.is_steady and (gap := stream.usual_gap(self._context.now)):
                text = (
                    f"At this time, {reason} events are seldom over {words.lasting(gap)} apart. "
                    f"A silence of {words.lasting(gap * self._account.factor)} is an anomaly."
                )
                yield self._summary(key, text, self._plot(reason, stream, gap))

    def sweep(self) -> None:
        """Does nothing, since `evaluate` looks at every stream and forgets as it goes."""

    def _drop(self, name: str) -> None:
        namespace = name.partition("/")[0]
        self._streams.drop(name)
        self._names[namespace].remove(name)
        if not self._names[namespace]:
            del self._names[namespace]
