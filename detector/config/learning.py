"""The learned alerts."""

from typing import Annotated

from msgspec import Meta

from detector.config.values import Section


class LearningSettings(Section, frozen=True):
    false_alerts_per_week: Annotated[float, Meta(gt=0)] = 1.0
    """How many false learned alerts a week you accept for each cluster. Less makes them less sensitive."""
