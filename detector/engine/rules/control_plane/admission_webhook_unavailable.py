from detector.config.values import MINUTE
from detector.engine.base import words
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Finding
from detector.engine.base.keys import Key, key_of, title
from detector.engine.evaluation.rule import RuleContext, state_rule
from detector.engine.rules.network import _services
from detector.observations import facts
from detector.observations.facts import EndpointSlice, Service, Webhook, WebhookConfiguration


@state_rule(
    facts.MutatingWebhookConfiguration,
    facts.ValidatingWebhookConfiguration,
    name="AdmissionWebhookUnavailable",
    failure_mode=FailureMode.NOT_ANSWERING,
    fires="for {after} the Service of an admission webhook that fails closed has no ready endpoint",
    quiet="`failurePolicy: Ignore`; a webhook with no rules, or one that is called by URL",
    severity="critical",
    after=2 * MINUTE,
    needs=(Service, EndpointSlice),
)
def check(context: RuleContext, configuration: WebhookConfiguration) -> Finding | None:
    for webhook in filter(_refuses_when_down, configuration.webhooks):
        if webhook.service is None:
            continue
        key = key_of("Service", webhook.service.namespace, webhook.service.name)
        if fault := _services.has_no_ready_endpoint(context, key) or _lacks_port(context, key, webhook):
            refused = (
                f"requests for {words.listed(webhook.resources)}" if webhook.resources else "the requests it checks"
            )
            return Finding(
                f"refuses {refused}",
                context.onset(_lost_readiness(context, key), seen=context.noticed),
                reason=f"webhook {webhook.name} fails closed, and {title(key)} {fault}",
                next_step=words.kubectl("get", "pods,services,endpointslices", namespace=webhook.service.namespace),
                subject=context.key,
            )
    return None


def _refuses_when_down(webhook: Webhook) -> bool:
    return bool(webhook.fail_closed) and webhook.resources != ()


def _lacks_port(context: RuleContext, key: Key, webhook: Webhook) -> str:
    service = context.cluster.state(key, Service)
    if service is None or service.type == "ExternalName" or webhook.port is None or not service.ports:
        return ""
    port = next((port for port in service.ports if port.port == webhook.port), None)
    if port is None:
        return f"has no port {webhook.port}"
    endpoints = _services.endpoints_of(context, service)
    return f"has no endpoint for port {webhook.port}" if endpoints and port in endpoints.unserved else ""


def _lost_readiness(context: RuleContext, key: Key) -> float | None:
    service = context.cluster.state(key, Service)
    return _services.lost_readiness(_services.selected_pods(context, service)) if service else None
