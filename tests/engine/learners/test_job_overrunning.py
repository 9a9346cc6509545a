"""JobOverrunning."""

import pytest

from detector.engine.model import baselines
from detector.observations.facts import CronJob, Heartbeat, Job, Listed, Reference
from tests.engine.learners.helpers import Days, follow_advice
from tests.scenario import DAY, HOUR, LONG_AGO, MINUTE

OVERRUN = "JobOverrunning"


def begin(lab):
    name = f"report-{int(lab.now // MINUTE)}"
    return lab.say(Job(name, "shop", lab.uid(), lab.now, owner=Reference("CronJob", "report"), started=lab.now))


def finish(lab, job):
    lab.delete(lab.change(job, conditions=(lab.condition("Complete", True),), completed=lab.now))


def run(lab, minutes, period=DAY):
    for each in minutes:
        job = begin(lab)
        lab.wait(each * MINUTE)
        finish(lab, job)
        lab.wait(period - each * MINUTE)


def test_the_fourth_run_of_a_nightly_job_alerts_while_it_overruns():
    lab = Days()
    run(lab, [10, 11, 9])
    job = begin(lab)
    lab.wait(20 * MINUTE)
    assert not lab.ever()
    lab.wait(20 * MINUTE)
    (alert,) = lab.firing()
    assert (alert.labels["kind"], alert.labels["name"]) == ("CronJob", "report")
    assert f"{job.name}, that is still going" in alert.annotations["summary"]
    assert "where 10m is usual" in alert.annotations["summary"]
    assert [point.seen for point in lab.engine.learners.plot(alert).points] == [10, 11, 9, 40]
    finish(lab, job)
    lab.wait(5 * MINUTE)
    assert not lab.firing()


def test_runs_whose_length_varies_widely_are_quiet():
    lab = Days()
    run(lab, [2, 25, 6, 70, 1, 12, 200, 4])
    assert not lab.ever()


def test_a_varying_job_may_pass_its_longest_run_by_far():
    lab = Days()
    run(lab, [40, *[1, 2, 4] * 10, 65], period=2 * HOUR)
    assert not lab.ever()


def test_the_one_long_run_of_each_day_is_quiet():
    lab = Days()
    run(lab, [*[1] * 23, 30] * 3, period=HOUR)
    assert not lab.ever()


def test_a_new_length_is_learned_from_its_third_run():
    lab = Days()
    run(lab, [*[10] * 8, *[90] * 6], period=5 * HOUR)
    assert len(lab.ever(OVERRUN)) == 3


@pytest.mark.parametrize("minutes", [[10, 11], [10, 11, 9, 0.1], [10, 11, 9, 360, 360]])
def test_neither_few_runs_nor_odd_ones_excuse_a_hang(minutes):
    lab = Days()
    run(lab, minutes)
    begin(lab)
    lab.wait(90 * MINUTE)
    assert lab.firing(OVERRUN)


def test_two_runs_that_are_alike_prove_little():
    lab = Days()
    run(lab, [10, 10, 60])
    assert not lab.ever()


def test_three_runs_understate_how_far_runs_vary():
    lab = Days()
    run(lab, [6, 10, 16, 70])
    assert not lab.ever()


def test_runs_that_hung_together_teach_nothing():
    lab = Days()
    run(lab, [1] * 30, period=HOUR)
    jobs = []
    lab.wait(5 * HOUR, HOUR, lambda: jobs.append(begin(lab)))
    for job in jobs:
        finish(lab, job)
    lab.wait(HOUR)
    begin(lab)
    lab.wait(15 * MINUTE)
    assert lab.firing(OVERRUN)


def test_hangs_that_are_far_apart_are_no_habit():
    lab = Days()
    run(lab, [*[10] * 4, 90] * 4)
    assert len(lab.ever(OVERRUN)) == 4


def test_two_hangs_do_not_hide_a_third_but_three_are_a_habit():
    lab = Days()
    run(lab, [*[10] * 8, *[90, 10, 10] * 5], period=5 * HOUR)
    assert len(lab.ever(OVERRUN)) == 3


def test_a_long_run_at_the_same_time_each_week_is_learned():
    lab = Days()
    run(lab, [*[10] * 6, 90] * 4)
    assert len(lab.ever(OVERRUN)) == 2


def test_a_quick_job_may_wait_some_minutes_for_its_node():
    lab = Days()
    run(lab, [0.2, 0.2, 0.2, 7])
    assert not lab.ever()


@pytest.mark.parametrize("end", ["suspended", "deleted"])
def test_a_job_that_was_stopped_is_not_running(end):
    lab = Days()
    run(lab, [10, 10, 10])
    job = begin(lab)
    lab.change(job, paused=True) if end == "suspended" else lab.delete(job)
    lab.wait(3 * HOUR)
    assert not lab.ever()


def test_an_expected_overrun_is_quiet_and_a_longer_one_is_not():
    lab = Days()
    cron_job = lab.say(CronJob("report", "shop", "c", LONG_AGO))
    run(lab, [10, 10, 10])
    begin(lab)
    lab.wait(40 * MINUTE)
    follow_advice(lab, *lab.firing(), cron_job)
    lab.restart()
    lab.wait(20 * MINUTE)
    assert not lab.firing()
    lab.wait(2 * HOUR)
    assert lab.firing(OVERRUN)


def test_finished_jobs_in_a_snapshot_do_not_cost_the_import_of_river(monkeypatch):
    monkeypatch.setattr(baselines, "_river_stats", None)
    lab = Days()
    for days in (3, 2, 1):
        began, done = lab.now - days * DAY, (lab.condition("Complete", True),)
        owner = Reference("CronJob", "report")
        lab.say(Job(f"report-{days}", "shop", lab.uid(), began, owner=owner, conditions=done, completed=began + 60))
    begin(lab)
    lab.wait(2 * MINUTE)
    assert lab.engine.errors() == {}


def test_a_run_that_ended_while_its_namespace_was_left_out_does_not_overrun():
    lab = Days()
    run(lab, [10, 11, 9])
    begin(lab)
    lab.say(Heartbeat(excluded=("shop",)))
    lab.say(Listed("Deployment", lab.now))
    lab.say(Heartbeat())
    lab.wait(HOUR)
    assert not lab.ever()
