"""Faults and harmless twins of the rules and hints on Services, and on what sends traffic to them."""

import pytest
from msgspec.structs import replace

from detector.engine.engine import Engine
from detector.observations.facts import (
    Address,
    Backend,
    CustomResource,
    Heartbeat,
    Route,
    Service,
    ServicePort,
    Variable,
)
from detector.observations.health import Health, State
from tests.engine.rules.served import HTTP, Served, hints, ingress, see_every_kind
from tests.engine.rules.stories import fires, quiet
from tests.scenario import DAY, HOUR, LONG_AGO, MINUTE, Scenario, names, settings_of


@fires(
    "ServiceWithoutEndpoints", 120, reason="selector app=wbe matches no pod; those of Deployment shop/web have app=web"
)
def test_selector_is_mistyped(lab):
    web = Served(lab)
    lab.wait(HOUR)
    web.edit(selector={"app": "wbe"})
    yield
    web.edit(selector={"app": "web"})


def test_the_cause_is_kept_while_the_endpoints_catch_up():
    lab = Scenario()
    web = Served(lab)
    web.edit(selector={"app": "wbe"})
    lab.wait(5 * MINUTE)
    lab.change(web.service, selector={"app": "web"})
    lab.wait(5)
    assert "selector" in lab.finding("ServiceWithoutEndpoints").reason
    lab.wait(MINUTE)
    assert "are ready, but are not listed" in lab.finding("ServiceWithoutEndpoints").reason


@fires("ServiceWithoutEndpoints", 119, reason="does not match the pods of Deployment shop/web")
def test_selector_never_matched_the_workload_of_its_name(lab):
    web = Served(lab, selector={"app": "web", "tier": "front"})
    yield
    web.edit(selector={"app": "web"})


@fires("ServiceWithoutEndpoints", 120, problem="port 80", reason="its pods have no port named htp")
def test_port_name_is_mistyped(lab):
    web = Served(lab, ports=(ServicePort(80, "web", "http"),))
    web.edit(ports=(ServicePort(80, "htp", "http"),))
    yield
    web.edit(ports=(HTTP,))


@fires("ServiceWithoutEndpoints", 120, reason="none of its 2 pods is ready")
def test_pods_stop_being_ready_though_they_are_published(lab):
    web = Served(lab, publishes_not_ready=True)
    web.set_ready(False)
    yield
    web.set_ready(True)


@fires("ServiceWithoutEndpoints", 120, reason="Deployment shop/web has no pod")
def test_pods_are_not_replaced(lab):
    web = Served(lab)
    web.stop_pods()
    yield
    web.scale(0)


@fires("ServiceWithoutEndpoints", 120, reason="its selector app=api matches no pod")
def test_an_ingress_starts_to_use_an_empty_service(lab):
    see_every_kind(lab)
    lab.say(Service("web", "shop", "uid", LONG_AGO, selector={"app": "api"}, ports=(HTTP,)))
    lab.wait(HOUR)
    assert hints(lab, "ServiceWithoutEndpoints")
    front = ingress(lab)
    yield
    lab.delete(front)


@quiet("ServiceWithoutEndpoints")
def test_no_selector_or_external_name(lab):
    Served(lab, selector={})
    Served(lab, "mail", type="ExternalName", selector={"app": "none"})
    ingress(lab, Backend("web", 80), Backend("mail", 25))


@quiet("ServiceWithoutEndpoints")
def test_scaled_to_zero_behind_an_ingress(lab):
    web = Served(lab)
    ingress(lab)
    web.scale(0)
    lab.wait(HOUR)
    ((key, hint),) = hints(lab, "ServiceWithoutEndpoints").items()
    assert (key, hint.reason) == ("Service/shop/web", "Deployment shop/web is scaled to zero")
    web.deployment = lab.change(web.deployment, desired=2)
    lab.wait(MINUTE)
    web.start_pods()


@quiet("ServiceWithoutEndpoints")
def test_workload_is_removed(lab):
    web = Served(lab)
    lab.delete(web.deployment)
    web.stop_pods()


