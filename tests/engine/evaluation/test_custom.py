"""Rules that users declare."""

import pytest

from detector.observations.facts import (
    CustomResource,
    Reference,
)
from tests.scenario import HOUR, LONG_AGO, MINUTE, Scenario, gist_of, names

CERTIFICATE = Reference("Certificate", "web", "shop", group="cert-manager.io")
APPLICATION = Reference("Application", "web", "shop")


def test_a_rule_on_events_counts_those_that_match_within_its_window():
    match = {"reason": "Failed", "kind": "Certificate", "message": "rate ?limit"}
    lab = Scenario(customRules=[{"name": "CertificateNotIssued", "match": match, "count": 3, "window": "5m"}])
    lab.wait(2 * MINUTE, 10, lambda: lab.event(CERTIFICATE, "Failed", "wrong name"))
    lab.wait(20 * MINUTE, 4 * MINUTE, lambda: lab.event(CERTIFICATE, "Failed", "hit a rate limit"))
    assert "CertificateNotIssued" not in names(lab.ever())
    lab.wait(MINUTE, 10, lambda: lab.event(CERTIFICATE, "Failed", "hit a rate limit"))
    assert lab.firing("CertificateNotIssued")
    lab.wait(20 * MINUTE)
    assert not lab.firing("CertificateNotIssued")


@pytest.mark.parametrize(
    ("match", "fires"),
    [
        ({"reason": "Fail.*", "type": "Warning", "group": "cert-manager.io"}, True),
        ({"reason": "Fail"}, False),
        ({"kind": "Cert"}, False),
        ({"reason": "Failed", "type": "Normal"}, False),
        ({"reason": "Failed", "group": "acme.example.com"}, False),
    ],
)
def test_every_part_of_a_match_must_hold(match, fires):
    lab = Scenario(customRules=[{"name": "Mine", "match": match}])
    lab.event(CERTIFICATE, "Failed", "hit a rate limit")
    lab.wait(MINUTE)
    assert names(lab.firing()) == ["Mine"] * fires


def test_a_ruinous_pattern_is_cut_short_and_reported_and_still_matches_what_it_can(caplog):
    caplog.set_level("ERROR", logger="detector.engine")  # `analyze` silences it for the rest of a process
    lab = Scenario(customRules=[{"name": "Mine", "match": {"message": r"(a|aa)+[bc]$"}}])
    for number in range(300):  # unbounded, each of these would take years
        lab.event(APPLICATION, "SyncFailed", "a" * 200 + f"b{number}", warning=False)
    lab.wait(1)
    assert not lab.ever()
    assert lab.engine.errors() == {"Mine": 300}
    assert [record.rule for record in caplog.records if "too slow" in record.message] == ["Mine"]

    lab.event(APPLICATION, "SyncFailed", "aab")
    lab.wait(1)
    assert names(lab.firing()) == ["Mine"]


def kafka(lab, *conditions, group="kafka.strimzi.io", of="Kafka", **fields):
    return lab.say(
        CustomResource("bus", "shop", "uid-bus", LONG_AGO, conditions=conditions, of=of, group=group, **fields)
    )


def test_a_rule_on_a_condition_waits_and_then_fires_for_as_long_as_it_holds():
    match = {"kind": "Kafka", "condition": "Warning", "status": True}
    lab = Scenario(customRules=[{"name": "Mine", "match": match, "after": "5m"}])
    began = lab.now
    # Strimzi stamps its conditions anew at each pass.
    lab.wait(5 * HOUR, 2 * MINUTE, lambda: kafka(lab, lab.condition("Warning", True, "", "storage is ephemeral")))
    (alert,) = lab.firing("Mine")
    assert alert.starts_at - began == 5 * MINUTE
    finding = lab.finding("Mine")
    assert (alert.labels["name"], finding.problem, finding.since) == ("bus", "has Warning=True", began)
    assert gist_of(finding) == "storage is ephemeral"

    kafka(lab, lab.condition("Warning", False))
    lab.wait(2 * MINUTE)
    assert (len(lab.ever("Mine")), lab.firing("Mine")) == (1, [])


@pytest.mark.parametrize(
    ("more", "fires"),
    [
        ({"group": "kafka.strimzi.io", "reason": "Deprecated.*", "message": "ephemeral"}, True),
        ({"group": "kafka.example.com"}, False),
        ({"kind": "KafkaTopic"}, False),
        ({"kind": "Deployment"}, False),
        ({"status": "Unknown"}, False),
        ({"reason": "Deprecated"}, False),
        ({"message": "listener"}, False),
    ],
)
def test_every_part_of_a_match_on_a_condition_must_hold(more, fires):
    match = {"kind": "Kafka", "condition": "Warning", "status": "True"} | more
    lab = Scenario(customRules=[{"name": "Mine", "match": match}])
    kafka(lab, lab.condition("Warning", True, "DeprecatedFields", "storage is ephemeral"))
    lab.wait(1)
    assert bool(lab.firing("Mine")) == fires


def test_a_rule_on_a_field_counts_its_wait_from_when_the_value_was_first_seen():
    match = {"kind": "Kafka", "field": "status.sync.status", "value": "OutOfSync|Unknown"}
    lab = Scenario(customRules=[{"name": "Mine", "match": match, "after": "1h", "summary": "someone edited it"}])
    kafka(lab, status_fields={"status.sync.status": "OutOfSync"})
    lab.wait(40 * MINUTE)
    kafka(lab, status_fields={"status.sync.status": "Unknown"})
    lab.wait(19 * MINUTE)
    assert not lab.ever("Mine")
    lab.wait(2 * MINUTE)
    finding = lab.finding("Mine")
    assert (finding.problem, finding.reason) == ("has status.sync.status=Unknown", "someone edited it")

    kafka(lab, status_fields={"status.sync.status": "Synced"})
    lab.wait(2 * MINUTE)
    assert not lab.firing("Mine")


def test_a_rule_on_a_built_in_kind_sees_objects_that_look_healthy():
    resize = {"kind": "Pod", "condition": "PodResizePending", "status": "True"}
    deadlock = {"kind": "Node", "condition": "KernelDeadlock", "status": "True"}
    lab = Scenario(customRules=[{"name": "Resize", "match": resize}, {"name": "Deadlock", "match": deadlock}])
    lab.pod(status_fields={"status.conditions.PodResizePending.status": "True"})
    lab.pod("other")
    lab.node("node-b", more=[lab.condition("KernelDeadlock", True)])
    kafka(lab, lab.condition("KernelDeadlock", True), of="Node", group="longhorn.io")
    lab.wait(1)
    assert [alert.labels["name"] for alert in lab.firing()] == ["node-b", "app"]


def test_the_first_event_on_a_healthy_pod_is_judged():
    lab = Scenario(customRules=[{"name": "Mine", "match": {"reason": "Odd"}}])
    pod = lab.pod()
    lab.wait(HOUR)
    lab.event(pod, "Odd")
    lab.wait(1)
    assert names(lab.firing()) == ["Mine"]
