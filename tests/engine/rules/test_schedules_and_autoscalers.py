"""Faults and harmless twins of the rules on CronJobs and autoscalers."""

from datetime import datetime

import pytest

from detector.engine.rules.workloads._schedules import next_two_runs
from detector.observations.facts import Condition, CronJob, HorizontalPodAutoscaler, Job, Reference
from tests.engine.rules.served import see_every_kind
from tests.engine.rules.stories import fires, quiet
from tests.scenario import DAY, HOUR, LONG_AGO, MINUTE, START

assert START % DAY == 8 * HOUR


def cron_job(lab, schedule="*/2 * * * *", **fields):
    see_every_kind(lab)
    return lab.say(
        CronJob("report", "shop", "uid", LONG_AGO, **{"schedule": schedule, "last_scheduled": START, **fields})
    )


def job(lab, name, **fields):
    return lab.say(Job(name, "shop", lab.uid(), owner=Reference("CronJob", "report"), **fields))


@fires("CronJobMissed", 7 * MINUTE - 1, reason="Job report-1 is still running", suspects=["Job/shop/report-1"])
def test_a_run_hangs(lab):
    job(lab, "report-0", started=START - 120, completed=START - 100)
    job(lab, "report-1", started=START)
    hung = cron_job(lab, concurrency="Forbid", active=("report-1",))
    yield
    lab.change(hung, suspended=True)


@fires("CronJobMissed", 20 * MINUTE, reason="ResourceQuota jobs refuses", suspects=["ResourceQuota/shop/jobs"])
def test_runs_are_refused(lab):
    refused = cron_job(lab, "*/10 * * * *")
    yield lambda: lab.event(refused, "FailedCreate", "Error creating job: exceeded quota: jobs, used: count/jobs=9")
    lab.change(refused, last_scheduled=START + 20 * MINUTE)


@fires("CronJobMissed", DAY + HOUR - 1, problem="has missed its runs since 16 Jan 2027 08:00 UTC")
def test_a_daily_run_is_an_hour_late(lab):
    late = cron_job(lab, "0 9 * * *", time_zone="Europe/Berlin")
    yield
    lab.change(late, last_scheduled=START + DAY)


@quiet("CronJobMissed")
def test_suspended_and_resumed_past_its_deadline(lab):
    suspended = cron_job(lab, "0 8 * * *", suspended=True)
    lab.wait(DAY + 3 * HOUR)
    lab.change(suspended, suspended=False)


@quiet("CronJobMissed")
def test_one_overlap(lab):
    busy = cron_job(lab, "*/30 * * * *", concurrency="Forbid", active=("report-1",))
    lab.wait(55 * MINUTE)
    lab.change(busy, active=(), last_succeeded=lab.now)  # and its deadline for the run in between has passed
    lab.wait(5 * MINUTE)
    lab.change(busy, active=(), last_scheduled=START + HOUR)


@quiet("CronJobMissed")
def test_a_run_as_long_as_the_last(lab):
    job(lab, "report-0", started=START - 50 * MINUTE, completed=START)
    job(lab, "report-1", started=START)
    cron_job(lab, concurrency="Forbid", active=("report-1",))


@quiet("CronJobMissed")
def test_a_run_as_long_as_one_whose_job_is_gone(lab):
    cron_job(lab, concurrency="Forbid", last_scheduled=START - 50 * MINUTE, last_succeeded=START)
    lab.wait(1)
    cron_job(lab, concurrency="Forbid", active=("report-1",), last_succeeded=START)


@quiet("CronJobMissed")
def test_the_controller_manager_s_zone_is_ahead_of_utc(lab):
    for hour in range(8):  # its first run of the day is at 08:00 UTC, and its last at 15:00
        cron_job(lab, "0 10-17 * * *", last_scheduled=START + hour * HOUR)
        lab.wait(HOUR)
    lab.wait(12 * HOUR)


def moment(text):
    return datetime.fromisoformat(text).timestamp()


@pytest.mark.parametrize(
    ("schedule", "zone", "last", "due"),
    [
        ("@hourly", "", "2026-03-02T10:00Z", "2026-03-02T11:00Z"),
        ("@every 1h30m", "", "2026-03-02T10:00Z", "2026-03-02T11:30Z"),
        ("CRON_TZ=Asia/Tokyo 0 9 ? * MON", "", "2026-03-02T00:00Z", "2026-03-09T00:00Z"),
        ("30 2 * * *", "Europe/Berlin", "2026-03-28T01:30Z", "2026-03-30T00:30Z"),  # no 02:30 on the 29th
        ("0 9 * * 1/2", "", "2026-03-06T09:00Z", "2026-03-09T09:00Z"),  # from Friday to Monday, and not Sunday
        ("0 9 * * mon/1", "", "2026-03-07T09:00Z", "2026-03-09T09:00Z"),
        ("0 9 */10 * 1", "", "2026-03-02T09:00Z", "2026-03-09T09:00Z"),  # either field will do
        ("0 9 */10 * *", "", "2026-03-01T09:00Z", "2026-03-11T09:00Z"),
        ("0 0 31 2 *", "", "2026-03-02T10:00Z", None),
        ("soon", "", "2026-03-02T10:00Z", None),
    ],
)
def test_when_the_next_run_is_due(schedule, zone, last, due):
    runs = next_two_runs(CronJob("report", schedule=schedule, time_zone=zone), moment(last), in_utc=True)
    assert (runs and runs[0]) == (due and moment(due))


