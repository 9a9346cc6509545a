"""Delivery's metrics. A series goes when its cluster or peer does."""

from prometheus_client import Counter, Gauge, Histogram

BLIND = Gauge("detector_blind", "1 while the condition of DetectorBlind holds, whether or not it is sent.", ["cluster"])
ALERTS = Gauge(
    "detector_delivery_alerts",
    "Firing alerts by what delivery does with them: sent, held (catching up), capped (a storm) or shadow.",
    ["cluster", "state"],
)
PEER_UP = Gauge("detector_alertmanager_up", "1 if the peer accepted the last post.", ["peer"])
QUEUED = Gauge("detector_alertmanager_queued_alerts", "Changes that the peer has not accepted yet.", ["peer"])
POSTS = Counter(
    "detector_alertmanager_posts",
    "Posts by outcome: accepted, rejected (not retried) or failed (retried).",
    ["peer", "outcome"],
)
DROPPED = Counter("detector_alertmanager_dropped_alerts", "Resolutions given up on; those alerts expire instead.")
DELAY = Histogram(
    "detector_delivery_delay_seconds",
    "From the release of a change to its acceptance by a peer.",
    buckets=(0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 300),
)
