"""Where alerts go."""

from detector.config.values import Secret, Section, Url


class AlertmanagerTls(Section, frozen=True):
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None
    server_name: str | None = None
    insecure_skip_verify: bool = False


class BasicAuth(Section, frozen=True):
    username: str | None = None
    password: Secret | None = None
    password_file: str | None = None


class AlertmanagerSettings(Section, frozen=True):
    urls: tuple[Url, ...] = ()
    discover_peers: bool = False  # post to every address that a URL's host resolves to
    tls: AlertmanagerTls = AlertmanagerTls()
    basic_auth: BasicAuth = BasicAuth()
    bearer_token_file: str | None = None
    alert_name_prefix: str = ""
    heartbeat: bool = False
