"""The deepest trouble is the root, through healthy objects too, and only if it can have had the effect."""

import pytest

from detector.observations.facts import (
    APIService,
    Condition,
    Container,
    Deployment,
    Event,
    HorizontalPodAutoscaler,
    Job,
    Lease,
    Namespace,
    PersistentVolumeClaim,
    Reference,
    ResourceQuota,
    StorageClass,
    ValidatingWebhookConfiguration,
    Webhook,
)
from tests.engine.incidents.faults import App, crashing, ids, kubelet_reports, one, roots, strand
from tests.engine.rules.served import see_every_kind
from tests.scenario import HOUR, LONG_AGO, MINUTE, Scenario


def unplaced(lab, message, name="app", **fields):
    refusal = lab.condition("PodScheduled", False, "Unschedulable", message) if message else None
    return lab.pod(name, node="", phase="Pending", ready=None, containers=(), unscheduled=refusal, **fields)


@pytest.mark.parametrize(
    ("namespace", "host"), [("shop", "db"), ("maps", "db.shop"), ("maps", "db-0.db.shop.svc.cluster.local")]
)
def test_a_client_is_traced_through_the_service_to_its_database(namespace, host):
    lab = Scenario()
    database, client = App(lab, "db"), App(lab, "api", namespace, calls=host)
    database.cannot_pull()
    client.crash()
    lab.wait(6 * MINUTE)

    assert roots(lab) == ["Deployment/db"]
    assert len(ids(lab)) == 1
    cause = one(lab, "PodCrashLooping").annotations["probable_cause"]
    assert f"{namespace}/api → shop/db" in cause
    (incident,) = lab.incidents()
    assert [(step.subject.kind, step.subject.name, step.link, step.trouble) for step in incident.chain] == [
        ("Deployment", "db", "", "ImagePullFailing"),
        ("Service", "db", "selects the pods of", "ServiceWithoutEndpoints"),
        ("Deployment", "api", "calls", "PodCrashLooping"),
        ("Service", "api", "selects the pods of", "ServiceWithoutEndpoints"),
    ]


def test_the_walk_passes_a_service_that_has_no_alert():
    lab = Scenario(rules={"ServiceWithoutEndpoints": {"enabled": False}})
    database, client = App(lab, "db"), App(lab, "api", calls="db")
    database.crash()
    client.crash()
    lab.wait(6 * MINUTE)
    assert roots(lab) == ["Deployment/db"]


def test_a_dependency_that_still_serves_is_not_blamed():
    lab = Scenario()
    database, client = App(lab, "db"), App(lab, "api", calls="db")
    database.crash(only=0)
    client.crash()
    lab.wait(6 * MINUTE)
    assert roots(lab) == ["Deployment/api", "Deployment/db"]


def test_a_dead_database_does_not_make_its_clients_image_wrong():
    lab = Scenario()
    database, client = App(lab, "db"), App(lab, "api", calls="db")
    database.crash()
    client.cannot_pull()
    lab.wait(6 * MINUTE)
    assert roots(lab) == ["Deployment/api", "Deployment/db"]
    assert len(ids(lab, name="api")) == 1


@pytest.mark.parametrize(
    ("released", "expected"), [(True, ["Deployment/api", "Deployment/db"]), (False, ["Deployment/db"])]
)
def test_a_crash_that_comes_with_its_own_release_is_not_put_down_to_an_old_failure(released, expected):
    lab = Scenario()
    database, client = App(lab, "db"), App(lab, "api", calls="db")
    database.crash()
    lab.wait(20 * MINUTE)
    if released:
        client.release(image="api:2")
    client.crash()
    lab.wait(6 * MINUTE)
    assert roots(lab) == expected


def test_clients_of_each_other_are_one_incident():
    lab = Scenario()
    first, second = App(lab, "a", calls="b"), App(lab, "b", calls="a")
    first.crash()
    second.crash()
    lab.wait(6 * MINUTE)
    assert len(roots(lab)) == 1


