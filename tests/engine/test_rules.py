"""Every rule fires in time and says what to fix, resolves, and has a harmless twin that stays quiet.

A fault is a generator: it breaks something, yields, and then mends it.
"""

import pytest
from msgspec.structs import replace

from detector.engine.evaluation.catalogue import ALERT_TYPES, RULES
from detector.observations.facts import (
    Condition,
    Container,
    ControllerRevision,
    DaemonSet,
    Exit,
    Job,
    MachineConfigPool,
    PodDisruptionBudget,
    Reference,
    Requirement,
    StatefulSet,
)
from tests.scenario import HOUR, LONG_AGO, MINUTE, ROOT, Scenario, names

FAULTS, HARMLESS = [], []


def fires(alertname, after, saying, severity="warning", resolves_within=5 * MINUTE):
    """`after` is counted from the yield. A fault that yields an action has it repeated every 20 s."""

    def register(fault):
        FAULTS.append(pytest.param(fault, alertname, after, saying, severity, resolves_within, id=fault.__name__))

    return register


def quiet(alertname):
    return lambda life: HARMLESS.append(pytest.param(life, alertname, id=life.__name__))


def crash(lab, pod, restarts, reason="Error", init=False):
    end = Exit(1, reason, "", lab.now - 2, lab.now)
    container = Container("main", "", "waiting", False, restarts, None, "CrashLoopBackOff", "", end, init)
    return lab.change(pod, ready=False, containers=(container,))


@fires("PodStuckTerminating", 150, "finalizer example.com/detach")
def finalizer_never_removed(lab):
    pod = lab.terminate(lab.pod(), finalizers=("example.com/detach",))
    yield
    lab.delete(pod)


@quiet("PodStuckTerminating")
def long_grace_period(lab):
    lab.terminate(lab.pod(), grace=2 * HOUR)


@fires("PodKilledRepeatedly", 40, "killed", resolves_within=15 * MINUTE)
def liveness_kills(lab):
    pod = lab.pod()

    def kill():
        lab.event(pod, "Killing", "Container main failed liveness probe, will be restarted", False, "main")
        lab.mend(pod)

    yield kill


@quiet("PodKilledRepeatedly")
def name_used_again_by_new_pods(lab):
    for _ in range(5):
        pod = lab.terminate(lab.pod("db-0"))
        for container in ("main", "proxy", "logs"):
            lab.event(pod, "Killing", f"Stopping container {container}", False, container)
        lab.wait(5)
        lab.delete(pod)


@fires("PodCrashLooping", 0, "container main", resolves_within=10 * MINUTE)
def init_container_crashes(lab):
    pod = lab.waiting_pod()
    for restarts in (1, 2, 3):
        lab.wait(20)
        pod = crash(lab, pod, restarts, init=True)
    yield
    lab.mend(pod)


@quiet("PodCrashLooping")
def restarts_long_ago(lab):
    end = Exit(1, "Error", "", LONG_AGO, LONG_AGO + 9)
    lab.pod(created=LONG_AGO, containers=(Container("main", "", "running", True, 40, LONG_AGO + 20, exit=end),))


@fires("ContainerOOMKilled", 0, "OOM", resolves_within=17 * MINUTE)
def out_of_memory(lab):
    end = Exit(137, "OOMKilled", "", lab.now - 99, lab.now)
    lab.pod(containers=(Container("main", "", "running", True, 1, lab.now, exit=end),))
    yield


@quiet("ContainerOOMKilled")
def exit_137_for_another_reason(lab):
    end = Exit(137, "Error", "", lab.now - 99, lab.now)
    lab.pod(containers=(Container("main", "", "running", True, 1, lab.now, exit=end),))


@fires("ContainerStartFailing", 120, "settings")
def config_map_missing(lab):
    pod = lab.waiting_pod("CreateContainerConfigError", 'configmap "settings" not found')
    yield
    lab.mend(pod)


@quiet("ContainerStartFailing")
def config_map_comes_late(lab):
    pod = lab.waiting_pod("CreateContainerConfigError", 'configmap "settings" not found')
    lab.wait(90)
    lab.mend(pod)


