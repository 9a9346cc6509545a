"""Releases beyond one Deployment: their Services, a stuck StatefulSet, a Rollout, and all of a Helm release."""

import pytest

from detector.errors import DetectorError
from detector.observations.facts import (
    Container,
    ControllerRevision,
    CustomResource,
    Endpoint,
    EndpointSlice,
    Listed,
    Port,
    Probe,
    Reference,
    ReplicaSet,
    Service,
    ServicePort,
    StatefulSet,
)
from detector.observations.facts.core import Applier, Tool
from detector.observations.health import Health, State
from detector.verification.rollouts import ROLLOUT
from tests.scenario import LONG_AGO, MINUTE
from tests.verification.release import Release
from tests.verification.test_verdicts import REFUSED, assert_fails, assert_passes, unschedulable

HELM = Applier(Tool.HELM, "shop", "shop")


def verdict(release, seconds=90):
    """Returns the first failure, or else the states once none is waiting."""
    for _ in range(seconds):
        release.wait(1)
        standings = release.standings()
        if failed := [each for each in standings if each.state == "failed"]:
            return failed[0].subject.name, failed[0].reason
        if all(each.state == "ready" for each in standings):
            return "passed"
    return "timeout"


def with_service(selector, targets, name="web", **fields):
    release = Release()
    main = Container("main", "app:2", "running", True, 0, release.now, ports=(Port(8080, "http"),))
    pod = release.new_pod(labels={"app": "web", "role": "leader"}, containers=(main,))
    release.complete()
    for kind in ("Service", "EndpointSlice"):
        release.say(Listed(kind, release.now))
    ports = tuple(ServicePort(80 + number, target, f"p{number}") for number, target in enumerate(targets))
    release.say(Service(name, "shop", "uid-s", release.now, selector=selector, ports=ports, **fields))
    endpoints = (Endpoint(pod.name),) if selector.items() <= pod.labels.items() else ()
    resolved = tuple(Port(8080, port.name) for port in ports if port.target != "htp")
    release.say(EndpointSlice(f"{name}-x", "shop", "uid-e", service=name, ports=resolved, endpoints=endpoints))
    return release


@pytest.mark.parametrize(
    ("selector", "targets", "expected"),
    [
        ({"app": "web"}, [8080], "passed"),
        ({"app": "web"}, ["http", 9090], "passed"),
        ({"app": "web", "role": "follower"}, [8080], "passed"),
        ({"app": "wbe"}, [8080], ("web", "ServiceWithoutEndpoints")),
        ({"app": "web", "tier": "front"}, [8080], ("web", "ServiceWithoutEndpoints")),
        ({"app": "web"}, ["htp"], ("web", "ServiceWithoutEndpoints")),
        ({"app": "web"}, [8081], ("web", "ServicePortMismatch")),
    ],
)
def test_a_service_must_reach_the_pods(selector, targets, expected):
    assert verdict(with_service(selector, targets)) == expected


@pytest.mark.parametrize(("applier", "expected"), [(HELM, ("front", "ServiceWithoutEndpoints")), (None, "passed")])
def test_a_helm_release_is_verified_with_its_own_services_only(applier, expected):
    release = with_service({"app": "wbe"}, [8080], "front", applier=applier)
    release.change(release.web, applier=HELM)
    release.verify((), release="shop")
    assert verdict(release) == expected


def test_a_release_that_is_not_there_is_an_error():
    release = Release()
    release.verify((), release="shop")
    with pytest.raises(DetectorError, match="no workload in namespace shop is of Helm release shop"):
        release.standings()


def test_a_pod_that_has_preempted_another_is_about_to_get_its_node():
    release = Release()
    release.terminate(release.pod("batch", "other"), grace=30)
    pod = unschedulable(release, nominated_node="node-a")
    assert release.watch(40)[0].state == "waiting"
    assert_passes(release, pod)


def test_a_scheduler_that_starts_a_machine_for_each_pod_gets_time_but_not_for_ever():
    release = Release()
    release.new_pod(node="", phase="Pending", ready=False, containers=(), scheduler="serverless")
    assert assert_fails(release, "PodUnschedulable", within=4 * MINUTE)[1] >= 179


def test_a_start_may_take_as_long_as_the_liveness_probe_allows():
    release = Release([Probe("readiness", "http", 8080), Probe("liveness", "http", 8080, initial_delay=120)])
    pod = release.unready_pod()
    fail = {"every": 10, "do": lambda: release.event(pod, "Unhealthy", REFUSED, container="main")}
    assert assert_fails(release, "ProbeFailing", within=4 * MINUTE, **fail)[1] >= 150


def test_a_stateful_set_that_waits_for_a_broken_old_pod_says_so():
    release = Release()
    owner = Reference("StatefulSet", "db")
    release.say(StatefulSet("db", "shop", "uid-db", LONG_AGO, desired=1, current=1, ready=0, updated=0))
    release.say(ControllerRevision("db-new", "shop", created=release.now, owner=owner, revision=3))
    release.pod("db-0", owner=owner, labels={"controller-revision-hash": "db-old"}, **release.crashed(5))
    release.verify([("StatefulSet", "db")])
    standing, seconds = assert_fails(release, "Stuck", within=30)
    assert seconds >= 20
    assert "until db-0, of an earlier revision, is ready or has been deleted" in standing.summary
    assert "crash looping" in standing.cause


def canary(release, **fields):
    usual = {"of": "Rollout", "group": "argoproj.io", "desired": 1, "pod_hash": "new"}
    release.say(CustomResource("api", "shop", "uid-api", LONG_AGO, **usual | fields))


def rollout():
    release = Release()
    canary(release)
    release.say(Listed(ROLLOUT, release.now - 1))
    for hash in ("old", "new"):
        owner = Reference("Rollout", "api", group="argoproj.io")
        release.say(ReplicaSet(f"api-{hash}", "shop", release.uid(), LONG_AGO, owner=owner, desired=1))
    release.pod("api-old-a", owner=Reference("ReplicaSet", "api-old"), **release.crashed(5))
    release.verify([(ROLLOUT, "api")])
    return release, release.pod("api-new-a", owner=Reference("ReplicaSet", "api-new"))


def test_a_rollout_passes_once_it_is_promoted():
    release, _ = rollout()
    assert verdict(release, 30) == "timeout"
    canary(release, is_promoted=True)
    assert verdict(release) == "passed"


def test_a_rollout_fails_with_its_new_pods_or_when_it_is_aborted():
    release, pod = rollout()
    release.change(pod, **release.crashed(2))
    assert verdict(release) == ("api", "PodCrashLooping")
    release, _ = rollout()
    canary(release, health=Health(State.FAILING, "phase Degraded", message="metric error-rate failed"))
    assert "metric error-rate failed" in assert_fails(release, "ResourceNotReady", within=2)[0].summary
