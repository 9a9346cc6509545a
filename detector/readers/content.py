"""Reads one file that is neither an archive nor a recording, by what is in it."""

import re

import msgspec

from detector.readers import limits
from detector.readers.documents import yaml_documents
from detector.readers.file_context import FileContext
from detector.readers.limits import TooDeep, TooMuchText
from detector.readers.objects import Objects

_YAML_FILE = re.compile(r"(?:(?:#(?! ?(?:kubectl|oc|k) ).*|---.*|%YAML.*|)\n){0,50}(?:- )?(?:apiVersion|items|kind):")
_NOT_YAML = re.compile(r"\n(?![ \t\n#'\"-]|\.\.\.|[a-z]\w*:(?: |\n)|$)")
_HARD_SPACES = ("\n\xa0", ":\xa0", "-\xa0", " \xa0", "\xa0 ")


def read_content(data: bytes, context: FileContext) -> None:
    """Adds what a file holds to the snapshot.

    Clean JSON and YAML go straight to their parsers. All else is taken for a paste, which may hold either.
    """
    objects = Objects(context)
    if data.lstrip()[:1] in (b"{", b"["):
        try:
            document = msgspec.json.decode(data)
        except RecursionError:
            raise TooDeep from None
        except ValueError:
            pass  # several values, or one with something around it
        else:
            objects.add(document)
            return
    text = re.sub(r"\r{1,2}\n|\r", "\n", data.decode(errors="replace"))
    if _is_clean_yaml(text):
        for document in yaml_documents(text, context.damage):
            objects.add(document)
    else:
        _read_paste(text, objects, context)


def _is_clean_yaml(text: str) -> bool:
    if not _YAML_FILE.match(text) or "\x1b" in text:
        return False
    # A web page leaves them in the structure. Within a message they are just text.
    if "\xa0" in text and any(pair in text for pair in _HARD_SPACES):
        return False
    return _NOT_YAML.search(text) is None


def _read_paste(text: str, objects: Objects, context: FileContext) -> None:
    # Their patterns take a while to compile, which a dump or a recording need not wait for.
    from detector.readers.text.cleaning import clean
    from detector.readers.text.embedded import without_documents
    from detector.readers.text.reader import TextReader
    from detector.readers.text.wrapping import unwrapped

    lines = without_documents(clean(text), objects.add, context.damage)
    if sum(map(len, lines)) > limits.TEXT_BYTES:
        raise TooMuchText
    TextReader(context).read(unwrapped(lines))
