"""Trouble that holds most of the time fires, though no one spell of it outlasts the wait."""

import pytest

from detector.engine.base import words
from detector.engine.engine import Engine
from detector.observations.facts import Heartbeat, Job, Reference
from tests.engine.rules.served import Served
from tests.scenario import DAY, HOUR, MINUTE, Scenario, names, settings_of

DOWN = "ServiceWithoutEndpoints"


def flap(web, down, up, times):
    for _ in range(times):
        web.set_ready(False)
        web.lab.wait(down)
        web.set_ready(True)
        web.lab.wait(up)


def served():
    lab = Scenario()
    web = Served(lab)
    lab.wait(MINUTE)
    return lab, web


@pytest.mark.parametrize(("down", "up"), [(110, 10), (20, 5), (80, 40), (115, 95)])
def test_a_service_that_is_down_most_of_the_time_is_one_alert_from_its_first_spell(down, up):
    lab, web = served()
    began = lab.now
    flap(web, down, up, 30)
    (alert,) = lab.ever()
    assert alert.ends_at is None
    assert (alert.labels["alertname"], alert.labels["name"]) == (DOWN, "web")
    assert lab.leading_finding(alert).recurs == "itself"
    assert "2 pods" in lab.leading_finding(alert).reason
    assert words.moment(began) <= alert.annotations["since"] <= words.moment(began + 2)
    lab.wait(4 * MINUTE)
    assert (lab.firing(), len(lab.ever())) == ([], 1)


def test_spells_that_each_fire_become_one_alert():
    lab, web = served()
    flap(web, 280, 120, 12)
    assert len(lab.ever(DOWN)) == 4


def test_trouble_that_no_longer_comes_and_goes_is_not_said_to():
    lab, web = served()
    flap(web, 110, 10, 5)
    web.set_ready(False)
    lab.wait(7 * MINUTE)
    (alert,) = lab.ever(DOWN)
    assert alert.labels["name"] == "web"
    assert not lab.leading_finding(alert).recurs
    assert "2 pods" in lab.leading_finding(alert).reason


def test_it_holds_for_any_rule_that_waits():
    lab = Scenario()
    for _ in range(6):
        lab.operator("dns", available=False)
        lab.wait(280)
        lab.operator("dns")
        lab.wait(20)
    assert len(lab.ever("ClusterOperatorUnavailable")) == 1


@pytest.mark.parametrize(("down", "up", "times"), [(10, 290, 30), (110, 130, 30), (110, 10, 3), (45, 15, 4)])
def test_blips_and_a_few_restarts_in_a_row_are_quiet(down, up, times):
    lab, web = served()
    flap(web, down, up, times)
    assert not lab.ever()


def test_a_blip_after_an_outage_does_not_page_again():
    lab, web = served()
    flap(web, HOUR, 100, 1)
    flap(web, 10, 100, 1)
    assert len(lab.ever(DOWN)) == 1


def test_a_workload_that_is_scaled_up_step_by_step_is_quiet():
    lab = Scenario()
    web, _ = lab.deployment()
    for step in range(3, 30):
        web = lab.change(web, generation=step, desired=step, conditions=(lab.condition("Available", False),))
        lab.wait(100)
        web = lab.change(web, ready=step, conditions=(lab.condition("Available", True),))
        lab.wait(20)
    assert not lab.ever()


def cannot_mount(lab, **fields):
    pod = lab.waiting_pod(**fields)
    lab.event(pod, "FailedMount", 'MountVolume.SetUp failed for volume "keys" : secret "keys" not found')
    return pod


def has_no_node(lab, **fields):
    refusal = lab.condition("PodScheduled", False, "Unschedulable", "0/2 nodes are available: 2 Insufficient cpu.")
    return lab.pod(node="", phase="Pending", ready=False, containers=(), unscheduled=refusal, **fields)


def cannot_pull(lab, **fields):
    return lab.waiting_pod("ImagePullBackOff", 'Back-off pulling image "registry.example.com/app:1"', **fields)


