"""The index of relations follows every field that a relation reads, and does no work for any other."""

import sys

import pytest
from msgspec.structs import replace

from detector.engine.model import targets
from detector.engine.model.graph import (
    Graph,
    are_in_the_same_sets,
    entries_among,
    family_of,
    source_entry,
    subset_entry,
)
from detector.engine.model.relations import RELATIONS, SUBSETS
from detector.observations import facts
from detector.observations.facts import Reference

WEB = Reference("Service", "web", "shop")
ADDRESSES = (facts.Address("db.shop.svc"),)
TEMPLATE = facts.PodTemplate(
    (facts.ContainerSpec("main", "web:1", addresses=ADDRESSES),), {"app": "web"}, config_maps=("settings",)
)
POD = facts.Pod("x", "shop", owner=Reference("ReplicaSet", "web"), node="node-a", claims=("data",))
DONE = (facts.Condition("Complete", "True"),)
EXAMPLES = [
    POD,
    facts.Pod("x", "shop", claims=("data",)),
    facts.Node("x", conditions=(facts.Condition("Ready", "False"),)),
    facts.Deployment("x", "shop", template=TEMPLATE),
    facts.CronJob("x", "shop", template=TEMPLATE),
    facts.Job("x", "shop", owner=Reference("Workflow", "web"), conditions=DONE, name_prefix="load-7-", is_hook=True),
    facts.Job("x", "shop", conditions=DONE, helm_hook="pre-upgrade", helm_release="web"),
    facts.ConfigMap("x", "shop", addresses={"url": ADDRESSES}),
    facts.PersistentVolumeClaim("x", "shop", volume="pv", storage_class="fast"),
    facts.VolumeAttachment("x", volume="pv"),
    facts.Service("x", "shop", cluster_ip="10.0.0.1"),
    facts.Service("x", "shop", cluster_ip="10.0.0.1", headless=True),
    facts.EndpointSlice("x", "shop", service="web", endpoints=(facts.Endpoint(node="node-a", address="10.1.0.1"),)),
    facts.Ingress("x", "shop", backends=(facts.Backend("web"),)),
    facts.APIService("x", service=WEB),
    facts.ValidatingWebhookConfiguration("x", webhooks=(facts.Webhook("check", WEB),)),
    facts.HorizontalPodAutoscaler("x", "shop", target=Reference("Deployment", "web")),
    facts.CertificateSigningRequest("x", node="node-a"),
    facts.Tracked("x", "shop", spec=facts.Spec(scope=facts.Scope((WEB,), ("shop/default",)))),
]


def sets_of(state):
    """Asks every row, which is what the graph is spared."""
    relations = [relation for relation in RELATIONS if isinstance(state, relation.sources)]
    entries = {source_entry(state.kind, each, target) for each in relations for target in each.targets(state)}
    return entries | {subset_entry(each) for each in SUBSETS if type(state) is each.kind and each.holds(state)}


def with_one_field_unset(example):
    blank = type(example)(example.name, example.namespace)
    return [replace(example, **{field: getattr(blank, field)}) for field in example.__struct_fields__]


def test_each_row_has_an_example():
    entries = set().union(*map(sets_of, EXAMPLES))
    assert {entry.split("|")[1] for entry in entries} >= {relation.name for relation in RELATIONS}
    assert entries >= set(map(subset_entry, SUBSETS))


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.kind)
def test_a_change_of_any_one_field_moves_an_object_to_the_right_sets(example):
    for other in with_one_field_unset(example):
        for before, after in ((other, example), (example, other)):
            graph, either = Graph(), sets_of(before) | sets_of(after)
            graph.add("key", example.kind, before)
            graph.move("key", example.kind, before, after)
            assert {entry for entry in either if "key" in graph.members.of(entry)} == sets_of(after)
            assert sets_of(before) == sets_of(after) or not are_in_the_same_sets(before, after)
            assert sets_of(after) <= set(entries_among(set(map(family_of, either)), example.kind, after))
            graph.remove("key", example.kind, after)
            assert not any(entry in graph.members for entry in either)
            assert not graph.namespaces


@pytest.mark.parametrize(("change", "asked"), [({"ready": True}, set()), ({"node": "node-b"}, {"node"})])
def test_only_the_relations_that_read_a_changed_field_are_asked(change, asked):
    graph, called = Graph(), set()
    graph.add("key", "Pod", POD)
    sys.setprofile(lambda frame, event, _: called.add(frame.f_code) if event == "call" else None)
    try:
        graph.move("key", "Pod", POD, replace(POD, **change))
    finally:
        sys.setprofile(None)
    assert {code.co_name for code in called if code.co_filename == targets.__file__} == asked
