"""However much is firing already, new trouble is sent."""

import pytest

from detector.delivery.notices import identity
from detector.delivery.storms import CLUSTER_LIMIT, INCIDENT_LIMIT, Storms
from detector.engine.output import Alert
from tests.scenario import settings_of


def alert(name, since, alertname="JobFailed", namespace="shop", incident=None):
    labels = {"alertname": alertname, "severity": "warning", "cluster": "lab", "namespace": namespace, "name": name}
    return Alert(labels | {"incident": incident or name}, {}, since, root=not incident)


def failed_jobs(count, since):
    return [alert(f"job-{since}-{number}", since) for number in range(count)]


def sent_of(*arrivals):
    """The names that are sent after each of these has arrived in turn."""
    storms = Storms(settings_of())
    for alerts in arrivals:
        for each in alerts:
            storms.add(identity(each), each)
        selection = storms.select()
    return {each.labels["name"] for each in selection.sent.values()}


def test_up_to_the_limit_everything_is_sent():
    assert len(sent_of(failed_jobs(CLUSTER_LIMIT, 1))) == CLUSTER_LIMIT


@pytest.mark.parametrize("alertname", ["NodeNotReady", "JobFailed"])
def test_a_newcomer_gets_past_any_number_of_old_alerts(alertname):
    old = failed_jobs(2000, 1) + [alert(f"team-{number}", 1, namespace=f"team-{number}") for number in range(2000)]
    sent = sent_of(old, [alert("new", 2, alertname)])
    assert "new" in sent
    assert len(sent) == CLUSTER_LIMIT


def test_a_flood_displaces_neither_another_sort_of_trouble_nor_another_teams():
    earlier = [alert("node", 1, "NodeNotReady", ""), alert("backup", 1, namespace="bank")]
    assert {"node", "backup"} <= sent_of(earlier, failed_jobs(5000, 2))


def test_a_restart_makes_the_same_choice():
    first, second = failed_jobs(1400, 1), failed_jobs(400, 2)
    assert sent_of(first, second) == sent_of(second[::-1] + first)


def test_within_an_incident_a_newcomer_displaces_nobody():
    members = [alert(f"pod-{number}", number, namespace=f"n{number % 90}", incident="one") for number in range(500)]
    before, after = sent_of(members[:100]), sent_of(members[:100], members[100:])
    assert before <= after
    assert len(after) <= INCIDENT_LIMIT
