"""Claims, volumes, classes and attachments. Their free-form options can hold secrets, and are not decoded here."""

from datetime import datetime

from detector.observations.facts import (
    PersistentVolume,
    PersistentVolumeClaim,
    Reference,
    StorageClass,
    VolumeAttachment,
)
from detector.observations.kubernetes.meta import (
    NAME_LIMIT,
    NodeSelector,
    Part,
    Quantity,
    ReferencePart,
    Schema,
    Selector,
    Status,
    message_of,
    seconds,
)

_OLD_CLASS_ANNOTATION = "volume.beta.kubernetes.io/storage-class"
_DEFAULT_CLASS_ANNOTATIONS = (
    "storageclass.kubernetes.io/is-default-class",
    "storageclass.beta.kubernetes.io/is-default-class",
)


class _Size(Part, frozen=True):
    storage: Quantity = ""


class _ClaimResources(Part, frozen=True):
    requests: _Size = _Size()


class _ClaimSpec(Part, frozen=True):
    storage_class_name: str | None = None
    volume_name: str = ""
    resources: _ClaimResources = _ClaimResources()
    access_modes: tuple[str, ...] | None = None
    volume_mode: str = "Filesystem"
    selector: Selector | None = None
    data_source: ReferencePart | None = None
    data_source_ref: ReferencePart | None = None


class _ClaimStatus(Status, frozen=True):
    phase: str | None = None
    capacity: _Size = _Size()
    allocated_resource_statuses: dict[str, str] | None = None


class ClaimSchema(Schema, tag="PersistentVolumeClaim", frozen=True):
    spec: _ClaimSpec = _ClaimSpec()
    status: _ClaimStatus = _ClaimStatus()

    def fact(self) -> PersistentVolumeClaim:
        spec, status, annotation = self.spec, self.status, self.metadata.annotation
        provisioner = annotation("volume.kubernetes.io/storage-provisioner")
        source = spec.data_source_ref or spec.data_source
        return PersistentVolumeClaim(
            *self.metadata.identity(),
            conditions=status.all_conditions(),
            phase=status.phase,
            storage_class=annotation(_OLD_CLASS_ANNOTATION) or spec.storage_class_name,
            volume=spec.volume_name[:NAME_LIMIT],
            requested=str(spec.resources.requests.storage),
            capacity=str(status.capacity.storage),
            access_modes=spec.access_modes or (),
            volume_mode=spec.volume_mode,
            selector=spec.selector.requirements() if spec.selector else None,
            provisioner=provisioner or annotation("volume.beta.kubernetes.io/storage-provisioner"),
            selected_node=annotation("volume.kubernetes.io/selected-node"),
            resize_status=(status.allocated_resource_statuses or {}).get("storage", ""),
            data_source=f"{source.kind}/{source.name}"[:NAME_LIMIT] if source else "",
        )


class _Driver(Part, frozen=True):
    driver: str = ""


class _VolumeAffinity(Part, frozen=True):
    required: NodeSelector = NodeSelector()


class _VolumeSpec(Part, frozen=True):
    storage_class_name: str = ""
    capacity: _Size = _Size()
    access_modes: tuple[str, ...] | None = None
    volume_mode: str = "Filesystem"
    persistent_volume_reclaim_policy: str = ""
    claim_ref: ReferencePart | None = None
    csi: _Driver = _Driver()
    node_affinity: _VolumeAffinity = _VolumeAffinity()


class _VolumeStatus(Part, frozen=True):
    phase: str | None = None
    last_phase_transition_time: datetime | None = None
    reason: str = ""
    message: str = ""


class VolumeSchema(Schema, tag="PersistentVolume", frozen=True):
    spec: _VolumeSpec = _VolumeSpec()
    status: _VolumeStatus = _VolumeStatus()

    def fact(self) -> PersistentVolume:
        spec, status = self.spec, self.status
        claim = spec.claim_ref.reference() if spec.claim_ref else None  # one written by hand often has no kind
        return PersistentVolume(
            *self.metadata.identity(),
            phase=status.phase,
            phase_changed=seconds(status.last_phase_transition_time),
            reason=status.reason[:NAME_LIMIT],
            message=message_of(status.message),
            storage_class=spec.storage_class_name or self.metadata.annotation(_OLD_CLASS_ANNOTATION),
            capacity=str(spec.capacity.storage),
            access_modes=spec.access_modes or (),
            volume_mode=spec.volume_mode,
            reclaim_policy=spec.persistent_volume_reclaim_policy,
            claim=Reference("PersistentVolumeClaim", claim.name, claim.namespace, claim.uid) if claim else None,
            driver=spec.csi.driver,
            pinned_to=spec.node_affinity.required.only_node(),
        )


class ClassSchema(Schema, tag="StorageClass", frozen=True):
    provisioner: str = ""
    volume_binding_mode: str = "Immediate"

    def fact(self) -> StorageClass:
        return StorageClass(
            *self.metadata.identity(),
            provisioner=self.provisioner[:NAME_LIMIT],
            binding_mode=self.volume_binding_mode,
            default=any(self.metadata.annotation(key) == "true" for key in _DEFAULT_CLASS_ANNOTATIONS),
        )


class _AttachmentSource(Part, frozen=True):
    persistent_volume_name: str = ""


class _AttachmentSpec(Part, frozen=True):
    attacher: str = ""
    node_name: str = ""
    source: _AttachmentSource = _AttachmentSource()


class _Error(Part, frozen=True):
    message: str = ""


class _AttachmentStatus(Part, frozen=True):
    attached: bool | None = None
    attach_error: _Error = _Error()
    detach_error: _Error = _Error()


class AttachmentSchema(Schema, tag="VolumeAttachment", frozen=True):
    spec: _AttachmentSpec = _AttachmentSpec()
    status: _AttachmentStatus = _AttachmentStatus()

    def fact(self) -> VolumeAttachment:
        return VolumeAttachment(
            *self.metadata.identity(),
            volume=self.spec.source.persistent_volume_name[:NAME_LIMIT],
            node=self.spec.node_name[:NAME_LIMIT],
            attacher=self.spec.attacher[:NAME_LIMIT],
            attached=self.status.attached,
            attach_error=message_of(self.status.attach_error.message),
            detach_error=message_of(self.status.detach_error.message),
        )
