"""Writes docs/reference from the code: python scripts/reference.py

Run it after changing an alert, a setting, a metric, a kind, a command or the API's description.
"""

import ast
import collections
import functools
import importlib
import inspect
import itertools
import re
from pathlib import Path
from typing import Literal, get_args, get_origin

import click
import msgspec
import yaml
from prometheus_client.metrics import MetricWrapperBase

from detector import cli
from detector.config import rules
from detector.config.conversion import without_none
from detector.config.settings import Settings
from detector.config.values import Duration, Section
from detector.engine.catalogue import ALERT_TYPES
from detector.engine.model import warning_counts
from detector.observations.kinds import KINDS
from detector.watch.targets import switch_of
from detector.web import cluster_metrics

ROOT = Path(__file__).parents[1]
FOLDER = ROOT / "docs" / "reference"
_USES_TO_BE_SHARED = 4  # an option that so many commands have is described once


def _table(headings, rows):
    lines = [headings, *([" ".join(cell.split()).replace("|", r"\|") for cell in row] for row in rows)]
    heading, *body = (f"| {' | '.join(line)} |" for line in lines)
    return "\n".join([heading, "|---" * len(headings) + "|", *body])


def _code(words):
    return ", ".join(f"`{word}`" for word in words)


def _runbook(name):
    return f"[{name}](../../detector/runbooks/{name}.md)"


def _with_settings(row, text):
    durations = {name: Duration(value) for name in ("after", "window") if (value := getattr(row, name)) is not None}
    settings = {name: f"{value} (`{name}`)" for name, value in {**durations, "count": row.count}.items()}
    return text.format(**settings)


def _catalogue(rows):
    cells = [(_runbook(row.name), _with_settings(row, row.fires), _with_settings(row, row.quiet)) for row in rows]
    return _table(("Alert", "Fires when", "Stays quiet for"), cells)


def _health_rules():
    for group in yaml.safe_load((ROOT / "helm" / "rules.yaml").read_text())["groups"]:
        for rule in group["rules"]:
            summary = re.sub(r"{{ \$labels\.(\w+) }}", lambda found: found[1].upper(), rule["annotations"]["summary"])
            yield _runbook(rule["alert"]), rule.get("for", "0s"), summary


def alerts():
    rows = sorted(ALERT_TYPES.values(), key=lambda row: row.name)
    yield "# Every alert"
    yield (
        "[Alerts](../alerts.md) says what they have in common. Each name leads to its runbook. A word in brackets is "
        "the [setting](settings.md#an-alerts-settings) for the figure before it. The alerts named Cluster… and "
        "MachineConfigPool… are OpenShift's, and an operator there is a ClusterOperator."
    )
    yield "A claim is a PersistentVolumeClaim, a budget a PodDisruptionBudget, and a Warning an event of that type."
    yield "## Rules"
    yield _catalogue(row for row in rows if row.fires and not row.learned)
    yield f"Critical by default: {', '.join(row.name for row in rows if row.severity == 'critical')}."
    yield "## Learned alerts"
    yield _catalogue(row for row in rows if row.learned)
    yield "## Hints"
    yield _table(("Hint", "Is given when"), [(_runbook(row.name), row.hint) for row in rows if row.hint])
    yield "## The detector's own health"
    health = list(_health_rules())
    runbooks = sorted(path.stem for path in (ROOT / "detector" / "runbooks").glob("Detector*.md"))
    own = [link for link in map(_runbook, runbooks) if link not in (row[0] for row in health)]
    yield f"The detector itself sends {', '.join(own)}. Prometheus raises these, with the chart's `prometheusRule`:"
    yield _table(("Alert", "After", "Says"), health)
    yield "## Overlap with stock alerts"
    yield "These Prometheus alerts of kube-prometheus-stack (`kubernetes`) and OpenShift cover the same ground."
    stock = [(row.name, row.stock.get("kubernetes", ""), row.stock.get("openshift", "")) for row in rows if row.stock]
    yield _table(("Ours", "`kubernetes`", "`openshift`"), stock)


@functools.cache
def _docstrings(section):
    """Returns the string that follows each field in the class's source, by the field's name."""
    body = ast.parse(inspect.getsource(section)).body[0].body
    pairs = itertools.pairwise(body)
    return {
        field.target.id: text.value.value
        for field, text in pairs
        if isinstance(field, ast.AnnAssign) and isinstance(text, ast.Expr)
    }


def _default(value):
    if isinstance(value, bool):
        return f"`{str(value).lower()}`"
    if not value or value is msgspec.NODEFAULT:
        return ""
    return f"`{value}`"


def _choices(annotation):
    annotation = without_none(annotation)
    if get_origin(annotation) is tuple:
        return _choices(get_args(annotation)[0])
    return f"Takes {_code(get_args(annotation))}." if get_origin(annotation) is Literal else ""


