"""Faults that no rule names, each with a label that says what should be reported, where and from when."""

from dataclasses import dataclass

from simulator.batches import SimulatedJob
from simulator.controllers import custom_resource
from simulator.world import DAY, HOUR, MINUTE, Recorder

# No rule may own one of these, or NovelEventPattern rightly leaves it alone.
_NEW_WARNINGS = (
    ("Certificate", "Failed", "the order for {id} was refused: too many certificates already issued"),
    ("Certificate", "Failed", "waiting on a challenge that the name servers never answer"),
    ("Gateway", "ProgrammingFailed", "Error syncing load balancer: no free address in subnet-{id}"),
    ("Gateway", "ProgrammingFailed", "security group rule quota exceeded while opening port {n}"),
    ("Ingress", "SyncFailed", "admission refused the generated configuration: duplicate location /{id}"),
    ("Ingress", "SyncFailed", "secret holds a key that does not match its certificate"),
    ("ExternalSecret", "UpdateFailed", "vault answered permission denied for path kv/{id}"),
    ("ExternalSecret", "UpdateFailed", "the store is sealed and cannot serve reads"),
    ("Disk", "ExpansionFailed", "resize of pvc-{id} is not supported while it is attached"),
    ("Disk", "AllocationFailed", "storage pool has no space left for a volume of {n}Gi"),
    ("ScaledObject", "ScalerFailed", "unable to fetch queue depth: no such series"),
    ("ScaledObject", "CheckFailed", "pods by selector app={id} are controlled by more than one"),
    ("Backup", "PartiallyFailed", "snapshot snap-{id} timed out after {n} seconds"),
    ("Backup", "PartiallyFailed", "bucket policy denies uploads from this identity"),
    ("Release", "UpgradeFailed", "another operation is in progress on revision {n}"),
    ("Release", "UpgradeFailed", "field is immutable and the patch cannot be applied"),
    ("Database", "ReplicationLag", "standby {id} is {n} segments behind its primary"),
    ("Database", "FailoverBlocked", "no standby is eligible for promotion"),
    ("CronJob", "TooManyMissedTimes", "too many missed start times: check clock skew"),
    ("NetworkPolicy", "RuleRejected", "datapath map is full, dropped {n} entries"),
)


@dataclass
class Planted:
    alertname: str
    subject: str  # a namespace or a node
    start: float
    within: float  # it counts as caught if it is reported this soon
    end: float = float("inf")


def plant(world, per_kind):
    """At random moments after the first day, or the first half of a shorter run. The slow kinds wait for two more."""
    earliest = min(DAY, (world.ends - world.now) / 2)
    warnings = world.random.sample(_NEW_WARNINGS, min(per_kind, len(_NEW_WARNINGS)))
    storms = (_fight_over_replicas, _controller_in_a_loop, _node_agent_in_a_loop)
    processes = [
        *(storms[index % 3](world) for index in range(per_kind)),
        *(_new_warning(world, *warning) for warning in warnings),
        *(_slow_pods(world, "stop_seconds" if index % 3 == 2 else "start_seconds") for index in range(per_kind)),
    ]
    for process in processes:
        world.start(process, world.random.uniform(earliest, world.ends - world.now - 45 * MINUTE))
    if world.ends - world.now < 4 * DAY:
        return
    pollers = world.random.sample(world.pollers, len(world.pollers))
    namespaces = sorted({workload.namespace for workload in world.workloads})
    for index, namespace in enumerate(world.random.sample(namespaces, min(per_kind, len(namespaces)))):
        leak = _leak(world, namespace, _leaked_job if index % 2 else _leaked_resource)
        for process in (_stalled_controller(world, pollers[index % len(pollers)]), leak, _hung_run(world)):
            world.start(process, world.random.uniform(2.2 * DAY, world.ends - world.now - 18 * HOUR))


def _label(world, alertname, subject, within=5 * MINUTE):
    world.planted.append(planted := Planted(alertname, subject, world.now, within))
    return planted


def _repeat(world, planted, action, interval):
    ends = world.now + world.random.uniform(8, 30) * MINUTE
    while world.now < ends:
        action()
        yield world.about(interval)
    planted.end = world.now


