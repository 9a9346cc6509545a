"""The page as someone meets it who has been paged, by the links of a Slack message from a real Alertmanager."""

import html as markup
import itertools
import re
import time

import pytest
from playwright.sync_api import expect

from detector.delivery.notices import Notice
from tests.deployment.chart import bundled_alertmanager
from tests.engine.rules.test_removals import delete, workloads
from tests.scenario import MINUTE
from tests.services.alertmanager import Webhook
from tests.services.programs import free_port, wait_until
from tests.verification.release import Release
from tests.web.site import Site, cluster, dead_node, incident_on, refresh, stuck_pod, stuck_pods

pytestmark = pytest.mark.services

CRITICAL_NODES = {"NodeNotReady": {"severity": "critical"}}


class Pager:
    """One site and one Alertmanager for all tests. Each test brings a cluster of its own."""

    def __init__(self, site, alertmanager, slack):
        self.site, self._alertmanager, self._slack = site, alertmanager, slack
        self._numbers = itertools.count()

    def cluster(self, **config):
        name = f"lab-{next(self._numbers)}"
        return cluster(name, links={"incidents": self.site.url}, contexts={name: "prod eu"}, **config)

    def links(self, lab, incident):
        """Shows the cluster, sends the incident's alerts, and returns the links of its message by their text."""
        self.site.show(lab)
        settings, now = lab.engine.model.settings, time.time()
        alerts = [alert for alert in lab.engine.firing() if alert.labels["incident"] == incident.id]
        seen = len(self._slack.notifications)
        self._alertmanager.post(*(Notice.of(alert, settings, now).payload(now) for alert in alerts))

        def message():
            news = (each for each in self._slack.notifications[seen:] if each["channel"] == f"#{len(alerts)}")
            return next((each for each in news if incident.id in each["attachments"][0]["title_link"]), None)

        (attachment,) = wait_until(message, "the Slack message")["attachments"]
        text = " ".join((attachment["text"], *(field["value"] for field in attachment.get("fields", ()))))
        return {name: markup.unescape(url) for url, name in re.findall(r"<([^|>]+)\|(\w+)>", text)}

    def open(self, page, lab, incident):
        page.goto(self.links(lab, incident)["Incident"])
        expect(summary_of(page, incident)).to_be_focused()

    def happen(self, page, work):
        self.site.happen(work)
        refresh(page)


@pytest.fixture(scope="module")
def pager(tmp_path_factory):
    slack = Webhook()
    values = {"slack": [{"urlSecret": {"name": "chat", "key": "url"}, "channel": "#{{ len .Alerts.Firing }}"}]}
    secrets = {"chat": {"url": f"{slack.url}/slack"}}
    with (
        Site(port=free_port(), reuse=0, patience=60) as site,
        bundled_alertmanager(tmp_path_factory.mktemp("alertmanager"), values, secrets) as alertmanager,
    ):
        yield Pager(site, alertmanager, slack)
    slack.close()


def card_of(page, incident):
    return page.locator(f'[id="{incident.id}"]')


def summary_of(page, incident):
    return card_of(page, incident).locator("summary").first


def lanes_of(page, incident):
    return page.locator(f'[id="{incident.id}-lanes"]')


def top_of(locator):
    return locator.bounding_box()["y"]


def scroll_to(locator, top):
    locator.evaluate("(element, top) => scrollBy(0, element.getBoundingClientRect().top - top)", top)


def mend(lab, pods, *incidents):
    delete(lab, [pod for pod in pods if pod.name in {incident.root.name for incident in incidents}])
    lab.wait(3 * MINUTE)


def test_an_incident_on_the_cluster_shows_in_each_namespace_that_it_touches(pager, page):
    lab = pager.cluster()
    stuck_pod(lab, "report", "billing")
    delete(lab, workloads(lab, count=6, namespaces=("shop", "bank")))
    lab.wait(3 * MINUTE)
    removal = next(incident for incident in lab.engine.incidents() if incident.root.kind == "Cluster")
    pager.open(page, lab, removal)
    expect(card_of(page, removal).locator(".affected")).to_have_text(re.compile(r"6 affected: (Deployment/\S+ ?){6}$"))
    for namespace in "shop", "bank":
        page.get_by_label("Namespace", exact=True).select_option(namespace)
        expect(page.locator(".chip")).to_have_text(f"namespace {namespace}")
        expect(page.locator(".incident")).to_have_id(removal.id)
    page.get_by_label("Namespace", exact=True).select_option("billing")
    expect(card_of(page, removal)).to_have_count(0)


