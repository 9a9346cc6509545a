"""The steps of a way back, and how several ways are joined.

A way back is a tuple of steps, and an empty one means that none is offered. Running it twice, or after someone else has
acted, never brings the fault back. `text/undo.py` turns the steps into a command.
"""

from collections.abc import Iterable

from msgspec import Struct

from detector.engine.base.keys import Key

_MOST_STEPS = 12  # no one checks a longer command before running it, and a part of it would not be whole


class RollBack(Struct, frozen=True):
    workload: Key
    revision: int


class RollBackRelease(Struct, frozen=True):
    """Goes to the last good revision before the one that Helm was applying at `time`."""

    namespace: str
    release: str
    time: float


class DeletePod(Struct, frozen=True):
    namespace: str
    name: str
    revision_hash: str  # so that the pod which takes its name is left alone


class Scale(Struct, frozen=True):
    workload: Key
    replicas: int


class Select(Struct, frozen=True):
    service: Key
    selector: dict[str, str]


class Uncordon(Struct, frozen=True):
    node: Key


Step = RollBack | RollBackRelease | DeletePod | Scale | Select | Uncordon
Steps = tuple[Step, ...]


def joined(ways: Iterable[Steps]) -> Steps:
    """Returns all the steps, or none if any object has no way back. A release is rolled back once."""
    releases: dict[tuple[str, str], RollBackRelease] = {}
    others: list[Step] = []
    for steps in ways:
        if not steps:
            return ()
        for step in steps:
            if isinstance(step, RollBackRelease):
                name = step.namespace, step.release
                releases[name] = min(step, releases.get(name, step), key=lambda each: each.time)
            elif step not in others:
                others.append(step)
        if len(releases) + len(others) > _MOST_STEPS:
            return ()
    return (*releases.values(), *others)
