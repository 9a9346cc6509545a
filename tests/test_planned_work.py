"""Planned work as people meet it: the command that announces it, and where it shows."""

import json
import shlex
import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from click.testing import CliRunner

from detector.cli import main
from detector.cli._times import moment_in, seconds_in
from detector.engine.base import words
from detector.engine.explanation.explain import explain
from detector.engine.explanation.model import Question
from detector.engine.model.planned_work import PLANNED_UNTIL, end_in
from detector.reports import html, text
from detector.reports import json as json_report
from detector.reports.report import Report
from detector.web.cluster_metrics import ClusterMetrics
from detector.web.snapshots import Snapshot
from tests.deployment.chart import kubectl
from tests.engine.incidents.test_holding import database_and_client, plan, take_down, until
from tests.scenario import HOUR

PARIS = ZoneInfo("Europe/Paris")
SATURDAY_NOON = datetime(2026, 3, 28, 12, tzinfo=PARIS).timestamp()  # the clocks go forward that night


def run(arguments):
    return CliRunner().invoke(main, ["plan", *shlex.split(arguments)])


@pytest.mark.parametrize("typed", ["90m", "1h30m", "1h 30m", "1.5h", "90 Minutes", " 1 hour 30 min "])
def test_durations_as_people_type_them(typed):
    assert seconds_in(typed) == 1.5 * HOUR


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("18:00", "2026-03-28T17:00:00Z"),
        ("6pm", "2026-03-28T17:00:00Z"),
        ("6:30 PM utc", "2026-03-28T18:30:00Z"),
        ("12am", "2026-03-28T23:00:00Z"),
        ("09:00", "2026-03-29T07:00:00Z"),
        ("tomorrow at 18:00", "2026-03-29T16:00:00Z"),
        ("mon 9am", "2026-03-30T07:00:00Z"),
        ("Saturday 11:00", "2026-04-04T09:00:00Z"),
        ("18:00 America/New_York", "2026-03-28T22:00:00Z"),
        ("2026-03-30 18:00", "2026-03-30T16:00:00Z"),
        ("2026-03-30T18:00:05.250-05:00", "2026-03-30T23:00:05Z"),
        ("2026-03-30T18:00:00Z", "2026-03-30T18:00:00Z"),
    ],
)
def test_times_as_people_type_them(typed, meant):
    assert words.moment(moment_in(typed, SATURDAY_NOON, PARIS)) == meant


@pytest.mark.parametrize(("option", "lasts"), [("--for 2h", 2 * HOUR), ("--end", 0)])
def test_the_command_prints_only_what_can_be_run(option, lasts):
    began = int(time.time())
    line, _, value = run(f"sts/db -n shop --context 'prod eu' {option}").stdout.rpartition("=")
    assert line == f"kubectl --context='prod eu' -n shop annotate --overwrite statefulset/db {PLANNED_UNTIL}"
    assert began <= end_in(value) - lasts <= time.time()


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("node/a", "give one of"),
        ("node/a --for 1h --end", "give one of"),
        ("node/a --for 30", 'expected a duration such as "45m", "1h30m" or "2 hours", got "30"'),
        ("node/a --for=-1h", "expected a duration"),
        ("node/a --for '2 months'", "expected a duration"),
        ("node/a --for ''", "expected a duration"),
        ("node/a --for 0m", "already over"),
        ("node/a --for 8d", "at most 7d"),
        (f"node/a --for {'9' * 90}w", "at most 7d"),
        ("node/a --until 6", "expected a time"),
        ("node/a --until 25:00", "expected a time"),
        ("node/a --until 13pm", "expected a time"),
        ("node/a --until 'someday 10:00'", "expected a time"),
        ("node/a --until '10:00 Mars/Olympus'", "expected a zone"),
        ("node/a --until '10:00 +99:00'", "expected a zone"),
        ("node/a --until '2001-01-01 10:00'", "already over"),
        ("node/a --until '9999-01-01 10:00'", "at most 7d"),
        ("db --for 1h", "expected KIND/NAME"),
        ("'node/a\nb; ls' --for 1h", "expected KIND/NAME"),
        ("service/db --for 1h", 'cannot be planned on a "service"'),
        ("sts/db -n 'a b' --for 1h", "expected a namespace's name"),
    ],
)
def test_bad_input_gets_one_line(arguments, said):
    result = run(arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    (line,) = result.stderr.splitlines()
    assert said in line


def test_it_is_shown_as_expected_everywhere():
    lab, db, api = database_and_client()
    plan(db, annotations := until(lab))
    plan(api, {PLANNED_UNTIL: "<b>soon"})
    take_down(db, api)
    report, end = Report.of([lab.engine]), annotations[PLANNED_UNTIL]
    why = f"Work is planned on Deployment data/db. It pages if it is still broken at {end[11:16]} UTC."

    page = html.render(report)
    assert '<span class="badge">expected</span>' in page
    assert "<b>soon" not in page
    for shown in page, " ".join(text.render(report).split()):
        assert "Nothing is firing, 1 expected" in shown
        assert why in shown
        assert "on Deployment shop/api holds nothing back" in shown

    document = json.loads(json_report.render(report))
    held = [document["incidents"][0], *document["pending"]]
    assert {(each["expected"]["subject"]["name"], end_in(each["expected"]["until"])) for each in held} == {
        ("db", end_in(end))
    }
    assert [work["until"] is None for work in document["clusters"][0]["plannedWork"]] == [False, True]

    (explanation,) = explain([lab.engine], Question("deployment", "api"))
    assert {(trouble.state, trouble.fires_at) for trouble in explanation.troubles} == {("expected", end)}
    assert "planned work causes it" in explanation.answer
    assert "holds nothing back" in explanation.planned[0]

    metrics = ClusterMetrics(Snapshot.of([lab.engine]), 0, with_names=False).collect()
    samples = {metric.name: {tuple(each.labels.values()): each.value for each in metric.samples} for metric in metrics}
    assert samples["detector_planned_work"] == {("lab", "active"): 1, ("lab", "refused"): 1}
    assert samples["detector_expected_alerts"]["lab", "PodCrashLooping"] == 2


def test_the_printed_commands_hold_and_release_an_alert_of_a_real_cluster(
    apiserver, alertmanager, webhook, start_detector
):
    config = {"kubernetes": {"heartbeat": "500ms"}, "rules": {"PodStuckTerminating": {"after": "1s"}}}
    flags = "--cluster", "lab", "--kubeconfig", apiserver.kubeconfig, "--alertmanager", alertmanager.url
    namespace = apiserver.create_namespace()
    kubectl(apiserver, *shlex.split(run(f"ns/{namespace} --for 1h").stdout)[1:])
    detector = start_detector("run", *flags, config=config).ready()
    for each in namespace, (other := apiserver.create_namespace()):
        apiserver.delete(apiserver.create_pod(each, "held", held=True), grace=1)

    webhook.wait_for("firing", alertname="PodStuckTerminating", namespace=other)
    detector.wait_until(lambda: detector.metric("detector_expected_alerts"), "the alert to be held")
    assert not alertmanager.alerts(namespace=namespace)

    kubectl(apiserver, *shlex.split(run(f"ns/{namespace} --end").stdout)[1:])
    webhook.wait_for("firing", alertname="PodStuckTerminating", root_namespace=namespace)
