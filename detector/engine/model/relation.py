"""What a relation is. The rows are in `relations.py`, `lookups.py` and `openshift.py`."""

from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from detector.config.values import DAY, HOUR
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.keys import Key, kind_of
from detector.engine.model.object_state import ObjectState
from detector.observations.facts import Object

if TYPE_CHECKING:
    from detector.engine.alerts.alert_index import AlertIndex

LONG_AGO = DAY  # a failure this old is no explanation for a new one
OF_A_CLIENT = 2 * HOUR  # one that has run well for longer without what it calls now fails for a reason of its own


@dataclass(frozen=True, eq=False, kw_only=True)
class Link:
    """A way from a source to a target, along which trouble can travel back."""

    explains: Mapping[FailureMode, Set[FailureMode]] = field(default_factory=dict)  # a target's trouble, to a source's
    reach: float = LONG_AGO  # how long after the target's trouble began the source's may begin
    through_healthy: bool = False  # it is followed from a source that has no alert of its own, too
    needs_outage: bool = False  # a workload is blamed only if none of its pods serves

    @cached_property
    def effects(self) -> frozenset[FailureMode]:
        return frozenset(effect for effects in self.explains.values() for effect in effects)


@dataclass(frozen=True, eq=False)
class Relation(Link):
    """Objects of some kinds, the sources, name others, the targets. A target need not exist. It is indexed."""

    name: str
    sources: tuple[type[Object], ...]
    targets: Callable[[Any], Iterable[Key]]  # of one source
    phrase: str  # completes "<source> ... <target>"
    _: KW_ONLY
    unindexed: Callable[[ObjectState], Iterable[Key]] | None = None  # more targets, for tracing a cause alone

    def follow(self, scene: "AlertIndex", key: Key) -> list[Key]:
        known = scene.cluster.objects.get(key)
        if known is None:
            return []
        found = list(self.targets(known.state)) if isinstance(known.state, self.sources) else []
        if not found and self.unindexed is not None:
            return list(self.unindexed(known))
        return found


@dataclass(frozen=True, eq=False)
class Lookup(Link):
    """A relation that no field states, such as a selector's. It is resolved when a cause is traced, and only then."""

    kinds: tuple[str, ...]  # of the sources; empty for all
    targets: Callable[["AlertIndex", Key], Iterable[Key]]
    phrase: str

    def follow(self, scene: "AlertIndex", key: Key) -> list[Key]:
        if self.kinds and kind_of(key) not in self.kinds:
            return []
        return list(self.targets(scene, key))


@dataclass(frozen=True, eq=False)
class Subset:
    """The objects of one kind that pass a test, kept at hand because rules keep asking for them."""

    name: str
    kind: type[Object]
    holds: Callable[[Any], bool]
