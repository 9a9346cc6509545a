"""A real Prometheus that scrapes every second."""

import json
import subprocess
import urllib.error
import urllib.parse
import urllib.request

import yaml

from tests.services.programs import free_port, program, wait_until


class Prometheus:
    """`targets` maps each HOST:PORT to the labels that service discovery would give it."""

    def __init__(self, directory, targets):
        address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{address}"
        static = [{"targets": [target], "labels": labels} for target, labels in targets.items()]
        config = {
            "global": {"scrape_interval": "1s"},
            "scrape_configs": [{"job_name": "kube-event-detector", "static_configs": static}],
        }
        directory.mkdir(parents=True, exist_ok=True)
        (directory / "prometheus.yaml").write_text(yaml.safe_dump(config))
        self._log = directory / "prometheus.log"
        self._command = [
            program("prometheus"),
            f"--config.file={directory / 'prometheus.yaml'}",
            f"--storage.tsdb.path={directory / 'data'}",
            f"--web.listen-address={address}",
        ]

    def __enter__(self):
        with self._log.open("w") as log:
            self._process = subprocess.Popen(self._command, stdout=log, stderr=log)
        wait_until(self._ready, "Prometheus to start")
        return self

    def _ready(self):
        assert self._process.poll() is None, self._log.read_text()
        return "ready to receive web requests" in self._log.read_text()

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()

    def get(self, endpoint, **parameters):
        """The `data` of /api/v1/<endpoint>."""
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with direct.open(f"{self.url}/api/v1/{endpoint}?{urllib.parse.urlencode(parameters)}", timeout=60) as reply:
                return json.load(reply)["data"]
        except urllib.error.HTTPError as error:
            raise AssertionError(f"{parameters}: {error.read().decode()}") from None

    def query(self, expression):
        return self.get("query", query=expression)["result"]
