"""Keeps a follower for each custom kind that discovery finds."""

import logging
from collections.abc import Callable

from detector.logs import ProblemLog
from detector.watch.connection import ApiError
from detector.watch.discovery import Discovery
from detector.watch.follower import Follower
from detector.watch.targets import Target

log = logging.getLogger(__name__)


class CustomKinds:
    def __init__(self, discovery: Discovery, new_follower: Callable[[Target], Follower], most: int) -> None:
        self._most = most
        self._discovery, self._new_follower = discovery, new_follower
        self._followers: dict[tuple[str, str], Follower] = {}  # by qualified kind and namespace
        self._problems = ProblemLog(log, "cannot follow all custom resources", logging.WARNING)

    @property
    def followers(self) -> list[Follower]:
        return list(self._followers.values())

    @property
    def problem(self) -> str:
        return self._problems.reason

    async def discover(self, built_in: list[Follower]) -> list[Follower]:
        """Returns followers for the new custom kinds, and wakes any whose kind has appeared or been granted."""
        try:
            served, targets = await self._discovery.find()
        except ApiError as error:
            self._problems.report(f"discovery failed: {error}")
            return []
        for follower in (*built_in, *self._followers.values()):
            if not follower.served and follower.kind.resource in served:
                follower.wake()
        await self._wake_the_granted([*built_in, *self._followers.values()])
        unknown = []
        for target in targets:
            if known := self._followers.get(_key(target)):
                known.target = target  # its preferred version may have changed
            else:
                unknown.append(target)
        return self._add(unknown)

    async def _wake_the_granted(self, followers: list[Follower]) -> None:
        try:
            for follower in followers:
                is_waiting = follower.forbidden and not follower.kind.required
                if is_waiting and await self._discovery.allows(follower.target):
                    follower.wake()
        except ApiError as error:  # each tries again by itself, only later
            log.debug("cannot ask what the role allows", extra={"reason": str(error)})

    def _add(self, targets: list[Target]) -> list[Follower]:
        room = max(0, self._most - sum(follower.served for follower in self._followers.values()))
        if left_out := targets[room:]:
            self._problems.report(
                f"{len(left_out)} kinds are not watched, as {self._most} are the most: narrow the role"
            )
        else:
            self._problems.clear()
        new = {_key(target): self._new_follower(target) for target in targets[:room]}
        self._followers |= new
        return list(new.values())


def _key(target: Target) -> tuple[str, str]:
    return target.kind.qualified, target.namespace
