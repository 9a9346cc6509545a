"""Faults and harmless twins of the rule on claims."""

import pytest

from detector.observations.facts import PersistentVolume, PersistentVolumeClaim, Reference, Requirement, StorageClass
from tests.engine.rules.served import see_every_kind
from tests.engine.rules.stories import fires, quiet
from tests.scenario import LONG_AGO, MINUTE, Scenario


def claim(lab, **fields):
    see_every_kind(lab)
    usual = {"phase": "Pending", "storage_class": "fast", "requested": "10Gi", "access_modes": ("ReadWriteOnce",)}
    return lab.say(PersistentVolumeClaim("data", "shop", "uid", lab.now, **usual | fields))


def storage_class(lab, provisioner="disks.example.com", **fields):
    lab.say(StorageClass("fast", "", "uid", LONG_AGO, provisioner=provisioner, **fields))


def consumer(lab, refusal):
    refused = lab.condition("PodScheduled", False, "Unschedulable", f"0/2 nodes are available: 2 {refusal}")
    return lab.pod(node="", phase="Pending", ready=None, containers=(), unscheduled=refused, claims=("data",))


@fires(
    "ClaimPending",
    300,
    problem="is not bound",
    reason="StorageClass fast does not exist",
    suspects=["StorageClass//fast"],
)
def test_class_is_missing(lab):
    pending = claim(lab)
    yield lambda: lab.event(pending, "ProvisioningFailed", 'storageclass.storage.k8s.io "fast" not found')
    lab.change(pending, phase="Bound")


@fires("ClaimPending", 300, reason="provisioner disks.example.com has not answered")
def test_provisioner_is_silent(lab):
    storage_class(lab)
    pending = claim(lab)
    yield
    lab.change(pending, phase="Bound")


@fires("ClaimPending", 300, gist="the disk quota is used up")
def test_provisioner_fails(lab):
    storage_class(lab)
    pending = claim(lab)
    yield lambda: lab.event(pending, "ProvisioningFailed", "the disk quota is used up")
    lab.delete(pending)


@fires("ClaimPending", 30, problem="is lost", reason="its volume disk-1 is gone")
def test_claim_is_lost(lab):
    bound = claim(lab, phase="Bound", volume="disk-1")
    lab.wait(MINUTE)
    lost = lab.change(bound, phase="Lost")
    yield
    lab.delete(lost)


@fires("ClaimPending", 120, problem="is not bound")  # it is sent with the alert on its consumer
def test_wait_counts_from_the_first_consumer(lab):
    storage_class(lab, "kubernetes.io/no-provisioner", binding_mode="WaitForFirstConsumer")
    pending = claim(lab)
    lab.wait(60 * MINUTE)
    consumer(lab, "node(s) didn't find available persistent volumes to bind")
    yield
    lab.change(pending, phase="Bound")


@fires("ClaimPending", 300, reason="pod app sets nodeName, so the scheduler, which starts the binding, never sees it")
def test_consumer_bypasses_the_scheduler(lab):
    storage_class(lab, binding_mode="WaitForFirstConsumer")
    pending = claim(lab)
    lab.wait(60 * MINUTE)
    pod = lab.waiting_pod(claims=("data",))
    yield
    lab.delete(pod)
    lab.delete(pending)


@pytest.mark.parametrize(
    ("volume", "says"),
    [
        ({"capacity": "1Gi"}, "has a capacity of 1Gi where the claim asks for 10Gi"),
        ({"access_modes": ("ReadOnlyMany",)}, "lacks the access mode ReadWriteOnce"),
        ({"labels": {"tier": "cold"}}, "has labels that the claim's selector does not match"),
        ({"claim": Reference("PersistentVolumeClaim", "old", "shop")}, "is already bound to claim shop/old"),
        ({"storage_class": "slow"}, "has storage class slow"),
    ],
)
def test_it_says_how_the_nearest_volume_differs(volume, says):
    lab = Scenario()
    storage_class(lab, "kubernetes.io/no-provisioner")
    fitting = {
        "storage_class": "fast",
        "capacity": "10Gi",
        "access_modes": ("ReadWriteOnce",),
        "labels": {"tier": "hot"},
    }
    lab.say(PersistentVolume("far", "", "uid-far", LONG_AGO, storage_class="tape", capacity="1Mi"))
    lab.say(PersistentVolume("near", "", "uid-near", LONG_AGO, **fitting | volume))
    claim(lab, selector=(Requirement("tier", "In", ("hot",)),))
    lab.wait(6 * MINUTE)
    assert len(lab.firing()) == 1
    assert lab.finding("ClaimPending").reason.endswith(f"near, {says}")


@quiet("ClaimPending")
def test_claim_waits_for_its_first_consumer(lab):
    storage_class(lab, binding_mode="WaitForFirstConsumer")
    claim(lab)


@quiet("ClaimPending", but=["PodUnschedulable"])
def test_consumer_has_no_room_for_another_reason(lab):
    storage_class(lab, binding_mode="WaitForFirstConsumer")
    claim(lab)
    consumer(lab, "Insufficient cpu")


@quiet("ClaimPending")
def test_provisioning_takes_some_minutes(lab):
    storage_class(lab)
    pending = claim(lab)
    lab.wait(4 * MINUTE)
    lab.change(pending, phase="Bound")
