"""The report for programs. Keys may be added, but none is ever removed or given a new meaning."""

from datetime import UTC, datetime, timedelta

import msgspec

from detector.engine.output import Alert, Change, Incident, PossibleCause, Step
from detector.reports import elsewhere, planned, silences
from detector.reports.report import ClusterReport, Report
from detector.reports.wording import runbook

VERSION = 1
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def render(report: Report) -> bytes:
    return msgspec.json.format(msgspec.json.encode(document(report))) + b"\n"


def document(report: Report) -> dict[str, object]:
    return {
        "version": VERSION,
        "asOf": time_json(report.as_of or None),
        "incidents": [incident_json(incident) for incident in report.incidents],
        "alerts": [dated_alert_json(alert) for alert in report.alerts],
        "pending": [alert_json(alert) for alert in report.pending],
        "hints": [*map(alert_json, report.hints), *map(dated_alert_json, report.lapsed)],
        "clusters": [_cluster(cluster) for cluster in report.clusters],
        "read": [_valid(line) for line in report.read],
        "skipped": [_valid(line) for line in report.skipped],
        "notes": [_valid(line) for line in report.notes],
        "warnings": [_valid(line) for line in report.warnings],
    }


def _valid(line: str) -> str:
    """Returns the line as valid Unicode, which a file's name need not be."""
    return line.encode(errors="replace").decode()


def time_json(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    moment = _EPOCH + timedelta(milliseconds=round(seconds * 1000))
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def alert_json(alert: Alert) -> dict[str, object]:
    return {
        "labels": alert.labels,
        "annotations": _annotations(alert),
        "affected": alert.affected,
        "shadow": alert.shadow,
        "expected": planned.as_json(alert.expected, time_json),
    }


def _annotations(alert: Alert) -> dict[str, str]:
    url = alert.annotations.get("runbook_url")
    return alert.annotations | {"runbook_url": runbook(url)} if url else alert.annotations


def dated_alert_json(alert: Alert) -> dict[str, object]:
    return alert_json(alert) | {"startsAt": time_json(alert.starts_at), "endsAt": time_json(alert.ends_at)}


def incident_json(incident: Incident) -> dict[str, object]:
    return {
        "id": incident.id,
        "cluster": incident.cluster,
        "root": incident.root,
        "severity": incident.severity,
        "openedAt": time_json(incident.opened),
        "closedAt": time_json(incident.closed),
        "firing": incident.firing,
        "pending": incident.pending,
        "hints": incident.hints,
        "summary": incident.summary,
        "probableCause": incident.probable_cause,
        "confident": incident.confident,
        "certainty": incident.certainty,
        "causes": [_possible_cause(cause) for cause in incident.causes],
        "ruledOut": incident.ruled_out,
        "chain": [_step(step) for step in incident.chain],
        "evidence": incident.evidence,
        "impact": incident.impact,
        "namespaces": incident.namespaces,
        "recentChange": incident.recent_change,
        "changes": [change_json(change) for change in incident.changes],
        "nextStep": incident.next_step,
        "undo": incident.undo,
        "runbookUrl": runbook(incident.runbook_url),
        "merged": incident.merged,
        "expected": planned.as_json(incident.expected, time_json),
        "fleetCause": elsewhere.as_json(incident, time_json),
        "silenced": incident.silenced,
        "silences": [silences.as_json(silence) for silence in incident.silences],
    }


def _step(step: Step) -> dict[str, object]:
    return {"subject": step.subject, "link": step.link, "trouble": step.trouble}


def change_json(change: Change) -> dict[str, object]:
    return {
        "time": time_json(change.time),
        "subject": change.subject,
        "type": change.type,
        "text": change.text,
        "field": change.field,
        "old": change.old,
        "new": change.new,
        "writer": change.writer,
        "undo": change.undo,
        "release": change.release,
        "changeCause": change.cause,
        "rival": change.rival,
        "blamed": change.blamed,
    }


def _possible_cause(cause: PossibleCause) -> dict[str, object]:
    return {
        "subject": cause.subject,
        "text": cause.text,
        "change": change_json(cause.change) if cause.change else None,
        "points": cause.points,
        "evidence": cause.evidence,
    }


def _cluster(cluster: ClusterReport) -> dict[str, object]:
    return {
        "name": cluster.name,
        "asOf": time_json(cluster.as_of or None),
        "version": cluster.version,
        "objects": cluster.objects,
        "unseen": cluster.unseen,
        "plannedWork": [planned.as_json(work, time_json) for work in cluster.planned_work],
    }
