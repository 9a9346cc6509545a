"""Objects as a dump has them, at 09:27:04 on 2 March 2026."""


def ended(started="09:27:00", finished="09:27:04", code=2, reason="Error"):
    times = {"startedAt": f"2026-03-02T{started}Z", "finishedAt": f"2026-03-02T{finished}Z"}
    return {"terminated": {"exitCode": code, "reason": reason, **times}}


def crashing(restarts):
    waiting = {"reason": "CrashLoopBackOff", "message": "back-off 5m0s restarting failed container"}
    return {"ready": False, "restartCount": restarts, "state": {"waiting": waiting}, "lastState": ended()}


def pod(name, container=None, *, namespace="lab", created="2026-03-02T08:50:00Z", labels=None, **spec):
    container = container or {"ready": True, "restartCount": 0, "state": {"running": {"startedAt": created}}}
    metadata = {"name": name, "namespace": namespace, "creationTimestamp": created, "labels": labels or {}}
    if name.count("-") == 2:
        owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": name.rpartition("-")[0], "controller": True}
        metadata |= {"ownerReferences": [owner], "labels": {"pod-template-hash": name.split("-")[1]}}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": metadata,
        "spec": {"nodeName": "node-1", "containers": [{"name": "app", "image": "app:1"}], **spec},
        "status": {
            "phase": "Running",
            "conditions": [{"type": "Ready", "status": str(container["ready"])}],
            "containerStatuses": [{"name": "app", **container}],
        },
    }


def workload(name, *, unavailable_since=None, env=()):
    available = {"type": "Available", "status": str(not unavailable_since), "lastTransitionTime": unavailable_since}
    template = {"spec": {"containers": [{"name": "app", "image": "app:1", "env": list(env)}]}}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name, "namespace": "lab", "creationTimestamp": "2026-02-08T09:00:00Z"},
        "spec": {"replicas": 1, "template": template},
        "status": {"replicas": 1, "readyReplicas": int(not unavailable_since), "conditions": [available]},
    }
