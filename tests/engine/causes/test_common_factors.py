"""What alerts with no other root have in common."""

import pytest
from msgspec.structs import replace

from detector.engine.causes import common_factors
from detector.observations.facts import Container, ContainerSpec, Exit, Reference
from tests.engine.incidents.faults import App, alert_state, crashing, kubelet_reports, one, roots
from tests.scenario import HOUR, MINUTE, Scenario

POOL = "cloud.google.com/gke-nodepool"


def with_nothing_shared(failing):
    return ["NodeGroup/not-ready"] if failing >= 3 else [f"Node/node-{each}" for each in range(failing)]


@pytest.mark.parametrize(
    ("workloads", "nodes", "is_the_nodes"),
    [(3, ("node-b", "node-a"), True), (2, ("node-b", "node-a"), False), (3, ("node-b", "node-b"), False)],
)
def test_a_ready_node_is_the_root_of_three_workloads_that_are_well_elsewhere(workloads, nodes, is_the_nodes):
    lab = Scenario()
    apps = [App(lab, f"web-{number}", nodes=nodes) for number in range(workloads)]
    for app in apps:
        app.crash(only=0)
        lab.wait(MINUTE)
    assert roots(lab) == (["Node/node-b"] if is_the_nodes else [f"Deployment/{app.name}" for app in apps])


@pytest.mark.parametrize(
    ("failing", "well", "taken_before", "is_the_images"),
    [(2, 1, 0, True), (1, 0, 0, False), (2, 2, 0, False), (2, 0, 2 * HOUR, False)],
)
def test_an_image_is_the_root_if_most_fail_that_have_just_taken_it(failing, well, taken_before, is_the_images):
    lab = Scenario()
    apps = [App(lab, f"web-{number}", f"team-{number}") for number in range(failing + well)]
    for app in apps:
        app.release(image="proxy:2")
    lab.wait(taken_before + 1)
    for app in apps[:failing]:
        app.crash()
        lab.wait(MINUTE)
    assert roots(lab) == (["Image/proxy:2"] if is_the_images else [f"Deployment/{app.name}" for app in apps[:failing]])


def test_nodes_that_give_one_message_are_one_incident():
    lab = Scenario()
    for number in range(3):
        kubelet_reports(lab, f"node-{number}", f"cni plugin not initialized on node-{number} for {number + 7}s")
    lab.wait(3 * MINUTE)
    assert roots(lab) == ["NodeGroup/KubeletNotReady"]
    assert "cni plugin not initialized" in lab.incidents()[0].probable_cause
    assert {alert.labels["root_scope"] for alert in lab.firing()} == {"platform"}


def test_nodes_that_give_different_messages_are_not():
    lab = Scenario()
    kubelet_reports(lab, "node-1", "cni plugin not initialized")
    kubelet_reports(lab, "node-2", "PLEG is not healthy")
    lab.wait(3 * MINUTE)
    assert roots(lab) == ["Node/node-1", "Node/node-2"]


@pytest.mark.parametrize(
    "trait", [{"labels": {POOL: "gpu"}}, {"kernel": "gpu"}, {"os_image": "gpu"}, {"version": "gpu"}]
)
@pytest.mark.parametrize(
    ("failing", "well", "is_the_groups"), [(2, 0, True), (3, 1, True), (2, 1, False), (4, 2, False)]
)
def test_failing_nodes_are_grouped_by_what_the_healthy_ones_lack(trait, failing, well, is_the_groups):
    lab = Scenario()
    for number in range(failing + well):
        lab.node(f"node-{number}", ready=number >= failing, **trait)
    lab.wait(3 * MINUTE)
    assert roots(lab) == (["NodeGroup/gpu"] if is_the_groups else with_nothing_shared(failing))


def test_a_kernel_that_every_node_has_explains_nothing():
    lab = Scenario()
    for name in ("node-a", "node-b"):
        lab.node(name, ready=False, kernel="6.1")
    lab.wait(3 * MINUTE)
    assert roots(lab) == ["Node/node-a", "Node/node-b"]


def test_a_node_that_is_meant_to_be_away_makes_no_group():
    lab = Scenario()
    lab.node("node-1", ready=False, labels={POOL: "gpu"})
    lab.node("node-2", ready=False, labels={POOL: "gpu"}, cordoned=True)
    lab.wait(3 * MINUTE)
    assert roots(lab) == ["Node/node-1"]


def cluster_with_a_hog(on_nodes):
    lab = Scenario()
    _, owner = lab.deployment("hog")
    for number in range(6):
        lab.node(f"node-{number}")
    for number in on_nodes:
        lab.pod(f"hog-{number}", owner=owner, node=f"node-{number}")
    return lab


