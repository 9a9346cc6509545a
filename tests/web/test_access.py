"""Who may read the incident view: by host name over loopback, and by password from anywhere else."""

import json

import pytest
from click.testing import CliRunner

from detector.cli import main
from detector.errors import DetectorError
from detector.web.access import Access
from tests.scenario import settings_of
from tests.web.network import OTHER_POD, POD, call, pod_network
from tests.web.site import cluster, dead_node, incident_on, stuck_pods

PRIVATE = (
    "/",
    "/api/v1/incidents",
    "/explain?object=pod/job-000",
    "/api/v1/explain?object=pod/job-000",
    "/api/v1/incidents?state=firing",
    "/api/v1/changes",
    "/api/v1/review",
    "/internal/query/changes",
    "/internal/report",
    "/internal/explain?object=pod/job-000",
)
OPEN = "/healthz", "/readyz", "/metrics", "/runbooks/NodeNotReady.md"


@pytest.fixture(scope="module")
def lab():
    lab = cluster()
    stuck_pods(lab, 1)
    dead_node(lab, "payroll")
    return lab


@pytest.fixture
def network():
    with pod_network():
        yield


@pytest.fixture
def password_file(tmp_path):
    (file := tmp_path / "password").write_text("correct-horse\n")
    return file


@pytest.fixture
def locked(password_file):
    return {"view": {"passwordFile": str(password_file)}}


def statuses(address, paths, **options):
    return {call(address, path, **options).status for path in paths}


def test_loopback_refuses_a_name_that_a_web_page_could_have(serve, lab):
    site = serve(lab, config={"links": {"incidents": "https://view.example.com"}})
    for host in (
        "other.example:9747",
        "other.example.",
        "localhost.other.example",
        "127.0.0.1.other.example",
        "detector.shop.svc.other.example",
        "view.example.com.other.example",
        "other.example/localhost",
        "localhost:1@other.example",
        "",
    ):
        assert statuses(site.address, PRIVATE, Host=host) == {403}, host
    assert "view.hosts" in call(site.address, "/", Host="other.example").text
    assert statuses(site.address, OPEN, Host="other.example") == {200}
    assert "node-b" not in call(site.address, "/metrics", Host="other.example").text


def test_loopback_answers_to_our_own_names(serve, lab):
    config = {"links": {"incidents": "https://View.example.com/detector"}, "view": {"hosts": ["proxy.example.com"]}}
    site = serve(lab, config=config)
    for host in (
        "localhost:8080",
        "LOCALHOST.",
        "detector.localhost",
        "127.0.0.1",
        "[::1]:9747",
        "detector:9747",
        "detector.shop.svc:9747",
        "detector.shop.svc.cluster.local",
        "view.example.com",
        "proxy.example.com:443",
    ):
        assert "node-b" in site.get("/api/v1/incidents", Host=host), host


@pytest.mark.services
def test_a_port_forward_needs_no_password_but_one_of_our_names(network, serve, lab, locked):
    forwarded = f"127.0.0.1:{serve(lab, host='0.0.0.0', config=locked).address.port}"
    assert statuses(forwarded, PRIVATE, Host="localhost:9747") == {200}
    assert statuses(forwarded, PRIVATE, Host="other.example:9747") == {403}


@pytest.mark.services
def test_without_a_password_the_network_is_answered_under_any_name(network, serve, lab):
    assert statuses(serve(lab, host=POD).address, PRIVATE, Host="route.example.com") == {200}


@pytest.mark.services
@pytest.mark.parametrize("source", [OTHER_POD, "127.0.0.6"], ids=["directly", "through a mesh's sidecar"])
def test_another_pod_needs_the_password(network, serve, lab, locked, source):
    address = serve(lab, host=POD, config=locked).address
    assert statuses(address, OPEN, source=source) == {200}
    for options in (
        {},
        {"Host": "localhost"},
        {"password": ""},
        {"password": "wrong"},
        {"Authorization": "Basic \xff"},
    ):
        assert statuses(address, PRIVATE, source=source, **options) == {401}, options
    assert call(address, "/", source=source).headers["WWW-Authenticate"].startswith("Basic ")
    assert statuses(address, PRIVATE, source=source, password="correct-horse", Host="route.example.com") == {200}


@pytest.mark.services
def test_metrics_give_counts_to_anyone_and_names_only_with_the_password(network, serve, lab, locked):
    address = serve(lab, host=POD, config=locked).address
    anyones, whole = call(address, "/metrics").text, call(address, "/metrics", password="correct-horse").text
    assert 'detector_alerts{alertname="NodeNotReady"' in anyones
    for name in ("node-b", "job-000", incident_on(lab, "node-b").id):
        assert (name in anyones, name in whole) == (False, True), name


@pytest.mark.services
def test_a_new_password_needs_no_restart_and_a_lost_one_opens_nothing(network, serve, lab, locked, password_file):
    address = serve(lab, host=POD, config=locked).address

    def accepted():
        return [each for each in (None, "", "correct-horse", "new") if call(address, "/", password=each).status == 200]

    password_file.write_text("new")
    assert accepted() == ["new"]
    password_file.write_text("")
    assert accepted() == ["new"]
    password_file.unlink()
    assert accepted() == ["new"]


@pytest.mark.services
def test_consumers_and_explain_log_in_with_the_password(network, serve, lab, locked, password_file):
    other = serve(lab, host=OTHER_POD, config=locked)
    site = serve(cluster("east"), host=POD, peers=other.address, config=locked)
    document = json.loads(call(site.address, "/api/v1/incidents", password="correct-horse").text)
    assert ({incident["cluster"] for incident in document["incidents"]}, document["skipped"]) == ({"lab"}, [])

    question = ["explain", "pod/job-000", "--url", site.url]
    assert "view.passwordFile" in CliRunner().invoke(main, question).stderr
    answer = CliRunner().invoke(main, question, env={"DETECTOR_VIEW_PASSWORD_FILE": str(password_file)})
    assert "It does alert: PodStuckTerminating" in answer.stdout


def test_settings_that_could_not_work_are_refused(locked, password_file):
    with pytest.raises(DetectorError, match=r"view.hosts\[0\]: expected a host name"):
        settings_of(view={"hosts": ["https://view.example.com"]})
    password_file.write_text("\n")
    with pytest.raises(DetectorError, match="is empty"):
        Access(settings_of(**locked))
    password_file.unlink()
    with pytest.raises(DetectorError, match=r"view\.passwordFile: cannot read"):
        Access(settings_of(**locked))
