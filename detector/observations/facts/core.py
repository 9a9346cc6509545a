"""What all facts are made of."""

from enum import StrEnum
from typing import ClassVar

from msgspec import Struct, field
from msgspec.structs import replace

ANNOTATION_PREFIX = "event-detector/"
LATEST_TIME = 2.0**33  # in the year 2242; keeps every later date calculation in range


class Plain(Struct, gc=False, omit_defaults=True, repr_omit_defaults=True):
    pass


class Value(Struct, frozen=True, gc=False, omit_defaults=True, repr_omit_defaults=True):
    pass


class Reference(Struct, frozen=True, gc=False, omit_defaults=True):
    kind: str
    name: str
    namespace: str = ""
    uid: str = ""
    group: str = ""  # empty where it is unknown, and for Kubernetes' oldest groups, such as `apps`, which have no dot


class Condition(Plain):
    type: str
    status: str  # "True", "False" or "Unknown"
    since: float | None = None
    reason: str = ""
    message: str = ""


class Requirement(Struct, frozen=True, gc=False, omit_defaults=True):
    """One term of a label selector."""

    key: str
    operator: str  # "In", "NotIn", "Exists" or "DoesNotExist"
    values: tuple[str, ...] = ()

    def admits(self, labels: dict[str, str]) -> bool:
        if self.operator in ("In", "NotIn"):
            return (labels.get(self.key) in self.values) == (self.operator == "In")
        return (self.key in labels) == (self.operator == "Exists")


class Port(Value, frozen=True):
    number: int
    name: str = ""
    protocol: str = "TCP"


class Write(Value, frozen=True):
    """An entry of `managedFields`."""

    manager: str
    time: float | None = None


class Tool(StrEnum):
    """What applies an object's manifest. The values are stored."""

    HELM = "helm"
    ARGO_CD = "argo-cd"
    FLUX = "flux"
    FLUX_HELM = "flux-helm"
    OPERATOR = "operator"  # one that is not its controller, and keeps it as it wants all the same
    UNKNOWN = "unknown"  # there are signs of one, as on a chart that something other than Helm has rendered


class Applier(Value, frozen=True):
    """The Helm release, Argo CD Application or Flux object that an object is part of."""

    tool: Tool
    name: str = ""
    namespace: str = ""


class Match(Value, frozen=True):
    """Which objects a policy is for. An empty selector admits all."""

    selector: tuple[Requirement, ...] = ()
    namespaces: tuple[Requirement, ...] = ()
    resources: tuple[str, ...] = ()  # plurals or "*", for a policy on requests


class Scope(Value, frozen=True):
    """What an object names, and what it applies to."""

    names: tuple[Reference, ...] = ()
    accounts: tuple[str, ...] = ()  # "namespace/name", where either may be "*"
    matches: tuple[Match, ...] = ()
    defines: str = ""  # `Kind.group`
    is_default: bool = False  # it applies to whatever names no other of its kind
    node_labels: tuple[str, ...] = ()  # the keys that its pods' affinity and spread depend on
    tolerates: tuple[str, ...] = ()  # "key=value:effect", where each may be "*"


class Spec(Value, frozen=True):
    """A bounded map of an object's fields, from which an edit shows. `tracked_kinds.py` chooses them.

    A field's name is a word, its aspect, and then perhaps which entry it is: "policyTypes", "key app.yaml".
    """

    shown: dict[str, str] = {}
    digests: dict[str, int | None] = {}  # None where digests are turned off
    key_id: str = ""  # names the key of its digests
    scope: Scope = Scope()
    written: Write | None = None  # the last write to these fields, other than by Kubernetes' own controllers

    def without_values(self) -> "Spec":
        return replace(self, digests=dict.fromkeys(self.digests), key_id="")


class Tagged(Plain, tag_field="kind", tag=True):
    kind: ClassVar[str]

    def __init_subclass__(cls) -> None:
        cls.kind = cls.__name__


class Event(Tagged):
    """An Event with its running total. `namespace` and `name` identify the Event, not what it is about."""

    name: str
    namespace: str
    about: Reference
    reason: str
    message: str = ""
    warning: bool = False
    count: int = 1
    first: float | None = None
    last: float | None = None
    created: float | None = None  # by the API server's clock, unlike `first` and `last`
    container: str = ""
    source: str = ""
    host: str = ""
    related: Reference | None = None


class Object(Tagged):
    """What all watched objects have in common."""

    name: str
    namespace: str = ""
    uid: str = ""
    created: float | None = None
    labels: dict[str, str] | None = None
    annotations: dict[str, str] | None = None  # only those that start with ANNOTATION_PREFIX
    owner: Reference | None = None
    deleting: float | None = None  # deletionTimestamp: for a pod a deadline, usually in the future
    finalizers: tuple[str, ...] = ()  # only while it is being deleted
    writer: Write | None = None  # who last wrote anything but its status; not kept for pods that have an owner
    applier: Applier | None = None  # not kept for an object that has a controller
    change_cause: str = ""  # the annotation kubernetes.io/change-cause
    spec: Spec | None = None  # None where it is unknown, or its kind is not tracked
    status_fields: dict[str, str] | None = None  # those that users' rules name, by path, such as "status.phase"
    # From a table row or a fragment, so a missing owner, selector, finalizer or condition proves nothing.
    partial: bool = field(default=False, name="sketchy")


class Conditioned(Object):
    conditions: tuple[Condition, ...] = ()

    def condition(self, type: str) -> Condition | None:
        for condition in self.conditions:
            if condition.type == type:
                return condition
        return None

    def when(self, type: str, status: str = "True") -> Condition | None:
        """Returns the condition, if it has this status."""
        condition = self.condition(type)
        return condition if condition and condition.status == status else None
