"""The control plane and the nodes' comings and goings, in a healthy cluster."""

from msgspec.structs import replace

from detector.observations.facts import (
    APIServerHealth,
    APIService,
    CertificateSigningRequest,
    Condition,
    Lease,
    Reference,
    StorageClass,
    ValidatingWebhookConfiguration,
    Webhook,
)
from simulator.workloads import SimulatedDeployment, SimulatedPod
from simulator.world import DAY, HOUR, MINUTE

_OLD = 300 * DAY


def build_platform(world, nodes, scale):
    for index in range(nodes):
        _run_agent(world, world.add_node(spot=index % 3 == 0, age=30 * DAY), age=30 * DAY)
    world.add_namespace("kube-system", _OLD)
    world.emit(StorageClass("standard", uid=world.uid(), created=world.now - _OLD, provisioner="disk.example.com"))
    world.emit(APIServerHealth("kube-apiserver", ready=True))
    _extend_the_api(world)
    for name in ("kube-scheduler", "kube-controller-manager"):
        world.start(_leader(world, name))
    world.start(_spot_reclaims(world, scale))
    world.start(_upgrades(world))
    world.start(_node_autoscaling(world, nodes // 2))


def _extend_the_api(world):
    world.add_namespace("platform", _OLD)
    for name in ("metrics", "policy"):
        world.start(SimulatedDeployment(world, "platform", name, 3, _OLD).deploy_now_and_then(0.02))
    old = {"uid": world.uid(), "created": world.now - _OLD}
    available = (Condition("Available", "True", old["created"]),)
    metrics, policy = (Reference("Service", name, "platform") for name in ("metrics", "policy"))
    world.emit(APIService("v1beta1.metrics.k8s.io", **old, conditions=available, service=metrics, port=80))
    webhook = Webhook("policy.example.com", policy, 80, fail_closed=True, resources=("pods",))
    world.emit(ValidatingWebhookConfiguration("policy", **old, webhooks=(webhook,)))


def _leader(world, name):
    """It hands over about once a week."""
    began = world.now - DAY
    lease = Lease(name, "kube-system", world.uid(), world.now - _OLD, holder="first", duration=15, acquired=began)
    while True:
        if world.random.random() < 30 / (7 * DAY):
            lease = replace(lease, holder=world.suffix(), acquired=world.now, transitions=lease.transitions + 1)
        world.emit(lease := replace(lease, renewed=world.now))
        yield 30


def _run_agent(world, node, age=0.0):
    """A DaemonSet's pod."""
    SimulatedPod(world, "kube-system", Reference("DaemonSet", "agent"), ("agent",), 5, lambda: 1, node, age)


def _join(world, spot):
    signer = "kubernetes.io/kubelet-serving"
    node = world.add_node(spot)
    request = CertificateSigningRequest(f"csr-{world.suffix()}", "", world.uid(), world.now, signer=signer)
    world.emit(request := replace(request, node=node.name))
    _run_agent(world, node)
    yield world.about(60)
    world.emit(request := replace(request, conditions=(Condition("Approved", "True", world.now),), issued=True))
    node.change(ready=True)
    world.later(HOUR, lambda: world.emit(request, deleted=True))
    return node


def _remove(world, node):
    del world.nodes[node.name]
    node.change(deleted=True)
    for pod in list(node.pods.values()):
        pod.evict(at_once=True)


def _spot_reclaims(world, scale):
    while True:
        yield world.random.expovariate(3 * scale / DAY)
        node = world.random.choice([node for node in world.nodes.values() if node.spot])
        # To lose all the endpoints of a Service is an outage, and rightly an alert.
        if not node.is_usable or any(pod.holds_a_whole_service() for pod in node.pods.values()):
            continue
        node.change(ready=False)
        for pod in node.pods.values():
            pod.record("NodeNotReady", "Node is not ready", True)
        yield world.random.uniform(40, 150)
        _remove(world, node)
        yield from _join(world, spot=True)


def _drain(world, node):
    """As under a disruption budget, a pod is only evicted while three quarters of its workload's other pods serve."""
    left = [pod for pod in node.pods.values() if pod.state.owner.kind != "DaemonSet"]
    while left:
        for pod in list(left):
            if pod.can_be_spared():
                left.remove(pod)
                pod.evict()
        yield 5
    yield 65 + world.about(25)


def _upgrades(world):
    while True:
        yield world.random.uniform(5, 10) * DAY
        for node in list(world.nodes.values()):
            if not node.is_usable or node.name not in world.nodes:
                continue
            node.change(cordoned=True)
            yield from _drain(world, node)
            node.change(ready=False)
            yield world.about(3 * MINUTE)
            node.record("Rebooted", f"Node {node.name} has been rebooted, boot id: {world.uid()}", True)
            node.record("InvalidDiskCapacity", "invalid capacity 0 on image filesystem", True)
            node.change(ready=True)
            yield 20
            node.change(cordoned=False)


def _node_autoscaling(world, most):
    """Nodes come for the working day. In the evening up to a third of the cluster is removed within minutes."""
    while True:
        yield world.until_hour(9)
        extra = []
        for _ in range(round(most * world.busyness_at(14))):
            extra.append((yield from _join(world, spot=False)))
        yield world.until_hour(19)
        for node in extra:
            while not node.is_usable:
                yield MINUTE
            world.start(_scale_down(world, node))
            yield world.about(20)


def _scale_down(world, node):
    node.change(unwanted=True)
    yield from _drain(world, node)
    _remove(world, node)
