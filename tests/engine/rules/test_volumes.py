"""Faults and harmless twins of the rule on volumes."""

from detector.observations.facts import PersistentVolume, PersistentVolumeClaim, VolumeAttachment
from tests.engine.rules.served import see_every_kind
from tests.engine.rules.stories import fires, quiet
from tests.scenario import LONG_AGO, MINUTE


def volume(lab, phase, **fields):
    see_every_kind(lab)
    return lab.say(PersistentVolume("data", "", "uid", LONG_AGO, phase=phase, phase_changed=lab.now, **fields))


def attachment(lab, **fields):
    usual = {"volume": "data", "node": "node-a", "attacher": "disks.example.com", "attached": False}
    return lab.say(VolumeAttachment("csi-1f", "", "uid", lab.now, **usual | fields))


def claim(lab, **fields):
    usual = {"phase": "Bound", "requested": "20Gi", "capacity": "10Gi"}
    return lab.say(PersistentVolumeClaim("data", "shop", "uid", LONG_AGO, **usual | fields))


@fires("VolumeFailed", 30, problem="has failed", gist="no deleter")
def test_volume_cannot_be_reclaimed(lab):
    failed = volume(lab, "Failed", message="no deleter")
    yield
    lab.delete(failed)


@fires("VolumeFailed", 300, problem="cannot be deleted", gist="it has snapshots")
def test_driver_cannot_delete(lab):
    released = volume(lab, "Released", reclaim_policy="Delete")
    yield lambda: lab.event(released, "VolumeFailedDelete", "it has snapshots")
    lab.delete(released)


@fires(
    "VolumeFailed",
    300,
    about="PersistentVolume//data",
    on="VolumeAttachment//csi-1f",
    problem="attach it to node node-a",
    gist="attempt",
)
def test_attachment_keeps_failing(lab):
    first = attachment(lab, attach_error="attempt 1")
    yield lambda: lab.change(first, attach_error=f"attempt {lab.now}")
    lab.change(first, attached=True, attach_error="")


@fires("VolumeFailed", 600, reason="driver disks.example.com has not answered")
def test_attachment_is_never_answered(lab):
    waiting = attachment(lab)
    yield
    lab.delete(waiting)


@fires("VolumeFailed", 300, problem="cannot be resized", gist="over the quota")
def test_resize_keeps_failing(lab):
    claim(lab, conditions=(lab.condition("ControllerResizeError", True, message="over the quota"),))
    yield
    claim(lab, capacity="20Gi")


@fires("VolumeFailed", 300, problem="cannot be resized", gist="too soon")
def test_resize_fails_in_events_alone(lab):
    growing = claim(lab)
    yield lambda: lab.event(growing, "VolumeResizeFailed", "too soon")
    claim(lab, capacity="20Gi")


@quiet("VolumeFailed")
def test_retained_moved_and_waiting_for_a_pod(lab):
    volume(lab, "Released", reclaim_policy="Retain")
    claim(lab, conditions=(lab.condition("FileSystemResizePending", True),))
    moving = attachment(lab, attach_error="still attached to node-b")
    lab.wait(4 * MINUTE)
    lab.change(moving, attached=True, attach_error="")
