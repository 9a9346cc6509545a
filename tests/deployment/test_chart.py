"""What the chart renders, against a real API server and scheduler."""

import json
import subprocess

import pytest

from detector.observations.kinds import KINDS, REQUIRED
from tests.deployment.chart import (
    CHART,
    KAFKA,
    MODES,
    configs,
    documents,
    helm,
    kubectl,
    of_kind,
    render,
    restricted_namespace,
    serve_the_operators_kinds,
)
from tests.scenario import settings_of
from tests.services.apiserver import manifest
from tests.services.programs import free_port, program, wait_until

pytestmark = pytest.mark.services

PASSWORDS = ("detector-login", "detector-read", "detector-ack")


@pytest.fixture(scope="module")
def cluster(apiserver):
    serve_the_operators_kinds(apiserver)
    apiserver.create_namespace("openshift-monitoring")
    return apiserver


def without_passwords(resources):
    return [
        resource
        for resource in resources
        if resource["metadata"]["name"] not in PASSWORDS or resource["kind"] != "Secret"
    ]


@pytest.mark.parametrize("mode", MODES)
def test_every_mode_lints_and_is_accepted_under_the_restricted_level(cluster, mode):
    lint = helm("lint", "--strict", CHART, values=MODES[mode])
    assert lint.returncode == 0, lint.stdout
    resources = render(MODES[mode], restricted_namespace(cluster, mode))
    again = documents(helm("template", "detector", CHART, "--namespace", mode, values=MODES[mode]).stdout)
    assert without_passwords(again) == without_passwords(resources)
    assert kubectl(cluster, "create", "--validate=strict", "-f", "-", resources=resources).stderr == ""
    for name, deployment in of_kind(resources, "Deployment").items():
        pod = manifest("Pod", name, mode, spec=deployment["spec"]["template"]["spec"])
        assert cluster.create(pod)["spec"]["priority"] > 0
    for config in configs(resources).values():
        assert settings_of(**config).listen.port == 9747


@pytest.mark.parametrize("mode", MODES)
def test_every_mode_has_its_logins(mode):
    resources = render(MODES[mode], mode)
    deployments = of_kind(resources, "Deployment")
    if mode == "watcher-only":
        assert not of_kind(resources, "Secret")
    else:
        assert configs(resources)["detector"]["view"]["passwordFile"] == "/etc/credentials/view-password"
    if "detector-alertmanager" in deployments:
        assert "--web.config.file=/etc/login/web.yaml" in json.dumps(deployments["detector-alertmanager"])
        assert configs(resources)["detector"]["alertmanager"]["basicAuth"]["username"] == "detector"
    assert "detector-login" not in json.dumps(deployments.get("detector-watcher")), "a watcher needs neither"


def kubeconfig_of(cluster, namespace, account):
    token = kubectl(cluster, "create", "token", account, "--namespace", namespace).stdout.strip()
    return cluster.write_kubeconfig({"token": token})


def run_without_complaint(detector, required, optional):
    def in_sight():
        return detector.metric("detector_watch_in_sight"), detector.metric("detector_watch_optional_in_sight")

    detector.wait_until(lambda: in_sight() == (required, optional), "every kind to be in sight")
    assert detector.stop() == 0
    assert {json.loads(line)["level"] for line in detector.stderr.splitlines()} == {"info"}


@pytest.mark.parametrize("command", ["run", "watch"])
def test_the_charts_account_and_configuration_miss_no_permission(cluster, kafka, start_detector, tmp_path, command):
    cluster.install_openshift()
    namespace = restricted_namespace(cluster, command)
    values = {
        "read": {"secretMetadata": True},
        "customResources": {"strimzi": True},
        "shadow": True,
        "login": {"view": False},
    }
    if command == "watch":
        values |= {"cluster": "lab", "consumer": {"enabled": False}, "kafka": kafka.section()}
    resources = render(values, namespace)
    kubectl(cluster, "create", "-f", "-", resources=resources)
    ((account, config),) = configs(resources).items()
    config |= {"listen": f"127.0.0.1:{free_port()}", "stateDir": tmp_path / "state"}

    detector = start_detector(command, "--kubeconfig", kubeconfig_of(cluster, namespace, account), config=config)
    served = [kind for kind in KINDS if kind.always_served and not kind.required]
    policies = "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"
    run_without_complaint(detector, len(REQUIRED), len([*served, *policies, "Kafka", "KafkaUser"]))


