"""Works out the rows of the table of changes, from an object's state before and after."""

from collections.abc import Iterator

from detector.engine.cluster import planned_maintenance
from detector.engine.cluster.change_log import ChangeRow, ChangeType
from detector.engine.cluster.model import Cluster
from detector.engine.keys import Key
from detector.observations.facts import ClusterVersion, Deployment, Node, State, StatefulSet

# Controllers make, change and remove these all day. What a person did shows on their owners.
_MADE_BY_CONTROLLERS = frozenset(
    {"Pod", "ReplicaSet", "ControllerRevision", "Job", "EndpointSlice", "Endpoints", "Lease", "VolumeAttachment"}
    | {"CertificateSigningRequest", "LogTail", "APIServerHealth"}
)


def changes_in(cluster: Cluster, key: Key, before: State | None, after: State, deleted: bool) -> list[ChangeRow]:
    if after.kind in _MADE_BY_CONTROLLERS or before is None:
        return []
    owner = cluster.owner(key) or ""
    if deleted:
        planned = isinstance(after, Node) and _was_meant_to_go(cluster, after)
        return [ChangeRow(cluster.now, key, ChangeType.DELETED, created=after.created, owner=owner, planned=planned)]
    return [
        ChangeRow(cluster.now, key, type, field, old, new, "", after.created, owner)
        for type, field, old, new in _differences(before, after)
    ]


def _was_meant_to_go(cluster: Cluster, node: Node) -> bool:
    return planned_maintenance.is_leaving(cluster, node) or planned_maintenance.is_spot(node)


def _differences(before: State, after: State) -> Iterator[tuple[ChangeType, str, str, str]]:
    if isinstance(before, Deployment | StatefulSet) and isinstance(after, Deployment | StatefulSet):
        if before.desired != after.desired:
            yield ChangeType.SCALED, "replicas", str(before.desired), str(after.desired)
    elif isinstance(before, Node) and isinstance(after, Node):
        if after.cordoned and not before.cordoned:
            yield ChangeType.CORDONED, "", "", ""
        if before.version and before.version != after.version:
            yield ChangeType.UPGRADED, "kubelet", before.version, after.version
    elif isinstance(before, ClusterVersion) and isinstance(after, ClusterVersion) and before.desired != after.desired:
        yield ChangeType.UPGRADED, "version", before.desired, after.desired
