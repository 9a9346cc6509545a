"""The typed facts. Times are seconds since the epoch. `None` means unknown, never healthy.

These are stored in recordings, topics and checkpoints: a field may be added, with a default, but never renamed,
removed or given another meaning.
"""

# ruff: noqa: F403, F405

import functools
import operator
from typing import TYPE_CHECKING

from msgspec import Struct

from detector.observations.facts.control_plane import *
from detector.observations.facts.core import *
from detector.observations.facts.custom import *
from detector.observations.facts.namespaces import *
from detector.observations.facts.network import *
from detector.observations.facts.nodes import *
from detector.observations.facts.openshift import *
from detector.observations.facts.pods import *
from detector.observations.facts.storage import *
from detector.observations.facts.stream import *
from detector.observations.facts.templates import *
from detector.observations.facts.tracked import *
from detector.observations.facts.workloads import *
from detector.observations.masking import mask


def _concrete(base: type[Object]) -> list[type[Object]]:
    """Returns the classes below `base` that have no subclass, which leaves out the likes of `Workload`."""
    return [leaf for child in base.__subclasses__() for leaf in _concrete(child)] or [base]


# The fact of any object. Decoding needs every class by name, where a type checker needs only their base.
if TYPE_CHECKING:
    State = Object
else:
    State = functools.reduce(operator.or_, _concrete(Object))
Fact = Event | State | LogTail | Heartbeat | Listed | Synced

FORMAT_VERSION = 1


class Observation(Struct, gc=False):
    """A fact and when it was received. A snapshot is many observations with one time.

    Making or decoding one masks the credentials in its fact.
    """

    time: float
    fact: Fact
    deleted: bool = False
    cluster: str = ""
    run: str = ""  # changes whenever a watcher starts, or takes over from another
    v: int = FORMAT_VERSION

    def __post_init__(self) -> None:
        mask(self.fact)