@fires("ImagePullFailing", 120, "registry.example.com/app:1")
def image_cannot_be_pulled(lab):
    pod = lab.waiting_pod("ErrImagePull", "manifest unknown")
    reasons = iter(["ErrImagePull", "ImagePullBackOff"] * 99)  # one failure, though it alternates
    yield lambda: lab.change(pod, containers=(replace(pod.containers[0], reason=next(reasons)),))
    lab.mend(pod)


@quiet("ImagePullFailing")
def slow_pull(lab):
    lab.event(lab.waiting_pod(), "Pulling", 'Pulling image "registry.example.com/app:1"', False, "main")


@fires("PodUnschedulable", 120, "Insufficient cpu")
def no_node_fits(lab):
    refusal = lab.condition("PodScheduled", False, "Unschedulable", "0/2 nodes are available: 2 Insufficient cpu.")
    pod = lab.pod(node="", phase="Pending", ready=None, scheduled=None, containers=(), unscheduled=refusal)
    yield
    lab.mend(pod)


@fires("PodUnschedulable", 600, "Insufficient cpu")
def autoscaler_brings_no_node(lab):
    refusal = lab.condition("PodScheduled", False, "Unschedulable", "0/2 nodes are available: 2 Insufficient cpu.")
    pod = lab.pod(node="", phase="Pending", ready=None, scheduled=None, containers=(), unscheduled=refusal)
    lab.event(pod, "TriggeredScaleUp", "pod triggered scale-up: [{pool 2->3}]", False)
    yield
    lab.mend(pod)


@fires("PodUnschedulable", 120, "has not looked at it")
def scheduler_is_down(lab):
    pod = lab.pod(node="", phase="Pending", ready=None, scheduled=None, containers=())
    yield
    lab.mend(pod)


@quiet("PodUnschedulable")
def scheduling_gate(lab):
    lab.pod(node="", phase="Pending", ready=None, scheduled=None, containers=(), gated=True)


@fires("VolumeMountFailing", 300, "Secret tls not found")
def secret_missing(lab):
    pod = lab.waiting_pod()
    yield lambda: lab.event(pod, "FailedMount", 'MountVolume.SetUp failed for volume "v" : secret "tls" not found')
    lab.mend(pod)


@quiet("VolumeMountFailing")
def secret_comes_late(lab):
    pod = lab.waiting_pod()
    lab.wait(200, 20, lambda: lab.event(pod, "FailedMount", 'secret "tls" not found'))
    lab.mend(pod)


@fires("PodSandboxFailing", 300, "no addresses")
def network_plugin_fails(lab):
    pod = lab.waiting_pod()
    yield lambda: lab.event(pod, "FailedCreatePodSandBox", "Failed to create pod sandbox: no addresses left")
    lab.mend(pod)


@quiet("PodSandboxFailing")
def sandbox_retry_works(lab):
    pod = lab.waiting_pod()
    lab.event(pod, "FailedCreatePodSandBox", "Failed to create pod sandbox: timeout")
    lab.wait(15)
    lab.mend(pod)


@fires("PodStuckStarting", 600, "node-a")
def nothing_says_why(lab):
    pod = lab.waiting_pod()
    yield
    lab.mend(pod)


@quiet("PodStuckStarting")
def init_container_at_work(lab):
    init = Container("migrate", "", "running", False, 0, lab.now, init=True)
    lab.pod(
        phase="Pending",
        ready=False,
        containers=(init, Container("main", "", "waiting", False, 0, None, "PodInitializing")),
    )


@fires("ProbeFailing", 300, "statuscode: 503")
def readiness_never_passes(lab):
    pod = lab.pod(ready=False, containers=(Container("main", "", "running", False, 0, lab.now),))
    yield lambda: lab.event(pod, "Unhealthy", "Readiness probe failed: statuscode: 503", container="main")
    lab.mend(pod)


@quiet("ProbeFailing")
def probes_fail_in_shutdown(lab):
    pod = lab.terminate(
        lab.pod(ready=False, containers=(Container("main", "", "running", False, 0, lab.now),)), 2 * HOUR
    )
    lab.wait(600, 10, lambda: lab.event(pod, "Unhealthy", "Readiness probe failed: refused", container="main"))


