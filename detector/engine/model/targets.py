"""For each relation, the keys that one object names."""

import ipaddress

from detector.engine.base.keys import Key, key_of, node_key, reference_key
from detector.engine.model.job_runs import work_of
from detector.observations import facts
from detector.observations.facts import Object, Pod, PodTemplate

HasTemplate = facts.Workload | facts.CronJob | Pod
_NO_TEMPLATE = PodTemplate()


def owner(state: Object) -> tuple[Key, ...]:
    if state.owner is None or state.owner.kind == "Node":  # a static pod is its own workload
        return ()
    return (reference_key(state.owner, state.namespace),)


def node(pod: Pod) -> tuple[Key, ...]:
    return (node_key(pod.node),) if pod.node else ()


def claims(pod: Pod) -> list[Key]:
    return [key_of("PersistentVolumeClaim", pod.namespace, name) for name in pod.claims] if pod.claims else []


def volume(user: facts.PersistentVolumeClaim | facts.VolumeAttachment) -> list[Key]:
    return [key_of("PersistentVolume", "", user.volume)] if user.volume else []


def storage_class(claim: facts.PersistentVolumeClaim) -> list[Key]:
    return [key_of("StorageClass", "", claim.storage_class)] if claim.storage_class else []


def service_of_slice(endpoints: facts.EndpointSlice) -> list[Key]:
    return [key_of("Service", endpoints.namespace, endpoints.service)] if endpoints.service else []


def nodes_of_endpoints(endpoints: facts.EndpointSlice) -> list[Key]:
    return [node_key(name) for name in sorted({endpoint.node for endpoint in endpoints.endpoints}) if name]


def backends(sender: facts.Ingress | facts.Route | facts.CustomResource) -> list[Key]:
    return [key_of("Service", backend.namespace or sender.namespace, backend.service) for backend in sender.backends]


def serving(extension: facts.WebhookConfiguration | facts.APIService) -> list[Key]:
    if isinstance(extension, facts.APIService):
        services = [extension.service]
    else:
        services = [webhook.service for webhook in extension.webhooks]
    return [key_of("Service", service.namespace, service.name) for service in services if service]


def scaled(autoscaler: facts.HorizontalPodAutoscaler) -> list[Key]:
    return [reference_key(autoscaler.target, autoscaler.namespace)] if autoscaler.target else []


def requested_for(request: facts.CertificateSigningRequest) -> list[Key]:
    return [node_key(request.node)] if request.node else []


def named(state: Object) -> list[Key]:
    return [reference_key(each, state.namespace) for each in state.spec.scope.names] if state.spec else []


def accounts(binding: Object) -> list[Key]:
    return [f"ServiceAccount/{account}" for account in binding.spec.scope.accounts] if binding.spec else []


def used(template: PodTemplate, namespace: str) -> list[Key]:
    """Returns the objects that a pod template names."""
    keys = [key_of("ServiceAccount", namespace, template.service_account or "default")]
    keys += [key_of("ConfigMap", namespace, name) for name in template.config_maps]
    keys += [key_of("Secret", namespace, name) for name in template.secrets]
    keys += [key_of("PersistentVolumeClaim", namespace, name) for name in template.claims]
    return [*keys, key_of("PriorityClass", "", template.priority_class)] if template.priority_class else keys


def node_label_key(label: str) -> Key:
    return key_of("NodeLabel", "", label)


def used_by_pods(workload: HasTemplate) -> list[Key]:
    if workload.template is None:
        return []
    labels = [node_label_key(f"{key}={value}") for key, value in workload.template.node_selector.items()]
    return [*used(workload.template, workload.namespace), *labels]


def label_key(namespace: str, label: str, value: str) -> Key:
    return key_of("Label", namespace, f"{label}={value}")


def pod_labels(workload: HasTemplate) -> list[Key]:
    labels = (workload.template or _NO_TEMPLATE).labels
    return [label_key(workload.namespace, label, value) for label, value in labels.items()]


def image_key(image: str) -> Key:
    return key_of("Image", "", image)


def images(workload: HasTemplate) -> list[Key]:
    containers = (workload.template or _NO_TEMPLATE).containers
    return [image_key(container.image) for container in containers if container.image]


def work_key(job: facts.Job) -> Key:
    return key_of("Work", job.namespace, work_of(job))


def work_done(job: facts.Job) -> list[Key]:
    return [work_key(job)] if job.when("Complete") else []


def config_maps(workload: HasTemplate) -> list[Key]:
    return [key_of("ConfigMap", workload.namespace, name) for name in (workload.template or _NO_TEMPLATE).config_maps]


def ip_key(address: str) -> Key:
    return key_of("IP", "", address)


def ip_addresses(owner: facts.Service | facts.EndpointSlice) -> list[Key]:
    """Returns a Service's cluster IP, or the addresses of a slice's endpoints. Those of pods are not known."""
    if isinstance(owner, facts.Service):
        return [ip_key(owner.cluster_ip)] if owner.cluster_ip and not owner.headless else []
    return [ip_key(endpoint.address) for endpoint in owner.endpoints if endpoint.address]


def is_ip_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host.strip("[]"))
    except ValueError:
        return False
    return True


def services_named(host: str, namespace: str) -> list[Key]:
    """Returns the Services that cluster DNS could take this host for, the likeliest first.

    `a.b` is Service a in namespace b, or pod a of headless Service b, or a name outside the cluster. Only which
    Services exist can tell.
    """
    labels = host.lower().rstrip(".").split(".")
    if "svc" in labels[2:]:
        end = labels.index("svc", 2)
        return [key_of("Service", labels[end - 1], labels[end - 2])]
    match labels:
        case [service] if service != "localhost":
            return [key_of("Service", namespace, service)]
        case [first, second]:
            return [key_of("Service", second, first), key_of("Service", namespace, second)]
        case [_, service, elsewhere]:
            return [key_of("Service", elsewhere, service)]
    return []


def addressed(holder: HasTemplate | facts.ConfigMap) -> list[Key]:
    """Returns the Services that the addresses in a workload's template or a ConfigMap may mean."""
    if isinstance(holder, facts.ConfigMap):
        groups = list(holder.addresses.values())
    else:
        containers = (holder.template or _NO_TEMPLATE).containers
        groups = [container.addresses for container in containers]
        groups += [variable.addresses for container in containers for variable in container.variables]
    hosts = dict.fromkeys(address.host for group in groups for address in group)
    return list(dict.fromkeys(key for host in hosts for key in services_named(host, holder.namespace)))
