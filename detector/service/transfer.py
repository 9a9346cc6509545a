"""`detector state export` and `import`: a cluster's state from one store to another.

Alerts keep their labels, so Alertmanager knows them again and pages nobody twice. The place in the stream stays behind.
"""

import functools
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal

from detector.checkpoints import journal
from detector.checkpoints.export import ExportedCluster
from detector.checkpoints.sqlite import open_store
from detector.checkpoints.store import Store
from detector.config.kafka import KafkaSettings
from detector.config.settings import Settings
from detector.delivery.notices import LIFETIME
from detector.engine.base.tables import UnreadableState
from detector.engine.engine import Engine
from detector.errors import DetectorError
from detector.service.cluster_runner import as_imported
from detector.service.stores import change_partition, cluster_source, topic_source

Clusters = dict[str, ExportedCluster]
IfPresent = Literal["refuse", "replace", "keep"]


async def export_directory(directory: Path) -> Clusters:
    with open_store(directory) as store:
        return await _read(store)


async def export_topic(settings: KafkaSettings, cluster: str) -> Clusters:
    """Reads the state of the named cluster, or of all. It takes no claim, so the consumers go on undisturbed."""
    from detector.checkpoints.kafka import KafkaStore

    clusters: Clusters = {}
    for number in await _partitions_of(settings):
        clusters |= await _read(KafkaStore(settings, number, batch_bytes=0), cluster)
    return clusters


async def _partitions_of(settings: KafkaSettings) -> range:
    from aiokafka import AIOKafkaConsumer

    from detector.transport.kafka import connected
    from detector.transport.topics import count_partitions

    async with connected(AIOKafkaConsumer, settings) as consumer:
        return range(await count_partitions(consumer, settings.state_topic))


async def _read(store: Store, cluster: str = "") -> Clusters:
    entries = await store.load()
    if cluster and cluster not in journal.clusters_in(entries):
        return {}
    head = journal.read_head(entries)
    return {
        name: ExportedCluster(head.saved, list(journal.take_chunks(entries, name, volume)))
        for name, volume in head.volumes.items()
        if name == cluster or not cluster
    }


def check_restorable(clusters: Clusters, settings: Settings) -> None:
    """Raises `UnreadableState` if a cluster cannot be restored: once imported, it would stop a whole partition."""
    for name, cluster in clusters.items():
        try:
            Engine(name, settings, cluster.chunks)
        except UnreadableState as error:
            raise UnreadableState(f"cluster {name}: {error}") from None


async def import_into_directory(directory: Path, clusters: Clusters, if_present: IfPresent) -> set[str]:
    """Stores one cluster's state in a state directory. Returns the clusters that were written."""
    if len(clusters) > 1:
        raise DetectorError(f"a state directory holds one cluster: give --cluster, one of {', '.join(clusters)}")
    (name,) = clusters
    with open_store(directory) as store:
        return await _write(clusters, cluster_source(name), if_present, store, into_a_topic=False)


async def import_into_topic(settings: KafkaSettings, clusters: Clusters, if_present: IfPresent) -> set[str]:
    from detector.checkpoints.kafka import KafkaStore
    from detector.transport.topics import ensure_state_topic, partition_of

    batch_bytes = await ensure_state_topic(settings)
    by_partition: dict[int, Clusters] = {}
    for name, cluster in clusters.items():
        by_partition.setdefault(partition_of(name, settings), {})[name] = cluster
    # A look first, without a claim: a refusal then leaves nothing half done, and a repeat disturbs no consumer.
    for number, wanted in by_partition.items():
        stored = journal.clusters_in(await KafkaStore(settings, number, batch_bytes).load())
        by_partition[number] = _to_write(wanted, stored, if_present)
    written: set[str] = set()
    for number, wanted in by_partition.items():
        if wanted:
            write = functools.partial(_write, wanted, topic_source(settings), if_present, into_a_topic=True)
            written |= await change_partition(settings, number, batch_bytes, write)
    return written


def _to_write(clusters: Clusters, stored: set[str], if_present: IfPresent) -> Clusters:
    if if_present == "replace":
        return clusters
    present = sorted(clusters.keys() & stored)
    if present and if_present == "refuse":
        raise DetectorError(
            f"there is state about {', '.join(present)} already: give --force to replace it, or --if-absent to keep it"
        )
    return {name: cluster for name, cluster in clusters.items() if name not in present}


async def _write(
    clusters: Clusters, source: str, if_present: IfPresent, store: Store, *, into_a_topic: bool
) -> set[str]:
    entries = await store.load()
    clusters = _to_write(clusters, journal.clusters_in(entries), if_present)
    if not clusters:
        return set()
    head = journal.read_head(entries)
    if head.source != source:
        if head.volumes:
            raise UnreadableState(f"the state there belongs to {head.source}, not to {source}")
        head = journal.Head(source=source)
    book = journal.Journal(store, head)
    copies = {name: _Copy(cluster, into_a_topic) for name, cluster in clusters.items()}
    for name in copies:
        book.replace(name)
    await book.save(head.position, copies)
    return set(clusters)


class _Copy:
    def __init__(self, cluster: ExportedCluster, into_a_topic: bool) -> None:
        have_expired = time.time() - cluster.saved > LIFETIME
        self._chunks = as_imported(cluster.chunks, into_a_topic=into_a_topic, alerts_have_expired=have_expired)

    def checkpoint(self, *, whole: bool) -> Iterable[bytes]:
        return self._chunks

    def copy(self) -> Iterator[list[bytes]]:
        yield self._chunks
