"""One row for each relation that no field states, and that a selector, a convention or the other alerts show."""

from collections.abc import Iterator

from detector.engine.alerts.alert_index import AlertIndex
from detector.engine.base import effects
from detector.engine.base.failure_modes import FailureMode as Mode
from detector.engine.base.keys import Key, key_of, kind_of, name_of, namespace_of, reference_key
from detector.engine.causes.links import OF_A_CLIENT, Link
from detector.engine.causes.timing import LONG_AGO
from detector.engine.model import node_conditions
from detector.engine.model.change_log import ChangeType
from detector.engine.model.influence import Tie
from detector.engine.model.object_state import ObjectState
from detector.engine.model.relations import POD_LABEL
from detector.engine.model.roles import Role, role_of
from detector.engine.model.signal_names import SignalName
from detector.engine.model.targets import label_key
from detector.observations import facts
from detector.observations.facts import Pod, Requirement, Service

_WORKLOADS = (facts.Deployment, facts.StatefulSet, facts.DaemonSet)
_WEBHOOK_CONFIGURATIONS = (facts.ValidatingWebhookConfiguration, facts.MutatingWebhookConfiguration)
_CONTROL_PLANE_NAMESPACES = ("kube-system", "openshift-kube-scheduler", "openshift-kube-controller-manager")
_NEEDED_BY: dict[Role, tuple[Role, ...]] = {Role.DNS: (Role.NETWORK_PLUGIN,), Role.NETWORK_PLUGIN: ()}
_DNS_NAMESPACES = ("kube-system", "openshift-dns")
# Which API an autoscaler reads each type of metric from.
_METRICS_APIS = {
    "Resource": "metrics.k8s.io",
    "ContainerResource": "metrics.k8s.io",
    "Pods": "custom.metrics.k8s.io",
    "Object": "custom.metrics.k8s.io",
    "External": "external.metrics.k8s.io",
}
# How the names of a quota's resources end, for each kind whose creation they can refuse.
_LIMITED_AS = {
    "Service": ("services", "services.loadbalancers", "services.nodeports"),
    "PersistentVolumeClaim": ("persistentvolumeclaims", "requests.storage"),
    "ConfigMap": ("configmaps",),
    "Secret": ("secrets",),
}


def selected_workloads(index: AlertIndex, key: Key) -> list[Key]:
    cluster = index.cluster
    service = cluster.state(key, Service)
    if service is None:
        return []
    if service.selector is None:  # a table does not show it, and most Services have their workload's name
        return [key_of(kind.kind, service.namespace, service.name) for kind in _WORKLOADS]
    if not service.selector:
        return []
    selector = [Requirement(label, "In", (value,)) for label, value in service.selector.items()]
    pods = (key_of(Pod.kind, pod.namespace, pod.name) for pod in cluster.selected(Pod, service.namespace, selector))
    return sorted({cluster.top_owner(pod) for pod in pods}) or list(_workloads_without_pods(index, service))


def _workloads_without_pods(index: AlertIndex, service: Service) -> Iterator[Key]:
    """Yields the workloads whose pods it would select, but which can make none, are at zero or were deleted."""
    cluster, wanted = index.cluster, (service.selector or {}).items()
    for kind in _WORKLOADS:
        labelled = [cluster.source_keys(kind, POD_LABEL, label_key(service.namespace, *label)) for label in wanted]
        fewest = min(labelled, key=len)
        for key in sorted(fewest):
            workload = cluster.state(key, kind)
            if workload and workload.template and wanted <= workload.template.labels.items():
                yield cluster.top_owner(key)
        namesake = cluster.state(key := key_of(kind.kind, service.namespace, service.name), kind)
        if namesake is not None and namesake.template is None:  # a table does not show it
            yield key
    for row in cluster.changes_of_type(ChangeType.DELETED, cluster.now - LONG_AGO):
        if namespace_of(row.key) == service.namespace and wanted <= row.labels.items():
            yield row.key


def _configurations_of_webhook(index: AlertIndex, key: Key) -> Iterator[Key]:
    """Yields the objects that configure a webhook. Its victims' errors quote only the webhook's own name."""
    for kind in _WEBHOOK_CONFIGURATIONS:
        for configuration in index.cluster.all(kind):
            if any(webhook.name == name_of(key) for webhook in configuration.webhooks):
                yield key_of(kind.kind, "", configuration.name)


def _metrics_apis(index: AlertIndex, key: Key) -> list[Key]:
    autoscaler = index.cluster.state(key, facts.HorizontalPodAutoscaler)
    types = autoscaler.metric_types if autoscaler else ()
    groups = {_METRICS_APIS.get(type) for type in types or ("Resource",)}
    return [api for api in index.subjects_with(Mode.NOT_ANSWERING) if name_of(api).partition(".")[2] in groups]


