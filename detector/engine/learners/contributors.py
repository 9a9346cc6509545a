"""Who is behind a learned finding."""

from collections import Counter

from detector.engine.base.findings import Suspect
from detector.engine.base.keys import node_key, title
from detector.engine.model.cluster import Cluster

_NAMED = 3
_GOOD_PART = 1 / 4  # of the events, for an owner to be a suspect
_MOST = 1 / 2


def by_owner(cluster: Cluster, objects: Counter[str]) -> list[tuple[str, int]]:
    """Returns the counts of the objects' top owners, the largest first."""
    owners: Counter[str] = Counter()
    for key, count in sorted(objects.items()):
        owners[cluster.top_owner(key)] += count
    return owners.most_common()


def main_owner(owners: list[tuple[str, int]]) -> str | None:
    """Returns the owner that accounts for most of the events, if there is one."""
    if owners and owners[0][1] > _MOST * sum(count for _, count in owners):
        return owners[0][0]
    return None


def name_contributors(owners: list[tuple[str, int]], total: int) -> str:
    """Returns a sentence that names the owners with the most events.

    `total` is the number of events, of which `owners` may account for fewer.
    """
    if not owners:
        return ""
    named = owners[:_NAMED]
    if sum(count for _, count in named) > _MOST * total:
        return f"Most are about {', '.join(f'{title(owner)} ({_share(count, total)})' for owner, count in named)}."
    owner, count = owners[0]
    return f"They are spread widely: none has more than {title(owner)} ({_share(count, total)})."


def _share(count: int, total: int) -> str:
    percent = 100 * count / total
    return f"{percent:.0f}%" if percent >= 1 else f"{percent:.2g}%"


def suspects_among(
    subject: str, owners: list[tuple[str, int]], nodes: Counter[str], link: str = "has its events from"
) -> tuple[Suspect, ...]:
    """Returns the owners and nodes that account for a good part of a finding. A rule's alert on one explains it."""
    total = sum(count for _, count in owners)
    keys = [owner for owner, count in owners if count >= _GOOD_PART * total]
    keys += [node_key(node) for node, count in sorted(nodes.items()) if node and count >= _MOST * nodes.total()]
    return tuple(Suspect(key, link) for key in dict.fromkeys(keys) if key != subject)
