"""Custom resources that are idle with, wait for, or fail because of other objects."""

import pytest

from detector.engine.base import words
from detector.observations.decoding import fact_of
from detector.observations.facts import Reference
from detector.observations.facts.core import Applier, Tool
from tests.engine.incidents.faults import App, roots
from tests.observations.test_health import said
from tests.scenario import HOUR, LONG_AGO, MINUTE, Scenario, names

RELEASE, KUSTOMIZATION = "HelmRelease.helm.toolkit.fluxcd.io", "Kustomization.kustomize.toolkit.fluxcd.io"


def resource(lab, kind, name, *conditions, message="", spec=None, status=None, **fields):
    kind, _, group = kind.partition(".")
    status = said(*conditions, **status or {})
    for condition in status["conditions"]:
        condition |= {"message": message, "lastTransitionTime": words.moment(lab.now)}
    created = words.moment(fields.pop("created", LONG_AGO))
    metadata = {"name": name, "namespace": "shop", "uid": f"{kind}-{name}", "creationTimestamp": created}
    content = {"apiVersion": f"{group or 'example.com'}/v1", "metadata": metadata, "spec": spec, "status": status}
    return lab.change(fact_of(kind, content), **fields)


def owner(kind, name):
    return Reference(kind, name, group="example.com")


def paged(lab):
    return sorted(alert.labels["name"] for alert in lab.ever())


@pytest.mark.parametrize(
    ("conditions", "of_its_part", "alerts"),
    [
        (("Active=False:NoTraffic", "Ready=False:NoTraffic"), "Ready=Unknown:NoHealthyBackends", []),
        (("Active=False:NotTriggered", "Ready=True"), "Ready=False:NoBackends", []),
        (("Active=False:NoTraffic", "Ready=False:NoTraffic"), "Ready=False:SyncFailed", ["part"]),
        (("Active=False:NoTraffic", "Ready=False:MissingTarget"), "Ready=True", ["whole"]),
        (("Ready=False:Idle", "Degraded=True"), "Ready=True", ["whole"]),
        (("Active=True", "Ready=True"), "Ready=Unknown:NoHealthyBackends", ["part"]),
    ],
)
def test_what_is_idle_pages_only_for_a_fault(conditions, of_its_part, alerts):
    lab = Scenario()
    resource(lab, "Scaler", "whole", *conditions)
    resource(lab, "Backend", "part", of_its_part, owner=owner("Scaler", "whole"))
    lab.wait(HOUR)
    assert paged(lab) == alerts


def test_what_an_idle_resource_owns_has_the_usual_time_once_that_wakes():
    lab = Scenario()
    resource(lab, "Scaler", "whole", "Active=False:NoTraffic")
    resource(lab, "Backend", "part", "Ready=False:NoBackends", owner=owner("Scaler", "whole"))
    lab.wait(HOUR)
    resource(lab, "Scaler", "whole", "Active=True")
    lab.wait(9 * MINUTE)
    assert not lab.ever()
    lab.wait(2 * MINUTE)
    assert paged(lab) == ["part"]


@pytest.mark.parametrize(
    ("conditions", "status", "says"),
    [
        (("Ready=False",), {}, "is not ready (Ready=False)"),
        (("Ready=True", "Synced=False"), {}, "reports a problem (Synced=False)"),
        (("Scheduled=True",), {"state": "detached", "robustness": "faulted"}, "reports a problem (robustness faulted)"),
        ((), {"robustness": "unknown", "logLevel": "error", "lastSync": "failed", "reason": "Failed"}, None),
        (("Ready=True",), {"mirror": "degraded"}, None),
    ],
)
def test_an_alert_says_no_more_than_the_resource_does(conditions, status, says):
    lab = Scenario()
    resource(lab, "Disk", "one", *conditions, status=status)
    lab.wait(11 * MINUTE)
    assert [alert.annotations["summary"] for alert in lab.ever()] == ([f"Disk shop/one {says}"] if says else [])


@pytest.mark.parametrize("kind", ["Machine.cluster.x-k8s.io", "Machine.machine.openshift.io"])
@pytest.mark.parametrize(("phase", "minutes"), [("Provisioning", 30), ("Failed", 10)])
def test_a_machine_has_the_time_to_be_made(kind, phase, minutes):
    lab = Scenario()
    resource(lab, kind, "one", "Ready=False:WaitingForInfrastructure", status={"phase": phase}, created=lab.now)
    lab.wait((minutes - 1) * MINUTE)
    assert not lab.ever()
    lab.wait(2 * MINUTE)
    assert paged(lab) == ["one"]


