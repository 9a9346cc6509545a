from detector.config.values import MINUTE
from detector.engine.base import words
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Finding
from detector.engine.base.keys import key_of
from detector.engine.evaluation.rule import RuleContext, state_rule
from detector.engine.rules._mark_families import MarkFamily, read_marks, replace_marks
from detector.engine.rules.network import _services
from detector.engine.rules.network._edits import is_fresh
from detector.observations.facts import EndpointSlice, Pod, Port, Service, ServicePort

_SAMPLE = 3  # pods from each end of the list; reading them all would cost Services times pods
_WAS_IN_ORDER = "all"


@state_rule(
    Service,
    name="ServicePortMismatch",
    failure_mode=FailureMode.WRONG_PORT,
    fires="for {after} after an edit to something that was in order, a Service's target port or protocol is one that "
    "its pods do not declare",
    quiet="pods that declare no port at all",
    hint="a Service's target port or protocol is one that its pods do not declare, though they declare others",
    after=2 * MINUTE,
    needs=(EndpointSlice,),
)
def check(context: RuleContext, service: Service) -> Finding | None:
    if service.type == "ExternalName" or service.selector == {}:
        return None
    declared = _declared(context, service)
    if not declared:
        return None
    port = next((port for port in service.ports if _is_undeclared(service, port, declared)), None)
    if port is None:
        if not read_marks(context, MarkFamily.PORTS_DECLARED):
            replace_marks(context, MarkFamily.PORTS_DECLARED, {_WAS_IN_ORDER: context.now})
        return None
    since = context.onset(seen=context.noticed)
    is_alert = bool(read_marks(context, MarkFamily.PORTS_DECLARED)) and is_fresh(context, since)
    if not is_alert:
        replace_marks(context, MarkFamily.PORTS_DECLARED, {})
    problem, reason = _mismatch(port, declared)
    return Finding(problem, since, reason=reason, hint=not is_alert, subject=context.key)


def _declared(context: RuleContext, service: Service) -> list[Port]:
    """Returns the ports that the Service's pods declare, injected sidecars included, or else those of its workloads."""
    ports = [port for pod in _some_pods(context, service) for port in _services.declared_ports(pod)]
    if not ports:
        templates = (workload.template for workload in _services.selected_workloads(context.cluster, service))
        ports = [port for template in templates if template for each in template.containers for port in each.ports]
    return list(dict.fromkeys(ports))


def _some_pods(context: RuleContext, service: Service) -> list[Pod]:
    slices = _services.slices_of(context.cluster, service)
    names = sorted({endpoint.pod for each in slices for endpoint in each.endpoints if endpoint.pod})
    if not names:
        pods = _services.selected_pods(context, service)
        return pods[:_SAMPLE] + pods[-_SAMPLE:]
    keys = (key_of("Pod", service.namespace, name) for name in names[:_SAMPLE] + names[-_SAMPLE:])
    return [pod for key in keys if (pod := context.cluster.state(key, Pod))]


def _is_undeclared(service: Service, port: ServicePort, declared: list[Port]) -> bool:
    """Whether no pod declares the port's target number and protocol.

    A name that does not resolve leaves the port with no endpoint, which is another alert.
    """
    if isinstance(port.target, str) or (port.target is None and service.partial):
        return False
    return not any((each.number, each.protocol) == (port.target or port.port, port.protocol) for each in declared)


def _mismatch(port: ServicePort, declared: list[Port]) -> tuple[str, str]:
    """Returns what is wrong with the port, and why."""
    target = port.target or port.port
    for each in declared:
        if each.number == target:
            return "has the wrong protocol", f"it sends {port.protocol} to port {target}, which is {each.protocol}"
    numbers = words.listed(map(str, sorted({each.number for each in declared})), most=5)
    return "has the wrong target port", f"it sends port {port.port} to {target}, but its pods declare {numbers}"
