"""What a running detector keeps in memory, counted in modules and bytes."""

import contextlib
import gc
import json
import subprocess
import sys
import tracemalloc

from detector.config.kubernetes import KubernetesSettings
from detector.engine.text.changes import as_change
from detector.observations.facts import ConfigMap, Observation, Write
from detector.observations.sharing import shared
from detector.watch.connection import Connection
from detector.watch.decoding import Decoder
from detector.web import cluster_metrics, snapshots
from tests.scenario import Scenario

RUN_AND_LEARN = """
import sys
import detector.cli.run, detector.service.embedded, detector.watch.watcher
from detector.engine.base.tables import Tables
from detector.engine.model.baselines import BaselineStore, Design

durations = BaselineStore(Tables(), lambda: 1e9, lambda key: False).open(Design(table="a", length=10, idle=60))
for _ in range(10):
    durations.learn_one("Job/shop/backup", 7)
assert durations.usual_most("Job/shop/backup") == 7
"""


def output_of(program):
    return subprocess.check_output([sys.executable, "-c", program], text=True)


def test_run_loads_no_library_that_only_a_reader_a_pattern_or_kafka_needs():
    loaded = set(output_of(RUN_AND_LEARN + "print(*sys.modules)").split())
    assert "river.stats.quantile" in loaded
    assert not loaded & {"numpy", "scipy", "regex", "aiokafka", "jinja2", "markdown_it", "rich", "pydantic"}


def test_the_rest_of_river_loads_for_whoever_asks():
    assert output_of(RUN_AND_LEARN + "import river.stats; print(river.stats.Mean().get())") == "0.0\n"


@contextlib.contextmanager
def traced():
    """Yields a function that returns the bytes which have been allocated since, and are still in use."""
    tracemalloc.start()
    try:
        yield lambda: (gc.collect(), tracemalloc.get_traced_memory()[0])[1]
    finally:
        tracemalloc.stop()


def test_a_config_map_of_20_kb_takes_under_2_kb():
    lab, count = Scenario(), 300

    def take_in(numbers):
        data = {"app.yaml": "url: postgres://db:5432/shop\n" + "retries: 3\n" * 2000}
        items = [{"metadata": {"name": f"map-{number}", "namespace": "shop"}, "data": data} for number in numbers]
        page, _, _ = Decoder("ConfigMap").page(json.dumps({"metadata": {}, "items": items}).encode())
        for fact, _ in page:
            lab.engine.observe(Observation(lab.now, fact))
        lab.wait(1)

    take_in([count])  # so that what is made once is not counted
    with traced() as kept:
        take_in(range(count))
        assert kept() / count < 2000
    assert lab.engine.overview().objects["ConfigMap"] == count + 1


def test_equal_values_are_shared_and_rare_ones_are_let_go():
    assert shared(Write("helm", 1.0)) is shared(Write("helm", 1.0))
    with traced() as kept:
        for number in range(50_000):
            shared(f"key report-{number}.json")
        assert kept() < 2**20


async def test_a_watch_has_no_read_buffer_of_its_own(apiserver):
    count, query = 20, {"watch": 1, "resourceVersion": 0, "fieldSelector": "metadata.name=kube-system"}
    settings = KubernetesSettings(kubeconfig=str(apiserver.kubeconfig), requests_per_second=500)
    async with Connection(settings) as api, contextlib.AsyncExitStack() as stack:
        await api.json("/version")
        with traced() as kept:
            watches = [
                await stack.enter_async_context(api.open("/api/v1/namespaces", query, deadline=60))
                for _ in range(count)
            ]
            assert kept() / count < 2**15
        for watch in watches:
            assert json.loads(await watch.content.readline())["object"]["metadata"]["name"] == "kube-system"


def test_a_scrape_puts_only_the_changes_that_it_shows_into_words(monkeypatch):
    lab, count, worded = Scenario(), 3 * cluster_metrics.NAMED_OBJECTS, []
    for number in range(count):
        lab.say(ConfigMap(f"map-{number}", "shop", created=lab.now))
    for module in ("detector.engine.engine", "detector.web.snapshots", "detector.web.cluster_metrics"):
        monkeypatch.setattr(f"{module}.as_change", lambda row: worded.append(row) or as_change(row))
    snapshot = snapshots.Snapshot.of([lab.engine])
    cluster_metrics.ClusterMetrics(snapshot, 0, with_names=True).collect()
    assert len(worded) == cluster_metrics.NAMED_OBJECTS
    (cluster,) = snapshot.whole_report.clusters
    assert len(cluster.changes) >= count
    assert list(cluster.changes) == lab.engine.changes()
