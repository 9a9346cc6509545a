"""Gives each alert its incident: that of its cause. The label of an alert that has fired never changes."""

import hashlib
from collections.abc import Iterable, Mapping

from msgspec import Struct

from detector.config.values import MINUTE
from detector.engine.alerts.life_cycle import AlertState, Cause, Impact
from detector.engine.graph.relation import LONG_AGO
from detector.engine.incidents.causes import is_as_deep
from detector.engine.incidents.scene import Scene
from detector.engine.incidents.trace import Trace
from detector.engine.keys import Key
from detector.engine.output import Change
from detector.engine.state.index import Index
from detector.engine.state.tables import Table, Tables

_RELAPSE = 5 * MINUTE  # a root that is back this soon after it mended is the same outage


class RootText(Struct, frozen=True, gc=False, omit_defaults=True):
    """What is said of a root. It is kept, as the root may mend before its symptoms do."""

    alertname: str = ""  # empty if it has no alert
    title: str = ""
    cause: str = ""
    next_step: str = ""


class Group(Struct, gc=False, omit_defaults=True):
    """An open incident."""

    root: Key
    opened: float
    began: float  # when its trouble did
    fired: bool = False
    recurs: int = 0  # earlier incidents with this cause
    last_time: float | None = None  # and when the latest of them closed
    causes: tuple[str, ...] = ()  # the ids of the causes that lead here, the root's last
    root_ended: float | None = None
    merged: tuple[str, ...] = ()
    merged_away: bool = False  # its alerts are now another's
    since: float | None = None  # when its first alert's trouble began, if that is known
    text: RootText = RootText()
    speaker: str = ""  # the key of the alert that speaks for it
    impact: Impact | None = None  # at its worst
    changes: tuple[Change, ...] = ()


