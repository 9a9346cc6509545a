"""Says which objects an announcement of planned work covers."""

from collections.abc import Iterable

from detector.engine.base.keys import Key, namespace_key, namespace_of
from detector.engine.model.change_log import ChangeType
from detector.engine.model.cluster import Cluster
from detector.engine.model.planned_work import Work


def holders(cluster: Cluster, key: Key) -> list[Key]:
    """Returns the objects whose annotation would cover this one: itself, its owners and its namespace."""
    lineage = cluster.lineage(key)
    last_change = cluster.change_log.of(lineage[-1])[-1:]
    former_owners = [row.owner for row in last_change if row.type == ChangeType.DELETED and row.owner]
    return [*lineage, *former_owners, namespace_key(namespace_of(key))]


def work_on(cluster: Cluster, key: Key) -> Work | None:
    """Returns the work in force that covers the object. Of several, it is the one that ends last."""
    works = filter(None, map(cluster.planned_work.in_force, holders(cluster, key)))
    return max(works, key=lambda work: work.ends, default=None)


def work_on_all(cluster: Cluster, keys: Iterable[Key]) -> Work | None:
    """Returns the work that ends first, if each of these objects is covered by some."""
    works = []
    for key in keys:
        if (work := work_on(cluster, key)) is None:
            return None
        works.append(work)
    return min(works, key=lambda work: work.ends, default=None)
