"""Which removals of workloads are losses. Who made a removal never decides that: what it leaves behind does."""

from collections import defaultdict
from collections.abc import Iterator

from detector.config.values import HOUR, MINUTE
from detector.engine.base.keys import Key, key_of, kind_of, name_of, namespace_of
from detector.engine.model import autoscaling, dependents, roles
from detector.engine.model.change_log import ChangeRow, ChangeType
from detector.engine.model.cluster import Cluster
from detector.engine.model.remains import program_of
from detector.engine.rules.network import _services
from detector.observations.facts import (
    CronJob,
    DaemonSet,
    Deployment,
    Object,
    Pod,
    Service,
    StatefulSet,
    Workload,
)

KUBE_SYSTEM = "kube-system"  # as old as the cluster, and where many charts put add-ons that are merely useful
_KIND_NAMES = frozenset(kind.kind for kind in (Deployment, StatefulSet, DaemonSet, CronJob))
_PASSING = 10 * MINUTE  # installers and image pullers come and go in system namespaces too
_STOPPED_FIRST = 10 * MINUTE  # a scaling to zero this shortly before a deletion is a part of it
_MADE_AHEAD = HOUR  # a successor is made, and is seen to work, before the old workload goes
_REACHED_FROM_OUTSIDE = ("LoadBalancer", "NodePort")

_Trait = tuple[str, ...]


def age(row: ChangeRow) -> float:
    return row.time - (row.created or row.time)


def latest_removals(cluster: Cluster, since: float) -> list[ChangeRow]:
    """Returns the latest removal of each workload that was more than passing."""
    rows = [row for row in cluster.changes_of_type(ChangeType.SCALED, since) if row.new == "0"]
    rows += cluster.changes_of_type(ChangeType.DELETED, since)
    of_workloads = (row for row in rows if kind_of(row.key) in _KIND_NAMES)
    latest = {row.key: row for row in sorted(of_workloads, key=_in_order)}
    return [row for row in latest.values() if age(row) >= _PASSING]


def losses(cluster: Cluster, removals: list[ChangeRow]) -> list[ChangeRow]:
    """Returns the removals of those workloads that are away, and that nothing accounts for. The oldest is first."""
    away = (row for row in removals if not _is_routine(cluster, row) and not _is_back(cluster, row))
    return _without_successors(
        cluster, sorted((row for row in away if not _is_stood_in_for(cluster, row)), key=_in_order)
    )


def _in_order(row: ChangeRow) -> tuple[float, Key, bool]:
    return row.time, row.key, row.type == ChangeType.DELETED


def is_needed(cluster: Cluster, row: ChangeRow) -> bool:
    """Returns whether something that remains depends on a Service that the removal has left without pods."""
    for service in _services_of(cluster, row):
        if _has_other_servers(cluster, service, row.key):
            continue
        if service.type in _REACHED_FROM_OUTSIDE or dependents.dependents_of(cluster, _services.key_of_state(service)):
            return True
    return False


def _is_back(cluster: Cluster, row: ChangeRow) -> bool:
    state = cluster.state(row.key, Object)
    if state is None or state.deleting is not None:
        return False
    return row.type == ChangeType.DELETED or (isinstance(state, Workload) and bool(state.desired))


# Removals that are part of a workload's ordinary life.


def _is_routine(cluster: Cluster, row: ChangeRow) -> bool:
    if row.owner:
        return True
    if row.type == ChangeType.DELETED:
        return row.remains.has_parent or _was_dormant(cluster, row)
    return autoscaling.may_scale_to_zero(cluster, row.key) or _is_a_usual_rest(cluster, row)


def _was_dormant(cluster: Cluster, deletion: ChangeRow) -> bool:
    if deletion.old != "0":
        return False
    recent = [row for row in _scalings(cluster, deletion.key) if row.time >= deletion.time - _STOPPED_FIRST]
    return not recent or _is_routine(cluster, recent[-1])


def _is_a_usual_rest(cluster: Cluster, scaling: ChangeRow) -> bool:
    """Whether the workload is put to sleep as it has been before, and nothing in the cluster is left calling it."""
    if not cluster.habits.routines.is_a_rest(scaling):
        return False
    services = map(_services.key_of_state, _services_of(cluster, scaling))
    return not any(dependents.callers_of(cluster, service) for service in services)


