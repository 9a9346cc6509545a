"""Removals of workloads that are no loss, each with a twin that is."""

import pytest

from detector.engine.evaluation.reads import settings_of
from detector.observations.facts import (
    Address,
    Backend,
    ContainerSpec,
    DaemonSet,
    Deployment,
    Endpoint,
    EndpointSlice,
    HorizontalPodAutoscaler,
    Namespace,
    PodTemplate,
    Reference,
    Service,
    Variable,
)
from detector.observations.facts.core import Applier, Tool
from tests.engine.rules.served import HTTP, Served, ingress, see_every_kind
from tests.engine.rules.test_removals import delete, scale
from tests.scenario import DAY, HOUR, MINUTE, Scenario

NAMES = ("cart", "mail", "pay", "search", "stock")


@pytest.fixture
def lab():
    lab = Scenario()
    see_every_kind(lab)
    lab.say(Namespace("shop", "", "uid-shop", lab.now - 400 * DAY))
    return lab


def app(lab, name, namespace="shop", age=40 * DAY, kind=Deployment, image=None, app=None, priority="", **fields):
    containers = (ContainerSpec("main", image or f"example.com/{name}:1", variables=fields.pop("variables", ())),)
    template = PodTemplate(containers, {"app": app or name}, priority_class=priority)
    usual = {"desired": 1, "ready": 1, "template": template, "conditions": (lab.condition("Available", True),)}
    return lab.say(kind(name, namespace, lab.uid(), lab.now - age, **usual | fields))


def apps(lab, **fields):
    """Returns five old workloads, each with a Service."""
    for name in NAMES:
        lab.say(Service(name, "shop", lab.uid(), lab.now - 40 * DAY, selector={"app": name}, ports=(HTTP,)))
    return [app(lab, name, **fields) for name in NAMES]


def serve(lab, name, owner):
    pod = lab.pod(f"{name}-pod", owner=owner, labels={"app": name})
    lab.say(EndpointSlice(f"{name}-x", "shop", f"uid-{name}-x", service=name, endpoints=(Endpoint(pod.name),)))


def pages(lab):
    lab.wait(10 * MINUTE)
    return len(lab.ever("WorkloadsRemoved"))


def call(lab, name, **fields):
    return app(lab, "front", variables=(Variable("URL", addresses=(Address(name, 80),)),), **fields)


NEEDS = {
    "an Ingress": lambda lab: ingress(lab, Backend("pay", 80)),
    "a client": lambda lab: call(lab, "pay"),
    "a load balancer": lambda lab: lab.say(Service("lb", "shop", "lb", type="LoadBalancer", selector={"app": "pay"})),
}


@pytest.mark.parametrize("by", ["kubectl", "a-tool-on-no-list"])
def test_scaling_to_zero_what_nobody_needs(lab, by):
    scale(lab, [*apps(lab), call(lab, "pay")], 0, by)
    assert pages(lab) == 0


@pytest.mark.parametrize("need", NEEDS)
def test_scaling_to_zero_what_is_needed_pages_whatever_the_tool_is_called(lab, need):
    NEEDS[need](lab)
    scale(lab, apps(lab), 0, "keda-autoscaler")
    assert pages(lab) == 1


def test_scaling_to_zero_in_a_critical_namespace():
    lab = Scenario(criticalNamespaces=["shop"])
    scale(lab, apps(lab), 0)
    assert pages(lab) == 1


@pytest.mark.parametrize(("name", "alerts"), [("coredns", 1), ("dashboard", 0)])
def test_one_system_workload_is_scaled_to_zero(lab, name, alerts):
    scale(lab, [app(lab, name, "kube-system")], 0)
    assert pages(lab) == alerts


@pytest.mark.parametrize(("minimum", "alerts"), [(0, 0), (1, 1)])
def test_an_autoscaler_that_may_go_to_zero(lab, minimum, alerts):
    NEEDS["an Ingress"](lab)
    for name in NAMES:
        lab.say(HorizontalPodAutoscaler(name, "shop", lab.uid(), target=Reference("Deployment", name), minimum=minimum))
    scale(lab, apps(lab), 0)
    assert pages(lab) == alerts


