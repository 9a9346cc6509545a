"""Faults and harmless twins of the rules on pods and their containers."""

import pytest
from msgspec.structs import replace

from detector.observations.facts import (
    Container,
    Exit,
)
from tests.engine.rules.stories import fires, quiet
from tests.scenario import HOUR, LONG_AGO, MINUTE, Scenario, names


@fires("PodStuckTerminating", 150, problem="finalizer example.com/detach")
def test_finalizer_never_removed(lab):
    pod = lab.terminate(lab.pod(), finalizers=("example.com/detach",))
    yield
    lab.delete(pod)


@quiet("PodStuckTerminating")
def test_long_grace_period(lab):
    lab.terminate(lab.pod(), grace=2 * HOUR)


@fires("PodKilledRepeatedly", 40, problem="killed", resolves_within=15 * MINUTE)
def test_liveness_kills(lab):
    pod = lab.pod()

    def kill():
        lab.event(pod, "Killing", "Container main failed liveness probe, will be restarted", False, "main")
        lab.mend(pod)

    yield kill


@quiet("PodKilledRepeatedly")
def test_name_used_again_by_new_pods(lab):
    for _ in range(5):
        pod = lab.terminate(lab.pod("db-0"))
        for container in ("main", "proxy", "logs"):
            lab.event(pod, "Killing", f"Stopping container {container}", False, container)
        lab.wait(5)
        lab.delete(pod)


def crash(lab, pod, restarts, reason="Error", init=False):
    end = Exit(1, reason, "", lab.now - 2, lab.now)
    container = Container("main", "", "waiting", False, restarts, None, "CrashLoopBackOff", "", end, init)
    return lab.change(pod, ready=False, containers=(container,))


@fires("PodCrashLooping", 0, reason="container main", resolves_within=10 * MINUTE)
def test_init_container_crashes(lab):
    pod = lab.waiting_pod()
    for restarts in (1, 2, 3):
        lab.wait(20)
        pod = crash(lab, pod, restarts, init=True)
    yield
    lab.mend(pod)


@quiet("PodCrashLooping")
def test_restarts_long_ago(lab):
    end = Exit(1, "Error", "", LONG_AGO, LONG_AGO + 9)
    lab.pod(created=LONG_AGO, containers=(Container("main", "", "running", True, 40, LONG_AGO + 20, exit=end),))


@fires("ContainerOOMKilled", 0, reason="OOM", resolves_within=17 * MINUTE)
def test_out_of_memory(lab):
    end = Exit(137, "OOMKilled", "", lab.now - 99, lab.now)
    lab.pod(containers=(Container("main", "", "running", True, 1, lab.now, exit=end),))
    yield


@quiet("ContainerOOMKilled")
def test_exit_137_for_another_reason(lab):
    end = Exit(137, "Error", "", lab.now - 99, lab.now)
    lab.pod(containers=(Container("main", "", "running", True, 1, lab.now, exit=end),))


@fires("ContainerStartFailing", 120, reason="settings", suspects=["ConfigMap/shop/settings"])
def test_config_map_missing(lab):
    pod = lab.waiting_pod("CreateContainerConfigError", 'configmap "settings" not found')
    yield
    lab.mend(pod)


@quiet("ContainerStartFailing")
def test_config_map_comes_late(lab):
    pod = lab.waiting_pod("CreateContainerConfigError", 'configmap "settings" not found')
    lab.wait(90)
    lab.mend(pod)


@fires("ImagePullFailing", 120, problem="registry.example.com/app:1", suspects=["Image//registry.example.com/app:1"])
def test_image_cannot_be_pulled(lab):
    pod = lab.waiting_pod("ErrImagePull", "manifest unknown")
    reasons = iter(["ErrImagePull", "ImagePullBackOff"] * 99)  # one failure, though it alternates
    yield lambda: lab.change(pod, containers=(replace(pod.containers[0], reason=next(reasons)),))
    lab.mend(pod)


@quiet("ImagePullFailing", but=["PodStuckStarting"])
def test_slow_pull(lab):
    lab.event(lab.waiting_pod(), "Pulling", 'Pulling image "registry.example.com/app:1"', False, "main")


@fires("PodUnschedulable", 120, gist="Insufficient cpu")
def test_no_node_fits(lab):
    refusal = lab.condition("PodScheduled", False, "Unschedulable", "0/2 nodes are available: 2 Insufficient cpu.")
    pod = lab.pod(node="", phase="Pending", ready=None, scheduled=None, containers=(), unscheduled=refusal)
    yield
    lab.mend(pod)


