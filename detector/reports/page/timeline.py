"""Alerts, states and changes as bars in lanes: a group of lanes for each incident, with its cause on top."""

import hashlib
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from msgspec import Struct

from detector.config.values import DAY, HOUR, MINUTE
from detector.engine.output import Alert, Change, Subject, Transition
from detector.reports.page.cards import Card, causal_order
from detector.reports.page.filters import Filters
from detector.reports.report import ClusterReport, Report, trouble_began
from detector.reports.wording import clock, title

_LEAD_UP = 5 * MINUTE  # what happened to an incident's objects this shortly before it is drawn with it
_BACKGROUND = 30 * MINUTE  # and anything else is shown from this long before the first incident
_LOOK_BACK = DAY  # trouble that began earlier than this before its alert is cut off, or it would squash the rest
_SAME_MOMENT = 10  # a rollout is noted as a change and as a transition, this many seconds apart at most

_SHORTEST_AXIS = 10 * MINUTE
_THINNEST_BAR = 0.8  # percent: three pixels on a phone
_MOST_TICKS = 5  # as many as have room on a phone
_TICK_STEPS = (*(n * MINUTE for n in (2, 5, 10, 15, 30)), *(n * HOUR for n in (1, 2, 3, 6, 12)))

# A bar is drawn while a condition is bad, so its lane is named for the bad state: "Not ready", never "Ready".
_BAD_STATES = {
    "Ready": ("Not ready", "critical"),
    "Available": ("Unavailable", "critical"),
    "Cordoned": ("Cordoned", "planned"),
    "Progressing": ("Progressing", "planned"),
}
_MOMENTS = {"Rollout": "Rolled out", "Version": "Version changed"}  # the other aspects are states that last


class Bar(Struct, frozen=True):
    start: float | None  # None: a snapshot shows the state but not its age
    end: float | None  # None: it goes on
    tone: str  # a severity, "waiting", "unknown", "planned" or "change"
    text: str  # what the period was, where the lane's name does not say

    @property
    def is_moment(self) -> bool:
        return self.tone == "change"

    def overlaps(self, start: float, end: float) -> bool:
        return (self.start or start) <= end and (self.end or end) >= start


class Lane(Struct, frozen=True):
    cluster: str
    subject: Subject
    name: str  # what its bars mean
    bars: list[Bar]

    @property
    def start(self) -> float:
        return self.bars[0].start or math.inf

    @property
    def id(self) -> str:
        """What tells the lane from the others of its group, so that a refresh can keep it in its place."""
        return hashlib.blake2s(repr((self.cluster, self.subject, self.name)).encode(), digest_size=5).hexdigest()


class LaneGroup(Struct, frozen=True):
    card: Card
    lanes: list[Lane]
    start: float | None


class Timeline(Struct, frozen=True):
    """The lanes of a page.

    It holds no present time, so that it stays equal while nothing happens. An `Axis` adds that.
    """

    groups: list[LaneGroup]
    background: list[Lane]  # what belongs to none of the groups
    background_left_out: int
    start: float | None


def timeline(report: Report, cards: Sequence[Card], filters: Filters, most_background: int | None) -> Timeline:
    histories = {cluster.name: _histories(cluster, cards) for cluster in report.clusters}
    groups = [_group(card, histories[card.incident.cluster]) for card in cards]
    first = min((group.start for group in groups if group.start is not None), default=None)
    since = report.as_of - _LOOK_BACK if first is None else first - _BACKGROUND
    in_groups = {(lane.cluster, lane.subject, bar) for group in groups for lane in group.lanes for bar in lane.bars}
    background = []
    for cluster, lanes_by_subject in histories.items():
        for subject, lanes in lanes_by_subject.items():
            if filters.admits_background(cluster, subject):
                for lane in _during(lanes, since, math.inf):
                    if bars := [bar for bar in lane.bars if (cluster, subject, bar) not in in_groups]:
                        background.append(Lane(cluster, subject, lane.name, bars))
    background.sort(key=lambda lane: lane.bars[-1].start or 0, reverse=True)
    latest = background[:most_background]
    starts = [lane.start for lane in latest if since <= lane.start < math.inf]
    return Timeline(groups, latest, len(background) - len(latest), min(filter(None, (first, *starts)), default=None))


def _group(card: Card, history: dict[Subject, list[Lane]]) -> LaneGroup:
    incident = card.incident
    alerts = [*card.root_alerts, *(alert for alert in card.alerts if alert.subject != incident.root)]
    earliest = incident.opened - _LOOK_BACK
    began = max(card.began or incident.opened, earliest)
    suspected = (cause.change for cause in incident.causes if cause.change)
    placed = dict.fromkeys(map(_change_bar, (*incident.changes, *suspected)))
    for subject in dict.fromkeys((*(step.subject for step in card.chain), *(alert.subject for alert in alerts))):
        for lane in _during(history.get(subject, ()), began - _LEAD_UP, incident.closed or math.inf):
            placed |= dict.fromkeys((subject, lane.name, bar) for bar in lane.bars)
    every = _lanes(incident.cluster, (*placed, *(bar for alert in alerts for bar in _alert_bars(alert))))
    changes = [lane for lane in every if lane.bars[0].is_moment]
    effects = [lane for lane in every if not lane.bars[0].is_moment]
    order = causal_order(incident)
    changes.sort(key=lambda lane: lane.start)
    # By cause before time: a node is noticed to be down well after its pods are.
    effects.sort(key=lambda lane: (order(lane.subject, lane.name), lane.start))
    lanes = changes + effects
    starts = [max(lane.start, earliest) for lane in lanes if lane.start < math.inf]
    return LaneGroup(card, lanes, min(starts, default=None))


