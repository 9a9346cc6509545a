"""Search, filters and pages work alike on a served page and on a saved one, and live in the URL."""

import re

import pytest
from playwright.sync_api import expect

from detector.reports import html
from detector.reports.report import Report
from tests.scenario import MINUTE
from tests.web.site import cluster, dead_node, incident_on, stuck_pod, stuck_pods

pytestmark = pytest.mark.services


@pytest.fixture(scope="module")
def fleet():
    east, west = cluster("east", rules={"NodeNotReady": {"severity": "critical"}}), cluster("west")
    dead_node(east, *(f"worker-{number:02}" for number in range(24)), "zebra")
    west.wait(9 * MINUTE)
    gone, *_ = stuck_pods(west, 56)
    west.delete(gone)
    west.wait(3 * MINUTE)
    stuck_pod(west, "fresh")
    west.wait(MINUTE)
    return east, west


@pytest.fixture(params=["served", "saved"])
def url(request, fleet, serve, tmp_path):
    if request.param == "served":
        return f"{serve(*fleet).url}/"
    (file := tmp_path / "report.html").write_text(html.render(Report.of(lab.engine for lab in fleet)))
    return file.as_uri()


def expect_shown(page, headline, count):
    expect(page.locator("h1")).to_have_text(headline)
    expect(page.locator(".incident:visible")).to_have_count(count)
    expect(page.locator(".lanes:visible:not(#background)")).to_have_count(count)


def test_the_headline_the_cards_and_the_timeline_follow_each_filter_and_back_undoes_it(page, url):
    page.goto(url)
    everything = "56 incidents firing (1 critical), 1 pending, 1 resolved"
    expect_shown(page, everything, 50)
    page.get_by_label("Cluster").select_option("west")
    expect_shown(page, "Matching: 55 firing, 1 pending, 1 resolved", 50)
    page.get_by_label("Namespace", exact=True).select_option("team-0")
    expect_shown(page, "Matching: 18 firing, 1 resolved", 19)
    page.get_by_label("State").select_option("resolved")
    expect_shown(page, "Matching: 1 resolved", 1)
    page.get_by_label("Severity").select_option("critical")
    expect_shown(page, "No incident matches", 0)
    assert page.url == f"{url}?namespace=team-0&cluster=west&severity=critical&state=resolved"

    page.go_back()
    page.go_back()
    expect_shown(page, "Matching: 18 firing, 1 resolved", 19)
    expect(page.get_by_label("State")).to_have_value("")
    page.reload()
    expect_shown(page, "Matching: 18 firing, 1 resolved", 19)
    expect(page.get_by_label("Namespace", exact=True)).to_have_value("team-0")
    page.get_by_role("link", name="Show all", exact=True).click()
    expect_shown(page, everything, 50)
    expect(page.get_by_label("Cluster")).to_have_value("")

    page.get_by_role("link", name="Next").click()
    expect_shown(page, everything, 8)
    expect(page.get_by_text("Page 2 of 2")).to_be_visible()


def test_a_workload_inside_a_large_incident_is_found_and_the_timeline_narrows_to_that_incident(page, url, fleet):
    page.goto(url)
    page.get_by_label("Search").fill("Deployment/Zebra orders")
    expect_shown(page, "Matching: 1 firing (1 critical)", 1)
    expect(page.get_by_label("Search")).to_be_focused()
    expect(page.locator(".alert:visible")).to_have_text([re.compile("WorkloadUnavailable Deployment orders/zebra")])
    expect(page.get_by_text("1 of 26 alerts in incident")).to_be_visible()

    page.go_back()
    expect(page.get_by_label("Search")).to_have_value("")
    node = incident_on(fleet[0], "node-b")
    page.locator(f'[id="{node.id}"]').get_by_role("link", name="Timeline").click()
    expect_shown(page, "Matching: 1 firing (1 critical)", 1)
    expect(page.get_by_role("heading", name="Timeline")).to_be_in_viewport()
    expect(page.locator(".alert:visible")).to_have_count(26)
    # The axis is now this incident's own, so its bars fill it.
    lane = page.locator(".lane:visible", has_text="Status unknown").locator("svg:visible")
    assert lane.locator("rect").bounding_box()["width"] > lane.bounding_box()["width"] / 2


def test_an_empty_list_says_which_filter_is_the_reason_and_that_filter_can_be_removed(page, url):
    for query, reason in (
        ("incident=0123456789", "No incident here has the id 0123456789"),
        ("severity=crit&cluster=east", "No incident has the severity crit. The severities are: critical, warning"),
        ("state=<b>open", "No incident is in the state <b>open. The states are: firing,"),
        ("cluster=north", "No incident is in a cluster called north. The clusters are: east, west"),
        ("namespace=order&cluster=All", "No incident touches a namespace called order"),
        ("namespace=orders&cluster=west", "none matches them all"),
    ):
        page.goto(f"{url}?{query}")
        expect(page.locator("#no-match p:visible")).to_contain_text([reason])
        expect(page.locator("#no-match p:visible")).to_have_count(1)
        name, _, value = query.partition("&")[0].partition("=")
        if name != "incident":
            expect(page.locator(f"select#{name}")).to_have_value(value)
    page.get_by_role("link", name="cluster west").click()
    expect_shown(page, "Matching: 1 firing (1 critical)", 1)
    expect(page.locator("#no-match")).to_be_hidden()
    expect(page.locator(".chip:visible")).to_have_text("namespace orders")
