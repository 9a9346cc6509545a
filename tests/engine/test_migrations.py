"""What earlier releases stored goes on. The golden files are opened in `tests/checkpoints/test_releases.py`."""

from detector.observations.facts import Reference
from tests.scenario import MINUTE, Scenario, names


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
