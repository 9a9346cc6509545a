"""Each wait, with the awaited thing coming in time, and with a twin in which it never does."""

import pytest

from detector.engine.base.findings import Awaited
from detector.observations.facts import (
    Address,
    Backend,
    Container,
    ContainerSpec,
    DaemonSet,
    Endpoint,
    EndpointSlice,
    Ingress,
    Listed,
    PersistentVolumeClaim,
    PodDisruptionBudget,
    PodTemplate,
    Probe,
    Reference,
    Requirement,
    Service,
    ServicePort,
    Taint,
    Variable,
)
from tests.engine.incidents.faults import one, roots
from tests.scenario import HOUR, LONG_AGO, MINUTE, START, Scenario, names

FULL = "0/2 nodes are available: 2 Insufficient cpu."
LABELS = {"app": "web"}


def unplaced(lab, name="web-1", message=FULL, **fields):
    refusal = lab.condition("PodScheduled", False, "Unschedulable", message) if message else None
    usual = {"node": "", "phase": "Pending", "ready": False, "scheduled": None, "containers": (), "labels": LABELS}
    return lab.pod(name, unscheduled=refusal, **usual | fields)


def promise(lab, pod, growth="3->4"):
    lab.event(pod, "TriggeredScaleUp", f"pod triggered scale-up: [{{workers {growth} (max: 9)}}]", False)


def new_node(lab, name="node-new", group="workers", **fields):
    return lab.node(name, created=lab.now, labels={"cloud.google.com/gke-nodepool": group}, **fields)


def short_of_pods(lab, ready=0, **fields):
    """A Deployment that has just lost its minimum availability, and the owner for its pods."""
    return lab.deployment(ready=ready, conditions=(lab.condition("Available", False),), **fields)


def recover(lab, deployment):
    lab.change(deployment, ready=deployment.desired, conditions=(lab.condition("Available", True),))


def evict(lab, pod, grace=30):
    return lab.terminate(pod, grace, disruption=lab.condition("DisruptionTarget", True, "EvictionByEvictionAPI"))


def template(**container):
    return PodTemplate((ContainerSpec("main", "app:1", **container),), labels=LABELS)


# Each story sets its trouble up, and returns what brings the awaited thing.


def promised_node(lab):
    promise(lab, pod := unplaced(lab))
    return lambda: lab.mend(pod)


def scale_out(lab):
    deployment, owner = short_of_pods(lab, ready=1)
    promise(lab, pod := unplaced(lab, owner=owner))
    return lambda: (lab.mend(pod), recover(lab, deployment))


def moved_off(lab, **node):
    _, owner = lab.deployment()
    old = lab.pod("web-0", owner=owner, node="node-b")
    leaving = lab.node("node-b", **node)
    lab.delete(evict(lab, old))
    return leaving, unplaced(lab, owner=owner)


def removed_node(lab):
    node, pod = moved_off(lab, cordoned=True)
    lab.delete(node)
    return lambda: lab.mend(pod)


def rebooted_node(lab):
    _, pod = moved_off(lab, cordoned=True)
    return lambda: (lab.node("node-b"), lab.mend(pod))


def first_node_of_its_sort(lab):
    agent = lab.say(DaemonSet("driver", "shop", "uid-ds", LONG_AGO, desired=0, ready=0))
    new_node(lab)
    lab.change(agent, desired=1)
    pod = lab.waiting_pod(name="driver-x", node="node-new", owner=Reference("DaemonSet", "driver"))
    return lambda: (lab.mend(pod), lab.change(agent, desired=1, ready=1))


def preemption(lab):
    victim = lab.terminate(lab.pod("batch"), 6 * MINUTE)
    pod = unplaced(lab, nominated_node="node-a")
    return lambda: (lab.delete(victim), lab.wait(5), lab.mend(pod))


def own_scheduler(lab):
    pod = unplaced(lab, message="", scheduler="one-machine-each")
    return lambda: lab.mend(pod)


def runners(lab):
    run = {"restart_policy": "Never", "template": template(requests={"cpu": "2"})}
    lab.pod("runner-0", **run)
    pod = unplaced(lab, "runner-1", **run)
    return lambda: lab.mend(pod)


def batch_queue(lab):
    pod = unplaced(lab, message="pod group is not ready", scheduler="gangs", restart_policy="Never")
    return lambda: lab.mend(pod)


