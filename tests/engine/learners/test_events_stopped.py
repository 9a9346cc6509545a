"""EventsStopped."""

import pytest

from detector.observations.facts import CronJob, CustomResource, Job, Reference
from tests.engine.learners.helpers import MONDAY, Days, follow_advice
from tests.scenario import DAY, HOUR, LONG_AGO, MINUTE

STOPPED = "EventsStopped"
MIRROR = Reference("Mirror", "main", "shop", group="example.com")


def always(day, hour):
    return True


def by_day(day, hour):
    return 8 <= hour < 18


def office_hours(day, hour):
    return day < 5 and by_day(day, hour)


def poll(lab, seconds, works=always, every=5 * MINUTE, about=MIRROR, warning=False):
    def report():
        day, hour = divmod((lab.now - MONDAY) / HOUR, 24)
        if works(day % 7, hour):
            lab.event(about, "Fetched", "", warning)

    lab.wait(seconds, every, report)


@pytest.mark.parametrize("first_day", range(7))
@pytest.mark.parametrize("works", [always, by_day])
def test_a_steady_stream_that_stops_on_its_third_day_alerts_and_resolves_when_it_resumes(works, first_day):
    lab = Days(MONDAY + first_day * DAY)
    poll(lab, 2 * DAY + 13 * HOUR, works)
    lab.wait(10 * MINUTE)
    assert not lab.ever()
    lab.wait(20 * MINUTE)
    (alert,) = lab.firing()
    assert alert.annotations["summary"].startswith("Namespace shop has stopped producing Fetched events")
    assert "Mirror shop/main" in alert.annotations["description"]
    *before, last = lab.engine.learners.plot(alert).points
    assert last.seen > last.high > before[-1].seen
    poll(lab, 15 * MINUTE)
    assert not lab.firing()


@pytest.mark.parametrize("first_day", range(7))
def test_a_stream_that_stops_in_full_flow_on_its_second_day_alerts(first_day):
    lab = Days(MONDAY + first_day * DAY)
    poll(lab, DAY + 13 * HOUR)
    lab.wait(30 * MINUTE)
    assert lab.firing(STOPPED)


def test_what_ran_for_some_hours_of_one_day_is_not_missed_on_the_next():
    lab = Days()
    lab.wait(DAY + 9 * HOUR)
    poll(lab, 8 * HOUR)
    lab.wait(3 * DAY)
    assert not lab.ever()


def test_a_working_day_is_not_judged_by_the_weekend_before_it():
    lab = Days(MONDAY - 3 * DAY)
    poll(lab, 4 * DAY + 13 * HOUR, office_hours)
    lab.wait(30 * MINUTE)
    assert lab.firing(STOPPED)


@pytest.mark.parametrize("hours_ahead", [-10, 12])
def test_a_weekend_is_quiet_in_other_time_zones_too(hours_ahead):
    def works(day, hour):
        days_ahead, local_hour = divmod(hour + hours_ahead, 24)
        return office_hours((day + days_ahead) % 7, local_hour)

    lab = Days(MONDAY + DAY)
    poll(lab, 10 * DAY, works)
    assert not lab.ever()


def test_a_first_saturday_may_be_slow():
    lab = Days(MONDAY + 2 * DAY)
    poll(lab, 3 * DAY)
    for minutes in (8, 12, 45, 20, 60, 30, 75):
        poll(lab, minutes * MINUTE, every=minutes * MINUTE)
    assert not lab.ever()


def test_a_short_visit_on_a_first_saturday_is_no_working_day():
    lab = Days(MONDAY + 2 * DAY)
    poll(lab, 3 * DAY + 11 * HOUR, office_hours)
    poll(lab, 30 * MINUTE)
    lab.wait(DAY)
    assert not lab.ever()


def test_a_slow_day_is_judged_by_its_own_gaps():
    lab = Days()
    poll(lab, 2 * DAY + 10 * HOUR)
    for minutes in (12, 14, 13, 45, 10):
        poll(lab, minutes * MINUTE, every=minutes * MINUTE)
    assert not lab.ever()


