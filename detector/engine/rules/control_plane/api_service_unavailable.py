from detector.config.values import MINUTE
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Finding
from detector.engine.evaluation.rule import RuleContext, state_rule
from detector.observations.facts import APIService

_IN_PLAIN_WORDS = {
    "ServiceNotFound": "does not exist",
    "EndpointsNotFound": "has no endpoints",
    "MissingEndpoints": "has no ready endpoint",
}


@state_rule(
    APIService,
    name="APIServiceUnavailable",
    failure_mode=FailureMode.NOT_ANSWERING,
    fires="an APIService, which adds an API such as `metrics.k8s.io` to the API server, is unavailable for {after}",
    quiet="a short gap while its pod is replaced",
    after=5 * MINUTE,
    stock={"kubernetes": "KubeAggregatedAPIDown"},
)
def check(context: RuleContext, api: APIService) -> Finding | None:
    if (down := api.when("Available", "False")) is None:
        return None
    since = down.since or context.onset(seen=context.object.changed)
    if api.service is None or down.reason not in _IN_PLAIN_WORDS:
        return Finding("is unavailable", since, quote=down.message or down.reason, subject=context.key)
    reason = f"Service {api.service.namespace}/{api.service.name} {_IN_PLAIN_WORDS[down.reason]}"
    return Finding("is unavailable", since, reason=reason, quote=down.message, gist="", subject=context.key)
