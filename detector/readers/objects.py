"""Finds Kubernetes objects in decoded JSON or YAML, and works out which lists are complete."""

import re
import unicodedata
from collections.abc import Iterator
from typing import Any, NamedTuple

from detector.observations import kinds
from detector.observations.decoding import add_status_fields, fact_of
from detector.observations.facts import CustomResource, Event
from detector.observations.kubernetes.lenient import moment_of
from detector.observations.kubernetes.meta import group_in
from detector.readers import limits
from detector.readers.file_context import FileContext, count_other
from detector.readers.kind_names import ENDPOINTS, KindName, kind_named
from detector.readers.limits import TooDeep
from detector.readers.logged_events import events_logged
from detector.readers.snapshot.ages import past_times
from detector.readers.text.commands import Command

_BY_FILE_NAME = {kind.plural: kind.name for kind in kinds.KINDS} | {
    "endpoints": "Endpoints",
    # As support bundles name them.
    "ingress": "Ingress",
    "pvcs": "PersistentVolumeClaim",
    "pvs": "PersistentVolume",
}
_NAMESPACE_IN_PATH = re.compile(
    r"(?:^|/)namespaces/([^/]+)/|cluster-resources/[^/]+/([^/]+)\.json$|([^/]+)/[^/]+\.json$"
)


class _Place(NamedTuple):
    kind: str  # qualified
    namespace: str
    is_read: bool = True


def kind_in_path(path: str) -> str:
    """Returns the kind that a file or its folder is named after, since some bundles leave `kind` out."""
    for part in reversed(path.lower().replace("-", "").split("/")[-2:]):
        if kind := _BY_FILE_NAME.get(part.partition(".")[0]):
            return kind
    return ""


class Objects:
    """Adds what one file holds to the snapshot."""

    def __init__(self, context: FileContext) -> None:
        self._context = context
        self._kind_in_path = KindName(kind_in_path(context.path))
        self._command: Command | None = None

    def add(self, document: Any, command: Command | None = None) -> None:
        """Adds the objects in a document. `command` is the command that printed it, if the text shows that."""
        self._command = command if command and command.verb == "get" else None
        self._add(document, KindName(), 0)

    def _add(self, document: Any, kind: KindName, depth: int) -> _Place | None:
        """Adds a document or an item of a list, and returns its kind and namespace if it was a single object.

        `kind` is that of the list that it is in.
        """
        if depth > limits.NESTING:
            raise TooDeep
        if isinstance(document, list):
            self._add_list(document, kind, depth, is_complete=bool(self._kind_in_path))
        elif not isinstance(document, dict):
            return None
        elif isinstance(document.get("object"), dict) and isinstance(document.get("type"), str):
            return self._add_object(document["object"], kind, deleted=document["type"] == "DELETED")
        elif "items" in document and isinstance(items := document["items"] or [], list):
            of = _stated_kind(document, suffix="List")
            self._add_list(items, of, depth, is_complete=self._is_complete(document, of, len(items)))
        elif "metadata" in document or not self._add_logged_events(document):
            return self._add_object(document, kind, deleted=False)
        return None

    def _add_logged_events(self, document: dict[str, Any]) -> bool:
        events = list(events_logged(document))
        for event in events:
            self._context.add(event)
        return bool(events)

    def _is_complete(self, document: dict[str, Any], of: KindName, length: int) -> bool:
        """Returns whether a list has every object of its kind.

        The API names a list's kind. kubectl does not, and makes a list of a few objects asked for by name too.
        """
        if _part(document, "metadata").get("continue"):
            return False
        if self._command:
            return self._command.is_complete
        return bool(of or self._kind_in_path) or length > 1

    def _add_list(self, items: list[Any], kind: KindName, depth: int, *, is_complete: bool) -> None:
        places = {place for item in items if (place := self._add(item, kind, depth + 1))}
        if not items:
            places.update(self._place_of_empty_list(kind))
        if not is_complete:
            return
        with_gaps = {place.kind for place in places if not place.is_read}
        is_cluster_wide = self._command is not None and self._command.all_namespaces
        for place in places:
            if place.kind == "Event" or place.kind in with_gaps:
                continue
            if is_cluster_wide or place.kind in kinds.CLUSTER_SCOPED:
                self._context.snapshot.listed(place.kind, "")
            elif place.namespace:
                self._context.snapshot.listed(place.kind, place.namespace)

    def _place_of_empty_list(self, kind: KindName) -> Iterator[_Place]:
        kind = kind or (self._command.kind if self._command else self._kind_in_path)
        if not kind.is_built_in:
            return
        self._context.found += 1
        namespace = ""
        if self._command:
            namespace = self._command.namespace
        elif named := _NAMESPACE_IN_PATH.search(self._context.path):
            namespace = next(filter(None, named.groups()))
        row = _row_of(kind)
        if row and not row.never_empty:
            yield _Place(row.name, namespace)

    def _add_object(self, content: dict[str, Any], of_list: KindName, *, deleted: bool) -> _Place | None:
        context = self._context
        kind = self._kind_of(content, of_list)
        if not kind:
            if _part(content, "status").get("conditions") or _part(content, "metadata").get("name"):
                context.not_understood.append("did not understand JSON or YAML that does not say its kind")
            return None
        if not kind.is_built_in and not is_worth_evaluating(kind, content):
            if _part(content, "metadata"):
                count_other(context.other_kinds, kind.kind)
            return None
        if not _is_from_a_cluster(kind, content):
            count_other(context.other_kinds, f"{kind.kind} manifest with no status")
            return _Place(kind.kind, "", is_read=False)
        fact = fact_of(kind.kind, content, kind.group)
        if isinstance(fact, Event):
            fact.name = fact.name or f"unnamed-{context.path}-{context.found}"
            context.add(fact)
            return None
        if not fact.name:
            fact.name = (self._command and self._command.name) or "unknown"
            fact.namespace = fact.namespace or (self._command.namespace if self._command and kind.is_namespaced else "")
        if paths := context.status_paths(kinds.kind_part(fact)):
            add_status_fields(fact, content, paths)
        context.add(fact, deleted=deleted)
        for stamp in _stamps(content, fact.kind):
            context.snapshot.taken_after(moment_of(stamp))
        return None if isinstance(fact, CustomResource) else _Place(kinds.kind_part(fact), fact.namespace)

    def _kind_of(self, content: dict[str, Any], of_list: KindName) -> KindName:
        """Returns an object's kind by the surest sign: its own word, its list, fields, file or command."""
        if kind := _stated_kind(content) or of_list or _kind_by_fields(content):
            return kind
        if self._kind_in_path and "metadata" in content:
            return self._kind_in_path._replace(group=group_in(str(content.get("apiVersion") or "")))
        if self._command and _part(content, "status"):  # its head was cut off
            return self._command.kind
        return KindName()


