"""The undo is the owner's way back to what was known to be well, whole, or there is none."""

import shlex

import pytest
from msgspec.structs import replace

from detector.engine.base import words
from detector.engine.engine import Engine
from detector.observations.facts import (
    Condition,
    ConfigMap,
    ContainerSpec,
    ControllerRevision,
    CustomResource,
    DaemonSet,
    Deployment,
    HorizontalPodAutoscaler,
    PodTemplate,
    Reference,
    ReplicaSet,
    ServicePort,
    StatefulSet,
    Taint,
    Write,
)
from detector.observations.facts.core import Applier, Tool
from detector.reports import html, text
from detector.reports.report import Report
from tests.engine.incidents.faults import App, calling, crashing
from tests.engine.rules.served import see_every_kind
from tests.scenario import DAY, HOUR, LONG_AGO, MINUTE, Scenario, settings_of

HELM = Applier(Tool.HELM, "store", "shop")
ARGO_CD = Applier(Tool.ARGO_CD, "store")
FLUX = Applier(Tool.FLUX, "store", "flux-system")


class Rolling:
    """A workload of one pod, with the revisions that its controller would keep. Revision 1 has long been well."""

    def __init__(self, lab, name="web", kind=Deployment, reads=(), calls=None, **fields):
        see_every_kind(lab)
        self.lab, self.name, self.revisions = lab, name, {}
        container = ContainerSpec("main", "app:1", variables=calling(calls) if calls else ())
        template = PodTemplate((container,), {"app": name}, config_maps=reads)
        self.workload = lab.say(kind(name, "shop", lab.uid(), LONG_AGO, desired=1, template=template, **fields))
        self.pod = self._pod(self._revision("app:1", LONG_AGO), ready_changed=LONG_AGO)
        lab.wait(1)

    def release(self, image, writer="kubectl-set", is_well=False, keeps_old_pod=False, annotations=None, **fields):
        lab, template = self.lab, self.workload.template
        containers = (replace(template.containers[0], image=image),)
        template = replace(template, containers=containers, annotations=annotations or {})
        self.workload = lab.change(self.workload, template=template, writer=Write(writer, lab.now), **fields)
        revision = self._revision(image, lab.now)
        if not keeps_old_pod:
            lab.delete(self.pod)
        self.pod = self._pod(revision, **{} if is_well else {"ready": False, "containers": (crashing(lab, image),)})

    def _revision(self, image, created):
        """As in Kubernetes, a template that history still has is given the next number."""
        number = max((each.revision for each in self.revisions.values()), default=0) + 1
        name, fields = f"{self.name}-h{number}", {"owner": Reference(self.workload.kind, self.name)}
        if isinstance(self.workload, Deployment):
            new = ReplicaSet(name, "shop", self.lab.uid(), created, template=self.workload.template, **fields)
        else:
            new = ControllerRevision(name, "shop", self.lab.uid(), created, **fields)
        self.revisions[image] = self.lab.change(self.revisions.get(image, new), revision=number)
        return self.revisions[image]

    def _pod(self, revision, **fields):
        labels, owner = {"app": self.name}, Reference(self.workload.kind, self.name)
        if isinstance(self.workload, StatefulSet):
            return self.lab.pod(f"{self.name}-0", owner=owner, labels=labels | hashed(revision.name), **fields)
        if isinstance(self.workload, DaemonSet):
            labels |= hashed(revision.name.rpartition("-")[2])
        else:
            owner = Reference("ReplicaSet", revision.name)
        return self.lab.pod(f"{revision.name}-{self.lab.uid()}", owner=owner, labels=labels, **fields)


def hashed(value):
    return {"controller-revision-hash": value}


def undo_of(lab):
    """That of the one incident, three minutes on. The alert that speaks for it must say the same."""
    lab.wait(3 * MINUTE)
    (incident,) = lab.incidents()
    (speaker,) = [alert for alert in lab.firing() if "is_root" in alert.annotations]
    assert incident.changes
    assert speaker.annotations.get("undo", "") == incident.undo
    assert not lab.engine.errors()
    return incident.undo