def test_two_open_cards_both_stay_put_when_one_resolves_and_the_list_is_sorted_on_request(pager, page):
    lab = pager.cluster()
    pods = stuck_pods(lab, 30)
    first, second = lab.engine.incidents()[3:5]
    pager.open(page, lab, first)
    summary_of(page, second).click()
    scroll_to(card_of(page, second), 350)
    top = top_of(card_of(page, second))

    pager.happen(page, lambda: mend(lab, pods, first))
    expect(card_of(page, first).locator(".badge")).to_have_text("resolved")
    assert top_of(card_of(page, second)) == pytest.approx(top, abs=2)
    assert card_of(page, second).evaluate("card => card.previousElementSibling.id") == first.id

    page.get_by_role("button", name="Sort").click()
    expect(page.locator("#resolved-heading + .incident")).to_have_id(first.id)
    assert top_of(card_of(page, second)) == pytest.approx(top, abs=2)
    expect(page.get_by_role("button", name="Sort")).to_be_hidden()


def test_the_screen_does_not_follow_a_linked_card_that_has_almost_left_it(pager, page):
    lab = pager.cluster()
    pods = stuck_pods(lab, 40)
    linked, *below = lab.engine.incidents()[3:8]
    pager.open(page, lab, linked)
    scroll_to(card_of(page, below[0]), 30)
    tops = [top_of(card_of(page, each)) for each in below]
    height = card_of(page, below[1]).bounding_box()["height"]
    pager.happen(page, lambda: mend(lab, pods, linked, below[1]))
    expect(page.locator(".incident.resolved")).to_have_count(2)
    # The card that has resolved may take another line, so what is on one side of it must move by that much.
    grown = abs(card_of(page, below[1]).bounding_box()["height"] - height)
    assert [top_of(card_of(page, each)) for each in below[:2]] == pytest.approx(tops[:2], abs=grown + 2)
    expect(card_of(page, below[3])).to_be_in_viewport()

    # Once they are off the screen, they go where they belong.
    scroll_to(card_of(page, lab.engine.incidents()[25]), 0)
    refresh(page)
    expect(page.locator("#resolved-heading ~ .incident")).to_have_count(2)


def test_the_timeline_stays_put_while_its_groups_change_places_and_cards_come_above_it(pager, page):
    lab = pager.cluster()
    pods = stuck_pods(lab, 30)
    linked, upper, lower = lab.engine.incidents()[9:12]
    pager.open(page, lab, linked)
    scroll_to(lanes_of(page, upper), 100)
    tops = [top_of(lanes_of(page, each)) for each in (upper, lower)]
    pager.happen(page, lambda: ([stuck_pod(lab, f"late-{n}") for n in range(5)], mend(lab, pods, upper, linked)))
    expect(page.locator("h1")).to_have_text("33 incidents firing, 2 resolved")
    # A lane's times may take a line more once it has ended.
    assert [top_of(lanes_of(page, each)) for each in (upper, lower)] == pytest.approx(tops, abs=20)


def test_a_new_critical_opens_and_is_announced_without_moving_the_reader(pager, page):
    lab = pager.cluster(rules=CRITICAL_NODES)
    stuck_pods(lab, 30)
    reading = lab.engine.incidents()[15]
    pager.open(page, lab, reading)
    top = top_of(card_of(page, reading))
    pager.happen(page, lambda: (lab.node("node-b", ready=False), lab.wait(10)))
    node = card_of(page, incident_on(lab, "node-b"))
    expect(node).to_have_class(re.compile("pending"))
    node.evaluate("card => card.open = false")

    pager.happen(page, lambda: lab.wait(3 * MINUTE))
    expect(node).to_have_attribute("open", "")
    assert top_of(card_of(page, reading)) == pytest.approx(top, abs=2)
    page.get_by_role("link", name="Now critical").click()
    expect(node.get_by_text("Next step")).to_be_in_viewport()
    expect(page.get_by_text("Now critical")).to_be_hidden()

    node.locator(".title").click()  # once it has been seen and closed, it stays so
    pager.happen(page, lambda: (stuck_pod(lab, "late"), lab.wait(3 * MINUTE)))
    expect(node).not_to_have_attribute("open", "")


