"""What users can change about the rules."""

import pytest

from detector.engine.catalogue import BLIND
from detector.engine.engine import Engine
from detector.engine.evaluation.policy import Limits, cluster_limits
from detector.observations.facts import Namespace, Reference
from tests.scenario import HOUR, MINUTE, Scenario, names, settings_of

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
    assert not failing_pull(rules={PULL: {"enabled": False}}).ever()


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


WARNING = "WarningEventRepeating"


def repeat(lab, minutes, *reasons):
    thing = Reference("Thing", "one", "shop")
    lab.wait(minutes * MINUTE, 20, lambda: [lab.event(thing, reason, "again") for reason in reasons])
    return [alert.annotations["summary"] for alert in lab.firing(WARNING)]


@pytest.mark.parametrize(
    "config",
    [
        {"ignore": [{"reasons": ["Chatt*"]}]},
        {"overrides": [{"reasons": ["Chatter"], "rules": {WARNING: {"enabled": False}}}]},
        {"overrides": [{"reasons": ["Chatter"], "rules": {WARNING: {"after": "1h"}}}]},
        {"overrides": [{"reasons": ["Chatter"], "rules": {WARNING: {"count": 1000}}}]},
    ],
)
def test_a_reason_that_is_held_back_does_not_hide_another_on_the_same_object(config):
    lab = Scenario(**config)
    assert repeat(lab, 12, "Chatter") == []
    assert repeat(lab, 12, "Chatter", "Serious") == ["Thing shop/one keeps getting the warning Serious: again"]


def test_an_override_for_a_reason_sets_its_wait_and_severity():
    tuning = {"after": "1m", "count": 2, "severity": "critical"}
    lab = Scenario(overrides=[{"reasons": ["Serious"], "rules": {WARNING: tuning}}])
    assert repeat(lab, 2, "Serious")
    assert lab.firing()[0].labels["severity"] == "critical"


@pytest.mark.parametrize(
    ("reason", "expected"), [("FailedMount", [PULL]), ("*", [PULL]), ("Failed", [PULL, "VolumeMountFailing"])]
)
def test_a_reason_reaches_the_alerts_that_rest_on_such_events_and_no_others(reason, expected):
    lab = Scenario(ignore=[{"reasons": [reason]}])
    lab.waiting_pod("ErrImagePull", name="other")
    pod = lab.waiting_pod()
    lab.wait(6 * MINUTE, 20, lambda: lab.event(pod, "FailedMount", "timed out"))
    assert names(lab.firing()) == expected


@pytest.mark.parametrize(("rules", "ignored"), [([PULL, "JobFailed"], True), (["JobFailed"], False)])
def test_a_scope_ignores_only_the_alerts_that_it_lists(rules, ignored):
    assert bool(failing_pull(ignore=[{"namespaces": ["shop"], "rules": rules}]).firing()) != ignored


def test_an_objects_labels_win_over_those_of_its_namespace():
    labels = {"namespace": {"labels": {"team": "a"}}, "pod": {"labels": {"team": "b"}}}
    assert failing_pull(copyLabels=["team"], **labels).firing()[0].labels["team"] == "b"


@pytest.mark.parametrize("setting", ["ignore", "overrides", "copyLabels"])
def test_a_label_that_is_added_later_takes_effect(setting):
    config = {
        "ignore": [{"selector": "team=a"}],
        "overrides": [{"selector": "team=a", "rules": {PULL: {"after": "1h"}}}],
        "copyLabels": ["team"],
    }
    lab = failing_pull(minutes=1, **{setting: config[setting]})
    lab.say(Namespace("shop", uid="uid-shop", labels={"team": "a"}))
    lab.wait(2 * MINUTE)
    assert [alert.labels["team"] for alert in lab.ever()] == ["a"] * (setting == "copyLabels")


def everywhere(name, tuning):
    return [{"rules": {name: tuning}}, {"overrides": [{"namespaces": ["shop"], "rules": {name: tuning}}]}]


@pytest.mark.parametrize("config", everywhere("PodStuckStarting", {"after": "5s"}))
def test_a_wait_may_be_shorter_than_the_fast_paths_patience(config):
    lab = Scenario(**config | {"rules": {PULL: {"after": "1h"}, **config.get("rules", {})}})
    began = lab.waiting_pod().created
    lab.wait(MINUTE)
    assert lab.firing()[0].starts_at - began == 5


@pytest.mark.parametrize(
    "config",
    [
        {"customRules": [{"name": "Mine", "match": {"reason": "Odd"}, "count": 2, "window": "6h"}]},
        *(
            {"customRules": [{"name": "Mine", "match": {"reason": "Odd"}, "count": 2}], **config}
            for config in everywhere("Mine", {"window": "6h"})
        ),
    ],
)
def test_events_are_remembered_for_the_longest_window(config):
    lab = Scenario(**config)
    pod = lab.pod()
    lab.wait(5 * HOUR + MINUTE, 5 * HOUR, lambda: lab.event(pod, "Odd", f"at {lab.now}"))
    assert names(lab.firing()) == ["Mine"]


def restraints(name=PULL, pod=None, **config):
    policy = failing_pull(0, pod=pod, **config).engine.policy
    found = policy.restraints(name, "Pod/shop/app", "Failed")
    assert all(name in each.text and each.source in each.text for each in found)
    return [(each.effect, each.source) for each in found]


