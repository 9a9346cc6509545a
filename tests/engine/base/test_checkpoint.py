"""An engine that is restored goes on where the other left off."""

from detector.engine.engine import Engine
from tests.scenario import MINUTE, Scenario, names, settings_of


def test_a_changed_configuration_resolves_what_it_no_longer_wants():
    lab = Scenario()
    lab.node("node-b", ready=False)
    lab.operator("dns", available=False)
    lab.wait(6 * MINUTE)
    (kept,) = lab.firing("NodeNotReady")
    changed = settings_of(
        rules={"ClusterOperatorUnavailable": {"enabled": False}, "NodeNotReady": {"severity": "info"}}
    )
    lab.engine = Engine("lab", changed, list(lab.engine.checkpoint(whole=True)))
    lab.wait(3 * MINUTE)
    assert [alert.labels for alert in lab.firing()] == [kept.labels]


def test_an_event_on_a_known_object_reaches_the_incremental_checkpoint():
    lab = Scenario()
    pod = lab.waiting_pod()
    lab.wait(MINUTE)
    chunks = list(lab.engine.checkpoint(whole=True))
    lab.event(pod, "FailedMount", 'secret "tls" not found')
    chunks += lab.engine.checkpoint(whole=False)

    lab.engine = Engine("lab", settings_of(), chunks)
    lab.wait(6 * MINUTE)
    assert names(lab.firing()) == ["VolumeMountFailing"]


def test_a_change_of_state_reaches_the_incremental_checkpoint():
    lab = Scenario()
    chunks = list(lab.engine.checkpoint(whole=True))
    lab.node("node-b", ready=False)
    chunks += lab.engine.checkpoint(whole=False)

    lab.engine = Engine("lab", settings_of(), chunks)
    lab.wait(2 * MINUTE)
    assert names(lab.firing()) == ["NodeNotReady"]
