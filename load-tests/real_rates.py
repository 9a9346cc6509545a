"""CPU and memory at the rates that clusters really have, on a real API server.

This tree and the baseline watch the same API server at the same time, each as `run` and as `watch` plus `detect`, with
checkpoints and an Alertmanager. So both get the same notifications, on a machine that is equally busy.
"""

import itertools
import time
from collections import Counter

from clusters import Cluster
from measuring import beside_baseline, cpu_of, peak_mib
from writer import Writer

from tests.services.programs import wait_until

PODS, REPLACED, CHANGES_A_SECOND = 5000, 3000, 300
SMALL_PODS, INCIDENTS, SMALL_CHANGES_A_SECOND = 150, 20, 3
BURST = 3  # one change sets off others: in an hour of a real two-node cluster, a busy quarter second had 2.6
WARM_UP, STEADY = 65, 60  # seconds. The learners load their library within the first minute
SETUPS = ("`run`", "`watch` plus `detect`")


def start_all(bench, setups=SETUPS, **kubernetes):
    """The processes of each setup, by release and setup."""
    started = {}
    for release, tree in bench.releases.items():
        common = {"kubernetes": {"kubeconfig": bench.apiserver.kubeconfig, **kubernetes}}
        common["alertmanager"] = {"urls": [bench.alertmanager.url]}
        single = {**common, "cluster": f"{release}-single", "stateDir": bench.directory / f"state-{release}"}
        started[release, SETUPS[0]] = [bench.start("run", config=single, tree=tree)]
        if SETUPS[1] in setups:
            split = {**common, "cluster": f"{release}-split", "kafka": bench.kafka.section(partitions=12)}
            started[release, SETUPS[1]] = [bench.start(each, config=split, tree=tree) for each in ("watch", "detect")]
    for process in itertools.chain(*started.values()):
        process.ready()
    return started


def cpu_during(started, work):
    def readings():
        return {key: sum(map(cpu_of, processes)) for key, processes in started.items()}

    before = readings()
    work()
    return {key: seconds - before[key] for key, seconds in readings().items()}


def all_have(started, metric, value, **labels):
    for *_, evaluator in started.values():
        evaluator.wait_until(lambda each=evaluator: time.sleep(0.2) or each.metric(metric, **labels) == value, metric)


def _on_the_wall_clock(cluster, changes):
    cluster.now = time.time()
    for change in changes:
        yield change
        cluster.now = time.time()


def _pod_names(bench):
    return {pod["metadata"]["name"] for pod in bench.apiserver.request("GET", "/api/v1/pods")["items"]}


def rollouts(bench):
    cluster, writer = Cluster(bench.scaled(PODS), time.time()), Writer(bench.apiserver)
    writer.fill(cluster)
    started = start_all(bench)
    all_have(started, "detector_objects", cluster.size, kind="Pod")
    changes = _on_the_wall_clock(cluster, cluster.replacements(bench.scaled(REPLACED), at_once=50))
    first_pods = _pod_names(bench)
    writes, began = writer.writes, time.monotonic()
    cpu = cpu_during(started, lambda: (writer.write(changes, CHANGES_A_SECOND), time.sleep(1)))
    writes, seconds = writer.writes - writes, time.monotonic() - began
    all_have(started, "detector_objects", cluster.size, kind="Pod")
    bench.work["alerts"] = len(bench.webhook.alerts())
    bench.work["pods replaced"] = len(_pod_names(bench) - first_pods)
    load = f"{REPLACED:,} of {PODS:,} pods are replaced ({writes:,} writes in {seconds:.0f} s)"
    for setup in SETUPS:
        yield f"CPU of {setup} while {load}", beside_baseline(cpu, setup, "{:.1f} s".format), "0.75"
    memory = {key: peak_mib(processes[0]) for key, processes in started.items()}
    yield (
        f"Peak memory of `run` at those {PODS:,} pods",
        beside_baseline(memory, SETUPS[0], "{} MiB".format),
        "1.25",
    )
    watcher, consumer = map(peak_mib, started["now", SETUPS[1]])
    yield "Peak memory of `watch`, and of `detect`, there", f"{watcher} MiB, {consumer} MiB", ""


def small_cluster(bench):
    cluster, writer = Cluster(SMALL_PODS, time.time()), Writer(bench.apiserver)
    writer.fill(cluster)
    crashes = cluster.crash_loops(INCIDENTS)
    started = start_all(bench)
    all_have(started, "detector_objects", cluster.size, kind="Pod")
    writer.write(itertools.islice(crashes, 4 * 2 * INCIDENTS))  # four restarts of each, with their events

    def ordinary_life():
        """Each crash loop is heard from about once a minute."""
        healthy = cluster.replacements(10**6, at_once=2, spare=INCIDENTS)
        while True:
            yield from itertools.islice(healthy, 7)
            yield from itertools.islice(crashes, 2)

    life = _on_the_wall_clock(cluster, ordinary_life())

    def live(seconds):
        count = round(seconds * bench.scale * SMALL_CHANGES_A_SECOND)
        writer.write(itertools.islice(life, count), SMALL_CHANGES_A_SECOND, BURST)

    live(WARM_UP)
    alerts = len(started) * INCIDENTS
    wait_until(lambda: len(bench.alertmanager.alerts(alertname="PodCrashLooping")) == alerts, "every incident")
    began = time.monotonic()
    cpu = cpu_during(started, lambda: live(STEADY))
    hourly = {key: seconds * 3600 / (time.monotonic() - began) for key, seconds in cpu.items()}
    crash_loops = bench.alertmanager.alerts(alertname="PodCrashLooping")
    bench.work["crash loops"] = Counter(alert["labels"]["cluster"] for alert in crash_loops)
    bench.work["workloads"] = {alert["labels"]["name"] for alert in crash_loops}
    for setup in SETUPS:
        load = f"{INCIDENTS} open incidents and {SMALL_CHANGES_A_SECOND} changes a second"
        yield f"CPU of {setup} with {load}", beside_baseline(hourly, setup, "{:.1f} s an hour".format), ""