CRASH, OFF = "PodCrashLooping", {"enabled": False}


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({}, []),
        ({"ignore": [{"names": ["other"]}, {"reasons": ["Failed"]}]}, [("ignored", "ignore[1]")]),
        (
            {"pod": {"annotations": {"event-detector/ignore": "True"}}},
            [("ignored", "annotation event-detector/ignore on Pod shop/app")],
        ),
        ({"rules": {PULL: OFF}}, [("disabled", f"rules.{PULL}.enabled")]),
        ({"rules": {PULL: OFF}, "overrides": [{"rules": {PULL: {"enabled": True}}}]}, []),
        (
            {"overrides": [{"rules": {PULL: tuning}} for tuning in (OFF, OFF, {"severity": "info"})]},
            [("disabled", f"overrides[1].rules.{PULL}.enabled")],
        ),
        (
            {"overrides": [{"reasons": ["Failed"], "rules": {PULL: OFF}}]},
            [("disabled", f"overrides[0].rules.{PULL}.enabled")],
        ),
        ({"shadow": True}, [("shadow", "shadow")]),
        ({"stockAlerts": ["kubernetes"]}, [("shadow", "stockAlerts")]),
        ({"stockAlerts": ["kubernetes"], "rules": {PULL: {"shadow": False}}}, []),
        ({"stockAlerts": ["openshift"], "overrides": [{"rules": {PULL: {"severity": "info"}}}]}, []),
        ({"rules": {PULL: {"shadow": True}}}, [("shadow", f"rules.{PULL}.shadow")]),
        ({"rules": {PULL: {"after": "1h"}}}, [("delayed", f"rules.{PULL}.after")]),
        ({"rules": {PULL: {"after": "1m"}}}, []),
        ({"name": CRASH, "rules": {CRASH: {"count": 9, "window": "1h"}}}, [("delayed", f"rules.{CRASH}.count")]),
        ({"name": CRASH, "rules": {CRASH: {"count": 2, "window": "5m"}}}, [("delayed", f"rules.{CRASH}.window")]),
    ],
)
def test_the_policy_names_what_holds_an_alert_back(config, expected):
    assert restraints(**config) == expected


@pytest.mark.parametrize(
    ("config", "enabled", "after"),
    [
        ({}, True, 120),
        ({"rules": {BLIND.name: {"after": "5m"}}}, True, 300),
        ({"overrides": [{"clusters": ["lab"], "rules": {BLIND.name: {"after": "5m"}}}]}, True, 300),
        ({"overrides": [{"clusters": ["prod"], "rules": {BLIND.name: {"after": "5m"}}}]}, True, 120),
        ({"ignore": [{"clusters": ["lab"]}]}, False, 120),
        *(({"ignore": [{part: ["*"]}]}, True, 120) for part in ("namespaces", "kinds", "names", "reasons")),
        ({"ignore": [{"selector": "!team"}]}, True, 120),
    ],
)
def test_only_a_scope_of_whole_clusters_reaches_an_alert_on_a_cluster(config, enabled, after):
    limits = cluster_limits(settings_of(**config), "lab", BLIND)
    assert (limits.enabled, limits.after) == (enabled, after)


def test_an_alert_whose_rule_was_removed_from_the_settings_resolves():
    lab = Scenario(customRules=[{"name": "Mine", "match": {"reason": "Odd"}}])
    lab.event(lab.pod(), "Odd")
    lab.wait(1)
    lab.engine = Engine("lab", settings_of(), list(lab.engine.checkpoint(whole=True)))
    assert names(lab.firing()) == ["Mine"]
    lab.wait(2 * MINUTE)
    assert (lab.firing(), lab.engine.errors()) == ([], {})


@pytest.mark.parametrize(
    ("namespace", "is_vital"),
    [("kube-system", True), ("openshift", True), ("openshift-dns", True), ("kube-public", False), ("", False)],
)
def test_the_systems_own_namespaces_are_vital(namespace, is_vital):
    assert Scenario().engine.policy.is_vital(f"Deployment/{namespace}/web") == is_vital


def test_a_rule_that_a_label_switched_off_comes_back_when_the_label_goes():
    off = [{"selector": "stage=test", "rules": {PULL: OFF}}, {"rules": {"JobFailed": OFF}}]
    lab = failing_pull(overrides=off, namespace={"labels": {"stage": "test"}})
    assert not lab.ever()
    lab.say(Namespace("shop", uid="uid-shop"))
    lab.wait(1)
    assert names(lab.firing()) == [PULL]


def test_a_warning_that_a_label_had_ignored_is_reported_as_soon_as_the_label_goes():
    lab = Scenario(ignore=[{"selector": "stage=test"}])
    lab.say(Namespace("shop", uid="uid-shop", labels={"stage": "test"}))
    assert not repeat(lab, 12, "Serious")
    lab.say(Namespace("shop", uid="uid-shop"))
    lab.wait(1)
    assert names(lab.firing()) == [WARNING]


def test_one_stock_alert_is_enough_to_shadow_ours():
    lab = Scenario(stockAlerts=["kubernetes", "openshift"])
    lab.node("node-b", ready=False)
    lab.wait(2 * MINUTE)
    assert [alert.shadow for alert in lab.firing()] == [True]


def test_an_alert_with_no_settings_and_no_reason_has_no_wait_and_is_in_no_scope_of_reasons():
    scope = {"reasons": ["*"]}
    policy = Scenario(ignore=[scope], overrides=[{**scope, "rules": {"JobFailed": OFF}}]).engine.policy
    job = "JobFailed", "Job/shop/import"
    assert policy.limits(*job) == Limits(after=0, count=1, window=0)
    assert (policy.ignores(*job), policy.restraints(*job)) == (False, [])
