"""What the engines know, as metrics. A cluster chooses its own names, so every family has a cap on its series."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from detector.config.rules import SEVERITIES
from detector.config.values import MINUTE
from detector.engine.model.change_log import ChangeRow
from detector.engine.output import Alert, Learning, Overview, PlannedWork, Subject
from detector.engine.text.changes import as_change
from detector.reports.report import IncidentCase
from detector.web.snapshots import Snapshot, Snapshots

# For each cluster:
NAMESPACES = 100  # named in the counts of alerts; the rest are added up under OTHER
INCIDENTS = 50
NAMESPACES_PER_INCIDENT = 10
NAMED_OBJECTS = 100  # nodes, operators, learned bands and changes, each
LABEL_LENGTH = 253

OTHER = "(other)"  # no namespace can have this name
_NODE_STATES = ("Ready", "Cordoned", "Pressure", "NotReady")
_IGNORED_CAUSES = ("superseded", "other_cluster")


class _Family(NamedTuple):
    name: str
    help: str
    labels: tuple[str, ...] = ()  # after `cluster`

    def empty(self) -> CounterMetricFamily | GaugeMetricFamily:
        kind = CounterMetricFamily if self.name.endswith("_total") else GaugeMetricFamily
        return kind(self.name, self.help, labels=("cluster", *self.labels))


_OF_ALERT = ("alertname", "severity", "state", "target_namespace")
_OF_BAND = ("scope", "target_namespace", "reason")
_FAMILIES = (
    _INFO := _Family("detector_cluster_info", "Always 1. The version is OpenShift's, else Kubernetes'.", ("version",)),
    _OBJECTS := _Family("detector_objects", "Objects in the cluster.", ("kind",)),
    _ALERTS := _Family("detector_alerts", "Alerts that are pending or firing, sent or not.", _OF_ALERT),
    _AFFECTED := _Family("detector_affected_objects", "Pods or other objects that those alerts cover.", _OF_ALERT),
    _HELD := _Family("detector_expected_alerts", "Pending alerts that planned work holds back.", ("alertname",)),
    _PLANNED := _Family("detector_planned_work", "Announcements of planned work: active or refused.", ("state",)),
    _INCIDENTS := _Family("detector_incidents", "Open incidents with a firing alert.", ("severity",)),
    _INCIDENT_ALERTS := _Family(
        "detector_incident_alerts",
        "Firing alerts of the most urgent incidents. The cause names the alerts on the root object.",
        ("incident", "severity", "root", "cause", "target_namespace"),
    ),
    _OPENED := _Family("detector_incident_start_time_seconds", "When each of those incidents opened.", ("incident",)),
    _INCIDENT_CHANGE := _Family(
        "detector_incident_change_time_seconds",
        "When the change was made that most likely caused each of those incidents.",
        ("incident", "object", "type", "writer"),
    ),
    _CHANGE := _Family(
        "detector_change_time_seconds",
        "When an object was last changed in this way, for the latest changes.",
        ("type", "kind", "target_namespace", "name", "writer"),
    ),
    _NODES := _Family("detector_nodes", "Nodes by state: Ready, Cordoned, Pressure or NotReady.", ("state",)),
    _NODE := _Family("detector_node_state", "1 for each node that is not simply Ready.", ("target_node", "state")),
    _OPERATOR := _Family(
        "detector_operator_state",
        "1 for each ClusterOperator: Available, Progressing, Degraded, Unavailable or Unknown.",
        ("operator", "state"),
    ),
    _WARNINGS := _Family("detector_warning_events_total", "Warning events.", ("target_namespace", "reason")),
    _OBSERVED := _Family("detector_event_rate", "Events a second, for totals and series near alerting.", _OF_BAND),
    _EXPECTED := _Family("detector_event_rate_expected", "The rate that was learned for this time.", _OF_BAND),
    _UPPER := _Family("detector_event_rate_upper", "The top of the learned band.", _OF_BAND),
    _WARM_UP := _Family("detector_learner_warm_up_ratio", "From 0 to 1, when the alert can fire.", ("alertname",)),
    _SERIES := _Family("detector_learner_series", "Event rates that are being learned."),
    _SHAPES := _Family("detector_learner_shapes", "Shapes of Warning messages that are known."),
    _ERRORS := _Family("detector_rule_errors_total", "Times that a rule failed on an object.", ("rule",)),
    _IGNORED := _Family(
        "detector_ignored_records_total",
        "Records of a superseded watcher, or of another cluster with this name (other_cluster).",
        ("cause",),
    ),
)

# These name an incident or an object, and so are only for those who may read the incident view. The rest are counts.
_NAMING = (_INCIDENT_ALERTS, _OPENED, _INCIDENT_CHANGE, _CHANGE, _NODE, _OPERATOR, _OBSERVED, _EXPECTED, _UPPER)

_Samples = Iterator[tuple[_Family, tuple[str, ...], float]]

_AGE_HELP = "How old the figures on the clusters are. It grows while the engines are too busy to be read."


async def exposition(snapshots: Snapshots, with_names: bool) -> bytes:
    """Returns the clusters' metrics as text. Busy engines give their last figures: a timeout would lose them all."""
    snapshot, _, age = await snapshots.get(snapshots.patience)
    return await asyncio.to_thread(generate_latest, ClusterMetrics(snapshot, age, with_names)) if snapshot else b""


