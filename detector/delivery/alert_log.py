"""A line in the log for every alert that fires or resolves, sent or not: the record of what was known, and when."""

import logging

from detector.delivery.size import bounded
from detector.engine.output import Alert

log = logging.getLogger("detector.alerts")


class AlertLog:
    def __init__(self, is_repeat_of_printed: bool) -> None:
        self._level = logging.DEBUG if is_repeat_of_printed else logging.INFO

    def add(self, alert: Alert, delivery: str) -> None:
        """Logs that an alert fires or has resolved.

        `delivery` is what is done with it: sent, held, capped or shadow.
        """
        if not log.isEnabledFor(self._level):
            return
        alert = bounded(alert)
        labels = alert.labels
        fields = {
            "alertname": labels["alertname"],
            "severity": labels["severity"],
            "cluster": labels["cluster"],
            "namespace": labels.get("namespace"),
            "kind": labels.get("kind"),
            "object": labels.get("name"),  # a log record has a `name` of its own
            "incident": labels.get("incident"),
            "delivery": delivery,
            "summary": alert.annotations.get("summary"),
        }
        message = "an alert fires" if alert.ends_at is None else "an alert has resolved"
        log.log(self._level, message, extra={key: value for key, value in fields.items() if value})