@fires("PodCreationFailing", 300, "ResourceQuota compute")
def quota_is_used_up(lab):
    db = lab.say(StatefulSet("db", "shop", "uid-db", LONG_AGO, desired=3, current=2, ready=2, updated=2))
    yield lambda: lab.event(db, "FailedCreate", 'pods "db-2" is forbidden: exceeded quota: compute, requested: pods=1')
    lab.change(db, current=3, ready=3, updated=3)


@quiet("PodCreationFailing")
def service_account_comes_late(lab):
    db = lab.say(StatefulSet("db", "shop", "uid-db", LONG_AGO, desired=1, current=0, ready=0, updated=0))
    lab.event(db, "FailedCreate", 'serviceaccount "db" not found')
    lab.wait(5)
    lab.change(db, current=1, ready=1, updated=1)


@fires("CriticalPodEvicted", 0, "preempted", "critical", resolves_within=17 * MINUTE)
def critical_pod_preempted(lab):
    pod = lab.pod(priority_class="system-cluster-critical")
    lab.event(pod, "Preempting", "Preempted in order to admit critical pod")
    lab.delete(pod)
    yield


@quiet("CriticalPodEvicted")
def critical_pod_drained(lab):
    pod = lab.pod(priority_class="system-cluster-critical")
    lab.delete(lab.terminate(pod, disruption=lab.condition("DisruptionTarget", True, "EvictionByEvictionAPI")))


@fires("EvictionStorm", 0, "5 pods", resolves_within=17 * MINUTE)
def kubelet_evicts_many(lab):
    for number in range(5):
        pod = lab.pod(f"app-{number}")
        lab.event(pod, "Evicted", "The node was low on resource: memory. ")
        lab.change(pod, phase="Failed", ready=False, reason="Evicted")
    yield


@quiet("EvictionStorm")
def drain(lab):
    lab.node("node-a", cordoned=True)
    for number in range(9):
        eviction = lab.condition("DisruptionTarget", True, "EvictionByEvictionAPI")
        lab.delete(lab.terminate(lab.pod(f"app-{number}"), disruption=eviction))


def recreate_mirror(lab, manifests):
    for manifest in manifests:
        lab.delete(pod := lab.pod("etcd-node-a", "kube-system", manifest_hash=manifest))
        lab.wait(20)
    return pod


@fires("StaticPodChurning", 0, "re-created 4 times", "critical", resolves_within=32 * MINUTE)
def mirror_recreated(lab):
    recreate_mirror(lab, "aaaa")
    lab.pod("etcd-node-a", "kube-system", manifest_hash="a")
    yield


@quiet("StaticPodChurning")
def new_manifest_revisions(lab):
    recreate_mirror(lab, "abcdef")


@fires("WorkloadUnavailable", 300, "0 of 2")
def no_replica_is_ready(lab):
    deployment, _ = lab.deployment(ready=0, conditions=(lab.condition("Available", False),))
    yield
    lab.change(deployment, ready=2, conditions=(lab.condition("Available", True),))


@fires("WorkloadUnavailable", 300, "0 of 2", "critical")
def system_daemon_set_is_down(lab):
    agent = lab.say(DaemonSet("agent", "kube-system", "uid-ds", LONG_AGO, desired=2, current=2, ready=2, updated=2))
    lab.change(agent, ready=0)
    yield
    lab.say(agent)


@quiet("WorkloadUnavailable")
def scaled_to_zero(lab):
    lab.deployment(desired=0, ready=0, conditions=(lab.condition("Available", False),))


def stateful_rollout(lab, **fields):
    db = lab.say(StatefulSet("db", "shop", "uid-db", LONG_AGO, desired=3, current=3, ready=3, updated=3, **fields))
    return db, lab.change(db, updated=1, ready=2)


@fires("RolloutStalled", 0, "progress deadline")
def progress_deadline_passes(lab):
    deployment, _ = lab.deployment(conditions=(lab.condition("Progressing", False, "ProgressDeadlineExceeded"),))
    yield
    lab.change(deployment, conditions=(lab.condition("Progressing", True),))


