"""Grouping alone, with traces given by hand: the turns that a whole cluster is slow to be brought to."""

import pytest

from detector.engine.alerts.alert_index import AlertIndex
from detector.engine.alerts.life_cycle import AlertState, Cause
from detector.engine.base.findings import Suspect
from detector.engine.base.tables import Tables
from detector.engine.causes.diagnosis import Trace
from detector.engine.incidents.grouping import Grouping
from detector.engine.incidents.worsening import Baselines
from detector.engine.output import Alert
from tests.scenario import DAY, MINUTE, Scenario

NODE, WEB, API = "Node//node-b", "Deployment/shop/web", "Deployment/shop/api"


class Desk:
    def __init__(self):
        self.engine, tables = Scenario().engine, Tables()
        self.alerts = tables.open("alerts", AlertState)
        scene = AlertIndex(self.engine.model, self.alerts.rows, self.engine.types)
        self.grouping = Grouping(scene, self.alerts, Baselines(scene, self.engine.cases, tables), tables)

    def wait(self, seconds):
        self.engine.watch_status.now += seconds

    def open(self, subject, name="PodCrashLooping", cause=None, sent=False, **fields):
        self.wait(1)
        alert = AlertState(name, subject, self.engine.now, **fields)
        self.alerts.put(alert.key, alert)
        self.trace(alert, cause or alert)
        return self.send(alert) if sent else alert

    def send(self, alert):
        alert.fired, alert.last_sent = self.engine.now, Alert({}, {}, self.engine.now)
        self.group(alert).fired = True
        return alert

    def trace(self, alert, root, via=()):
        old = alert.cause and Trace(alert.chain, alert.cause)
        way = [each for each in (*via, root) if each is not alert]
        alert.chain = tuple(Suspect(each.subject, "needs") for each in way if each.subject != alert.subject)
        alert.cause = Cause(root.key, root.began, tuple(each.key for each in way))
        self.grouping.touched.clear()
        self.grouping.assign({alert.key: old}, ())

    def end(self, alert):
        self.grouping.remove(alert)
        self.alerts.drop(alert.key)

    def group(self, alert):
        return self.grouping.groups.rows[alert.incident]


@pytest.fixture
def desk():
    return Desk()


def test_a_sent_alert_stays_in_its_incident_and_does_not_move_its_root(desk):
    node = desk.open(NODE, "NodeNotReady", sent=True)
    web, other = desk.open(WEB, cause=node, sent=True), desk.open(API, sent=True)
    desk.trace(web, web)
    assert (web.incident, desk.group(web).root, desk.grouping.touched) == (node.incident, NODE, {node.incident})
    desk.trace(web, other)  # deeper than itself, but its incident is the node's
    assert (web.incident, desk.group(web).root) == (node.incident, NODE)


def test_a_pending_alert_takes_no_sent_incident_with_it(desk):
    node = desk.open(NODE, "NodeNotReady", sent=True)
    web, other = desk.open(WEB, cause=node), desk.open(API, sent=True)
    group = desk.group(node)
    desk.end(node)
    desk.trace(web, other)
    assert (web.incident, group.root, desk.group(other).merged) == (other.incident, NODE, ())


def test_a_pending_incident_is_left_for_one_on_another_root_or_one_that_is_there(desk):
    web, id = (alert := desk.open(WEB)), alert.incident
    desk.trace(web, AlertState("NodeNotReady", NODE, desk.engine.now))
    assert web.incident != id

    first, second = desk.open(API, "WorkloadUnavailable"), desk.open(API)
    id = second.incident
    desk.trace(first, second)
    assert first.incident == second.incident == id


def test_an_incident_that_was_only_pending_leaves_no_id_behind_when_merged(desk):
    node, web = desk.open(NODE, "NodeNotReady"), desk.open(WEB, sent=True)
    desk.trace(web, node)
    assert (node.incident, desk.group(web).merged, desk.grouping.rerooted) == (web.incident, (), {web.incident})


def test_an_incident_whose_sent_alerts_have_ended_is_merged_into_one_that_has_some(desk):
    node = desk.open(NODE, "NodeNotReady")
    gone, web = desk.open(API, cause=node, sent=True), desk.open(WEB, sent=True)
    desk.open("Pod/shop/a", cause=node)
    id = node.incident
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
    assert desk.open(NODE, "NodeNotReady").incident == web.incident
    assert desk.group(web).root_ended is None


def test_an_old_onset_joins_the_latest_incident_of_its_cause(desk):
    first = desk.open(NODE, "NodeNotReady", sent=True)
    desk.open(WEB, cause=first, sent=True)
    desk.end(first)
    desk.wait(10 * MINUTE)
    second = desk.open(NODE, "NodeNotReady", sent=True)
    second.since = first.began  # as a list after an outage can show
    assert desk.open(API, cause=second).incident == second.incident != first.incident


def test_the_hints_of_a_closed_incident_stay_together(desk):
    root = desk.open("Service/shop/db", "ServiceWithoutEndpoints", hint=True)
    other, web = desk.open(API, "DependencyMissing", root, hint=True), desk.open(WEB, cause=root, sent=True)
    desk.end(web)
    desk.grouping.close(web.incident)
    assert root.incident == other.incident != web.incident


@pytest.mark.parametrize(("through_its_root", "root"), [(True, "Zone//a"), (False, NODE)])
def test_an_alert_of_the_first_release_moves_its_incidents_root_only_by_way_of_it(desk, through_its_root, root):
    node = desk.open(NODE, "NodeNotReady", sent=True)
    web = desk.open(WEB, cause=node, sent=True)
    web.cause = None
    desk.trace(web, AlertState("Odd", "Zone//a", desk.engine.now), via=[node] if through_its_root else [])
    assert desk.group(web).root == root


def test_an_alert_whose_grouping_failed_can_end(desk):
    desk.end(AlertState("PodCrashLooping", WEB, desk.engine.now))
    assert not desk.grouping.groups.rows


def test_a_step_of_the_clock_reaches_the_checkpoint(desk):
    web = desk.open(WEB)
    desk.grouping.groups.changed.clear()
    desk.grouping.shift(DAY)
    assert desk.grouping.groups.changed == {web.incident}


def test_a_symptom_that_only_passes_the_roots_object_does_not_move_the_root(desk):
    node = desk.open(NODE, "NodeNotReady", sent=True)
    web = desk.open(WEB, cause=node, sent=True)
    other_trouble = AlertState("NodeUnderPressure", NODE, desk.engine.now)
    desk.trace(web, AlertState("Odd", "Zone//a", desk.engine.now), via=[other_trouble])
    assert desk.group(web).root == NODE
