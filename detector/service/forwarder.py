"""`detector watch`: a cluster's observations into Kafka."""

import asyncio
import logging
import time

from detector.backoff import Backoff, Sleep
from detector.config.kafka import KafkaSettings
from detector.config.settings import Settings
from detector.config.values import MINUTE
from detector.errors import DetectorError
from detector.logs import ProblemLog
from detector.service import metrics
from detector.tasks import first_of
from detector.transport.kafka import KafkaUnavailable, KafkaUnsupported
from detector.transport.producer import Producer, producing
from detector.transport.queue import Queue
from detector.transport.topics import ensure_observations_topic
from detector.watch.watcher import Watcher, connect
from detector.web.server import serving

log = logging.getLogger(__name__)

# Every new attempt lists the whole cluster, so a write that Kafka keeps refusing must not hammer the API server.
_FIRST_RETRY, _LONGEST_RETRY = 2.0, 2 * MINUTE
_RECOVERED_AFTER = 10 * MINUTE  # longer than any list
_FIRST_LOOK, _LONGEST_LOOK = 1.0, 4.0  # asking whether Kafka is back costs the cluster nothing


class Forwarder:
    def __init__(self, settings: KafkaSettings, watcher: Watcher, sleep: Sleep = asyncio.sleep) -> None:
        self._sleep = sleep
        self._settings = settings
        self._watcher = watcher
        self._is_connected = False
        self._problem = ProblemLog(log, "lost Kafka: everything is listed again once it is back")

    def is_ready(self) -> bool:
        return self._is_connected and self._watcher.ready

    async def run(self) -> None:
        """Forwards observations until cancelled. Raises if Kafka is unusable at the start; retries after that."""
        batch_bytes = await ensure_observations_topic(self._settings)
        backoff = Backoff(_FIRST_RETRY, _LONGEST_RETRY, self._sleep)
        while True:
            began = time.monotonic()
            try:
                await self._forward(batch_bytes)
            except KafkaUnsupported:
                raise
            except KafkaUnavailable as error:
                metrics.GAPS.labels("kafka_away").inc()
                self._problem.clear()  # each is a gap of its own
                self._problem.report(str(error))
            self._is_connected = False
            if time.monotonic() - began > _RECOVERED_AFTER:
                backoff.reset()
            await backoff.wait()
            batch_bytes = await self._until_kafka_is_back()

    async def _forward(self, batch_bytes: int) -> None:
        queue = Queue()
        on_skip = metrics.GAPS.labels("too_large").inc
        async with producing(self._settings, self._watcher.cluster, batch_bytes, on_skip) as producer:
            self._is_connected = True
            await first_of(_drain(queue, producer), self._watcher.run(queue.put))

    async def _until_kafka_is_back(self) -> int:
        backoff = Backoff(_FIRST_LOOK, _LONGEST_LOOK, self._sleep)
        while True:
            try:
                return await ensure_observations_topic(self._settings)
            except DetectorError as error:
                self._problem.report(str(error))
            await backoff.wait()


async def _drain(queue: Queue, producer: Producer) -> None:
    while True:
        await producer.send(await queue.take())


async def forward(settings: Settings) -> None:
    async with connect(settings.kubernetes, settings.cluster, settings.custom_rules) as watcher:
        forwarder = Forwarder(settings.kafka, watcher)
        async with serving(settings.listen, forwarder.is_ready):
            await forwarder.run()
