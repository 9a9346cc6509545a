"""What the terminal and the page say alike."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime

from detector.config.values import DAY, HOUR, MINUTE
from detector.engine.words import counted
from detector.reports.report import Case, Cluster, Report, trouble_began


def verdict(report: Report, cases: Sequence[Case]) -> str:
    """The whole report in one line. Knowing nothing, or not everything, is never called healthy."""
    states = Counter(case.state for case in cases)
    if states["firing"]:
        critical = sum(case.state == "firing" and case.incident.severity == "critical" for case in cases)
        lead = f"{counted(states['firing'], 'incident')} firing" + (f" ({critical} critical)" if critical else "")
    elif not report.as_of:
        lead = "Nothing has been observed yet"
    elif report.skipped or any(cluster.unseen for cluster in report.clusters):
        lead = "Nothing is firing in what could be read"
    else:
        lead = "Nothing is firing"
    return ", ".join([lead, *(f"{states[state]} {state}" for state in ("pending", "resolved") if states[state])])


def standing(cluster: Cluster) -> str:
    version = f" ({cluster.version})" if cluster.version else ""
    moment = f"as of {clock(cluster.as_of)} UTC" if cluster.as_of else "not heard from yet"
    return f"Cluster {cluster.name}{version}, {moment}"


def blind_spots(report: Report) -> list[str]:
    return [
        f"Cannot see {kind} in cluster {cluster.name}, so its alerts neither start nor resolve: {reason}"
        for cluster in report.clusters
        for kind, reason in cluster.unseen.items()
    ]


def duration(case: Case, report: Report) -> str:
    """How long the trouble has lasted, which is longer than its alerts have fired."""
    incident = case.incident
    onsets = [time for alert in case.alerts if (time := trouble_began(alert)) is not None]
    if incident.closed is not None:
        lasted = span(incident.closed - min(onsets, default=incident.opened))
        return f"lasted {lasted}, until {clock(incident.closed)}"
    now = next((cluster.as_of for cluster in report.clusters if cluster.name == incident.cluster), report.as_of)
    return f"for {span(now - min(onsets))}" if onsets else "age unknown"


def cause(case: Case) -> str:
    """The root, and whatever the heading has not already said of it."""
    incident, root = case.incident, case.incident.root
    name = f"{root.namespace}/{root.name}" if root.namespace and root.kind != "Namespace" else root.name
    more = incident.probable_cause.removeprefix(incident.summary).lstrip(". ")
    return more if more.startswith((f"{root.kind} {name}", "Unknown")) else f"{root.kind} {name}. {more}".strip()


def clock(time: float, form: str = "%Y-%m-%d %H:%M:%S") -> str:
    return datetime.fromtimestamp(max(time, 0), UTC).strftime(form)


def span(seconds: float) -> str:
    for unit, size in ("d", DAY), ("h", HOUR), ("m", MINUTE):
        if seconds >= 2 * size:
            return f"{int(seconds // size)}{unit}"
    return f"{max(0, int(seconds))}s"