@pytest.mark.parametrize(
    ("on_nodes", "failing", "is_the_workloads"),
    [(range(3), 3, True), (range(2), 2, False), (range(2), 3, False), (range(6), 3, False)],
)
def test_a_workload_that_was_on_each_node_as_it_died_is_the_root(on_nodes, failing, is_the_workloads):
    lab = cluster_with_a_hog(on_nodes)
    for number in range(failing):
        lab.node(f"node-{number}", ready=False)
        lab.wait(4 * MINUTE)
    assert roots(lab) == (["Deployment/hog"] if is_the_workloads else with_nothing_shared(failing))


def test_a_workload_is_not_picked_from_two_that_were_both_there():
    lab = cluster_with_a_hog(range(3))
    _, owner = lab.deployment("other")
    for number in range(3):
        lab.pod(f"other-{number}", owner=owner, node=f"node-{number}")
        lab.node(f"node-{number}", ready=False)
    lab.wait(2 * MINUTE)
    assert roots(lab) == with_nothing_shared(3)


@pytest.mark.parametrize("factor", ["node", "group", "workload"])
def test_what_fails_hours_later_is_new_trouble(factor):
    lab = cluster_with_a_hog(range(3) if factor == "workload" else ())
    apps = [App(lab, f"web-{number}", nodes=("node-b", "node-a")) for number in range(3)]
    for number in range(3):
        if factor == "node":
            apps[number].crash(only=0)
        else:
            lab.node(f"node-{number}", ready=False, labels={POOL: "gpu"} if factor == "group" else {})
        lab.wait(HOUR + 10 * MINUTE)
    assert len(roots(lab)) == 3


def test_workloads_that_fail_on_one_node_in_different_ways_are_not_put_down_to_it():
    lab = Scenario()
    apps = [App(lab, f"web-{number}", nodes=("node-b", "node-a")) for number in range(3)]
    apps[0].crash(only=0)
    apps[1].crash(only=0, reason="OOMKilled")
    apps[2].fail(Container("main", "", "waiting", False, 0, None, "CreateContainerConfigError"), only=0)
    lab.wait(3 * MINUTE)
    assert len(roots(lab)) == 3


def test_a_workload_that_fails_everywhere_is_not_put_down_to_a_node_that_fails_others():
    lab = Scenario()
    for number in range(3):
        App(lab, f"web-{number}", nodes=("node-b", "node-a")).crash(only=0)
    App(lab, "on-both", nodes=("node-b", "node-a")).crash()
    App(lab, "only-there", nodes=("node-b", "node-b")).crash()
    lab.pod("bare", node="node-b", ready=False, containers=(crashing(lab),))
    lab.wait(MINUTE)
    assert roots(lab) == ["Deployment/on-both", "Deployment/only-there", "Node/node-b", "Pod/bare"]


@pytest.mark.parametrize(
    ("other", "expected"), [("DiskPressure", ["NodeGroup/gpu"]), ("MemoryPressure", ["Node/node-0", "Node/node-1"])]
)
def test_nodes_under_pressure_are_a_group_only_if_it_is_of_one_sort(other, expected):
    lab = Scenario()
    for number, pressure in enumerate(("DiskPressure", other)):
        lab.node(f"node-{number}", more=(lab.condition(pressure, True),), labels={POOL: "gpu"})
    lab.wait(MINUTE)
    assert roots(lab) == expected


def test_dead_nodes_are_a_group_whatever_pressure_one_had_long_before():
    lab = Scenario(rules={"NodeUnderPressure": {"enabled": False}})
    lab.node("node-0", ready=False, more=(lab.condition("DiskPressure", True),), labels={POOL: "gpu"})
    lab.node("node-1", ready=False, labels={POOL: "gpu"})
    lab.wait(2 * MINUTE)
    assert roots(lab) == ["NodeGroup/gpu"]
    assert lab.incidents()[0].probable_cause == "The failing nodes share the node group gpu."


def test_one_message_from_every_node_is_one_incident():
    lab = Scenario()
    for name in ("node-a", "node-b"):
        kubelet_reports(lab, name, "container runtime is down for 5s")
    lab.wait(2 * MINUTE)
    assert lab.incidents()[0].probable_cause.endswith("message: container runtime is down for 5s.")


def test_nodes_that_give_no_message_share_none():
    lab = Scenario()
    for name in ("node-a", "node-b"):
        kubelet_reports(lab, name, "")
    lab.wait(2 * MINUTE)
    assert len(roots(lab)) == 2


def test_a_daemon_set_is_not_blamed_for_being_on_its_nodes():
    lab = cluster_with_a_hog(())
    for number in range(3):
        lab.pod(f"driver-{number}", owner=Reference("DaemonSet", "driver"), node=f"node-{number}")
        lab.node(f"node-{number}", ready=False)
    lab.wait(2 * MINUTE)
    assert roots(lab) == with_nothing_shared(3)


