"""The objects that the cluster's users write."""

from neighbours.api import Manifest

_API_VERSIONS = {
    "Canary": "flagger.app/v1beta1",
    "Certificate": "cert-manager.io/v1",
    "ClusterIssuer": "cert-manager.io/v1",
    "CronJob": "batch/v1",
    "DaemonSet": "apps/v1",
    "Deployment": "apps/v1",
    "Ingress": "networking.k8s.io/v1",
    "Issuer": "cert-manager.io/v1",
    "KWOKNodeClass": "karpenter.kwok.sh/v1alpha1",
    "Namespace": "v1",
    "NodePool": "karpenter.sh/v1",
    "PodDisruptionBudget": "policy/v1",
    "PriorityClass": "scheduling.k8s.io/v1",
    "Rollout": "argoproj.io/v1alpha1",
    "Service": "v1",
    "StatefulSet": "apps/v1",
}
_PORT = 8080


def manifest(kind: str, path: str, **spec: object) -> Manifest:
    """Returns an object with this spec. `path` is NAMESPACE/NAME, or NAME for a kind that has no namespace."""
    scope, _, name = path.rpartition("/")
    metadata = {"name": name, "namespace": scope} if scope else {"name": name}
    return {"apiVersion": _API_VERSIONS[kind], "kind": kind, "metadata": metadata} | ({"spec": spec} if spec else {})


def _name(path: str) -> str:
    return path.rpartition("/")[2]


def namespace(name: str) -> Manifest:
    return manifest("Namespace", name)


def pods(app: str, cpu: str = "250m", version: int = 1, pool: str = "", **spec: object) -> Manifest:
    """Returns a pod template, for the nodes of a dedicated pool if one is named."""
    container = {
        "name": app,
        "image": f"registry.example.com/{app}:1.{version}",
        "ports": [{"name": "http", "containerPort": _PORT}],
        "resources": {"requests": {"cpu": cpu}},
    }
    if pool:
        spec["nodeSelector"] = {"karpenter.sh/nodepool": pool}
        spec["tolerations"] = [{"key": "dedicated", "value": pool}]
    return {"metadata": {"labels": {"app": app}}, "spec": {"containers": [container], **spec}}


def workload(kind: str, path: str, template: Manifest | None = None, **spec: object) -> Manifest:
    app = _name(path)
    return manifest(kind, path, selector={"matchLabels": {"app": app}}, template=template or pods(app), **spec)


def service(path: str, app: str = "") -> Manifest:
    return manifest("Service", path, selector={"app": app or _name(path)}, ports=[{"name": "http", "port": _PORT}])


def ingress(path: str) -> Manifest:
    return manifest("Ingress", path, defaultBackend={"service": {"name": _name(path), "port": {"number": _PORT}}})


def budget(path: str) -> Manifest:
    return manifest("PodDisruptionBudget", path, maxUnavailable=1, selector={"matchLabels": {"app": _name(path)}})


def machine_sizes(*cpus: int) -> list[Manifest]:
    """Returns a NodePool's requirements for on-demand Linux machines with these numbers of CPUs."""
    allowed = {
        "kubernetes.io/os": ["linux"],
        "kubernetes.io/arch": ["amd64"],
        "karpenter.sh/capacity-type": ["on-demand"],
        "karpenter.kwok.sh/instance-cpu": list(map(str, cpus)),
    }
    return [{"key": key, "operator": "In", "values": values} for key, values in allowed.items()]


def node_pool(name: str, *cpus: int, dedicated: bool = True) -> Manifest:
    node = {
        "nodeClassRef": {"group": "karpenter.kwok.sh", "kind": "KWOKNodeClass", "name": "default"},
        "requirements": machine_sizes(*cpus),
        "taints": [{"key": "dedicated", "value": name, "effect": "NoSchedule"}] if dedicated else [],
    }
    disruption = {"consolidationPolicy": "WhenEmptyOrUnderutilized", "consolidateAfter": "1m"}
    # The limit is never reached. It bounds the test if a routine goes wrong.
    return manifest("NodePool", name, template={"spec": node}, disruption=disruption, limits={"cpu": 64})


def certificate(path: str, issuer: str, issuer_kind: str = "Issuer", **spec: object) -> Manifest:
    """Returns a Certificate that lasts an hour, cert-manager's minimum, and is renewed every ten minutes."""
    name = _name(path)
    usual = {
        "secretName": f"{name}-tls",
        "commonName": f"{name}.example.com",
        "duration": "1h",
        "renewBefore": "50m",
        "privateKey": {"algorithm": "ECDSA"},
        "issuerRef": {"kind": issuer_kind, "name": issuer},
    }
    return manifest("Certificate", path, **usual | spec)


def authority(path: str) -> Manifest:
    """Returns the Certificate of a CA."""
    return certificate(path, "self-signed", "ClusterIssuer", isCA=True, duration="8760h", renewBefore="720h")


def canary(path: str) -> Manifest:
    """Returns Flagger's blue-green release of the Deployment with the same name."""
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": _name(path)}
    analysis = {"interval": "30s", "iterations": 4, "threshold": 5}
    return manifest("Canary", path, targetRef=target, service={"port": _PORT}, analysis=analysis)


def cron_job(path: str, schedule: str, seconds: int) -> Manifest:
    """Returns a CronJob whose pods kwok lets run for this long."""
    template = pods(_name(path), restartPolicy="Never")
    stage = "pod-complete.stage.kwok.x-k8s.io"
    template["metadata"]["annotations"] = {
        f"{stage}/delay": f"{seconds}s",
        f"{stage}/jitter-delay": f"{seconds + 10}s",
        "karpenter.sh/do-not-disrupt": "true",
    }
    return manifest("CronJob", path, schedule=schedule, jobTemplate={"spec": {"template": template}})
