"""A test alert from a namespace reaches whoever a real one would."""

import pytest

from tests.services.alertmanager import Alertmanager
from tests.services.apiserver import manifest
from tests.services.programs import wait_until

pytestmark = pytest.mark.services

COPYING = {"copyLabels": ["example.com/team", "tier"]}


def listing(apiserver, resource):
    """Returns a kubeconfig that may list and watch the resource, and, like the chart's role, not get it."""
    *_, token = apiserver.create_account([{"verbs": ["list", "watch"], "apiGroups": [""], "resources": [resource]}])
    return apiserver.write_kubeconfig({"token": token})


@pytest.fixture(scope="module")
def shop(apiserver):
    apiserver.create(manifest("Namespace", "shop", metadata={"labels": {"example.com/team": "payments", "a": "b"}}))


@pytest.fixture
def try_route(tmp_path, webhook, start_detector):
    """Runs the command, and gives the receiver of the namespace's alert and all that the command said."""
    routes = [{"receiver": "payments", "matchers": ['example_com_team="payments"', 'root_scope="workload"']}]
    config = {
        "route": {"receiver": "rest", "group_by": ["..."], "group_wait": "0s", "routes": routes},
        "receivers": [{"name": name, "webhook_configs": [{"url": webhook.url}]} for name in ("rest", "payments")],
    }

    def run(kubeconfig, namespace, *flags):
        flags = "--alertmanager", server.url, "--kubeconfig", kubeconfig, "-n", namespace, *flags
        process = start_detector("alert", "test", *flags, config=COPYING)
        assert process.wait() == 0
        wait_until(lambda: len(webhook.notifications) == 3, "the three alerts")
        heard = {each["commonLabels"].get("namespace"): each["receiver"] for each in webhook.notifications}
        assert (heard["detector-test"], heard[None]) == ("rest", "rest")
        return heard[namespace], process.stdout + process.stderr

    with Alertmanager(tmp_path / "teams", config) as server:
        yield run


@pytest.mark.usefixtures("shop")
def test_it_carries_the_copied_labels_of_its_namespace(apiserver, try_route):
    receiver, said = try_route(listing(apiserver, "namespaces"), "shop")
    assert receiver == "payments"
    assert "Namespace shop has example_com_team='payments', according to https://" in said


@pytest.mark.usefixtures("shop")
@pytest.mark.parametrize(("resource", "name", "why"), [("pods", "shop", "403"), ("namespaces", "shp", "no such")])
def test_where_the_cluster_does_not_tell_it_says_why(apiserver, try_route, resource, name, why):
    receiver, said = try_route(listing(apiserver, resource), name)
    assert receiver == "rest"
    assert f"the labels of namespace {name} are not known" in said
    assert why in said


def test_without_a_cluster_it_says_how_to_give_the_labels(try_route, tmp_path):
    assert "Give them with --label" in try_route(tmp_path / "absent", "shop")[1]


def test_labels_can_be_given(try_route, tmp_path):
    assert try_route(tmp_path / "absent", "shop", "--label", "example.com/team=payments")[0] == "payments"


def test_a_label_that_no_real_alert_would_carry_is_refused(start_detector, alertmanager):
    flags = "--alertmanager", alertmanager.url, "-n", "shop", "--label", "team=payments"
    process = start_detector("alert", "test", *flags, config=COPYING)
    assert (process.wait(), alertmanager.alerts()) == (2, [])
    assert "team is not in copyLabels" in process.stderr
