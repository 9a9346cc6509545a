"""Faults and harmless twins of the rules on OpenShift's operators and upgrades."""

import pytest

from detector.observations.facts import (
    ClusterOperator,
    Condition,
    MachineConfigPool,
    Reference,
)
from tests.engine.rules.stories import fires, quiet
from tests.scenario import HOUR, MINUTE, Scenario


@fires("ClusterOperatorUnavailable", 300, "critical", gist="no routers")
def test_operator_is_down(lab):
    lab.operator("ingress", available=False, message="no routers")
    yield
    lab.operator("ingress")


@quiet("ClusterOperatorUnavailable")
def test_operator_blips(lab):
    lab.operator("ingress", available=False)
    lab.wait(4 * MINUTE)
    lab.operator("ingress")


@fires("ClusterOperatorDegraded", 600, gist="one member")
def test_operator_is_degraded(lab):
    lab.operator("etcd", degraded=True, message="one member is unhealthy")
    yield
    lab.operator("etcd")


@quiet("ClusterOperatorDegraded")
def test_degraded_briefly_in_an_upgrade(lab):
    lab.version(upgrading_since=lab.now)
    lab.operator("etcd", degraded=True)
    lab.wait(8 * MINUTE)
    lab.operator("etcd")
    lab.version()


def flap(lab, condition):
    for turn in range(5):
        lab.wait(MINUTE)
        lab.operator("dns", **{condition: turn % 2 == 1})


@fires("ClusterOperatorFlapping", 0, reason="4 times", resolves_within=32 * MINUTE)
def test_operator_flaps(lab):
    flap(lab, "degraded")
    yield


@fires("ClusterOperatorFlapping", 0, reason="4 times", resolves_within=32 * MINUTE)
def test_operator_flaps_in_its_events(lab):
    lab.operator("dns")
    for before, after in (("True", "False"), ("False", "True")) * 2:
        lab.wait(MINUTE)
        change = f'Status for clusteroperator/dns changed: Available changed from {before} to {after} ("a, b")'
        lab.event(Reference("Deployment", "dns-operator", "openshift-dns"), "OperatorStatusChanged", change, False)
    yield


@quiet("ClusterOperatorFlapping")
def test_progressing_flips(lab):
    flap(lab, "progressing")


@quiet("ClusterOperatorFlapping")
def test_flips_in_the_install(lab):
    lab.version(installed=False, upgrading_since=lab.now)
    flap(lab, "degraded")


@fires("ClusterOperatorsUnstable", 0, "critical", problem="5 operators")
def test_five_operators_are_down(lab):
    for name in "abcde":
        lab.operator(name, available=False)
    yield
    lab.operator("a")


@quiet("ClusterOperatorsUnstable", but=["ClusterOperatorUnavailable"])
def test_start_of_an_install(lab):
    lab.version(installed=False, upgrading_since=lab.now)
    for name in "abcdef":
        lab.operator(name, available=False)
    lab.wait(25 * MINUTE)
    for name in "abcdef":
        lab.operator(name)


@fires("ClusterVersionStalled", 600, problem="etcd", suspects=["ClusterOperator//etcd"])
def test_upgrade_is_failing(lab):
    lab.version(lab.condition("Failing", True, "", "Cluster operator etcd is degraded"), upgrading_since=lab.now)
    yield
    lab.version()


@quiet("ClusterVersionStalled")
def test_slow_upgrade_that_advances(lab):
    began = lab.now
    for done in range(100, 600, 100):
        text = f"Working towards 4.20.2: {done} of 860 done"
        lab.version(Condition("Progressing", "True", began, "", text), upgrading_since=began)
        lab.wait(40 * MINUTE)
    lab.version()


@fires("MachineConfigPoolDegraded", 600, gist="node-b", suspects=["Node//node-b", "ClusterOperator//machine-config"])
def test_pool_is_degraded(lab):
    why = lab.condition("NodeDegraded", True, "", 'Node node-b is reporting: "unexpected on-disk state"')
    pool = lab.say(MachineConfigPool("worker", "", "uid-p", conditions=(lab.condition("Degraded", True), why)))
    yield
    lab.change(pool, conditions=(lab.condition("Degraded", False),))


@quiet("MachineConfigPoolDegraded")
def test_pool_is_updating(lab):
    lab.say(MachineConfigPool("worker", "", "uid-p", conditions=(lab.condition("Updating", True),)))


@fires(
    "ClusterVersionStalled", 600, problem="has not accepted the release that it was asked to go to", gist="Precondition"
)
def test_release_is_refused(lab):
    lab.version(lab.condition("ReleaseAccepted", False, "PreconditionChecks", "Precondition Upgradeable failed"))
    yield
    lab.version(lab.condition("ReleaseAccepted", True))


@quiet("ClusterVersionStalled")
def test_release_is_accepted_after_a_backup(lab):
    lab.version(lab.condition("ReleaseAccepted", False, "PreconditionChecks", "RecentBackup: not yet"))
    lab.wait(4 * MINUTE)
    lab.version(lab.condition("ReleaseAccepted", True))


def waiting_on(lab, operator):
    text = f"Working towards 4.20.2: 723 of 923 done (78% complete), waiting up to 40 minutes on {operator}"
    lab.operator(operator)
    lab.version(lab.condition("Progressing", True, "", text), upgrading_since=lab.now)


@fires("ClusterVersionStalled", HOUR, problem="waiting for network", suspects=["ClusterOperator//network"])
def test_upgrade_waits_on_an_operator_for_good(lab):
    waiting_on(lab, "network")
    yield
    lab.version()


@quiet("ClusterVersionStalled")
def test_upgrade_waits_on_the_nodes_for_over_an_hour(lab):
    waiting_on(lab, "machine-config")
    lab.wait(80 * MINUTE)
    lab.version()


@pytest.mark.parametrize(
    ("since", "why_degraded", "is_degraded"), [(5, "", False), (HOUR, "", True), (5, "1/2 replicas", True)]
)
def test_a_row_that_changed_seconds_ago_proves_nothing_lasting(since, why_degraded, is_degraded):
    lab = Scenario()
    unavailable = Condition("Available", "False", lab.now - since, "", "no pods")
    lab.say(ClusterOperator("dns", conditions=(unavailable, Condition("Degraded", "True", message=why_degraded))))
    lab.wait(1)
    assert bool(lab.firing("ClusterOperatorDegraded")) == is_degraded


def test_an_operators_later_lines_are_kept():
    lab = Scenario()
    lab.operator("ingress", available=False, message="The router is unavailable. " * 12 + "\nGot 0 worker nodes")
    lab.wait(6 * MINUTE)
    finding = lab.finding("ClusterOperatorUnavailable")
    assert "Got 0 worker nodes" in finding.quote
    assert "Got 0 worker nodes" not in finding.gist
    assert not finding.summary_suffices
