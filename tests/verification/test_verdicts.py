"""A bad release fails soon, with its reason. Its harmless twin, which only looks bad for a while, passes."""

import pytest
from msgspec.structs import replace

from detector.config.selectors import Selector
from detector.errors import DetectorError
from detector.observations.facts import (
    Condition,
    Container,
    ControllerRevision,
    DaemonSet,
    Job,
    PersistentVolumeClaim,
    Probe,
    Reference,
    StatefulSet,
)
from tests.scenario import LONG_AGO, MINUTE
from tests.verification.release import Release, waiting

REFUSED = "Readiness probe failed: dial tcp 10.0.0.7:8080: connect: connection refused"


def unschedulable(release, why="0/2 nodes are available: 2 Insufficient cpu.", **fields):
    condition = Condition("PodScheduled", "False", release.now, "Unschedulable", why)
    return release.new_pod(node="", phase="Pending", ready=False, containers=(), unscheduled=condition, **fields)


def assert_fails(release, reason, within, **repeating):
    standing, seconds = release.watch(within, **repeating)
    assert (standing.state, standing.reason) == ("failed", reason), standing
    return standing, seconds


def assert_passes(release, pod):
    release.mend(pod)
    release.complete()
    standing, seconds = release.watch(2 * MINUTE)
    assert (standing.state, standing.reason) == ("ready", ""), standing
    return seconds


def test_a_good_release_passes_once_the_old_pod_has_gone_and_the_new_has_stayed_ready():
    release = Release()
    pod = release.new_pod()
    assert release.watch(MINUTE)[0].progress == "1 old pod still to stop"
    assert 10 <= assert_passes(release, pod) <= 12


def test_the_status_of_the_previous_revision_is_not_taken_for_success():
    release = Release()
    release.new_pod()
    release.complete()
    release.change(release.web, generation=3)
    assert release.watch(MINUTE)[0].state == "waiting"


def test_a_bad_image_fails_even_if_nobody_is_to_be_paged_for_it():
    release = Release()
    release.change(release.web, annotations={"event-detector/ignore": "true"})
    release.verify(config={"ignore": [{"namespaces": ["shop"]}], "rules": {"ImagePullFailing": {"after": "1h"}}})
    release.new_pod(phase="Pending", **waiting("ErrImagePull", "app:2: not found"))
    standing, _ = assert_fails(release, "ImagePullFailing", within=30)
    assert "app:2" in standing.summary
    assert "app:1 → app:2" in standing.change
    assert standing.undo == "kubectl -n shop rollout undo deployment/web --to-revision=1"


def test_a_return_to_an_old_revision_that_fails_has_a_way_back_too():
    release = Release()
    release.stream = [each for each in release.stream if each.fact is not release.new_set]
    release.change(release.new_set, created=LONG_AGO)
    release.new_pod(**release.crashed(restarts=2))
    assert "rollout undo" in assert_fails(release, "PodCrashLooping", within=3)[0].undo


def test_a_pull_that_works_at_the_second_try_passes():
    release = Release()
    pod = release.new_pod(phase="Pending", **waiting("ErrImagePull", "503 Service Unavailable"))
    assert release.watch(14)[0].state == "waiting"
    assert_passes(release, pod)


def test_one_crash_is_waited_out_and_three_are_not():
    release = Release()
    pod = release.new_pod(**release.crashed(restarts=1))
    assert release.watch(10)[0].state == "waiting"
    release.change(pod, **release.crashed(restarts=2))
    standing, _ = assert_fails(release, "PodCrashLooping", within=3)
    assert "logs" in standing.next_step


def test_the_fix_of_a_broken_release_is_not_failed_for_the_pods_that_it_replaces():
    release = Release()
    release.change(release.old_pod, created=release.now - MINUTE, **release.crashed(restarts=5))
    pod = release.new_pod(phase="Pending", **waiting("ContainerCreating"))
    assert release.watch(MINUTE)[0].state == "waiting"
    assert_passes(release, pod)


def test_a_crash_that_was_over_before_the_verification_does_not_fail_it():
    release = Release()
    pod = release.new_pod(**release.crashed(restarts=3))
    release.wait(20)
    release.change(
        pod,
        ready=True,
        containers=(replace(pod.containers[0], state="running", reason="", ready=True, started=release.now),),
    )
    release.complete()
    release.wait(20)
    assert release.watch(MINUTE)[0].state == "ready"


def test_a_restart_begins_the_wait_anew():
    release = Release()
    pod = release.new_pod()
    release.complete()
    release.watch(8)
    release.change(pod, containers=(replace(pod.containers[0], restarts=1),))
    assert release.watch(MINUTE)[1] >= 10


@pytest.mark.parametrize(
    ("probe", "old_start", "request_", "allowed"),
    [
        (Probe("readiness", "http", 8080, period=2), 2, {}, 26),
        (Probe("readiness", "http", 8080, initial_delay=60), 2, {}, 110),
        (Probe("readiness", "http", 8080, period=2), 45, {}, 90),
        (Probe("readiness", "http", 8080, period=2), 2, {"startup": 200}, 200),
    ],
)
def test_a_readiness_probe_may_fail_for_as_long_as_a_start_can_fairly_take(probe, old_start, request_, allowed):
    release = Release([probe], old_start)
    release.verify(**request_)
    pod = release.unready_pod()

    def fail():
        release.event(pod, "Unhealthy", REFUSED, container="main")

    _, seconds = assert_fails(release, "ProbeFailing", within=5 * MINUTE, every=2, do=fail)
    assert allowed <= seconds <= allowed + 2