def recreate(lab):
    deployment, owner = short_of_pods(lab)
    old = lab.terminate(lab.pod("web-0", owner=owner), 10 * MINUTE, ready=False)
    return lambda: (lab.delete(old), lab.wait(40), recover(lab, deployment))


def with_claim(lab):
    lab.say(PersistentVolumeClaim("data", "shop", "uid-claim", lab.now, phase="Bound"))
    return {"claims": ("data",)}


def new_disk(lab):
    message = "0/2 nodes are available: pod has unbound immediate PersistentVolumeClaims."
    pod = unplaced(lab, message=message, **with_claim(lab))
    return lambda: lab.mend(pod)


def forced_detach(lab):
    pod = lab.waiting_pod(**with_claim(lab))
    message = 'Multi-Attach error for volume "pv" Volume is already exclusively attached to one node'
    lab.event(pod, "FailedAttachVolume", message)
    lab.wait(1)
    lab.event(pod, "FailedMount", "Unable to attach or mount volumes: unattached volumes=[data]: timed out")
    return lambda: lab.mend(pod)


def large_image(lab):
    deployment, owner = short_of_pods(lab)
    pod = lab.waiting_pod(owner=owner)
    lab.event(pod, "Pulling", 'Pulling image "app:1"', False, "main")
    return lambda: (lab.mend(pod), recover(lab, deployment))


def slow_start(lab):
    probe = Probe("startup", "http", 80, period=10, failure_threshold=72)
    deployment, owner = short_of_pods(lab, template=template(probes=(probe,)))
    pod = lab.pod(owner=owner, ready=False, containers=(Container("main", "app:1", "running", False, 0, lab.now),))
    return lambda: (lab.mend(pod), recover(lab, deployment))


def drain(lab):
    lab.node("node-a", taints=(Taint("karpenter.sh/disrupted", "NoSchedule"),))


def long_grace_period(lab):
    drain(lab)
    pod = evict(lab, lab.pod(), HOUR)
    return lambda: lab.delete(pod)


def protected_pod(lab):
    drain(lab)
    pod = lab.pod(eviction_forbidden_by="example.com/do-not-disrupt")
    return lambda: lab.delete(pod)


def held_machine(lab, name="vm"):
    held = {"owner": Reference("Machine", name, group="example.com"), "labels": {"vm": name}}
    lab.say(PodDisruptionBudget(name, "shop", name, selector=(Requirement("vm", "In", (name,)),), allowed=0))
    return lab.pod(f"{name}-source", **held), held


def live_migration(lab):
    drain(lab)
    (pod, held), (queued, _) = held_machine(lab), held_machine(lab, "queued")
    lab.pod("vm-target", node="node-b", **held)
    return lambda: (lab.delete(pod), lab.wait(20), lab.delete(queued))


def pull_seen_before_its_pod(lab):
    lab.event(Reference("Pod", "app", "shop"), "Pulling", 'Pulling image "app:1"', warning=False)
    deployment, owner = short_of_pods(lab)
    pod = lab.waiting_pod(owner=owner)
    return lambda: (lab.mend(pod), recover(lab, deployment))


# The story, the alert that it would raise, what it waits for, and for how many minutes at most.
WAITS = [
    (promised_node, "PodUnschedulable", Awaited.NEW_NODE, 10),
    (scale_out, "WorkloadUnavailable", Awaited.NEW_NODE, 10),
    (removed_node, "PodUnschedulable", Awaited.REPLACEMENT_NODE, 5),
    (rebooted_node, "PodUnschedulable", Awaited.NODE_RETURN, 15),
    (first_node_of_its_sort, "WorkloadUnavailable", Awaited.NODE_SET_UP, 15),
    (preemption, "PodUnschedulable", Awaited.PREEMPTION, 7),
    (own_scheduler, "PodUnschedulable", Awaited.SCHEDULER, 3),
    (runners, "PodUnschedulable", Awaited.TURN, 60),
    (batch_queue, "PodUnschedulable", Awaited.TURN, 60),
    (recreate, "WorkloadUnavailable", Awaited.GRACE_PERIOD, 10.25),
    (new_disk, "PodUnschedulable", Awaited.VOLUME, 3),
    (forced_detach, "VolumeMountFailing", Awaited.FORCED_DETACH, 8),
    (large_image, "WorkloadUnavailable", Awaited.PULL, 10),
    (pull_seen_before_its_pod, "WorkloadUnavailable", Awaited.PULL, 10),
    (live_migration, "NodeDrainStuck", Awaited.MOVE, 20),
    (slow_start, "WorkloadUnavailable", Awaited.PROBES, 12),
    (long_grace_period, "NodeDrainStuck", Awaited.GRACE_PERIOD, 62),
    (protected_pod, "NodeDrainStuck", Awaited.PROTECTED_POD, 24 * 60),
]
each_wait = pytest.mark.parametrize(
    ("story", "alertname", "awaited", "minutes"), WAITS, ids=[row[0].__name__ for row in WAITS]
)