@quiet("ServiceWithoutEndpoints")
def test_short_recreate_gaps(lab):
    web = Served(lab)
    for _ in range(3):
        web.stop_pods()
        lab.wait(100)
        web.start_pods()


@quiet("ServiceWithoutEndpoints")
def test_a_port_that_was_always_switched_off(lab):
    Served(lab, ports=(HTTP, ServicePort(9090, "metrics", "metrics")))
    ingress(lab)


@quiet("ServiceWithoutEndpoints")
def test_endpoints_are_out_of_sight(lab):
    web = Served(lab)
    web.edit(selector={"app": "wbe"})
    for _ in range(20):
        lab.say(Heartbeat(unseen_optional={"EndpointSlice": "forbidden"}))
        lab.now += 30
    web.edit(selector={"app": "web"})


@fires("IngressBackendMissing", 120, problem="Service shop/web, which does not exist", suspects=["Service/shop/web"])
def test_backend_is_deleted(lab):
    web = Served(lab)
    ingress(lab)
    lab.wait(HOUR)
    lab.delete(web.service)
    yield
    lab.change(web.service, uid="another")


@fires(
    "IngressBackendMissing",
    120,
    problem="port 8080 of Service shop/web, which has only 80 (http)",
    suspects=["Service/shop/web"],
)
def test_ingress_names_the_target_port(lab):
    Served(lab)
    ingress(lab, Backend("web", 8080))
    yield
    ingress(lab, Backend("web", "http"))


def test_an_http_route_with_no_backend_is_one_alert():
    lab = Scenario()
    Served(lab)
    fields = {"of": "HTTPRoute", "group": "gateway.networking.k8s.io", "health": Health(State.FAILING)}
    ingress(lab, Backend("web", 80, "elsewhere"), kind=CustomResource, **fields)
    lab.wait(HOUR)
    assert names(lab.ever()) == ["IngressBackendMissing"]


@quiet("IngressBackendMissing")
def test_a_route_names_a_target_port(lab):
    Served(lab)
    Served(lab, "api", ports=(ServicePort(80, "web"),))
    backends = Backend("web", 8080), Backend("web", "http"), Backend("api", "web"), Backend("api", 8080)
    ingress(lab, *backends, kind=Route)


@quiet("IngressBackendMissing")
def test_the_default_backend_that_old_kubectl_prints(lab):
    Served(lab)
    ingress(lab, Backend("default-http-backend", 80, default=True), partial=True)


@quiet("IngressBackendMissing", events_only=True)
def test_no_list_covers_the_backend(lab):
    ingress(lab)


def load_balancer(lab, **fields):
    return lab.say(Service("edge", "shop", "uid-edge", lab.now, type="LoadBalancer", selector={}, **fields))


@fires("LoadBalancerPending", 600, problem="has no load balancer address", gist="could not find any suitable subnets")
def test_provider_refuses(lab):
    service = load_balancer(lab, has_address=False)
    error = "Error syncing load balancer: failed to ensure load balancer: could not find any suitable subnets"
    yield lambda: lab.event(service, "SyncLoadBalancerFailed", error)
    lab.change(service, has_address=True)


@quiet("LoadBalancerPending")
def test_an_old_service_becomes_a_load_balancer(lab):
    web = Served(lab)
    web.edit(type="LoadBalancer", has_address=False)
    lab.wait(9 * MINUTE)
    web.edit(has_address=True)


@pytest.mark.parametrize(
    ("has_address", "is_seen", "expected"),
    [
        (False, True, "LoadBalancerPending"),
        (True, True, "WarningEventRepeating"),
        (False, False, "WarningEventRepeating"),
    ],
)
def test_a_failing_sync_is_reported_once(has_address, is_seen, expected):
    lab = Scenario()
    service = Service("edge", "shop", "uid-edge")
    if is_seen:
        see_every_kind(lab)
        load_balancer(lab, has_address=has_address)
    lab.wait(20 * MINUTE, 20, lambda: lab.event(service, "SyncLoadBalancerFailed", "no subnets"))
    assert names(lab.ever()) == [expected]


@fires("ServicePortMismatch", 120, reason="it sends port 80 to 8008, but its pods declare 8080")
def test_target_port_is_edited(lab):
    web = Served(lab)
    web.edit(ports=(ServicePort(80, 8008),))
    yield
    web.edit(ports=(HTTP,))


