"""A write that Kafka keeps refusing. The real broker cannot be made to refuse on virtual time, so it is left out."""

import contextlib
from types import SimpleNamespace

import pytest

from detector.observations.facts import Heartbeat, Observation
from detector.service import forwarder
from detector.transport.kafka import KafkaUnavailable
from tests.scenario import HOUR, settings_of


async def test_a_refused_write_lists_the_cluster_ever_more_rarely_and_is_not_ready(monkeypatch):
    waits, readiness = [], []

    async def sleep(seconds):
        waits.append(seconds)
        readiness.append(subject.is_ready())
        if sum(waits) > HOUR:
            raise TimeoutError

    async def list_and_watch(emit):
        while True:
            await emit([Observation(0, Heartbeat(starting=True))])

    async def refuse(observations):
        raise KafkaUnavailable("not authorized")

    async def ensure_topic(settings):
        return 900_000

    monkeypatch.setattr(forwarder, "ensure_observations_topic", ensure_topic)
    monkeypatch.setattr(forwarder, "producing", lambda *_: contextlib.nullcontext(SimpleNamespace(send=refuse)))
    watcher = SimpleNamespace(cluster="lab", ready=True, run=list_and_watch)
    subject = forwarder.Forwarder(settings_of().kafka, watcher, sleep)
    with pytest.raises(TimeoutError):
        await subject.run()
    assert waits[0] <= 2
    assert min(waits[6:]) >= 60
    assert not any(readiness)
