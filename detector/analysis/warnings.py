"""Accounts for each Warning in a paste or a dump that no alert tells of. Whoever pasted it wants to know why not."""

from collections.abc import Iterator, Sequence
from itertools import islice

from detector.config.values import MINUTE
from detector.engine.base import words
from detector.engine.base.findings import NOTICE
from detector.engine.base.keys import Key, key_of, node_key, title
from detector.engine.engine import Engine
from detector.engine.model import event_reasons
from detector.engine.model.cluster import Cluster
from detector.engine.model.events import key_about
from detector.engine.model.object_state import STALE
from detector.engine.model.signal_names import SignalName
from detector.engine.output import Alert
from detector.observations.credentials import masked
from detector.observations.facts import Event, Pod
from detector.readers.snapshot import Snapshot
from detector.reports.report import Report
from detector.reports.wording import span

_MOST_LINES = 20
_YOUNG = 10 * MINUTE  # the longest that most rules wait
_MANY_RESTARTS = 10  # more than a pod's start or its node's reboots account for
_QUOTED = 60  # characters of a message, by which it is found in an alert
_SUCCESSES = {
    SignalName.UNSCHEDULABLE: SignalName.SCHEDULED,
    SignalName.SANDBOX_FAILED: SignalName.STARTED,
    SignalName.PULL_FAILED: SignalName.PULLED,
    SignalName.CREATE_FAILED: SignalName.CREATED,
    SignalName.PROVISIONING_FAILED: SignalName.PROVISIONED,
    SignalName.NO_LOAD_BALANCER: SignalName.LOAD_BALANCER_SYNCED,
}


def unaccounted_for(report: Report, snapshot: Snapshot, engine: Engine) -> list[str]:
    """Returns a line for each workload and reason, the most recent first."""
    cluster = engine.model
    told = _what_is_told((*report.alerts, *report.pending, *report.hints, *report.lapsed))
    groups: dict[tuple[Key, str], list[Event]] = {}
    for event in reversed(snapshot.events(engine.now)):
        if event.warning and not _is_told(event, cluster, told):
            groups.setdefault((cluster.top_owner(_key(event)), event.reason), []).append(event)
    lines = [_line(events, cluster) for events in list(groups.values())[:_MOST_LINES]]
    if len(groups) > _MOST_LINES:
        lines.append(f"and {len(groups) - _MOST_LINES} more, which were last seen earlier")
    return [*lines, *islice(_restarts(cluster, told), _MOST_LINES)]


def _restarts(cluster: Cluster, told: dict[Key, str]) -> Iterator[str]:
    """Yields lines on pods without an alert that have restarted often and lately. One look may not show a loop."""
    for pod in cluster.all(Pod):
        key = key_of(Pod.kind, pod.namespace, pod.name)
        for container in (each for each in pod.containers if (each.restarts or 0) >= _MANY_RESTARTS):
            ended = container.exit.finished if container.exit else None
            if ended and cluster.now - ended < NOTICE and told.keys().isdisjoint(cluster.lineage(key)):
                yield f"{title(key)} has restarted {container.restarts} times, last {span(cluster.now - ended)} earlier"


def _key(event: Event) -> Key:
    return key_about(event.about, event.namespace)


def _what_is_told(alerts: Sequence[Alert]) -> dict[Key, str]:
    """Returns all that the alerts say, by each object that they are on. A custom kind is without its group."""
    told: dict[Key, str] = {}
    for alert in alerts:
        labels, annotations = alert.labels, alert.annotations
        text = " ".join(f"{annotations['summary']} {annotations.get('description', '')}".lower().split())
        objects = [each.strip().partition("/")[::2] for each in annotations.get("objects", "").split(",")]
        for kind, name in {(labels["kind"], labels["name"]), *objects}:
            key = key_of(kind.partition(".")[0], labels.get("namespace", ""), name)
            told[key] = f"{told.get(key, '')} {text}"
    return told


def _is_told(event: Event, cluster: Cluster, told: dict[Key, str]) -> bool:
    """Whether its object has an alert, which quotes the event or has read events of its sort."""
    keys = cluster.lineage(_key(event))
    if event_reasons.meaning(event) is SignalName.EVICTED and (known := cluster.objects.get(keys[0])):
        keys = [*keys, node_key(cluster.node_of(known))]
    lineage = (key.split("/", 1) for key in keys)
    said = "".join(told.get(f"{kind.partition('.')[0]}/{rest}", "") for kind, rest in lineage)
    if not said:
        return False
    return event_reasons.meaning(event) is not None or _message(event).lower()[:_QUOTED] in said


def _message(event: Event) -> str:
    return " ".join(masked(event_reasons.text_of(event)).split())


def _line(events: list[Event], cluster: Cluster) -> str:
    latest, others = events[0], len({event.about for event in events}) - 1
    who = title(_key(latest)) + (f" and {others} more" if others else "")
    seen = words.counted(sum(event.count for event in events), "time")
    if latest.last is not None:
        seen += f", last {span(cluster.now - latest.last)} earlier"
    statement = f"{masked(latest.reason)} on {who}, seen {seen}, {_verdict(events, cluster)}"
    return words.because(statement, _message(latest))


def _has_succeeded_since(event: Event, cluster: Cluster) -> bool:
    known, meaning = cluster.objects.get(_key(event)), event_reasons.meaning(event)
    if known is None or meaning is None or meaning not in _SUCCESSES or event.last is None:
        return False
    return known.last(_SUCCESSES[meaning]) > event.last


def _verdict(events: list[Event], cluster: Cluster) -> str:
    latest, key = events[0], _key(events[0])
    pod = cluster.state(key, Pod)
    if cluster.is_missing(key):
        return "is about an object that the input's list lacks"
    if latest.last is None:
        return "has no age to be judged by"
    if all(_has_succeeded_since(event, cluster) for event in events):
        return "was followed by success"
    if cluster.now - latest.last > STALE:
        return "has not recurred"
    if pod is not None and (pod.ready or pod.has_ended):
        return "is about a pod that has ended" if pod.has_ended else "is about a pod that is ready now"
    if event_reasons.meaning(latest) is SignalName.NOT_KEPT:
        return "is harmless by itself"
    first = min(event.first or latest.last for event in events)
    if cluster.now - first < _YOUNG:
        return "is too young to judge"
    return "has raised no alert"
