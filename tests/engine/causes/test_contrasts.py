"""A change is blamed only if it can have reached what fails, and if who else fails agrees with it.

Times are in seconds from the moment at which the victim begins to fail.
"""

from functools import partial

import pytest
from planted.api import name_of
from planted.pods import Failure
from planted.scene import Scene, subject_of
from planted.scoring import incidents_of, replay

UNREADY = Failure("probe", "HTTP probe failed with statuscode: 503")


def fail(scene, app, failure=UNREADY):
    scene.plan(0, "fails", partial(app.fail, failure))


def incident_of_victim(scene):
    [incident] = incidents_of(replay(scene.record()), scene.victim)
    return incident


def blamed(incident):
    return [change.subject for change in incident.changes if change.blamed]


@pytest.mark.parametrize("is_mounted", [True, False])
def test_an_edit_reaches_running_pods_through_a_volume_and_not_through_variables(is_mounted):
    scene = Scene(seed=1)
    settings = scene.settings()
    (scene.victim.mount if is_mounted else scene.victim.take_variables)(settings)
    scene.plan(-40, "is edited", partial(scene.edit_settings, settings, "kubectl-edit"))
    fail(scene, scene.victim)

    assert blamed(incident_of_victim(scene)) == ([subject_of(settings)] if is_mounted else [])


def test_an_edit_that_only_takes_back_a_slip_is_not_blamed():
    scene = Scene(seed=1)
    settings = scene.settings()
    scene.victim.mount(settings)
    before = dict(settings["data"])

    def take_back():
        settings["data"] = before
        scene.api.write(settings, "kubectl-edit")

    scene.plan(-90, "is edited", partial(scene.edit_settings, settings, "kubectl-edit"))
    scene.plan(-40, "is put back", take_back)
    fail(scene, scene.victim)

    assert blamed(incident_of_victim(scene)) == []


@pytest.mark.parametrize("strangers", [0, 3])
def test_a_release_that_ran_well_is_not_blamed_for_what_strikes_strangers_too(strangers):
    scene = Scene(seed=1)
    scene.plan(-180, "is released", scene.victim.release)
    for app in (scene.victim, *(scene.app(scene.namespace()) for _ in range(strangers))):
        fail(scene, app)

    assert blamed(incident_of_victim(scene)) == ([] if strangers else [subject_of(scene.victim.deployment)])


@pytest.mark.parametrize("other_client_fails", [True, False])
def test_a_healthy_dependencys_release_is_blamed_only_if_its_other_client_fails_too(other_client_fails):
    scene = Scene(seed=1)
    scene.neighbour.call(scene.backend)
    scene.plan(-50, "is released", scene.backend.release)
    fail(scene, scene.victim)
    if other_client_fails:
        fail(scene, scene.neighbour)

    assert blamed(incident_of_victim(scene)) == ([subject_of(scene.backend.deployment)] if other_client_fails else [])


def test_a_key_that_the_error_names_comes_before_the_release_that_first_missed_it():
    scene = Scene(seed=1)
    settings = scene.create("ConfigMap", scene.victim.namespace, data={"url": "1", "size": "2"})
    source = {"configMapKeyRef": {"name": name_of(settings), "key": "url"}}
    scene.victim.container.setdefault("env", []).append({"name": "URL", "valueFrom": source})

    def remove_key():
        del settings["data"]["url"]
        scene.api.write(settings, "kubectl-edit")

    scene.plan(-600, "loses a key", remove_key)
    scene.plan(0, "is released", partial(scene.victim.release, Failure("config", "couldn't find key url in ConfigMap")))

    assert incident_of_victim(scene).causes[0].subject == subject_of(settings)


def test_a_lowered_default_limit_is_blamed_and_not_the_release_whose_pods_first_got_it():
    scene = Scene(seed=1)
    scene.victim.container["resources"] = {}
    spec = {"limits": [{"type": "Container", "default": {"memory": "1Gi"}}]}
    limits = scene.create("LimitRange", scene.victim.namespace, spec=spec)
    write = scene.api.write

    def admit(content, *writer):
        if content["kind"] == "Pod" and limits["spec"]["limits"][0]["default"]["memory"] == "64Mi":
            content["spec"]["containers"][0]["resources"] = {"limits": {"memory": "64Mi"}}
        return write(content, *writer)

    def lower():
        limits["spec"]["limits"][0]["default"]["memory"] = "64Mi"
        write(limits, "kubectl-edit")

    scene.api.write = admit
    scene.plan(-120, "is lowered", lower)
    scene.plan(0, "is released", partial(scene.victim.release, Failure("memory")))

    incident = incident_of_victim(scene)
    assert (blamed(incident), incident.undo) == ([subject_of(limits)], "")


@pytest.mark.parametrize("error", ["dial tcp: lookup example.org: no such host", "statuscode: 500"])
def test_an_edit_to_a_ready_dns_server_is_blamed_for_a_lone_failure_only_if_lookups_fail(error):
    scene = Scene(seed=1)
    dns = scene.app(scene.namespace("kube-system"), 2, name="coredns")
    corefile = scene.create("ConfigMap", "kube-system", data={"Corefile": "10"})
    dns.mount(corefile)
    scene.plan(-60, "is edited", partial(scene.edit_settings, corefile, "kubectl-edit"))
    fail(scene, scene.victim, Failure("probe", error))

    assert blamed(incident_of_victim(scene)) == ([subject_of(corefile)] if "lookup" in error else [])


def test_an_autoscalers_edit_is_blamed_and_not_the_scaling_that_follows_from_it():
    scene = Scene(seed=1)
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": scene.victim.name}
    spec = {"scaleTargetRef": target, "minReplicas": 1, "maxReplicas": 30}
    autoscaler = scene.create("HorizontalPodAutoscaler", scene.victim.namespace, apiVersion="autoscaling/v2", spec=spec)

    def raise_minimum():
        autoscaler["spec"]["minReplicas"] = 6
        scene.api.write(autoscaler, "kubectl-edit")

    def scale():
        scene.victim.refusal = lambda name: f"pods {name} is forbidden"
        scene.victim.scale(6, "kube-controller-manager")

    scene.plan(-10, "is edited", raise_minimum)
    scene.plan(0, "is scaled", scale)

    assert blamed(incident_of_victim(scene)) == [subject_of(autoscaler)]


def test_a_default_limit_is_not_blamed_for_pods_that_were_made_before_it():
    scene = Scene(seed=1)
    spec = {"limits": [{"type": "Container", "default": {"memory": "1Gi"}}]}
    limits = scene.create("LimitRange", scene.victim.namespace, spec=spec)

    def lower():
        limits["spec"]["limits"][0]["default"]["memory"] = "512Mi"
        scene.api.write(limits, "kubectl-edit")

    scene.plan(-20, "is lowered", lower)
    for app in (scene.victim, scene.neighbour):
        fail(scene, app, Failure("memory"))

    incident = incident_of_victim(scene)
    assert blamed(incident) == []
    assert any(name_of(limits) in reason for reason in incident.ruled_out)
