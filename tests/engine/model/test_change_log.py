"""The table of changes is bounded, and keeps what tells most."""

from detector.engine.base.tables import Tables
from detector.engine.model.change_log import ChangeLog, ChangeRow, ChangeType
from detector.engine.model.warning_counts import WarningCounts
from tests.scenario import DAY, HOUR

WEB = "Deployment/shop/web"


def test_an_autoscalers_work_does_not_push_out_a_rollout():
    log = ChangeLog(Tables(), whole=False)
    log.add(rollout := ChangeRow(0, WEB, ChangeType.ROLLOUT, "image", "web:1", "web:2"))
    for time in range(1, 500):
        log.add(ChangeRow(time, WEB, ChangeType.SCALED, "replicas", "2", "3"))
    assert log.of(WEB)[0] == rollout
    assert [row.time for row in log.of_type(ChangeType.SCALED, 0)] == list(range(477, 500))
    assert [row.time for row in log.of_type(ChangeType.SCALED, 498)] == [498, 499]


def test_the_stalest_objects_make_room_and_old_rows_go():
    log = ChangeLog(Tables(), whole=False)
    for number in range(10_001):
        log.add(ChangeRow(number, f"Service/shop/{number}", ChangeType.DELETED))
    assert min(row.time for row in log) == 1000
    log.trim(8 * DAY + 10_000)
    assert [row.time for row in log] == [10_000]


def test_dead_namespaces_give_up_their_place_among_the_counted_warnings():
    warnings = WarningCounts()
    for number in range(500):
        warnings.add(f"review-{number}", "Odd", 1, 0)
    warnings.add("shop", "Odd", 2, 10)
    warnings.add("review-0", "Odd", 1, HOUR)
    warnings.add("shop", "Odd", 3, HOUR + 10)
    assert warnings.counts == {("", "other"): 2, ("review-0", "Odd"): 2, ("shop", "Odd"): 3}
    warnings.sweep(HOUR + DAY + 5)
    assert list(warnings.counts) == [("", "other"), ("shop", "Odd")]
