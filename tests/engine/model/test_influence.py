"""Which writes become rows, and what each bears on."""

from datetime import UTC, datetime
from unittest import mock

import pytest

from detector.engine.base.failure_modes import FailureMode as Mode
from detector.engine.base.keys import key_of
from detector.engine.base.tables import Tables
from detector.engine.model.change_log import ChangeLog, ChangeRow, ChangeType
from detector.engine.model.change_reach import ChangeReach
from detector.engine.model.influence import Tie
from detector.engine.model.subjects import Subject
from detector.observations.decoding import fact_of
from detector.observations.facts import Reference
from detector.observations.kinds import kind_part
from tests.observations import tracked
from tests.observations.tracked import EDITS, WEB, binding, custom, kind_edited, merged, role, workload
from tests.scenario import DAY, HOUR, LONG_AGO, MINUTE, START, Scenario
from tests.services.apiserver import manifest

BYSTANDER = "Deployment/bank/ledger"
SETTINGS = manifest("ConfigMap", "settings", "shop", data={"mode": "a"})
FAST_NODE = manifest("Node", "node-c", None, {"labels": {"pool": "fast"}})


def stamp(time):
    return datetime.fromtimestamp(time, UTC).isoformat()


class World(Scenario):
    """A cluster that is told whole objects, with one workload that names much and one that names nothing."""

    def __init__(self):
        super().__init__()
        self.cluster, self._contents = self.engine.model, {}
        self.put(workload("Deployment", "web", **tracked.WEB_SPEC))
        self.put(workload("Deployment", "ledger", "bank"))

    def put(self, content, created=LONG_AGO, written=LONG_AGO, by="helm", deleted=False):
        entry = {"manager": by, "time": stamp(written), "fieldsV1": {"f:data": {}, "f:spec": {}}}
        metadata = {"uid": f"uid-{created}", "creationTimestamp": stamp(created), "managedFields": [entry]}
        fact = self.say(fact_of(content["kind"], merged(content, {"metadata": metadata})), deleted)
        key = key_of(kind_part(fact), fact.namespace, fact.name)
        self._contents[key] = content, created
        return key

    def create(self, content):
        self.wait(5)
        return self.put(content, self.now, self.now)

    def edit(self, key, patch, by="kubectl-edit"):
        self.wait(5)
        content, created = self._contents[key]
        self.put(merged(content, patch), created, self.now, by)

    def remove(self, key):
        self.wait(5)
        self.put(*self._contents[key], deleted=True)

    def reach(self):
        return ChangeReach(self.cluster, self.engine.pipeline.alerts.index.kept_subjects)

    def bearing(self, subject=WEB):
        assert self.engine.errors() == {}
        return self.reach().bearing_on(subject, self.now)

    def keys(self, subject=WEB):
        return [influence.rows[0].key for influence in self.bearing(subject)]


@pytest.fixture
def world():
    return World()


@pytest.mark.parametrize("edit", EDITS, ids=kind_edited)
def test_an_edit_and_a_deletion_of_each_kind_bear_on_its_subject_and_on_no_bystander(world, edit):
    for other in edit.beside:
        world.put(other)
    key = world.put(edit.before)
    earlier = len(world.bearing(edit.subject))
    world.edit(key, edit.patch)
    (influence,) = world.bearing(edit.subject)[earlier:]
    assert [(row.key, row.field, row.writer) for row in influence.rows] == [(key, edit.field, "kubectl-edit")]
    assert edit.fits in influence.fits <= influence.can_cause
    if kind_edited(edit) == "PriorityClass":  # which has become everyone's default
        assert world.reach().touched_by(influence) == [BYSTANDER, WEB]
        return
    assert world.bearing(BYSTANDER) == []
    if edit.subject == WEB:
        assert world.reach().touched_by(influence) == [WEB]
    if kind_edited(edit) not in ("Node", "NetworkPolicy", "RoleBinding", "ClusterRoleBinding"):  # they apply no more
        world.remove(key)
        assert world.bearing(edit.subject)[-1].rows[0].type == ChangeType.DELETED


def test_a_role_and_its_binding_are_remembered_days_after_both_are_gone(world):
    keys = [world.put(role("Role", "shop", "get")), world.put(binding("RoleBinding", "shop", "Role", "web"))]
    for key in keys:
        world.remove(key)
    world.now += 3 * DAY
    world.wait(HOUR)
    assert world.keys() == keys
    assert world.bearing()[1].names == ("system:serviceaccount:shop:web",)
    assert Mode.NO_IMAGE not in world.bearing()[1].can_cause