@pytest.mark.parametrize(
    ("remove", "root", "title"),
    [
        (lambda lab, db: db.scale(0), "Deployment/db", "Deployment shop/db was scaled to zero"),
        (lambda lab, db: lab.delete(db.service), "Service/db", "Service shop/db was deleted"),
        (
            lambda lab, db: (lab.delete(db.deployment), db.stop_pods()),
            "Deployment/db",
            "Deployment shop/db was deleted",
        ),
    ],
)
def test_a_root_needs_no_alert_of_its_own(remove, root, title):
    lab = Scenario()
    database, client = App(lab, "db"), App(lab, "api", calls="db")
    lab.wait(2 * HOUR)
    remove(lab, database)
    client.crash()
    lab.wait(6 * MINUTE)
    assert roots(lab) == [root]
    title = f"shop/api is down (0 of 2): {title}"
    assert lab.incidents()[0].summary == title
    assert one(lab, "PodCrashLooping").annotations["root_summary"] == title


def test_a_workload_that_has_long_been_at_zero_explains_no_new_crash():
    lab = Scenario()
    database, client = App(lab, "db"), App(lab, "api", calls="db")
    database.scale(0)
    lab.wait(26 * HOUR)
    client.crash()
    lab.wait(MINUTE)
    assert roots(lab) == ["Deployment/api"]


def test_one_of_many_removed_workloads_leads_to_the_removal():
    lab = Scenario()
    removed = [App(lab, f"db-{number}", f"team-{number}") for number in range(5)]
    client = App(lab, "api", calls="db-0.team-0")
    for app in removed:
        app.deployment = lab.change(app.deployment, uid=lab.uid(), created=LONG_AGO - 30 * 24 * HOUR)
    lab.wait(HOUR)
    for app in removed:
        lab.delete(app.deployment)
        app.stop_pods()
    lab.wait(2 * MINUTE)
    client.crash()
    lab.wait(MINUTE)
    assert roots(lab) == ["Cluster/lab"]


def test_a_webhooks_victims_are_traced_to_its_deployment():
    lab = Scenario()
    policy = App(lab, "policy")
    webhook = Webhook("check.example.com", Reference("Service", "policy", "shop"), 80, True, ("pods",))
    lab.say(ValidatingWebhookConfiguration("guard", "", "uid", LONG_AGO, webhooks=(webhook,)))
    policy.crash()
    refused = lab.condition("ReplicaFailure", True, "FailedCreate", 'failed calling webhook "check.example.com": EOF')
    lab.say(Deployment("victim", "maps", "uid-victim", LONG_AGO, conditions=(refused,), desired=1, current=0))
    lab.wait(6 * MINUTE)

    assert roots(lab) == ["Deployment/policy"]
    assert ids(lab, alertname="PodCreationFailing") == ids(lab, alertname="PodCrashLooping")


def test_an_autoscaler_and_a_stuck_namespace_are_traced_to_the_deployment_behind_an_api():
    lab = Scenario()
    server = App(lab, "metrics")
    server.crash()
    down = lab.condition("Available", False, "MissingEndpoints")
    service = Reference("Service", "metrics", "shop")
    lab.say(APIService("v1beta1.metrics.k8s.io", "", "uid", LONG_AGO, conditions=(down,), service=service))
    blind = lab.condition("ScalingActive", False, "FailedGetResourceMetric", "no metrics")
    lab.say(HorizontalPodAutoscaler("web", "maps", "uid", LONG_AGO, conditions=(blind,), metric_types=("Resource",)))
    message = "unable to retrieve the complete list of server APIs: metrics.k8s.io/v1beta1: stale GroupVersion"
    held = lab.condition("NamespaceDeletionDiscoveryFailure", True, "DiscoveryFailed", message)
    lab.say(Namespace("old", "", "uid", LONG_AGO, deleting=lab.now, conditions=(held,)))
    lab.wait(11 * MINUTE)

    assert {"AutoscalerFailing", "NamespaceStuckTerminating"} <= {alert.labels["alertname"] for alert in lab.firing()}
    assert roots(lab) == ["Deployment/metrics"]


