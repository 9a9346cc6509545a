"""Services whose pods an operator owns, or picks by a role."""

import pytest

from detector.observations.facts import (
    Backend,
    CustomResource,
    Endpoint,
    EndpointSlice,
    Ingress,
    Listed,
    PodTemplate,
    Reference,
    ReplicaSet,
    Service,
    ServicePort,
    StatefulSet,
)
from detector.observations.health import Health, State
from detector.observations.kubernetes.custom import custom_resource
from tests.engine.incidents.faults import crashing, roots
from tests.scenario import HOUR, LONG_AGO, MINUTE, START, Scenario

DATABASE = Reference("Database", "db", group="example.com")


def serve(lab, *pods):
    lab.say(EndpointSlice("db-x", "shop", "uid-e", service="db", endpoints=tuple(Endpoint(pod.name) for pod in pods)))
    lab.wait(MINUTE)


def members(lab, owner, role="b"):
    """Returns the Service, which selects the second of two pods, and the pods."""
    lab.say(Listed("Service", START))
    lab.say(Listed("EndpointSlice", START))
    service = lab.say(Service("db", "shop", "uid-s", LONG_AGO, selector={"role": role}, ports=(ServicePort(80, 80),)))
    pods = [lab.pod(f"db-{name}", owner=owner, labels={"role": each}) for name, each in (("a", "a"), ("b", role))]
    serve(lab, pods[1])
    return service, pods


def database(lab, desired):
    lab.say(CustomResource("db", "shop", "uid-db", LONG_AGO, of="Database", group="example.com", desired=desired))


def stateful_set(lab, desired):
    lab.say(StatefulSet("db", "shop", "uid-db", LONG_AGO, desired=desired, ready=desired))


def lose(lab, *pods):
    for pod in pods:
        lab.delete(pod)
    serve(lab)
    lab.wait(10 * MINUTE)
    return [alert.annotations["summary"] for alert in lab.ever("ServiceWithoutEndpoints")]


@pytest.mark.parametrize("is_followed", [True, False])
@pytest.mark.parametrize(("first_lost", "says"), [(0, "has no pod"), (1, "that served it is gone")])
def test_an_operators_pods_vanish(is_followed, first_lost, says):
    lab = Scenario()
    if is_followed:
        database(lab, 2)
    _, pods = members(lab, DATABASE)
    (summary,) = lose(lab, *pods[first_lost:])
    assert says in summary


@pytest.mark.parametrize(("scale", "owner"), [(database, DATABASE), (stateful_set, Reference("StatefulSet", "db"))])
@pytest.mark.parametrize(("is_used", "alerts"), [(False, 0), (True, 1)])
def test_a_role_that_is_scaled_away_matters_only_if_something_uses_it(scale, owner, is_used, alerts):
    lab = Scenario()
    scale(lab, 2)
    _, pods = members(lab, owner)
    if is_used:
        lab.say(Ingress("db", "shop", "uid-i", LONG_AGO, backends=(Backend("db", 80),)))
    scale(lab, 1)
    assert len(lose(lab, pods[1])) == alerts


def test_a_scale_in_does_not_excuse_a_selector_that_was_edited():
    lab = Scenario()
    stateful_set(lab, 3)
    service, _ = members(lab, Reference("StatefulSet", "db"))
    stateful_set(lab, 2)
    lab.wait(MINUTE)
    lab.change(service, selector={"role": "c"})
    (summary,) = lose(lab)
    assert "selector role=c" in summary


def test_a_database_is_put_to_sleep():
    lab = Scenario()
    database(lab, 2)
    _, pods = members(lab, DATABASE)
    database(lab, 0)
    assert lose(lab, *pods) == []


def test_a_rollout_that_has_lost_every_pod_is_not_taken_for_the_deployment_that_it_replaced():
    lab = Scenario()
    lab.deployment("db", desired=0, ready=0, template=PodTemplate(labels={"role": "b"}))
    lab.say(ReplicaSet("db-1", "shop", "uid-rs", LONG_AGO, owner=Reference("Rollout", "db", group="a.io"), desired=2))
    _, pods = members(lab, Reference("ReplicaSet", "db-1"))
    (summary,) = lose(lab, *pods)
    assert "Rollout shop/db has no pod" in summary


@pytest.mark.parametrize(
    ("spec", "annotations", "desired"),
    [
        ({"instances": 3}, {}, 3),
        ({"pods": [{}, {}]}, {}, 2),
        ({"size": "10Gi"}, {}, None),
        ({"replicas": 3, "shutdown": True}, {}, 0),
        ({"instances": 3}, {"example.com/hibernation": "on"}, 0),
        ({"instances": 3}, {"example.com/hibernation": "off"}, 3),
    ],
)
def test_how_many_pods_a_resource_asks_for(spec, annotations, desired):
    content = {"metadata": {"name": "db", "annotations": annotations}, "spec": spec}
    assert custom_resource("Database", "example.com", content).desired == desired


@pytest.mark.parametrize(
    ("failing", "expected"), [(1, ["Database/db"]), (0, ["Database/db", "Service/db"])], ids=["its own", "another"]
)
def test_a_service_for_one_role_is_in_the_incident_of_its_failing_pod(failing, expected):
    lab = Scenario()
    database(lab, 3)
    _, pods = members(lab, DATABASE)
    lab.pod("db-c", owner=DATABASE)
    lab.wait(2 * HOUR)
    lab.change(pods[failing], ready=False, ready_changed=lab.now, containers=(crashing(lab),))
    serve(lab)
    lab.wait(10 * MINUTE)
    assert roots(lab) == expected


@pytest.mark.parametrize(("minutes_apart", "expected"), [(0, ["Database/db"]), (60, ["Database/db", "Service/db"])])
def test_a_service_whose_role_no_pod_has_is_in_the_incident_of_its_operators_resource(minutes_apart, expected):
    lab = Scenario()
    database(lab, 2)
    _, pods = members(lab, DATABASE)
    lab.wait(2 * HOUR)
    health = Health(State.FAILING, "Ready=False", since=lab.now)
    lab.say(CustomResource("db", "shop", "uid-db", LONG_AGO, of="Database", group="example.com", health=health))
    lab.wait(minutes_apart * MINUTE)
    lab.change(pods[1], labels={})
    assert lose(lab)
    assert roots(lab) == expected


@pytest.mark.parametrize("keeps_its_label", [True, False])
@pytest.mark.parametrize(
    ("role", "is_used", "other_serves", "waits"),
    [
        ("replica", False, True, True),
        ("replica", True, True, False),
        ("replica", False, False, False),
        ("primary", False, True, False),
    ],
)
def test_only_an_unused_service_of_standbys_waits_for_a_reboot(role, is_used, other_serves, waits, keeps_its_label):
    lab = Scenario()
    database(lab, 2)
    _, (other, pod) = members(lab, DATABASE, role)
    if is_used:
        lab.say(Ingress("db", "shop", "uid-i", LONG_AGO, backends=(Backend("db", 80),)))
    lab.change(other, node="node-b", ready=other_serves)
    lab.node("node-a", cordoned=True)
    lab.delete(lab.terminate(pod))
    refused = lab.condition("PodScheduled", False, "Unschedulable", "0/2 nodes are available")
    waiting = {"node": "", "phase": "Pending", "ready": False, "containers": (), "unscheduled": refused}
    lab.pod(pod.name, owner=DATABASE, labels=pod.labels if keeps_its_label else {}, **waiting)
    assert bool(lose(lab)) is not waits
    lab.wait(7 * MINUTE)
    assert lab.firing("ServiceWithoutEndpoints")