def _setting_rows(section, prefix=""):
    for field in msgspec.structs.fields(section):
        key = prefix + field.encode_name
        if isinstance(field.default, Section):
            yield from _setting_rows(type(field.default), f"{key}.")
        elif field.name in _docstrings(section):
            yield f"`{key}`", _default(field.default), f"{_docstrings(section)[field.name]} {_choices(field.type)}"
        else:
            raise ValueError(f"{section.__name__}.{field.name} needs a docstring on the line below it")


def settings():
    headings = "Key", "Default", "Meaning"
    rows, sections = list(_setting_rows(Settings)), ("kubernetes", "kafka", "alertmanager")
    yield "# Every setting"
    yield (
        "[Configuration](../configuration.md) says where they go. The chart's values are in "
        "[values.yaml](../../helm/values.yaml)."
    )
    yield "## General"
    yield _table(headings, [row for row in rows if not row[0].startswith(tuple(f"`{name}." for name in sections))])
    for name in sections:
        yield f"## `{name}`"
        yield _table(headings, [row for row in rows if row[0].startswith(f"`{name}.")])
    yield "## An alert's settings"
    yield "Under `rules.NAME`. `after`, `count` and `window` apply only where [the alert's row](alerts.md) has them."
    yield _table(("Key", "Meaning"), [(key, meaning) for key, _, meaning in _setting_rows(rules.Tuning)])
    yield "## Scopes"
    yield (
        "An entry of `overrides` or `ignore` has these beside its `rules`. All that are given must match. All but "
        "`selector` are lists of globs (`*`, `?`, `[abc]`), of which one must match."
    )
    yield _table(("Key", "Matches"), [(key, meaning) for key, _, meaning in _setting_rows(rules.Scope)])
    yield "## A rule of your own"
    yield "An entry of `customRules`. A pattern must match whole, but for that of `message`."
    yield _table(headings, _setting_rows(rules.CustomRule))


def _process_metrics(module):
    for metric in vars(importlib.import_module(module)).values():
        if isinstance(metric, MetricWrapperBase):
            (family,) = metric.describe()
            suffix = {"counter": "_total", "info": "_info"}.get(family.type, "")
            yield f"`{family.name}{suffix}`", _code(metric._labelnames), family.documentation


def _cluster_metrics(families):
    return [(f"`{family.name}`", _code(family.labels), family.help) for family in families]


def metrics():
    headings = "Metric", "Labels", "Meaning"
    naming = cluster_metrics._NAMING
    yield "# Every metric"
    yield "## Counts for each cluster"
    yield (
        "These and the next table's also have the label `cluster`. A watched namespace is in `target_namespace`, "
        f"since Prometheus puts the detector's own in `namespace`. A cluster has at most {cluster_metrics.NAMESPACES} "
        f"namespaces, {cluster_metrics.INCIDENTS} incidents, {cluster_metrics.NAMED_OBJECTS} nodes, operators or "
        f"changes, and {warning_counts._MOST_SERIES} pairs of namespace and Warning reason. They are absent until the "
        "first [copy of the findings](../incidents.md#the-incident-view) is made, whose age is "
        "`detector_snapshot_age_seconds`."
    )
    yield _table(headings, _cluster_metrics(family for family in cluster_metrics._FAMILIES if family not in naming))
    yield "## Metrics that need the login"
    yield (
        "These name an incident or an object, so they need [the view's "
        "password](../watching.md#who-can-read-and-silence)."
    )
    yield _table(headings, _cluster_metrics(naming))
    for title, module in (
        ("The watcher", "detector.watch.metrics"),
        ("The stream and the state", "detector.service.metrics"),
        ("Delivery", "detector.delivery.metrics"),
        ("The process", "detector.web.server"),
    ):
        yield f"## {title}"
        yield _table(headings, _process_metrics(module))


def kinds():
    def row(kind):
        switch = switch_of(kind)
        setting = f"`{switch}`{', off by default' if kind.opt_in else ''}" if switch else ""
        names = ", ".join(f"{namespace}/{name}" for namespace, name in kind.only)
        return kind.name, f"`{kind.resource}`" + (f", only {names}" if names else ""), setting

    yield "# Every kind that is watched"
    yield (
        "Each needs `list` and `watch`. Any [custom resource](../watching.md#what-it-reads) that the role allows is "
        "watched too. A switch is a setting under `kubernetes`, and a value under the chart's `read`."
    )
    yield "## Required"
    yield "If one is served but cannot be watched, its rules pause and DetectorBlind fires."
    yield _table(("Kind", "Resource"), [row(kind)[:2] for kind in KINDS if kind.required])
    yield "## Optional"
    yield (
        "If one cannot be watched, its rules pause, its edits are not seen, and no one is paged. The log names the "
        "missing grant once, and `detector_watch_optional_in_sight` is 0. Admission policies are followed in an alpha "
        "or beta version where the cluster has no other."
    )
    yield _table(("Kind", "Resource", "Switch"), [row(kind) for kind in KINDS if not kind.required])


