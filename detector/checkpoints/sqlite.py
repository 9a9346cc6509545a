"""A store in one SQLite file, for the single process."""

import asyncio
import contextlib
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from detector.checkpoints.store import PAGE_BYTES, Entry, StoreFailed
from detector.engine.base.tables import UnreadableState
from detector.errors import DetectorError

FILE_NAME = "state.sqlite"
SCHEMA_VERSION = 1
_WORTH_A_THREAD = 64 * 1024  # bytes: less is compressed in a millisecond
_IN_USE = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)
_NOT_THE_FILES_FAULT = (
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_READONLY,
)


class InUse(DetectorError):
    pass


class SqliteStore:
    page_bytes = PAGE_BYTES

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    async def load(self) -> dict[str, bytes]:
        try:
            rows = self._database.execute("SELECT CAST(key AS TEXT), value FROM entries WHERE key IS NOT NULL")
            return {key: zlib.decompress(value) for key, value in rows}
        except (sqlite3.Error, zlib.error, TypeError, UnicodeError) as error:  # damage can change a value's type
            raise UnreadableState(f"the file is damaged: {error}") from None

    async def commit(self, entries: Iterable[Entry]) -> None:
        database = self._database
        try:
            with database:
                for key, value in entries:
                    if value is None:
                        database.execute("DELETE FROM entries WHERE key = ?", (key,))
                    else:
                        database.execute("REPLACE INTO entries VALUES (?, ?)", (key, await _compressed(value)))
        except sqlite3.Error as error:
            raise StoreFailed(f"cannot write {FILE_NAME}: {error}") from None


async def _compressed(value: bytes) -> bytes:
    if len(value) < _WORTH_A_THREAD:
        return zlib.compress(value, 1)
    return await asyncio.to_thread(zlib.compress, value, 1)


@contextlib.contextmanager
def open_store(directory: Path) -> Iterator[SqliteStore]:
    """Opens the store and holds the file's lock until it is closed, which keeps a second process out."""
    with contextlib.ExitStack() as stack:
        try:
            directory.mkdir(parents=True, exist_ok=True)
            database = stack.enter_context(contextlib.closing(sqlite3.connect(directory / FILE_NAME, timeout=1)))
            _prepare(database)
        except OSError as error:
            raise DetectorError(f"cannot keep state in {directory}: {error.strerror}") from None
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF  # the rest is detail
            if code in _IN_USE:
                raise InUse(f"cannot keep state in {directory}: another detector is using it") from None
            if code in _NOT_THE_FILES_FAULT:
                raise DetectorError(f"cannot keep state in {directory}: {error}") from None
            raise UnreadableState(f"the file is damaged: {error}") from None
        except UnicodeError:  # SQLite's message quotes the damage
            raise UnreadableState("the file is damaged: its schema is not text") from None
        yield SqliteStore(database)


def _prepare(database: sqlite3.Connection) -> None:
    database.execute("PRAGMA locking_mode = EXCLUSIVE")
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version > SCHEMA_VERSION:
        raise UnreadableState(f"schema version {version} is newer than this release reads ({SCHEMA_VERSION})")
    database.executescript(
        f"""
        PRAGMA journal_mode = WAL;
        PRAGMA synchronous = NORMAL;
        -- Some builds overwrite what is deleted. For the pages of a large copy, that holds alerts up for half a second.
        PRAGMA secure_delete = FAST;
        PRAGMA cache_size = -256;  -- KiB: what is written is not read again until the next start
        PRAGMA journal_size_limit = 16000000;
        CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, value BLOB NOT NULL);
        PRAGMA user_version = {SCHEMA_VERSION};
        """
    )


def delete_store(directory: Path) -> None:
    """Deletes the file and its write-ahead log, which would otherwise be applied to the next file of that name."""
    for suffix in ("-wal", "-shm", "-journal", ""):
        file = directory / f"{FILE_NAME}{suffix}"
        try:
            file.unlink(missing_ok=True)
        except OSError as error:
            raise DetectorError(f"cannot delete {file}: {error.strerror}") from None