@fires("PodUnschedulable", 600, gist="Insufficient cpu")
def test_autoscaler_brings_no_node(lab):
    refusal = lab.condition("PodScheduled", False, "Unschedulable", "0/2 nodes are available: 2 Insufficient cpu.")
    pod = lab.pod(node="", phase="Pending", ready=None, scheduled=None, containers=(), unscheduled=refusal)
    lab.event(pod, "TriggeredScaleUp", "pod triggered scale-up: [{pool 2->3}]", False)
    yield
    lab.mend(pod)


@fires("PodUnschedulable", 120, problem="has not looked at it", suspects=["Scheduler//kube-scheduler"])
def test_scheduler_is_down(lab):
    pod = lab.pod(node="", phase="Pending", ready=None, scheduled=None, containers=())
    yield
    lab.mend(pod)


@quiet("PodUnschedulable")
def test_scheduling_gate(lab):
    lab.pod(node="", phase="Pending", ready=None, scheduled=None, containers=(), gated=True)


@fires("VolumeMountFailing", 300, reason="Secret tls not found", suspects=["Secret/shop/tls"])
def test_secret_missing(lab):
    pod = lab.waiting_pod()
    yield lambda: lab.event(pod, "FailedMount", 'MountVolume.SetUp failed for volume "v" : secret "tls" not found')
    lab.mend(pod)


@quiet("VolumeMountFailing")
def test_secret_comes_late(lab):
    pod = lab.waiting_pod()
    lab.wait(200, 20, lambda: lab.event(pod, "FailedMount", 'secret "tls" not found'))
    lab.mend(pod)


@fires("PodSandboxFailing", 300, gist="no addresses", suspects=["Node//node-a"])
def test_network_plugin_fails(lab):
    pod = lab.waiting_pod()
    yield lambda: lab.event(pod, "FailedCreatePodSandBox", "Failed to create pod sandbox: no addresses left")
    lab.mend(pod)


@quiet("PodSandboxFailing")
def test_sandbox_retry_works(lab):
    pod = lab.waiting_pod()
    lab.event(pod, "FailedCreatePodSandBox", "Failed to create pod sandbox: timeout")
    lab.wait(15)
    lab.mend(pod)


@fires("PodStuckStarting", 600, problem="node-a")
def test_nothing_says_why(lab):
    pod = lab.waiting_pod()
    yield
    lab.mend(pod)


@quiet("PodStuckStarting")
def test_init_container_at_work(lab):
    init = Container("migrate", "", "running", False, 0, lab.now, init=True)
    lab.pod(
        phase="Pending",
        ready=False,
        containers=(init, Container("main", "", "waiting", False, 0, None, "PodInitializing")),
    )


@fires("ProbeFailing", 300, gist="statuscode: 503")
def test_readiness_never_passes(lab):
    pod = lab.pod(ready=False, containers=(Container("main", "", "running", False, 0, lab.now),))
    yield lambda: lab.event(pod, "Unhealthy", "Readiness probe failed: statuscode: 503", container="main")
    lab.mend(pod)


@quiet("ProbeFailing")
def test_probes_fail_in_shutdown(lab):
    pod = lab.terminate(
        lab.pod(ready=False, containers=(Container("main", "", "running", False, 0, lab.now),)), 2 * HOUR
    )
    lab.wait(600, 10, lambda: lab.event(pod, "Unhealthy", "Readiness probe failed: refused", container="main"))


@fires("CriticalPodEvicted", 0, "critical", problem="preempted", resolves_within=17 * MINUTE)
def test_critical_pod_preempted(lab):
    pod = lab.pod(priority_class="system-cluster-critical")
    lab.event(pod, "Preempting", "Preempted in order to admit critical pod")
    lab.delete(pod)
    yield


@quiet("CriticalPodEvicted")
def test_critical_pod_drained(lab):
    pod = lab.pod(priority_class="system-cluster-critical")
    lab.delete(lab.terminate(pod, disruption=lab.condition("DisruptionTarget", True, "EvictionByEvictionAPI")))


def recreate_mirror(lab, manifests):
    for manifest in manifests:
        lab.delete(pod := lab.pod("etcd-node-a", "kube-system", manifest_hash=manifest))
        lab.wait(20)
    return pod


@fires("StaticPodChurning", 0, "critical", problem="re-created 4 times", resolves_within=32 * MINUTE)
def test_mirror_recreated(lab):
    recreate_mirror(lab, "aaaa")
    lab.pod("etcd-node-a", "kube-system", manifest_hash="a")
    yield


@quiet("StaticPodChurning")
def test_new_manifest_revisions(lab):
    recreate_mirror(lab, "abcdef")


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
