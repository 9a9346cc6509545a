"""Turns a description into the object that it describes."""

import re
from collections.abc import Callable
from typing import Any

from detector.observations import facts
from detector.observations.decoding import fact_of
from detector.observations.facts import ANNOTATION_PREFIX, Condition, Conditioned, Event, Reference, State, Taint
from detector.observations.kubernetes.lenient import moment_of
from detector.observations.masking import excerpt
from detector.readers.file_context import FileContext
from detector.readers.kind_names import ENDPOINTS, KindName, kind_named
from detector.readers.snapshot import Detail, Snapshot
from detector.readers.status_times import past_times
from detector.readers.text import described_network, fields
from detector.readers.text.described_pods import fill_pod
from detector.readers.text.described_templates import template_described
from detector.readers.text.described_tree import document_described
from detector.readers.text.description import Description
from detector.readers.text.values import number, selector

_QUOTA_ROW = re.compile(r"([a-z][\w./-]*)\s+(\d[\w.]*)\s+(\d[\w.]*)")
_TAINT = re.compile(r"([^=:\s]+)(?:=[^:]*)?:(\w+)")
_COUNT = re.compile(r"\b(\d{1,9}) ([A-Za-z]+)")


def read_description(description: Description, kind: KindName, about: Reference, context: FileContext) -> State | None:
    """Adds the object that a description shows and returns it, or reports that it was not understood."""
    if description.is_a_tree:
        document = document_described(description)
        state = _state_of_document(kind, document, about)
        moments = [moment_of(stamp) for stamp in past_times(document.get("status"))]
    else:
        state = _state_described(kind, description, about)
        moments = description.clock_readings()
    for moment in moments:
        context.snapshot.taken_after(moment)
    if state is not None:
        context.add(state, Detail.DESCRIPTION)
        _add_mentions(state, description, context.snapshot)
    elif len(description.lines) > 1:
        what = about.name if about.kind == "Object" else f"{about.kind} {about.name}"
        context.not_understood.append(f"did not understand the description of {excerpt(what, 300)}")
    return state


def _add_mentions(state: State, description: Description, snapshot: Snapshot) -> None:
    """Adds the other objects that kubectl looked up for a description."""
    if isinstance(state, facts.Service):
        if endpoints := described_network.endpoints_of_service(state, description):
            snapshot.add(endpoints, Detail.MENTION)
    elif isinstance(state, facts.Ingress | facts.Route):
        for name in described_network.services_not_found(description):
            snapshot.add(facts.Service(name, state.namespace, partial=True), Detail.MENTION, deleted=True)


def _state_of_document(kind: KindName, document: dict[str, Any], about: Reference) -> State | None:
    """Returns the fact of a kind that is described field by field, as its YAML would be."""
    is_evaluated = kind.is_built_in or document.get("status") or document.get("metadata", {}).get("deletionTimestamp")
    if not is_evaluated:
        return None
    state = fact_of(kind.kind, document | {"kind": kind.kind}, kind.group)
    if isinstance(state, Event):
        return None
    state.name, state.namespace = about.name, about.namespace
    state.spec = None  # a description spells its fields in other ways
    state.uid = ""  # two descriptions of it are pieces, and not a watch
    return state


def _state_described(kind: KindName, description: Description, about: Reference) -> State | None:
    """Returns the fact of a kind that kubectl has a describer for."""
    if not kind.is_built_in or kind.kind == "Event":
        return None
    if kind == ENDPOINTS and "Subsets" not in description.fields:  # its head alone would read as having none
        return None
    state = fields.new_state(kind, about.name, about.namespace)
    state.partial = not description.is_whole
    _fill_metadata(state, description)
    if isinstance(state, facts.Pod):
        fill_pod(state, description)
        return state
    fields.fill(state, description.cells())
    if isinstance(state, Conditioned):
        state.conditions = description.conditions() or state.conditions
    for fact, fill in _FILLERS.items():
        if isinstance(state, fact):
            fill(state, description)
    return state


def _fill_metadata(state: State, description: Description) -> None:
    annotations = description.pairs("Annotations")
    state.annotations = {key: value for key, value in annotations.items() if key.startswith(ANNOTATION_PREFIX)} or None
    state.labels = description.pairs("Labels") or None
    state.created = description.time("CreationTimestamp", "Creation Timestamp")
    kind, slash, name = description.get("Controlled By", "Controllers", "Created By").partition("/")
    if slash and kind.isalnum():
        state.owner = Reference(kind, name, group=kind_named(kind).group)


