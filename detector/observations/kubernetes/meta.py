"""The parts that all Kubernetes objects share."""

from datetime import UTC, datetime

from msgspec import Struct

from detector.observations.facts import ANNOTATION_PREFIX, Condition, Reference

MESSAGE_LIMIT = 4096


class Part(Struct, gc=False, frozen=True, rename="camel"):
    pass


def seconds(time: datetime | None) -> float | None:
    """Go's zero time and the epoch both stand for "never"."""
    if time is None or time.year <= 1970:
        return None
    return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()


def group_in(api_version: str) -> str:
    """A reference's group. A custom group must have a dot, so one without is Kubernetes' own, whatever its age."""
    group = api_version.rpartition("/")[0]
    return group if "." in group else ""


class OwnerPart(Part, frozen=True):
    api_version: str = ""
    kind: str = ""
    name: str = ""
    controller: bool | None = None


class Metadata(Part, frozen=True):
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

    def identity(
        self,
    ) -> tuple[
        str, str, str, float | None, dict[str, str] | None, dict[str, str] | None, Reference | None, float | None
    ]:
        """The leading fields of every `Object`, in order."""
        ours = owner = None
        if self.annotations:
            ours = {key: value for key, value in self.annotations.items() if key.startswith(ANNOTATION_PREFIX)} or None
        for candidate in self.owner_references or ():
            if candidate.controller:
                owner = Reference(candidate.kind, candidate.name, group=group_in(candidate.api_version))
        deleting = self.deletion_timestamp
        return (
            self.name,
            self.namespace,
            self.uid,
            seconds(self.creation_timestamp),
            self.labels,
            ours,
            owner,
            None if deleting is None else seconds(deleting),
        )


class ConditionPart(Part, frozen=True):
    type: str = ""
    status: str = "Unknown"
    last_transition_time: datetime | None = None
    reason: str | None = None
    message: str | None = None

    def condition(self) -> Condition:
        message = (self.message or "")[:MESSAGE_LIMIT]
        return Condition(self.type, self.status, seconds(self.last_transition_time), self.reason or "", message)


class Status(Part, frozen=True):
    conditions: tuple[ConditionPart, ...] | None = None

    def all_conditions(self) -> tuple[Condition, ...]:
        return tuple([part.condition() for part in self.conditions]) if self.conditions else ()


class Shape(Part, tag_field="kind", frozen=True):
    metadata: Metadata = Metadata()
