"""Finds the kinds that the cluster serves, and those of them that the role allows."""

import logging
import re
from collections.abc import Iterator
from typing import Any

import msgspec

from detector.config.kubernetes import KubernetesSettings
from detector.observations import kinds
from detector.observations.facts import CustomResource
from detector.observations.kinds import Kind
from detector.observations.kubernetes.meta import Named, Part
from detector.watch.connection import ApiError, Connection
from detector.watch.targets import Target

log = logging.getLogger(__name__)

# All groups and their resources in one answer. A server before 1.27 falls back on the list of groups.
_AGGREGATED = ",".join(
    f"application/json;g=apidiscovery.k8s.io;v={version};as=APIGroupDiscoveryList" for version in ("v2", "v2beta1")
)
_RULES_REVIEW = "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews"
_PATH_SEGMENT = re.compile(r"[a-z0-9][a-z0-9.-]{0,252}")

# The API server's own groups and OpenShift's, which an administrator's credentials would allow too. They report no
# health, and some hold tokens and people's names. A group with no dot in its name is always of this sort.
_NOT_CUSTOM = frozenset(
    [
        *(f"{name}.k8s.io" for name in ("admissionregistration", "apiextensions", "apiregistration", "authentication")),
        *(f"{name}.k8s.io" for name in ("authorization", "certificates", "coordination", "discovery", "events")),
        *(f"{name}.k8s.io" for name in ("flowcontrol.apiserver", "internal.apiserver", "networking", "node")),
        *(f"{name}.k8s.io" for name in ("rbac.authorization", "resource", "scheduling", "storage", "storagemigration")),
        *(f"{name}.openshift.io" for name in ("authorization", "image", "oauth", "project", "route", "security")),
        *(f"{name}.openshift.io" for name in ("template", "user")),
    ]
)
_GROUPS_OF_SOME_CLUSTERS = frozenset(kind.group for kind in kinds.KINDS if not kind.always_served)


class _ResponseKind(Part, frozen=True):
    kind: str = ""


class _ApiResource(Part, frozen=True):
    """A resource, in either the aggregated or the older form of discovery."""

    verbs: tuple[str, ...] | None = None
    resource: str = ""
    response_kind: _ResponseKind | None = None
    scope: str = ""
    name: str = ""
    kind: str = ""
    namespaced: bool = False

    def row(self, group: str, version: str) -> Kind:
        name = self.response_kind.kind if self.response_kind else self.kind
        namespaced = self.namespaced or self.scope == "Namespaced"
        return Kind(name, group, self.resource or self.name, CustomResource, None, (), version, namespaced)


class _ApiVersion(Part, frozen=True):
    version: str = ""
    resources: tuple[_ApiResource, ...] | None = None


class _ApiGroup(Part, frozen=True):
    versions: tuple[_ApiVersion, ...] | None = None  # the preferred one first
    metadata: Named = Named()
    name: str = ""


class _ApiGroups(Part, frozen=True):
    items: tuple[_ApiGroup, ...] | None = None
    groups: tuple[_ApiGroup, ...] | None = None  # without their resources


class _RbacRule(Part, frozen=True):
    verbs: tuple[str, ...] | None = None
    api_groups: tuple[str, ...] | None = None
    resources: tuple[str, ...] | None = None
    resource_names: tuple[str, ...] | None = None

    def allows(self, verb: str, target: Target) -> bool:
        if self.resource_names and target.name not in self.resource_names:
            return False
        kind = target.kind
        asked = ((verb, self.verbs), (kind.group, self.api_groups), (kind.plural, self.resources))
        return all(wanted in (given or ()) or "*" in (given or ()) for wanted, given in asked)


class _Rights(Part, frozen=True):
    """The rules of the watcher's role. An authorizer other than RBAC may allow more."""

    resource_rules: tuple[_RbacRule, ...] | None = None

    def allow(self, target: Target) -> bool:
        rules = self.resource_rules or ()
        return all(any(rule.allows(verb, target) for rule in rules) for verb in ("list", "watch"))


class _Review(Part, frozen=True):
    status: _Rights = _Rights()


def _is_custom(kind: Kind) -> bool:
    if "." not in kind.group or kind.group in _NOT_CUSTOM:
        return False
    return kinds.find(kind.name, kind.group) is None


