"""The links along which one object's failure can explain another's, for the relations that a field states.

Those that no field states are in `lookups.py` and `openshift.py`.
"""

from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import KW_ONLY, dataclass
from functools import cached_property

from detector.config.values import HOUR, MINUTE
from detector.engine.alerts.alert_index import AlertIndex
from detector.engine.base import effects
from detector.engine.base.failure_modes import FailureMode as Mode
from detector.engine.base.keys import Key, kind_of, node_key
from detector.engine.causes.timing import LONG_AGO
from detector.engine.model import dependencies, node_conditions, relations
from detector.engine.model.influence import Tie
from detector.engine.model.object_state import ObjectState
from detector.engine.model.relation import Relation
from detector.engine.model.roles import Role, role_of
from detector.observations.facts import Node, Pod

OF_A_CLIENT = 2 * HOUR  # one that has run well for longer without what it calls now fails for a reason of its own
_OF_A_PROBABLE_CLIENT = 15 * MINUTE  # timing is all that ties the two

Targets = Callable[[AlertIndex, Key], Iterable[Key]]


@dataclass(frozen=True, eq=False)
class Link:
    """A way from a source to its targets, along which a failure can travel back."""

    targets: Targets = lambda index, key: ()  # none where a rule names the targets itself
    phrase: str = ""  # completes "<source> ... <target>"
    _: KW_ONLY
    explains: Mapping[Mode, Set[Mode]]  # a target's failure, to those that it can give a source
    kinds: tuple[str, ...] = ()  # of the sources; empty for all
    reach: float = LONG_AGO  # how long after the target's failure began the source's may begin
    through_healthy: bool = False  # it is followed from a source that has no alert of its own, too
    needs_outage: bool = False  # a workload is blamed only if none of its pods serves
    tie: Tie = Tie.FIELD
    symptoms: tuple[str, ...] = ()  # words by which a source's error tells that the target has let it down
    is_needed: bool = True  # else the source may do without the target, so its failure is only likely to be the cause

    @cached_property
    def causes(self) -> Mapping[Mode, Set[Mode]]:
        """Returns `explains` the other way round: a source's failure, to those of a target that can give it."""
        effects = {effect for each in self.explains.values() for effect in each}
        return {effect: {cause for cause, each in self.explains.items() if effect in each} for effect in effects}

    def starts_at(self, kind: str) -> bool:
        return not self.kinds or kind in self.kinds

    def follow(self, index: AlertIndex, key: Key) -> list[Key]:
        return list(self.targets(index, key)) if self.starts_at(kind_of(key)) else []


def _along(relation: Relation, otherwise: Callable[[ObjectState], Iterable[Key]] = lambda _: ()) -> Targets:
    """Returns a function for the relation's targets. `otherwise` gives those of an object that names none."""

    def find(index: AlertIndex, key: Key) -> Iterable[Key]:
        known = index.cluster.objects.get(key)
        if known is None:
            return ()
        named = list(relation.targets(known.state)) if isinstance(known.state, relation.sources) else []
        return named or otherwise(known)

    return find


def _node_by_other_means(known: ObjectState) -> list[Key]:
    """Returns the only node that a pod can have, or the one from which its events came."""
    node = (isinstance(known.state, Pod) and known.state.pinned_to) or known.host
    return [node_key(node)] if node else []


def _impaired_node(index: AlertIndex, key: Key) -> list[Key]:
    """Returns the pod's node if it is impaired. A mere change to a node is no candidate for every crash on it."""
    for node in NODE.follow(index, key):
        is_impaired = any(index.failure_mode(alert) is Mode.NODE_IMPAIRED for alert in index.alerts_on(node))
        if is_impaired and not _owes_it_a_network(index, key, node):
            return [node]
    return []


def _owes_it_a_network(index: AlertIndex, pod: Key, node: Key) -> bool:
    """Returns whether the pod is the network plugin of a node without a network, and so the cause and no victim."""
    state = index.cluster.state(node, Node)
    is_plugin = role_of(index.cluster.top_owner(pod)) is Role.NETWORK_PLUGIN
    return is_plugin and state is not None and node_conditions.has_no_network(state)


def _called_services(index: AlertIndex, key: Key) -> list[Key]:
    return dependencies.called_services(index.cluster, key)


