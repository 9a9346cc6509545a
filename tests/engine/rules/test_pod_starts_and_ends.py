"""Pods that do not start or do not end, in ways that look much like pods that are only slow to."""

import pytest

from detector.observations.facts import Container, Pod
from tests.engine.rules.stories import fires, quiet
from tests.scenario import DAY, HOUR, MINUTE, Scenario, names

WAITING = Container("main", "", "waiting", False, 0, None, "PodInitializing")


def behind(lab, name, **fields):
    init = Container(name, "", "running", False, 0, lab.now, init=True, **fields)
    return lab.pod(phase="Pending", ready=False, containers=(init, WAITING))


@fires("PodStuckStarting", 600, intro="sidecar proxy, which is running but fails", gist="Startup probe failed")
def test_sidecar_never_passes_its_startup_probe(lab):
    pod = behind(lab, "proxy", sidecar=True)
    yield lambda: lab.event(pod, "Unhealthy", "Startup probe failed: statuscode: 503", container="proxy")
    lab.mend(pod)


@quiet("PodStuckStarting")
def test_sidecar_takes_minutes_to_start(lab):
    pod = behind(lab, "proxy", sidecar=True)
    lab.wait(8 * MINUTE, 10, lambda: lab.event(pod, "Unhealthy", "Startup probe failed: 503", container="proxy"))
    lab.mend(pod)


@fires("ProbeFailing", 900, problem="container proxy running but not ready")
def test_sidecar_keeps_a_running_pod_unready(lab):
    proxy = Container("proxy", "", "running", False, 0, lab.now, init=True, sidecar=True)
    pod = lab.pod(ready=False, containers=(proxy, Container("main", "", "running", True, 0, lab.now)))
    yield
    lab.mend(pod)


@fires("PodStuckStarting", HOUR, reason="init container wait-for-db is still running")
def test_init_container_never_ends(lab):
    pod = behind(lab, "wait-for-db")
    yield
    lab.mend(pod)


@fires("PodStuckStarting", 900, problem="its pull has not ended", gist='Pulling image "app:1"')
def test_pull_hangs(lab):
    pod = lab.waiting_pod()
    lab.event(pod, "Pulling", 'Pulling image "app:1"', False, "main")
    yield
    lab.mend(pod)


@quiet("PodStuckStarting")
def test_long_pull_ends(lab):
    pod = lab.waiting_pod()
    lab.event(pod, "Pulling", 'Pulling image "app:1"', False, "main")
    lab.wait(14 * MINUTE)
    lab.event(pod, "Pulled", 'Successfully pulled image "app:1"', False, "main")
    lab.wait(8 * MINUTE)
    lab.mend(pod)


@fires("PodStuckStarting", 600, problem="with the warning SomethingNew", gist="it did not work")
def test_an_unknown_warning_is_the_only_clue(lab):
    pod = lab.waiting_pod()
    lab.event(pod, "SomethingNew", "it did not work")
    yield
    lab.mend(pod)


@fires(
    "PodSandboxFailing",
    300,
    problem="cannot get its devices",
    gist="driver gpu.example.com is not registered",
    suspects=["Node//node-a"],
)
def test_devices_cannot_be_prepared(lab):
    pod = lab.waiting_pod()
    yield lambda: lab.event(pod, "FailedPrepareDynamicResources", "driver gpu.example.com is not registered")
    lab.mend(pod)


@quiet("PodSandboxFailing")
def test_device_driver_comes_late(lab):
    pod = lab.waiting_pod()
    lab.wait(2 * MINUTE, 20, lambda: lab.event(pod, "FailedPrepareDynamicResources", "driver is not registered"))
    lab.mend(pod)


@fires(
    "ImagePullFailing",
    120,
    reason="its pull secret registry-login cannot be found",
    suspects=["Registry//registry.example.com"],
)
def test_pull_is_refused_for_want_of_its_secret(lab):
    pod = lab.waiting_pod("ErrImagePull", "failed to authorize: 401 Unauthorized")
    lab.event(pod, "FailedToRetrieveImagePullSecret", "Unable to retrieve some image pull secrets (registry-login);")
    yield
    lab.mend(pod)


@quiet("WarningEventRepeating")
def test_the_kubelets_advice_to_a_healthy_pod(lab):
    pod = lab.pod()
    reasons = ("DNSConfigForming", "FailedToRetrieveImagePullSecret")
    lab.wait(HOUR, 70, lambda: [lab.event(pod, reason, "as at every sync") for reason in reasons])


@pytest.mark.parametrize(("age", "expected"), [(20 * MINUTE, []), (3 * DAY, ["PodStuckStarting"])])
def test_a_row_that_has_shown_init_for_days_is_stuck(age, expected):
    lab = Scenario()
    row = Container("", state="running", ready=False, restarts=0, started=lab.now - age, init=True)
    lab.say(Pod("app", "shop", created=lab.now - age, phase="Pending", ready=False, containers=(row,), partial=True))
    lab.wait(1)
    assert names(lab.firing()) == expected


@pytest.mark.parametrize(("then", "expected"), [("Pulling", ["ImagePullFailing"]), ("Pulled", [])])
def test_a_failure_has_lasted_since_the_pod_was_scheduled_unless_that_step_once_worked(then, expected):
    lab = Scenario(events_only=True)
    pod = lab.pod()
    lab.event(pod, "Scheduled", "Successfully assigned shop/app to node-a", False)
    lab.event(pod, then, 'image "app:1"', False)
    lab.wait(19 * MINUTE)
    lab.event(pod, "Failed", 'Failed to pull image "app:1": denied')
    lab.wait(1)
    assert names(lab.firing()) == expected


def ask_for_deletion_again(lab, pod, grace):
    lab.wait(MINUTE)
    return lab.change(pod, deleting=pod.deleting - pod.grace + grace, grace=grace)


@fires("PodStuckTerminating", 150, problem="finalizer")
def test_grace_period_is_shortened(lab):
    pod = ask_for_deletion_again(lab, lab.terminate(lab.pod(), 2 * HOUR, finalizers=("example.com/detach",)), 90)
    yield
    lab.delete(pod)


@fires("PodStuckTerminating", 150, problem="finalizer")
def test_deletion_is_forced_within_a_long_grace_period(lab):
    pod = ask_for_deletion_again(lab, lab.terminate(lab.pod(), 2 * HOUR, finalizers=("example.com/detach",)), 0)
    yield
    lab.delete(pod)


@quiet("PodStuckTerminating")
def test_kubelet_confirms_the_end_late_in_a_long_grace_period(lab):
    pod = lab.terminate(lab.pod(), 2 * HOUR)
    lab.wait(HOUR)
    pod = ask_for_deletion_again(lab, pod, 0)
    lab.wait(20)
    lab.delete(pod)


@pytest.mark.parametrize(("pods", "is_a_storm"), [(4, False), (5, True)])
@pytest.mark.parametrize("age", [5 * MINUTE, 30 * DAY])
def test_pods_that_are_found_evicted_are_dated_by_their_events_and_count_once(age, pods, is_a_storm):
    lab = Scenario()
    evicted = {"phase": "Failed", "reason": "Evicted", "ready": False, "ready_changed": None, "containers": ()}
    for number in range(pods):
        pod = lab.pod(f"agent-{number}", created=lab.now - age, priority_class="system-node-critical", **evicted)
        lab.event(pod, "Evicted", "The node was low on resource: memory. ")
    lab.wait(1)
    assert len(lab.firing("CriticalPodEvicted")) == pods
    assert bool(lab.firing("EvictionStorm")) == is_a_storm
