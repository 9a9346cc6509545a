"""Claims, volumes, classes and attachments, as kubectl prints them."""

from detector.readers.text.forms.form import Field, Fields, Form
from detector.readers.text.values import namespace_and_name, truth, word

_ACCESS_MODES = {"RWO": "ReadWriteOnce", "ROX": "ReadOnlyMany", "RWX": "ReadWriteMany", "RWOP": "ReadWriteOncePod"}


def _access_modes(text: str) -> list[str]:
    return [_ACCESS_MODES[mode] for mode in word(text).split(",") if mode in _ACCESS_MODES]


def _phase(text: str) -> str | None:
    """Returns the phase in a cell, or None where `Terminating` is printed in its place."""
    return None if word(text) in ("", "Terminating") else word(text)


def _marked_default(text: str) -> Fields | None:
    is_default = text == "Yes" or text.endswith("(default)")
    return {"storageclass.kubernetes.io/is-default-class": "true"} if is_default else None


_OF_BOTH = (
    Field("status.phase", "STATUS, PHASE", _phase),
    Field("spec.storageClassName", "STORAGECLASS"),
    Field("spec.accessModes", "ACCESS MODES", _access_modes),
    Field("spec.volumeMode", "VOLUMEMODE"),
)
FORMS = (
    Form(
        "PersistentVolume",
        "NAME CAPACITY ACCESSMODES RECLAIMPOLICY STATUS CLAIM STORAGECLASS VOLUMEATTRIBUTESCLASS REASON AGE",
        telling_headings="RECLAIMPOLICY CLAIM",
        telling_keys="Reclaim Policy, Claim",
        telling_row=r"\sR[OW][OX]P?\s+(?:Retain|Delete|Recycle)\s+[A-Z]",
        fields=(
            *_OF_BOTH,
            Field("spec.capacity.storage", "CAPACITY"),
            Field("spec.persistentVolumeReclaimPolicy", "RECLAIM POLICY"),
            Field("spec.claimRef", "CLAIM", namespace_and_name),
            Field("spec.csi.driver", "Driver"),
            Field("status.reason", "REASON"),
            Field("status.message", "Message", str),
        ),
    ),
    Form(
        "PersistentVolumeClaim",
        "NAME STATUS VOLUME CAPACITY ACCESSMODES STORAGECLASS VOLUMEATTRIBUTESCLASS AGE",
        telling_headings="STATUS VOLUME",
        telling_keys="Used By, Mounted By, Volume",
        telling_row=r"\s(?:Bound|Lost|Terminating)\s+\S+\s+\d\w*\s+R[OW][OX]|\sPending\s+(?:\S+\s+)?<unset>\s",
        fields=(*_OF_BOTH, Field("status.capacity.storage", "CAPACITY"), Field("spec.volumeName", "VOLUME")),
    ),
    Form(
        "StorageClass",
        "NAME PROVISIONER RECLAIMPOLICY VOLUMEBINDINGMODE ALLOWVOLUMEEXPANSION AGE",
        telling_headings="PROVISIONER",
        telling_keys="IsDefaultClass",
        fields=(
            Field("metadata.annotations", "IsDefaultClass, NAME", _marked_default),
            Field("provisioner", "PROVISIONER"),
            Field("volumeBindingMode", "VOLUMEBINDINGMODE"),
        ),
    ),
    Form(
        "VolumeAttachment",
        "NAME ATTACHER PV NODE ATTACHED AGE",
        telling_headings="ATTACHER",
        fields=(
            Field("spec.attacher", "ATTACHER"),
            Field("spec.source.persistentVolumeName", "PV"),
            Field("spec.nodeName", "NODE"),
            Field("status.attached", "ATTACHED", truth),
        ),
    ),
)