def test_canaries_go_back_to_zero(lab):
    NEEDS["an Ingress"](lab)
    canaries = apps(lab, desired=0, ready=0)
    scale(lab, canaries, 1)
    lab.wait(10 * MINUTE)
    scale(lab, canaries, 0)
    assert pages(lab) == 0


@pytest.mark.parametrize(("at_zero", "alerts"), [(10 * HOUR, 1), (10 * MINUTE, 2)])
def test_a_night_s_rest_is_news_once_and_a_repeated_mistake_each_time(lab, at_zero, alerts):
    NEEDS["an Ingress"](lab)
    deployments = apps(lab)
    scale(lab, deployments, 0)
    lab.wait(at_zero)
    scale(lab, deployments, 1)
    lab.wait(3 * HOUR)
    scale(lab, deployments, 0)
    assert pages(lab) == alerts


@pytest.mark.parametrize("remove", [delete, lambda lab, deployments: scale(lab, deployments, 0)])
@pytest.mark.parametrize(("kind", "alerts"), [("Rollout", 0), ("Deployment", 1)])
def test_others_serve_their_services_now(lab, remove, kind, alerts):
    NEEDS["an Ingress"](lab)
    deployments = apps(lab)
    for name in NAMES:
        serve(lab, name, Reference(kind, name))
    remove(lab, deployments)
    assert pages(lab) == alerts


@pytest.mark.parametrize(("pause", "alerts"), [(0, 1), (30, 1), (30 * MINUTE, 0)])
def test_workloads_are_stopped_and_then_deleted(lab, pause, alerts):
    stopped = [lab.change(each, desired=0, ready=0) for each in apps(lab)]
    lab.wait(pause)
    delete(lab, stopped)
    assert pages(lab) == alerts


@pytest.mark.parametrize(
    ("successor", "alerts"),
    [
        ({"name": "operator-v2", "image": "example.com/operator:2"}, 0),
        ({"name": "operator-v2", "app": "operator"}, 0),
        ({"name": "operator", "namespace": "operators"}, 0),
        ({"name": "operator-v2", "app": "operator", "desired": 0}, 1),
        ({"name": "operator-v2", "app": "operator", "age": 2 * DAY}, 1),
        ({"name": "another"}, 1),
    ],
)
def test_a_system_workload_is_renamed_or_moved(lab, successor, alerts):
    old = app(lab, "operator", "kube-system")
    app(lab, **{"namespace": "kube-system", "age": 0} | successor)
    lab.wait(MINUTE)
    lab.delete(old)
    assert pages(lab) == alerts


def test_a_new_preview_replaces_nothing(lab):
    for name in NAMES:
        app(lab, name, "pr-1", age=0)
    delete(lab, apps(lab))
    assert pages(lab) == 1


def test_one_network_plugin_takes_over_from_another(lab):
    app(lab, "cilium", "kube-system", age=0, kind=DaemonSet)
    lab.delete(app(lab, "aws-node", "kube-system", kind=DaemonSet))
    assert pages(lab) == 0


def test_one_new_workload_replaces_only_one_of_those_with_its_image(lab):
    old = [app(lab, f"worker-{number}", image="example.com/monolith:1") for number in range(6)]
    app(lab, "worker-new", age=0, image="example.com/monolith:2")
    delete(lab, old)
    assert pages(lab) == 1
    assert len(lab.finding("WorkloadsRemoved").objects) == 5


FLUX = {"kustomize.toolkit.fluxcd.io/name": "all", "kustomize.toolkit.fluxcd.io/namespace": "flux-system"}


@pytest.mark.parametrize(
    ("fields", "alerts"),
    [
        ({"applier": Applier(Tool.OPERATOR)}, 0),  # an owner that is not its controller
        ({"labels": {"lb.example.com/svcname": "mqtt", "lb.example.com/svcnamespace": "shop"}}, 0),
        ({"labels": {"example.com/parent": "mqtt", "example.com/parent-ns": "shop"}}, 0),
        ({"labels": {"name": "proxy", "namespace": "kube-system"}}, 1),
        ({"labels": FLUX, "applier": Applier(Tool.FLUX, "all", "flux-system")}, 1),
    ],
)
def test_a_system_workload_that_was_made_for_another_object(lab, fields, alerts):
    lab.delete(app(lab, "proxy", "kube-system", kind=DaemonSet, **fields))
    assert pages(lab) == alerts


