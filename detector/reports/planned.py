"""What the terminal, the page and the JSON say of planned work."""

from collections.abc import Callable, Sequence

from detector.engine.base.words import clock
from detector.engine.output import PlannedWork
from detector.reports.report import ClusterReport
from detector.reports.wording import title

_MOST_LINES = 5  # a whole pool of nodes may be annotated


def sentence(work: PlannedWork | None, now: float | None = None) -> str:
    """Returns why an alert or an incident is expected, or nothing if it is not."""
    if work is None or work.until is None:
        return ""
    return f"Work is planned on {title(work.subject)}. It pages if it is still broken at {clock(work.until, now)}."


def notices(clusters: Sequence[ClusterReport]) -> list[str]:
    """Returns a line for each announcement, up to a bound. Those that are refused come first."""
    works = [(work, cluster.name) for cluster in clusters for work in cluster.planned_work]
    works.sort(key=lambda each: each[0].until is not None)
    lines = [f"{name}: {work.text}" if len(clusters) > 1 else work.text for work, name in works[:_MOST_LINES]]
    if len(works) > _MOST_LINES:
        lines.append(f"There are {len(works)} announcements of planned work in all. The JSON has every one.")
    return lines


def as_json(work: PlannedWork | None, time: Callable[[float | None], str | None]) -> dict[str, object] | None:
    return {"subject": work.subject, "until": time(work.until), "text": work.text} if work else None