def test_an_image_is_not_the_root_of_what_began_before_it_was_taken_or_cannot_come_from_it():
    lab = Scenario()
    early, stuck, first, second, third = (App(lab, name) for name in ("early", "stuck", "a", "b", "c"))
    early.crash()
    lab.wait(5 * MINUTE)
    for app in (early, stuck, first, second, third):
        app.release(image="proxy:2")
    lab.terminate(stuck.pods[0], finalizers=("example.com/hold",))
    for app in (first, second):
        app.crash()
    lab.wait(3 * MINUTE)
    assert "Image/proxy:2" not in roots(lab)  # two of five
    third.crash()
    lab.wait(MINUTE)
    assert roots(lab) == ["Deployment/early", "Deployment/stuck", "Image/proxy:2"]


@pytest.mark.parametrize(("is_new", "expected"), [(True, ["Image/app:1"]), (False, ["Deployment/a", "Deployment/b"])])
def test_new_workloads_have_just_taken_their_image_and_those_with_another_change_have_not(is_new, expected):
    lab = Scenario()
    for name in ("a", "b"):
        app = App(lab, name, image="app:1")
        if is_new:
            app.deployment = lab.change(app.deployment, uid=lab.uid(), created=lab.now)
        else:
            app.release(command=7)
        app.crash()
    lab.wait(MINUTE)
    assert roots(lab) == expected


@pytest.mark.parametrize(
    ("pauses", "is_shared"),
    [([50 * MINUTE], True), ([70 * MINUTE], False), ([MINUTE, 3 * HOUR], True), ([MINUTE, 25 * HOUR], False)],
)
def test_a_named_thing_links_a_latecomer_only_once_it_is_known_to_fail_several(pauses, is_shared):
    lab = Scenario()
    for number, pause in enumerate([0, *pauses]):
        lab.now += pause
        lab.wait(MINUTE)
        lab.waiting_pod("ErrImagePull", "i/o timeout", name=f"app-{number}")
        lab.wait(3 * MINUTE)
    last = one(lab, "ImagePullFailing", f"app-{len(pauses)}")
    assert (last.annotations["root"] == "Registry registry.example.com") == is_shared


@pytest.mark.parametrize(
    ("ways", "is_peer_ready", "is_the_nodes"),
    [
        (("CrashLoopBackOff", "CrashLoopBackOff", "OOM"), True, True),
        (("CreateContainerError",) * 3, True, True),
        (("CreateContainerError",) * 3, False, False),
    ],
)
def test_a_node_is_the_root_of_like_failures_whose_peers_are_ready(ways, is_peer_ready, is_the_nodes):
    lab = Scenario()
    for number, way in enumerate(ways):
        app = App(lab, f"web-{number}", nodes=("node-b", "node-a"))
        lab.change(app.pods[1], ready=is_peer_ready)
        if way == "OOM":
            killed = Container("main", "", "running", True, 1, lab.now, exit=Exit(137, "OOMKilled", finished=lab.now))
            lab.change(app.pods[0], containers=(killed,))
        else:
            failing = replace(crashing(lab), reason=way, exit=None)
            app.pods[0] = lab.change(app.pods[0], ready=False, containers=(failing,))
    lab.wait(3 * MINUTE)
    assert (roots(lab) == ["Node/node-b"]) == is_the_nodes


def test_a_node_that_is_known_from_events_alone_shares_no_trait():
    lab = Scenario(events_only=True, rules={"NodeNotReady": {"after": "0s"}})
    for name in ("a", "b", "c"):
        lab.event(Reference("Node", name), "NodeNotReady", warning=False)
    lab.wait(2 * MINUTE)
    assert roots(lab) == with_nothing_shared(3)


def test_a_trait_that_is_unknown_is_not_shared():
    lab = Scenario()
    for name in ("node-a", "node-b"):
        lab.node(name, kernel="6.1")
    for name in ("node-c", "node-d"):
        lab.node(name, ready=False)
    lab.wait(2 * MINUTE)
    assert roots(lab) == ["Node/node-c", "Node/node-d"]


def test_a_group_whose_kubelets_give_no_reason_has_a_name():
    lab = Scenario()
    for name in ("node-a", "node-b"):
        lab.change(lab.node(name), conditions=(lab.condition("Ready", False, message="no network"),))
    lab.wait(2 * MINUTE)
    assert roots(lab) == ["NodeGroup/not-ready"]


