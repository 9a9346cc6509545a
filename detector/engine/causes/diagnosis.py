"""The result of looking for an alert's cause."""

from enum import StrEnum

from msgspec import Struct

from detector.engine.base.clock import Time
from detector.engine.base.findings import Suspect
from detector.engine.base.keys import Key


class Basis(StrEnum):
    """What shows that a root is at fault. The values are stored."""

    ALERT = "alert"  # it has one of its own
    CREATED = "created"
    CHANGED = "changed"
    DRAINED = "drained"  # a node, which the subject lost pods from
    DELETED = "deleted"
    SCALED_TO_ZERO = "scaled-to-zero"
    NAMED = "named"  # by the errors of its victims
    MENTIONED = "mentioned"  # by the error of one alone, which makes it a possible cause and never the root
    SHARED_NODE = "shared-node"
    SHARED_IMAGE = "shared-image"
    SHARED_CLASS = "shared-class"  # of unbound claims
    SHARED_TRAIT = "shared-trait"  # of failing nodes
    SHARED_WORKLOAD = "shared-workload"  # on failing nodes
    MANY_NODES = "many-nodes"  # they fail together, and share nothing that is known
    MANY_OPERATORS = "many-operators"
    UNKNOWN = "unknown"  # the stored state does not say


_SEEN_ON_THE_ROOT = (Basis.ALERT, Basis.CREATED, Basis.CHANGED, Basis.DRAINED, Basis.DELETED, Basis.SCALED_TO_ZERO)
_OF_FAILING_NODES = (Basis.SHARED_TRAIT, Basis.SHARED_WORKLOAD, Basis.MANY_NODES)


class TraitType(StrEnum):
    """What failing nodes can have in common. The values are stored."""

    MESSAGE = "message"  # of the kubelet
    ZONE = "zone"
    NODE_GROUP = "node group"
    IMAGE = "image"
    KERNEL = "kernel"
    KUBELET = "kubelet"


class Trait(Struct, frozen=True, gc=False):
    type: TraitType
    value: str


class Write(Struct, frozen=True, gc=False):
    """Names the rows of one write in the table of changes."""

    key: Key
    time: Time


class Cause(Struct, frozen=True, gc=False, omit_defaults=True):
    """The fault at the root of an alert."""

    id: str  # the key of the root's alert or, where it has none, of the root itself
    began: Time
    path: tuple[str, ...] = ()  # the keys of the alerts on the way, the root's last
    basis: Basis = Basis.ALERT
    trait: Trait | None = None  # with SHARED_TRAIT
    differences: tuple[Trait, ...] = ()  # likewise: what else the failing nodes all have, and no healthy one has
    error: tuple[str, ...] = ()  # with NAMED: the plain words of the message that names it
    write: Write | None = None  # that changed or removed the root

    @property
    def is_inferred(self) -> bool:
        """Whether only its victims show that the root is at fault."""
        return self.basis not in _SEEN_ON_THE_ROOT

    @property
    def is_of_failing_nodes(self) -> bool:
        return self.basis in _OF_FAILING_NODES


class Diagnosis(Struct, frozen=True, gc=False):
    chain: tuple[Suspect, ...]  # the other objects on the way, the root last
    cause: Cause

    @staticmethod
    def at(root: Key, phrase: str, cause: Cause) -> "Diagnosis":
        """Returns a diagnosis whose root is one step away."""
        return Diagnosis((Suspect(root, phrase),), cause)

    def after(self, key: Key, phrase: str) -> "Diagnosis":
        """Returns the same diagnosis, reached by one more step."""
        return Diagnosis((Suspect(key, phrase), *self.chain), self.cause)

    def root(self, subject: Key) -> Key:
        """Returns the root's key, given the subject of the alert that this is the diagnosis of."""
        return self.chain[-1].key if self.chain else subject

    def reaches_root_of(self, earlier: "Diagnosis", alert_key: str) -> bool:
        """Whether this passes through the root of an earlier diagnosis of the same alert."""
        if earlier.cause.id in (alert_key, self.cause.id, *self.cause.path):
            return True
        if self.cause.is_of_failing_nodes and earlier.cause.is_of_failing_nodes:
            return True  # it is the same outage, though each further node can change what they all share
        return any(step.key == earlier.cause.id for step in self.chain)  # a root with no alert is known by its own key
