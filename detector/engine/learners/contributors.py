"""Who is behind a learned finding."""

from collections import Counter

from detector.engine.cluster.model import Cluster
from detector.engine.evaluation.findings import Suspect
from detector.engine.keys import node_key, title


def by_owner(cluster: Cluster, objects: Counter[str]) -> list[tuple[str, int]]:
    owners: Counter[str] = Counter()
    for key, count in sorted(objects.items()):
        owners[cluster.top_owner(key)] += count
    return owners.most_common()


def name_contributors(cluster: Cluster, objects: Counter[str]) -> str:
    shares = (f"{title(owner)} ({count / objects.total():.0%})" for owner, count in by_owner(cluster, objects)[:3])
    return f"Most are about {', '.join(shares)}."


def suspects_among(cluster: Cluster, subject: str, objects: Counter[str], nodes: Counter[str]) -> tuple[Suspect, ...]:
    """Whatever accounts for a good part of it. A rule's alert on one of these explains the finding."""
    keys = [owner for owner, count in by_owner(cluster, objects) if 4 * count >= objects.total()]
    keys += [node_key(node) for node, count in nodes.most_common(2) if node and 2 * count >= nodes.total()]
    return tuple(Suspect(key, "has its events from") for key in dict.fromkeys(keys) if key != subject)
