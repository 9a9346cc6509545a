"""What an alert says of its cause, its impact and the change before it."""

import shlex

import pytest
from msgspec.structs import replace

from detector.engine.output import Subject
from detector.observations.facts import ConfigMap, Probe, Reference, ReplicaSet, ServicePort, Variable, Write
from tests.engine.incidents.faults import App, calling, kubelet_reports, one, strand, template
from tests.scenario import LONG_AGO, MINUTE, Scenario


def test_a_recurring_cause_is_named_as_such():
    lab = Scenario()
    for _ in range(2):
        lab.node("node-b")
        lab.wait(2 * 60 * MINUTE)
        lab.node("node-b", ready=False)
        lab.wait(2 * MINUTE)
    first, second = lab.ever()
    assert first.labels["incident"] != second.labels["incident"]
    assert "Seen" not in first.annotations["recent_change"]
    assert "Seen 1 time before" in second.annotations["recent_change"]
    assert lab.incidents()[0].root == Subject("Node", "", "node-b")


@pytest.mark.parametrize(("rolled_out_before", "is_named"), [(MINUTE, True), (120 * MINUTE, False)])
def test_a_rollout_shortly_before_the_trouble_is_named_as_the_change(rolled_out_before, is_named):
    lab = Scenario()
    lab.deployment()
    new = lab.say(
        ReplicaSet("web-7c9f6d5b48", "shop", "uid-new", lab.now, owner=Reference("Deployment", "web"), revision=7)
    )
    lab.wait(rolled_out_before)
    lab.waiting_pod("ErrImagePull", owner=Reference("ReplicaSet", new.name))
    lab.wait(3 * MINUTE)
    change = lab.firing("ImagePullFailing")[0].annotations["recent_change"]
    assert ("revision 7" in change) == is_named
    assert change.startswith("No change is known") != is_named


def test_a_kubelets_upgrade_is_named_as_the_change():
    lab = Scenario()
    for version in ("v1.33.4", "v1.34.1"):
        lab.node("node-b", version=version)
        lab.wait(MINUTE)
    lab.node("node-b", ready=False, version="v1.34.1")
    lab.wait(2 * MINUTE)
    (alert,) = lab.firing()
    assert "v1.33.4 to v1.34.1" in alert.annotations["recent_change"]


def test_the_change_has_its_field_values_writer_and_time():
    lab = Scenario()
    app = App(lab)
    app.release(image="web:2")
    lab.wait(40)
    app.crash()
    lab.wait(MINUTE)
    said = one(lab, "PodCrashLooping").annotations
    assert said["recent_change"].startswith(
        "Deployment shop/web: image web:1 → web:2, by helm, at 08:00 UTC, 40 s before."
    )

    app.release(image="web:3")  # an attempt to mend it is not what broke it
    lab.wait(10 * MINUTE)
    assert [change.new for change in lab.incidents()[0].changes] == ["web:2"]


@pytest.mark.parametrize(
    ("before", "after", "says"),
    [
        ({"variables": (Variable("MODE", 1),)}, {"variables": (Variable("MODE", 2),)}, "variable MODE was changed"),
        ({}, {"variables": (Variable("MODE", 2),)}, "variable MODE was added"),
        ({"variables": calling("db")}, {"variables": calling("bd")}, "db:80 → bd:80"),
        ({"limits": {"memory": "1Gi"}}, {"limits": {"memory": "1Mi"}}, "memory limit 1Gi → 1Mi"),
        ({"limits": {"cpu": "1"}}, {}, "cpu limit (1) was removed"),
        ({"command": 1}, {"command": 2}, "command was changed"),
        (
            {"probes": (Probe("liveness", "http", 8080),)},
            {"probes": (Probe("liveness", "http", 9090),)},
            "liveness probe's port 8080 → 9090",
        ),
    ],
)
def test_each_field_of_a_template_is_named(before, after, says):
    lab = Scenario()
    deployment, _ = lab.deployment(template=template(**before))
    lab.change(deployment, template=template(**after))
    (change,) = lab.engine.changes()
    assert says in change.text


def test_an_edit_of_a_config_map_that_the_root_reads_is_the_change():
    lab = Scenario()
    app = App(lab)
    reading = replace(app.deployment.template, config_maps=("settings",))
    app.deployment = lab.change(app.deployment, uid=lab.uid(), template=reading)
    for name in ("settings", "unrelated"):
        old = lab.say(ConfigMap(name, "shop", lab.uid(), LONG_AGO, writer=Write("helm", LONG_AGO)))
        lab.change(old, writer=Write("kubectl-edit", lab.now))
    app.crash()
    lab.wait(MINUTE)
    assert [change.text for change in lab.incidents()[0].changes] == [
        "ConfigMap shop/settings was edited by kubectl-edit."
    ]


