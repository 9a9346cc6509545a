"""OpenShift's relations: operators, what they run on, and the cluster that they make up."""

from collections.abc import Iterable, Iterator

from detector.config.values import MINUTE
from detector.engine.alerts.alert_index import AlertIndex
from detector.engine.base import effects
from detector.engine.base.failure_modes import FailureMode as Mode
from detector.engine.base.keys import Key, key_of, name_of, namespace_of
from detector.engine.model import planned_maintenance
from detector.engine.model.relation import Lookup
from detector.observations.facts import ClusterOperator

# No API declares these. They follow from the operators' health checks.
_NEEDS = {
    "authentication": ("ingress", "kube-apiserver"),
    "console": ("ingress", "authentication"),
    "dns": ("network",),
    "ingress": ("network",),
    "kube-apiserver": ("etcd",),
    "kube-controller-manager": ("monitoring",),  # its garbage collector's check asks Thanos
    "monitoring": ("ingress",),  # it waits for its routes
    "openshift-apiserver": ("kube-apiserver", "etcd"),
}
MANY_OPERATORS = 5  # as for ClusterOperatorsUnstable
_NEEDED_BY_MANY = 2


def operator_key(name: str) -> Key:
    return key_of(ClusterOperator.kind, "", name)


def most_needed_first(names: Iterable[str]) -> list[str]:
    names = list(names)
    return sorted(names, key=lambda name: (-_dependants(name, names), name))


def _dependants(name: str, others: Iterable[str]) -> int:
    return sum(name in _NEEDS.get(other, ()) for other in others)


def _failing(scene: AlertIndex) -> list[str]:
    return [name_of(key) for key in scene.subjects_with(Mode.OPERATOR_FAILING)]


def _needed_operators(scene: AlertIndex, key: Key) -> Iterator[Key]:
    """An operator that is only degraded still serves those that need it."""
    for needed in map(operator_key, _NEEDS.get(name_of(key), ())):
        operator = scene.cluster.state(needed, ClusterOperator)
        if scene.alerts_on(needed) and operator is not None and operator.when("Available", "False"):
            yield needed


def _namespaces(scene: AlertIndex, key: Key) -> list[str]:
    name, operator = name_of(key), scene.cluster.state(key, ClusterOperator)
    related = operator.namespaces if operator else ()
    return sorted({f"openshift-{name}", f"openshift-{name}-operator", *related} - {""})


def _first_failing_workload(scene: AlertIndex, key: Key) -> list[Key]:
    subjects = (subject for namespace in _namespaces(scene, key) for subject in scene.subjects_in(namespace))
    alerts = [alert for subject in subjects for alert in scene.alerts_on(subject)]
    failing = [alert for alert in alerts if alert.serious and scene.trouble(alert) in effects.WORKLOAD_FAILS]
    return [min((alert.began, alert.subject) for alert in failing)[1]] if failing else []


def _its_operator(scene: AlertIndex, key: Key) -> Iterator[Key]:
    """Unless the operator fails because of this very workload."""
    if not namespace_of(key).startswith("openshift"):
        return
    workload = scene.cluster.top_owner(key)
    for operator in scene.subjects_with(Mode.OPERATOR_FAILING):
        if namespace_of(key) in _namespaces(scene, operator):
            if any(_needed_operators(scene, operator)) or _first_failing_workload(scene, operator) != [workload]:
                yield operator


def _is_settling(scene: AlertIndex) -> bool:
    """An install or an upgrade is under way, or nothing says that none is."""
    cluster = scene.cluster
    if cluster.version is None:
        return True
    return planned_maintenance.is_upgrading(cluster) or planned_maintenance.install_start(cluster) is not None


def _operators_at_fault(scene: AlertIndex, key: Key) -> list[Key]:
    """Of many that are down, those that several of the others need."""
    failing = _failing(scene)
    at_fault = [name for name in most_needed_first(failing) if _dependants(name, failing) >= _NEEDED_BY_MANY]
    return [operator_key(name) for name in at_fault[:1]]


def is_down_with_many(scene: AlertIndex, key: Key) -> bool:
    """Whether an operator that has no cause of its own is one of many that an install or upgrade has left down."""
    if len(_failing(scene)) < MANY_OPERATORS or not _is_settling(scene):
        return False
    for at_fault in _operators_at_fault(scene, key):
        if key == at_fault or name_of(key) in _NEEDS.get(name_of(at_fault), ()):
            return False
    return True


_OPERATOR = (ClusterOperator.kind,)
_FAILS = frozenset({Mode.OPERATOR_FAILING})

AT_FAULT = Lookup(
    ("Cluster",),
    _operators_at_fault,
    "has several operators that need",
    explains={Mode.OPERATOR_FAILING: {Mode.UPGRADE_FAILING}},
)
LOOKUPS = (
    Lookup(_OPERATOR, _needed_operators, "depends on", explains={Mode.OPERATOR_FAILING: _FAILS}),
    Lookup(_OPERATOR, _first_failing_workload, "runs on", explains=dict.fromkeys(effects.WORKLOAD_FAILS, _FAILS)),
    AT_FAULT,
    # An operator takes up to half an hour to report what its workloads have shown all along.
    Lookup(
        ("Deployment", "StatefulSet", "DaemonSet", "Job", "CronJob", "Pod"),
        _its_operator,
        "belongs to",
        explains={Mode.OPERATOR_FAILING: effects.WORKLOAD_FAILS | {Mode.RUN_FAILED, Mode.OTHER}},
        reach=30 * MINUTE,
    ),
)
