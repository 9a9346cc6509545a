"""Kubernetes objects to facts. Each shape names only the fields that detection needs; the decoder skips the rest."""

from detector.observations.kubernetes.events import EventShape
from detector.observations.kubernetes.namespaces import NamespaceShape
from detector.observations.kubernetes.nodes import NodeShape
from detector.observations.kubernetes.openshift import OperatorShape, PoolShape, VersionShape
from detector.observations.kubernetes.pods import BudgetShape, PodShape
from detector.observations.kubernetes.workloads import (
    DaemonSetShape,
    DeploymentShape,
    JobShape,
    ReplicaSetShape,
    RevisionShape,
    StatefulSetShape,
)

# Tagged by `kind`. A single shape also decodes the items of a list, which have none.
AnyShape = (
    EventShape
    | PodShape
    | NodeShape
    | NamespaceShape
    | BudgetShape
    | DeploymentShape
    | ReplicaSetShape
    | StatefulSetShape
    | DaemonSetShape
    | JobShape
    | RevisionShape
    | OperatorShape
    | VersionShape
    | PoolShape
)

SHAPES: dict[str, type[AnyShape]] = {shape.__struct_config__.tag: shape for shape in AnyShape.__args__}
