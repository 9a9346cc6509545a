"""Alerts on standard output, for when there is no Alertmanager."""

import contextlib

import click

from detector.delivery.notices import timestamp
from detector.engine.output import Alert
from detector.text import escaped

_COLOURS = {"critical": "red", "warning": "yellow", "info": "blue"}
_DETAILS = {"probable_cause": "cause", "impact": "impact", "recent_change": "change", "next_step": "next"}


def show(alert: Alert, *, brief: bool) -> None:
    """One line, and below it the details of an alert that fires, unless `brief`."""
    labels, firing = alert.labels, alert.ends_at is None
    colour = _COLOURS.get(labels["severity"]) if firing else "green"
    subject = "/".join(filter(None, (labels.get("namespace"), labels.get("name"))))
    where = f"{labels.get('kind', '')} {subject}".strip()
    context = [labels["severity"], f"cluster {labels['cluster']}", f"incident {labels.get('incident')}"]
    heading = [
        timestamp(alert.ends_at or alert.starts_at or 0, "seconds"),
        click.style("FIRING  " if firing else "RESOLVED", fg=colour, bold=True),
        click.style(escaped(labels["alertname"]), bold=True),
        escaped(where),
        click.style(escaped(f"({', '.join(context + ['shadow'] * alert.shadow)})"), dim=True),
    ]
    lines = [" ".join(filter(None, heading))]
    if firing and not brief:
        lines.append(f"    {escaped(alert.annotations.get('summary', ''))}")
        for key, caption in _DETAILS.items():
            if text := alert.annotations.get(key):
                lines.append(f"    {click.style(f'{caption}:'.ljust(7), dim=True)} {escaped(text)}")
    with contextlib.suppress(BrokenPipeError):  # the page and the metrics go on after `| head`
        click.echo("\n".join(lines))
