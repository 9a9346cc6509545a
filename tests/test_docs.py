"""The manual keeps up with the product."""

import re
import runpy

import msgspec
import pytest

from detector.config.settings import Settings
from detector.config.values import Section
from tests.scenario import ROOT

DOCS = ROOT / "docs"


def test_the_alert_tables_are_the_catalogues():
    page = runpy.run_path(ROOT / "scripts" / "alert_tables.py")["page"]()
    assert page == (DOCS / "alerts.md").read_text(), "docs/alerts.md is stale: run scripts/alert_tables.py"


def manual():
    return "".join(page.read_text() for page in DOCS.glob("*.md"))


def keys_of(section):
    for field in msgspec.structs.fields(section):
        yield field.encode_name
        if isinstance(field.default, Section):
            yield from keys_of(type(field.default))


def test_every_setting_is_documented():
    words = set(re.findall(r"\w+", manual()))
    assert set(keys_of(Settings)) - words == set()


def test_every_metric_is_documented():
    source = "".join(path.read_text() for path in (ROOT / "detector").rglob("*.py"))
    page = manual()
    assert [name for name in re.findall(r'"(detector_\w+)"', source) if name not in page] == []


@pytest.mark.parametrize("page", [*sorted(ROOT.glob("*.md")), *sorted(DOCS.glob("*.md"))], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