def back_to(revision, target="deployment/web"):
    return f"kubectl -n shop rollout undo {target} --to-revision={revision}"


# Which revision.


@pytest.mark.parametrize("kind", [Deployment, DaemonSet])
@pytest.mark.parametrize("minutes_between", [1, 15, 90])
def test_it_passes_over_a_revision_that_was_seen_failing(kind, minutes_between):
    lab = Scenario()
    web = Rolling(lab, kind=kind)
    web.release("app:2")
    lab.wait(minutes_between * MINUTE)
    web.release("app:3")
    lab.wait(10 * MINUTE)
    assert {incident.undo for incident in lab.incidents()} == {back_to(1, f"{kind.kind.lower()}/web")}


@pytest.mark.parametrize(("ready_for", "revision"), [(5 * MINUTE, 2), (3, 1)])
def test_it_goes_to_the_last_revision_that_stayed_ready(ready_for, revision):
    lab = Scenario()
    web = Rolling(lab)
    web.release("app:2", is_well=True)
    lab.wait(ready_for)
    web.release("app:3")
    assert undo_of(lab) == back_to(revision)


def test_a_revision_that_is_ready_between_two_crashes_is_not_well():
    lab = Scenario()
    web = Rolling(lab)
    web.release("app:2", is_well=True)
    lab.change(web.pod, containers=(replace(crashing(lab), state="running", ready=True, reason="", restarts=1),))
    lab.wait(MINUTE)
    web.release("app:3")
    assert undo_of(lab) == back_to(1)


def test_it_does_not_go_to_a_revision_that_history_has_dropped():
    lab = Scenario()
    web = Rolling(lab)
    web.release("app:2")
    web.release("app:3")
    lab.delete(web.revisions["app:1"])
    assert undo_of(lab) == ""


def test_it_does_not_go_to_a_revision_that_was_last_well_days_ago():
    lab = Scenario()
    web = Rolling(lab)
    web.release("app:2", is_well=True)
    lab.wait(DAY + HOUR)
    lab.delete(web.pod)
    web.release("app:3")
    assert undo_of(lab) == ""


def test_there_is_none_once_someone_has_rolled_back():
    lab = Scenario()
    web = Rolling(lab)
    for image, is_well in (("app:2", True), ("app:3", False)):
        web.release(image, is_well=is_well)
        lab.wait(5 * MINUTE)
    assert undo_of(lab) == back_to(2)
    web.release("app:2", writer="kubectl")
    assert undo_of(lab) == ""


def test_a_return_to_an_old_revision_that_fails_has_a_way_back():
    lab = Scenario()
    web = Rolling(lab)
    web.release("app:2", is_well=True)
    lab.wait(2 * HOUR)
    web.release("app:1")
    assert undo_of(lab) == back_to(2)


def test_there_is_none_when_the_old_pods_fail_too():
    lab = Scenario()
    web = Rolling(lab)
    old = web.pod
    web.release("app:2", keeps_old_pod=True)
    lab.change(old, ready=False, containers=(crashing(lab),))
    assert undo_of(lab) == ""


def test_what_was_well_is_remembered_across_a_restart():
    lab = Scenario()
    web = Rolling(lab)
    web.release("app:2")
    lab.engine = Engine("lab", settings_of(), list(lab.engine.checkpoint(whole=True)))
    assert undo_of(lab) == back_to(1)


# Whole, or none.


@pytest.mark.parametrize(("kind", "strategy", "label"), [(StatefulSet, "", "web-h2"), (DaemonSet, "OnDelete", "h2")])
def test_a_broken_pod_that_its_controller_would_keep_is_deleted(kind, strategy, label):
    lab = Scenario()
    web = Rolling(lab, kind=kind, strategy=strategy)
    web.release("app:2")
    assert undo_of(lab).split(" && ") == [
        back_to(1, f"{kind.kind.lower()}/web"),
        f"kubectl -n shop delete pod --field-selector metadata.name={web.pod.name} -l controller-revision-hash={label}",
    ]


