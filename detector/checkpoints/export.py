"""The file of `detector state export`: clusters' checkpoints, apart from any stream. It is gzipped MessagePack."""

import gzip
import zlib
from typing import IO

import msgspec

from detector.engine.base.tables import UnreadableState

EXPORT_VERSION = 1
LARGEST = 2 << 30  # bytes, once decompressed; a cluster of 150,000 pods takes about a tenth of it
_MAGIC = b"kube-event-detector state\n"
_BLOCK = 1 << 20


class ExportedCluster(msgspec.Struct):
    saved: float  # by the wall clock
    chunks: list[bytes]


class _ExportHeader(msgspec.Struct):
    version: int


class _Export(_ExportHeader):
    clusters: dict[str, ExportedCluster]


def write_export(file: IO[bytes], clusters: dict[str, ExportedCluster]) -> None:
    with gzip.GzipFile(filename="", fileobj=file, mode="wb", compresslevel=1) as packed:
        packed.write(_MAGIC)
        packed.write(msgspec.msgpack.encode(_Export(EXPORT_VERSION, clusters)))


def read_export(file: IO[bytes], largest: int = LARGEST) -> dict[str, ExportedCluster]:
    """Returns the clusters in an export file, by name. Raises `UnreadableState`."""
    content = _decompressed(file, largest)
    try:
        version = msgspec.msgpack.decode(content, type=_ExportHeader).version
        if version > EXPORT_VERSION:
            raise UnreadableState(f"export version {version} is newer than this release reads ({EXPORT_VERSION})")
        return msgspec.msgpack.decode(content, type=_Export).clusters
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise UnreadableState(f"it is damaged: {error}") from None


def _decompressed(file: IO[bytes], largest: int) -> bytearray:
    content = bytearray()
    is_export = False
    try:
        with gzip.GzipFile(fileobj=file, mode="rb") as packed:
            is_export = packed.read(len(_MAGIC)) == _MAGIC
            while is_export and (block := packed.read(_BLOCK)):
                content += block
                if len(content) > largest:
                    raise UnreadableState(f"it holds over {largest >> 30} GiB: export one cluster at a time")
    except (gzip.BadGzipFile, EOFError, zlib.error):
        if is_export:
            raise UnreadableState("it is damaged, or cut short") from None
    if not is_export:
        raise UnreadableState("it is not a file that `detector state export` wrote")
    return content
