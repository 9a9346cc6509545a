"""An upgrade restarts and removes parts of the system on purpose."""

from detector.engine.cluster import planned_maintenance
from detector.engine.cluster.change_log import ChangeType
from detector.engine.cluster.model import Cluster


def has_upgraded(cluster: Cluster, since: float) -> bool:
    """Whether an upgrade is under way, or the API server or a kubelet has changed its version since then."""
    return planned_maintenance.is_upgrading(cluster) or bool(cluster.changes_of_type(ChangeType.UPGRADED, since))
