"""The report as one self-contained page."""

from html import escape

from detector.reports.report import Report


def render(report: Report) -> str:
    return "<!doctype html>" + "".join(f"<p>{escape(incident.summary)}" for incident in report.incidents)
