"""Incidents that share a root are one wherever they are counted, and hints are counted nowhere."""

import json
from urllib.parse import unquote

import pytest
from playwright.sync_api import expect
from prometheus_client.parser import text_string_to_metric_families

from tests.engine.rules.served import Served
from tests.scenario import HOUR, MINUTE
from tests.verification.release import Release, template, waiting
from tests.web.site import cluster, refresh


def crash_on_node_b(lab, *names):
    for name in names:
        _, owner = lab.deployment(name)
        lab.pod(f"{name}-well", owner=owner, node="node-a")
        lab.pod(f"{name}-sick", owner=owner, node="node-b", **Release.crashed(lab, restarts=5))
    lab.wait(MINUTE)


@pytest.fixture
def lab():
    """Two workloads have an incident each. A third that fails on the same node shows the node to be the cause."""
    lab = cluster(links={"alertmanager": "https://alertmanager.example.com"})
    crash_on_node_b(lab, "cart")
    crash_on_node_b(lab, "search")
    assert len(lab.incidents()) == 2
    return lab


def samples(site, name):
    families = text_string_to_metric_families(site.get("/metrics"))
    return [sample for family in families for sample in family.samples if sample.name == name and sample.value]


@pytest.mark.services
def test_a_link_to_an_incident_that_is_merged_into_another_still_lands(serve, page, lab):
    older, newer = (incident.id for incident in sorted(lab.incidents(), key=lambda incident: incident.opened))
    site = serve(lab)
    page.goto(f"{site.url}/#{newer}")
    site.happen(lambda: crash_on_node_b(lab, "login"))
    refresh(page)
    for url in None, f"{site.url}/?state=pending#{newer}", f"{site.url}/?incident={newer}":
        if url:
            page.goto(url)
        expect(page.locator(".incident")).to_have_id(older)
        expect(page.locator(".incident .title")).to_be_in_viewport()
        expect(page.locator(".alert")).to_have_count(3)
    assert f'incident=~"{older}|{newer}"' in unquote(page.get_by_role("link", name="Silence").get_attribute("href"))


def test_merged_incidents_are_one_in_the_api_and_the_metrics(serve, lab):
    crash_on_node_b(lab, "login")
    site = serve(lab)
    (incident,) = json.loads(site.get("/api/v1/incidents"))["incidents"]
    assert [sample.value for sample in samples(site, "detector_incidents")] == [1]
    (members,) = samples(site, "detector_incident_alerts")
    assert (members.labels["incident"], members.labels["root"], members.value) == (incident["id"], "Node/node-b", 3)


def test_a_hint_is_shown_but_not_counted(serve):
    lab = cluster()
    web = Served(lab)
    lab.wait(HOUR)
    lab.change(web.service, name="spare", uid="spare", selector={"app": "nothing"})
    lab.wait(10 * MINUTE)
    assert lab.engine.hints()
    site = serve(lab)
    page = site.get("/")
    assert ">Nothing is firing</h1>" in page
    assert '<span class="badge">hint</span>' in page
    assert samples(site, "detector_incidents") == samples(site, "detector_alerts") == []
    assert ">Matching: 1 hint</h1>" in site.get("/?state=hint")


def test_a_change_is_a_metric_and_so_is_the_incident_that_it_caused(serve):
    release = Release()
    changed_at = release.now
    release.change(release.web, generation=3, observed_generation=3, template=template("app:3"))
    release.new_pod(phase="Pending", **waiting("ErrImagePull", "app:3: not found"))
    release.wait(3 * MINUTE)
    site = serve(release)
    (change,) = (each for each in samples(site, "detector_change_time_seconds") if each.labels["type"] == "rollout")
    assert (change.labels["target_namespace"], change.labels["name"], change.value) == ("shop", "web", changed_at)
    (cause,) = samples(site, "detector_incident_change_time_seconds")
    assert (cause.labels["incident"], cause.value) == (release.incidents()[0].id, changed_at)
