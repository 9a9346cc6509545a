"""`detector watch`: a cluster's observations into Kafka."""

import asyncio
import logging

from detector.config.settings import Settings
from detector.service import metrics
from detector.tasks import first_of
from detector.transport.kafka import KafkaUnavailable
from detector.transport.producer import produce
from detector.transport.queue import Queue
from detector.transport.topics import ensure_topics
from detector.watch.watcher import connect
from detector.web.server import serving

log = logging.getLogger(__name__)


async def forward(settings: Settings) -> None:
    async with (
        connect(settings.kubernetes, settings.cluster) as watcher,
        serving(settings.listen, lambda: watcher.ready),
    ):
        await ensure_topics(settings.kafka, state=False)
        while True:
            queue = Queue()
            try:
                await first_of(produce(settings.kafka, watcher.cluster, queue), watcher.run(queue.put))
            except KafkaUnavailable as error:
                metrics.GAPS.labels("kafka_away").inc()
                log.error("lost Kafka: everything is listed again once it is back", extra={"reason": str(error)})
            await _until_kafka_is_back(settings)


async def _until_kafka_is_back(settings: Settings) -> None:
    while True:
        await asyncio.sleep(2)
        try:
            return await ensure_topics(settings.kafka, state=False)
        except KafkaUnavailable as error:
            log.debug("Kafka is still away", extra={"reason": str(error)})
