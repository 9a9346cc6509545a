"""Writes the parts of the chart that follow from the code: python scripts/chart.py

They are the schema of `config` in helm/values.schema.json, helm/files/generated.yaml and the dashboards. Run it after
adding a setting, an alert, a kind or a value.
"""

import json
import runpy
import tarfile
from bisect import bisect_left
from pathlib import Path
from typing import Annotated, Literal, get_args, get_origin

import msgspec
import yaml

from detector.config.conversion import is_a, without_none
from detector.config.rules import ConditionStatus, CustomRule, Tuning
from detector.config.settings import Settings
from detector.config.values import DAY, MINUTE, Address, Duration, Scalar, Section, Url
from detector.engine.catalogue import ALERT_TYPES, check_rule_names
from detector.observations.kinds import KINDS

ROOT = Path(__file__).parents[1]
CHART = ROOT / "helm"
FIRST_RELEASE = ROOT / "tests" / "deployment" / "kube-event-detector-0.1.0.tgz"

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
        if origin is dict and arguments[1] is Tuning:
            return self._define("rules", self._tunings)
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

    def _section(self, section, without=()):
        fields = [field for field in msgspec.structs.fields(section) if field.encode_name not in without]
        properties = {field.encode_name: self.of(field.type) for field in fields}
        schema = {"type": ["object", "null"], "additionalProperties": False, "properties": properties}
        # What is wrong with a section that was left empty is what it cannot do without.
        missing = [key for key, _ in section().problems()]
        if required := [key for key in missing if key in properties]:
            schema["required"] = required
        elif missing:
            schema["minProperties"] = 1
        return schema

    def _tunings(self):
        """Not every alert has a wait, a count and a window. Any other name may be a rule of the user's own."""
        properties = {}
        for name in filter(is_reserved, sorted(ALERT_TYPES)):
            tunings = {key: Settings(rules={name: Tuning(**{key: 1})}) for key in ("after", "count", "window")}
            lacking = [key for key, settings in tunings.items() if any(check_rule_names(settings))]
            variant = ".without-".join(["Tuning", *lacking])
            properties[name] = self._define(variant, lambda lacking=lacking: self._section(Tuning, lacking))
        return {"type": ["object", "null"], "properties": properties, "additionalProperties": self.of(Tuning)}


def duration_limits(annotation):
    """The limits of each duration in milliseconds, in a tree like the settings. JSON Schema cannot compare those."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is tuple:
        return duration_limits(arguments[0])
    if origin is dict:
        limits = duration_limits(arguments[1])
        return limits and {"*": limits}
    if not is_a(annotation, Section):
        return {}
    tree = {}
    for field in msgspec.structs.fields(annotation):
        held = without_none(field.type)
        tree[field.encode_name] = _limits_of(annotation, field) if held is Duration else duration_limits(held)
    return {key: limits for key, limits in tree.items() if limits}


def _limits_of(section, field):
    """A section states its limits in code, so they are found by asking it."""

    def problem(milliseconds):
        problems = section(**{field.name: Duration(milliseconds / 1000)}).problems()
        return dict(problems).get(field.encode_name)

    usual, longest = int((field.default or MINUTE) * 1000), int(365 * DAY * 1000)
    if problem(usual) or not (problem(0) or problem(longest)):
        return {}
    least = bisect_left(range(usual), True, key=lambda milliseconds: not problem(milliseconds))
    too_long = bisect_left(range(longest + 1), True, lo=usual, key=lambda milliseconds: bool(problem(milliseconds)))
    return {"least": least, "most": too_long - 1, "problem": problem(0) or problem(longest)}


def added(values, before):
    """The values that the first release's chart did not have."""
    found = {}
    for key, value in values.items():
        if key not in before:
            found[key] = value
        elif isinstance(value, dict) and (within := added(value, before[key])):
            found[key] = within
    return found


def is_reserved(name):
    """Whether a rule of the user's own may not be called this."""
    return any(check_rule_names(Settings(custom_rules=(CustomRule(name=name),))))


def role_rows():
    for kind in KINDS:
        row = {"group": kind.group, "resource": kind.plural, "namespaced": kind.namespaced, "optIn": kind.opt_in}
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
    with tarfile.open(FIRST_RELEASE) as archive:
        first_values = yaml.safe_load(archive.extractfile("kube-event-detector/values.yaml"))
    content = {
        "addedValues": added(yaml.safe_load((CHART / "values.yaml").read_text()), first_values),
        "alerts": sorted(ALERT_TYPES),
        "reservedNames": [name for name in sorted(ALERT_TYPES) if is_reserved(name)],
        "durationLimits": duration_limits(Settings),
        "kinds": list(role_rows()),
    }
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
