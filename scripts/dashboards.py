"""Writes the Grafana dashboards to helm/dashboards: python scripts/dashboards.py"""

import json
from pathlib import Path

from grafana_foundation_sdk.builders import common as parts
from grafana_foundation_sdk.builders import dashboard, prometheus, stat, statetimeline, table, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import common
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

FOLDER = Path(__file__).parents[1] / "helm" / "dashboards"
SOURCE = model.DataSourceRef(type_val="prometheus", uid="${datasource}")
CLUSTER = 'cluster=~"$cluster"'
SCOPE = f'{CLUSTER}, target_namespace=~"$namespace"'
OWN = 'namespace=~"$namespace"'
NODE_STATES = {"Cordoned": "blue", "Pressure": "orange", "NotReady": "red"}
OPERATOR_STATES = {
    "Available": "green",
    "Progressing": "blue",
    "Degraded": "orange",
    "Unavailable": "red",
    "Unknown": "gray",
}


def panel(kind, title, description, queries, width=12, height=8, instant=False):
    """`queries` maps each expression to its legend."""
    built = kind.Panel().title(title).description(description).datasource(SOURCE).span(width).height(height)
    for letter, (expression, legend) in zip("ABCDEF", queries.items(), strict=False):
        query = prometheus.Dataquery().ref_id(letter).expr(expression).legend_format(legend)
        if kind is table:
            query = query.format(PromQueryFormat.TABLE)
        built = built.with_target(query.instant() if instant else query.range())
    return built


def figure(title, description, expression, bad="red", unit="short", bad_from=1):
    steps = [model.Threshold(value=None, color="green"), model.Threshold(value=bad_from, color=bad)]
    thresholds = dashboard.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps(steps)
    built = panel(stat, title, description, {f"{expression} or vector(0)": ""}, width=4, height=4, instant=True)
    return built.unit(unit).thresholds(thresholds)


def graph(title, description, queries, unit="short", stacked=False, width=12):
    built = panel(timeseries, title, description, queries, width).unit(unit).min(0)
    built = built.legend(parts.VizLegendOptions().show_legend(True).placement(common.LegendPlacement.BOTTOM))
    return (
        built.fill_opacity(40).stacking(parts.StackingConfig().mode(common.StackingMode.NORMAL)) if stacked else built
    )


def listing(title, description, expression, value, width=24):
    options = {"excludeByName": {"Time": True}, "renameByName": {"Value": value, "target_namespace": "namespace"}}
    built = panel(table, title, description, {expression: ""}, width, instant=True)
    return built.with_transformation(model.DataTransformerConfig(id_val="organize", options=options))


def timeline(title, description, metric, label, states):
    """A state is a label, and Grafana wants a number: each state gets its own, and a mapping back."""
    numbered = " or ".join(f'{metric}{{{CLUSTER}, state="{state}"}} * {n}' for n, state in enumerate(states, 1))
    names = {
        str(n): model.ValueMappingResult(text=state, color=colour)
        for n, (state, colour) in enumerate(states.items(), 1)
    }
    queries = {f"max by (cluster, {label}) ({numbered})": f"{{{{cluster}}}} {{{{{label}}}}}"}
    return panel(statetimeline, title, description, queries, height=10).mappings([model.ValueMap(options=names)])


def variable(name, query):
    choice = dashboard.QueryVariable(name).label(name.capitalize()).datasource(SOURCE).query(query)
    choice = choice.refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED).multi(True).include_all(True).all_value(".*")
    return choice.current(model.VariableOption(selected=True, text="All", value="$__all"))


