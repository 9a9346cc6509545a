"""Turns bytes as they were saved into plain UTF-8 bytes."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable
from typing import Any, Protocol

HEAD_BYTES = 1 << 16
# What reading raises when a file, or the compression around it, is cut short or corrupt.
READ_ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError)

_COMPRESSIONS: dict[bytes, Callable[[Any], "Readable"]] = {
    b"\x1f\x8b": lambda stream: gzip.GzipFile(fileobj=stream),
    b"BZh91AY": bz2.BZ2File,
    b"\xfd7zXZ\0": lzma.LZMAFile,
}
# How a file in each encoding begins: with a byte order mark, or in UTF-16 with zeros between its first letters.
_ENCODINGS = {
    "utf-32": rb"\xff\xfe\0\0|\0\0\xfe\xff",
    "utf-16": rb"\xff\xfe|\xfe\xff",
    "utf-8-sig": rb"\xef\xbb\xbf",
    "utf-16-le": rb"(?:[^\0]\0){8}",
    "utf-16-be": rb"(?:\0[^\0]){8}",
}


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


class Stream(io.RawIOBase):
    """A stream whose beginning can be looked at. Damage is raised only once all before it has been read."""

    def __init__(self, source: Readable) -> None:
        self._read: Callable[[int], bytes] = getattr(source, "read1", source.read)
        self._damage: Exception | None = None
        self.head = b""
        try:
            while len(self.head) < HEAD_BYTES and (more := self._read(HEAD_BYTES)):
                self.head += more
        except READ_ERRORS as error:
            self._damage = error
        self._unread = self.head

    def read(self, size: int = HEAD_BYTES, /) -> bytes:
        """Returns at most `size` bytes, and none only at the end."""
        if self._unread:
            data, self._unread = self._unread[:size], self._unread[size:]
            return data
        if self._damage:
            raise self._damage
        return self._read(size)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def decompressed(stream: Stream) -> Stream | None:
    """Returns the content of a compressed stream, or None if it is not one."""
    for magic, unpack in _COMPRESSIONS.items():
        if stream.head.startswith(magic):
            return Stream(unpack(io.BufferedReader(stream)))
    return None


class _Transcoded:
    def __init__(self, stream: Stream, encoding: str) -> None:
        self._text = io.TextIOWrapper(io.BufferedReader(stream), encoding, errors="replace")

    def read(self, size: int, /) -> bytes:
        return self._text.read(max(1, size // 4)).encode()


def as_utf8(stream: Stream) -> Stream:
    """Drops a byte order mark, and converts the UTF-16 that PowerShell and Notepad write."""
    encoding = next((name for name, start in _ENCODINGS.items() if re.match(start, stream.head)), None)
    return Stream(_Transcoded(stream, encoding)) if encoding else stream


def describe_damage(error: Exception) -> str:
    if isinstance(error, EOFError):
        return "it is cut short"
    return error.strerror if isinstance(error, OSError) and error.strerror else f"it is corrupt ({error})"
