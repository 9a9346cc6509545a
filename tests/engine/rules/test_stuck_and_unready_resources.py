"""Faults and harmless twins of the rules on deletions that hang, on custom resources and on quotas."""

from detector.observations.facts import (
    Condition,
    CustomResource,
    Namespace,
    PersistentVolumeClaim,
    Reference,
    ResourceQuota,
    Route,
)
from detector.observations.health import Health, State
from tests.engine.rules.served import hints, see_every_kind
from tests.engine.rules.stories import fires, quiet
from tests.scenario import HOUR, LONG_AGO, MINUTE, Scenario, names


def deleted_namespace(lab, *conditions):
    return lab.say(Namespace("shop", "", "uid-shop", LONG_AGO, deleting=lab.now, conditions=conditions))


def resource(lab, state=State.HEALTHY, of="Widget", since=None, single_run=False, **fields):
    health = Health(state, "Ready=False", "Broken", "the disk is full", since, single_run)
    return lab.say(CustomResource("one", "shop", "uid", LONG_AGO, of=of, group="example.com", health=health, **fields))


@fires(
    "NamespaceStuckTerminating",
    600,
    reason="the API metrics.k8s.io/v1beta1 does not answer",
    suspects=["APIService//v1beta1.metrics.k8s.io"],
)
def test_discovery_holds_a_namespace(lab):
    message = "Discovery failed for some groups, 1 failing: server APIs: metrics.k8s.io/v1beta1: stale GroupVersion"
    namespace = deleted_namespace(lab, lab.condition("NamespaceDeletionDiscoveryFailure", True, message=message))
    yield
    lab.delete(namespace)


@fires(
    "NamespaceStuckTerminating",
    600,
    reason="Widget shop/one is held by finalizer example.com/clean-up",
    suspects=["Widget.example.com/shop/one"],
)
def test_a_finalizer_holds_a_namespace(lab):
    namespace = deleted_namespace(lab)
    resource(lab, deleting=lab.now, finalizers=("example.com/clean-up",))
    yield
    lab.delete(namespace)


@quiet("NamespaceStuckTerminating")
def test_pods_use_their_grace_period(lab):
    namespace = deleted_namespace(lab, lab.condition("NamespaceContentRemaining", True))
    pod = lab.terminate(lab.pod(claims=("data",)), grace=HOUR)
    claim = deleted_claim(lab)
    lab.wait(HOUR)
    for gone in (pod, claim, namespace):
        lab.delete(gone)


def deleted_claim(lab):
    fields = {"deleting": lab.now, "finalizers": ("kubernetes.io/pvc-protection",), "phase": "Bound"}
    return lab.say(PersistentVolumeClaim("data", "shop", "uid", LONG_AGO, **fields))


@fires("ResourceStuckTerminating", 600, reason="finalizer kubernetes.io/pvc-protection waits for pod app to be deleted")
def test_a_claim_in_use_is_deleted(lab):
    lab.pod(claims=("data",))
    claim = deleted_claim(lab)
    yield
    lab.delete(claim)


@fires("ResourceStuckTerminating", 600, reason="finalizer example.com/hold waits for its controller")
def test_a_healthy_deployment_is_held(lab):
    deployment, _ = lab.deployment(deleting=lab.now, finalizers=("example.com/hold",))
    yield
    lab.delete(deployment)


@fires("ResourceStuckTerminating", 600, about="Machine.example.com/shop/one", problem="stuck terminating")
def test_a_drained_machine_is_not_deleted(lab):
    machine = resource(lab, of="Machine", deleting=lab.now, conditions=(lab.condition("Drained", True),))
    yield
    lab.delete(machine)


@quiet("ResourceStuckTerminating")
def test_a_node_and_its_claim_are_draining(lab):
    pod = lab.pod()
    node = lab.node("node-a", deleting=lab.now, finalizers=("karpenter.sh/termination",))
    claim = resource(lab, of="NodeClaim", deleting=lab.now, finalizers=("karpenter.sh/termination",))
    lab.wait(15 * MINUTE)
    lab.delete(pod)
    lab.wait(40)
    lab.delete(node)
    lab.delete(claim)