class ClusterMetrics(Collector):
    def __init__(self, snapshot: Snapshot, age: float, with_names: bool) -> None:
        self._snapshot, self._age, self._with_names = snapshot, age, with_names

    def collect(self) -> Iterable[Metric]:
        # Samples with the same labels are added up: Prometheus would refuse them.
        totals: defaultdict[tuple[_Family, tuple[str, ...]], float] = defaultdict(float)
        for cluster, samples in _samples(self._snapshot):
            for family, labels, value in samples:
                totals[family, (cluster, *map(_label, labels))] += value
        metrics = {family: family.empty() for family in _FAMILIES}
        for (family, labels), value in totals.items():
            metrics[family].add_metric(labels, value)
        shown = [metric for family, metric in metrics.items() if self._with_names or family not in _NAMING]
        return [*shown, GaugeMetricFamily("detector_snapshot_age_seconds", _AGE_HELP, self._age)]


def _label(text: str) -> str:
    return text[:LABEL_LENGTH].encode(errors="replace").decode()


def _samples(snapshot: Snapshot) -> Iterator[tuple[str, _Samples]]:
    report = snapshot.report
    alerts: defaultdict[str, list[Alert]] = defaultdict(list)
    for alert in (*report.firing, *report.pending):
        alerts[alert.labels["cluster"]].append(alert)
    firing: defaultdict[str, list[IncidentCase]] = defaultdict(list)
    for case in report.cases():
        if case.state == "firing":
            firing[case.incident.cluster].append(case)
    for cluster in report.clusters:
        name, overview = cluster.name, snapshot.overviews[cluster.name]
        yield name, _alerts(alerts[name])
        yield name, _incidents(firing[name])
        yield name, _planned_work(cluster.planned_work, alerts[name])
        yield name, _changes(snapshot.changes[name])
        yield name, _states(overview)
        yield name, _counters(overview)
        yield name, _learning(overview.learning)


def _namespaces(alerts: Sequence[Alert], limit: int) -> list[str]:
    """Returns each alert's namespace, or OTHER beyond `limit`. The oldest keep their names, so series stay put."""
    oldest_first = sorted(alerts, key=lambda alert: (alert.starts_at is None, alert.starts_at))
    named = {"", *islice(dict.fromkeys(alert.labels.get("namespace", "") for alert in oldest_first), limit)}
    return [name if (name := alert.labels.get("namespace", "")) in named else OTHER for alert in alerts]


def _alerts(alerts: Sequence[Alert]) -> _Samples:
    counts: Counter[tuple[str, ...]] = Counter()
    affected: Counter[tuple[str, ...]] = Counter()
    for alert, namespace in zip(alerts, _namespaces(alerts, NAMESPACES), strict=True):
        state = "pending" if alert.starts_at is None else "firing"
        series = alert.labels["alertname"], alert.labels["severity"], state, namespace
        counts[series] += 1
        affected[series] += alert.affected
    for labels, count in counts.items():
        yield _ALERTS, labels, count
        yield _AFFECTED, labels, affected[labels]


