"""The report on an input that has ended: what the engines found, and all that stood in their way."""

from collections.abc import Sequence

from msgspec.structs import replace

from detector.analysis import too_old, warnings
from detector.analysis.sources import InputSummary
from detector.engine.base.words import counted
from detector.engine.engine import Engine
from detector.reports.report import Report


def report_of(engines: Sequence[Engine], summary: InputSummary) -> Report:
    report = Report.of(engines, summary.read, [*_failed_steps(engines), *summary.skipped])
    snapshot = summary.snapshot
    if not snapshot:
        return report
    # Only the engine that was given the snapshot keeps what has lapsed.
    for engine in (engine for engine in engines if engine.evaluator.lapsed is not None):
        report = replace(report, lapsed=tuple(too_old.lapsed_alerts(engine, snapshot)))
        report = replace(report, warnings=tuple(warnings.unaccounted_for(report, snapshot, engine)))
    report = replace(report, notes=tuple(too_old.notes(report, snapshot, engine.now)))
    if not snapshot.shown:
        return report
    from detector.analysis.next_steps import with_new_next_steps

    return with_new_next_steps(report, snapshot)


def _failed_steps(engines: Sequence[Engine]) -> list[str]:
    return [
        f"{step} failed {counted(count, 'time')} in cluster {engine.cluster}, so alerts may be missing;"
        " --log-level debug shows why"
        for engine in engines
        for step, count in sorted(engine.errors().items())
    ]
