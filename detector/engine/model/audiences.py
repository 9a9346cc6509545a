"""Works out what a changed object applies to, at the moment of the change. `subjects.py` is the other side."""

from collections.abc import Iterator, Sequence

from detector.engine.base.keys import Key, kind_of
from detector.engine.model import fields, targets
from detector.engine.model.change_log import Audience, ChangeRow, ChangeType, Circle
from detector.engine.model.cluster import Cluster
from detector.engine.model.relations import NAMES
from detector.observations import kinds
from detector.observations.facts import Match, Node, Object, Scope, Tracked
from detector.observations.kubernetes.access import ACCOUNT, PERMISSION
from detector.observations.tracked_kinds import CUSTOM, NODE
from detector.observations.tracking import Reach, Tracking

_MOST = 100  # for one row
_NO_SCOPE = Scope()
_UNTRACKED = Tracking()
_ROLES = ("ClusterRole", "Role")


def tracking_of(key: Key) -> Tracking:
    kind = kind_of(key)
    if "." in kind:
        return CUSTOM
    row = kinds.BY_NAME.get(kind)
    return NODE if kind == Node.kind else (row and row.tracking) or _UNTRACKED


def scope_of(state: Object | None) -> Scope:
    return state.spec.scope if state is not None and state.spec else _NO_SCOPE


def of_row(cluster: Cluster, row: ChangeRow, states: Sequence[Object]) -> tuple[Audience, ...]:
    """Returns what a row applies to. `states` are the object's, before and after as far as it existed."""
    if isinstance(states[0], Node):
        return tuple(_of_node(row))
    if row.aspect == ACCOUNT:  # those who stay bound lose nothing
        return (Audience(Circle.ACCOUNT, row.part),)
    found = {audience for state in states for audience in _own(row.key, state)}
    found.update(_of_those_that_name(cluster, row.key))
    if scope_of(states[0]).defines and row.type != ChangeType.CREATED:
        found.update(_allowed_to_use(cluster, states[0].name))
    return tuple(sorted(found, key=repr)[:_MOST])


def _of_node(row: ChangeRow) -> Iterator[Audience]:
    if row.aspect == fields.LABEL:
        yield Audience(Circle.NODE_LABEL, row.part)
        for value in dict.fromkeys((row.old, row.new)):
            yield Audience(Circle.NODE_LABEL, f"{row.part}={value}")
    elif row.type == ChangeType.CORDONED or (row.aspect == fields.TAINT and row.new != fields.NONE):
        yield Audience(Circle.NODES)


def _own(key: Key, state: Object) -> Iterator[Audience]:
    scope, reach = scope_of(state), tracking_of(key).applies_to
    yield from (Audience(Circle.ACCOUNT, account) for account in scope.accounts)
    if scope.is_default:
        yield Audience(Circle.DEFAULT, kind_of(key))
    if scope.defines:
        yield Audience(Circle.KIND, scope.defines)
    if reach is Reach.TARGET:
        yield from (Audience(Circle.TARGET, target) for target in targets.named(state))
    if reach is Reach.NAMESPACE:
        yield Audience(Circle.NAMESPACE, state.namespace)
    for match in scope.matches:
        if reach is not Reach.REQUESTS:
            yield Audience(Circle.SELECTED, state.namespace, match)
        for resource in match.resources:
            yield Audience(Circle.REQUESTS, resource, Match(match.selector, match.namespaces))


def _of_those_that_name(cluster: Cluster, key: Key) -> Iterator[Audience]:
    """Yields what an object applies to by way of bindings: a role's accounts, or the requests that parameters judge."""
    if tracking_of(key).applies_to is not Reach.NOTHING_ELSE:
        return
    for binding in sorted(cluster.source_keys(Tracked, NAMES, key))[:_MOST]:
        if state := cluster.state(binding, Tracked):
            yield from (Audience(each.circle, each.name, each.match, binding) for each in _own(binding, state))


def _allowed_to_use(cluster: Cluster, resource: str) -> Iterator[Audience]:
    """Yields the accounts whose roles name a resource, such as its operator's."""
    permission = f"{PERMISSION} for {resource}"
    for key in sorted(key for kind in _ROLES for key in cluster.graph.keys(kind)):
        role = cluster.state(key, Tracked)
        if role is not None and role.spec and permission in role.spec.shown:
            yield from (Audience(Circle.USERS, each.name) for each in _of_those_that_name(cluster, key))
