"""The node pool that should have given a pod its node, from what autoscalers say and from the labels of nodes."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from detector.engine.base import words
from detector.engine.base.findings import Suspect
from detector.engine.base.keys import Key, key_of, kind_of, node_key, title
from detector.engine.evaluation.rule import RuleContext
from detector.engine.model.cluster import Cluster
from detector.engine.model.signal_names import SignalName
from detector.engine.rules._mark_families import MarkFamily, read_marks, replace_marks
from detector.engine.rules.pods import _pods
from detector.observations.facts import Node, Pod, Requirement
from detector.observations.facts.nodes import NODE_GROUP_LABELS

_NODE_POOL, _PROVISIONER, _NODE_CLAIM = "NodePool.karpenter.sh", "Provisioner.karpenter.sh", "NodeClaim.karpenter.sh"
# The labels whose value is the name of an object. Any other group exists only in its cloud.
_KINDS_BY_LABEL = {"karpenter.sh/nodepool": _NODE_POOL, "karpenter.sh/provisioner-name": _PROVISIONER}
_ENOUGH_NODES = 20  # to tell whether a workload keeps to one pool

_NOMINATED = re.compile(r"\bnodeclaim/([\w.-]+)")
_AT_LIMIT = re.compile(r'exceed limits for (nodepool|provisioner)(?:: "| \(NodePool=)([\w.-]+)')
_NO_MACHINE = SignalName.WARNING.of("NoCompatibleInstanceTypes")  # on the pool
# The cluster autoscaler counts its groups by why each will not do, and names none.
_COUNTED_REASON = re.compile(r"(?:: |, )\d+ ")
_GROUP_IS_STUCK = re.compile(r"max node group size reached|in backoff after failed scale-up")
_GROUP_IS_FOR_OTHERS = re.compile(r"node\(s\) (?:didn't match (?:Pod's )?node |had (?:untolerated )?taint)")
_SCALE_UP_FAILED = "FailedScaleUp"


class Pools(NamedTuple):
    suspects: tuple[Suspect, ...]
    remark: str  # what the autoscaler says, if it will add no node


def pools_of(context: RuleContext) -> Pools:
    """Returns the pools and the promised nodes that a pod without a node waits for."""
    promise, refusal = context.object.signal(SignalName.SCALING_UP), context.object.signal(SignalName.NO_SCALE_UP)
    if refusal and promise and promise.last > refusal.last:
        refusal = None
    suspects = list(_promised(context.cluster, promise.message)) if promise and not refusal else []
    message = refusal.message if refusal else ""
    own = _own_pool(context) or _only_pool_in(message)
    if own is None:
        # A pool's limit is checked before its taints, so one that is full may never have been meant for this pod.
        suspects += [Suspect(pool, "may need a node from") for pool in _at_limit(message)]
        obstacle = ""
    else:
        obstacle = _obstacle(context, own, message, refusal.reason if refusal else "")
        suspects.append(Suspect(own, "needs a node from", "always" if obstacle else "failing"))
    if own and obstacle:
        remark = f"The autoscaler says of {title(own)}: {obstacle}"
    else:
        remark = f"The autoscaler says: {message}" if message else ""
    return Pools(tuple(suspects), words.sentence(words.brief(remark)) if remark else "")


def _promised(cluster: Cluster, message: str) -> Iterator[Suspect]:
    if match := _NOMINATED.search(message):
        claim = key_of(_NODE_CLAIM, "", match[1])
        yield Suspect(claim, "waits for the node of")
        if cluster.get(claim) and (pool := cluster.owner(claim)):
            yield Suspect(pool, "needs a node from")


def _at_limit(message: str) -> list[Key]:
    named = _AT_LIMIT.findall(message)
    return [key_of(_NODE_POOL if kind == "nodepool" else _PROVISIONER, "", name) for kind, name in named]


def _only_pool_in(message: str) -> Key | None:
    """Returns the pool that is at its limit, if there is no other. The message has a clause for each."""
    return None if ";" in message else next(iter(_at_limit(message)), None)


def _obstacle(context: RuleContext, pool: Key, message: str, event_reason: str) -> str:
    """Returns the autoscaler's words for why this pool adds no node, if the pool is at fault and not the pod."""
    for clause in message.split("; "):
        if pool in _at_limit(clause):
            return clause
    known = context.cluster.get(pool)
    if no_machine := context.ongoing(known.signal(_NO_MACHINE) if known else None):
        context.again(no_machine.until)
        return no_machine.message
    if kind_of(pool) != "NodeGroup":
        return ""
    if event_reason == _SCALE_UP_FAILED:
        return message
    of_own = [reason for reason in _COUNTED_REASON.split(message)[1:] if not _GROUP_IS_FOR_OTHERS.match(reason)]
    return message if of_own and all(map(_GROUP_IS_STUCK.match, of_own)) else ""


def _own_pool(context: RuleContext) -> Key | None:
    """Returns the pool that the pod's selector names, or else the one that all its likely nodes are in."""
    template = _pods.template(context)
    selector = template.node_selector if template else {}
    if named := _pool_with(selector):
        return named
    if remembered := read_marks(context, MarkFamily.NODE_POOL):  # the nodes that showed it may be gone
        return min(remembered)
    # What is read here is not noted. Else each change of a node or a pod would run the rule on all that wait.
    with context.cluster.tracker.recording():
        pools = context.shared(_pools_selected, tuple(sorted(selector.items()))) if selector else set()
        pools = pools or context.shared(_pools_used, context.cluster.top_owner(context.key))
    if len(pools) != 1 or (pool := next(iter(pools))) is None:
        return None
    replace_marks(context, MarkFamily.NODE_POOL, {pool: context.now})
    return pool


def _pools_selected(cluster: Cluster, selector: tuple[tuple[str, str], ...]) -> set[Key | None]:
    nodes = cluster.selected(Node, "", [Requirement(label, "In", (value,)) for label, value in selector])
    return {_pool_with(node.labels or {}) for node in nodes}


def _pools_used(cluster: Cluster, workload: Key) -> set[Key | None]:
    """Returns the pools of the nodes that have the workload's pods, and of the last one that it lost a pod from."""
    nodes = list(islice((node_key(pod.node) for pod in cluster.owned(workload, Pod) if pod.node), _ENOUGH_NODES))
    known = cluster.get(workload)
    if known and (displaced := known.signal(SignalName.DISPLACED)):
        nodes.append(displaced.related)
    return set(_pools_of_nodes(cluster, nodes))


def _pools_of_nodes(cluster: Cluster, nodes: Iterable[Key]) -> Iterator[Key | None]:
    for known in map(cluster.get, nodes):
        if known and known.state:
            yield _pool_with(known.state.labels or {})


def _pool_with(labels: Mapping[str, str]) -> Key | None:
    label = next((label for label in NODE_GROUP_LABELS if label in labels), None)
    return key_of(_KINDS_BY_LABEL.get(label, "NodeGroup"), "", labels[label]) if label else None
