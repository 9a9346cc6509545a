"""The watcher against a real API server."""

import asyncio
import contextlib
import json
import subprocess
import sys
from email.utils import formatdate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from detector.observations.facts import Event, Heartbeat, Listed
from detector.readers.recordings import read_recording
from detector.watch import follower
from detector.watch.clock import Clock
from detector.watch.decoding import Decoder
from detector.watch.watcher import connect
from tests.scenario import settings_of
from tests.services.apiserver import manifest


class Stream(list):
    def names(self, kind):
        return [each.fact.name for each in self if each.fact.kind == kind]

    @property
    def heartbeat(self):
        return next(
            (each.fact for each in reversed(self) if isinstance(each.fact, Heartbeat)), Heartbeat(starting=True)
        )

    async def until(self, condition):
        async with asyncio.timeout(90):
            while not condition():
                await asyncio.sleep(0.05)


@contextlib.asynccontextmanager
async def watching(kubeconfig, **more):
    stream = Stream()

    async def keep(observations):
        stream.extend(observations)

    async with connect(
        settings_of(kubernetes={"kubeconfig": str(kubeconfig), "heartbeat": "200ms", **more}).kubernetes
    ) as watcher:
        running = asyncio.create_task(watcher.run(keep))
        try:
            await stream.until(lambda: not stream.heartbeat.starting)
            yield stream
        finally:
            running.cancel()
            await asyncio.wait([running])


async def test_it_lists_in_pages_then_watches_and_leaves_secrets_behind(apiserver, monkeypatch):
    monkeypatch.setattr(follower, "PAGE", 2)
    namespace = apiserver.create_namespace()
    pods = [apiserver.create_pod(namespace, f"paged-{number}") for number in range(5)]
    container = {"name": "a", "image": "a", "command": ["hush"], "env": [{"name": "KEY", "value": "hush"}]}
    apiserver.create(
        manifest("Pod", "private", namespace, {"annotations": {"a": "hush"}}, spec={"containers": [container]})
    )
    async with watching(apiserver.kubeconfig) as stream:
        assert {f"paged-{number}" for number in range(5)} <= set(stream.names("Pod"))
        apiserver.delete(pods[0])
        await stream.until(lambda: any(each.deleted for each in stream))
    assert stream[0].fact.starting
    assert stream.heartbeat.cluster_uid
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


async def test_openshifts_kinds_are_followed_once_they_appear(apiserver, monkeypatch):
    monkeypatch.setattr(follower, "REDISCOVER", 0.3)
    async with watching(apiserver.kubeconfig) as stream:
        assert "ClusterOperator" not in (*stream.heartbeat.sees, *stream.heartbeat.unseen)
        await asyncio.to_thread(apiserver.install_openshift)
        apiserver.set_operator("dns")
        await stream.until(lambda: "dns" in stream.names("ClusterOperator"))
        await asyncio.to_thread(apiserver.remove_openshift)
        await stream.until(lambda: "ClusterOperator" not in (*stream.heartbeat.sees, *stream.heartbeat.unseen))


async def test_a_forbidden_kind_is_reported_with_its_permission_and_the_rest_goes_on(apiserver):
    core = {"apiGroups": [""], "resources": ["*"], "verbs": ["get", "list", "watch"]}
    _, role, token = apiserver.create_account([core])
    async with watching(apiserver.write_kubeconfig({"token": token})) as stream:
        await stream.until(lambda: "Pod" in stream.heartbeat.sees)
        assert stream.heartbeat.unseen["Job"] == "forbidden: grant list and watch on jobs.batch"
        assert "ClusterOperator" not in stream.heartbeat.unseen
        apiserver.patch(role, rules=[{**core, "apiGroups": ["*"]}])
        await stream.until(lambda: not stream.heartbeat.unseen)


async def test_a_rotated_token_is_picked_up(apiserver, tmp_path, monkeypatch):
    monkeypatch.setattr(follower, "WATCH_SECONDS", 1)
    rules = [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch"]}]
    (old, _, token), (*_, fresh) = apiserver.create_account(rules), apiserver.create_account(rules)
    (file := tmp_path / "token").write_text(token + "\n")
    async with watching(apiserver.write_kubeconfig({"tokenFile": str(file)})) as stream:
        apiserver.delete(old)
        await stream.until(lambda: "HTTP 401" in str(stream.heartbeat.unseen))
        file.write_text(fresh + "\n")
        await stream.until(lambda: not stream.heartbeat.unseen)


async def test_everything_is_listed_again_from_time_to_time_as_a_new_run(apiserver):
    async with watching(apiserver.kubeconfig, relist="5s") as stream:
        await stream.until(lambda: stream[-1].run != stream[0].run)
    assert next(each.fact for each in stream if each.run != stream[0].run).starting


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


def notification(type, name, version, **more):
    metadata = {"name": name, "resourceVersion": version}
    return json.dumps({"type": type, "object": {"kind": "Pod", "metadata": metadata, **more}}).encode() + b"\n"


@given(st.lists(st.integers(0, 600), max_size=8))
def test_a_watch_may_be_cut_anywhere_and_end_in_an_error(cuts):
    gone = b'{"type":"ERROR","object":{"kind":"Status","code":410,"message":"too old"}}\n'
    data = notification("ADDED", "a", "1") + notification("DELETED", "b", "2", status={"conditions": 7})
    data += notification("BOOKMARK", "", "9") + gone
    decoder, changes = Decoder("Pod"), []
    for start, end in zip([0, *sorted(cuts)], [*sorted(cuts), None], strict=True):
        changes += decoder.notifications(data[start:end])
    assert [(fact.name, deleted) for fact, deleted in changes] == [("a", False), ("b", True)]
    assert (decoder.version, decoder.failure.status) == ("9", 410)


def test_time_is_the_api_servers_and_does_not_go_back():
    elapsed = 0.0
    clock = Clock(lambda: elapsed)
    clock.correct(formatdate(1e9, usegmt=True), asked=elapsed)
    assert 1e9 <= (first := clock.now()) <= 1e9 + 1
    elapsed += 1
    clock.correct(formatdate(1e9 - 20, usegmt=True), asked=elapsed)
    assert first < clock.now() < first + 0.01
    elapsed += 60
    assert clock.now() == pytest.approx(1e9 + 41, abs=1)


def test_the_generated_models_are_loaded_only_for_whoever_asks():
    program = """
import sys, detector.watch.watcher
assert "kubernetes_asyncio.client.models.v1_pod" not in sys.modules
from kubernetes_asyncio import client
assert client.V1Pod(kind="Pod").kind == "Pod" and client.CoreV1Api
"""
    subprocess.run([sys.executable, "-c", program], check=True)
