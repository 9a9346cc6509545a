"""Which later success ends a Job's alert, and how many failures of a CronJob begin one."""

from unittest import mock

import pytest

from detector.engine.rules.workloads import job_failed
from detector.observations.decoding import fact_of
from detector.observations.facts import CronJob, Job, Reference
from tests.engine.rules.served import see_every_kind
from tests.scenario import DAY, LONG_AGO, MINUTE, Scenario, names

HOOK = {"annotations": {"deployer.example.com/hook": "PreSync"}}


def run(lab, name, outcome, started=None, **metadata):
    job = fact_of("Job", {"metadata": {"name": name, "namespace": "shop", "uid": lab.uid(), **metadata}})
    return lab.change(job, created=started or lab.now, conditions=(lab.condition(outcome, True),))


@pytest.mark.parametrize(
    ("failed", "later", "metadata", "is_the_same_work"),
    [
        ("migrate-1a2b3c4-presync-1794304860", "migrate-abcdefa-presync-1794305200", HOOK, True),
        ("migrate-1.2.3-presync-1794304860", "migrate-1.2.4-presync-1794305200", HOOK, True),
        ("migrate-1a2b3c4-presync-1794304860", "smoke-1a2b3c4-postsync-1794305200", HOOK, False),
        ("migrate-x7k2p", "migrate-bq9zd", {"generateName": "migrate-"}, True),
        ("migrate-1a2b3c4d", "migrate-5d6e7f80", {}, True),
        ("export-2026-11-10-0900", "export-2026-11-10-0930", {}, True),
        ("shard-1", "shard-2", {}, False),
        ("backup-pgsql", "backup-mssql", {}, False),
        ("1a2b3c4d", "5d6e7f80", {}, False),
    ],
)
def test_a_later_success_of_the_same_work_ends_the_alert(failed, later, metadata, is_the_same_work):
    lab = Scenario()
    run(lab, failed, "Failed", **metadata)
    lab.wait(5 * MINUTE)
    good = run(lab, later, "Complete", **metadata)
    if metadata is HOOK:
        lab.delete(good)
    lab.wait(5 * MINUTE)
    assert names(lab.ever()) == ["JobFailed"]
    assert bool(lab.firing()) != is_the_same_work


def test_a_job_that_ran_beside_the_failed_one_ends_nothing():
    lab = Scenario()
    run(lab, "part-x7k2p", "Failed", lab.now - 2 * MINUTE, generateName="part-")
    run(lab, "part-bq9zd", "Complete", lab.now - MINUTE, generateName="part-")
    lab.wait(5 * MINUTE)
    assert names(lab.firing()) == ["JobFailed"]


def test_a_failed_job_is_not_looked_at_again_for_the_jobs_of_other_work():
    lab = Scenario()
    run(lab, "migrate-1a2b3c4d", "Failed")
    lab.wait(MINUTE)
    with mock.patch.object(job_failed, "_has_succeeded_since", wraps=job_failed._has_succeeded_since) as looking:
        run(lab, "backup", "Complete")
        lab.wait(5)
        assert not looking.called
        run(lab, "migrate-5d6e7f80", "Complete")
        lab.wait(5)
        assert looking.called


def nightly(lab, annotation=None):
    """Returns a function that ends a run of a CronJob, and says whether JobFailed fires. Only the last Job is kept."""
    see_every_kind(lab)
    annotations = annotation and {"event-detector/failures-in-a-row": annotation}
    lab.say(CronJob("report", "shop", "uid", LONG_AGO, annotations=annotations, suspended=True))
    kept = []

    def fires_after(outcome):
        fields = {"owner": Reference("CronJob", "report"), "conditions": (lab.condition(outcome, True),)}
        kept.append(lab.say(Job(f"report-{lab.uid()}", "shop", lab.uid(), lab.now, **fields)))
        if len(kept) > 1:
            lab.delete(kept.pop(0))
        lab.wait(DAY / 8)  # longer than any event is remembered
        return bool(lab.firing("JobFailed"))

    return fires_after


THREE = {"overrides": [{"kinds": ["CronJob"], "names": ["report"], "rules": {"JobFailed": {"count": 3}}}]}


@pytest.mark.parametrize(
    ("annotation", "config"), [("3", {}), (None, THREE), ("3", {"rules": {"JobFailed": {"count": 9}}})]
)
def test_a_team_hears_only_of_three_failures_in_a_row(annotation, config):
    lab = Scenario(**config)
    fires_after = nightly(lab, annotation)
    outcomes = ["Failed", "Failed", "Complete", "Failed", "Failed", "Failed", "Failed"]
    assert [fires_after(outcome) for outcome in outcomes] == [False] * 5 + [True] * 2
    assert lab.finding("JobFailed").reason == "4 runs in a row failed"
    assert not fires_after("Complete")
    assert len(lab.ever()) == 1


@pytest.mark.parametrize("annotation", [None, "three", "0", "101"])
def test_one_failure_is_enough_by_default_and_after_a_mistake(annotation):
    lab = Scenario()
    assert nightly(lab, annotation)("Failed")
    (alert,) = lab.firing()
    assert ("is not a whole number" in alert.annotations["description"]) == bool(annotation)


def test_a_job_without_a_cron_job_has_no_next_run_to_wait_for():
    lab = Scenario(rules={"JobFailed": {"count": 3}})
    run(lab, "once", "Failed")
    lab.wait(MINUTE)
    assert names(lab.firing()) == ["JobFailed"]
