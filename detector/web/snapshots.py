"""A copy of what the engines know, which the page and the metrics are made from while the engines go on."""

import asyncio
import functools
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from msgspec import structs

from detector.engine.engine import Engine
from detector.engine.model.change_log import ChangeRow, in_order
from detector.engine.output import Overview
from detector.engine.text.changes import as_change
from detector.engine_thread import run_in_engine_thread
from detector.reports.report import Report
from detector.reports.wording import span
from detector.web.latest import Latest, Pacing


@dataclass
class Snapshot:
    """What the engines knew. There may be many thousands of changes, so they are put into words only for a reader."""

    report: Report  # without its clusters' changes
    overviews: dict[str, Overview]  # by cluster
    changes: dict[str, list[ChangeRow]]  # likewise, the oldest first

    @classmethod
    def of(cls, engines: Sequence[Engine]) -> "Snapshot":
        overviews = {engine.cluster: engine.overview() for engine in engines}
        changes = {engine.cluster: sorted(engine.model.change_log, key=in_order) for engine in engines}
        return cls(Report.of(engines, overviews=overviews, with_changes=False), overviews, changes)

    @functools.cached_property
    def whole_report(self) -> Report:
        clusters = [
            structs.replace(cluster, changes=tuple(map(as_change, self.changes[cluster.name])))
            for cluster in self.report.clusters
        ]
        return structs.replace(self.report, clusters=tuple(clusters))


class Snapshots(Latest[Snapshot]):
    def __init__(self, engines: Callable[[], Sequence[Engine]], pacing: Pacing) -> None:
        super().__init__(lambda: run_in_engine_thread(lambda: _take(engines(), pacing.reuse)), pacing)
        self.patience = pacing.patience

    async def report(self, patience: float | None) -> Report:
        """Returns the engines' report. If they are too busy to answer, it is their last one, and says so."""
        snapshot, is_stale, age = await self.get(patience)
        if snapshot is None:
            return Report(skipped=("the detector is busy, and has not yet had time to say what it has found",))
        report = await asyncio.to_thread(lambda: snapshot.whole_report)
        if is_stale:
            return structs.replace(report, skipped=(f"the detector is busy; this is from {span(age)} ago",))
        return report


def _take(engines: Sequence[Engine], reuse: float) -> tuple[Snapshot, float]:
    started = time.thread_time()
    snapshot = Snapshot.of(engines)
    return snapshot, reuse * (time.thread_time() - started)
