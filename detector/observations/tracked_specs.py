"""Reduces any object to a bounded map of its fields, as its kind's row says. Other values go no further than here."""

import functools
import json
import operator
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from detector.observations import digests
from detector.observations.facts import Spec, Write
from detector.observations.kubernetes import paths
from detector.observations.kubernetes.lenient import convert
from detector.observations.kubernetes.meta import LOCK, NAME_LIMIT, ManagedFields, last_write
from detector.observations.secret_names import secrecy_of
from detector.observations.sharing import shared
from detector.observations.tracked_kinds import CUSTOM, POD_FIELDS_DIGESTED, POD_FIELDS_SHOWN
from detector.observations.tracked_scopes import is_default, pod_spec_of, scope_of
from detector.observations.tracking import Content, Tracking

OTHER_FIELDS = "other fields"  # stands for all that are over the limit
_MOST_FIELDS = 128
_LONGEST_SHOWN = 200  # a longer value is digested
_DEEPEST_CUSTOM_FIELD = 3  # what lies deeper is digested as a whole
_DEEPEST_SHOWN = 4
# These record who applied an object, or how its controller is getting on. They tell no one what to do.
_BOOKKEEPING = re.compile(
    r"(?:kubectl\.kubernetes\.io|meta\.helm\.sh|argocd\.argoproj\.io|event-detector)/|kubernetes\.io/change-cause"
    r"|.*(?:status|last-applied|last-updated?|timestamp)",
    re.IGNORECASE,
)
# What these write is the outcome of someone else's change.
_OWN_CONTROLLERS = ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet")
_NOT_CONTENT = frozenset({"f:metadata", "f:status"})  # among the fields that a manager owns

_as_json = json.JSONEncoder(sort_keys=True, default=str).encode  # digests are of this text, so it can never change


class _Field(NamedTuple):
    name: str
    value: Any
    is_shown: bool


def spec_of(kind: str, content: Content, tracking: Tracking) -> Spec:
    """Returns an object's fields and what it applies to. `kind` is qualified."""
    salt = f"{kind}/{paths.text_at(content, 'metadata.namespace')}/{paths.text_at(content, 'metadata.name')}"
    found = _custom_fields(content.get("spec"), ()) if tracking is CUSTOM else _fields(content, tracking)
    fields = sorted(found, key=operator.attrgetter("name"))
    shown: dict[str, str] = {}
    digested: dict[str, int | None] = {}
    for name, value, is_shown in fields[:_MOST_FIELDS]:
        short_name = shared(name[:NAME_LIMIT])  # the objects of a kind have much the same fields
        if is_shown and len(text := _in_words(value)) <= _LONGEST_SHOWN:
            shown[short_name] = shared(text)
        else:
            digested[short_name] = _digest(salt, name, value)
    if rest := fields[_MOST_FIELDS:]:
        digested[OTHER_FIELDS] = _digest(salt, OTHER_FIELDS, [_digest(salt, each.name, each.value) for each in rest])
    return Spec(
        shown,
        digested,
        digests.key_id() if digested else "",
        scope_of(kind, content, tracking),
        _last_write(content, tracking),
    )


def _fields(content: Content, tracking: Tracking) -> Iterator[_Field]:
    if pod_spec := pod_spec_of(content, tracking):
        yield from _at_paths(pod_spec, POD_FIELDS_SHOWN, POD_FIELDS_DIGESTED)
    yield from _at_paths(content, tracking.show, tracking.digest)
    if tracking.summarize:
        yield from (_Field(name, text, True) for name, text in tracking.summarize(content).items())
    if is_default(content, tracking) and tracking.default_if not in tracking.show:
        yield _Field("default", True, True)


def _at_paths(content: Content, shown: tuple[str, ...], digested: tuple[str, ...]) -> list[_Field]:
    fields = []
    for path in shown + digested:
        for name, value in paths.matches(content, path):
            if value in ({}, []):
                continue
            aspect, prefix = _naming(path)
            if aspect == "annotation" and _BOOKKEEPING.match(name[:NAME_LIMIT]):
                continue
            fields.append(_Field(prefix + name if name else aspect, value, path in shown))
    return fields


@functools.cache  # paths come from the rows, never from a cluster
def _naming(path: str) -> tuple[str, str]:
    """Returns a path's aspect, and the words before the name of what its `*` stood for."""
    aspect = paths.aspect_of(path)
    return aspect, f"{aspect} " if path.endswith("*") else f"{aspect} of "


def _custom_fields(value: object, steps: tuple[str, ...]) -> Iterator[_Field]:
    if isinstance(value, dict) and len(steps) < _DEEPEST_CUSTOM_FIELD:
        for key, item in value.items():
            yield from _custom_fields(item, (*steps, str(key)[:NAME_LIMIT]))
    elif value is not None:
        is_plain_number = isinstance(value, int | float) and not any(map(secrecy_of, steps))
        yield _Field(".".join(steps) or "spec", value, isinstance(value, bool) or is_plain_number)


def _digest(salt: str, name: str, value: object) -> int:
    if isinstance(value, str):
        return digests.digest(salt, name, value)
    try:
        return digests.digest(salt, name, _as_json(value))
    except TypeError:  # YAML allows keys that are not text
        return digests.digest(salt, name, repr(value))


def _in_words(value: object, depth: int = 0) -> str:
    if depth > _DEEPEST_SHOWN:
        return "…"
    if isinstance(value, dict):
        if value.keys() == {"matchLabels"}:
            return _in_words(value["matchLabels"], depth + 1)
        text = ", ".join(sorted(f"{key}={_in_words(item, depth + 1)}" for key, item in value.items()))
    elif isinstance(value, list):
        text = ", ".join(_in_words(item, depth + 1) for item in value)
    else:
        return str(value).lower() if isinstance(value, bool) else str(value)
    return f"({text})" if depth and len(value) > 1 else text


def _last_write(content: Content, tracking: Tracking) -> Write | None:
    """Returns the last write by someone who has set more than the object's status and bookkeeping."""
    if paths.text_at(content, f"metadata.annotations.{LOCK}"):
        return None
    entries = paths.maps_at(content, "metadata.managedFields.*")
    return last_write([convert(entry, ManagedFields) for entry in entries if _is_an_edit(entry, tracking)])


def _is_an_edit(entry: Content, tracking: Tracking) -> bool:
    if entry.get("subresource") or entry.get("manager") in _OWN_CONTROLLERS:
        return False
    if not _NOT_CONTENT.issuperset(paths.map_at(entry, "fieldsV1")):
        return True
    # A namespace is nothing but its labels.
    has_only_metadata = bool(tracking.digest) and all(path.startswith("metadata.") for path in tracking.digest)
    return has_only_metadata and isinstance(paths.value_at(entry, "fieldsV1.f:metadata.f:labels"), dict)
