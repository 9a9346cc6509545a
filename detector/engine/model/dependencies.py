"""The Services that a workload calls, as its settings, its ConfigMaps and its log show."""

from collections.abc import Iterator

from detector.engine.base.keys import Key, key_of, namespace_of
from detector.engine.model import addresses
from detector.engine.model.cluster import Cluster
from detector.engine.model.signal_names import SignalName
from detector.engine.model.targets import HasTemplate
from detector.observations.facts import Address, ConfigMap, PodTemplate

_MOST_HOSTS = 64  # a proxy's configuration may name hundreds


def called_services(cluster: Cluster, key: Key) -> list[Key]:
    """Returns the Services that a pod or a workload may call. Those that it names need not exist."""
    namespace, template = namespace_of(key), template_of(cluster, key)
    hosts = [address.host for address in _addresses(cluster, template, namespace)] if template else []
    if workload := cluster.objects.get(cluster.top_owner(key)):
        tails = workload.signals_of(SignalName.LOG_TAIL)
        hosts += [host for _, tail in tails for host in addresses.hosts_in(tail.message)]
    if not hosts:
        return []
    hosts = list(dict.fromkeys(hosts))[:_MOST_HOSTS]
    return list(dict.fromkeys(key for host in hosts for key in addresses.services_at(cluster, host, namespace)))


def read_as_variables(cluster: Cluster, reader: Key) -> set[str]:
    """Returns each "Kind/name" whose values reach the reader's containers as variables, which is only as they start."""
    template = template_of(cluster, reader)
    containers = template.containers if template else ()
    by_key = {"/".join(variable.source.split("/")[:2]) for each in containers for variable in each.variables}
    return by_key.union(*(container.variables_from for container in containers))


def template_of(cluster: Cluster, key: Key) -> PodTemplate | None:
    """Returns the object's own template, or else that of its nearest owner."""
    states = (known.state for known in map(cluster.objects.get, cluster.lineage(key)) if known)
    return next((state.template for state in states if isinstance(state, HasTemplate) and state.template), None)


def _addresses(cluster: Cluster, template: PodTemplate, namespace: str) -> Iterator[Address]:
    for container in template.containers:
        yield from container.addresses
        for variable in container.variables:
            yield from variable.addresses
    for name in template.config_maps:
        if config_map := cluster.state(key_of(ConfigMap.kind, namespace, name), ConfigMap):
            for entry in _entries_read(template, config_map):
                yield from config_map.addresses[entry]


def _entries_read(template: PodTemplate, config_map: ConfigMap) -> list[str]:
    """Returns the keys with addresses that the pods read. A shared ConfigMap also has other workloads' addresses."""
    whole = f"{ConfigMap.kind}/{config_map.name}"
    sources = {variable.source for container in template.containers for variable in container.variables}
    is_read_by_key = any(source.startswith(f"{whole}/") for source in sources)
    if is_read_by_key and not any(whole in container.variables_from for container in template.containers):
        return [entry for entry in sorted(config_map.addresses) if f"{whole}/{entry}" in sources]
    return sorted(config_map.addresses)
