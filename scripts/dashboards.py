"""The Grafana dashboards. scripts/chart.py writes them to helm/dashboards."""

import json

from grafana_foundation_sdk.builders import common as parts
from grafana_foundation_sdk.builders import dashboard, prometheus, stat, statetimeline, table, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import common
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

from detector.engine.catalogue import RULES_BY_AREA
from detector.engine.learners.dispatch import LEARNED

# The chart replaces it with links.incidents.
DEFAULT_VIEW = "http://localhost:9747"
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


def figure(title, description, expression, bad="red"):
    """It shows zero only while a detector reports: a dead one must not look like a healthy cluster."""
    steps = [model.Threshold(value=None, color="green"), model.Threshold(value=1, color=bad)]
    thresholds = dashboard.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps(steps)
    silent = model.DashboardSpecialValueMapOptions(
        model.SpecialValueMatch.NULL_AND_NAN, model.ValueMappingResult(text="No detector", color="red")
    )
    query = f"{expression} or 0 * count(detector_cluster_info{{{CLUSTER}}})"
    built = panel(stat, title, description, {query: ""}, width=4, height=4, instant=True)
    return built.thresholds(thresholds).mappings([model.SpecialValueMap(silent)]).no_value("No detector")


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


def linked(built, column, query):
    """Each cell of a table's column opens the incident view."""
    link = {"title": "Open in the incident view", "url": f"${{view:raw}}/?{query}", "targetBlank": True}
    return built.override_by_name(column, [model.DynamicConfigValue("links", [link])])


def with_times(built):
    return built.override_by_name("when", [model.DynamicConfigValue("unit", "dateTimeFromNow")])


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


def board(name, title, namespaces, view_query, rows):
    built = dashboard.Dashboard(f"Event detector / {title}").uid(f"kube-event-detector-{name}")
    built = built.tags(["kube-event-detector"]).refresh("1m").time("now-6h", "now").timezone("browser")
    built = built.with_variable(dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus"))
    built = built.with_variable(variable("cluster", "label_values(detector_cluster_info, cluster)"))
    built = built.with_variable(variable("namespace", namespaces))
    view = dashboard.TextBoxVariable("view").label("Incident view").default_value(DEFAULT_VIEW)
    built = built.with_variable(view.current(model.VariableOption(text=DEFAULT_VIEW, value=DEFAULT_VIEW)))
    link = dashboard.DashboardLink("Incident view").type(model.DashboardLinkType.LINK).icon("external link")
    built = built.link(link.url(f"${{view:raw}}/?{view_query}").target_blank(True))
    for heading, panels in rows.items():
        built = built.with_row(dashboard.Row(heading))
        for each in panels:
            built = built.with_panel(each)
    return json.dumps(json.loads(JSONEncoder().encode(built.build())), indent=2, sort_keys=True) + "\n"


def areas():
    """The names of the alerts in each folder of rules."""
    found = {
        folder.replace("_", " ").capitalize().replace("Openshift", "OpenShift"): [rule.type.name for rule in rules]
        for folder, rules in RULES_BY_AREA.items()
    }
    return {**found, "Learned": [alert.name for alert in LEARNED]}


def by_area():
    for area, names in areas().items():
        chosen = f'alertname=~"{"|".join(sorted(names))}"'
        query = f'sum by (alertname) (detector_alerts{{{SCOPE}, state="firing", {chosen}}})'
        yield graph(area, "Firing alerts.", {query: "{{alertname}}"}, stacked=True, width=8)


def changes():
    of_incidents = (
        f"max by (cluster, incident, object, type, writer) (detector_incident_change_time_seconds{{{CLUSTER}}})"
    )
    times = f"detector_change_time_seconds{{{SCOPE}}}"
    latest = f"topk(30, max by (cluster, target_namespace, kind, name, type, writer) ({times}))"
    suspected = listing(
        "Changes behind open incidents", "The likeliest one for each.", f"{of_incidents} * 1000", "when", width=12
    )
    return [
        linked(with_times(suspected), "incident", "incident=${__value.text}"),
        with_times(
            listing("Latest changes", "Rollouts, edits, scaling and deletions.", f"{latest} * 1000", "when", width=12)
        ),
        graph(
            "Changes over time",
            "Objects changed in the ten minutes before, of each cluster's latest hundred.",
            {f"sum by (type) ({times} > bool time() - 600)": "{{type}}"},
            stacked=True,
            width=24,
        ),
    ]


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
    reporting = f"detector_cluster_info{{{CLUSTER}}}"
    blind = f"max by (cluster) (detector_blind{{{CLUSTER}}} > 0)"
    vanished = f"(max by (cluster) (max_over_time({reporting}[6h])) unless on (cluster) {reporting})"
    incidents = listing(
        "Open incidents",
        "The most urgent, each with its root and what is wrong there.",
        f"max by (cluster, severity, root, cause, incident) (detector_incident_alerts{{{SCOPE}}})",
        "alerts",
    )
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
            figure(
                "Clusters out of sight",
                "Not being judged, or reported in the last six hours and not now. The other figures leave them out.",
                f"count({blind} or {vanished})",
            ),
            linked(incidents, "incident", "incident=${__value.text}"),
        ],
        "Changes": changes(),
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
        "Alerts by area": by_area(),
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
    namespaces = f"label_values(detector_warning_events_total{{{CLUSTER}}}, target_namespace)"
    return board("cluster", "Cluster", namespaces, "cluster=${cluster:text}&namespace=${namespace:text}", rows)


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
    return board(
        "pipeline", "Pipeline", "label_values(detector_build_info, namespace)", "cluster=${cluster:text}", rows
    )


def dashboards():
    return {"cluster.json": cluster_board(), "pipeline.json": pipeline_board()}
