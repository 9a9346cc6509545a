"""The learned alerts."""

import math

from detector.engine.findings import AlertType
from detector.engine.output import Learning

LEARNED = ()


class Learners:
    STEP = 60.0
    due = math.inf

    def __init__(self, *a):
        pass

    def on_event(self, *a): ...
    def on_pod(self, *a): ...
    def warm_up(self):
        return {}

    def overview(self):
        return Learning()
