"""What a card and the timeline say, and that it can be read and used on a small screen."""

import re
from urllib.parse import unquote

import pytest
from playwright.sync_api import expect

from detector.engine.base.words import in_context
from detector.observations.facts import Condition
from detector.reports import html
from detector.reports.report import Report
from tests.engine.learners.helpers import feed
from tests.scenario import MINUTE
from tests.verification.release import Release, waiting
from tests.web.site import cluster, dead_node, incident_on, stuck_pod, stuck_pods

pytestmark = pytest.mark.services

LINKS = {"links": {"alertmanager": "https://alertmanager.example.com"}, "contexts": {"lab": "prod eu"}}


@pytest.fixture(scope="module")
def outage():
    lab = cluster(**LINKS)
    pod = stuck_pod(lab, "report")
    lab.node("node-a", more=(Condition("DiskPressure", "True", lab.now),))
    lab.wait(3 * MINUTE)
    lab.delete(pod)
    lab.node("node-a", more=(Condition("DiskPressure", "False", lab.now),))
    dead_node(lab, "api", "a-workload-whose-name-is-far-too-long-for-one-line-of-a-phone")
    return lab


def test_the_next_step_is_on_the_first_screen_names_the_context_and_can_be_copied(serve, page, outage):
    page.goto(serve(outage).url)
    card = page.locator(".incident.firing")
    copy = card.get_by_role("button", name="Copy the next step")
    expect(copy).to_be_in_viewport(ratio=1)
    command = "kubectl --context='prod eu' describe node/node-b"
    copy.click()
    expect(copy).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == command

    # Over plain HTTP, as behind many an internal ingress, a page is given no navigator.clipboard.
    page.evaluate("window.kept = navigator.clipboard; kept.writeText('')")
    page.evaluate("Object.defineProperty(navigator, 'clipboard', {value: undefined})")
    copy.click()
    assert page.evaluate("kept.readText()") == command


def test_a_card_has_the_chain_a_silence_and_a_rendered_runbook_for_each_alert(serve, page, outage):
    page.goto(serve(outage).url)
    card = page.locator(".incident.firing")
    steps = [re.compile(r"Node node-b\s+root\s*NodeNotReady"), re.compile(r"Deployment orders/[\s\S]*on Node node-b")]
    expect(card.locator(".chain li")).to_have_text(steps)
    form, _, matchers = card.get_by_role("link", name="Silence").get_attribute("href").partition("?filter=")
    assert form == "https://alertmanager.example.com/#/silences/new"
    assert unquote(matchers) == f'{{cluster="lab",incident="{incident_on(outage, "node-b").id}"}}'

    resolved = page.locator(".incident.resolved", has_text="shop/report")
    expect(resolved.locator("summary").first).to_contain_text("resolved")
    expect(resolved.locator(".silence")).to_have_count(0)

    card.get_by_text("alerts in incident").click()
    expect(card.get_by_role("link", name="Runbook for")).to_have_count(card.locator(".alert").count())
    card.get_by_role("link", name="Runbook for WorkloadUnavailable").last.click()
    expect(page.get_by_role("heading", name="Diagnosis")).to_be_visible()
    expect(page.locator("h1")).to_have_text("WorkloadUnavailable")
    assert "```" not in page.inner_text("body")
    page.go_back()
    expect(card.get_by_role("link", name="Runbook for WorkloadUnavailable").last).to_be_in_viewport()


def test_the_silence_of_a_learned_alert_leaves_a_later_warning_out(serve, page):
    lab = cluster(**LINKS)
    feed(lab, 25 * MINUTE, 2)
    feed(lab, 4 * MINUTE, 60)
    page.goto(serve(lab).url)
    link = page.locator(".incident.firing").get_by_role("link", name="Silence").get_attribute("href")
    assert unquote(link).endswith(f'incident="{incident_on(lab, "shop").id}",severity="info"}}')


def test_a_saved_page_holds_its_runbooks_rendered(page, outage, tmp_path):
    (file := tmp_path / "report.html").write_text(html.render(Report.of([outage.engine])))
    page.goto(file.as_uri())
    page.locator(".incident.firing").get_by_role("link", name="Runbook", exact=True).click()
    expect(page.locator('[id="NodeNotReady.md"]').get_by_role("heading", name="Meaning")).to_be_in_viewport()