@fires("RolloutStalled", 600, "1 of 3")
def stateful_set_stands_still(lab):
    done, _ = stateful_rollout(lab)
    yield
    lab.say(done)


@quiet("RolloutStalled")
def on_delete(lab):
    stateful_rollout(lab, strategy="OnDelete")


@quiet("RolloutStalled")
def partition(lab):
    stateful_rollout(lab, partition=2)


def new_revision(lab, generation):
    counts = {"desired": 2, "current": 2, "ready": 2, "updated": 2, "generation": 1, "observed_generation": 1}
    agent, owner = lab.say(DaemonSet("agent", "shop", "uid-ds", LONG_AGO, **counts)), Reference("DaemonSet", "agent")
    lab.say(ControllerRevision("agent-1", "shop", "uid-1", LONG_AGO, owner=owner, revision=1, template_generation=1))
    lab.wait(HOUR)
    lab.change(agent, generation=generation, observed_generation=generation)
    lab.say(
        ControllerRevision("agent-2", "shop", "uid-2", lab.now, owner=owner, revision=2, template_generation=generation)
    )


@fires("UnexpectedRollout", 0, "revision", resolves_within=17 * MINUTE)
def upgrade_defaults_a_field(lab):
    new_revision(lab, generation=1)
    yield


@quiet("UnexpectedRollout")
def rollout_that_was_asked_for(lab):
    new_revision(lab, generation=2)


def run_job(lab, name, outcome):
    conditions = (lab.condition(outcome, True, "", "Job has reached the specified backoff limit"),)
    return lab.say(Job(name, "shop", lab.uid(), lab.now, owner=Reference("CronJob", "report"), conditions=conditions))


@fires("JobFailed", 0, "backoff limit")
def job_fails_until_a_later_run_succeeds(lab):
    run_job(lab, "report-1", "Failed")
    yield
    run_job(lab, "report-2", "Complete")


@quiet("JobFailed")
def failed_job_long_superseded(lab):
    failed = lab.condition("Failed", True)
    lab.say(Job("report-1", "shop", "uid-1", LONG_AGO, owner=Reference("CronJob", "report"), conditions=(failed,)))
    run_job(lab, "report-2", "Complete")


@fires("NodeNotReady", 60, "node-b")
def kubelet_dies(lab):
    lab.node("node-b", ready=False)
    yield
    lab.node("node-b")


@fires("NodeNotReady", 900, "node-b")
def cordoned_node_never_returns(lab):
    lab.node("node-b", ready=False, cordoned=True)
    yield
    lab.node("node-b")


@fires("NodeNotReady", 60, "node-b", "critical")
def control_plane_node_dies(lab):
    lab.node("node-b", ready=False, labels={"node-role.kubernetes.io/control-plane": ""})
    yield
    lab.node("node-b")


@quiet("NodeNotReady")
def new_node_joins_slowly(lab):
    born = lab.now
    lab.node("node-c", ready=False, created=born)
    lab.wait(15 * MINUTE)
    lab.node("node-c", created=born)


@quiet("NodeNotReady")
def spot_node_is_reclaimed(lab):
    node = lab.node("node-b", ready=False, labels={"karpenter.sh/capacity-type": "spot"})
    lab.wait(4 * MINUTE)
    lab.delete(node)


def blink(lab, times, **fields):
    for _ in range(times):
        lab.node("node-b", **fields)
        lab.wait(60)
        lab.node("node-b", ready=False, **fields)
        lab.wait(20)
    lab.node("node-b", **fields)


@fires("NodeFlapping", 0, "3 times", resolves_within=HOUR)
def kubelet_comes_and_goes(lab):
    blink(lab, 3)
    yield


@quiet("NodeFlapping")
def reboots_while_cordoned(lab):
    blink(lab, 4, cordoned=True)


@fires("NodeDrainStuck", 1200, "quorum")
def budget_blocks_a_drain(lab):
    lab.say(PodDisruptionBudget("quorum", "shop", "uid-b", selector=(Requirement("app", "In", ("db",)),), allowed=0))
    stuck, other = lab.pod("db-0", labels={"app": "db"}), lab.pod("web")
    lab.node("node-a", cordoned=True)
    lab.delete(lab.terminate(other, disruption=lab.condition("DisruptionTarget", True, "EvictionByEvictionAPI")))
    yield
    lab.delete(stuck)


