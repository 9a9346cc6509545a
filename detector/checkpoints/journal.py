"""Checkpoints as a journal: for each cluster a whole copy of its state, then what has changed since.

Keys are `head` and `NUMBER/CLUSTER`. A cluster's pages, joined in order, are its engine's chunks, each with its length
in front. When the changes outweigh the copy, a new copy replaces them all, so writing costs what has changed and
restoring costs what there is.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple, Protocol

import msgspec

from detector.checkpoints.store import Entry, Store
from detector.engine.base.tables import UnreadableState

JOURNAL_VERSION = 1
_HEAD = "head"
_LENGTH_BYTES = 4
_CHANGES_ALWAYS_ALLOWED = 256 * 1024  # bytes, however small the copy: a restore reads this much in no time
_MOST_PAGES_OF_CHANGES = 2000  # each checkpoint adds one, however little it holds


class Checkpointed(Protocol):
    def checkpoint(self, *, whole: bool) -> Iterable[bytes]: ...


class StreamPosition(NamedTuple):
    """How far the stream has been read."""

    offset: int | None = None  # of the next record
    timestamp: int | None = None  # Kafka's, of the record before it. A topic that is created anew has another there


class ClusterPages(msgspec.Struct):
    """The number and size of one cluster's stored pages."""

    pages: int = 0
    copy_bytes: int = 0
    total_bytes: int = 0
    copy_pages: int = 0

    @property
    def is_due_for_a_copy(self) -> bool:
        if not self.pages:
            return True
        if self.pages - self.copy_pages > _MOST_PAGES_OF_CHANGES:
            return True
        return self.total_bytes - self.copy_bytes > max(self.copy_bytes, _CHANGES_ALWAYS_ALLOWED)


class Head(msgspec.Struct):
    version: int = JOURNAL_VERSION
    source: str = ""  # what the offset counts in
    offset: int | None = None
    timestamp: int | None = None
    saved: float = 0.0  # by the wall clock
    volumes: dict[str, ClusterPages] = {}

    @property
    def position(self) -> StreamPosition:
        return StreamPosition(self.offset, self.timestamp)


def _key(cluster: str, page: int) -> str:
    return f"{page:06d}/{cluster}"


def _cluster_of(key: str) -> str:
    return key.partition("/")[2]


def clusters_in(keys: Iterable[str]) -> set[str]:
    return {_cluster_of(key) for key in keys if key != _HEAD}


def read_head(entries: Mapping[str, bytes]) -> Head:
    if not entries:
        return Head()
    if _HEAD not in entries:
        raise UnreadableState("the checkpoint has lost its head")
    try:
        head = msgspec.json.decode(entries[_HEAD], type=Head)
    except ValueError as error:
        raise UnreadableState(f"the checkpoint's head is damaged: {error}") from None
    if head.version > JOURNAL_VERSION:
        raise UnreadableState(f"checkpoint version {head.version} is newer than this release reads ({JOURNAL_VERSION})")
    return head


def take_chunks(entries: dict[str, bytes], cluster: str, volume: ClusterPages) -> Iterator[bytes]:
    """Yields a cluster's chunks, removing its pages from `entries`, so that a large state is never in memory twice."""
    pending = bytearray()
    for page in range(volume.pages):
        content = entries.pop(_key(cluster, page), None)
        if content is None:
            raise UnreadableState(f"page {page} of {volume.pages} is missing: has retention deleted it?")
        pending += content
        while True:
            end = _LENGTH_BYTES + int.from_bytes(pending[:_LENGTH_BYTES])
            if len(pending) < end:
                break
            yield bytes(pending[_LENGTH_BYTES:end])
            del pending[:end]
    if pending:
        raise UnreadableState("the last page is cut short")


def without(entries: Mapping[str, bytes], cluster: str | None) -> list[Entry]:
    """Returns the entries to commit to forget one cluster, or all. If the head is unreadable, everything goes."""
    everything: list[Entry] = [(key, None) for key in entries]
    if cluster is None:
        return everything
    try:
        head = read_head(entries)
    except UnreadableState:
        return everything
    head.volumes.pop(cluster, None)
    pages: list[Entry] = [(key, None) for key in entries if _cluster_of(key) == cluster]
    return [*pages, (_HEAD, msgspec.json.encode(head))]


class Journal:
    def __init__(self, store: Store, head: Head, wrote: Callable[[int], object] = lambda size: None) -> None:
        self._store = store
        self.head = head
        self._wrote = wrote
        # The clusters whose stored pages cannot be relied on, and how many pages each may have.
        self._in_doubt: dict[str, int] = {}

    @property
    def in_doubt(self) -> Iterable[str]:
        """Returns the clusters that the next `save` must be given, changed or not."""
        return self._in_doubt.keys()

    def doubt_everything(self) -> None:
        """Makes the next `save` write a whole copy of every cluster."""
        for cluster in self.head.volumes:
            self.replace(cluster)

    def replace(self, cluster: str) -> None:
        """Makes the next `save` write a whole copy of this cluster."""
        self._doubt(cluster, self.head.volumes.get(cluster, ClusterPages()).pages)

    def _doubt(self, cluster: str, pages: int) -> None:
        self._in_doubt[cluster] = max(self._in_doubt.get(cluster, 0), pages)

    async def save(self, position: StreamPosition, changed: Mapping[str, Checkpointed]) -> None:
        head = Head(JOURNAL_VERSION, self.head.source, *position, time.time(), dict(self.head.volumes))
        try:
            await self._store.commit(self._entries(head, changed))
        except BaseException:
            self.doubt_everything()  # the cause may be that the store has lost what it had
            raise
        self.head = head
        self._in_doubt = {}

    def _entries(self, head: Head, changed: Mapping[str, Checkpointed]) -> Iterator[Entry]:
        for cluster, state in changed.items():
            before = head.volumes.get(cluster, ClusterPages())
            whole = before.is_due_for_a_copy or cluster in self._in_doubt
            self._doubt(cluster, before.pages)  # until the commit has succeeded
            volume = head.volumes[cluster] = ClusterPages() if whole else msgspec.structs.replace(before)
            for page in _pages(state.checkpoint(whole=whole), self._store.page_bytes):
                self._doubt(cluster, volume.pages + 1)
                yield _key(cluster, volume.pages), page
                volume.pages += 1
                volume.total_bytes += len(page)
                self._wrote(len(page))
            if whole:
                volume.copy_bytes, volume.copy_pages = volume.total_bytes, volume.pages
                for stale in range(volume.pages, self._in_doubt[cluster]):
                    yield _key(cluster, stale), None
        yield _HEAD, msgspec.json.encode(head)


def _pages(chunks: Iterable[bytes], size: int) -> Iterator[bytes]:
    pending = bytearray()
    for chunk in chunks:
        pending += len(chunk).to_bytes(_LENGTH_BYTES) + chunk
        while len(pending) >= size:
            yield bytes(pending[:size])
            del pending[:size]
    if pending:
        yield bytes(pending)
