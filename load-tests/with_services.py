"""The benchmarks that run the detector as processes. Each gives rows of (measure, result, target)."""

import asyncio
import json
import re
import subprocess
import sys
import threading
import time
from itertools import chain, islice
from pathlib import Path

import psutil
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from clusters import Cluster, observed

from detector.checkpoints.sqlite import open_store
from detector.delivery import Delivery
from detector.engine.learners.rates import MOST_SERIES
from detector.observations import wire
from detector.observations.facts import Event, Observation, Reference
from detector.service.shard import Shard
from detector.transport.kafka import connected
from detector.transport.producer import send
from detector.transport.topics import partition_of
from tests.scenario import settings_of
from tests.services.apiserver import manifest, timestamp
from tests.services.programs import free_port, wait_until
from tests.topic import Topic

PATIENCE = 900


async def produce(topic, observations, cluster="big", per_second=None, stop=None):
    """How many there were."""
    count, observations, began = 0, iter(observations), time.monotonic()
    options = {"enable_idempotence": True, "compression_type": "zstd", "max_batch_size": 900_000}
    async with connected(AIOKafkaProducer, topic.settings, **options) as producer:
        while (batch := list(islice(observations, per_second // 20 if per_second else 2000))) and not (
            stop and stop.is_set()
        ):
            await send(producer, topic.settings, cluster, batch)
            count += len(batch)
            await asyncio.sleep(began + count / per_second - time.monotonic() if per_second else 0)
    return count


def cpu_of(detector):
    return sum(psutil.Process(detector.process.pid).cpu_times()[:2])


def peak_mib(detector):
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{detector.process.pid}/status").read_text())[1]) >> 10


def has_read(detectors, count):
    def caught_up():
        time.sleep(0.5)  # a scrape is work too
        return sum(each.metric("detector_observations_total") or 0 for each in detectors) >= count

    detectors[0].wait_until(caught_up, f"{count} observations", PATIENCE)


async def _only_decode(topic, start, count):
    partition = TopicPartition(topic.settings.topic, partition_of("big", topic.settings))
    async with connected(AIOKafkaConsumer, topic.settings) as consumer:
        consumer.assign([partition])
        consumer.seek(partition, start)
        started = time.process_time()
        while count > 0:
            for record in (await consumer.getmany(timeout_ms=1000, max_records=2000)).get(partition, ()):
                wire.decode(record.value)
                count -= 1
        return time.process_time() - started


def consuming(bench):
    topic, cluster = Topic(bench.kafka, partitions=1), Cluster(bench.scaled(15_000), time.time())
    listed = asyncio.run(produce(topic, observed(cluster.first_list(), listed=True)))
    listed += asyncio.run(produce(topic, observed(cluster.churn(bench.scaled(140_000)))))  # a minute, to load river
    consumer = bench.start("detect", config={"kafka": topic.section})
    has_read([consumer], listed)
    churn, stored = list(observed(cluster.churn(bench.scaled(500_000)))), bench.topic_bytes(topic)
    before = cpu_of(consumer)
    consumer.freeze()  # so that it has the machine to itself, as its baseline does
    count = asyncio.run(produce(topic, churn))
    consumer.thaw()
    has_read([consumer], listed + count)
    ours, theirs = count / max(cpu_of(consumer) - before, 0.01), count / asyncio.run(_only_decode(topic, listed, count))
    assert consumer.metric("detector_checkpoints_total", outcome="saved") > 0
    consumer.kill()
    result = f"{ours / theirs:.2f} of its rate ({ours:,.0f} a CPU second against {theirs:,.0f})"
    yield "Consumer with checkpoints, beside aiokafka only decoding", result, "0.25, and 40,000"
    yield "Size of an observation in the topic", f"{(bench.topic_bytes(topic) - stored) / count:.0f} bytes", ""


def latency(bench):
    """The load is another cluster's, in the same partition: two cores cannot make an API server take 2,000 writes."""
    topic, cluster, stop = (
        Topic(bench.kafka, partitions=1),
        Cluster(bench.scaled(15_000), time.time()),
        threading.Event(),
    )
    samples, apiserver, alertmanager = max(3, bench.scaled(200)), bench.apiserver, bench.alertmanager
    listed = asyncio.run(produce(topic, observed(cluster.first_list(), listed=True)))
    churn = observed(cluster.churn(2000 * PATIENCE))
    churn = chain(list(islice(churn, samples * 1500)), churn)  # made beforehand, as far as it should be needed
    config = {"cluster": "real", "kafka": topic.section}
    processes = [
        bench.start("watch", "--kubeconfig", apiserver.kubeconfig, config=config).ready(),
        bench.start("detect", "--alertmanager", alertmanager.url, config=config).ready(),
    ]
    has_read(processes[1:], listed)
    load = threading.Thread(target=lambda: asyncio.run(produce(topic, churn, per_second=2000, stop=stop)))
    load.start()
    delays = []
    try:
        for number in range(samples):
            node = apiserver.create(manifest("Node", f"node-{number}"))
            time.sleep(number * 0.037 % 0.25)  # at every phase of the engine's tick
            written = time.time()
            apiserver.set_status(
                node, conditions=[{"type": "DiskPressure", "status": "True", "lastTransitionTime": timestamp()}]
            )
            while not bench.webhook.alerts(name=f"node-{number}"):
                assert time.time() < written + 120, "an alert never arrived"
                time.sleep(0.005)
            delays.append(time.time() - written)
            bench.webhook.notifications.clear()
        assert load.is_alive(), "the load ran out"
    finally:
        stop.set()
        load.join()
    for process in processes:
        process.kill()
    delays.sort()
    result = f"p99 {delays[len(delays) * 99 // 100]:.2f} s, median {delays[len(delays) // 2]:.2f} s"
    yield "API write to webhook through Kafka, at 2,000 observations a second", result, "p99 under 1 s"


async def _learn_a_week(directory, pods):
    """As many series as a cluster of this size could have. A series takes the same room after a day as after a year."""
    settings, began = settings_of(), time.time() - 7 * 86400
    shard = Shard(settings, Delivery(settings), "cluster big", live=False)
    with open_store(directory) as store:
        await shard.restore(store)
        for day in range(8):
            for series in range(min(MOST_SERIES, pods // 10)):
                about, now = Reference("Feed", "feed", f"team-{series // 15}"), began + day * 86400 - 600
                event = Event(f"feed.{day}.{series}", about.namespace, about, f"Reason{series % 15}", count=20)
                shard.feed([Observation(now, event, cluster="big")])
        shard.advance("big", began + 7 * 86400)
        await shard.settle(save=True)


def memory(bench):
    for pods, target in ((5000, "150 MiB"), (150_000, "750 MiB")):
        port, state = free_port(), bench.directory / f"state-{pods}"
        asyncio.run(_learn_a_week(state, bench.scaled(pods)))
        kubeconfig = {"current-context": "a", "contexts": [{"name": "a", "context": {"cluster": "big"}}]}
        kubeconfig["clusters"] = [{"name": "big", "cluster": {"server": f"http://127.0.0.1:{port}"}}]
        (path := bench.directory / "stand-in").write_text(json.dumps(kubeconfig))
        command = [sys.executable, Path(__file__).with_name("stand_in.py"), port, bench.scaled(pods), PATIENCE]
        with subprocess.Popen(map(str, command), stdout=subprocess.PIPE) as server:
            try:
                server.stdout.readline()
                config = {"kubernetes": {"relist": "5s" if bench.scale < 1 else "65s", "requestsPerSecond": 200}}
                detector = bench.start("run", "--kubeconfig", path, "--state-dir", state, config=config)
                detector.wait_until(
                    lambda d=detector: (
                        (time.sleep(1) or d.metric("detector_watch_lists_total", kind="Event") or 0) >= 2
                    ),
                    "a second list",
                    PATIENCE,
                )
                saved = detector.metric("detector_checkpoints_total", outcome="saved")
                wait_until(
                    lambda d=detector, n=saved: d.metric("detector_checkpoints_total", outcome="saved") > n,
                    "a checkpoint",
                )
                assert detector.metric("detector_objects", kind="Pod") >= bench.scaled(pods) * 0.5
                yield f"Peak memory of `detector run` at {pods:,} pods", f"{peak_mib(detector)} MiB", target
                detector.kill()
            finally:
                server.kill()


def failures(bench):
    topic, cluster = Topic(bench.kafka, partitions=1), Cluster(bench.scaled(150_000), time.time() - 600)
    count = asyncio.run(produce(topic, observed(cluster.first_list(), listed=True)))
    flags, config = ("detect", "--alertmanager", bench.alertmanager.url), {"kafka": topic.section}
    first = bench.start(*flags, config=config).ready()
    has_read([first], count)
    saved = first.metric("detector_checkpoints_total", outcome="saved")
    asyncio.run(produce(topic, observed([(cluster.now, "Node", "MODIFIED", cluster.node(1)[1])])))
    first.wait_until(lambda: first.metric("detector_checkpoints_total", outcome="saved") > saved, "a checkpoint")
    standby = bench.start(*flags, config=config).ready()
    owner, heir = (first, standby) if first.metric("detector_objects") else (standby, first)
    owner.ready()
    restores, began = len(heir.logged("restored a checkpoint")), time.monotonic()
    owner.stop()
    heir.wait_until(lambda: len(heir.logged("restored a checkpoint")) > restores, "the restore", PATIENCE)
    yield "From one consumer's stop to another's restore of 150,000 pods", f"{time.monotonic() - began:.1f} s", "20 s"

    storm, joins, longest = list(observed(cluster.zone_failure())), len(heir.logged("joined")), 0.0
    expected = (heir.metric("detector_observations_total") or 0) + len(storm)
    waiting = threading.Thread(target=lambda: (asyncio.run(produce(topic, storm)), has_read([heir], expected)))
    waiting.start()
    quiet_from = None
    while quiet_from is None or time.monotonic() < quiet_from + 5 * bench.scale:
        asked = time.monotonic()
        assert heir.get("/healthz")
        longest = max(longest, time.monotonic() - asked)
        quiet_from = quiet_from or (None if waiting.is_alive() else time.monotonic())
        time.sleep(0.02)
    heir.wait_until(lambda: heir.metric("detector_alerts", state="firing"), "the storm's alerts")
    session = "held" if len(heir.logged("joined")) == joins else "was lost"
    alerts, incidents = heir.metric("detector_alerts", state="firing"), heir.metric("detector_incidents")
    told = f"{alerts:,.0f} alerts in {incidents:.0f} incident"
    yield "Longest stall of the event loop in a zone failure", f"{longest:.2f} s; the session {session}; {told}", "1 s"
    heir.kill()


def fleet(bench):
    topic, names = Topic(bench.kafka, partitions=12), [f"edge-{number}" for number in range(max(6, bench.scaled(200)))]
    clusters = {name: Cluster(100, time.time(), seed) for seed, name in enumerate(names)}

    def feed(changes_of, listed=False):
        streams = {name: list(observed(changes_of(cluster), name, listed)) for name, cluster in clusters.items()}
        return sum(asyncio.run(produce(topic, stream, name)) for name, stream in streams.items())

    def rate(consumers):
        before = sum(map(cpu_of, consumers))
        done = sum(each.metric("detector_observations_total") or 0 for each in consumers)
        count = feed(lambda cluster: cluster.churn(max(50, bench.scaled(1000))))
        has_read(consumers, done + count)
        return count / max(sum(map(cpu_of, consumers)) - before, 0.01)

    def pods(consumers):
        return sum(each.metric("detector_objects", kind="Pod") or 0 for each in consumers)

    consumers = [bench.start("detect", config={"kafka": topic.section}).ready()]
    has_read(consumers, feed(Cluster.first_list, listed=True))
    alone = rate(consumers)
    consumers.append(bench.start("detect", config={"kafka": topic.section}).ready())
    wait_until(
        lambda: pods(consumers[1:]) and pods(consumers) == 100 * len(names), "every cluster to be whole", PATIENCE
    )
    time.sleep(6 * bench.scale)  # the rebalance may have left a few records to read again
    shared = rate(consumers)
    assert pods(consumers) == 100 * len(names)
    assert not any(each.metric("detector_alerts") for each in consumers)
    result = f"every cluster whole; {shared:,.0f} observations a CPU second on two, {alone:,.0f} on one"
    yield "200 small clusters, from one consumer to two", result, "state whole"
