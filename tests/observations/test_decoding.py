"""Kubernetes objects to facts."""

import copy
import json
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from detector.observations import facts, kinds, wire
from detector.observations.decoding import add_status_fields, fact_of
from detector.observations.facts import Address, Backend, Observation, Port, Reference, Write
from tests.observations import samples
from tests.services.apiserver import manifest

SAMPLES = [*samples.built_in(), *samples.custom_resources()]


def decoded(content):
    return fact_of(content["kind"], content)


def sample(kind):
    return decoded(next(each for each in SAMPLES if each["kind"] == kind))


def test_every_state_has_a_row_and_every_row_a_state():
    in_table = {kind.fact for kind in kinds.KINDS}
    assert in_table == {*get_args(facts.State), facts.Event} - {facts.CustomResource, facts.APIServerHealth}
    for kind in kinds.KINDS:
        assert type(fact_of(kind.name, {"apiVersion": kind.api_version})) is kind.fact


@pytest.mark.parametrize(
    ("api_version", "kind", "expected"),
    [
        ("v1", "Node", "Node"),
        ("", "Node", "Node"),
        ("longhorn.io/v1beta2", "Node", "Node.longhorn.io"),
        ("extensions/v1beta1", "Deployment", "Deployment"),
        ("batch.volcano.sh/v1alpha1", "Job", "Job.batch.volcano.sh"),
        ("route.openshift.io/v1", "Route", "Route"),
        ("serving.knative.dev/v1", "Route", "Route.serving.knative.dev"),
    ],
)
def test_a_kind_is_known_by_its_group_too(api_version, kind, expected):
    reference = {"apiVersion": api_version, "kind": kind, "name": "a"}
    assert kinds.kind_part(fact_of("Event", {"involvedObject": reference}).about) == expected
    owned = fact_of("Pod", {"metadata": {"ownerReferences": [{**reference, "controller": True}]}})
    assert kinds.kind_part(owned.owner) == expected
    assert kinds.kind_part(decoded({**reference, "metadata": {"name": "a"}})) == expected


@pytest.mark.parametrize("content", SAMPLES, ids=lambda content: content["kind"])
def test_no_secret_is_in_a_record_and_the_record_gives_the_fact_back(content):
    record = wire.encode(Observation(1, decoded(content)))
    assert samples.SECRET.encode() not in record
    assert wire.decode(record).fact == decoded(content)


def test_a_template_keeps_what_explains_a_failure():
    template = sample("Deployment").template
    proxy, app = template.containers
    assert (proxy.init, proxy.sidecar, app.init) == (True, True, False)
    assert (app.image, app.ports, app.limits, app.mounts) == (
        "app:1",
        (Port(8080, "http"),),
        {"memory": "64Mi"},
        ("data",),
    )
    liveness = app.probe("liveness")
    assert (liveness.type, liveness.port, liveness.period, app.probe("readiness").type) == ("http", 9090, 5, "exec")
    assert {each.name: each.addresses for each in app.variables if each.addresses} == {
        "DATABASE_URL": (Address("db.shop.svc", 5432),)
    }
    assert app.addresses == (Address("cache", 6379),)
    assert (template.config_maps, template.secrets, template.claims) == (("settings",), ("tokens",), ("data",))


def test_digests_show_a_change_and_agree_from_a_deployment_down_to_its_pods():
    def owned_by(kind, name):
        return {
            "ownerReferences": [{"kind": kind, "name": name, "controller": True}],
            "labels": {"pod-template-hash": "5d"},
        }

    spec = {"template": samples.template()}
    containers = sample("Deployment").template.containers
    replica_set = manifest("ReplicaSet", "web-5d", "shop", owned_by("Deployment", "web"), spec=spec)
    pod = manifest("Pod", "web-5d-x", "shop", owned_by("ReplicaSet", "web-5d"), spec=samples.POD_SPEC)
    assert decoded(replica_set).template.containers == decoded(pod).template.containers == containers

    edited = copy.deepcopy(replica_set)
    edited["spec"]["template"]["spec"]["containers"][0]["env"][1]["value"] = "other"
    pairs = zip(containers[1].variables, decoded(edited).template.containers[1].variables, strict=True)
    assert [before.name for before, after in pairs if before != after] == ["PLAIN"]


def test_the_writer_is_the_last_who_wrote_anything_but_the_status():
    entries = [
        {"manager": "helm", "time": "2026-01-01T00:00:10Z", "fieldsV1": {"f:spec": {"f:template": {}}}},
        {"manager": "kubectl", "time": "2026-01-01T00:00:05Z", "fieldsV1": {"f:spec": {}}},
        {"manager": "keda", "subresource": "scale", "fieldsV1": {"f:spec": {"f:replicas": {}}}},
        {"manager": "controller", "time": "2026-01-01T00:00:20Z", "subresource": "status"},
        {"manager": "old-controller", "time": "2026-01-01T00:00:30Z", "fieldsV1": {"f:status": {}}},
    ]
    deployment = fact_of("Deployment", {"metadata": {"managedFields": entries}})
    assert (deployment.writer, deployment.scaled_by) == (Write("helm", 1767225610.0), "keda")


