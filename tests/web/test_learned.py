"""A learned alert shows what was seen against its limit, and a namespace what has been learned about it."""

import re

import pytest
from playwright.sync_api import expect

from detector.engine.learned import Plot, Point
from detector.observations.facts import Namespace
from detector.reports.page.plot import Drawing
from tests.engine.learners.helpers import feed, follow_advice
from tests.scenario import HOUR, MINUTE
from tests.web.site import cluster, refresh


@pytest.mark.services
def test_a_burst_is_drawn_above_its_limit_and_its_namespace_shows_what_was_learned(serve, page):
    lab = cluster(contexts={"lab": "eu"})
    lab.say(Namespace("shop"))
    feed(lab, 2 * HOUR, 2)
    feed(lab, 4 * MINUTE, 60)
    page.goto(f"{serve(lab).url}/?namespace=shop")
    plot = page.locator(".incident .plot")
    expect(plot.locator("figcaption")).to_contain_text("Synced events")
    assert plot.locator("circle").last.bounding_box()["y"] < plot.locator(".band").bounding_box()["y"] - 20
    assert plot.bounding_box()["width"] <= page.viewport_size["width"]
    limit = re.search(r"The limit for this time is (\d+)", page.locator(".cause").inner_text())[1]
    expect(plot.locator("text")).to_have_text(f"limit {limit}")

    page.get_by_role("link", name="What has been learned about shop").click()
    expect(page.get_by_role("heading", name="What has been learned")).to_be_visible()
    expect(page.locator(".trouble", has=page.locator(".plot")).first).to_contain_text("Synced")


@pytest.mark.services
def test_expected_is_a_command_to_copy_and_once_it_has_been_run_the_card_says_so(serve, page):
    lab = cluster(contexts={"lab": "eu"})
    shop = lab.say(Namespace("shop"))
    feed(lab, 2 * HOUR, 2)
    feed(lab, 6 * MINUTE, 60)
    site = serve(lab)
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto(site.url)
    card = page.locator(".incident")
    expect(card.locator(".title")).to_contain_text("has had 300 Synced events")
    expect(card.locator("figcaption b")).to_have_text("300")
    assert card.text_content().count("annotate") == 1
    card.get_by_role("button", name="Copy the command that says this was expected").click()
    expect(card.locator(".expected button")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == (
        "kubectl --context=eu annotate --overwrite namespace/shop event-detector/expected.EventRateAnomaly=Synced=300"
    )

    site.happen(lambda: follow_advice(lab, *lab.firing(), shop))
    refresh(page)
    expect(card.locator(".expected")).to_have_text(
        "Marked as expected: Namespace shop has Synced=300, so up to 600 is no anomaly."
    )
    expect(card.locator(".expected button")).to_have_count(0)


def test_the_marked_point_speaks_for_the_plot_though_another_is_higher():
    drawing = Drawing(Plot("Events", (Point(0, 90, 0, 20), Point(60, 5, 0, 20), Point(9000, 30, 0, 20))))
    assert (drawing.marked.seen, [x for x, _ in drawing.outliers]) == (30, [0, 100])


def test_a_plot_of_one_point_that_an_earlier_release_stored_is_drawn():
    assert Drawing(Plot("Events", (Point(0, 0, 0, 0),))).line == "0.0,100.0 100.0,100.0"