def _services_that_it_fails_with(index: AlertIndex, key: Key) -> list[Key]:
    cluster = index.cluster
    learned = [service for service, _, _ in cluster.habits.clients.services_of(cluster.top_owner(key))]
    return [service for service in learned if service not in _called_services(index, key)]


_SERVICE_FAILS = (Mode.NO_ENDPOINTS, Mode.WRONG_PORT, Mode.REMOVED)
# A dead node stops everything. It does not make a container exit with an error, or an image's name wrong.
_ON_A_DEAD_NODE = (
    (effects.CANNOT_RUN - {Mode.PODS_REFUSED, Mode.NO_IMAGE})
    | {Mode.UNREADY, Mode.DISPLACED, Mode.UNAVAILABLE}
    | {Mode.STUCK_TERMINATING, Mode.OTHER}
)
# Where claims may not be watched, a Warning that repeats is all that one has to show.
_CLAIM_FAILS = (Mode.UNBOUND, Mode.VOLUME_FAILED, Mode.STUCK_TERMINATING, Mode.REMOVED, Mode.OTHER)
_WITHOUT_ITS_VOLUME = frozenset({Mode.UNSCHEDULABLE, Mode.NO_VOLUME, Mode.STUCK_STARTING, Mode.UNAVAILABLE})

NODE = Link(
    _along(relations.NODE, _node_by_other_means),
    "has pods on",
    explains={
        Mode.NODE_DOWN: _ON_A_DEAD_NODE,
        Mode.REMOVED: _ON_A_DEAD_NODE,
        Mode.NODE_PRESSURE: {Mode.DISPLACED, Mode.OTHER},
    },
)
CONFIG_MAP = Link(_along(relations.CONFIG_MAP), "reads", explains={Mode.REMOVED: {Mode.NO_VOLUME, Mode.CANNOT_START}})

LINKS = (
    NODE,
    # A node without its network or its disk can make a pod fail in almost any way, but its pods need not notice.
    Link(
        _impaired_node,
        "has pods on",
        explains={Mode.NODE_IMPAIRED: _ON_A_DEAD_NODE | effects.CLIENT_FAILS | {Mode.NO_IMAGE}},
        reach=OF_A_CLIENT,
        is_needed=False,
    ),
    Link(_along(relations.CLAIM), "needs", explains=dict.fromkeys(_CLAIM_FAILS, _WITHOUT_ITS_VOLUME)),
    Link(
        _along(relations.VOLUME),
        "uses",
        explains=dict.fromkeys((Mode.VOLUME_FAILED, Mode.REMOVED), frozenset({Mode.UNBOUND, Mode.VOLUME_FAILED})),
        through_healthy=True,
    ),
    Link(_along(relations.STORAGE_CLASS), "asks for", explains={Mode.REMOVED: {Mode.UNBOUND}}),
    Link(
        _along(relations.BACKEND),
        "sends traffic to",
        explains={Mode.REMOVED: {Mode.MISSING_DEPENDENCY, Mode.NOT_READY}, Mode.NO_ENDPOINTS: {Mode.OTHER}},
    ),
    Link(
        _along(relations.SERVED_BY),
        "is served by",
        explains=dict.fromkeys(_SERVICE_FAILS, frozenset({Mode.NOT_ANSWERING})),
        through_healthy=True,
    ),
    Link(
        _along(relations.SCALES),
        "scales",
        # Pods that do not run have no metrics.
        explains=dict.fromkeys((*effects.WORKLOAD_FAILS, Mode.REMOVED), frozenset({Mode.CANNOT_SCALE})),
        needs_outage=True,
    ),
    Link(
        _called_services,
        "calls",
        explains=dict.fromkeys(_SERVICE_FAILS, effects.CLIENT_FAILS)
        | {Mode.REMOVED: effects.CLIENT_FAILS | {Mode.MISSING_DEPENDENCY}},
        reach=OF_A_CLIENT,
        is_needed=False,
    ),
    Link(
        _services_that_it_fails_with,
        "has failed and recovered several times with",
        explains=dict.fromkeys(_SERVICE_FAILS, effects.CLIENT_FAILS),
        reach=_OF_A_PROBABLE_CLIENT,
        tie=Tie.CONVENTION,
        is_needed=False,
    ),
    CONFIG_MAP,
)
