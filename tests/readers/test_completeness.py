"""That something is missing is proved only by a list that is known to be complete."""

import json

import pytest

from detector.observations.facts import Listed
from detector.readers.recordings import read_recording
from tests.readers.samples import listed

TABLE = "NAME  TYPE  CLUSTER-IP  EXTERNAL-IP  PORT(S)  AGE\nweb  ClusterIP  10.0.0.1  <none>  80/TCP  9d\n"
PODS = "$ kubectl get pods -n till\nNAME READY STATUS RESTARTS AGE\na 1/1 Running 0 9d\n"


def service(name, **metadata):
    return {
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"name": name, "namespace": "shop", "uid": name} | metadata,
    }


def as_list(*items, **more):
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": items} | more, indent=1)


COMPLETE = {
    f"$ kubectl get svc -n shop\n{TABLE}": "Service/shop",
    f"$ kubectl -n shop \\\n  get svc\n{TABLE}": "Service/shop",
    f"$ oc project shop\n$ oc get svc\n{TABLE}": "Service/shop",
    f"$ kubectl get svc -A\nNAMESPACE {TABLE.replace('web', 'default web')}": "Service/",
    f"$ kubectl get svc -A\nNAMESPACE {TABLE.replace('web', 'shop web')}": "Service/shop",
    "$ kubectl get svc\nNo resources found in shop namespace.": "Service/shop",
    "$ kubectl get sc\nNo resources found": "StorageClass/",
    f"$ kubectl get svc -n shop\n\n{PODS}": "Service/shop",
    as_list(service("a"), service("b")): "Service/shop",
    as_list(service("a"), kind="ServiceList"): "Service/shop",
    f"$ kubectl get svc -n shop -o json\n{as_list()}": "Service/shop",
    f"$ kubectl get svc -A -o json\n{as_list(service('a'))}": "Service/",
}
PARTIAL = [
    TABLE,
    f"$ kubectl get svc\n{TABLE}",
    f"$ kubectl get svc web -n shop\n{TABLE}",
    f"$ kubectl get svc -n shop -l app=web\n{TABLE}",
    f"$ kubectl get svc -n shop | head -2\n{TABLE}",
    f"$ kubectl get svc -n shop\n{TABLE}...\n",
    f"$ kubectl get svc -n shop\n{TABLE}a-row-that-was-wrapped  ClusterIP  10.0.0.2  <no\n",
    f"$ kubectl get svc -n shop\n{TABLE}# 14 more like it\n",
    f"$ kubectl get svc -n shop\n{TABLE}(trimmed)\n",
    f"$ kubectl get svc -n shop\n{TABLE.replace('NAME', 'NAME' + ' ' * 12).replace('web', 'web' + ' ' * 13)}",
    f"┌─ Services(shop)[1] ─┐\n{TABLE}",
    "$ kubectl get svc -n shop\nError from server (Forbidden): services is forbidden",
    "I ran these:\n$ kubectl get svc -n shop\n$ kubectl get ep -n shop\n",
    f"{PODS}$ kubectl get svc -n shop\n",
    as_list(service("a")),
    as_list(service("a"), service("b"), metadata={"continue": "more"}),
    as_list(service("a"), service("b"), service("unapplied", uid="")),
    f"$ kubectl get svc a b -n shop -o json\n{as_list(service('a'), service('b'))}",
]


@pytest.mark.parametrize("text", COMPLETE)
def test_a_complete_list(text):
    assert listed(text) - {"Pod/till"} == {COMPLETE[text]}


@pytest.mark.parametrize("text", PARTIAL)
def test_a_list_that_may_be_partial_proves_nothing(text):
    assert listed(text) - {"Pod/till"} == set()


def recorded(tmp_path, *changes):
    lines = (
        json.dumps({"time": f"2026-03-02T09:00:{second:02}Z", "type": type, "object": content})
        for second, type, content in changes
    )
    (path := tmp_path / "raw.jsonl").write_text("\n".join(lines))
    return [each.fact for each in read_recording(path)]


def test_a_raw_recording_has_a_kind_whole_only_if_it_opens_with_a_list(tmp_path):
    old, new = (
        service("a", creationTimestamp="2026-01-01T00:00:00Z"),
        service("b", creationTimestamp="2026-03-02T09:00:00Z"),
    )
    facts = recorded(tmp_path, (0, "ADDED", old), (1, "ADDED", new), (30, "MODIFIED", old))
    assert [isinstance(fact, Listed) for fact in facts] == [False, False, True, False]
    for opening in ("MODIFIED", old), ("ADDED", new):
        assert not any(isinstance(fact, Listed) for fact in recorded(tmp_path, (0, *opening), (30, "MODIFIED", old)))


def thing(kind, name, namespace="shop", old=True):
    created = "2026-01-01T00:00:00Z" if old else "2026-03-02T09:00:59Z"
    metadata = {"name": name, "namespace": namespace, "uid": name, "creationTimestamp": created}
    return {"kind": kind, "metadata": metadata}


def lists_in(tmp_path, *changes):
    facts = recorded(tmp_path, *changes, (59, "ADDED", thing("Event", "last", old=False)))
    return {(fact.of, fact.namespace) for fact in facts if isinstance(fact, Listed)}


def test_a_raw_recording_has_its_pods_and_nodes_whole_and_no_kind_that_it_lacks(tmp_path):
    objects = thing("Job", "new", old=False), thing("Node", "a", ""), thing("Pod", "dns", "kube-system")
    assert lists_in(tmp_path, *((0, "ADDED", each) for each in objects)) == {("Job", ""), ("Node", ""), ("Pod", "")}


def test_a_raw_recording_of_a_few_namespaces_says_nothing_of_the_others(tmp_path):
    opening = (0, "ADDED", thing("Node", "a", "")), (0, "ADDED", thing("Pod", "web"))
    assert lists_in(tmp_path, *opening) == {("Node", ""), ("Pod", "shop")}
    later = (20, "ADDED", thing("Pod", "ledger", "bank"))
    assert lists_in(tmp_path, *opening, later) == {("Node", ""), ("Pod", "shop"), ("Pod", "bank")}


def test_a_kind_whose_watch_begins_late_or_lists_slowly_is_whole_once_its_list_ends(tmp_path):
    nodes = [(second, "ADDED", thing("Node", f"node-{second}", "")) for second in (20, 24, 28, 32)]
    facts = recorded(tmp_path, (0, "MODIFIED", thing("Pod", "web")), *nodes, (40, "MODIFIED", thing("Pod", "web")))
    assert [fact.kind for fact in facts] == ["Pod", "Node", "Node", "Node", "Node", "Listed", "Pod"]


def test_a_kind_is_not_whole_if_an_object_changes_that_was_never_added(tmp_path):
    opening = (0, "ADDED", thing("Node", "a", "")), (0, "ADDED", thing("Pod", "new", old=False))
    assert lists_in(tmp_path, *opening, (1, "MODIFIED", thing("Pod", "web"))) == {("Node", "")}


def test_a_raw_recording_tells_another_groups_kind_from_ours(tmp_path):
    knative = service("a") | {"apiVersion": "serving.knative.dev/v1"}
    assert [fact.kind for fact in recorded(tmp_path, (0, "ADDED", service("a")), (1, "ADDED", knative))] == [
        "Service",
        "CustomResource",
    ]
