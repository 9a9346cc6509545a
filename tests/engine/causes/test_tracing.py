"""Tracing alone, with alerts given by hand: which of several possible causes is taken, and when it is done again."""

import math

import pytest

from detector.engine.alerts.alert_index import AlertIndex
from detector.engine.alerts.life_cycle import AlertState, Cause
from detector.engine.base.failures import Failures
from detector.engine.base.findings import Suspect
from detector.engine.base.tables import Tables
from detector.engine.causes import diagnoses, roots_without_alerts
from detector.engine.causes.diagnoses import Causes
from detector.engine.causes.diagnosis import Trace
from detector.engine.model.change_log import ChangeRow, ChangeType
from detector.engine.output import Alert
from detector.observations.facts import Reference
from tests.engine.incidents.faults import App
from tests.scenario import HOUR, MINUTE, Scenario

NODE, WEB, DB = "Node//node-b", "Deployment/shop/web", "Deployment/shop/db"


class Desk:
    def __init__(self):
        self.lab, tables, self.failures = Scenario(), Tables(), Failures()
        self.alerts = tables.open("alerts", AlertState)
        self.scene = AlertIndex(self.lab.engine.model, self.alerts.rows, self.lab.engine.types)
        self.causes = Causes(self.scene, self.alerts, tables, self.failures)

    def add(self, name, subject, ago=0, blames=(), **fields):
        now = self.lab.now
        fields = {
            "since": now - ago,
            "serious": True,
            "suspects": tuple(Suspect(key, "needs") for key in blames),
        } | fields
        alert = AlertState(name, subject, now, **fields)
        self.alerts.put(alert.key, alert)
        self.scene.add(alert)
        return alert

    def end(self, alert):
        self.alerts.drop(alert.key)
        self.scene.remove(alert)
        self.causes.forget(alert)

    def trace(self, *alerts, after=()):
        topics = [topic for alert in after for topic in self.scene.topics(alert)]
        keys = [alert.key for alert in alerts] if alerts or after else list(self.alerts.rows)
        return self.causes.retrace(keys, topics, self.lab.now)

    def next_of(self, alert):
        self.trace()
        return self.alerts.rows[alert.cause.path[0]] if alert.cause.path else None


@pytest.fixture
def desk():
    return Desk()


def test_of_one_objects_troubles_a_serious_one_goes_before_an_early_sign_and_then_the_latest(desk):
    unavailable = desk.add("WorkloadUnavailable", WEB)
    desk.add("PodCrashLooping", WEB, ago=10, serious=False)
    desk.add("PodUnschedulable", WEB, ago=HOUR)
    latest = desk.add("ImagePullFailing", WEB, ago=30 * MINUTE)
    assert desk.next_of(unavailable) is latest


def test_what_a_rule_names_goes_before_a_later_trouble_of_its_own_object(desk):
    stuck = desk.add("PodStuckStarting", WEB, blames=[DB])
    desk.add("VolumeMountFailing", WEB, ago=10)
    named = desk.add("PodCrashLooping", DB, ago=60)
    assert desk.next_of(stuck) is named


def test_of_two_alerts_of_one_trouble_the_serious_and_older_leads(desk):
    early_sign = desk.add("PodCrashLooping", WEB, ago=120, serious=False)
    older, newer = desk.add("StaticPodChurning", WEB, ago=60), desk.add("PodCrashLooping", WEB, hint=True)
    assert (desk.next_of(early_sign), desk.next_of(newer), desk.next_of(older)) == (older, older, None)


def test_the_older_of_two_such_alerts_leads_whichever_is_traced_first(desk):
    newer = desk.add("ClusterOperatorDegraded", "ClusterOperator//dns")
    older = desk.add("ClusterOperatorUnavailable", "ClusterOperator//dns", ago=60)
    desk.trace(newer)
    assert newer.cause.path == (older.key,)


