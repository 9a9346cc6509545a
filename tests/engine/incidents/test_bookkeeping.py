"""Edge cases of grouping that are hard to reach end to end, with diagnoses given by hand."""

import pytest

from detector.engine.alerts.alert_index import AlertIndex
from detector.engine.base.findings import Suspect
from detector.engine.base.tables import Tables
from detector.engine.causes.diagnosis import Cause, Diagnosis
from detector.engine.incidents.grouping import Grouping
from tests.engine.incidents.faults import alert_state
from tests.scenario import MINUTE, Scenario

NODE, WEB, API = "Node//node-b", "Deployment/shop/web", "Deployment/shop/api"


class GivenDiagnoses(dict):
    def __init__(self, index):
        self.index = index

    def of(self, alert):
        return self[alert.key]

    def root_of(self, alert):
        return self[alert.key].root(alert.subject)


class Desk:
    def __init__(self):
        self.engine, self.alerts, self._ended = Scenario().engine, {}, []
        self.diagnoses = GivenDiagnoses(AlertIndex(self.engine.model, self.alerts, self.engine.types))
        self.grouping = Grouping(self.diagnoses, Tables())

    def wait(self, seconds):
        self.engine.watch_status.now += seconds

    def open(self, subject, name="PodCrashLooping", cause=None, sent=False, **fields):
        self.wait(1)
        alert = alert_state(name, subject, self.engine.now, **fields)
        self.alerts[alert.key] = alert
        self.trace(alert, cause or alert)
        return self.send(alert) if sent else alert

    def send(self, alert):
        alert.fired, alert.is_sent = self.engine.now, True
        self.group(alert).fired = True
        return alert

    def trace(self, alert, root, via=()):
        old = self.diagnoses.get(alert.key)
        way = [each for each in (*via, root) if each is not alert]
        chain = tuple(Suspect(each.subject, "needs") for each in way if each.subject != alert.subject)
        self.diagnoses[alert.key] = Diagnosis(chain, Cause(root.key, root.began, tuple(each.key for each in way)))
        self.grouping.touched.clear()
        self.grouping.assign({alert.key: old}, ())

    def end(self, alert):
        self._ended.append((alert, self.group(alert)))
        self.grouping.remove(alert)
        self.alerts.pop(alert.key, None)
        self.diagnoses.pop(alert.key, None)

    def group(self, alert):
        """Returns the alert's incident, or the one that it was in when it ended."""
        return next((its for each, its in self._ended if each is alert), self.grouping.incident_of(alert))


@pytest.fixture
def desk():
    return Desk()


def test_a_sent_alert_stays_in_its_incident_and_does_not_move_its_root(desk):
    node = desk.open(NODE, "NodeNotReady", sent=True)
    web, other = desk.open(WEB, cause=node, sent=True), desk.open(API, sent=True)
    desk.trace(web, web)
    assert (desk.group(web).id, desk.group(web).root, desk.grouping.touched) == (
        desk.group(node).id,
        NODE,
        {desk.group(node).id},
    )
    desk.trace(web, other)  # deeper than itself, but its incident is the node's
    assert (desk.group(web).id, desk.group(web).root) == (desk.group(node).id, NODE)


def test_a_pending_alert_takes_no_sent_incident_with_it(desk):
    node = desk.open(NODE, "NodeNotReady", sent=True)
    web, other = desk.open(WEB, cause=node), desk.open(API, sent=True)
    group = desk.group(node)
    desk.end(node)
    desk.trace(web, other)
    assert (desk.group(web).id, group.root, desk.group(other).merged) == (desk.group(other).id, NODE, ())


def test_a_pending_incident_is_left_for_one_on_another_root_or_one_that_is_there(desk):
    web, id = (alert := desk.open(WEB)), desk.group(alert).id
    desk.trace(web, alert_state("NodeNotReady", NODE, desk.engine.now))
    assert desk.group(web).id != id

    first, second = desk.open(API, "WorkloadUnavailable"), desk.open(API)
    id = desk.group(second).id
    desk.trace(first, second)
    assert desk.group(first).id == desk.group(second).id == id


def test_an_incident_that_was_only_pending_leaves_no_id_behind_when_merged(desk):
    node, web = desk.open(NODE, "NodeNotReady"), desk.open(WEB, sent=True)
    desk.trace(web, node)
    assert (desk.group(node).id, desk.group(web).merged, desk.grouping.rerooted) == (
        desk.group(web).id,
        (),
        {desk.group(web).id},
    )


def test_an_incident_whose_sent_alerts_have_ended_is_merged_into_one_that_has_some(desk):
    node = desk.open(NODE, "NodeNotReady")
    gone, web = desk.open(API, cause=node, sent=True), desk.open(WEB, sent=True)
    desk.open("Pod/shop/a", cause=node)
    id = desk.group(node).id
    desk.end(gone)
    desk.trace(web, node)
    assert desk.group(web).merged == (id,)


def test_only_the_end_of_the_root_starts_the_time_for_a_relapse(desk):
    node = desk.open(NODE, "NodeNotReady", sent=True)
    web, api = desk.open(WEB, cause=node, sent=True), desk.open(API, cause=node, sent=True)
    desk.end(api)
    assert desk.group(web).root_ended is None
    desk.end(node)
    assert desk.group(web).root_ended == desk.engine.now
    desk.open(NODE, "NodeNotReady")
    assert desk.group(web).root_ended is None


def test_a_root_that_is_back_after_a_deeper_one_was_found_ends_the_wait(desk):
    web = desk.open(WEB, sent=True)
    desk.trace(web, node := desk.open(NODE, "NodeNotReady"))
    desk.end(node)
    assert desk.group(web).root_ended == desk.engine.now
    assert desk.group(desk.open(NODE, "NodeNotReady")).id == desk.group(web).id
    assert desk.group(web).root_ended is None


def test_an_old_onset_joins_the_latest_incident_of_its_cause(desk):
    first = desk.open(NODE, "NodeNotReady", sent=True)
    desk.open(WEB, cause=first, sent=True)
    desk.end(first)
    desk.wait(10 * MINUTE)
    second = desk.open(NODE, "NodeNotReady", sent=True)
    second.since = first.began  # as a list after an outage can show
    assert desk.group(desk.open(API, cause=second)).id == desk.group(second).id != desk.group(first).id


def test_the_hints_of_a_closed_incident_stay_together(desk):
    root = desk.open("Service/shop/db", "ServiceWithoutEndpoints", hint=True)
    other, web = desk.open(API, "DependencyMissing", root, hint=True), desk.open(WEB, cause=root, sent=True)
    desk.end(web)
    desk.grouping.close(desk.group(web))
    assert desk.group(root).id == desk.group(other).id != desk.group(web).id


def test_an_alert_whose_grouping_failed_can_end(desk):
    desk.end(alert_state("PodCrashLooping", WEB, desk.engine.now))
    assert not desk.grouping.incidents.rows


def test_a_symptom_that_only_passes_the_roots_object_does_not_move_the_root(desk):
    node = desk.open(NODE, "NodeNotReady", sent=True)
    web = desk.open(WEB, cause=node, sent=True)
    other_trouble = alert_state("NodeUnderPressure", NODE, desk.engine.now)
    desk.trace(web, alert_state("Odd", "Zone//a", desk.engine.now), via=[other_trouble])
    assert desk.group(web).root == NODE
