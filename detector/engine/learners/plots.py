"""The plots of the latest learned alerts."""

from msgspec import Struct

from detector.config.values import MINUTE
from detector.engine.base.keys import subject_of
from detector.engine.base.tables import Tables
from detector.engine.learned import Plot
from detector.engine.output import Alert, Subject

_MOST_PLOTS = 200  # of about 1 kB each
_SAME_ALERT = 15 * MINUTE  # no learned alert stands for longer without being reported again


class _Kept(Struct, gc=False):
    alertname: str
    subject: Subject
    first: float  # when it was first reported, and last, on the learners' clock
    last: float
    stepped: float  # how far the cluster's clock was ahead of that
    plot: Plot


class Plots:
    def __init__(self, tables: Tables) -> None:
        self._kept = tables.open("plots", _Kept)  # by "alertname|subject", and an earlier alert's with "|time" added

    def keep(self, alertname: str, key: str, plot: Plot, now: float, stepped: float) -> None:
        name = f"{alertname}|{key}"
        kept = self._kept.get(name)
        if kept is not None and now - kept.last > _SAME_ALERT:
            self._kept.put(f"{name}|{kept.first}", kept)
            kept = None
        self._kept.put(name, _Kept(alertname, subject_of(key), kept.first if kept else now, now, stepped, plot))
        while len(self._kept.rows) > _MOST_PLOTS:
            self._kept.drop(min((kept.last, name) for name, kept in self._kept.rows.items())[1])

    def of(self, alert: Alert, stepped: float) -> Plot | None:
        if alert.starts_at is None:
            return None
        for kept in self._kept.rows.values():
            if kept.alertname != alert.labels["alertname"] or kept.subject != alert.subject:
                continue
            # A step of the clock moves the start of an alert that is firing, and not of one that has resolved.
            started = alert.starts_at - (stepped if alert.ends_at is None else kept.stepped)
            if kept.first - MINUTE <= started <= kept.last + MINUTE:
                return kept.plot
        return None
