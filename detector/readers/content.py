"""Reads one file that is neither an archive nor a recording, by what is in it."""

import re
from collections import Counter

import msgspec

from detector.readers import limits
from detector.readers.documents import without_trailing_commas, yaml_documents
from detector.readers.limits import TooDeep, TooMuchText
from detector.readers.objects import Objects
from detector.readers.snapshot import Snapshot
from detector.readers.text.cleaning import clean
from detector.readers.text.embedded import without_documents
from detector.readers.text.reader import TextReader

_YAML_FILE = re.compile(r"(?:(?:#.*|---.*|%YAML.*|)\n){0,50}(?:- )?(?:apiVersion|items|kind):")
_NOT_YAML = re.compile(r"\n(?![ \t\n#'\"-]|\.\.\.|[a-z]\w*:(?: |\n)|$)")


def _has_hard_spaces(text: str) -> bool:
    """In its structure, as a web page leaves them. Within a message they are just text."""
    return "\xa0" in text and any(pair in text for pair in ("\n\xa0", ":\xa0", "-\xa0", " \xa0", "\xa0 "))


def read_content(data: bytes, path: str, snapshot: Snapshot, other_kinds: Counter[str], damage: list[str]) -> bool:
    """Whether anything was recognised. What is damaged but does not stop the rest is described in `damage`."""
    objects = Objects(snapshot, path, other_kinds)
    if data.lstrip()[:1] in (b"{", b"["):
        try:
            document = msgspec.json.decode(data)
        except RecursionError:
            raise TooDeep from None
        except ValueError:
            pass  # several values, or one with something around it
        else:
            objects.add(document)
            return objects.recognised
    text = data.decode(errors="replace").replace("\r\n", "\n")
    if _YAML_FILE.match(text) and "\x1b" not in text and not _has_hard_spaces(text) and not _NOT_YAML.search(text):
        for document in yaml_documents(text, damage):
            objects.add(document)
        return objects.recognised
    lines = without_documents(without_trailing_commas(clean(text)), objects.add, damage)
    if sum(map(len, lines)) > limits.TEXT_BYTES:
        raise TooMuchText
    reader = TextReader(snapshot)
    reader.read(lines)
    return objects.recognised or reader.found > 0
