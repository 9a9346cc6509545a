"""Which restarts and evictions are a loop, and which are part of a pod's life."""

import pytest

from detector.observations.facts import Container, Exit, Job, Pod, Reference
from tests.engine.rules.stories import fires, quiet
from tests.scenario import DAY, HOUR, MINUTE, Scenario, names


def restart(lab, pod, times, code=1, before_each=lambda: None):
    """The container runs for five seconds, ends, backs off and is started again."""
    for _ in range(times):
        restarts = pod.containers[0].restarts
        lab.wait(5)
        before_each()
        end = Exit(code, "Error" if code else "Completed", "", lab.now - 5, lab.now)
        lab.change(pod, ready=False, containers=(Container("main", "", "terminated", False, restarts, exit=end),))
        lab.wait(1)
        waiting = Container("main", "", "waiting", False, restarts, None, "CrashLoopBackOff", "", end)
        lab.change(pod, ready=False, containers=(waiting,))
        lab.event(pod, "BackOff", "Back-off restarting failed container main in pod app", container="main")
        lab.wait(10)
        pod = lab.change(pod, containers=(Container("main", "", "running", True, restarts + 1, lab.now, exit=end),))
    return pod


@quiet("PodCrashLooping")
def test_three_crashes_at_the_start_and_then_well(lab):
    restart(lab, lab.pod(), 3)


@fires("PodCrashLooping", 0, reason="restarted 4 times")
def test_a_fourth_crash(lab):
    restart(lab, lab.pod(), 4)
    yield


@pytest.mark.parametrize(("crashes", "expected"), [(6, []), (40, ["PodCrashLooping"])])
def test_a_crash_loop_can_be_given_a_wait(crashes, expected):
    lab = Scenario(rules={"PodCrashLooping": {"after": "10m"}})
    restart(lab, lab.pod(), crashes)
    lab.wait(30 * MINUTE)
    assert names(lab.ever()) == expected


@quiet("PodCrashLooping")
def test_a_bare_pod_whose_command_ends_well(lab):
    restart(lab, lab.pod(), 12, code=0)


@fires("PodCrashLooping", 0, reason="it ends without an error, but is meant to keep running")
def test_a_deployments_container_ends_well_again_and_again(lab):
    restart(lab, lab.pod(owner=lab.deployment()[1]), 4, code=0)
    yield


@quiet("PodKilledRepeatedly")
def test_restarts_for_resizes(lab):
    pod = lab.pod()
    restart(
        lab, pod, 6, 143, lambda: lab.event(pod, "Killing", "Container main resize requires restart", False, "main")
    )


@fires("PodCrashLooping", 0, reason="restarted")
def test_crashes_after_a_resize(lab):
    pod = lab.pod()
    pod = restart(lab, pod, 1, 143, lambda: lab.event(pod, "Killing", "Container main resize requires restart", False))
    lab.wait(2 * MINUTE)
    restart(lab, pod, 4)
    yield


def pod_of_a_job(lab, backoff_limit):
    job = lab.say(Job("import", "shop", "uid-job", lab.now, current=1, backoff_limit=backoff_limit))
    return lab.pod(owner=Reference("Job", job.name), restart_policy="OnFailure")


@quiet("PodCrashLooping")
def test_a_job_retries_within_its_limit(lab):
    lab.change(restart(lab, pod_of_a_job(lab, 10), 9), phase="Succeeded", ready=False)


@fires("PodCrashLooping", 0, reason="restarted")
def test_a_job_retries_without_end(lab):
    restart(lab, pod_of_a_job(lab, 2**31 - 1), 226)  # just over an hour
    yield


def row(lab, state, restarts, age, last_crash=None, name="app"):
    """As `kubectl get pods` shows it."""
    crashed = None if last_crash is None else lab.now - last_crash
    container = Container("", state=state, ready=state == "running", restarts=restarts)
    container.exit = crashed and Exit(finished=crashed)
    container.started, container.reason = (crashed, "") if state == "running" else (None, "CrashLoopBackOff")
    fields = {"phase": "Running", "ready": container.ready, "containers": (container,), "partial": True}
    lab.say(Pod(name, "shop", created=lab.now - age, **fields))
    lab.wait(1)


@pytest.mark.parametrize(
    ("restarts", "age", "last_crash", "is_a_loop"),
    [
        (8, 21 * MINUTE, 320, True),
        (300, 2 * DAY, None, True),
        (8, 2 * HOUR, 100 * MINUTE, False),  # it has been well since
        (3, 2 * MINUTE, 30, False),
        (5, 30 * MINUTE, None, False),
        (40, 30 * DAY, MINUTE, False),
    ],
)
def test_restarts_against_age_prove_a_loop_in_a_row_that_shows_running(restarts, age, last_crash, is_a_loop):
    lab = Scenario()
    row(lab, "running", restarts, age, last_crash)
    assert names(lab.firing()) == ["PodCrashLooping"] * is_a_loop


@pytest.mark.parametrize(("age", "since"), [(2 * DAY, "2027-01-13T08:00:01Z"), (200 * DAY, "unknown")])
def test_hundreds_of_restarts_did_not_begin_with_the_last(age, since):
    lab = Scenario()
    row(lab, "waiting", 571, age, last_crash=25)
    lab.wait(MINUTE)
    assert lab.firing()[0].annotations["since"] == since


def test_no_command_names_a_pod_whose_name_was_cut_off():
    lab = Scenario()
    row(lab, "waiting", 9, HOUR, name="unknown")
    assert lab.firing()[0].annotations["next_step"] == "kubectl -n shop get pods"


def evict(lab, pod):
    lab.delete(lab.terminate(pod, disruption=lab.condition("DisruptionTarget", True, "EvictionByEvictionAPI")))


@fires("PodKilledRepeatedly", 0, problem="pods evicted, and then their replacements", resolves_within=25 * MINUTE)
def test_a_descheduler_evicts_what_the_scheduler_puts_back(lab):
    _, owner = lab.deployment()
    for number in range(4):
        pod = lab.pod(f"web-{number}", owner=owner)
        lab.wait(5 * MINUTE)
        evict(lab, pod)
    yield


@fires("PodKilledRepeatedly", 0, gist="sigs.k8s.io/descheduler", resolves_within=25 * MINUTE, events_only=True)
def test_a_deschedulers_events_alone_show_its_cycle(lab):
    for suffix in ("bcdfg", "hjklm", "npqrs", "tvwxz"):
        lab.wait(2 * MINUTE)
        message = "pod eviction from node-a node by sigs.k8s.io/descheduler"
        lab.event(lab.pod(f"web-5d8f7b69c4-{suffix}"), "RemoveDuplicates", message, False)
    yield


@pytest.mark.parametrize("apart", [0, 3 * MINUTE])
def test_evicting_each_replica_once_is_no_cycle(apart):
    lab = Scenario()
    _, owner = lab.deployment()
    pods = [lab.pod(f"web-{number}", owner=owner) for number in range(8)]
    lab.wait(HOUR)
    for pod in pods:
        evict(lab, pod)
        lab.wait(apart)
    lab.wait(MINUTE)
    assert not lab.ever()


@quiet("PodKilledRepeatedly")
def test_one_pod_is_chased_by_a_rolling_drain(lab):
    _, owner = lab.deployment()
    for number in range(6):
        lab.node(f"node-{number}")
        pod = lab.pod(f"web-{number}", owner=owner, node=f"node-{number}")
        lab.wait(3 * MINUTE)
        node = lab.node(f"node-{number}", cordoned=True)
        evict(lab, pod)
        lab.delete(node)
