"""The result of looking for an alert's cause."""

from typing import NamedTuple

from detector.engine.alerts.life_cycle import Cause
from detector.engine.base.findings import Suspect
from detector.engine.base.keys import Key


class Trace(NamedTuple):
    chain: tuple[Suspect, ...]  # the other objects on the way, the root last
    cause: Cause

    def after(self, key: Key, phrase: str) -> "Trace":
        """The same, reached by one more step."""
        return Trace((Suspect(key, phrase), *self.chain), self.cause)
