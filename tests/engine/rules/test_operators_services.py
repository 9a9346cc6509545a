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
from detector.observations.kubernetes.custom import custom_resource
from tests.scenario import LONG_AGO, MINUTE, START, Scenario

DATABASE = Reference("Database", "db", group="example.com")


def serve(lab, *pods):
    lab.say(EndpointSlice("db-x", "shop", "uid-e", service="db", endpoints=tuple(Endpoint(pod.name) for pod in pods)))
    lab.wait(MINUTE)


def members(lab, owner):
    """Returns the Service, which selects the second of two pods, and the pods."""
    lab.say(Listed("Service", START))
    lab.say(Listed("EndpointSlice", START))
    service = lab.say(Service("db", "shop", "uid-s", LONG_AGO, selector={"role": "b"}, ports=(ServicePort(80, 80),)))
    pods = [lab.pod(f"db-{role}", owner=owner, labels={"role": role}) for role in "ab"]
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
