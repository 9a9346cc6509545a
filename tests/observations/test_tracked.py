"""What is kept of a tracked object, and what never is."""

import base64
import json

import pytest

from detector.engine.model import differences
from detector.observations import digests, kinds, wire
from detector.observations.decoding import fact_of
from detector.observations.facts import Address, Observation
from detector.observations.tracked_specs import OTHER_FIELDS
from detector.readers.notifications import Notifications
from detector.watch.decoding import Decoder
from tests.observations.tracked import EDITS, PLANTED, custom, kind_edited, merged, workload
from tests.services.apiserver import manifest


def sent(content):
    return Observation(1.0, fact_of(content["kind"], content)).fact


def changed_fields(before, after):
    return [each.field for each in differences.between(before, after)]


def test_every_tracked_kind_has_an_edit_in_the_table():
    assert {kind_edited(edit) for edit in EDITS} == {kind.name for kind in kinds.KINDS if kind.tracking} | {"Node"}


@pytest.mark.services
@pytest.mark.parametrize("edit", [edit for edit in EDITS if edit.is_served], ids=kind_edited)
def test_a_real_servers_edit_shows_as_that_one_field_and_no_value_leaves(apiserver, shop, edit):
    kind = kind_edited(edit)
    before = apiserver.get(edit.before) if kind == "Namespace" else apiserver.create(edit.before)
    try:
        after = apiserver.patch(edit.before, **edit.patch)
    finally:
        if kind != "Namespace":
            apiserver.delete(edit.before)
    if kind == "Secret":  # two writes within a second have one time
        after["metadata"]["managedFields"][0]["time"] = "2100-01-01T00:00:00Z"
    lines = "".join(json.dumps({"type": "MODIFIED", "object": each}) + "\n" for each in (before, after))
    facts = [Observation(1.0, fact).fact for fact, _ in Decoder(kind).notifications(lines.encode())]
    assert changed_fields(*facts) == [edit.field]
    assert facts == [sent(before), sent(after)]
    assert PLANTED.encode() not in wire.encode(facts)
    assert base64.b64encode(PLANTED.encode()) not in wire.encode(facts)


@pytest.fixture(scope="module")
def shop(apiserver):
    apiserver.create_namespace("shop")


@pytest.mark.parametrize("edit", EDITS, ids=kind_edited)
@pytest.mark.parametrize("nonsense", [7, "text", [[1]], [{"name": {"a": 1}}], {"matchLabels": [1], 2: 3, "*": {}}])
def test_fields_of_the_wrong_shape_are_read_without_an_error(edit, nonsense):
    for key in edit.before.keys() - {"kind", "apiVersion", "metadata"}:
        whole = edit.before[key]
        for broken in (nonsense, dict.fromkeys(whole, nonsense) if isinstance(whole, dict) else [nonsense]):
            assert wire.encode(sent(edit.before | {key: broken}))


def test_a_config_map_gives_key_names_and_addresses_and_no_value():
    data = {"URL": f"postgres://app:{PLANTED}@db:5432/x", "CACHE_HOST": "cache", "CACHE_PORT": "6380", "PIN": PLANTED}
    fact = sent(manifest("ConfigMap", "settings", "shop", data=data))
    assert fact.addresses == {"URL": (Address("db", 5432),), "CACHE_HOST": (Address("cache", 6380),)}
    assert set(fact.spec.digests) == {f"key {key}" for key in data}
    assert PLANTED.encode() not in wire.encode(fact)


def test_equal_values_have_other_digests_in_another_object_or_key():
    one, other = (sent(manifest("ConfigMap", name, "shop", data={"a": "x", "b": "x"})) for name in ("one", "other"))
    assert len({*one.spec.digests.values(), *other.spec.digests.values()}) == 4


def test_another_key_of_digests_is_no_edit(monkeypatch):
    content = manifest("ConfigMap", "settings", "shop", data={"a": "x"})
    before = sent(content)
    monkeypatch.setattr(digests, "_key", digests._Key(b"another"))
    assert changed_fields(before, sent(content)) == []
    assert changed_fields(before, sent(merged(content, {"data": {"b": "y"}}))) == ["key b"]


def test_nothing_of_a_secrets_data_makes_a_difference_to_its_fact():
    def secret(value):
        applied = {"kubectl.kubernetes.io/last-applied-configuration": value}
        recorded = {"kubernetes.io/change-cause": f"kubectl create secret generic a --from-literal=b={value} --record"}
        return sent(manifest("Secret", "a", "shop", {"annotations": applied | recorded}, data={value: value}))

    assert secret(PLANTED) == secret("other")
    assert secret(PLANTED).change_cause == "kubectl create secret generic a"


def test_a_service_accounts_uid_does_not_leave():
    assert sent(manifest("ServiceAccount", "detector", "shop", {"uid": PLANTED})).uid == ""


def test_a_change_cause_is_masked():
    annotations = {"kubernetes.io/change-cause": f"rotate password={PLANTED}"}
    assert sent(manifest("Service", "a", "shop", {"annotations": annotations})).change_cause == "rotate password=***"


def test_a_custom_resource_shows_only_numbers_and_booleans_that_are_no_credentials():
    spec = sent(custom("Widget", "one", size=3, suspend=True, note=PLANTED, db={"password": 8271}, pins=[8271])).spec
    assert spec.shown == {"size": "3", "suspend": "true"}
    assert set(spec.digests) == {"note", "db.password", "pins"}


def test_a_huge_config_map_is_bounded_and_any_edit_still_shows():
    content = manifest("ConfigMap", "big", "shop", data={f"k{number:05}": "x" * 100 for number in range(5000)})
    before = sent(content)
    assert len(wire.encode(before)) < 5000
    assert changed_fields(before, sent(merged(content, {"data": {"k04999": "y"}}))) == [OTHER_FIELDS]


def test_renewing_a_lock_changes_no_fact():
    def lock(time):
        entry = {"manager": "leader", "time": time, "fieldsV1": {"f:data": {}}}
        metadata = {"annotations": {"control-plane.alpha.kubernetes.io/leader": time}, "managedFields": [entry]}
        return sent(manifest("ConfigMap", "lock", "shop", metadata, data={"a": "b"}))

    assert lock("2027-01-01T00:00:00Z") == lock("2027-01-01T00:00:02Z")


def test_a_raw_recording_reads_a_workloads_spec_anew_for_each_generation():
    notifications = Notifications()

    def policy_in(generation, policy):
        content = merged(
            workload("Deployment", "web", dnsPolicy=policy), {"metadata": {"uid": "a", "generation": generation}}
        )
        line = json.dumps({"time": "2027-01-01T00:00:00Z", "type": "MODIFIED", "object": content})
        return notifications.decode(line.encode())[0].fact.spec.shown["dnsPolicy"]

    assert [policy_in(1, "None"), policy_in(1, "None"), policy_in(2, "Default")] == ["None", "None", "Default"]
