"""Each way in which an alert can be held back is named, with its time or its setting."""

import re

import pytest

from detector.engine.base import words
from detector.engine.explanation.explain import explain
from detector.engine.explanation.model import Question
from detector.observations.facts import Container, Exit, Heartbeat, Namespace, Reference
from tests.engine.paging.test_recurrence import DOWN, flap, served
from tests.scenario import MINUTE, Scenario


def ask(lab, target, namespace=""):
    (explanation,) = explain([lab.engine], Question.parse(target, namespace))
    return explanation


def bad_image(lab, **fields):
    _, owner = lab.deployment("web", **fields)
    return lab.waiting_pod("ImagePullBackOff", "Back-off pulling image", name="web-5d8f7b69c4-x7k2p", owner=owner)


def test_a_pending_alert_fires_at_the_time_that_was_foretold():
    lab = Scenario()
    bad_image(lab)
    lab.wait(40)
    explanation = ask(lab, "deploy/web")
    (trouble,) = explanation.troubles
    assert (trouble.alertname, trouble.state) == ("ImagePullFailing", "pending")
    assert f"fires at {trouble.fires_at[11:16]} UTC" in explanation.answer
    assert any("ImagePullBackOff" in line for line in explanation.known)
    assert "PodCrashLooping" in explanation.checked
    lab.wait(5 * MINUTE)
    assert words.moment(lab.firing("ImagePullFailing")[0].starts_at) == trouble.fires_at
    assert ask(lab, "deploy/web").answer.endswith("It does alert: ImagePullFailing.")


@pytest.mark.parametrize(
    ("config", "state", "source"),
    [
        ({"ignore": [{"namespaces": ["other"]}, {"names": ["we*"]}]}, "ignored", "ignore[1]"),
        ({"rules": {"ImagePullFailing": {"enabled": False}}}, "ignored", "rules.ImagePullFailing.enabled"),
        ({"shadow": True}, "shadow", "because of shadow"),
        (
            {"overrides": [{"namespaces": ["shop"], "rules": {"ImagePullFailing": {"after": "1h"}}}]},
            "pending",
            "overrides[0].rules.ImagePullFailing.after",
        ),
    ],
)
def test_the_setting_that_holds_it_back_is_named(config, state, source):
    lab = Scenario(**config)
    bad_image(lab)
    lab.wait(5 * MINUTE)
    (trouble,) = ask(lab, "deployment/shop/web").troubles
    assert (trouble.alertname, trouble.state) == ("ImagePullFailing", state)
    assert source in " ".join(trouble.why)


def test_an_annotation_is_named_with_what_it_hides_and_before_there_is_anything_to_hide():
    lab = Scenario()
    lab.say(Namespace("shop", annotations={"event-detector/ignore": "true"}))
    lab.pod("well")
    bad_image(lab)
    lab.wait(5 * MINUTE)
    source = "annotation event-detector/ignore on Namespace shop"
    assert ask(lab, "pod/well").settings == (f"{source} ignores every alert.",)
    explanation = ask(lab, "ns/shop")
    assert explanation.answer.endswith("silences it: ImagePullFailing.")
    assert source in explanation.troubles[0].why[0]


def test_planned_churn_is_named_with_its_end():
    lab = Scenario()
    lab.node("node-b", cordoned=True)
    lab.wait(30)
    assert "Node node-b is cordoned" in ask(lab, "node/node-b").planned[0]
    lab.node("node-b", ready=False, cordoned=True)
    lab.wait(5 * MINUTE)
    (trouble,) = ask(lab, "no/node-b").troubles
    assert trouble.why[0].startswith("Node node-b is cordoned, which is planned churn")
    lab.wait(15 * MINUTE)
    assert words.moment(lab.firing("NodeNotReady")[0].starts_at) == trouble.fires_at


def test_blindness_is_named_and_never_taken_for_health():
    lab = Scenario()
    lab.pod("well")
    bad_image(lab)
    lab.wait(40)
    lab.unseen = {"Pod": "403 Forbidden"}
    lab.wait(5 * MINUTE)
    explanation = ask(lab, "deploy/web")
    assert explanation.troubles[0].state == "held"
    assert "403 Forbidden" in explanation.blindness[0]
    assert "not everything is in sight" in ask(lab, "pod/well").answer
    assert ask(lab, "node/node-a").blindness == ()