@pytest.mark.parametrize(
    ("class_was_there", "root"), [(False, "PersistentVolumeClaim/data"), (True, "StorageClass/fast")]
)
def test_a_claim_is_never_blamed_on_its_user(class_was_there, root):
    lab = Scenario()
    see_every_kind(lab)
    if class_was_there:
        lab.delete(lab.say(StorageClass("fast", "", "uid", LONG_AGO)))
    lab.say(PersistentVolumeClaim("data", "shop", "uid", lab.now, phase="Pending", storage_class="fast"))
    unplaced(lab, "pod has unbound immediate PersistentVolumeClaims", owner=lab.deployment()[1], claims=("data",))
    lab.wait(6 * MINUTE)
    assert roots(lab) == [root]


def test_a_quota_is_the_root_when_what_it_limits_is_missing():
    lab = Scenario()
    see_every_kind(lab)
    full = {"persistentvolumeclaims": "2"}
    lab.say(ResourceQuota("disks", "shop", "uid", LONG_AGO, hard=full, used=full))
    unplaced(lab, 'persistentvolumeclaim "data" not found', claims=("data",))
    lab.wait(3 * MINUTE)
    assert roots(lab) == ["ResourceQuota/disks"]


def test_pods_that_no_one_schedules_are_traced_to_the_lease_and_on_to_the_schedulers_pod():
    lab = Scenario()
    see_every_kind(lab)
    lab.say(Lease("kube-scheduler", "kube-system", "uid", LONG_AGO, holder="a", duration=15, renewed=lab.now))
    unplaced(lab, "")
    lab.wait(3 * MINUTE)
    assert roots(lab) == ["Lease/kube-scheduler"]

    lab = Scenario()
    see_every_kind(lab)
    lab.say(Lease("kube-scheduler", "kube-system", "uid", LONG_AGO, holder="a", duration=15, renewed=lab.now))
    lab.pod("kube-scheduler-node-a", "kube-system", manifest_hash="1f", ready=False, containers=(crashing(lab),))
    unplaced(lab, "")
    lab.wait(3 * MINUTE)
    assert roots(lab) == ["Pod/kube-scheduler-node-a"]


@pytest.mark.parametrize(
    ("client_fails_after", "expected"),
    [(MINUTE, ["Deployment/coredns"]), (3 * HOUR, ["Deployment/api", "Deployment/coredns"])],
)
def test_failing_dns_explains_what_begins_to_fail_soon_after_it(client_fails_after, expected):
    lab = Scenario()
    dns, client = App(lab, "coredns", "kube-system"), App(lab, "api")
    dns.crash()
    lab.wait(client_fails_after)
    client.crash()
    lab.wait(MINUTE)
    assert roots(lab) == expected


def test_failing_dns_does_not_explain_what_failed_before_it():
    lab = Scenario()
    dns, client = App(lab, "coredns", "kube-system"), App(lab, "api")
    client.crash()
    lab.wait(3 * MINUTE)
    dns.crash()
    lab.wait(MINUTE)
    assert roots(lab) == ["Deployment/api", "Deployment/coredns"]


@pytest.mark.parametrize(
    ("node", "expected"), [("node-b", ["DaemonSet/cilium"]), ("node-a", ["DaemonSet/cilium", "Node/node-a"])]
)
def test_a_failing_network_plugin_explains_the_nodes_that_it_fails_on(node, expected):
    lab = Scenario()
    owner = Reference("DaemonSet", "cilium")
    lab.pod("cilium-x7k2p", "kube-system", owner=owner, node="node-b", ready=False, containers=(crashing(lab),))
    lab.wait(10)
    kubelet_reports(lab, node, "network plugin is not ready")
    lab.wait(3 * MINUTE)
    assert roots(lab) == expected


def test_a_dead_node_does_not_make_a_container_exit_with_an_error():
    lab = Scenario()
    app = App(lab, nodes=("node-b", "node-b"))
    lab.node("node-b", ready=False)
    lab.change(app.pods[0], containers=(crashing(lab),))
    lab.wait(2 * MINUTE)
    assert roots(lab) == ["Deployment/web", "Node/node-b"]


