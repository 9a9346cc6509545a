"""Closed incidents are kept for 90 days, within a bound, and are found again after a restart or an upgrade."""

import gzip

import msgspec
import pytest

from detector.engine.engine import Engine
from detector.engine.incidents import archive, ended_alerts
from detector.query.errors import NotFound
from detector.query.filters import IncidentFilter, ReviewFilter
from detector.query.fleet import FleetSource
from detector.query.holder import Holder
from detector.reports.report import Report
from tests.scenario import DATA, DAY, MINUTE, settings_of
from tests.web.asking import eventful_day, let_pass, passing_trouble, running
from tests.web.site import dead_node, stuck_pods


def source(engine):
    return FleetSource(Holder(lambda: [engine]))


async def listed(engine, **wanted):
    return await source(engine).incidents(IncidentFilter(**wanted))


def restarted(engine, *without):
    chunks = [each for each in engine.checkpoint(whole=True) if msgspec.msgpack.decode(each)["table"] not in without]
    return Engine(engine.cluster, settings_of(), chunks)


async def test_an_incident_is_kept_whole_for_90_days():
    lab = running()
    passing_trouble(lab)
    (case,) = Report.of([lab.engine]).cases()
    let_pass(lab, 89 * DAY)
    assert (lab.engine.incidents(), lab.engine.resolved()) == ([], [])
    assert (await source(restarted(lab.engine)).incident(case.incident.id)).case == case
    assert (await source(lab.engine).review(ReviewFilter(since="90d"))).pages == 1
    assert (await source(lab.engine).review(ReviewFilter())).pages == 0

    let_pass(lab, DAY)
    with pytest.raises(NotFound, match="after 90 days"):
        await source(lab.engine).incident(case.incident.id)
    assert (await listed(lab.engine, namespace="batch")).total == 0


@pytest.mark.parametrize(("bound", "value"), [("MOST_INCIDENTS", 3), ("MOST_BYTES", 3000)])
async def test_a_full_archive_drops_the_oldest_and_says_so(monkeypatch, bound, value):
    monkeypatch.setattr(archive, bound, value)
    lab = running()
    names = [f"job-{number}" for number in range(8)]
    for name in names:
        passing_trouble(lab, name)
    for engine in lab.engine, restarted(lab.engine):
        answer = await listed(engine)
        assert 1 < answer.total <= 4
        assert [case.incident.root.name for case in answer.cases] == names[::-1][: answer.total]
        assert 0 < engine.pipeline.incidents.history.archive.bytes <= archive.MOST_BYTES
        assert "are gone: the archive holds" in answer.coverage.notes[0]
        assert (await listed(engine, since="5m")).coverage.notes == ()


async def test_alerts_for_which_there_is_no_room_are_counted(monkeypatch):
    monkeypatch.setattr(ended_alerts, "MOST_FOR_AN_ID", 2)
    lab = running()
    dead_node(lab, "a", "b", "c")
    fired = len(lab.firing())
    for known in list(lab.engine.model.objects.rows.values()):
        if known.state and known.state.namespace == "orders":
            lab.delete(known.state)
    lab.node("node-b")
    lab.wait(30 * MINUTE)
    (case,) = (await listed(lab.engine, namespace="orders", q="node-b")).cases
    assert (case.state, len(case.alerts), case.alerts_left_out) == ("resolved", 2, fired - 2)
    assert not lab.engine.pipeline.incidents.history.ended_alerts
    assert "found no room" in (await source(lab.engine).review(ReviewFilter())).coverage.notes[0]


async def test_a_restart_changes_no_answer_and_an_upgrade_loses_nothing():
    engine = eventful_day().engine
    expected = (await listed(engine)).cases
    assert len(expected) == 4
    upgraded = restarted(engine, "archive", "archive-reach", "ended-alerts")
    for each in restarted(engine), upgraded, restarted(upgraded):
        assert (await listed(each)).cases == expected


@pytest.mark.parametrize("release", ["1a94c0a", "cbdb577", "state-2"])
async def test_what_a_release_stored_can_be_asked_for(release):
    chunks = msgspec.msgpack.decode(gzip.decompress((DATA / "golden" / release / "chunks.msgpack.gz").read_bytes()))
    engine = Engine("lab", settings_of(copyLabels=["team"]), chunks)
    expected = Report.of([engine]).cases()
    assert {case.state for case in expected} >= {"firing", "resolved"}
    assert list((await listed(engine)).cases) == expected


def test_a_checkpoint_has_each_archived_incident_once():
    lab = running()
    for pod in stuck_pods(lab, 3):
        lab.delete(pod)
    lab.wait(5 * MINUTE)
    list(lab.engine.checkpoint(whole=True))
    passing_trouble(lab)
    chunks = map(msgspec.msgpack.decode, lab.engine.checkpoint(whole=False))
    assert [list(chunk["rows"]) for chunk in chunks if chunk["table"] == "archive"] == [["#3"]]
