"""Checkpoints as a journal: for each cluster a whole copy of its state, then what has changed since.

Keys are `head` and `NUMBER/CLUSTER`. A cluster's pages, joined in order, are its engine's chunks, each with its length
in front. When the changes outweigh the copy, a new copy replaces them all, so writing costs what has changed and
restoring costs what there is. Alerts wait for checkpoints, so a large copy is spread over many of them, among the
changes. The pages before it are dropped once it is complete.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple, Protocol

import msgspec

from detector.checkpoints.store import Entry, Store
from detector.engine.base.tables import UnreadableState

JOURNAL_VERSION = 2  # in 1 every cluster's pages began at 0, which is the default of `first`
_HEAD = "head"
_LENGTH_BYTES = 4
_CHANGES_ALWAYS_ALLOWED = 256 * 1024  # bytes, however small the copy: a restore reads this much in no time
_MOST_PAGES_OF_CHANGES = 2000  # each checkpoint adds one, however little it holds
_PART_OF_A_COPY = 2 << 20  # bytes, which take some tens of milliseconds to encode and write


class Checkpointed(Protocol):
    def checkpoint(self, *, whole: bool) -> Iterable[bytes]: ...

    def copy(self) -> Iterator[list[bytes]]: ...


class StreamPosition(NamedTuple):
    """How far the stream has been read."""

    offset: int | None = None  # of the next record
    timestamp: int | None = None  # Kafka's, of the record before it. A topic that is created anew has another there


class ClusterPages(msgspec.Struct):
    """The numbers and size of one cluster's stored pages."""

    pages: int = 0  # the number of the next one
    copy_bytes: int = 0
    total_bytes: int = 0
    copy_pages: int = 0  # the number of the first one after the copy
    first: int = 0

    @property
    def is_due_for_a_copy(self) -> bool:
        if not self.pages:
            return True
        if self.pages - self.copy_pages > _MOST_PAGES_OF_CHANGES:
            return True
        return self.total_bytes - self.copy_bytes > max(self.copy_bytes, _CHANGES_ALWAYS_ALLOWED)

    @property
    def is_overdue_for_a_copy(self) -> bool:
        """Whether a copy cannot wait, as when restarts keep interrupting it: each attempt adds to what is stored."""
        return self.total_bytes > 3 * self.copy_bytes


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
    for page in range(volume.first, volume.pages):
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


@dataclass
class _SpreadCopy:
    """A copy that is under way."""

    pieces: Iterator[list[bytes]]
    replaces: ClusterPages  # what was stored when it began
    size: int = 0
    is_complete: bool = False

    def next_part(self, size: int) -> Iterator[bytes]:
        """Yields chunks of about that many bytes. A piece is never left for later, when it would be out of date."""
        enough = self.size + size
        for piece in self.pieces:
            yield from piece
            self.size += sum(map(len, piece))
            if self.size >= enough:
                return
        self.is_complete = True


class Journal:
    def __init__(
        self,
        store: Store,
        head: Head,
        wrote: Callable[[int], object] = lambda size: None,
        part_bytes: int = _PART_OF_A_COPY,
    ) -> None:
        self._store = store
        self.head = head
        self._wrote = wrote
        self._part_bytes = part_bytes
        # The clusters whose stored pages cannot be relied on, and the number up to which each may have some.
        self._in_doubt: dict[str, int] = {}
        self._copies: dict[str, _SpreadCopy] = {}

    @property
    def unfinished(self) -> Iterable[str]:
        """Returns the clusters that the next `save` must be given, changed or not."""
        return self._in_doubt.keys() | self._copies.keys()

    @property
    def is_copying(self) -> bool:
        return bool(self._copies)

    def doubt_everything(self) -> None:
        """Makes the next `save` write a whole copy of every cluster."""
        for cluster in self.head.volumes:
            self.replace(cluster)

    def replace(self, cluster: str) -> None:
        """Makes the next `save` write a whole copy of this cluster."""
        self._copies.pop(cluster, None)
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
            whole = self._needs_a_copy_at_once(cluster, before)
            self._doubt(cluster, before.pages)  # until the commit has succeeded
            start = ClusterPages(pages=before.first, first=before.first) if whole else msgspec.structs.replace(before)
            volume = head.volumes[cluster] = start
            if whole:
                yield from self._whole_copy(cluster, state, volume)
            elif before.is_due_for_a_copy or cluster in self._copies:
                yield from self._changes_and_part_of_a_copy(cluster, state, volume)
            else:
                yield from self._appended(cluster, state.checkpoint(whole=False), volume)
        yield _HEAD, msgspec.json.encode(head)

    def _needs_a_copy_at_once(self, cluster: str, volume: ClusterPages) -> bool:
        if cluster in self._in_doubt:
            return True
        if cluster in self._copies or not volume.is_due_for_a_copy:
            return False
        return volume.total_bytes <= self._part_bytes or volume.is_overdue_for_a_copy

    def _whole_copy(self, cluster: str, state: Checkpointed, volume: ClusterPages) -> Iterator[Entry]:
        yield from self._appended(cluster, state.checkpoint(whole=True), volume)
        volume.copy_bytes, volume.copy_pages = volume.total_bytes, volume.pages
        yield from _deleted(cluster, range(volume.pages, self._in_doubt[cluster]))

    def _changes_and_part_of_a_copy(self, cluster: str, state: Checkpointed, volume: ClusterPages) -> Iterator[Entry]:
        if cluster not in self._copies:
            self._copies[cluster] = _SpreadCopy(state.copy(), replaces=msgspec.structs.replace(volume))
        copy = self._copies[cluster]
        chunks = chain(state.checkpoint(whole=False), copy.next_part(self._part_bytes))
        yield from self._appended(cluster, chunks, volume)
        if copy.is_complete:
            del self._copies[cluster]
            yield from _deleted(cluster, range(volume.first, copy.replaces.pages))
            volume.first = copy.replaces.pages
            volume.total_bytes -= copy.replaces.total_bytes
            volume.copy_bytes, volume.copy_pages = copy.size, volume.pages

    def _appended(self, cluster: str, chunks: Iterable[bytes], volume: ClusterPages) -> Iterator[Entry]:
        for page in _pages(chunks, self._store.page_bytes):
            self._doubt(cluster, volume.pages + 1)
            yield _key(cluster, volume.pages), page
            volume.pages += 1
            volume.total_bytes += len(page)
            self._wrote(len(page))


def _deleted(cluster: str, pages: range) -> Iterator[Entry]:
    return ((_key(cluster, page), None) for page in pages)


def _pages(chunks: Iterable[bytes], size: int) -> Iterator[bytes]:
    pending = bytearray()
    for chunk in chunks:
        pending += len(chunk).to_bytes(_LENGTH_BYTES) + chunk
        while len(pending) >= size:
            yield bytes(pending[:size])
            del pending[:size]
    if pending:
        yield bytes(pending)