@fires("ServicePortMismatch", 120, reason="it sends UDP to port 8080, which is TCP")
def test_protocol_is_edited_and_left_for_a_day(lab):
    web = Served(lab)
    web.edit(ports=(ServicePort(80, 8080, protocol="UDP"),))
    yield
    lab.wait(DAY)
    assert hints(lab, "ServicePortMismatch")


@quiet("ServicePortMismatch")
def test_a_port_that_was_never_declared(lab):
    Served(lab, ports=(ServicePort(80, 3000),))
    silent = Served(lab, "api", declared=())
    silent.edit(ports=(ServicePort(80, 3000),))
    assert list(hints(lab, "ServicePortMismatch")) == ["Service/shop/web"]


def calling(host, port=80, name="API_ADDR"):
    return Variable(name, addresses=(Address(host, port),))


@fires(
    "DependencyMissing",
    120,
    reason="API_ADDR has paymnets:80, but Service shop/paymnets does not exist; Service payments does",
    suspects=["Service/shop/paymnets"],
)
def test_an_address_is_mistyped(lab):
    Served(lab, "payments")
    optional = calling("assistant", name="ASSISTANT_ADDR")
    web = Served(lab, variables=(optional, calling("payments")))
    web.set_variables(optional, calling("paymnets"))
    yield
    web.set_variables(optional, calling("payments"))


@fires("DependencyMissing", 120, reason="Service bank/payments has only port 8443", suspects=["Service/bank/payments"])
def test_a_called_port_is_edited_away_and_left_for_a_day(lab):
    payments = Served(lab, "payments", "bank")
    Served(lab, variables=(calling("payments.bank.svc.cluster.local"),))
    payments.edit(ports=(ServicePort(8443, 8080),))
    yield
    lab.wait(DAY)
    assert hints(lab, "DependencyMissing")


def set_command(lab, web, digest, *addresses):
    template = web.deployment.template
    container = replace(template.containers[0], command=digest, addresses=addresses)
    lab.change(web.deployment, template=replace(template, containers=(container,)))
    lab.wait(1)


@fires("DependencyMissing", 120, reason="the command of container main has bd:5432", suspects=["Service/shop/bd"])
def test_an_argument_is_mistyped(lab):
    web = Served(lab)
    set_command(lab, web, 1)
    set_command(lab, web, 2, Address("bd", 5432))
    yield
    set_command(lab, web, 1)


@quiet("DependencyMissing")
def test_a_newer_watcher_finds_an_address_in_an_old_command(lab):
    web = Served(lab)
    set_command(lab, web, 1)
    set_command(lab, web, 1, Address("bd", 5432))


@quiet("DependencyMissing")
def test_addresses_that_may_be_elsewhere(lab):
    Served(lab, "db", headless=True)
    web = Served(lab)
    hosts = ("example.com", "api.example.com", "localhost", "192.0.2.1", "::1", "node-a", "a.b.svc.clusterset.local")
    web.set_variables(*map(calling, hosts), calling("db-0.db", 5432))
    lab.wait(1)
    assert not hints(lab, "DependencyMissing")


@quiet("DependencyMissing")
def test_what_no_edit_broke_is_a_hint_and_a_near_miss_comes_first(lab):
    Served(lab, "redis-cart")
    retired = Served(lab, "search")
    Served(lab, variables=(calling("assistant"), calling("search"), calling("redis-cart-old")))
    lab.delete(retired.service)
    lab.wait(1)
    (hint,) = hints(lab, "DependencyMissing").values()
    assert [suspect.key for suspect in hint.suspects] == ["Service/shop/redis-cart-old"]
    assert hint.reason.endswith("does not exist; Service redis-cart does")


def test_what_served_it_is_remembered_across_a_restart():
    lab = Scenario()
    web = Served(lab, selector={"app": "web"})
    lab.engine = Engine("lab", settings_of(), list(lab.engine.checkpoint(whole=True)))
    web.set_ready(False)
    lab.wait(3 * MINUTE)
    assert lab.firing("ServiceWithoutEndpoints")