@pytest.mark.parametrize(
    ("name", "fields", "alerts"),
    [
        ("dashboard", {}, 0),
        ("autoscaler", {"priority": "system-cluster-critical"}, 1),
        ("dashboard", {"annotations": {"event-detector/critical": "true"}}, 1),
        ("driver", {"kind": DaemonSet}, 1),
        ("coredns", {}, 1),
    ],
)
def test_a_chart_is_uninstalled_from_kube_system(lab, name, fields, alerts):
    lab.delete(app(lab, name, "kube-system", applier=Applier(Tool.HELM, name, "kube-system"), **fields))
    assert pages(lab) == alerts


@pytest.mark.parametrize(
    ("pause", "releases", "alerts"),
    [(MINUTE, (None, None, None), 0), (MINUTE, "abc", 0), (MINUTE, "aaa", 1), (5, "abc", 1)],
)
def test_clean_ups_add_up_only_if_they_are_related(lab, pause, releases, alerts):
    for namespace, release in zip(("wiki", "demo", "crm"), releases, strict=True):
        applier = release and Applier(Tool.ARGO_CD, release)
        delete(lab, [app(lab, name, namespace, applier=applier) for name in ("web", "db")])
        lab.wait(pause)
    assert pages(lab) == alerts


@pytest.mark.parametrize(
    ("age", "cluster_s_age", "alerts"), [(7 * DAY, 90 * DAY, 0), (7 * DAY, 8 * DAY, 1), (40 * DAY, 400 * DAY, 1)]
)
def test_namespaces_are_deleted_whole(lab, age, cluster_s_age, alerts):
    lab.say(Namespace("kube-system", "", lab.uid(), lab.now - cluster_s_age))
    for name in ("pr-1", "pr-2", "pr-3"):
        namespace = lab.change(lab.say(Namespace(name, "", lab.uid(), lab.now - age)), deleting=lab.now)
        delete(lab, [*(app(lab, each, name, age) for each in ("web", "db")), namespace])
    assert pages(lab) == alerts


def test_a_namespace_is_marked_critical_after_it_has_lost_a_workload(lab):
    namespace = lab.say(Namespace("bank", "", lab.uid(), lab.now - 400 * DAY))
    lab.delete(app(lab, "ledger", "bank"))
    lab.wait(5 * MINUTE)
    assert not lab.firing()
    lab.change(namespace, annotations={"event-detector/critical": "true"})
    lab.wait(MINUTE)
    assert len(lab.firing("WorkloadsRemoved")) == 1


def test_the_rule_stops_following_the_marks_of_a_workload_that_has_long_gone(lab):
    dependency = settings_of("Deployment/shop/ledger").encode()
    lab.delete(app(lab, "ledger"))
    lab.wait(MINUTE)
    assert dependency in b"".join(lab.engine.checkpoint(whole=True))
    lab.wait(2 * HOUR)
    assert dependency not in b"".join(lab.engine.checkpoint(whole=True))


def test_the_alert_on_a_workload_that_was_marked_critical_outlasts_the_memory_of_its_mark(lab):
    lab.delete(app(lab, "ledger", annotations={"event-detector/critical": "true"}))
    lab.wait(10 * MINUTE)
    lab.delete(app(lab, "unrelated"))
    lab.wait(20 * MINUTE)
    assert len(lab.firing("WorkloadsRemoved")) == 1


@pytest.mark.parametrize(("has_an_ingress", "alerts"), [(True, 1), (False, 0)])
def test_one_workload_is_deleted_from_behind_its_service(lab, has_an_ingress, alerts):
    web = Served(lab)
    if has_an_ingress:
        ingress(lab)
    lab.delete(web.deployment)
    web.stop_pods()
    lab.wait(10 * MINUTE)
    assert len(lab.firing("ServiceWithoutEndpoints")) == len(lab.ever()) == alerts
