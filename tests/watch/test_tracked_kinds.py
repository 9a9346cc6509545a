"""The kinds that are followed for their changes, on a real API server and with the chart's own role."""

import asyncio
import base64
import logging

import pytest

from detector.engine.base.keys import kind_of, name_of
from detector.engine.engine import Engine
from detector.engine.model.change_log import ChangeType
from detector.observations import kinds, wire
from detector.observations.facts import Object
from detector.watch.targets import Target
from tests.deployment.chart import kubectl, of_kind, render
from tests.observations.tracked import EDITS, PLANTED, kind_edited, merged
from tests.scenario import settings_of
from tests.services.apiserver import ApiServer, manifest
from tests.watch.meddler import meddling
from tests.watch.streams import HURRIED, installed, snapshot, watching

pytestmark = pytest.mark.services

TRACKED = {kind.name for kind in kinds.KINDS if kind.is_only_tracked} | {"ConfigMap"}
BY_DEFAULT = TRACKED - {"Secret"}
BETA = "admissionregistration.k8s.io/v1beta1"

# What the table's mutating policy lacks for a real server, which refuses its edit and its binding's too.
MUTATIONS = [{"patchType": "JSONPatch", "jsonPatch": {"expression": '[JSONPatch{op: "remove", path: "/spec"}]'}}]
WHOLE_POLICY = {"spec": {"reinvocationPolicy": "Never", "mutations": MUTATIONS}}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """It serves mutating policies in another version than their row's."""
    flags = f"--runtime-config={BETA}=true", "--feature-gates=MutatingAdmissionPolicy=true"
    with ApiServer(tmp_path_factory.mktemp("apiserver"), *flags) as server:
        server.create_namespace("shop")
        yield server


def states(stream, kind, name):
    return [fact for fact in stream.facts(Object) if (kinds.kind_part(fact), fact.name) == (kind, name)]


def records(stream):
    return b"\n".join(map(wire.encode, stream))


def create_one_of_each(cluster):
    """Yields the kind and name of each, its path, and the edit to make."""
    for edit in EDITS:
        kind, content, patch = kind_edited(edit), edit.before, edit.patch
        if kind not in TRACKED:
            continue
        if kind == "MutatingAdmissionPolicy":
            content, patch = merged(content, WHOLE_POLICY), {"spec": {"failurePolicy": "Ignore"}}
        elif kind == "MutatingAdmissionPolicyBinding":
            patch = {"spec": {"policyName": "another"}}
        row = kinds.BY_NAME[kind] if edit.is_served else kinds.BY_NAME[kind]._replace(version="v1beta1")
        path = Target(row, "shop" if row.namespaced else "").path
        name = cluster.request("POST", path, {**content, "apiVersion": row.api_version})["metadata"]["name"]
        yield kind, name, f"{path}/{name}", patch


async def test_with_the_charts_role_an_edit_of_each_kind_arrives_as_a_change_and_no_value(cluster):
    objects = list(create_one_of_each(cluster))
    kubeconfig, settings = installed(cluster, read={"secretMetadata": True})
    async with watching(kubeconfig, **settings) as stream:
        for kind, name, path, patch in objects:
            listed = states(stream, kind, name)[-1]
            cluster.request("PATCH", f"{path}?fieldManager=editor", patch)
            await stream.until(lambda kind=kind, name=name, listed=listed: states(stream, kind, name)[-1] != listed)
    for seen in (stream, await snapshot(kubeconfig, **settings)):
        assert (seen.heartbeat.unseen, seen.heartbeat.unseen_optional) == ({}, {})
        assert set(seen.heartbeat.sees) >= TRACKED
        assert all(states(seen, kind, name) for kind, name, *_ in objects)
        assert PLANTED.encode() not in records(seen)
        assert base64.b64encode(PLANTED.encode()) not in records(seen)

    engine = Engine("lab", settings_of())
    for observation in stream:
        engine.observe(observation)
    edits = engine.model.changes_of_type(ChangeType.EDITED, 0)
    assert {(kind_of(row.key), name_of(row.key)) for row in edits} >= {(kind, name) for kind, name, *_ in objects}


async def test_of_a_secret_only_what_kubectl_copies_to_an_annotation_arrives_and_that_goes_no_further(cluster):
    created = cluster.create(manifest("Secret", "created", "shop", stringData={"key": "never-arrives"}))
    applied = manifest("Secret", "applied", "shop", stringData={"key": PLANTED})
    kubectl(cluster, "apply", "-f", "-", resources=[applied])
    async with meddling(cluster) as meddler, watching(meddler.kubeconfig, secretMetadata=True) as stream:
        cluster.request("PATCH", "/api/v1/namespaces/shop/secrets/created?fieldManager=a", {"stringData": {"b": "c"}})
        await stream.until(lambda: len(states(stream, "Secret", "created")) == 2)
    assert created["data"]["key"].encode() not in meddler.transferred
    assert b'\\"stringData\\":{\\"key\\":\\"' + PLANTED.encode() in meddler.transferred
    assert states(stream, "Secret", "applied")[0].spec is None
    assert PLANTED.encode() not in records(stream)


