"""Faults and harmless twins of the rules on objects of any kind."""

from detector.observations.facts import (
    Reference,
)
from tests.engine.rules.stories import fires, quiet
from tests.scenario import MINUTE


@fires("WarningEventRepeating", 600, "rate limit", resolves_within=12 * MINUTE)
def test_cloud_throttles(lab):
    service = Reference("Service", "web", "shop")
    yield lambda: lab.event(service, "SyncLoadBalancerFailed", "Throttling: Rate exceeded")


@quiet("WarningEventRepeating")
def test_short_burst_of_warnings(lab):
    lab.wait(120, 2, lambda: lab.event(Reference("Service", "web", "shop"), "SyncLoadBalancerFailed", "busy"))