class Grouping:
    def __init__(self, scene: Scene, alerts: Table[AlertState], tables: Tables) -> None:
        self._scene, self._alerts = scene, alerts
        self.groups = tables.open("incidents", Group)
        self.members = Index()  # alerts, by incident
        self._by_cause = Index()
        for id, group in self.groups.rows.items():
            for cause in group.causes:
                self._by_cause.add(cause, id)
        for key, alert in alerts.rows.items():
            self.members.add(alert.incident, key)
        self._vacated = Index()  # pending incidents that have lost an alert in this tick, by root
        # Since the caller last emptied them:
        self.touched: set[str] = set()
        self.rerooted: set[str] = set()

    def assign(self, retraced: Mapping[str, Trace | None], also: Iterable[str]) -> None:
        """`retraced` has the old trace of each alert with a new one. `also` are alerts to place once more."""
        alerts = self._alerts.rows
        # Those that have been sent go first, so that a root which is noticed late finds their incident and joins it.
        order = sorted({*retraced, *also}, key=lambda key: (alerts[key].last_sent is None, alerts[key].opened, key))
        for key in order:
            if key in retraced and alerts[key].incident:
                self._follow(alerts[key], retraced[key])
        for key in order:
            if alerts[key].last_sent is None:
                self._place(alerts[key])
            self.touched.add(alerts[key].incident)
        self._vacated.clear()

    def _follow(self, alert: AlertState, old: Trace | None) -> None:
        """An incident goes where its alerts' cause does."""
        id, cause = alert.incident, alert.known_cause
        group = self.groups.rows[id]
        if cause.id in group.causes:
            return
        if alert.last_sent is None and (group.fired or group.root != alert.root):
            return  # no one knows of it yet, so it can simply move
        if old is None:  # from the first release's checkpoint, which has no causes
            if alert.root == group.root or any(step.key == group.root for step in alert.chain):
                self._reroot(id, alert, keep=group.causes)
            return
        if old.cause.id in group.causes and is_as_deep(alert, Trace(alert.chain, cause), old):
            self._reroot(id, alert, keep=group.causes)
        elif not any(member.known_cause.id in group.causes for member in self.alerts_of(id)):
            self._reroot(id, alert, keep=())  # its root has mended, and what is left has another

    def _reroot(self, id: str, alert: AlertState, keep: tuple[str, ...]) -> None:
        cause, group = alert.known_cause, self.groups.rows[id]
        other = self._open_for(alert)
        if other is not None and not group.fired:
            return  # its alerts will move there
        self._set_causes(id, (*keep, cause.id))
        group.root, group.root_ended = alert.root, None
        self.rerooted.add(id)
        if other is not None:
            self._merge(id, other)

    def _merge(self, one: str, other: str) -> None:
        """Both have the same root. Later alerts take the id that people have known longest."""
        groups = self.groups.rows
        kept, dropped = sorted((one, other), key=self._seniority)
        survivor, gone = groups[kept], groups[dropped]
        self._set_causes(kept, (*gone.causes[:-1], *survivor.causes))
        survivor.began = min(survivor.began, gone.began)
        gone.merged_away = True
        if gone.fired:
            survivor.merged += (dropped, *gone.merged)
        for alert in self.alerts_of(dropped):
            self._move(alert, kept)
        self.rerooted.add(kept)

    def _seniority(self, id: str) -> tuple[bool, float, float, str]:
        """An incident of learned alerts alone has paged no one."""
        sent = [alert for alert in self.alerts_of(id) if alert.last_sent and not self._scene.is_learned(alert)]
        group = self.groups.rows[id]
        return not group.fired, min((alert.fired or 0.0 for alert in sent), default=float("inf")), group.opened, id

    def _set_causes(self, id: str, causes: tuple[str, ...]) -> None:
        group = self.groups.rows[id]
        for cause in group.causes:
            self._by_cause.remove(cause, id)
        group.causes = causes
        for cause in causes:
            self._by_cause.add(cause, id)
        self.groups.touch(id)
        self.touched.add(id)

    def _place(self, alert: AlertState) -> None:
        id = self._open_for(alert) or self._take_over(alert) or self._open(alert)
        group = self.groups.rows[id]
        if group.root_ended is not None and alert.key == group.causes[-1]:
            group.root_ended = None
            self.groups.touch(id)
        self._move(alert, id)

    def _move(self, alert: AlertState, id: str) -> None:
        if id != alert.incident:
            self.touched.update((alert.incident, id))
            self.members.remove(alert.incident, alert.key)
            self.members.add(id, alert.key)
            alert.incident = id
            self._alerts.touch(alert.key)

    def _open_for(self, alert: AlertState) -> str | None:
        """The open incident of the alert's cause."""
        cause, groups = alert.known_cause, self.groups.rows
        ids = [id for id in self._by_cause.of(cause.id) if id in self.members and _is_same_outage(groups[id], cause)]
        return min(ids, key=lambda id: (not groups[id].fired, groups[id].opened, id), default=None)

    def _take_over(self, alert: AlertState) -> str | None:
        """A pending incident whose one alert gives way to another on the same root keeps its id, and so its link."""
        for id in sorted(self._vacated.of(alert.root)):
            if id not in self.members:
                self._set_causes(id, (alert.known_cause.id,))
                self.groups.rows[id].root_ended = None
                self.rerooted.add(id)
                return id
        return None

    def _open(self, alert: AlertState) -> str:
        cluster, cause = self._scene.cluster, alert.known_cause
        id = _id_from(f"{cluster.name}|{alert.root}|{alert.name}|{cluster.now}")
        while id in self.groups.rows:  # two troubles of one object, at one moment
            id = _id_from(id)
        self.groups.put(id, Group(alert.root, cluster.now, cause.began))
        self._set_causes(id, (cause.id,))
        return id

    def remove(self, alert: AlertState) -> None:
        self.members.remove(alert.incident, alert.key)
        self.touched.add(alert.incident)
        if (own := self.groups.get(alert.incident)) and not own.fired:
            self._vacated.add(own.root, alert.incident)
        for id in self._by_cause.of(alert.key):
            group = self.groups.rows[id]
            if group.causes[-1] == alert.key:
                group.root_ended = self._scene.cluster.now
                self.groups.touch(id)

    def close(self, id: str) -> None:
        """Any hints that are left go on in incidents of their own."""
        self._set_causes(id, ())
        for hint in self.alerts_of(id):
            self._place(hint)
        self.groups.drop(id)

    def shift(self, seconds: float) -> None:
        for id, group in self.groups.rows.items():
            for name in ("opened", "began", "since", "root_ended"):
                if (time := getattr(group, name)) is not None:
                    setattr(group, name, time + seconds)
            self.groups.touch(id)

    def alerts_of(self, id: str) -> list[AlertState]:
        return [self._alerts.rows[key] for key in sorted(self.members.of(id))]


def _is_same_outage(group: Group, cause: Cause) -> bool:
    if group.root_ended is not None and cause.began > group.root_ended + _RELAPSE:
        return False
    return cause.began - group.began <= LONG_AGO


def _id_from(seed: str) -> str:
    return hashlib.blake2s(seed.encode(errors="replace"), digest_size=5).hexdigest()
