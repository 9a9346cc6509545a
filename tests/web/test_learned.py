"""A learned alert shows what was seen against the band, and a namespace what has been learned about it."""

import pytest
from playwright.sync_api import expect

from detector.engine.learned import Plot, Point
from detector.observations.facts import Namespace
from detector.reports.page.plot import Drawing
from tests.engine.learners.helpers import feed
from tests.scenario import HOUR, MINUTE
from tests.web.site import cluster


@pytest.mark.services
def test_a_burst_is_drawn_above_the_band_and_its_namespace_shows_what_was_learned(serve, page):
    lab = cluster(contexts={"lab": "eu"})
    lab.say(Namespace("shop"))
    feed(lab, 2 * HOUR, 2)
    feed(lab, 4 * MINUTE, 60)
    page.goto(f"{serve(lab).url}/?namespace=shop")
    plot = page.locator(".incident .plot")
    expect(plot.locator("figcaption")).to_contain_text("Synced events")
    assert plot.locator("circle").last.bounding_box()["y"] < plot.locator(".band").bounding_box()["y"] - 20
    assert plot.bounding_box()["width"] <= page.viewport_size["width"]
    expect(page.locator(".cause")).to_contain_text("`kubectl --context=eu annotate")

    page.get_by_role("link", name="What has been learned about shop").click()
    expect(page.get_by_role("heading", name="What has been learned")).to_be_visible()
    expect(page.locator(".trouble", has=page.locator(".plot")).first).to_contain_text("Synced")


def test_a_fall_below_the_band_and_a_plot_of_one_point_are_drawn():
    stopped = Drawing(Plot("Events", (Point(0, 10, 5, 20), Point(60, 0, 5, 20))))
    assert (stopped.extreme.time, stopped.outliers) == (60, [(100, 100)])
    assert Drawing(Plot("Events", (Point(0, 0, 0, 0),))).line == "0,100.0 100,100.0"
