"""What the server sends, how much of it, and what it does while the engines are too busy to be read."""

import gzip
import json
import re

import pytest

from tests.scenario import MINUTE
from tests.web.site import cluster, dead_node, incident_on, stuck_pod, stuck_pods


def test_the_page_is_bounded_and_compressed_however_much_is_wrong(serve):
    few, many = cluster(), cluster()
    stuck_pods(few, 60)
    stuck_pods(many, 600)
    dead_node(many, *(f"worker-{number}" for number in range(250)))
    site = serve(many)
    with site.request("/", Accept_Encoding="gzip") as response:
        packed = response.read()
    page = gzip.decompress(packed).decode()
    assert len(page) < 1.2 * len(serve(few).get("/"))
    assert len(packed) < 30_000
    assert "601 incidents firing" in page
    assert "Page 13 of 13" in site.get("/?page=99")
    last_alerts = site.get(f"/?incident={incident_on(many, 'node-b').id}&page=3")
    assert last_alerts.count('class="alert"') == 51
    assert len(json.loads(site.get("/api/v1/incidents"))["incidents"]) == 601


@pytest.mark.parametrize("path", ["/", "/?namespace=shop", "/api/v1/incidents"])
def test_nothing_is_sent_until_something_changes(serve, path):
    lab = cluster(alertmanager={"urls": ["http://alertmanager.example.com"]})
    stuck_pods(lab, 2)
    site = serve(lab)
    tag = site.request(path).headers["ETag"]
    site.happen(lambda: lab.wait(20 * MINUTE))
    unchanged = site.request(path, If_None_Match=tag)
    assert (unchanged.status, unchanged.read()) == (304, b"")
    site.happen(lambda: (stuck_pod(lab, "late"), lab.wait(3 * MINUTE)))
    assert "shop/late" in site.get(path, If_None_Match=tag)


def test_busy_engines_keep_neither_the_page_nor_the_metrics_waiting(serve):
    lab = cluster()
    stuck_pods(lab, 2)
    site = serve(lab, patience=0.05, stale_after=0)
    with site.busy():
        assert "has not yet had time" in site.get("/")
        assert "Nothing is firing" not in site.get("/")
        assert "detector_build_info" in site.get("/metrics")
    site.get("/api/v1/incidents")
    readings = site.readings
    with site.busy():
        page, metrics = site.get("/"), site.get("/metrics")
    assert "2 incidents firing" in page
    assert "the detector is busy; this is from" in page
    assert 'detector_incidents{cluster="lab",severity="warning"} 2.0' in metrics
    assert float(re.search(r"^detector_snapshot_age_seconds (.*)", metrics, re.M)[1]) >= 0.05
    site.happen(lambda: None)
    assert site.readings == readings + 1, "those who wait share one reading"


def test_a_few_seconds_delay_is_no_news(serve):
    site = serve(cluster(), patience=0.05)
    site.get("/api/v1/incidents")
    with site.busy():
        assert "the detector is busy" not in site.get("/")


def test_the_engines_are_read_only_when_someone_asks_and_not_again_at_once(serve):
    lab = cluster()
    site = serve(lab, reuse=1e9)
    site.happen(lambda: stuck_pods(lab, 2))
    site.get("/healthz")
    assert site.readings == 0
    for path in "/", "/metrics", "/api/v1/incidents":
        site.get(path)
    assert site.readings == 1


def test_a_runbook_is_markdown_for_a_program(serve):
    site = serve(cluster())
    assert site.get("/runbooks/NodeNotReady.md").startswith("# NodeNotReady")
    assert site.request("/runbooks/..%2F__init__.py").status == 404


def test_odd_queries_are_answered(serve):
    lab = cluster()
    stuck_pods(lab, 1)
    site = serve(lab)
    assert "1 incident firing" in site.get("/?namespace=All&cluster=.*&page=-3")
    assert "No incident matches" in site.get("/?q=%ff%00%22%3E%3Cb%3E&state=nonsense&keep=")
    assert "<b>x" not in site.get("/?q=%22%3E%3Cb%3Ex&namespace=%3Cb%3Ex")
    assert site.request("/?page=two").status == 400
