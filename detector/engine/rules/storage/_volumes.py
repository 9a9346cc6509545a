"""Which volume comes nearest to what a claim asks for, and how it differs."""

from collections.abc import Iterator
from typing import NamedTuple

from detector.engine.model.cluster import Cluster
from detector.observations.facts import PersistentVolume, PersistentVolumeClaim
from detector.observations.quantities import quantity


class Nearest(NamedTuple):
    text: str
    is_of_its_class: bool
    is_taken: bool


def nearest_volume(cluster: Cluster, claim: PersistentVolumeClaim) -> Nearest | None:
    """Returns how the nearest volume differs from the claim, or None if none is near enough to have been meant."""
    volumes = [volume for volume in cluster.all(PersistentVolume) if claim.volume in ("", volume.name)]
    compared = [(list(_differences(claim, volume)), volume) for volume in volumes]
    # Of two that differ as little, a free one was more likely meant.
    differences, volume = min(compared, key=lambda each: (len(each[0]), _is_taken(claim, each[1])), default=([], None))
    if volume is None or not differences:
        return None
    is_of_its_class = _has_class_of(claim, volume)
    if len(differences) > 1 and not is_of_its_class:
        return None
    return Nearest(
        f"the nearest volume, {volume.name}, {' and '.join(differences)}", is_of_its_class, _is_taken(claim, volume)
    )


def _differences(claim: PersistentVolumeClaim, volume: PersistentVolume) -> Iterator[str]:
    if not _has_class_of(claim, volume):
        yield f"has storage class {volume.storage_class}" if volume.storage_class else "has no storage class"
    if volume.claim is not None and _is_taken(claim, volume):
        how = "was bound to" if volume.phase == "Released" else "is already bound to"
        yield f"{how} claim {volume.claim.namespace}/{volume.claim.name}"
    size, wanted = quantity(volume.capacity), quantity(claim.requested)
    if size is not None and wanted is not None and size < wanted:
        yield f"has a capacity of {volume.capacity} where the claim asks for {claim.requested}"
    if volume.access_modes and (lacking := [mode for mode in claim.access_modes if mode not in volume.access_modes]):
        yield f"lacks the access mode {', '.join(lacking)}"
    if volume.volume_mode != claim.volume_mode:
        yield f"has the volume mode {volume.volume_mode}"
    if claim.selector and not volume.partial and not all(term.admits(volume.labels or {}) for term in claim.selector):
        yield "has labels that the claim's selector does not match"


def _has_class_of(claim: PersistentVolumeClaim, volume: PersistentVolume) -> bool:
    return volume.storage_class == (claim.storage_class or "")


def _is_taken(claim: PersistentVolumeClaim, volume: PersistentVolume) -> bool:
    if volume.claim is None:
        return False
    return volume.phase == "Released" or (volume.claim.namespace, volume.claim.name) != (claim.namespace, claim.name)
