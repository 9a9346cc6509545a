"""The engine's own alerts through a real Alertmanager: who hears an incident, and what a silence on it hides."""

import pytest

from detector.observations.facts import Container, Exit
from tests.deployment.alerts import example_config, firing_in
from tests.engine.causes.test_early_signs import Report
from tests.scenario import MINUTE, Scenario
from tests.services.alertmanager import Alertmanager
from tests.services.programs import wait_until

pytestmark = pytest.mark.services


class Workload:
    """A Deployment with one pod, and what the controllers make of what befalls it."""

    def __init__(self, lab, name, namespace="shop", node="node-b"):
        self._lab, self._name, self._namespace = lab, name, namespace
        self._deployment, self._owner = lab.deployment(name, namespace, desired=1, current=1, ready=1, updated=1)
        self._pod = self._new_pod(node=node)

    def _new_pod(self, **fields):
        return self._lab.pod(f"{self._name}-{self._lab.uid()}", self._namespace, owner=self._owner, **fields)

    def _go_down(self):
        if self._deployment.ready:
            unavailable = self._lab.condition("Available", False)
            self._deployment = self._lab.change(self._deployment, ready=0, conditions=(unavailable,))

    def crash(self):
        for restarts in range(1, 5):
            end = Exit(3, "Error", "", self._lab.now - 2, self._lab.now)
            container = Container("main", "", "waiting", False, restarts, None, "CrashLoopBackOff", "", end)
            self._pod = self._lab.change(self._pod, ready=False, containers=(container,))
            self._go_down()
            self._lab.wait(20)

    def lose_its_node(self):
        self._pod = self._lab.change(self._pod, ready=False, ready_changed=self._lab.now)
        self._go_down()

    def be_evicted(self):
        self._lab.terminate(self._pod)

    def wait_for_the_scheduler(self):
        self._new_pod(node="", phase="Pending", ready=None, scheduled=None, containers=())


def node_dies(lab, *victims):
    lab.node("node-b", ready=False)
    for victim in victims:
        victim.lose_its_node()


def a_crash_loop_and_then_its_node_dies(lab):
    chronic = Workload(lab, "chronic")
    chronic.crash()
    yield
    node_dies(lab, chronic)
    chronic.be_evicted()
    yield "NodeNotReady"


def a_crash_loop_and_then_the_scheduler_dies(lab):
    chronic = Workload(lab, "chronic")
    chronic.crash()
    yield
    chronic.wait_for_the_scheduler()
    yield "PodUnschedulable"


def a_dead_node_and_then_a_crash_loop_elsewhere(lab):
    victim, bystander = Workload(lab, "victim"), Workload(lab, "bystander", node="node-a")
    node_dies(lab, victim)
    yield
    bystander.crash()
    yield "PodCrashLooping"


@pytest.mark.parametrize(
    "story",
    [
        a_crash_loop_and_then_its_node_dies,
        a_crash_loop_and_then_the_scheduler_dies,
        a_dead_node_and_then_a_crash_loop_elsewhere,
    ],
)
def test_a_silence_on_one_incident_never_hides_later_trouble_from_another_cause(alertmanager, webhook, story):
    lab = Scenario()
    steps = story(lab)
    next(steps)
    lab.wait(15 * MINUTE)
    (known,) = lab.incidents()
    alertmanager.silence(cluster="lab", incident=known.id)
    alertmanager.post(*firing_in(lab))

    alertname = next(steps)
    lab.wait(8 * MINUTE)
    alertmanager.post(*firing_in(lab))
    (new,) = alertmanager.alerts(alertname=alertname)
    assert new["status"]["silencedBy"] == []
    webhook.wait_for("firing", alertname=alertname)
    assert webhook.alerts(incident=known.id) == []


def test_a_silence_on_an_incident_covers_its_later_symptoms(alertmanager):
    lab = Scenario()
    victim = Workload(lab, "victim")
    node_dies(lab, victim)
    lab.wait(5 * MINUTE)
    (known,) = lab.incidents()
    alertmanager.silence(cluster="lab", incident=known.id)

    victim.be_evicted()
    lab.wait(8 * MINUTE)
    alertmanager.post(*firing_in(lab))
    (later,) = alertmanager.alerts(alertname="PodStuckTerminating")
    assert later["status"]["state"] == "suppressed"


def test_a_dead_node_reaches_the_platform_and_its_victims_team_and_a_crash_loop_only_its_own(tmp_path, webhook):
    lab = Scenario()
    victims = Workload(lab, "api"), Workload(lab, "ledger", "payments")
    for crashing in Workload(lab, "cart", node="node-a"), Workload(lab, "report", "batch", "node-a"):
        crashing.crash()
    lab.wait(10 * MINUTE)
    node_dies(lab, *victims)
    lab.wait(5 * MINUTE)

    def heard(path):
        return {alert["labels"]["name"] for notification in webhook.at(path) for alert in notification["alerts"]}

    expected = {"/platform": {"node-b", "api", "ledger"}, "/shop": {"api", "cart"}, "/": {"report"}}
    with Alertmanager(tmp_path / "example", example_config(webhook)) as server:
        server.post(*firing_in(lab))
        wait_until(lambda: all(heard(path) >= names for path, names in expected.items()), "everyone to hear")
    assert {path: heard(path) for path in expected} == expected
    assert webhook.alerts(name="api")[0]["annotations"]["root"] == "Node node-b"


def test_a_warning_notifies_though_it_joins_the_incident_of_a_learned_alert(tmp_path, webhook):
    lab = Scenario()
    report = Report(lab)
    report.overrun()
    (early,) = lab.incidents()
    with Alertmanager(tmp_path / "example", example_config(webhook)) as server:
        server.post(*firing_in(lab))
        report.miss_runs()
        server.post(*firing_in(lab))
        webhook.wait_for("firing", alertname="CronJobMissed", incident=early.id)
    assert webhook.alerts(alertname="JobOverrunning") == []
