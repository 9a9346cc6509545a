"""Objects as an API server sends them, managed fields and all. Sizes follow the drill: 5 kB a pod, 1 kB an event."""

import functools
import json
import re
from datetime import UTC, datetime
from types import SimpleNamespace

FEED = SimpleNamespace(group="example.com", kind="Feed", plural="feeds")  # the custom resource


def _template(content):
    """Filling in text is fifty times as fast as encoding a dict. "#name" stands for a number."""
    text = json.dumps(content, separators=(",", ":")).replace("%", "%%")
    return re.sub(r"@(\w+)@", r"%(\1)s", re.sub(r'"#(\w+)"', r"@\1@", text))


def _managed(manager, *paths):
    fields = {}
    for path in paths:
        functools.reduce(
            lambda node, part: node.setdefault(part, {}), (f"f:{part}" for part in path.split(".")), fields
        )
    return {
        "manager": manager,
        "operation": "Update",
        "apiVersion": "v1",
        "time": "@created@",
        "fieldsType": "FieldsV1",
        "fieldsV1": fields,
    }


def _metadata(*managed, owner=None, **more):
    metadata = {"name": "@name@", "namespace": "@namespace@", "uid": "@uid@", "resourceVersion": "@version@"}
    if owner:
        reference = {"apiVersion": "apps/v1", "kind": owner, "name": "@owner@", "uid": "@uid@", "controller": True}
        metadata["ownerReferences"] = [{**reference, "blockOwnerDeletion": True}]
    return {**metadata, "creationTimestamp": "@created@", **more, "managedFields": list(managed)}


def _condition(type, status):
    return {"type": type, "status": status, "lastProbeTime": None, "lastTransitionTime": "@changed@"}


