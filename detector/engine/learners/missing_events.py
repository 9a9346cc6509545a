"""EventsStopped: a reason that a namespace produces steadily, at this time of day, has stopped.

Each stream of events keeps, for each hour of the last week, the longest gap that reached into that hour. A pause is
measured in such gaps: ten minutes count as two where the longest gap is usually five, and as nothing at an hour when
the stream is usually silent. So nights and weekends need no calendar, once they have been seen.
"""

import math
from collections.abc import Iterator
from functools import partial

from msgspec import Struct

from detector.config.values import DAY, HOUR, MINUTE
from detector.engine.base import words
from detector.engine.base.findings import AlertType, Finding, Suspect
from detector.engine.base.keys import namespace_key, subject_of, title
from detector.engine.learned import BaselineSummary, Plot
from detector.engine.learners.calendar import SATURDAY, SUNDAY, is_weekend, is_weekend_somewhere, weekday
from detector.engine.learners.learner import CLOCK_GROWTH, LONGEST_REASON, Learner, LearnerContext
from detector.engine.learners.stories import News, Story, plot_of
from detector.engine.model.baselines import Design, History, Sample
from detector.engine.model.totals import Occurrences
from detector.observations.facts import CronJob, Event, State, Workload

_GIVE_UP = 4 * DAY  # longer than a long weekend
# Each is by "namespace's key|reason", in minutes. An hour without an event has 0.
GAPS = Design(table="gaps", length=7 * 24 + 1, period=HOUR, idle=_GIVE_UP, warm_up=DAY + HOUR)
# Today may be a slow day, which the second longest of the latest gaps shows: the longest may have been the night. A
# throttled recorder writes once in five minutes.
LATEST_GAPS = Design(table="latest-gaps", length=12, idle=_GIVE_UP, share=10 / 11, floor=5, padded=True)

_STEP = 5 * MINUTE
_LONGEST_STEADY_GAP = 40  # minutes; a series of events is written every half hour, and what comes less often is rare
_STEADY_FOR = 3 * HOUR  # a stream is only kept once it has been steady for this long
_SHARE_OF_DAYS = 2 / 3  # so that one bad day, or a holiday, does not decide what the others are like
_GAPS_TO_TRUST = 3  # to show how fast a stream runs today; one or two can be short by chance
_SOURCES = 5
_NEW_NORMAL = DAY  # the alert ends after this long, and the stream is news again only once it has resumed


class _Stream(Struct, gc=False, array_like=True):
    sources: list[str] = []  # the top owners that its latest events were about; "" for one that was deleted
    missed: float = 0.0  # the present pause, in usual gaps
    reported: float | None = None
    gap: float | None = None  # the seconds that were usual when it was reported


