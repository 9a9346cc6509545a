"""What the first release must still be able to read, and what of its own goes on unchanged."""

import msgspec

from detector.engine.engine import Engine
from detector.observations.facts import CustomResource, Reference
from detector.observations.kinds import REQUIRED
from tests.engine.incidents.faults import App
from tests.scenario import MINUTE, Scenario, names, settings_of


def test_later_kinds_are_stored_apart_from_the_table_that_it_reads():
    lab = Scenario()
    App(lab)
    lab.say(CustomResource("data", "storage", "uid", of="Node", group="longhorn.io"))
    chunks = list(lab.engine.checkpoint(whole=True))
    keys = [key for chunk in map(msgspec.msgpack.decode, chunks) if chunk["table"] == "views" for key in chunk["rows"]]
    assert "Deployment/shop/web" in keys
    assert {key.partition("/")[0] for key in keys} <= REQUIRED
    assert Engine("lab", settings_of(), chunks).model.objects.rows == lab.engine.model.objects.rows


def test_an_alert_on_a_custom_owner_goes_on_once_the_watcher_sends_its_group():
    lab = Scenario()
    pod = lab.waiting_pod("ErrImagePull", owner=Reference("Rollout", "web"))
    lab.wait(3 * MINUTE)
    (before,) = lab.firing()
    lab.change(pod, owner=Reference("Rollout", "web", group="argoproj.io"))
    lab.wait(10 * MINUTE)
    assert [(alert.labels, alert.starts_at) for alert in lab.ever()] == [(before.labels, before.starts_at)]
    assert names(lab.firing()) == ["ImagePullFailing"]
    assert [incident.id for incident in lab.engine.incidents()] == [before.labels["incident"]]
    assert not lab.engine.errors()
