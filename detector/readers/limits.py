"""The limits past which input is refused. Each is far above what a real cluster produces."""

from detector.errors import DetectorError

MIB = 1 << 20

DOCUMENT_BYTES = 1024 * MIB  # one JSON or YAML file, uncompressed; recordings are streamed and have no limit
TEXT_BYTES = 128 * MIB  # one file of kubectl's text
LONGEST_LINE = 16_384  # characters of text; the rest of a longer line is left out
RECORD_BYTES = 16 * MIB  # one line of a recording
ARCHIVE_BYTES = 200 * 1024 * MIB  # all that an archive unpacks to, logs included
FILES = 2_000_000  # in one folder or archive
ARCHIVE_DEPTH = 4  # archives and compression within each other
NESTING = 200  # levels of JSON or YAML
ALIASED_NODES = 1_000_000  # what the aliases of one YAML file expand to


class Unreadable(DetectorError):
    """An input is damaged, or past a limit. The message does not name it: the caller does."""


class TooDeep(Unreadable):
    def __init__(self) -> None:
        super().__init__(f"it is nested more than {NESTING} deep")


class TooMuchText(Unreadable):
    def __init__(self) -> None:
        super().__init__(f"it has more than {size(TEXT_BYTES)} of text")


def size(count: int) -> str:
    return f"{count >> 30} GiB" if count >= 1 << 30 else f"{count >> 20} MiB"
