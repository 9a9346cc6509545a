"""Rules that users declare."""

from detector.observations.facts import Reference
from tests.scenario import MINUTE, Scenario, names


def test_a_rule_of_ones_own():
    match = {"reason": "Failed", "kind": "Certificate", "message": "rate ?limit"}
    lab = Scenario(customRules=[{"name": "CertificateNotIssued", "match": match, "count": 3, "window": "5m"}])
    certificate = Reference("Certificate", "web", "shop")
    lab.wait(2 * MINUTE, 10, lambda: lab.event(certificate, "Failed", "wrong name"))
    lab.wait(20 * MINUTE, 4 * MINUTE, lambda: lab.event(certificate, "Failed", "hit a rate limit"))
    assert "CertificateNotIssued" not in names(lab.ever())
    lab.wait(MINUTE, 10, lambda: lab.event(certificate, "Failed", "hit a rate limit"))
    assert lab.firing("CertificateNotIssued")
    lab.wait(20 * MINUTE)
    assert not lab.firing("CertificateNotIssued")
