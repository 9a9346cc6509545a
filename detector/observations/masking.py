"""Masks the credentials in a fact. This is the one place where that is done.

`Observation` calls `mask` as it is made or decoded, and no fact is sent, stored or evaluated outside an observation. So
the source does not matter: a cluster, a paste, or a record that an earlier release wrote.

Every text in a fact is masked unless its field is in `IDENTIFIERS`, so a new field is masked without being asked for.
"""

import functools
import re
from collections.abc import Callable
from enum import Enum
from types import NoneType, UnionType
from typing import Any, get_args, get_origin

from msgspec import Struct, structs

from detector.observations.credentials import COLOUR, masked, masked_output

# Fields that hold a name or one of Kubernetes' fixed words. Objects are found by these, and they hold no prose.
IDENTIFIERS = frozenset(
    {
        *("name", "namespace", "namespaces", "uid", "kind", "group", "of", "labels", "finalizers", "key", "values"),
        *("type", "phase", "state", "operator", "effect", "protocol", "role", "strategy", "restart_policy"),
        *("node", "host", "pod", "address", "container", "source", "service", "volume", "selector", "node_selector"),
        *("claims", "config_maps", "secrets", "mounts", "variables_from", "service_account", "priority_class"),
        *("manager", "scheduler", "pinned_to", "manifest_hash", "key_id", "sees", "port", "target"),
        *("accounts", "defines", "node_labels", "tolerates", "nominated_node"),
        *("requests", "limits", "allocatable", "hard", "used"),
    }
)
# A container writes its own termination message, which may hold anything. With these reasons the runtime wrote it.
RUNTIME_FAILURES = ("StartError", "ContainerCannotRun")

_LONGEST_LINE = 400
_LONGEST_TAIL = 4096
_LONGEST_REMEMBERED = 1024  # with the number below, this bounds the cache at about 4 MB
_TEXTS_REMEMBERED = 4096
_UP_TO_THE_LAST_WORD = re.compile(r'.*[\s"]', re.DOTALL)

_Masker = Callable[[Any], Any]  # returns the very value that it was given if there is nothing to mask


def mask(fact: Struct) -> None:
    """Replaces the credentials in a fact's texts, in place."""
    if masker := _struct_masker(type(fact)):
        masker(fact)


def excerpt(text: str, limit: int) -> str:
    """Cuts a text that is yet to be masked to at most `limit` characters.

    A word that the cut would split is left out, or a password could lose the @ by which it is recognized.
    """
    if len(text) <= limit:
        return text
    if whole_words := _UP_TO_THE_LAST_WORD.match(text, 0, limit + 1):
        return whole_words[0][:limit].rstrip()
    return text[:limit].partition(":")[0]


def last_lines(text: str, count: int) -> str:
    """Returns the last lines of a container's output, cut to size."""
    lines = [line.rstrip() for line in COLOUR.sub("", text).splitlines() if line.strip()][-count:]
    lines = [line if len(line) <= _LONGEST_LINE else excerpt(line, _LONGEST_LINE) + "…" for line in lines]
    while sum(len(line) + 1 for line in lines) > _LONGEST_TAIL:
        del lines[0]
    return "\n".join(lines)


@functools.lru_cache(_TEXTS_REMEMBERED)
def _masked_if_changed(text: str) -> str | None:
    result = masked(text)
    return None if result == text else result


def _mask_text(text: str) -> str:
    """Masks one text. A cluster repeats the same few images, reasons and messages, so short ones are remembered."""
    if len(text) > _LONGEST_REMEMBERED:
        return masked(text)
    return _masked_if_changed(text) or text


@functools.cache
def _struct_masker(struct: type[Struct]) -> _Masker | None:
    """Builds the function that masks one class of struct, from its fields' types. Returns None if it has no text."""
    fields = [
        (field.name, masker)
        for field in structs.fields(struct)
        if (masker := _masker(field.type, is_identifier=field.name in IDENTIFIERS))
    ]
    is_frozen, output = struct.__struct_config__.frozen, getattr(struct, "container_output", "")

    def mask_struct(value: Any) -> Any:
        for name, masker in fields:
            if not (before := getattr(value, name)):
                continue
            is_output = name == output and getattr(value, "reason", "") not in RUNTIME_FAILURES
            after = masked_output(before) if is_output else masker(before)
            if after is before:
                continue
            if is_frozen:
                value = structs.replace(value, **{name: after})
            else:
                setattr(value, name, after)
        return value

    return mask_struct if fields else None


def _masker(annotation: Any, *, is_identifier: bool) -> _Masker | None:
    """Builds the function that masks a value of this type. Raises for a type in which text could pass unseen."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is UnionType:
        maskers = [masker for each in arguments if (masker := _masker(each, is_identifier=is_identifier))]
        if not maskers or len(set(arguments) - {NoneType}) == 1:
            return maskers[0] if maskers else None
    elif origin is tuple and arguments[1:] == (...,):
        item = _masker(arguments[0], is_identifier=is_identifier)
        return functools.partial(_mask_tuple, item) if item else None
    elif origin is dict:
        item = _masker(arguments[1], is_identifier=is_identifier)
        return functools.partial(_mask_dict, item) if item else None
    elif annotation is str:
        return None if is_identifier else _mask_text
    elif origin is None and issubclass(annotation, Struct):
        return _struct_masker(annotation)
    elif origin is None and issubclass(annotation, int | float | Enum | None):
        return None
    raise TypeError(f"a fact has a field of type {annotation}, which cannot be masked")


def _mask_tuple(masker: _Masker, items: tuple[Any, ...]) -> tuple[Any, ...]:
    after = tuple(map(masker, items))
    return items if after == items else after


def _mask_dict(masker: _Masker, items: dict[str, Any]) -> dict[str, Any]:
    after = {key: value and masker(value) for key, value in items.items()}
    return items if after == items else after
