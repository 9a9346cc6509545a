"""The benchmarks that need no service. Each gives rows of (measure, result, target)."""

import gc
import json
import re
import resource
import statistics
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

from clusters import Cluster, decoder_of, observed, watch_line
from measuring import beside_baseline
from payloads import stamp

from detector.config.settings import Settings
from detector.engine.catalogue import ALERT_TYPES
from detector.engine.engine import Engine
from detector.observations import wire
from detector.observations.facts import Heartbeat, Observation

NOW = 1_800_000_000.0
MOST_CASES = 12  # evenly spread over those that are given
TURNS = 3  # other work on the machine only ever adds time, so the quickest counts


def cpu_seconds(work):
    started = time.process_time()
    work()
    return max(time.process_time() - started, 1e-9)


def run_python(*command, tree=None):
    """Returns the CPU seconds that the command took, and its output. `-m` finds its module in `tree`."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = subprocess.check_output([sys.executable, *map(str, command)], cwd=tree)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, output


def decoding(bench):
    from kubernetes_asyncio.watch import Watch

    changes = list(Cluster(bench.scaled(15_000), NOW).churn(bench.scaled(5000)))
    lines = [(kind, watch_line(change, text)) for _, kind, change, text in changes if kind != "EndpointSlice"]
    decoders = {kind: decoder_of(kind) for kind, _ in lines}

    async def with_models():
        async with Watch() as watch:
            models = {kind: "CoreV1Event" if kind == "Event" else f"V1{kind}" for kind in decoders}
            return cpu_seconds(lambda: all(watch.unmarshal_event(line.decode(), models[kind]) for kind, line in lines))

    theirs = bench.wait_for(with_models())
    ours = cpu_seconds(lambda: all(decoders[kind].notifications(line) for kind, line in lines * 10)) / 10
    decoded = [fact.kind for kind, line in lines for fact, _ in decoders[kind].notifications(line)]
    bench.work |= {"kinds": set(decoded), "undecoded": Counter(kind for kind, _ in lines) - Counter(decoded)}
    result = f"{theirs / ours:.0f} times ({len(lines) / ours:,.0f} a CPU second against {len(lines) / theirs:,.0f})"
    yield "Watch bytes to observations, beside kubernetes-asyncio's `Watch`", result, "50 times"


def analysis(bench):
    cluster, path = Cluster(bench.scaled(15_000), NOW), bench.directory / "recording.jsonl"
    written = 0
    with path.open("w") as file:
        for part in (cluster.first_list(), cluster.churn(bench.scaled(200_000), per_second=500)):
            for moment, _, change, text in part:
                when = f"{stamp(int(moment))[:-1]}.{int(moment % 1 * 1000):03}Z"
                file.write(f'{{"time":"{when}","type":"{change}","object":{text}}}\n')
                written += 1
    parse = "import json, sys\nfor line in open(sys.argv[1], 'rb'): json.loads(line)"
    theirs, _ = min(run_python("-c", parse, path) for _ in _turns(bench))
    beside, (ours, output) = _analyze_with_each_release(bench, path)
    report = json.loads(output)
    read = int(re.search(r"([\d,]+) records", report["read"][0])[1].replace(",", ""))
    bench.work |= {"alerts": len(report["alerts"]), "skipped": len(report["skipped"]), "unread": written - read}
    result = (
        f"{theirs / ours:.2f} times as fast ({ours:.1f} s against {theirs:.1f} s for {path.stat().st_size >> 20} MiB)"
    )
    path.unlink()
    yield "CPU of `detector analyze` on a long recording of healthy rollouts", beside, "0.5"
    yield "The same, beside a bare `json.loads` of each line", result, ""
    drill = Path(__file__).parents[1] / "tests" / "data" / "drill.jsonl.gz"
    beside, _ = _analyze_with_each_release(bench, drill)
    yield "CPU of `detector analyze` on the drill, an hour with 20 faults", beside, ""


def _turns(bench):
    return range(TURNS if "baseline" in bench.releases else 1)


def _analyze_with_each_release(bench, path):
    """Returns the comparison in words, and this tree's CPU seconds and output."""
    command = "-m", "detector", "analyze", path, "--output", "json"
    turns = [
        {release: run_python(*command, tree=tree) for release, tree in bench.releases.items()} for _ in _turns(bench)
    ]
    runs = {release: min(turn[release] for turn in turns) for release in bench.releases}
    cpu = {(release, "analyze"): seconds for release, (seconds, _) in runs.items()}
    return beside_baseline(cpu, "analyze", "{:.1f} s".format), runs["now"]


