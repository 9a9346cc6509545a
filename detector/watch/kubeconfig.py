"""Reads kubeconfig files and merges them as kubectl does: the first file to name or set a thing wins.

kubernetes-asyncio's own merge takes the last `current-context`, and its errors quote whole entries, tokens included.
"""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml

_FILE_FIELDS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")

Entry = dict[str, Any]


class UnusableError(Exception):
    """A kubeconfig cannot be used. The message says why, and quotes no credential."""


class Context(NamedTuple):
    name: str
    cluster_name: str
    cluster: Entry
    user: Entry
    namespace: str


def read_context(files: Sequence[Path], name: str | None) -> Context:
    """Returns the context of that name, or else the current one, with absolute paths."""
    documents = {file: _read(file) for file in files}
    current = (document.get("current-context") for document in documents.values())
    name = name or next(filter(None, current), None)
    if not name:
        raise UnusableError("it has no current-context; give --context NAME")
    context = _find(documents, "context", name)
    if not context.get("cluster"):
        raise UnusableError(f"context {name} names no cluster")
    return Context(
        name=str(name),
        cluster_name=str(context["cluster"]),
        cluster=_find(documents, "cluster", context["cluster"]),
        user=_find(documents, "user", context["user"], required=False) if context.get("user") else {},
        namespace=str(context.get("namespace") or "default"),
    )


def _read(file: Path) -> Entry:
    try:
        document = yaml.safe_load(file.read_bytes())
    except yaml.YAMLError as error:  # its own text quotes the line, which may hold a token
        mark = getattr(error, "problem_mark", None)
        raise UnusableError(f"{file.name} is not valid YAML" + (f" at line {mark.line + 1}" if mark else "")) from None
    if document is None:  # kubectl takes an empty file for an empty configuration
        return {}
    if not isinstance(document, dict):
        raise UnusableError(f"{file.name} is not a kubeconfig")
    return document


def _find(documents: dict[Path, Entry], section: str, name: object, *, required: bool = True) -> Entry:
    for file, document in documents.items():
        for item in document.get(f"{section}s") or ():
            if str(item["name"]) == str(name):
                return _anchored(item.get(section) or {}, file.absolute().parent)
    if required:
        raise UnusableError(f"it has no {section} named {name}")
    return {}


def _anchored(entry: Entry, folder: Path) -> Entry:
    """Returns the entry without its empty fields, and with its paths resolved against the kubeconfig's folder."""
    entry = {field: value for field, value in entry.items() if value not in (None, "")}
    for field in _FILE_FIELDS:
        if field in entry:
            entry[field] = str(folder / entry[field])
    command = entry.get("exec", {}).get("command") or ""
    if os.sep in command:  # a bare name is looked up in PATH
        entry["exec"] = {**entry["exec"], "command": str(folder / command)}
    return entry
