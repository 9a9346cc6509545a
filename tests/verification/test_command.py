"""`detector verify` against a real API server, with a Role in one namespace. The test plays the controllers."""

import json
import time
from datetime import datetime

import pytest
import yaml

from tests.scenario import ROOT
from tests.services.apiserver import manifest, timestamp
from tests.services.programs import wait_until

pytestmark = pytest.mark.services

# The Role that the manual gives. Its first rule is for pods.
RULES = yaml.safe_load((ROOT / "docs" / "commands.md").read_text().split("```yaml")[1].split("```")[0])["rules"]


class Shop:
    """A namespace, and a kubeconfig that can only list and watch there."""

    def __init__(self, api, rules=RULES):
        self.api, self.name = api, api.create_namespace()
        *_, token = api.create_account(rules, self.name)
        self.kubeconfig = api.write_kubeconfig({"token": token})
        content = json.loads(self.kubeconfig.read_text())
        content["contexts"][0]["context"]["namespace"] = self.name
        self.kubeconfig.write_text(json.dumps(content))

    def _workload(self, kind, name, revision, status, **metadata):
        labels = {"app": "web"}
        containers = [{"name": "app", "image": f"app:{revision}"}]
        template = {"metadata": {"labels": labels}, "spec": {"containers": containers}}
        metadata |= {"labels": labels, "annotations": {"deployment.kubernetes.io/revision": str(revision)}}
        spec = {"replicas": status["replicas"] and 1, "selector": {"matchLabels": labels}, "template": template}
        status |= {"observedGeneration": 1}
        return self.api.create(manifest(kind, name, self.name, metadata, spec=spec, status=status))

    def roll_out(self, old_for=0):
        """Revision 2 of Deployment web, with a pod that is ready. Its status does not say so yet."""
        self.web = self._workload("Deployment", "web", 2, {"replicas": 1, "updatedReplicas": 1})
        self.old = self._workload("ReplicaSet", "web-1", 1, {"replicas": 0}, ownerReferences=[owner(self.web)])
        created = datetime.fromisoformat(self.old["metadata"]["creationTimestamp"]).timestamp()
        wait_until(lambda: time.time() >= created + old_for, "revision 1 to be older than the change")
        new = self._workload("ReplicaSet", "web-2", 2, {"replicas": 1}, ownerReferences=[owner(self.web)])
        self.pod = self.api.create_pod(self.name, "web-2-a", ownerReferences=[owner(new)])


def owner(resource):
    identity = {key: resource["metadata"][key] for key in ("name", "uid")}
    return {"apiVersion": "apps/v1", "kind": resource["kind"], "controller": True, **identity}


def test_it_shows_progress_and_passes_once_the_workload_is_ready(apiserver, start_detector):
    shop = Shop(apiserver)
    shop.roll_out()
    verify = start_detector("verify", "-l", "app=web", "--stable", "1s", "--kubeconfig", shop.kubeconfig)
    verify.wait_until(lambda: "web: 0 of 1 pod ready" in verify.stderr, "its progress")
    apiserver.set_status(shop.web, readyReplicas=1, availableReplicas=1)
    assert verify.wait() == 0
    assert verify.stdout.startswith("Passed")


def test_it_fails_a_crash_with_the_cause_the_change_and_the_way_back(apiserver, start_detector):
    shop = Shop(apiserver)
    shop.roll_out(old_for=3)
    serving = apiserver.create_pod(shop.name, "web-1-a", ownerReferences=[owner(shop.old)])
    long_ready = {"type": "Ready", "status": "True", "lastTransitionTime": "2020-01-01T00:00:00Z"}
    apiserver.set_status(serving, conditions=[long_ready])
    flags = "-n", shop.name, "--kubeconfig", shop.kubeconfig
    as_json, as_text = (start_detector("verify", "deploy/web", *flags, "-o", form) for form in ("json", "text"))
    as_json.wait_until(lambda: "web:" in as_json.stderr, "its progress")
    end = {"terminated": {"exitCode": 3, "reason": "Error", "startedAt": timestamp(), "finishedAt": timestamp()}}
    crashed = {"name": "app", "image": "app:2", "imageID": "", "ready": False, "restartCount": 2, "lastState": end}
    crashed["state"] = {"waiting": {"reason": "CrashLoopBackOff"}}
    apiserver.set_status(shop.pod, containerStatuses=[crashed], conditions=[{"type": "Ready", "status": "False"}])
    assert (as_json.wait(), as_text.wait()) == (1, 1)
    outcome = json.loads(as_json.stdout)
    (web,) = outcome["workloads"]
    assert (outcome["result"], web["reason"]) == ("failed", "PodCrashLooping")
    assert "app:1" in web["change"]
    assert web["undo"].endswith("rollout undo deployment/web --to-revision=1")
    assert all(web[part] in as_text.stdout for part in ("summary", "change", "nextStep", "undo"))


def test_it_says_why_it_cannot_tell_and_gives_up_at_the_timeout(apiserver, start_detector):
    shop, podless = Shop(apiserver), Shop(apiserver, RULES[1:])
    shop.roll_out()
    podless.roll_out()
    missing = start_detector("verify", "deploy/wbe", "--kubeconfig", shop.kubeconfig)
    forbidden = start_detector("verify", "deploy/web", "--kubeconfig", podless.kubeconfig)
    assert (missing.wait(), forbidden.wait()) == (2, 2)
    assert f"there is no Deployment {shop.name}/wbe" in missing.stderr
    assert "Pod: " in forbidden.stderr
    slow = start_detector("verify", "deploy/web", "--stable", "0s", "--timeout", "5s", "--kubeconfig", shop.kubeconfig)
    assert slow.wait() == 1
    assert slow.stdout.startswith("Timed out")