def test_a_learned_alert_follows_any_rules_alert_but_no_other_learned_one(desk):
    learned, other = desk.add("EventRateAnomaly", WEB), desk.add("NovelEventPattern", WEB, ago=10)
    assert (desk.next_of(learned), desk.next_of(other)) == (None, None)
    warning = desk.add("WarningEventRepeating", WEB, ago=HOUR)
    assert desk.next_of(learned) is warning


@pytest.mark.parametrize(("name", "follows"), [("EventRateAnomaly", True), ("PodCrashLooping", False)])
def test_a_mere_warning_on_a_suspect_explains_a_learned_alert_alone(desk, name, follows):
    alert, _ = desk.add(name, WEB, blames=[DB]), desk.add("WarningEventRepeating", DB, ago=10)
    assert (desk.next_of(alert) is not None) == follows


def test_a_dependency_is_followed_by_the_alert_that_says_it_is_down_and_else_by_its_latest(desk):
    client = desk.add("PodCrashLooping", WEB, blames=[DB])
    desk.add("PodUnschedulable", DB, ago=HOUR)
    latest = desk.add("ImagePullFailing", DB, ago=MINUTE)
    assert desk.next_of(client) is latest
    down = desk.add("WorkloadUnavailable", DB, ago=30 * MINUTE)
    assert desk.next_of(client) is down


def test_one_alert_that_shows_an_outage_is_enough(desk):
    App(desk.lab, "db")
    service = desk.add("ServiceWithoutEndpoints", "Service/shop/db")
    desk.add("PodStuckTerminating", DB, ago=10)
    crash = desk.add("PodCrashLooping", DB, ago=10, is_outage=True)
    assert desk.next_of(service) is crash


def test_only_its_pods_lead_on_from_an_alerts_objects(desk):
    desk.lab.event(Reference("Widget", "a", "shop"), "Odd", host="node-b")
    alert = desk.add("WorkloadUnavailable", WEB, objects=("Widget/shop/a",))
    desk.add("NodeNotReady", NODE, ago=10)
    assert desk.next_of(alert) is None


def test_a_workload_that_calls_itself_is_not_its_own_cause(desk):
    App(desk.lab, "web", calls="web")
    crash = desk.add("PodCrashLooping", WEB, is_outage=True)
    desk.add("ImagePullFailing", WEB, ago=10, is_outage=True)
    assert desk.next_of(crash) is None


def test_a_removal_explains_only_along_a_link_that_says_so(desk):
    operator = desk.add("ClusterOperatorDegraded", "ClusterOperator//dns")
    workload = desk.add("PodCrashLooping", "Deployment/openshift-dns/gone", ago=3 * 24 * HOUR)
    desk.lab.engine.model.change_log.add(ChangeRow(desk.lab.now, workload.subject, ChangeType.DELETED))
    desk.trace()
    assert operator.chain == ()


def test_alerts_that_blame_each_other_have_one_root_which_does_not_wander(desk):
    first, second = desk.add("PodCrashLooping", WEB, ago=10, blames=[DB]), desk.add("PodCrashLooping", DB, blames=[WEB])
    desk.trace()
    assert (first.root, second.root, second.chain) == (DB, DB, ())
    assert desk.trace() == {}


def test_a_line_of_any_length_is_traced_in_one_pass_without_running_out_of_stack(desk):
    line = [desk.add("PodCrashLooping", f"Pod/a/{n:03}", blames=[f"Pod/a/{n + 1:03}"]) for n in range(300)]
    desk.trace(*line)
    assert not desk.failures.counts
    assert len(line[0].chain) >= 11


def test_an_alert_on_the_way_is_traced_first_and_its_reads_are_its_own(desk, monkeypatch):
    monkeypatch.setattr(diagnoses, "_MOST_ROUNDS", 1)
    client, _ = desk.add("PodCrashLooping", WEB, ago=10, blames=[DB]), desk.add("ProbeFailing", DB, blames=[NODE])
    desk.add("NodeNotReady", NODE)
    desk.trace()
    assert (client.root, client.reads) == (NODE, (f"on|{DB}",))


