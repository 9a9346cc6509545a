"""Runs `detector` as people do: a process with a configuration file, a log and a port."""

import json
import os
import signal
import subprocess
import sys
import time
import urllib.error
import urllib.request

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.services.programs import free_port, wait_until

_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Detector:
    """`config` is the configuration file's content; `listen` is a free port unless it says otherwise."""

    def __init__(self, directory, *arguments, config=None, env=None):
        directory.mkdir(parents=True)
        config = {"listen": f"127.0.0.1:{free_port()}", **(config or {})}
        self.url = f"http://{config['listen']}"
        self._stdout, self._stderr, file = directory / "stdout", directory / "stderr", directory / "config.yaml"
        file.write_text(json.dumps(config, default=str))
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("DETECTOR_", "KUBE"))}
        with self._stdout.open("wb") as stdout, self._stderr.open("wb") as stderr:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "detector", *map(str, arguments)],
                env={**inherited, "HOME": str(directory), "DETECTOR_CONFIG": str(file), **(env or {})},
                cwd=directory,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
            )

    @property
    def stdout(self):
        return self._stdout.read_text()

    @property
    def stderr(self):
        return self._stderr.read_text()

    def logged(self, text):
        """The log entries whose message contains this."""
        lines = self.stderr.split("\n")[:-1]
        return [entry for line in lines if line.startswith("{") and text in (entry := json.loads(line))["message"]]

    def get(self, path):
        """The body, or None unless the answer is 200."""
        try:
            with _direct.open(self.url + path, timeout=30) as response:
                return response.read().decode()
        except OSError:
            return None

    def metric(self, name, **labels):
        """The sum of the samples with these labels, or None if there are none."""
        lines = [line for line in (self.get("/metrics") or "").splitlines() if line.startswith(name)]
        values = [
            sample.value
            for family in text_string_to_metric_families("\n".join(lines))
            for sample in family.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        ]
        return sum(values) if values else None

    def wait_for_fresh_metrics(self):
        """Waits until the engines have been read anew. A busy process answers with their last reading, or with none."""
        began = time.monotonic()

        def is_fresh():
            waited = time.monotonic() - began
            age = self.metric("detector_snapshot_age_seconds")
            return age is not None and age < waited

        self.wait_until(is_fresh, "a fresh reading of the engines")

    def fresh_metric(self, name, **labels):
        self.wait_for_fresh_metrics()
        return self.metric(name, **labels)

    def wait_until(self, condition, what, timeout=120):
        """Fails at once, showing the log, if the process ends first."""

        def holds():
            ended = self.process.poll() is not None
            value = condition()
            assert value or not ended, f"detector ended while waiting for {what}"
            return value

        try:
            return wait_until(holds, what, timeout)
        except AssertionError as error:
            raise AssertionError(f"{error}\n{self.stderr[-6000:]}") from None

    def ready(self):
        self.wait_until(lambda: self.get("/readyz") is not None, "/readyz")
        return self

    def wait(self, timeout=120):
        """The exit status."""
        return self.process.wait(timeout)

    def stop(self):
        """SIGTERM, and the exit status."""
        self.process.terminate()
        return self.wait()

    def kill(self):
        self.process.kill()
        self.wait()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)


@pytest.fixture
def start_detector(tmp_path):
    """`start_detector("run", "--replay", path, config={...})`. What still runs at the end of the test is killed."""
    started = []

    def start(*arguments, config=None, env=None):
        started.append(Detector(tmp_path / f"detector-{len(started)}", *arguments, config=config, env=env))
        return started[-1]

    yield start
    for detector in started:
        detector.kill()