def board(name, title, namespaces, rows):
    built = dashboard.Dashboard(f"Event detector / {title}").uid(f"kube-event-detector-{name}")
    built = built.tags(["kube-event-detector"]).refresh("1m").time("now-6h", "now").timezone("browser")
    built = built.with_variable(dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus"))
    built = built.with_variable(variable("cluster", "label_values(detector_cluster_info, cluster)"))
    built = built.with_variable(variable("namespace", namespaces))
    for heading, panels in rows.items():
        built = built.with_row(dashboard.Row(heading))
        for each in panels:
            built = built.with_panel(each)
    return json.dumps(json.loads(JSONEncoder().encode(built.build())), indent=2, sort_keys=True) + "\n"


def cluster_board():
    firing, stuck = f'detector_alerts{{{SCOPE}, state="firing"}}', 'alertname=~"PodStuck.*|PodUnschedulable"'
    nearest = f"topk(3, detector_event_rate{{{SCOPE}}} / detector_event_rate_upper{{{SCOPE}}})"
    stuck = f"sum by (alertname, target_namespace) (detector_affected_objects{{{SCOPE}, {stuck}}})"
    warnings = f"sum by (reason) (rate(detector_warning_events_total{{{SCOPE}}}[$__rate_interval]))"
    band = {
        f"detector_event_rate{suffix}{{{SCOPE}}} * 60 and on (cluster, scope, reason) {nearest}": (
            "{{scope}} {{reason}}: " + word
        )
        for suffix, word in {"": "observed", "_expected": "expected", "_upper": "limit"}.items()
    }
    rows = {
        "Now": [
            figure(
                "Critical incidents",
                "Open, with a firing alert.",
                f'sum(detector_incidents{{{CLUSTER}, severity="critical"}})',
            ),
            figure(
                "Warning incidents",
                "Open, with a firing alert.",
                f'sum(detector_incidents{{{CLUSTER}, severity="warning"}})',
                "orange",
            ),
            figure("Firing alerts", "Sent or not.", f"sum({firing})", "orange"),
            figure(
                "Pending alerts",
                "Wrong now, but not for long enough to fire.",
                f'sum(detector_alerts{{{SCOPE}, state="pending"}})',
                "blue",
            ),
            figure("Nodes not ready", "Planned or not.", f'sum(detector_nodes{{{CLUSTER}, state="NotReady"}})'),
            figure("Clusters out of sight", "No news from these is no good news.", f"sum(detector_blind{{{CLUSTER}}})"),
            listing(
                "Open incidents",
                "The most urgent, each with its root and what is wrong there.",
                f"max by (cluster, severity, root, cause, incident) (detector_incident_alerts{{{SCOPE}}})",
                "alerts",
            ),
        ],
        "Over time": [
            graph("Firing alerts", "By alert.", {f"sum by (alertname) ({firing})": "{{alertname}}"}, stacked=True),
            graph(
                "Stuck pods",
                "Pods that cannot be placed, started or ended.",
                {stuck: "{{target_namespace}} {{alertname}}"},
                stacked=True,
            ),
            timeline(
                "Operators", "OpenShift's ClusterOperators.", "detector_operator_state", "operator", OPERATOR_STATES
            ),
            timeline(
                "Nodes", "Only while they are not simply Ready.", "detector_node_state", "target_node", NODE_STATES
            ),
        ],
        "Events": [
            graph(
                "Top Warning reasons",
                "Events a minute.",
                {f"topk(10, {warnings}) * 60": "{{reason}}"},
            ),
            graph("Observed rate and learned band", "Events a minute, for the series nearest to their limit.", band),
        ],
        "Fleet": [
            listing(
                "Clusters hit by each alert, by version",
                "An alert that only one version has points to a regression.",
                f"count by (alertname, version) (max by (cluster, alertname) ({firing} > 0)"
                " * on (cluster) group_left (version) topk by (cluster) (1, detector_cluster_info))",
                "clusters",
            )
        ],
    }
    return board(
        "cluster", "Cluster", f"label_values(detector_warning_events_total{{{CLUSTER}}}, target_namespace)", rows
    )


def pipeline_board():
    def rate(metric, by, labels=OWN):
        return {f"sum by ({by}) (rate({metric}{{{labels}}}[$__rate_interval]))": f"{{{{{by}}}}}"}

    def slowest(histogram):
        return {f"histogram_quantile(0.99, sum by (le) (rate({histogram}_bucket{{{OWN}}}[$__rate_interval])))": "p99"}

    ours = f"{OWN}, {CLUSTER}"
    lag = {f"max by (cluster) (detector_lag_seconds{{{ours}}})": "{{cluster}}"}
    memory = f"process_resident_memory_bytes{{{OWN}}} and on (instance) detector_build_info"
    rows = {
        "Stream": [
            graph("Lag", "The age of the newest observation.", lag, "s", width=8),
            graph(
                "Throughput", "Observations a second.", rate("detector_observations_total", "cluster", ours), width=8
            ),
            graph(
                "Kafka backlog",
                "Records still to be read.",
                {f"max by (partition) (detector_kafka_lag_records{{{OWN}}})": "{{partition}}"},
                width=8,
            ),
            graph(
                "Lists",
                "Full lists a second. One an hour for each kind is routine.",
                rate("detector_watch_lists_total", "kind"),
                width=8,
            ),
            graph(
                "Kinds in sight",
                "Of those that the cluster serves.",
                {f"avg(detector_watch_in_sight{{{OWN}}})": "in sight"},
                "percentunit",
                width=8,
            ),
            graph("Gaps", "Times that observations were lost.", rate("detector_gaps_total", "cause"), width=8),
        ],
        "Delivery": [
            graph(
                "Alerts",
                "What delivery does with those that fire.",
                {f"sum by (state) (detector_delivery_alerts{{{ours}}})": "{{state}}"},
                stacked=True,
                width=8,
            ),
            graph("Posts", "To Alertmanager, a second.", rate("detector_alertmanager_posts_total", "outcome"), width=8),
            graph(
                "Delay", "From a change to its acceptance.", slowest("detector_delivery_delay_seconds"), "s", width=8
            ),
        ],
        "State": [
            graph("Checkpoints", "A second, by outcome.", rate("detector_checkpoints_total", "outcome"), width=6),
            graph("Checkpoint time", "To save one.", slowest("detector_checkpoint_duration_seconds"), "s", width=6),
            graph(
                "Warm-up",
                "A learned alert can fire once it is at 100%.",
                {f"min by (alertname) (detector_learner_warm_up_ratio{{{ours}}})": "{{alertname}}"},
                "percentunit",
                width=6,
            ),
            graph("Memory", "Of each process.", {memory: "{{instance}}"}, "bytes", width=6),
        ],
    }
    return board("pipeline", "Pipeline", "label_values(detector_build_info, namespace)", rows)


def dashboards():
    return {"cluster.json": cluster_board(), "pipeline.json": pipeline_board()}


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name, text in dashboards().items():
        (FOLDER / name).write_text(text)