def test_an_alert_is_not_traced_again_for_what_it_no_longer_reads(desk):
    alert = desk.add("JobFailed", WEB, blames=[DB])
    desk.trace()
    alert.suspects = ()
    desk.trace(alert)
    alert.reads = ("not traced since",)
    desk.trace(after=[desk.add("JobFailed", DB)])
    assert alert.reads == ("not traced since",)


def test_many_readers_of_a_set_rest_but_those_of_a_roots_own_alert_never_do(desk):
    secret = Suspect("Secret/shop/tls", "needs", "shared")
    many = [desk.add("ImagePullFailing", f"Pod/a/{n}", suspects=(Suspect(DB, "needs"), secret)) for n in range(150)]
    desk.trace()

    def is_traced_after(alert):
        many[0].reads, reads = (), many[0].reads
        desk.trace(after=[alert])
        was_traced, many[0].reads = bool(many[0].reads), reads
        return was_traced

    assert [is_traced_after(many[1]) for _ in range(2)] == [True, False]
    warning = desk.add("WarningEventRepeating", DB)
    assert [is_traced_after(warning) for _ in range(2)] == [True, True]


def test_a_trace_that_fails_is_counted(desk, monkeypatch):
    monkeypatch.setattr(diagnoses, "common_factor", None)
    monkeypatch.setattr(Failures, "note", lambda self, step, key: self.counts.update([step]))
    alert = desk.add("PodCrashLooping", WEB)
    desk.trace()
    assert (list(desk.failures.counts), alert.cause.id) == (["causes"], alert.key)


def test_a_sent_alert_does_not_jump_to_another_sent_cause(desk):
    sent = {"last_sent": Alert({}, {}, 0.0), "fired": math.inf}
    client = desk.add("PodCrashLooping", WEB, blames=[DB, NODE], **sent)
    database, _ = desk.add("PodCrashLooping", DB, **sent), desk.add("NodeNotReady", NODE, **sent)
    desk.trace()
    desk.end(database)
    desk.trace(client)
    assert (client.root, client.orphaned) == (DB, desk.lab.now)


def test_a_silent_root_is_not_reached_by_being_ones_own_subject():
    alert = AlertState("WorkloadUnavailable", WEB, 0.0)
    by_way_of_its_node = Trace((Suspect(NODE, "has pods on"), Suspect(WEB, "failed under")), Cause(WEB, 0.0))
    elsewhere = Trace((Suspect(DB, "calls"),), Cause(DB, 0.0))
    assert not diagnoses.is_as_deep(alert, elsewhere, by_way_of_its_node)
    assert diagnoses.is_as_deep(alert, elsewhere, Trace((), Cause(WEB, 0.0)))
    assert diagnoses.is_as_deep(alert, by_way_of_its_node, Trace((Suspect(NODE, "has pods on"),), Cause(NODE, 0.0)))


def test_a_workload_that_was_found_at_zero_has_no_known_onset(desk):
    desk.lab.deployment("db", desired=0)
    removal = roots_without_alerts.removal(desk.scene, DB)
    assert (removal.onset.since, removal.cause.began) == (None, desk.lab.now)


@pytest.mark.parametrize(
    ("objects", "affected", "is_part"),
    [((DB,), 1, True), ((WEB,), 1, False), ((WEB,), 30, True), ((NODE,), 30, False), ((NODE, WEB), 30, True)],
)
def test_a_mass_removal_covers_what_it_names_and_if_it_names_only_some_their_kind(desk, objects, affected, is_part):
    desk.lab.engine.model.change_log.add(ChangeRow(desk.lab.now, DB, ChangeType.DELETED))
    desk.add("WorkloadsRemoved", "Cluster//lab", objects=objects, affected=affected)
    assert bool(roots_without_alerts.removal(desk.scene, DB).alerts) == is_part


def test_a_circle_of_three_has_one_root_too(desk):
    keys = [f"Pod/a/{name}" for name in "abc"]
    circle = [desk.add("PodCrashLooping", key, blames=[keys[(n + 1) % 3]]) for n, key in enumerate(keys)]
    desk.trace()
    assert desk.trace(circle[2]) == {}
    assert {alert.root for alert in circle} == {keys[2]}
