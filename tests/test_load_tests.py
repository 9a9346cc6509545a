"""Each benchmark measures the work that it says it does. At this size its timings mean nothing, and none is checked."""

import benchmarks
import pytest
from measuring import beside_baseline

SCALE = 0.01
# Simulated time grows with the root of the scale, and at a hundredth would still be three days.
SMALLER_SCALES = {"ageing": 0.0004}


class SmallBench(benchmarks.Bench):
    """Runs on the broker that the other tests use."""

    def __init__(self, request, scale):
        super().__init__(scale, baseline=None, cases=())
        self._request = request

    @property
    def kafka(self):
        return self._request.getfixturevalue("kafka")


def healthy(pods):
    return {"pods": pods, "alerts": 0, "skipped": 0}


# name: (the number of its rows, what the detector must have made of its load)
EXPECTED = {
    "rollouts": (4, {"pods replaced": 30, "alerts": 0}),
    "large_objects": (4, {"alerts": 0, "definitions": 11}),
    "small_cluster": (
        2,
        {"crash loops": {"now-single": 20, "now-split": 20}, "workloads": {f"app-{number}" for number in range(20)}},
    ),
    "latency": (1, {"samples": 3, "alerts": {"PodCrashLooping": 3}}),
    "memory": (1, {"Node": 50, "Service": 100, "PersistentVolumeClaim": 200, "restores": 1}),
    "relisting": (2, {"alerts": {"PodCrashLooping"}}),
    "relisting_through_kafka": (2, {"alerts": {"PodCrashLooping"}}),
    "zone_failure": (3, {"incidents": 1, "unanswered": [], "nodes": {f"node-{number}" for number in range(0, 50, 5)}}),
    "growth": (3, {"failing_workloads": 100, "members_of_one_incident": 100, "services_of_one_namespace": 100}),
    "analysis": (3, {"alerts": 0, "skipped": 0, "unread": 0}),
    "cases": (1, {"cases with an alert": 1}),
    "decoding": (1, {"kinds": {"Pod", "Event", "ReplicaSet"}, "undecoded": {}}),
    "consuming": (2, {"unread": 0, **healthy(150)}),
    "scaling": (1, {"pods": [150, 1500], "alerts": 0}),
    "handover": (1, healthy(1500)),
    "ageing": (1, {"days of the readings": [8, 28]}),
    "fleet": (1, healthy(600)),
}


@pytest.mark.services
@pytest.mark.parametrize("name", benchmarks.BENCHMARKS)
def test_a_benchmark_does_the_work_that_it_measures(name, request):
    with SmallBench(request, SMALLER_SCALES.get(name, SCALE)) as bench:
        rows = list(benchmarks.BENCHMARKS[name](bench))
    assert (len(rows), bench.work) == EXPECTED[name]


def test_a_figure_is_given_as_a_share_of_the_baselines():
    figures = {("now", "run"): 3.0, ("baseline", "run"): 12.0, ("now", "split"): 5.0}
    assert beside_baseline(figures, "run", "{:.0f} s".format) == "0.25 of the baseline's (3 s against 12 s)"
    assert beside_baseline(figures, "split", "{:.0f} s".format) == "5 s"


def test_publishing_replaces_only_the_first_table(tmp_path):
    (page := tmp_path / "page.md").write_text("Intro\n\n| Old |\n|---|\n| 1 |\n\nMore\n\n| Other |\n")
    benchmarks.publish([("Memory", "5 MiB", "9 MiB")], page)
    assert page.read_text() == "Intro\n\n| Measure | Result |\n|---|---|\n| Memory | 5 MiB |\n\nMore\n\n| Other |\n"
