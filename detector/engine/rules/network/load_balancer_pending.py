from detector.config.values import MINUTE
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Finding
from detector.engine.evaluation.rule import RuleContext, state_rule
from detector.engine.model.signal_names import SignalName
from detector.engine.rules._messages import find_culprit
from detector.observations.facts import Service

_PREAMBLES = ("Error syncing load balancer: ", "failed to ensure load balancer: ")


@state_rule(
    Service,
    name="LoadBalancerPending",
    failure_mode=FailureMode.NO_ADDRESS,
    fires="a Service of type LoadBalancer has had no address for {after}",
    quiet="one that is being deleted",
    after=10 * MINUTE,
)
def check(context: RuleContext, service: Service) -> Finding | None:
    if service.deleting is not None:
        return None
    if service.type != "LoadBalancer" or service.has_address is not False:
        return None
    since = context.onset(service.created, seen=context.last_change)
    error = _provider_error(context, service)
    if not error:
        remark = "No provider has reported an error. The cluster may have nothing that makes load balancers."
        return Finding("has no load balancer address", since, remark=remark, subject=context.key)
    gist = error
    for preamble in _PREAMBLES:
        gist = gist.removeprefix(preamble)
    return Finding(
        "has no load balancer address",
        since,
        quote=error,
        gist=gist,
        summary_suffices=True,
        suspects=find_culprit(error, service.namespace).suspects,
        subject=context.key,
    )


def _provider_error(context: RuleContext, service: Service) -> str:
    if signal := context.object.signal(SignalName.NO_LOAD_BALANCER):
        return signal.message
    for _, warning in context.object.signals_of(SignalName.WARNING):  # other providers have reasons of their own
        return warning.message
    return next((condition.message for condition in service.conditions if condition.status == "False"), "")