def run(lab, trouble, seconds, starts=False):
    """One run of a CronJob, which is deleted for the next."""
    name = f"backup-{lab.uid()}"
    job = lab.say(Job(name, "shop", name, lab.now, owner=Reference("CronJob", "backup")))
    pod = trouble(lab, name=f"{name}-x", owner=Reference("Job", name))
    lab.wait(seconds)
    pod = lab.mend(pod) if starts else lab.terminate(pod)
    lab.wait(2)
    lab.delete(job)
    lab.delete(pod)


RUNS = [
    (cannot_mount, 290, "VolumeMountFailing"),
    (cannot_mount, 58, "VolumeMountFailing"),
    (has_no_node, 58, "PodUnschedulable"),
    (cannot_pull, 110, "ImagePullFailing"),
    (Scenario.waiting_pod, 290, "PodStuckStarting"),
]


@pytest.mark.parametrize(("trouble", "seconds", "alertname"), RUNS)
def test_runs_that_are_each_replaced_before_they_start_are_one_alert(trouble, seconds, alertname):
    lab = Scenario()
    began = lab.now
    for _ in range(15):
        run(lab, trouble, seconds)
    (alert,) = lab.ever()
    assert (alert.labels["alertname"], alert.labels["name"], alert.ends_at) == (alertname, "backup", None)
    assert lab.leading_finding(alert).recurs == "inherited"
    assert alert.annotations["since"] == words.moment(began)
    run(lab, trouble, 5, starts=True)
    lab.wait(3 * MINUTE)
    assert (lab.firing(), len(lab.ever())) == ([], 1)


@pytest.mark.parametrize(("trouble", "seconds", "alertname"), RUNS)
def test_runs_that_each_start_slowly_are_quiet_though_some_are_cancelled(trouble, seconds, alertname):
    lab = Scenario()
    for number in range(30):
        run(lab, trouble, seconds, starts=number % 3 == 0)
    assert not lab.ever()


def test_pods_that_are_cancelled_together_count_once():
    lab = Scenario()
    _, owner = lab.deployment()
    pods = [has_no_node(lab, name=f"web-{number}", owner=owner) for number in range(20)]
    lab.wait(60)
    for pod in pods:
        lab.delete(pod)
        lab.wait(2)
    has_no_node(lab, name="web-last", owner=owner)
    lab.wait(100)
    assert not lab.ever()


def test_a_rolling_update_of_pods_that_are_slow_to_go_is_quiet():
    lab = Scenario()
    _, owner = lab.deployment()
    for pod in [lab.pod(f"web-{number}", owner=owner) for number in range(20)]:
        pod = lab.terminate(pod, grace=1, ready=False)
        lab.wait(100)
        assert names(lab.engine.pending()) == ["PodStuckTerminating"]
        lab.delete(pod)
    assert not lab.ever()


def restore(lab):
    lab.engine = Engine("lab", settings_of(), list(lab.engine.checkpoint(whole=True)), keep_history=True)


def step_by(seconds):
    def step(lab):
        lab.now += seconds
        lab.say(Heartbeat(clock_step=seconds))

    return step


@pytest.mark.parametrize("disturb", [restore, step_by(DAY), step_by(-DAY)])
@pytest.mark.parametrize("is_down", [True, False])
def test_the_sum_and_its_alert_survive_a_checkpoint_and_a_step_of_the_clock(disturb, is_down):
    def firing_by_cycle(disturb):
        (lab, web), seen = served(), []
        for _ in range(12):
            for ready, seconds in ((False, 115), (True, 95)):
                web.set_ready(ready)
                lab.wait(5)
                if ready != is_down:
                    disturb(lab)
                lab.wait(seconds - 5)
                seen.append((len(lab.firing()), len(lab.ever())))
        return seen

    undisturbed = firing_by_cycle(lambda lab: None)
    assert (undisturbed[0], undisturbed[-1]) == ((0, 0), (1, 1))
    assert firing_by_cycle(disturb) == undisturbed


def test_nothing_is_kept_of_spells_that_are_long_over():
    lab, web = served()
    flap(web, 110, 10, 5)
    for number in range(10):
        run(lab, has_no_node, 58, starts=number < 5)
    assert b"recurrences" in b"".join(lab.engine.checkpoint(whole=True))
    lab.wait(2 * HOUR)
    stored = b"".join(lab.engine.checkpoint(whole=True))
    assert [table for table in (b"recurrence", b"relapses") if table in stored] == []
