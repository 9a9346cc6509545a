"""A store in one SQLite file, for the single process."""

import asyncio
import contextlib
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from detector.checkpoints.store import Entry, StoreFailed
from detector.engine.state.tables import UnreadableState
from detector.errors import DetectorError

FILE_NAME = "state.sqlite"
SCHEMA_VERSION = 1


class SqliteStore:
    is_shared = False

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    async def load(self) -> dict[str, bytes]:
        try:
            return {
                key: zlib.decompress(value) for key, value in self._database.execute("SELECT key, value FROM entries")
            }
        except (sqlite3.Error, zlib.error) as error:
            raise UnreadableState(f"the file is damaged: {error}") from None

    async def commit(self, entries: Iterable[Entry]) -> None:
        database = self._database
        try:
            with database:
                for key, value in entries:
                    if value is None:
                        database.execute("DELETE FROM entries WHERE key = ?", (key,))
                    else:
                        packed = await asyncio.to_thread(zlib.compress, value, 1)
                        database.execute("REPLACE INTO entries VALUES (?, ?)", (key, packed))
        except sqlite3.Error as error:
            raise StoreFailed(str(error)) from None


@contextlib.contextmanager
def open_store(directory: Path) -> Iterator[SqliteStore]:
    """Holds the file's lock until it is closed, which is what fences a second process."""
    path = directory / FILE_NAME
    with contextlib.ExitStack() as stack:
        try:
            directory.mkdir(parents=True, exist_ok=True)
            database = stack.enter_context(contextlib.closing(sqlite3.connect(path, timeout=1)))
            database.execute("PRAGMA locking_mode = EXCLUSIVE")
            if (version := database.execute("PRAGMA user_version").fetchone()[0]) > SCHEMA_VERSION:
                raise UnreadableState(f"schema version {version} is newer than this release reads ({SCHEMA_VERSION})")
            database.executescript(
                f"""
                PRAGMA journal_mode = WAL;
                PRAGMA synchronous = NORMAL;
                PRAGMA journal_size_limit = 16000000;
                CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, value BLOB NOT NULL);
                PRAGMA user_version = {SCHEMA_VERSION};
                """
            )
        except OSError as error:
            raise DetectorError(f"cannot keep state in {directory}: {error.strerror}") from None
        except sqlite3.OperationalError as error:
            cause = "another detector is using it" if "locked" in str(error) else error
            raise DetectorError(f"cannot keep state in {directory}: {cause}") from None
        except sqlite3.DatabaseError as error:
            raise UnreadableState(f"the file is damaged: {error}") from None
        yield SqliteStore(database)