def test_leases_can_be_read_by_name_only(cluster):
    namespace = cluster.create_namespace()
    kubectl(cluster, "create", "-f", "-", resources=render({"shadow": True}, namespace))
    command = [program("kubectl"), "--kubeconfig", kubeconfig_of(cluster, namespace, "detector"), "get", "leases"]

    def may_list(*arguments):
        return subprocess.run([*command, *arguments], capture_output=True).returncode == 0

    wait_until(lambda: may_list("-n", "kube-system", "--field-selector=metadata.name=kube-scheduler"), "the role")
    assert not may_list("-n", "kube-system")
    assert not may_list("-n", "kube-node-lease")


def test_a_tenant_installs_it_for_their_own_namespaces(cluster, start_detector, tmp_path):
    namespaces = [restricted_namespace(cluster, name) for name in ("shop", "shop-jobs")]
    kubectl(cluster, "-n", "shop", "create", "serviceaccount", "tenant")
    for namespace in namespaces:
        # Together these are the role `admin`, which only the controller manager would put together.
        for part in ("admin", "edit", "view"):
            role = f"--clusterrole=system:aggregate-to-{part}"
            kubectl(cluster, "-n", namespace, "create", "rolebinding", part, role, "--serviceaccount=shop:tenant")
    values = {"namespaces": namespaces, "webhooks": [{"url": "http://hooks.example.com/shop"}]}
    as_tenant = "--kubeconfig", kubeconfig_of(cluster, "shop", "tenant"), "--namespace", "shop"
    installed = helm("install", "detector", CHART, *as_tenant, values=values)
    assert installed.returncode == 0, installed.stderr

    resources = render(values, "shop")
    assert {resource["metadata"].get("namespace") for resource in resources} == {*namespaces}
    config = configs(resources)["detector"] | {"listen": f"127.0.0.1:{free_port()}", "stateDir": tmp_path / "state"}
    del config["alertmanager"], config["view"]
    detector = start_detector("run", "--kubeconfig", kubeconfig_of(cluster, "shop", "detector"), config=config)
    namespaced = [kind for kind in KINDS if kind.namespaced and not kind.opt_in and not kind.only]
    required = sum(kind.required for kind in namespaced)
    run_without_complaint(detector, required, len(namespaced) - required)


@pytest.fixture
def scheduler(cluster, tmp_path):
    flags = f"--kubeconfig={cluster.kubeconfig}", "--leader-elect=false", "--secure-port=0"
    with (tmp_path / "scheduler.log").open("w") as log:
        process = subprocess.Popen([program("kube-scheduler"), *flags], stdout=log, stderr=log)
    yield
    process.kill()
    process.wait()


def test_replicas_land_on_different_nodes_with_or_without_zones(cluster, scheduler):
    def node(pool, name, cores, zone=None):
        labels = {
            "pool": pool,
            "kubernetes.io/hostname": name,
            **({"topology.kubernetes.io/zone": zone} if zone else {}),
        }
        room = {"cpu": str(cores), "memory": f"{cores * 2}Gi", "pods": "110"}
        status = {"capacity": room, "allocatable": room}
        cluster.create(manifest("Node", name, metadata={"labels": labels}, status=status))

    def placed(pool):
        namespace = cluster.create_namespace()
        values = {**KAFKA, "shadow": True, "nodeSelector": {"pool": pool}, "priorityClass": {"create": False}}
        for name, deployment in of_kind(render(values, namespace), "Deployment").items():
            template = deployment["spec"]["template"]
            labels = {**template["metadata"]["labels"], "pod-template-hash": "1"}
            pods = [manifest("Pod", f"{name}-{n}", namespace, {"labels": labels}, spec=template["spec"]) for n in "12"]
            for pod in pods:
                cluster.create(pod)
            yield {wait_until(lambda pod=pod: cluster.get(pod)["spec"].get("nodeName"), "a node") for pod in pods}

    # Left to itself, the scheduler would choose the roomy nodes for every pod.
    node("plain", "roomy", 64)
    node("plain", "small", 2)
    assert list(placed("plain")) == [{"roomy", "small"}] * 2

    node("zoned", "roomy-1", 64, "east")
    node("zoned", "roomy-2", 64, "east")
    node("zoned", "far", 2, "west")
    assert ["far" in nodes and len(nodes) == 2 for nodes in placed("zoned")] == [True, True]
