from detector.config.values import MINUTE
from detector.engine.base import words
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Finding
from detector.engine.base.keys import node_key
from detector.engine.evaluation.rule import RuleContext, state_rule
from detector.engine.model.change_log import ChangeType
from detector.engine.model.cluster import Cluster
from detector.engine.model.relations import REQUESTED_FOR
from detector.observations.facts import CertificateSigningRequest

_CONSEQUENCES = {
    "kubernetes.io/kube-apiserver-client-kubelet": "Without it the node cannot join, or cannot stay.",
    "kubernetes.io/kubelet-serving": "Without it, logs, exec and metrics fail for the node's pods.",
}


@state_rule(
    CertificateSigningRequest,
    name="NodeCertificatePending",
    failure_mode=FailureMode.NOT_ADMITTED,
    fires="a kubelet's request for a certificate has been neither approved nor denied for {after}; one alert for each "
    "node, however often it asks",
    quiet="an approved one; one that a later, approved request has made needless; a node that has been deleted since",
    after=10 * MINUTE,
)
def check(context: RuleContext, request: CertificateSigningRequest) -> Finding | None:
    if request.signer not in _CONSEQUENCES:
        return None
    if request.conditions or request.issued:
        return None
    if request.node and (request.created or 0.0) < context.shared(_needless_before, request.node, request.signer):
        return None
    whose = f"node {request.node}" if request.node else "a node"
    return Finding(
        "has not been approved",
        request.created,
        reason=f"{whose} asks for a certificate from {request.signer}",
        remark=_CONSEQUENCES[request.signer],
        next_step=words.kubectl("get", "certificatesigningrequests"),
        # A table does not say which node a bootstrapper asks for.
        subject=node_key(request.node) if request.node else context.cluster.key,
    )


def _needless_before(cluster: Cluster, node: str, signer: str) -> float:
    """Returns the time before which the node's requests no longer matter.

    A kubelet that waits asks anew every quarter of an hour, and an administrator may approve only the latest.
    """
    requests = cluster.sources(CertificateSigningRequest, REQUESTED_FOR, node_key(node))
    approved = [each.created or 0.0 for each in requests if each.signer == signer and each.when("Approved")]
    deleted = [row.time for row in cluster.changes(node_key(node)) if row.type == ChangeType.DELETED]
    return max((*approved, *deleted), default=0.0)
