"""Faults and harmless twins of the rules on the API server, what extends it, and the controllers' leaders."""

from detector.observations.facts import (
    APIServerHealth,
    APIService,
    Heartbeat,
    Lease,
    MutatingWebhookConfiguration,
    Reference,
    Webhook,
)
from tests.engine.rules.served import Served, see_every_kind
from tests.engine.rules.stories import fires, quiet
from tests.scenario import DAY, HOUR, LONG_AGO, MINUTE, Scenario, names


def webhook(lab, **fields):
    usual = {"service": Reference("Service", "web", "shop"), "port": 80, "fail_closed": True, "resources": ("pods",)}
    hooks = (Webhook("policy.example.com", **usual | fields),)
    return lab.say(MutatingWebhookConfiguration("policy", "", "uid-policy", LONG_AGO, webhooks=hooks))


@fires(
    "AdmissionWebhookUnavailable", 120, "critical", reason="fails closed, and Service shop/web has no ready endpoint"
)
def test_webhook_is_scaled_to_zero(lab):
    web = Served(lab)
    webhook(lab)
    lab.wait(HOUR)
    web.scale(0)
    yield
    web.scale(2)


@fires("AdmissionWebhookUnavailable", 120, "critical", reason="Service shop/web does not exist")
def test_webhook_is_left_behind(lab):
    see_every_kind(lab)
    left = webhook(lab)
    yield
    lab.delete(left)


@fires("AdmissionWebhookUnavailable", 120, "critical", reason="Service shop/web has no port 443")
def test_webhook_calls_the_wrong_port(lab):
    Served(lab)
    webhook(lab, port=443)
    yield
    webhook(lab)


@quiet("AdmissionWebhookUnavailable")
def test_webhooks_that_refuse_nothing(lab):
    see_every_kind(lab)
    for fields in ({"fail_closed": False}, {"resources": ()}, {"service": None}):
        webhook(lab, **fields)
        lab.wait(5 * MINUTE)


@quiet("AdmissionWebhookUnavailable", events_only=True)
def test_no_list_covers_the_webhook_s_service(lab):
    webhook(lab)


def metrics_api(lab, available):
    conditions = (lab.condition("Available", available, "Passed" if available else "MissingEndpoints"),)
    service = Reference("Service", "metrics-server", "kube-system")
    return lab.say(APIService("v1beta1.metrics.k8s.io", "", "uid", LONG_AGO, conditions=conditions, service=service))


@fires("APIServiceUnavailable", 300, reason="Service kube-system/metrics-server has no ready endpoint")
def test_metrics_api_is_down(lab):
    metrics_api(lab, False)
    yield
    metrics_api(lab, True)


@quiet("APIServiceUnavailable")
def test_its_pod_is_replaced(lab):
    metrics_api(lab, False)
    lab.wait(4 * MINUTE)
    metrics_api(lab, True)


def api_server(lab, **fields):
    lab.say(APIServerHealth("kube-apiserver", **{"ready": True, **fields}))


@fires("APIServerUnhealthy", 120, "critical", reason="/readyz fails at etcd")
def test_etcd_is_down(lab):
    api_server(lab, ready=False, failing_checks=("etcd",))
    yield
    api_server(lab)


@fires("APIServerUnhealthy", 120, reason="429")
def test_api_server_throttles(lab):
    api_server(lab, throttled=True)
    yield
    api_server(lab)


@fires("APIServerUnhealthy", 120, problem="2500 ms, where 20 ms is usual")
def test_api_server_is_slow(lab):
    api_server(lab, slow=True, latency=2.5, usual_latency=0.02)
    yield
    api_server(lab)


@quiet("APIServerUnhealthy")
def test_api_server_restarts(lab):
    api_server(lab, ready=False)
    lab.wait(90)
    api_server(lab)


class Leader:
    def __init__(self, lab, name="kube-scheduler", namespace="kube-system", skew=0):
        self.lab, self.skew = lab, skew
        self.lease = Lease(name, namespace, f"uid-{namespace}", LONG_AGO, holder="cp-1_5f2a", duration=15)
        self.renew()

    def renew(self, **changes):
        self.lease = self.lab.change(self.lease, renewed=self.lab.now + self.skew, **changes)

    def lead(self, seconds):
        self.lab.wait(seconds, 10, self.renew)

    def hand_over(self, times):
        for _ in range(times):
            self.lead(5 * MINUTE)
            self.renew(transitions=self.lease.transitions + 1)

    def leave(self):
        """So that the end of a story is no silence."""
        self.lab.delete(self.lease)


@fires(
    "ControlPlaneLeaderMissing",
    75,
    "critical",
    problem="kube-scheduler has no leader",
    reason="its holder, cp-1, has stopped",
)
def test_scheduler_dies_with_a_clock_that_is_ahead(lab):
    scheduler = Leader(lab, skew=HOUR)
    yield
    scheduler.lead(2 * MINUTE)
    scheduler.leave()


@fires("ControlPlaneLeaderMissing", 0, "critical", reason="has changed hands 4 times", resolves_within=0)
def test_leader_keeps_changing(lab):
    scheduler = Leader(lab)
    scheduler.hand_over(4)
    yield scheduler.renew
    scheduler.lead(17 * MINUTE)


@quiet("ControlPlaneLeaderMissing")
def test_three_hand_overs_and_a_clock_that_is_behind(lab):
    scheduler = Leader(lab, skew=-HOUR)
    scheduler.hand_over(3)
    scheduler.lead(30 * MINUTE)
    scheduler.hand_over(3)
    scheduler.leave()


@quiet("ControlPlaneLeaderMissing")
def test_hand_overs_in_an_upgrade(lab):
    scheduler = Leader(lab)
    for version in ("v1.33.4", "v1.34.1"):
        lab.say(Heartbeat(server_version=version))
    scheduler.hand_over(5)
    scheduler.leave()


@quiet("ControlPlaneLeaderMissing")
def test_leases_that_nothing_uses(lab):
    Leader(lab, "kube-controller-manager", skew=-30 * DAY)
    Leader(lab, "some-operator")
    old = Leader(lab, skew=-HOUR)
    moved = Leader(lab, namespace="openshift-kube-scheduler")
    moved.lead(10 * MINUTE)
    old.leave()
    moved.leave()


def test_nothing_resolves_on_a_status_while_the_controller_manager_is_away():
    lab = Scenario()
    manager, web = Leader(lab, "kube-controller-manager"), Served(lab)
    web.edit(selector={"app": "wbe"})
    manager.lead(3 * MINUTE)
    lab.wait(3 * MINUTE)
    web.edit(selector={"app": "web"})
    lab.wait(10 * MINUTE)
    assert names(lab.firing()) == ["ControlPlaneLeaderMissing", "ServiceWithoutEndpoints"]
    manager.lead(3 * MINUTE)
    assert not lab.firing()
