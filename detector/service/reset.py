"""`detector state reset`: forgets what is stored about one cluster, or all."""

import functools
from pathlib import Path

from detector.checkpoints import journal
from detector.checkpoints.sqlite import FILE_NAME, InUse, delete_store, open_store
from detector.checkpoints.store import Store, StoreFailed
from detector.config.kafka import KafkaSettings
from detector.engine.base.tables import UnreadableState
from detector.errors import DetectorError
from detector.service.stores import change_partition


async def reset_topic(settings: KafkaSettings, cluster: str | None) -> set[str]:
    """Deletes one cluster's state, or all, from the state topic. Returns the clusters that were forgotten."""
    from detector.transport.topics import ensure_state_topic, partition_of

    batch_bytes = await ensure_state_topic(settings)
    forgotten: set[str] = set()
    for number in [partition_of(cluster, settings)] if cluster else range(settings.partitions):
        forgotten |= await change_partition(settings, number, batch_bytes, functools.partial(_forget, cluster))
    return forgotten


async def reset_directory(directory: Path, cluster: str | None) -> set[str]:
    """Deletes one cluster's state, or all, and returns the clusters that were forgotten. A damaged file goes whole."""
    if not (directory / FILE_NAME).exists():
        raise DetectorError(f"there is no state in {directory}")
    if cluster is None:
        forgotten = await _clusters_in(directory)
        delete_store(directory)
        return forgotten
    try:
        with open_store(directory) as store:
            return await _forget(cluster, store)
    except (UnreadableState, StoreFailed):
        delete_store(directory)
        return {"every cluster"}


async def _clusters_in(directory: Path) -> set[str]:
    try:
        with open_store(directory) as store:
            return journal.clusters_in(await store.load())
    except InUse:
        raise
    except (UnreadableState, DetectorError):
        return {"every cluster"}


async def _forget(cluster: str | None, store: Store) -> set[str]:
    entries = await store.load()
    if cluster and cluster not in journal.clusters_in(entries):
        raise DetectorError(f"nothing is stored about cluster {cluster}")
    changes = journal.without(entries, cluster)
    if changes:
        await store.commit(changes)
    return journal.clusters_in(key for key, value in changes if value is None)
