"""What the terminal and the page say alike."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from detector.config.values import DAY, HOUR, MINUTE
from detector.engine.base.words import counted
from detector.engine.output import Incident, Subject
from detector.reports.report import ClusterReport, IncidentCase, Report


def verdict(report: Report, cases: Sequence[IncidentCase]) -> str:
    """Returns the whole report in one line. Knowing nothing, or not everything, is never called healthy."""
    return verdict_of_counts(report, *counts(cases))


def counts(cases: Sequence[IncidentCase]) -> tuple[Mapping[str, int], int]:
    """Returns the number of incidents in each state, and how many of those that fire are critical."""
    critical = sum(case.state == "firing" and case.incident.severity == "critical" for case in cases)
    return Counter(map(shown_state, cases)), critical


def verdict_of_counts(report: Report, states: Mapping[str, int], critical: int) -> str:
    if states["firing"]:
        lead = f"{counted(states['firing'], 'incident')} firing" + (f" ({critical} critical)" if critical else "")
    elif not report.as_of:
        lead = "Nothing has been observed yet"
    elif report.skipped or any(cluster.unseen for cluster in report.clusters):
        lead = "Nothing is firing in what could be read"
    else:
        lead = "Nothing is firing"
    parts = [lead, *(f"{states[state]} {state}" for state in ("pending", "expected", "resolved") if states[state])]
    if report.warnings and not states["firing"]:
        parts.append("but there are signs of trouble")
    elif report.notes and not states["firing"]:
        parts.append("but there are signs of earlier trouble")
    return ", ".join(parts)


def shown_state(case: IncidentCase) -> str:
    """Returns the incident's state as people are shown it. To a program, one that is expected is pending."""
    return "expected" if case.incident.expected else case.state


def matching(states: Mapping[str, int], critical: int) -> str:
    """Counts the incidents that match a filter.

    It never says "Nothing is firing", which may be only the filter's doing.
    """
    parts = [f"{states[state]} {state}" for state in ("firing", "pending", "expected", "resolved") if states[state]]
    if critical:
        parts[0] += f" ({critical} critical)"
    if states["hint"] and not parts:  # hints are not counted beside incidents, but they are not nothing
        parts = [counted(states["hint"], "hint")]
    return f"Matching: {', '.join(parts)}" if parts else "No incident matches"


def standing(cluster: ClusterReport) -> str:
    version = f" ({cluster.version})" if cluster.version else ""
    moment = f"as of {clock(cluster.as_of)} UTC" if cluster.as_of else "not heard from yet"
    return f"Cluster {cluster.name}{version}, {moment}"


def blind_spots(report: Report) -> list[str]:
    return [
        f"Cannot see {kind} in cluster {cluster.name}, so its alerts neither start nor resolve: {reason}"
        for cluster in report.clusters
        for kind, reason in cluster.unseen.items()
    ]


def duration(case: IncidentCase, report: Report) -> str:
    """Returns when the trouble began or, once it is over, how long it lasted."""
    incident = case.incident
    if incident.closed is not None:
        return f"{length(case)}, until {clock(incident.closed)}"
    if case.began is None:
        return "age unknown"
    now = next((cluster.as_of for cluster in report.clusters if cluster.name == incident.cluster), report.as_of)
    return f"began {'at least ' if case.may_be_older else ''}{span(now - case.began)} ago"


def length(case: IncidentCase) -> str:
    """Returns how long a resolved incident lasted, and for how much of that it fired at its severity."""
    incident = case.incident
    if incident.closed is None or case.began is None:
        return ""
    lasted, severe = span(incident.closed - case.began), case.seconds_at_severity(incident.closed)
    if not severe or case.alerts_left_out:  # its alerts are no longer all kept
        return f"lasted {lasted}, {incident.severity} at its worst"
    return f"lasted {lasted}, {incident.severity} for {span(severe)}"


def impact_beyond_heading(incident: Incident) -> str:
    """Returns the sentences of the impact that the heading has not said. A card's heading says when it began, too."""
    sentences = (each for each in re.split(r"(?<=\.) ", incident.impact) if "it began " not in each.lower())
    return " ".join(each for each in sentences if each.removesuffix(".") not in incident.summary)


def members(case: IncidentCase) -> str:
    incident = case.incident
    alerts = [f"{count} {state}" for state in ("firing", "pending") if (count := getattr(incident, state))]
    parts = [f"alerts: {', '.join(alerts)}"] if alerts else []
    if incident.hints:
        parts.append(counted(incident.hints, "hint"))
    return ", ".join(parts)


def title(subject: Subject) -> str:
    """Returns the object's name as a sentence would give it: `Pod shop/web-0`."""
    if subject.namespace and subject.kind != "Namespace":
        return f"{subject.kind} {subject.namespace}/{subject.name}"
    return f"{subject.kind} {subject.name}"


def cause(case: IncidentCase) -> str:
    """Returns the root, and whatever the heading has not already said of it."""
    incident = case.incident
    root = title(incident.root)
    more = cause_beyond_heading(incident)
    return more if root in more else f"{root}. {more}".strip()


def cause_beyond_heading(incident: Incident) -> str:
    """Returns what the heading has not said of the cause, which may be nothing."""
    root = title(incident.root)
    more = incident.probable_cause.removeprefix(incident.summary).lstrip(". ")
    in_short = f"{incident.root.namespace}/{incident.root.name}"
    is_named = root in more or root in incident.summary or in_short in incident.summary
    return more if is_named else f"{root}. {more}".strip()


def chain(incident: Incident) -> list[str]:
    """Returns the chain from the root to a symptom, one object to a line."""
    lines = []
    for depth, step in enumerate(incident.chain):
        line = title(step.subject)
        if depth:
            line = f"{'  ' * (depth - 1)}-> {line}, which {step.link} {incident.chain[depth - 1].subject.name}"
        lines.append(f"{line} ({step.trouble})" if step.trouble else line)
    return lines


def new_evidence(incident: Incident) -> list[str]:
    """Returns the evidence that the heading and the cause have not given."""
    said = f"{incident.summary} {incident.probable_cause}"
    return [line for line in dict.fromkeys(incident.evidence) if line.rstrip(".") not in said]


def runbook(url: str) -> str:
    """Returns the runbook's address, or the command that prints it.

    A file inside the package is of no use to a reader.
    """
    if url.startswith("file:"):
        return f"detector runbook {url.rpartition('/')[2].removesuffix('.md')}"
    return url


def clock(time: float, form: str = "%Y-%m-%d %H:%M:%S") -> str:
    return datetime.fromtimestamp(max(time, 0), UTC).strftime(form)


def span(seconds: float) -> str:
    for unit, size in ("d", DAY), ("h", HOUR), ("m", MINUTE):
        if seconds >= 2 * size:
            return f"{int(seconds // size)}{unit}"
    return f"{max(0, int(seconds))}s"
