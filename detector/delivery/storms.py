"""Chooses which of a cluster's firing alerts are sent when there are too many.

There are two caps. An incident's alerts are one piece of news, so its oldest are sent, and a newcomer displaces nobody.
Across incidents every newcomer is news, so it is sent, and the oldest of the most numerous sort gives way.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple

from msgspec.structs import replace

from detector.config.settings import Settings, label_name
from detector.delivery.notices import Identity
from detector.engine.output import Alert

CLUSTER_LIMIT = 1500  # Alertmanager keeps every alert in memory, and this many take under a second to send again


class _Member(NamedTuple):
    age: tuple[float, tuple[str, ...]]  # first, to sort by
    identity: Identity
    incident: str
    severity: str
    route: tuple[str, ...]  # the severity and the copied labels
    namespace: str
    alertname: str
    root: bool


class _Quota(NamedTuple):
    """The oldest `each` alerts of the oldest `groups` groups. An alert whose group is None does not qualify."""

    group_of: Callable[[_Member], Hashable]
    groups: int
    each: int = 1

    def choose(self, oldest_first: list[_Member]) -> Iterable[Identity]:
        taken: dict[Hashable, int] = {}
        for member in oldest_first:
            group = self.group_of(member)
            if group is None:
                continue
            if group not in taken and len(taken) == self.groups:
                continue
            taken[group] = taken.get(group, 0) + 1
            if taken[group] <= self.each:
                yield member.identity


ALWAYS_SENT = 20  # about as many as a notification can show
# Beyond those, enough that the root is there and that each route which the incident touches hears of it.
_PER_INCIDENT = (
    _Quota(lambda member: True, groups=1, each=ALWAYS_SENT),
    _Quota(lambda member: member.root or None, groups=1, each=5),
    _Quota(lambda member: member.severity, groups=3),
    _Quota(lambda member: member.route, groups=40),
    _Quota(lambda member: member.namespace, groups=20),
    _Quota(lambda member: member.alertname, groups=12),
)
INCIDENT_LIMIT = sum(quota.groups * quota.each for quota in _PER_INCIDENT)


def _choose_in_incident(members: Iterable[_Member], sent_before: set[Identity]) -> list[_Member]:
    oldest_first = sorted(members)
    if len(oldest_first) <= ALWAYS_SENT:
        return oldest_first
    chosen = {each for quota in _PER_INCIDENT for each in quota.choose(oldest_first)}
    # A former root, say, is still firing, and to drop it would read as its resolution.
    displaced = sent_before - chosen
    kept = [member.identity for member in oldest_first if member.identity in displaced]
    chosen.update(kept[: INCIDENT_LIMIT - len(chosen)])
    return [member for member in oldest_first if member.identity in chosen]


def _choose_in_cluster(members: list[_Member]) -> list[_Member]:
    """Each alert name and severity takes turns with the others, and within one, each team and namespace does.

    Everywhere the newest goes first. The choice follows from the firing set alone, so a restart makes the same one.
    """
    if len(members) <= CLUSTER_LIMIT:
        return members
    queue = sorted(members, reverse=True)
    queue = _taking_turns(queue, lambda member: (member.alertname, member.route, member.namespace))
    queue = _taking_turns(queue, lambda member: (member.alertname, member.severity))
    return queue[:CLUSTER_LIMIT]


def _taking_turns(queue: list[_Member], group_of: Callable[[_Member], Hashable]) -> list[_Member]:
    """The first of every group, then the second of every group, and so on."""
    turns: Counter[Hashable] = Counter()

    def turn_of(member: _Member) -> int:
        group = group_of(member)
        turns[group] += 1
        return turns[group]

    return sorted(queue, key=turn_of)


class Selection(NamedTuple):
    sent: dict[Identity, Alert]
    overflows: bool  # whether the cluster's cap, and not only an incident's, leaves any out


class Storms:
    def __init__(self, settings: Settings) -> None:
        self._routing = ("severity", *map(label_name, settings.copy_labels))
        self.firing: dict[Identity, Alert] = {}
        self._incidents: dict[str, dict[Identity, _Member]] = {}
        self._chosen_in_incident: dict[str, list[_Member]] = {}
        self._chosen: list[_Member] = []
        self._overflows = False
        self._changed_incidents: set[str] = set()

    def add(self, key: Identity, alert: Alert) -> None:
        labels = alert.labels
        member = _Member(
            age=(alert.starts_at or 0.0, alert.key),
            identity=key,
            incident=labels.get("incident", ""),
            severity=labels["severity"],
            route=tuple(labels.get(name, "") for name in self._routing),
            namespace=labels.get("namespace", ""),
            alertname=labels["alertname"],
            root=alert.root,
        )
        self.firing[key] = alert
        members = self._incidents.setdefault(member.incident, {})
        if members.get(key) != member:
            members[key] = member
            self._changed_incidents.add(member.incident)

    def remove(self, key: Identity) -> None:
        if alert := self.firing.pop(key, None):
            incident = alert.labels.get("incident", "")
            del self._incidents[incident][key]
            self._changed_incidents.add(incident)

    @property
    def incidents(self) -> int:
        return len(self._incidents)

    def select(self) -> Selection:
        if self._changed_incidents:
            self._choose_again()
        counts = Counter(member.incident for member in self._chosen)
        sent = {member.identity: self._with_count(member, counts[member.incident]) for member in self._chosen}
        return Selection(sent, self._overflows)

    def _choose_again(self) -> None:
        for incident in self._changed_incidents:
            sent_before = {member.identity for member in self._chosen_in_incident.pop(incident, ())}
            if members := self._incidents[incident]:
                self._chosen_in_incident[incident] = _choose_in_incident(members.values(), sent_before)
            else:
                del self._incidents[incident]
        self._changed_incidents.clear()
        candidates = [member for chosen in self._chosen_in_incident.values() for member in chosen]
        self._chosen = _choose_in_cluster(candidates)
        self._overflows = len(self._chosen) < len(candidates)

    def _with_count(self, member: _Member, sent: int) -> Alert:
        alert = self.firing[member.identity]
        firing = len(self._incidents[member.incident])
        if sent == firing:
            return alert
        return with_storm_note(alert, f"{firing} alerts are firing in this incident; {sent} of them are sent.")


def with_storm_note(alert: Alert, note: str) -> Alert:
    return replace(alert, annotations={**alert.annotations, "storm": note})