def break_together(lab, workloads, **how):
    for each in workloads:
        each.release("app:2", **how)
    return undo_of(lab)


def test_every_workload_that_one_image_broke_is_covered():
    lab = Scenario()
    names = ["api", "cart", "mail", "search", "web"]
    undo = break_together(lab, [Rolling(lab, name) for name in names])
    assert undo.split(" && ") == [back_to(1, f"deployment/{name}") for name in names]


def test_there_is_none_if_one_of_three_workloads_has_no_way_back():
    lab = Scenario()
    workloads = [Rolling(lab, "api"), Rolling(lab, "cart"), Rolling(lab, "web", paused=True)]
    assert break_together(lab, workloads) == ""


def test_there_is_none_for_more_workloads_than_anyone_would_check():
    lab = Scenario()
    assert break_together(lab, [Rolling(lab, f"app{number}") for number in range(13)]) == ""


@pytest.mark.parametrize(("minutes_before", "is_covered"), [(0, True), (30, False)])
def test_a_broken_client_is_covered_if_it_was_rolled_out_with_the_root(minutes_before, is_covered):
    lab = Scenario()
    database, client = App(lab, "db"), Rolling(lab, "api", calls="db")
    client.release("api:2", is_well=True)
    lab.wait(minutes_before * MINUTE)
    database.scale(0)
    lab.change(client.pod, ready=False, containers=(crashing(lab, message="dial tcp db:80: connection refused"),))
    scale = "kubectl -n shop scale deployment/db --replicas=2"
    assert undo_of(lab) == (f"{scale} && {back_to(1, 'deployment/api')}" if is_covered else scale)


def test_a_write_that_also_scaled_is_taken_back_whole():
    lab = Scenario()
    Rolling(lab).release("app:2", desired=3, scaled_by="kubectl-edit")
    assert undo_of(lab) == f"{back_to(1)} && kubectl -n shop scale deployment/web --replicas=1"


@pytest.mark.parametrize("kind", [Deployment, StatefulSet])
@pytest.mark.parametrize("sign", ["checksum", "edit", None])
def test_kubectl_is_not_offered_where_it_would_leave_a_changed_config_map(kind, sign):
    lab = Scenario()
    settings = lab.say(ConfigMap("settings", "shop", lab.uid(), LONG_AGO, writer=Write("kubectl", LONG_AGO)))
    web = Rolling(lab, kind=kind, reads=("settings",))
    if sign == "edit":
        lab.change(settings, writer=Write("kubectl", lab.now))
    web.release("app:2", annotations={"checksum/settings": 7} if sign == "checksum" else None)
    assert bool(undo_of(lab)) == (sign is None)


def test_a_new_key_for_digests_is_no_change_of_an_annotation():
    lab = Scenario()
    web = Rolling(lab, kind=StatefulSet, reads=("settings",))
    web.release("app:2", is_well=True, annotations={"checksum/settings": 7})
    lab.wait(5 * MINUTE)
    rekeyed = replace(web.workload.template, annotations={"checksum/settings": 8}, key_id="new")
    web.workload = lab.change(web.workload, template=rekeyed)
    web.release("app:3", annotations=rekeyed.annotations)
    assert undo_of(lab).startswith(back_to(2, "statefulset/web"))


# The owner's way.


def test_a_helm_release_is_rolled_back_once_and_its_stateful_set_freed():
    lab = Scenario()
    workloads = [Rolling(lab, "api", applier=HELM), Rolling(lab, "db", StatefulSet, applier=HELM)]
    began = words.moment(lab.now)
    rollback, deletion = break_together(lab, workloads, writer="helm").split(" && ")
    assert rollback.startswith('helm -n shop rollback store "$(kubectl -n shop get secrets -l owner=helm,name=store ')
    assert began in rollback
    assert "metadata.name=db-0" in deletion


