"""What is the cause, who is affected, what is the next step, and is it a regression."""

from collections.abc import Sequence
from itertools import pairwise

from detector.config.values import HOUR, MINUTE
from detector.engine import words
from detector.engine.alerts.life_cycle import AlertState
from detector.engine.cluster.model import Cluster
from detector.engine.incidents.grouping import Group
from detector.engine.keys import kind_of, node_key, subject_of, title
from detector.observations.facts import Job, Workload

_WORKLOADS = frozenset({"Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job", "CronJob"})
# What to run for a root that is no object, or not one to describe.
_ROOT_COMMANDS = {
    "Secret": lambda root: words.kubectl("get", "secret", root.name, namespace=root.namespace),
    "ConfigMap": lambda root: words.kubectl("get", "configmap", root.name, namespace=root.namespace),
    "ServiceAccount": lambda root: words.kubectl("get", "serviceaccount", root.name, namespace=root.namespace),
    "ResourceQuota": lambda root: words.kubectl("describe", "resourcequota", root.name, namespace=root.namespace),
    "PersistentVolumeClaim": lambda root: words.kubectl("describe", "pvc", root.name, namespace=root.namespace),
    "Node": lambda root: words.kubectl("describe", "node", root.name),
    "Zone": lambda root: words.kubectl("get", "nodes", "-l", f"topology.kubernetes.io/zone={root.name}"),
    "Scheduler": lambda root: words.kubectl("get", "leases", namespace="kube-system"),
    "AdmissionWebhook": lambda root: words.kubectl(
        "get", "validatingwebhookconfigurations,mutatingwebhookconfigurations"
    ),
}


def evidence(record: AlertState) -> str:
    """From the root to this symptom."""
    keys = [record.subject, *(link.key for link in record.chain)]
    steps = [
        f"{title(near)} {link.link} {title(far)}"
        for (near, far), link in zip(pairwise(keys), record.chain, strict=True)
    ]
    return "; ".join(reversed(steps))


def probable_cause(record: AlertState, at_root: AlertState | None) -> str:
    if not record.chain:
        return at_root.summary if at_root else f"Unknown. {record.summary}"
    return f"{at_root.summary if at_root else title(record.root)}. {evidence(record)}."


def next_step(record: AlertState, at_root: AlertState | None) -> str:
    if at_root is not None:
        return at_root.next_step
    command = _ROOT_COMMANDS.get(kind_of(record.root))
    return command(subject_of(record.root)) if command else record.next_step


def impact(records: Sequence[AlertState], cluster: Cluster) -> str:
    subjects = sorted({record.subject for record in records})
    workloads = [key for key in subjects if kind_of(key) in _WORKLOADS]
    pods: dict[str, int] = {}
    for record in records:
        pods[record.subject] = max(record.pods, pods.get(record.subject, 0))
    states = [cluster.state(key, Workload) for key in workloads]
    replicas = [
        (s.desired, s.ready) for s in states if s and not isinstance(s, Job) and s.desired and s.ready is not None
    ]
    lost = sum(max(0, desired - ready) for desired, ready in replicas)

    def named(noun: str, names: set[str]) -> str:
        return f"{noun}{'s' * (len(names) > 1)} {words.listed(sorted(names))}" if names else ""

    def of_kind(kind: str) -> set[str]:
        return {subject_of(key).name for key in subjects if kind_of(key) == kind}

    on_nodes = {node for record in records for node in record.nodes}
    total_pods = sum(count for key, count in pods.items() if not (workloads and key.startswith("Node/")))
    parts = [
        named("operator", of_kind("ClusterOperator")),
        named("workload", {subject_of(key).name for key in workloads}),
        words.counted(total_pods, "pod") if total_pods else "",
        f"{lost} of {sum(desired for desired, _ in replicas)} replicas not ready" if lost else "",
        named("namespace", {subject_of(key).namespace for key in subjects} - {""}),
        named("node", of_kind("Node") or on_nodes),
    ]
    ages = [record.since for record in records if record.since is not None]
    text = "; ".join(filter(None, parts)) or words.listed(map(title, subjects))
    return f"{text[0].upper()}{text[1:]}; " + (f"since {words.moment(min(ages))}." if ages else "the age is unknown.")


def recent_change(record: AlertState, group: Group, cluster: Cluster) -> str:
    start, end = record.began - HOUR, record.began + MINUTE
    changes = []
    for key in dict.fromkeys((record.root, record.subject, *map(node_key, record.nodes[:3]))):
        if (view := cluster.objects.get(key)) is None:
            continue
        if (signal := view.signal("revision")) and start <= signal.last <= end:
            changes.append(f"{title(key)} rolled out revision {signal.message} at {words.moment(signal.last)}.")
        if (signal := view.signal("change")) and start <= signal.last <= end:
            changes.append(f"{title(key)} changed at {words.moment(signal.last)}: {words.brief(signal.message)}.")
        if key.startswith("Node/") and view.state and start <= (view.state.created or 0) <= end:
            changes.append(f"{title(key)} joined at {words.moment(view.state.created or 0)}.")
    if (version := cluster.version) and version.history:
        latest, earlier = version.history[0], version.history[1:]
        if (latest.started or end) <= end and (latest.finished or end) >= start:
            what = f"upgrade from {earlier[0].version} to" if earlier else "install of"
            began = f" began at {words.moment(latest.started)}" if latest.started else " is under way"
            changes.append(f"The {what} {latest.version}{began}.")
    if (view := cluster.objects.get(cluster.key)) and (signal := view.signal("change")) and start <= signal.last <= end:
        changes.append(f"{signal.message} at {words.moment(signal.last)}.")
    if group.last_time is None:
        before = "No earlier incident with this cause is known."
    else:
        before = f"Seen {words.counted(group.recurs, 'time')} before, last at {words.moment(group.last_time)}."
    return " ".join([*(changes or ["No change is known in the hour before."]), before])