def test_a_dump_shows_the_change_in_its_replica_sets():
    lab = Scenario()
    lab.deployment()
    owner = Reference("Deployment", "web")
    for revision, created in ((1, LONG_AGO), (2, lab.now - MINUTE)):
        of_revision = {"owner": owner, "revision": revision, "template": template(image=f"app:{revision}")}
        lab.say(ReplicaSet(f"web-{revision}", "shop", lab.uid(), created, **of_revision))
    lab.waiting_pod("ErrImagePull", owner=Reference("ReplicaSet", "web-2"))
    lab.wait(3 * MINUTE)
    assert "image app:1 → app:2" in lab.incidents()[0].recent_change


def test_a_nodes_joining_is_no_change_to_the_pods_on_it():
    lab = Scenario()
    lab.node("node-c", created=lab.now)
    lab.wait(MINUTE)
    lab.waiting_pod("ErrImagePull", node="node-c")
    lab.wait(3 * MINUTE)
    assert lab.incidents()[0].changes == ()


def test_scaling_is_the_change_only_where_it_can_matter():
    lab = Scenario()
    busy, database, client = App(lab, "busy"), App(lab, "db"), App(lab, "api", calls="db")
    busy.scale(3)
    busy.crash()
    database.scale(0)
    client.crash()
    lab.wait(MINUTE)
    undo = {incident.root.name: incident.undo for incident in lab.incidents()}
    assert undo == {"busy": "", "db": "kubectl -n shop scale deployment/db --replicas=2"}


def test_the_impact_stays_at_its_worst_also_once_it_is_over():
    lab = Scenario()
    app = App(lab)
    app.crash()
    lab.wait(6 * MINUTE)
    app.pods[0] = lab.mend(app.pods[0])
    app.fail(only=1)
    lab.wait(6 * MINUTE)
    assert "At its worst, 2 pods were lacking." in one(lab, "PodCrashLooping").annotations["impact"]
    app.mend()
    lab.wait(6 * MINUTE)
    (closed,) = lab.engine.incidents()
    assert "shop/web was down (0 of 2)." in closed.impact
    assert all(" was firing" in line for line in closed.evidence)


def test_title_cause_and_evidence_say_different_things_and_pending_shows_as_such():
    lab = Scenario()
    App(lab).cannot_pull("failed to resolve reference: manifest unknown")
    lab.wait(3 * MINUTE)
    (incident,) = lab.incidents()
    assert incident.summary == "shop/web is down (0 of 2): a pod cannot pull image web:1"
    assert "manifest unknown" in incident.probable_cause
    assert all(incident.summary not in text for text in (incident.probable_cause, *incident.evidence))
    assert incident.evidence[0] == "ImagePullFailing is firing on Deployment shop/web."
    assert incident.evidence[1].startswith("WorkloadUnavailable is pending: ")


def test_one_alert_speaks_for_an_incident_and_all_name_its_root():
    lab = Scenario()
    effect = strand(lab, "web", "node-b")
    lab.node("node-b", ready=False)
    effect()
    lab.wait(6 * MINUTE)
    assert [alert.labels["alertname"] for alert in lab.firing() if "is_root" in alert.annotations] == ["NodeNotReady"]
    said = {(a.labels["root_scope"], a.annotations["root"], a.annotations["root_summary"]) for a in lab.firing()}
    assert said == {("platform", "Node node-b", "shop/web is down (0 of 2): Node node-b is not ready")}


def test_an_operators_whole_message_is_kept():
    lab = Scenario()
    lab.operator("ingress", available=False, message="No replicas.\n" + "Waiting for a pod.\n" * 80 + "Got 0 workers")
    lab.wait(6 * MINUTE)
    assert lab.incidents()[0].probable_cause.endswith("Got 0 workers.")


def test_seen_before_compares_causes_and_not_only_objects():
    lab = Scenario()
    app = App(lab)
    for fail in (app.crash, app.cannot_pull, app.crash):
        fail()
        lab.wait(3 * MINUTE)
        app.mend()
        lab.wait(20 * MINUTE)
    seen = ["Seen 1 time before" in incident.recent_change for incident in reversed(lab.engine.incidents())]
    assert seen == [False, False, True]


@pytest.mark.parametrize("name", ["--kubeconfig=other.yaml", "-oyaml", "x" * 900_000], ids=["option", "short", "huge"])
def test_a_hostile_name_is_no_option_and_makes_no_huge_alert(name):
    lab = Scenario(events_only=True)
    pod = Reference("Pod", name, "shop")
    lab.wait(5 * MINUTE, 10, lambda: lab.event(pod, "BackOff", "Back-off restarting failed container"))
    alert = one(lab, "PodCrashLooping")
    assert name not in shlex.split(alert.annotations["next_step"])
    assert len(repr(alert)) < 20_000