@each_wait
def test_no_one_is_paged_if_the_awaited_thing_comes_in_time(story, alertname, awaited, minutes):
    lab = Scenario()
    comes = story(lab)
    lab.wait(minutes * MINUTE - 40)
    assert [finding.wait.awaited for finding in lab.findings(alertname).values()] == [awaited]
    comes()
    lab.wait(20 * MINUTE)
    assert names(lab.ever()) == []


@each_wait
def test_it_pages_if_the_awaited_thing_never_comes(story, alertname, awaited, minutes):
    lab = Scenario()
    began = lab.now
    story(lab)
    lab.wait(minutes * MINUTE + 40)
    (alert,) = lab.firing(alertname)
    assert alert.starts_at - began == pytest.approx(minutes * MINUTE, abs=20)


def minutes_until_paged(lab, alertname="PodUnschedulable"):
    began = lab.now
    lab.wait(20 * MINUTE)
    (alert,) = lab.firing(alertname)
    return round((alert.starts_at - began) / MINUTE)


@pytest.mark.parametrize(
    ("group", "growth", "devices", "minutes"),
    [
        ("workers", "3->4", {}, 2),
        ("other", "3->4", {}, 9),
        ("workers", "3->5", {}, 9),
        ("workers", "3->4", {"a/b": "1"}, 9),
    ],
)
def test_the_wait_ends_once_the_promised_nodes_are_there_and_the_pod_does_not_fit(group, growth, devices, minutes):
    lab = Scenario()
    promise(lab, unplaced(lab, template=template(limits=devices)), growth)
    lab.wait(MINUTE)
    new_node(lab, group=group)
    assert minutes_until_paged(lab) == minutes


def test_the_wait_ends_when_the_autoscaler_takes_its_promise_back():
    lab = Scenario()
    promise(lab, pod := unplaced(lab))
    lab.wait(3 * MINUTE)
    lab.event(pod, "FailedScaleUp", "Node scale up in zones a failed: quota exceeded")
    assert minutes_until_paged(lab) == 1


def test_pods_of_a_removed_node_that_do_not_fit_its_successor_page_once_that_is_there():
    lab = Scenario()
    removed_node(lab)
    lab.wait(30)
    new_node(lab)
    assert minutes_until_paged(lab) == 2


def test_a_drain_that_cannot_end_is_no_maintenance_to_wait_for_and_is_named():
    lab = Scenario()
    lab.pod("held", node="node-b")
    lab.wait(HOUR)
    moved_off(lab, cordoned=True)
    assert minutes_until_paged(lab) == 5
    (incident,) = (each for each in lab.incidents() if each.id == one(lab, "PodUnschedulable").labels["incident"])
    assert incident.root.name == "node-b"
    assert "drain" in incident.summary + incident.probable_cause


def test_one_pod_that_waits_for_nothing_leaves_its_workload_no_excuse():
    lab = Scenario()
    _, owner = short_of_pods(lab)
    promise(lab, unplaced(lab, owner=owner))
    unplaced(lab, "web-2", owner=owner)
    assert minutes_until_paged(lab, "WorkloadUnavailable") == 5


def test_a_run_that_is_larger_than_those_before_it_is_in_no_queue():
    lab = Scenario()
    lab.pod("runner-0", restart_policy="Never", template=template(requests={"cpu": "2"}))
    unplaced(lab, "runner-1", restart_policy="Never", template=template(requests={"cpu": "200"}))
    assert minutes_until_paged(lab) == 2


def test_a_daemon_set_that_was_changed_after_the_node_came_is_not_waited_for():
    lab = Scenario()
    first_node_of_its_sort(lab)
    lab.say(DaemonSet("driver", "shop", "uid-ds", LONG_AGO, desired=1, ready=0, generation=2))
    assert minutes_until_paged(lab, "WorkloadUnavailable") == 5