def test_a_second_bad_helm_release_does_not_move_the_way_back():
    lab = Scenario()
    web = Rolling(lab, applier=HELM)
    web.release("app:2", writer="helm")
    first = undo_of(lab)
    web.release("app:3", writer="helm")
    assert undo_of(lab) == first != ""


def test_helm_is_not_offered_once_the_first_bad_revision_can_no_longer_be_dated():
    lab = Scenario()
    web = Rolling(lab, applier=HELM)
    for image in ("app:2", "app:3", "app:2"):
        web.release(image, writer="helm")
        lab.wait(MINUTE)
    assert undo_of(lab) == ""


@pytest.mark.parametrize(
    ("fields", "writer", "undo"),
    [
        ({"applier": HELM}, "kubectl-set", back_to(1)),  # Helm would go back from a release that is good
        ({"applier": HELM}, "", ""),
        ({"applier": HELM}, "fleetagent", ""),
        ({"applier": replace(HELM, namespace="bank")}, "helm", ""),
        ({"applier": Applier(Tool.UNKNOWN)}, "kubectl-client-side-apply", back_to(1)),
        ({"applier": Applier(Tool.UNKNOWN)}, "", ""),
        ({"applier": ARGO_CD}, "argocd-controller", ""),
        ({"applier": ARGO_CD}, "kubectl-edit", back_to(1)),
        ({"applier": replace(FLUX, tool=Tool.FLUX_HELM)}, "helm-controller", ""),
        ({"applier": Applier(Tool.OPERATOR)}, "kubectl-edit", ""),
        ({"owner": Reference("Kafka", "main", group="example.com")}, "", ""),
        ({}, "cache-operator", ""),
        ({}, "Terraform", back_to(1)),
        ({}, "", back_to(1)),
    ],
)
def test_the_way_back_follows_who_applies_the_workload_and_who_wrote_the_change(fields, writer, undo):
    lab = Scenario()
    Rolling(lab, **fields).release("app:2", writer=writer)
    lab.wait(3 * MINUTE)
    assert [incident.undo for incident in lab.incidents()] == [undo]


@pytest.mark.parametrize(
    ("applier", "writer", "source", "named"),
    [
        (ARGO_CD, "argocd-controller", ("argocd", "Application", "argoproj.io"), "Argo CD Application store"),
        (
            FLUX,
            "kustomize-controller",
            ("flux-system", "Kustomization", "kustomize.toolkit.fluxcd.io"),
            "Flux Kustomization flux-system/store",
        ),
    ],
)
@pytest.mark.parametrize("synced_before", [5, HOUR])
def test_argo_cd_and_flux_are_told_which_revision_to_revert(applier, writer, source, named, synced_before):
    lab = Scenario()
    web, (namespace, kind, group) = Rolling(lab, applier=applier), source
    resource = lab.say(CustomResource("store", namespace, lab.uid(), LONG_AGO, of=kind, group=group, revision="a1"))
    lab.change(resource, revision="b2")
    lab.wait(synced_before)
    web.release("app:2", writer=writer)
    assert undo_of(lab) == ""
    advice = "revision b2 at its source, to a1." if synced_before == 5 else "the change at its source."
    assert f"{named} applies it, so revert {advice}" in lab.incidents()[0].recent_change


# Scaling, selectors and cordons.


def database_with_a_client(lab):
    database, client = App(lab, "db"), App(lab, "api", calls="db")
    lab.wait(MINUTE)
    return database, client


