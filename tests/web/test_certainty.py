"""The terminal and the page say "Cause" only of a clear one, and otherwise that they are not sure."""

import click
import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from detector.delivery import terminal
from detector.engine.output import Alert, PossibleCause, Subject
from detector.reports import html, text
from tests.engine.incidents.faults import crash_after_two_dependencies
from tests.readers.test_incident_fields import DATABASE, INCIDENT, REPORT, ROLLOUT, UNDO
from tests.scenario import settings_of
from tests.web.site import cluster

RELEASE = PossibleCause(DATABASE, ROLLOUT.text, replace(ROLLOUT, undo=""), 6, ("It came just before.",))
DISK = PossibleCause(Subject("Node", "", "node-a"), "Node node-a is failing.", None, 5, ("The pods are on it.",))
OWN_FAULT = PossibleCause(DATABASE, "It has a fault of its own.", None, 4, ("Nothing else explains it.",))
RULED_OUT = "Service shop/dns: it still serves."

STORED = replace(INCIDENT, chain=(), changes=(ROLLOUT,))
CHANGED = replace(STORED, confident=True, causes=(RELEASE, DISK), ruled_out=(RULED_OUT,))
BROKEN = replace(STORED, confident=True, causes=(OWN_FAULT,), undo="")
UNSURE = replace(CHANGED, confident=False, undo="")
HOSTILE = "<img src=x>\x1b[2J\nCause     forged"

# Each incident, and the lines that it has under each caption.
ACCOUNTS = {
    "stored by an earlier release": (STORED, {"Cause": ["It exits with 3."]}),
    "the root itself": (BROKEN, {"Cause": ["It exits with 3.", "Nothing else explains it."]}),
    "a change": (
        CHANGED,
        {
            "Seen": ["It exits with 3."],
            "Cause": [ROLLOUT.text, "It came just before."],
            "Others": ["Less likely: Node node-a is failing.", "The pods are on it."],
            "Ruled out": [RULED_OUT],
        },
    ),
    "not sure": (
        UNSURE,
        {
            "Seen": ["It exits with 3."],
            "Not sure": [
                "The cause is not clear. It may be:",
                f"(1) {ROLLOUT.text}",
                "It came just before.",
                "(2) Node node-a is failing.",
                "The pods are on it.",
            ],
            "Ruled out": [RULED_OUT],
        },
    ),
}


def in_terminal(incident):
    return click.unstyle(text.render(replace(REPORT, incidents=(incident,))))


@pytest.fixture
def card_of(page, tmp_path):
    def open_card(incident):
        (file := tmp_path / "report.html").write_text(html.render(replace(REPORT, incidents=(incident,))))
        page.goto(file.as_uri())
        return page.locator(".incident")

    return open_card


@pytest.mark.parametrize("name", ACCOUNTS)
def test_the_terminal_says_how_sure_it_is(name):
    incident, expected = ACCOUNTS[name]
    found, caption = {}, ""
    for line in in_terminal(incident).partition("\nImpact")[0].splitlines()[5:]:
        caption = line[:10].strip() or caption
        found.setdefault(caption, []).append(line[10:].removeprefix("- "))
    assert found == expected


@pytest.mark.services
@pytest.mark.parametrize("name", ACCOUNTS)
def test_the_card_says_the_same(card_of, name):
    incident, expected = ACCOUNTS[name]
    card = card_of(incident)
    assert card.locator("dt").all_inner_texts() in (
        ["Next step", *expected, "Change"],
        ["Next step", "Change", *expected],
    )
    parts = card.locator(".cause, .certainty").all()
    assert [part.locator("p, ul > li").all_inner_texts() for part in parts] == list(expected.values())


@pytest.mark.services
def test_the_undo_of_a_change_that_is_not_blamed_is_no_advice(card_of):
    assert ROLLOUT.text in in_terminal(UNSURE).partition("\nChange")[2]
    assert UNDO not in in_terminal(UNSURE)
    card = card_of(UNSURE)
    expect(card.get_by_text(UNDO)).to_be_hidden()
    card.get_by_text("Only if you find that a change is the cause").click()
    expect(card.get_by_text(UNDO)).to_be_visible()

    merely_nearby, less_likely = replace(UNSURE, causes=(DISK,)), replace(BROKEN, causes=(OWN_FAULT, RELEASE))
    for incident in (merely_nearby, less_likely):
        expect(card_of(incident).get_by_text(UNDO)).to_have_count(0)


@pytest.mark.services
def test_text_from_a_cluster_stays_text(card_of):
    incident = replace(UNSURE, causes=(replace(DISK, text=HOSTILE, evidence=(HOSTILE,)),), ruled_out=(HOSTILE,))
    harmless = "<img src=x>\\x1b[2J Cause     forged"
    assert in_terminal(incident).count(harmless) == 3
    card = card_of(incident)
    assert card.text_content().count(harmless) == 3
    expect(card.locator("img")).to_have_count(0)


@pytest.mark.services
def test_a_search_finds_a_possible_cause_and_the_page_of_explain_lists_it(serve, page):
    site = serve(crash_after_two_dependencies(cluster(), 1))
    page.goto(f"{site.url}/?q=deployment/cache")
    expect(page.locator(".incident", has_text="Deployment shop/api:")).to_contain_text("Not sure")
    page.goto(f"{site.url}/explain?object=deploy/api")
    expect(page.locator(".why dt").first).to_have_text("Not sure")
    expect(page.locator(".why dd").first).to_contain_text("Deployment shop/cache is failing")


@pytest.mark.parametrize(
    ("annotations", "expected"),
    [
        ({}, ["cause:  It exits."]),
        ({"confidence": "clear", "certainty": "It is clear."}, ["cause:  It exits.", "why:    It is clear."]),
        ({"confidence": "unsure", "certainty": "Not sure.\x1b[2J"}, ["seen:   It exits.", "why:    Not sure.\\x1b[2J"]),
    ],
)
def test_an_alert_on_standard_output_says_how_sure_it_is(capsys, annotations, expected):
    labels = {"alertname": "Down", "severity": "warning", "cluster": "lab"}
    alert = Alert(labels | {"incident": "a1"}, {"summary": "Down", "probable_cause": "It exits.", **annotations}, 0)
    terminal.show(alert, settings_of(), brief=False)
    shown = [line.strip() for line in capsys.readouterr().out.splitlines()[2:]]
    assert shown == [*expected, "link:   http://localhost:9747/#a1"]
