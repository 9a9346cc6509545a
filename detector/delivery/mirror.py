"""One cluster's firing alerts, and which of them have been sent."""

import math
import time
from collections.abc import Iterable

from msgspec.structs import replace

from detector import logs
from detector.config.settings import Settings
from detector.config.values import MINUTE
from detector.delivery import metrics, terminal
from detector.delivery.alert_log import AlertLog
from detector.delivery.blindness import Blindness
from detector.delivery.notices import LIFETIME, Identity, Notice, identity
from detector.delivery.outbox import Outbox
from detector.delivery.own_alerts import own_alert
from detector.delivery.size import bounded
from detector.delivery.storms import Storms, with_storm_note
from detector.delivery.timing import Timing
from detector.engine.incidents.silence_log import SilenceLog
from detector.engine.output import Alert

_OWN_LIFETIME = 5 * MINUTE  # shorter than other alerts', so that a dead detector's heartbeat ends soon
_SHOWN_IN_FULL = 20  # at once, on a terminal
_DISPLACED = "This alert is still firing. It is no longer sent, to make room for newer ones."


class Mirror:
    def __init__(self, settings: Settings, cluster: str, outbox: Outbox | None, timing: Timing) -> None:
        """Mirrors the cluster's alerts to `outbox`, or prints them if there is none."""
        self._settings = settings
        self._cluster = cluster
        self._outbox = outbox
        self._timing = timing
        # Someone who reads printed alerts need not read each twice. A program that asks for JSON gets them all.
        is_beside_printed = outbox is None and logs.shares_standard_output()
        self._log = AlertLog(is_repeat_of_printed=is_beside_printed and settings.log.format != "json")
        # A firing alert is in one of these three.
        self._storms = Storms(settings)
        self._held: dict[Identity, Alert] = {}
        self._shadow: dict[Identity, Alert] = {}
        self._sent: dict[Identity, Alert] = {}  # those of `_storms` that fit under the caps
        self._own: dict[str, Alert] = {}
        self._has_cleared_leftovers = False
        self._unsaved_since: float | None = None
        self._why_unsaved = ""
        self.blindness = Blindness(settings, cluster, timing)
        self.silence_log: SilenceLog | None = None  # where to note what covers its alerts

    def replace_all(self, firing: list[Alert], resolved: Iterable[Alert], released_until: float) -> None:
        """Takes on restored state. `resolved` are those that the last owner may have had no time to send."""
        current = set(map(identity, firing))
        for alert in resolved:
            key = identity(alert)
            if key not in current and key not in self._sent:
                self._send(alert)
        known = self._storms.firing | self._held | self._shadow
        self.update([_ended(alert) for key, alert in known.items() if key not in current], -math.inf)
        self._apply(firing, released_until)  # unlogged: they were logged when they fired

    def remember(self, resolved: Iterable[Alert]) -> None:
        """Takes on resolutions that the last owner has sent, in case an acknowledgement has muted them."""
        for alert in resolved:
            key = identity(alert)
            if self._outbox and not alert.shadow and key not in self._sent:
                self._outbox.remember(key, self._notice(key, alert))

    def update(self, changes: list[Alert], released_until: float = math.inf) -> None:
        """Applies changes, and holds back alerts that began after `released_until`.

        One that ends while held is never sent.
        """
        released = [alert for alert in self._held.values() if not _begins_after(alert, released_until)]
        if not changes and not released:
            return
        keys = [identity(alert) for alert in changes]
        treatments_before = [self._treatment(key) for key in keys]
        self._apply([*released, *changes], released_until)
        for alert, key, before in zip(changes, keys, treatments_before, strict=True):
            if alert.ends_at is None:
                if not before:
                    self._log.add(alert, self._treatment(key))
            elif before:
                self._log.add(alert, before)
            else:  # it fired and resolved within one batch of a backlog
                self._log.add(replace(alert, ends_at=None), "held")
                self._log.add(alert, "held")

    def _treatment(self, key: Identity) -> str:
        """Returns what is done with the alert: sent, capped, held or shadow. Empty if it is not firing."""
        if key in self._storms.firing:
            return "sent" if key in self._sent else "capped"
        if key in self._held:
            return "held"
        return "shadow" if key in self._shadow else ""

    def _apply(self, changes: list[Alert], released_until: float) -> None:
        ended: dict[Identity, Alert] = {}
        for alert in changes:
            key = identity(alert)
            self._held.pop(key, None)
            self._shadow.pop(key, None)
            if alert.ends_at is not None:
                ended[key] = alert
                self._storms.remove(key)
            elif alert.shadow and self._outbox:
                self._shadow[key] = alert
                self._storms.remove(key)
            elif _begins_after(alert, released_until) and key not in self._storms.firing:
                self._held[key] = alert
            else:
                self._storms.add(key, alert)
        selection = self._storms.select()
        self._send_differences(selection.sent, ended)
        self._report_counts(selection.overflows)

    def _send_differences(self, wanted: dict[Identity, Alert], ended: dict[Identity, Alert]) -> None:
        for key, alert in self._sent.items():
            if key in wanted:
                continue
            if key in self._storms.firing:
                self._send(_ended(with_storm_note(alert, _DISPLACED)))
            else:
                self._send(ended.get(key) or _ended(alert))
        news = {key: alert for key, alert in wanted.items() if self._sent.get(key) != alert}
        only_annotations = wanted.keys() == self._sent.keys()
        for key, alert in news.items():
            if only_annotations and self._outbox and self._was_notified(key):
                self._outbox.amend(key, self._notice(key, alert))
            else:
                self._send(alert, is_repeat=key in self._sent, brief=len(news) > _SHOWN_IN_FULL)
        self._sent = wanted

    def _was_notified(self, key: Identity) -> bool:
        """Whether Alertmanager has had time to notify of the alert.

        New annotations then notify nobody, and can wait.
        """
        notice = self._outbox.firing.get(key) if self._outbox else None
        return notice is not None and time.time() - notice.started > self._timing.first_notification

    def _report_counts(self, overflows: bool) -> None:
        firing, sent = len(self._storms.firing), len(self._sent)
        summary = f"{firing} alerts in {self._storms.incidents} incidents are firing; {sent} of them are sent"
        self._set_own("DetectorAlertStorm", "warning", summary if overflows else "")
        counts = {"sent": sent, "capped": firing - sent, "held": len(self._held), "shadow": len(self._shadow)}
        for state, count in counts.items():
            metrics.ALERTS.labels(self._cluster, state).set(count)

    def report_unsaved(self, reason: str) -> None:
        """Records why the cluster's state cannot be saved. An empty `reason` clears it."""
        self._why_unsaved = reason
        if not reason:
            self._unsaved_since = None
        elif self._unsaved_since is None:
            self._unsaved_since = self._timing.clock()

    def check(self) -> None:
        """Raises or ends the alerts that go by the wall clock."""
        is_blind = self.blindness.is_blind
        metrics.BLIND.labels(self._cluster).set(is_blind)
        self._replace_own("DetectorBlind", self.blindness.alert() if is_blind else None)
        is_watched = self.blindness.was_watched and not is_blind
        if is_watched:  # else DetectorBlind says more, and Kafka's absence need not page twice
            self._check_saving()
        if not self._outbox:
            return
        if is_watched and not self._has_cleared_leftovers:
            self._has_cleared_leftovers = True  # the last owner may have left one firing
            self._send(_ended(self.blindness.alert()))
        if self._settings.alertmanager.heartbeat:
            summary = "The detector sees this cluster, and can deliver alerts"
            self._set_own("DetectorHeartbeat", "none", summary if is_watched else "")

    def _check_saving(self) -> None:
        since = self._unsaved_since
        is_overdue = since is not None and self._timing.clock() - since > self.blindness.wait
        summary = f"Alerts go out, but the state of cluster {self._cluster} cannot be saved: {self._why_unsaved}"
        self._set_own("DetectorStateUnsaved", "warning", summary if is_overdue else "")

    def close(self) -> None:
        """Forgets the cluster's alerts without resolving them, since another process is responsible for them now."""
        if self._outbox:
            self._outbox.forget(self._cluster)
        for metric in (metrics.ALERTS, metrics.BLIND):
            metric.remove_by_labels({"cluster": self._cluster})

    def _set_own(self, name: str, severity: str, summary: str) -> None:
        """Raises or updates one of the detector's own alerts. An empty summary ends it."""
        if not summary:
            self._replace_own(name, None)
        elif name not in self._own or self._own[name].annotations["summary"] != summary:
            self._replace_own(name, own_alert(self._settings, name, self._cluster, severity, summary))

    def _replace_own(self, name: str, alert: Alert | None) -> None:
        before = self._own.pop(name, None)
        if alert:
            self._own[name] = alert
        if alert and before:
            if alert.annotations != before.annotations:
                self._send(alert, is_repeat=True, lifetime=_OWN_LIFETIME)
        elif change := alert or (before and _ended(before)):
            self._log.add(change, "shadow" if change.shadow else "sent")
            self._send(change, lifetime=_OWN_LIFETIME)

    def _send(self, alert: Alert, *, is_repeat: bool = False, brief: bool = False, lifetime: float = LIFETIME) -> None:
        """Queues or prints an alert.

        A repeat has only new annotations, which Alertmanager needs and a terminal does not.
        """
        if not self._outbox:
            if not is_repeat:
                terminal.show(bounded(alert), self._settings, brief=brief)
        elif not alert.shadow:
            key = identity(alert)
            self._outbox.put(key, self._notice(key, alert, lifetime))

    def _notice(self, key: Identity, alert: Alert, lifetime: float = LIFETIME) -> Notice:
        before = self._outbox.firing.get(key) if self._outbox else None
        return Notice.of(bounded(alert), self._settings, before.started if before else time.time(), lifetime)


def _begins_after(alert: Alert, moment: float) -> bool:
    return (alert.starts_at or 0) > moment


def _ended(alert: Alert) -> Alert:
    return replace(alert, ends_at=time.time())
