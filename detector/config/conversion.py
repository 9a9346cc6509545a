"""Plain data to settings and back. Unlike a decoder, it goes on after a mistake, to report them all at once."""

import json
import re
import types
from difflib import get_close_matches
from typing import Any, Literal, Union, get_args, get_origin

import msgspec

from detector.config.values import Scalar, Secret, Section

_INVALID = object()
_EXPECTED = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


def suggestion(word: str, known: list[str]) -> str:
    close = get_close_matches(word, known, 1)
    return f'; did you mean "{close[0]}"?' if close else ""


def without_none(annotation: Any) -> Any:
    if get_origin(annotation) in (Union, types.UnionType):
        return next(option for option in get_args(annotation) if option is not types.NoneType)
    return annotation


def is_a(annotation: Any, base: type) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, base)


class Conversion:
    """Converts plain data to settings. An invalid value is noted in `problems`, and its setting keeps the default."""

    def __init__(self) -> None:
        self.problems: list[str] = []

    def convert(self, value: object, annotation: Any, path: str = "") -> Any:
        annotation = without_none(annotation)
        if is_a(annotation, Section):
            return self._section(value, annotation, path)
        if get_origin(annotation) is dict:
            return self._mapping(value, get_args(annotation)[1], path)
        if get_origin(annotation) is tuple:
            return self._list(value, get_args(annotation)[0], path)
        try:
            return _scalar(value, annotation)
        except ValueError as error:
            return self._refuse(path, f"{error}" if annotation is Secret else f"{error}, got {_shown(value)}")

    def _list(self, values: object, annotation: Any, path: str) -> tuple[Any, ...]:
        """Converts a list's items. A single value stands for a list of one."""
        listed = values if isinstance(values, list | tuple) else [values]
        items = [self.convert(item, annotation, f"{path}[{index}]") for index, item in enumerate(listed)]
        return tuple(item for item in items if item is not _INVALID)

    def _mapping(self, values: object, annotation: Any, path: str) -> object:
        if not isinstance(values, dict):
            return self._refuse(path, "expected keys and values")
        given = {str(key): value for key, value in values.items() if value is not None}
        items = {key: self.convert(value, annotation, f"{path}.{key}") for key, value in given.items()}
        return {key: item for key, item in items.items() if item is not _INVALID}

    def _section(self, values: object, section: type[Section], path: str) -> object:
        if not isinstance(values, dict):
            return self._refuse(path, "expected keys and values")
        prefix = f"{path}." if path else ""
        earlier_problems = len(self.problems)
        result = section(**self._arguments(values, section, prefix))
        for key, problem in result.problems():
            where = (prefix + key).rstrip(".")
            is_refused_already = any(known.startswith(where) for known in self.problems[earlier_problems:])
            if not is_refused_already:
                self._refuse(where, problem)
        return result

    def _arguments(self, values: dict[Any, object], section: type[Section], prefix: str) -> dict[str, Any]:
        fields = {field.encode_name: field for field in msgspec.structs.fields(section)}
        arguments = {}
        for key, value in values.items():
            if key not in fields:
                self._refuse(f"{prefix}{key}", f"unknown key{suggestion(str(key), list(fields))}")
            elif value is not None:
                item = self.convert(value, fields[key].type, prefix + key)
                if item is not _INVALID:
                    arguments[fields[key].name] = item
        return arguments

    def _refuse(self, path: str, problem: str) -> object:
        self.problems.append(f"{path}: {problem}")
        return _INVALID


def _scalar(value: object, annotation: Any) -> object:
    if isinstance(value, dict | list | tuple):
        raise ValueError("expected a single value")
    if is_a(annotation, Scalar):
        return annotation.parse(value)
    if annotation is str and isinstance(value, int | float):
        return json.dumps(value)
    try:
        return msgspec.convert(value, annotation, strict=False)
    except msgspec.ValidationError as error:
        if get_origin(annotation) is Literal:
            raise ValueError(f"expected one of {', '.join(get_args(annotation))}") from None
        if annotation in _EXPECTED:
            raise ValueError(f"expected {_EXPECTED[annotation]}") from None
        wanted = str(error).partition(", got")[0].lower()
        raise ValueError(wanted.replace("`int`", _EXPECTED[int]).replace("`float`", _EXPECTED[float])) from None


def _shown(value: object) -> str:
    if isinstance(value, dict | list | tuple):
        return "several"
    return re.sub(r"[^/\s\"]*:[^\s\"]*@", "<hidden>@", json.dumps(value, default=str))[:200]


def as_plain(value: object) -> Any:
    """Returns settings as they would be written in a file, with secrets hidden."""
    if isinstance(value, Section):
        fields = ((field.encode_name, getattr(value, field.name)) for field in msgspec.structs.fields(value))
        return {key: as_plain(item) for key, item in fields if item is not None}
    if isinstance(value, dict):
        return {key: as_plain(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return [as_plain(item) for item in value]
    return str(value) if isinstance(value, Scalar) else value