def behind_a_service(lab, *pods):
    lab.say(Listed("Service", START))
    lab.say(Listed("EndpointSlice", START))
    lab.say(Service("web", "shop", "uid-s", LONG_AGO, selector=LABELS, ports=(ServicePort(80, 80),)))
    endpoints = tuple(Endpoint(pod.name, bool(pod.ready), bool(pod.ready)) for pod in pods)
    lab.say(EndpointSlice("web-x", "shop", "uid-e", service="web", endpoints=endpoints))
    lab.wait(1)


def with_an_ingress(lab):
    lab.say(Ingress("web", "shop", "uid-i", LONG_AGO, backends=(Backend("web", 80),)))


@pytest.mark.parametrize(("becomes_ready", "alerts"), [(True, 0), (False, 1)])
def test_a_workload_that_wakes_gets_its_node_and_then_the_usual_time_to_start(becomes_ready, alerts):
    lab = Scenario()
    deployment, owner = lab.deployment(desired=0, ready=0, template=template())
    with_an_ingress(lab)
    behind_a_service(lab)
    lab.change(deployment, desired=1)
    promise(lab, pod := unplaced(lab, owner=owner))
    lab.wait(4 * MINUTE)
    pod = lab.change(pod, node="node-a", unscheduled=None)
    lab.wait(MINUTE)
    if becomes_ready:
        behind_a_service(lab, lab.mend(pod))
    lab.wait(90)
    assert len(lab.ever("ServiceWithoutEndpoints")) == alerts


def test_nothing_excuses_the_loss_of_a_service_that_has_served():
    lab = Scenario()
    _, owner = lab.deployment(desired=1, template=template())
    behind_a_service(lab, old := lab.pod("web-0", owner=owner, labels=LABELS))
    lab.delete(old)
    promise(lab, unplaced(lab, owner=owner))
    behind_a_service(lab)
    assert minutes_until_paged(lab, "ServiceWithoutEndpoints") == 2


def client_of(lab, host):
    variable = Variable("BACKEND", 1, addresses=(Address(host, 80),))
    lab.deployment("client", template=PodTemplate((ContainerSpec("main", variables=(variable,)),)))


@pytest.mark.parametrize(("host", "alerts"), [("web.shop.svc", 1), ("other.shop.svc", 0)])
def test_an_outage_that_was_there_at_first_sight_is_no_hint_if_something_calls_the_service(host, alerts):
    lab = Scenario()
    client_of(lab, host)
    behind_a_service(lab, lab.pod("web-0", ready=False, labels=LABELS))
    lab.wait(3 * MINUTE)
    assert len(lab.firing("ServiceWithoutEndpoints")) == alerts


@pytest.mark.parametrize(("priority", "alerts"), [(-10, []), (0, ["PodUnschedulable", "WorkloadUnavailable"])])
def test_placeholders_without_room_page_no_one(priority, alerts):
    lab = Scenario()
    unplaced(lab, owner=short_of_pods(lab)[1], priority=priority)
    lab.wait(2 * HOUR)
    assert names(lab.ever()) == alerts


def test_pods_of_negative_priority_are_no_placeholders_if_traffic_is_sent_to_them():
    lab = Scenario()
    with_an_ingress(lab)
    unplaced(lab, owner=short_of_pods(lab, template=template())[1], priority=-10)
    behind_a_service(lab)
    lab.wait(10 * MINUTE)
    assert names(lab.ever()) == ["ServiceWithoutEndpoints"]


@pytest.mark.parametrize(("is_one_recovering", "minutes"), [(False, 5), (True, 20)])
def test_a_budget_that_can_never_allow_a_drain_is_reported_sooner(is_one_recovering, minutes):
    lab = Scenario()
    lab.say(PodDisruptionBudget("web", "shop", "uid-b", selector=(Requirement("app", "In", ("web",)),), allowed=0))
    lab.pod("web-0", labels=LABELS, ready_changed=LONG_AGO)
    lab.pod("web-1", labels=LABELS, node="node-b", ready=not is_one_recovering, ready_changed=LONG_AGO)
    drain(lab)
    lab.wait(1)
    assert minutes_until_paged(lab, "NodeDrainStuck") == minutes


@pytest.mark.parametrize(("replicas", "alerts"), [(1, ["PodKilledRepeatedly"]), (2, [])])
def test_a_descheduler_pages_only_if_it_leaves_no_pod_ready(replicas, alerts):
    lab = Scenario()
    _, owner = lab.deployment(desired=replicas)
    pods = [lab.pod(f"web-{number}", owner=owner) for number in range(replicas)]
    for number in range(8):
        lab.wait(2 * MINUTE)
        lab.delete(evict(lab, pods.pop(0)))
        pods.append(lab.pod(f"web-new-{number}", owner=owner))
    assert names(lab.ever()) == alerts