def _held_inside(index: AlertIndex, key: Key) -> list[Key]:
    return index.subjects_in(name_of(key))


def _claim_of_volume(index: AlertIndex, key: Key) -> list[Key]:
    volume = index.cluster.state(key, facts.PersistentVolume)
    return [reference_key(volume.claim, "")] if volume and volume.claim else []


def _preemptor(index: AlertIndex, key: Key) -> list[Key]:
    known = index.cluster.objects.get(key)
    preemption = known.signal(SignalName.PREEMPTED_BY) if known else None
    return [preemption.related] if preemption else []


def _limiting_quotas(index: AlertIndex, key: Key) -> Iterator[Key]:
    """Yields the quotas that may have refused an object which does not exist."""
    cluster = index.cluster
    known = cluster.objects.get(key)
    if known is not None and known.state is not None:
        return
    for quota in cluster.all(facts.ResourceQuota, namespace_of(key)):
        if any(resource.endswith(_LIMITED_AS[kind_of(key)]) for resource in quota.hard):
            yield key_of(quota.kind, quota.namespace, quota.name)


def _scheduler_lease(index: AlertIndex, key: Key) -> list[Key]:
    return [lease for lease in index.subjects_with(Mode.NO_LEADER) if name_of(lease) == name_of(key)]


def _controller_manager_lease(index: AlertIndex, key: Key) -> list[Key]:
    return [lease for lease in index.subjects_with(Mode.NO_LEADER) if name_of(lease) == "kube-controller-manager"]


def _static_pods(index: AlertIndex, key: Key) -> list[Key]:
    """Returns a control-plane component's failing static pods, which are named after it and their node."""
    subjects = (subject for namespace in _CONTROL_PLANE_NAMESPACES for subject in index.subjects_in(namespace))
    components = ("etcd", "kube-apiserver") if key == index.cluster.key else (name_of(key),)
    names = tuple(f"{prefix}{component}-" for component in components for prefix in ("", "openshift-"))
    return [subject for subject in subjects if kind_of(subject) == Pod.kind and name_of(subject).startswith(names)]


def _api_server(index: AlertIndex, key: Key) -> list[Key]:
    return index.subjects_with(Mode.API_SERVER_FAILING)


def _can_need(index: AlertIndex, key: Key, role: Role) -> bool:
    """Whether a pod can depend on the workloads in this role. What they need in order to run cannot."""
    cluster = index.cluster
    known, workload = cluster.objects.get(key), cluster.top_owner(key)
    if known is not None and cluster.is_static(key, known):  # the control plane runs before any of them
        return False
    pod = cluster.state(key, Pod)
    if pod is not None and (pod.bypasses_cluster_dns if role is Role.DNS else pod.host_network):
        return False
    own = role_of(workload)
    if own is Role.DNS and role is Role.DNS:  # a node's cache asks the cluster's servers, and they do not ask it
        return kind_of(workload) == facts.DaemonSet.kind
    return own not in _NEEDED_BY[role]


def _cluster_dns(index: AlertIndex, key: Key) -> list[Key]:
    if not _can_need(index, key, Role.DNS):
        return []
    failing, removed = index.subjects_in_role(Role.DNS), index.shared(_removed_in_role, Role.DNS)
    return list(dict.fromkeys((*failing, *removed, *index.shared(_dns_servers))))


def _dns_servers(index: AlertIndex) -> list[Key]:
    """Returns the healthy ones too. A server that has loaded a wrong configuration stays ready."""
    kinds = facts.Deployment.kind, facts.DaemonSet.kind
    keys = (key for home in _DNS_NAMESPACES for kind in kinds for key in index.cluster.keys_of_kind(kind, home))
    return [key for key in keys if role_of(key) is Role.DNS]


def _removed_in_role(index: AlertIndex, role: Role) -> list[Key]:
    """Returns the workloads in this role that were lately deleted or scaled, and so may be gone with no alert."""
    since = index.cluster.now - OF_A_CLIENT
    rows = (
        row for type in (ChangeType.DELETED, ChangeType.SCALED) for row in index.cluster.changes_of_type(type, since)
    )
    return sorted({row.key for row in rows if role_of(row.key) is role})


