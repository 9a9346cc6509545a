"""The way from the cluster to a pager: a detector with its chart's role, Alertmanager, and a webhook."""

import json
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import yaml

from neighbours.api import HOST, Api, Manifest
from neighbours.cluster import Programs, output_of
from neighbours.manifests import namespace
from neighbours.recorder import timestamp

WEBHOOK_PORT, ALERTMANAGER_PORT = 5001, 9093
WEBHOOK_URL = f"http://{HOST}:{WEBHOOK_PORT}"
_CHART_VALUES = (
    f"alertmanager.urls[0]=http://{HOST}:{ALERTMANAGER_PORT}",
    "customResources.argoRollouts=true",
    "customResources.certManager=true",
    "customResources.extra[0].group=flagger.app",
    "customResources.extra[0].resources[0]=canaries",
)
# The grouping and timing of examples/alertmanager.yaml, with one pager for all teams.
_ROUTING = {
    "route": {
        "receiver": "pager",
        "group_by": ["cluster", "incident"],
        "group_wait": "30s",
        "group_interval": "5m",
        "repeat_interval": "4h",
        "routes": [{"matchers": ['severity="info"'], "receiver": "no-page"}],
    },
    "receivers": [{"name": "no-page"}, {"name": "pager", "webhook_configs": [{"url": WEBHOOK_URL}]}],
}


def _log(folder: Path, notification: Manifest) -> None:
    now = timestamp(time.time())
    with (folder / "notifications.jsonl").open("a") as file:
        file.write(json.dumps({"time": now, **notification}) + "\n")
    with (folder / "pages.log").open("a") as file:
        for alert in notification["alerts"]:
            labels, annotations = alert["labels"], alert["annotations"]
            keys = ("cluster", "incident", "severity", "alertname", "kind", "namespace", "name")
            words = " ".join(labels[key] for key in keys if key in labels)
            print(
                now, alert["status"], words, f"| root: {annotations.get('root')} |", annotations["summary"], file=file
            )


def start_pager(programs: Programs) -> None:
    """Starts Alertmanager, and a webhook that appends what it hears to notifications.jsonl and pages.log."""
    folder = programs.folder

    class Webhook(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            _log(folder, json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

        def log_message(self, format: str, *args: object) -> None:
            pass

    (folder / "notifications.jsonl").touch()
    (folder / "pages.log").touch()
    threading.Thread(target=HTTPServer((HOST, WEBHOOK_PORT), Webhook).serve_forever, daemon=True).start()
    (folder / "alertmanager.yml").write_text(yaml.safe_dump(_ROUTING))
    programs.start(
        "prometheus-alertmanager",
        "--config.file=alertmanager.yml",
        "--storage.path=alertmanager",
        f"--web.listen-address={HOST}:{ALERTMANAGER_PORT}",
        "--cluster.listen-address=",
    )


def start_detector(programs: Programs, api: Api, name: str, checkout: Path, port: int) -> list[Manifest]:
    """Starts the checkout's `detector run` under the role of its own chart, and returns that role's rules.

    Its alerts have `name` as their `cluster` label.
    """
    values = ",".join([f"cluster={name}", *_CHART_VALUES])
    rendered = output_of("helm", "template", name, checkout / "helm", "--namespace=detector", "--set", values)
    objects = [each for each in yaml.safe_load_all(rendered) if each]
    [role] = (each for each in objects if each["kind"] == "ClusterRole")
    [binding] = (each for each in objects if each["kind"] == "ClusterRoleBinding")
    account = {key: binding["subjects"][0][key] for key in ("name", "namespace")}
    api.apply(namespace("detector"), {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": account}, role, binding)
    token = output_of("kubectl", "create", "token", account["name"], "--namespace=detector", "--duration=240h").strip()
    kubeconfig = api.write_kubeconfig(programs.folder / f"kubeconfig-{name}", token)
    programs.start(
        sys.executable,
        *("-m", "detector", "run"),
        f"--cluster={name}",
        f"--kubeconfig={kubeconfig}",
        f"--alertmanager=http://{HOST}:{ALERTMANAGER_PORT}",
        f"--listen={HOST}:{port}",
        name=f"detector-{name}",
        PYTHONPATH=str(checkout),
    )
    rules: list[Manifest] = role["rules"]
    return rules
