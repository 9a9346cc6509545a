"""What the watcher sends of a real API server's objects, with the chart's own role."""

import asyncio
import re
import secrets
import uuid

import pytest

from detector.observations import digests, kinds, wire
from detector.observations.facts import CustomResource, Listed, LogTail
from detector.watch.digest_secret import lasting_secret
from tests.observations import samples
from tests.services.apiserver import manifest, timestamp
from tests.watch.kubelet import serving_logs
from tests.watch.meddler import meddling
from tests.watch.streams import HURRIED, installed, snapshot, watching

pytestmark = pytest.mark.services

SWITCHES = "argoCD argoRollouts certManager cloudNativePG externalSecrets flux gatewayAPI kubeVirt olm"
EVERYTHING = {
    "read": dict.fromkeys(("routes", "secretMetadata", "podLogs", "terminationMessages"), True),
    "customResources": dict.fromkeys((*SWITCHES.split(), "openshiftMachines", "strimzi"), True),
}


@pytest.fixture(scope="module")
def cluster(apiserver):
    apiserver.create_namespace("shop")
    apiserver.install("route.openshift.io/v1", "Route")
    for resource in samples.custom_resources():
        apiserver.install(resource["apiVersion"], resource["kind"])
    for resource in (*samples.built_in(), *samples.custom_resources()):
        apiserver.create(resource)
    apiserver.create(manifest("Secret", "tokens", "shop", stringData={"token": samples.SECRET}))
    apiserver.create(manifest("Lease", "node-a", "kube-node-lease", spec={}))
    return apiserver


def custom_kinds(stream):
    return {kinds.kind_part(fact) for fact in stream.facts(CustomResource)}


async def test_with_everything_switched_on_every_kind_is_sent_and_no_secret(cluster):
    kubeconfig, settings = installed(cluster, **EVERYTHING)
    async with watching(kubeconfig, **settings) as stream:
        edit = {"spec": {"template": {"metadata": {"annotations": {"again": samples.SECRET}}}}}
        cluster.patch(manifest("Deployment", "web", "shop"), **edit)
        cluster.patch(manifest("ConfigMap", "settings", "shop"), data={"again": samples.SECRET})
        await stream.until(lambda: len(stream.named("Deployment", "web")) == 2)
    assert (stream.heartbeat.unseen, stream.heartbeat.unseen_optional) == ({}, {})
    for resource in samples.built_in():
        assert resource["metadata"]["name"] in stream.names(resource["kind"])
    groups = ((each["kind"], each["apiVersion"].partition("/")[0]) for each in samples.custom_resources())
    assert custom_kinds(stream) == {kinds.qualified(*group) for group in groups}
    assert set(stream.names("Lease")) == {"kube-scheduler"}

    records = b"\n".join(map(wire.encode, stream))
    assert b'"host":"db.shop.svc","port":5432' in records
    assert samples.SECRET.encode() not in records

    markers = stream.facts(Listed)
    assert {marker.of for marker in markers} >= set(stream.heartbeat.sees)
    assert {marker.kind for marker in markers} == {"Listed"}


async def test_by_default_no_opt_in_kind_is_read_or_missed(cluster):
    kubeconfig, settings = installed(cluster)
    stream = await snapshot(kubeconfig, **settings)
    assert (stream.heartbeat.unseen, stream.heartbeat.unseen_optional) == ({}, {})
    assert stream.names("Service")
    assert {"Route", "Secret"}.isdisjoint(stream.heartbeat.sees)
    assert custom_kinds(stream) == set()


async def test_a_group_that_is_named_but_forbidden_is_reported(cluster):
    kubeconfig, _ = installed(cluster)
    stream = await snapshot(kubeconfig, customResources=["cert-manager.io"])
    reason = "forbidden: grant list and watch on certificates.cert-manager.io"
    assert (stream.heartbeat.unseen, stream.heartbeat.unseen_optional) == ({}, {"Certificate.cert-manager.io": reason})


async def test_a_kind_installed_after_the_start_is_followed_until_it_is_removed(cluster):
    kubeconfig, settings = installed(
        cluster, customResources={"extra": [{"group": "later.io", "resources": ["gizmos"]}]}
    )
    rule = {"name": "Stuck", "match": {"kind": "Gizmo", "field": "status.stage", "value": "stuck"}}
    async with watching(kubeconfig, [rule], **settings) as stream:
        definition = await asyncio.to_thread(cluster.install, "later.io/v2alpha1", "Gizmo")
        await asyncio.to_thread(cluster.install, "later.io/v2alpha1", "Ungranted")
        await stream.until(lambda: "Gizmo.later.io" in stream.heartbeat.sees)
        cluster.create(samples.custom("later.io/v2alpha1", "Gizmo", status={**samples.FAILING, "stage": "stuck"}))
        await stream.until(lambda: any(fact.status_fields for fact in stream.facts(CustomResource)))
        gizmo = stream.facts(CustomResource)[-1]
        assert (gizmo.health.state, gizmo.status_fields) == ("failing", {"status.stage": "stuck"})
        assert not any("Ungranted" in kind for kind in stream.heartbeat.unseen_optional)

        cluster.delete(definition)
        await stream.until(lambda: any(each.deleted for each in stream))
        await stream.until(lambda: "Gizmo.later.io" not in (*stream.heartbeat.sees, *stream.heartbeat.unseen_optional))