_LABELS = {"app.kubernetes.io/name": "@app@", "pod-template-hash": "5d8f7b69c4", "team": "@namespace@"}
_IMAGE = "registry.example.com/@namespace@/@app@:1.4.2"
_MOUNT = {"name": "kube-api-access", "readOnly": True, "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount"}
_PROBE = {
    "httpGet": {"path": "/ready", "port": 8080, "scheme": "HTTP"},
    "timeoutSeconds": 1,
    "periodSeconds": 10,
    "failureThreshold": 3,
}
_CONTAINER = {
    "name": "main",
    "image": _IMAGE,
    "command": ["/bin/server", "--listen=:8080"],
    "env": [{"name": f"SETTING_{number}", "value": "some value"} for number in range(4)],
    "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"memory": "256Mi"}},
    "volumeMounts": [_MOUNT],
    "readinessProbe": _PROBE,
    "terminationMessagePath": "/dev/termination-log",
    "terminationMessagePolicy": "File",
    "imagePullPolicy": "IfNotPresent",
}
_SOURCES = [
    {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
    {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
    {
        "downwardAPI": {
            "items": [{"path": "namespace", "fieldRef": {"apiVersion": "v1", "fieldPath": "metadata.namespace"}}]
        }
    },
]
_SPEC = {
    "volumes": [{"name": "kube-api-access", "projected": {"sources": _SOURCES, "defaultMode": 420}}],
    "containers": [_CONTAINER],
    "restartPolicy": "Always",
    "terminationGracePeriodSeconds": 30,
    "dnsPolicy": "ClusterFirst",
    "serviceAccountName": "default",
    "schedulerName": "default-scheduler",
    "tolerations": [
        {"key": f"node.kubernetes.io/{key}", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}
        for key in ("not-ready", "unreachable")
    ],
    "priority": 0,
    "enableServiceLinks": True,
    "preemptionPolicy": "PreemptLowerPriority",
}
_CONDITIONS = ("PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled")
_SPEC_FIELDS = [
    *(f"spec.{key}" for key in _SPEC if key != "containers"),
    *(f"spec.containers.main.{key}" for key in _CONTAINER),
]
_BY_CONTROLLER = _managed("kube-controller-manager", *(f"metadata.labels.{key}" for key in _LABELS), *_SPEC_FIELDS)
_BY_KUBELET = _managed(
    "kubelet",
    *(f"status.conditions.{type}.{key}" for type in _CONDITIONS for key in _condition("", "")),
    *(f"status.{key}" for key in ("containerStatuses", "hostIP", "hostIPs", "phase", "podIP", "podIPs", "startTime")),
)


def _pod(state, ready, crashes=None, **metadata):
    status = {"name": "main", "state": state, "lastState": {}, "ready": ready, "restartCount": 0, "image": _IMAGE}
    status |= {"imageID": "sha256:" + "5f" * 32, "containerID": "containerd://" + "c4" * 32, "volumeMounts": [_MOUNT]}
    status |= crashes or {}
    conditions = [_condition(type, str(ready or "Ready" not in type)) for type in _CONDITIONS]
    addresses = {"hostIP": "192.0.2.1", "hostIPs": [{"ip": "192.0.2.1"}], "podIP": "198.51.100.7"}
    phase = "Pending" if "waiting" in state and not crashes else "Running"
    return {
        "kind": "Pod",
        "apiVersion": "v1",
        "metadata": _metadata(_BY_CONTROLLER, _BY_KUBELET, owner="ReplicaSet", labels=_LABELS, **metadata),
        "spec": {**_SPEC, "nodeName": "@node@"},
        "status": {
            "phase": phase,
            "conditions": conditions,
            **addresses,
            "startTime": "@created@",
            "containerStatuses": [status],
        },
    }


def _workload(kind, owner):
    counts = {
        "replicas": "#replicas",
        "updatedReplicas": "#replicas",
        "readyReplicas": "#ready",
        "availableReplicas": "#ready",
    }
    available = {
        "type": "Available",
        "status": "@available@",
        "lastTransitionTime": "@changed@",
        "reason": "MinimumReplicas",
    }
    metadata = _metadata(
        _BY_CONTROLLER,
        owner=owner,
        labels=_LABELS,
        generation=1,
        annotations={"deployment.kubernetes.io/revision": "1"},
    )
    spec = {
        "replicas": "#replicas",
        "selector": {"matchLabels": _LABELS},
        "template": {"metadata": {"labels": _LABELS}, "spec": _SPEC},
    }
    status = {"observedGeneration": 1, **counts, **({} if owner else {"conditions": [available]})}
    return {"kind": kind, "apiVersion": "apps/v1", "metadata": metadata, "spec": spec, "status": status}


_RUNNING = {"running": {"startedAt": "@created@"}}
_EVENT = {
    "involvedObject": {
        "kind": "@kind@",
        "namespace": "@namespace@",
        "name": "@about@",
        "uid": "@about_uid@",
        "apiVersion": "v1",
    },
    "reason": "@reason@",
    "message": "@message@",
    "source": {"component": "kubelet", "host": "@node@"},
    "firstTimestamp": "@created@",
    "lastTimestamp": "@created@",
    "count": 1,
    "type": "@type@",
    "eventTime": None,
    "reportingComponent": "kubelet",
    "reportingInstance": "@node@",
}
_NODE_LABELS = {
    "kubernetes.io/hostname": "@name@",
    "kubernetes.io/os": "linux",
    "topology.kubernetes.io/zone": "@zone@",
}
_PRESSURES = [
    _condition("MemoryPressure", "False"),
    _condition("DiskPressure", "False"),
    _condition("PIDPressure", "False"),
]
_CRASHES = {
    "restartCount": "#restarts",
    "lastState": {
        "terminated": {"exitCode": 1, "reason": "Error", "startedAt": "@changed@", "finishedAt": "@changed@"}
    },
}
_SERVICE = {
    "selector": {"app.kubernetes.io/name": "@app@"},
    "ports": [{"name": "http", "port": 80, "targetPort": 8080, "protocol": "TCP"}],
    "clusterIP": "None",
    "type": "ClusterIP",
}
_CLAIM = {
    "accessModes": ["ReadWriteOnce"],
    "resources": {"requests": {"storage": "10Gi"}},
    "storageClassName": "standard",
    "volumeName": "pvc-@uid@",
}
_RECONCILED = {"type": "Ready", "status": "True", "reason": "Reconciled", "lastTransitionTime": "@changed@"}


def _other(kind, version, labels=_LABELS, **parts):
    metadata = _metadata(_managed("helm", *parts), labels=labels)
    return {"kind": kind, "apiVersion": version, "metadata": metadata, **parts}


TEMPLATES = {
    name: _template(content)
    for name, content in {
        "new": {**_pod({}, False), "spec": _SPEC, "status": {"phase": "Pending", "qosClass": "Burstable"}},
        "creating": _pod({"waiting": {"reason": "ContainerCreating"}}, False),
        "unready": _pod(_RUNNING, False),
        "ready": _pod(_RUNNING, True),
        "terminating": _pod(_RUNNING, False, deletionTimestamp="@deadline@", deletionGracePeriodSeconds=30),
        "crashing": _pod({"waiting": {"reason": "CrashLoopBackOff"}}, False, _CRASHES),
        "Service": _other("Service", "v1", spec=_SERVICE),
        "EndpointSlice": _other(
            "EndpointSlice",
            "discovery.k8s.io/v1",
            {"kubernetes.io/service-name": "@app@"},
            addressType="IPv4",
            ports=[{"name": "http", "port": 8080, "protocol": "TCP"}],
            endpoints="#endpoints",
        ),
        "endpoint": {
            "addresses": ["198.51.100.@host@"],
            "conditions": {"ready": True, "serving": True, "terminating": False},
            "nodeName": "@node@",
            "targetRef": {"kind": "Pod", "namespace": "@namespace@", "name": "@name@"},
        },
        "PersistentVolumeClaim": _other("PersistentVolumeClaim", "v1", spec=_CLAIM, status={"phase": "Bound"}),
        FEED.kind: _other(
            FEED.kind,
            f"{FEED.group}/v1",
            spec={"url": "https://example.com/@name@"},
            status={"conditions": [_RECONCILED]},
        ),
        "Deployment": _workload("Deployment", None),
        "ReplicaSet": _workload("ReplicaSet", "Deployment"),
        "Namespace": {"kind": "Namespace", "apiVersion": "v1", "metadata": {"name": "@name@", "uid": "@uid@"}},
        "Event": {"kind": "Event", "apiVersion": "v1", "metadata": _metadata(_managed("kubelet", *_EVENT)), **_EVENT},
        "Node": {
            "kind": "Node",
            "apiVersion": "v1",
            "metadata": _metadata(_BY_KUBELET, labels=_NODE_LABELS),
            "status": {
                "conditions": [*_PRESSURES, _condition("Ready", "@ready@")],
                "nodeInfo": {"kubeletVersion": "v1.34.1"},
            },
        },
    }.items()
}


@functools.lru_cache(1024)
def stamp(second):
    return datetime.fromtimestamp(second, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
