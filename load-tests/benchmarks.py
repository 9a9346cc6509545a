"""Runs the benchmarks, each beside its baseline, and prints their table: python load-tests/benchmarks.py [NAME...]

They need the services of scripts/install-services, and Linux. Everything runs on loopback and stops by itself.
"""

import argparse
import asyncio
import compileall
import contextlib
import functools
import itertools
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import growth
import in_process
import large_objects
import real_rates
import with_services

from tests.services.alertmanager import Alertmanager, Webhook, prompt_config
from tests.services.apiserver import ApiServer
from tests.services.kafka import Kafka
from tests.services.processes import Detector

ROOT = Path(__file__).parents[1]
LAST_RELEASE = "cbdb577"
USUAL = (
    real_rates.rollouts,
    large_objects.large_objects,
    real_rates.small_cluster,
    with_services.latency,
    with_services.memory,
    with_services.relisting,
    with_services.relisting_through_kafka,
    with_services.zone_failure,
    growth.growth,
    in_process.analysis,
    in_process.cases,
)
ON_REQUEST = (
    in_process.decoding,
    with_services.consuming,
    in_process.scaling,
    with_services.handover,
    in_process.ageing,
    with_services.fleet,
)
BENCHMARKS = {benchmark.__name__: benchmark for benchmark in (*USUAL, *ON_REQUEST)}


class Bench(contextlib.ExitStack):
    """The size to run at, and the services, each started when it is first needed.

    A benchmark notes in `work` what the detector made of its load: a figure counts only if that is right.
    """

    wait_for = staticmethod(asyncio.run)

    def __init__(self, scale, baseline, cases):
        super().__init__()
        self.scale, self.cases = scale, cases
        self.work = {}
        self._baseline, self._serial = baseline, itertools.count()
        self.directory = Path(self.enter_context(tempfile.TemporaryDirectory()))

    def scaled(self, count):
        return max(10, round(count * self.scale)) if count > 200 else round(count * self.scale)

    def start(self, *arguments, config, tree=ROOT):
        directory = self.directory / f"detector-{next(self._serial)}"
        detector = Detector(directory, *arguments, config=config, env={"PYTHONPATH": str(tree)})
        self.callback(detector.kill)
        return detector

    @functools.cached_property
    def releases(self):
        """The source trees to compare. Both run on this interpreter and its libraries."""
        trees = {"now": ROOT}
        if self._baseline:
            (tree := self.directory / "baseline").mkdir()
            archive = subprocess.check_output(["git", "archive", self._baseline, "detector"], cwd=ROOT)
            subprocess.run(["tar", "-x"], input=archive, cwd=tree, check=True)
            trees["baseline"] = tree
        for tree in trees.values():
            compileall.compile_dir(tree / "detector", quiet=1)  # or compiling would count as its memory
        return trees

    @functools.cached_property
    def kafka(self):
        return self.enter_context(Kafka(self.directory / "kafka"))

    @functools.cached_property
    def apiserver(self):
        (directory := self.directory / "apiserver").mkdir()
        return self.enter_context(ApiServer(directory))

    @functools.cached_property
    def webhook(self):
        return self.enter_context(contextlib.closing(Webhook()))

    @functools.cached_property
    def alertmanager(self):
        return self.enter_context(Alertmanager(self.directory / "alertmanager", prompt_config(self.webhook.url)))


def run(name, scale, baseline=None, cases=()):
    with Bench(scale, baseline, cases) as bench:
        yield from BENCHMARKS[name](bench)
        print(f"{name}: {bench.work}", file=sys.stderr)


def publish(rows, page=ROOT / "load-tests" / "README.md"):
    """Replaces the first table of the page of measurements."""
    table = "".join(f"| {measure} | {result} |\n" for measure, result, _ in [("Measure", "Result", ""), *rows])
    table = table.replace("\n", "\n|---|---|\n", 1)
    page.write_text(re.sub(r"(?m)(^\|.*\n)+", lambda _: table, page.read_text(), count=1))


def main():
    usual, on_request = ([benchmark.__name__ for benchmark in group] for group in (USUAL, ON_REQUEST))
    parser = argparse.ArgumentParser(description=__doc__)
    names = f"by default {', '.join(usual)}; on request {', '.join(on_request)}"
    parser.add_argument("names", nargs="*", metavar="NAME", help=names)
    parser.add_argument("--all", action="store_true", help="run those on request too")
    parser.add_argument("--scale", type=float, default=1.0, help="a fraction of the full size")
    parser.add_argument(
        "--baseline", default=LAST_RELEASE, metavar="COMMIT", help='to run beside this tree; "" is none'
    )
    parser.add_argument("--cases", nargs="+", type=Path, default=[], metavar="FILE", help="inputs for `cases`")
    parser.add_argument("--publish", action="store_true", help="make these rows the table of load-tests/README.md")
    options = parser.parse_args()
    if unknown := set(options.names) - BENCHMARKS.keys():
        parser.error(f"no such benchmark: {', '.join(unknown)}")
    print("| Measure | Result | Target |\n|---|---|---|")
    rows = []
    for name in options.names or (BENCHMARKS if options.all else usual):
        began = time.monotonic()
        for row in run(name, options.scale, options.baseline, options.cases):
            print(f"| {' | '.join(row)} |", flush=True)
            rows.append(row)
        print(f"{name} took {time.monotonic() - began:.0f} s", file=sys.stderr)
    if options.publish:
        publish(rows)


if __name__ == "__main__":
    main()
