"""Faults and harmless twins of the rules on what is deleted, refused or pushed out, and on nodes that cannot join."""

from unittest import mock

from detector.engine.base.keys import namespace_of
from detector.engine.rules.workloads import _removals
from detector.observations.facts import (
    CertificateSigningRequest,
    Container,
    Deployment,
    Event,
    Exit,
    Heartbeat,
    PodTemplate,
    Reference,
    Service,
    Taint,
)
from tests.engine.rules.stories import fires, quiet
from tests.scenario import DAY, HOUR, LONG_AGO, MINUTE, Scenario

CONTROL_PLANE = {"node-role.kubernetes.io/control-plane": ""}


def workloads(lab, count=5, age=40 * DAY, namespaces=("shop",), **fields):
    usual = {"desired": 1, "ready": 1, "conditions": (lab.condition("Available", True),)}
    made = [
        lab.say(Deployment(f"app-{n}", namespaces[n % len(namespaces)], lab.uid(), lab.now - age, **usual | fields))
        for n in range(count)
    ]
    lab.wait(1)
    return made


def scale(lab, deployments, replicas, by="kubectl"):
    for deployment in deployments:
        lab.change(deployment, desired=replicas, ready=replicas, scaled_by=by)


def delete(lab, objects):
    for each in objects:
        lab.delete(each)


@fires("WorkloadsRemoved", 60, "critical", problem="5 workloads deleted, in shop")
def test_old_workloads_are_pruned(lab):
    delete(lab, workloads(lab))
    yield
    workloads(lab, age=0)


@fires("WorkloadsRemoved", 60, "critical", problem="5 workloads scaled to zero by kubectl, in bank, shop")
def test_workloads_of_several_namespaces_are_scaled_to_zero(lab):
    deployments = workloads(lab, age=2 * DAY, namespaces=("shop", "bank"), template=PodTemplate((), {"app": "web"}))
    lab.say(Service("web", "shop", lab.uid(), LONG_AGO, type="LoadBalancer", selector={"app": "web"}))
    scale(lab, deployments, 0)
    yield
    scale(lab, deployments, 1)


@fires("WorkloadsRemoved", 60, "critical", about="Deployment/kube-system/app-0", problem="was deleted")
def test_a_system_workload_is_deleted_and_stays_away(lab):
    delete(lab, workloads(lab, 1, namespaces=("kube-system",)))
    yield
    lab.wait(55 * MINUTE)
    assert [(alert.labels["namespace"], alert.labels["name"]) for alert in lab.firing()] == [("kube-system", "app-0")]


def test_a_later_deletion_is_a_new_alert_and_a_node_s_patch_excuses_none():
    lab = Scenario()
    first, second = workloads(lab, 2, namespaces=("kube-system",))
    lab.delete(first)
    for version in ("v1.34.0", "v1.34.1"):
        lab.node("node-a", version=version)
    lab.wait(30 * MINUTE)
    lab.delete(second)
    lab.wait(5 * MINUTE)
    assert sorted(alert.labels["name"] for alert in lab.ever()) == ["app-0", "app-1"]


def test_a_second_wave_lasts_its_own_hour():
    lab = Scenario()
    for namespace in ("shop", "bank"):
        delete(lab, workloads(lab, namespaces=(namespace,)))
        lab.wait(50 * MINUTE)
    assert len(lab.firing()) == 1
    assert {namespace_of(key) for key in lab.finding("WorkloadsRemoved").objects} == {"bank"}


@quiet("WorkloadsRemoved")
def test_an_upgrade_drops_an_add_on(lab):
    for version in ("v1.33.4", "v1.34.1"):
        lab.say(Heartbeat(server_version=version))
    delete(lab, workloads(lab, 1, namespaces=("kube-system",)))


@quiet("WorkloadsRemoved")
def test_clean_ups(lab):
    for removed in (
        {"age": HOUR, "namespaces": ("a", "b", "c")},
        {"age": 2 * DAY},
        {"count": 4},
        {"desired": 0, "ready": 0},
        {"owner": Reference("Kafka", "events", group="kafka.strimzi.io")},
        {"age": MINUTE, "namespaces": ("kube-system",)},
    ):
        delete(lab, workloads(lab, **removed))
        lab.wait(30 * MINUTE)


