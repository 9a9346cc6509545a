"""Tracing alone, with alerts given by hand: which of several possible causes is taken, and when it is done again."""

import math

import pytest

from detector.engine.alerts.alert_index import AlertIndex
from detector.engine.base.failures import Failures
from detector.engine.base.findings import Suspect
from detector.engine.base.tables import Tables
from detector.engine.causes import diagnoses, roots_without_alerts
from detector.engine.causes.answers import Answers
from detector.engine.causes.diagnoses import Diagnoses
from detector.engine.causes.diagnosis import Cause, Diagnosis
from detector.engine.model.change_log import ChangeRow, ChangeType
from detector.observations.facts import Reference
from tests.engine.incidents.faults import App, alert_state
from tests.scenario import HOUR, MINUTE, Scenario

NODE, WEB, DB = "Node//node-b", "Deployment/shop/web", "Deployment/shop/db"


class Desk:
    def __init__(self):
        self.lab, self.alerts, self.failures = Scenario(), {}, Failures()
        self.index = AlertIndex(self.lab.engine.model, self.alerts, self.lab.engine.types)
        self.diagnoses = Diagnoses(self.index, Tables(), self.failures)
        self.of, self.root = self.diagnoses.of, self.diagnoses.root_of

    def add(self, name, subject, ago=0, blames=(), **fields):
        now = self.lab.now
        usual = {"since": now - ago, "serious": True, "suspects": tuple(Suspect(key, "needs") for key in blames)}
        alert = alert_state(name, subject, now, **usual | fields)
        self.alerts[alert.key] = alert
        self.index.add(alert)
        return alert

    def end(self, alert):
        del self.alerts[alert.key]
        self.index.remove(alert)
        self.diagnoses.forget(alert)

    def trace(self, *alerts, after=()):
        changed = [name for alert in after for name in self.index.sets_of(alert)]
        keys = [alert.key for alert in alerts] if alerts or after else list(self.alerts)
        return self.diagnoses.diagnose(keys, changed, self.lab.now)

    def next_of(self, alert):
        self.trace()
        path = self.of(alert).cause.path
        return self.alerts[path[0]] if path else None

    def is_traced_after(self, alert, changed):
        """Whether a change to one alert has another diagnosed again, which would find a dead node for it."""
        node = self.add("NodeNotReady", f"Node//{self.lab.uid()}")
        suspects, alert.suspects = alert.suspects, (Suspect(node.subject, "needs"), *alert.suspects)
        was_traced = alert.key in self.trace(after=[changed])
        alert.suspects = suspects
        self.trace(alert)
        return was_traced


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
    assert desk.of(newer).cause.path == (older.key,)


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


def test_alerts_that_blame_each_other_have_one_root_which_does_not_wander(desk):
    first, second = desk.add("PodCrashLooping", WEB, ago=10, blames=[DB]), desk.add("PodCrashLooping", DB, blames=[WEB])
    desk.trace()
    assert (desk.root(first), desk.root(second), desk.of(second).chain) == (DB, DB, ())
    assert desk.trace() == {}


def test_a_line_of_any_length_is_traced_in_one_pass_without_running_out_of_stack(desk):
    line = [desk.add("PodCrashLooping", f"Pod/a/{n:03}", blames=[f"Pod/a/{n + 1:03}"]) for n in range(300)]
    desk.trace(*line)
    assert not desk.failures.counts
    assert len(desk.of(line[0]).chain) >= 11


def test_an_alert_on_the_way_is_traced_first_and_its_reads_are_its_own(desk):
    client, _ = desk.add("PodCrashLooping", WEB, ago=10, blames=[DB]), desk.add("ProbeFailing", DB, blames=[NODE])
    desk.add("NodeNotReady", NODE)
    desk.trace()
    assert (desk.root(client), desk.diagnoses.dependents.of(client.key)) == (NODE, (f"on|{DB}", f"on|{WEB}"))


def test_an_alert_is_not_traced_again_for_what_it_no_longer_reads(desk):
    alert = desk.add("JobFailed", WEB, blames=[DB])
    desk.trace()
    alert.suspects = ()
    desk.trace(alert)
    assert not desk.is_traced_after(alert, desk.add("JobFailed", DB))


def test_many_readers_of_a_set_are_throttled_but_those_of_a_roots_own_alert_never_are(desk):
    secret = Suspect("Secret/shop/tls", "needs", "shared")
    many = [desk.add("ImagePullFailing", f"Pod/a/{n}", suspects=(Suspect(DB, "needs"), secret)) for n in range(150)]
    desk.trace()

    assert [desk.is_traced_after(many[0], many[1]) for _ in range(2)] == [True, False]
    warning = desk.add("WarningEventRepeating", DB)
    assert [desk.is_traced_after(many[0], warning) for _ in range(2)] == [True, True]


@pytest.fixture
def searched(monkeypatch):
    """The subject of each search that is made."""
    subjects, judge = [], diagnoses.judge

    def counted(index, alert, *more):
        subjects.append(alert.subject)
        return judge(index, alert, *more)

    monkeypatch.setattr(diagnoses, "judge", counted)
    return subjects