def test_a_workload_that_has_long_run_an_image_is_not_put_down_to_it():
    lab = Scenario()
    veteran, first, second = App(lab, "veteran", image="proxy:2"), App(lab, "a"), App(lab, "b")
    for app in (first, second):
        app.release(image="proxy:2")
        app.crash()
        lab.wait(MINUTE)
    veteran.crash()
    lab.wait(MINUTE)
    assert roots(lab) == ["Deployment/veteran", "Image/proxy:2"]
    diagnoses = lab.engine.pipeline.diagnoses
    began = {
        diagnoses.of(alert).cause.began
        for alert in diagnoses.index.alerts.values()
        if diagnoses.root_of(alert) == "Image//proxy:2"
    }
    assert began == {first.pods[0].ready_changed}


def test_a_workload_counts_from_its_first_alert():
    alerts = [alert_state(name, "Deployment/shop/web", opened) for name, opened in (("A", 2.0), ("B", 1.0), ("C", 3.0))]
    assert common_factors._first_onsets(alerts) == {"Deployment/shop/web": 1.0}


def ends(lab, code=1, message="", name="main"):
    return replace(crashing(lab), name=name, exit=Exit(code, "Error", message, lab.now - 1, lab.now))


DIFFERENT_ENDS = [
    ([(1, "")] * 3, True),
    ([(1, f"cannot load library from /app/{number}") for number in range(3)], True),
    ([(1, ""), (2, ""), (139, "")], False),
    ([(1, "database password is wrong"), (1, "unknown flag given here"), (1, "no space left on device")], False),
]


@pytest.mark.parametrize(("endings", "is_shared"), DIFFERENT_ENDS)
@pytest.mark.parametrize("root", ["Image/proxy:2", "Node/node-b"])
def test_workloads_that_crash_for_different_reasons_have_no_common_factor(root, endings, is_shared):
    lab = Scenario()
    for number, ending in enumerate(endings):
        app = App(lab, f"web-{number}", nodes=("node-b", "node-a"))
        if root.startswith("Image"):
            app.release(image="proxy:2")
        app.fail(ends(lab, *ending), only=0)
    lab.wait(MINUTE)
    assert roots(lab) == ([root] if is_shared else [f"Deployment/web-{number}" for number in range(3)])


def test_an_image_is_not_the_root_of_a_workload_that_fails_in_another_mode():
    lab = Scenario()
    apps = [App(lab, name) for name in ("a", "b", "odd")]
    for app in apps:
        app.release(image="proxy:2")
    apps[0].crash()
    apps[1].crash()
    apps[2].fail(Container("main", "", "waiting", False, 0, None, "CreateContainerConfigError"))
    lab.wait(3 * MINUTE)
    assert roots(lab) == ["Deployment/odd", "Image/proxy:2"]


@pytest.mark.parametrize(
    ("failing", "expected"), [("proxy", ["Image/proxy:2"]), ("main", ["Deployment/a", "Deployment/b"])]
)
def test_a_sidecar_is_not_blamed_for_a_container_that_has_a_new_image_of_its_own(failing, expected):
    lab = Scenario()
    for name in ("a", "b"):
        app = App(lab, name)
        containers = (ContainerSpec("main", f"{name}:2"), ContainerSpec("proxy", "proxy:2"))
        template = replace(app.deployment.template, containers=containers)
        app.deployment = lab.change(app.deployment, uid=lab.uid(), created=lab.now, template=template)
        app.fail(ends(lab, name=failing))
    lab.wait(MINUTE)
    assert roots(lab) == expected


@pytest.mark.parametrize(("released_before", "is_the_nodes"), [(MINUTE, False), (HOUR, True)])
def test_a_node_is_not_blamed_for_workloads_that_each_have_a_fresh_release(released_before, is_the_nodes):
    lab = Scenario()
    apps = [App(lab, f"web-{number}", nodes=("node-b", "node-a")) for number in range(3)]
    for app in apps:
        app.release(image=f"{app.name}:2")
    lab.wait(released_before)
    for app in apps:
        app.crash(only=0)
    lab.wait(MINUTE)
    assert roots(lab) == (["Node/node-b"] if is_the_nodes else [f"Deployment/{app.name}" for app in apps])


@pytest.mark.parametrize("kind", ["StatefulSet", "DaemonSet"])
@pytest.mark.parametrize(("peers_revision", "is_the_nodes"), [("new", True), ("old", False)])
def test_pods_of_an_old_revision_do_not_put_a_node_at_fault(kind, peers_revision, is_the_nodes):
    lab = Scenario()
    for name in "abc":
        owner, label = Reference(kind, name), "controller-revision-hash"
        lab.pod(f"{name}-0", owner=owner, labels={label: peers_revision})
        lab.pod(f"{name}-1", owner=owner, labels={label: "new"}, node="node-b", ready=False, containers=(ends(lab),))
    lab.wait(MINUTE)
    assert roots(lab) == (["Node/node-b"] if is_the_nodes else [f"{kind}/{name}" for name in "abc"])