def test_a_pod_that_is_ready_does_not_pass_before_its_liveness_probe_has_spoken():
    release = Release([Probe("liveness", "http", 9090, initial_delay=15)])
    pod = release.new_pod()
    release.complete()
    assert release.watch(15)[0].state == "waiting"

    def fail():
        release.event(pod, "Unhealthy", "Liveness probe failed: connection refused", container="main")

    assert release.watch(21, every=10, do=fail)[0].state == "waiting"
    release.event(pod, "Killing", "Container main failed liveness probe, will be restarted", False, "main")
    standing, _ = release.watch(30)
    assert standing.state == "failed"
    assert "iveness" in standing.summary


def test_an_unschedulable_pod_fails():
    release = Release()
    unschedulable(release)
    assert "Insufficient cpu" in assert_fails(release, "PodUnschedulable", within=30)[0].summary


def test_a_pod_may_wait_for_an_autoscaler_for_a_disk_or_for_the_pod_that_it_replaces():
    for excuse in "autoscaler", "disk", "old pod":
        release = Release()
        fields = {
            "disk": {
                "claims": ("data",),
                "why": "0/2 nodes are available: pod has unbound immediate PersistentVolumeClaims.",
            },
        }
        pod = unschedulable(release, **fields.get(excuse, {}))
        if excuse == "autoscaler":
            release.event(pod, "TriggeredScaleUp", "pod triggered scale-up: [{workers 2->3}]", warning=False)
        elif excuse == "disk":
            release.say(PersistentVolumeClaim("data", "shop", created=release.now, phase="Pending"))
        else:
            release.terminate(release.old_pod, grace=120)
        assert release.watch(100)[0].state == "waiting", excuse
        assert_passes(release, pod)


def test_a_full_quota_fails():
    release = Release()
    refusal = release.condition("ReplicaFailure", True, "FailedCreate", "exceeded quota: compute, requested: pods=1")
    release.change(release.new_set, conditions=(refusal,))
    assert "compute" in assert_fails(release, "PodCreationFailing", within=30)[0].summary


def test_a_paused_or_deleted_deployment_fails_at_once():
    release = Release()
    release.change(release.web, paused=True, updated=0)
    assert_fails(release, "Paused", within=1)
    release.delete(release.web)
    assert_fails(release, "Deleted", within=1)


@pytest.mark.parametrize(("kind", "label"), [(StatefulSet, "db-{}"), (DaemonSet, "{}")])
def test_a_statefulset_or_a_daemonset_is_judged_by_the_pods_of_its_latest_revision(kind, label):
    release = Release()
    owner = Reference(kind.kind, "db")
    counts = {"desired": 2, "current": 2, "ready": 0, "updated": 1, "generation": 2, "observed_generation": 2}
    release.say(kind("db", "shop", "uid-db", LONG_AGO, **counts))
    for revision, hash in enumerate(("6b5f", "7c6d"), 1):
        release.say(ControllerRevision(f"db-{hash}", "shop", created=LONG_AGO, owner=owner, revision=revision))
    release.pod("db-0", owner=owner, labels={"controller-revision-hash": label.format("6b5f")}, **release.crashed(5))
    new = release.pod("db-1", owner=owner, labels={"controller-revision-hash": label.format("7c6d")})
    release.verify([(kind.kind, "db")])
    assert release.watch(15)[0].progress.startswith("1 of 2 pods updated, 1 of them ready")
    release.change(new, **release.crashed(2))
    assert "db-1" in assert_fails(release, "PodCrashLooping", within=3)[0].summary


@pytest.mark.parametrize(("end", "state"), [("Complete", "ready"), ("Failed", "failed")])
def test_a_job_may_retry_and_is_judged_by_how_it_ends(end, state):
    release = Release()
    job = release.say(Job("migrate", "shop", "uid-job", release.now, current=1))
    release.pod("migrate-a", owner=Reference("Job", "migrate"), **release.crashed(3))
    release.verify([("Job", "migrate")])
    assert release.watch(30)[0].state == "waiting"
    release.change(job, current=0, conditions=(release.condition(end, True),))
    assert release.watch(2)[0].state == state


def test_a_selector_takes_the_workloads_but_not_the_runs_of_a_cronjob():
    release = Release()
    release.deployment("other")
    release.say(Job("nightly-1", "shop", labels={"app": "web"}, owner=Reference("CronJob", "nightly")))
    release.verify((), selector=Selector.parse("app=web"))
    assert [standing.subject.name for standing in release.standings()] == ["web"]
    release.verify((), selector=Selector.parse("app=none"))
    with pytest.raises(DetectorError, match="no workload in namespace shop"):
        release.standings()


def test_nothing_passes_while_the_pods_are_out_of_sight():
    release = Release()
    release.new_pod(containers=(Container("main", "app:2", "running", True, 0, release.now),))
    release.complete()
    release.watch(5)
    release.unseen = {"Pod": "connection reset"}
    assert release.watch(MINUTE)[0].progress == "cannot see Pod: connection reset"
    release.unseen = {}
    assert release.watch(MINUTE)[1] >= 10
