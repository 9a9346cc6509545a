"""A step that fails must take no other with it. Its failure is counted, and logged once."""

import logging
from collections import Counter

log = logging.getLogger(__name__)


class Failures:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()  # by the name of the rule or step, in this process

    def note(self, step: str, key: str = "") -> None:
        """To be called while the exception is being handled."""
        if not self.counts[step]:
            log.exception("a step failed; the others go on", extra={"rule": step, "object": key})
        self.counts[step] += 1
