"""The report on an input that has ended: what the engines found, and all that stood in their way."""

from collections.abc import Sequence

from detector.analysis.sources import Account
from detector.engine.engine import Engine
from detector.engine.words import counted
from detector.reports.report import Report


def report_of(engines: Sequence[Engine], account: Account) -> Report:
    return Report.of(engines, account.read, [*_failed_steps(engines), *account.skipped])


def _failed_steps(engines: Sequence[Engine]) -> list[str]:
    return [
        f"{step} failed {counted(count, 'time')} in cluster {engine.cluster}, so alerts may be missing. This is a bug"
        for engine in engines
        for step, count in sorted(engine.overview().rule_errors.items())
    ]
