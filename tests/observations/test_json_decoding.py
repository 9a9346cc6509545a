"""The quick way from JSON gives the facts of the careful one, whatever it has read before."""

import json

import pytest

from detector.observations import digests, kinds
from detector.observations.decoding import fact_of
from detector.observations.kubernetes import templates
from detector.readers.notifications import Notifications
from detector.watch.decoding import Decoder
from tests.observations.samples import built_in


def from_a_watch(content):
    decoder = Decoder(content["kind"])
    ((fact, _),) = decoder.notifications(json.dumps({"type": "MODIFIED", "object": content}).encode() + b"\n")
    return fact


def from_a_list(content):
    ((fact, _),) = Decoder(content["kind"]).page(json.dumps({"metadata": {}, "items": [content]}).encode())[0]
    return fact


def from_a_recording(content):
    line = json.dumps({"time": "2026-01-01T00:00:00Z", "type": "MODIFIED", "object": content})
    return Notifications().decode(line.encode())[0].fact


each_source = pytest.mark.parametrize("decode", [from_a_watch, from_a_list, from_a_recording])


def workload(kind="Deployment", name="web", value="blue", ready=1, labels=None, annotations=None, **metadata):
    spec = {"containers": [{"name": "app", "image": "web:1", "env": [{"name": "COLOUR", "value": value}]}]}
    template = {"metadata": {"labels": labels, "annotations": annotations}, "spec": spec}
    metadata |= {"name": name, "namespace": "shop", "uid": name, "generation": 1}
    return {"kind": kind, "metadata": metadata, "spec": {"template": template}, "status": {"readyReplicas": ready}}


@pytest.mark.parametrize("decode", [from_a_watch, from_a_list])
def test_every_kind_gives_the_same_fact(decode):
    samples = [each for each in built_in() if each["kind"] in kinds.BY_NAME]
    assert {"Pod", "Deployment", "Job", "Service"} <= {each["kind"] for each in samples}
    for content in samples:
        assert decode(content) == fact_of(content["kind"], content)


@each_source
@pytest.mark.parametrize(
    "edit", [{"value": "green"}, {"name": "api"}, {"labels": {"app": "web"}}, {"annotations": {"restarted": "now"}}]
)
def test_a_template_that_differs_in_anything_is_not_taken_for_a_known_one(decode, edit):
    known, edited = decode(workload()), decode(workload(**edit))
    assert edited.template != known.template
    assert edited == fact_of("Deployment", workload(**edit))


@each_source
def test_a_known_template_is_digested_again_with_a_new_secret(decode):
    digests.use_secret(b"one")
    decode(workload())
    digests.use_secret(b"another")
    assert decode(workload()).template == fact_of("Deployment", workload()).template


@each_source
def test_a_spec_is_read_once_for_a_deployment_its_replica_set_and_every_status(decode):
    owner = [{"kind": "Deployment", "name": "web", "controller": True}]
    contents = [workload(), workload(ready=2), workload("ReplicaSet", "web-5d8f", ownerReferences=owner)]
    first, *others = [decode(content).template.containers for content in contents]
    assert all(containers is first for containers in others)


@pytest.mark.parametrize("spec", [None, 7, {"containers": [{"name": "app", "image": 1.5}]}])
def test_a_spec_that_makes_no_sense_is_read_with_care(spec):
    content = workload()
    content["spec"]["template"]["spec"] = spec
    assert from_a_watch(content) == fact_of("Deployment", content)


def test_only_so_many_specs_are_remembered():
    for number in range(templates._SPECS_REMEMBERED + 1):
        from_a_list(workload("ReplicaSet", f"web-{number}"))
    assert len(templates._specs_read) <= templates._SPECS_REMEMBERED