def _scalings(cluster: Cluster, key: Key) -> list[ChangeRow]:
    return [row for row in cluster.changes(key) if row.type == ChangeType.SCALED]


# Workloads that others have replaced.


def _is_stood_in_for(cluster: Cluster, row: ChangeRow) -> bool:
    services = _services_of(cluster, row)
    return bool(services) and all(_has_other_servers(cluster, service, row.key) for service in services)


def _services_of(cluster: Cluster, row: ChangeRow) -> list[Service]:
    """Returns the Services that remain, and that select the workload's pods."""
    workload, namespace = cluster.state(row.key, Workload), namespace_of(row.key)
    labels = workload.template.labels if workload and workload.template else row.labels
    if not labels:
        return []
    by_term = cluster.tracker.shared((_by_term, namespace), lambda: _by_term(cluster, namespace)).value
    candidates: Iterator[Service] = (service for term in labels.items() for service in by_term.get(term, ()))
    return [service for service in candidates if (service.selector or {}).items() <= labels.items()]


def _by_term(cluster: Cluster, namespace: str) -> dict[tuple[str, str], list[Service]]:
    """Returns a namespace's Services, each under that term of its selector which has the fewest so far."""
    services: defaultdict[tuple[str, str], list[Service]] = defaultdict(list)
    for service in cluster.all(Service, namespace):
        if service.selector and service.deleting is None:
            services[min(service.selector.items(), key=lambda term: len(services[term]))].append(service)
    return services


def _has_other_servers(cluster: Cluster, service: Service, removed: Key) -> bool:
    endpoints = (endpoint for each in _services.slices_of(cluster, service) for endpoint in each.endpoints)
    pods = (
        key_of(Pod.kind, service.namespace, each.pod) for each in endpoints if each.pod and _services.is_ready(each)
    )
    return any(cluster.state(pod, Pod) and removed not in cluster.lineage(pod) for pod in pods)


def _without_successors(cluster: Cluster, removals: list[ChangeRow]) -> list[ChangeRow]:
    """Leaves out each deleted workload that a new one is like. One new workload replaces one, whatever it shares."""
    if not removals:
        return []
    new: defaultdict[_Trait, list[ChangeRow]] = defaultdict(list)
    for creation in cluster.changes_of_type(ChangeType.CREATED, removals[0].time - _MADE_AHEAD):
        for trait in _traits_now(cluster, creation.key):
            new[trait].append(creation)
    taken: set[Key] = set()
    unreplaced = []
    for row in removals:
        for candidates in (new[trait] for trait in _traits_then(row)):
            while candidates and (candidates[0].key in taken or candidates[0].time < row.time - _MADE_AHEAD):
                candidates.pop(0)
            if candidates:
                taken.add(candidates[0].key)
                break
        else:
            unreplaced.append(row)
    return unreplaced


def _traits_then(row: ChangeRow) -> list[_Trait]:
    if row.type != ChangeType.DELETED:
        return []
    traits = _traits(row.key, row.labels, row.remains.program)
    # An add-on may get a namespace of its own. The namesake of an application is more often a preview of it.
    if namespace_of(row.key) == KUBE_SYSTEM and row.remains.program:
        traits.append(("moved", name_of(row.key), row.remains.program))
    return traits


def _traits_now(cluster: Cluster, key: Key) -> list[_Trait]:
    state = cluster.state(key, Object) if kind_of(key) in _KIND_NAMES else None
    if not isinstance(state, Workload | CronJob) or state.deleting is not None:
        return []
    if isinstance(state, Workload) and state.desired == 0:
        return []
    labels, program = state.template.labels if state.template else {}, program_of(state)
    return [*_traits(key, labels, program), ("moved", state.name, program)]


def _traits(key: Key, labels: dict[str, str], program: str) -> list[_Trait]:
    """Returns what a workload keeps when it is renamed, or exchanged for another make."""
    traits: list[_Trait] = []
    if labels:
        traits.append(("labels", namespace_of(key), *(f"{label}={value}" for label, value in sorted(labels.items()))))
    if program:
        traits.append(("program", namespace_of(key), program))
    if role := roles.role_of(key):
        traits.append(("role", role))
    return traits
