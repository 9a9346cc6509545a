"""Gives each alert its incident: that of its cause. The label of an alert that has fired never changes."""

import hashlib
from collections.abc import Iterable, Mapping

from msgspec import Struct
from msgspec.structs import replace

from detector.config.values import MINUTE
from detector.engine.alerts.alert_index import AlertIndex
from detector.engine.alerts.life_cycle import AlertState, Cause, Impact
from detector.engine.base.index import Index
from detector.engine.base.keys import Key
from detector.engine.base.tables import Table, Tables
from detector.engine.causes.diagnoses import is_as_deep
from detector.engine.causes.diagnosis import Trace
from detector.engine.causes.timing import TOGETHER
from detector.engine.incidents.worsening import SETTLING, Baselines, Worsening
from detector.engine.learners.wordings import are_alike
from detector.engine.model.relation import LONG_AGO
from detector.engine.output import Change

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
    worsening: Worsening | None = None  # the latest, for which it took this id


class Grouping:
    def __init__(self, scene: AlertIndex, alerts: Table[AlertState], baselines: Baselines, tables: Tables) -> None:
        self._scene, self._alerts, self._baselines = scene, alerts, baselines
        self.groups = tables.open("incidents", Group)
        self.members = Index()  # alerts, by incident
        self._by_cause = Index()
        for id, group in self.groups.rows.items():
            for cause in group.causes:
                self._by_cause.add(cause, id)
        for key, alert in alerts.rows.items():
            self.members.add(alert.incident, key)
        self._vacated: dict[Key, str] = {}  # pending incidents that have lost an alert in this tick, by root
        # Since the caller last emptied them. It marks the touched ones for the checkpoint.
        self.touched: set[str] = set()
        self.rerooted: set[str] = set()
        self.outlasting: set[str] = set()  # alerts that go on, though their cause on another object is over

    def assign(self, retraced: Mapping[str, Trace | None], also: Iterable[str]) -> None:
        """`retraced` has the old trace of each alert with a new one. `also` are alerts to place once more."""
        alerts = sorted(
            (self._alerts.rows[key] for key in {*retraced, *also}), key=lambda each: (each.opened, each.key)
        )
        # Incidents follow their alerts first, so that a root which is noticed late finds one and joins it.
        for alert in alerts:
            if alert.incident and alert.key in retraced:
                self._follow(alert, retraced[alert.key])
                self.touched.add(alert.incident)
        for alert in alerts:
            if alert.last_sent is None:
                self._move(alert, self._open_for(alert) or self._take_over(alert) or self._open(alert))
        self._vacated.clear()

    def _follow(self, alert: AlertState, old: Trace | None) -> None:
        """An incident goes where its alerts' cause does."""
        group, trace = self.groups.rows[alert.incident], Trace(alert.chain, alert.known_cause)
        if trace.cause.id in group.causes:
            return
        if not group.fired:
            # No one knows of it yet, so its alerts can simply move. It stays for a better reason on the same root.
            if alert.root == group.root and self._open_for(alert) is None:
                self._reroot(alert, keep=())
        elif alert.last_sent is None:
            return  # it was not sent with the others, and need not stay with them
        elif _passes_root_of(group, alert, trace, old):
            if self._scene.is_learned(alert):  # an early sign can be days older than the outage
                group.began = max(group.began, trace.cause.began)
            self._reroot(alert, keep=group.causes)
        elif all(member.known_cause.id not in group.causes for member in self.alerts_of(alert.incident)):
            # Its root has mended, and what is left has another.
            if _was_proved_elsewhere(old) and alert.root != group.root:
                self.outlasting |= self.members.of(alert.incident)
            else:
                self._reroot(alert, keep=())

    def _reroot(self, alert: AlertState, keep: tuple[str, ...]) -> None:
        id, other = alert.incident, self._open_for(alert)
        group = self.groups.rows[id]
        self._set_causes(id, (*keep, alert.known_cause.id))
        group.root, group.root_ended = alert.root, None
        self.rerooted.add(id)
        if other is not None:
            self._merge(id, other)

    def _merge(self, one: str, other: str) -> None:
        """Both have the same root. Later alerts take the id that people have known longest."""
        kept, dropped = sorted((one, other), key=self._first_page)
        gone = self.groups.rows[dropped]
        gone.merged_away = True
        if gone.fired:
            self.groups.rows[kept].merged += (dropped, *gone.merged)
        self._baselines.move(dropped, kept)
        for alert in self.alerts_of(dropped):
            self._move(alert, kept)

    def renew(self, worsening: Worsening) -> str:
        """Gives the incident a new id, and returns it. The old one joins those that were merged into it."""
        old = worsening.earlier_id
        group, new = self.groups.rows[old], self._unused_id(f"{old}|{self._scene.cluster.now}")
        causes = group.causes
        self._set_causes(old, ())
        self.groups.put(new, replace(group, merged=(old, *group.merged), worsening=worsening))
        self._set_causes(new, causes)
        self._baselines.move(old, new)
        for alert in self.alerts_of(old):
            self._move(alert, new)
        self.groups.drop(old)
        return new

    def _first_page(self, id: str) -> tuple[bool, bool, float]:
        """An incident of learned alerts alone has paged no one."""
        alerts = self.alerts_of(id)
        sent = ((alert.last_sent is None, self._scene.is_learned(alert), alert.fired or 0.0) for alert in alerts)
        return min(sent)

    def _set_causes(self, id: str, causes: tuple[str, ...]) -> None:
        group = self.groups.rows[id]
        for cause in group.causes:
            self._by_cause.remove(cause, id)
        group.causes = causes
        for cause in causes:
            self._by_cause.add(cause, id)

    def _move(self, alert: AlertState, id: str) -> None:
        group = self.groups.rows[id]
        if alert.key in group.causes[-1:]:  # its root is back
            group.root_ended = None
        self.touched.update((alert.incident, id))
        self.members.remove(alert.incident, alert.key)
        self.members.add(id, alert.key)
        alert.incident = id
        self._alerts.touch(alert.key)

    def _open_for(self, alert: AlertState) -> str | None:
        """The open incident of the alert's cause. If that cause has had several, the latest."""
        ids = [id for id in self._by_cause.of(alert.known_cause.id) if self._is_same_outage(id, alert)]
        return max(ids, key=lambda id: (self.groups.rows[id].opened, id), default=None)

    def _is_same_outage(self, id: str, alert: AlertState) -> bool:
        group, cause = self.groups.rows[id], alert.known_cause
        if id not in self.members:
            return False
        if group.root_ended is not None and cause.began > group.root_ended + _RELAPSE:
            return False
        if cause.inferred and group.fired and cause.began > group.began + SETTLING:
            # Nothing shows that one fault of the root has lasted until now, unless its victims keep coming.
            others = (self._alerts.rows[key] for key in self.members.of(id) if key != alert.key)
            return any(_is_more_of_the_same(cause, other.known_cause) for other in others)
        return cause.began - group.began <= LONG_AGO

    def _take_over(self, alert: AlertState) -> str | None:
        """A pending incident whose one alert gives way to another on the same root keeps its id, and so its link."""
        id = self._vacated.pop(alert.root, None)
        if id is None or id in self.members:
            return None
        self._set_causes(id, (alert.known_cause.id,))
        return id

    def _open(self, alert: AlertState) -> str:
        cluster, cause = self._scene.cluster, alert.known_cause
        id = self._unused_id(f"{cluster.name}|{alert.root}|{alert.name}|{cluster.now}")
        self.groups.put(id, Group(alert.root, cluster.now, cause.began))
        self._set_causes(id, (cause.id,))
        return id

    def _unused_id(self, seed: str) -> str:
        id = _id_from(seed)
        while id in self.groups.rows:  # two troubles of one object, at one moment
            id = _id_from(id)
        return id

    def remove(self, alert: AlertState) -> None:
        self.members.remove(alert.incident, alert.key)
        self.touched.add(alert.incident)
        group = self.groups.get(alert.incident)
        if group is None:  # its grouping failed
            return
        if not group.fired:
            self._vacated[group.root] = alert.incident
        elif alert.key in group.causes[-1:]:
            group.root_ended = self._scene.cluster.now
        elif self._scene.is_learned(alert):
            # The next alert of this name on its subject may be about anything, and must not lead this incident away.
            self._set_causes(alert.incident, tuple(cause for cause in group.causes if cause != alert.key))

    def close(self, id: str) -> None:
        """Any hints that are left go on in incidents of their own."""
        self._set_causes(id, ())
        for hint in self.alerts_of(id):
            self._move(hint, self._open_for(hint) or self._open(hint))
        self.groups.drop(id)
        self._baselines.drop(id)

    def shift(self, seconds: float) -> None:
        for id, group in self.groups.rows.items():
            for name in ("opened", "began", "since", "root_ended"):
                if (time := getattr(group, name)) is not None:
                    setattr(group, name, time + seconds)
            self.groups.touch(id)

    def alerts_of(self, id: str) -> list[AlertState]:
        return [self._alerts.rows[key] for key in sorted(self.members.of(id))]


def _passes_root_of(group: Group, alert: AlertState, trace: Trace, old: Trace | None) -> bool:
    if old is None:  # it comes from the first release's checkpoint, which has roots and no causes
        return group.root in (alert.subject, *(step.key for step in trace.chain))
    return old.cause.id in group.causes and is_as_deep(alert, trace, old)


def _was_proved_elsewhere(old: Trace | None) -> bool:
    """Whether the cause was a fault of another object. One that was inferred lapses as its other victims recover."""
    return old is not None and bool(old.chain) and not old.cause.inferred


def _is_more_of_the_same(cause: Cause, earlier: Cause) -> bool:
    return abs(cause.began - earlier.began) <= TOGETHER and are_alike(cause.error, earlier.error)


def _id_from(seed: str) -> str:
    return hashlib.blake2s(seed.encode(errors="replace"), digest_size=5).hexdigest()