def _stated_kind(content: dict[str, Any], suffix: str = "") -> KindName:
    stated = content.get("kind")
    if not isinstance(stated, str):
        return KindName()
    stated = stated.removesuffix(suffix)
    version = str(content.get("apiVersion") or "")
    if stated not in kinds.BY_NAME and not group_in(version):  # retyped by hand, or with its apiVersion cut off
        known = kind_named(unicodedata.normalize("NFKC", stated).strip(" ."))
        if known.is_built_in or not version:
            return known
    return KindName(stated, group_in(version))


def _kind_by_fields(content: dict[str, Any]) -> KindName:
    if _part(content, "involvedObject") or _part(content, "regarding"):
        return KindName("Event")
    status = _part(content, "status")
    if "containerStatuses" in status or (status and "containers" in _part(content, "spec")):
        return KindName("Pod")
    return KindName("Node" if "nodeInfo" in status else "")


def is_worth_evaluating(kind: KindName, content: dict[str, Any], *, may_lack_status: bool = False) -> bool:
    """Returns whether a rule could read an object whose kind is outside the table.

    Kubernetes' own, such as PodTemplates, have no group with a dot or have no status.
    """
    if not kind.group:
        return False
    has_backends = kind.kind.endswith("Route")
    is_being_deleted = "deletionTimestamp" in _part(content, "metadata")
    return may_lack_status or has_backends or is_being_deleted or bool(_part(content, "status"))


def _is_from_a_cluster(kind: KindName, content: dict[str, Any]) -> bool:
    """Returns whether an object was read from a cluster, and is not just a manifest.

    A Deployment's manifest would read as having no replica ready.
    """
    metadata = _part(content, "metadata")
    if kind.kind == "Event" or content.get("status") or metadata.get("uid") or metadata.get("deletionTimestamp"):
        return True
    row = _row_of(kind)
    proof = row.proof if row else kinds.Proof.METADATA
    if proof is kinds.Proof.METADATA:
        return bool(metadata.get("creationTimestamp") or metadata.get("resourceVersion"))
    return proof is kinds.Proof.NOTHING


def _row_of(kind: KindName) -> kinds.Kind | None:
    return kinds.BY_NAME.get("EndpointSlice" if kind == ENDPOINTS else kind.kind)


def _stamps(content: dict[str, Any], kind: str) -> Iterator[object]:
    """Yields the times that detection has no use for, but that show how recent the file is."""
    managed = _part(content, "metadata").get("managedFields")
    for entry in managed if isinstance(managed, list) else ():
        if isinstance(entry, dict):
            yield entry.get("time")
    if kind != "Pod":  # whose fact has all its times
        yield from past_times(content.get("status"))


def _part(content: dict[str, Any], key: str) -> dict[str, Any]:
    part = content.get(key)
    return part if isinstance(part, dict) else {}
