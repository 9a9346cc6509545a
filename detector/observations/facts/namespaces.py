"""Namespaces, and the quotas and settings in them."""

from detector.observations.facts.core import Conditioned, Object


class Namespace(Conditioned):
    terminating: bool = False  # set alone where a table shows the state but not the time


class ResourceQuota(Object):
    hard: dict[str, str] = {}  # quantities, by resource
    used: dict[str, str] = {}


class ConfigMap(Object):
    """A ConfigMap's metadata. `writer` is who last wrote its data, so a change of `writer` is an edit."""
