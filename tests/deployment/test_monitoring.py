"""Dashboards, metrics and health rules, against a real Prometheus."""

import json
import runpy
import subprocess

import pytest
import yaml

from tests.deployment.chart import CHART, KAFKA, of_kind, render
from tests.scenario import DRILL, ROOT
from tests.services.programs import program, wait_until
from tests.services.prometheus import Prometheus
from tests.topic import Topic

pytestmark = pytest.mark.services

VARIABLES = {"$cluster": ".*", "$namespace": ".*", "$__rate_interval": "1m"}


def test_the_shipped_dashboards_are_those_that_the_code_makes():
    made = runpy.run_path(ROOT / "scripts" / "dashboards.py")["dashboards"]()
    assert made == {path.name: path.read_text() for path in (CHART / "dashboards").iterdir()}
    maps = of_kind(render({"shadow": True, "dashboards": {"enabled": True}}), "ConfigMap")
    assert maps["detector-cluster"]["data"] == {"kube-event-detector-cluster.json": made["cluster.json"]}


def panel_queries():
    for path in sorted((CHART / "dashboards").iterdir()):
        for panel in json.loads(path.read_text())["panels"]:
            for target in panel.get("targets", ()):
                expression = target["expr"].removesuffix(" or vector(0)")  # which would always return something
                for variable, value in VARIABLES.items():
                    expression = expression.replace(variable, value)
                yield panel["title"], expression


def test_every_panel_has_data_and_the_metrics_are_well_formed(apiserver, kafka, alertmanager, start_detector, tmp_path):
    flags = "--alertmanager", alertmanager.url
    config = {"cluster": "live", "kafka": Topic(kafka).section}
    processes = [
        start_detector("watch", "--kubeconfig", apiserver.kubeconfig, config=config).ready(),
        start_detector("detect", config=config).ready(),
        start_detector(
            "run", "--replay", DRILL, "--speed", 80, "--stay", "--state-dir", tmp_path / "state", *flags
        ).ready(),
    ]
    with Prometheus(
        tmp_path / "prometheus", {each.url.removeprefix("http://"): {} for each in processes}
    ) as prometheus:
        empty = set(panel_queries())
        assert len(empty) > 25

        def all_have_had_data():
            empty.difference_update([panel for panel in empty if prometheus.query(panel[1])])
            return not empty

        wait_until(all_have_had_data, empty)
    for process in processes:
        check = subprocess.run(
            [program("promtool"), "check", "metrics"], input=process.get("/metrics"), text=True, capture_output=True
        )
        assert check.returncode == 0, check.stderr


def series(name, values, job="detector", **labels):
    pairs = ",".join(f'{key}="{value}"' for key, value in {"namespace": "watch", "job": job, **labels}.items())
    return {"series": f"{name}{{{pairs}}}", "values": values}


# alert: (metric, its labels, values when all is well, values when it is not)
HEALTH = {
    "DetectorDown": ("up", {}, "1x30", "0x30"),
    "DetectorCannotDeliver": ("detector_alertmanager_up", {"peer": "a"}, "1x30", "0x30"),
    "DetectorLagging": ("detector_lag_seconds", {"cluster": "lab"}, "2x30", "0+60x30"),
    "DetectorPartitionStopped": ("detector_stopped_partitions", {}, "0x30", "1x30"),
    "DetectorCheckpointsFailing": ("detector_checkpoints_total", {"outcome": "failed"}, "1x30", "0+9x30"),
    "DetectorSkippingRecords": ("detector_malformed_records_total", {}, "5x30", "0x25 1x5"),
    "DetectorRuleFailing": ("detector_rule_errors_total", {"rule": "a"}, "5x30", "0+1x30"),
    "DetectorClusterNameClash": ("detector_ignored_records_total", {"cause": "other_cluster"}, "5x30", "0+9x30"),
    "DetectorKindOutOfSight": ("detector_watch_in_sight", {"job": "detector-watcher"}, "1x25 0x5", "0x30"),
    "DetectorWatcherDown": ("detector_watch_leader", {"job": "detector-watcher"}, "1x30", "0x30"),
}


def test_each_health_rule_fires_when_it_should_and_only_then(tmp_path):
    (resource,) = of_kind(
        render({**KAFKA, "shadow": True, "prometheusRule": {"enabled": True}}), "PrometheusRule"
    ).values()
    assert {rule["alert"] for group in resource["spec"]["groups"] for rule in group["rules"]} == HEALTH.keys()
    tests = []
    for alert, (metric, labels, *cases) in HEALTH.items():
        for firing, values in enumerate(cases):
            count = f'count(ALERTS{{alertname="{alert}", alertstate="firing"}}) or vector(0)'
            check = {"expr": count, "eval_time": "29m", "exp_samples": [{"labels": "{}", "value": firing}]}
            tests.append(
                {"interval": "1m", "input_series": [series(metric, values, **labels)], "promql_expr_test": [check]}
            )
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump(resource["spec"]))
    (tmp_path / "tests.yaml").write_text(yaml.safe_dump({"rule_files": ["rules.yaml"], "tests": tests}))
    result = subprocess.run(
        [program("promtool"), "test", "rules", tmp_path / "tests.yaml"], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