@quiet("NodeDrainStuck")
def only_cordoned(lab):
    lab.pod()
    lab.node("node-a", cordoned=True)


@fires("NodeUnderPressure", 0, "isk")
def disk_fills(lab):
    lab.node("node-b", more=[lab.condition("DiskPressure", True)])
    yield
    lab.node("node-b", more=[lab.condition("DiskPressure", False)])


@quiet("NodeUnderPressure")
def pressure_is_unknown(lab):
    lab.node("node-b", more=[lab.condition("DiskPressure", "Unknown")])


@fires("ImageGCFailing", 0, "freed 0", resolves_within=20 * MINUTE)
def garbage_collection_frees_nothing(lab):
    node = lab.node("node-b")

    def fail():
        lab.event(node, "ImageGCFailed", "wanted to free 9000 bytes, but freed 0 bytes")

    lab.wait(15 * MINUTE, 5 * MINUTE, fail)
    yield fail


@quiet("ImageGCFailing")
def kubelet_starts(lab):
    lab.event(lab.node("node-b"), "InvalidDiskCapacity", "invalid capacity 0 on image filesystem")


@fires("ClusterOperatorUnavailable", 300, "no routers", "critical")
def operator_is_down(lab):
    lab.operator("ingress", available=False, message="no routers")
    yield
    lab.operator("ingress")


@quiet("ClusterOperatorUnavailable")
def operator_blips(lab):
    lab.operator("ingress", available=False)
    lab.wait(4 * MINUTE)
    lab.operator("ingress")


@fires("ClusterOperatorDegraded", 600, "one member")
def operator_is_degraded(lab):
    lab.operator("etcd", degraded=True, message="one member is unhealthy")
    yield
    lab.operator("etcd")


@quiet("ClusterOperatorDegraded")
def degraded_briefly_in_an_upgrade(lab):
    lab.version(upgrading_since=lab.now)
    lab.operator("etcd", degraded=True)
    lab.wait(8 * MINUTE)
    lab.operator("etcd")
    lab.version()


def flap(lab, condition):
    for turn in range(5):
        lab.wait(MINUTE)
        lab.operator("dns", **{condition: turn % 2 == 1})


@fires("ClusterOperatorFlapping", 0, "4 times", resolves_within=32 * MINUTE)
def operator_flaps(lab):
    flap(lab, "degraded")
    yield


@fires("ClusterOperatorFlapping", 0, "4 times", resolves_within=32 * MINUTE)
def operator_flaps_in_its_events(lab):
    lab.operator("dns")
    for before, after in (("True", "False"), ("False", "True")) * 2:
        lab.wait(MINUTE)
        change = f'Status for clusteroperator/dns changed: Available changed from {before} to {after} ("a, b")'
        lab.event(Reference("Deployment", "dns-operator", "openshift-dns"), "OperatorStatusChanged", change, False)
    yield


@quiet("ClusterOperatorFlapping")
def progressing_flips(lab):
    flap(lab, "progressing")


@quiet("ClusterOperatorFlapping")
def flips_in_the_install(lab):
    lab.version(installed=False, upgrading_since=lab.now)
    flap(lab, "degraded")


@fires("ClusterOperatorsUnstable", 0, "5 operators", "critical")
def five_operators_are_down(lab):
    for name in "abcde":
        lab.operator(name, available=False)
    yield
    lab.operator("a")


@quiet("ClusterOperatorsUnstable")
def start_of_an_install(lab):
    lab.version(installed=False, upgrading_since=lab.now)
    for name in "abcdef":
        lab.operator(name, available=False)
    lab.wait(25 * MINUTE)
    for name in "abcdef":
        lab.operator(name)


@fires("ClusterVersionStalled", 600, "etcd")
def upgrade_is_failing(lab):
    lab.version(lab.condition("Failing", True, "", "Cluster operator etcd is degraded"), upgrading_since=lab.now)
    yield
    lab.version()


