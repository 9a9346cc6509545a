"""Dashboards, metrics and health rules, against a real Prometheus."""

import json
import re
import subprocess

import pytest
import yaml

from detector.engine.catalogue import ALERT_TYPES
from tests.deployment.chart import CHART, KAFKA, of_kind, render
from tests.scenario import DRILL, ROOT
from tests.services.programs import program, wait_until
from tests.services.prometheus import Prometheus
from tests.topic import Topic

pytestmark = pytest.mark.services

VARIABLES = {"$cluster": ".*", "$namespace": ".*", "$__rate_interval": "1m"}


# A figure's zero, which would pass for data.
ZERO = ' or 0 * count(detector_cluster_info{cluster=~".*"})'
AREA = re.compile(r', alertname=~"([\w|]+)"')


def test_the_dashboards_link_to_the_incident_view():
    values = {"shadow": True, "dashboards": {"enabled": True}, "links": {"incidents": "https://view.example.com/"}}
    maps = of_kind(render(values), "ConfigMap")
    for name in ("pipeline", "cluster"):
        board = json.loads(maps[f"detector-{name}"]["data"][f"kube-event-detector-{name}.json"])
        (view,) = (variable for variable in board["templating"]["list"] if variable["name"] == "view")
        assert view["query"] == view["current"]["value"] == "https://view.example.com"
        assert board["links"][0]["url"].startswith("${view:raw}/?cluster=")
    (incidents,) = (panel for panel in board["panels"] if panel["title"] == "Open incidents")
    assert "${view:raw}/?incident=" in json.dumps(incidents["fieldConfig"]["overrides"])


def test_every_alert_is_in_the_panel_of_an_area():
    shown = [name for _, query in panel_queries() for names in AREA.findall(query) for name in names.split("|")]
    assert sorted(shown) == sorted(ALERT_TYPES.keys() - {"DetectorBlind"})


def panel_queries():
    for path in sorted((CHART / "dashboards").iterdir()):
        for panel in json.loads(path.read_text())["panels"]:
            for target in panel.get("targets", ()):
                expression = target["expr"]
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
        # The drill has no alert of some areas.
        empty = {(title, AREA.sub("", query).removesuffix(ZERO)) for title, query in panel_queries()}
        empty = {panel for panel in empty if panel[0] != "Clusters out of sight"}  # none is: see the test below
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


def promtool_test(directory, tests, rules=None):
    (directory / "rules.yaml").write_text(yaml.safe_dump(rules or {"groups": []}))
    (directory / "tests.yaml").write_text(yaml.safe_dump({"rule_files": ["rules.yaml"], "tests": tests}))
    command = [program("promtool"), "test", "rules", directory / "tests.yaml"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_a_dead_detector_is_not_shown_as_a_cluster_with_no_incidents(tmp_path):
    figures = {title: query for title, query in panel_queries() if query.endswith(ZERO)}
    assert len(figures) == 6
    out_of_sight = figures.pop("Clusters out of sight")

    def shows(query, minute, value):
        samples = [] if value is None else [{"labels": "{}", "value": value}]
        return {"expr": query, "eval_time": f"{minute}m", "exp_samples": samples}

    checks = [shows(query, minute, value) for query in figures.values() for minute, value in [(5, 0), (40, None)]]
    checks += [shows(out_of_sight, 5, 0), shows(out_of_sight, 10, 1), shows(out_of_sight, 40, 1)]
    dies = [series("detector_cluster_info", "1x20", cluster="lab"), series("detector_blind", "0x7 1x12", cluster="lab")]
    promtool_test(tmp_path, [{"interval": "1m", "input_series": dies, "promql_expr_test": checks}])


# alert: (metric, its labels, values when all is well, values when it is not)
HEALTH = {
    "DetectorDown": ("up", {}, "1x30", "0x30"),
    "DetectorCannotDeliver": ("detector_alertmanager_up", {"peer": "a"}, "1x30", "0x30"),
    "DetectorLagging": ("detector_lag_seconds", {"cluster": "lab"}, "2x30", "0+60x30"),
    "DetectorPartitionStopped": ("detector_stopped_partitions", {}, "0x30", "1x30"),
    "DetectorCheckpointsFailing": ("detector_checkpoints_total", {"outcome": "failed"}, "1x30", "0+9x30"),
    "DetectorSkippingRecords": ("detector_malformed_records_total", {}, "5x30", "0x20 1x10"),
    "DetectorRuleFailing": ("detector_rule_errors_total", {"rule": "a"}, "5x30", "0+1x30"),
    "DetectorClusterNameClash": ("detector_ignored_records_total", {"cause": "other_cluster"}, "5x30", "0+9x30"),
    "DetectorKindOutOfSight": ("detector_watch_in_sight", {"job": "detector-watcher"}, "1x25 0x5", "0x30"),
    "DetectorDroppingRecords": (
        "detector_gaps_total",
        {"job": "detector-watcher", "cause": "too_large"},
        "5x30",
        "0+1x30",
    ),
    "DetectorWatcherDown": ("detector_watch_leader", {"job": "detector-watcher"}, "1x30", "0x30"),
}


def health_rules(**values):
    resources = render({**KAFKA, "shadow": True, "prometheusRule": {"enabled": True}, **values})
    spec = of_kind(resources, "PrometheusRule")["detector"]["spec"]
    return spec, {rule["alert"]: rule for group in spec["groups"] for rule in group["rules"]}


def test_each_health_rule_has_a_runbook():
    _, rules = health_rules(links={"incidents": "https://view.example.com"})
    for name, rule in rules.items():
        assert rule["annotations"]["runbook_url"] == f"https://view.example.com/runbooks/{name}.md"
        assert (ROOT / "detector" / "runbooks" / f"{name}.md").read_text().startswith(f"# {name}\n")


def test_each_health_rule_fires_when_it_should_with_the_labels_that_routes_select(tmp_path):
    spec, rules = health_rules()
    assert rules.keys() == HEALTH.keys()
    routed = 'source="event-detector", namespace="watch", root_scope="platform"'
    tests = []
    for alert, (metric, labels, *cases) in HEALTH.items():
        for firing, values in enumerate(cases):
            count = f'count(ALERTS{{alertname="{alert}", alertstate="firing", {routed}}}) or vector(0)'
            check = {"expr": count, "eval_time": "29m", "exp_samples": [{"labels": "{}", "value": firing}]}
            tests.append(
                {"interval": "1m", "input_series": [series(metric, values, **labels)], "promql_expr_test": [check]}
            )
    promtool_test(tmp_path, tests, spec)


def test_an_old_consumer_that_meets_a_new_watcher_during_an_upgrade_alerts_no_one(tmp_path):
    replaced = series("detector_malformed_records_total", "0x10 40 90 stale")
    alerts = 'ALERTS{alertname="DetectorSkippingRecords", alertstate="firing"}'
    check = {"expr": f"count_over_time({alerts}[1h])", "eval_time": "40m", "exp_samples": []}
    spec, _ = health_rules()
    promtool_test(tmp_path, [{"interval": "1m", "input_series": [replaced], "promql_expr_test": [check]}], spec)
