"""Feeds a verifier from one namespace of a live cluster, until there is an outcome."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Sequence
from typing import Literal

from msgspec import structs

from detector.config.kubernetes import Lease, Namespaces
from detector.config.settings import Settings
from detector.config.values import Duration
from detector.errors import DetectorError
from detector.observations.facts import Event, Observation
from detector.tasks import first_of
from detector.verification.outcome import Outcome, Standing
from detector.verification.request import Request
from detector.verification.verifier import Verifier
from detector.watch.connection import Connection
from detector.watch.watcher import connect

_LOOK_EVERY = 0.5  # seconds; also between heartbeats, which are what moves the engine's time

Progress = Callable[[float, Sequence[Standing]], None]


async def verify(settings: Settings, request: Request, timeout: float, progress: Progress) -> Outcome:
    """A request without a namespace is for that of the kubeconfig's context."""
    started = time.monotonic()
    if not request.namespace:
        async with Connection(settings.kubernetes) as api:
            request = request._replace(namespace=api.access.namespace)
    kubernetes = structs.replace(
        settings.kubernetes,
        namespaces=Namespaces(only=(request.namespace,)),
        lease=Lease(),
        heartbeat=Duration(_LOOK_EVERY),
    )
    standings: list[Standing] = []

    async def take(observations: list[Observation]) -> None:
        verifier.observe(observations)

    async def evaluate() -> None:
        nonlocal standings
        while not verifier.standings():
            await asyncio.sleep(_LOOK_EVERY)
        if request.ask is not None:
            for key in verifier.targets:
                verifier.adopt(key, await request.ask(key))
        while True:
            standings = verifier.standings()
            progress(time.monotonic() - started, standings)
            if _result(standings):
                return
            await asyncio.sleep(_LOOK_EVERY)

    async with connect(kubernetes, settings.cluster) as watcher:
        verifier = Verifier(watcher.cluster, structs.replace(settings, kubernetes=kubernetes), request)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                await first_of(watcher.run(take), evaluate())
    if not standings:
        raise DetectorError(f"the API server did not list namespace {request.namespace} in time")
    warnings: tuple[str, ...] = ()
    if reason := verifier.unseen.get(Event.kind):
        warnings = (f"Events cannot be read, so a failing probe or mount goes unnoticed: {reason}",)
    if not verifier.sees_services:
        warnings += ("Services or EndpointSlices cannot be read, so a wrong selector or port goes unnoticed.",)
    seconds = round(time.monotonic() - started, 1)
    return Outcome(_result(standings) or "timeout", seconds, tuple(standings), warnings)


def _result(standings: Sequence[Standing]) -> Literal["passed", "failed"] | None:
    states = {standing.state for standing in standings}
    if "failed" in states:
        return "failed"
    return "passed" if states == {"ready"} else None