def test_the_change_is_on_the_card_with_the_way_back_and_on_top_of_the_timeline(serve, page):
    release = Release()
    release.change(release.web, ready=0, conditions=(release.condition("Available", False),))
    release.wait(2)
    release.new_pod(phase="Pending", **waiting("ErrImagePull", "app:2: not found"))
    release.wait(6 * MINUTE)
    page.goto(serve(release).url)
    change = page.locator(".incident .changes")
    expect(change).to_contain_text(re.compile("app:1.*app:2"))
    expect(change).to_contain_text("This command changes the cluster")
    expect(change.locator("code")).to_contain_text("rollout undo")
    expect(page.locator(".next .advice")).to_contain_text("Take back")
    expect(page.locator(".incident dt").nth(1)).to_have_text("Change")
    expect(page.locator(".lanes .label b")).to_have_text(["Changed", "ImagePullFailing", "WorkloadUnavailable"])
    expect(page.locator(".lanes .times").first).to_contain_text("app:2")


def test_a_change_that_the_incident_does_not_list_stands_above_its_alerts_too(serve, page):
    release = Release()
    web = release.change(release.web, ready=0, conditions=(release.condition("Available", False),))
    release.new_pod(phase="Pending", **waiting("ErrImagePull", "app:2: not found"))
    release.wait(6 * MINUTE)
    release.change(web, desired=5, scaled_by="kubectl")
    release.wait(MINUTE)
    page.goto(serve(release).url)
    expect(page.locator(".lanes .label b")).to_have_text(["Changed", "ImagePullFailing", "WorkloadUnavailable"])
    expect(page.locator(".lanes .times").first).to_contain_text(re.compile("app:2.*scaled"))


def test_the_timeline_puts_the_cause_first_and_names_each_lane_for_what_its_bar_means(serve, page, outage):
    page.goto(serve(outage).url)
    lanes = page.locator(f'[id="{incident_on(outage, "node-b").id}-lanes"] .lane')
    names = [" ".join(label.split()[:4]) for label in lanes.locator(".label").all_inner_texts()]
    assert sorted(names[:2]) == ["NodeNotReady Node node-b", "Status unknown Node node-b"]
    assert {name.split()[0] for name in names[2:]} == {"WorkloadUnavailable"}
    # A silent node's DiskPressure is Unknown. Only node-a's was True.
    pressure = page.locator(".lane", has_text="Disk pressure")
    expect(pressure.locator(".label")).to_have_text(["Disk pressure Node node-a"])
    unknown = lanes.filter(has_text="Status unknown")
    expect(unknown.locator("rect")).to_have_css("fill", "none")
    expect(pressure.locator("rect")).not_to_have_css("fill", "none")
    expect(pressure.locator(".times")).to_have_text("08:00:01 to 08:03:01")


def test_nothing_is_cut_off_squeezed_or_off_the_side(serve, page, outage):
    page.goto(f"{serve(outage).url}/?incident={incident_on(outage, 'node-b').id}")
    width = page.viewport_size["width"]
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    texts = page.locator(".alert p, .lanes .label, .lanes .times, .command code")
    boxes = texts.evaluate_all("all => all.map(e => [e.clientWidth, e.scrollWidth, getComputedStyle(e).fontSize])")
    assert len(boxes) > 15
    for shown, needed, font_size in boxes:
        assert needed <= shown
        assert shown >= 240
        assert float(font_size.removesuffix("px")) >= 13
    expect(page.locator(".times").last).to_contain_text(re.compile(r"firing since \d\d:\d\d:\d\d"))


def test_no_silence_is_offered_where_no_alertmanager_is_known(serve):
    lab = cluster()
    stuck_pods(lab, 1)
    assert "/silences/" not in serve(lab).get("/")


def test_each_program_is_given_the_context_in_its_own_way():
    assert in_context("helm rollback shop", "eu") == "helm --kube-context=eu rollback shop"
    assert in_context("oc adm upgrade", "-x; rm") == "oc --context='-x; rm' adm upgrade"
    assert in_context("detector runbook X", "eu") == "detector runbook X"
