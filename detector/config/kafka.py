"""How the watcher and the consumer reach Kafka."""

import re
from collections.abc import Iterator
from typing import Annotated, Literal

from msgspec import Meta

from detector.config.values import DAY, HOUR, Address, Duration, Secret, Section, Url

SMALLEST_MESSAGE_LIMIT = 16_384  # bytes: below it, an ordinary object may not fit in a record


class KafkaTls(Section, frozen=True):
    enabled: bool = False
    """Connect with TLS."""
    ca_file: str | None = None
    """The authority that signed the server's certificate. By default, the system's."""
    cert_file: str | None = None
    """A client certificate."""
    key_file: str | None = None
    """Its key."""
    insecure_skip_verify: bool = False
    """Do not verify the server's certificate."""

    def problems(self) -> Iterator[tuple[str, str]]:
        if not self.enabled and (self.ca_file or self.cert_file or self.key_file or self.insecure_skip_verify):
            yield "enabled", "must be true for the other TLS settings to be used"
        if self.key_file and not self.cert_file:
            yield "certFile", "is needed with keyFile"


class OAuth(Section, frozen=True):
    """The source of OAUTHBEARER's tokens: one of `token_file`, `token_url` and `aws_region`."""

    token_file: str | None = None
    """A file that something else keeps fresh, such as a projected service account token. It is read for each
    connection."""
    token_url: Url | None = None
    """An OAuth 2 token endpoint, asked with the client credentials grant. The username and password are the client's id
    and secret, and are sent by HTTP basic authentication."""
    aws_region: str | None = None
    """Amazon MSK with IAM. Build the image with `--build-arg EXTRAS=msk`, or run `pip install '.[msk]'`. Credentials
    come from the AWS SDK's usual places, such as a service account's role."""
    scope: str | None = None
    """The scope to ask of `tokenUrl`."""
    ca_file: str | None = None
    """The authority of `tokenUrl`."""
    extensions: dict[str, str] = {}
    """A map that is sent with the token."""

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
    """`OAUTHBEARER` takes one of `oauth.tokenFile`, `oauth.tokenUrl` and `oauth.awsRegion`. The others take a username
    and password."""
    username: str | None = None
    """The user's name."""
    password: Secret | None = None
    """The password. Give this or `passwordFile`."""
    password_file: str | None = None
    """A file that holds the password."""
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
    """A list of `HOST:PORT`. `watch` and `detect` need it, and `run` does not."""
    topic: str = "kube-observations"
    """The topic of observations."""
    state_topic: str = "kube-detector-state"
    """The topic of checkpoints. Each group needs one of its own."""
    group: str = "kube-event-detector"
    """The consumer group."""
    partitions: Annotated[int, Meta(ge=1)] = 12
    """Of both topics. It cannot be changed once they exist."""
    replication_factor: Annotated[int, Meta(ge=1)] | None = None
    """Of new topics. By default, up to 3."""
    retention: Duration = Duration(3 * DAY)
    """Of a new topic of observations."""
    session_timeout: Duration = Duration(15)
    """How long a dead consumer keeps its partitions."""
    compression: Literal["zstd", "gzip", "lz4", "snappy", "none"] = "zstd"
    """For what is written. All of them are read."""
    max_message_bytes: Annotated[int, Meta(ge=SMALLEST_MESSAGE_LIMIT, le=1_000_000)] = 1_000_000
    """The largest batch of records, before compression; at least 16384. A topic's own `max.message.bytes` is used if it
    is lower, so set this only where that cannot be read."""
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
