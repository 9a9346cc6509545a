"""Objects that an API server would not have written: edited, redacted, or passed through YAML or another client.

The strict schemas stay fast because they know nothing of this. An object comes here only once they have refused it.
"""

import contextlib
import functools
import re
from datetime import UTC, date, datetime
from typing import Any, TypeVar, cast

import msgspec
from msgspec import inspect

from detector.observations.facts import LATEST_TIME

S = TypeVar("S")

_UNKNOWN: Any = object()
_GO_TIME = re.compile(r"(\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(?:\.\d+)?) ?(Z|[+-]\d\d:?\d\d|UTC)?(?: .*)?", re.ASCII)


def convert(content: dict[str, Any], schema: type[S]) -> S:
    """Converts an object to a schema, leaving out each field that makes no sense."""
    try:
        return msgspec.convert(content, schema)
    except msgspec.ValidationError:
        return msgspec.convert(_sensible(content, _layout(cast(type, schema))), schema)


def moment_of(value: object) -> float | None:
    """Returns seconds since the epoch, from RFC 3339, Go's default format or a number."""
    if isinstance(value, str):
        go = _GO_TIME.fullmatch(value.strip())
        with contextlib.suppress(ValueError):
            value = datetime.fromisoformat(go[1] + (go[2] or "").replace("UTC", "Z") if go else value.strip().upper())
    if isinstance(value, date) and not isinstance(value, datetime):
        value = datetime(value.year, value.month, value.day, tzinfo=UTC)
    if isinstance(value, datetime):
        value = (value if value.tzinfo else value.replace(tzinfo=UTC)).timestamp()
    return float(value) if isinstance(value, int | float) and 1 < value < LATEST_TIME else None


@functools.cache
def _layout(schema: type) -> inspect.Type:
    return inspect.type_info(schema)


def _sensible(value: Any, wanted: inspect.Type) -> Any:
    if value is None:
        return _UNKNOWN
    match wanted:
        case inspect.UnionType():
            readings = (_sensible(value, part) for part in wanted.types)
            return next((reading for reading in readings if reading is not _UNKNOWN), _UNKNOWN)
        case inspect.AnyType():
            return value
        case inspect.StructType() if isinstance(value, dict):
            fields = ((field.encode_name, field.type) for field in wanted.fields)
            return _known({name: _sensible(value.get(name), part) for name, part in fields})
        case inspect.DictType() if isinstance(value, dict):
            return _known({str(key): _sensible(item, wanted.value_type) for key, item in value.items()})
        case inspect.VarTupleType() if isinstance(value, list):
            return [kept for item in value if (kept := _sensible(item, wanted.item_type)) is not _UNKNOWN]
        case inspect.StrType() if isinstance(value, str | int | float):
            return str(value)  # YAML reads a bare True or 4.12 as no string
        case inspect.IntType() if re.fullmatch(r"-?\d{1,18}(\.0*)?", str(value).strip(), re.ASCII):
            return int(str(value).partition(".")[0])
        case inspect.BoolType() if str(value).lower() in ("true", "false"):
            return str(value).lower() == "true"
        case inspect.DateTimeType() if moment := moment_of(value):
            return datetime.fromtimestamp(moment, UTC)
    return _UNKNOWN


def _known(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not _UNKNOWN}
