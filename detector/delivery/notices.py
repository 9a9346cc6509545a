"""An alert as Alertmanager takes it."""

import time
from collections.abc import Mapping
from datetime import UTC, datetime
from urllib.parse import quote, urlencode

from msgspec import Struct

from detector.config.settings import Settings
from detector.config.values import MINUTE
from detector.engine.base.keys import subject_key
from detector.engine.output import Alert

LIFETIME = 15 * MINUTE  # long enough for the detector to be rescheduled without its alerts resolving

Identity = frozenset[tuple[str, str]]
IncidentKey = tuple[str, str]  # the cluster, and the id


def incident_key(labels: Mapping[str, str]) -> IncidentKey:
    return labels.get("cluster", ""), labels.get("incident", "")


def identity(alert: Alert) -> Identity:
    """Returns the alert's whole label set, by which Alertmanager knows it."""
    return frozenset(alert.labels.items())


class Notice(Struct, frozen=True):
    """An alert that is ready to be posted, with times from the wall clock."""

    labels: dict[str, str]
    annotations: dict[str, str]
    link: str
    started: float
    issued: float
    resolved: bool = False
    lifetime: float = LIFETIME  # how long it stays firing if it is not sent again

    @classmethod
    def of(cls, alert: Alert, settings: Settings, started: float, lifetime: float = LIFETIME) -> "Notice":
        name = settings.alertmanager.alert_name_prefix + alert.labels["alertname"]
        link = incident_url(alert, settings.links.incidents)
        return cls(
            labels={**alert.labels, "alertname": name},
            annotations={**alert.annotations, **_runbook_urls(alert, settings), "incident_url": link}
            if link
            else alert.annotations,
            link=link,
            started=started,
            issued=time.time(),
            resolved=alert.ends_at is not None,
            lifetime=lifetime,
        )

    def payload(self, now: float) -> dict[str, object]:
        """Returns the alert as the API takes it.

        `now` must not be ahead of the peer's clock: an end in its future leaves the alert firing as it was.
        """
        start = min(self.started, now)
        end = max(start, min(self.issued, now)) if self.resolved else now + self.lifetime
        return {
            "labels": self.labels,
            "annotations": self.annotations,
            "startsAt": timestamp(start),
            "endsAt": timestamp(end),
            **({"generatorURL": self.link} if self.link else {}),
        }


def incident_url(alert: Alert, view: str | None) -> str:
    if not view:
        return ""
    url = f"{view}/#{alert.labels.get('incident', '')}"
    return quote(url, safe="%/:?#[]@!$&'()*+,;=")  # Alertmanager refuses an alert whose link is no URI


def _runbook_urls(alert: Alert, settings: Settings) -> dict[str, str]:
    """Returns the links to runbooks that the detector serves, with what it needs to fill in their names."""
    query = {"incident": alert.labels.get("incident", ""), "object": subject_key(alert.subject)}
    ending = urlencode(query, safe="/", errors="replace")
    urls = {name: url for name, url in alert.annotations.items() if name.endswith("runbook_url")}
    own = f"{settings.links.incidents}/runbooks/"
    return {name: f"{url}?{ending}" for name, url in urls.items() if url.startswith(own) and query["incident"]}


def timestamp(moment: float, precision: str = "milliseconds") -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec=precision).replace("+00:00", "Z")