def _leaves(command, path):
    if not isinstance(command, click.Group):
        yield path, command
        return
    context = click.Context(command)
    for name in command.list_commands(context):
        yield from _leaves(command.get_command(context, name), f"{path} {name}")


def _options(command):
    context = click.Context(command)
    records = (option.get_help_record(context) for option in command.params if isinstance(option, click.Option))
    return [record for record in records if record]


def commands():
    leaves = dict(_leaves(cli.main, "detector"))
    uses = collections.Counter(itertools.chain.from_iterable(map(_options, leaves.values())))
    usual = {}  # each flag's most common meaning
    for (flag, text), count in uses.most_common():
        if count >= _USES_TO_BE_SHARED:
            usual.setdefault(flag, text)
    shared = list(usual.items())
    yield "# Every command"
    yield "[Commands](../commands.md) explains them. Each exits with status 2 for a wrong setting or input."
    yield "## Shared options"
    yield _table(("Option", "Meaning"), [(f"`{flag}`", text) for flag, text in shared])
    for path, command in leaves.items():
        arguments = command.collect_usage_pieces(click.Context(command))[1:]
        yield f"## {path}"
        yield f"`{' '.join([path, *arguments])}`: {command.get_short_help_str(limit=200)}"
        if own := [(f"`{flag}`", text) for flag, text in _options(command) if (flag, text) not in shared]:
            yield _table(("Option", "Meaning"), own)
        if flags := [re.search(r"--[\w-]+", flag)[0] for flag, text in _options(command) if (flag, text) in shared]:
            yield f"Shared options: {_code(flags)}."


def _name_in(reference):
    return reference["$ref"].rpartition("/")[2]


def _type(schema, objects):
    """Returns a key's type in words, with links to the objects that have a table of their own."""
    if "$ref" in schema:
        name = _name_in(schema)
        return f"[{name}](#{name.lower()})" if objects[name].get("properties") else _type(objects[name], objects)
    if "oneOf" in schema:
        return " or ".join(_type(each, objects) for each in schema["oneOf"])
    if "enum" in schema or "const" in schema:
        return _code(schema.get("enum") or [schema["const"]])
    if schema["type"] == "array":
        return f"list of {_type(schema['items'], objects)}"
    words = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
    return " or ".join("time" if word == "string" and "format" in schema else word for word in words)


def _key_rows(schema, objects, prefix=""):
    for key, value in schema.get("properties", {}).items():
        referred = objects[_name_in(value)] if "$ref" in value else {}
        fallback = "" if "properties" in referred else referred.get("description", "")
        yield f"`{prefix}{key}`", _type(value, objects), value.get("description", fallback)
        yield from _key_rows(value, objects, f"{prefix}{key}.")
        yield from _key_rows(value.get("items", {}), objects, f"{prefix}{key}[].")


def api():
    description = yaml.safe_load((ROOT / "detector" / "query" / "openapi.yaml").read_text())
    objects, shared = description["components"]["schemas"], description["components"]["parameters"]
    routes, parameters = [], {}
    for path, methods in description["paths"].items():
        for method, operation in methods.items():
            own = [shared[_name_in(each)] if "$ref" in each else each for each in operation.get("parameters", [])]
            parameters |= {each["name"]: each["description"] for each in own if "description" in each}
            answer = operation["responses"]["200"]["content"]["application/json"]["schema"]
            query = _code(each["name"] for each in own if each["in"] == "query")
            text = f"{operation['summary']}. {operation.get('description', '')}"
            routes.append((f"`{method.upper()} {path}`", query, _type(answer, objects), text))
    yield "# The API and its JSON"
    yield description["info"]["description"]
    yield (
        "The commands print the same objects with `--output json`. `/api/v1/openapi.json` also has each route's errors."
    )
    yield (
        "Every route needs [the view's login](../watching.md#who-can-read-and-silence). An acknowledgement needs its "
        "own password, in Base64 in the header `Detector-Password`, and a body of `by` and `comment`."
    )
    yield "## Routes"
    yield _table(("Route", "Parameters", "Answer", "Does"), routes)
    yield _table(("Parameter", "Meaning"), [(f"`{name}`", text) for name, text in parameters.items()])
    for name, schema in objects.items():
        if "properties" in schema:
            yield f"## {name}"
            bases = [f"It has the keys of {_type(base, objects)} too." for base in schema.get("allOf", [])]
            yield " ".join([schema.get("description", ""), *bases]).strip()
            yield _table(("Key", "Type", "Meaning"), _key_rows(schema, objects))


def files():
    notice = "<!-- Written by scripts/reference.py. Do not edit. -->\n"
    pages = alerts, settings, metrics, kinds, commands, api
    return {FOLDER / f"{page.__name__}.md": notice + "\n\n".join(filter(None, page())) + "\n" for page in pages}


if __name__ == "__main__":
    for path, text in files().items():
        path.write_text(text)