def _fight_over_replicas(world):
    workload = world.random.choice([each for each in world.workloads if not each.is_busy])
    workload.is_busy, usual = True, workload.replicas
    other = usual + max(3, usual)
    planted = _label(world, "EventRateAnomaly", workload.namespace)
    yield from _repeat(
        world, planted, lambda: workload.scale(usual + other - workload.replicas), world.random.uniform(5, 15)
    )
    workload.scale(usual)
    workload.is_busy = False


def _controller_in_a_loop(world):
    """Ten to thirty times its busiest usual rate, and at least twenty a minute."""
    feed = world.random.choice(world.feeds)
    per_minute = max(20, feed.per_minute * world.random.uniform(10, 30))
    yield from _repeat(world, _label(world, "EventRateAnomaly", feed.namespace), feed.report, 60 / per_minute)


def _node_agent_in_a_loop(world):
    """Thinly spread over the namespaces that have a pod on one node."""
    node = world.random.choice([node for node in world.nodes.values() if not node.spot])
    workloads = world.random.sample(world.workloads, min(40, len(world.workloads)))
    recorders = [Recorder(world, "Attachment", each.name, each.namespace, host=node.name) for each in workloads]

    def report():
        world.random.choice(recorders)("Reattached", "The interface was set up again")

    yield from _repeat(world, _label(world, "EventRateAnomaly", node.name), report, world.random.uniform(1.5, 3))


def _new_warning(world, kind, reason, message):
    namespace = world.random.choice(world.workloads).namespace
    record, id = Recorder(world, kind, "main", namespace), f"x{world.suffix()}1"

    def report():
        record(reason, message.format(id=id, n=world.random.randrange(10, 14)), True)

    yield from _repeat(world, _label(world, "NovelEventPattern", namespace), report, world.random.uniform(10, 45))


def _slow_pods(world, which):
    """A release of a workload that has a history, whose pods take five to ten times as long and at least 45 s."""
    while True:
        usable = (
            each for each in world.workloads if each.pods_replaced >= 6 and each.replicas > 1 and not each.is_busy
        )
        if candidates := [each for each in usable if getattr(each, which) <= (20 if which == "start_seconds" else 10)]:
            break
        yield 30 * MINUTE
    workload = world.random.choice(candidates)
    usual, planted = getattr(workload, which), _label(world, "PodLifecycleSlow", workload.namespace)
    setattr(workload, which, max(45, usual * world.random.uniform(5, 10)))
    yield from workload.rollout()
    yield 5
    setattr(workload, which, usual)
    planted.end = world.now + MINUTE


def _stalled_controller(world, poller):
    """For two to four hours, well inside those in which it works."""
    while poller.is_stalled or not all(poller.works_at(world.now + hours * HOUR) for hours in (-2, 4)):
        yield HOUR
    planted, poller.is_stalled = _label(world, "EventsStopped", poller.namespace, within=2 * HOUR), True
    yield world.random.uniform(2, 4) * HOUR
    planted.end, poller.is_stalled = world.now + 15 * MINUTE, False


def _leak(world, namespace, make):
    """Ten to forty objects an hour, for twelve hours. Then someone cleans up."""
    planted = _label(world, "ObjectsPilingUp", namespace, within=12 * HOUR)
    interval, removers = HOUR / world.random.uniform(10, 40), []
    while world.now < planted.start + planted.within:
        removers.append(make(world, namespace))
        yield world.about(interval, 0.5)
    yield 5 * MINUTE
    for remove in removers:
        remove()
    planted.end = world.now


def _leaked_job(world, namespace):
    job = SimulatedJob(world, namespace, f"export-{world.suffix()}")
    world.start(job.run(1, 30))
    return job.delete


def _leaked_resource(world, namespace):
    world.emit(resource := custom_resource(world, "Release", f"retry-{world.suffix()}", namespace))
    return lambda: world.emit(resource, deleted=True)


def _hung_run(world):
    """A run of a steady CronJob takes eight to twenty times as long, and at least a quarter of an hour."""

    def run(job):
        seconds = max(15 * MINUTE, (10 + cron_job.seconds) * world.random.uniform(8, 20))
        planted = _label(world, "JobOverrunning", cron_job.namespace, within=seconds)
        yield from job.run(1, seconds)
        planted.end = world.now

    while not (
        steady := [each for each in world.cron_jobs if each.spread < 0.5 and each.runs > 2 and not each.next_run]
    ):
        yield HOUR
    cron_job = world.random.choice(steady)
    cron_job.next_run = run