def test_the_night_is_not_one_of_the_mornings_gaps():
    lab = Days()
    poll(lab, 2 * DAY + 8.5 * HOUR, by_day)
    lab.wait(2.5 * HOUR)
    assert lab.firing(STOPPED)


def test_the_alert_is_still_there_the_next_morning():
    lab = Days()
    poll(lab, 2 * DAY + 17 * HOUR)
    lab.wait(16 * HOUR)
    assert lab.firing(STOPPED)


@pytest.mark.parametrize("first_day", [0, 2, 3, 5])
@pytest.mark.parametrize("works", [office_hours, lambda day, hour: day < 5])
def test_nights_and_weekends_are_quiet_from_the_first(works, first_day):
    lab = Days(MONDAY + first_day * DAY)
    poll(lab, 14 * DAY, works, every=15 * MINUTE)
    assert not lab.ever()


def test_a_stream_that_does_not_begin_in_the_morning_alerts_once():
    lab = Days()
    poll(lab, 8 * DAY, office_hours)
    lab.wait(11 * HOUR)
    assert lab.firing(STOPPED)
    lab.wait(10 * DAY)
    assert (len(lab.ever()), lab.firing()) == (1, [])


@pytest.mark.parametrize("stream", [{"every": 2 * HOUR}, {"warning": True, "every": 30 * MINUTE}])
def test_rare_events_and_warnings_may_stop(stream):
    lab = Days()
    poll(lab, 3 * DAY, **stream)
    lab.wait(DAY)
    assert not lab.ever(STOPPED)


@pytest.mark.parametrize("how", ["source", "source, after a restart", "namespace", "suspension"])
def test_a_source_that_was_retired_is_not_missed(how):
    lab = Days()
    mirror = lab.say(CustomResource("main", "shop", "m", LONG_AGO, of="Mirror", group="example.com"))
    cron_job = lab.say(CronJob("sync", "shop", "c", LONG_AGO))
    poll(lab, 3 * DAY, about=Reference("CronJob", "sync", "shop") if how == "suspension" else MIRROR)
    if how == "source, after a restart":
        lab.restart()
    if how == "suspension":
        lab.change(cron_job, suspended=True)
    else:
        lab.delete(lab.shop if how == "namespace" else mirror)
    lab.wait(DAY)
    assert not lab.ever()


def test_a_stream_about_objects_that_come_and_go_is_missed_though_they_have_all_gone():
    lab = Days()

    def run():
        job = lab.say(Job(f"task-{lab.uid()}", "shop", lab.uid(), lab.now))
        lab.event(job, "Completed", "", False)
        lab.delete(job)

    lab.wait(3 * DAY, 10 * MINUTE, run)
    lab.wait(HOUR)
    assert lab.firing(STOPPED)


def test_long_silences_do_not_raise_the_threshold():
    lab = Days()
    for _ in range(9):
        poll(lab, 27 * HOUR, every=10 * MINUTE)
        lab.wait(2 * HOUR)
    poll(lab, 8 * HOUR, every=10 * MINUTE)
    (summary,) = (each for each in lab.engine.learners.summaries("Namespace//shop") if each.alertname == STOPPED)
    assert "A silence of 40m is an anomaly" in summary.text


def test_time_without_sight_of_events_is_no_silence():
    lab = Days()
    poll(lab, 3 * DAY)
    lab.lose_sight("Event", 2 * HOUR)
    lab.wait(6 * MINUTE)
    assert not lab.ever()
    lab.wait(30 * MINUTE)
    assert lab.firing(STOPPED)


def test_an_expected_silence_is_quiet_and_a_longer_one_is_not():
    lab = Days()
    poll(lab, 3 * DAY)
    lab.wait(40 * MINUTE)
    follow_advice(lab, *lab.firing(), lab.shop)
    poll(lab, 8 * HOUR)
    lab.restart()
    lab.wait(HOUR)
    assert not lab.firing()
    lab.wait(HOUR)
    assert lab.firing(STOPPED)
