"""Applies the settings on what may leave the watcher."""

import functools
from collections.abc import Sequence

from msgspec.structs import replace

from detector.config.kubernetes import KubernetesSettings
from detector.config.rules import CustomRule
from detector.observations.facts import ConfigMap, CronJob, Event, Heartbeat, Namespace, Object, Pod, State, Workload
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
        """Returns a kind's decoder, which keeps the fields of the status that users' rules name."""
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
            if isinstance(fact, Event):
                _drop_uids_of_service_accounts(fact)
            elif not self._settings.template_values and isinstance(fact, Object):
                _drop_digests_and_addresses(fact)
        return changes

    def _is_watched(self, fact: Event | State) -> bool:
        if isinstance(fact, Event):
            namespace = fact.about.name if fact.about.kind == "Namespace" else fact.about.namespace
        else:
            namespace = fact.name if isinstance(fact, Namespace) else fact.namespace
        return not namespace or self._covers(namespace)


def _drop_digests_and_addresses(fact: Object) -> None:
    if fact.spec:
        fact.spec = fact.spec.without_values()
    if isinstance(fact, ConfigMap):
        fact.addresses = {}
    if isinstance(fact, Pod | Workload | CronJob) and fact.template:
        fact.template = fact.template.without_values()


def _drop_uids_of_service_accounts(event: Event) -> None:
    """Removes what could be the secret of digests, which is the UID of the watcher's own ServiceAccount."""
    if event.about.kind == "ServiceAccount":
        event.about = replace(event.about, uid="")
    if event.related and event.related.kind == "ServiceAccount":
        event.related = replace(event.related, uid="")
