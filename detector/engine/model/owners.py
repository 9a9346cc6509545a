"""Who owns an object that is known only from events or from a table, where no owner is given."""

import re
from collections.abc import Container
from typing import NamedTuple

from detector.engine.base.keys import Key, key_of

# Generated names use an alphabet without vowels, which sets them apart from words.
_HASH, _SUFFIX = "[bcdfghjklmnpqrstvwxz2456789]{8,10}", "[bcdfghjklmnpqrstvwxz2456789]{5}"
_LONGEST_NAME = 253  # Kubernetes' limit, so no controller has generated a longer one


class _Naming(NamedTuple):
    pattern: re.Pattern[str]  # its first group is the owner's name
    owners: tuple[str, ...]  # the kinds that name what they make in this way
    is_proof: bool  # no one would choose such a name by hand


_NAMINGS = {
    "Pod": (
        _Naming(re.compile(f"(.+-{_HASH})-{_SUFFIX}"), ("ReplicaSet",), True),
        _Naming(re.compile(f"(.+?)(?:--?\\d)?-{_SUFFIX}"), ("DaemonSet", "Job", "ReplicaSet"), False),
        _Naming(re.compile(r"(.+)-\d+"), ("StatefulSet",), False),
    ),
    "ReplicaSet": (_Naming(re.compile(f"(.+)-{_HASH}"), ("Deployment",), True),),
    "Job": (_Naming(re.compile(r"(.+)-\d{8}"), ("CronJob",), True),),
}


def owner_by_name(key: Key, known: Container[Key]) -> Key | None:
    kind, namespace, name = key.split("/", 2)
    if len(name) > _LONGEST_NAME:
        return None
    for naming in _NAMINGS.get(kind, ()):
        if match := naming.pattern.fullmatch(name):
            for owner_kind in naming.owners:
                candidate = key_of(owner_kind, namespace, match[1])
                if naming.is_proof or candidate in known:
                    return candidate
    return None
