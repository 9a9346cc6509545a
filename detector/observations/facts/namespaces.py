"""Namespaces, and the quotas and settings in them."""

from detector.observations.facts.core import Conditioned, Object
from detector.observations.facts.templates import Address


class Namespace(Conditioned):
    terminating: bool = False  # set alone where a table shows the state but not the time


class ResourceQuota(Object):
    hard: dict[str, str] = {}  # quantities, by resource
    used: dict[str, str] = {}


class ConfigMap(Object):
    """A ConfigMap without its values. `writer` is who last wrote its data, and `spec` has a digest for each key."""

    addresses: dict[str, tuple[Address, ...]] = {}  # by key, of the keys that have any
