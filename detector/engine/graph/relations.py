"""One row for each way in which an object names another."""

from detector.engine.graph.relation import Relation, Subset
from detector.engine.keys import Key, key_of, node_key, reference_key
from detector.observations.facts import Node, Object, Pod


def _owner(state: Object) -> tuple[Key, ...]:
    if state.owner is None or state.owner.kind == "Node":  # a static pod is its own workload
        return ()
    return (reference_key(state.owner, state.namespace),)


def _node(pod: Pod) -> tuple[Key, ...]:
    return (node_key(pod.node),) if pod.node else ()


def _claims(pod: Pod) -> list[Key]:
    return [key_of("PersistentVolumeClaim", pod.namespace, name) for name in pod.claims]


def _is_not_ready(node: Node) -> bool:
    return bool(node.conditions) and not node.when("Ready")


OWNER = Relation("owner", (Object,), _owner, "belongs to")
NODE = Relation("node", (Pod,), _node, "has pods on")
CLAIM = Relation("claim", (Pod,), _claims, "needs")

RELATIONS = (OWNER, NODE, CLAIM)

NOT_READY_NODES = Subset("not-ready", Node, _is_not_ready)

SUBSETS = (NOT_READY_NODES,)
