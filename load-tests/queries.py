"""A filtered answer with 10,000 incidents and a week of changes, against 1,000: python load-tests/queries.py [N]

Exits with 1 if any takes more than twice as long.
"""

import gc
import json
import statistics
import sys
import time
import tracemalloc
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import msgspec
from msgspec.structs import replace

from detector.engine.engine import Engine
from detector.observations.facts import ContainerSpec, PodTemplate, Write
from tests.scenario import DAY, MINUTE, settings_of
from tests.web.asking import running
from tests.web.site import Site, stuck_pod

MOST_RATIO = 2
PER_NAMESPACE = 10  # incidents, and workloads that are each released three times in the week
ROUNDS = 21
QUESTIONS = (
    "incidents?namespace=team-7",
    "incidents?severity=critical",
    "incidents?since=3d",
    "incidents?state=firing,resolved",
    "incidents?state=firing,resolved&limit=10",
    "incidents?namespace=team-7&q=job",
    "incidents/{id}",
    "changes?namespace=team-7",
    "changes?object=deployment/web-7",
    "changes?since=10m",
    "changes?since=3d",
    "review?namespace=team-7",
)


def a_week(count, are_resolved):
    """Returns a cluster with so many incidents, and three times as many changes. Its last minutes are always alike."""
    lab = running()
    namespaces = count // PER_NAMESPACE
    workloads = [lab.deployment(f"web-{n}", f"team-{n % namespaces}", template=_template(0))[0] for n in range(count)]
    steps = 100
    for step in range(steps):
        for number in range(3 * count * step // steps, 3 * count * (step + 1) // steps):
            _release(lab, workloads, number % count, 1 + number // count)
        of_step = range(count * step // steps, count * (step + 1) // steps) if are_resolved else ()
        pods = [stuck_pod(lab, f"job-{number}", f"team-{number % namespaces}") for number in of_step]
        lab.wait(4 * MINUTE)
        for pod in pods:
            lab.delete(pod)
        lab.wait(6.9 * DAY / steps - 4 * MINUTE)
        lab.stream.clear()
    for number in () if are_resolved else range(count):
        stuck_pod(lab, f"job-{number}", f"team-{number % namespaces}")
    for number in range(PER_NAMESPACE):
        _release(lab, workloads, number, 4)
    lab.wait(4 * MINUTE)
    return lab


def _template(version):
    return PodTemplate((ContainerSpec("main", f"registry.example.com/web:{version}"),))


def _release(lab, workloads, number, version):
    workloads[number] = lab.say(replace(workloads[number], template=_template(version), writer=Write("helm", lab.now)))


def costs(sites):
    """Returns each question's CPU time at each site: the median of rounds that take turns, and the total found."""
    ids = [json.loads(site.get("/api/v1/incidents?limit=1"))["incidents"][0]["id"] for site in sites]
    for question in QUESTIONS:
        paths = [f"/api/v1/{question.format(id=id)}" for id in ids]
        rounds = [[_cost(site, path) for site, path in zip(sites, paths, strict=True)] for _ in range(ROUNDS)]
        answers = [json.loads(site.get(path)) for site, path in zip(sites, paths, strict=True)]
        found = [answer.get("total", answer.get("incidents", 1)) for answer in answers]
        yield question, [statistics.median(each) for each in zip(*rounds, strict=True)], found


def _cost(site, path):
    started = time.process_time()
    site.get(path)
    return time.process_time() - started


def room_taken(lab):
    """Returns the bytes that the archive takes in a checkpoint, and in memory with its indexes."""
    chunks = [each for each in lab.engine.checkpoint(whole=True) if msgspec.msgpack.decode(each)["table"] == "archive"]
    sizes = []
    for stored in [], chunks:
        tracemalloc.start()
        engine = Engine("lab", settings_of(), stored)
        sizes.append(tracemalloc.get_traced_memory()[0])
        tracemalloc.stop()
        del engine
    return sum(map(len, chunks)), sizes[1] - sizes[0]


def main(count):
    worst = 0.0
    for are_resolved in True, False:
        sizes = count // 10, count
        labs = [a_week(size, are_resolved) for size in sizes]
        gc.freeze()  # the two clusters share a process, and neither should pay for collecting the other
        print(f"{sizes[0]:,} and {sizes[1]:,} {'resolved' if are_resolved else 'firing'} incidents")
        with Site(labs[0]) as small, Site(labs[1]) as large:
            for question, (less, more), found in costs([small, large]):
                worst = max(worst, more / less)
                print(f"  {question:44}{less * 1000:6.1f} ms {more * 1000:6.1f} ms  {more / less:.2f}x  found {found}")
            if are_resolved:
                for question in "review", "incidents?q=job-7":
                    print(f"  {question} reads every incident: {_cost(large, f'/api/v1/{question}'):.2f} CPU s")
        if are_resolved:
            stored, in_memory = room_taken(labs[1])
            print(
                f"  The archive takes {stored / 2**20:.1f} MiB in a checkpoint, {in_memory / 2**20:.1f} MiB in memory"
            )
    print(f"The worst ratio is {worst:.2f}, of at most {MOST_RATIO}")
    return worst <= MOST_RATIO


if __name__ == "__main__":
    sys.exit(0 if main(int(sys.argv[1]) if sys.argv[1:] else 10_000) else 1)
