"""Namespaces, quotas, and the metadata of ConfigMaps."""

from detector.observations.facts import ConfigMap, Namespace, ResourceQuota
from detector.observations.kubernetes.meta import Part, Quantity, Schema, Status, last_write, quantities


class _NamespaceStatus(Status, frozen=True):
    phase: str = ""


class NamespaceSchema(Schema, tag="Namespace", frozen=True):
    status: _NamespaceStatus = _NamespaceStatus()

    def fact(self) -> Namespace:
        namespace = Namespace(*self.metadata.identity(), conditions=self.status.all_conditions())
        namespace.terminating = namespace.deleting is not None or self.status.phase == "Terminating"
        return namespace


class _Amounts(Part, frozen=True):
    hard: dict[str, Quantity] | None = None
    used: dict[str, Quantity] | None = None


class QuotaSchema(Schema, tag="ResourceQuota", frozen=True):
    spec: _Amounts = _Amounts()
    status: _Amounts = _Amounts()

    def fact(self) -> ResourceQuota:
        hard = self.status.hard or self.spec.hard
        return ResourceQuota(*self.metadata.identity(), hard=quantities(hard), used=quantities(self.status.used))


class ConfigMapSchema(Schema, tag="ConfigMap", frozen=True):
    def fact(self) -> ConfigMap:
        config_map = ConfigMap(*self.metadata.identity())
        entries = self.metadata.managed_fields or ()
        config_map.writer = last_write([entry for entry in entries if entry.owns.data or entry.owns.binary_data])
        return config_map
