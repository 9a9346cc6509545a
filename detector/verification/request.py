"""What is to be verified."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import NamedTuple

from detector.config.selectors import Selector
from detector.engine.base.keys import Key
from detector.engine.explanation.model import Habit
from detector.observations.facts import Object
from detector.observations.facts.core import Tool


class Request(NamedTuple):
    namespace: str
    targets: Sequence[tuple[str, str]] = ()  # kinds and names
    selector: Selector | None = None
    stable: float = 10.0  # how long all must stay ready
    startup: float = 0.0  # the least that a container is given to become ready
    release: str = ""  # of Helm
    # Asks a running detector about a workload, to hear what is usual.
    ask: Callable[[Key], Awaitable[Iterable[Habit]]] | None = None

    def includes(self, state: Object) -> bool:
        """Whether the object has the labels, or is of the release, that was asked for."""
        if self.selector is not None:
            return self.selector.admits(state.labels or {})
        applier = state.applier
        return applier is not None and applier.tool in (Tool.HELM, Tool.FLUX_HELM) and applier.name == self.release
