"""Nodes, and their requests for certificates."""

from detector.observations.facts.core import Conditioned, Plain

# The labels by which platforms name a node's group. The narrowest come first.
NODE_GROUP_LABELS = (
    "karpenter.sh/nodepool",
    "karpenter.sh/provisioner-name",
    "eks.amazonaws.com/nodegroup",
    "alpha.eksctl.io/nodegroup-name",
    "cloud.google.com/gke-nodepool",
    "kubernetes.azure.com/agentpool",
    "agentpool",
    "doks.digitalocean.com/node-pool",
    "lke.linode.com/pool-id",
    "k8s.scaleway.com/pool-name",
    "kops.k8s.io/instancegroup",
    "worker.gardener.cloud/pool",
    "hypershift.openshift.io/nodePool",
    "ibm-cloud.kubernetes.io/worker-pool-name",
)


class Taint(Plain):
    key: str
    effect: str = ""
    added: float | None = None
    value: str = ""


class Node(Conditioned):
    cordoned: bool = False
    taints: tuple[Taint, ...] = ()
    version: str = ""
    updating: bool = False  # OpenShift's machine-config daemon is at work on it
    update_error: str = ""
    kernel: str = ""
    os_image: str = ""
    runtime: str = ""
    allocatable: dict[str, str] = {}  # quantities, by resource
    cordoned_by: str = ""  # a field manager

    @property
    def node_group(self) -> str:
        labels = self.labels or {}
        return next((labels[label] for label in NODE_GROUP_LABELS if label in labels), "")


class CertificateSigningRequest(Conditioned):
    """A request for a certificate, which is pending while it has no condition.

    Who asked is left out, unless it was a node.
    """

    signer: str = ""
    node: str = ""
    issued: bool = False
