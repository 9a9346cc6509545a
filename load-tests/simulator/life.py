"""What a healthy cluster does. None of it should alert."""

from detector.observations.facts import Reference
from simulator.workloads import SimulatedDeployment, SimulatedPod, run_job
from simulator.world import DAY, HOUR, MINUTE, START, Recorder

# Warnings that real clusters show now and then: (kind, reason, message, how often one repeats).
_HICCUPS = (
    ("HorizontalPodAutoscaler", "FailedGetResourceMetric", "failed to get cpu utilization: no metrics for {id}", 6),
    ("HorizontalPodAutoscaler", "FailedComputeMetricsReplicas", "invalid metrics (1 invalid out of {n})", 6),
    ("Endpoints", "FailedToUpdateEndpoint", 'Failed to update endpoint {id}: the object "{id}" has been modified', 2),
    ("Service", "FailedToUpdateEndpointSlices", "Error updating Endpoint Slices for Service {id}: not found", 2),
    ("Pod", "DNSConfigForming", "Nameserver limits were exceeded, the applied line is: 10.0.{n}.2 10.0.0.{n}", 3),
    ("Ingress", "SyncFailed", "could not reach 10.1.{n}.7:8443 after {n}ms, will retry", 4),
    ("PersistentVolumeClaim", "ProvisioningFailed", "rpc error: code = DeadlineExceeded for pvc-{id}", 3),
)


