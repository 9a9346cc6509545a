"""A real Alertmanager, and a webhook that records what it is told."""

import contextlib
import json
import subprocess
import threading
import urllib.request
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import yaml

from tests.services.programs import free_port, program, wait_until

_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def _matches(alert, labels):
    return labels.items() <= alert["labels"].items()


class Webhook:
    """`notifications` holds each payload in order of arrival, with the path it was posted to under "path".

    It also stands for Slack and PagerDuty, to which Alertmanager posts JSON too.
    """

    def __init__(self):
        notifications = self.notifications = []

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                payload = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                notifications.append({**payload, "path": self.path})
                with contextlib.suppress(ConnectionError):  # the test may end, and kill Alertmanager, at once
                    self.send_response(200)
                    self.end_headers()
                    self.wfile.write(b"ok")  # as Slack does

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def alerts(self, status=None, **labels):
        """Every mention of a matching alert, in order. Alertmanager repeats an alert whenever its group changes."""
        mentions = [alert for notification in list(self.notifications) for alert in notification.get("alerts", ())]
        return [alert for alert in mentions if status in (None, alert["status"]) and _matches(alert, labels)]

    def wait_for(self, status, timeout=120, **labels):
        """The first mention of an alert with these labels as "firing" or "resolved"."""
        return wait_until(lambda: self.alerts(status, **labels), f"{labels} to be {status}", timeout)[0]

    def at(self, path):
        return [notification for notification in list(self.notifications) if notification["path"] == path]

    def close(self):
        self._server.shutdown()
        self._server.server_close()


def prompt_config(webhook_url, **route):
    """Groups by incident, and notifies at once."""
    return {
        "route": {"receiver": "hook", "group_by": ["cluster", "incident"], "group_wait": "0s", "group_interval": "1s"}
        | route,
        "receivers": [{"name": "hook", "webhook_configs": [{"url": webhook_url}]}],
    }


class Alertmanager:
    """One peer. `stop()` then `start()` keeps the address and, as in life, forgets the alerts.

    `web` is the content of --web.config.file (TLS, basic authentication). `flags` are added to its command.
    `gossip` makes it a replica: it has its own address for that, and another replica's.
    """

    def __init__(self, directory, config, *, host="127.0.0.1", port=None, web=None, flags=(), gossip=("", "")):
        self._address = (host, port or free_port())
        self.url = "{}://{}:{}".format("https" if "tls_server_config" in (web or {}) else "http", *self._address)
        directory.mkdir(parents=True, exist_ok=True)
        (directory / "alertmanager.yaml").write_text(yaml.safe_dump(config))
        (directory / "web.yaml").write_text(yaml.safe_dump(web or {}))
        self._log = directory / "alertmanager.log"
        self._command = [
            program("alertmanager", "prometheus-alertmanager"),
            f"--config.file={directory / 'alertmanager.yaml'}",
            f"--web.config.file={directory / 'web.yaml'}",
            f"--storage.path={directory / 'data'}",
            "--web.listen-address={}:{}".format(*self._address),
            f"--cluster.listen-address={gossip[0]}",
            *([f"--cluster.peer={gossip[1]}"] if gossip[1] else []),
            *flags,
        ]
        self.process = None

    def start(self):
        with self._log.open("w") as log:
            self.process = subprocess.Popen(self._command, stdout=log, stderr=log)
        wait_until(self._listens, "Alertmanager to start")
        return self

    def _listens(self):
        assert self.process.poll() is None, self._log.read_text()
        return "Listening on" in self._log.read_text()

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()
            self.process = None

    def shut_down(self):
        """As on a drain: it saves its silences and its log of notifications."""
        self.process.terminate()
        self.process.wait()
        self.process = None

    def _call(self, endpoint, body=None):
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(f"{self.url}/api/v2/{endpoint}", data, {"Content-Type": "application/json"})
        with _direct.open(request, timeout=60) as response:
            return json.loads(response.read() or "null")

    def alerts(self, **labels):
        """What it holds as firing now."""
        return [alert for alert in self._call("alerts") if _matches(alert, labels)]

    def metric(self, name):
        """The value of one that has no labels."""
        with _direct.open(f"{self.url}/metrics", timeout=60) as response:
            return next(float(line.split()[1]) for line in response if line.startswith(f"{name} ".encode()))

    def post(self, *alerts):
        self._call("alerts", alerts)

    def silences(self):
        """Those that are active."""
        return [silence for silence in self._call("silences") if silence["status"]["state"] == "active"]

    def silence(self, **labels):
        now = datetime.now(UTC)
        matchers = [{"name": name, "value": value, "isRegex": False} for name, value in labels.items()]
        times = {"startsAt": now.isoformat(), "endsAt": (now + timedelta(hours=1)).isoformat()}
        self._call("silences", {"matchers": matchers, "createdBy": "test", "comment": "known", **times})

    def end_silences(self):
        for silence in self._call("silences"):
            request = urllib.request.Request(f"{self.url}/api/v2/silence/{silence['id']}", method="DELETE")
            _direct.open(request, timeout=60).close()

    __enter__ = start

    def __exit__(self, *_):
        self.stop()


@pytest.fixture
def webhook():
    receiver = Webhook()
    yield receiver
    receiver.close()


@pytest.fixture
def alertmanager(tmp_path, webhook):
    """A running Alertmanager that notifies the `webhook` fixture."""
    with Alertmanager(tmp_path / "alertmanager", prompt_config(webhook.url)) as server:
        yield server