def test_an_account_that_stays_bound_is_not_touched_and_one_that_is_added_is_not_harmed(world):
    key = world.put(binding("RoleBinding", "shop", "Role", "web", "other"))
    world.edit(key, {"subjects": tracked.subjects("web")})
    assert world.bearing() == []
    world.edit(world.put(binding("ClusterRoleBinding", None, "ClusterRole")), {"subjects": tracked.subjects("web")})
    assert [(each.fits, each.names) for each in world.bearing()] == [(frozenset(), ())]


def test_the_parameters_of_an_admission_policy_can_refuse_pods(world):
    world.put(tracked.VALIDATING)
    world.put(merged(tracked.VALIDATING_BINDING, {"spec": {"paramRef": {"name": "allowed", "namespace": "policy"}}}))
    world.edit(world.put(manifest("ConfigMap", "allowed", "policy", data={"a": "b"})), {"data": {"a": "c"}})
    assert Mode.PODS_REFUSED in world.bearing()[0].fits
    assert world.bearing(BYSTANDER) == []


def test_a_deleted_definition_bears_on_the_program_that_may_use_it(world):
    rules = [{"apiGroups": ["example.com"], "resources": ["widgets"], "verbs": ["list"]}]
    world.put(manifest("ClusterRole", "reader", rules=rules))
    world.put(binding("ClusterRoleBinding", None, "ClusterRole", "web"))
    key = world.put(next(edit.before for edit in EDITS if kind_edited(edit) == "CustomResourceDefinition"))
    world.remove(key)
    assert (world.keys(), world.keys(BYSTANDER)) == ([key], [])


def test_a_custom_resources_edit_bears_on_what_it_owns_targets_or_selects(world):
    owner = {"apiVersion": "example.com/v1", "kind": "Database", "name": "db", "controller": True}
    owned = world.put(merged(workload("StatefulSet", "db"), {"metadata": {"ownerReferences": [owner]}}))
    world.edit(world.put(custom("Database", "db", size=3)), {"spec": {"size": 0}})
    assert [(each.tie, each.rows[0].old, each.rows[0].new) for each in world.bearing(owned)] == [(Tie.SAME, "3", "0")]
    world.create(custom("Scaler", "web", scaleTargetRef={"name": "web"}))
    world.create(custom("MeshPolicy", "web", selector={"matchLabels": {"app": "web"}}))
    world.create(custom("Monitor", "web", selector={"matchLabels": {"app": "web"}}))
    assert [each.tie for each in world.bearing()] == [Tie.FIELD, Tie.SELECTOR]


def test_a_taint_bears_on_those_that_could_run_there_and_do_not_tolerate_it(world):
    tolerant = world.put(workload("Deployment", "batch", tolerations=[{"key": "team", "value": "ml"}]))
    elsewhere = world.put(workload("Deployment", "slow", nodeSelector={"pool": "slow"}))
    world.edit(world.put(FAST_NODE), {"spec": {"taints": [{"key": "team", "value": "ml", "effect": "NoExecute"}]}})
    assert [(each.tie, each.needs_restart) for each in world.bearing()] == [(Tie.SELECTOR, False)]
    assert [each.tie for each in world.bearing(BYSTANDER)] == [Tie.CONVENTION]
    assert world.engine.changes()[0].text == "Node node-c: taint team (NoExecute) was added by kubectl-edit."
    assert world.bearing(tolerant) == world.bearing(elsewhere) == []


def test_of_many_closed_nodes_the_nearest_in_time_are_chosen_among_those_that_the_subject_could_run_on(world):
    picky = world.put(workload("Deployment", "picky", nodeSelector={"pool": "fast"}))
    times, nodes = [], []
    for number in range(100):
        labels = {"pool": "slow" if number else "fast"}
        nodes.append(world.put(manifest("Node", f"node-{number}", None, {"labels": labels})))
        world.edit(nodes[-1], {"spec": {"unschedulable": True}})
        times.append(world.now)
    reach = world.reach()
    assert [each.rows[0].key for each in reach.bearing_on(BYSTANDER, times[49])] == nodes[10:90]
    assert [each.rows[0].key for each in reach.bearing_on(BYSTANDER, times[-1])] == nodes[60:]
    assert [each.rows[0].key for each in reach.bearing_on(picky, times[-1]) if each.tie is not Tie.SAME] == nodes[:1]


def test_an_influence_is_shared_only_by_those_that_the_write_bears_on_in_the_same_way(world):
    peer = world.put(workload("Deployment", "peer", "bank"))
    picky = world.put(workload("Deployment", "picky", "bank", nodeSelector={"pool": "fast"}))
    world.edit(world.put(FAST_NODE), {"spec": {"unschedulable": True}})
    reach = world.reach()
    (first,), (second,), (third,) = (reach.bearing_on(key, world.now) for key in (BYSTANDER, peer, picky))
    assert first is second
    assert (first.tie, third.tie) == (Tie.CONVENTION, Tie.SELECTOR)