def test_disk_pressure_does_not_make_an_image_tag_wrong():
    lab = Scenario()
    app = App(lab)
    lab.node("node-a", more=(lab.condition("DiskPressure", True),))
    lab.wait(5 * HOUR)
    app.cannot_pull()
    lab.wait(6 * MINUTE)
    assert roots(lab) == ["Deployment/web", "Node/node-a"]
    assert len(ids(lab, name="web")) == 1


@pytest.mark.parametrize(("pressure_lasted", "incidents"), [(5 * MINUTE, 1), (20 * MINUTE, 2)])
def test_pressure_explains_a_nodes_death_only_if_that_follows_at_once(pressure_lasted, incidents):
    lab = Scenario()
    pressure = (lab.condition("MemoryPressure", True),)
    lab.node("node-b", more=pressure)
    lab.wait(pressure_lasted)
    lab.node("node-b", ready=False, more=pressure)
    lab.wait(2 * MINUTE)
    assert len(ids(lab)) == incidents


def test_a_workload_is_put_down_to_what_began_last():
    """One of its pods has been crashing for long. Then the other's node dies."""
    lab = Scenario()
    app = App(lab, nodes=("node-a", "node-b"))
    app.crash(only=0)
    lab.wait(HOUR)
    lab.node("node-b", ready=False)
    app.fail(only=1)
    lab.wait(6 * MINUTE)
    assert ids(lab, alertname="WorkloadUnavailable") == ids(lab, alertname="NodeNotReady")
    assert ids(lab, alertname="PodCrashLooping") != ids(lab, alertname="NodeNotReady")


def test_an_out_of_memory_kill_explains_the_crash_loop_before_any_dependency_does():
    lab = Scenario()
    database, client = App(lab, "db"), App(lab, "api", calls="db")
    database.crash()
    client.crash(reason="OOMKilled")
    lab.wait(2 * MINUTE)
    assert ids(lab, alertname="PodCrashLooping", name="api") == ids(lab, alertname="ContainerOOMKilled")
    assert roots(lab) == ["Deployment/api", "Deployment/db"]


def test_a_run_that_has_failed_is_not_explained_by_what_troubles_the_next():
    lab = Scenario()
    owner = Reference("CronJob", "report")
    lab.say(Job("report-1", "shop", "uid", lab.now, owner=owner, conditions=(lab.condition("Failed", True),)))
    lab.say(Job("report-2", "shop", "uid-2", lab.now, owner=owner))
    lab.wait(5)
    unplaced(lab, "", owner=Reference("Job", "report-2"))
    lab.wait(3 * MINUTE)
    assert roots(lab) == ["CronJob/report", "Scheduler/kube-scheduler"]


@pytest.mark.parametrize(("kubelet_says_so", "expected"), [(True, 1), (False, 2)])
def test_a_hung_runtime_is_noticed_later_than_a_silent_node(kubelet_says_so, expected):
    lab = Scenario()
    strand(lab, "web", "node-b")()
    lab.wait(3 * MINUTE)
    if kubelet_says_so:
        kubelet_reports(lab, "node-b", "PLEG is not healthy")
    else:
        lab.node("node-b", ready=False)
    lab.wait(2 * MINUTE)
    assert len(ids(lab)) == expected


@pytest.mark.parametrize(("warned_after", "incidents"), [(0, 1), (30 * MINUTE, 2)])
def test_a_repeating_warning_joins_only_trouble_that_came_with_it(warned_after, incidents):
    lab = Scenario()
    pod = lab.waiting_pod("ErrImagePull")
    lab.wait(warned_after + 1)
    lab.wait(12 * MINUTE, 30, lambda: lab.event(pod, "Odd", "something else"))
    assert len(ids(lab, severity="warning")) == incidents


def test_a_blip_on_the_way_to_a_crash_is_not_its_cause():
    lab = Scenario()
    running = Container("main", "app:1", "running", False, 0, lab.now)
    pod = lab.pod(ready=False, containers=(running,))
    lab.event(pod, "Unhealthy", "Readiness probe failed: EOF", container="main")
    lab.wait(MINUTE)
    lab.change(pod, containers=(crashing(lab),))
    lab.wait(MINUTE)
    assert lab.incidents()[0].summary == "Pod shop/app is crash looping"


