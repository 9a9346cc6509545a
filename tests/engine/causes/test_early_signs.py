"""A learned alert shares an incident with the alert that a rule later raises on the same trouble, and no other."""

from itertools import permutations

import pytest

from detector.engine.base.findings import Finding, Suspect
from detector.engine.causes.early_signs import Sign
from detector.engine.learners.dispatch import LEARNED
from detector.observations.facts import Condition, Container, CronJob, Job, Namespace, Reference, ResourceQuota
from tests.engine.incidents.faults import App, calling, ids, one, roots, template
from tests.engine.learners.helpers import Days
from tests.engine.learners.test_job_overrunning import begin, finish, run
from tests.engine.rules.served import see_every_kind
from tests.scenario import DAY, HOUR, LONG_AGO, MINUTE, START, Scenario, names

REPORT, SHOP, WEB = "CronJob/shop/report", "Namespace//shop", "Deployment/shop/web"


def learn(lab, name, subject, since=None, lasts=DAY, suspect=None, objects=()):
    """Says what a learner would, without the days that it needs."""
    suspects = (Suspect(suspect, "has them from"),) if suspect else ()
    finding = Finding("is unusual", since or lab.now, until=lab.now + lasts, suspects=suspects, objects=objects)
    lab.engine.evaluator.report(name, subject, finding)
    lab.say(Namespace("other", uid=lab.uid()))  # a learner reports during a tick, and any change brings one
    lab.wait(MINUTE)
    assert lab.firing(name)


class Report:
    """A CronJob that is due every ten minutes, and whose latest run has just begun."""

    def __init__(self, lab, concurrency="Forbid"):
        see_every_kind(lab)
        self.lab, self.job = lab, lab.say(self.new_job("report-1"))
        fields = {"schedule": "*/10 * * * *", "last_scheduled": START, "concurrency": concurrency}
        self.cron_job = lab.say(CronJob("report", "shop", "uid", LONG_AGO, active=("report-1",), **fields))

    def new_job(self, name):
        return Job(name, "shop", name, START, owner=Reference("CronJob", "report"), started=START)

    def overrun(self):
        learn(self.lab, "JobOverrunning", REPORT, START, objects=("Job/shop/report-1",))

    def fall_silent(self):
        learn(self.lab, "EventsStopped", SHOP, START, suspect=REPORT)

    def miss_runs(self):
        self.lab.wait(25 * MINUTE)

    def fail(self, job):
        self.lab.change(job, conditions=(self.lab.condition("Failed", True, "DeadlineExceeded", "active too long"),))
        self.lab.wait(MINUTE)

    def be_refused(self, why="exceeded quota: jobs, used: count/jobs=90"):
        self.lab.change(self.cron_job, active=())
        self.lab.wait(25 * MINUTE, MINUTE, lambda: self.lab.event(self.cron_job, "FailedCreate", why))


def test_the_signs_are_learned_alerts():
    assert set(Sign) <= {alert.name for alert in LEARNED}


@pytest.mark.parametrize("restarts", [False, True])
def test_a_run_that_hangs_is_one_incident_from_the_overrun_to_the_missed_runs(restarts):
    lab = Days()
    run(lab, [1] * 26, period=HOUR)
    job = begin(lab)
    fields = {"schedule": "0 * * * *", "last_scheduled": lab.now, "concurrency": "Forbid", "active": (job.name,)}
    cron_job = lab.say(CronJob("report", "shop", "uid", LONG_AGO, **fields))
    lab.wait(30 * MINUTE)
    (early,) = lab.incidents()
    assert (early.severity, names(lab.firing())) == ("info", ["JobOverrunning"])
    if restarts:
        lab.restart()

    lab.wait(2 * HOUR)
    (incident,) = lab.incidents()
    assert (ids(lab), incident.severity, incident.firing) == ({early.id}, "warning", 2)
    assert incident.summary.startswith("shop/report is missing its runs")
    assert f"Job {job.name} is still running" in incident.probable_cause
    missed = one(lab, "CronJobMissed")
    assert (missed.labels["severity"], missed.annotations["is_root"]) == ("warning", "true")
    assert "is_root" not in one(lab, "JobOverrunning").annotations

    finish(lab, job)
    lab.change(cron_job, active=(), last_scheduled=lab.now, last_succeeded=lab.now)
    lab.wait(10 * MINUTE)
    (closed,) = lab.engine.incidents()
    assert (closed.closed is not None, closed.severity) == (True, "warning")
    assert closed.summary.startswith("shop/report missed its runs")


@pytest.mark.parametrize("order", list(permutations(["overrun", "fall_silent", "miss_runs"])), ids="-".join)
def test_the_alerts_of_a_hung_run_have_one_id_in_any_order(order):
    lab = Scenario()
    report = Report(lab)
    for step in order:
        getattr(report, step)()
        assert len(ids(lab)) == len(lab.incidents()) == 1
    assert names(lab.firing()) == ["CronJobMissed", "EventsStopped", "JobOverrunning"]
    assert roots(lab) == ["CronJob/report"]
    (title,) = {alert.annotations["root_summary"] for alert in lab.firing()}
    assert "is missing its runs" in title


