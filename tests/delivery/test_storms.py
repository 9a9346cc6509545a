"""However much is firing already, new trouble is sent."""

import random

import pytest

from detector.delivery.notices import identity
from detector.delivery.storms import CEILING, CLUSTER_LIMIT, INCIDENT_LIMIT, OWED_TO_EACH, Storms
from detector.engine.output import Alert
from tests.scenario import settings_of


def alert(name, since, alertname="JobFailed", namespace="shop", incident=None, **more):
    labels = {"alertname": alertname, "severity": "warning", "cluster": "lab", "namespace": namespace, "name": name}
    return Alert(labels | {"incident": incident or name} | more, {}, since, root=not incident)


def failed_jobs(count, since):
    return [alert(f"job-{since}-{number}", since) for number in range(count)]


def sent_of(*arrivals):
    """The names that are sent after each of these has arrived in turn."""
    storms = Storms(settings_of(copyLabels=["team"]))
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
    assert len(sent) == 2000 + OWED_TO_EACH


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
    assert len(after) == 90  # one for each namespace


def test_an_incident_of_one_route_stays_small_though_each_newcomer_is_older():
    arrivals = [[alert(f"pod-{number}", 1000 - number, incident="one")] for number in range(300)]
    assert len(sent_of(*arrivals)) <= INCIDENT_LIMIT


@pytest.mark.parametrize("label", ["namespace", "team", "alertname", "kind", "root_scope"])
def test_each_value_of_a_label_that_people_route_by_is_sent_however_late_it_comes(label):
    early = [alert(f"early-{number}", 1, incident="one") for number in range(200)]
    late = [alert(f"late-{number}", 2, incident="one", **{label: f"value-{number}"}) for number in range(600)]
    assert sent_of(early, late[:300], late[300:]) >= {each.labels["name"] for each in late}


@pytest.mark.parametrize("seed", range(3))
def test_hundreds_of_teams_each_hear_of_each_of_their_incidents_beside_a_flood(seed):
    chance = random.Random(seed)
    alerts = [
        alert(
            f"{incident}-{team}-{number}",
            chance.randrange(1000),
            chance.choice(["WorkloadUnavailable", "PodStuckTerminating"]),
            namespace=f"namespace-{team // 2}",
            incident=incident,
            team=f"team-{team}",
            severity=chance.choice(["warning", "warning", "critical"]),
        )
        for incident in "abcde"
        for team in range(400)
        for number in range(2)
    ]
    chance.shuffle(alerts)
    sent = sent_of(alerts[:1000], failed_jobs(2000, 2000), alerts[1000:])

    def news(each):
        return tuple(each.labels[label] for label in ("incident", "team", "severity", "alertname"))

    assert {news(each) for each in alerts if each.labels["name"] in sent} == set(map(news, alerts))


def test_a_critical_alert_does_not_wait_behind_the_warnings_of_its_incident():
    warnings = [alert(f"warning-{number}", 1, incident="one") for number in range(200)]
    critical = [alert(f"critical-{number}", 2, incident="one", severity="critical") for number in range(20)]
    assert sent_of(warnings, critical) >= {each.labels["name"] for each in critical}


def test_a_flood_of_critical_alerts_leaves_a_team_its_warning():
    flood = [alert(f"critical-{number}", 2, severity="critical") for number in range(3000)]
    sent = sent_of([alert("backup", 1, namespace="bank")], flood)
    assert ("backup" in sent, len(sent)) == (True, CLUSTER_LIMIT + 1)


def test_there_is_a_ceiling_and_warnings_give_way_at_it():
    critical = [alert(f"critical-{number}", 1, severity="critical") for number in range(CLUSTER_LIMIT)]
    warnings = [alert(f"warning-{number}", 2, namespace=f"team-{number}") for number in range(CEILING)]
    sent = sent_of(critical, warnings)
    assert len(sent) == CEILING
    assert sent >= {each.labels["name"] for each in critical}
