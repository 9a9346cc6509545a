"""The commands find the detector through a kubeconfig: the chart's resources, and a real API server's proxy."""

import json
import os
import subprocess
import sys
import tomllib

import pytest
from click.testing import CliRunner

from detector.cli import main
from detector.observations import wire
from tests.deployment.chart import KAFKA, PEER, configs, kubectl, of_kind, render
from tests.deployment.test_login import mount, secrets_of
from tests.faults.stories import node_failure
from tests.scenario import ROOT
from tests.services.alertmanager import Alertmanager, Webhook, prompt_config
from tests.services.apiserver import ApiServer, manifest
from tests.services.processes import Detector
from tests.services.programs import free_port, program, wait_until
from tests.web import site
from tests.web.network import OTHER_POD, POD, call, pod_network

pytestmark = pytest.mark.services

NODE = ("explain", "node/node-b")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """It is in a network of its own, since an API server does not proxy to loopback."""
    with pod_network(), ApiServer(tmp_path_factory.mktemp("apiserver")) as server:
        yield server


@pytest.fixture(scope="module")
def alertmanager(cluster, tmp_path_factory):
    webhook = Webhook()
    with Alertmanager(tmp_path_factory.mktemp("alertmanager"), prompt_config(webhook.url)) as server:
        yield server
    webhook.close()


@pytest.fixture(scope="module")
def resources(alertmanager):
    return render({"alertmanager": {"urls": [alertmanager.url]}}, "detector")


@pytest.fixture(scope="module")
def incident(cluster, resources, alertmanager, tmp_path_factory):
    """Installs the chart, does what the kubelet and the controllers would, and returns the id of a firing incident."""
    cluster.create_namespace("detector")
    kubectl(cluster, "create", "-f", "-", resources=resources)
    pod = cluster.set_status(cluster.create_pod("detector", "detector-0"), podIP=POD, podIPs=[{"ip": POD}])
    target = {"kind": "Pod", "namespace": "detector", "name": "detector-0", "uid": pod["metadata"]["uid"]}
    subset = {"addresses": [{"ip": POD, "targetRef": target}], "ports": [{"name": "http", "port": 9747}]}
    endpoints = {"metadata": {"name": "detector"}, "subsets": [subset]}
    cluster.request("POST", "/api/v1/namespaces/detector/endpoints", endpoints)

    root = tmp_path_factory.mktemp("pod")
    mount(resources, "detector", root)
    (recording := root / "recording.jsonl").write_bytes(b"\n".join(map(wire.encode, node_failure())))
    text = json.dumps(configs(resources)["detector"] | {"listen": f"{POD}:9747"})
    config = json.loads(text.replace('"/etc/', f'"{root}/etc/').replace('"/var/', f'"{root}/var/'))
    detector = Detector(root / "process", "run", "--replay", recording, "--stay", config=config)
    try:
        yield detector.wait_until(alertmanager.alerts, "the alert")[0]["labels"]["incident"]
    finally:
        detector.kill()


def user(cluster, name, *roles):
    """Returns the kubeconfig of a new account, which is bound to these Roles of the detector's namespace."""
    cluster.create(manifest("ServiceAccount", name, "default"))
    for role in roles:
        binding = f"{name}-{role}", f"--role={role}", f"--serviceaccount=default:{name}"
        kubectl(cluster, "-n", "detector", "create", "rolebinding", *binding)
        rule = cluster.get(manifest("Role", role, "detector"))["rules"][-1]
        wait_until(lambda rule=rule: cluster._allows(name, rule, "detector"), "the role to take effect")
    return cluster.write_kubeconfig({"token": kubectl(cluster, "create", "token", name).stdout.strip()})


def run(kubeconfig, *arguments):
    return CliRunner().invoke(main, arguments, env={"KUBECONFIG": str(kubeconfig)}, catch_exceptions=False)


def refusal(kubeconfig, *arguments):
    result = run(kubeconfig, *arguments)
    assert (result.exit_code, result.stdout, len(result.stderr.splitlines())) == (2, "", 1), result.output
    return result.stderr


def test_a_reader_may_ask_and_only_the_other_role_may_acknowledge(cluster, incident, alertmanager):
    reader, on_call = user(cluster, "reader", "detector-read"), user(cluster, "on-call", "detector-ack")
    for kubeconfig in (reader, on_call):
        assert "It does alert: NodeNotReady" in run(kubeconfig, *NODE).stdout
    for command in ["incidents", "--since", "1h"], ["postmortem", incident], ["review"]:
        assert incident in run(reader, *command).stdout
    assert "no incident 0123456789 is known" in refusal(reader, "incidents", "0123456789")
    assert refusal(reader, "changes", "nodde/node-a").startswith('Error: KIND/NAME: no kind "nodde" is known')
    assert refusal(reader, "ack", incident, "-m", "on it") == (
        "Error: you may not acknowledge with the detector detector/detector in context test: "
        "that takes the Role detector-ack in namespace detector\n"
    )
    assert not alertmanager.silences()
    for command in (["incidents"], ["incidents", incident], ["postmortem", incident], ["review"]):
        assert "node-b" in run(reader, *command).stdout
    assert run(reader, "changes", "node/node-b", "--since", "1h30m").exit_code == 0

    assert run(on_call, "ack", incident, "-m", "on it", "-l", "root_scope=platform").exit_code == 0
    assert [silence["createdBy"] for silence in alertmanager.silences()] == ["system:serviceaccount:default:on-call"]
    assert "[acknowledged by system:serviceaccount:default:on-call]" in run(reader, "incidents").stdout
    assert "you may not" in refusal(reader, "ack", incident, "--undo")
    assert "no incident 0123456789 is known" in refusal(on_call, "ack", "0123456789", "--undo")
    assert run(on_call, "ack", incident, "--undo").exit_code == 0
    assert "acknowledged" not in run(reader, "incidents").stdout
    assert len(json.loads(run(reader, "review", "-o", "json").stdout)["silenced"]) == 1
    assert not alertmanager.silences()


