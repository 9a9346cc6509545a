"""No rule is without its tests or its runbook."""

from importlib import import_module
from pathlib import Path

from detector.engine.catalogue import ALERT_TYPES, RULES
from tests.engine.rules.stories import WITH_A_FAULT, WITH_A_TWIN
from tests.scenario import ROOT


def test_every_rule_has_a_fault_and_a_harmless_twin():
    for path in Path(__file__).parent.rglob("test_*.py"):
        import_module(".".join(path.relative_to(ROOT).with_suffix("").parts))
    rules = {rule.type.name for rule in RULES}
    only_hints = {rule.type.name for rule in RULES if not rule.type.fires}
    assert rules - only_hints - WITH_A_FAULT == set()
    assert rules - WITH_A_TWIN == set()


def test_every_alert_has_a_runbook():
    pages = {path.stem for path in (ROOT / "detector" / "runbooks").glob("*.md")}
    assert ALERT_TYPES.keys() <= pages
    # The alerts on the detector's own health are raised by delivery and by the chart.
    assert {page for page in pages - ALERT_TYPES.keys() if not page.startswith("Detector")} == {"CustomRule"}
