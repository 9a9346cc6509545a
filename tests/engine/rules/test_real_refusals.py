"""The real API server's refusals of a pod lead to the object that is behind each."""

import json

import pytest

from detector.observations.facts import Tracked
from tests.engine.rules.test_named import refuse, suspects
from tests.scenario import LONG_AGO, Scenario
from tests.services.apiserver import Refused, manifest
from tests.services.processes import wait_until

ADMISSION = "/apis/admissionregistration.k8s.io/v1"


def refusal(apiserver, namespace, resources=None, **spec):
    """Returns the message, once admission has caught up and refuses such a pod."""
    containers = [{"name": "app", "image": "app:1", "resources": resources or {}}]
    pod = manifest("Pod", "web", namespace, spec={"containers": containers, **spec})

    def attempt():
        try:
            apiserver.request("POST", f"/api/v1/namespaces/{namespace}/pods?dryRun=All", pod)
        except Refused as refused:
            return json.loads(str(refused).partition(": ")[2])["message"]
        return None

    return wait_until(attempt, "a refusal")


def suspected(message):
    lab = Scenario()
    for namespace in ("shop", "elsewhere"):
        lab.say(Tracked("sizes", namespace, lab.uid(), LONG_AGO, of="LimitRange"))
    refuse(lab, f"Error creating: {message}")
    return list(suspects(lab, "PodCreationFailing"))


@pytest.mark.parametrize(
    ("spec", "key"),
    [({"priorityClassName": "gold"}, "PriorityClass//gold"), ({"runtimeClassName": "vm"}, "RuntimeClass//vm")],
)
def test_a_missing_class(apiserver, spec, key):
    assert suspected(refusal(apiserver, apiserver.create_namespace(), **spec)) == [key]


def test_pod_security(apiserver):
    namespace = apiserver.create_namespace()
    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    apiserver.patch(manifest("Namespace", namespace), metadata={"labels": labels})
    assert suspected(refusal(apiserver, namespace)) == ["Namespace//shop"]


@pytest.mark.parametrize(
    ("limit", "resources"),
    [
        ({"max": {"cpu": "1"}}, {"limits": {"cpu": "2"}}),
        ({"min": {"cpu": "1"}}, {"requests": {"cpu": "10m"}}),
        ({"maxLimitRequestRatio": {"cpu": "2"}}, {"requests": {"cpu": "1"}, "limits": {"cpu": "4"}}),
        ({"default": {"cpu": "1"}}, {"requests": {"cpu": "2"}}),
    ],
)
def test_a_limit_range(apiserver, limit, resources):
    namespace = apiserver.create_namespace()
    body = {"metadata": {"name": "sizes"}, "spec": {"limits": [{"type": "Container", **limit}]}}
    apiserver.request("POST", f"/api/v1/namespaces/{namespace}/limitranges", body)
    assert suspected(refusal(apiserver, namespace, resources)) == ["LimitRange/shop/sizes"]


def test_an_admission_policy(apiserver):
    name = apiserver.create_namespace()
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}
    only_here = {"matchLabels": {"kubernetes.io/metadata.name": name}}
    constraints = {"resourceRules": [rule], "namespaceSelector": only_here}
    specs = {
        "validatingadmissionpolicies": {"matchConstraints": constraints, "validations": [{"expression": "false"}]},
        "validatingadmissionpolicybindings": {"policyName": name, "validationActions": ["Deny"]},
    }
    for plural, spec in specs.items():
        apiserver.request("POST", f"{ADMISSION}/{plural}", {"metadata": {"name": name}, "spec": spec})
    try:
        message = refusal(apiserver, name)
    finally:
        for plural in specs:
            apiserver.request("DELETE", f"{ADMISSION}/{plural}/{name}")
    assert suspected(message) == [f"ValidatingAdmissionPolicy//{name}", f"ValidatingAdmissionPolicyBinding//{name}"]
