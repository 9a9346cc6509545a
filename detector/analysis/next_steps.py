"""Replaces a next step whose output is already in the input. The engine does not know what was pasted."""

import re
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from detector.engine.base import words
from detector.engine.output import Alert, Incident, Subject
from detector.readers.kind_names import KindName, kind_named
from detector.readers.snapshot import Shown, Snapshot
from detector.readers.text.commands import Command, command_in
from detector.reports.report import Report
from detector.reports.wording import runbook

_PLACEHOLDER = re.compile(r"[ /=]unknown(?:-\d+)?(?: |,|$)")  # the name of an object whose name was not pasted
_NO_REAL_KINDS = ("Workload", "Object")
_EVENTS_ABOUT = re.compile(r"involvedObject\.name=([\w.-]+)")
_REQUESTS = "custom-columns=POD:.metadata.name,CONTAINERS:.spec.containers[*].name,NEEDS:.spec.containers[*].resources"
_NODE_NAME = re.compile(r"[a-z0-9][a-z0-9.-]*")


def _beside(*arguments: str) -> Callable[[Subject], str]:
    return lambda subject: words.kubectl(*arguments, namespace=subject.namespace)


def _anywhere(*arguments: str) -> Callable[[Subject], str]:
    return lambda subject: words.kubectl(*arguments)


def _kubelet_log(node: Subject) -> str:
    """Returns a command for the node itself, since the API cannot reach a kubelet that is down."""
    where = f"node {node.name}" if _NODE_NAME.fullmatch(node.name) else "the node"
    return f"journalctl --unit kubelet --lines 200  # on {where}"


def _usage(node: Subject) -> str:
    return words.kubectl("get", "--raw", f"/api/v1/nodes/{node.name}/proxy/stats/summary")


# Where the answer lies once the object itself has been described, by alert. For any other, it is in the object's YAML.
_ELSEWHERE: dict[str, Callable[[Subject], str]] = {
    "AutoscalerAtLimit": _beside("top", "pods"),
    "AutoscalerFailing": _beside("top", "pods"),  # it reads the same metrics
    "ClaimPending": _anywhere("get", "storageclasses,persistentvolumes"),
    "CronJobMissed": _beside("get", "jobs"),
    "ImageGCFailing": _usage,
    "LoadBalancerPending": _anywhere("get", "pods", "-A"),  # for whatever should make it
    "NodeFlapping": _kubelet_log,
    "NodeNotReady": _kubelet_log,
    "NodeUnderPressure": _usage,
    "PodSandboxFailing": _anywhere("get", "pods", "-A", "-o", "wide"),  # for the network plugin on its node
    "PodUnschedulable": _anywhere("describe", "nodes"),
    "RolloutStalled": _beside("get", "pods"),
    "VolumeMountFailing": _beside("get", "persistentvolumeclaims,configmaps,secrets"),
    "WorkloadUnavailable": _beside("get", "pods"),
}
# Errors that say better than their alert where the answer lies.
_BY_ERROR: dict[str, tuple[str, Callable[[Subject], str]]] = {
    "AutoscalerFailing": ("missing request for ", _beside("get", "pods", "-o", _REQUESTS)),
    "ImagePullFailing": (
        "authoriz|authenticat|denied|no basic auth",
        _beside("get", "secrets", "--field-selector", "type=kubernetes.io/dockerconfigjson"),
    ),
    "VolumeMountFailing": ("Multi-Attach|AttachVolume", _anywhere("get", "volumeattachments")),
}


def with_new_next_steps(report: Report, snapshot: Snapshot) -> Report:
    # All the alerts of an incident have the step of its root, so the root's own alert says where to look further.
    roots: dict[str, Alert] = {}
    by_id = {incident.id: incident for incident in report.incidents}
    for alert in (*report.alerts, *report.pending, *report.hints):
        incident = by_id.get(alert.labels.get("incident", ""))
        if incident and incident.chain and incident.chain[0].trouble == alert.labels["alertname"]:
            if (alert.labels["kind"], alert.labels["name"]) == (incident.root.kind, incident.root.name):
                roots[incident.id] = alert

    def step_of(incident: Incident) -> str:
        root = roots.get(incident.id)
        subject, alertname = (_first_object(root), root.labels["alertname"]) if root else (incident.root, "")
        error = root.annotations.get("description", "") if root else ""
        step = _new_step(
            incident.next_step, subject, _elsewhere(subject, alertname, error, snapshot.shown), snapshot.shown
        )
        return step or runbook(incident.runbook_url)

    steps = {incident.id: step_of(incident) for incident in report.incidents}

    def for_alert(alert: Alert) -> Alert:
        step = steps.get(alert.labels.get("incident", ""))
        return replace(alert, annotations=alert.annotations | {"next_step": step}) if step else alert

    return replace(
        report,
        incidents=tuple(replace(incident, next_step=steps[incident.id]) for incident in report.incidents),
        alerts=tuple(map(for_alert, report.alerts)),
        pending=tuple(map(for_alert, report.pending)),
        hints=tuple(map(for_alert, report.hints)),
    )


