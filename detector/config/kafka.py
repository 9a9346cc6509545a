"""How the watcher and the consumer reach Kafka."""

import re
from collections.abc import Iterator
from typing import Annotated, Literal

from msgspec import Meta

from detector.config.values import DAY, HOUR, Address, Duration, Secret, Section, Url

SMALLEST_MESSAGE_LIMIT = 16_384  # bytes: below it, an ordinary object may not fit in a record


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


class OAuth(Section, frozen=True):
    """The source of OAUTHBEARER's tokens: one of `token_file`, `token_url` and `aws_region`."""

    token_file: str | None = None
    token_url: Url | None = None  # asked with the username and password as the client's id and secret
    aws_region: str | None = None  # Amazon MSK with IAM
    scope: str | None = None
    ca_file: str | None = None  # of `token_url`
    extensions: dict[str, str] = {}

    @property
    def sources(self) -> int:
        return sum(map(bool, (self.token_file, self.token_url, self.aws_region)))

    def problems(self) -> Iterator[tuple[str, str]]:
        if not self.token_url and (self.scope or self.ca_file):
            yield "tokenUrl", "is needed with scope or caFile"
        for name, value in self.extensions.items():  # RFC 7628
            if name == "auth" or not re.fullmatch(r"[A-Za-z]+", name):
                yield f"extensions.{name}", 'a name may hold only letters, and may not be "auth"'
            elif not re.fullmatch(r"[ -~]+", value):
                yield f"extensions.{name}", "a value may hold only printable ASCII"


class Sasl(Section, frozen=True):
    mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"] | None = None
    username: str | None = None
    password: Secret | None = None
    password_file: str | None = None
    oauth: OAuth = OAuth()

    def problems(self) -> Iterator[tuple[str, str]]:
        has_login = self.username or self.password or self.password_file
        is_oauth = self.mechanism == "OAUTHBEARER"
        if not is_oauth and self.oauth != OAuth():
            yield "mechanism", "must be OAUTHBEARER for oauth to be used"
        elif not self.mechanism:
            if has_login:
                yield "mechanism", "is needed with a username or a password"
        elif is_oauth and self.oauth.sources != 1:
            yield "oauth", "give one of tokenFile, tokenUrl and awsRegion"
        elif is_oauth and not self.oauth.token_url:
            if has_login:
                yield "username", "with OAUTHBEARER, only oauth.tokenUrl takes a username and a password"
        else:
            yield from self._login_problems()

    def _login_problems(self) -> Iterator[tuple[str, str]]:
        if not self.username:
            yield "username", "is needed with a mechanism"
        if bool(self.password) == bool(self.password_file):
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
    compression: Literal["zstd", "gzip", "lz4", "snappy", "none"] = "zstd"
    max_message_bytes: Annotated[int, Meta(ge=SMALLEST_MESSAGE_LIMIT, le=1_000_000)] = 1_000_000  # or a topic's own
    tls: KafkaTls = KafkaTls()
    sasl: Sasl = Sasl()

    def problems(self) -> Iterator[tuple[str, str]]:
        for key, name in {"topic": self.topic, "stateTopic": self.state_topic}.items():
            if not re.fullmatch(r"[\w.-]{1,249}", name, re.ASCII):
                yield key, "a topic's name may hold only letters, digits and . _ -"
        if self.topic == self.state_topic:
            yield "stateTopic", "must differ from topic"
        if self.sasl.oauth.aws_region and not self.tls.enabled:
            yield "tls.enabled", "must be true with sasl.oauth.awsRegion, as MSK takes IAM only over TLS"
        if self.retention < HOUR:
            yield "retention", "must be at least 1h"
        if self.session_timeout < 2:
            yield "sessionTimeout", "must be at least 2s"
