from detector.config.values import MINUTE
from detector.engine.base import words
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Finding, Suspect
from detector.engine.base.keys import title
from detector.engine.evaluation.rule import RuleContext, state_rule
from detector.engine.rules.network._backends import SENDERS, Sender, missing_backends, service_key
from detector.observations.facts import Backend, Service


@state_rule(
    *SENDERS,
    name="IngressBackendMissing",
    failure_mode=FailureMode.MISSING_DEPENDENCY,
    fires="for {after} an Ingress, Route or HTTPRoute names a Service or port that does not exist",
    quiet="a default backend that only old kubectl prints; a backend that is no Service, or `use-annotation`; "
    "a Route that names the Service's target port",
    after=2 * MINUTE,
    needs=(Service,),
)
def check(context: RuleContext, sender: Sender) -> Finding | None:
    if sender.deleting is not None:
        return None
    missing = missing_backends(context.cluster, sender)
    if not missing:
        return None
    faults = list(dict.fromkeys(_fault(context, sender, backend) for backend in missing))
    key = service_key(sender, missing[0])
    return Finding(
        f"sends traffic to {faults[0]}",
        context.onset(seen=context.noticed),
        remark=f"It also sends traffic to {'; and to '.join(faults[1:5])}." if faults[1:] else "",
        next_step=words.kubectl("get", "services", namespace=missing[0].namespace or sender.namespace),
        suspects=(Suspect(key, "sends traffic to", "shared"),),
        subject=context.key,
    )


def _fault(context: RuleContext, sender: Sender, backend: Backend) -> str:
    key = service_key(sender, backend)
    service = context.cluster.state(key, Service)
    if service is None:
        return f"{title(key)}, which does not exist"
    ports = words.listed(f"{port.port} ({port.name})" if port.name else str(port.port) for port in service.ports)
    return f"port {backend.port} of {title(key)}, which has only {ports}"
