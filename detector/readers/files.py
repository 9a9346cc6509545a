"""Finds every file in a path, through folders, archives and compression. Nothing is unpacked to disk."""

import io
import os
import sys
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

from detector.errors import DetectorError
from detector.readers import limits
from detector.readers.limits import TooMuchText, Unreadable
from detector.readers.streams import READ_ERRORS, Readable, Stream, as_utf8, decompressed, describe_damage

# zipfile raises the last two for a compression that it lacks, and for a password.
_DAMAGE = (*READ_ERRORS, tarfile.TarError, zipfile.BadZipFile, NotImplementedError, RuntimeError)


class LimitReached(DetectorError):
    """An input is so large that all of it is refused."""


class Walker:
    """Gives each file to `visit` with its name, unless `wanted` turns it down, and each failure to `damaged`."""

    def __init__(
        self,
        wanted: Callable[[str], bool],
        visit: Callable[[str, Stream], None],
        damaged: Callable[[str, str], None],
        advance: Callable[[int], object],
    ) -> None:
        self._wanted = wanted
        self._visit = visit
        self._damaged = damaged
        self._advance = advance
        self._files = 0
        self._unpacked = 0

    def walk(self, path: Path) -> None:
        if str(path) == "-":
            self._open("standard input", sys.stdin.buffer, 0)
        elif not path.is_dir():
            self._open_file(path)
        else:
            for file in files_in(path, lambda error: self._damaged(str(error.filename), describe_damage(error))):
                if self._admits(str(file), 0):
                    self._open_file(file)

    def _admits(self, name: str, size: int) -> bool:
        self._files += 1
        self._unpacked += size
        if self._files > limits.FILES:
            raise LimitReached(f"{name}: the input has more than {limits.FILES:,} files")
        if self._unpacked > limits.ARCHIVE_BYTES:
            raise LimitReached(f"{name}: the input unpacks to more than {limits.size(limits.ARCHIVE_BYTES)}")
        return self._wanted(name)

    def _open_file(self, path: Path) -> None:
        try:
            with path.open("rb") as file:
                self._open(str(path), _Counted(file, self._advance), 0, file if file.seekable() else None)
        except OSError as error:
            self._damaged(str(path), describe_damage(error))

    def _open(self, name: str, source: Readable, depth: int, seekable: IO[bytes] | None = None) -> None:
        try:
            if depth > limits.ARCHIVE_DEPTH:
                raise Unreadable(f"it is packed more than {limits.ARCHIVE_DEPTH} levels deep")
            stream = Stream(source)
            if inner := decompressed(stream):
                self._open(name, inner, depth + 1)
            elif stream.head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
                self._open_zip(name, seekable or _in_memory(stream), depth + 1)
            elif stream.head[257:262] == b"ustar":
                self._open_tar(name, stream, depth + 1)
            else:
                self._visit(name, as_utf8(stream))
        except Unreadable as error:
            self._damaged(name, str(error))
        except _DAMAGE as error:
            is_cut = isinstance(error, tarfile.ReadError) and "end of data" in str(error)
            self._damaged(name, "it is cut short" if is_cut else describe_damage(error))

    def _open_tar(self, name: str, stream: Stream, depth: int) -> None:
        with tarfile.open(fileobj=io.BufferedReader(stream), mode="r|", bufsize=1 << 18) as archive:
            for member in archive:
                inner = f"{name}/{member.name.removeprefix('./')}"
                if not member.isfile() or not self._admits(inner, member.size):
                    continue
                if file := archive.extractfile(member):
                    self._open(inner, file, depth)

    def _open_zip(self, name: str, file: IO[bytes], depth: int) -> None:
        with zipfile.ZipFile(file) as archive:
            for member in archive.infolist():
                inner = f"{name}/{member.filename}"
                if not member.is_dir() and self._admits(inner, member.file_size):
                    try:
                        with archive.open(member) as content:
                            self._open(inner, content, depth)
                    except _DAMAGE as error:
                        self._damaged(inner, describe_damage(error))
                if depth == 1:
                    self._advance(member.compress_size)


class _Counted:
    def __init__(self, file: IO[bytes], advance: Callable[[int], object]) -> None:
        self._file, self._advance = file, advance

    def read(self, size: int, /) -> bytes:
        data = self._file.read(size)
        self._advance(len(data))
        return data


def files_in(folder: Path, on_error: Callable[[OSError], object] | None = None) -> Iterator[Path]:
    """Yields a folder's files in a fixed order.

    Links to folders are not followed, and pipes and devices are left alone.
    """
    for parent, folders, names in os.walk(folder, onerror=on_error):
        folders[:] = sorted(name for name in folders if name != ".git")
        yield from (path for name in sorted(names) if (path := Path(parent, name)).is_file())


def read_whole(stream: Stream, damage: list[str]) -> bytes:
    """Returns one file of JSON, YAML or text, or what there is of it if it is cut short.

    Text has the lower limit. So that it is refused before all of it is in memory, it is told by its lack of objects.
    """
    whole = io.BytesIO()
    since_an_object = 0
    try:
        for block in _blocks(stream):
            whole.write(block)
            has_an_object = b"metadata:" in block or b'"metadata"' in block
            since_an_object = 0 if has_an_object else since_an_object + len(block)
            if since_an_object > limits.TEXT_BYTES:
                raise TooMuchText
    except READ_ERRORS as error:
        damage.append(describe_damage(error))
    return whole.getvalue()


def _blocks(stream: Stream) -> Iterator[bytes]:
    size = 0
    while block := stream.read(limits.MIB):
        size += len(block)
        if size > limits.DOCUMENT_BYTES:
            raise Unreadable(f"it is larger than {limits.size(limits.DOCUMENT_BYTES)}")
        yield block


def _in_memory(stream: Stream) -> IO[bytes]:
    """Copies a stream into memory, since a zip file is read from its end."""
    whole = io.BytesIO()
    whole.writelines(_blocks(stream))
    return whole
