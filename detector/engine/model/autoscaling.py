"""Workloads that something else puts to sleep, and wakes on demand."""

from detector.engine.base.keys import Key
from detector.engine.model.cluster import Cluster
from detector.engine.model.relations import SCALES
from detector.observations.facts import HorizontalPodAutoscaler


def may_scale_to_zero(cluster: Cluster, workload: Key) -> bool:
    """Whether an autoscaler may scale the workload to zero.

    A plain HorizontalPodAutoscaler never does. One that has an owner, such as KEDA, shows what does.
    """
    autoscalers = cluster.sources(HorizontalPodAutoscaler, SCALES, workload)
    return any(autoscaler.minimum == 0 or autoscaler.owner is not None for autoscaler in autoscalers)
