"""Says when a cluster has been out of sight for too long, and why.

Sight is earned and not assumed. Only `judged` holds the alert off, and it is called when the engine's time has advanced
and what the engine found has reached delivery. So a fault that nobody has thought of still ends in DetectorBlind.
"""

from msgspec.structs import replace

from detector.config.settings import Settings
from detector.delivery.own_alerts import own_alert
from detector.delivery.timing import Timing
from detector.engine.evaluation.catalogue import BLIND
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
        self._heard_at = self._judged_at = self._in_sight_at = self._timing.clock()
        self._problem = ""
        self._own_fault = ""
        self.is_exempt = False  # a recording has no wall clock to keep up with
        self.was_judged = False  # since this process took the cluster on
        self.was_in_sight = False  # likewise, with every kind in sight

    @property
    def wait(self) -> float:
        return self._limits.after

    def judged(self, out_of_sight: str = "") -> None:
        """The cluster was judged, except for the kinds that `out_of_sight` names."""
        self.heard(out_of_sight)
        self._judged_at = self._heard_at
        self.was_judged = True
        if not out_of_sight:
            self._in_sight_at = self._heard_at
            self.was_in_sight = True

    def heard(self, problem: str) -> None:
        """Its watcher was heard from, but this keeps the cluster from being judged."""
        self._heard_at = self._timing.clock()
        self._problem = problem
        self._own_fault = ""

    def obstruct(self, fault: str) -> None:
        """A fault on the detector's side. It stands until the cluster is heard from, or `fault` is empty."""
        self._own_fault = fault

    @property
    def is_blind(self) -> bool:
        """Whether any part of the cluster has been out of sight for the wait."""
        return self._is_overdue(self._in_sight_at)

    @property
    def is_mute(self) -> bool:
        """Whether no part of it has been judged for the wait."""
        return self._is_overdue(self._judged_at)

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
        summary = f"Cluster {self._cluster} is out of sight: {self.reason}"
        alert = own_alert(self._settings, BLIND.name, self._cluster, self._limits.severity or BLIND.severity, summary)
        return replace(alert, shadow=self._limits.shadow or not self._limits.enabled)