@quiet("ClusterVersionStalled")
def slow_upgrade_that_advances(lab):
    began = lab.now
    for done in range(100, 600, 100):
        text = f"Working towards 4.20.2: {done} of 860 done"
        lab.version(Condition("Progressing", "True", began, "", text), upgrading_since=began)
        lab.wait(40 * MINUTE)
    lab.version()


@fires("MachineConfigPoolDegraded", 600, "node-b")
def pool_is_degraded(lab):
    why = lab.condition("NodeDegraded", True, "", 'Node node-b is reporting: "unexpected on-disk state"')
    pool = lab.say(MachineConfigPool("worker", "", "uid-p", conditions=(lab.condition("Degraded", True), why)))
    yield
    lab.change(pool, conditions=(lab.condition("Degraded", False),))


@quiet("MachineConfigPoolDegraded")
def pool_is_updating(lab):
    lab.say(MachineConfigPool("worker", "", "uid-p", conditions=(lab.condition("Updating", True),)))


@fires("WarningEventRepeating", 600, "rate limit", resolves_within=12 * MINUTE)
def cloud_throttles(lab):
    service = Reference("Service", "web", "shop")
    yield lambda: lab.event(service, "SyncLoadBalancerFailed", "Throttling: Rate exceeded")


@quiet("WarningEventRepeating")
def short_burst_of_warnings(lab):
    lab.wait(120, 2, lambda: lab.event(Reference("Service", "web", "shop"), "SyncLoadBalancerFailed", "busy"))


@pytest.mark.parametrize(("fault", "alertname", "after", "saying", "severity", "resolves_within"), FAULTS)
def test_a_fault_fires_once_in_time_and_resolves(fault, alertname, after, saying, severity, resolves_within):
    lab = Scenario()
    story = fault(lab)
    action = next(story)
    began = lab.now
    lab.wait(after + 70, 20, action)

    (alert,) = lab.firing(alertname)
    assert after - 1 <= alert.starts_at - began <= after + 35 if after else alert.starts_at - began <= 65
    assert saying in alert.annotations["summary"]
    assert alert.labels["severity"] == severity

    next(story, None)
    lab.wait(resolves_within)
    assert not lab.firing(alertname)
    assert len(lab.ever(alertname)) == 1


@pytest.mark.parametrize(("life", "alertname"), HARMLESS)
def test_a_harmless_twin_stays_quiet(life, alertname):
    lab = Scenario()
    life(lab)
    lab.wait(45 * MINUTE)
    assert alertname not in names(lab.ever())


@pytest.mark.parametrize(
    ("alertname", "reason", "message"),
    [
        ("PodKilledRepeatedly", "Killing", "Container main failed liveness probe, will be restarted"),
        ("PodCrashLooping", "BackOff", "Back-off restarting failed container"),
        ("ImagePullFailing", "Failed", 'Failed to pull image "app:1": not found'),
        ("ContainerStartFailing", "Failed", 'Error: secret "tls" not found'),
        ("PodUnschedulable", "FailedScheduling", "0/2 nodes are available"),
        ("VolumeMountFailing", "FailedAttachVolume", "Multi-Attach error"),
        ("PodSandboxFailing", "FailedCreatePodSandBox", "no addresses"),
        ("ProbeFailing", "Unhealthy", "Readiness probe failed: refused"),
        ("PodStuckTerminating", "FailedKillPod", "error killing pod"),
    ],
)
def test_events_alone_prove_a_fault_and_their_silence_ends_it(alertname, reason, message):
    lab = Scenario(events_only=True)
    pod = lab.pod()
    lab.wait(8 * MINUTE, 20, lambda: lab.event(pod, reason, message, container="main"))
    assert names(lab.firing()) == [alertname]
    lab.wait(40 * MINUTE)
    assert not lab.firing()


def test_every_rule_has_both_scenarios():
    rules = {rule.type.name for rule in RULES}
    assert {case.values[1] for case in FAULTS} == rules == {case.values[1] for case in HARMLESS}


def test_every_alert_has_a_runbook():
    pages = {path.stem for path in (ROOT / "detector" / "runbooks").glob("*.md")}
    assert pages == {*ALERT_TYPES, "CustomRule", "DetectorAlertStorm", "DetectorHeartbeat", "DetectorTest"}
