"""A small cluster: its nodes, namespaces and apps, and the story of what is done to them."""

import itertools
import random
from collections import Counter
from collections.abc import Callable

from planted.api import DAY, MINUTE, Api, Json, condition, manifest, name_of, stamp
from planted.apps import App
from planted.pods import Failure, Pod

SYMPTOM = 1_790_000_000.0  # when the victim begins to fail; a story's times count from here
END = SYMPTOM + 8 * MINUTE
_INSTALLED = SYMPTOM - 20 * DAY
_WATCHED_BEFORE = 20 * MINUTE  # the first step of the story
_TOLERATION_SECONDS = 300
POOL_LABEL = "example.com/pool"


class Cluster:
    def __init__(self, seed: int, shuffled: bool = False) -> None:
        self.random = random.Random(seed)
        self.api = Api(_INSTALLED, str(seed), shuffled)
        self.apps: list[App] = []
        self.story: list[tuple[float, str, Callable[[], object]]] = []
        self.pushes: Counter[str] = Counter()  # how often each tag has been overwritten in the registry
        self._addresses = itertools.count(1)
        self._placements = itertools.count()
        self.nodes: list[Json] = []
        self.pool = self.api.word()
        for _ in range(4):
            self.node(self.pool)

    def address(self, network: int) -> str:
        return "10.{}.{}.{}".format(network, *divmod(next(self._addresses), 250))

    def node(self, pool: str) -> Json:
        name = self.api.word()
        labels = {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux"}
        labels["topology.kubernetes.io/zone"] = f"zone-{len(self.nodes) % 3}"
        room = {"cpu": "8", "memory": "32Gi", "pods": "110"}
        status = {"capacity": room, "allocatable": room, "nodeInfo": {"kubeletVersion": "v1.34.1"}}
        node = manifest("Node", "", name, {"labels": labels | {POOL_LABEL: pool}}, spec={}, status=status)
        for pressure in ("MemoryPressure", "DiskPressure", "PIDPressure"):
            condition(node, pressure, "False", self.api.now)
        condition(node, "Ready", "True", self.api.now, "KubeletReady", "kubelet is posting ready status")
        self.nodes.append(self.api.write(node, "kubelet"))
        return node

    def namespace(self, name: str = "") -> Json:
        name = name or self.api.word()
        labels = {"kubernetes.io/metadata.name": name}
        namespace = manifest("Namespace", "", name, {"labels": labels}, status={"phase": "Active"})
        self.api.write(namespace, "kubectl-create")
        self.api.write(manifest("ServiceAccount", name, "default"))
        return namespace

    def app(self, namespace: Json, replicas: int = 1, image: str = "", name: str = "") -> App:
        """Returns a new app. Its template may be edited until the cluster is recorded, which installs it."""
        app = App(self, name_of(namespace), replicas, image, name)
        app.pod_spec["nodeSelector"] = {POOL_LABEL: self.pool}
        self.apps.append(app)
        return app

    def create(self, kind: str, namespace: str = "", **fields: object) -> Json:
        return self.api.write(manifest(kind, namespace, self.api.word(), **fields), "kubectl-client-side-apply")

    def plan(self, seconds: float, text: str, action: Callable[[], object]) -> None:
        """Plans a step of the story, so many seconds after the symptom begins."""
        self.story.append((seconds, text, action))

    def record(self) -> bytes:
        """Installs the apps, plays the story, and returns the recording."""
        for app in self.apps:
            app.install()
        self.api.run_until(_INSTALLED + DAY)
        for seconds, _, action in self.story:
            self.api.at(SYMPTOM + seconds, action)
        return self.api.record(_WATCHED_BEFORE, END)

    def schedule(self, pod: Pod, failure: Failure | None) -> None:
        selector = pod.content["spec"].get("nodeSelector", {})
        untainted = [node for node in self.nodes if not node["spec"].get("taints")]
        fitting = [node for node in untainted if selector.items() <= node["metadata"]["labels"].items()]
        if fitting:
            node = name_of(fitting[next(self._placements) % len(fitting)])
            pod.bind(node, self.address(244), failure, self.pushes)
            return
        total = len(self.nodes)
        reasons = [f"{len(untainted)} node(s) didn't match Pod's node affinity/selector"]
        if tainted := total - len(untainted):
            reasons.append(f"{tainted} node(s) had untolerated taint(s)")
        available = f"0/{total} nodes are available:"
        preemption = f"preemption: {available} {total} Preemption is not helpful for scheduling."
        pod.stay_pending(f"{available} {', '.join(sorted(reasons))}. {preemption}")

    def lose(self, node: Json) -> None:
        """Does what the node controller does when a kubelet stops reporting."""
        api, name = self.api, name_of(node)
        for type_ in ("MemoryPressure", "DiskPressure", "PIDPressure", "Ready"):
            condition(node, type_, "Unknown", api.now, "NodeStatusUnknown", "Kubelet stopped posting node status.")
        api.write_status(node)
        api.event(node, "Normal", "NodeNotReady", f"Node {name} status is now: NodeNotReady", "node-controller")
        taint = {"key": "node.kubernetes.io/unreachable", "timeAdded": stamp(api.now)}
        node["spec"]["taints"] = [taint | {"effect": effect} for effect in ("NoSchedule", "NoExecute")]
        api.write(node)
        for app in self.apps:
            for pod in app.live_pods:
                if pod.node == name:
                    pod.lose()
                    api.after(_TOLERATION_SECONDS, lambda pod=pod: pod.terminate("DeletionByTaintManager"))
                    api.after(_TOLERATION_SECONDS, app.reconcile_soon)
