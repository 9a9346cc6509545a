"""However the state file is damaged, the refusal is clear and `state reset --all` is the way out."""

import contextlib
import random
import sqlite3

import pytest

from detector.checkpoints.sqlite import FILE_NAME, InUse, open_store
from detector.engine.base.tables import UnreadableState
from detector.errors import DetectorError
from detector.service.reset import reset_directory
from tests.scenario import DATA

SOUND = (DATA / "golden" / "state-v1.sqlite").read_bytes()
PAGE = 4096


def damaged_copies():
    chance = random.Random(1)
    yield SOUND[: len(SOUND) // 2]
    for page in range(4):  # the schema, the table's root and its index
        yield SOUND[: page * PAGE] + chance.randbytes(PAGE) + SOUND[(page + 1) * PAGE :]
    schema = SOUND.index(b"CREATE TABLE")
    for place in [*range(16, 100, 3), *range(schema - 25, schema + 70, 5)]:
        yield SOUND[:place] + b"\xff" + SOUND[place + 1 :]


async def assert_reset_mends(directory):
    with contextlib.suppress(UnreadableState, DetectorError), open_store(directory) as store:
        await store.load()  # anything else would be a traceback
    assert await reset_directory(directory, None)
    with open_store(directory) as store:
        assert await store.load() == {}
        await store.commit([("head", b"{}")])


async def test_damage_anywhere(tmp_path):
    for number, content in enumerate(damaged_copies()):
        (directory := tmp_path / str(number)).mkdir()
        (directory / FILE_NAME).write_bytes(content)
        await assert_reset_mends(directory)


@pytest.mark.parametrize("change", ["UPDATE entries SET value = 7", "ALTER TABLE entries RENAME value TO other"])
async def test_a_sound_database_that_is_not_ours(tmp_path, change):
    (tmp_path / FILE_NAME).write_bytes(SOUND)
    with contextlib.closing(sqlite3.connect(tmp_path / FILE_NAME)) as database, database:
        database.execute(change)
    await assert_reset_mends(tmp_path)


async def test_a_backup_beside_the_file_is_kept(tmp_path):
    for name in (FILE_NAME, f"{FILE_NAME}.bak"):
        (tmp_path / name).write_bytes(SOUND)
    await reset_directory(tmp_path, None)
    assert [file.name for file in tmp_path.iterdir()] == [f"{FILE_NAME}.bak"]


async def test_a_file_in_use_is_not_deleted(tmp_path):
    with open_store(tmp_path), pytest.raises(InUse):
        await reset_directory(tmp_path, None)
    assert (tmp_path / FILE_NAME).exists()