def test_a_count_that_is_not_reached_promises_no_time():
    lab = Scenario()
    end = Exit(1, "Error", "", lab.now - 1, lab.now)
    lab.pod(
        ready=False, containers=(Container("main", "app:1", "waiting", False, 1, None, "CrashLoopBackOff", "", end),)
    )
    lab.wait(5)
    (trouble,) = ask(lab, "pod/app").troubles
    assert (trouble.alertname, trouble.state, trouble.fires_at) == ("PodCrashLooping", "pending", None)
    assert "restarted 3 times" in trouble.why[-1]


def test_what_has_resolved_is_recalled():
    lab = Scenario()
    pod = bad_image(lab)
    lab.wait(5 * MINUTE)
    lab.mend(pod)
    lab.wait(5 * MINUTE)
    explanation = ask(lab, "deploy/web")
    assert not explanation.troubles
    assert explanation.earlier[0].startswith("ImagePullFailing fired at")


def test_an_unknown_object_is_said_to_be_so_with_what_may_have_been_meant():
    lab = Scenario()
    lab.deployment("checkout")
    for target, namespace in ("deploy/chekout", "shop"), ("deploy/checkout", "other"), ("sts/checkout", "shop"):
        explanation = ask(lab, target, namespace)
        assert not explanation.found
        assert "Deployment shop/checkout" in explanation.known[-1]


@pytest.mark.parametrize("kind", ["Certificate", "certificates", "certificate.cert-manager.io"])
def test_a_custom_resource_is_found_by_its_kind_or_its_plural(kind):
    lab = Scenario()
    lab.event(Reference("Certificate", "tls", "shop", group="cert-manager.io"), "Failed", "order failed")
    lab.wait(5)
    assert "order failed" in ask(lab, f"{kind}/tls").known[-1]
    assert not ask(lab, "certificates.example.com/tls").found


def test_a_namespace_that_is_not_watched_is_said_to_be_so():
    lab = Scenario()
    lab.say(Heartbeat(namespaces=("shop",)))
    assert "Namespace other is not watched" in ask(lab, "deploy/web", "other").known[0]
    assert "it does not exist" in ask(lab, "deploy/web", "shop").known[0]


def test_asking_changes_nothing():
    lab = Scenario(ignore=[{"rules": ["ImagePullFailing"]}])
    bad_image(lab)
    lab.node("node-b", ready=False)
    lab.wait(5 * MINUTE)
    before = list(lab.engine.checkpoint(whole=True))
    for target in "deploy/web", "node/node-b", "ns/shop", "cluster/lab", "pod/nothing":
        ask(lab, target)
    assert list(lab.engine.checkpoint(whole=True)) == before


def trouble_of_service(lab):
    (trouble,) = (each for each in ask(lab, "service/web").troubles if each.alertname == DOWN)
    return trouble


@pytest.mark.parametrize(("spells", "is_sooner"), [(2, False), (3, True)])
def test_trouble_that_keeps_coming_back_fires_at_the_time_that_was_foretold(spells, is_sooner):
    lab, web = served()
    flap(web, 80, 20, spells)
    began = lab.now
    web.set_ready(False)
    lab.wait(10)
    trouble = trouble_of_service(lab)
    assert trouble.state == "pending"
    assert any("keeps coming back" in line for line in trouble.why) == is_sooner
    lab.wait(3 * MINUTE)
    (alert,) = lab.ever(DOWN)
    assert words.moment(alert.starts_at) == trouble.fires_at
    assert (alert.starts_at < began + 2 * MINUTE) == is_sooner


def test_an_alert_between_two_spells_is_said_to_wait_for_the_next():
    lab, web = served()
    flap(web, 115, 95, 12)
    (until,) = re.findall(r"does not resolve before (\S+) UTC", " ".join(trouble_of_service(lab).why))
    assert until > words.clock(lab.now + MINUTE, lab.now)[:5]
    lab.wait(10 * MINUTE)
    (alert,) = lab.ever(DOWN)
    assert words.clock(alert.ends_at - MINUTE, lab.now)[:5] <= until <= words.clock(alert.ends_at, lab.now)[:5]
