"""Whether a release's Services reach its pods. Ready pods are of no use behind a wrong selector or port."""

from collections.abc import Iterator, Mapping, Sequence

from detector.config.values import MINUTE
from detector.engine.engine import Engine
from detector.engine.model.cluster import Cluster
from detector.engine.model.dependencies import template_of
from detector.engine.paging.impact import pods_behind
from detector.engine.rules.network.service_without_endpoints import has_served
from detector.observations.facts import Pod, Service
from detector.verification.evidence import Evidence
from detector.verification.request import Request
from detector.verification.rollouts import Rollout, key_for

_TO_FOLLOW = 5.0  # seconds; the endpoints follow a pod within one
_OTHERS_PODS = MINUTE  # a chart's Service may be for pods that an operator has yet to make


def faults_of_services(engine: Engine, request: Request, rollouts: Sequence[Rollout], since: float) -> list[Evidence]:
    """Returns what is wrong with the Services of these rollouts, which have all been complete since that time."""
    cluster, found = engine.model, []
    for service in cluster.all(Service, request.namespace):
        key = key_for(service)
        is_for_a_rollout = any(_is_for(cluster, service, rollout) for rollout in rollouts)
        if not service.selector or not (is_for_a_rollout or request.includes(service)):
            continue
        alertname = _fault(cluster, service, rollouts)
        if alertname and (case := engine.cases.of(key).get(alertname)):
            wait = _TO_FOLLOW if is_for_a_rollout else _OTHERS_PODS
            found.append(Evidence(alertname, key, case.finding, key, is_conclusive=engine.now >= since + wait))
    return found


def _is_for(cluster: Cluster, service: Service, rollout: Rollout) -> bool:
    if service.name == rollout.target.name or has_served(cluster, key_for(service), rollout.key):
        return True
    return any(_selects(service.selector or {}, pod) for pod in rollout.pods[:1])


def _selects(selector: Mapping[str, str], pod: Pod) -> bool:
    return selector.items() <= (pod.labels or {}).items()


def _fault(cluster: Cluster, service: Service, rollouts: Sequence[Rollout]) -> str:
    """Returns the name of the rule whose finding on the Service is a fault of the release, if there is one."""
    pods = [pod for pod in pods_behind(cluster, key_for(service)) if not pod.terminating and not pod.has_ended]
    if not pods:
        is_meant = any(_may_select_later(cluster, service, rollout) for rollout in rollouts)
        return "" if is_meant else "ServiceWithoutEndpoints"
    missed = _missed_target(service, list(_ports_of(cluster, pods[0])))
    if missed is None:
        return ""
    return "ServiceWithoutEndpoints" if isinstance(missed, str) else "ServicePortMismatch"


def _may_select_later(cluster: Cluster, service: Service, rollout: Rollout) -> bool:
    """Whether the selector is right for a workload at zero, or for a role or an ordinal that no pod has at present."""
    selector = service.selector or {}
    template = template_of(cluster, key_for(rollout.pods[0]) if rollout.pods else rollout.key)
    fixed = template.labels if template else {}
    agreements = [fixed[label] == value for label, value in selector.items() if label in fixed]
    if not agreements or not all(agreements):
        return False
    given_later = {label for pod in rollout.pods for label in pod.labels or ()}
    return not rollout.pods or all(label in fixed or label in given_later for label in selector)


def _ports_of(cluster: Cluster, pod: Pod) -> Iterator[set[int | str]]:
    """Yields the number and the name of each port that the pod is known to listen on."""
    template = template_of(cluster, key_for(pod))
    specs = template.containers if template else ()
    declared = [port for each in pod.containers for port in each.ports] or [
        port for each in specs for port in each.ports
    ]
    for port in declared:
        yield {port.number, port.name}
    probed = {probe.port for spec in specs for probe in spec.probes if isinstance(probe.port, int)}
    for number in probed - {port.number for port in declared}:
        yield {number}


def _missed_target(service: Service, ports: list[set[int | str]]) -> int | str | None:
    """Returns a target that no port has, if that is a mistake.

    A program may listen on a port that it does not declare. So a number counts only beside a port that nothing targets.
    """
    targets = [port.target or port.port for port in service.ports]
    missed = [target for target in targets if not any(target in port for port in ports)]
    has_unused_port = any(port.isdisjoint(targets) for port in ports)
    is_all_missed = missed == targets and all(isinstance(target, str) for target in targets)
    return missed[0] if missed and (has_unused_port or is_all_missed) else None
