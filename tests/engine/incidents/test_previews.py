"""An incident with nothing firing is reviewed only for a reader, who changes nothing by reading."""

from unittest import mock

import msgspec

from detector.engine.incidents.incidents import Incidents
from tests.engine.incidents.faults import App
from tests.engine.incidents.test_holding import database_and_client, plan, take_down, until
from tests.scenario import MINUTE, Scenario


def bad_release():
    lab = Scenario()
    app = App(lab)
    lab.wait(10 * MINUTE)
    app.release(image="web:2")
    app.cannot_pull()
    return lab, app


def counting_reviews():
    return mock.patch.object(Incidents, "review", autospec=True, side_effect=Incidents.review)


def test_a_trouble_that_passes_unread_is_never_reviewed():
    lab, app = bad_release()
    with counting_reviews() as review:
        lab.wait(10)
        assert lab.engine.pipeline.alerts.states()
        app.mend()
        lab.wait(10 * MINUTE)
    assert (review.call_count, lab.ever()) == (0, [])


def test_a_reader_gets_a_pending_incident_in_full_at_the_cost_of_one_review():
    lab, _ = bad_release()
    lab.wait(10)
    with counting_reviews() as review:
        (entry,) = lab.engine.pipeline.incidents.register().entries.values()
        (incident,), alerts = lab.engine.incidents(), lab.engine.pending()
    assert review.call_count == 1
    assert not incident.firing
    assert "web:2" in incident.summary
    assert [change.blamed for change in incident.changes] == [True]
    assert entry.began == incident.began is not None
    assert entry.fleet_cause == incident.fleet_cause.id
    assert all("web:2" in alert.annotations["recent_change"] for alert in alerts)


def test_what_a_reader_gets_follows_the_incident():
    lab, app = bad_release()
    lab.wait(5)
    (before,) = lab.engine.incidents()
    app.cannot_pull("pull access denied")
    lab.wait(5)
    (after,) = lab.engine.incidents()
    assert "denied" not in before.probable_cause
    assert (after.id, after.firing) == (before.id, 0)
    assert "denied" in after.probable_cause


def test_reading_changes_neither_the_state_nor_what_is_sent():
    (read, _), (unread, _) = bad_release(), bad_release()
    for _ in range(20):
        for lab in (read, unread):
            lab.wait(15)
        read.engine.incidents()
        assert _tables(read) == _tables(unread)
    assert read.ever() == unread.ever() != []


def test_a_held_incident_keeps_the_title_of_a_root_that_recovered_before_anyone_read_it():
    lab, db, api = database_and_client()
    plan(db, until(lab))
    take_down(db, api)
    db.mend()
    lab.wait(8 * MINUTE)
    assert {alert.labels["name"] for alert in lab.engine.pending()} == {"api"}
    (incident,) = lab.engine.incidents()
    assert "data/db" in incident.summary


def _tables(lab):
    return [msgspec.msgpack.decode(chunk) for chunk in lab.engine.checkpoint(whole=True)]
