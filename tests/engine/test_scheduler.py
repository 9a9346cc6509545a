"""A rule runs when what it has read changes, and the fast path changes no alert."""

import pytest

from detector.engine import catalogue
from detector.engine import engine as engine_module
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Finding
from detector.engine.engine import Engine
from detector.engine.evaluation.rule import rule
from detector.engine.model.relations import NODE
from detector.observations.facts import Deployment, Namespace, Pod, Reference, Requirement
from detector.readers.recordings import read_recording
from tests.engine.incidents.faults import crashing
from tests.scenario import DRILL, LONG_AGO, MINUTE, Scenario, names, settings_of


def with_rule(monkeypatch, check, *kinds, **how):
    declared = rule(*kinds, name="Trial", fires="", failure_mode=FailureMode.OTHER, **how)(check)
    monkeypatch.setattr(catalogue, "RULES", (*catalogue.RULES, declared))


@pytest.mark.slow
def test_the_drill_has_the_same_alerts_with_the_fast_path_off(monkeypatch):
    def alerts():
        engine = Engine("lab", settings_of(), keep_history=True)
        for observation in read_recording(DRILL):
            engine.observe(observation)
        told = engine.resolved() + engine.firing()
        return engine, sorted((a.key, a.labels["severity"], a.starts_at, a.ends_at or 0) for a in told)

    _, with_fast_path = alerts()
    with_rule(monkeypatch, lambda context: None, sees_healthy=True)
    engine, without = alerts()
    assert engine.evaluator.fast_path.kinds == set()
    assert without == with_fast_path
    assert len(without) > 20


def test_a_rule_that_says_so_sees_a_healthy_deployment(monkeypatch):
    with_rule(monkeypatch, lambda context: Finding("is well", None), Deployment, sees_healthy=True)
    lab = Scenario()
    lab.deployment()
    lab.wait(1)
    assert names(lab.firing()) == ["Trial"]


@pytest.mark.parametrize(
    "read",
    [
        lambda cluster: cluster.state("Pod/shop/app", Pod),
        lambda cluster: cluster.all(Pod),
        lambda cluster: cluster.all(Pod, "shop"),
        lambda cluster: cluster.sources(Pod, NODE, "Node//node-a"),
        lambda cluster: cluster.selected(Pod, "shop", [Requirement("app", "In", ("web",))]),
        lambda cluster: cluster.owned("Deployment/shop/web", Pod),
    ],
    ids=["one", "kind", "namespace", "relation", "selector", "owned"],
)
@pytest.mark.parametrize("is_restored", [False, True])
def test_whatever_a_rule_reads_runs_it_again(monkeypatch, read, is_restored):
    runs = []

    def check(context):
        runs.append(context.now)
        return Finding("has a pod", None) if read(context.cluster) else None

    with_rule(monkeypatch, check, Namespace)
    lab = Scenario()
    _, owner = lab.deployment()
    lab.say(Namespace("shop", "", "uid", LONG_AGO))
    lab.wait(10 * MINUTE)
    if is_restored:
        lab.engine = Engine("lab", settings_of(), list(lab.engine.checkpoint(whole=True)))
    pod = lab.pod(owner=owner, labels={"app": "web"})
    lab.wait(10 * MINUTE)
    assert names(lab.firing()) == ["Trial"]
    lab.delete(pod)
    lab.wait(100)
    assert not lab.firing()
    assert len(runs) == 3  # and at no other time


@pytest.mark.parametrize(
    ("read", "change"),
    [
        (lambda cluster: cluster.sources(Pod, NODE, "Node//node-a"), {"node": "node-b"}),
        (lambda cluster: cluster.selected(Pod, "shop", [Requirement("app", "In", ("web",))]), {"labels": {}}),
    ],
    ids=["relation", "selector"],
)
def test_a_rule_runs_again_when_an_object_changes_so_that_it_leaves_a_set(monkeypatch, read, change):
    with_rule(monkeypatch, lambda context: Finding("has a pod", None) if read(context.cluster) else None, Namespace)
    lab = Scenario()
    lab.say(Namespace("shop", "", "uid", LONG_AGO))
    pod = lab.pod(labels={"app": "web"})
    lab.wait(MINUTE)
    assert names(lab.firing()) == ["Trial"]
    lab.change(pod, **change)
    lab.wait(100)
    assert not lab.firing()


def test_a_large_failing_workload_is_not_gone_through_for_each_of_its_pods(monkeypatch):
    sizes = []
    of_alert = engine_module.Cases.of_alert
    monkeypatch.setattr(
        engine_module.Cases, "of_alert", lambda self, key: (found := of_alert(self, key), sizes.append(len(found)))[0]
    )
    lab = Scenario()
    fields = {"owner": Reference("DaemonSet", "agent"), "ready": False, "containers": (crashing(lab),)}
    pods = [lab.pod(f"agent-{number}", **fields) for number in range(1000)]
    lab.wait(0.25)
    assert names(lab.firing()) == ["PodCrashLooping"]
    for pod in pods[:40]:
        lab.delete(pod)
        lab.wait(0.25)
    assert len(sizes) <= 4
    lab.wait(10)
    assert lab.firing()[0].affected == 960


@pytest.mark.parametrize("count", [3, 50], ids=["few", "many"])
def test_a_selector_follows_pods_as_they_come_change_and_go(count):
    lab, selector = Scenario(), [Requirement("app", "In", ("web",)), Requirement("tier", "In", ("front",))]
    first = [lab.pod(f"a-{number}", labels={"app": "web", "tier": "front"}) for number in range(count)]
    assert len(lab.engine.model.selected(Pod, "shop", selector)) == count
    lab.pod("late", labels={"app": "web", "tier": "front"})
    lab.pod("other", labels={"app": "web"})
    lab.change(first[0], labels={"app": "cart", "tier": "front"})
    for pod in first[2:]:
        lab.delete(pod)
    assert [pod.name for pod in lab.engine.model.selected(Pod, "shop", selector)] == ["a-1", "late"]
