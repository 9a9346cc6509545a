"""Install, upgrade and uninstall, with real Helm and a real API server. No pod runs: tests write the statuses."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.deployment.chart import (
    CHART,
    FIRST_RELEASE,
    HOOKS,
    KAFKA,
    MODES,
    SECOND_RELEASE,
    documents,
    helm,
    kubectl,
    of_kind,
    pod_of,
    serve_the_operators_kinds,
)
from tests.services.apiserver import Refused, manifest
from tests.services.programs import wait_until

pytestmark = pytest.mark.services

NAMED = {"cluster": "lab", "webhooks": HOOKS}


@pytest.fixture(scope="module")
def cluster(apiserver):
    serve_the_operators_kinds(apiserver)
    apiserver.create_namespace("openshift-monitoring")
    return apiserver


class Release:
    """The release `detector`, in a namespace of its own."""

    def __init__(self, cluster):
        self.cluster, self.namespace = cluster, cluster.create_namespace()

    def attempt(self, command, *arguments, values=None):
        where = "--kubeconfig", self.cluster.kubeconfig, "--namespace", self.namespace
        return helm(*command.split(), "detector", *arguments, *where, values=values)

    def run(self, command, *arguments, values=None):
        result = self.attempt(command, *arguments, values=values)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def upgrade(self, values=None):
        return self.run("upgrade", CHART, "--reset-then-reuse-values", values=values)

    def live(self, kinds):
        """What is being deleted is left out: no controller is there to finish that."""
        items = json.loads(kubectl(self.cluster, "-n", self.namespace, "get", kinds, "-o", "json").stdout)["items"]
        return [item for item in items if "deletionTimestamp" not in item["metadata"]]

    def names(self, kind):
        return {item["metadata"]["name"] for item in self.live(kind)}

    def make_ready(self, deployment):
        self.cluster.set_status(manifest("Deployment", deployment, self.namespace), replicas=1, readyReplicas=1)


@pytest.fixture
def release(cluster):
    return Release(cluster)


@pytest.mark.parametrize(
    ("chart", "mode"),
    [*((FIRST_RELEASE, mode) for mode in ("webhooks", "kafka", "strimzi", "openshift")), (SECOND_RELEASE, "people")],
    ids=lambda each: getattr(each, "stem", each),
)
def test_a_released_chart_is_upgraded_with_the_new_defaults_or_not_at_all(release, chart, mode):
    release.run("install", chart, values=MODES[mode])
    refused = release.attempt("upgrade", CHART, "--reuse-values", "--set", "login.view=true")
    assert refused.returncode == 1
    assert "--reset-then-reuse-values" in refused.stderr
    assert "silences are lost" in refused.stderr
    assert "REVISION: 2" in release.upgrade(), "the refusal left no revision"
    upgraded = release.run("get manifest")
    release.run("upgrade", CHART, "--reset-values", values=MODES[mode])
    assert documents(upgraded) == documents(release.run("get manifest"))


def test_an_upgrade_without_server_side_apply_works_too(release):
    """That is how Helm 3 upgrades, and how Helm 4 upgrades what Helm 3 installed."""
    if "--server-side" not in helm("install", "--help").stdout:
        pytest.skip("this Helm has no other way, so the tests above have covered it")
    release.run("install", FIRST_RELEASE, "--server-side=false", values=NAMED)
    release.upgrade()
    (container,) = pod_of(release.live("deployments"), "detector-alertmanager")["containers"]
    assert container["image"].startswith("quay.io/")


def test_the_move_to_kafka_keeps_the_volume_and_carries_its_state_over(release):
    def consumer():
        deployments = release.live("deployments")
        steps = [step["name"] for step in pod_of(deployments, "detector-consumer").get("initContainers", ())]
        return steps, of_kind(deployments, "Deployment")["detector-consumer"]["spec"]["replicas"]

    release.run("install", FIRST_RELEASE, values=NAMED)
    renamed = release.attempt("upgrade", CHART, "--reset-then-reuse-values", values={**KAFKA, "cluster": "other"})
    assert "Set cluster=lab" in renamed.stderr

    assert "MOVING TO KAFKA" in release.upgrade(KAFKA)
    assert consumer() == (["export-state", "import-state"], 1)
    assert "detector" not in release.names("deployments")

    release.upgrade({"kafka": {"bootstrapServers": ["mended.example.com:9092"]}})
    assert consumer() == (["export-state", "import-state"], 1), "it has not been ready yet"

    release.make_ready("detector-consumer")
    assert "MOVING TO KAFKA" not in release.upgrade()
    assert consumer() == ([], 2)
    assert "detector" in release.names("persistentvolumeclaims")


def test_the_first_releases_volume_is_kept_even_when_its_state_is_not_wanted(release):
    release.run("install", FIRST_RELEASE, values=NAMED)
    release.upgrade({**KAFKA, "kafka": {**KAFKA["kafka"], "importState": False}})
    assert "initContainers" not in pod_of(release.live("deployments"), "detector-consumer")
    release.upgrade()
    assert "detector" in release.names("persistentvolumeclaims")


def test_an_upgrade_keeps_the_passwords_and_no_two_releases_share_any(cluster, release):
    def passwords(release):
        data = of_kind(release.live("secrets"), "Secret")["detector-login"]["data"]
        return {key: value for key, value in data.items() if key != "username"}

    other = Release(cluster)
    for each in (release, other):
        each.run("install", CHART, values=NAMED)
    before = passwords(release)
    assert len({*before.values(), *passwords(other).values()}) == 8
    release.upgrade({"config": {"hold": "1m"}})
    assert passwords(release) == before


def test_alertmanager_claims_a_volume_unless_the_cluster_would_give_none(cluster, release):
    assert "Alertmanager has no volume" in release.run("install", CHART, values={**NAMED, **KAFKA})
    assert release.names("persistentvolumeclaims") == set()

    metadata = {"name": "standard", "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}}
    default = {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": metadata, "provisioner": "a.b/c"}
    kubectl(cluster, "create", "-f", "-", resources=[default])
    notes = release.upgrade()
    assert "Alertmanager has no volume" not in notes
    assert "SILENCES: the Alertmanager that was running had no volume" in notes
    kubectl(cluster, "delete", "storageclass", "standard")
    assert "SILENCES" not in release.upgrade()
    assert release.names("persistentvolumeclaims") == {"detector-alertmanager"}
    volumes = pod_of(release.live("deployments"), "detector-alertmanager")["volumes"]
    assert {"name": "data", "persistentVolumeClaim": {"claimName": "detector-alertmanager"}} in volumes


def test_uninstalling_removes_the_lease_and_a_reinstall_finds_its_kafka_as_it_was(cluster, release):
    def kafka():
        return {(item["kind"], item["metadata"]["uid"]) for item in release.live("kafkas,kafkanodepools")}

    release.run("install", CHART, values=MODES["strimzi"])
    cluster.create(manifest("Lease", "detector", release.namespace, spec={"holderIdentity": "a-watcher"}))
    before = kafka()
    assert len(before) == 2

    release.run("uninstall")
    assert release.names("leases") == release.names("deployments") == set()
    release.run("install", CHART, values=MODES["strimzi"])
    assert kafka() == before


def test_settings_that_do_not_go_together_leave_the_working_pod_alone(cluster, release, start_detector, tmp_path):
    release.run("install", CHART, values={"shadow": True})
    release.make_ready("detector")
    before = pod_of(release.live("deployments"), "detector"), release.live("configmaps")

    def checking_pod():
        try:
            return cluster.get(manifest("Pod", "detector-check-config", release.namespace))
        except Refused:
            return None

    bad = {"config": {"customRules": [{"name": "Ours", "match": {"message": "(unclosed"}}]}}
    with ThreadPoolExecutor() as pool:
        upgrade = pool.submit(release.attempt, "upgrade", CHART, "--reuse-values", "--timeout=2m", values=bad)
        pod = wait_until(checking_pod, "the check")
        # The kubelet's part.
        (container,) = pod["spec"]["containers"]
        files = of_kind(release.live("configmaps"), "ConfigMap")["detector-check-config"]["data"]
        *command, path = container["args"]
        (file := tmp_path / "config.yaml").write_text(files[path.removeprefix("/etc/detector/")])
        check = start_detector(*command, file)
        cluster.set_status(pod, phase="Failed" if check.wait() else "Succeeded")
    assert "expected a regular expression" in check.stderr
    assert "pre-upgrade" in upgrade.result().stderr
    configuration = [each for each in release.live("configmaps") if each["metadata"]["name"] == "detector"]
    assert (pod_of(release.live("deployments"), "detector"), configuration) == before