def _first_object(alert: Alert) -> Subject:
    labels = alert.labels
    kind, _, name = alert.annotations.get("objects", "").partition(",")[0].partition("/")
    if name and kind != labels.get("kind"):
        return Subject(kind, labels.get("namespace", ""), name)
    return Subject(labels["kind"], labels.get("namespace", ""), labels["name"], labels.get("api_group", ""))


def _elsewhere(subject: Subject, alertname: str, error: str, shown: set[Shown]) -> str:
    """Returns the command that looks beyond the object, if there is one for its error or its alert."""
    if alertname in _BY_ERROR:
        pattern, step = _BY_ERROR[alertname]
        if re.search(pattern, error, re.IGNORECASE):
            return step(subject)
    has_a_provider = alertname == "LoadBalancerPending" and Shown("events", "", subject.name) in shown
    return _ELSEWHERE[alertname](subject) if alertname in _ELSEWHERE and not has_a_provider else ""


def _new_step(step: str, subject: Subject, elsewhere: str, shown: set[Shown]) -> str | None:
    """Returns the first command that can work and whose output was not pasted, if there is one."""
    command = command_in(step)
    if command is None:
        return step
    if _PLACEHOLDER.search(step) or command.kind.kind in _NO_REAL_KINDS:
        candidates = _searches(command)
    else:
        candidates = [step, *_alternatives(command, subject, elsewhere)]
    return next((candidate for candidate in candidates if not _is_answered(candidate, shown)), None)


def _searches(command: Command) -> list[str]:
    """Returns commands that find the objects that the paste does not name."""
    scope = ("-n", command.namespace) if command.namespace else ("-A",)
    warnings = words.kubectl("get", "events", *scope, "--field-selector", "type=Warning")
    return [warnings, words.kubectl("get", "pods", *scope, "-o", "wide")]


def _alternatives(command: Command, subject: Subject, elsewhere: str) -> Iterator[str]:
    """Yields other commands: `describe` for the object's events, what lies beyond it, and the fields it leaves out."""
    kind, name, namespace = command.kind, command.name, command.namespace
    if command.verb == "logs":
        kind = kind or KindName("Pod")
    if not kind or not name:
        kind, name, namespace = KindName(subject.kind, subject.group), subject.name, subject.namespace
    if kind.kind in _NO_REAL_KINDS or not (kind.is_built_in or kind.group or kind == command.kind):
        return
    target = f"{'.'.join(filter(None, kind)).lower()}/{name}"
    program = command.words.partition(" ")[0]
    namespace = namespace if kind.is_namespaced else ""
    yield words.kubectl("describe", target, namespace=namespace, program=program)
    if elsewhere:
        yield elsewhere
    yield words.kubectl("get", target, "-o", "yaml", namespace=namespace, program=program)


def _is_answered(step: str, shown: set[Shown]) -> bool:
    command = command_in(step)
    if command is None:
        return False
    if about := _EVENTS_ABOUT.search(step):
        return Shown("events", "", about[1]) in shown
    if command.verb == "get" and re.search(r" -o (?:yaml|json)\b", step):
        return Shown("object", command.kind.kind, command.name) in shown
    if " --show-labels" in step:
        return Shown("labels", command.kind.kind, "") in shown
    if command.verb == "get" and " -o " in step:
        return False  # it asks for more than the plain table
    if several := re.search(r" get (\w+(?:,\w+)+)", step):
        return all(Shown("get", kind_named(word).kind, "") in shown for word in several[1].split(","))
    asked = Shown(command.verb, command.kind.kind, command.name)
    return asked in shown or asked._replace(container=command.container) in shown
