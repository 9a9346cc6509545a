"""What is kept of the silences that have covered incidents."""

from msgspec.structs import replace

from detector.engine.base.tables import Tables
from detector.engine.incidents.silence_log import KEPT_FOR, KEPT_IDS, Coverage, SilenceLog
from detector.engine.output import Silence
from tests.scenario import MINUTE, START, Scenario

ACK = Silence("first", "ana", "on it", (), acknowledgement=True, starts=START, expires=None)
COVERED, AUDIBLE = Coverage((ACK,), is_whole=True), Coverage((), is_whole=False)


def incident(id, *merged):
    lab = Scenario()
    lab.node("node-b", ready=False)
    lab.wait(3 * MINUTE)
    return replace(lab.incidents()[0], id=id, merged=merged)


def test_an_incident_is_silenced_only_while_every_id_that_has_alerts_is():
    log, worsened = SilenceLog(Tables()), incident("new", "old")
    for coverage, is_silenced in (
        ({"old": COVERED}, False),
        ({"old": COVERED, "new": AUDIBLE}, False),
        ({"old": AUDIBLE, "new": COVERED}, False),
        ({"new": COVERED}, True),
    ):
        log.note(coverage, START)
        assert log.attached(worsened).silenced == is_silenced


def test_one_that_ended_while_nobody_looked_is_ended_after_a_restore():
    log = SilenceLog(tables := Tables())
    log.note({"one": COVERED}, START)
    log.store()
    restored = SilenceLog(Tables(tables.chunks(whole=False)))
    assert restored.attached(incident("one")).silences == (ACK,)
    assert restored.attached(incident("one")).silenced
    restored.note({}, START + MINUTE)
    assert restored.attached(incident("one")).silences == (replace(ACK, ended=START + MINUTE),)


def test_it_is_bounded_in_number_and_in_time_but_keeps_what_is_in_force():
    log = SilenceLog(tables := Tables())

    def stored():
        log.store()
        return Tables(tables.chunks(whole=True)).open("silences", tuple[Silence, ...]).rows.keys()

    log.note({"lasting": COVERED}, START)
    log.note({"lasting": COVERED} | {str(number): COVERED for number in range(KEPT_IDS + 10)}, START)
    log.note({"lasting": COVERED}, START + MINUTE)
    assert len(stored()) == KEPT_IDS
    log.note({"lasting": COVERED}, START + 2 * MINUTE + KEPT_FOR)
    assert stored() == {"lasting"}
