"""Claims and volumes. Sizes are quantities as Kubernetes writes them."""

from detector.observations.facts.core import Conditioned, Object, Reference, Requirement


class PersistentVolumeClaim(Conditioned):
    phase: str | None = None
    storage_class: str | None = None  # empty asks for a volume with no class; None leaves the choice to the cluster
    volume: str = ""
    requested: str = ""
    capacity: str = ""
    access_modes: tuple[str, ...] = ()  # in full, such as "ReadWriteOnce"
    volume_mode: str = "Filesystem"
    selector: tuple[Requirement, ...] | None = None
    provisioner: str = ""  # that has been asked for a volume
    selected_node: str = ""
    resize_status: str = ""  # such as "ControllerResizeInfeasible"
    data_source: str = ""  # "Kind/name" of what its volume is to be filled from


class PersistentVolume(Object):
    phase: str | None = None
    phase_changed: float | None = None
    reason: str = ""
    message: str = ""
    storage_class: str = ""
    capacity: str = ""
    access_modes: tuple[str, ...] = ()  # in full, such as "ReadWriteOnce"
    volume_mode: str = "Filesystem"
    reclaim_policy: str = ""
    claim: Reference | None = None
    driver: str = ""
    pinned_to: str = ""  # the one node that its affinity allows


class StorageClass(Object):
    provisioner: str = ""
    binding_mode: str = "Immediate"
    default: bool = False


class VolumeAttachment(Object):
    volume: str = ""
    node: str = ""
    attacher: str = ""
    attached: bool | None = None
    attach_error: str = ""
    detach_error: str = ""
