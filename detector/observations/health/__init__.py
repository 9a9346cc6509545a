"""Judges any custom resource from its JSON: by convention, with rows of data for the popular kinds that break it."""

from collections.abc import Mapping
from typing import Any

import msgspec

from detector.observations.health import convention
from detector.observations.health.resource import Resource
from detector.observations.health.verdict import Dependency, Health, State

__all__ = ["Dependency", "Health", "State", "judge"]


def judge(group: str, kind: str, document: bytes | msgspec.Raw | Mapping[str, Any]) -> Health:
    """`document` is the whole object. One that makes no sense is of unknown health."""
    try:
        content = document if isinstance(document, Mapping) else msgspec.json.decode(document)
    except (msgspec.DecodeError, RecursionError):
        return Health()
    resource = Resource(kind, content)
    return msgspec.structs.replace(convention.judge(resource), single_run=convention.is_single_run(resource))
