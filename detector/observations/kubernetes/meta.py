"""The parts that all Kubernetes objects share, and the limits on what is taken from them."""

import functools
import re
from datetime import UTC, datetime

from msgspec import Struct, field

from detector.observations.facts import ANNOTATION_PREFIX, LATEST_TIME, Condition, Reference, Requirement, Write
from detector.observations.facts.core import Applier, Tool
from detector.observations.kubernetes.appliers import applier_of
from detector.observations.masking import excerpt
from detector.observations.sharing import shared

MESSAGE_LIMIT = 4096
NAME_LIMIT = 320  # an object's name has at most 253 characters, and an Event's adds a suffix to that
_LARGEST_COUNT = 2**31 - 1  # the API's counts are int32
_HOSTNAME = "kubernetes.io/hostname"
LOCK = "control-plane.alpha.kubernetes.io/leader"  # an annotation that a leader rewrites every few seconds
_LONGEST_CAUSE = 300
# `--record` stores a whole command line, whose options and patches can hold any value. This is the part before those.
_RECORDED_COMMAND = re.compile(r"(?:\S*[/\\])?(?:kubectl|oc)(?:\.exe)?(?= )(?: \w[\w./-]*(?= |$))*")

Quantity = str | int | float  # YAML reads a bare one as a number
# The leading fields of every `Object`, in order.
Identity = tuple[
    str,
    str,
    str,
    float | None,
    dict[str, str] | None,
    dict[str, str] | None,
    Reference | None,
    float | None,
    tuple[str, ...],
    Write | None,
    Applier | None,
    str,
]


class Part(Struct, gc=False, frozen=True, rename="camel"):
    pass