def _network_plugins(index: AlertIndex, key: Key) -> Iterator[Key]:
    """Yields the network plugins that fail on this node, or on this pod's node."""
    known = index.cluster.objects.get(key)
    if known is None or not _can_need(index, key, Role.NETWORK_PLUGIN):
        return
    node = index.cluster.node_of(known)
    if isinstance(known.state, facts.Node):
        # A kubelet that has fallen silent has another trouble.
        if not known.state.when("Ready", "False") and not node_conditions.has_no_network(known.state):
            return
        node = known.state.name
    for plugin in index.subjects_in_role(Role.NETWORK_PLUGIN):
        alerts = index.alerts_on(plugin)
        its_pods = (index.cluster.objects.get(each) for alert in alerts for each in alert.objects[:1])
        is_anywhere = _hides_its_node(known) or any(pod and _hides_its_node(pod) for pod in its_pods)
        if is_anywhere or any(alert.fails_on(node) for alert in alerts):
            yield plugin
    yield from (
        plugin for plugin in index.shared(_removed_in_role, Role.NETWORK_PLUGIN) if index.cluster.is_missing(plugin)
    )


def _hides_its_node(known: ObjectState) -> bool:
    """Whether it is a pod's row in a table that has no column for the node."""
    return isinstance(known.state, Pod) and known.state.node is None and not known.host


_PLUGIN_FAILS = (
    Mode.CRASHING,
    Mode.KILLED,
    Mode.OUT_OF_MEMORY,
    Mode.NO_IMAGE,
)  # none of which a dead node could have caused
_WITHOUT_NETWORK = effects.CLIENT_FAILS | {Mode.NO_SANDBOX, Mode.NODE_DOWN, Mode.NODE_IMPAIRED}
_REMOVED_OR_FAILING = (*effects.WORKLOAD_FAILS, Mode.REMOVED)

LINKS = (
    Link(
        selected_workloads,
        "selects the pods of",
        kinds=("Service",),
        explains=dict.fromkeys(_REMOVED_OR_FAILING, frozenset({Mode.NO_ENDPOINTS})),
        through_healthy=True,
        needs_outage=True,
    ),
    Link(
        _configurations_of_webhook,
        "is configured in",
        kinds=("AdmissionWebhook",),
        explains={Mode.NOT_ANSWERING: {Mode.NOT_ANSWERING}},
        through_healthy=True,
    ),
    Link(
        _metrics_apis,
        "reads its metrics from",
        kinds=("HorizontalPodAutoscaler",),
        explains={Mode.NOT_ANSWERING: {Mode.CANNOT_SCALE}},
    ),
    Link(_held_inside, "waits for", kinds=("Namespace",), explains={Mode.STUCK_TERMINATING: {Mode.STUCK_TERMINATING}}),
    Link(
        _claim_of_volume,
        "is bound to",
        kinds=("PersistentVolume",),
        explains={Mode.STUCK_TERMINATING: {Mode.STUCK_TERMINATING}},
    ),
    Link(
        _preemptor,
        "has had pods preempted by",
        explains={Mode.PREEMPTING: {Mode.DISPLACED, Mode.UNSCHEDULABLE, Mode.UNAVAILABLE, Mode.RUN_FAILED}},
    ),
    Link(
        _limiting_quotas,
        "does not exist, and is limited by",
        kinds=tuple(_LIMITED_AS),
        explains={Mode.QUOTA_FULL: {Mode.REMOVED}},
        through_healthy=True,
    ),
    Link(
        _scheduler_lease,
        "is led by the holder of",
        kinds=("Scheduler",),
        explains={Mode.NO_LEADER: {Mode.NO_LEADER}},
        through_healthy=True,
    ),
    Link(
        _static_pods,
        "depends on",
        kinds=("Scheduler", "Lease", "Cluster"),
        explains=dict.fromkeys(effects.POD_FAILS, frozenset({Mode.NO_LEADER, Mode.API_SERVER_FAILING})),
        through_healthy=True,
    ),
    Link(_api_server, "is renewed through", kinds=("Lease",), explains={Mode.API_SERVER_FAILING: {Mode.NO_LEADER}}),
    Link(
        _controller_manager_lease,
        "waits for the controller manager, which is led by the holder of",
        explains={
            Mode.NO_LEADER: {
                Mode.RUNS_MISSED,
                Mode.UNAVAILABLE,
                Mode.NO_ENDPOINTS,
                Mode.STUCK_TERMINATING,
                Mode.UNBOUND,
            }
        },
        tie=Tie.CONVENTION,
    ),
    Link(
        _network_plugins,
        "gets its network from",
        kinds=("Pod", "Node"),
        explains=dict.fromkeys((*_PLUGIN_FAILS, Mode.REMOVED), _WITHOUT_NETWORK),
        reach=OF_A_CLIENT,
        tie=Tie.CONVENTION,
    ),
    Link(
        _cluster_dns,
        "resolves names with",
        kinds=("Pod",),
        explains=dict.fromkeys(_REMOVED_OR_FAILING, effects.CLIENT_FAILS),
        reach=OF_A_CLIENT,
        needs_outage=True,
        tie=Tie.CONVENTION,
        symptoms=("no such host", "name resolution", "Name or service not known", "EAI_AGAIN", "UnknownHostException"),
    ),
)
