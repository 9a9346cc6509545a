"""What `detector verify` concludes. Its JSON is public: keys are only ever added. Its text may come from a cluster."""

from typing import Literal

from msgspec import Struct

from detector.engine.output import Step, Subject


class Standing(Struct, frozen=True, rename="camel"):
    """One workload. The fields from `reason` on are empty unless something is wrong with it."""

    subject: Subject
    state: Literal["ready", "waiting", "failed"]
    progress: str
    reason: str = ""  # the name of an alert, or "Deleted", "Paused" or "PodFailed"
    summary: str = ""
    cause: str = ""
    chain: tuple[Step, ...] = ()
    change: str = ""
    next_step: str = ""
    undo: str = ""  # a command that writes


class Outcome(Struct, frozen=True):
    result: Literal["passed", "failed", "timeout"]
    seconds: float
    workloads: tuple[Standing, ...]
    warnings: tuple[str, ...] = ()
    version: int = 1
