"""The learned alerts."""

import math
from collections.abc import Callable
from typing import Any

from detector.config.settings import Settings
from detector.engine.findings import AlertType, Finding
from detector.engine.output import Learning
from detector.engine.tables import Tables
from detector.observations.facts import Event, Pod

LEARNED = (
    AlertType(name="EventRateAnomaly", fires="a rate of events is far above its baseline", severity="info", learned=True),
    AlertType(name="NovelEventPattern", fires="a new kind of Warning keeps occurring", severity="info", learned=True),
    AlertType(name="PodLifecycleSlow", fires="pods start or stop far more slowly", severity="info", learned=True),
)


class Learners:
    def __init__(
        self, tables: Tables, settings: Settings, cluster: Any, report: Callable[[str, str, Finding | None], None]
    ) -> None:
        self.due = math.inf

    def on_event(self, event: Event, about: str, new: int, start: float, end: float, owned: bool) -> None: ...
    def on_pod(self, key: str, before: Pod | None, after: Pod | None) -> None: ...
    def advance(self) -> None: ...
    def overview(self) -> Learning:
        return Learning()