def _revision(lab, number):
    owner = Reference("Deployment", "web")
    lab.say(ReplicaSet(f"web-{number}", "shop", lab.uid(), lab.now, owner=owner, revision=number))


def test_a_workload_that_fails_once_it_is_scaled_up_is_not_sent_back_to_zero():
    lab = Scenario()
    app = App(lab)
    app.scale(0)
    lab.wait(10 * MINUTE)
    app.scale(2)
    app.crash()
    lab.wait(MINUTE)
    (incident,) = lab.incidents()
    assert ("scaled from 0 to 2" in incident.recent_change, incident.undo) == (True, "")


def test_a_revision_that_nobody_asked_for_says_what_makes_one_and_has_no_way_back():
    lab = Scenario()
    lab.deployment(generation=3, observed_generation=3)
    lab.wait(10 * MINUTE)
    _revision(lab, 2)
    lab.wait(MINUTE)
    (incident,) = lab.incidents()
    assert "new default" in incident.probable_cause
    assert (len(incident.changes), incident.undo) == (1, "")


def test_the_evidence_accounts_for_a_title_whose_alert_has_ended():
    lab = Scenario()
    effect = strand(lab, "web", "node-b")
    lab.node("node-b", ready=False)
    effect()
    lab.wait(6 * MINUTE)
    lab.node("node-b")
    lab.wait(3 * MINUTE)
    (incident,) = lab.incidents()
    assert incident.summary == "shop/web is down (0 of 2): Node node-b is not ready"
    assert incident.evidence[0] == "NodeNotReady on Node node-b ended before the others."


def test_a_registry_that_cannot_be_reached_is_named_as_the_cause():
    lab = Scenario()
    App(lab).cannot_pull('failed to do request: Head "https://r.example.com/v2": dial tcp 192.0.2.1:443: i/o timeout')
    lab.wait(3 * MINUTE)
    assert lab.incidents()[0].probable_cause == "The registry cannot be reached: dial tcp 192.0.2.1:443: i/o timeout."


def test_a_flapping_node_says_why_it_last_was_not_ready():
    lab = Scenario()
    for _ in range(3):
        kubelet_reports(lab, "node-b", "PLEG is not healthy")
        lab.wait(10)
        lab.node("node-b")
        lab.wait(5 * MINUTE)
    assert "PLEG is not healthy" in one(lab, "NodeFlapping").annotations["probable_cause"]


def test_a_clients_exit_code_is_not_given_as_the_reason_for_a_deletion():
    lab = Scenario()
    database, client = App(lab, "db"), App(lab, "api", calls="db")
    database.stop_pods()
    lab.delete(database.deployment)
    client.crash()
    lab.wait(MINUTE)
    (incident,) = lab.incidents()
    assert incident.summary == "shop/api is down (0 of 2): Deployment shop/db was deleted"
    assert incident.probable_cause.startswith(("Deployment shop/api: ", "Service shop/"))


def test_a_service_whose_port_is_edited_away_is_the_root_of_its_clients_and_has_the_change():
    lab = Scenario()
    database, clients = App(lab, "db"), [App(lab, name, calls="db") for name in ("api", "worker")]
    lab.wait(MINUTE)
    database.edit(ports=(ServicePort(81, 8080, "http"),))
    for client in clients:
        client.crash()
    lab.wait(3 * MINUTE)
    (incident,) = lab.incidents()
    assert incident.root == Subject("Service", "shop", "db")
    assert "ports 80:8080 → 81:8080" in incident.recent_change


def test_an_incident_is_titled_by_its_root_though_that_roots_alert_fired_in_another():
    lab = Scenario()
    apps = [App(lab, name, calls=calls, nodes=("node-b", "node-a")) for name, calls in (("web", "web"), ("api", None))]
    lab.wait(MINUTE)
    lab.node("node-b", more=(lab.condition("DiskPressure", True),))
    apps[0].edit(ports=(ServicePort(81, 8080, "http"),))
    for number, node in enumerate(("node-b", "node-a")):
        lab.wait(130)
        lab.node(node, ready=False)
        for app in apps:
            app.fail(only=number)
    for _ in range(12):
        lab.wait(MINUTE)
        assert all(incident.root.name in incident.summary for incident in lab.incidents())


def test_the_cause_of_a_root_with_no_alert_does_not_repeat_its_title():
    lab = Scenario()
    App(lab).scale(0)
    (incident,) = lab.engine.incidents()
    assert incident.summary == "shop/web cannot be reached: Deployment shop/web was scaled to zero"
    assert incident.probable_cause.startswith("Service shop/web has no ready endpoint")
