"""What users can change about the rules."""

import pytest

from detector.observations.facts import Namespace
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
