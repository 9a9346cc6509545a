"""One image, chart version or release has one label in every cluster that it breaks, and nothing else has it."""

import pytest
from msgspec.structs import replace

from detector.engine.engine import Engine
from detector.engine.model.versions import Image
from detector.observations.facts import Applier, CustomResource, Tool, Variable
from tests.engine.incidents.faults import App, crashing, one
from tests.engine.incidents.test_restores import Restarting
from tests.scenario import HOUR, MINUTE, Scenario, settings_of

OLD, BAD = "registry.example.com/shop/api:1.4.1", "registry.example.com/shop/api:1.4.2"


def running(name="api", namespace="shop", image=OLD, lab=None):
    lab = lab or Scenario()
    app = App(lab, name, namespace, image=image)
    lab.wait(2 * HOUR)
    return app


def break_with(app, fail=App.crash, **container):
    app.release(**container)
    app.lab.wait(10)
    fail(app)
    app.lab.wait(6 * MINUTE)
    return app.lab


def label(lab):
    """Returns the value that all of the firing alerts have."""
    (value,) = {alert.labels.get("fleet_cause") for alert in lab.firing()}
    return value


def exit_with(code):
    def fail(app):
        container = crashing(app.lab)
        app.fail(replace(container, exit=replace(container.exit, code=code)))

    return fail


def test_an_image_has_one_label_whatever_its_workloads_are_called_and_however_many_take_it():
    alone = break_with(running(), image=BAD)
    renamed = break_with(running("backend", "store", "registry.example.com/shop/api:1.3"), image=BAD)
    first = running()
    second = running("worker", lab=first.lab)
    second.release(image=BAD)
    both = break_with(first, lambda app: (app.crash(), second.crash()), image=BAD)

    assert [each.root.kind for lab in (alone, both) for each in lab.incidents()] == ["Deployment", "Image"]
    assert label(alone) == label(renamed) == label(both) == alone.incidents()[0].fleet_cause.id
    assert one(alone, "PodCrashLooping").annotations["fleet_summary"] == f"image {BAD}"


def test_equal_names_with_another_image_or_another_failure_have_labels_of_their_own():
    labels = [
        label(break_with(running(), image=BAD)),
        label(break_with(running(), image=BAD.replace("1.4.2", "1.4.3"))),
        label(break_with(running(), image=BAD.replace("example.com", "example.org"))),
        label(break_with(running(), exit_with(139), image=BAD)),
        label(break_with(running(), App.cannot_pull, image=BAD)),
    ]
    assert all(labels)
    assert len(set(labels)) == len(labels)


def test_an_image_that_is_not_to_blame_gives_no_label():
    unchanged = running(image=BAD)
    unchanged.crash()
    unchanged.lab.wait(6 * MINUTE)
    assert label(unchanged.lab) is None
    assert label(break_with(running(image=BAD), variables=(Variable("MODE", 7),))) is None
    assert label(break_with(running(), lambda app: app.cannot_pull("401 Unauthorized"), image=BAD)) is None


@pytest.mark.parametrize(
    "reference",
    [
        "api",
        "api:latest",
        "a.example.com/api:main",
        "localhost:5000/api:2",
        "registry:5000/api:2",
        "registry.tools.svc:5000/api:2",
        "registry.tools.svc.cluster.local/api:2",
        "10.0.0.7:5000/api:2",
    ],
)
def test_a_name_that_each_cluster_may_resolve_differently_identifies_nothing(reference):
    assert Image.parse(reference).identity == ""


def test_spellings_of_one_image_are_one_identity():
    assert Image.parse("nginx:1.27").identity == Image.parse("docker.io/library/nginx:1.27").identity != ""
    assert Image.parse("localhost/a@sha256:1f").identity == Image.parse("b.example.com/a:2@sha256:1f").identity != ""


def upgraded(name, before, after, image=OLD):
    app = running(image=image)
    app.deployment = app.lab.change(app.deployment, labels={name: before})
    app.deployment = replace(app.deployment, labels={name: after})
    return break_with(app, variables=(Variable("MODE", 7),))


@pytest.mark.parametrize(("name", "type"), [("helm.sh/chart", "chart"), ("app.kubernetes.io/version", "release")])
def test_a_new_version_has_one_label_for_one_program(name, type):
    value = label(upgraded(name, "app-1", "app-2"))
    assert value.startswith(type)
    assert label(upgraded(name, "app-0", "app-2")) == value
    assert label(upgraded(name, "app-1", "app-3")) not in (value, None)
    assert label(upgraded(name, "app-1", "app-2", image="registry.example.com/mail/relay:3")) not in (value, None)
    assert label(upgraded(name, "app-2", "app-2")) is None, "only this cluster's values have changed"


def test_a_commit_that_is_synced_has_one_label():
    def synced(commit):
        app = running()
        source = CustomResource("shop", "argocd", "uid", of="Application", group="argoproj.io", revision="aaa1")
        app.lab.say(source)
        app.lab.wait(HOUR)
        app.lab.change(source, revision=commit)
        app.deployment = replace(app.deployment, applier=Applier(Tool.ARGO_CD, "shop"))
        return label(break_with(app, writer="argocd-controller", variables=(Variable("MODE", 7),)))

    assert synced("bbb2") == synced("bbb2") != synced("ccc3")


@pytest.mark.parametrize("scenario", [Scenario, Restarting])
def test_later_symptoms_have_their_incidents_label(scenario):
    api = running(lab=scenario())
    client = running("web", lab=api.lab)
    client.set_variables(*App(Scenario(), calls="api").deployment.template.containers[0].variables)
    api.lab.wait(2 * HOUR)
    lab = break_with(api, image=BAD)
    client.crash()
    lab.wait(MINUTE)
    assert one(lab, "PodCrashLooping", "web").labels["fleet_cause"] == label(lab)


def test_an_incident_that_an_earlier_release_has_sent_gains_no_label():
    api = running()
    lab = break_with(api, lambda app: app.crash(only=0), image=BAD)
    publisher = lab.engine.pipeline.publisher
    for alert in publisher.firing():
        for name in ("fleet_cause", "root_kind", "root_namespace", "root_name"):
            del alert.labels[name]
    chunks = [chunk for chunk in lab.engine.checkpoint(whole=True) if b"fleet-labels" not in chunk]
    (before,) = lab.firing()
    lab.engine = Engine("lab", settings_of(), chunks, keep_history=True)
    api.crash()
    lab.wait(6 * MINUTE)
    assert len(lab.firing()) > 1
    assert one(lab, "PodCrashLooping").labels == before.labels
    assert label(lab) is None
    assert lab.incidents()[0].fleet_cause.name == BAD


def test_a_worsening_leaves_the_fleets_group_and_so_pages():
    api = running()
    lab = break_with(api, lambda app: app.crash(only=0), image=BAD)
    assert label(lab)
    lab.wait(30 * MINUTE)
    api.crash()
    lab.wait(6 * MINUTE)
    assert label(lab) is None


def test_a_users_own_labels_of_these_names_prevail():
    own = {"fleet_cause": "ours", "root_kind": "tree"}
    app = running(lab=Scenario(externalLabels=own, copyLabels=["root-name"]))
    app.deployment = app.lab.change(app.deployment, labels={"root-name": "oak"})
    labels = one(break_with(app, image=BAD), "PodCrashLooping").labels
    assert labels.items() >= {**own, "root_name": "oak", "root_namespace": "shop"}.items()
