"""A served page keeps itself current without disturbing its reader, and says so when it cannot."""

import pytest
from playwright.sync_api import expect

from tests.scenario import MINUTE
from tests.web.site import cluster, incident_on, refresh, stuck_pod, stuck_pods

pytestmark = pytest.mark.services


def card_of(page, incident):
    return page.locator(f'[id="{incident.id}"]')


def top_of(card):
    """Where the card's body is. Its heading may take a line more once it has resolved."""
    return card.locator(".next").bounding_box()["y"]


def test_a_linked_card_stays_in_view_with_the_focus_while_all_around_it_changes(serve, page):
    lab = cluster()
    pods = stuck_pods(lab, 70)
    linked = lab.engine.incidents()[60]  # on the second page
    site = serve(lab)
    page.goto(f"{site.url}/#{linked.id}")
    card = card_of(page, linked)
    copy = card.get_by_role("button", name="Copy the next step")
    expect(copy).to_be_in_viewport()
    copy.focus()
    page.evaluate("scrollBy(0, -100)")
    top = top_of(card)

    site.happen(lambda: ([lab.delete(pod) for pod in pods[:30] if pod.name != linked.root.name], lab.wait(3 * MINUTE)))
    refresh(page)
    expect(page.locator("h1")).to_contain_text("resolved")
    assert top_of(card) == pytest.approx(top, abs=2)
    expect(copy).to_be_focused()

    # It resolves, and so moves to another part of the list.
    site.happen(lambda: (lab.delete(next(p for p in pods if p.name == linked.root.name)), lab.wait(3 * MINUTE)))
    refresh(page)
    expect(card.locator(".badge")).to_have_text("resolved")
    assert top_of(card) == pytest.approx(top, abs=2)
    expect(copy).to_be_focused()


def test_an_opened_card_stays_open_and_in_place_even_once_the_filters_leave_it_out(serve, page):
    lab = cluster()
    pods = stuck_pods(lab, 40)
    reading = lab.engine.incidents()[20]
    site = serve(lab)
    page.goto(f"{site.url}/?state=firing")
    card = card_of(page, reading)
    card.locator(".title").click()
    top = top_of(card)
    site.happen(lambda: (lab.delete(next(p for p in pods if p.name == reading.root.name)), lab.wait(3 * MINUTE)))
    refresh(page)
    expect(page.locator("h1")).to_have_text("Matching: 39 firing")
    expect(card.locator(".badge")).to_have_text("resolved")
    expect(card.get_by_text("Next step")).to_be_visible()
    assert top_of(card) == pytest.approx(top, abs=2)


def test_it_refreshes_by_itself_and_only_the_time_is_sent_while_nothing_changes(serve, page):
    lab = cluster()
    stuck_pods(lab, 1)
    site = serve(lab)
    page.clock.install()
    page.goto(site.url)
    expect(page.locator("[data-age]")).to_have_text("2m")
    site.happen(lambda: lab.wait(10 * MINUTE))
    with page.expect_response("**/*") as answer:
        page.clock.fast_forward(10_000)
    assert answer.value.status == 304
    expect(page.locator("[data-age]")).to_have_text("12m")
    expect(page.locator("#as-of")).to_have_text("2027-01-15 08:13:01")


def test_selected_text_is_kept_and_the_pause_is_announced(serve, page):
    lab = cluster()
    stuck_pods(lab, 30)
    site = serve(lab)
    page.goto(site.url)
    title = page.locator(".title").nth(25)
    title.scroll_into_view_if_needed()
    title.select_text()
    site.happen(lambda: (stuck_pod(lab, "late"), lab.wait(3 * MINUTE)))
    refresh(page)
    expect(page.get_by_text("Updates are paused")).to_be_in_viewport()
    assert page.evaluate("getSelection().toString()") == title.inner_text()
    page.get_by_role("button", name="Resume").click()
    expect(page.locator("h1")).to_have_text("31 incidents firing")
    expect(page.get_by_text("Updates are paused")).to_be_hidden()


def test_the_stale_notice_is_on_screen_wherever_the_reader_is(serve, page):
    lab = cluster()
    stuck_pods(lab, 30)
    site = serve(lab)
    page.goto(f"{site.url}/#timeline")
    site.stop()
    refresh(page)
    expect(page.get_by_text("This page is out of date")).to_be_in_viewport(ratio=1)
    site.start()
    refresh(page)
    expect(page.get_by_text("This page is out of date")).to_be_hidden()


def test_a_detector_that_hears_nothing_is_not_taken_for_a_quiet_cluster(serve, page):
    page.clock.install()
    page.goto(serve(cluster()).url)
    page.clock.fast_forward(70_000)
    expect(page.get_by_text("Nothing new has been heard")).to_be_in_viewport()


def test_a_link_to_a_forgotten_incident_says_so(serve, page):
    lab = cluster()
    stuck_pods(lab, 1)
    page.goto(f"{serve(lab).url}/#0123456789")
    expect(page.get_by_text("no longer kept")).to_be_in_viewport()
    page.evaluate(f"location.hash = '{incident_on(lab, 'job-000').id}'")
    expect(page.get_by_text("no longer kept")).to_be_hidden()
