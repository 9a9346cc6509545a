"""How the watcher and the consumer reach Kafka."""

from typing import Annotated, Literal

from msgspec import Meta

from detector.config.values import Address, Secret, Section


class KafkaTls(Section, frozen=True):
    enabled: bool = False
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None
    insecure_skip_verify: bool = False


class Sasl(Section, frozen=True):
    mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] | None = None
    username: str | None = None
    password: Secret | None = None
    password_file: str | None = None


class KafkaSettings(Section, frozen=True):
    bootstrap_servers: tuple[Address, ...] = ()
    topic: str = "kube-observations"
    state_topic: str = "kube-detector-state"
    group: str = "kube-event-detector"
    partitions: Annotated[int, Meta(ge=1)] = 12
    tls: KafkaTls = KafkaTls()
    sasl: Sasl = Sasl()
