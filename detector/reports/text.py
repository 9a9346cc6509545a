"""The report for a terminal."""

from detector.reports.report import Report
from detector.reports.untrusted import safe

__all__ = ["safe", "show"]


def show(report: Report) -> None:
    for incident in report.incidents:
        print(safe(incident.summary))