def test_a_silence_is_no_sign_of_a_run_that_began_after_it():
    lab = Scenario()
    report = Report(lab)
    report.fall_silent()
    lab.change(report.job, started=lab.now)
    report.miss_runs()
    assert len(ids(lab)) == len(lab.incidents()) == 2


def test_an_overrun_explains_no_other_learned_alert_than_a_silence():
    lab = Scenario()
    Report(lab).overrun()
    learn(lab, "EventRateAnomaly", SHOP, suspect=REPORT)
    assert len(ids(lab)) == 2


@pytest.mark.parametrize(("failed", "incidents"), [("report-1", 1), ("report-2", 2)])
def test_an_overrun_is_the_sign_of_that_runs_failure_alone(failed, incidents):
    lab = Scenario()
    report = Report(lab, "Allow")
    report.overrun()
    lab.wait(3 * MINUTE)
    report.fail(report.new_job(failed))
    assert len(ids(lab)) == len(lab.incidents()) == incidents
    assert "has a failed run" in one(lab, "JobFailed").annotations["root_summary"]


def test_an_overrun_goes_with_the_runs_that_it_holds_up_and_not_with_an_earlier_failure():
    lab = Scenario()
    report = Report(lab)
    report.fail(report.new_job("report-0"))
    report.overrun()
    report.miss_runs()
    assert ids(lab, alertname="JobOverrunning") == ids(lab, alertname="CronJobMissed")
    assert len(ids(lab)) == 2


def test_an_overrun_is_no_sign_of_runs_that_are_refused():
    lab = Scenario()
    report = Report(lab, "Allow")
    report.overrun()
    report.be_refused("the server is busy")
    assert names(lab.firing()) == ["CronJobMissed", "JobOverrunning"]
    assert len(ids(lab)) == len(lab.incidents()) == 2


def test_a_pending_alert_that_passes_does_not_keep_an_overrun_from_the_missed_runs():
    lab = Scenario()
    report = Report(lab)
    pod = lab.waiting_pod("ErrImagePull", owner=Reference("Job", "report-1"))
    lab.wait(10)
    report.overrun()
    assert "ImagePullFailing" in names(lab.engine.pending())
    lab.delete(pod)
    report.miss_runs()
    assert names(lab.ever()) == ["CronJobMissed", "JobOverrunning"]
    assert len(ids(lab)) == len(lab.incidents()) == 1


@pytest.mark.parametrize(
    ("refusal", "grown_for", "incidents"),
    [("exceeded quota: jobs", 4 * HOUR, 1), ("exceeded quota: jobs", 3 * DAY, 1), ("the server is busy", 4 * HOUR, 2)],
)
def test_a_pile_is_the_sign_of_a_quota_that_refuses_its_owner(refusal, grown_for, incidents):
    lab = Scenario()
    report = Report(lab)
    learn(lab, "ObjectsPilingUp", SHOP, START - grown_for, suspect=REPORT)
    lab.wait(5 * MINUTE)
    lab.say(ResourceQuota("jobs", "shop", "q", LONG_AGO, hard={"count/jobs": "90"}, used={"count/jobs": "90"}))
    report.be_refused(refusal)
    assert len(ids(lab)) == len(lab.incidents()) == incidents
    assert incidents > 1 or roots(lab) == ["ResourceQuota/jobs"]


def slow_pods(lab):
    """Two pods of a Deployment that have run for a minute and are not ready yet."""
    deployment, owner = lab.deployment()
    starting = (Container("main", "app:1", "running", False, 0, lab.now),)
    pods = [lab.pod(name, owner=owner, ready=False, containers=starting) for name in ("a", "b")]
    lab.wait(MINUTE)
    learn(lab, "PodLifecycleSlow", WEB, START, objects=("Pod/shop/a", "Pod/shop/b"))
    return deployment, pods


@pytest.mark.parametrize(("became_ready", "incidents"), [(False, 1), (True, 2)])
def test_slow_pods_are_the_sign_of_a_stalled_rollout_unless_they_got_ready(became_ready, incidents):
    lab = Scenario(rules={"ProbeFailing": {"enabled": False}, "PodStuckStarting": {"enabled": False}})
    deployment, pods = slow_pods(lab)
    if became_ready:
        pods = [lab.mend(pod) for pod in pods]
        lab.wait(5 * MINUTE)
        for pod in pods:
            lab.change(pod, ready=False, ready_changed=lab.now)
    lab.wait(20 * MINUTE)
    stalled = Condition("Progressing", "False", lab.now, "ProgressDeadlineExceeded", "")
    lab.change(deployment, conditions=(*deployment.conditions, stalled))
    lab.wait(MINUTE)
    assert names(lab.firing()) == ["PodLifecycleSlow", "RolloutStalled"]
    assert len(ids(lab)) == len(lab.incidents()) == incidents


