"""Alerts on standard output, for when there is no Alertmanager."""

import contextlib
from collections.abc import Iterator

import click

from detector.config.settings import Settings
from detector.delivery.notices import incident_url, timestamp
from detector.engine.output import Alert
from detector.text import escaped

_COLOURS = {"critical": "red", "warning": "yellow", "info": "blue"}
_DETAILS = {
    "impact": "impact",
    "recent_change": "change",
    "next_step": "next",
    "undo": "undo",
}


def show(alert: Alert, settings: Settings, *, brief: bool) -> None:
    """Prints one line for the alert, and below it the details of one that fires, unless `brief`."""
    lines = [_heading(alert)]
    if not brief:
        lines += _details(alert, settings) if alert.ends_at is None else _outcome(alert)
    with contextlib.suppress(BrokenPipeError):  # the page and the metrics go on after `| head`
        click.echo("\n".join(lines))


def _heading(alert: Alert) -> str:
    labels = alert.labels
    if alert.ends_at is None:
        state = click.style("FIRING  ", fg=_COLOURS.get(labels["severity"]), bold=True)
    else:
        state = click.style("RESOLVED", fg="green", bold=True)
    subject = "/".join(filter(None, (labels.get("namespace"), labels.get("name"))))
    context = [labels["severity"], f"cluster {labels['cluster']}", f"incident {labels.get('incident')}"]
    if alert.shadow:
        context.append("shadow")
    parts = [
        timestamp(alert.ends_at or alert.starts_at or 0, "seconds"),
        state,
        click.style(escaped(labels["alertname"]), bold=True),
        escaped(labels.get("kind", "")),
        escaped(subject),
        click.style(escaped(f"({', '.join(context)})"), dim=True),
    ]
    return " ".join(filter(None, parts))


def _details(alert: Alert, settings: Settings) -> Iterator[str]:
    summaries = (alert.annotations.get(key) for key in ("root_summary", "summary"))
    yield from (f"    {escaped(summary)}" for summary in dict.fromkeys(summaries) if summary)
    reason = "seen" if alert.annotations.get("confidence") == "unsure" else "cause"
    for key, caption in {"probable_cause": reason, "certainty": "why", **_DETAILS}.items():
        if text := alert.annotations.get(key):
            yield f"    {click.style(f'{caption}:'.ljust(7), dim=True)} {escaped(text)}"
    link = incident_url(alert, settings.links.incidents or f"http://localhost:{settings.listen.port}")
    yield f"    {click.style('link:'.ljust(7), dim=True)} {link}"


def _outcome(alert: Alert) -> Iterator[str]:
    if outcome := alert.annotations.get("outcome"):
        yield f"    {escaped(outcome)}"
