"""The benchmarks that run the detector as processes. Each gives rows of (measure, result, target)."""

import asyncio
import contextlib
import json
import math
import subprocess
import sys
import threading
import time
import urllib.request
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from pathlib import Path

from aiokafka import AIOKafkaConsumer, TopicPartition
from clusters import REPLICAS, Cluster, observed
from measuring import cpu_of, peak_mib

from detector.checkpoints.sqlite import open_store
from detector.delivery import Delivery
from detector.engine.learners.rates.series import WINDOWS
from detector.observations import wire
from detector.observations.facts import Event, Observation, Reference
from detector.service.shard import Shard
from detector.transport.kafka import connected
from detector.transport.producer import producing
from detector.transport.topics import partition_of
from tests.scenario import settings_of
from tests.services.apiserver import timestamp
from tests.services.programs import free_port, wait_until
from tests.topic import Topic

PATIENCE = 900
BETWEEN_CRASHES = 0.29  # seconds, which puts them at every phase of the engine's tick
PLACES_APART = 46  # so that no two share a workload or a node: the alerts of one incident are capped, and sent together


async def produce(topic, observations, cluster="big", per_second=None, stop=None):
    """How many there were."""
    count, observations, began = 0, iter(observations), time.monotonic()
    async with producing(topic.settings, cluster, topic.batch_bytes) as producer:
        while (batch := list(islice(observations, per_second // 20 if per_second else 2000))) and not (
            stop and stop.is_set()
        ):
            await producer.send(batch)
            count += len(batch)
            await asyncio.sleep(began + count / per_second - time.monotonic() if per_second else 0)
    return count


def _total(detectors, metric, **labels):
    return sum(each.metric(metric, **labels) or 0 for each in detectors)


def _contents(detectors):
    for each in detectors:
        each.wait_for_fresh_metrics()
    return {
        "pods": _total(detectors, "detector_objects", kind="Pod"),
        "alerts": _total(detectors, "detector_alerts", state="firing"),
        "skipped": _total(detectors, "detector_malformed_records_total"),
    }


def _scrape_until(detectors, condition, what):
    def holds():
        time.sleep(0.5)  # a scrape is work too
        return condition()

    detectors[0].wait_until(holds, what, PATIENCE)


def has_read(detectors, count):
    _scrape_until(detectors, lambda: _total(detectors, "detector_observations_total") >= count, f"{count} observations")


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
    churn, stored = list(observed(cluster.churn(bench.scaled(500_000)))), len(bench.kafka.log_of(topic.settings.topic))
    before = cpu_of(consumer)
    consumer.freeze()  # so that it has the machine to itself, as its baseline does
    count = asyncio.run(produce(topic, churn))
    consumer.thaw()
    has_read([consumer], listed + count)
    ours, theirs = count / max(cpu_of(consumer) - before, 0.01), count / asyncio.run(_only_decode(topic, listed, count))
    assert consumer.metric("detector_checkpoints_total", outcome="saved") > 0
    bench.work |= {"unread": listed + count - consumer.metric("detector_observations_total"), **_contents([consumer])}
    consumer.kill()
    result = f"{ours / theirs:.2f} of its rate ({ours:,.0f} a CPU second against {theirs:,.0f})"
    yield "Consumer with checkpoints, beside aiokafka only decoding", result, "0.25, and 40,000"
    grown = len(bench.kafka.log_of(topic.settings.topic)) - stored
    yield "Size of an observation in the topic", f"{grown / count:.0f} bytes", ""


def _until_the_webhook(bench, name, written):
    """Returns the seconds from a write until the alert on that object arrives."""
    while not bench.webhook.alerts(name=name):
        assert time.time() < written + 120, "an alert never arrived"
        time.sleep(0.005)
    delay = time.time() - written
    bench.webhook.notifications.clear()
    return delay


def _percentiles(delays):
    delays = sorted(delays)
    return f"p99 {delays[len(delays) * 99 // 100]:.2f} s, median {delays[len(delays) // 2]:.2f} s"


def _crash(apiserver, pod):
    """Failing nodes would not do: they join one incident, whose alerts are capped."""
    (container,) = pod["status"]["containerStatuses"]
    container |= {"ready": False, "restartCount": 5, "state": {"waiting": {"reason": "CrashLoopBackOff"}}}
    container["lastState"] = {"terminated": {"exitCode": 1, "reason": "Error", "finishedAt": timestamp()}}
    apiserver.set_status(pod, containerStatuses=[container])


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
            pod = apiserver.create_pod(apiserver.create_namespace(), f"web-{number}", f"node-{number}")
            time.sleep(number * 0.037 % 0.25)  # at every phase of the engine's tick
            written = time.time()
            _crash(apiserver, pod)
            delays.append(_until_the_webhook(bench, f"web-{number}", written))
        assert load.is_alive(), "the load ran out"
    finally:
        stop.set()
        load.join()
    for process in processes:
        process.kill()
    alerts = alertmanager.alerts(cluster="real")
    bench.work |= {"samples": len(delays), "alerts": Counter(alert["labels"]["alertname"] for alert in alerts)}
    result = _percentiles(delays)
    yield "API write to webhook through Kafka, at 2,000 observations a second", result, "p99 under 1 s"


async def _learn_a_week(directory, pods):
    """As many series as a cluster of this size could have. A series takes the same room after a day as after a year."""
    settings, began = settings_of(), time.time() - 7 * 86400
    shard = Shard(settings, Delivery(settings), "cluster big", live=False)
    with open_store(directory) as store:
        await shard.restore(store)
        for day in range(8):
            for series in range(min(WINDOWS.most_keys, pods // 10)):
                about, now = Reference("Feed", "feed", f"team-{series // 15}"), began + day * 86400 - 600
                event = Event(f"feed.{day}.{series}", about.namespace, about, f"Reason{series % 15}", count=20)
                shard.feed([Observation(now, event, cluster="big")])
        shard.advance("big", began + 7 * 86400)
        await shard.settle(save=True)


def _stand_in(bench, pods):
    """Returns its URL, and the settings with which a watcher lists it again soon after each list has ended."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    kubeconfig = {"current-context": "a", "contexts": [{"name": "a", "context": {"cluster": "big"}}]}
    kubeconfig["clusters"] = [{"name": "big", "cluster": {"server": url}}]
    (path := bench.directory / "stand-in").write_text(json.dumps(kubeconfig))
    command = [sys.executable, Path(__file__).with_name("stand_in.py"), port, pods, PATIENCE]
    server = bench.enter_context(subprocess.Popen(map(str, command), stdout=subprocess.PIPE))
    bench.callback(server.kill)
    server.stdout.readline()
    pause = max(5, bench.scaled(20))  # seconds, in which the engine evaluates every object of the first list
    return url, {"kubernetes": {"kubeconfig": path, "relist": f"{pause}s", "requestsPerSecond": 200}}


def _while_listing_again(bench, url, watcher, evaluator):
    """Pods begin to crash, whether or not the last one's alert has arrived, so a stall counts in full.

    That goes on from the second list's first kind until two seconds after its last, and for at least 100 pods.
    """
    written, arrived, has_ended = {}, {}, threading.Event()

    def has_listed_twice(kind):
        time.sleep(0.5)  # a scrape is work too
        return (watcher.metric("detector_watch_lists_total", kind=kind) or 0) >= 2

    def keep_writing():
        for place in range(0, bench.scaled(150_000), PLACES_APART):
            if has_ended.is_set() and len(written) >= max(3, bench.scaled(100)):
                return
            written[f"app-{place // REPLICAS}"] = time.monotonic()
            urllib.request.urlopen(f"{url}/crash?place={place}").close()
            time.sleep(BETWEEN_CRASHES)

    def wait_for_the_end():
        try:
            watcher.wait_until(lambda: has_listed_twice("Event"), "the second list's end", PATIENCE)
            time.sleep(2)
        finally:
            has_ended.set()

    watcher.wait_until(lambda: has_listed_twice("Namespace"), "a second list", PATIENCE)
    with ThreadPoolExecutor(2) as pool:
        work = [pool.submit(keep_writing), pool.submit(wait_for_the_end)]
        while not all(each.done() for each in work) or written.keys() - arrived.keys():
            assert time.monotonic() < max(written.values(), default=math.inf) + 60, "an alert never arrived"
            time.sleep(0.005)
            while bench.webhook.notifications:
                for alert in bench.webhook.notifications.pop(0)["alerts"]:
                    arrived.setdefault(alert["labels"].get("name"), time.monotonic())
    for each in work:
        each.result()
    assert evaluator.metric("detector_checkpoints_total", outcome="saved") > 0
    bench.work["alerts"] = {alert["labels"]["alertname"] for alert in bench.alertmanager.alerts()}
    delays = [arrived[name] - written[name] for name in written]
    return f"{_percentiles(delays)}, longest {max(delays):.2f} s ({len(delays)} samples)"


def relisting(bench):
    url, config = _stand_in(bench, bench.scaled(150_000))
    config |= {"stateDir": bench.directory / "state", "alertmanager": {"urls": [bench.alertmanager.url]}}
    detector = bench.start("run", config=config)
    result = _while_listing_again(bench, url, detector, detector)
    yield "A pod's crash to the webhook, while `run` lists 150,000 pods again", result, "p99 under 1 s"
    yield "Peak memory of `run` by then, with nothing learned yet", f"{peak_mib(detector)} MiB", ""


def relisting_through_kafka(bench):
    section = bench.kafka.section(partitions=1)
    url, config = _stand_in(bench, bench.scaled(150_000))
    config |= {"cluster": "big", "kafka": section, "alertmanager": {"urls": [bench.alertmanager.url]}}
    consumer, watcher = bench.start("detect", config=config), bench.start("watch", config=config)
    result = _while_listing_again(bench, url, watcher, consumer)
    yield "A pod's crash to the webhook through Kafka, while 150,000 pods are listed again", result, "p99 under 1 s"
    yield "Peak memory of `watch`, and of `detect`, by then", f"{peak_mib(watcher)} MiB, {peak_mib(consumer)} MiB", ""


def memory(bench):
    """Two full lists, with a week of learning and checkpoints."""
    pods, state = bench.scaled(150_000), bench.directory / "state"
    asyncio.run(_learn_a_week(state, pods))
    _, config = _stand_in(bench, pods)
    detector = bench.start("run", "--state-dir", state, config=config)

    def has_listed_twice():
        time.sleep(1)
        return (detector.metric("detector_watch_lists_total", kind="Event") or 0) >= 2

    detector.wait_until(has_listed_twice, "a second list", PATIENCE)
    detector.wait_for_fresh_metrics()
    assert detector.metric("detector_checkpoints_total", outcome="saved") > 0
    assert detector.metric("detector_objects", kind="Pod") >= pods / 2
    assert detector.metric("detector_objects") > pods * 1.8  # the other kinds are there too
    for kind in ("Node", "Service", "PersistentVolumeClaim"):
        bench.work[kind] = detector.metric("detector_objects", kind=kind)
    bench.work["restores"] = len(detector.logged("restored a checkpoint"))
    measure = "Peak memory of `run` at 150,000 pods, 10,000 Services, 20,000 claims and 20,000 custom resources"
    yield measure, f"{peak_mib(detector)} MiB", "750 MiB"


def _consumer_of_a_large_cluster(bench, **more):
    """With a way to start more of them."""
    topic, cluster = Topic(bench.kafka, partitions=1), Cluster(bench.scaled(150_000), time.time() - 900)

    def start():
        return bench.start("detect", "--alertmanager", bench.alertmanager.url, config={"kafka": topic.section, **more})

    consumer = start().ready()
    has_read([consumer], asyncio.run(produce(topic, observed(cluster.first_list(), listed=True))))
    return topic, cluster, consumer, start


def handover(bench):
    _, cluster, first, start = _consumer_of_a_large_cluster(bench)
    first.wait_until(lambda: first.metric("detector_checkpoints_total", outcome="saved"), "a checkpoint")
    standby = start().ready()
    owner, heir = (first, standby) if first.fresh_metric("detector_objects") else (standby, first)
    owner.ready()
    restores, began = len(heir.logged("restored a checkpoint")), time.monotonic()
    owner.stop()
    heir.wait_until(lambda: len(heir.logged("restored a checkpoint")) > restores, "the restore", PATIENCE)
    seconds = time.monotonic() - began
    heir.wait_until(lambda: (heir.metric("detector_objects", kind="Pod") or 0) >= cluster.size, "the rest of the topic")
    bench.work |= _contents([heir])
    yield "From one consumer's stop to another's restore of 150,000 pods", f"{seconds:.1f} s", "20 s"


@contextlib.contextmanager
def _longest_waits(detector, *paths):
    """Asks for each path again and again meanwhile."""
    longest, stop = dict.fromkeys(paths, 0.0), threading.Event()

    def keep_asking(path):
        while not stop.wait(0.5):
            asked = time.monotonic()
            answered = detector.get(path)
            longest[path] = max(longest[path], time.monotonic() - asked if answered else math.inf)

    with ThreadPoolExecutor(len(paths)) as pool:
        asking = [pool.submit(keep_asking, path) for path in paths]
        try:
            yield longest
        finally:
            stop.set()
    for each in asking:
        each.result()


def zone_failure(bench):
    """NodeNotReady's wait is set to nothing. The ten minutes that follow are written as fast as Kafka takes them."""
    topic, cluster, consumer, _ = _consumer_of_a_large_cluster(bench, rules={"NodeNotReady": {"after": "0s"}})
    nodes, pods = list(observed(cluster.lost_nodes())), list(observed(cluster.lost_pods()))
    expected = consumer.metric("detector_observations_total") + len(nodes) + len(pods)
    joins = len(consumer.logged("joined"))
    with _longest_waits(consumer, "/metrics", "/", "/healthz") as longest:
        asyncio.run(produce(topic, nodes))
        written = time.monotonic()
        while not bench.webhook.alerts(alertname="NodeNotReady"):
            assert time.monotonic() < written + PATIENCE, "the alert never arrived"
            time.sleep(0.005)
        delay = time.monotonic() - written
        asyncio.run(produce(topic, pods))
        has_read([consumer], expected)
        time.sleep(1)  # for what the last records have set off
    assert len(consumer.logged("joined")) == joins, "the consumer lost its session"
    consumer.wait_for_fresh_metrics()
    alerts, incidents = consumer.metric("detector_alerts", state="firing"), consumer.metric("detector_incidents")
    bench.work |= {"incidents": incidents, "unanswered": [path for path in longest if longest[path] == math.inf]}
    consumer.wait_until(lambda: consumer.metric("detector_alertmanager_queued_alerts") == 0, "the last post")
    bench.work["nodes"] = {alert["labels"]["name"] for alert in bench.alertmanager.alerts(alertname="NodeNotReady")}
    failure = f"A zone of 1,000 nodes and 30,000 pods fails ({alerts:,.0f} alerts, {incidents:.0f} incident)"
    yield f"{failure}: from the last node's change to the webhook", f"{delay:.2f} s", "2 s"
    waits = ", ".join(f"{seconds:.2f} s" for seconds in longest.values())
    yield "The longest wait for `/metrics`, the incident view and `/healthz` meanwhile", waits, "2 s"
    yield "Peak memory of `detect` in that failure", f"{peak_mib(consumer)} MiB", ""


def fleet(bench):
    topic, names = Topic(bench.kafka, partitions=12), [f"edge-{number}" for number in range(max(6, bench.scaled(200)))]
    clusters = {name: Cluster(100, time.time(), seed) for seed, name in enumerate(names)}

    def feed(changes_of, listed=False):
        streams = {name: list(observed(changes_of(cluster), name, listed)) for name, cluster in clusters.items()}
        return sum(asyncio.run(produce(topic, stream, name)) for name, stream in streams.items())

    def objects(consumers, kind):
        return _total(consumers, "detector_objects", kind=kind)

    def read_to_the_end(consumers):
        """Each cluster gains a node, as a marker. A count of observations will not do: a rebalance repeats some."""
        feed(Cluster.new_node)
        nodes = sum(cluster.nodes + cluster.new_nodes for cluster in clusters.values())
        _scrape_until(consumers, lambda: objects(consumers, "Node") == nodes, "every cluster's newest node")

    def rate(consumers):
        read_to_the_end(consumers)
        before = sum(map(cpu_of, consumers))
        count = feed(lambda cluster: cluster.churn(max(50, bench.scaled(1000))))
        read_to_the_end(consumers)
        return count / max(sum(map(cpu_of, consumers)) - before, 0.01)

    consumers = [bench.start("detect", config={"kafka": topic.section}).ready()]
    feed(Cluster.first_list, listed=True)
    alone = rate(consumers)
    consumers.append(bench.start("detect", config={"kafka": topic.section}).ready())
    wait_until(lambda: objects(consumers[1:], "Pod"), "the second consumer to have a cluster", PATIENCE)
    shared = rate(consumers)
    assert objects(consumers, "Pod") == 100 * len(names)
    assert not any(each.metric("detector_alerts") for each in consumers)
    bench.work |= _contents(consumers)
    result = f"every cluster whole; {shared:,.0f} observations a CPU second on two, {alone:,.0f} on one"
    yield "200 small clusters, from one consumer to two", result, "state whole"
