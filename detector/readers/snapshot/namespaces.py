"""Places rows that name no namespace in the one where another part of the input puts any of them."""

import re
from collections.abc import Iterable

from detector.observations.facts import Event

_UNKNOWN = "?"  # and a number, which all share that are known to be in one namespace
_ASSIGNED = re.compile(r"Successfully assigned ([^\s/]+)/")

Key = tuple[str, str, str]  # the qualified kind, the namespace and the name


def unknown_namespace(number: int) -> str:
    return f"{_UNKNOWN}{number}"


def is_unknown(namespace: str) -> bool:
    return namespace.startswith(_UNKNOWN)


def find_namespaces(objects: Iterable[Key], events: Iterable[Event]) -> dict[str, str]:
    """Returns the true namespace of each unknown one that can be placed."""
    named = [(kind.partition(".")[0].lower(), namespace, name) for kind, namespace, name in objects]
    homes: dict[tuple[str, str], str] = {}
    for event in events:
        named.append((event.about.kind.lower(), event.about.namespace, event.about.name))
        if assigned := _ASSIGNED.match(event.message):
            homes[event.about.kind.lower(), event.about.name] = assigned[1]
    homes |= {(kind, name): namespace for kind, namespace, name in named if namespace and not is_unknown(namespace)}
    homeless = [key for key in named if is_unknown(key[1])]
    found: dict[str, str] = {}
    for _ in range(2):  # one that is found can place another
        for kind, unknown, name in homeless:
            if home := found.get(unknown) or homes.get((kind, name)):
                found[unknown] = homes[kind, name] = home
    return found
