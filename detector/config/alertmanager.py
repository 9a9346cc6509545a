"""Where alerts go."""

import re
from collections.abc import Iterator
from urllib.parse import urlsplit

from detector.config.values import Secret, Section, Url


class AlertmanagerTls(Section, frozen=True):
    ca_file: str | None = None
    """The authority that signed the server's certificate. By default, the system's."""
    cert_file: str | None = None
    """A client certificate."""
    key_file: str | None = None
    """Its key."""
    server_name: str | None = None
    """The name to verify, if it is not the URL's host."""
    insecure_skip_verify: bool = False
    """Do not verify the server's certificate."""

    def problems(self) -> Iterator[tuple[str, str]]:
        if self.key_file and not self.cert_file:
            yield "certFile", "is needed with keyFile"
        if self.ca_file and self.insecure_skip_verify:
            yield "insecureSkipVerify", "would leave caFile unused: give one or the other"


class BasicAuth(Section, frozen=True):
    username: str | None = None
    """The user for HTTP basic authentication."""
    password: Secret | None = None
    """The password. Give this or `passwordFile`."""
    password_file: str | None = None
    """A file that holds the password."""

    def problems(self) -> Iterator[tuple[str, str]]:
        if self.password and self.password_file:
            yield "password", "give either password or passwordFile"
        if not self.username and (self.password or self.password_file):
            yield "username", "is needed with a password"
        if self.username and not (self.password or self.password_file):
            yield "password", "give password or passwordFile with a username"
        if self.username and ":" in self.username:
            yield "username", "cannot hold a colon"


class AlertmanagerSettings(Section, frozen=True):
    urls: tuple[Url, ...] = ()
    """Every replica of Alertmanager, never a load balancer. With none, alerts are printed."""
    discover_peers: bool = False
    """Post to every address that a URL's host resolves to."""
    tls: AlertmanagerTls = AlertmanagerTls()
    basic_auth: BasicAuth = BasicAuth()
    bearer_token_file: str | None = None
    """A file that holds a token, as OpenShift's Alertmanager needs."""
    alert_name_prefix: str = ""
    """Put before every alert's name."""
    heartbeat: bool = False
    """Keep DetectorHeartbeat firing while the cluster is being checked, for a service that pages when it stops."""

    def problems(self) -> Iterator[tuple[str, str]]:
        if self.bearer_token_file and self.basic_auth.username:
            yield "bearerTokenFile", "give either bearerTokenFile or basicAuth"
        if not re.fullmatch(r"([A-Za-z_][\w:.-]*)?", self.alert_name_prefix, re.ASCII):
            yield "alertNamePrefix", 'expected the start of an alert name, such as "Event"'
        for index, url in enumerate(self.urls):
            if urlsplit(url).query:
                yield f"urls[{index}]", "expected Alertmanager's base URL, with no query"
