"""What some commands need of the settings."""

from collections.abc import Iterator

from detector.config.settings import Settings


def needs_kafka(settings: Settings) -> Iterator[str]:
    if not settings.kafka.bootstrap_servers:
        yield "kafka.bootstrapServers: is needed: give --kafka HOST:PORT, or use `detector run`"


def needs_cluster(settings: Settings) -> Iterator[str]:
    if not settings.cluster:
        yield "cluster: is needed with Kafka, which may carry many: give --cluster NAME"


def needs_alertmanager(settings: Settings) -> Iterator[str]:
    if not settings.alertmanager.urls:
        yield "alertmanager.urls: is needed: give --alertmanager URL"


def has_no_lease(settings: Settings) -> Iterator[str]:
    if settings.kubernetes.lease.enabled:
        yield "kubernetes.lease.enabled: replicas share their state through Kafka: use `watch` and `detect`"