@pytest.mark.parametrize(
    "schedule", ["*/7 * * * *", "0 9 * * 1-5", "5,50 3,4 * * 0", "0 0 31 * *", "* 9 1 3 *", "0 12 29 2 *"]
)
@pytest.mark.parametrize("zone", ["UTC", "Pacific/Kiritimati", "America/Los_Angeles", "Asia/Kolkata"])
def test_no_zone_has_a_run_later_than_one_that_is_unknown(schedule, zone):
    for after in (START + 17.3 * DAY * step for step in range(22)):
        real = next_two_runs(CronJob("report", schedule=schedule, time_zone=zone), after, in_utc=False)
        for partial in (False, True):
            latest = next_two_runs(CronJob("report", schedule=schedule, partial=partial), after, in_utc=False)
            assert real[0] <= latest[0]
            assert real[1] <= latest[1]


@pytest.mark.parametrize(
    ("schedule", "hours"), [("* * * * *", (1 / 60, 2 / 60)), ("0 9 * * 1-5", (73, 97)), ("0,30 3 * * *", (24.5, 25))]
)
def test_a_row_of_a_table_is_due_after_the_longest_gap(schedule, hours):
    runs = next_two_runs(CronJob("report", schedule=schedule, partial=True), START, in_utc=True)
    assert [(run - START) / HOUR for run in runs] == pytest.approx(hours)


def never_run(lab, schedule):
    see_every_kind(lab)
    return lab.say(CronJob("new", "shop", "uid-new", lab.now, schedule=schedule))


@fires("CronJobMissed", 2 * HOUR - 1, about="CronJob/shop/new")
def test_a_first_run_never_comes_where_other_runs_show_the_zone(lab):
    cron_job(lab, "0 8 * * *")
    new = never_run(lab, "0 9 * * *")
    yield
    lab.delete(new)


@fires("CronJobMissed", 2 * DAY + 14 * HOUR - 1, about="CronJob/shop/new")
def test_a_monthly_first_run_has_not_come_in_any_zone(lab):
    new = never_run(lab, "0 9 17 * *")
    yield
    lab.delete(new)


@quiet("CronJobMissed")
def test_a_first_run_may_be_due_in_another_zone(lab):
    cron_job(lab, "0 3 * * *")  # it ran at 08:00 UTC
    never_run(lab, "0 9 * * *")
    lab.wait(5 * HOUR)


def autoscaler(lab, *conditions, **fields):
    usual = {"target": Reference("Deployment", "web"), "minimum": 2, "maximum": 6, "conditions": conditions}
    return lab.say(HorizontalPodAutoscaler("web", "shop", "uid", LONG_AGO, **usual | fields))


NO_METRICS = "failed to get cpu utilization: missing request for cpu"


@fires("AutoscalerFailing", 600, problem="cannot scale", gist=NO_METRICS)
def test_no_metrics_after_a_long_time_at_zero(lab):
    autoscaler(lab, Condition("ScalingActive", "False", LONG_AGO, "ScalingDisabled"))
    lab.wait(HOUR)
    message = f"the HPA was unable to compute the replica count: {NO_METRICS}"
    failing = autoscaler(lab, Condition("ScalingActive", "False", LONG_AGO, "FailedGetResourceMetric", message))
    yield lambda: lab.event(failing, "FailedGetResourceMetric", NO_METRICS)
    autoscaler(lab, lab.condition("ScalingActive", True))


@fires("AutoscalerFailing", 600, gist=NO_METRICS, resolves_within=8 * MINUTE, events_only=True)
def test_no_metrics_by_events_alone(lab):
    yield lambda: lab.event(Reference("HorizontalPodAutoscaler", "web", "shop"), "FailedGetResourceMetric", NO_METRICS)


@quiet("AutoscalerFailing")
def test_a_minute_without_metrics_at_each_rollout(lab):
    about = Reference("HorizontalPodAutoscaler", "web", "shop")
    for _ in range(8):
        lab.wait(MINUTE, 15, lambda: lab.event(about, "FailedGetResourceMetric", NO_METRICS))
        lab.wait(5 * MINUTE)


@quiet("AutoscalerFailing")
def test_target_at_zero(lab):
    lab.deployment(desired=0, ready=0)
    autoscaler(lab, lab.condition("ScalingActive", False, "FailedGetResourceMetric"))


@fires("AutoscalerAtLimit", 900, problem="holds Deployment web at its maximum of 6 replicas")
def test_from_its_minimum_straight_to_its_maximum(lab):
    autoscaler(lab, Condition("ScalingLimited", "True", LONG_AGO, "TooFewReplicas"))
    lab.wait(HOUR)
    autoscaler(lab, Condition("ScalingLimited", "True", LONG_AGO, "TooManyReplicas"))
    yield
    autoscaler(lab, lab.condition("ScalingLimited", False))


@fires("AutoscalerAtLimit", 900, problem="wants more")
def test_only_an_event_says_when_it_reached_its_maximum(lab):
    described = autoscaler(lab, Condition("ScalingLimited", "True", None, "TooManyReplicas"))
    lab.event(described, "SuccessfulRescale", "New size: 6", warning=False)
    yield
    lab.delete(described)


@quiet("AutoscalerAtLimit")
def test_minimum_equals_maximum(lab):
    autoscaler(lab, lab.condition("ScalingLimited", True, "TooManyReplicas"), minimum=6)