def test_what_routes_traffic_names_its_services():
    assert sample("Ingress").backends == (Backend("web", "http"),)
    assert sample("Route").backends == (Backend("web"),)
    assert sample("HTTPRoute").backends == (Backend("web", 80),)
    paths = [
        {"backend": {"serviceName": name, "servicePort": port}} for name, port in (("a", 80), ("b", "use-annotation"))
    ]
    old = {"spec": {"backend": {"serviceName": "c", "servicePort": "http"}, "rules": [{"http": {"paths": paths}}]}}
    assert fact_of("Ingress", old).backends == (Backend("a", 80), Backend("c", "http", default=True))
    by_service, by_url = sample("ValidatingWebhookConfiguration").webhooks
    assert (by_service.service, by_url.service, by_url.fail_closed) == (
        Reference("Service", "policy", "shop"),
        None,
        False,
    )


def test_an_endpoint_is_ready_unless_it_says_otherwise_and_old_endpoints_are_read_as_a_slice():
    slice = fact_of("EndpointSlice", {"endpoints": [{}, {"conditions": {"ready": False}}], "ports": None})
    assert [endpoint.ready for endpoint in slice.endpoints] == [True, False]
    subset = {"addresses": [{"ip": "192.0.2.1"}], "notReadyAddresses": [{"ip": "192.0.2.2"}], "ports": [{"port": 80}]}
    old = fact_of("Endpoints", {"metadata": {"name": "web"}, "subsets": [subset]})
    assert (old.service, old.ports, [endpoint.ready for endpoint in old.endpoints]) == (
        "web",
        (Port(80),),
        [True, False],
    )


@pytest.mark.parametrize(
    ("spec", "node"),
    [
        ({"request": samples.certificate_request("system:node:new"), "username": "system:bootstrap:abc"}, "new"),
        ({"request": "not base64", "username": "system:node:old"}, "old"),
        ({"request": samples.certificate_request("jo"), "username": "jo"}, ""),
    ],
)
def test_a_certificate_request_names_its_node_and_no_person(spec, node):
    request = fact_of("CertificateSigningRequest", {"spec": spec})
    assert (request.node, "jo" in repr(request)) == (node, False)


def test_a_pod_knows_its_sidecars_ports_and_resize():
    status = {
        "conditions": [{"type": "PodResizeInProgress", "status": "True"}],
        "initContainerStatuses": [{"name": "proxy"}],
        "containerStatuses": [{"name": "app"}],
    }
    pod = fact_of("Pod", {"spec": {**samples.POD_SPEC, "priority": -5, "restartPolicy": "Never"}, "status": status})
    assert [(each.sidecar, each.ports) for each in pod.containers] == [(True, ()), (False, (Port(8080, "http"),))]
    assert (pod.resizing, pod.priority, pod.restart_policy) == (True, -5, "Never")


def test_an_operators_long_message_is_kept_whole():
    message = "Degraded: waiting\n" * 500 + "Got 0 worker nodes"
    assert (
        fact_of("ClusterOperator", {"status": {"conditions": [{"message": message}]}}).conditions[0].message == message
    )


def test_only_the_named_plain_fields_of_a_status_travel():
    content = samples.custom("example.com/v1", "Widget", spec={"password": "x"})
    content["status"] = {**samples.FAILING, "sync": {"done": False, "tries": 3, "source": {"key": "x"}}}
    fact = decoded(content)
    paths = ["status.sync.done", "status.sync.tries", "status.conditions.Ready.reason"]
    add_status_fields(fact, content, [*paths, "status.sync.source", "status.absent.part", "spec.password"])
    assert fact.status_fields == dict(zip(paths, ["false", "3", "Broken"], strict=True))


def test_values_that_no_api_server_would_hold_are_clamped():
    huge = "n" * 900_000
    event = {"metadata": {"name": huge}, "involvedObject": {"name": huge}, "reason": huge, "message": huge, "count": -5}
    fact = fact_of("Event", event | {"lastTimestamp": "9999-01-01T00:00:00Z"})
    assert (fact.count, fact.last, len(wire.encode(fact)) < 6000) == (1, None, True)
    deployment = fact_of("Deployment", {"spec": {"replicas": -1}, "status": {"readyReplicas": 2**40}})
    assert (deployment.desired, deployment.ready) == (None, None)


def _places(value, path=()):
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for step, child in children:
        yield (*path, step)
        yield from _places(child, (*path, step))


@pytest.mark.parametrize("odd", [None, -1, 2**70, 1.5, True, "", "x", [], [None], [[1]], {}, {"name": {}}])
@given(st.data())
def test_any_field_may_hold_anything_and_the_record_still_opens(odd, data):
    content = json.loads(json.dumps(data.draw(st.sampled_from(SAMPLES))))
    kind, holder = content["kind"], content
    *steps, last = data.draw(st.sampled_from(list(_places(content))))
    for step in steps:
        holder = holder[step]
    holder[last] = odd
    fact = fact_of(kind, content)
    assert wire.decode(wire.encode(Observation(1, fact))).fact == fact
