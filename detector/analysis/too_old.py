"""What a paste or a dump shows that is over, and so raises no alert. It may be what the person came to ask about."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from detector.engine.base import words
from detector.engine.base.findings import NOTICE, Finding
from detector.engine.base.keys import key_of, node_key, subject_of, title
from detector.engine.engine import Engine
from detector.engine.model.events import key_about
from detector.engine.model.object_state import STALE
from detector.engine.output import Alert
from detector.engine.text import findings as finding_text
from detector.observations.credentials import masked
from detector.observations.facts import Pod
from detector.readers.snapshot import Snapshot
from detector.reports.report import Report
from detector.reports.wording import span

_MOST_NOTES = 10
_MOST_OBJECTS = 20  # as in an alert
# What a kubelet says as it evicts or refuses a pod for its node's sake, and not for the pod's own limits.
_PRESSURE = re.compile(r"[Nn]ode (?:was low on resource|had condition)")


def lapsed_alerts(engine: Engine, snapshot: Snapshot) -> list[Alert]:
    """Returns the alerts that would have been firing in an earlier snapshot, the most recent first."""
    current = (*engine.firing(), *engine.pending())
    lapsed = dict(_pressure_behind_evictions(engine, snapshot)) | (engine.evaluator.lapsed or {})
    said = {alert.labels["name"]: alert.annotations["description"] for alert in current}
    groups: defaultdict[tuple[str, str], list[tuple[str, Finding]]] = defaultdict(list)
    for (name, key), finding in lapsed.items():
        is_quoted = finding.quote and finding.quote in said.get(subject_of(key).name, "")
        if _would_have_fired(finding, engine.policy.limits(name, key).after) and not is_quoted:
            groups[name, finding.subject or engine.model.top_owner(key)].append((key, finding))
    alerts = [_alert(engine, name, owner, found) for (name, owner), found in groups.items()]
    keys = {alert.key for alert in current}
    return sorted((alert for alert in alerts if alert.key not in keys), key=lambda alert: -(alert.ends_at or 0))


def _pressure_behind_evictions(engine: Engine, snapshot: Snapshot) -> Iterator[tuple[tuple[str, str], Finding]]:
    """Yields the nodes that a pod's eviction shows to have been under pressure, which their state soon forgets."""
    cluster = engine.model
    pods = (state for state in snapshot.states() if isinstance(state, Pod))
    said = [(key_of(Pod.kind, pod.namespace, pod.name), pod.message) for pod in pods]
    said += [(key_about(event.about, event.namespace), event.message) for event in snapshot.events(engine.now)]
    for key, message in said:
        known = cluster.objects.get(key) if _PRESSURE.search(message) else None
        if known is not None and (node := cluster.node_of(known)):
            problem = f"was under pressure, and evicted {title(key)}"
            finding = Finding(problem, None, quote=masked(message), until=engine.now)
            if engine.policy.limits("NodeUnderPressure", node_key(node)).enabled:
                yield ("NodeUnderPressure", node_key(node)), finding


def _would_have_fired(finding: Finding, after: float) -> bool:
    if finding.hint or finding.not_before == math.inf:
        return False
    if finding.since is None or finding.happened is not None:
        return True
    return finding.since + after <= (finding.proved or _end_of(finding))


def _end_of(finding: Finding) -> float:
    return finding.happened + NOTICE if finding.happened is not None else finding.until or 0.0


def _alert(engine: Engine, name: str, owner: str, found: list[tuple[str, Finding]]) -> Alert:
    key, finding = max(found, key=lambda each: _end_of(each[1]))
    subject = subject_of(owner)
    labels = {"alertname": name, "cluster": engine.cluster, "kind": subject.kind, "name": subject.name}
    if subject.namespace:
        labels["namespace"] = subject.namespace
    last_seen = finding.happened or finding.proved
    when = f" (last seen {span(engine.now - last_seen)} earlier)" if last_seen else ""
    objects = (subject_of(key) for key, _ in found[:_MOST_OBJECTS])
    annotations = {
        "summary": finding_text.summary(title(key), finding) + when,
        "objects": ", ".join(f"{each.kind}/{each.name}" for each in objects),
    }
    return Alert(labels, annotations, None, _end_of(finding), affected=len(found))


def notes(report: Report, snapshot: Snapshot, now: float) -> list[str]:
    lines = [f"{alert.labels['alertname']}: {alert.annotations['summary']}" for alert in report.lapsed[:_MOST_NOTES]]
    if len(report.lapsed) > _MOST_NOTES:
        lines.append(f"and {len(report.lapsed) - _MOST_NOTES} more: --output json has them under hints")
    alerts = (*report.alerts, *report.pending, *report.hints, *report.lapsed)
    named = {name.strip().rpartition("/")[2] for alert in alerts for name in _names_in(alert)}
    recent = (event for event in snapshot.events(now) if event.warning and event.last and now - event.last < STALE)
    named |= {event.about.name for event in recent}  # they are under `Seen`
    evicting = {alert.labels["name"] for alert in report.alerts if alert.labels["alertname"] == "EvictionStorm"}
    pods = [state for state in snapshot.states() if isinstance(state, Pod) and state.name not in named]
    pods = [pod for pod in pods if pod.reason != "Evicted" or pod.node not in evicting]
    return [*lines, *_failed_pods(pods)]


def _failed_pods(pods: Sequence[Pod]) -> Iterator[str]:
    """Yields notes on failed or evicted pods that no alert names. They stay listed until collected, even for months."""
    failed: defaultdict[str, Counter[str]] = defaultdict(Counter)
    examples: dict[str, Pod] = {}
    for pod in pods:
        if pod.phase == "Failed":
            failed[pod.namespace][pod.reason or "Failed"] += 1
            if pod.message or pod.namespace not in examples:
                examples[pod.namespace] = pod
    for namespace in sorted(failed, key=lambda each: -failed[each].total())[:_MOST_NOTES]:
        reasons = failed[namespace]
        where = f" in {namespace}" if namespace else ""
        how = words.listed(f"{count} {reason}" for reason, count in reasons.most_common())
        example = examples[namespace]
        why = f" ({words.brief(masked(example.message)).rstrip('.')})" if example.message else ""
        yield f"Pods that have ended{where}, such as {example.name}{why}: {how}"
    if len(failed) > _MOST_NOTES:
        yield f"and such pods in {words.counted(len(failed) - _MOST_NOTES, 'more namespace')}"


def _names_in(alert: Alert) -> list[str]:
    return [alert.labels.get("name", ""), *alert.annotations.get("objects", "").split(",")]
