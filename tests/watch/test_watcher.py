"""The watcher against a real API server."""

import asyncio
import itertools
import json
import subprocess
import sys

import pytest

from detector.observations import kinds
from detector.observations.facts import APIServerHealth, Event, Heartbeat, Listed
from detector.observations.kinds import KINDS
from detector.readers.recordings import read_recording
from detector.watch import metrics
from tests.services.apiserver import manifest
from tests.watch.meddler import meddling
from tests.watch.streams import HURRIED, READ, snapshot, watching

pytestmark = pytest.mark.services


async def test_it_lists_in_pages_then_watches_and_leaves_secrets_behind(apiserver):
    tuning = HURRIED._replace(page=2)
    namespace = apiserver.create_namespace()
    pods = [apiserver.create_pod(namespace, f"paged-{number}") for number in range(5)]
    container = {"name": "a", "image": "a", "command": ["hush"], "env": [{"name": "KEY", "value": "hush"}]}
    apiserver.create(
        manifest("Pod", "private", namespace, {"annotations": {"a": "hush"}}, spec={"containers": [container]})
    )
    async with watching(apiserver.kubeconfig, tuning=tuning) as stream:
        assert {f"paged-{number}" for number in range(5)} <= set(stream.names("Pod"))
        apiserver.delete(pods[0])
        await stream.until(lambda: any(each.deleted for each in stream))
    assert stream[0].fact.starting
    assert stream.heartbeat.cluster_uid
    assert stream.heartbeat.context == "test"
    assert {each.fact.of for each in stream if isinstance(each.fact, Listed)} >= set(stream.heartbeat.sees)
    assert [each.time for each in stream] == sorted(each.time for each in stream)
    assert "private" in stream.names("Pod")
    assert "hush" not in repr(stream)


async def test_namespaces_can_be_included_and_excluded(apiserver):
    for name in ("team-a", "team-b", "other"):
        apiserver.create_event(apiserver.create_pod(apiserver.create_namespace(name), f"in-{name}"), "Odd")
    apiserver.create_event(apiserver.create(manifest("Node", "node-z")), "Rebooted")
    async with watching(apiserver.kubeconfig, namespaces={"include": ["team-*"], "exclude": ["*-b"]}) as stream:
        assert (stream.names("Pod"), stream.names("Namespace")) == (["in-team-a"], ["team-a"])
        assert {each.fact.about.name for each in stream if isinstance(each.fact, Event)} == {"in-team-a", "node-z"}


async def test_openshifts_kinds_are_followed_once_they_appear(apiserver):
    async with watching(apiserver.kubeconfig) as stream:
        assert "ClusterOperator" not in (*stream.heartbeat.sees, *stream.heartbeat.unseen)
        await asyncio.to_thread(apiserver.install_openshift)
        apiserver.set_operator("dns")
        await stream.until(lambda: "dns" in stream.names("ClusterOperator"))
        await asyncio.to_thread(apiserver.remove_openshift)
        await stream.until(lambda: "ClusterOperator" not in (*stream.heartbeat.sees, *stream.heartbeat.unseen))


async def test_an_outage_does_not_put_a_kind_that_is_not_served_unwatched_kinds(apiserver):
    tuning = HURRIED._replace(unserved_retry=0.3)
    async with meddling(apiserver) as meddler, watching(meddler.kubeconfig, tuning=tuning) as stream:
        meddler.throttles, known = "/apis/machineconfiguration.openshift.io/v1", len(stream)
        meddler.requests.clear()
        await stream.until(lambda: meddler.requests.count(meddler.throttles) >= 3)
    assert not any("MachineConfigPool" in each.fact.unseen for each in stream[known:] if each.fact.kind == "Heartbeat")


