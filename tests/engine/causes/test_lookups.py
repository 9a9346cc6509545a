"""What the cluster's DNS and its network plugin can explain."""

import msgspec
import pytest

from detector.observations.facts import Reference
from detector.observations.kubernetes.pods import BriefPodSchema
from tests.engine.incidents.faults import App, crashing, one, roots
from tests.scenario import MINUTE, Scenario


def crash_plugin(lab, nodes):
    for node in nodes:
        fields = {"owner": Reference("DaemonSet", "cilium"), "ready": False, "containers": (crashing(lab),)}
        lab.pod(f"cilium-{node}", "kube-system", node=node, **fields)
    lab.wait(MINUTE)


@pytest.mark.parametrize(
    ("node", "root"), [("node-29", "DaemonSet kube-system/cilium"), ("node-a", "Deployment shop/web")]
)
def test_a_plugin_that_fails_on_many_nodes_explains_only_what_runs_on_those(node, root):
    lab = Scenario()
    app = App(lab, nodes=(node, node))
    crash_plugin(lab, [f"node-{number:02}" for number in range(30)])
    app.crash()
    lab.wait(MINUTE)
    assert one(lab, "PodCrashLooping", "web").annotations["root"] == root


def test_dns_explains_its_clients_but_not_the_network_plugin_or_the_control_plane():
    lab = Scenario()
    dns, app = App(lab, "coredns", "kube-system"), App(lab)
    dns.crash()
    lab.wait(MINUTE)
    app.crash()
    crash_plugin(lab, ["node-b"])
    lab.pod("etcd-node-b", "kube-system", node="node-b", manifest_hash="1", ready=False, containers=(crashing(lab),))
    lab.wait(MINUTE)
    assert roots(lab) == ["DaemonSet/cilium", "Deployment/coredns", "Pod/etcd-node-b"]


def test_the_network_plugin_explains_dns():
    lab = Scenario()
    dns = App(lab, "coredns", "kube-system")
    crash_plugin(lab, ["node-a"])
    dns.crash()
    lab.wait(MINUTE)
    assert roots(lab) == ["DaemonSet/cilium"]


@pytest.mark.parametrize(
    ("spec", "needs"),
    [
        ({}, {"cilium", "coredns"}),
        ({"hostNetwork": True, "dnsPolicy": "ClusterFirst"}, set()),
        ({"hostNetwork": True, "dnsPolicy": "ClusterFirstWithHostNet"}, {"coredns"}),
        ({"dnsPolicy": "Default"}, {"cilium"}),
    ],
)
@pytest.mark.parametrize("failing", ["cilium", "coredns"])
def test_a_pod_is_the_victim_only_of_what_its_spec_has_it_use(failing, spec, needs):
    lab = Scenario()
    if failing == "cilium":
        crash_plugin(lab, ["node-a"])
    else:
        App(lab, "coredns", "kube-system").crash()
    decoded = msgspec.convert({"kind": "Pod", "metadata": {"name": "app"}, "spec": spec}, BriefPodSchema).fact()
    network = {"host_network": decoded.host_network, "bypasses_cluster_dns": decoded.bypasses_cluster_dns}
    lab.pod(ready=False, containers=(crashing(lab),), **network)
    lab.wait(MINUTE)
    assert ("Pod/app" not in roots(lab)) == (failing in needs)