def dependants_of_an_upgrade(lab):
    resource(lab, KUSTOMIZATION, "base", "Ready=Unknown:Progressing", spec={"timeout": "20m"})
    for name, needs in (("middle", "base"), ("top", "middle")):
        resource(lab, KUSTOMIZATION, name, "Ready=False:DependencyNotReady", spec={"dependsOn": [{"name": needs}]})
    lab.wait(20 * MINUTE)
    assert not lab.ever()


def test_dependants_wait_for_work_on_what_they_depend_on_and_then_have_their_own_time():
    lab = Scenario()
    dependants_of_an_upgrade(lab)
    resource(lab, KUSTOMIZATION, "base", "Ready=True")
    lab.wait(30)
    resource(lab, KUSTOMIZATION, "middle", "Ready=Unknown:Progressing", spec={"timeout": "15m"})
    lab.wait(15 * MINUTE)
    assert not lab.ever()
    lab.wait(2 * MINUTE)
    assert paged(lab) == ["middle", "top"]


def test_dependants_page_with_work_that_never_ends():
    lab = Scenario()
    dependants_of_an_upgrade(lab)
    lab.wait(2 * MINUTE)
    assert paged(lab) == ["base", "middle", "top"]
    assert roots(lab) == ["Kustomization/base"]


@pytest.mark.parametrize(
    ("applied_by", "reason", "message", "is_its_cause"),
    [
        ("web", "UpgradeFailed", "context deadline exceeded", True),
        ("other", "UpgradeFailed", "context deadline exceeded", False),
        ("web", "ArtifactFailed", "could not load chart: context deadline exceeded", False),
        ("web", "UpgradeFailed", "failed calling webhook: context deadline exceeded", False),
    ],
)
def test_a_release_that_waits_for_a_crashing_workload_is_in_its_incident(applied_by, reason, message, is_its_cause):
    lab = Scenario()
    app = App(lab)
    app.deployment = lab.change(app.deployment, applier=Applier(Tool.FLUX_HELM, applied_by, "shop"))
    lab.wait(2 * HOUR)
    applier = Applier(Tool.FLUX, "all", "shop")
    resource(lab, RELEASE, "web", f"Ready=False:{reason}", message=message, applier=applier)
    resource(lab, KUSTOMIZATION, "all", "Ready=False:HealthCheckFailed")
    lab.wait(4 * MINUTE)
    app.crash()
    lab.wait(7 * MINUTE)
    assert len(lab.firing("ResourceNotReady")) == 2
    assert roots(lab) == ["Deployment/web"] + ["HelmRelease/web"] * (not is_its_cause)


def test_runners_whose_pods_do_not_fit_are_one_incident_and_one_without_a_pod_is_its_own():
    lab = Scenario()
    resource(lab, "RunnerSet", "linux")
    refused = lab.condition("PodScheduled", False, "Unschedulable", "0/2 nodes are available: 2 Insufficient cpu.")
    for name in ("one", "two", "podless"):
        resource(lab, "Runner", name, status={"ready": False}, owner=owner("RunnerSet", "linux"), created=lab.now)
    for name in ("one", "two"):
        waiting = {"node": "", "phase": "Pending", "ready": False, "containers": (), "unscheduled": refused}
        lab.pod(name, owner=owner("Runner", name), **waiting)
    lab.wait(11 * MINUTE)
    assert names(lab.firing()) == ["PodUnschedulable", *["ResourceNotReady"] * 3]
    assert roots(lab) == ["Runner/podless", "RunnerSet/linux"]


@pytest.mark.parametrize(("belongs_to", "expected"), [("whole", ["Part/one"]), ("other", ["Part/one", "Stack/whole"])])
def test_a_resource_that_is_unready_with_one_that_it_owns_is_in_its_incident(belongs_to, expected):
    lab = Scenario()
    resource(lab, "Stack", "whole", "Ready=False")
    resource(lab, "Part", "one", "Ready=False:QuotaExceeded", owner=owner("Stack", belongs_to))
    lab.wait(11 * MINUTE)
    assert roots(lab) == expected
