"""Writes the parts of the chart that follow from the code: python scripts/chart.py

They are the schema of `config` in helm/values.schema.json, helm/files/generated.yaml and the dashboards. Run it after
adding a setting, an alert, a kind or a value.
"""

import json
import runpy
from pathlib import Path
from typing import Annotated, Literal, get_args, get_origin

import msgspec
import yaml

from detector.config.conversion import is_a, without_none
from detector.config.rules import ConditionStatus
from detector.config.settings import Settings
from detector.config.values import Address, Duration, Scalar, Section, Url
from detector.observations.kinds import KINDS
from detector.watch.targets import switch_of

ROOT = Path(__file__).parents[1]
CHART = ROOT / "helm"

# The schema must take all that the detector takes, which includes a number or a boolean in quotes, text without them,
# one item for a list, and null for a default.
TEXT = {"type": ["string", "number", "boolean", "null"]}
SCALARS = {
    str: TEXT,
    bool: {"enum": [True, False, "true", "false", "True", "False", "TRUE", "FALSE", 1, 0, "1", "0", None]},
    int: {"type": ["integer", "string", "null"], "pattern": r"^-?\d+$"},
    float: {"type": ["number", "string", "null"], "pattern": r"^-?\d+(\.\d+)?([eE][+-]?\d+)?$"},
    Duration: {
        "if": {"const": 0},
        "else": {"type": ["string", "null"], "pattern": r"^(0|(\d+(\.\d+)?(ms|[wdhms]))+)$"},
    },
    Url: {"type": ["string", "null"], "pattern": r"^https?://[^\s@/]+(/\S*)?$"},
    Address: {"type": ["string", "null"], "pattern": r"^(\[[0-9a-fA-F:.]+\]|[\w.-]*):\d{1,5}$"},
    ConditionStatus: {"type": ["string", "boolean", "null"], "pattern": "^([Tt]rue|[Ff]alse|[Uu]nknown)$"},
}
BOUNDS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "lt": "exclusiveMaximum"}


class ConfigSchema:
    """Each section is written once, under `definitions`."""

    def __init__(self):
        self.definitions = {}

    def of(self, annotation):
        annotation = without_none(annotation)
        origin, arguments = get_origin(annotation), get_args(annotation)
        if origin is Annotated:
            base, limits = arguments
            given = {word: getattr(limits, key) for key, word in BOUNDS.items()}
            return {"allOf": [self.of(base), {word: bound for word, bound in given.items() if bound is not None}]}
        if origin is Literal:
            return {"enum": [*arguments, None]}
        if origin is tuple:
            item = self.of(arguments[0])
            return {"if": {"type": "array"}, "then": {"items": item}, "else": item}
        if origin is dict:
            return {"type": ["object", "null"], "additionalProperties": self.of(arguments[1])}
        if is_a(annotation, Section):
            return self._define(annotation.__name__, lambda: self._section(annotation))
        if annotation in SCALARS:
            return self._define(annotation.__name__, lambda: SCALARS[annotation])
        if is_a(annotation, Scalar):
            return self.of(str)
        raise TypeError(f"teach scripts/chart.py the type {annotation}")

    def _define(self, name, schema):
        if f"config.{name}" not in self.definitions:
            self.definitions[f"config.{name}"] = schema()
        return {"$ref": f"#/definitions/config.{name}"}

    def _section(self, section):
        properties = {field.encode_name: self.of(field.type) for field in msgspec.structs.fields(section)}
        schema = {"type": ["object", "null"], "additionalProperties": False, "properties": properties}
        # What is wrong with a section that was left empty is what it cannot do without.
        missing = [key for key, _ in section().problems()]
        if required := [key for key in missing if key in properties]:
            schema["required"] = required
        elif missing:
            schema["minProperties"] = 1
        return schema


def role_rows():
    for kind in KINDS:
        row = {"group": kind.group, "resource": kind.plural, "namespaced": kind.namespaced}
        if switch := switch_of(kind):
            row["switch"] = switch
        if kind.only:
            row["names"] = sorted({name for _, name in kind.only})
        yield row


def schema_file():
    whole, config = json.loads((CHART / "values.schema.json").read_text()), ConfigSchema()
    whole["properties"]["config"] = config.of(Settings)
    own = {name: schema for name, schema in whole["definitions"].items() if not name.startswith("config.")}
    whole["definitions"] = own | dict(sorted(config.definitions.items()))
    return json.dumps(whole, indent=2) + "\n"


def generated_file():
    content = {"kinds": list(role_rows())}
    return "# Written by scripts/chart.py. Do not edit.\n" + yaml.safe_dump(content, default_flow_style=None, width=120)


def files():
    dashboards = runpy.run_path(ROOT / "scripts" / "dashboards.py")["dashboards"]()
    return {
        CHART / "values.schema.json": schema_file(),
        CHART / "files" / "generated.yaml": generated_file(),
        **{CHART / "dashboards" / name: text for name, text in dashboards.items()},
    }


if __name__ == "__main__":
    for path, text in files().items():
        path.write_text(text)
