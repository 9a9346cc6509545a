"""What the service and the `state` commands must agree on about stored state, and how a command changes it."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from detector.checkpoints.store import Fenced, Store
from detector.config.kafka import KafkaSettings
from detector.errors import DetectorError

R = TypeVar("R")

_ATTEMPTS = 5


def topic_source(settings: KafkaSettings) -> str:
    """Names the stream that a checkpoint on Kafka belongs to. This text is stored."""
    return f"topic {settings.topic} with {settings.partitions} partitions"


def cluster_source(cluster: str) -> str:
    """Names the stream that a checkpoint of `detector run` belongs to. This text is stored."""
    return f"cluster {cluster}"


async def change_partition(
    settings: KafkaSettings, number: int, batch_bytes: int, change: Callable[[Store], Awaitable[R]]
) -> R:
    """Claims a partition of the state topic and applies `change` to it.

    The claim fences the running consumer, which then restores what is left. It may fence us first, hence the attempts.
    """
    from detector.checkpoints.kafka import KafkaStore

    store = KafkaStore(settings, number, batch_bytes)
    for _ in range(_ATTEMPTS):
        try:
            async with store.claimed():
                return await change(store)
        except Fenced:
            await asyncio.sleep(1)
    raise DetectorError(f"a consumer keeps taking partition {number} back: stop it, and try again")