@pytest.mark.parametrize(("was_stopping", "incidents"), [(True, 1), (False, 2)])
def test_slow_pods_are_the_sign_of_stuck_ones_if_they_were_slow_to_stop(was_stopping, incidents):
    lab = Scenario()
    pod = lab.pod("a", owner=lab.deployment()[1])
    if was_stopping:
        lab.terminate(pod, grace=300)
    learn(lab, "PodLifecycleSlow", WEB, objects=("Pod/shop/a",))
    if not was_stopping:
        lab.terminate(pod, grace=300)
    lab.wait(30 * MINUTE)
    assert names(lab.firing()) == ["PodLifecycleSlow", "PodStuckTerminating"]
    assert len(ids(lab)) == len(lab.incidents()) == incidents


def test_slow_pods_are_no_sign_of_their_nodes_death():
    lab = Scenario(rules={"ProbeFailing": {"enabled": False}, "PodStuckStarting": {"enabled": False}})
    deployment, _ = slow_pods(lab)
    lab.wait(5 * MINUTE)
    lab.node("node-a", ready=False)
    lab.change(deployment, ready=0, conditions=(lab.condition("Available", False),))
    lab.wait(15 * MINUTE)
    assert ids(lab, alertname="WorkloadUnavailable") == ids(lab, alertname="NodeNotReady")
    assert roots(lab) == ["Deployment/web", "Node/node-a"]


@pytest.mark.parametrize("name", [alert.name for alert in LEARNED])
def test_no_learned_alert_takes_in_a_crash_loop_that_begins_after_it(name):
    lab = Scenario()
    web = App(lab)
    learn(lab, name, WEB, objects=tuple(f"Pod/shop/{pod.name}" for pod in web.pods))
    lab.wait(5 * MINUTE)
    web.crash()
    lab.wait(10 * MINUTE)
    assert ids(lab, alertname=name).isdisjoint(ids(lab, alertname="PodCrashLooping"))
    assert len(lab.incidents()) == 2


def test_a_later_learned_alert_of_the_same_name_does_not_lead_a_page_away():
    lab = Scenario()
    report, web = Report(lab), App(lab)
    learn(lab, "ObjectsPilingUp", SHOP, lasts=30 * MINUTE, suspect=REPORT)
    report.be_refused()
    (paged,) = lab.incidents()
    report.be_refused()
    assert not lab.firing("ObjectsPilingUp")

    learn(lab, "ObjectsPilingUp", SHOP, suspect=WEB)
    refused = lab.condition("ReplicaFailure", True, "FailedCreate", "exceeded quota: pods, requested: pods=1")
    lab.change(web.deployment, conditions=(refused,))
    lab.wait(6 * MINUTE)
    assert ids(lab, alertname="ObjectsPilingUp") == ids(lab, alertname="PodCreationFailing") != {paged.id}
    assert one(lab, "CronJobMissed").annotations["root_summary"] == paged.summary


def test_a_refusal_that_passes_before_it_fires_leaves_a_pile_its_own_root():
    lab = Scenario()
    web = App(lab)
    learn(lab, "ObjectsPilingUp", SHOP, suspect=WEB)
    lab.wait(5 * MINUTE)
    refused = lab.condition("ReplicaFailure", True, "FailedCreate", "exceeded quota: pods, requested: pods=1")
    lab.change(web.deployment, conditions=(refused,))
    lab.wait(2 * MINUTE)
    assert names(lab.engine.pending()) == ["PodCreationFailing"]
    lab.say(web.deployment)
    lab.wait(10 * MINUTE)
    assert roots(lab) == ["Namespace/shop"]


def test_a_silence_goes_with_the_run_that_hangs_and_not_with_one_that_has_failed():
    lab = Scenario()
    report = Report(lab, "Allow")
    report.fail(report.new_job("report-2"))
    report.overrun()
    report.fall_silent()
    assert ids(lab, alertname="EventsStopped") == ids(lab, alertname="JobOverrunning")
    assert len(ids(lab)) == 2


def test_an_overrun_is_no_sign_of_the_outage_that_later_fails_its_run():
    lab = Scenario()
    report, database = Report(lab, "Allow"), App(lab, "db")
    lab.change(report.cron_job, template=template(variables=calling("db")))
    report.overrun()
    lab.wait(3 * MINUTE)
    database.crash()
    lab.wait(5 * MINUTE)
    report.fail(report.job)
    assert ids(lab, alertname="JobFailed") == ids(lab, alertname="PodCrashLooping")
    assert roots(lab) == ["CronJob/report", "Deployment/db"]
