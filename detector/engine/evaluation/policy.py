"""The user's settings, as they apply to one object."""

import math
from collections.abc import Iterable
from fnmatch import fnmatchcase

from msgspec import Struct, structs

from detector.config.rules import Scope, Severity, Tuning
from detector.engine.cluster.model import Cluster
from detector.engine.evaluation.findings import AlertType
from detector.engine.keys import namespace_key, subject_of
from detector.observations.facts import ANNOTATION_PREFIX, State

_SYSTEM_NAMESPACES = ("kube-system", "openshift", "openshift-*")


class Limits(Struct, frozen=True):
    after: float
    count: int
    window: float
    enabled: bool = True
    severity: Severity | None = None  # set only by the user, and then final
    shadow: bool = False

    def tuned(self, tuning: Tuning | None) -> "Limits":
        given = structs.asdict(tuning) if tuning else {}
        return structs.replace(self, **{name: value for name, value in given.items() if value is not None})


class Policy:
    def __init__(self, cluster: Cluster, types: Iterable[AlertType]) -> None:
        self._cluster, settings = cluster, cluster.settings
        self._limits = {
            row.name: Limits(
                row.after or 0.0,
                row.count or 1,
                row.window or 0.0,
                shadow=settings.shadow or any(stock in row.stock for stock in settings.stock_alerts),
            ).tuned(settings.rules.get(row.name))
            for row in types
        }
        self._overrides = [scope for scope in settings.overrides if any_glob(scope.clusters, cluster.name)]
        self._ignore = [scope for scope in settings.ignore if any_glob(scope.clusters, cluster.name)]
        self._overridden = {name for override in self._overrides for name in override.rules}
        tunings = [tuning for override in self._overrides for tuning in override.rules.values()]
        windows = [limits.window for limits in self._limits.values()] + [tuning.window or 0.0 for tuning in tunings]
        self.longest_window = max(windows)
        waits = (tuning.after for tuning in (*settings.rules.values(), *tunings) if tuning.after is not None)
        self.shortest_wait = min(waits, default=math.inf)  # of those that the user has set
        self.reads_labels = bool(settings.copy_labels) or any(s.selector for s in (*self._overrides, *self._ignore))

    def knows(self, alertname: str) -> bool:
        return alertname in self._limits

    def limits(self, alertname: str, key: str) -> Limits:
        limits = self._limits[alertname]
        if alertname in self._overridden:
            for override in self._overrides:
                if alertname in override.rules and self._covers(override, key):
                    limits = limits.tuned(override.rules[alertname])
        return limits

    def ignores(self, alertname: str, key: str) -> bool:
        for value in self._annotations(key, "ignore"):
            if value.lower() == "true" or alertname in map(str.strip, value.split(",")):
                return True
        return any((not scope.rules or alertname in scope.rules) and self._covers(scope, key) for scope in self._ignore)

    def is_vital(self, key: str) -> bool:
        """Whether the object is the system's, or marked by the user as just as important."""
        namespace, marked = subject_of(key).namespace, self._cluster.settings.critical_namespaces
        return any_glob((*_SYSTEM_NAMESPACES, *marked), namespace) or "true" in self._annotations(key, "critical")

    def labels(self, key: str) -> dict[str, str]:
        """The object's labels, over those of its owners, over those of its namespace."""
        return {name: value for state in reversed(self._states(key)) for name, value in (state.labels or {}).items()}

    def _annotations(self, key: str, name: str) -> list[str]:
        name = ANNOTATION_PREFIX + name
        return [value for state in self._states(key) if state.annotations and (value := state.annotations.get(name))]

    def _states(self, key: str) -> list[State]:
        keys = [*self._cluster.lineage(key), namespace_key(subject_of(key).namespace)]
        return [view.state for view in map(self._cluster.objects.get, keys) if view and view.state]

    def _covers(self, scope: Scope, key: str) -> bool:
        namespace = subject_of(key).namespace
        if scope.namespaces and not (namespace and any_glob(scope.namespaces, namespace)):
            return False
        return scope.selector is None or scope.selector.admits(self.labels(key))


def any_glob(globs: tuple[str, ...], name: str) -> bool:
    return not globs or any(fnmatchcase(name, glob) for glob in globs)