def test_a_search_is_not_made_again_in_an_update_if_no_diagnosis_that_it_asked_for_has_changed(desk, searched):
    desk.add("PodCrashLooping", WEB, blames=[DB])
    desk.add("PodCrashLooping", DB, ago=10)
    desk.trace()
    assert searched == [DB, WEB]
    desk.trace()
    assert searched == [DB, WEB, DB, WEB]


def test_a_search_is_made_again_in_an_update_if_a_diagnosis_that_it_asked_for_has_changed(desk, searched):
    cache = "Deployment/shop/cache"
    client = desk.add("PodCrashLooping", WEB, ago=10, blames=[cache])
    desk.add("PodCrashLooping", cache, ago=10, blames=[DB])
    database = desk.add("PodCrashLooping", DB, ago=10)
    desk.trace()
    desk.add("NodeNotReady", NODE, ago=20)
    database.suspects = (Suspect(NODE, "needs"),)
    searched.clear()
    desk.trace(client, database)
    assert (desk.root(client), searched) == (NODE, [DB, WEB, cache, WEB])


def test_answers_have_changed_if_a_root_or_the_alerts_own_diagnosis_has():
    other, roots = alert_state("PodCrashLooping", DB, 0.0), {DB: DB}
    answers = Answers(lambda alert: None, lambda alert: roots[alert.subject], known=None)
    assert (answers.root_of(other), answers.are_unchanged(None)) == (DB, True)
    assert not answers.are_unchanged(Diagnosis((), Cause(WEB, 0.0)))
    roots[DB] = NODE
    assert not answers.are_unchanged(None)


def test_a_change_that_is_logged_between_two_updates_is_seen_by_the_second(desk):
    alert = desk.add("PodCrashLooping", WEB)
    desk.trace()
    desk.index.cluster.change_log.add(ChangeRow(desk.lab.now, WEB, ChangeType.ROLLOUT, "image", aspect="image"))
    desk.trace()
    assert [each.write.key for each in desk.diagnoses.assessment_of(alert).ranked] == [WEB]


def test_a_trace_that_fails_is_counted(desk, monkeypatch):
    monkeypatch.setattr(diagnoses, "judge", None)
    monkeypatch.setattr(Failures, "note", lambda self, step, key: self.counts.update([step]))
    alert = desk.add("PodCrashLooping", WEB)
    desk.trace()
    assert (list(desk.failures.counts), desk.of(alert).cause.id) == (["causes"], alert.key)


def test_a_sent_alert_does_not_jump_to_another_sent_cause(desk):
    sent = {"is_sent": True, "fired": math.inf}
    client = desk.add("PodCrashLooping", WEB, blames=[DB, NODE], **sent)
    database, _ = desk.add("PodCrashLooping", DB, **sent), desk.add("NodeNotReady", NODE, **sent)
    desk.trace()
    desk.end(database)
    desk.trace(client)
    assert desk.root(client) == DB
    desk.lab.wait(12 * MINUTE)
    desk.trace(client)
    assert desk.root(client) == NODE


def test_a_silent_root_is_not_reached_by_being_ones_own_subject():
    alert = alert_state("WorkloadUnavailable", WEB, 0.0)
    by_way_of_its_node = Diagnosis((Suspect(NODE, "has pods on"), Suspect(WEB, "failed under")), Cause(WEB, 0.0))
    elsewhere = Diagnosis((Suspect(DB, "calls"),), Cause(DB, 0.0))
    assert not elsewhere.reaches_root_of(by_way_of_its_node, alert.key)
    assert elsewhere.reaches_root_of(Diagnosis((), Cause(alert.key, 0.0)), alert.key)
    on_its_node = Diagnosis((Suspect(NODE, "has pods on"),), Cause(NODE, 0.0))
    assert by_way_of_its_node.reaches_root_of(on_its_node, alert.key)


def test_a_workload_that_was_found_at_zero_has_no_known_onset(desk):
    desk.lab.deployment("db", desired=0)
    removal = roots_without_alerts.removal(desk.index, DB)
    assert (removal.onset.since, removal.cause.began) == (None, desk.lab.now)


@pytest.mark.parametrize(
    ("objects", "affected", "is_part"),
    [((DB,), 1, True), ((WEB,), 1, False), ((WEB,), 30, True), ((NODE,), 30, False), ((NODE, WEB), 30, True)],
)
def test_a_mass_removal_covers_what_it_names_and_if_it_names_only_some_their_kind(desk, objects, affected, is_part):
    desk.lab.engine.model.change_log.add(ChangeRow(desk.lab.now, DB, ChangeType.DELETED))
    desk.add("WorkloadsRemoved", "Cluster//lab", objects=objects, affected=affected)
    assert bool(roots_without_alerts.removal(desk.index, DB).alerts) == is_part


def test_a_circle_of_three_has_one_root_too(desk):
    keys = [f"Pod/a/{name}" for name in "abc"]
    circle = [desk.add("PodCrashLooping", key, blames=[keys[(n + 1) % 3]]) for n, key in enumerate(keys)]
    desk.trace()
    assert desk.trace(circle[2]) == {}
    assert {desk.root(alert) for alert in circle} == {keys[2]}
