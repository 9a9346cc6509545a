"""Faults and harmless twins of the rules on the controllers that own pods."""

import pytest

from detector.observations.facts import (
    ControllerRevision,
    CronJob,
    DaemonSet,
    Job,
    Reference,
    ReplicaSet,
    StatefulSet,
)
from tests.engine.rules.stories import fires, quiet
from tests.scenario import HOUR, LONG_AGO, MINUTE, Scenario, names


@fires("PodCreationFailing", 300, reason="ResourceQuota compute", suspects=["ResourceQuota/shop/compute"])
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


@fires("WorkloadUnavailable", 300, reason="0 of 2")
def test_no_replica_is_ready(lab):
    deployment, _ = lab.deployment(ready=0, conditions=(lab.condition("Available", False),))
    yield
    lab.change(deployment, ready=2, conditions=(lab.condition("Available", True),))


@fires("WorkloadUnavailable", 300, "critical", reason="0 of 2")
def test_system_daemon_set_is_down(lab):
    agent = lab.say(DaemonSet("agent", "kube-system", "uid-ds", LONG_AGO, desired=2, current=2, ready=2, updated=2))
    lab.change(agent, ready=0)
    yield
    lab.say(agent)


@quiet("WorkloadUnavailable")
def test_scaled_to_zero(lab):
    lab.deployment(desired=0, ready=0, conditions=(lab.condition("Available", False),))


@fires("RolloutStalled", 0, problem="progress deadline")
def test_progress_deadline_passes(lab):
    deployment, _ = lab.deployment(conditions=(lab.condition("Progressing", False, "ProgressDeadlineExceeded"),))
    yield
    lab.change(deployment, conditions=(lab.condition("Progressing", True),))


def stateful_rollout(lab, **fields):
    db = lab.say(StatefulSet("db", "shop", "uid-db", LONG_AGO, desired=3, current=3, ready=3, updated=3, **fields))
    return db, lab.change(db, updated=1, ready=2)


@fires("RolloutStalled", 600, problem="1 of 3")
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


@fires("UnexpectedRollout", 0, problem="revision", resolves_within=17 * MINUTE)
def test_upgrade_defaults_a_field(lab):
    new_revision(lab, generation=1)
    yield


@quiet("UnexpectedRollout")
def test_rollout_that_was_asked_for(lab):
    new_revision(lab, generation=2)


def run_job(lab, name, outcome):
    conditions = (lab.condition(outcome, True, "", "Job has reached the specified backoff limit"),)
    return lab.say(Job(name, "shop", lab.uid(), lab.now, owner=Reference("CronJob", "report"), conditions=conditions))


@fires("JobFailed", 0, gist="backoff limit")
def test_job_fails_until_a_later_run_succeeds(lab):
    run_job(lab, "report-1", "Failed")
    yield
    run_job(lab, "report-2", "Complete")


@quiet("JobFailed")
def test_failed_job_long_superseded(lab):
    failed = lab.condition("Failed", True)
    lab.say(Job("report-1", "shop", "uid-1", LONG_AGO, owner=Reference("CronJob", "report"), conditions=(failed,)))
    run_job(lab, "report-2", "Complete")


def daemon_set_without_status(lab):
    return lab.say(DaemonSet("agent", "shop", "uid-ds", lab.now, desired=0, current=0, ready=0, updated=0))


@fires("PodCreationFailing", 300, gist="violates PodSecurity", suspects=["Namespace//shop"])
def test_every_pod_of_a_daemon_set_is_refused(lab):
    agent = daemon_set_without_status(lab)
    yield lambda: lab.event(agent, "FailedCreate", 'pods "agent-" is forbidden: violates PodSecurity "restricted"')
    lab.change(agent, desired=2, current=2, ready=2, updated=2)


@quiet("PodCreationFailing")
def test_daemon_set_is_refused_once_and_then_selects_no_node(lab):
    lab.event(daemon_set_without_status(lab), "FailedCreate", 'serviceaccount "agent" not found')


@pytest.mark.parametrize(
    ("refusal", "said"),
    [
        ("status unknown for quota: compute, resources: pods", "ResourceQuota compute refuses the request, because"),
        ("insufficient quota to match these scopes: [{PriorityClass}]", "needs a ResourceQuota for [{PriorityClass}]"),
        ("insufficient quota to consume: requests.storage", "needs a ResourceQuota for requests.storage"),
    ],
)
def test_each_wording_of_a_quotas_refusal_is_known(refusal, said):
    lab = Scenario()
    agent = daemon_set_without_status(lab)
    lab.wait(6 * MINUTE, 20, lambda: lab.event(agent, "FailedCreate", f"Error creating: {refusal}"))
    assert said in lab.finding("PodCreationFailing").reason


@pytest.mark.parametrize("reason", ["PodFailurePolicy", "FailedIndexes", "MaxFailedIndexesExceeded", "Suspended"])
def test_each_event_of_a_failed_job_is_known(reason):
    lab = Scenario(events_only=True)
    lab.event(Reference("Job", "import", "shop"), reason, "as the Job controller words it")
    lab.wait(MINUTE)
    assert names(lab.firing()) == ["JobFailed"] * (reason != "Suspended")


@fires("JobFailed", 0, gist="backoff limit")
def test_the_good_run_is_deleted_at_once(lab):
    failed = run_job(lab, "report-1", "Failed")
    yield
    lab.delete(run_job(lab, "report-2", "Complete"))
    lab.wait(3 * HOUR)
    lab.change(failed, labels={"looked-at": "again"})


@fires("JobFailed", 0, gist="backoff limit")
def test_only_the_cron_job_tells_of_the_good_run(lab):
    cron_job = lab.say(CronJob("report", "shop", "uid-cron", lab.now, suspended=True, last_succeeded=lab.now - HOUR))
    run_job(lab, "report-1", "Failed")
    yield
    lab.change(cron_job, last_succeeded=lab.now)


def run_hook(lab, name, outcome, release):
    conditions = (lab.condition(outcome, True),)
    hook = {"helm_hook": "pre-upgrade", "helm_release": release}
    return lab.say(Job(name, "shop", lab.uid(), lab.now, conditions=conditions, **hook))


@pytest.mark.parametrize("is_deleted_at_once", [False, True])
@pytest.mark.parametrize(
    ("releases", "later", "resolves"),
    [(("web", "web"), "schema", True), (("", ""), "migrate-8", True), (("web", "cart"), "migrate-8", False)],
)
def test_a_later_hook_of_the_same_release_ends_the_alert(releases, later, resolves, is_deleted_at_once):
    lab = Scenario()
    run_hook(lab, "migrate-7", "Failed", releases[0])
    lab.wait(10 * MINUTE)
    good = run_hook(lab, later, "Complete", releases[1])
    if is_deleted_at_once:
        lab.delete(good)
    lab.wait(3 * HOUR)
    assert names(lab.ever()) == ["JobFailed"]
    assert bool(lab.firing()) != resolves


def test_a_stalled_rollout_did_not_begin_before_the_rollout():
    lab = Scenario()
    deployment, _ = lab.deployment()
    lab.say(ReplicaSet("web-2", "shop", "uid-2", lab.now, owner=Reference("Deployment", "web"), revision=2))
    lab.wait(2 * MINUTE)
    lab.change(deployment, conditions=(lab.condition("Progressing", False, "ProgressDeadlineExceeded"),))
    lab.wait(1)
    assert lab.firing("RolloutStalled")[0].annotations["since"] == "2027-01-15T08:00:01Z"
