"""What a healthy cluster does, the harmless twin of each anomaly included. None of it should alert."""

from msgspec.structs import replace

from detector.observations.facts import Condition, HorizontalPodAutoscaler, Reference
from simulator.batches import SimulatedCronJob, SimulatedJob
from simulator.control_plane import build_platform
from simulator.controllers import Feed, Poller
from simulator.previews import continuous_integration, nightly_clean_up
from simulator.workloads import SimulatedDeployment
from simulator.world import DAY, HOUR, MINUTE, Recorder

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
_OLD = 300 * DAY


def populate(world, namespaces):
    scale = namespaces / 200
    build_platform(world, max(6, namespaces // 5), scale)
    for index in range(namespaces):
        _team(world, index, world.add_namespace(f"team-{index}", _OLD).name)
    world.start(world.feeds[0].resynchronise_nightly())
    for process in (continuous_integration, _hiccups, _probe_blips):
        world.start(process(world, scale))
    for process in (nightly_clean_up, _retirements, _nightly_scale_down, _builds, _steps_in_size):
        world.start(process(world))


def _team(world, index, namespace):
    choose = world.random
    for name in ("web", "api", "worker")[: choose.randint(1, 3)]:
        replicas = max(1, min(40, round(world.about(3, 0.9))))
        world.workloads.append(workload := SimulatedDeployment(world, namespace, name, replicas, 90 * DAY))
        world.start(workload.deploy_now_and_then(world.about(0.08, 1.0)))
        if choose.random() < 0.08:
            world.start(_autoscaling(world, workload))
    if index % 7 == 0:
        period = choose.choice((15, 30, 60, 60, 360, 24 * 60)) * MINUTE
        seconds = min(world.about(2 * MINUTE, 1.0), period / 10)
        spread = 1.0 if index % 28 == 21 else choose.uniform(0.05, 0.3)  # some vary widely
        world.cron_jobs.append(SimulatedCronJob(world, namespace, "report", period, 1, seconds, spread))
    if index % 50 == 0:
        SimulatedCronJob(world, namespace, "nightly", DAY, choose.randint(30, 120))
    if index % 200 == 1:
        SimulatedCronJob(world, namespace, "weekly", 7 * DAY, 100)
    if index % 8 == 2:
        world.feeds.append(Feed(world, namespace))
    if index % 8 == 3:
        world.pollers.append(Poller(world, namespace, choose.choice(("always", "always", "by day", "office hours"))))


def _autoscaling(world, workload):
    least, target = workload.replicas, Reference("Deployment", workload.name)
    record = Recorder(world, "HorizontalPodAutoscaler", workload.name, workload.namespace)
    active = Condition("ScalingActive", "True", world.now - DAY, "ValidMetricFound")
    autoscaler = HorizontalPodAutoscaler(workload.name, workload.namespace, world.uid(), world.now - 90 * DAY)
    autoscaler = replace(autoscaler, conditions=(active,), target=target, minimum=least, maximum=5 * least)
    while True:
        world.emit(replace(autoscaler, current=workload.replicas, desired=workload.replicas))
        yield world.about(20 * MINUTE, 0.5)
        wanted = round(least * (1 + 2 * world.about(world.busyness, 0.15)))
        if wanted != workload.replicas and not workload.is_busy:
            record("SuccessfulRescale", f"New size: {wanted}; reason: cpu resource utilization")
            workload.scale(wanted, by="kube-controller-manager")


def _retirements(world):
    """Every few days an old service is retired, with the controller or the CronJob that reported steadily on it."""
    services = []
    for index in range(int((world.ends - world.began) // (3 * DAY))):
        namespace = world.add_namespace(f"legacy-{index}", _OLD).name
        parts = [SimulatedDeployment(world, namespace, name, 2, _OLD) for name in ("web", "api", "worker")]
        if index % 2:
            services.append((parts, SimulatedCronJob(world, namespace, "sync", 30 * MINUTE).suspend))
        else:
            services.append((parts, Poller(world, namespace, "always").delete))
    for parts, stop_reporting in services:
        yield world.random.uniform(2.5, 3) * DAY
        stop_reporting()
        for part in parts:
            part.delete()


def _nightly_scale_down(world):
    """Development workloads sleep at night. Two more join each evening: nothing could tell ten at once from a fault."""
    namespaces = [world.add_namespace(f"dev-{index}", _OLD).name for index in range(5)]
    waiting = [SimulatedDeployment(world, each, name, 2, _OLD) for each in namespaces for name in ("web", "api")]
    sleepers = []
    while True:
        yield world.until_hour(20)
        sleepers, waiting = sleepers + waiting[:2], waiting[2:]
        for workload in sleepers:
            workload.scale(0)
        yield world.until_hour(7)
        for workload in sleepers:
            workload.scale(2)


def _builds(world):
    """Finished Jobs are kept for four hours, so their number has a daily peak of about a hundred."""

    def build():
        job = SimulatedJob(world, "builds", f"build-{world.suffix()}")
        yield from job.run(1, world.about(3 * MINUTE, 0.8))
        yield 4 * HOUR
        job.delete()

    world.add_namespace("builds", _OLD)
    while True:
        yield from world.until_next(30)
        world.start(build())


def _steps_in_size(world):
    """Now and then a workload grows tenfold within an hour or two, and stays so for a day."""
    while True:
        yield world.random.uniform(1, 4) * DAY
        workload = world.random.choice([each for each in world.workloads if not each.is_busy])
        workload.is_busy, usual, steps = True, workload.replicas, world.random.randint(1, 8)
        for step in range(1, steps + 1):
            workload.scale(usual + 70 * step // steps)
            yield 15 * MINUTE
        yield DAY
        workload.scale(usual)
        workload.is_busy = False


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