@pytest.mark.parametrize(("replicas", "alerts"), [(5, ["PreemptionStorm"]), (6, [])])
def test_preemptions_page_only_if_they_leave_a_workload_no_pod(replicas, alerts):
    lab = Scenario()
    _, owner = lab.deployment(desired=replicas)
    for pod in [lab.pod(f"web-{number}", owner=owner) for number in range(replicas)][:5]:
        lab.event(pod, "Preempted", "Preempted by jobs/urgent on node node-a", False)
    lab.wait(MINUTE)
    assert names(lab.ever()) == alerts


@pytest.mark.parametrize(("taint", "alerts"), [("ToBeDeletedByClusterAutoscaler", 0), ("other", 1)])
def test_the_agents_of_a_node_that_was_switched_off_for_good_are_not_missed(taint, alerts):
    lab = Scenario()
    lab.pod("driver-x", node="node-b", ready=False, owner=Reference("DaemonSet", "driver"))
    lab.node("node-b", ready=False, taints=(Taint(taint, "NoSchedule"),))
    lab.say(DaemonSet("driver", "shop", "uid-ds", LONG_AGO, desired=1, ready=0))
    lab.wait(HOUR)
    assert len(lab.ever("WorkloadUnavailable")) == alerts


def test_preemptions_from_before_the_detector_started_page_no_one():
    lab = Scenario()
    for number in range(6):
        lab.event(Reference("Pod", f"gone-{number}", "shop"), "Preempted", "Preempted by a/b on node node-a", False)
    lab.wait(MINUTE)
    assert names(lab.ever()) == []


def test_an_operators_pod_that_nothing_moves_is_held_for_good():
    lab = Scenario()
    drain(lab)
    held_machine(lab)
    assert minutes_until_paged(lab, "NodeDrainStuck") == 5


@pytest.mark.parametrize(("stops", "says"), [("node-b", "it was drained, and has not come back"), ("node-a", "")])
def test_a_node_that_is_drained_and_never_returns_is_one_incident_with_its_pods(stops, says):
    lab = Scenario()
    lab.node("node-c")
    lab.wait(HOUR)
    moved_off(lab, cordoned=True)
    lab.wait(3 * MINUTE)
    lab.node(stops, ready=False, cordoned=stops == "node-b")
    lab.wait(16 * MINUTE)
    assert names(lab.firing()) == ["NodeNotReady", "PodUnschedulable"]
    assert roots(lab) == sorted({"Node/node-b", f"Node/{stops}"})
    assert lab.finding("NodeNotReady").reason == says


@pytest.mark.parametrize(("was_moved", "root"), [(True, "Node/node-b"), (False, "Deployment/web")])
def test_a_page_after_a_node_was_drained_and_removed_names_it(was_moved, root):
    lab = Scenario()
    lab.wait(HOUR)
    if was_moved:
        removed_node(lab)
    else:
        lab.delete(lab.node("node-b", cordoned=True))
        unplaced(lab, owner=lab.deployment()[1])
    lab.wait(6 * MINUTE)
    assert roots(lab) == [root]
    assert ("drain" in lab.incidents()[0].summary) is was_moved


@pytest.mark.parametrize("becomes_ready", [True, False])
def test_a_rollout_past_its_deadline_has_time_to_start_when_its_wait_ends(becomes_ready):
    lab = Scenario()
    deployment, owner = lab.deployment()
    restoring = Container("restore-wait", "helper:1", "running", False, 0, lab.now, init=True)
    pod = lab.pod(owner=owner, phase="Pending", ready=False, containers=(restoring,))
    lab.wait(10 * MINUTE)
    late = lab.condition("Progressing", False, "ProgressDeadlineExceeded")
    lab.change(deployment, conditions=(*deployment.conditions, late))
    lab.wait(20 * MINUTE)
    lab.change(pod, phase="Running", containers=(Container("main", "app:1", "running", False, 0, lab.now),))
    lab.wait(MINUTE)
    if becomes_ready:
        lab.mend(pod)
        recover(lab, deployment)
    lab.wait(10 * MINUTE)
    assert bool(lab.ever("RolloutStalled")) is not becomes_ready
