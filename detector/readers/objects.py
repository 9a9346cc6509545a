"""Finds Kubernetes objects in decoded JSON or YAML."""

import re
import unicodedata
from collections import Counter
from typing import Any

from detector.observations.facts import CLUSTER_SCOPED, OPENSHIFT_KINDS
from detector.observations.kubernetes import SHAPES
from detector.observations.kubernetes.lenient import fact_of, moment_of
from detector.readers import limits
from detector.readers.limits import Unreadable
from detector.readers.snapshot import Snapshot

# Other groups reuse these kinds' names: Longhorn and OpenShift each have a Node.
_GROUPS = {"", "apps", "batch", "policy", "extensions", "events.k8s.io"}
_BY_PLURAL = {f"{kind.lower()}s": kind for kind in SHAPES}
_NAMESPACE_IN_PATH = re.compile(
    r"(?:^|/)namespaces/([^/]+)/|cluster-resources/[^/]+/([^/]+)\.json$|([^/]+)/[^/]+\.json$"
)


def kind_in_path(path: str) -> str:
    """Some bundles leave `kind` out, and say it in the name of the file or its folder."""
    parts = path.lower().replace("-", "").split("/")[-2:]
    return next(filter(None, (_BY_PLURAL.get(part.partition(".")[0]) for part in reversed(parts))), "")


class Objects:
    """Adds what one file holds to the snapshot."""

    def __init__(self, snapshot: Snapshot, path: str, other_kinds: Counter[str]) -> None:
        self._snapshot, self._path, self._other_kinds = snapshot, path, other_kinds
        self.recognised = False

    def add(self, document: Any, kind: str = "", depth: int = 0) -> tuple[str, str] | None:
        """The kind and namespace, if the document was a single object."""
        if depth > limits.NESTING:
            raise Unreadable(f"it is nested more than {limits.NESTING} deep")
        if isinstance(document, list):
            self._add_list(document, kind, depth, is_whole=bool(kind_in_path(self._path)))
        elif isinstance(document, dict):
            stated = document.get("kind")
            stated = stated if isinstance(stated, str) else ""
            if isinstance(document.get("object"), dict) and isinstance(document.get("type"), str):
                return self._add_object(document["object"], kind, deleted=document["type"] == "DELETED")
            if "items" in document and isinstance(items := document["items"] or [], list):
                of = stated.removesuffix("List") if _is_ours(document, stated.removesuffix("List")) else "other"
                is_paged = bool(_part(document, "metadata").get("continue"))
                is_whole = not is_paged and (of in SHAPES or len(items) > 1 or bool(kind_in_path(self._path)))
                self._add_list(items, of, depth, is_whole=is_whole)
            else:
                return self._add_object(document, kind, deleted=False)
        return None

    def _add_list(self, items: list[Any], kind: str, depth: int, *, is_whole: bool) -> None:
        found = {place for item in items if (place := self.add(item, kind, depth + 1))}
        if not items and (kind := kind or kind_in_path(self._path)) in SHAPES:
            self.recognised = True
            if kind not in CLUSTER_SCOPED and (named := _NAMESPACE_IN_PATH.search(self._path)):
                found.add((kind, next(filter(None, named.groups()))))
        for place in found if is_whole else ():
            if place[0] != "Event" and (place[1] or place[0] in CLUSTER_SCOPED):
                self._snapshot.listed(*place)

    def _add_object(self, content: dict[str, Any], kind: str, *, deleted: bool) -> tuple[str, str] | None:
        metadata, stated = _part(content, "metadata"), content.get("kind")
        kind = _respelled(stated) if stated and isinstance(stated, str) else kind or _kind_by_shape(content)
        kind = kind or (kind_in_path(self._path) if "metadata" in content else "")
        if kind not in SHAPES or not _is_ours(content, kind):
            if kind and metadata:
                self._other_kinds[kind[:64] if len(self._other_kinds) < 200 else "other"] += 1
            return None
        if kind != "Event" and not (content.get("status") or metadata.get("uid")):
            self._other_kinds[f"{kind} manifest with no status"] += 1
            return None
        fact = fact_of(kind, content)
        if not fact.name:
            fact.name = f"unnamed-{self._snapshot.counts[kind]}" if kind == "Event" else "unknown"
        self._snapshot.add(fact, deleted=deleted)
        self._note_clock(content, kind)
        self.recognised = True
        return kind, fact.namespace

    def _note_clock(self, content: dict[str, Any], kind: str) -> None:
        """Times that detection has no use for, but that show how recent the file is."""
        stamps = [entry.get("time") for entry in _dicts(_part(content, "metadata").get("managedFields"))]
        if kind not in ("Pod", "Event"):
            for condition in _dicts(_part(content, "status").get("conditions")):
                stamps += [condition.get("lastHeartbeatTime"), condition.get("lastUpdateTime")]
        for stamp in filter(None, stamps):
            self._snapshot.taken_after(moment_of(stamp))


def _respelled(kind: str) -> str:
    if kind in SHAPES:
        return kind
    return _BY_PLURAL.get(unicodedata.normalize("NFKC", kind).strip(" .").lower() + "s", kind)


def _part(content: dict[str, Any], key: str) -> dict[str, Any]:
    part = content.get(key)
    return part if isinstance(part, dict) else {}


def _dicts(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _is_ours(content: dict[str, Any], kind: str) -> bool:
    return kind in OPENSHIFT_KINDS or str(content.get("apiVersion") or "").rpartition("/")[0] in _GROUPS


def _kind_by_shape(content: dict[str, Any]) -> str:
    if "involvedObject" in content or "regarding" in content:
        return "Event"
    status = _part(content, "status")
    if "containers" in _part(content, "spec") or "containerStatuses" in status:
        return "Pod" if status else ""
    return "Node" if "nodeInfo" in status else ""
