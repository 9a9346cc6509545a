"""A dead database and its crashing clients, as the service, `analyze --live` and a dump tell of them."""

import json
import subprocess
import time
from datetime import UTC, datetime

import pytest

from tests.readers.samples import report
from tests.services.apiserver import manifest
from tests.services.programs import program

pytestmark = pytest.mark.services

MINUTE = 60
PLACED = 25 * MINUTE  # ago; the API server itself dates a creation
CLIENTS = ("api", "cart", "worker")


def ago(seconds):
    return datetime.fromtimestamp(time.time() - seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def condition(type, status, age):
    return {"type": type, "status": str(status), "lastTransitionTime": ago(age)}


def owned_by(owner):
    identity = {key: owner["metadata"][key] for key in ("name", "uid")}
    return {"ownerReferences": [{"apiVersion": "apps/v1", "kind": owner["kind"], "controller": True, **identity}]}


class App:
    """A Deployment of one pod behind a Service, with what the controllers and the kubelet would write."""

    def __init__(self, server, namespace, name, calls=None):
        self.server, self.name, labels = server, name, {"app": name}
        variables = [{"name": "DATABASE_URL", "value": f"postgres://{calls}:5432/shop"}] if calls else []
        pod = {"containers": [{"name": "main", "image": f"{name}:1", "env": variables}]}
        spec = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}

        def create(kind, name, metadata=None, **fields):
            return server.create(manifest(kind, name, namespace, metadata, **fields))

        self.deployment = create("Deployment", name, spec=spec)
        replica_set = create("ReplicaSet", f"{name}-5d8f7b69c4", owned_by(self.deployment), spec=spec)
        metadata = owned_by(replica_set) | {"labels": labels}
        self.pod = create("Pod", f"{name}-5d8f7b69c4-x7k2p", metadata, spec=pod | {"nodeName": "node-a"})
        self.service = create("Service", name, spec={"selector": labels, "ports": [{"port": 5432}]})
        metadata = {"labels": {"kubernetes.io/service-name": name}}
        self.slice = create("EndpointSlice", name, metadata, addressType="IPv4", endpoints=[], ports=[{"port": 5432}])
        self._report(True, PLACED, restartCount=0, state={"running": {"startedAt": ago(PLACED)}})

    def _report(self, ready, age, **container):
        status = {"name": "main", "image": f"{self.name}:1", "imageID": "", "ready": ready, **container}
        conditions = [condition("PodScheduled", True, PLACED), condition("Ready", ready, age)]
        self.server.set_status(self.pod, phase="Running", conditions=conditions, containerStatuses=[status])
        counts = {"replicas": 1, "updatedReplicas": 1, "readyReplicas": int(ready), "availableReplicas": int(ready)}
        available = condition("Available", ready, age)
        self.server.set_status(self.deployment, observedGeneration=1, conditions=[available], **counts)
        target = {"kind": "Pod", "name": self.pod["metadata"]["name"]}
        endpoint = {"addresses": ["192.0.2.1"], "conditions": {"ready": ready}, "targetRef": target}
        self.server.patch(self.slice, endpoints=[endpoint])

    def crash(self, last_crash):
        """With no probe, a container is ready while it runs, so each crash moves the time of every condition."""
        end = {"exitCode": 1, "reason": "Error", "startedAt": ago(last_crash + 2), "finishedAt": ago(last_crash)}
        waiting = {"reason": "CrashLoopBackOff", "message": "back-off 5m0s restarting failed container"}
        self._report(False, last_crash, restartCount=6, state={"waiting": waiting}, lastState={"terminated": end})

    def hang(self):
        self._report(False, 8 * MINUTE, restartCount=0, state={"running": {"startedAt": ago(PLACED)}})

    def lose_pod(self):
        self._report(False, 8 * MINUTE, restartCount=0)
        self.server.delete(self.pod)
        self.server.patch(self.slice, endpoints=[])

    def lose_selector(self):
        self.server.patch(self.service, spec={"selector": {"app": "other"}})
        self.server.patch(self.slice, endpoints=[])

    def scale_to_zero(self):
        self.server.patch(self.deployment, spec={"replicas": 0})
        self.server.delete(self.pod)
        counts = dict.fromkeys(("replicas", "updatedReplicas", "readyReplicas", "availableReplicas"), 0)
        self.server.set_status(self.deployment, observedGeneration=2, **counts)
        self.server.patch(self.slice, endpoints=[])


DEATHS = {
    "crash": lambda database: database.crash(last_crash=20),
    "scaled": App.scale_to_zero,
    "selector": App.lose_selector,
    "hang": App.hang,
    "lost": App.lose_pod,
}


def roots_in(incidents, namespace):
    firing = (each["root"] for each in incidents if each["firing"])
    return sorted(f"{root['kind']}/{root['name']}" for root in firing if root.get("namespace") == namespace)


def dump(apiserver, path):
    flags = [f"--kubeconfig={apiserver.kubeconfig}", f"--cache-dir={apiserver.directory}/cache"]
    command = [program("kubectl"), *flags, "get", "all,endpointslices", "-A", "-o", "json"]
    path.write_bytes(subprocess.run(command, capture_output=True, check=True).stdout)
    return path


def test_a_dead_database_is_one_incident_however_it_is_looked_at(apiserver, start_detector, tmp_path):
    databases = {name: App(apiserver, apiserver.create_namespace(name), "db") for name in DEATHS}
    clients = [App(apiserver, namespace, name, calls="db") for namespace in DEATHS for name in CLIENTS]
    # The API server makes every object seconds old, which is too young for any wait to have been served.
    rules = {"ServiceWithoutEndpoints": {"after": "0s"}}
    config = {"cluster": "lab", "kubernetes": {"heartbeat": "500ms"}, "rules": rules}
    (config_file := tmp_path / "config.json").write_text(json.dumps(config))
    service = start_detector("run", "--kubeconfig", apiserver.kubeconfig, config=config).ready()
    for namespace, die in DEATHS.items():
        die(databases[namespace])
    for number, client in enumerate(clients):
        client.crash(last_crash=10 + 10 * number)

    def once_all_clients_fire():
        told = json.loads(service.get("/api/v1/incidents") or "{}")
        alerts = [each["labels"] for each in told.get("alerts", ())]
        crashing = [each for each in alerts if each["alertname"] == "PodCrashLooping" and each["name"] in CLIENTS]
        return told if len(crashing) == len(clients) else None

    answers = {
        "service": service.wait_until(once_all_clients_fire, "the clients' alerts"),
        "live": report("--live", "--kubeconfig", apiserver.kubeconfig, "--config", config_file),
        "dump": report(dump(apiserver, tmp_path / "dump.json"), "--config", config_file),
    }
    found = {(way, death): roots_in(told["incidents"], death) for way, told in answers.items() for death in DEATHS}
    assert found == {(way, death): ["Service/db" if death == "selector" else "Deployment/db"] for way, death in found}


@pytest.mark.parametrize(("renewed", "is_missing"), [(10 * MINUTE, True), (0, False)])
def test_live_finds_a_missing_leader_as_a_dump_does(apiserver, renewed, is_missing):
    spec = {"holderIdentity": "a", "leaseDurationSeconds": 15, "renewTime": ago(renewed).replace("Z", ".000000Z")}
    lease = apiserver.create(manifest("Lease", "kube-scheduler", "kube-system", spec=spec))
    alerts = report("--live", "--kubeconfig", apiserver.kubeconfig)["alerts"]
    apiserver.delete(lease)
    assert any(each["labels"]["alertname"] == "ControlPlaneLeaderMissing" for each in alerts) == is_missing
