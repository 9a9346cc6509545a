"""A copy of what the engines know, which the page and the metrics are made from while the engines go on."""

import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec import structs

from detector.engine.engine import Engine
from detector.engine.output import Overview
from detector.engine_thread import run_in_engine_thread
from detector.reports.report import Report
from detector.reports.wording import span
from detector.web.latest import Latest, Pacing


class Snapshot(NamedTuple):
    report: Report
    overviews: dict[str, Overview]  # by cluster


class Snapshots(Latest[Snapshot]):
    def __init__(self, engines: Callable[[], Sequence[Engine]], pacing: Pacing) -> None:
        super().__init__(lambda: run_in_engine_thread(lambda: _take(engines(), pacing.reuse)), pacing)
        self.patience = pacing.patience

    async def report(self, patience: float | None) -> Report:
        """Returns the engines' report. If they are too busy to answer, it is their last one, and says so."""
        snapshot, is_stale, age = await self.get(patience)
        if snapshot is None:
            return Report(skipped=("the detector is busy, and has not yet had time to say what it has found",))
        if is_stale:
            return structs.replace(snapshot.report, skipped=(f"the detector is busy; this is from {span(age)} ago",))
        return snapshot.report


def _take(engines: Sequence[Engine], reuse: float) -> tuple[Snapshot, float]:
    started = time.thread_time()
    overviews = {engine.cluster: engine.overview() for engine in engines}
    snapshot = Snapshot(Report.of(engines, overviews=overviews), overviews)
    return snapshot, reuse * (time.thread_time() - started)