_Placed = tuple[Subject, str, Bar]  # a bar, with the object and the name of its lane


def _lanes(cluster: str, placed: Iterable[_Placed]) -> list[Lane]:
    bars: defaultdict[tuple[Subject, str], list[Bar]] = defaultdict(list)
    for subject, name, bar in placed:
        bars[subject, name].append(bar)
    return [
        Lane(cluster, subject, name, sorted(each, key=lambda bar: bar.start or math.inf))
        for (subject, name), each in bars.items()
    ]


def _during(lanes: Iterable[Lane], start: float, end: float) -> Iterator[Lane]:
    for lane in lanes:
        if bars := [bar for bar in lane.bars if bar.overlaps(start, end)]:
            yield Lane(lane.cluster, lane.subject, lane.name, bars)


def _alert_bars(alert: Alert) -> Iterator[_Placed]:
    subject, name = alert.subject, alert.labels["alertname"]
    began, fired = trouble_began(alert), alert.starts_at
    if fired is None:
        yield subject, name, Bar(began, None, "waiting", "seen, but not firing,")
        return
    if began is not None and began < fired - 1:
        yield subject, name, Bar(began, fired, "waiting", "began")
    text = "fired" if alert.ends_at else "firing"
    yield subject, name, Bar(fired, alert.ends_at, alert.labels.get("severity", ""), text)


def _change_bar(change: Change) -> _Placed:
    what = change.text.removeprefix(title(change.subject)).lstrip(": ").removesuffix(".")  # its lane names the object
    return change.subject, "Changed", Bar(change.time, change.time, "change", what)


def _histories(cluster: ClusterReport, cards: Sequence[Card]) -> dict[Subject, list[Lane]]:
    """Returns what has happened to each object, apart from its alerts."""
    # An incident may know of a change from before the cluster was watched.
    shown = (change for card in cards if card.incident.cluster == cluster.name for change in card.incident.changes)
    changes = (*cluster.changes, *shown)
    change_bars = dict.fromkeys(map(_change_bar, changes))  # an incident's copy of a change says more, but draws alike
    bars = (*change_bars, *_moment_bars(cluster.timeline, changes), *_state_bars(cluster.timeline))
    lanes: defaultdict[Subject, list[Lane]] = defaultdict(list)
    for lane in _lanes(cluster.name, bars):
        lanes[lane.subject].append(lane)
    return lanes


def _moment_bars(transitions: Iterable[Transition], changes: Iterable[Change]) -> Iterator[_Placed]:
    """Yields a bar for each rollout or upgrade on the timeline that no change tells of."""
    changed: defaultdict[Subject, list[float]] = defaultdict(list)
    for change in changes:
        changed[change.subject].append(change.time)
    for each in transitions:
        if each.aspect in _MOMENTS:
            if not any(abs(time - each.time) <= _SAME_MOMENT for time in changed[each.subject]):
                yield each.subject, _MOMENTS[each.aspect], Bar(each.time, each.time, "change", each.state)


def _state_bars(transitions: Iterable[Transition]) -> Iterator[_Placed]:
    histories: defaultdict[tuple[Subject, str], list[Transition]] = defaultdict(list)
    for transition in sorted(transitions, key=lambda transition: transition.time):
        if transition.aspect not in _MOMENTS:
            histories[transition.subject, transition.aspect].append(transition)
    # When a node falls silent all its conditions turn Unknown at once. That is one fact, and no sign of pressure.
    unknown: defaultdict[tuple[Subject, float, float | None], list[str]] = defaultdict(list)
    for (subject, aspect), history in histories.items():
        for transition, following in zip_longest(history, history[1:]):
            end = following.time if following else None
            if transition.state == "Unknown":
                unknown[subject, transition.time, end].append(aspect)
            elif not transition.healthy:
                name, tone = _BAD_STATES.get(aspect) or (_in_words(aspect), "warning")
                yield subject, name, Bar(transition.time, end, tone, "")
    for (subject, start, end), aspects in unknown.items():
        yield subject, "Status unknown", Bar(start, end, "unknown", f"{', '.join(aspects)} Unknown")


def _in_words(aspect: str) -> str:
    """Returns the name of a condition with spaces between its words.

    >>> _in_words("DiskPressure"), _in_words("PIDPressure")
    ('Disk pressure', 'PID pressure')
    """
    return re.sub(r"(?<=.)[A-Z](?=[a-z])", lambda capital: f" {capital[0].lower()}", aspect)


class Axis:
    """Turns times into percentages of the width."""

    def __init__(self, start: float | None, end: float) -> None:
        start = min(start or end, end - _SHORTEST_AXIS)
        margin = (end - start) / 50
        self._start, self._end = start - margin, end

    def place(self, bar: Bar, now: float) -> tuple[float, float]:
        """Returns the bar's left edge and width. `now` is its cluster's, which may be behind the others."""
        left = min(self._position(bar.start or now), 100 - _THINNEST_BAR)
        return left, round(max(self._position(bar.end or now) - left, _THINNEST_BAR), 2)

    def ticks(self) -> Iterator[tuple[float, str]]:
        least = (self._end - self._start) / _MOST_TICKS
        step = next((step for step in _TICK_STEPS if step >= least), math.ceil(least / DAY) * DAY)
        for number in range(math.ceil(self._start / step), math.floor(self._end / step) + 1):
            time = number * step
            if 6 < (left := self._position(time)) < 94:  # further out, the label would be cut
                yield left, clock(time, "%H:%M" if time % DAY else "%b %d")

    def _position(self, time: float) -> float:
        return round(100 * min(max((time - self._start) / (self._end - self._start), 0), 1), 2)
