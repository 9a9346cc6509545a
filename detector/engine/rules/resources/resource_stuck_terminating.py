from detector.config.values import MINUTE
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Finding
from detector.engine.base.keys import node_key
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.model import planned_maintenance
from detector.engine.model.cluster import Cluster
from detector.engine.model.relations import NODE
from detector.engine.rules._mark_families import MarkFamily, read_marks, replace_marks
from detector.engine.rules.resources import _finalizers
from detector.observations.facts import CustomResource, Namespace, Node, Object, Pod

_BEHIND_A_NODE = ("Machine", "NodeClaim")


@rule(
    name="ResourceStuckTerminating",
    failure_mode=FailureMode.STUCK_TERMINATING,
    fires="an object other than a pod or a namespace is still there {after} after its deletion",
    quiet="a draining Node, NodeClaim or Machine, which is NodeDrainStuck's; pods inside their grace period",
    after=10 * MINUTE,
)
def check(context: RuleContext) -> Finding | None:
    state = context.state
    if state is None or state.deleting is None or isinstance(state, Pod | Namespace):
        return None
    if _is_draining(context, state):
        replace_marks(context, MarkFamily.DRAIN, {"began": state.deleting})
        return None
    since = state.deleting
    if drain := read_marks(context, MarkFamily.DRAIN):  # the rest of the clean-up could not begin before it ended
        since = drain.get("ended", context.now)
        replace_marks(context, MarkFamily.DRAIN, {"ended": since})
    pods = _finalizers.pods_awaited(context.cluster, context.key, state)
    grace = _finalizers.end_of_grace(pods)
    return Finding(
        "is stuck terminating",
        since,
        reason=_finalizers.held_by(state, pods),
        remark=f"Its finalizers are {', '.join(state.finalizers)}." if len(state.finalizers) > 1 else "",
        not_before=grace and grace + _finalizers.CLEAN_UP,
        subject=context.key,
    )


def _is_draining(context: RuleContext, state: Object) -> bool:
    if isinstance(state, Node):
        return _has_pods_to_drain(context.cluster, state)
    if not isinstance(state, CustomResource) or state.of not in _BEHIND_A_NODE:
        return False
    if deleting := state.when("Deleting"):  # Cluster API
        return deleting.reason == "DrainingNode"
    if drained := state.condition("Drained") or state.condition("DrainingSucceeded"):
        return drained.status != "True"
    return context.shared(_may_any_node_be_draining)


def _has_pods_to_drain(cluster: Cluster, node: Node) -> bool:
    """Whether the node may still have pods to drain. An input with no pods cannot show that the drain is over."""
    if not cluster.can_see(Pod) and not cluster.graph.namespaces.of(Pod.kind):
        return True
    for pod in cluster.sources(Pod, NODE, node_key(node.name)):
        stays = pod.manifest_hash or (pod.owner and pod.owner.kind in ("DaemonSet", "Node"))
        if not stays and pod.phase not in ("Succeeded", "Failed"):
            return True
    return False


def _may_any_node_be_draining(cluster: Cluster) -> bool:
    nodes = cluster.all(Node)
    leaving = (node for node in nodes if planned_maintenance.is_leaving(cluster, node))
    return not nodes or any(_has_pods_to_drain(cluster, node) for node in leaving)