def cases(bench):
    """By the wall clock, as someone at a terminal would see it. The quickest of two runs stands for a case."""
    with_an_alert = set()

    def seconds(path):
        began = time.monotonic()
        done = subprocess.run([sys.executable, "-m", "detector", "analyze", path], check=True, capture_output=True)
        elapsed = time.monotonic() - began
        if any(name.encode() in done.stdout for name in ALERT_TYPES):
            with_an_alert.add(path)
        return elapsed

    paths = bench.cases or [Path(__file__).parents[1] / "examples" / "drill.jsonl.gz"]
    times = [min(seconds(path) for _ in range(2)) for path in paths[:: max(1, len(paths) // MOST_CASES)]]
    bench.work["cases with an alert"] = len(with_an_alert)
    what = f"each of {len(times)} cases" if bench.cases else "the demo's recording, as no --cases were given"
    result = f"median {statistics.median(times):.2f} s, slowest {max(times):.2f} s"
    yield f"`detector analyze` on {what}, start-up included", result, "1 s"


def _costs(bench, pods, count):
    cluster, engine = Cluster(pods, NOW), Engine("big", Settings())
    for observation in observed(cluster.first_list(), listed=True):
        engine.observe(observation)
    engine.tables.forget_changes()
    costs = []
    for _ in range(7):
        batch = list(observed(cluster.churn(count)))
        observing = cpu_seconds(lambda batch=batch: [engine.observe(each) for each in batch]) / len(batch)
        saving = cpu_seconds(lambda: sum(map(len, engine.checkpoint(whole=False))))
        beats = [Observation(engine.now + step / 1e5, Heartbeat(), run="run") for step in range(1, 5001)]
        costs.append((observing, cpu_seconds(lambda beats=beats: [engine.observe(each) for each in beats]), saving))
    bench.work.setdefault("pods", []).append(engine.overview().objects["Pod"])
    bench.work["alerts"] = bench.work.get("alerts", 0) + len(engine.firing())
    return map(statistics.median, zip(*costs, strict=True))


def scaling(bench):
    gc.disable()
    small, large = (list(_costs(bench, bench.scaled(pods), bench.scaled(20_000))) for pods in (15_000, 150_000))
    gc.enable()
    ratios = ", ".join(f"{big / little:.2f}" for little, big in zip(small, large, strict=True))
    yield (
        "Cost of an observation, a heartbeat and a checkpoint: 150,000 pods over 15,000",
        f"{ratios} times",
        "1.3 times",
    )


def ageing(bench):
    """The engine has a process to itself, so that the simulator's memory is not counted."""
    from simulator import simulate

    day = 86400 * bench.scale**0.5
    size = {"namespaces": max(10, bench.scaled(200)), "anomalies_per_kind": max(1, bench.scaled(20))}
    world = simulate(101, days=28 * day / 86400, **size)
    command = [sys.executable, Path(__file__), str(world.began + 8 * day)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as engine:
        for observation in world.observations():
            engine.stdin.write(wire.encode(observation) + b"\n")
        (memory, state, first), (later_memory, later_state, last) = json.loads(engine.communicate()[0])
    bench.work["days of the readings"] = [round((moment - world.began) / day) for moment in (first, last)]
    result = f"{later_memory / memory:.2f} times ({later_memory >> 10} MiB); state {later_state / state:.2f}"
    yield "Memory on the 28th simulated day over the 8th", result, "1.1 times"


def _age_an_engine(first_reading):
    def reading():
        resident = int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() >> 10
        return resident, sum(map(len, engine.checkpoint(whole=True))), engine.now

    engine, readings = Engine("simulated", Settings()), []
    for number, line in enumerate(sys.stdin.buffer):
        engine.observe(wire.decode(line))
        if number % 1000 == 0:
            engine.tables.forget_changes()
            engine.take_changes()
        if not readings and engine.now >= first_reading:
            readings.append(reading())
    print(json.dumps([*readings, reading()]))


if __name__ == "__main__":
    _age_an_engine(float(sys.argv[1]))
