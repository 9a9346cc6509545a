from detector.config.values import MINUTE
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Finding
from detector.engine.evaluation.evidence import Evidence, Repeating, evidence
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.model.cluster import Cluster
from detector.engine.model.signal_names import SignalName
from detector.engine.rules._messages import find_culprit
from detector.observations.facts import Service

_PREAMBLES = ("Error syncing load balancer: ", "failed to ensure load balancer: ")
_IN_EVENTS = Repeating((SignalName.NO_LOAD_BALANCER,), ended_by=(SignalName.LOAD_BALANCER_SYNCED,))


@rule(
    Service,
    name="LoadBalancerPending",
    failure_mode=FailureMode.NO_ADDRESS,
    fires="a Service of type LoadBalancer has had no address for {after}",
    quiet="one that is being deleted",
    after=10 * MINUTE,
)
def check(context: RuleContext) -> Finding | None:
    failure = evidence(context, Service, _in_state, _in_events)
    if failure is None:
        return None
    gist = failure.message
    for preamble in _PREAMBLES:
        gist = gist.removeprefix(preamble)
    # Events alone do not show whether it has an address from before.
    problem = "has no load balancer address" if context.state else "cannot get its load balancer set up"
    suspects = find_culprit(failure.message, context.subject.namespace).suspects
    finding = failure.finding(problem, gist=gist, suspects=suspects)
    finding.subject, finding.summary_suffices = context.key, bool(failure.message)
    if not failure.message:
        finding.remark = "No provider has reported an error."
        if not context.shared(_has_a_load_balancer):
            finding.remark += " No other Service is known to have an address, so the cluster may have no provider."
    return finding


def _in_state(context: RuleContext, service: Service) -> Evidence | None:
    if service.deleting is not None:
        return None
    if service.type != "LoadBalancer" or service.has_address is not False:
        return None
    return Evidence(_provider_error(context, service), context.onset(service.created, seen=context.last_change))


def _in_events(context: RuleContext) -> Evidence | None:
    return _IN_EVENTS(context) if context.has_only_events else None


def _has_a_load_balancer(cluster: Cluster) -> bool:
    return any(service.has_address for service in cluster.all(Service))


def _provider_error(context: RuleContext, service: Service) -> str:
    if signal := context.object.signal(SignalName.NO_LOAD_BALANCER):
        return signal.message
    for _, warning in context.object.signals_of(SignalName.WARNING):  # other providers have reasons of their own
        return warning.message
    return next((condition.message for condition in service.conditions if condition.status == "False"), "")