def test_operators_that_an_install_leaves_down_are_one_incident():
    lab = Scenario()
    lab.version(Condition("Progressing", "True", LONG_AGO), installed=False, upgrading_since=LONG_AGO)
    for name in ("dns", "storage", "insights", "marketplace", "node-tuning"):
        lab.operator(name, available=False)
    lab.wait(6 * MINUTE)
    assert len(ids(lab, kind="ClusterOperator")) == 1
    assert ids(lab, kind="ClusterOperator") == ids(lab, kind="Cluster")


def test_many_operators_are_traced_on_to_the_one_that_several_of_them_need():
    lab = Scenario()
    for name in ("console", "ingress", "kube-controller-manager", "monitoring", "insights", "storage"):
        lab.operator(name, available=False)
    lab.wait(6 * MINUTE)
    assert roots(lab) == ["ClusterOperator/ingress"]


def test_outside_an_install_or_upgrade_operators_are_linked_by_their_needs_alone():
    lab = Scenario()
    lab.version()
    for name in ("ingress", "kube-controller-manager", "monitoring", "insights", "storage"):
        lab.operator(name, available=False)
    lab.wait(6 * MINUTE)
    assert roots(lab) == [
        "Cluster/lab",
        "ClusterOperator/ingress",
        "ClusterOperator/insights",
        "ClusterOperator/storage",
    ]


def test_an_operator_that_is_only_degraded_still_serves_those_that_need_it():
    lab = Scenario()
    lab.operator("ingress", degraded=True)
    lab.operator("console", available=False)
    lab.wait(11 * MINUTE)
    assert roots(lab) == ["ClusterOperator/console", "ClusterOperator/ingress"]


def test_the_victims_of_a_preemption_storm_are_traced_to_the_preemptor():
    lab = Scenario()
    (_, victims), (_, big) = lab.deployment("victim"), lab.deployment("big")
    preemptor = lab.pod("big-1", owner=big)
    for number in range(5):
        pod = lab.pod(f"victim-{number}", owner=victims)
        about, by = Reference("Pod", pod.name, "shop", pod.uid), Reference("Pod", preemptor.name, "shop")
        lab.say(Event(f"preempted-{number}", "shop", about, "Preempted", last=lab.now, related=by))
        lab.delete(pod)
    unplaced(lab, "0/2 nodes are available: 2 Insufficient cpu", owner=victims)
    lab.wait(3 * MINUTE)
    assert (roots(lab), len(lab.firing())) == (["Deployment/big"], 2)


def test_a_kubelet_that_falls_silent_is_not_put_down_to_the_network_plugin():
    lab = Scenario()
    owner = Reference("DaemonSet", "cilium")
    lab.pod("cilium-x7k2p", "kube-system", owner=owner, node="node-b", ready=False, containers=(crashing(lab),))
    lab.wait(10 * MINUTE)
    lab.node("node-b", ready=False)
    lab.wait(3 * MINUTE)
    assert roots(lab) == ["DaemonSet/cilium", "Node/node-b"]


def test_a_plugin_that_fails_on_more_nodes_than_are_named_explains_any_of_them():
    lab = Scenario()
    for number in range(25):
        fields = {"owner": Reference("DaemonSet", "cilium"), "ready": False, "containers": (crashing(lab),)}
        lab.pod(f"cilium-{number}", "kube-system", node=f"node-{number:02}", **fields)
    kubelet_reports(lab, "node-24", "network plugin is not ready")
    lab.wait(3 * MINUTE)
    assert roots(lab) == ["DaemonSet/cilium"]


def test_a_client_that_ran_well_for_hours_without_its_database_fails_for_a_reason_of_its_own():
    lab = Scenario()
    database, client = App(lab, "db"), App(lab, "api", calls="db")
    database.crash()
    lab.wait(2 * HOUR + MINUTE)
    client.crash()
    lab.wait(MINUTE)
    assert roots(lab) == ["Deployment/api", "Deployment/db"]


