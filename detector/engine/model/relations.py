"""One row for each way in which an object names another. What a failure does along them is in `causes/links.py`."""

from detector.engine.model import targets
from detector.engine.model.relation import Relation, Subset
from detector.observations import facts
from detector.observations.facts import Node, Object, Pod

_WITH_TEMPLATES = (facts.Deployment, facts.StatefulSet, facts.DaemonSet, facts.CronJob)

OWNER = Relation("owner", (Object,), targets.owner, ("owner",))
NODE = Relation("node", (Pod,), targets.node, ("node",))
CLAIM = Relation("claim", (Pod,), targets.claims, ("claims",))
VOLUME = Relation("volume", (facts.PersistentVolumeClaim, facts.VolumeAttachment), targets.volume, ("volume",))
STORAGE_CLASS = Relation("class", (facts.PersistentVolumeClaim,), targets.storage_class, ("storage_class",))
SLICE = Relation("slice", (facts.EndpointSlice,), targets.service_of_slice, ("service",))
ENDPOINT_NODE = Relation("endpoint-node", (facts.EndpointSlice,), targets.nodes_of_endpoints, ("endpoints",))
BACKEND = Relation("backend", (facts.Ingress, facts.Route, facts.CustomResource), targets.backends, ("backends",))
SERVED_BY = Relation(
    "served-by", (facts.WebhookConfiguration, facts.APIService), targets.serving, ("webhooks", "service")
)
SCALES = Relation("scales", (facts.HorizontalPodAutoscaler,), targets.scaled, ("target",))
CONFIG_MAP = Relation("config-map", _WITH_TEMPLATES, targets.config_maps, ("template",))
CALLS = Relation("calls", (*_WITH_TEMPLATES, facts.ConfigMap), targets.addressed, ("template", "addresses"))
IMAGE = Relation("image", _WITH_TEMPLATES, targets.images, ("template",))
REQUESTED_FOR = Relation("requested-for", (facts.CertificateSigningRequest,), targets.requested_for, ("node",))
IP_ADDRESS = Relation(
    "ip-address", (facts.Service, facts.EndpointSlice), targets.ip_addresses, ("cluster_ip", "headless", "endpoints")
)
# Finds the workloads that a selector is meant for, also while they have no pod.
POD_LABEL = Relation("pod-label", _WITH_TEMPLATES, targets.pod_labels, ("template",))
# Finds the successful runs of what a failed Job was to do.
HAS_DONE = Relation(
    "has-done",
    (facts.Job,),
    targets.work_done,
    ("conditions", "name", "name_prefix", "owner", "is_hook", "helm_hook", "helm_release"),
)
# These three find what a change applies to.
USES = Relation("uses", _WITH_TEMPLATES, targets.used_by_pods, ("template",))
NAMES = Relation("names", (facts.Tracked,), targets.named, ("spec",))
GRANTS_TO = Relation("grants-to", (facts.Tracked,), targets.accounts, ("spec",))

RELATIONS = (
    OWNER,
    NODE,
    CLAIM,
    VOLUME,
    STORAGE_CLASS,
    SLICE,
    ENDPOINT_NODE,
    BACKEND,
    SERVED_BY,
    SCALES,
    CONFIG_MAP,
    CALLS,
    IMAGE,
    REQUESTED_FOR,
    IP_ADDRESS,
    POD_LABEL,
    HAS_DONE,
    USES,
    NAMES,
    GRANTS_TO,
)


def _is_not_ready(node: Node) -> bool:
    return bool(node.conditions) and not node.when("Ready")


def _is_unplaced(pod: Pod) -> bool:
    return not pod.node


def _is_unplaced_with_claims(pod: Pod) -> bool:
    return bool(pod.claims) and not pod.node


NOT_READY_NODES = Subset("not-ready", Node, _is_not_ready, ("conditions",))
UNPLACED = Subset("unplaced", Pod, _is_unplaced, ("node",))
UNPLACED_WITH_CLAIMS = Subset("unplaced-with-claims", Pod, _is_unplaced_with_claims, ("node", "claims"))

SUBSETS = (NOT_READY_NODES, UNPLACED, UNPLACED_WITH_CLAIMS)
