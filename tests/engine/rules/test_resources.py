"""Faults and harmless twins of the rules on objects of any kind."""

import pytest

from detector.observations.facts import (
    Reference,
)
from tests.engine.rules.stories import fires, quiet
from tests.scenario import MINUTE, Scenario


@fires("WarningEventRepeating", 600, intro="rate limit", suspects=["CloudAPI//rate-limit"], resolves_within=12 * MINUTE)
def test_cloud_throttles(lab):
    service = Reference("Service", "web", "shop")
    yield lambda: lab.event(service, "SyncLoadBalancerFailed", "Throttling: Rate exceeded")


@quiet("WarningEventRepeating")
def test_short_burst_of_warnings(lab):
    lab.wait(120, 2, lambda: lab.event(Reference("Service", "web", "shop"), "SyncLoadBalancerFailed", "busy"))


@pytest.mark.parametrize(
    ("messages", "incidents"),
    [
        (["RequestLimitExceeded: Request limit exceeded", "ThrottlingException: Rate exceeded"], 1),
        (["429 urn:ietf:params:acme:error:rateLimited: too many", "403 API rate limit exceeded for installation"], 2),
    ],
)
def test_only_a_clouds_own_rate_limit_is_called_that(messages, incidents):
    lab = Scenario()
    things = [Reference("Thing", f"thing-{number}", "shop", group="example.com") for number in range(2)]
    lab.wait(
        12 * MINUTE,
        20,
        lambda: [lab.event(thing, "Failed", text) for thing, text in zip(things, messages, strict=True)],
    )
    assert len(lab.firing("WarningEventRepeating")) == 2
    for finding in lab.findings("WarningEventRepeating").values():
        assert [suspect.key for suspect in finding.suspects] == ["CloudAPI//rate-limit"] * (incidents == 1)
        assert bool(finding.intro) == (incidents == 1)
    assert len(lab.incidents()) == incidents
