"""The user's settings and annotations, as they apply to one alert on one object."""

import logging
import math
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple

from msgspec import Struct, structs

from detector.config.rules import Scope, Severity, Tuning
from detector.config.settings import Settings
from detector.engine.base.findings import AlertType
from detector.engine.base.keys import kind_of, subject_of, title
from detector.engine.evaluation import marks
from detector.engine.model.cluster import Cluster

log = logging.getLogger(__name__)

_SYSTEM_NAMESPACES = ("kube-system", "openshift", "openshift-*")
# OpenShift ships the kubernetes-mixin alerts with a matcher for these namespaces on each.
_OPENSHIFT_MONITORS = ("openshift-*", "kube-*", "default")
_MOST_LOGGED = 1000  # mistakes, in the life of a process; each is remembered
_SHADOW = Tuning(shadow=True)

_Covers = Callable[[Scope], bool]


class Limits(Struct, frozen=True):
    after: float
    count: int
    window: float
    enabled: bool = True
    severity: Severity | None = None  # set only by the user, and then final
    shadow: bool = False


class Restraint(NamedTuple):
    """A setting or annotation that holds an alert back."""

    effect: Literal["ignored", "disabled", "shadow", "delayed"]
    source: str  # "overrides[1].rules.JobFailed.enabled", or "annotation event-detector/ignore on Namespace shop"
    text: str  # a whole sentence, which names the source


class _Layer(NamedTuple):
    """One place in the settings that tunes an alert. Of several, the last wins."""

    path: str
    tuning: Tuning

    def source(self, setting: str) -> str:
        return self.path if self.tuning is _SHADOW else f"{self.path}.{setting}"


class Policy:
    """Applies the user's settings and annotations to alerts.

    A `reason` is that of the event behind the alert, if there is one.
    """

    def __init__(self, cluster: Cluster, types: Iterable[AlertType]) -> None:
        self._cluster = cluster
        self._settings = settings = cluster.settings
        self._types = {row.name: row for row in types}
        # Most alerts have the same limits on every object, and these are asked for at every look.
        self._uniform = {
            name: _tuned(row, _layers(settings, row, self._covers_cluster))
            for name, row in self._types.items()
            if not self._may_vary(row)
        }
        tunings = [*settings.rules.values(), *(each for scope in settings.overrides for each in scope.rules.values())]
        windows = [row.window for row in self._types.values()] + [tuning.window for tuning in tunings]
        self.longest_window = max(filter(None, windows), default=0.0)
        waits = [tuning.after for tuning in tunings if tuning.after is not None]
        self.shortest_wait = min(waits, default=math.inf)  # of those that the user has set
        has_selector = any(scope.selector for scope in (*settings.overrides, *settings.ignore))
        self.reads_labels = has_selector or bool(settings.copy_labels)
        self._logged: set[tuple[str, str, str]] = set()

    def _may_vary(self, row: AlertType) -> bool:
        is_overridden = any(row.name in override.rules for override in self._settings.overrides)
        return is_overridden or _has_stock_alert(self._settings, row)

    def knows(self, alertname: str) -> bool:
        return alertname in self._types

    def limits(self, alertname: str, key: str, reason: str = "") -> Limits:
        return self._uniform.get(alertname) or _tuned(self._types[alertname], self._layers(alertname, key, reason))

    def ignores(self, alertname: str, key: str, reason: str = "") -> bool:
        if not self._cluster.is_annotated and not self._settings.ignore:
            return False
        self.log_mistakes(key)
        return any(self._ignorers(alertname, key, reason))

    def mistakes(self, *keys: str) -> list[marks.Mistake]:
        """Returns what is mistyped in the annotations of these objects, their owners and their namespaces."""
        return marks.mistakes(self._cluster, self._types, *keys)

    def log_mistakes(self, key: str) -> None:
        """Logs each mistake that bears on the object, once for each workload or namespace that makes it."""
        for mistake in self.mistakes(key):
            identity = self._cluster.top_owner(mistake.holder), mistake.annotation, mistake.written
            if identity not in self._logged and len(self._logged) < _MOST_LOGGED:
                self._logged.add(identity)
                log.warning("an annotation is mistyped", extra={"cluster": self._cluster.name, "reason": mistake.text})

    def restraints(self, alertname: str, key: str, reason: str = "") -> list[Restraint]:
        """Returns each setting or annotation that keeps this alert from being sent as it would be by default."""
        found = [
            Restraint("ignored", source, f"{alertname} is ignored by {source}.")
            for source in self._ignorers(alertname, key, reason)
        ]
        row, layers = self._types[alertname], self._layers(alertname, key, reason)
        usual, limits = _tuned(row, []), _tuned(row, layers)

        def source_of(setting: str) -> str:
            deciding = [layer for layer in layers if getattr(layer.tuning, setting) is not None][-1]
            return deciding.source(setting)

        if not limits.enabled:
            source = source_of("enabled")
            found.append(Restraint("disabled", source, f"{alertname} is switched off by {source}."))
        if limits.shadow:
            source = source_of("shadow")
            found.append(Restraint("shadow", source, f"{alertname} is shown but not sent, because of {source}."))
        is_stricter = {
            "after": limits.after > usual.after,
            "count": limits.count > usual.count,
            "window": limits.window < usual.window,
        }
        for setting in (setting for setting, stricter in is_stricter.items() if stricter):
            source, value = source_of(setting), getattr(limits, setting)
            found.append(Restraint("delayed", source, f"{alertname} fires later than usual: {source} is {value}."))
        return found

    def is_vital(self, key: str) -> bool:
        """Returns whether the object is the system's, or marked by the user as just as important."""
        if _is_among((*_SYSTEM_NAMESPACES, *self._settings.critical_namespaces), subject_of(key).namespace):
            return True
        return any(marks.is_true(value) for _, value in self._annotations(key, marks.CRITICAL))

    def labels(self, key: str) -> dict[str, str]:
        """Returns the object's labels, over those of its owners, over those of its namespace."""
        labels: dict[str, str] = {}
        for _, state in marks.holders(self._cluster, key):
            labels = (state.labels or {}) | labels
        return labels

    def _layers(self, alertname: str, key: str, reason: str) -> list[_Layer]:
        row = self._types[alertname]
        layers = _layers(self._settings, row, lambda scope: self._covers(scope, key, reason))
        if _has_stock_alert(self._settings, row) and self._stock_alerts_reach(key):
            layers.insert(0, _Layer("stockAlerts", _SHADOW))
        return layers

    def _stock_alerts_reach(self, key: str) -> bool:
        namespace = subject_of(key).namespace
        if not namespace or not self._is_openshift():
            return True
        return _is_among(_OPENSHIFT_MONITORS, namespace)

    def _is_openshift(self) -> bool:
        if "openshift" in self._settings.stock_alerts:
            return True
        # A kind that is unwatched is one that the cluster serves.
        return self._cluster.version is not None or "ClusterVersion" in self._cluster.watch_status.unseen

    def _ignorers(self, alertname: str, key: str, reason: str) -> Iterator[str]:
        for holder, value in self._annotations(key, marks.IGNORE):
            if marks.is_true(value) or alertname in map(str.strip, value.split(",")):
                yield f"annotation {marks.IGNORE} on {title(holder)}"
        yield from _ignoring_scopes(self._settings, alertname, lambda scope: self._covers(scope, key, reason))

    def _annotations(self, key: str, name: str) -> Iterator[tuple[str, str]]:
        """Yields each value of this annotation that bears on the object, after the key of the object that has it."""
        for holder, annotations in marks.annotations_on(self._cluster, key):
            if name in annotations:
                yield holder, annotations[name]

    def _covers_cluster(self, scope: Scope) -> bool:
        return _admits(scope.clusters, self._cluster.name)

    def _covers(self, scope: Scope, key: str, reason: str) -> bool:
        return (
            self._covers_cluster(scope)
            and _admits(scope.namespaces, subject_of(key).namespace)
            and _admits(scope.reasons, reason)
            and any(_names(scope, each) for each in self._cluster.lineage(key))
            and (scope.selector is None or scope.selector.admits(self.labels(key)))
        )


