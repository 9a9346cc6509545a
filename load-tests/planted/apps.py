"""A Deployment with its Service, and what the controllers and the scheduler do for it."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from planted.api import CONTROLLERS, Json, clone, condition, manifest, name_of, owned_by, stamp
from planted.pods import Failure, Pod

if TYPE_CHECKING:
    from planted.cluster import Cluster

NAME_LABEL = "app.kubernetes.io/name"
PORT = 8080
_REVISION = "deployment.kubernetes.io/revision"
_PROGRESS_DEADLINE = 600


class App:
    """Has at most three replicas, so that a rolling update surges by one pod and lets none be unavailable."""

    def __init__(self, cluster: "Cluster", namespace: str, replicas: int = 1, image: str = "", name: str = "") -> None:
        self.cluster, self.api = cluster, cluster.api
        self.namespace, self.name = namespace, name or cluster.api.word()
        self.writer = cluster.random.choice(["helm", "helm", "argocd-controller", "kubectl-client-side-apply"])
        self.pods: list[Pod] = []  # all that there have been
        self.replica_sets: list[Json] = []
        self.failure: Failure | None = None  # of each pod that is made from now on
        self.refusal: Callable[[str], str] | None = None  # gives the API server's reason to refuse a pod of this name
        self._retry_after = 0.0
        self._is_due = self._is_waiting = False
        self._progress: tuple[int, ...] = ()
        self._progressed = 0.0
        selector = {NAME_LABEL: self.name}
        container = {
            "name": self.name,
            "image": image or f"registry.example.com/{self.api.word()}:1.4.0",
            "ports": [{"name": "http", "containerPort": PORT, "protocol": "TCP"}],
            "env": [{"name": self.api.word().upper(), "value": "4"}],
            "resources": {"limits": {"memory": "512Mi"}, "requests": {"cpu": "100m", "memory": "256Mi"}},
            "readinessProbe": {"httpGet": {"path": "/readyz", "port": "http"}, "periodSeconds": 10},
        }
        spec = {
            "replicas": replicas,
            "selector": {"matchLabels": selector},
            "strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": "25%", "maxSurge": "25%"}},
            "progressDeadlineSeconds": _PROGRESS_DEADLINE,
            "template": {"metadata": {"labels": selector}, "spec": {"containers": [container]}},
        }
        self.deployment = self.manifest("Deployment", self.name, spec=spec)
        ports = [{"name": "http", "port": PORT, "targetPort": PORT, "protocol": "TCP"}]
        service = {"type": "ClusterIP", "clusterIP": cluster.address(96), "selector": selector, "ports": ports}
        self.service = self.manifest("Service", self.name, spec=service)
        self._slice: Json = {}

    @property
    def template(self) -> Json:
        return self.deployment["spec"]["template"]

    @property
    def pod_spec(self) -> Json:
        return self.template["spec"]

    @property
    def container(self) -> Json:
        return self.pod_spec["containers"][0]

    @property
    def host(self) -> str:
        return f"{self.name}.{self.namespace}.svc.cluster.local"

    @property
    def objects(self) -> list[Json]:
        return [self.deployment, self.service, *self.replica_sets, *(pod.content for pod in self.pods)]

    @property
    def live_pods(self) -> list[Pod]:
        return [pod for pod in self.pods if not pod.terminating]

    def manifest(self, kind: str, name: str = "", **fields: object) -> Json:
        """Returns an object that is installed with the app, and so carries the marks of its release."""
        labels, annotations = {NAME_LABEL: self.name}, {}
        if self.writer == "helm":
            labels |= {"app.kubernetes.io/managed-by": "Helm", "app.kubernetes.io/instance": self.name}
            labels["helm.sh/chart"] = f"{self.name}-1.0.0"
            annotations = {"meta.helm.sh/release-name": self.name, "meta.helm.sh/release-namespace": self.namespace}
        name = name or self.api.word()
        if self.writer == "argocd-controller":
            group = "apps" if kind == "Deployment" else ""
            annotations = {"argocd.argoproj.io/tracking-id": f"{self.name}:{group}/{kind}:{self.namespace}/{name}"}
        return manifest(kind, self.namespace, name, {"labels": labels, "annotations": annotations}, **fields)

    def mount(self, config_map: Json) -> str:
        """Mounts a ConfigMap, and returns the volume's name."""
        volume = self.api.word()
        self.pod_spec.setdefault("volumes", []).append({"name": volume, "configMap": {"name": name_of(config_map)}})
        self.container.setdefault("volumeMounts", []).append({"name": volume, "mountPath": f"/etc/{volume}"})
        return volume

    def take_variables(self, source: Json) -> None:
        reference = "secretRef" if source["kind"] == "Secret" else "configMapRef"
        self.container.setdefault("envFrom", []).append({reference: {"name": name_of(source)}})

    def call(self, other: "App", through: str = "variable") -> None:
        """Gives the app the address of another, through a `variable`, an `argument` or a `ConfigMap`."""
        host = other.name if other.namespace == self.namespace else other.host
        setting, address = self.api.word(), f"http://{host}:{PORT}"
        if through == "variable":
            self.container["env"].append({"name": f"{setting.upper()}_URL", "value": address})
        elif through == "argument":
            self.container.setdefault("args", []).append(f"--{setting}-url={address}")
        else:
            addresses = self.manifest("ConfigMap", data={f"{setting.upper()}_URL": address})
            self.take_variables(self.api.write(addresses, self.writer))

    def install(self) -> None:
        if self.api.shuffled:
            # The lists are short, so a random order would often be the same order.
            self.pod_spec.get("volumes", []).reverse()
            for field in ("env", "envFrom", "args", "volumeMounts"):
                self.container.get(field, []).reverse()
        self.api.write(self.service, self.writer)
        self.roll_out()

    def roll_out(self, failure: Failure | None = None, writer: str = "") -> None:
        """Stores the edited template. With a `failure`, the new pods fail in that way."""
        self.failure = failure or self.failure
        self.api.write(self.deployment, writer or self.writer)
        self.api.after(0.02, self._make_replica_set)

    def release(self, failure: Failure | None = None) -> None:
        """Rolls out the next version of the image."""
        repository, _, patch = self.container["image"].rpartition(".")
        self.container["image"] = f"{repository}.{int(patch) + 1}"
        self.roll_out(failure)

    def restart(self) -> None:
        self.template["metadata"]["annotations"] = {"kubectl.kubernetes.io/restartedAt": stamp(self.api.now)}
        self.roll_out(writer="kubectl-rollout")

    def evict(self, disruption: str = "EvictionByEvictionAPI") -> None:
        for pod in self.live_pods:
            pod.terminate(disruption)
        self.reconcile_soon()

    def scale(self, replicas: int, writer: str) -> None:
        self.deployment["spec"]["replicas"] = replicas
        self.api.write(self.deployment, writer)
        self.reconcile_soon()

    def fail(self, failure: Failure) -> None:
        """Makes the running pods fail, within seconds of each other, and all later ones."""
        self.failure = failure
        for index, pod in enumerate(self.live_pods):
            self.api.after(3 * index, lambda pod=pod: pod.fail(failure))

    def reconcile_soon(self) -> None:
        if not self._is_due:
            self._is_due = True
            self.api.after(0.05, self._reconcile)

    def _make_replica_set(self) -> None:
        revision, template, hash_ = str(len(self.replica_sets) + 1), clone(self.template), self.api.suffix(10)
        labels = template["metadata"]["labels"]
        labels["pod-template-hash"] = hash_
        annotations = self.deployment["metadata"]["annotations"]
        annotations[_REVISION] = revision
        metadata = {"labels": labels, "annotations": annotations, "ownerReferences": owned_by(self.deployment)}
        spec = {"replicas": 0, "selector": {"matchLabels": labels}, "template": template}
        replica_set = manifest("ReplicaSet", self.namespace, f"{self.name}-{hash_}", metadata, spec=spec)
        self.replica_sets.append(self.api.write(replica_set))
        self.api.write_status(self.deployment)
        self._progress = ()
        self.reconcile_soon()

    def _pods_of(self, replica_set: Json) -> list[Pod]:
        return [pod for pod in self.live_pods if pod.content["metadata"]["generateName"] == f"{name_of(replica_set)}-"]

    def _reconcile(self) -> None:
        self._is_due = False
        *older, newest = self.replica_sets
        desired = self.deployment["spec"]["replicas"]
        recreates = self.deployment["spec"]["strategy"]["type"] == "Recreate"
        still_needed = 0 if recreates else max(0, desired - sum(pod.ready for pod in self._pods_of(newest)))
        for replica_set in older:
            self._resize(replica_set, min(replica_set["spec"]["replicas"], still_needed))
        kept = sum(replica_set["spec"]["replicas"] for replica_set in older)
        self._resize(newest, min(desired, desired + 1 - kept))
        self._report_deployment(newest, desired)
        self._report_endpoints()

    def _resize(self, replica_set: Json, size: int) -> None:
        before = replica_set["spec"]["replicas"]
        if size != before:
            replica_set["spec"]["replicas"] = size
            self.api.write(replica_set)
            direction = "up" if size > before else "down"
            message = f"Scaled {direction} replica set {name_of(replica_set)} from {before} to {size}"
            self.api.event(self.deployment, "Normal", "ScalingReplicaSet", message, "deployment-controller")
        pods = self._pods_of(replica_set)
        for pod in pods[size:]:
            pod.terminate()
            self._tell(replica_set, "Normal", "SuccessfulDelete", f"Deleted pod: {name_of(pod.content)}")
        reported = clone(replica_set.setdefault("status", {}))
        for _ in range(size - len(pods)):
            self._make_pod(replica_set)
        pods = self._pods_of(replica_set)
        ready = sum(pod.ready for pod in pods)
        replica_set["status"] |= {"replicas": len(pods), "readyReplicas": ready, "availableReplicas": ready}
        replica_set["status"]["observedGeneration"] = replica_set["metadata"]["generation"]
        if replica_set["status"] != reported:
            self.api.write_status(replica_set)

    def _make_pod(self, replica_set: Json) -> None:
        prefix, template = f"{name_of(replica_set)}-", replica_set["spec"]["template"]
        name = prefix + self.api.suffix()
        if self.refusal:
            self._be_refused(replica_set, self.refusal(name))
            return
        metadata = {**template["metadata"], "generateName": prefix, "ownerReferences": owned_by(replica_set)}
        spec = {"restartPolicy": "Always", "serviceAccountName": "default", **template["spec"]}
        content = manifest("Pod", self.namespace, name, metadata, spec=spec, status={"phase": "Pending"})
        pod = Pod(self.api, self.api.write(content), self.reconcile_soon)
        self.pods.append(pod)
        self._tell(replica_set, "Normal", "SuccessfulCreate", f"Created pod: {name}")
        failure = self.failure
        self.api.after(0.02, lambda: self.cluster.schedule(pod, failure))

    def _be_refused(self, replica_set: Json, message: str) -> None:
        """Reports the refusal, and tries again after twice as long as the last time."""
        if self._is_waiting:
            return
        if not self._retry_after:
            for content in (replica_set, self.deployment):
                condition(content, "ReplicaFailure", "True", self.api.now, "FailedCreate", message)
        self._tell(replica_set, "Warning", "FailedCreate", f"Error creating: {message}")
        self._is_waiting, self._retry_after = True, 2 * self._retry_after or 0.64
        self.api.after(self._retry_after, self._try_again)

    def _try_again(self) -> None:
        self._is_waiting = False
        self.reconcile_soon()

    def _tell(self, replica_set: Json, type_: str, reason: str, message: str) -> None:
        self.api.event(replica_set, type_, reason, message, "replicaset-controller")

    def _report_deployment(self, newest: Json, desired: int) -> None:
        deployment, now = self.deployment, self.api.now
        reported = clone(deployment.setdefault("status", {}))
        pods, updated = self.live_pods, len(self._pods_of(newest))
        ready = sum(pod.ready for pod in pods)
        deployment["status"] |= {
            "observedGeneration": deployment["metadata"]["generation"],
            "replicas": len(pods),
            "updatedReplicas": updated,
            "readyReplicas": ready,
            "availableReplicas": ready,
            "unavailableReplicas": max(0, max(desired, len(pods)) - ready),
        }
        if ready >= desired:
            available = ("True", now, "MinimumReplicasAvailable", "Deployment has minimum availability.")
        else:
            available = ("False", now, "MinimumReplicasUnavailable", "Deployment does not have minimum availability.")
        condition(deployment, "Available", *available)
        self._report_progress(f'ReplicaSet "{name_of(newest)}"', (desired, len(pods), updated, ready))
        if deployment["status"] != reported:
            self.api.write_status(deployment)

    def _report_progress(self, replica_set: str, counts: tuple[int, ...]) -> None:
        """Sets `Progressing`. Once a rollout is complete it stays so, whatever becomes of the pods."""
        if len(set(self._progress)) == 1:
            return
        now = self.api.now
        if len(set(counts)) == 1:
            state = ("True", now, "NewReplicaSetAvailable", f"{replica_set} has successfully progressed.")
        elif counts != self._progress:
            state = ("True", now, "ReplicaSetUpdated", f"{replica_set} is progressing.")
            self._progressed = now
            self.api.after(_PROGRESS_DEADLINE, self.reconcile_soon)
        elif now >= self._progressed + _PROGRESS_DEADLINE:
            state = ("False", now, "ProgressDeadlineExceeded", f"{replica_set} has timed out progressing.")
        else:
            return
        self._progress = counts
        condition(self.deployment, "Progressing", *state)
        for entry in self.deployment["status"]["conditions"]:
            if entry["type"] == "Progressing":
                entry["lastUpdateTime"] = stamp(now)

    def _report_endpoints(self) -> None:
        spec = self.service["spec"]
        endpoints = [
            {
                "addresses": [pod.content["status"]["podIP"]],
                "conditions": {"ready": pod.ready, "serving": pod.ready, "terminating": False},
                "nodeName": pod.node,
                "targetRef": {"kind": "Pod", "namespace": self.namespace, "name": name_of(pod.content)},
            }
            for pod in self.live_pods
            if "podIP" in pod.content["status"]
            if spec["selector"].items() <= pod.content["metadata"]["labels"].items()
        ]
        ports = [{"name": "http", "protocol": "TCP", "port": spec["ports"][0]["targetPort"]}]
        wanted = {"addressType": "IPv4", "endpoints": endpoints or None, "ports": ports if endpoints else None}
        if not self._slice:
            labels = {"kubernetes.io/service-name": self.name}
            labels["endpointslice.kubernetes.io/managed-by"] = "endpointslice-controller.k8s.io"
            metadata = {"labels": labels, "ownerReferences": owned_by(self.service)}
            self._slice = manifest("EndpointSlice", self.namespace, f"{self.name}-{self.api.suffix()}", metadata)
        elif all(self._slice[field] == value for field, value in wanted.items()):
            return
        self._slice |= wanted
        self.api.write(self._slice, CONTROLLERS)
