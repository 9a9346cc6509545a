"""What each of the latest learned alerts says. Its words, plot and command are of one moment, so they agree."""

from collections.abc import Callable, Sequence
from typing import Annotated, NamedTuple

from msgspec import Struct, structs

from detector.config.values import DAY, MINUTE
from detector.engine.base.clock import UNMOVED
from detector.engine.base.findings import Finding
from detector.engine.base.keys import Key, subject_of
from detector.engine.base.tables import Tables
from detector.engine.learned import Plot, Point
from detector.engine.model.baselines import Sample
from detector.engine.output import Alert, Subject

_MOST_STORIES = 200  # of about 2 kB each
_KEPT_FOR = 8 * DAY  # the page shows the alerts of a week
_MOST_POINTS = 60


class Story(Struct, gc=False):
    """An anomaly at one moment, on the learners' clock."""

    finding: Annotated[Finding, UNMOVED]
    plot: Plot
    sizes: dict[str, int]  # what the command would mark as expected, the plotted figure first
    speakers: Sequence[Key]  # the objects whose feedback counts; the command is for the first
    advice: str = ""


class News(NamedTuple):
    """A learner's word that an anomaly goes on."""

    tell: Callable[[], Story]
    size: float
    until: float  # the alert lapses then, unless there is more news
    topic: str = ""
    growth: float = 1.0  # it is retold at this many times the size, so that a running clock does not keep changing it


class Told(Struct, gc=False):
    alertname: str
    subject: Subject
    first: float  # when it was first reported, and when it lapses, on the learners' clock
    until: float
    stepped: float  # how far the cluster's clock was ahead of that
    topic: str
    size: float
    story: Story


def plot_of(title: str, samples: Sequence[Sample], limit: float, *, unit: float = 1) -> Plot:
    """Plots the samples, in multiples of `unit`, under their limit. Of too many, every so many is taken."""
    stride = -(-len(samples) // _MOST_POINTS)
    chosen = samples[::-stride][::-1]
    return Plot(title, tuple(Point(time, round(value / unit), 0, int(limit / unit)) for time, value in chosen))


def moved(plot: Plot, seconds: float) -> Plot:
    points = tuple(structs.replace(point, time=point.time + seconds) for point in plot.points)
    return structs.replace(plot, points=points)


class Stories:
    def __init__(self, tables: Tables) -> None:
        self._told = tables.open("stories", Told)  # by "alertname|subject", and an earlier alert's with "|time" added

    def renew(self, alertname: str, key: Key, news: News, now: float, stepped: float) -> Story:
        """Returns the alert's story, which is told anew if the alert is new, has another topic, or has grown."""
        name = f"{alertname}|{key}"
        told = self._told.get(name)
        if told is not None and now > told.until:
            self._told.put(f"{name}|{told.first}", told)
            told = None
        if told is None:
            told = Told(alertname, subject_of(key), now, news.until, stepped, news.topic, news.size, news.tell())
        elif news.topic != told.topic or news.size > news.growth * told.size:
            told.topic, told.size, told.story = news.topic, news.size, news.tell()
        told.until, told.stepped = news.until, stepped
        self._told.put(name, told)
        while len(self._told.rows) > _MOST_STORIES:
            self._told.drop(min((each.until, name) for name, each in self._told.rows.items())[1])
        return told.story

    def sweep(self, now: float) -> None:
        for name in [name for name, told in self._told.rows.items() if told.until + _KEPT_FOR < now]:
            self._told.drop(name)

    def of(self, alert: Alert, stepped: float) -> Told | None:
        """Returns the last that was told while the alert fired."""
        found = []
        for told in self._told.rows.values():
            if told.alertname != alert.labels["alertname"] or told.subject != alert.subject or alert.starts_at is None:
                continue
            # A step of the clock moves the start of an alert that is firing, and not of one that has resolved.
            if alert.ends_at is None:
                is_its = alert.starts_at - stepped < told.until
            else:
                is_its = told.first - MINUTE < alert.starts_at - told.stepped < told.until
                is_its &= told.first < alert.ends_at - told.stepped
            if is_its:
                found.append(told)
        return max(found, key=lambda told: told.first, default=None)
