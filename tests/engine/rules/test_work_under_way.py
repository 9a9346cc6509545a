"""Work on resources and volumes that explains a delay, each with its twin in which the work never ends."""

import pytest

from detector.engine.base.keys import subject_of
from detector.observations.decoding import fact_of
from detector.observations.facts import (
    Condition,
    Container,
    CustomResource,
    PersistentVolume,
    PersistentVolumeClaim,
    PodDisruptionBudget,
    Reference,
    Requirement,
    StorageClass,
    Taint,
)
from detector.observations.health import Health, State, Task, Work
from tests.engine.rules.served import see_every_kind
from tests.engine.rules.stories import fires, quiet
from tests.scenario import HOUR, LONG_AGO, MINUTE, Scenario, names

UID = "dbe6c28b-0762-4d8c-a741-bb7ca092ad8a"


def database(lab, state=State.FAILING, reason="NotReady", work=None):
    health = Health(state, "Ready=False", reason, since=lab.now, work=work)
    return lab.say(CustomResource("db", "shop", "uid", LONG_AGO, of="Database", group="example.com", health=health))


@pytest.mark.parametrize("task", Task)
@pytest.mark.parametrize("ends", [True, False])
def test_a_resource_gets_the_time_that_its_work_is_allowed(task, ends):
    lab = Scenario()
    database(lab, work=Work(task, HOUR))
    lab.wait(HOUR - MINUTE)
    assert not lab.ever()
    if ends:
        database(lab, State.HEALTHY)
    lab.wait(2 * MINUTE)
    assert names(lab.ever()) == ["ResourceNotReady"] * (not ends)


@pytest.mark.parametrize(("reason", "minutes"), [("UpgradeFailed", 0), ("NotReady", 5)])
def test_the_wait_ends_with_a_failure_or_soon_after_the_work(reason, minutes):
    lab = Scenario()
    database(lab, work=Work(Task.MAINTAINING, 2 * HOUR))
    lab.wait(20 * MINUTE)
    ended = lab.now
    lab.wait(10 * MINUTE, MINUTE, lambda: database(lab, reason=reason))
    (alert,) = lab.firing()
    assert alert.starts_at - ended == pytest.approx(minutes * MINUTE, abs=2)


@quiet("ResourceNotReady")
def test_work_pauses_between_its_steps(lab):
    for _ in range(4):
        database(lab, work=Work(Task.MAINTAINING, 2 * HOUR))
        lab.wait(8 * MINUTE)
        database(lab)
        lab.wait(3 * MINUTE)
    database(lab, State.HEALTHY)


def karpenter(lab, kind, name, *conditions, **metadata):
    rows = [dict(zip(("type", "status", "reason"), each.split(), strict=True)) for each in conditions]
    content = {"metadata": {"name": name, "uid": name, **metadata}, "status": {"conditions": rows}}
    fact = fact_of(kind, {"apiVersion": "karpenter.sh/v1", **content})
    return lab.change(fact, created=LONG_AGO if kind == "NodePool" else lab.now)


