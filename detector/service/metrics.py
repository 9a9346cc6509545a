"""The pipeline's metrics."""

from prometheus_client import Counter, Gauge, Histogram

OBSERVATIONS = Counter("detector_observations", "Observations given to the engine.", ["cluster"])
LAG = Gauge(
    "detector_lag_seconds", "The time since the watcher sent the newest observation that was read.", ["cluster"]
)
KAFKA_LAG = Gauge("detector_kafka_lag_records", "Records that are still to be read.", ["partition"])
MALFORMED = Counter("detector_malformed_records", "Records that were skipped.")
GAPS = Counter("detector_gaps", "Times that observations were lost: kafka_away, offsets_lost or too_large.", ["cause"])
CHECKPOINTS = Counter("detector_checkpoints", "Checkpoints by outcome: saved, failed or fenced.", ["outcome"])
CHECKPOINT_SECONDS = Histogram(
    "detector_checkpoint_duration_seconds", "Time to save a checkpoint.", buckets=(0.01, 0.05, 0.25, 1, 5, 30)
)
CHECKPOINT_BYTES = Counter("detector_checkpoint_bytes", "State written, before compression.")
STOPPED = Gauge("detector_stopped_partitions", "Partitions whose state cannot be restored.")

for _cause in ("kafka_away", "offsets_lost", "too_large"):
    GAPS.labels(_cause)
for _outcome in ("saved", "failed", "fenced"):
    CHECKPOINTS.labels(_outcome)
