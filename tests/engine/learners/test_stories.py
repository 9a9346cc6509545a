"""Each learned alert's words, plot and command give one figure, and its plot shows the usual time before it."""

import pytest

from detector.observations.facts import CronJob, Reference
from tests.engine.learners.helpers import Days, advised_command, feed, follow_advice, live, warn
from tests.engine.learners.test_events_stopped import office_hours, poll
from tests.engine.learners.test_job_overrunning import begin, run
from tests.engine.learners.test_objects_piling_up import Pile
from tests.scenario import DAY, HOUR, LONG_AGO, MINUTE

# Each raises one alert, and returns the object that its command annotates and how its summary gives a figure.


def a_burst(lab):
    feed(lab, 2 * HOUR, 2)
    feed(lab, 7 * MINUTE, 60)
    return lab.shop, "has had {} Synced"


def a_burst_of_a_rare_reason(lab):
    feed(lab, 2 * HOUR, 2)
    lab.wait(4 * MINUTE, MINUTE, lambda: lab.event(Reference("Feed", "feed", "shop"), "Reset", "", False, times=60))
    return lab.shop, "has had {} Reset"


def a_surge(lab):
    for _ in range(4 * 24):
        feed(lab, 55 * MINUTE, 2, every=5 * MINUTE)
        feed(lab, 5 * MINUTE, 12, every=5 * MINUTE)
    feed(lab, 35 * MINUTE, 11, every=5 * MINUTE)
    return lab.shop, "has had {} Synced events per 5 minutes over two hours"


def slow_pods(lab):
    deployment, owner = lab.deployment()
    lab.wait(HOUR)  # until the node is no longer new
    for start in (*[5] * 8, 70, 110, 80):
        live(lab, owner, start)
    lab.wait(MINUTE)
    return deployment, "as long as {} seconds"


def a_stream_that_does_not_begin(lab):
    poll(lab, 8 * DAY, office_hours, every=10 * MINUTE)
    lab.wait(11 * HOUR)
    return lab.shop, "events for {} minutes"


def a_leak(lab):
    pile = Pile(lab)
    pile.follow(30 * HOUR, lambda hours: 12)
    pile.follow(14 * HOUR, lambda hours: 12 + 12 * hours)
    return lab.shop, "has {} Job objects"


def a_hung_run(lab):
    cron_job = lab.say(CronJob("report", "shop", "c", LONG_AGO))
    run(lab, [10] * 6, period=6 * HOUR)
    begin(lab)
    lab.wait(95 * MINUTE)
    return cron_job, "still going after {} minutes"


@pytest.mark.parametrize(
    "anomaly", [a_burst, a_burst_of_a_rare_reason, a_surge, slow_pods, a_stream_that_does_not_begin, a_leak, a_hung_run]
)
def test_words_plot_and_command_agree_and_the_plot_says_when_the_command_has_been_run(anomaly):
    lab = Days()
    holder, saying = anomaly(lab)
    (alert,) = lab.firing()
    plot = lab.engine.learners.plot(alert)
    marked = plot.points[plot.marked]
    assert saying.format(marked.seen) in alert.annotations["summary"]
    assert advised_command(alert)[-1].endswith(f"={marked.seen}")
    assert f"`{plot.expected.command}`" in alert.annotations["description"]
    assert marked.seen > marked.high
    assert sum(point.seen <= point.high for point in plot.points[:6]) == 6
    assert len(plot.points) <= 60

    assert not plot.expected.said
    follow_advice(lab, alert, holder)
    assert f"so up to {2 * marked.seen} is no anomaly" in lab.engine.learners.plot(alert).expected.said


def test_a_new_wording_is_plotted_in_occurrences_and_expected_in_objects():
    lab = Days()
    lab.wait(2 * HOUR)
    warn(lab, 5, "certificate has expired and cannot be renewed")
    (alert,) = lab.firing()
    plot = lab.engine.learners.plot(alert)
    assert f"occurred {plot.points[-1].seen} times in 4m40s, on 1 object," in alert.annotations["description"]
    assert plot.title.endswith("on 1 object")
    assert advised_command(alert)[-1].endswith("=1")
    assert plot.points[5].seen == 0 < plot.points[-1].high < plot.points[-1].seen


def test_time_that_was_not_recorded_is_said_to_be_so():
    lab = Days()
    a_burst_of_a_rare_reason(lab)
    plot = lab.engine.learners.plot(*lab.firing())
    assert {point.seen for point in plot.points[: plot.unrecorded]} == {0}
    assert plot.points[plot.unrecorded].seen > 0
    assert plot.points[-1].high == 90  # a first day's batch, though the burst began as a brief one that counts half


def test_an_alert_keeps_its_own_plot_when_the_next_comes_minutes_later():
    lab = Days()
    feed(lab, 2 * HOUR, 2)
    for per_minute in (60, 400):
        feed(lab, 3 * MINUTE, per_minute)
        feed(lab, 13 * MINUTE, 2)
    lab.restart()
    figures = [lab.engine.learners.plot(alert).points[-1].seen for alert in lab.ever()]
    assert figures == [184, 1204]


def test_feedback_that_is_too_small_for_the_alert_is_not_said_to_cover_it():
    lab = Days()
    lab.change(lab.shop, annotations={"event-detector/expected.EventRateAnomaly": "Synced=100"})
    a_burst(lab)
    expected = lab.engine.learners.plot(*lab.firing()).expected
    assert (expected.said, expected.command.endswith("Synced=300")) == ("", True)


def test_a_running_clock_does_not_change_the_alert_each_minute():
    lab = Days()
    a_hung_run(lab)
    summaries = set()
    lab.wait(HOUR, MINUTE, lambda: summaries.add(lab.firing()[0].annotations["summary"]))
    assert 2 <= len(summaries) <= 4