async def test_a_forbidden_kind_is_reported_with_its_permission_and_the_rest_goes_on(apiserver):
    core = {"apiGroups": [""], "resources": ["*"], "verbs": ["get", "list", "watch"]}
    _, role, token = apiserver.create_account([core])
    async with watching(apiserver.write_kubeconfig({"token": token})) as stream:
        await stream.until(lambda: "Pod" in stream.heartbeat.sees)
        assert stream.heartbeat.unseen["Job"] == "forbidden: grant list and watch on jobs.batch"
        assert "ClusterOperator" not in stream.heartbeat.unseen
        apiserver.patch(role, rules=[{**core, "apiGroups": ["*"]}])
        await stream.until(lambda: not stream.heartbeat.unseen)


async def test_a_rotated_token_is_picked_up(apiserver, tmp_path):
    tuning = HURRIED._replace(shortest_watch=1)
    rules = [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch"]}]
    (old, _, token), (*_, fresh) = apiserver.create_account(rules), apiserver.create_account(rules)
    (file := tmp_path / "token").write_text(token + "\n")
    async with watching(apiserver.write_kubeconfig({"tokenFile": str(file)}), tuning=tuning) as stream:
        apiserver.delete(old)
        await stream.until(lambda: "HTTP 401" in str(stream.heartbeat.unseen))
        file.write_text(fresh + "\n")
        await stream.until(lambda: not stream.heartbeat.unseen)


async def test_the_first_releases_role_is_told_what_it_lacks_and_that_pages_no_one(apiserver):
    rules = [{"apiGroups": [kind.group], "resources": [kind.plural], **READ} for kind in kinds.KINDS if kind.required]
    _, role, token = apiserver.create_account(rules)
    async with watching(apiserver.write_kubeconfig({"token": token})) as stream:
        await stream.until(lambda: "forbidden" in stream.heartbeat.unseen_optional["Service"])
        assert stream.heartbeat.unseen == {}
        assert stream.heartbeat.unseen_optional["CronJob"] == "forbidden: grant list and watch on cronjobs.batch"
        assert not {"Route", "Secret"} & {*stream.heartbeat.sees, *stream.heartbeat.unseen_optional}
        assert {sample.value for sample in metrics.WATCHED.collect()[0].samples} == {1}
        assert {sample.value for sample in metrics.OPTIONAL_WATCHED.collect()[0].samples} == {0}
        apiserver.patch(role, rules=[{"apiGroups": ["*"], "resources": ["*"], **READ}])
        await stream.until(lambda: not stream.heartbeat.unseen_optional)
    assert "CronJob" in stream.heartbeat.sees


async def test_a_role_in_each_chosen_namespace_is_enough(apiserver):
    ours, theirs = apiserver.create_namespace(), apiserver.create_namespace()
    apiserver.install("tenants.example.com/v1", "Widget")
    apiserver.create(
        {"apiVersion": "tenants.example.com/v1", "kind": "Widget", "metadata": {"name": "w", "namespace": ours}}
    )
    apiserver.create_event(apiserver.create_pod(ours, "ours"), "Odd")
    apiserver.create_pod(theirs, "theirs")
    *_, token = apiserver.create_account([{"apiGroups": ["*"], "resources": ["*"], **READ}], ours)
    kubeconfig = apiserver.write_kubeconfig({"token": token})
    async with watching(kubeconfig, namespaces={"only": [ours]}) as stream:
        apiserver.create_pod(ours, "later")
        await stream.until(lambda: "later" in stream.names("Pod"))
    for seen in (stream, await snapshot(kubeconfig, namespaces={"only": [ours]})):
        heartbeat = seen.heartbeat
        assert (heartbeat.unseen, heartbeat.unseen_optional, heartbeat.namespaces) == ({}, {}, (ours,))
        assert {"Pod", "Event", "Service", "Widget.tenants.example.com"} <= set(heartbeat.sees)
        assert not set(heartbeat.sees) & kinds.CLUSTER_SCOPED
        assert set(seen.names("Pod")) == {"ours", "later"}
        assert {marker.namespace for marker in seen.facts(Listed)} == {ours}
        assert (heartbeat.covers(ours), heartbeat.covers(theirs)) == (True, False)

    both = await snapshot(kubeconfig, namespaces={"only": [ours, theirs]})
    assert both.heartbeat.unseen["Pod"] == f"forbidden: grant list and watch on pods in namespace {theirs}"


async def test_a_snapshot_outlasts_a_passing_refusal_and_reports_one_that_lasts(apiserver):
    apiserver.create_pod(apiserver.create_namespace(), "worth-the-wait")
    async with meddling(apiserver) as meddler:
        meddler.throttles = "/api/v1/pods"
        refused = await snapshot(meddler.kubeconfig, HURRIED._replace(snapshot_retries=1))
        assert refused.heartbeat.unseen["Pod"].startswith("HTTP 429")

        meddler.requests.clear()
        taking = asyncio.create_task(snapshot(meddler.kubeconfig, HURRIED._replace(snapshot_retries=60)))
        await refused.until(lambda: meddler.requests.count(meddler.throttles) >= 2 or taking.done())
        meddler.throttles = ""
        stream = await taking
    assert stream.heartbeat.unseen == {}
    assert "worth-the-wait" in stream.names("Pod")


async def test_a_routine_list_is_a_new_run_that_keeps_everything_watched(apiserver):
    namespace = apiserver.create_namespace()
    changing, leaving = apiserver.create_pod(namespace, "changing"), apiserver.create_pod(namespace, "leaving")
    apiserver.create_pod(namespace, "still")
    async with meddling(apiserver) as meddler, watching(meddler.kubeconfig, relist="5s") as stream:
        first_run, held = stream[0].run, meddler.hold_lists_of("pods")
        await stream.until(lambda: meddler.holding)
        # The list's answer is now older than these, which must get through at once and must not be undone by it.
        apiserver.set_status(changing, phase="Failed")
        apiserver.delete(leaving)
        await stream.until(lambda: any(each.deleted and each.fact.name == "leaving" for each in stream))
        await stream.until(lambda: isinstance(stream[-1].fact, Heartbeat))
        assert stream.heartbeat.relisting
        held.set()
        await stream.until(lambda: not stream.heartbeat.relisting)
    second = type(stream)(each for each in stream if each.run != first_run)
    assert (second[0].fact.relisting, second[0].fact.mid_list) == (True, False)
    assert all(not beat.starting and not beat.unseen and "Pod" in beat.sees for beat in second.facts(Heartbeat))
    pods = [(each.fact.name, each.fact.phase, each.deleted) for each in second if each.fact.kind == "Pod"]
    assert [pod for pod in pods if pod[0] == "changing"] == [("changing", "Failed", False)]
    assert [pod for pod in pods if pod[0] == "leaving"][-1][2]
    assert ("still", "Running", False) in pods
    assert {marker.of for marker in second.facts(Listed)} >= set(second.heartbeat.sees)
    marker = next(marker for marker in second.facts(Listed) if marker.of == "Pod")
    assert all(each.time >= marker.started for each in second if each.fact.kind == "Pod")
    assert second.facts(APIServerHealth)


async def test_changes_pass_a_page_that_is_being_decoded_which_stays_whole_and_does_not_undo_them(apiserver):
    namespace = apiserver.create_namespace()
    *still, changing, leaving = (apiserver.create_pod(namespace, f"web-{number}") for number in range(8))
    tuning = HURRIED._replace(list_turn=0, routine_list_rate=5)
    async with watching(apiserver.kubeconfig, tuning=tuning, relist="5s", namespaces={"only": [namespace]}) as stream:
        await stream.until(lambda: stream.names("Pod").count("web-0") == 2)
        apiserver.set_status(changing, phase="Failed")
        apiserver.delete(leaving)
        await stream.until(lambda: any(each.deleted for each in stream) and not stream.heartbeat.relisting)
    last = {each.fact.name: each for each in stream if each.fact.kind == "Pod" and each.run != stream[0].run}
    assert len(last) == len(still) + 2
    assert (last["web-6"].fact.phase, last["web-7"].deleted) == ("Failed", True)


async def test_a_watch_that_has_run_its_time_is_renewed_though_lists_take_every_request(apiserver, monkeypatch):
    namespace, tuning = apiserver.create_namespace(), HURRIED._replace(shortest_watch=1)
    async with meddling(apiserver) as meddler, watching(meddler.kubeconfig, tuning=tuning) as stream:
        await stream.until(lambda: meddler.requests.count("/api/v1/pods") >= 2)  # its list and its watch
        monkeypatch.setattr("asyncio_throttle.Throttler.acquire", lambda _: asyncio.Event().wait())
        await stream.until(lambda: meddler.requests.count("/api/v1/pods") >= 5)
        apiserver.create_pod(namespace, "later")
        await stream.until(lambda: stream.named("Pod", "later"))


async def test_a_routine_list_takes_the_kinds_in_turn_and_passes_a_slow_one(apiserver):
    async with meddling(apiserver) as meddler, watching(meddler.kubeconfig, relist="5s") as stream:
        first, *_, last = (kind for kind in KINDS if kind.required and kind.always_served and kind.name != "Event")
        first_run, held = stream[0].run, meddler.hold_lists_of(first.plural)
        meddler.requests.clear()
        await stream.until(lambda: meddler.holding)
        assert last.path not in meddler.requests
        await stream.until(lambda: any(each.run != first_run and is_marker_of(last, each.fact) for each in stream))
        assert stream.heartbeat.relisting
        held.set()


def is_marker_of(kind, fact):
    return isinstance(fact, Listed) and fact.of == kind.name


async def test_a_routine_list_that_fails_is_tried_again_and_is_not_called_done(apiserver):
    async with meddling(apiserver) as meddler, watching(meddler.kubeconfig, relist="5s") as stream:
        await stream.until(lambda: meddler.requests.count("/apis/batch/v1/jobs") == 2)  # its list and its watch
        meddler.throttles = "/apis/batch/v1/jobs"
        await stream.until(lambda: meddler.requests.count(meddler.throttles) >= 5)
        assert (stream.heartbeat.relisting, "Job" in stream.heartbeat.sees) == (True, True)
        assert stream.heartbeat.mid_list
        meddler.throttles = ""
        await stream.until(lambda: not stream.heartbeat.relisting)
    assert sum(marker.of == "Job" for marker in stream.facts(Listed)) == 2


async def test_a_slow_kind_that_is_not_required_does_not_hold_up_the_start(apiserver):
    tuning = HURRIED._replace(optional_timeout=0.5)
    async with meddling(apiserver) as meddler:
        held = meddler.hold_lists_of("services")
        async with watching(meddler.kubeconfig, tuning=tuning) as stream:
            assert stream.heartbeat.unseen == {}
            assert stream.heartbeat.unseen_optional["Service"] == "it is being listed"
            held.set()
            await stream.until(lambda: "Service" in stream.heartbeat.sees)


async def test_a_step_of_the_clock_is_announced_before_any_record_has_the_new_time(apiserver):
    namespace = apiserver.create_namespace()
    async with meddling(apiserver) as meddler, watching(meddler.kubeconfig) as stream:
        for number, skew in enumerate((-120, 86400, 0), 1):
            meddler.skew = skew
            apiserver.create_pod(namespace, f"during-{number}")
            await stream.until(lambda n=number: sum(bool(beat.clock_step) for beat in stream.facts(Heartbeat)) == n)
    steps = [beat.clock_step for beat in stream.facts(Heartbeat) if beat.clock_step]
    assert steps == pytest.approx([-120, 86520, -86400], abs=3)
    for before, after in itertools.pairwise(stream):
        assert 0 <= after.time - before.time - getattr(after.fact, "clock_step", 0) < 60


async def test_what_changes_no_fact_is_not_sent(apiserver):
    namespace = apiserver.create_namespace()
    async with watching(apiserver.kubeconfig) as stream:
        # A pod with no owner would carry the second of its last write, which an annotation may change.
        owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web", "uid": "web", "controller": True}
        pod = apiserver.create_pod(namespace, "annotated", ownerReferences=[owner])
        event = apiserver.create_event(pod, "Odd")
        for number in range(5):
            apiserver.patch(pod, metadata={"annotations": {"count": str(number)}})
        apiserver.delete(event)
        apiserver.create_event(pod, "Last")
        apiserver.set_status(pod, phase="Failed")
        await stream.until(lambda: any(each.reason == "Last" for each in stream.facts(Event)))
        await stream.until(lambda: stream.named("Pod", "annotated")[-1].phase == "Failed")
    assert [each.phase for each in stream.named("Pod", "annotated")] == ["Pending", "Running", "Failed"]
    assert not [each for each in stream if each.deleted]


async def test_a_failing_readyz_is_reported_with_its_check(apiserver):
    async with watching(apiserver.kubeconfig) as stream:
        await stream.until(lambda: stream.facts(APIServerHealth))
        assert stream.facts(APIServerHealth)[-1].ready
        with apiserver.etcd_frozen():
            await stream.until(lambda: stream.facts(APIServerHealth)[-1].ready is False)
        assert any(check.startswith("etcd") for check in stream.facts(APIServerHealth)[-1].failing_checks)
        await stream.until(lambda: stream.facts(APIServerHealth)[-1].ready)


async def test_a_server_that_throttles_or_is_far_slower_than_usual_is_reported(apiserver):
    tuning = HURRIED._replace(slow_latency=0.3, slow_factor=1, shortest_watch=1)
    async with (
        meddling(apiserver) as meddler,
        watching(meddler.kubeconfig, requestsPerSecond=1000, tuning=tuning) as stream,
    ):
        await stream.until(lambda: meddler.requests.count("/readyz") > 6)
        assert not any(health.throttled for health in stream.facts(APIServerHealth))
        meddler.delay = 0.6
        await stream.until(lambda: stream.facts(APIServerHealth)[-1].slow)
        assert stream.facts(APIServerHealth)[-1].latency >= 0.6
        meddler.delay, meddler.throttles = 0, "/api/v1/pods"
        await stream.until(lambda: stream.facts(APIServerHealth)[-1].throttled)
        await stream.until(lambda: not stream.facts(APIServerHealth)[-1].slow)


def test_record_and_analyze_live(apiserver, start_detector, tmp_path):
    failed = {"conditions": [{"type": "Ready", "status": "Unknown", "lastTransitionTime": "2020-01-01T00:00:00Z"}]}
    apiserver.create(manifest("Node", "node-dead", status=failed))
    file, flags = tmp_path / "cluster.jsonl.gz", ("--kubeconfig", apiserver.kubeconfig)
    assert start_detector("record", file, "--duration", "6s", *flags).wait() == 0
    assert any(getattr(each.fact, "name", "") == "node-dead" for each in read_recording(file))
    for source in ([file], ["--live", *flags]):
        analysis = start_detector("analyze", *source, "--output", "json")
        assert analysis.wait() == 0, analysis.stderr
        report = json.loads(analysis.stdout)
        assert "node-dead" in [alert["labels"]["name"] for alert in report["alerts"] + report["pending"]]

    again = start_detector("record", file, *flags)
    assert (again.wait(), "exists already" in again.stderr) == (2, True)


def test_the_generated_models_are_loaded_only_for_whoever_asks():
    program = """
import sys, detector.watch.watcher
assert "kubernetes_asyncio.client.models.v1_pod" not in sys.modules
from kubernetes_asyncio import client
assert client.V1Pod(kind="Pod").kind == "Pod" and client.CoreV1Api
"""
    subprocess.run([sys.executable, "-c", program], check=True)