def _planned_work(works: Sequence[PlannedWork], alerts: Sequence[Alert]) -> _Samples:
    refused = sum(work.until is None for work in works)
    yield _PLANNED, ("active",), len(works) - refused
    yield _PLANNED, ("refused",), refused
    yield from ((_HELD, (alert.labels["alertname"],), 1) for alert in alerts if alert.expected)


def _incidents(cases: Sequence[IncidentCase]) -> _Samples:
    counts = Counter(case.incident.severity for case in cases)
    yield from ((_INCIDENTS, (severity,), counts[severity]) for severity in SEVERITIES)
    for case in cases[:INCIDENTS]:
        incident = case.incident
        # Not the incident's own words for it: they hold counts and ages, and each change would start a series.
        at_root = [alert for alert in case.firing if alert.root] or case.firing
        cause = ", ".join(sorted({alert.labels["alertname"] for alert in at_root}))
        yield _OPENED, (incident.id,), incident.opened
        for namespace, count in Counter(_namespaces(case.firing, NAMESPACES_PER_INCIDENT)).items():
            yield _INCIDENT_ALERTS, (incident.id, incident.severity, _path(incident.root), cause, namespace), count
        for change in incident.changes[:1]:
            yield _INCIDENT_CHANGE, (incident.id, _path(change.subject), change.type, change.writer), change.time


def _path(subject: Subject) -> str:
    return "/".join(filter(None, (subject.kind, subject.namespace, subject.name)))


def _changes(rows: Sequence[ChangeRow]) -> _Samples:
    latest: dict[tuple[str, ...], float] = {}
    for change in map(as_change, sorted(rows, key=lambda row: row.time, reverse=True)):
        subject = change.subject
        # Cut here already: two times with the same labels must not be added up.
        labels = tuple(map(_label, (change.type, subject.kind, subject.namespace, subject.name, change.writer)))
        latest.setdefault(labels, change.time)
        if len(latest) == NAMED_OBJECTS:
            break
    yield from ((_CHANGE, labels, time) for labels, time in latest.items())


def _states(overview: Overview) -> _Samples:
    yield _INFO, (overview.version,), 1
    yield from ((_OBJECTS, (kind,), count) for kind, count in overview.objects.items())
    yield from ((_NODES, (state,), overview.nodes.get(state, 0)) for state in _NODE_STATES)
    worst_first = sorted(overview.troubled_nodes.items(), key=lambda node: (-_NODE_STATES.index(node[1]), node[0]))
    yield from ((_NODE, node, 1) for node in worst_first[:NAMED_OBJECTS])
    yield from ((_OPERATOR, operator, 1) for operator in sorted(overview.operators.items())[:NAMED_OBJECTS])


def _counters(overview: Overview) -> _Samples:
    yield from ((_WARNINGS, series, count) for series, count in overview.warnings.items())
    yield from ((_ERRORS, (rule,), count) for rule, count in overview.rule_errors.items())
    # From zero, so that the first one shows as an increase.
    for cause, count in (dict.fromkeys(_IGNORED_CAUSES, 0) | overview.ignored).items():
        yield _IGNORED, (cause,), count


def _learning(learning: Learning) -> _Samples:
    yield _SERIES, (), learning.series
    yield _SHAPES, (), learning.shapes
    yield from ((_WARM_UP, (name,), ratio) for name, ratio in learning.warm_up.items())
    for band in learning.bands[:NAMED_OBJECTS]:
        subject = band.subject
        namespace = subject.name if subject.kind == "Namespace" else subject.namespace
        labels = f"{subject.kind}/{subject.name}", namespace, band.reason
        for family, rate in ((_OBSERVED, band.observed), (_EXPECTED, band.expected), (_UPPER, band.upper)):
            yield family, labels, rate / MINUTE