def test_the_workloads_are_listed_once_for_all_cordons_and_each_still_touches_its_own(world):
    picky = world.put(workload("Deployment", "picky", "bank", nodeSelector={"pool": "fast"}))
    for node in (FAST_NODE, manifest("Node", "node-d", None)):
        world.edit(world.put(node), {"spec": {"unschedulable": True}})
    reach, cordons = world.reach(), world.bearing(BYSTANDER)
    with mock.patch.object(world.cluster.graph, "keys", wraps=world.cluster.graph.keys) as listing:
        assert {BYSTANDER, picky} <= set(reach.touched_by(cordons[0]))
        assert listing.called
        listing.reset_mock()
        assert {BYSTANDER, picky} & set(reach.touched_by(cordons[1])) == {BYSTANDER}
        assert not listing.called


def test_a_node_label_bears_on_a_daemon_set_that_wants_no_pod_any_more(world):
    terms = {"nodeSelectorTerms": [{"matchExpressions": [{"key": "pool", "operator": "Exists"}]}]}
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}
    agent = world.put(workload("DaemonSet", "agent", affinity=affinity))
    world.edit(key := world.put(FAST_NODE), {"metadata": {"labels": {"pool": None}}})
    assert world.keys(agent) == [key]
    assert world.reach().touched_by(world.bearing(agent)[0]) == [agent, WEB]


def test_a_budget_bears_on_the_node_whose_pod_it_selects(world):
    world.pod(labels={"app": "web"})
    key = world.create(next(edit.before for edit in EDITS if kind_edited(edit) == "PodDisruptionBudget"))
    assert (world.keys("Node//node-a"), world.keys("Node//node-b")) == ([key], [])


def test_what_controllers_do_by_themselves_is_no_change(world):
    world.edit(
        world.put(FAST_NODE), {"spec": {"taints": [{"key": "node.kubernetes.io/unreachable", "effect": "NoExecute"}]}}
    )
    world.edit(WEB, {"status": {"replicas": 3}})
    assert list(world.cluster.change_log) == []
    node = world.create(manifest("Node", "new", spec={"taints": [{"key": "starting", "effect": "NoSchedule"}]}))
    world.edit(node, {"metadata": {"labels": {"pool": "fast"}}, "spec": {"taints": None}})
    namespace = world.create(manifest("Namespace", "preview"))
    inside = world.create(manifest("ServiceAccount", "default", "preview"))
    world.edit(namespace, {"metadata": {"deletionTimestamp": stamp(world.now)}})
    world.remove(inside)
    assert [(row.key, row.type) for row in world.cluster.change_log] == [
        (node, ChangeType.CREATED),
        (namespace, ChangeType.CREATED),
        (namespace, ChangeType.DELETING),
    ]


def test_a_dump_shows_an_edit_of_days_ago_whichever_of_a_role_and_its_binding_comes_first(world):
    keys = [world.put(role("Role", "shop", "get"), written=START - 3 * DAY, by="terraform")]
    world.put(binding("RoleBinding", "shop", "Role", "web"))
    keys.append(world.put(SETTINGS, written=START - 2 * DAY))
    assert world.keys() == keys
    assert [(each.rows[0].writer, each.needs_restart) for each in world.bearing()] == [
        ("terraform", False),
        ("helm", True),
    ]


def test_a_pause_is_a_change_and_its_end_undoes_it(world):
    world.edit(WEB, {"spec": {"paused": True}})
    assert [(each.rows[0].field, each.undone) for each in world.bearing()] == [("paused", None)]
    world.edit(WEB, {"spec": {"paused": False}})
    assert [each.undone for each in world.bearing()] == [world.now, None]


def test_two_writers_that_keep_undoing_each_other_are_both_named(world):
    key = world.put(SETTINGS)
    for value, writer in (("b", "kubectl-edit"), ("a", "argocd-controller"), ("b", "kubectl-edit")):
        world.edit(key, {"data": {"mode": value}}, writer)
    assert [each.rival for each in world.bearing()] == ["", "", "argocd-controller"]
    assert "(kubectl-edit and argocd-controller keep undoing each other)" in world.engine.changes()[-1].text


def test_writers_that_take_turns_with_new_values_are_no_rivals(world):
    key = world.put(SETTINGS)
    for value, writer in zip("bcde", ("one", "other") * 2, strict=True):
        world.edit(key, {"data": {"mode": value}}, writer)
    assert {each.rival for each in world.bearing()} == {""}


