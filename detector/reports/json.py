"""The report for programs. Keys may be added, but none is ever removed or given a new meaning."""

from datetime import UTC, datetime, timedelta

import msgspec

from detector.engine.output import Alert, Incident
from detector.reports.report import Cluster, Report

VERSION = 1
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def render(report: Report) -> bytes:
    document = {
        "version": VERSION,
        "asOf": _time(report.as_of or None),
        "incidents": [_incident(incident) for incident in report.incidents],
        "alerts": [
            _alert(alert) | {"startsAt": _time(alert.starts_at), "endsAt": _time(alert.ends_at)}
            for alert in report.alerts
        ],
        "pending": [_alert(alert) for alert in report.pending],
        "clusters": [_cluster(cluster) for cluster in report.clusters],
        # A file's name need not be valid Unicode.
        "read": [line.encode(errors="replace").decode() for line in report.read],
        "skipped": [line.encode(errors="replace").decode() for line in report.skipped],
    }
    return msgspec.json.format(msgspec.json.encode(document)) + b"\n"


def _time(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    moment = _EPOCH + timedelta(milliseconds=round(seconds * 1000))
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _alert(alert: Alert) -> dict[str, object]:
    return {
        "labels": alert.labels,
        "annotations": alert.annotations,
        "affected": alert.affected,
        "shadow": alert.shadow,
    }


def _incident(incident: Incident) -> dict[str, object]:
    return {
        "id": incident.id,
        "cluster": incident.cluster,
        "root": incident.root,
        "severity": incident.severity,
        "openedAt": _time(incident.opened),
        "closedAt": _time(incident.closed),
        "firing": incident.firing,
        "pending": incident.pending,
        "summary": incident.summary,
        "probableCause": incident.probable_cause,
        "evidence": incident.evidence,
        "impact": incident.impact,
        "namespaces": incident.namespaces,
        "recentChange": incident.recent_change,
        "nextStep": incident.next_step,
        "runbookUrl": incident.runbook_url,
    }


def _cluster(cluster: Cluster) -> dict[str, object]:
    return {
        "name": cluster.name,
        "asOf": _time(cluster.as_of or None),
        "version": cluster.version,
        "objects": cluster.objects,
        "unseen": cluster.unseen,
    }
