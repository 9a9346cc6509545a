"""Lays out alerts and changes of state as bars in lanes. Positions are percentages of the width."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from msgspec import Struct

from detector.config.values import DAY, HOUR, MINUTE
from detector.engine.output import Alert, Subject, Transition
from detector.reports.report import Report, trouble_began
from detector.reports.wording import clock

_SHORTEST, _LOOK_BACK = 10 * MINUTE, DAY
_THINNEST = 0.4
_MOST_TICKS = 7
_STEPS = (*(n * MINUTE for n in (2, 5, 10, 15, 30)), *(n * HOUR for n in (1, 2, 3, 6, 12)))
_MOMENTS = ("Rollout", "Version")  # the other aspects are states that last
_PLANNED = ("Cordoned", "Progressing")
_ALERTS, _OPERATORS, _NODES, _ROLLOUTS = _HEADINGS = ("Alerts", "Operators", "Nodes", "Rollouts")


class Bar(Struct, frozen=True):
    left: float
    width: float
    tone: str  # a severity, "waiting", "planned" or "change"
    text: str
    incident: str = ""


class Lane(Struct, frozen=True, order=True):
    cluster: str
    kind: str
    namespace: str
    name: str
    aspect: str


class Timeline:
    def __init__(self, report: Report) -> None:
        self._end = report.as_of
        self._start = _start(report)
        self._lanes: dict[str, defaultdict[Lane, list[Bar]]] = {heading: defaultdict(list) for heading in _HEADINGS}
        ends = {cluster.name: cluster.as_of for cluster in report.clusters}
        for alert in (*report.alerts, *report.pending):
            self._add_alert(alert, ends.get(alert.labels.get("cluster", ""), self._end))
        for cluster in report.clusters:
            histories: defaultdict[tuple[Subject, str], list[Transition]] = defaultdict(list)
            for change in sorted(cluster.timeline, key=lambda change: change.time):
                histories[change.subject, change.aspect].append(change)
            for (subject, aspect), changes in histories.items():
                lane = Lane(cluster.name, subject.kind, subject.namespace, subject.name, aspect)
                self._add_changes(lane, changes, cluster.as_of)

    def groups(self) -> list[tuple[str, list[tuple[Lane, list[Bar]]]]]:
        """Within a group the earliest lane comes first, so that a cause stands above its effects."""
        return [
            (heading, sorted(lanes.items(), key=lambda item: (item[1][0].left, item[0])))
            for heading, lanes in self._lanes.items()
            if lanes
        ]

    def ticks(self) -> Iterator[tuple[float, str]]:
        least = (self._end - self._start) / _MOST_TICKS
        step = next((step for step in _STEPS if step >= least), math.ceil(least / DAY) * DAY)
        form = "%H:%M" if step < 3 * HOUR else "%b %d %H:%M" if step < DAY else "%b %d"
        for number in range(math.ceil(self._start / step), math.floor(self._end / step) + 1):
            if 3 < (left := self._position(number * step)) < 97:  # further out, the label would be cut
                yield left, clock(number * step, form)

    def _add_alert(self, alert: Alert, now: float) -> None:
        cluster, alertname, kind, namespace, name = alert.key
        lane, incident = Lane(cluster, kind, namespace, name, alertname), alert.labels.get("incident", "")
        began, fired, ended = trouble_began(alert), alert.starts_at, alert.ends_at
        if fired is None:
            since = "an unknown time" if began is None else clock(began)
            self._add(_ALERTS, lane, began or now, now, "waiting", f"Pending since {since}", incident)
            return
        if began is not None and began < fired - 1:
            self._add(_ALERTS, lane, began, fired, "waiting", f"Began at {clock(began)}", incident)
        text = f"Fired at {clock(fired)}" + (f", resolved at {clock(ended)}" if ended else "")
        self._add(_ALERTS, lane, fired, ended or now, alert.labels.get("severity", ""), text, incident)

    def _add_changes(self, lane: Lane, changes: Sequence[Transition], now: float) -> None:
        heading = _ROLLOUTS if lane.aspect in _MOMENTS else _NODES if lane.kind == "Node" else _OPERATORS
        for change, following in zip_longest(changes, changes[1:]):
            if lane.aspect in _MOMENTS:
                self._add(heading, lane, change.time, change.time, "change", f"{change.state} at {clock(change.time)}")
            elif not change.healthy:
                tone = "critical" if lane.aspect in ("Ready", "Available") else "warning"
                until = f" to {clock(following.time)}" if following else ""
                text = f"{lane.aspect}={change.state} from {clock(change.time)}{until}"
                end = following.time if following else now
                self._add(heading, lane, change.time, end, "planned" if lane.aspect in _PLANNED else tone, text)

    def _add(
        self, heading: str, lane: Lane, start: float, end: float, tone: str, text: str, incident: str = ""
    ) -> None:
        if end >= self._start:
            left = min(self._position(start), 100 - _THINNEST)
            width = round(max(self._position(end) - left, _THINNEST), 2)
            self._lanes[heading][lane].append(Bar(left, width, tone, text, incident))

    def _position(self, time: float) -> float:
        return round(100 * min(max((time - self._start) / (self._end - self._start), 0), 1), 2)


def _start(report: Report) -> float:
    """Early enough for every alert and what led to it. Far older trouble is cut off, or it would squash the rest."""
    first = min((alert.starts_at for alert in report.alerts if alert.starts_at), default=report.as_of)
    times = [trouble_began(alert) for alert in (*report.alerts, *report.pending)]
    times += [change.time for cluster in report.clusters for change in cluster.timeline]
    start = min(first, report.as_of - _SHORTEST, *(time for time in times if time and time >= first - _LOOK_BACK))
    return start - (report.as_of - start) / 50