def test_a_user_without_the_right_is_refused(cluster, incident):
    nobody = user(cluster, "nobody")
    assert "that takes the Role detector-read" in refusal(nobody, "incidents", "--detector", "detector/detector")
    assert "you may not look for a detector in namespace default or detector" in refusal(nobody, *NODE)
    assert "that takes the Role detector-read" in refusal(nobody, *NODE, "--detector", "detector/detector")
    for name, resource in (("only-proxy", "services/proxy"), ("only-secrets", "secrets")):
        rules = [{"verbs": ["get"], "apiGroups": [""], "resources": [resource]}]
        cluster.create(manifest("Role", name, "detector", rules=rules))
        half = user(cluster, name, name)
        assert "that takes the Role detector-read" in refusal(half, *NODE, "--detector", "detector/detector")
    assert "the credentials were rejected" in refusal(cluster.write_kubeconfig({"token": "expired"}), *NODE)


def test_another_pod_cannot_acknowledge_even_with_the_readers_password(incident, resources, alertmanager):
    secrets, path = of_kind(resources, "Secret"), f"/api/v1/incidents/{incident}/acknowledgement"
    assert secrets_of(resources)["detector-read"].keys() == {"password"}
    header = {"Detector-Password": secrets["detector-read"]["data"]["password"]}
    assert call(f"{POD}:9747", "/api/v1/incidents", source=OTHER_POD, **header).status == 200
    for headers in ({}, header):
        assert call(f"{POD}:9747", path, source=OTHER_POD, body='{"by": "a", "comment": "b"}', **headers).status == 403
    assert not alertmanager.silences()


def test_several_installations_or_none_get_one_clear_line(cluster, incident):
    def install_services(values):
        services = list(of_kind(render(values, namespace := cluster.create_namespace()), "Service").values())
        kubectl(cluster, "create", "-f", "-", resources=services)
        return namespace

    admin = cluster.kubeconfig
    watcher = install_services({**KAFKA, "consumer": {"enabled": False}})
    assert run(admin, *NODE).exit_code == 0
    assert "only a watcher" in refusal(admin, *NODE, "--detector", watcher)
    assert "no detector is installed in namespace default" in refusal(admin, *NODE, "--detector", "default")
    assert "expected NAMESPACE or NAMESPACE/SERVICE" in refusal(admin, *NODE, "--detector", "a/../b")
    assert 'services "typo" not found' in refusal(admin, *NODE, "--detector", "detector/typo")
    assert "no context named prod" in refusal(admin, *NODE, "--context", "prod")
    away = cluster.write_kubeconfig(url=f"https://127.0.0.1:{free_port()}")
    assert "Connection refused" in refusal(admin, *NODE, "--kubeconfig", str(away))

    second = install_services({**KAFKA, "alertmanager": PEER})
    cluster.request("POST", f"/api/v1/namespaces/{second}/endpoints", {"metadata": {"name": "detector"}})
    try:
        assert f"2 detectors, detector/detector, {second}/detector: choose one with --detector" in refusal(admin, *NODE)
        assert run(admin, *NODE, "--detector", "detector").exit_code == 0
        assert "no endpoints available" in refusal(admin, *NODE, "--detector", second)
    finally:
        cluster.delete(manifest("Service", "detector", second))
        cluster.delete(manifest("Service", "detector-watcher", second))
        cluster.delete(manifest("Service", "detector-watcher", watcher))


def test_a_detector_on_this_machine_serves_where_the_cluster_has_none(cluster, incident, resources):
    service = of_kind(resources, "Service")["detector"]
    local = site.cluster("local")
    site.stuck_pods(local, 1)
    cluster.patch(service, metadata={"labels": {"app.kubernetes.io/name": "another"}})
    try:
        assert "no detector is installed in context test" in refusal(cluster.kubeconfig, "incidents")
        with site.Site(local, port=9747):
            assert "job-000" in run(cluster.kubeconfig, "incidents").stdout
            assert "no detector is installed" in refusal(cluster.kubeconfig, "incidents", "--context", "test")
    finally:
        cluster.patch(service, metadata={"labels": service["metadata"]["labels"]})
    with site.Site(local, port=9747):
        assert "node-b" in run(cluster.kubeconfig, "incidents").stdout
        assert "It does alert" in run(cluster.kubeconfig, "explain", "pod/job-000").stdout


def test_it_is_a_plugin_of_kubectl(cluster, incident, tmp_path):
    """The program is written as an installer would write it from pyproject.toml."""
    scripts = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["scripts"]
    module, function = scripts["kubectl-detector"].split(":")
    (plugin := tmp_path / "kubectl-detector").write_text(
        f"#!{sys.executable}\nimport {module}\n{module}.{function}()\n"
    )
    plugin.chmod(0o755)

    def through_kubectl(*arguments):
        env = {**os.environ, "PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}", "PYTHONPATH": str(ROOT)}
        return subprocess.run([program("kubectl"), "detector", *arguments], env=env, capture_output=True, text=True)

    answer = through_kubectl("incidents", "--kubeconfig", cluster.kubeconfig, "--context", "test")
    assert incident in answer.stdout, answer.stderr
    assert through_kubectl("ack", "--help").stdout.startswith("Usage: kubectl detector ack")
