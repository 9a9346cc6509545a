"""How a burst of events is told."""

from collections import Counter
from typing import NamedTuple

from detector.config.values import MINUTE
from detector.engine.base import words
from detector.engine.base.findings import Finding
from detector.engine.base.keys import subject_of
from detector.engine.learned import Plot, Point
from detector.engine.learners.contributors import main_owner, name_contributors, suspects_among
from detector.engine.learners.feedback import Feedback
from detector.engine.learners.models import unpacked
from detector.engine.learners.rates.series import SURGE_WINDOWS, WINDOW, Burst, Series
from detector.engine.learners.rates.tally import Share, objects_of
from detector.engine.learners.rates.turnover import Turnover

_OTHER_REASONS = 5


class Outlier(NamedTuple):
    """One reason's burst in one scope, as it is now."""

    reason: str
    seen: float
    limit: float
    burst: Burst
    series: Series
    shares: list[Share]

    @property
    def excess(self) -> float:
        return self.seen / self.limit

    @property
    def events(self) -> int:
        """Returns the number of events in the last five minutes."""
        return sum(share.events for share in self.shares)


def finding_of(pods: Turnover, feedback: Feedback, scope: str, outliers: list[Outlier], now: float) -> Finding:
    """Returns the finding for a scope's bursts. `outliers` has the furthest beyond its limit first."""
    lead, others = outliers[0], outliers[1 : 1 + _OTHER_REASONS]
    objects = objects_of([share for outlier in outliers for share in outlier.shares], now)
    owners = pods.by_owner(objects)
    nodes: Counter[str] = Counter()
    for share in lead.shares:
        nodes[share.node] += share.events
    sentences = [f"The limit for this time is {int(lead.limit)}."]
    if others:
        sentences.append(f"Also far above theirs: {', '.join(f'{each.reason} ({each.seen:.0f})' for each in others)}.")
    sentences.append(name_contributors(owners, objects.total()))
    sizes = {each.reason: max(each.seen, each.events) for each in outliers}
    span = "per 5 minutes over an hour" if lead.burst.is_surge else "in 5 minutes"
    subject = subject_of(scope)
    where = ("-n", subject.name) if subject.kind == "Namespace" else ("-A",)
    return Finding(
        f"has had {lead.seen:.0f} {lead.reason} events {span}, where {_usual(lead.burst)}",
        min(outlier.burst.since for outlier in outliers) - MINUTE,
        remark=feedback.with_advice(sentences, scope, sizes),
        next_step=words.kubectl("get", "events", *where, "--field-selector", f"reason={lead.reason}"),
        suspects=suspects_among(scope, owners, nodes),
        objects=tuple(sorted(objects, key=lambda key: (-objects[key], key))),
        event_reason=lead.reason,
    )


def speaks_for(pods: Turnover, scope: str, shares: list[Share], now: float) -> list[str]:
    """Returns the objects whose feedback holds for these events."""
    owner = main_owner(pods.by_owner(objects_of(shares, now)))
    return [scope, owner] if owner else [scope]


def _usual(burst: Burst) -> str:
    if burst.typical is None:
        return "far fewer are usual"
    return "under 1 is usual" if burst.typical < 1 else f"about {burst.typical:.0f} are usual"


def plot_of(series: Series, reason: str, limit: float, *, latest: float, is_surge: bool = False) -> Plot:
    """Plots the last three hours, as far as they were kept. `latest` is the value of the present window."""
    counts = [unpacked(byte) for byte in series.recent]
    if is_surge:
        counts = [sum(counts[max(0, end - SURGE_WINDOWS) : end]) / SURGE_WINDOWS for end in range(1, len(counts) + 1)]
    values = [*map(round, counts[series.assumed :]), round(latest)]
    first = series.last_active - WINDOW * (len(values) - 1)
    points = tuple(Point(first + WINDOW * index, value, 0, int(limit)) for index, value in enumerate(values))
    return Plot(f"{reason} events in 5 minutes{', averaged over an hour' if is_surge else ''}", points)
