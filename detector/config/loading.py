"""Merges the file, the environment and the flags into settings."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, get_args, get_origin

import msgspec

from detector.config.conversion import Conversion, is_a, suggestion, without_none
from detector.config.settings import Settings
from detector.config.values import Section
from detector.errors import DetectorError

log = logging.getLogger(__name__)

FILE_LIMIT = 1 << 20
# Kubernetes adds these to a pod for each Service whose name starts with "detector".
_SERVICE_LINK = re.compile(r".*_(SERVICE_HOST|SERVICE_PORT(_\w+)?|PORT(_\d+_\w+)?)")

Check = Callable[[Settings], Iterable[str]]


def load(
    file: Path | None, environment: Mapping[str, str], flags: Mapping[str, object], checks: Iterable[Check] = ()
) -> Settings:
    """Returns the merged settings, or raises one error that lists every problem. `flags` is keyed by dotted path."""
    values = _read(file) if file else {}
    for path, value in (*_from_environment(environment), *flags.items()):
        _put(values, path.split("."), value)
    conversion = Conversion()
    settings: Settings = conversion.convert(values, Settings)
    # A setting that was refused has its default now, and what a check says of that would only mislead.
    refused = tuple(f"{_setting_of(problem)}:" for problem in conversion.problems)
    further = [problem for check in checks for problem in check(settings) if not problem.startswith(refused)]
    if problems := conversion.problems + further:
        heading = f"invalid configuration ({file}):" if file else "invalid configuration:"
        raise DetectorError("\n  ".join([heading, *problems]))
    return settings


def _setting_of(problem: str) -> str:
    """Returns the setting that a problem is about: `alertmanager.urls` for "alertmanager.urls[0]: expected a URL"."""
    return re.split(r"[:\[]", problem)[0]


def variables(section: type[Section] = Settings, prefix: str = "") -> Iterator[tuple[str, str, Any]]:
    """Yields each setting that the environment can give, as (variable, dotted path, type)."""
    for field in msgspec.structs.fields(section):
        annotation, path = without_none(field.type), prefix + field.encode_name
        if is_a(annotation, Section):
            yield from variables(annotation, f"{path}.")
        elif not any(is_a(argument, Section) for argument in get_args(annotation)):
            yield "DETECTOR_" + re.sub(r"\.|(?=[A-Z])", "_", path).upper(), path, annotation


def _from_environment(environment: Mapping[str, str]) -> Iterator[tuple[str, object]]:
    known = {name: (path, annotation) for name, path, annotation in variables()}
    for name, text in environment.items():
        if name in known:
            path, annotation = known[name]
            if text:  # an empty variable is one that is not set
                yield path, _from_text(text, annotation)
        elif _looks_like_a_setting(name):
            log.warning("%s is not a setting and has no effect%s", name, suggestion(name, list(known)))


def _looks_like_a_setting(variable: str) -> bool:
    if variable == "DETECTOR_CONFIG" or _SERVICE_LINK.match(variable):
        return False
    return variable.startswith("DETECTOR_")


def _from_text(text: str, annotation: Any) -> object:
    """Parses a variable's text. A list is written `a,b` and a map `a=1,b=2`."""
    items = [item.strip() for item in text.split(",")]
    if get_origin(annotation) is dict:
        return {key: value for key, _, value in (item.partition("=") for item in items)}
    return items if get_origin(annotation) is tuple else text


def _put(values: dict[str, Any], path: list[str], value: object) -> None:
    for key in path[:-1]:
        if not isinstance(values.get(key), dict):
            values[key] = {}
        values = values[key]
    values[path[-1]] = value


def _read(file: Path) -> dict[str, Any]:
    import yaml

    class Loader(yaml.SafeLoader):
        def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
            seen = set()
            for key, _ in node.value:
                if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                    if key.value in seen:
                        raise yaml.MarkedYAMLError(problem=f'"{key.value}" is given twice', problem_mark=key.start_mark)
                    seen.add(key.value)
            return super().construct_mapping(node, deep)

    try:
        with file.open("rb") as stream:
            content = stream.read(FILE_LIMIT + 1)
        if len(content) > FILE_LIMIT:
            raise DetectorError(f"{file}: a configuration may be at most 1 MiB")
        documents = [document for document in yaml.load_all(content, Loader) if document is not None]
    except OSError as error:
        raise DetectorError(f"cannot read the configuration {file}: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:  # its own text quotes the line, which may hold a password
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise DetectorError(f"{file}{line}: not valid YAML: {error.problem}") from None
    except (yaml.YAMLError, RecursionError, ValueError):
        raise DetectorError(f"{file}: not valid YAML text") from None
    if len(documents) > 1 or not all(isinstance(document, dict) for document in documents):
        raise DetectorError(f"{file}: expected one YAML document of keys and values")
    return documents[0] if documents else {}