async def test_the_uid_of_a_service_account_is_not_sent_since_it_is_the_secret_of_digests(cluster):
    account = cluster.create(manifest("ServiceAccount", "watcher", "shop"))
    stream = await snapshot(cluster.kubeconfig)
    assert states(stream, "ServiceAccount", "watcher")
    assert account["metadata"]["uid"].encode() not in records(stream)


async def test_of_a_config_map_names_digests_and_addresses_leave_or_on_request_names_alone(cluster):
    data = {"DATABASE_URL": f"postgres://app:{PLANTED}@db.shop.svc:5432/x", "dashboard.json": "x" * 900_000}
    cluster.create(manifest("ConfigMap", "big", "shop", data=data))
    for wanted in (True, False):
        stream = await snapshot(cluster.kubeconfig, templateValues=wanted)
        (fact,) = states(stream, "ConfigMap", "big")
        assert fact.spec.digests.keys() == {"key DATABASE_URL", "key dashboard.json"}
        assert len(wire.encode(fact)) < 1000
        assert (b"db.shop.svc" in records(stream)) == wanted
        digests = [digest for each in stream.facts(Object) if each.spec for digest in each.spec.digests.values()]
        assert {digest is not None for digest in digests} == {wanted}


async def test_a_config_map_that_keeps_being_rewritten_costs_few_records(cluster):
    leader = "control-plane.alpha.kubernetes.io/leader"
    lock = cluster.create(manifest("ConfigMap", "lock", "shop", {"annotations": {leader: "first"}}))
    status = cluster.create(manifest("ConfigMap", "status", "shop"))
    async with watching(cluster.kubeconfig, tuning=HURRIED._replace(rewrite_pause=2)) as stream:
        for number in range(40):
            cluster.patch(lock, metadata={"annotations": {leader: str(number)}})
            cluster.patch(status, data={"renewed": str(number)})
        cluster.patch(status, data={"last": ""})
        await stream.until(lambda: "key last" in states(stream, "ConfigMap", "status")[-1].spec.digests)
    assert len(states(stream, "ConfigMap", "lock")) <= 2
    assert len(states(stream, "ConfigMap", "status")) <= 8


@pytest.mark.parametrize("only", [[], ["shop"]], ids=["ClusterRole", "Role"])
async def test_a_missing_grant_is_asked_for_once_and_logged_once_until_it_is_given(cluster, caplog, only):
    def rules(**values):
        resources = render({"shadow": True, "namespaces": only, **values})
        return next(iter(of_kind(resources, "Role" if only else "ClusterRole").values()))["rules"]

    def refusals():
        lines = [line for line in caplog.records if line.levelno >= logging.WARNING]
        return sorted(line.kind for line in lines)

    missing = {name for name in BY_DEFAULT if kinds.BY_NAME[name].namespaced or not only}
    _, role, token = cluster.create_account(rules(read={"changes": False}), *only)
    tuning = HURRIED._replace(forbidden_retry=600)
    async with meddling(cluster) as meddler:
        meddler.token = token
        async with watching(meddler.kubeconfig, tuning=tuning, namespaces={"only": only}) as stream:
            await stream.until(lambda: meddler.requests.count("/apis") >= 4)
            assert (stream.heartbeat.unseen, stream.heartbeat.unseen_optional.keys()) == ({}, missing)
            asked_for = [path.rpartition("/")[2] for path in meddler.requests]
            assert {asked_for.count(kinds.BY_NAME[name].plural) for name in missing} == {1}
            await asyncio.to_thread(cluster.patch, role, rules=rules())
            await stream.until(lambda: not stream.heartbeat.unseen_optional)
    assert refusals() == sorted(missing)
    assert set(stream.heartbeat.sees) >= missing


@pytest.mark.parametrize(
    ("read", "followed"),
    [
        ({}, BY_DEFAULT),
        ({"changes": False}, set()),
        ({"configMaps": False}, BY_DEFAULT - {"ConfigMap"}),
        ({"changes": False, "configMaps": True}, {"ConfigMap"}),
    ],
)
async def test_what_the_chart_does_not_grant_is_not_missed(cluster, read, followed):
    kubeconfig, settings = installed(cluster, read=read)
    heartbeat = (await snapshot(kubeconfig, **settings)).heartbeat
    assert (set(heartbeat.sees) & TRACKED, heartbeat.unseen_optional) == (followed, {})


def test_in_a_namespace_the_default_role_reads_what_view_may_and_rbac(cluster):
    def listable(role):
        rules = [rule for rule in role["rules"] if "list" in rule["verbs"]]
        return {(group, plural) for rule in rules for group in rule["apiGroups"] for plural in rule["resources"]}

    without_custom = {"clusterAPI": False, "karpenter": False}
    values = {"shadow": True, "namespaces": ["shop"], "customResources": without_custom, "rbac": {"userRoles": False}}
    (ours,) = of_kind(render(values), "Role").values()
    beyond_view = listable(ours) - listable(cluster.get(manifest("ClusterRole", "system:aggregate-to-view")))
    assert {plural for _, plural in beyond_view} == {"roles", "rolebindings"}