@quiet("WorkloadsRemoved")
def test_one_at_a_time(lab):
    for deployment in workloads(lab, 8):
        lab.delete(deployment)
        lab.wait(2 * MINUTE)


@quiet("WorkloadsRemoved")
def test_back_within_a_minute(lab):
    delete(lab, workloads(lab, namespaces=("shop", "kube-system")))
    lab.wait(50)
    workloads(lab, age=0, namespaces=("shop", "kube-system"))


@quiet("WorkloadsRemoved", ignore=[{"namespaces": ["shop"]}])
def test_an_ignored_namespace_is_emptied(lab):
    delete(lab, workloads(lab))


def nodes(lab, count, **fields):
    made = [
        lab.node(f"{'cp' if fields.get('labels') == CONTROL_PLANE else 'pool'}-{n}", **fields) for n in range(count)
    ]
    lab.wait(1)
    return made


@fires("NodesRemoved", 0, "critical", problem="3 of its 9 nodes deleted")
def test_a_third_of_the_nodes_are_deleted(lab):
    delete(lab, nodes(lab, 7)[:3])
    yield
    lab.wait(30 * MINUTE)
    assert lab.firing()
    for number in range(3):
        lab.node(f"new-{number}", created=lab.now)


@fires("NodesRemoved", 30 * MINUTE, "critical", problem="has lost control-plane node cp-0")
def test_a_control_plane_node_is_not_replaced(lab):
    lab.delete(nodes(lab, 3, labels=CONTROL_PLANE, created=lab.now - 5 * MINUTE)[0])
    yield
    lab.node("cp-new", labels=CONTROL_PLANE, created=lab.now)


@quiet("NodesRemoved")
def test_scale_downs_spot_nodes_and_a_small_share(lab):
    delete(lab, nodes(lab, 5, taints=(Taint("ToBeDeletedByClusterAutoscaler"),)))
    delete(lab, nodes(lab, 5, labels={"karpenter.sh/capacity-type": "spot"}))
    lab.wait(30 * MINUTE)
    delete(lab, nodes(lab, 8)[:3])


@quiet("NodesRemoved")
def test_control_plane_is_replaced_new_node_first(lab):
    for old in nodes(lab, 3, labels=CONTROL_PLANE):
        lab.node(f"{old.name}-new", labels=CONTROL_PLANE, created=lab.now)
        lab.wait(10 * MINUTE)
        lab.delete(lab.change(old, cordoned=True))


def request(lab, name, signer="kubernetes.io/kubelet-serving", **fields):
    return lab.say(CertificateSigningRequest(name, "", lab.uid(), lab.now, signer=signer, node="node-a", **fields))


@fires("NodeCertificatePending", 600, about="Node//node-a", on="CertificateSigningRequest//csr-0")
def test_a_node_asks_again_and_again_until_the_latest_is_approved(lab):
    began = lab.now
    yield lambda: request(lab, f"csr-{lab.now - began:.0f}")
    request(lab, "csr-last", conditions=(lab.condition("Approved", True),))


@quiet("NodeCertificatePending")
def test_requests_that_need_no_one(lab):
    request(lab, "denied", conditions=(lab.condition("Denied", True),))
    request(lab, "of-a-person", "kubernetes.io/kube-apiserver-client")
    lab.wait(20 * MINUTE)
    request(lab, "of-a-node-that-goes")
    lab.wait(MINUTE)
    lab.delete(lab.node("node-a", cordoned=True))


def refuse(lab, name, reason="OutOfcpu", **fields):
    pod = lab.waiting_pod(name=name, **fields)
    return lab.change(pod, phase="Failed", reason=reason, message="Pod was rejected: no room", containers=())


