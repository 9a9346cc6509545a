"""Rules that users declare."""

import pytest

from detector.observations.facts import Reference
from tests.scenario import MINUTE, Scenario, names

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


def test_a_ruinous_pattern_is_cut_short_and_reported_and_still_matches_what_it_can(caplog, monkeypatch):
    monkeypatch.setattr("detector.engine.cluster.custom_matching._BUDGET", 0.05)
    lab = Scenario(customRules=[{"name": "Mine", "match": {"message": r"(a|aa)+[bc]$"}}])
    for number in range(300):  # unbounded, each of these would take years
        lab.event(APPLICATION, "SyncFailed", "a" * 200 + f"b{number}", warning=False)
    lab.wait(1)
    assert not lab.firing()
    assert lab.engine._events.matcher.timeouts == {"Mine": 300}
    assert [record.rule for record in caplog.records if "too slow" in record.message] == ["Mine"]

    lab.event(APPLICATION, "SyncFailed", "aab")
    lab.wait(1)
    assert names(lab.firing()) == ["Mine"]