class Discovery:
    def __init__(self, api: Connection, settings: KubernetesSettings) -> None:
        self._api, self._settings = api, settings
        self._etag = ""
        self._served: list[Kind] = []
        self._known_rights: dict[str, _Rights] = {}  # by namespace, since `find` last began

    async def find(self) -> tuple[set[str], list[Target]]:
        """Returns the resources that are served, and the custom ones to follow."""
        self._known_rights.clear()
        served = await self._served_kinds()
        custom = [kind for kind in served if _is_custom(kind)]
        if named := self._settings.custom_resources:
            custom = [kind for kind in custom if kind.group in named]
        only = self._settings.namespaces.only
        targets = []
        for namespace in dict.fromkeys(only or [""]):
            in_reach = [kind for kind in custom if kind.namespaced or not only]
            targets += [Target(kind, namespace) for kind in await self._worth_asking_for(in_reach, namespace)]
        return {kind.resource for kind in served}, targets

    async def allows(self, target: Target) -> bool:
        """Returns whether the role allows a target."""
        return (await self._rights(target.namespace)).allow(target)

    async def _worth_asking_for(self, custom: list[Kind], namespace: str) -> list[Kind]:
        """Returns the kinds that the role allows, and those of the configured groups, whose refusal is reported."""
        if not custom:
            return []
        rights = await self._rights(namespace)
        allowed = [kind for kind in custom if rights.allow(Target(kind))]
        refused_groups = set(self._settings.custom_resources) - {kind.group for kind in allowed}
        return allowed + [kind for kind in custom if kind.group in refused_groups]

    async def _served_kinds(self) -> list[Kind]:
        """Returns each kind outside the core group that can be listed and watched, in its preferred version."""
        unchanged = {"If-None-Match": self._etag} if self._etag else {}
        accept = f"{_AGGREGATED},application/json"
        try:
            async with self._api.open("/apis", accept=accept, headers=unchanged, deadline=15) as response:
                answer, etag = _decode(await response.read(), _ApiGroups), response.headers.get("ETag", "")
        except ApiError as error:
            if error.status in (304, 404):
                return self._served
            raise
        groups = [*(answer.items or ()), *[await self._with_resources(group) for group in answer.groups or ()]]
        self._served = [kind for group in groups for kind in _watchable(group)]
        self._etag = etag if answer.items else ""
        return self._served

    async def _rights(self, namespace: str) -> _Rights:
        """Asks what the role allows. Every user may ask, and it spares the audit log a refusal for each kind."""
        if namespace in self._known_rights:
            return self._known_rights[namespace]
        review = {"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectRulesReview"}
        body = {**review, "spec": {"namespace": namespace or self._api.access.namespace}}
        async with self._api.open(_RULES_REVIEW, method="POST", body=body, deadline=15) as response:
            self._known_rights[namespace] = _decode(await response.read(), _Review).status
        return self._known_rights[namespace]

    async def _with_resources(self, group: _ApiGroup) -> _ApiGroup:
        if "." not in group.name or group.name in _NOT_CUSTOM - _GROUPS_OF_SOME_CLUSTERS:
            return _ApiGroup()
        versions = []
        for version in group.versions or ():
            try:
                async with self._api.open(f"/apis/{group.name}/{version.version}", deadline=5) as response:
                    versions.append(_ApiVersion(version.version, _decode(await response.read(), _ApiVersion).resources))
            except ApiError as error:  # one broken APIService must not hide the other groups
                log.debug("cannot discover a group", extra={"group": group.name, "reason": str(error)})
        return _ApiGroup(tuple(versions), Named(group.name))


async def as_served(api: Connection, kind: Kind) -> Kind | None:
    """Returns a built-in kind in a version that the cluster serves, or None if it serves none.

    A list cannot tell: RBAC forbids even a kind that does not exist. Only a tracked kind may be of another version than
    its row's, since no rule depends on its fields.
    """
    if kind.always_served or await _serves(api, kind):
        return kind
    if not kind.is_only_tracked:
        return None
    for offered in (await _look_up(api, f"/apis/{kind.group}", _ApiGroup)).versions or ():
        other = kind._replace(version=offered.version)
        if other.version != kind.version and _PATH_SEGMENT.fullmatch(other.version) and await _serves(api, other):
            return other
    return None


async def _serves(api: Connection, kind: Kind) -> bool:
    resources = (await _look_up(api, kind.api, _ApiVersion)).resources or ()
    return any(resource.name == kind.plural for resource in resources)


async def _look_up(api: Connection, path: str, type: Any) -> Any:
    """Returns a document of discovery, which is empty if the server has none at that path."""
    try:
        async with api.open(path, deadline=15) as response:
            return _decode(await response.read(), type)
    except ApiError as error:
        if error.status == 404:
            return type()
        raise


def _watchable(group: _ApiGroup) -> Iterator[Kind]:
    found = set()
    for version in group.versions or ():
        for resource in version.resources or ():
            kind = resource.row(group.metadata.name, version.version)
            is_plain = all(_PATH_SEGMENT.fullmatch(part) for part in (kind.group, kind.version, kind.plural))
            if is_plain and kind.name not in found and {"list", "watch"} <= set(resource.verbs or ()):
                found.add(kind.name)
                yield kind


def _decode(body: bytes, type: Any) -> Any:
    try:
        return msgspec.json.decode(body, type=type)
    except (ValueError, RecursionError):
        raise ApiError("the answer is not Kubernetes' JSON") from None
