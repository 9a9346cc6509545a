"""The manual keeps up with the product, and every link to it leads somewhere."""

import re
import runpy

import msgspec
import pytest

from detector.config.settings import Settings
from detector.config.values import Section
from detector.reports.page import runbooks
from tests.scenario import ROOT

DOCS = ROOT / "docs"
REFERENCE = DOCS / "reference"
FOLDERS = "detector", "docs", "examples", "helm", "load-tests", "scripts", "tests"
DATA = ROOT / "tests" / "data"
RELEASED = (DATA / "released-addresses.txt").read_text().splitlines()


def files(*suffixes):
    found = [*ROOT.iterdir(), *(path for folder in FOLDERS for path in (ROOT / folder).rglob("*"))]
    return sorted(path for path in found if path.suffix in suffixes)


def test_the_reference_is_what_the_code_gives():
    generated = runpy.run_path(ROOT / "scripts" / "reference.py")["files"]()
    assert generated == {page: page.read_text() for page in REFERENCE.iterdir()}, "run scripts/reference.py"


def keys_of(section):
    for field in msgspec.structs.fields(section):
        yield field.encode_name
        if isinstance(field.default, Section):
            yield from keys_of(type(field.default))


def test_every_setting_is_in_the_reference():
    first_cells = " ".join(re.findall(r"(?m)^\| `(\S+)`", (REFERENCE / "settings.md").read_text()))
    assert set(keys_of(Settings)) - set(re.findall(r"\w+", first_cells)) == set()


def test_every_metric_is_in_the_reference():
    source = "".join(path.read_text() for path in (ROOT / "detector").rglob("*.py"))
    names = re.findall(r'(?:Counter|Gauge|Histogram|Info|Family)\(\s*"(detector_\w+)"', source)
    page = (REFERENCE / "metrics.md").read_text()
    assert len(names) > 40
    assert [name for name in names if f"`{name}" not in page] == []


def prose(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text())


def anchors(page):
    """Returns the anchors that GitHub gives the page's headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    if not target.exists():
        return False
    return not anchor or anchor in anchors(target)


def test_every_relative_link_and_anchor_resolves():
    links = [(page, link) for page in files(".md") for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page))]
    assert len(links) > 200
    assert [(page.relative_to(ROOT), link) for page, link in links if not leads_somewhere(link, page)] == []


def test_every_page_that_the_code_or_the_chart_names_exists():
    sources = [
        path for path in files(".py", ".yaml", ".tpl", ".tmpl", ".txt", ".html") if not path.is_relative_to(DATA)
    ]
    named = {name for path in sources for name in re.findall(r"\bdocs/[\w/-]+\.md(?:#[\w-]+)?", path.read_text())}
    assert named
    assert [name for name in named if not leads_somewhere(name, ROOT / "README.md")] == []


def released(sort):
    return [line.split()[1] for line in RELEASED if line.startswith(f"{sort} ")]


def test_every_runbook_that_a_release_linked_to_is_still_served():
    assert len(released("runbook")) > 70
    assert set(released("runbook")) - runbooks.shipped().keys() == set()


@pytest.mark.parametrize("page", released("message"))
def test_a_page_that_a_released_message_names_is_still_there(page):
    assert (ROOT / page).exists()


@pytest.mark.parametrize("page", released("comment"))
def test_a_page_that_a_released_comment_names_is_there_or_the_changelog_says_where_it_went(page):
    assert (ROOT / page).exists() or f"`{page}`" in (ROOT / "CHANGELOG.md").read_text()
