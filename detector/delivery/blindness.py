"""Says when a cluster has been out of sight for too long."""

import time

from msgspec.structs import replace

from detector.config.settings import Settings
from detector.delivery.own_alerts import own_alert
from detector.engine.evaluation.catalogue import BLIND
from detector.engine.evaluation.policy import cluster_limits
from detector.engine.output import Alert

_SILENT = "no heartbeat arrives from its watcher"


class Blindness:
    def __init__(self, settings: Settings, cluster: str) -> None:
        self._settings, self._cluster = settings, cluster
        self._limits = cluster_limits(settings, cluster, BLIND)
        self._seen = self._heard = time.monotonic()
        self._problem = ""
        self.verified = False  # the whole cluster has been in sight since this process took it on

    def report(self, problem: str) -> None:
        """The cluster was heard from. `problem` says what is out of sight, if anything."""
        self._heard, self._problem = time.monotonic(), problem
        if not problem:
            self._seen, self.verified = self._heard, True

    @property
    def is_blind(self) -> bool:
        return time.monotonic() - self._seen > self._limits.after

    def alert(self) -> Alert:
        is_silent = time.monotonic() - self._heard > self._limits.after / 2
        summary = f"Cluster {self._cluster} is out of sight: {_SILENT if is_silent else self._problem or _SILENT}"
        alert = own_alert(
            self._settings, BLIND.name, self._cluster, self._limits.severity or BLIND.severity, summary, time.time()
        )
        return replace(alert, shadow=self._limits.shadow or not self._limits.enabled)
