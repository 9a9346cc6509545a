"""Applies the settings on what may leave the watcher."""

import functools
from collections.abc import Sequence

from msgspec.structs import replace

from detector.config.kubernetes import KubernetesSettings
from detector.config.rules import CustomRule
from detector.observations.facts import (
    ContainerSpec,
    CronJob,
    Event,
    Heartbeat,
    Job,
    Namespace,
    Pod,
    PodTemplate,
    State,
    Workload,
)
from detector.observations.kinds import Kind
from detector.watch.decoding import Decoder, Seen


class Disclosure:
    def __init__(self, settings: KubernetesSettings, custom_rules: Sequence[CustomRule]) -> None:
        self._settings = settings
        self._matches = [rule.match for rule in custom_rules if rule.match.paths]
        namespaces = settings.namespaces
        self._has_globs = bool(namespaces.include or namespaces.exclude)
        scope = Heartbeat(namespaces=namespaces.only, included=namespaces.include, excluded=namespaces.exclude)
        self._covers = functools.lru_cache(4096)(scope.covers)

    def decoder(self, kind: Kind) -> Decoder:
        """It keeps the fields of the status that users' rules name."""
        paths: list[str] = []
        for match in self._matches:
            if match.kind == kind.name and match.group in (None, kind.group):
                paths += match.paths
        messages = self._settings.termination_messages
        return Decoder(kind.name, kind.group, tuple(dict.fromkeys(paths)), termination_messages=messages)

    def allowed(self, changes: list[Seen]) -> list[Seen]:
        if self._has_globs:
            changes = [change for change in changes if self._is_watched(change[0])]
        for fact, _ in changes:
            if not isinstance(fact, Pod | Workload | CronJob) or fact.template is None:
                continue
            if not self._settings.template_values:
                fact.template = _without_addresses(_without_digests(fact.template))
            elif _is_salted_anew_each_run(fact):
                fact.template = _without_digests(fact.template)
        return changes

    def _is_watched(self, fact: Event | State) -> bool:
        if isinstance(fact, Event):
            namespace = fact.about.name if fact.about.kind == "Namespace" else fact.about.namespace
        else:
            namespace = fact.name if isinstance(fact, Namespace) else fact.namespace
        return not namespace or self._covers(namespace)


def _is_salted_anew_each_run(fact: Pod | Workload | CronJob) -> bool:
    """Each run would give away one more byte of the same value. Nothing is lost, since its variables cannot change."""
    owner = fact.owner.kind if fact.owner else ""
    if isinstance(fact, Pod):
        return owner not in ("ReplicaSet", "StatefulSet", "DaemonSet")
    return isinstance(fact, Job) and owner != "CronJob"


def _without_digests(template: PodTemplate) -> PodTemplate:
    containers = tuple(map(_container_without_digests, template.containers))
    return replace(template, containers=containers, annotations=dict.fromkeys(template.annotations), placement=None)


def _container_without_digests(container: ContainerSpec) -> ContainerSpec:
    return replace(
        container,
        probes=tuple(replace(probe, digest=None) for probe in container.probes),
        variables=tuple(replace(variable, digest=None) for variable in container.variables),
        command=None,
    )


def _without_addresses(template: PodTemplate) -> PodTemplate:
    return replace(template, containers=tuple(map(_container_without_addresses, template.containers)))


def _container_without_addresses(container: ContainerSpec) -> ContainerSpec:
    variables = tuple(replace(variable, addresses=()) for variable in container.variables)
    return replace(container, variables=variables, addresses=())
