"""Checkpoints as a journal: for each cluster a whole copy of its state, then what has changed since.

Keys are `head` and `NUMBER/CLUSTER`. A cluster's pages, joined in order, are its engine's chunks, each with its length
in front. When the changes outweigh the copy, a new copy replaces them all, so writing costs what has changed and
restoring costs what there is.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Protocol

import msgspec

from detector.checkpoints.store import Entry, Store
from detector.engine.state.tables import UnreadableState

JOURNAL_VERSION = 1
PAGE_BYTES = 512 * 1024
_HEAD = "head"
_SMALL = 256 * 1024  # changes are allowed this much, however small the copy
_MOST_PAGES = 2000


class Checkpointed(Protocol):
    def checkpoint(self, *, whole: bool) -> Iterable[bytes]: ...


class Volume(msgspec.Struct):
    """One cluster's pages."""

    pages: int = 0
    copy_bytes: int = 0
    total_bytes: int = 0

    @property
    def is_due_for_a_copy(self) -> bool:
        grown = self.total_bytes - self.copy_bytes
        return not self.pages or self.pages > _MOST_PAGES or grown > max(self.copy_bytes, _SMALL)


class Head(msgspec.Struct):
    version: int = JOURNAL_VERSION
    source: str = ""  # what the offset counts in
    offset: int | None = None  # of the next record
    saved: float = 0.0  # by the wall clock
    volumes: dict[str, Volume] = {}


def _key(cluster: str, page: int) -> str:
    return f"{page:06d}/{cluster}"


def clusters_in(entries: Mapping[str, bytes]) -> set[str]:
    return {key.partition("/")[2] for key in entries if key != _HEAD}


def read_head(entries: Mapping[str, bytes]) -> Head:
    if _HEAD not in entries and entries:
        raise UnreadableState("the checkpoint has lost its head")
    try:
        head = msgspec.json.decode(entries.get(_HEAD, b"{}"), type=Head)
    except ValueError as error:
        raise UnreadableState(f"the checkpoint's head is damaged: {error}") from None
    if head.version > JOURNAL_VERSION:
        raise UnreadableState(f"checkpoint version {head.version} is newer than this release reads ({JOURNAL_VERSION})")
    return head


def take_chunks(entries: dict[str, bytes], cluster: str, volume: Volume) -> Iterator[bytes]:
    """Removes the pages from `entries` as it goes."""
    pending = bytearray()
    for page in range(volume.pages):
        if (content := entries.pop(_key(cluster, page), None)) is None:
            raise UnreadableState(
                f"page {page} of {volume.pages} is missing: is the state topic compacted, not deleted?"
            )
        pending += content
        while len(pending) >= (end := 4 + int.from_bytes(pending[:4])):
            yield bytes(pending[4:end])
            del pending[:end]
    if pending:
        raise UnreadableState("the last page is cut short")


def without(entries: Mapping[str, bytes], cluster: str | None) -> list[Entry]:
    """What to commit to forget one cluster, or all. With a head that cannot be read, nothing else can be kept."""
    try:
        head = read_head(entries)
    except UnreadableState:
        cluster = None
    if cluster is None:
        return [(key, None) for key in entries]
    head.volumes.pop(cluster, None)
    return [*((key, None) for key in entries if key.partition("/")[2] == cluster), (_HEAD, msgspec.json.encode(head))]


class Journal:
    def __init__(self, store: Store, head: Head, wrote: Callable[[int], object] = lambda size: None) -> None:
        self.store, self.head, self._wrote = store, head, wrote
        self._owed: dict[str, int] = {}  # clusters whose changes went into a failed commit, and their highest page

    async def save(self, offset: int | None, changed: Mapping[str, Checkpointed]) -> None:
        """After a failure, pass the same clusters again."""
        head = msgspec.structs.replace(self.head, offset=offset, saved=time.time(), volumes=dict(self.head.volumes))
        await self.store.commit(self._entries(head, changed))
        self.head, self._owed = head, {}

    def _entries(self, head: Head, changed: Mapping[str, Checkpointed]) -> Iterator[Entry]:
        for cluster, state in changed.items():
            before = head.volumes.get(cluster, Volume())
            whole = before.is_due_for_a_copy or cluster in self._owed
            self._owed[cluster] = max(self._owed.get(cluster, 0), before.pages)
            volume = head.volumes[cluster] = Volume() if whole else msgspec.structs.replace(before)
            for page in _pages(state.checkpoint(whole=whole)):
                self._owed[cluster] = max(self._owed[cluster], volume.pages + 1)
                yield _key(cluster, volume.pages), page
                volume.pages += 1
                volume.total_bytes += len(page)
                self._wrote(len(page))
            if whole:
                volume.copy_bytes = volume.total_bytes
                yield from ((_key(cluster, page), None) for page in range(volume.pages, self._owed[cluster]))
        yield _HEAD, msgspec.json.encode(head)


def _pages(chunks: Iterable[bytes]) -> Iterator[bytes]:
    pending = bytearray()
    for chunk in chunks:
        pending += len(chunk).to_bytes(4) + chunk
        while len(pending) >= PAGE_BYTES:
            yield bytes(pending[:PAGE_BYTES])
            del pending[:PAGE_BYTES]
    if pending:
        yield bytes(pending)