@pytest.mark.parametrize("has_failed_for_days", [False, True])
def test_nodes_that_never_register_are_one_incident_on_their_pool(has_failed_for_days):
    lab = Scenario()
    owner = {"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "name": "general", "controller": True}
    failing = ("Ready True Ready", "NodeRegistrationHealthy False RegistrationFailed")
    karpenter(lab, "NodePool", "general", *failing[: 1 + has_failed_for_days])
    lab.wait(25 * HOUR * has_failed_for_days)
    refused = lab.condition("PodScheduled", False, "Unschedulable", "0/2 nodes are available: 2 Insufficient cpu.")
    waiting = {"node": "", "phase": "Pending", "ready": False, "containers": (), "unscheduled": refused}
    pods = [lab.pod(f"{name}-1", owner=lab.deployment(name)[1], **waiting) for name in ("web", "cart")]
    for attempt in "bcd":  # each claim is given up after 15 minutes, and another is made
        claims = []
        for pod, letter in zip(pods, "xz", strict=True):
            name = f"general-{attempt * 4}{letter}"
            claims.append(karpenter(lab, "NodeClaim", name, "Registered Unknown NodeNotFound", ownerReferences=[owner]))
            lab.event(pod, "Nominated", f"Pod should schedule on: nodeclaim/{name}", warning=False)
        lab.wait(15 * MINUTE)
        assert [incident.root for incident in lab.incidents()] == [subject_of("NodePool.karpenter.sh//general")]
        karpenter(lab, "NodePool", "general", *failing)
        for claim in claims:
            lab.delete(claim)
    assert names(lab.firing()) == ["PodUnschedulable", "PodUnschedulable", "ResourceNotReady"]
    assert len({alert.labels["incident"] for alert in lab.firing()}) == 1


def claim(lab, name="data", namespace="shop", uid=UID, **fields):
    see_every_kind(lab)
    lab.say(StorageClass("fast", "", "uid", LONG_AGO, provisioner="disks.example.com"))
    usual = {"phase": "Pending", "storage_class": "fast"}
    return lab.say(PersistentVolumeClaim(name, namespace, uid, lab.now, **usual | fields))


def populated(lab):
    claim(lab, f"prime-{UID}", "populator", "uid-prime", phase="Bound")
    return claim(lab, data_source="Import/disk"), None


def populated_beside_it(lab):
    claim(lab, "scratch", uid="uid-scratch", phase="Bound", owner=Reference("PersistentVolumeClaim", "data"))
    return claim(lab, data_source="Import/disk"), None


def restored(lab):
    pending = claim(lab, selector=(Requirement("backup.example.com/dynamic-pv-restore", "In", ("data",)),))
    return pending, lambda: lab.event(pending, "ProvisioningFailed", "claim Selector is not supported")


def cloned(lab):
    pending = claim(lab, data_source="VolumeSnapshot/nightly")
    lab.event(pending, "ProvisioningFailed", "rpc error: code = DeadlineExceeded desc = context deadline exceeded")
    return pending, lambda: lab.event(pending, "ProvisioningFailed", "code = Aborted desc = clone is in progress")


def imported(lab):
    pending = claim(lab)
    return pending, lambda: lab.event(pending, "ImportInProgress", "Import into data in progress", warning=False)


def attempted(lab):
    pending = claim(lab)
    return pending, lambda: lab.event(pending, "Provisioning", "External provisioner is provisioning", warning=False)


@pytest.mark.parametrize(
    ("work", "minutes"),
    [(populated, 120), (populated_beside_it, 120), (restored, 120), (cloned, 120), (imported, 120), (attempted, 20)],
)
@pytest.mark.parametrize("ends", [True, False])
def test_a_claim_and_its_pod_wait_for_work_on_its_volume(work, minutes, ends):
    lab = Scenario()
    pending, report = work(lab)
    why = "0/2 nodes are available: pod has unbound immediate PersistentVolumeClaims."
    refused = lab.condition("PodScheduled", False, "Unschedulable", why)
    pod = lab.pod(node="", phase="Pending", ready=False, containers=(), unscheduled=refused, claims=("data",))
    lab.wait((minutes - 1) * MINUTE, 4 * MINUTE, report)
    assert not lab.ever()
    if ends:
        lab.change(pending, phase="Bound")
        lab.wait(5)
        lab.mend(pod)
    lab.wait(2 * MINUTE)
    assert names(lab.ever()) == ([] if ends else ["ClaimPending", "PodUnschedulable"])


@fires("ClaimPending", 300, reason="it has not been filled from Import/disk")
def test_no_populator_takes_a_claim_up(lab):
    pending = claim(lab, data_source="Import/disk")
    lab.event(pending, "Provisioning", "Assuming an external populator will provision the volume", warning=False)
    yield
    lab.delete(pending)


@fires("ClaimPending", 11 * MINUTE, gist="clone is in progress")
def test_a_provisioner_stops_reporting_progress(lab):
    pending = claim(lab)
    lab.event(pending, "ProvisioningFailed", "code = Aborted desc = clone is in progress")
    yield
    lab.delete(pending)


@fires("ClaimPending", 300, gist="quota")
def test_each_attempt_to_provision_fails(lab):
    pending, attempt = attempted(lab)
    yield lambda: (attempt(), lab.event(pending, "ProvisioningFailed", "the quota is used up"))
    lab.delete(pending)


@quiet("ClaimPending")
def test_a_helper_claim_is_lost_for_a_moment_or_kept_after_its_handover(lab):
    brief, kept = (claim(lab, name, uid=name, phase="Bound", volume=name) for name in ("brief", f"prime-{UID}"))
    lab.wait(MINUTE)
    lab.say(PersistentVolume(kept.volume, phase="Bound", claim=Reference("PersistentVolumeClaim", "data", "shop", UID)))
    lab.change(kept, phase="Lost")
    lost = lab.change(brief, phase="Lost")
    lab.wait(2)
    lab.delete(lost)


@pytest.mark.parametrize(
    ("init", "labels", "minutes"),
    [
        ("restore-wait", None, 120),
        ("hold", {"backup.example.com/restore-name": "monday"}, 120),
        ("wait-for-db", None, 5),
    ],
)
def test_a_restored_workload_waits_for_its_data_but_not_for_ever(init, labels, minutes):
    lab = Scenario()
    _, owner = lab.deployment(ready=0, conditions=(lab.condition("Available", False),))
    containers = (
        Container(init, "helper:1", "running", False, 0, lab.now, init=True),
        Container("main", "app:1", "waiting", False, 0, reason="PodInitializing"),
    )
    lab.pod(owner=owner, labels=labels, phase="Pending", ready=False, containers=containers)
    lab.wait((minutes - 1) * MINUTE)
    assert not lab.ever()
    lab.wait(2 * MINUTE)
    assert lab.firing("WorkloadUnavailable")


@pytest.mark.parametrize(
    ("kind", "reason", "message", "minutes"),
    [
        ("ClusterPolicy", "PolicyViolation", "Pod ci/a: [limits] fail; running as root is not allowed", None),
        ("Pod", "AuditViolation", "Constraint: limits, Message: no limits", None),
        ("Pod", "DryrunViolation", "Dryrun violation", None),
        ("Pod", "WarningAdmission", "Admission webhook raised a warning for this request", None),
        ("ClusterPolicy", "PolicyViolation", "Pod ci/a: [limits] fail (blocked); no limits", 10),
        ("Pod", "FailedAdmission", "Admission webhook denied request", 10),
        ("Sink", "AuditLogFailed", "the bucket is gone", 10),
        ("Objective", "SLOViolation", "too slow", 10),
        ("PodGroup", "Unschedulable", "4/4 tasks in gang unschedulable", 60),
        ("Training", "PodGroupPending", "its group is in the queue", 60),
    ],
)
def test_a_warning_that_blocks_nothing_never_alerts_and_one_of_a_queue_does_late(kind, reason, message, minutes):
    lab = Scenario(events_only=True)
    began, about = lab.now, Reference(kind, "one", "shop", group="" if kind == "Pod" else "example.com")
    lab.wait(70 * MINUTE, 25, lambda: lab.event(about, reason, message))
    assert [round((alert.starts_at - began) / MINUTE) for alert in lab.ever()] == ([minutes] if minutes else [])


@pytest.mark.parametrize(
    ("is_draining", "is_blocked", "fired"),
    [(True, False, []), (True, True, ["NodeDrainStuck"]), (False, False, ["WarningEventRepeating"])],
)
def test_the_warnings_of_a_drain_are_left_to_the_rule_on_drains(is_draining, is_blocked, fired):
    lab = Scenario()
    pod = lab.pod(labels={"app": "db"})
    node = lab.node("node-a", taints=(Taint("karpenter.sh/disrupted"),) * is_draining)
    if is_blocked:
        lab.say(PodDisruptionBudget("quorum", "shop", "uid", selector=(Requirement("app", "In", ("db",)),), allowed=0))
    else:
        lab.terminate(pod, HOUR, disruption=Condition("DisruptionTarget", "True", lab.now, "EvictionByEvictionAPI"))
    lab.wait(40 * MINUTE, 20, lambda: lab.event(node, "FailedDraining", "1 pods are waiting to be evicted"))
    assert names(lab.ever()) == fired
