"""Runs the benchmarks, each beside its baseline, and prints their table: python load-tests/benchmarks.py [NAME...]

They need the services of scripts/install-services, and Linux. Everything runs on loopback and stops by itself.
"""

import argparse
import asyncio
import contextlib
import functools
import itertools
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import in_process
import with_services

from tests.services.alertmanager import Alertmanager, Webhook, prompt_config
from tests.services.apiserver import ApiServer
from tests.services.kafka import Kafka
from tests.services.processes import Detector

BENCHMARKS = {
    benchmark.__name__: benchmark
    for benchmark in (
        in_process.decoding,
        in_process.analysis,
        with_services.consuming,
        with_services.latency,
        with_services.memory,
        in_process.scaling,
        with_services.failures,
        in_process.ageing,
        with_services.fleet,
    )
}


class Bench(contextlib.ExitStack):
    """The size to run at, and the services, each started when it is first needed."""

    wait_for = staticmethod(asyncio.run)

    def __init__(self, scale):
        super().__init__()
        self.scale, self._serial = scale, itertools.count()
        self.directory = Path(self.enter_context(tempfile.TemporaryDirectory()))

    def scaled(self, count):
        return max(10, round(count * self.scale)) if count > 200 else round(count * self.scale)

    def start(self, *arguments, config):
        detector = Detector(self.directory / f"detector-{next(self._serial)}", *arguments, config=config)
        self.callback(detector.kill)
        return detector

    @functools.cached_property
    def kafka(self):
        return self.enter_context(Kafka(self.directory / "kafka"))

    def topic_bytes(self, topic):
        return sum(path.stat().st_size for path in self.directory.glob(f"kafka/data/{topic.settings.topic}-*/*.log"))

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


def run(name, scale):
    with Bench(scale) as bench:
        yield from BENCHMARKS[name](bench)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    parser.add_argument("--scale", type=float, default=1.0, help="a fraction of the full size")
    options = parser.parse_args()
    if unknown := set(options.names) - BENCHMARKS.keys():
        parser.error(f"no such benchmark: {', '.join(unknown)}")
    print("| Measure | Result | Target |\n|---|---|---|")
    for name in options.names or BENCHMARKS:
        for row in run(name, options.scale):
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
