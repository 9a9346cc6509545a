"""Every alert there is. A rule is found by being in the `rules` package."""

import importlib
import pkgutil
from collections.abc import Iterator

from detector.config.conversion import suggestion
from detector.config.settings import Settings
from detector.config.values import MINUTE
from detector.engine import rules
from detector.engine.base.findings import AlertType
from detector.engine.evaluation.custom import custom_rule
from detector.engine.evaluation.rule import Rule
from detector.engine.learners.dispatch import LEARNED
from detector.engine.rules._named import with_named_suspects


def _rules_by_area() -> dict[str, list[Rule]]:
    """Returns the rules that the modules of `rules` declare, by their folder."""
    found: dict[str, list[Rule]] = {}
    for module in pkgutil.walk_packages(rules.__path__, f"{rules.__name__}."):
        for value in vars(importlib.import_module(module.name)).values():
            if isinstance(value, Rule):
                found.setdefault(module.name.split(".")[-2], []).append(value)
    return found


RULES_BY_AREA = _rules_by_area()
RULES = tuple(rule for area in RULES_BY_AREA.values() for rule in area)
# Raised by delivery, which has the wall clock.
BLIND = AlertType(
    name="DetectorBlind",
    fires="for {after} a cluster has sent no heartbeat, a required kind has been out of sight, "
    "or nothing could be judged",
    quiet="a kind that is optional or that the cluster does not serve; a short backlog",
    after=2 * MINUTE,
)
ALERT_TYPES = {row.name: row for row in (*(rule.type for rule in RULES), BLIND, *LEARNED)}


def rules_with(settings: Settings) -> list[Rule]:
    own = {declared.name: custom_rule(declared) for declared in settings.custom_rules}
    built_in = (rule for rule in RULES if rule.type.name not in own)
    return [with_named_suspects(rule) for rule in (*built_in, *own.values())]


def check_rule_names(settings: Settings) -> Iterator[str]:
    """Yields an error for each setting on an alert that does not exist, or that has no such setting."""
    taken = {BLIND.name}  # delivery raises it, so no rule can take its place
    for index, own in enumerate(settings.custom_rules):
        if own.name in taken:
            yield f"customRules[{index}].name: there is already an alert named {own.name}"
        taken.add(own.name)
    types = ALERT_TYPES | {rule.type.name: rule.type for rule in rules_with(settings)}
    known = list(types)
    tuned = {f"overrides[{index}].rules": override.rules for index, override in enumerate(settings.overrides)}
    for path, tunings in {"rules": settings.rules, **tuned}.items():
        for name, tuning in tunings.items():
            if name not in types:
                yield f"{path}.{name}: unknown alert{suggestion(name, known)}"
                continue
            for key in ("after", "count", "window"):
                if getattr(tuning, key) is not None and getattr(types[name], key) is None:
                    yield f"{path}.{name}.{key}: this alert has no {key}"
    for index, scope in enumerate(settings.ignore):
        for name in scope.rules:
            if name not in types:
                yield f'ignore[{index}].rules: unknown alert "{name}"{suggestion(name, known)}'
