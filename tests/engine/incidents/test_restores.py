"""Incidents go on across a restore: from any moment of ours, and from the first release's checkpoint."""

import gzip

import msgspec
import pytest

from detector.engine.engine import Engine
from detector.observations.facts import Listed, Object
from tests.engine.incidents import test_grouping as stories
from tests.engine.incidents.faults import App, ids, one, roots, strand
from tests.scenario import DATA, MINUTE, Scenario, settings_of


class Restarting(Scenario):
    """After each wait its engine is made anew from the checkpoints so far."""

    def __init__(self, **config):
        self._config, self._chunks = config, []
        super().__init__(**config)

    def wait(self, *how, **more):
        super().wait(*how, **more)
        self._chunks += self.engine.checkpoint(whole=not self._chunks)
        before, self.engine = self.engine, Engine("lab", settings_of(**self._config), self._chunks, keep_history=True)
        assert self.engine.pipeline.alerts.states() == before.pipeline.alerts.states()
        assert self.engine.incidents() == before.incidents()


@pytest.mark.parametrize(
    "story",
    [
        stories.test_workloads_that_alert_before_their_node_become_one_incident_under_the_oldest_id,
        stories.test_a_symptom_keeps_its_cause_while_it_recovers_and_is_traced_again_if_it_goes_on,
        stories.test_a_merged_incident_is_remembered_once,
        stories.test_a_hint_does_not_keep_an_incident_open,
    ],
)
def test_a_story_is_the_same_with_a_restore_at_every_pause(monkeypatch, story):
    monkeypatch.setattr(stories, "Scenario", Restarting)
    story()


def upgrade_from_the_first_release(lab, story):
    """Goes on from what that release wrote at this point of the story. The new watcher then lists everything."""
    stored = (DATA / "golden" / "1a94c0a" / f"chunks-{story}.msgpack.gz").read_bytes()
    lab.engine = Engine("lab", settings_of(), msgspec.msgpack.decode(gzip.decompress(stored)), keep_history=True)
    assert lab.engine.now == lab.now
    facts = [observation.fact for observation in lab.stream]
    latest = {(fact.kind, fact.namespace, fact.name): fact for fact in facts if isinstance(fact, Object)}
    for fact in (*latest.values(), *(fact for fact in facts if isinstance(fact, Listed))):
        lab.say(fact)


def test_later_symptoms_join_an_incident_that_the_first_release_opened():
    lab = Scenario()
    early, late = strand(lab, "early", "node-b"), strand(lab, "late", "node-b")
    lab.node("node-b", ready=False)
    early()
    lab.wait(6 * MINUTE)
    upgrade_from_the_first_release(lab, "dead-node")
    opened = ids(lab)
    late()
    lab.wait(6 * MINUTE)
    assert (ids(lab), len(lab.firing())) == (opened, 5)
    assert lab.incidents()[0].summary == "shop/early and shop/late are down: Node node-b is not ready"


def test_its_incidents_are_traced_to_the_deeper_roots_that_it_could_not_see():
    lab = Scenario()
    database, client = App(lab, "db"), App(lab, "api", calls="db")
    database.cannot_pull()
    client.crash()
    lab.wait(MINUTE)
    upgrade_from_the_first_release(lab, "failing-dependency")
    assert roots(lab) == ["Deployment/api"]
    lab.wait(3 * MINUTE)
    assert (roots(lab), len(ids(lab))) == (["Deployment/db"], 1)


def test_a_root_of_its_own_that_has_mended_is_kept_while_the_symptom_recovers():
    lab = Scenario()
    strand(lab, "web", "node-b")()
    lab.node("node-b", ready=False)
    lab.wait(6 * MINUTE)
    lab.node("node-b")
    lab.wait(2 * MINUTE)
    upgrade_from_the_first_release(lab, "mended-node")
    lab.wait(MINUTE)
    assert roots(lab) == ["Node/node-b"]
    assert one(lab, "PodStuckTerminating").annotations["root"] == "Node node-b"