async def test_an_administrator_reads_no_secret_even_from_an_old_server(cluster):
    async with meddling(cluster) as meddler:
        meddler.hides_aggregated_discovery = True
        stream = await snapshot(meddler.kubeconfig)
    assert "Certificate.cert-manager.io" in custom_kinds(stream)
    assert not {"secrets", "routes", "flowschemas"} & {path.rpartition("/")[2] for path in meddler.requests}


async def test_too_many_custom_kinds_are_reported_and_not_all_watched(cluster):
    tuning = HURRIED._replace(most_custom_kinds=3)
    stream = await snapshot(cluster.kubeconfig, tuning=tuning)
    assert sum("." in kind for kind in stream.heartbeat.sees) == 3
    assert "narrow the role" in stream.heartbeat.unseen_optional["CustomResource"]


async def test_digests_and_addresses_can_be_turned_off(cluster):
    for wanted in (True, False):
        records = b"\n".join(map(wire.encode, await snapshot(cluster.kubeconfig, templateValues=wanted)))
        assert b"DATABASE_URL" in records
        for trace in (b'"digest"', b'"addresses"', b'"command"', b"db.shop.svc"):
            assert (trace in records) == wanted
        assert bool(re.search(rb'"note":\d', records)) == wanted


async def test_a_restarted_watcher_sends_the_same_digests_and_a_stranger_others(cluster, tmp_path, monkeypatch):
    async def sent(installation):
        monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / installation))
        digests.use_secret(secrets.token_bytes())  # as a new process has
        async with watching(cluster.kubeconfig) as stream:
            return stream.named("Deployment", "web")[-1].template.containers

    assert await sent("ours") == await sent("ours") != await sent("theirs")


def test_the_secret_of_digests_in_a_pod_is_the_uid_in_its_real_token(cluster, tmp_path):
    *_, token = cluster.create_account([{"apiGroups": [""], "resources": ["pods"], "verbs": ["list"]}])
    (tmp_path / "token").write_text(token)
    assert uuid.UUID(lasting_secret("", tmp_path / "token").decode()).version == 4


def crash(apiserver, name, owner, restarts=1):
    reference = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": owner, "uid": owner, "controller": True}
    pod = apiserver.create_pod("shop", name, "node-logs", ownerReferences=[reference])
    ended = {"exitCode": 1, "reason": "Error", "finishedAt": timestamp(), "message": f"bad token={samples.SECRET}"}
    container = {"name": "app", "image": "app:1", "imageID": "", "ready": False, "restartCount": restarts}
    container |= {"state": {"waiting": {"reason": "CrashLoopBackOff"}}, "lastState": {"terminated": ended}}
    apiserver.set_status(pod, containerStatuses=[container])


async def test_a_crashed_containers_last_words_are_sent_once_for_a_workload_if_asked_for(cluster):
    log = "starting\n" * 50 + f"fatal: cannot reach {samples.DATABASE_URL.partition('5432')[0]}5432\n"
    async with serving_logs(cluster, "node-logs", log) as requests:
        for number in range(3):
            crash(cluster, f"api-{number}", "api-5d")
        unasked = await snapshot(cluster.kubeconfig)
        assert unasked.heartbeat.unseen == {}
        assert (requests, unasked.named("Pod", "api-0")[0].containers[0].exit.message) == ([], "")
        ungranted = await snapshot(installed(cluster)[0], logTails=True)
        assert ungranted.heartbeat.unseen_optional == {"LogTail": "forbidden: grant get on pods/log"}

        kubeconfig, settings = installed(cluster, read={"podLogs": True, "terminationMessages": True})
        async with watching(kubeconfig, **settings) as stream:
            await stream.until(lambda: stream.facts(LogTail))
            crash(cluster, "api-3", "api-5d")
            crash(cluster, "worker-0", "worker-7c")
            await stream.until(lambda: "worker-0" in stream.names("LogTail"))
    assert [name.partition("-")[0] for name in stream.names("LogTail")] == ["api", "worker"]
    assert [request.query["previous"] for request in requests] == ["true", "true"]
    assert stream.facts(LogTail)[0].text == "starting\n" * 19 + "fatal: cannot reach postgres://***@db.shop.svc:5432"
    assert stream.named("Pod", "api-0")[0].containers[0].exit.message == "bad token=***"
    assert samples.SECRET not in repr(stream)
