"""Chooses which of a cluster's firing alerts are sent when there are too many.

Every quota goes to the oldest alerts that qualify. So a newcomer displaces nobody, and the choice follows from the
firing set alone, which makes it the same after a restart.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from detector.config.settings import Settings, label_name
from detector.delivery.notices import Identity, identity
from detector.engine.output import Alert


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

    group: Callable[[_Member], Hashable]
    groups: int
    each: int = 1


ALWAYS_SENT = 20
_PER_INCIDENT = (
    _Quota(lambda member: True, groups=1, each=ALWAYS_SENT),
    _Quota(lambda member: member.root or None, groups=1, each=5),
    _Quota(lambda member: member.severity, groups=3),
    _Quota(lambda member: member.route, groups=40),
    _Quota(lambda member: member.namespace, groups=20),
    _Quota(lambda member: member.alertname, groups=12),
)
_PER_SEVERITY = 300
_PER_CLUSTER = (
    _Quota(lambda member: member.severity, groups=3, each=_PER_SEVERITY),
    _Quota(lambda member: member.root or None, groups=1, each=200),
    _Quota(lambda member: member.incident, groups=200),
    _Quota(lambda member: member.route, groups=100),
    _Quota(lambda member: member.namespace, groups=100),
)


def _limit(quotas: Iterable[_Quota]) -> int:
    return sum(quota.groups * quota.each for quota in quotas)


INCIDENT_LIMIT, CLUSTER_LIMIT = _limit(_PER_INCIDENT), _limit(_PER_CLUSTER)


def _choose(members: Iterable[_Member], quotas: Sequence[_Quota], before: Iterable[Identity]) -> list[_Member]:
    oldest_first = sorted(members)
    if len(oldest_first) <= quotas[0].each:
        return oldest_first
    chosen = set()
    for group_of, groups, each in quotas:
        taken: dict[Hashable, int] = {}
        for member in oldest_first:
            group = group_of(member)
            if group is not None and taken.get(group, each * (len(taken) >= groups)) < each:
                taken[group] = taken.get(group, 0) + 1
                chosen.add(member.identity)
    # A former root, say, is still firing, and to drop it would read as its resolution.
    displaced = set(before) - chosen
    kept = [member.identity for member in oldest_first if member.identity in displaced]
    chosen.update(kept[: _limit(quotas) - len(chosen)])
    return [member for member in oldest_first if member.identity in chosen]


class Selection(NamedTuple):
    sent: dict[Identity, Alert]
    overflow: Counter[str]  # by severity, the alerts left out by the cluster's cap rather than their incident's


class Storms:
    def __init__(self, settings: Settings) -> None:
        self._routing = ("severity", *map(label_name, settings.copy_labels))
        self.firing: dict[Identity, Alert] = {}
        self._incidents: dict[str, dict[Identity, _Member]] = {}
        self._of_incident: dict[str, list[_Member]] = {}
        self._of_cluster: list[_Member] = []
        self._overflow: Counter[str] = Counter()
        self._stale: set[str] = set()

    def add(self, alert: Alert) -> None:
        labels = alert.labels
        member = _Member(
            (alert.starts_at or 0.0, alert.key),
            identity(alert),
            labels.get("incident", ""),
            labels["severity"],
            tuple(labels.get(name, "") for name in self._routing),
            labels.get("namespace", ""),
            labels["alertname"],
            alert.root,
        )
        self.firing[member.identity] = alert
        members = self._incidents.setdefault(member.incident, {})
        if members.get(member.identity) != member:
            members[member.identity] = member
            self._stale.add(member.incident)

    def remove(self, alert: Alert) -> None:
        if self.firing.pop(key := identity(alert), None):
            incident = alert.labels.get("incident", "")
            del self._incidents[incident][key]
            self._stale.add(incident)

    @property
    def incidents(self) -> int:
        return len(self._incidents)

    def select(self) -> Selection:
        if self._stale:
            self._choose_again()
        counts = Counter(member.incident for member in self._of_cluster)
        sent = {member.identity: self._counted(member, counts[member.incident]) for member in self._of_cluster}
        return Selection(sent, self._overflow)

    def _choose_again(self) -> None:
        for incident in self._stale:
            before = [member.identity for member in self._of_incident.pop(incident, ())]
            if members := self._incidents[incident]:
                self._of_incident[incident] = _choose(members.values(), _PER_INCIDENT, before)
            else:
                del self._incidents[incident]
        self._stale.clear()
        candidates = [member for chosen in self._of_incident.values() for member in chosen]
        self._of_cluster = _choose(candidates, _PER_CLUSTER, [member.identity for member in self._of_cluster])
        self._overflow = Counter(member.severity for member in candidates)
        self._overflow -= Counter(member.severity for member in self._of_cluster)

    def _counted(self, member: _Member, sent: int) -> Alert:
        alert, firing = self.firing[member.identity], len(self._incidents[member.incident])
        if sent == firing:
            return alert
        note = f"{firing} alerts are firing in this incident; {sent} of them are sent."
        return replace(alert, annotations={**alert.annotations, "storm": note})
