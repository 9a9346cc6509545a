"""Reads what an object names, and what it applies to, as its kind's row says."""

from collections.abc import Iterator

from detector.observations.facts import Match, Reference, Requirement, Scope
from detector.observations.kubernetes import access
from detector.observations.kubernetes.lenient import convert
from detector.observations.kubernetes.meta import NAME_LIMIT, ReferencePart, Selector
from detector.observations.kubernetes.paths import map_at, maps_at, text_at, texts_at, value_at, values_at
from detector.observations.sharing import shared
from detector.observations.tracked_kinds import CUSTOM
from detector.observations.tracking import Content, Names, Reach, Tracking

_MOST = 100  # of each sort of thing that one object names
_OF_A_POD = (Names("RuntimeClass", "runtimeClassName"), Names("CSIDriver", "volumes.*.csi.driver"))
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_NODE_LABELS = (
    f"affinity.nodeAffinity.{_REQUIRED}.nodeSelectorTerms.*.matchExpressions.*.key",
    f"affinity.podAffinity.{_REQUIRED}.*.topologyKey",
    f"affinity.podAntiAffinity.{_REQUIRED}.*.topologyKey",
    "topologySpreadConstraints.*.topologyKey",
)
# Where the policies of network plugins and meshes say which pods they are for.
_SELECTORS_OF_POLICIES = ("spec.podSelector", "spec.endpointSelector", "spec.selector")
_NO_SCOPE = Scope()  # that of most objects, which share it


def scope_of(kind: str, content: Content, tracking: Tracking) -> Scope:
    names = list(_references(content, tracking.names))
    accounts: tuple[str, ...] = ()
    node_labels: tuple[str, ...] = ()
    tolerates: tuple[str, ...] = ()
    if tracking.applies_to is Reach.ACCOUNTS:
        accounts = access.accounts_among(maps_at(content, tracking.scope), text_at(content, "metadata.namespace"))
    if pod_spec := pod_spec_of(content, tracking):
        names += _references(pod_spec, _OF_A_POD)
        node_labels = _distinct([key for path in _NODE_LABELS for key in texts_at(pod_spec, path)])
        tolerates = _distinct([_tolerated(each) for each in maps_at(pod_spec, "tolerations.*")])
    scope = Scope(
        names=tuple(dict.fromkeys(names))[:_MOST],
        accounts=accounts[:_MOST],
        matches=tuple(dict.fromkeys(_matches(kind, content, tracking)))[:_MOST],
        defines=_defined_kind(content) if tracking.applies_to is Reach.INSTANCES else "",
        is_default=is_default(content, tracking),
        node_labels=node_labels,
        tolerates=tolerates,
    )
    return _NO_SCOPE if scope == _NO_SCOPE else scope


def pod_spec_of(content: Content, tracking: Tracking) -> Content:
    return map_at(content, tracking.pod_spec) if tracking.pod_spec else {}


def is_default(content: Content, tracking: Tracking) -> bool:
    return bool(tracking.default_if) and value_at(content, tracking.default_if) in (True, "true")


def _distinct(texts: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys([shared(text[:NAME_LIMIT]) for text in texts]))[:_MOST]


def _tolerated(toleration: Content) -> str:
    """Returns a toleration as `key=value:effect`, with `*` for a part that may be anything."""
    value = access.ANY if text_at(toleration, "operator") == "Exists" else text_at(toleration, "value")
    return f"{text_at(toleration, 'key') or access.ANY}={value}:{text_at(toleration, 'effect') or access.ANY}"


def _defined_kind(definition: Content) -> str:
    return f"{text_at(definition, 'spec.names.kind')}.{text_at(definition, 'spec.group')}"[:NAME_LIMIT]


def _references(content: Content, fields: tuple[Names, ...]) -> Iterator[Reference]:
    for kind, path in fields:
        for value in values_at(content, path):
            part = convert(value if isinstance(value, dict) else {"name": value}, ReferencePart).reference()
            if part.name:  # an autoscaler that names no kind means a Deployment
                yield Reference(kind or part.kind or "Deployment", part.name, part.namespace, "", part.group)


def _matches(kind: str, content: Content, tracking: Tracking) -> Iterator[Match]:
    if tracking.applies_to is Reach.PODS:
        yield from (Match(_terms(selector)) for selector in maps_at(content, tracking.scope))
    elif tracking.applies_to is Reach.REQUESTS:
        yield from map(_requests, maps_at(content, tracking.scope) or [{}])
    elif tracking is CUSTOM and kind.partition(".")[0].endswith("Policy"):
        yield from (Match(_terms(each)) for path in _SELECTORS_OF_POLICIES for each in maps_at(content, path))


def _requests(rules: Content) -> Match:
    resources = [*texts_at(rules, "rules.*.resources.*"), *texts_at(rules, "resourceRules.*.resources.*")]
    objects, namespaces = map_at(rules, "objectSelector"), map_at(rules, "namespaceSelector")
    is_idle_webhook = "clientConfig" in rules and not resources
    plurals = _distinct([resource.partition("/")[0] for resource in resources])
    return Match(_terms(objects), _terms(namespaces), plurals if plurals or is_idle_webhook else (access.ANY,))


def _terms(selector: dict[str, object]) -> tuple[Requirement, ...]:
    return convert(selector, Selector).requirements()[:_MOST]
