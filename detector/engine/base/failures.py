"""A step that fails must take no other with it, and must not go unnoticed."""

import logging
import sys
from collections import Counter

log = logging.getLogger(__name__)

# Without these no alert goes out. Each is taken for broken once it has failed so many times with no success between.
# One odd object is no reason to page, but a single alert that cannot be raised is.
_VITAL_STEPS = {"intake": 3, "evaluation": 3, "alerts": 1, "grouping": 1}


class Failures:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()  # by the name of the rule or step, in this process
        self.streaks: dict[str, tuple[int, str]] = {}  # of vital steps: failures in a row, and the last error

    def note(self, step: str, key: str = "") -> None:
        """Counts the exception that is being handled. Only a step's first failure is logged."""
        if not self.counts[step]:
            log.exception("a step failed; the others go on", extra={"rule": step, "object": key})
        self.counts[step] += 1
        if step in _VITAL_STEPS:
            in_a_row, _ = self.streaks.get(step, (0, ""))
            self.streaks[step] = in_a_row + 1, repr(sys.exception())[:200]

    def succeeded(self, step: str) -> None:
        self.streaks.pop(step, None)

    @property
    def broken(self) -> str:
        """Returns the vital step that does not work at present, with its error. Empty if there is none."""
        for step, (in_a_row, error) in self.streaks.items():
            if in_a_row >= _VITAL_STEPS[step]:
                return f"{step}: {error}"
        return ""