def test_one_incident_is_a_filter_that_shows_and_the_focus_follows_each_link_and_back(pager, page):
    lab = pager.cluster()
    stuck_pods(lab, 12)
    incident, other = lab.engine.incidents()[5], lab.engine.incidents()[9]
    pager.open(page, lab, incident)
    to_timeline = card_of(page, incident).get_by_role("link", name="Timeline")
    to_timeline.press("Enter")
    expect(page.get_by_role("heading", name="Timeline")).to_be_focused()
    expect(page.locator(".chip")).to_have_text(f"incident {incident.id}")
    page.go_back()
    expect(page.locator(".incident")).to_have_count(12)
    expect(to_timeline).to_be_focused()
    expect(to_timeline).to_be_in_viewport()

    to_card, only_this = lanes_of(page, other).get_by_role("link").all()
    to_card.press("Enter")
    expect(summary_of(page, other)).to_be_focused()
    page.go_back()
    expect(to_card).to_be_focused()
    only_this.press("Enter")
    expect(page.get_by_role("heading", name="Timeline")).to_be_focused()
    page.go_back()
    expect(only_this).to_be_focused()
    expect(only_this).to_be_in_viewport()

    page.go_forward()
    page.get_by_role("link", name=f"incident {other.id}").press("Enter")
    expect(page.locator(".incident")).to_have_count(12)
    expect(page.locator("h1")).to_be_focused()


def test_a_runbook_has_the_incidents_names_copy_buttons_and_the_way_back(pager, page):
    lab = pager.cluster()
    stuck_pods(lab, 20)
    _, owner = lab.deployment("cart")
    lab.pod("cart-x7k2p", owner=owner, node="node-a", **Release.crashed(lab, restarts=5))
    lab.wait(6 * MINUTE)
    incident = incident_on(lab, "cart")
    page.goto(pager.links(lab, incident)["Runbook"])
    page.get_by_role("button", name="Copy").first.click()
    logs = "kubectl --context='prod eu' -n shop logs cart-x7k2p -c main --previous"
    assert page.evaluate("navigator.clipboard.readText()") == logs
    expect(page.get_by_text("Replace what is")).to_be_hidden()
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]

    page.get_by_role("link", name="Back to the incident").click()
    expect(summary_of(page, incident)).to_be_focused()
    runbook = card_of(page, incident).get_by_role("link", name="Runbook", exact=True)
    runbook.press("Enter")
    expect(page.locator(".command code").first).to_have_text(logs)
    page.go_back()
    expect(runbook).to_be_focused()

    page.goto(f"{pager.site.url}/runbooks/PodCrashLooping.md")  # as a release has linked to it
    expect(page.locator(".blank")).to_have_text(["NAMESPACE", "POD", "CONTAINER", "NAMESPACE", "POD"])
    expect(page.get_by_text("Replace what is")).to_be_visible()


def test_a_search_with_no_result_offers_to_explain_the_object(pager, page):
    lab = pager.cluster()
    lab.deployment("cart")
    stuck_pods(lab, 1)
    pager.open(page, lab, incident_on(lab, "job-000"))
    page.get_by_label("Search").fill("shop/cart")
    expect(page.get_by_text("No incident or alert mentions shop/cart")).to_be_in_viewport()
    expect(page.get_by_label("Object", exact=True)).to_have_value("deployment/cart")
    page.get_by_label("In cluster").fill(lab.engine.cluster)
    pager.happen(page, lambda: (stuck_pod(lab, "late"), lab.wait(3 * MINUTE)))
    expect(page.get_by_label("In cluster")).to_have_value(lab.engine.cluster)
    page.get_by_role("button", name="Explain").click()
    expect(page.locator("h1")).to_have_text("Deployment shop/cart")

    page.goto(f"{pager.site.url}/explain?object=cart")
    expect(page.get_by_text("expected KIND/NAME")).to_be_visible()
    page.get_by_label("Object", exact=True).fill("deploy/cart")
    page.get_by_role("button", name="Explain").click()
    expect(page.locator("h1")).to_have_text("Deployment shop/cart")


def test_a_closed_row_says_who_is_affected(pager, page):
    lab = pager.cluster(rules=CRITICAL_NODES)
    names = [f"worker-{number}" for number in range(6)]
    dead_node(lab, *names)
    incident = incident_on(lab, "node-b")
    pager.open(page, lab, incident)
    summary_of(page, incident).click()
    expect(card_of(page, incident).get_by_text("Next step")).to_be_hidden()
    assert all(name in summary_of(page, incident).inner_text() for name in names)  # more than its title has room for
    expect(summary_of(page, incident)).to_contain_text("began 6m ago")
