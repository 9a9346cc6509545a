"""What depends on a Service: whatever sends it traffic, and the workloads whose settings name it."""

from collections.abc import Iterator
from itertools import islice

from detector.engine.base.keys import Key, key_of
from detector.engine.model.cluster import Cluster
from detector.engine.model.dependencies import called_services
from detector.engine.model.relations import BACKEND, CALLS, CONFIG_MAP, SERVED_BY
from detector.observations import facts
from detector.observations.facts import ConfigMap, Service, Workload

_SENDERS = (facts.Ingress, facts.Route, facts.CustomResource)
_EXTENSIONS = (facts.APIService, facts.MutatingWebhookConfiguration, facts.ValidatingWebhookConfiguration)
_CLIENTS = (facts.Deployment, facts.StatefulSet, facts.DaemonSet)
_MOST_CLIENTS = 20  # that are named; one is enough to show that a Service is needed


def dependents_of(cluster: Cluster, service: Key) -> list[Key]:
    return [*senders_to(cluster, service), *clients_of(cluster, service)]


def senders_to(cluster: Cluster, service: Key) -> list[Key]:
    """Returns the Ingresses, routes, webhooks and APIServices whose backend the Service is."""
    found = [key for kind in _SENDERS for key in sorted(cluster.source_keys(kind, BACKEND, service))]
    return found + _extensions_served_by(cluster, service)


def callers_of(cluster: Cluster, service: Key) -> list[Key]:
    """Returns what is sure to call the Service whatever the hour, unlike the users behind an Ingress."""
    return [*_extensions_served_by(cluster, service), *clients_of(cluster, service)]


def _extensions_served_by(cluster: Cluster, service: Key) -> list[Key]:
    return [key for kind in _EXTENSIONS for key in sorted(cluster.source_keys(kind, SERVED_BY, service))]


def clients_of(cluster: Cluster, service: Key) -> list[Key]:
    """Returns some of the running workloads that call the Service. Its own members, which name it too, are left out."""
    clients = (key for key in _naming(cluster, service) if may_be_client(cluster, key, service))
    confirmed = (key for key in clients if service in called_services(cluster, key))
    return list(dict.fromkeys(islice(confirmed, _MOST_CLIENTS)))


def _naming(cluster: Cluster, service: Key) -> Iterator[Key]:
    """Yields the workloads that have the Service's address, or read a ConfigMap that has it."""
    for kind in _CLIENTS:
        yield from sorted(cluster.source_keys(kind, CALLS, service))
    for config_map in cluster.sources(ConfigMap, CALLS, service):
        for kind in _CLIENTS:
            key = key_of(ConfigMap.kind, config_map.namespace, config_map.name)
            yield from sorted(cluster.source_keys(kind, CONFIG_MAP, key))


def may_be_client(cluster: Cluster, key: Key, service: Key) -> bool:
    """Whether the object is a workload that runs, and is not itself behind the Service."""
    workload = cluster.state(key, Workload)
    if workload is None or workload.desired == 0 or workload.deleting is not None:
        return False
    return not is_behind(cluster, key, service)


def is_behind(cluster: Cluster, key: Key, service: Key) -> bool:
    """Whether the Service's selector is for this workload's pods. It may also ask for a role, which no template has."""
    workload, target = cluster.state(key, Workload), cluster.state(service, Service)
    if workload is None or workload.template is None or target is None or workload.namespace != target.namespace:
        return False
    labels = workload.template.labels
    agreements = [labels[label] == value for label, value in (target.selector or {}).items() if label in labels]
    return bool(agreements) and all(agreements)
