"""OpenShift's relations: operators, what they run on, and the cluster that they make up."""

from collections.abc import Iterator

from detector.config.values import MINUTE
from detector.engine.alerts.alert_index import AlertIndex
from detector.engine.base import effects
from detector.engine.base.failure_modes import FailureMode as Mode
from detector.engine.base.keys import Key, name_of, namespace_of
from detector.engine.causes.links import Link
from detector.engine.model import planned_maintenance
from detector.engine.model.influence import Tie
from detector.engine.model.operators import NEEDS, dependants, most_needed_first, operator_key
from detector.observations.facts import ClusterOperator

MANY_OPERATORS = 5  # as for ClusterOperatorsUnstable
_NEEDED_BY_MANY = 2


def _failing(index: AlertIndex) -> list[str]:
    return [name_of(key) for key in index.subjects_with(Mode.OPERATOR_FAILING)]


def _needed_operators(index: AlertIndex, key: Key) -> Iterator[Key]:
    """Yields the unavailable operators that this one needs. One that is only degraded still serves."""
    for needed in map(operator_key, NEEDS.get(name_of(key), ())):
        operator = index.cluster.state(needed, ClusterOperator)
        if index.alerts_on(needed) and operator is not None and operator.when("Available", "False"):
            yield needed


def _namespaces(index: AlertIndex, key: Key) -> list[str]:
    name, operator = name_of(key), index.cluster.state(key, ClusterOperator)
    related = operator.namespaces if operator else ()
    return sorted({f"openshift-{name}", f"openshift-{name}-operator", *related} - {""})


def _first_failing_workload(index: AlertIndex, key: Key) -> list[Key]:
    subjects = (subject for namespace in _namespaces(index, key) for subject in index.subjects_in(namespace))
    alerts = [alert for subject in subjects for alert in index.alerts_on(subject)]
    failing = [alert for alert in alerts if alert.serious and index.failure_mode(alert) in effects.WORKLOAD_FAILS]
    return [min((alert.began, alert.subject) for alert in failing)[1]] if failing else []


def _its_operator(index: AlertIndex, key: Key) -> Iterator[Key]:
    """Yields the failing operators of a workload's namespace, but not one that fails because of this workload."""
    if not namespace_of(key).startswith("openshift"):
        return
    workload = index.cluster.top_owner(key)
    for operator in index.subjects_with(Mode.OPERATOR_FAILING):
        if namespace_of(key) in _namespaces(index, operator):
            if any(_needed_operators(index, operator)) or _first_failing_workload(index, operator) != [workload]:
                yield operator


def _is_settling(index: AlertIndex) -> bool:
    """Whether an install or an upgrade is under way, or nothing says that none is."""
    cluster = index.cluster
    if cluster.version is None:
        return True
    return planned_maintenance.is_upgrading(cluster) or planned_maintenance.install_start(cluster) is not None


def _operators_at_fault(index: AlertIndex, key: Key) -> list[Key]:
    """Returns the failing operator that most other failing ones need, if several do."""
    failing = _failing(index)
    at_fault = [name for name in most_needed_first(failing) if dependants(name, failing) >= _NEEDED_BY_MANY]
    return [operator_key(name) for name in at_fault[:1]]


def is_down_with_many(index: AlertIndex, key: Key) -> bool:
    """Whether an operator that has no cause of its own is one of many that an install or upgrade has left down."""
    if len(_failing(index)) < MANY_OPERATORS or not _is_settling(index):
        return False
    for at_fault in _operators_at_fault(index, key):
        if key == at_fault or name_of(key) in NEEDS.get(name_of(at_fault), ()):
            return False
    return True


_OPERATOR = (ClusterOperator.kind,)
_FAILS = frozenset({Mode.OPERATOR_FAILING})

AT_FAULT = Link(
    _operators_at_fault,
    "has several operators that need",
    kinds=("Cluster",),
    explains={Mode.OPERATOR_FAILING: {Mode.UPGRADE_FAILING}},
)
LINKS = (
    Link(_needed_operators, "depends on", kinds=_OPERATOR, explains={Mode.OPERATOR_FAILING: _FAILS}),
    Link(_first_failing_workload, "runs on", kinds=_OPERATOR, explains=dict.fromkeys(effects.WORKLOAD_FAILS, _FAILS)),
    AT_FAULT,
    # An operator takes up to half an hour to report what its workloads have shown all along.
    Link(
        _its_operator,
        "belongs to",
        kinds=("Deployment", "StatefulSet", "DaemonSet", "Job", "CronJob", "Pod"),
        explains={Mode.OPERATOR_FAILING: effects.WORKLOAD_FAILS | {Mode.RUN_FAILED, Mode.OTHER}},
        reach=30 * MINUTE,
        tie=Tie.CONVENTION,
    ),
)