def test_a_setting_that_leads_nowhere_is_the_reason_for_a_crash_and_not_its_title():
    lab = Scenario()
    App(lab, "cache")
    client = App(lab, "api", calls="caches")
    client.crash()
    lab.wait(MINUTE)
    (incident,) = lab.incidents()
    assert (incident.hints, incident.summary.endswith("is crash looping")) == (1, True)
    assert "caches" in incident.probable_cause


def test_a_name_that_resembles_nothing_is_no_reason_for_a_crash():
    lab = Scenario()
    App(lab, "api", calls="shoppingassistant").crash()
    lab.wait(MINUTE)
    assert (len(lab.engine.hints()), lab.incidents()[0].hints) == (1, 0)


def test_a_node_that_was_drained_and_deleted_is_no_root_and_one_that_was_not_is():
    for cordoned, root in ((True, "Deployment/web"), (False, "Node/node-b")):
        lab = Scenario()
        effect = strand(lab, "web", "node-b")
        lab.delete(lab.node("node-b", cordoned=cordoned))
        effect()
        lab.wait(20 * MINUTE)
        assert roots(lab) == [root]


def test_a_deletion_explains_only_what_its_relation_says():
    lab = Scenario()
    app = App(lab, nodes=("node-b", "node-b"))
    lab.delete(lab.node("node-b"))
    app.crash()
    lab.wait(MINUTE)
    assert roots(lab) == ["Deployment/web"]


def test_a_removal_that_names_only_some_of_its_workloads_explains_the_others_too():
    lab = Scenario()
    removed = [App(lab, f"db-{number:02}", "data") for number in range(25)]
    client, earlier = App(lab, "api", calls="db-24.data"), App(lab, "other", calls="old")
    old = App(lab, "old")
    for app in removed:
        app._pause = 0
        app.deployment = lab.change(app.deployment, uid=lab.uid(), created=LONG_AGO - 30 * 24 * HOUR)
    old.scale(0)
    lab.wait(30 * MINUTE)
    for app in removed:
        lab.delete(app.deployment)
        app.stop_pods()
    lab.wait(2 * MINUTE)
    client.crash()
    earlier.crash()
    lab.wait(MINUTE)
    assert roots(lab) == ["Cluster/lab", "Deployment/old"]
    assert "data/db-24 → Cluster lab" in str(lab.firing())


def test_two_alerts_of_one_trouble_are_one_incident_but_two_warnings_are_not():
    lab = Scenario(customRules=[{"name": name, "match": {"reason": name}} for name in ("First", "Second")])
    lab.operator("dns", available=False)
    lab.wait(MINUTE)
    lab.change(
        lab.operator("dns"),
        conditions=(Condition("Available", "False", lab.now - MINUTE), lab.condition("Degraded", True)),
    )
    pod = lab.pod()
    for reason in ("First", "Second"):
        lab.event(pod, reason)
    lab.wait(11 * MINUTE)
    assert [len(ids(lab, kind=kind)) for kind in ("ClusterOperator", "Pod")] == [1, 2]
    assert "is unavailable" in lab.incidents()[0].summary


@pytest.mark.parametrize("remove", [lambda lab, dns: dns.scale(0), lambda lab, dns: lab.delete(dns.deployment)])
def test_dns_that_has_been_removed_explains_what_fails_after_it(remove):
    lab = Scenario()
    dns, clients = App(lab, "coredns", "kube-system"), [App(lab, name) for name in ("a", "b")]
    remove(lab, dns)
    lab.wait(30)
    for client in clients:
        client.crash()
    lab.wait(2 * MINUTE)
    assert (roots(lab), len(ids(lab))) == (["Deployment/coredns"], 1)


def test_without_the_clusters_own_alert_many_operators_are_one_incident_all_the_same():
    for names, root in (
        (("a", "b", "c"), "Cluster/lab"),
        (("console", "ingress", "monitoring"), "ClusterOperator/ingress"),
    ):
        lab = Scenario(rules={"ClusterOperatorsUnstable": {"enabled": False}})
        for name in ("storage", "insights", *names):
            lab.operator(name, available=False)
        lab.waiting_pod("ErrImagePull", "manifest unknown")
        lab.wait(6 * MINUTE)
        assert roots(lab) == [root, "Pod/app"]
