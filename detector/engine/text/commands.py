"""Writes the read-only command to run next, where a rule gives none."""

from collections.abc import Callable

from detector.engine.alerts.life_cycle import AlertState
from detector.engine.base import words
from detector.engine.base.keys import Key, kind_of, subject_of
from detector.engine.model.cluster import Cluster
from detector.engine.output import Subject
from detector.observations.facts import OPENSHIFT_KINDS


def _get(resource: str) -> Callable[[Subject], str]:
    return lambda root: words.kubectl("get", resource, root.name, namespace=root.namespace)


# For a root that is no object, or none to describe. For any other such root, its first symptom's command serves.
_COMMANDS: dict[str, Callable[[Subject], str]] = {
    "Secret": _get("secret"),
    "ConfigMap": _get("configmap"),
    "ServiceAccount": _get("serviceaccount"),
    "Service": lambda root: words.kubectl("get", "services", namespace=root.namespace),
    "StorageClass": lambda root: words.kubectl("get", "storageclasses"),
    "Zone": lambda root: words.kubectl("get", "nodes", "-l", f"topology.kubernetes.io/zone={root.name}"),
    "NodeGroup": lambda root: words.kubectl("get", "nodes", "-o", "wide"),
    "Scheduler": lambda root: words.kubectl("get", "leases", namespace="kube-system"),
    "Cluster": lambda root: words.kubectl("get", "clusteroperators", program="oc"),
    "AdmissionWebhook": lambda root: words.kubectl(
        "get", "validatingwebhookconfigurations,mutatingwebhookconfigurations"
    ),
}
_DESCRIBED = ("ResourceQuota", "PersistentVolumeClaim", "Node", "Deployment", "StatefulSet")


def for_alert(alert: AlertState) -> str:
    return alert.finding.next_step or describe(alert.example or alert.subject)


def for_root_without_alert(cluster: Cluster, root: Key, symptom: AlertState, was_changed: bool) -> str:
    kind = kind_of(root)
    if kind in _COMMANDS:
        return _COMMANDS[kind](subject_of(root))
    if (kind in _DESCRIBED or was_changed) and not cluster.is_missing(root):
        return describe(root)
    return for_alert(symptom)


def describe(key: Key) -> str:
    subject = subject_of(key)
    if kind_of(key) == "Cluster":
        return words.kubectl("get", "events", "-A", "--sort-by=.lastTimestamp")
    if kind_of(key) == "Namespace":
        return words.kubectl("get", "events", "-n", subject.name, "--sort-by=.lastTimestamp")
    program = "oc" if kind_of(key) in OPENSHIFT_KINDS else "kubectl"
    target = f"{kind_of(key).lower()}/{subject.name}"
    return words.kubectl("describe", target, namespace=subject.namespace, program=program)
