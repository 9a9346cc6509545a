"""Chooses which of a cluster's firing alerts are sent when there are too many.

A subscriber hears only of alerts that its matchers select. So the caps leave out what repeats an alert that is sent,
and stretch for what does not. Each severity has caps of its own, so no warning takes the place of a critical alert.

An incident's alerts are one piece of news, so its oldest are sent, and a newcomer displaces nobody. Across incidents
every newcomer is news, so it is sent, and the oldest of the most numerous sort gives way.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from operator import attrgetter
from typing import NamedTuple

from msgspec.structs import replace

from detector.config.settings import Settings, label_name
from detector.delivery.notices import Identity
from detector.engine.output import Alert

# Of one severity in one incident. The first alert of each route is sent besides.
_OLDEST = 20  # about as many as a notification can show
_ROOTS = 5
_FORMERLY_CHOSEN = 75  # an incident's root changes only a few times
INCIDENT_LIMIT = _OLDEST + _ROOTS + _FORMERLY_CHOSEN

# Of one severity in one cluster, unless its audiences are owed more.
CLUSTER_LIMIT = 1500  # Alertmanager keeps every alert in memory, and this many take under a second to send again
OWED_TO_EACH = 10  # more troubles than one team can work on at once
# Of all severities, whatever is owed.
CEILING = 10_000  # one for each namespace of the largest cluster that Kubernetes supports

_URGENCY = {"critical": 0, "warning": 1}
_NOT_OF_A_ROUTE = (
    "name",
    "node",
    "incident",
    "root_name",
    "fleet_cause",
)  # they tell one object or occasion from the next


class _Member(NamedTuple):
    age: tuple[float, tuple[str, ...]]  # first, to sort by
    identity: Identity
    incident: str
    severity: str
    audience: tuple[str, ...]  # whose it is: the namespace and the copied labels
    route: Identity  # all labels that a standing matcher may select by, the audience's among them
    alertname: str
    root: bool


_Grouping = Callable[[_Member], Hashable]


def _choose_in_incident(members: Iterable[_Member], sent_before: set[Identity]) -> list[_Member]:
    return [member for peers in _by_severity(members) for member in _choose_among_peers(sorted(peers), sent_before)]


def _choose_among_peers(oldest_first: list[_Member], sent_before: set[Identity]) -> list[_Member]:
    """Chooses among the alerts of one incident and severity."""
    if len(oldest_first) <= _OLDEST:
        return oldest_first
    roots = [member for member in oldest_first if member.root]
    first_of_routes = _first_of_each(oldest_first, attrgetter("route"))
    chosen = {member.identity for member in (*oldest_first[:_OLDEST], *roots[:_ROOTS], *first_of_routes)}
    # A former root, say, is still firing, and to drop it would read as its resolution.
    displaced = sent_before - chosen
    kept = [member.identity for member in oldest_first if member.identity in displaced]
    chosen.update(kept[:_FORMERLY_CHOSEN])
    return [member for member in oldest_first if member.identity in chosen]


def _choose_in_cluster(members: list[_Member]) -> list[_Member]:
    """Chooses among what the incidents offer. The choice follows from that alone, so a restart makes the same one."""
    if len(members) <= CLUSTER_LIMIT:
        return members
    chosen: list[_Member] = []
    for peers in _by_severity(members):
        owed = _owed(peers)
        room = max(0, CLUSTER_LIMIT - len(owed))
        chosen += owed + _fairly_ordered(set(peers) - set(owed))[:room]
    return chosen[:CEILING]


def _owed(members: list[_Member]) -> list[_Member]:
    """Returns what each audience must hear: an alert of each of its newest incidents, then of their other routes."""
    news = _first_of_each(sorted(members), attrgetter("incident", "route"))
    queue = _taking_turns(news[::-1], attrgetter("route"))
    queue = _taking_turns(queue, attrgetter("incident", "audience"))
    queue = _first_of_each(queue, attrgetter("audience"), OWED_TO_EACH)
    return _taking_turns(queue, attrgetter("audience"))


def _fairly_ordered(members: Iterable[_Member]) -> list[_Member]:
    """Orders them so that alert names take turns, and within one name routes do. Everywhere the newest goes first."""
    queue = _taking_turns(sorted(members, reverse=True), attrgetter("route"))
    return _taking_turns(queue, attrgetter("alertname"))


def _by_severity(members: Iterable[_Member]) -> list[list[_Member]]:
    """Splits them by severity, the most urgent first."""
    groups: dict[str, list[_Member]] = {}
    for member in members:
        groups.setdefault(member.severity, []).append(member)
    return [groups[severity] for severity in sorted(groups, key=lambda each: _URGENCY.get(each, len(_URGENCY)))]


def _first_of_each(queue: list[_Member], group_of: _Grouping, most: int = 1) -> list[_Member]:
    return [member for turn, member in _with_turns(queue, group_of) if turn <= most]


def _taking_turns(queue: list[_Member], group_of: _Grouping) -> list[_Member]:
    """Returns the first of every group, then the second of every group, and so on."""
    return [member for _, member in sorted(_with_turns(queue, group_of), key=lambda pair: pair[0])]


def _with_turns(queue: list[_Member], group_of: _Grouping) -> Iterator[tuple[int, _Member]]:
    """Yields each member after its place in its own group, from 1."""
    turns: Counter[Hashable] = Counter()
    for member in queue:
        group = group_of(member)
        turns[group] += 1
        yield turns[group], member


class Selection(NamedTuple):
    sent: dict[Identity, Alert]
    overflows: bool  # whether the cluster's cap, and not only an incident's, leaves any out


class Storms:
    def __init__(self, settings: Settings) -> None:
        self._audience_labels = ("namespace", *map(label_name, settings.copy_labels))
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
            audience=tuple(labels.get(name, "") for name in self._audience_labels),
            route=frozenset(label for label in labels.items() if label[0] not in _NOT_OF_A_ROUTE),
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
