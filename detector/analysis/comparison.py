"""What a change of configuration would gain and lose, on the same input."""

from collections import Counter

import msgspec

from detector.engine.base import words
from detector.engine.output import Alert
from detector.reports.report import Report
from detector.reports.untrusted import safe


def _only_in(report: Report, other: Report) -> list[Alert]:
    """Returns the alerts of `report` that `other` lacks.

    A change of severity or shadow counts; one of time does not.
    """

    def identity(alert: Alert) -> tuple[object, ...]:
        return alert.key, alert.labels["severity"], alert.shadow

    unmatched = Counter(map(identity, other.alerts))
    extra = []
    for alert in report.alerts:
        if unmatched[identity(alert)]:
            unmatched[identity(alert)] -= 1
        else:
            extra.append(alert)
    return extra


def render(new: Report, old: Report, *, as_json: bool) -> str:
    gained, lost = _only_in(new, old), _only_in(old, new)
    unchanged = len(new.alerts) - len(gained)
    if as_json:
        document = {
            "gained": [_plain(alert) for alert in gained],
            "lost": [_plain(alert) for alert in lost],
            "unchanged": unchanged,
            "read": new.read,
            "skipped": new.skipped,
        }
        return msgspec.json.format(msgspec.json.encode(document)).decode()
    lines = [
        f"{len(gained)} alerts gained, {len(lost)} lost, {unchanged} unchanged.",
        *(f"+ {_line(alert)}" for alert in gained),
        *(f"- {_line(alert)}" for alert in lost),
        *(f"Read: {line}" for line in new.read),
        *(f"Skipped: {line}" for line in new.skipped),
    ]
    return "\n".join(map(safe, lines))


def _line(alert: Alert) -> str:
    severity = f"{alert.labels['severity']}, shadow" if alert.shadow else alert.labels["severity"]
    began = words.clock(alert.starts_at or 0)
    return f"{began} {alert.labels['alertname']} ({severity}) {alert.annotations['summary']}"


def _plain(alert: Alert) -> dict[str, object]:
    return {
        "labels": alert.labels,
        "annotations": alert.annotations,
        "shadow": alert.shadow,
        "startsAt": words.moment(alert.starts_at or 0),
        "endsAt": words.moment(alert.ends_at) if alert.ends_at else None,
    }
