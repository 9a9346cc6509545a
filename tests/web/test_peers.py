"""Any consumer shows the incidents of all."""

import json
import socket

import pytest
from playwright.sync_api import expect

from detector.reports.report import Report
from tests.scenario import MINUTE
from tests.web.site import cluster, dead_node, incident_on, refresh, stuck_pod, stuck_pods


@pytest.mark.services
def test_the_page_is_merged_from_two_consumers_and_says_when_one_is_missing(consumers, page):
    east, west = cluster("east"), cluster("west")
    east.wait(13 * MINUTE)
    stuck_pods(east, 2)
    dead_node(west, "api")
    first, second = consumers(east, west)
    theirs = incident_on(west, "node-b")
    page.goto(f"{first.url}/#{theirs.id}")
    expect(page.locator("h1")).to_contain_text("3 incidents firing")
    expect(page.locator(".linked > summary")).to_contain_text("west")
    expect(page.locator(".lane", has_text="Status unknown")).to_be_visible()
    assert first.request("/").headers["ETag"] == second.request("/").headers["ETag"], "a balancer may send to either"

    second.happen(lambda: (stuck_pod(west, "late"), west.wait(MINUTE)))
    refresh(page)
    expect(page.locator("h1")).to_contain_text("1 pending")
    page.get_by_label("Cluster").select_option("east")
    expect(page.locator("h1")).to_have_text("Matching: 2 firing")

    second.stop()
    refresh(page)
    expect(page.get_by_text(f"the consumer at {second.address}: it gave no report")).to_be_visible()


def test_the_api_is_merged_and_no_consumer_reads_itself_twice(consumers):
    east, west = cluster("east"), cluster("west")
    stuck_pods(east, 1)
    stuck_pods(west, 1)
    first, second = consumers(east, west)
    document = json.loads(first.get("/api/v1/incidents"))
    assert sorted(incident["cluster"] for incident in document["incidents"]) == ["east", "west"]
    assert (first.readings, second.readings, document["skipped"]) == (1, 1, [])


def test_a_consumer_that_hangs_does_not_hold_up_the_page(serve):
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        site = serve(cluster(), peers=f"127.0.0.1:{deaf.getsockname()[1]}", patience=0.5)
        assert "it has not answered yet" in site.get("/")


def test_a_cluster_that_two_consumers_both_report_is_told_by_the_later():
    before, after = cluster(), cluster()
    stuck_pods(after, 1)
    old, new = Report.of([before.engine]), Report.of([after.engine])
    assert old.joined(new) == new.joined(old) == new.joined(new) == new


def test_any_consumer_explains_an_object_of_any_cluster(consumers):
    east, west = cluster("east"), cluster("west")
    stuck_pods(west, 1)
    first, _ = consumers(east, west)
    (explanation,) = json.loads(first.get("/api/v1/explain?object=pod/job-000"))["explanations"]
    assert (explanation["cluster"], explanation["incidents"][0]["state"]) == ("west", "firing")
    assert "Its incident" in first.get("/explain?object=pod/job-000")
