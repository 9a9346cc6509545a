"""Namespaces, quotas, and the metadata of ConfigMaps."""

from detector.observations.facts import ConfigMap, Namespace, ResourceQuota
from detector.observations.kubernetes.meta import LOCK, Part, Quantity, Schema, Status, quantities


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
        is_lock = bool(self.metadata.annotation(LOCK))
        config_map.writer = None if is_lock else self.metadata.writer_of_data()
        return config_map
