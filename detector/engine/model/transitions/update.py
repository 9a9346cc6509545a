"""One object, at the moment that its state changes."""

from collections.abc import Callable, Mapping

from msgspec import Struct

from detector.engine.base.keys import Key
from detector.engine.model.cluster import Cluster
from detector.engine.model.object_state import ObjectState
from detector.observations.facts import Conditioned

Changed = Callable[[Key], None]


class Update(Struct, gc=False):
    cluster: Cluster
    key: Key
    known: ObjectState
    changed: Changed  # is told of each other object that the rules should look at again

    def note_on(self, other: Key, signal: str, time: float, message: str = "", related: Key = "") -> None:
        self.cluster.edit(other).note(signal, time, message, related)
        self.changed(other)

    def flips(self, before: Conditioned | None, after: Conditioned, healthy: Mapping[str, str]) -> set[str]:
        """Returns the conditions that went from their healthy status to another, or back.

        Each change goes on the timeline.
        """
        now, flipped = self.cluster.now, set()
        for aspect, good in healthy.items():
            old = before.condition(aspect) if before else None
            new = after.condition(aspect)
            if new is None or new.status == (old.status if old else good):
                continue
            time = now if old else min(now, new.since or now)
            self.cluster.record(time, self.key, aspect, new.status, new.status == good)
            if old and good in (old.status, new.status):
                flipped.add(aspect)
        return flipped
