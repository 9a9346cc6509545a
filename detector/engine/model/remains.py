"""What is remembered of a deleted workload, by which to tell whether it is missed."""

import re

from msgspec import Struct

from detector.engine.model.versions import Image
from detector.observations.facts import ANNOTATION_PREFIX, CronJob, Workload
from detector.observations.facts.core import Tool

_SYSTEM_PRIORITIES = ("system-cluster-critical", "system-node-critical")
_NAMESPACE_LABEL = re.compile(r"(.+?)(?:namespace|-ns)")


class Remains(Struct, frozen=True, gc=False, omit_defaults=True):
    program: str = ""  # its first container's image, without a version
    has_parent: bool = False  # it was made for another object, which need not be its controller
    is_critical: bool = False  # by its own word: its priority class, or our annotation


def remains_of(workload: Workload | CronJob) -> Remains:
    has_system_priority = workload.template is not None and workload.template.priority_class in _SYSTEM_PRIORITIES
    is_marked = f"{ANNOTATION_PREFIX}critical" in (workload.annotations or {})
    return Remains(program_of(workload), _has_parent(workload), has_system_priority or is_marked)


def program_of(workload: Workload | CronJob) -> str:
    containers = workload.template.containers if workload.template else ()
    image = next((container.image for container in containers if not container.init), "")
    return Image.parse(image).repository if image else ""


def _has_parent(workload: Workload | CronJob) -> bool:
    # A release tool's labels name an object too, but what it prunes may be the whole of an application.
    if workload.applier is not None:
        return workload.applier.tool is Tool.OPERATOR
    return _labels_name_an_object(workload.labels or {})


def _labels_name_an_object(labels: dict[str, str]) -> bool:
    """Returns whether two labels give a name and a namespace, such as `x/owner-name` and `x/owner-namespace`.

    An owner reference cannot cross namespaces, so controllers use such a pair in its place.
    """
    stems = (match[1] for label in labels if (match := _NAMESPACE_LABEL.fullmatch(label)))
    return any(name in labels for stem in stems for name in (stem, f"{stem}name", f"{stem}-name"))
