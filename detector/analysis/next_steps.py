"""Replaces a next step whose output is already in the input. The engine does not know what was pasted."""

import re
from collections.abc import Iterator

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


def with_new_next_steps(report: Report, snapshot: Snapshot) -> Report:
    steps: dict[tuple[str, str], str] = {}  # by incident and old step, so that an incident agrees with its alerts

    def for_alert(alert: Alert) -> Alert:
        annotations = alert.annotations
        if "next_step" not in annotations:
            return alert
        old = annotations["next_step"]
        new = _new_step(old, _first_object(alert), annotations.get("runbook_url", ""), snapshot.shown)
        steps.setdefault((alert.labels.get("incident", ""), old), new)
        return replace(alert, annotations=annotations | {"next_step": new})

    def for_incident(incident: Incident) -> Incident:
        new = steps.get((incident.id, incident.next_step))
        new = new or _new_step(incident.next_step, incident.root, incident.runbook_url, snapshot.shown)
        return replace(incident, next_step=new)

    report = replace(
        report,
        alerts=tuple(map(for_alert, report.alerts)),
        pending=tuple(map(for_alert, report.pending)),
        hints=tuple(map(for_alert, report.hints)),
    )
    return replace(report, incidents=tuple(map(for_incident, report.incidents)))


def _first_object(alert: Alert) -> Subject:
    labels = alert.labels
    kind, _, name = alert.annotations.get("objects", "").partition(",")[0].partition("/")
    if name and kind != labels.get("kind"):
        return Subject(kind, labels.get("namespace", ""), name)
    return Subject(labels["kind"], labels.get("namespace", ""), labels["name"], labels.get("api_group", ""))


def _new_step(step: str, subject: Subject, runbook_url: str, shown: set[Shown]) -> str:
    command = command_in(step)
    if command is None:
        return step
    if _PLACEHOLDER.search(step) or command.kind.kind in _NO_REAL_KINDS:
        return _search_for(command)
    for candidate in (step, *_alternatives(command, subject)):
        if not _is_answered(candidate, shown):
            return candidate
    return runbook(runbook_url)


def _search_for(command: Command) -> str:
    """Returns a command that finds the objects that the paste does not name."""
    scope = ("-n", command.namespace) if command.namespace else ("-A",)
    return words.kubectl("get", "events", *scope, "--field-selector", "type=Warning")


def _alternatives(command: Command, subject: Subject) -> Iterator[str]:
    """Yields other commands for the object: `describe` for its events, then YAML for the fields it leaves out."""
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
    if command.verb == "get" and command.kind == kind_named("events") and not command.is_complete:
        return False
    return Shown(command.verb, command.kind.kind, command.name) in shown
