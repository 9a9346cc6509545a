"""Says when a cluster has not been watched or evaluated for too long, and why.

Only `evaluated` holds the alert off, and it is called when the engine's time has advanced and the engine's alerts have
reached delivery. So a fault that nobody has thought of still ends in DetectorBlind.
"""

from msgspec.structs import replace

from detector.config.settings import Settings
from detector.delivery.own_alerts import own_alert
from detector.delivery.timing import Timing
from detector.engine.catalogue import BLIND
from detector.engine.evaluation.policy import cluster_limits
from detector.engine.output import Alert

_SILENT = "no heartbeat arrives from its watcher"
_STUCK = "the detector's engine is stuck in one piece of work; its log shows where"


class Blindness:
    def __init__(self, settings: Settings, cluster: str, timing: Timing) -> None:
        self._timing = timing
        self._settings = settings
        self._cluster = cluster
        self._limits = cluster_limits(settings, cluster, BLIND)
        self._heard_at = self._evaluated_at = self._watched_at = self._timing.clock()
        self._problem = ""
        self._own_fault = ""
        self.is_exempt = False  # a recording has no wall clock to keep up with
        self.was_evaluated = False  # since this process took the cluster on
        self.was_watched = False  # likewise, with every kind watched

    @property
    def wait(self) -> float:
        return self._limits.after

    def evaluated(self, unwatched: str = "") -> None:
        """Records that the cluster was evaluated, except for the kinds that `unwatched` names."""
        self.heard(unwatched)
        self._evaluated_at = self._heard_at
        self.was_evaluated = True
        if not unwatched:
            self._watched_at = self._heard_at
            self.was_watched = True

    def heard(self, problem: str) -> None:
        """Records that the watcher was heard from, but that `problem` keeps the cluster from being evaluated."""
        self._heard_at = self._timing.clock()
        self._problem = problem
        self._own_fault = ""

    def report_fault(self, fault: str) -> None:
        """Records a fault of the detector's own. It stands until the cluster is heard from, or `fault` is empty."""
        self._own_fault = fault

    @property
    def is_blind(self) -> bool:
        """Whether any part of the cluster has gone unwatched for DetectorBlind's wait."""
        return self._is_overdue(self._watched_at)

    @property
    def is_unevaluated(self) -> bool:
        """Whether no part of the cluster has been evaluated for DetectorBlind's wait."""
        return self._is_overdue(self._evaluated_at)

    def _is_overdue(self, since: float) -> bool:
        return not self.is_exempt and self._timing.clock() - since > self.wait

    @property
    def is_engine_stuck(self) -> bool:
        # Half the wait, here and below: a cause that began with the blindness has lasted that long when it is told.
        return not self.is_exempt and self._timing.engine_busy_for() > self.wait / 2

    @property
    def own_fault(self) -> str:
        return _STUCK if self.is_engine_stuck else self._own_fault

    @property
    def reason(self) -> str:
        if fault := self.own_fault:
            return fault
        if self._timing.clock() - self._heard_at > self.wait / 2:
            return _SILENT
        return self._problem or _SILENT

    def alert(self) -> Alert:
        summary = f"Cluster {self._cluster} is not fully watched: {self.reason}"
        alert = own_alert(self._settings, BLIND.name, self._cluster, self._limits.severity or BLIND.severity, summary)
        return replace(alert, shadow=self._limits.shadow or not self._limits.enabled)
