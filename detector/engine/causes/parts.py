"""The links from a whole to its parts: what a resource owns or has applied, and the members behind a Service."""

import re
from collections import defaultdict

from detector.engine.alerts.alert_index import AlertIndex
from detector.engine.base import effects
from detector.engine.base.failure_modes import FailureMode as Mode
from detector.engine.base.keys import Key, key_of, kind_of, name_of
from detector.engine.causes.links import Link
from detector.engine.causes.timing import AT_ONCE, TOGETHER
from detector.engine.model import appliers
from detector.engine.model.change_log import ChangeType
from detector.engine.model.influence import Tie
from detector.engine.paging import impact
from detector.engine.rules.network.service_without_endpoints import servers_of
from detector.observations.facts import CustomResource, Pod
from detector.observations.health import Health, vocabulary

_PART_FAILS = (*sorted(effects.WORKLOAD_FAILS, key=lambda mode: mode.value), Mode.RUN_FAILED, Mode.NOT_READY)
# How an applier says that it has written everything, and the result is unwell. It can also fail to fetch or to render.
_AWAITS_HEALTH = re.compile(r"health|degraded|progressing|deadline exceeded|waiting for|not ready|stalled res", re.I)
_OWN_STEPS = frozenset({"artifact", "build", "chart", "comparison", "dependency", "source"})  # in its reason
_WAS_REFUSED = re.compile("dry-run|webhook")


def _failing_objects_applied_by(index: AlertIndex, key: Key) -> list[Key]:
    resource = index.cluster.state(key, CustomResource)
    health = resource.health if resource else None
    if health is None or not _awaits_health(health):
        return []
    namesakes = index.shared(_failing_by_applier).get(name_of(key), [])
    return [each for each in namesakes if appliers.is_applied_by(index.cluster, each, key)]


def _awaits_health(health: Health) -> bool:
    said = f"{health.sign} {health.reason}"
    if not _OWN_STEPS.isdisjoint(vocabulary.words(said)) or _WAS_REFUSED.search(health.message):
        return False
    return _AWAITS_HEALTH.search(f"{said} {health.message}") is not None


def _failing_by_applier(index: AlertIndex) -> dict[str, list[Key]]:
    found: defaultdict[str, list[Key]] = defaultdict(list)
    for subject in sorted({subject for mode in _PART_FAILS for subject in index.subjects_with(mode)}):
        if applier := appliers.applier_of(index.cluster, subject):
            found[applier.name].append(subject)
    return dict(found)


def _unready_resources_of(index: AlertIndex, key: Key) -> list[Key]:
    return index.shared(_unready_by_owner).get(key, [])


def _unready_by_owner(index: AlertIndex) -> dict[Key, list[Key]]:
    found: defaultdict[Key, list[Key]] = defaultdict(list)
    for subject in index.subjects_with(Mode.NOT_READY):
        for owner in index.cluster.lineage(subject)[1:]:
            found[owner].append(subject)
    return dict(found)


def _owner_with_its_pods_alerts(index: AlertIndex, key: Key) -> list[Key]:
    """Returns the top owner of a resource that has unready pods, since that is what their alerts are on."""
    cluster = index.cluster
    owner = cluster.top_owner(key)
    if owner == key or cluster.state(key, CustomResource) is None:
        return []
    return [owner] if any(not pod.ready for pod in impact.pods_behind(cluster, key)) else []


def _owners_of_its_failing_pods(index: AlertIndex, service: Key) -> list[Key]:
    """Returns the owners that still serve with other pods than those which the Service selects, as by a role."""
    cluster = index.cluster
    selected = impact.pods_behind(cluster, service)
    if any(pod.ready for pod in selected):
        return []
    pods = {key_of(Pod.kind, pod.namespace, pod.name) for pod in selected}
    owners = sorted({cluster.top_owner(pod) for pod in pods})
    return [owner for owner in owners if _fails_only_in_part(index, owner, pods)]


def _fails_only_in_part(index: AlertIndex, owner: Key, pods: set[Key]) -> bool:
    alerts = index.alerts_on(owner)
    return not any(each.is_outage for each in alerts) and any(not pods.isdisjoint(each.objects) for each in alerts)


def _owners_without_its_pod(index: AlertIndex, service: Key) -> list[Key]:
    """Returns the operators' resources that served it, if its selector is as it was and no pod has that role now."""
    cluster = index.cluster
    if any(not pod.terminating for pod in impact.pods_behind(cluster, service)):
        return []
    if any(row.type == ChangeType.EDITED and row.time > cluster.now - TOGETHER for row in cluster.changes(service)):
        return []
    owners = {cluster.top_owner(server) for server in servers_of(cluster, service)}
    return sorted(owner for owner in owners if "." in kind_of(owner))


LINKS = (
    Link(
        _failing_objects_applied_by,
        "applies",
        kinds=tuple(appliers.KINDS.values()),
        explains=dict.fromkeys(_PART_FAILS, frozenset({Mode.NOT_READY})),
    ),
    Link(_unready_resources_of, "owns", explains={Mode.NOT_READY: {Mode.NOT_READY}}, reach=TOGETHER, is_needed=False),
    Link(
        _owner_with_its_pods_alerts,
        "runs failing pods for",
        explains=dict.fromkeys(effects.WORKLOAD_FAILS, frozenset({Mode.NOT_READY})),
    ),
    Link(
        _owners_of_its_failing_pods,
        "selects failing pods of",
        kinds=("Service",),
        explains=dict.fromkeys(effects.POD_FAILS, frozenset({Mode.NO_ENDPOINTS})),
    ),
    Link(
        _owners_without_its_pod,
        "was served by a pod of",
        kinds=("Service",),
        explains=dict.fromkeys((*effects.WORKLOAD_FAILS, Mode.NOT_READY), frozenset({Mode.NO_ENDPOINTS})),
        reach=AT_ONCE,
        tie=Tie.CONVENTION,
        is_needed=False,
    ),
)