def test_a_change_shows_its_release_and_only_its_own_cause(world):
    helm = {"meta.helm.sh/release-name": "store", "meta.helm.sh/release-namespace": "shop"}
    key = world.put(merged(SETTINGS, {"metadata": {"annotations": helm}}))
    world.edit(key, {"data": {"mode": "b"}}, "helm")
    world.edit(key, {"metadata": {"annotations": {"kubernetes.io/change-cause": "try b"}}})
    world.wait(10 * MINUTE)
    world.edit(key, {"data": {"mode": "c"}})
    first, second = world.engine.changes()
    assert (
        first.text == "ConfigMap shop/settings: key mode was changed by helm "
        '(part of Helm release shop/store; change cause: "try b").'
    )
    assert (second.release, second.cause) == ("Helm release shop/store", "")


def test_unrelated_changes_are_not_read(world):
    def reads():
        with world.cluster.tracker.recording() as recorded:
            assert world.keys() == [key]
        return recorded.dependencies

    key = world.create(manifest("LimitRange", "sizes", "shop", spec=tracked.limits("1Gi")))
    before = reads()
    for number in range(50):
        world.create(manifest("NetworkPolicy", "deny", f"other-{number}", spec={"podSelector": {}}))
    assert reads() == before


def test_audiences_outlast_a_restart(world):
    world.remove(key := world.put(binding("RoleBinding", "shop", "Role", "web")))
    (row,) = world.cluster.changes(key)
    tables = Tables()
    ChangeLog(tables, whole=False).add(row)
    restored = ChangeLog(Tables(list(tables.chunks(whole=True))), whole=False)
    (audience,) = row.applied_to
    assert list(restored.for_circle(audience.circle, audience.name)) == [(row, audience)]


def test_a_busy_key_does_not_push_out_the_edit_of_another():
    log, key = ChangeLog(Tables(), whole=False), "ConfigMap/shop/settings"
    log.add(rare := ChangeRow(0, key, ChangeType.EDITED, "key routes"))
    for time in range(1, 500):
        log.add(ChangeRow(time, key, ChangeType.EDITED, "key heartbeat"))
    assert log.of(key)[0] == rare


@pytest.mark.parametrize("namespaces", [1, 10_000])
def test_the_churn_of_pipelines_does_not_push_out_a_rare_change(namespaces):
    log = ChangeLog(Tables(), whole=False)
    log.add(rare := ChangeRow(0, "Role/shop/reader", ChangeType.EDITED))
    type = ChangeType.EDITED if namespaces == 1 else ChangeType.DELETED
    for time in range(1, 10_500):
        log.add(ChangeRow(time, f"ConfigMap/ci-{time % namespaces}/{time}", type, created=time))
    assert log.of(rare.key) == [rare]


def test_a_node_that_has_gone_is_not_held_against_each_workload(world):
    for number in range(50):
        world.edit(node := world.put(manifest("Node", f"node-{number}", None)), {"spec": {"unschedulable": True}})
        if number:
            world.remove(node)
    with mock.patch.object(Subject, "bond_with", autospec=True, side_effect=Subject.bond_with) as asked:
        assert world.keys(BYSTANDER) == ["Node//node-0"]
    assert asked.call_count == 1


def test_a_subject_is_worked_out_again_only_when_something_that_it_read_has_changed(world):
    def times_worked_out():
        with mock.patch.object(Subject, "__init__", autospec=True, side_effect=Subject.__init__) as made:
            world.keys()
        return made.call_count

    assert [times_worked_out(), times_worked_out()] == [1, 0]
    world.edit(BYSTANDER, {"spec": {"replicas": 7}})
    assert times_worked_out() == 0
    world.put(tracked.CLAIM)
    assert [times_worked_out(), times_worked_out()] == [1, 0]


def test_what_bears_on_a_subject_follows_what_it_comes_to_name(world):
    storage_class = world.put(tracked.CLASS)
    world.edit(storage_class, {"allowVolumeExpansion": False})
    assert storage_class not in world.keys(WEB)
    claim = world.put(tracked.CLAIM)
    assert storage_class in world.keys(WEB)
    world.remove(claim)
    assert storage_class not in world.keys(WEB)


def test_what_bears_on_a_subject_follows_its_pods_as_they_come_move_and_go(world):
    node = world.put(FAST_NODE)
    world.edit(node, {"metadata": {"labels": {"rack": "a"}}})
    assert world.keys(BYSTANDER) == []
    pod = world.pod("ledger-0", "bank", owner=Reference("Deployment", "ledger"), node="")
    assert world.keys(BYSTANDER) == []
    pod = world.change(pod, node="node-c")
    assert world.keys(BYSTANDER) == [node]
    world.delete(pod)
    assert world.keys(BYSTANDER) == []


def test_what_bears_on_a_pod_follows_an_owner_that_is_guessed_later(world):
    pod = "Pod/shop/store-0"
    assert world.keys(pod) == []
    owner = world.create(workload("StatefulSet", "store"))
    assert world.keys(pod) == [owner]