def seconds(time: datetime | None) -> float | None:
    """Returns seconds since the epoch, or None for Go's zero time and the epoch, which both stand for never."""
    if time is None or time.year <= 1970:
        return None
    moment = (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()
    return moment if moment < LATEST_TIME else None


def count(number: int | None) -> int | None:
    """Returns the count, or None for one that no API server would hold."""
    return number if number is not None and 0 <= number <= _LARGEST_COUNT else None


def message_of(text: str | None, limit: int = MESSAGE_LIMIT) -> str:
    return excerpt(text, limit) if text else ""


def quantities(amounts: dict[str, Quantity] | None) -> dict[str, str]:
    return {resource: str(amount) for resource, amount in amounts.items()} if amounts else {}


def group_in(api_version: str) -> str:
    """Returns a reference's custom group. That must have a dot, so one without is Kubernetes' own."""
    group = api_version.rpartition("/")[0]
    return group[:NAME_LIMIT] if "." in group else ""


class Named(Part, frozen=True):
    name: str = ""


class ReferencePart(Part, frozen=True):
    api_version: str = ""
    kind: str = ""
    name: str = ""
    namespace: str = ""
    uid: str = ""
    field_path: str = ""

    def reference(self) -> Reference:
        return Reference(
            self.kind[:NAME_LIMIT],
            self.name[:NAME_LIMIT],
            self.namespace[:NAME_LIMIT],
            self.uid[:NAME_LIMIT],
            group_in(self.api_version),
        )


class OwnerPart(Part, frozen=True):
    api_version: str = ""
    kind: str = ""
    name: str = ""
    controller: bool | None = None


@functools.lru_cache(1024)
def _controller_among(owners: tuple[OwnerPart, ...]) -> Reference | None:
    """Returns the owner that is the controller, as one reference for all the pods of a workload."""
    for owner in owners:
        if owner.controller:
            return Reference(owner.kind[:NAME_LIMIT], owner.name[:NAME_LIMIT], "", "", group_in(owner.api_version))
    return None


class _OwnedSpec(Part, frozen=True):
    replicas: Part | None = field(default=None, name="f:replicas")
    unschedulable: Part | None = field(default=None, name="f:unschedulable")


class _OwnedFields(Part, frozen=True):
    spec: _OwnedSpec | None = field(default=None, name="f:spec")
    status: Part | None = field(default=None, name="f:status")
    data: Part | None = field(default=None, name="f:data")
    binary_data: Part | None = field(default=None, name="f:binaryData")
    string_data: Part | None = field(default=None, name="f:stringData")  # of a Secret that was applied server-side

    @property
    def has_data(self) -> bool:
        return bool(self.data or self.binary_data or self.string_data)


class ManagedFields(Part, frozen=True):
    manager: str = ""
    time: datetime | None = None
    subresource: str = ""
    owns: _OwnedFields = field(default=_OwnedFields(), name="fieldsV1")

    def is_of_status(self) -> bool:
        """Whether the entry is of the status. Before Kubernetes 1.22 an entry did not name its subresource."""
        if self.subresource:
            return self.subresource == "status"
        return self.owns.status is not None and self.owns.spec is None


def last_write(entries: list[ManagedFields]) -> Write | None:
    latest, latest_time = None, 0.0
    for entry in entries:
        time = seconds(entry.time) or 0.0  # a write to `scale` has none
        if time >= latest_time:
            latest, latest_time = entry, time
    return shared(Write(shared(latest.manager[:NAME_LIMIT]), latest_time or None)) if latest else None


class BriefMetadata(Part, frozen=True):
    """Without `managedFields`, which are the larger part, for the kinds that change most often."""

    name: str = ""
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""
    generation: int | None = None
    creation_timestamp: datetime | None = None
    deletion_timestamp: datetime | None = None
    deletion_grace_period_seconds: int | None = None
    labels: dict[str, str] | None = None
    annotations: dict[str, str] | None = None
    owner_references: tuple[OwnerPart, ...] | None = None
    finalizers: tuple[str, ...] | None = None

    def annotation(self, key: str) -> str:
        return self.annotations.get(key, "") if self.annotations else ""

    def number(self, key: str) -> int | None:
        text = self.annotation(key)
        return int(text) if text.isdecimal() and len(text) < 19 else None

    def controller(self) -> Reference | None:
        return _controller_among(self.owner_references) if self.owner_references else None

    def writer(self) -> Write | None:
        return None

    def applier(self) -> Applier | None:
        return None

    def identity(self) -> Identity:
        ours = None
        if self.annotations:
            ours = {key: value for key, value in self.annotations.items() if key.startswith(ANNOTATION_PREFIX)}
        deleting = seconds(self.deletion_timestamp) if self.deletion_timestamp else None
        return (
            self.name[:NAME_LIMIT],
            shared(self.namespace[:NAME_LIMIT]),
            self.uid[:NAME_LIMIT],
            seconds(self.creation_timestamp),
            self.labels,
            ours or None,
            self.controller(),
            deleting,
            self.finalizers if deleting and self.finalizers else (),
            self.writer(),
            self.applier(),
            self.change_cause() if self.annotations else "",
        )

    def change_cause(self) -> str:
        if not (cause := self.annotation("kubernetes.io/change-cause")):
            return ""
        cause = excerpt(cause.strip(), _LONGEST_CAUSE)
        command = _RECORDED_COMMAND.match(cause)
        return command[0] if command else cause


class Metadata(BriefMetadata, frozen=True):
    generate_name: str = ""
    managed_fields: tuple[ManagedFields, ...] | None = None

    def writer(self) -> Write | None:
        if not self.managed_fields:
            return None
        return last_write([entry for entry in self.managed_fields if not entry.is_of_status()])

    def applier(self) -> Applier | None:
        if self.owner_references:
            return None if any(owner.controller for owner in self.owner_references) else Applier(Tool.OPERATOR)
        if not self.labels and not self.annotations:
            return None
        managers = (entry.manager for entry in self.managed_fields or ())
        return applier_of(self.labels or {}, self.annotations or {}, managers)

    def writer_of_data(self) -> Write | None:
        return last_write([entry for entry in self.managed_fields or () if entry.owns.has_data])

    def manager_of(self, spec_field: str) -> str:
        """Returns the field manager that owns one of the fields of `_OwnedSpec`."""
        for entry in self.managed_fields or ():
            if entry.owns.spec is not None and getattr(entry.owns.spec, spec_field) is not None:
                return entry.manager[:NAME_LIMIT]
        return ""


class ConditionPart(Part, frozen=True):
    type: str = ""
    status: str = "Unknown"
    last_transition_time: datetime | None = None
    reason: str | None = None
    message: str | None = None

    def condition(self, limit: int = MESSAGE_LIMIT) -> Condition:
        return Condition(
            self.type[:NAME_LIMIT],
            self.status[:NAME_LIMIT],
            seconds(self.last_transition_time),
            (self.reason or "")[:NAME_LIMIT],
            message_of(self.message, limit),
        )


class Status(Part, frozen=True):
    conditions: tuple[ConditionPart, ...] | None = None

    def all_conditions(self, limit: int = MESSAGE_LIMIT) -> tuple[Condition, ...]:
        return tuple([part.condition(limit) for part in self.conditions]) if self.conditions else ()


class _Expression(Part, frozen=True):
    key: str = ""
    operator: str = ""
    values: tuple[str, ...] | None = None


class Selector(Part, frozen=True):
    match_labels: dict[str, str] | None = None
    match_expressions: tuple[_Expression, ...] | None = None

    def requirements(self) -> tuple[Requirement, ...]:
        return (
            *[Requirement(key, "In", (value,)) for key, value in (self.match_labels or {}).items()],
            *[Requirement(term.key, term.operator, term.values or ()) for term in self.match_expressions or ()],
        )


class _NodeTerm(Part, frozen=True):
    match_fields: tuple[_Expression, ...] | None = None
    match_expressions: tuple[_Expression, ...] | None = None


class NodeSelector(Part, frozen=True):
    node_selector_terms: tuple[_NodeTerm, ...] | None = None

    def only_node(self) -> str:
        """Returns the node's name, if just one can match."""
        terms = self.node_selector_terms or ()
        if len(terms) != 1:
            return ""
        for term in (*(terms[0].match_fields or ()), *(terms[0].match_expressions or ())):
            names_nodes = term.key in ("metadata.name", _HOSTNAME) and term.operator == "In"
            if names_nodes and term.values and len(term.values) == 1:
                return term.values[0][:NAME_LIMIT]
        return ""


class BriefSchema(Part, tag_field="kind", frozen=True):
    api_version: str = ""
    metadata: BriefMetadata = BriefMetadata()


class Schema(BriefSchema, frozen=True):
    metadata: Metadata = Metadata()
