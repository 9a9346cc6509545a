"""Nodes that fail together are one incident."""

import pytest

from tests.engine.incidents.faults import App, ids, roots, strand
from tests.scenario import HOUR, MINUTE, Scenario

ZONE = "topology.kubernetes.io/zone"


class Nodes:
    """A cluster with one node for each letter, which is its zone."""

    def __init__(self, zones):
        self.lab, self.zones = Scenario(), zones
        for number, zone in enumerate(zones):
            self.lab.node(f"node-{number}", labels={ZONE: zone})
        self.lab.wait(HOUR)

    def set(self, numbers, ready=False, pause=0, **fields):
        for number in numbers:
            self.lab.node(f"node-{number}", ready, labels={ZONE: self.zones[number]}, **fields)
            self.lab.wait(pause)
        self.lab.wait(2 * MINUTE)


def test_nodes_of_several_zones_that_fail_at_once_page_once_and_blame_nothing():
    nodes = Nodes("abc" * 10)
    nodes.set(range(12))
    (incident,) = nodes.lab.incidents()
    assert (len(ids(nodes.lab)), len(nodes.lab.firing())) == (1, 12)
    assert "No common cause is known" in incident.probable_cause


@pytest.mark.parametrize("pause", [4 * MINUTE, 20 * MINUTE])
def test_nodes_that_keep_failing_join_the_incident_which_takes_a_new_id_as_it_doubles(pause):
    nodes = Nodes("abc" * 10)
    nodes.set(range(3), pause=pause)
    early = {alert.labels["incident"] for alert in nodes.lab.ever()}
    nodes.set(range(3, 24), pause=pause)
    assert roots(nodes.lab) == ["NodeGroup/not-ready"]
    assert 1 <= len({alert.labels["incident"] for alert in nodes.lab.ever()} - early) <= 4


@pytest.mark.parametrize(
    ("zones", "pause", "expected"),
    [
        ("aab", 0, ["Zone/a"]),
        ("aaa", 0, ["Node/node-0", "Node/node-1"]),
        ("aab", 3 * HOUR, ["Node/node-0", "Node/node-1"]),
    ],
)
def test_two_nodes_are_one_incident_if_they_are_a_whole_zone_and_fail_together(zones, pause, expected):
    nodes = Nodes(zones)
    nodes.set(range(2), pause=pause)
    assert roots(nodes.lab) == expected


def test_the_workloads_of_a_lost_zone_join_its_incident():
    nodes = Nodes("aab")
    stranded = [strand(nodes.lab, f"web-{number}", f"node-{number}") for number in range(2)]
    nodes.set(range(2))
    for lose_pods in stranded:
        lose_pods()
    nodes.lab.wait(6 * MINUTE)
    assert (roots(nodes.lab), len(ids(nodes.lab))) == (["Zone/a"], 1)
    assert len(nodes.lab.firing("WorkloadUnavailable")) == 2


def test_an_outage_that_spreads_beyond_its_zone_keeps_its_id_and_no_longer_blames_the_zone():
    nodes = Nodes("aaabbb")
    nodes.set(range(3))
    assert roots(nodes.lab) == ["Zone/a"]
    nodes.set([3])
    assert (roots(nodes.lab), len(ids(nodes.lab))) == (["NodeGroup/not-ready"], 1)


def test_the_last_nodes_to_recover_do_not_put_the_outage_down_to_their_zone():
    nodes = Nodes("aaabbb")
    nodes.set(range(6))
    nodes.set(range(3), ready=True)
    nodes.lab.wait(20 * MINUTE)
    assert roots(nodes.lab) == ["NodeGroup/not-ready"]


@pytest.mark.parametrize(("late", "expected"), [(4, ["Zone/a"]), (5, ["Node/node-0", "Node/node-5", "Zone/a"])])
def test_a_zones_outage_takes_in_a_latecomer_of_the_zone_and_no_other_loss(late, expected):
    nodes = Nodes("baaaabb")
    if late == 5:
        nodes.set([0], pause=20 * MINUTE)
    nodes.set(range(1, 4))
    nodes.lab.wait(20 * MINUTE)
    nodes.set([late])
    assert roots(nodes.lab) == expected


def test_nodes_that_are_away_by_plan_make_no_wave_until_they_are_overdue():
    nodes = Nodes("abc" * 4)
    nodes.set(range(1, 4), cordoned=True)
    nodes.set([0])
    assert roots(nodes.lab) == ["Node/node-0"]
    nodes.lab.wait(15 * MINUTE)
    assert (roots(nodes.lab), len(ids(nodes.lab))) == (["NodeGroup/not-ready"], 1)


def test_a_crash_on_a_healthy_node_stays_out_of_a_wave():
    nodes = Nodes("abc")
    app = App(nodes.lab)
    nodes.set(range(3))
    app.crash()
    nodes.lab.wait(MINUTE)
    assert roots(nodes.lab) == ["Deployment/web", "NodeGroup/not-ready"]
