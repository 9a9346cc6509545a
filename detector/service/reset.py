"""`detector state reset`: forgets what is stored about one cluster, or all."""

import asyncio
from pathlib import Path

from detector.checkpoints import journal
from detector.checkpoints.sqlite import FILE_NAME, open_store
from detector.checkpoints.store import Fenced, Store
from detector.config.kafka import KafkaSettings
from detector.config.settings import Settings
from detector.engine.state.tables import UnreadableState
from detector.errors import DetectorError

_ATTEMPTS = 5


async def reset(settings: Settings, cluster: str | None) -> set[str]:
    """The clusters that were forgotten."""
    if settings.kafka.bootstrap_servers:
        from detector.transport.topics import ensure_topics, partition_of

        await ensure_topics(settings.kafka, state=True)
        numbers = [partition_of(cluster, settings.kafka)] if cluster else range(settings.kafka.partitions)
        return {name for number in numbers for name in await _reset_partition(settings.kafka, number, cluster)}
    directory = Path(settings.state_dir or "")
    if not (directory / FILE_NAME).exists():
        raise DetectorError(f"there is no state in {directory}")
    try:
        with open_store(directory) as store:
            return await _forget(store, cluster)
    except UnreadableState:
        for file in directory.glob(f"{FILE_NAME}*"):
            file.unlink()
        return {cluster or "every cluster"}


async def _reset_partition(settings: KafkaSettings, number: int, cluster: str | None) -> set[str]:
    """Fences the running consumer, which then restores what is left. It may fence us first, hence the attempts."""
    from detector.checkpoints.kafka import KafkaStore

    store = KafkaStore(settings, number)
    for _ in range(_ATTEMPTS):
        try:
            async with store.claimed():
                return await _forget(store, cluster)
        except Fenced:
            await asyncio.sleep(1)
    raise DetectorError(f"a consumer keeps taking partition {number} back: stop it, and try again")


async def _forget(store: Store, cluster: str | None) -> set[str]:
    entries = await store.load()
    stored = journal.clusters_in(entries)
    if cluster and cluster not in stored:
        raise DetectorError(f"nothing is stored about cluster {cluster}")
    changes = journal.without(entries, cluster)
    if changes:
        await store.commit(changes)
    return journal.clusters_in({key: b"" for key, value in changes if value is None})
