"""Words planned work, and what it means for an alert."""

import json
from collections.abc import Iterable

from detector.engine.alerts.life_cycle import AlertState
from detector.engine.base import words
from detector.engine.base.keys import Key, subject_of, title
from detector.engine.model.cluster import Cluster
from detector.engine.model.planned_scope import holders
from detector.engine.model.planned_work import LONGEST, PLANNED_UNTIL, Refusal, Work
from detector.engine.output import PlannedWork

_REFUSALS = {
    Refusal.UNREADABLE: 'is not a time with a zone, such as "2026-03-01T18:00:00Z"',
    Refusal.TOO_DISTANT: f"was more than {words.lasting(LONGEST)} away when it was set",
}


def as_planned_work(work: Work) -> PlannedWork:
    if work.refusal is not None:
        problem = f"{json.dumps(work.written)} {_REFUSALS[work.refusal]}"
        text = f"The annotation {PLANNED_UNTIL} on {title(work.key)} holds nothing back: {problem}."
        return PlannedWork(subject_of(work.key), None, text)
    text = f"Work is planned on {title(work.key)} until {words.clock(work.ends)}, and what it clearly causes is held."
    return PlannedWork(subject_of(work.key), work.until, text)


def expected_by(cluster: Cluster, alerts: Iterable[AlertState]) -> PlannedWork | None:
    """Returns the work that ends first, if each of these alerts is held for some."""
    works = [cluster.planned_work.in_force(alert.planned) for alert in alerts]
    if not works or not all(works):
        return None
    return as_planned_work(min(filter(None, works), key=lambda work: work.ends))


def bearing_on(cluster: Cluster, keys: Iterable[Key]) -> list[Work]:
    """Returns the announcements on these objects, their owners and their namespaces, with those that are refused."""
    if not cluster.planned_work:
        return []
    places = dict.fromkeys(holder for key in keys for holder in holders(cluster, key))
    return list(filter(None, map(cluster.planned_work.on, places)))


def remark(cluster: Cluster, alert: AlertState, root: Key) -> str:
    """Tells whoever is paged why planned work did not spare them, if they may have thought that it would."""
    if alert.planned:
        return ""
    if alert.outlasted:
        return f"It has outlasted the planned work on {title(alert.outlasted)}."
    return next((as_planned_work(work).text for work in bearing_on(cluster, [root]) if work.refusal), "")
