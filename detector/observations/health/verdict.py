"""What a custom resource says of itself, in the same few words for every kind.

This is stored with the fact: a field may be added, with a default, but never renamed, removed or given another meaning.
"""

from enum import StrEnum

from msgspec import Struct


class State(StrEnum):
    UNKNOWN = "unknown"  # it has no status, or none that we can read
    HEALTHY = "healthy"
    PROGRESSING = "progressing"  # at work, or its status is older than its spec
    SUSPENDED = "suspended"  # paused or stopped on purpose
    FAILING = "failing"  # failed, degraded or not ready; whether that lasts is for a rule to see


class Dependency(Struct, frozen=True, gc=False, omit_defaults=True):
    """An object whose trouble would explain this one's, such as a Certificate's issuer."""

    kind: str
    name: str
    namespace: str = ""
    group: str = ""


class Task(StrEnum):
    RECONCILING = "reconciling"  # within the timeout that its spec declares
    MAINTAINING = "maintaining"  # planned work, while it still serves
    CREATING = "creating"  # it has never been ready
    QUEUED = "queued"


class Work(Struct, frozen=True, gc=False):
    """What a controller is doing, by its own word, that keeps a resource from being ready."""

    task: Task
    allowed: float  # seconds, after which it has taken too long


class Health(Struct, frozen=True, gc=False, omit_defaults=True):
    state: State = State.UNKNOWN
    sign: str = ""  # what decided it: "Ready=False", "phase Failed"
    reason: str = ""
    message: str = ""
    since: float | None = None  # when it failed, if the object says
    single_run: bool = False  # the record of one run, which stays failed for as long as it is kept
    depends_on: tuple[Dependency, ...] = ()
    work: Work | None = None  # of one that is failing, and names no fault
    idle: bool = False  # at rest until something asks for it, as is all that it owns
