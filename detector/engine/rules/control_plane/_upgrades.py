"""An upgrade restarts and removes parts of the system on purpose."""

from detector.engine.base.keys import kind_of, name_of
from detector.engine.model.change_log import ChangeType
from detector.engine.model.cluster import Cluster


def was_upgrading(cluster: Cluster, start: float, end: float) -> bool:
    """Whether the API server changed its version between these times, or OpenShift was being upgraded."""
    version = cluster.version
    for release in version.history[:-1] if version else ():  # the oldest is the install
        if (release.started or 0.0) <= end and (release.finished or cluster.now) >= start:
            return True
    return any(
        row.key == cluster.key and row.time <= end for row in cluster.changes_of_type(ChangeType.UPGRADED, start)
    )


def was_control_plane_patched(cluster: Cluster, start: float, end: float) -> bool:
    """Whether one of its nodes took a new kubelet, kernel or runtime. Other nodes do so daily in a large cluster."""
    rows = [row for row in cluster.changes_of_type(ChangeType.UPGRADED, start) if row.time <= end]
    return any(kind_of(row.key) == "Node" and cluster.is_control_plane(name_of(row.key)) for row in rows)
