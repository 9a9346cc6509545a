"""What a change of configuration would gain and lose, on the same input."""

from collections import Counter

import msgspec

from detector.engine import words
from detector.engine.output import Alert
from detector.reports.report import Report
from detector.reports.untrusted import safe


def _only_in(report: Report, other: Report) -> list[Alert]:
    """An alert that only fires sooner or later is in both. One whose severity changes, or that is muted, is not."""

    def identity(alert: Alert) -> tuple[object, ...]:
        return alert.key, alert.labels["severity"], alert.shadow

    matched, extra = Counter(map(identity, other.alerts)), []
    for alert in report.alerts:
        matched[identity(alert)] -= 1
        if matched[identity(alert)] < 0:
            extra.append(alert)
    return extra


def render(new: Report, old: Report, *, as_json: bool) -> str:
    sides = {"gained": _only_in(new, old), "lost": _only_in(old, new)}
    unchanged = len(new.alerts) - len(sides["gained"])
    if as_json:
        document: dict[str, object] = {name: [_plain(alert) for alert in alerts] for name, alerts in sides.items()}
        document |= {"unchanged": unchanged, "read": new.read, "skipped": new.skipped}
        return msgspec.json.format(msgspec.json.encode(document)).decode()
    lines = [f"{len(sides['gained'])} alerts gained, {len(sides['lost'])} lost, {unchanged} unchanged."]
    for sign, alerts in zip("+-", sides.values(), strict=True):
        for alert in alerts:
            name = f"{alert.labels['alertname']} ({alert.labels['severity']}{', shadow' * alert.shadow})"
            lines.append(f"{sign} {words.moment(alert.starts_at or 0)} {name} {alert.annotations['summary']}")
    lines += [f"Read: {line}" for line in new.read] + [f"Skipped: {line}" for line in new.skipped]
    return "\n".join(map(safe, lines))


def _plain(alert: Alert) -> dict[str, object]:
    times = {"startsAt": words.moment(alert.starts_at or 0), "endsAt": alert.ends_at and words.moment(alert.ends_at)}
    return {"labels": alert.labels, "annotations": alert.annotations, "shadow": alert.shadow, **times}