@pytest.mark.parametrize(
    ("writer", "applier", "autoscaler", "undo"),
    [
        ("kubectl-edit", None, None, "kubectl -n shop scale deployment/db --replicas=2"),
        ("", HELM, {"minimum": 1}, "kubectl -n shop scale deployment/db --replicas=2"),  # by `kubectl scale`
        ("helm", HELM, None, "helm -n shop rollback store"),
        ("", None, {"minimum": 0}, ""),
        ("", None, {"minimum": 1, "owner": Reference("ScaledObject", "db", group="keda.sh")}, ""),
        ("downscaler", None, None, ""),
        ("argocd-controller", ARGO_CD, None, ""),
    ],
)
def test_scaling_is_not_undone_against_what_would_do_it_again(writer, applier, autoscaler, undo):
    lab = Scenario()
    database, client = database_with_a_client(lab)
    if autoscaler:
        target = Reference("Deployment", "db")
        lab.say(HorizontalPodAutoscaler("db", "shop", lab.uid(), LONG_AGO, target=target, **autoscaler))
    fields = {"scaled_by": writer, "applier": applier, "writer": Write("helm", LONG_AGO)}
    database.deployment = replace(database.deployment, **fields)
    database.scale(0)
    client.crash()
    assert undo_of(lab).partition(' "$(')[0] == undo


@pytest.mark.parametrize(
    ("writer", "edits", "undo"),
    [
        ("kubectl-edit", [{}], "kubectl -n shop set selector service/db app=db"),
        ("kubectl-edit", [{"selector": {"app": "dv"}}, {}], "kubectl -n shop set selector service/db app=db"),
        ("kubectl-edit", [{"ports": (ServicePort(81, 8080, "http"),)}], ""),
        ("rollouts-controller", [{}], ""),
    ],
)
def test_a_selector_goes_back_to_one_that_selects_a_ready_pod(writer, edits, undo):
    lab = Scenario()
    database, client = database_with_a_client(lab)
    for edit in edits:
        database.edit(**{"selector": {"app": "bd"}, "writer": Write(writer, lab.now), **edit})
        lab.wait(5)
    client.crash()
    assert undo_of(lab) == undo


@pytest.mark.parametrize(
    ("node_b", "undo"),
    [
        ({}, "kubectl uncordon node-a && kubectl uncordon node-b"),
        ({"cordoned_by": "kured"}, ""),
        ({"updating": True}, ""),
        ({"taints": (Taint("ToBeDeletedByClusterAutoscaler", "NoSchedule"),)}, ""),
    ],
)
def test_every_node_that_a_person_cordoned_is_uncordoned(node_b, undo):
    lab = Scenario()
    lab.node("node-a", cordoned=True, cordoned_by="kubectl")
    lab.node("node-b", **{"cordoned": True, "cordoned_by": "kubectl", **node_b})
    why = Condition("PodScheduled", "False", lab.now, "Unschedulable", "0/2 nodes: 2 node(s) were unschedulable.")
    lab.pod(node="", phase="Pending", ready=False, containers=(), unscheduled=why, created=LONG_AGO)
    lab.wait(40 * MINUTE)
    (incident,) = [each for each in lab.incidents() if each.changes]
    assert incident.undo == undo


# The context.


def test_every_program_in_a_notification_names_the_context_and_reports_do_not_double_it():
    lab = Scenario(contexts={"lab": "prod eu"})
    Rolling(lab, kind=StatefulSet, applier=HELM).release("app:2", writer="helm")
    undo = undo_of(lab)
    assert undo.startswith("helm --kube-context='prod eu' -n shop rollback store \"$(kubectl --context='prod eu' -n ")
    assert " && kubectl --context='prod eu' -n shop delete pod " in undo
    assert all(alert.annotations["next_step"].startswith("kubectl --context='prod eu' ") for alert in lab.firing())
    assert words.in_context(undo, "prod eu") == undo
    report = Report.of([lab.engine])
    assert text.render(report).count("context=") == 4
    assert "eu&#39; --" not in html.render(report).replace("&#x27;", "&#39;")


@pytest.mark.parametrize("name", ["a && kubectl b", "a' && kubectl 'b", "$(helm c)"])
def test_the_context_leaves_a_quoted_name_as_it_is(name):
    command = words.in_context(words.kubectl("get", name), "it's")
    assert shlex.split(command) == ["kubectl", "--context=it's", "get", name]
