"""How the watcher and the consumer reach Kafka."""

import re
from collections.abc import Iterator
from typing import Annotated, Literal

from msgspec import Meta

from detector.config.values import DAY, HOUR, Address, Duration, Secret, Section


class KafkaTls(Section, frozen=True):
    enabled: bool = False
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None
    insecure_skip_verify: bool = False

    def problems(self) -> Iterator[tuple[str, str]]:
        if not self.enabled and (self.ca_file or self.cert_file or self.key_file or self.insecure_skip_verify):
            yield "enabled", "must be true for the other TLS settings to be used"
        if self.key_file and not self.cert_file:
            yield "certFile", "is needed with keyFile"


class Sasl(Section, frozen=True):
    mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] | None = None
    username: str | None = None
    password: Secret | None = None
    password_file: str | None = None

    def problems(self) -> Iterator[tuple[str, str]]:
        if not self.mechanism and (self.username or self.password or self.password_file):
            yield "mechanism", "is needed with a username or a password"
        if self.mechanism and not self.username:
            yield "username", "is needed with a mechanism"
        if self.mechanism and bool(self.password) == bool(self.password_file):
            yield "password", "give either password or passwordFile"


class KafkaSettings(Section, frozen=True):
    bootstrap_servers: tuple[Address, ...] = ()
    topic: str = "kube-observations"
    state_topic: str = "kube-detector-state"
    group: str = "kube-event-detector"
    partitions: Annotated[int, Meta(ge=1)] = 12
    replication_factor: Annotated[int, Meta(ge=1)] | None = None  # of new topics; by default up to 3
    retention: Duration = Duration(3 * DAY)  # of a new observations topic
    session_timeout: Duration = Duration(15)
    tls: KafkaTls = KafkaTls()
    sasl: Sasl = Sasl()

    def problems(self) -> Iterator[tuple[str, str]]:
        for key, name in {"topic": self.topic, "stateTopic": self.state_topic}.items():
            if not re.fullmatch(r"[\w.-]{1,249}", name, re.ASCII):
                yield key, "a topic's name may hold only letters, digits and . _ -"
        if self.topic == self.state_topic:
            yield "stateTopic", "must differ from topic"
        if self.retention < HOUR:
            yield "retention", "must be at least 1h"
        if self.session_timeout < 2:
            yield "sessionTimeout", "must be at least 2s"