class MissingEvents(Learner):
    alert = AlertType(
        name="EventsStopped",
        fires="a reason that a namespace has produced steadily, at this time of day, stops for far longer than usual",
        quiet="nights and weekends; rare events; Warnings; a source that was deleted, suspended or scaled to zero",
        severity="info",
        learned=True,
    )
    # The longest of an hour's random gaps is three times their mean, and twelve times is 1 in 160,000.
    design, account = GAPS, ("silence", 4)
    reads_normal_events = True  # when a Warning stops, something has recovered

    def __init__(self, context: LearnerContext) -> None:
        super().__init__(context)
        self._latest = context.store.open(LATEST_GAPS)
        self._streams = context.tables.open("sources", _Stream)
        self._keys: dict[str, set[str]] = {}  # of the streams, by their namespace's key
        self._sources: set[str] = set()  # of all streams, and those that they have had since the last sweep
        self.sweep()

    def reads(self, fact: type[State], deleted: bool) -> bool:
        return deleted

    def on_event(self, event: Event, key: str, occurrences: Occurrences, owned: bool) -> None:
        # When a pod stops repeating itself, it has recovered.
        if (event.count > 1 and event.about.kind == "Pod") or not event.about.namespace:
            return
        scope, time = namespace_key(event.about.namespace), occurrences.last
        name = f"{scope}|{event.reason[:LONGEST_REASON]}"
        history = self._baselines.histories.get(name)
        if history is not None and time // MINUTE <= history.last // MINUTE:
            return  # only the first of each minute is noted
        if history is not None and not _is_over(history, time):
            self._resume(name, history.last, time)
        else:
            if history is not None:
                self._forget(name)
            if not self._baselines.learn_one(name, 1, at=time):
                return
            self._keys.setdefault(scope, set()).add(name)
        source, earlier = self._cluster.top_owner(key), self._streams.get(name) or _Stream()
        known = self._cluster.objects.get(source)
        is_deleted = known is not None and known.gone is not None and self._has_lasted(known.state)
        self._account.note(earlier.missed)
        self._sources.add(source)
        self._streams.put(name, _Stream([*earlier.sources[1 - _SOURCES :], "" if is_deleted else source]))

    def _resume(self, name: str, last: float, time: float) -> None:
        gap = math.ceil((time - last) / MINUTE)
        if last // HOUR != time // HOUR:
            self._baselines.learn_one(name, gap, at=last)
        self._baselines.learn_one(name, gap, at=time)
        self._latest.learn_one(name, min(gap, _LONGEST_STEADY_GAP))

    def on_state(self, key: str, before: State | None, after: State, deleted: bool) -> None:
        """Notes the deletion of a stream's source or namespace. The cluster soon forgets a deleted object."""
        for name in self._keys.pop(key, ()):
            self._forget(name)
        if key not in self._sources or not self._has_lasted(after):
            return
        for name in self._keys.get(namespace_key(after.namespace), ()):
            stream = self._streams.get(name)
            if stream is not None and key in stream.sources:
                stream.sources = ["" if source == key else source for source in stream.sources]
                self._streams.touch(name)

    def _has_lasted(self, source: State | None) -> bool:
        """Returns whether the source has existed for hours. A stream about objects that come and go outlives each."""
        return source is None or source.created is None or self._cluster.now - source.created > _STEADY_FOR

    def _usual_gap(self, name: str) -> float | None:
        """Returns the longest gap that is usual at this time of day, in seconds. None if the stream is not steady."""
        now, history = self._context.now, self._baselines.histories[name]
        days_seen = max(0, int((now - history.began - HOUR) // DAY))
        days = [max(hours) if all(hours) else math.inf for hours in self._baselines.around_this_time(name)[:days_seen]]
        working_days = [gap for back, gap in enumerate(days, 1) if not is_weekend(now - back * DAY)]
        alike = days if is_weekend(now) else working_days or days
        if not alike:
            return None
        gap = sorted(alike)[math.ceil(_SHARE_OF_DAYS * (len(alike) - 1))]
        if len(days) == 7:
            gap = max(gap, days[-1])
        elif self._may_have_the_day_off(name, len(alike), gap):
            return None
        elif weekday(now) == SUNDAY:
            gap = max(gap, days[0])
        return max(gap, self._latest.usual_most(name)) * MINUTE if gap <= _LONGEST_STEADY_GAP else None

    def _may_have_the_day_off(self, name: str, days_to_go_by: int, usual_gap: float) -> bool:
        """Returns whether a stream in its first week is too little known to be expected at this time."""
        now, history = self._context.now, self._baselines.histories[name]
        was_in_full_flow = now - history.last < _STEADY_FOR and all(map(_is_steady, history.values[-2:]))
        if weekday(now) == SATURDAY:  # it must have run on this day, and no more slowly than on others
            is_slower = max(self._latest.values(name)[-_GAPS_TO_TRUST:]) > max(usual_gap, LATEST_GAPS.floor)
            return is_slower or not was_in_full_flow or weekday(history.last) != SATURDAY
        may_be_a_one_off = days_to_go_by == 1  # such as a migration
        return not was_in_full_flow and (may_be_a_one_off or is_weekend_somewhere(now))

    def evaluate(self) -> bool:
        now, stopped = self._context.now, dict[str, list[str]]()
        for name, history in sorted(self._baselines.histories.items()) if now % _STEP < MINUTE else ():
            if _is_over(history, now):
                self._forget(name)
            elif now - history.last >= _STEP and self._baselines.is_warm(name) and self._has_stopped(name):
                stopped.setdefault(name.partition("|")[0], []).append(name)
        for scope, names in stopped.items():
            names.sort(key=lambda name: self._streams.rows[name].reported or now)
            news = News(partial(self._story, names), self._pause(names[0]), now + _STEP + MINUTE, " ".join(names))
            self._report(scope, news._replace(growth=CLOCK_GROWTH))
        return bool(self._baselines.histories)

    def _pause(self, name: str) -> int:
        """Returns the whole minutes since the stream's last event."""
        return max(0, int((self._context.now - self._baselines.histories[name].last) // MINUTE))

    def _has_stopped(self, name: str) -> bool:
        now, stream = self._context.now, self._streams.rows[name]
        if not self._context.watches("Event"):
            return False
        if gap := self._usual_gap(name):
            stream.missed += _STEP / gap  # step by step, so that time in which events are not watched does not count
            self._streams.touch(name)
        if stream.reported is None:
            if gap is None or stream.missed < self._account.factor:
                return False
        elif now - stream.reported >= _NEW_NORMAL:
            return False
        if self._was_meant(name, stream):
            return False
        stream.reported, stream.gap = stream.reported or now, stream.gap or gap
        return True

    def _was_meant(self, name: str, stream: _Stream) -> bool:
        scope, _, reason = name.partition("|")
        if 2 * sum(map(self._is_retired, stream.sources)) >= len(stream.sources):
            return True
        if not self._cluster.watch_status.covers(subject_of(scope).name):
            return True
        return self._pause(name) <= self._feedback.allowed(reason, scope, *filter(None, stream.sources))

    def _is_retired(self, key: str) -> bool:
        known = self._cluster.objects.get(key)
        if known is None or known.state is None:
            return not key
        if isinstance(known.state, CronJob):
            return known.state.suspended
        if isinstance(known.state, Workload) and known.state.desired == 0:
            return True
        return known.state.deleting is not None and self._has_lasted(known.state)

    def _story(self, names: list[str]) -> Story:
        scope, _, reason = names[0].partition("|")
        stream, last = self._streams.rows[names[0]], self._baselines.histories[names[0]].last
        minutes = {name.partition("|")[2]: self._pause(name) for name in names}
        sources = [source for source in dict.fromkeys(reversed(stream.sources)) if source]
        gap, when = stream.gap or _LONGEST_STEADY_GAP * MINUTE, words.clock(last + self._context.stepped)
        remark = f"The last was at about {when}, and the latest were about {words.listed(map(title, sources))}."
        if len(names) > 1:
            remark += f" These have stopped too: {words.listed(list(minutes)[1:])}."
        namespace = subject_of(scope).name
        finding = Finding(
            f"has stopped producing {reason} events for {minutes[reason]} minutes, where they are "
            f"seldom over {words.lasting(gap)} apart",
            last,
            remark=remark,
            next_step=words.kubectl("get", "events", "--field-selector", f"reason={reason}", namespace=namespace),
            suspects=tuple(Suspect(source, "had its events from") for source in sources),
            objects=tuple(sources),
            event_reason=reason,
        )
        return Story(finding, self._plot(names[0], gap), minutes, [scope, *sources])

    def _plot(self, name: str, gap: float) -> Plot:
        """Plots the last 24 hours in which the stream was steady, and then the present pause."""
        steady = [hour for hour in self._baselines.samples(name) if _is_steady(hour.value)]
        samples = [*steady[-24:], Sample(self._context.now, self._pause(name))]
        heading = f"Most minutes without a {name.partition('|')[2]} event, in each hour that has them steadily"
        return plot_of(heading, samples, gap * self._account.factor / MINUTE)

    def summaries(self, key: str) -> Iterator[BaselineSummary]:
        for name, _, reason in self._baselines.within(key):
            if gap := self._usual_gap(name):
                text = f"At this time, {reason} events are seldom over {words.lasting(gap)} apart. "
                text += f"A silence of {words.lasting(gap * self._account.factor)} is an anomaly."
                yield self._summary(key, text, self._plot(name, gap))

    def sweep(self) -> None:
        self._keys = {}
        for name in list(self._streams.rows):
            if name in self._baselines.histories:
                self._keys.setdefault(name.partition("|")[0], set()).add(name)
            else:
                self._forget(name)
        self._sources = {source for stream in self._streams.rows.values() for source in stream.sources}

    def _forget(self, name: str) -> None:
        self._baselines.forget(name)
        self._latest.forget(name)
        self._streams.drop(name)


def _is_steady(longest_gap: int) -> bool:
    return 0 < longest_gap <= _LONGEST_STEADY_GAP


def _is_over(history: History, now: float) -> bool:
    """Returns whether a stream has paused for too long to be kept. One that is not yet steady may hardly pause."""
    has_been_steady = history.last - history.began >= _STEADY_FOR
    return now - history.last > (_GIVE_UP if has_been_steady else _LONGEST_STEADY_GAP * MINUTE)