def cluster_limits(settings: Settings, cluster: str, row: AlertType) -> Limits:
    """Returns the limits of an alert on a whole cluster, of which nothing else may be known.

    An ignored alert is not enabled.
    """

    def covers(scope: Scope) -> bool:
        return scope.is_whole_clusters and _admits(scope.clusters, cluster)

    limits = _tuned(row, _layers(settings, row, covers))
    return structs.replace(limits, enabled=False) if any(_ignoring_scopes(settings, row.name, covers)) else limits


def _layers(settings: Settings, row: AlertType, covers: _Covers) -> list[_Layer]:
    layers = [_Layer("shadow", _SHADOW)] if settings.shadow else []
    if row.name in settings.rules:
        layers.append(_Layer(f"rules.{row.name}", settings.rules[row.name]))
    for index, override in enumerate(settings.overrides):
        if row.name in override.rules and covers(override):
            layers.append(_Layer(f"overrides[{index}].rules.{row.name}", override.rules[row.name]))
    return layers


def _tuned(row: AlertType, layers: Iterable[_Layer]) -> Limits:
    limits = Limits(row.after or 0.0, row.count or 1, row.window or 0.0)
    for layer in layers:
        given = {name: value for name, value in structs.asdict(layer.tuning).items() if value is not None}
        limits = structs.replace(limits, **given)
    return limits


def _ignoring_scopes(settings: Settings, alertname: str, covers: _Covers) -> Iterator[str]:
    for index, scope in enumerate(settings.ignore):
        is_for_this_alert = not scope.rules or alertname in scope.rules
        if is_for_this_alert and covers(scope):
            yield f"ignore[{index}]"


def _has_stock_alert(settings: Settings, row: AlertType) -> bool:
    return any(stock in row.stock for stock in settings.stock_alerts)


def _names(scope: Scope, key: str) -> bool:
    """Returns whether the scope admits the object's kind and name.

    A custom resource answers to `Kind` and to `Kind.group`.
    """
    subject = subject_of(key)
    is_of_kind = _admits(scope.kinds, subject.kind) or _admits(scope.kinds, kind_of(key))
    return is_of_kind and _admits(scope.names, subject.name)


def _admits(globs: tuple[str, ...], name: str) -> bool:
    """Returns whether one part of a scope admits the name. A part of a scope that is left out admits everything."""
    return not globs or _is_among(globs, name)


def _is_among(globs: tuple[str, ...], name: str) -> bool:
    """Returns whether a glob matches the name. An empty name matches none, not even `*`."""
    return bool(name) and any(fnmatchcase(name, glob) for glob in globs)
