"""Writes an alert's labels and links."""

from urllib.parse import urlencode

from detector.config.settings import Settings
from detector.engine.alerts.life_cycle import AlertState
from detector.engine.base.keys import Key, kind_of, name_of, namespace_of, subject_of
from detector.engine.model.cluster import Cluster

SOURCE = "event-detector"
LONGEST_LABEL = 320  # a name and its namespace
OF_THE_ROOT = ("root_scope", "root_kind", "root_namespace", "root_name")
# Roots that only those who run the cluster can mend.
_PLATFORM_KINDS = frozenset(
    {"Node", "NodeGroup", "Zone", "Cluster", "Scheduler", "Lease", "APIServerHealth", "APIService", "Runtime"}
    | {
        "ClusterOperator",
        "ClusterVersion",
        "MachineConfigPool",
        "CloudAPI",
        "StorageClass",
        "Registry",
        "NetworkPlugin",
    }
    | {"CertificateSigningRequest", "PersistentVolume", "VolumeAttachment"}
)


def links(settings: Settings, alertname: str, cluster: str, namespace: str = "") -> dict[str, str]:
    """Returns the annotations that are links. With no address for runbooks, that one is the command that prints it."""
    bases = settings.links
    own = next((rule for rule in settings.custom_rules if rule.name == alertname), None)
    page = "CustomRule" if own else alertname
    folder = bases.runbooks or (f"{bases.incidents}/runbooks" if bases.incidents else "")
    found = {"runbook_url": f"{folder}/{page}.md" if folder else f"detector runbook {page}"}
    if own is not None and own.runbook_url:
        found["runbook_url"] = own.runbook_url
    if bases.dashboard:
        query = urlencode({"var-cluster": cluster, **({"var-namespace": namespace} if namespace else {})})
        found["dashboard_url"] = f"{bases.dashboard}/d/kube-event-detector-cluster?{query}"
    return found


def labels_of(cluster: Cluster, alert: AlertState, root: Key, incident_id: str, fleet_cause: str) -> dict[str, str]:
    subject = subject_of(alert.subject)
    own = {
        "alertname": alert.name,
        "severity": alert.severity,
        "cluster": cluster.name,
        "source": SOURCE,
        "kind": subject.kind,
        "namespace": subject.namespace,
        "name": subject.name,
        "node": _node_of(alert),
        "incident": incident_id,
    }
    # A user's own labels of these names prevail.
    optional = {"api_group": subject.group, "fleet_cause": fleet_cause, **root_labels(root)}
    labels = {**optional, **cluster.settings.external_labels, **alert.copied, **own}
    return {name: value[:LONGEST_LABEL] for name, value in labels.items() if value}


def _node_of(alert: AlertState) -> str:
    if kind_of(alert.subject) == "Node":
        return name_of(alert.subject)
    return alert.nodes[0] if alert.pods == 1 and len(alert.nodes) == 1 else ""


def root_labels(root: Key) -> dict[str, str]:
    subject = subject_of(root)
    return {
        "root_scope": "platform" if _is_platforms(root) else "workload",
        "root_kind": subject.kind,
        "root_namespace": subject.namespace,
        "root_name": subject.name,
    }


def _is_platforms(root: Key) -> bool:
    namespace = namespace_of(root)
    return kind_of(root) in _PLATFORM_KINDS or namespace == "kube-system" or namespace.startswith("openshift-")
