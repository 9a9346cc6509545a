"""One cluster's firing alerts, and what has been said about them."""

import math
import time
from collections.abc import Iterable

from msgspec.structs import replace

from detector.config.settings import Settings
from detector.config.values import MINUTE
from detector.delivery import metrics, terminal
from detector.delivery.blindness import Blindness
from detector.delivery.notices import LIFETIME, Identity, Notice, identity
from detector.delivery.outbox import Outbox
from detector.delivery.own_alerts import own_alert
from detector.delivery.storms import Storms
from detector.engine.output import Alert

_OWN_LIFETIME = 5 * MINUTE
_SHOWN_IN_FULL = 20  # at once, on a terminal


class Mirror:
    def __init__(self, settings: Settings, cluster: str, outbox: Outbox | None) -> None:
        """Without an outbox, alerts are printed."""
        self._settings, self._cluster, self._outbox = settings, cluster, outbox
        self._storms = Storms(settings)
        self._held: dict[Identity, Alert] = {}
        self._shadow: dict[Identity, Alert] = {}
        self._told: dict[Identity, Alert] = {}
        self._own: dict[str, Alert] = {}
        self._cleared = False
        self.blindness = Blindness(settings, cluster)

    def replace_all(self, firing: Iterable[Alert], resolved: Iterable[Alert], told_until: float) -> None:
        """Takes on restored state. `resolved` are those that the last owner may have had no time to send."""
        known = (*self._storms.firing.values(), *self._held.values(), *self._shadow.values())
        firing = list(firing)
        current = set(map(identity, firing))
        gone = [replace(alert, ends_at=time.time()) for alert in known if identity(alert) not in current]
        for alert in resolved:
            if identity(alert) not in current and identity(alert) not in self._told:
                self._tell(alert)
        self.update([*gone, *firing], told_until)

    def update(self, changes: list[Alert], told_until: float = math.inf) -> None:
        """Alerts that began after `told_until` are held back. One that ends while it is held is never mentioned."""
        released = [alert for alert in self._held.values() if (alert.starts_at or 0) <= told_until]
        if not changes and not released:
            return
        ended: dict[Identity, Alert] = {}
        for alert in (*released, *changes):
            key = identity(alert)
            self._held.pop(key, None)
            self._shadow.pop(key, None)
            if alert.ends_at is not None:
                ended[key] = alert
                self._storms.remove(alert)
            elif alert.shadow and self._outbox:
                self._shadow[key] = alert
                self._storms.remove(alert)
            elif (alert.starts_at or 0) > told_until and key not in self._storms.firing:
                self._held[key] = alert
            else:
                self._storms.add(alert)
        self._synchronise(ended)

    def _synchronise(self, ended: dict[Identity, Alert]) -> None:
        sent, overflow = self._storms.select()
        for key in [key for key in self._told if key not in sent]:
            self._tell(ended.get(key) or replace(self._told[key], ends_at=time.time()))
        news = [alert for key, alert in sent.items() if self._told.get(key) != alert]
        for alert in news:
            self._tell(alert, brief=len(news) > _SHOWN_IN_FULL)
        self._told = sent
        firing = len(self._storms.firing)
        summary = f"{firing} alerts in {self._storms.incidents} incidents are firing; {len(sent)} of them are sent"
        self._set_own("DetectorAlertStorm", self._alert("DetectorAlertStorm", "warning", summary) if overflow else None)
        counts = {"sent": len(sent), "capped": firing - len(sent), "held": len(self._held), "shadow": len(self._shadow)}
        for state, count in counts.items():
            metrics.ALERTS.labels(self._cluster, state).set(count)

    def check(self) -> None:
        """Raises or ends the alerts that go by the wall clock."""
        blind = self.blindness.is_blind
        metrics.BLIND.labels(self._cluster).set(blind)
        self._set_own("DetectorBlind", self.blindness.alert() if blind else None)
        if self._outbox and self.blindness.verified and not blind and not self._cleared:
            self._cleared = True  # the last owner may have left one firing
            self._tell(replace(self.blindness.alert(), ends_at=time.time()))
        if self._settings.alertmanager.heartbeat and self._outbox:
            alive = self._alert("DetectorHeartbeat", "none", "The detector sees this cluster, and can deliver alerts")
            self._set_own("DetectorHeartbeat", None if blind else alive)

    def close(self) -> None:
        """Someone else speaks for the cluster now, so nothing is resolved."""
        if self._outbox:
            self._outbox.forget(self._cluster)
        for metric in (metrics.ALERTS, metrics.BLIND):
            metric.remove_by_labels({"cluster": self._cluster})

    def _alert(self, name: str, severity: str, summary: str) -> Alert:
        return own_alert(self._settings, name, self._cluster, severity, summary, time.time())

    def _set_own(self, name: str, alert: Alert | None) -> None:
        before = self._own.pop(name, None)
        if alert:
            self._own[name] = alert
            if not before or (self._outbox and before.annotations != alert.annotations):
                self._tell(alert, lifetime=_OWN_LIFETIME)
        elif before:
            self._tell(replace(before, ends_at=time.time()))

    def _tell(self, alert: Alert, *, brief: bool = False, lifetime: float = LIFETIME) -> None:
        key = identity(alert)
        if not self._outbox:
            if alert.ends_at is not None or key not in self._told:
                terminal.show(alert, brief=brief)
        elif not alert.shadow:
            before = self._outbox.firing.get(key)
            self._outbox.put(key, Notice.of(alert, self._settings, before.started if before else time.time(), lifetime))