@fires(
    "ResourceNotReady",
    600,
    about="Widget.example.com/shop/one",
    problem="not ready (Ready=False, Broken)",
    gist="the disk is full",
)
def test_a_resource_fails_and_keeps_moving_its_time(lab):
    resource(lab, owner=Reference("WidgetSet", "all", group="example.com"))
    lab.wait(HOUR)
    yield lambda: resource(lab, State.FAILING, since=lab.now)
    resource(lab)


@fires("ResourceNotReady", 600, gist="the disk is full")
def test_a_resource_fails_between_retries(lab):
    def retry():
        resource(lab, State.PROGRESSING if (lab.now - began) % 100 >= 60 else State.FAILING, since=lab.now)

    began = lab.now
    yield retry
    resource(lab)


@fires("ResourceNotReady", 600, problem="HostAlreadyClaimed")
def test_no_router_admits_a_route(lab):
    refused = lab.condition("Admitted", False, "HostAlreadyClaimed")
    route = lab.say(Route("front", "shop", "uid", LONG_AGO, admissions=(refused,)))
    yield
    lab.change(route, admissions=(refused, Condition("Admitted", "True")))


@fires("ResourceNotReady", 600, about="Backup.example.com/shop/one", resolves_within=6 * MINUTE)
def test_a_run_fails_and_its_record_stays(lab):
    resource(lab, State.FAILING, "Backup", lab.now, single_run=True)
    yield


@quiet("ResourceNotReady")
def test_suspended_stale_silent_or_long_over(lab):
    resource(lab, State.FAILING, "Backup", lab.now - HOUR, single_run=True)
    for state in (State.SUSPENDED, State.PROGRESSING, State.UNKNOWN):
        resource(lab, state, since=LONG_AGO)
        lab.wait(20 * MINUTE)
    resource(lab, State.FAILING, since=LONG_AGO)  # resumed, and soon well
    lab.wait(5 * MINUTE)
    resource(lab)


def test_a_failing_resource_s_warnings_are_no_second_alert():
    lab = Scenario()
    resource(lab, State.FAILING)
    about = Reference("Widget", "one", "shop", "uid", "example.com")
    lab.wait(20 * MINUTE, 20, lambda: lab.event(about, "ReconcileFailed"))
    assert names(lab.ever()) == ["ResourceNotReady"]


def quota(lab, hard, used):
    lab.say(ResourceQuota("limits", "shop", "uid", LONG_AGO, hard=hard, used=used))
    lab.wait(1)


@quiet("QuotaExhausted")
def test_a_full_quota_is_a_hint_and_a_ban_is_none(lab):
    quota(lab, {"cpu": "1.5", "services": "0", "pods": "10"}, {"cpu": "1500m", "services": "0", "pods": "9"})
    ((key, hint),) = hints(lab, "QuotaExhausted").items()
    assert (key, hint.problem, hint.reason) == ("ResourceQuota/shop/limits", "is full", "it has cpu at 1500m of 1.5")


def test_a_storage_quota_is_a_hint_while_a_claim_is_missing():
    lab = Scenario()
    see_every_kind(lab)
    quota(lab, {"requests.storage": "1Gi"}, {"requests.storage": "0"})
    assert not hints(lab, "QuotaExhausted")
    lab.waiting_pod(node="", claims=("data",))
    lab.wait(1)
    (hint,) = hints(lab, "QuotaExhausted").values()
    assert "PersistentVolumeClaim data does not exist" in hint.problem
    lab.say(PersistentVolumeClaim("data", "shop", "uid", lab.now, phase="Bound"))
    lab.wait(1)
    assert not hints(lab, "QuotaExhausted")