def _fill_node(node: facts.Node, description: Description) -> None:
    get = description.get
    taints = map(_TAINT.fullmatch, description.sections.get("Taints", ()))
    node.taints = tuple(Taint(taint[1], taint[2]) for taint in taints if taint)
    node.cordoned = get("Unschedulable") == "true"
    node.version = get("Kubelet Version")
    node.kernel = get("Kernel Version")
    node.os_image = get("OS Image")
    node.runtime = get("Container Runtime Version")
    node.updating = description.pairs("Annotations").get("machineconfiguration.openshift.io/state") == "Working"
    node.allocatable = _amounts_under("Allocatable:", description)


def _amounts_under(heading: str, description: Description) -> dict[str, str]:
    amounts: dict[str, str] = {}
    lines = (line for _, line in description.lines)
    if heading in lines:  # which leaves the generator just past it
        while found := re.fullmatch(r"([a-z][\w./-]*):\s+(\d\w*)", next(lines, "")):
            amounts[found[1]] = found[2]
    return amounts


def _counts(description: Description) -> dict[str, int]:
    """Returns the counts in `1 desired | 1 updated` and `1 Running / 0 Waiting`, by their words."""
    text = f"{description.get('Replicas')} {description.get('Pods Status', 'Pods Statuses')}"
    return {name.lower(): int(count) for count, name in _COUNT.findall(text)}


def _fill_workload(workload: facts.Workload, description: Description) -> None:
    counts = _counts(description)
    workload.desired = counts.get("desired")
    workload.current = counts.get("total", counts.get("current"))
    workload.updated = counts.get("updated")
    workload.ready = counts.get("available")
    if isinstance(workload, facts.StatefulSet) and counts.get("running") == 0:  # one that runs may not be ready
        workload.ready = 0
    workload.strategy = description.get("StrategyType", "Update Strategy")
    workload.paused = any(condition.reason == "DeploymentPaused" for condition in workload.conditions)
    workload.revision = number(description.pairs("Annotations").get("deployment.kubernetes.io/revision"))
    workload.selector = selector(description.get("Selector"))
    workload.template = template_described(description.part("Pod Template"), workload)


def _fill_daemon_set(daemons: facts.DaemonSet, description: Description) -> None:
    daemons.desired = number(description.get("Desired Number of Nodes Scheduled"))
    daemons.current = number(description.get("Current Number of Nodes Scheduled"))
    daemons.ready = number(description.get("Number of Nodes Scheduled with Available Pods"))


def _fill_job(job: facts.Job, description: Description) -> None:
    counts = _counts(description)
    job.created = job.started = description.time("Start Time")
    job.completed = description.time("Completed At")
    job.current = counts.get("active", counts.get("running"))
    job.failed = counts.get("failed")
    job.succeeded = counts.get("succeeded")
    job.backoff_limit = number(description.get("Backoff Limit"))
    if job.completed:
        job.conditions = (Condition("Complete", "True", job.completed),)


def _fill_cron_job(cron_job: facts.CronJob, description: Description) -> None:
    cron_job.template = template_described(description.part("Pod Template"), cron_job)
    if "Last Schedule Time" not in description.fields:  # it was cut off, and would read as never having run
        cron_job.schedule = ""


def _fill_quota(quota: facts.ResourceQuota, description: Description) -> None:
    rows = [row for _, line in description.lines if (row := _QUOTA_ROW.fullmatch(line))]
    quota.used = {row[1]: row[2] for row in rows}
    quota.hard = {row[1]: row[3] for row in rows}
    quota.partial = False  # it has no events to end with


# Each that fits is applied, in this order.
_FILLERS: dict[type, Callable[[Any, Description], None]] = {
    facts.Node: _fill_node,
    facts.Workload: _fill_workload,
    facts.DaemonSet: _fill_daemon_set,
    facts.Job: _fill_job,
    facts.CronJob: _fill_cron_job,
    facts.ResourceQuota: _fill_quota,
    facts.Service: described_network.fill_service,
    facts.EndpointSlice: described_network.fill_endpoints,
    facts.Ingress: described_network.fill_ingress,
    facts.Route: described_network.fill_route,
}