@fires(
    "PodRejected",
    0,
    problem="5 or more that kubelets have refused or lost within 10m",
    gist="OutOfcpu",
    resolves_within=17 * MINUTE,
)
def test_refused_pods_are_deleted_as_fast_as_they_are_made(lab):
    for _ in range(5):
        lab.wait(MINUTE)
        lab.delete(refuse(lab, "db-0", owner=Reference("StatefulSet", "db")))
    yield


@fires("PodRejected", 0, gist="NodeAffinity", resolves_within=17 * MINUTE, events_only=True)
def test_refusals_by_events_alone(lab):
    for letter in "bcdfg":
        lab.event(Reference("Pod", f"web-5d8f7b69c4-xxxx{letter}", "shop"), "NodeAffinity", "Predicate failed")
    yield


@fires("PodRejected", 60, problem="was refused by its kubelet, and nothing has replaced it")
def test_a_bare_pod_is_refused(lab):
    pod = refuse(lab, "tool")
    yield
    lab.delete(pod)


def lose(lab, pod):
    lost = Container("main", "", "terminated", False, 0, exit=Exit(255, "Unknown"))
    return lab.change(pod, ready=False, ready_changed=lab.now, containers=(lost,))


@fires("PodRejected", 300, problem="was lost by its kubelet")
def test_a_pod_does_not_come_back_from_a_reboot(lab):
    _, owner = lab.deployment(ready=1)
    pod = lose(lab, lab.pod(owner=owner))
    yield
    lab.delete(pod)


@quiet("PodRejected")
def test_a_few_refusals_that_were_replaced(lab):
    _, owner = lab.deployment()
    lab.pod("web-well", owner=owner)
    for number in range(8):
        refuse(lab, f"web-{number}", "NodeAffinity", owner=owner)
        lab.wait(3 * MINUTE)


@quiet("PodRejected")
def test_many_pods_come_back_from_a_reboot(lab):
    _, owner = lab.deployment()
    pods = [lose(lab, lab.pod(f"web-{number}", owner=owner)) for number in range(6)]
    lab.wait(MINUTE)
    for pod in pods:
        lab.mend(pod)


@quiet("PodRejected", but=["EvictionStorm"])
def test_refusals_under_pressure(lab):
    _, owner = lab.deployment()
    for number in range(6):
        refuse(lab, f"web-{number}", "Evicted", owner=owner)


def preempt(lab, count, preemptors, **victim):
    for number in range(count):
        winner, loser = lab.pod(f"batch-{number}", owner=preemptors), lab.pod(f"victim-{number}", **victim)
        about, related = (Reference("Pod", pod.name, "shop", pod.uid) for pod in (loser, winner))
        times = {"first": lab.now, "last": lab.now, "created": lab.now}
        lab.say(
            Event(lab.uid(), "shop", about, "Preempted", "Preempted by pod 1f on node node-a", related=related, **times)
        )
        lab.delete(loser)
        lab.wait(MINUTE if number < count - 1 else 0)


@fires("PreemptionStorm", 0, about="Deployment/shop/batch", problem="preempted 5 pods", resolves_within=17 * MINUTE)
def test_a_workload_pushes_others_out(lab):
    preempt(lab, 5, lab.deployment("batch")[1], created=LONG_AGO)
    assert lab.engine.model.get("Pod/shop/victim-4").signal("preempted-by").related == "Deployment/shop/batch"
    yield


@quiet("PreemptionStorm")
def test_placeholders_and_its_own_pods_give_way(lab):
    _, owner = lab.deployment("batch")
    preempt(lab, 6, owner, priority=-10)
    preempt(lab, 6, owner, owner=owner)
    preempt(lab, 4, owner)


def test_successors_are_sought_only_once_the_removals_could_be_worth_an_alert():
    lab = Scenario()
    *first, fifth = workloads(lab)
    with mock.patch.object(_removals, "losses", side_effect=_removals.losses) as losses:
        delete(lab, [*first, *workloads(lab, age=HOUR, namespaces=("previews",))])
        lab.wait(5)
        assert not losses.called
        lab.delete(fifth)
        lab.wait(2 * MINUTE)
    assert lab.firing("WorkloadsRemoved")