def populate(world, namespaces):
    choose = world.random
    for index in range(max(6, namespaces // 5)):
        world.start(_agent(world, world.add_node(spot=index % 3 == 0, age=30 * DAY), age=30 * DAY))
    world.add_namespace("kube-system", 300 * DAY)
    for index in range(namespaces):
        namespace = world.add_namespace(f"team-{index}", 300 * DAY).name
        for name in ("web", "api", "worker")[: choose.randint(1, 3)]:
            replicas = max(1, min(40, round(world.about(3, 0.9))))
            world.workloads.append(workload := SimulatedDeployment(world, namespace, name, replicas, 9 * DAY))
            world.start(_deploys(world, workload, world.about(0.08, 1.0)))
            if choose.random() < 0.08:
                world.start(_autoscaling(world, workload))
        if choose.random() < 0.15:
            world.start(_cron(world, namespace, "report", choose.choice((15, 30, 60, 60, 360)) * MINUTE, 1))
        if index % 50 == 0:
            world.start(_cron(world, namespace, "nightly", DAY, choose.randint(30, 120)))
        if index % 200 == 1:
            world.start(_cron(world, namespace, "weekly", 7 * DAY, 100))
        if index % 8 == 2:
            world.feeds.append(feed := Feed(world, namespace))
            world.start(feed.live())
    world.start(world.feeds[0].resynchronise_nightly())
    for process in (_continuous_integration, _spot_reclaims, _upgrades, _hiccups, _probe_blips):
        world.start(process(world, namespaces / 200))


class Feed:
    """A controller that reports on its custom resources: all the time, more by day, and in bursts."""

    def __init__(self, world, namespace):
        self._world, self.namespace = world, namespace
        self.reason = world.random.choice(("Synced", "Updated", "Reconciled"))
        self.per_minute = world.about(0.5, 1.0)
        self.recorders = [
            Recorder(world, "Release", f"release-{n}", namespace) for n in range(world.random.randint(3, 12))
        ]

    def report(self):
        self._world.random.choice(self.recorders)(self.reason, "Synchronised with its source")

    def resynchronise_nightly(self):
        while True:
            yield DAY - (self._world.now - START - 3 * HOUR) % DAY
            for _ in range(round(self._world.about(70, 0.1))):
                self.report()
                yield 3

    def live(self):
        while True:
            yield from self._world.until_next(self.per_minute * 60 / 1.5)
            for _ in range(min(30, int(self._world.random.paretovariate(2)))):
                self.report()
                yield 1


def _agent(world, node, age=0.0):
    """A DaemonSet's pod."""
    SimulatedPod(world, "kube-system", Reference("DaemonSet", "agent"), ("agent",), 5, lambda: 1, node, age)
    yield from ()


def _deploys(world, workload, per_hour):
    while True:
        yield from world.until_next(per_hour)
        if not workload.is_busy:
            yield from workload.rollout()


def _autoscaling(world, workload):
    least = workload.replicas
    record = Recorder(world, "HorizontalPodAutoscaler", workload.name, workload.namespace)
    while True:
        yield world.about(20 * MINUTE, 0.5)
        wanted = round(least * (1 + 2 * world.about(world.busyness, 0.15)))
        if wanted != workload.replicas and not workload.is_busy:
            record("SuccessfulRescale", f"New size: {wanted}; reason: cpu resource utilization")
            workload.scale(wanted)


def _cron(world, namespace, name, period, pods):
    offset = world.random.randrange(period) // MINUTE * MINUTE
    while True:
        yield period - (world.now - START - offset) % period
        world.start(run_job(world, namespace, name, max(1, round(world.about(pods, 0.15))), 40))
        yield 1


def _continuous_integration(world, scale):
    def test_run():
        namespace = world.add_namespace(f"ci-{world.suffix()}")
        yield 3
        parts = [SimulatedDeployment(world, namespace.name, f"part-{n}", 2) for n in range(world.random.randint(2, 8))]
        for _ in range(world.random.randint(1, 3)):
            yield world.about(8 * MINUTE, 0.5)
            yield from world.random.choice(parts).rollout()
        for part in parts:
            part.delete()
        yield 70
        world.emit(namespace, deleted=True)

    while True:
        yield from world.until_next(6 * scale)
        world.start(test_run())


def _evict(node, at_once):
    for pod in list(node.pods.values()):
        if at_once or pod.state.owner.kind != "DaemonSet":
            pod.delete(at_once)
            if pod.on_eviction:
                pod.on_eviction(pod)


def _spot_reclaims(world, scale):
    while True:
        yield world.random.expovariate(3 * scale / DAY)
        node = world.random.choice([node for node in world.nodes.values() if node.spot])
        if not node.is_usable:
            continue
        node.change(ready=False)
        for pod in node.pods.values():
            pod.record("NodeNotReady", "Node is not ready", True)
        yield world.random.uniform(40, 150)
        del world.nodes[node.name]
        node.change(deleted=True)
        _evict(node, at_once=True)
        fresh = world.add_node(spot=True)
        world.start(_agent(world, fresh))
        yield world.about(60)
        fresh.change(ready=True)


def _upgrades(world, scale):
    while True:
        yield world.random.uniform(5, 10) * DAY
        for node in list(world.nodes.values()):
            if not node.is_usable or node.name not in world.nodes:
                continue
            node.change(cordoned=True)
            _evict(node, at_once=False)
            yield world.about(90)
            node.change(ready=False)
            yield world.about(3 * MINUTE)
            node.record("Rebooted", f"Node {node.name} has been rebooted, boot id: {world.uid()}", True)
            node.record("InvalidDiskCapacity", "invalid capacity 0 on image filesystem", True)
            node.change(ready=True)
            yield 20
            node.change(cordoned=False)


def _hiccups(world, scale):
    had_one = {}

    def hiccup(kind, reason, message, repeats):
        workload = world.random.choice(world.workloads)
        if had_one.get(workload, 0) > world.now - HOUR:  # more would be trouble, and rightly an alert
            return
        had_one[workload], record = world.now, Recorder(world, kind, workload.name, workload.namespace)
        text = message.format(id=f"{workload.name}-{world.suffix()}", n=world.random.randrange(250))
        for _ in range(max(1, min(15, round(world.about(repeats, 0.6))))):
            record(reason, text, True)
            yield world.about(20)

    while True:
        yield world.random.expovariate(4 * scale / HOUR)
        rare_ones_rarely = [1 / (rank + 1) ** 2 for rank in range(len(_HICCUPS))]
        world.start(hiccup(*world.random.choices(_HICCUPS, rare_ones_rarely)[0]))


def _probe_blips(world, scale):
    while True:
        yield from world.until_next(20 * scale)
        pod = world.random.choice(world.random.choice(world.workloads).pods)
        for _ in range(min(6, int(world.random.paretovariate(1.5)))):
            if pod.state.ready and not pod.is_gone:
                pod.record("Unhealthy", "Readiness probe failed: context deadline exceeded", True, "app")
            yield 10
