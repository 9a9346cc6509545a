"""What users can change about the rules."""

import pytest

from detector.observations.facts import Namespace, Reference
from tests.scenario import MINUTE, Scenario, names

PULL = "ImagePullFailing"


def failing_pull(minutes=3, namespace=None, pod=None, **config):
    lab = Scenario(**config)
    lab.say(Namespace("shop", uid="uid-shop", **namespace or {}))
    lab.waiting_pod("ErrImagePull", **pod or {})
    lab.wait(minutes * MINUTE)
    return lab


@pytest.mark.parametrize(
    ("scope", "applies"),
    [
        ({"clusters": ["l*"]}, True),
        ({"clusters": ["prod-*"]}, False),
        ({"namespaces": ["sh?p"]}, True),
        ({"namespaces": ["ci-*"]}, False),
        ({"selector": "tier in (batch,web),team=a"}, True),
        ({"selector": "tier!=batch"}, False),
    ],
)
def test_overrides_and_ignoring_go_by_cluster_namespace_or_labels(scope, applies):
    labelled = {"namespace": {"labels": {"team": "a"}}, "pod": {"labels": {"tier": "batch"}}}
    assert bool(failing_pull(ignore=[scope], **labelled).firing()) != applies

    tuned = failing_pull(overrides=[{**scope, "rules": {PULL: {"after": "10s", "severity": "critical"}}}], **labelled)
    (alert,) = tuned.firing()
    assert (alert.labels["severity"] == "critical") == (alert.starts_at < tuned.now - 2 * MINUTE) == applies


@pytest.mark.parametrize("where", ["pod", "namespace"])
@pytest.mark.parametrize(("value", "ignored"), [("true", True), (f"JobFailed, {PULL}", True), ("JobFailed", False)])
def test_an_annotation_ignores_all_rules_or_some(where, value, ignored):
    assert bool(failing_pull(**{where: {"annotations": {"event-detector/ignore": value}}}).firing()) != ignored


@pytest.mark.parametrize(
    ("config", "shadow"),
    [
        ({}, False),
        ({"shadow": True}, True),
        ({"rules": {PULL: {"shadow": True}}}, True),
        ({"shadow": True, "rules": {PULL: {"shadow": False}}}, False),
        ({"stockAlerts": ["kubernetes"]}, True),
        ({"stockAlerts": ["openshift"]}, False),
    ],
)
def test_a_shadow_alert_fires_but_is_marked(config, shadow):
    assert [alert.shadow for alert in failing_pull(**config).firing()] == [shadow]


def test_a_rule_can_be_switched_off():
    assert not failing_pull(rules={PULL: {"enabled": False}}).firing()


def test_chosen_labels_are_copied_for_routing():
    config = {"copyLabels": ["team", "app.kubernetes.io/name"], "externalLabels": {"region": "north"}}
    labels = {
        "namespace": {"labels": {"team": "a", "other": "b"}},
        "pod": {"labels": {"app.kubernetes.io/name": "web"}},
    }
    (alert,) = failing_pull(**config, **labels).firing()
    assert {"team": "a", "app_kubernetes_io_name": "web", "region": "north"}.items() <= alert.labels.items()
    assert "other" not in alert.labels


@pytest.mark.parametrize("where", ["pod", "deployment", "namespace"])
def test_an_ignore_annotation_that_is_added_later_ends_the_alert_and_its_removal_brings_it_back(where):
    lab = Scenario()
    deployment, owner = lab.deployment()
    objects = {
        "namespace": lab.say(Namespace("shop", uid="uid-shop")),
        "deployment": deployment,
        "pod": lab.waiting_pod("ErrImagePull", owner=owner),
    }
    lab.wait(3 * MINUTE)
    assert names(lab.firing()) == [PULL]

    lab.change(objects[where], annotations={"event-detector/ignore": "true"})
    lab.wait(2 * MINUTE)
    assert not lab.firing()

    lab.change(objects[where], annotations=None)
    lab.wait(3 * MINUTE)
    assert names(lab.firing()) == [PULL]


@pytest.mark.parametrize(
    ("scope", "applies"),
    [
        ({"kinds": ["Pod"]}, True),
        ({"kinds": ["Job", "Deploy*"]}, True),
        ({"kinds": ["Job"]}, False),
        ({"names": ["web"]}, True),
        ({"names": ["cart*"]}, False),
        ({"kinds": ["Deployment"], "names": ["web"]}, True),
        ({"kinds": ["Pod"], "names": ["web"]}, False),
    ],
)
def test_a_scope_goes_by_the_kind_and_name_of_the_object_or_of_an_owner(scope, applies):
    lab = Scenario(ignore=[scope])
    lab.waiting_pod("ErrImagePull", owner=lab.deployment("web")[1])
    lab.wait(3 * MINUTE)
    assert bool(lab.firing()) != applies


@pytest.mark.parametrize(("kind", "ignored"), [("Kafka", True), ("Kafka.strimzi.io", True), ("Kafka.other.io", False)])
def test_a_custom_resources_kind_may_be_given_with_its_group(kind, ignored):
    lab = Scenario(ignore=[{"kinds": [kind]}])
    lab.wait(12 * MINUTE, 20, lambda: lab.event(Reference("Kafka", "bus", "shop", group="strimzi.io"), "Stalled"))
    assert bool(lab.firing("WarningEventRepeating")) != ignored


def test_what_has_no_namespace_is_not_in_all_of_them():
    lab = Scenario(ignore=[{"namespaces": ["*"]}])
    lab.node("node-b", ready=False)
    lab.wait(2 * MINUTE)
    assert names(lab.firing()) == ["NodeNotReady"]


@pytest.mark.parametrize(
    ("sign_of_openshift", "namespace", "shadow"),
    [
        (None, "shop", True),
        ("its version", "shop", False),
        ("its version, out of sight", "shop", False),
        ("the setting", "shop", False),
        ("its version", "openshift-dns", True),
        ("its version", "kube-system", True),
        ("its version", "default", True),
    ],
)
def test_on_openshift_stock_alerts_shadow_ours_only_where_they_look(sign_of_openshift, namespace, shadow):
    lab = Scenario(stockAlerts=["kubernetes", *["openshift"] * (sign_of_openshift == "the setting")])
    if sign_of_openshift == "its version":
        lab.version()
    elif sign_of_openshift == "its version, out of sight":
        lab.unseen = {"ClusterVersion": "forbidden"}
    lab.waiting_pod("ErrImagePull", namespace=namespace)
    lab.node("node-b", ready=False)
    lab.wait(3 * MINUTE)
    assert {alert.labels["alertname"]: alert.shadow for alert in lab.firing()} == {PULL: shadow, "NodeNotReady": True}
