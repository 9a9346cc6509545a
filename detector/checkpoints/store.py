"""What a journal needs of the place where it is kept."""

from collections.abc import Iterable
from typing import Protocol

from detector.errors import DetectorError

Entry = tuple[str, bytes | None]  # None deletes the key

PAGE_BYTES = 512 * 1024  # large enough to compress well, and small enough to hold the event loop for only a moment


class StoreFailed(DetectorError):
    """A read or write failed. A write may or may not have taken place, but never in part."""


class Fenced(StoreFailed):
    """Another process owns the state now."""


class Store(Protocol):
    @property
    def page_bytes(self) -> int:
        """Returns the size of the largest value that the store takes."""

    async def load(self) -> dict[str, bytes]: ...

    async def commit(self, entries: Iterable[Entry]) -> None:
        """Writes all of the entries or none. They are lazy, so that a large checkpoint is never in memory whole."""
