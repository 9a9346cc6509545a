"""Faults and harmless twins of the rules on the controllers that own pods."""

from detector.observations.facts import (
    ControllerRevision,
    DaemonSet,
    Job,
    Reference,
    StatefulSet,
)
from tests.engine.rules.stories import fires, quiet
from tests.scenario import HOUR, LONG_AGO, MINUTE


@fires("PodCreationFailing", 300, "ResourceQuota compute")
def test_quota_is_used_up(lab):
    db = lab.say(StatefulSet("db", "shop", "uid-db", LONG_AGO, desired=3, current=2, ready=2, updated=2))
    yield lambda: lab.event(db, "FailedCreate", 'pods "db-2" is forbidden: exceeded quota: compute, requested: pods=1')
    lab.change(db, current=3, ready=3, updated=3)


@quiet("PodCreationFailing")
def test_service_account_comes_late(lab):
    db = lab.say(StatefulSet("db", "shop", "uid-db", lab.now, desired=1, current=0, ready=0, updated=0))
    lab.event(db, "FailedCreate", 'serviceaccount "db" not found')
    lab.wait(5)
    lab.change(db, current=1, ready=1, updated=1)


@fires("WorkloadUnavailable", 300, "0 of 2")
def test_no_replica_is_ready(lab):
    deployment, _ = lab.deployment(ready=0, conditions=(lab.condition("Available", False),))
    yield
    lab.change(deployment, ready=2, conditions=(lab.condition("Available", True),))


@fires("WorkloadUnavailable", 300, "0 of 2", "critical")
def test_system_daemon_set_is_down(lab):
    agent = lab.say(DaemonSet("agent", "kube-system", "uid-ds", LONG_AGO, desired=2, current=2, ready=2, updated=2))
    lab.change(agent, ready=0)
    yield
    lab.say(agent)


@quiet("WorkloadUnavailable")
def test_scaled_to_zero(lab):
    lab.deployment(desired=0, ready=0, conditions=(lab.condition("Available", False),))


@fires("RolloutStalled", 0, "progress deadline")
def test_progress_deadline_passes(lab):
    deployment, _ = lab.deployment(conditions=(lab.condition("Progressing", False, "ProgressDeadlineExceeded"),))
    yield
    lab.change(deployment, conditions=(lab.condition("Progressing", True),))


def stateful_rollout(lab, **fields):
    db = lab.say(StatefulSet("db", "shop", "uid-db", LONG_AGO, desired=3, current=3, ready=3, updated=3, **fields))
    return db, lab.change(db, updated=1, ready=2)


@fires("RolloutStalled", 600, "1 of 3")
def test_stateful_set_stands_still(lab):
    done, _ = stateful_rollout(lab)
    yield
    lab.say(done)


@quiet("RolloutStalled")
def test_on_delete(lab):
    stateful_rollout(lab, strategy="OnDelete")


@quiet("RolloutStalled")
def test_partition(lab):
    stateful_rollout(lab, partition=2)


def new_revision(lab, generation):
    counts = {"desired": 2, "current": 2, "ready": 2, "updated": 2, "generation": 1, "observed_generation": 1}
    agent, owner = lab.say(DaemonSet("agent", "shop", "uid-ds", LONG_AGO, **counts)), Reference("DaemonSet", "agent")
    lab.say(ControllerRevision("agent-1", "shop", "uid-1", LONG_AGO, owner=owner, revision=1, template_generation=1))
    lab.wait(HOUR)
    lab.change(agent, generation=generation, observed_generation=generation)
    lab.say(
        ControllerRevision("agent-2", "shop", "uid-2", lab.now, owner=owner, revision=2, template_generation=generation)
    )


@fires("UnexpectedRollout", 0, "revision", resolves_within=17 * MINUTE)
def test_upgrade_defaults_a_field(lab):
    new_revision(lab, generation=1)
    yield


@quiet("UnexpectedRollout")
def test_rollout_that_was_asked_for(lab):
    new_revision(lab, generation=2)


def run_job(lab, name, outcome):
    conditions = (lab.condition(outcome, True, "", "Job has reached the specified backoff limit"),)
    return lab.say(Job(name, "shop", lab.uid(), lab.now, owner=Reference("CronJob", "report"), conditions=conditions))


@fires("JobFailed", 0, "backoff limit")
def test_job_fails_until_a_later_run_succeeds(lab):
    run_job(lab, "report-1", "Failed")
    yield
    run_job(lab, "report-2", "Complete")


@quiet("JobFailed")
def test_failed_job_long_superseded(lab):
    failed = lab.condition("Failed", True)
    lab.say(Job("report-1", "shop", "uid-1", LONG_AGO, owner=Reference("CronJob", "report"), conditions=(failed,)))
    run_job(lab, "report-2", "Complete")
