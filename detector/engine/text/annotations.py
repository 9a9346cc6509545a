"""Turns what the engine knows into the alerts and incidents that people read."""

from collections.abc import Sequence
from itertools import pairwise
from urllib.parse import urlencode

from msgspec.structs import replace

from detector.config.settings import Settings
from detector.engine.alerts.alert_index import AlertIndex
from detector.engine.alerts.life_cycle import AlertState, Impact
from detector.engine.base import words
from detector.engine.base.keys import Key, kind_of, name_of, namespace_of, subject_of, title
from detector.engine.evaluation import marks
from detector.engine.incidents import recent_changes, undo
from detector.engine.incidents.grouping import Group, RootText
from detector.engine.incidents.impact import worsened
from detector.engine.output import Alert, Incident, Step
from detector.engine.paging import severity
from detector.engine.text import roots as root_text
from detector.engine.text import undo as undo_words

SOURCE = "event-detector"
_EVIDENCE_LINES = 20
_LONGEST_LABEL = 320  # a name and its namespace
_LONGEST_ANNOTATION = 6000
# Roots that only those who run the cluster can mend.
_PLATFORM_KINDS = frozenset(
    {"Node", "NodeGroup", "Zone", "Cluster", "Scheduler", "Lease", "APIServerHealth", "APIService", "Runtime"}
    | {"ClusterOperator", "ClusterVersion", "MachineConfigPool", "CloudAPI", "StorageClass", "Registry"}
    | {"CertificateSigningRequest", "PersistentVolume", "VolumeAttachment"}
)


def links(settings: Settings, alertname: str, cluster: str, namespace: str = "") -> dict[str, str]:
    """Where no address is set for the runbooks, `runbook_url` is the command that prints one."""
    bases = settings.links
    own = next((rule for rule in settings.custom_rules if rule.name == alertname), None)
    page = "CustomRule" if own else alertname
    folder = bases.runbooks or (f"{bases.incidents}/runbooks" if bases.incidents else "")
    found = {"runbook_url": f"{folder}/{page}.md" if folder else f"detector runbook {page}"}
    if own is not None and own.runbook_url:
        found["runbook_url"] = own.runbook_url
    if bases.dashboard:
        query = urlencode({"var-cluster": cluster, **({"var-namespace": namespace} if namespace else {})})
        found["dashboard_url"] = f"{bases.dashboard}/d/kube-event-detector-cluster?{query}"
    return found


def labels_of(scene: AlertIndex, alert: AlertState) -> dict[str, str]:
    if alert.last_sent is not None:
        return alert.last_sent.labels
    cluster, subject = scene.cluster, subject_of(alert.subject)
    own = {
        "alertname": alert.name,
        "severity": alert.severity,
        "cluster": cluster.name,
        "source": SOURCE,
        "kind": subject.kind,
        "namespace": subject.namespace,
        "name": subject.name,
        "node": _node_of(alert),
        "incident": alert.incident,
    }
    # These came after users could set labels of the same names, so theirs prevail.
    newer = {"api_group": subject.group, "root_scope": root_scope(alert.root)}
    labels = {**newer, **cluster.settings.external_labels, **alert.copied, **own}
    return {name: value[:_LONGEST_LABEL] for name, value in labels.items() if value}


def _node_of(alert: AlertState) -> str:
    if kind_of(alert.subject) == "Node":
        return name_of(alert.subject)
    return alert.nodes[0] if alert.pods == 1 and len(alert.nodes) == 1 else ""


def root_scope(root: Key) -> str:
    return "platform" if _is_platforms(root) else "workload"


def _is_platforms(root: Key) -> bool:
    namespace = namespace_of(root)
    return kind_of(root) in _PLATFORM_KINDS or namespace == "kube-system" or namespace.startswith("openshift-")


def bare_alert(scene: AlertIndex, alert: AlertState) -> Alert:
    """For when more cannot be said: it must go out all the same."""
    annotations = {"summary": alert.summary, "description": alert.summary}
    return Alert(labels_of(scene, alert), annotations, alert.fired, None, alert.shadow, alert.affected)


def as_alert(scene: AlertIndex, alert: AlertState, group: Group) -> Alert:
    cluster, is_speaker = scene.cluster, alert.key == group.speaker
    root = root_text.for_alert(scene, alert, group)
    impact = group.impact if is_speaker else alert.impact
    context = _context(scene)
    annotations = {
        "summary": alert.summary,
        "description": words.quoting_in_context(_description(alert), context),
        "objects": ", ".join(f"{each.kind}/{each.name[:_LONGEST_LABEL]}" for each in map(subject_of, alert.objects)),
        "since": "unknown" if alert.since is None else words.moment(alert.since),
        "probable_cause": words.quoting_in_context(_probable_cause(alert, root), context),
        "impact": _impact(group, impact),
        "recent_change": _recent_change(scene, group),
        "next_step": words.in_context(root.next_step or alert.next_step, context),
        "root": title(alert.root),
        "root_summary": root.title,
        **links(cluster.settings, alert.name, cluster.name, subject_of(alert.subject).namespace),
    }
    if mistyped := _mistyped(scene, alert):
        for name in ("description", "probable_cause"):  # a notification shows one or the other
            annotations[name] = f"{annotations[name]} {mistyped}".strip()
    if is_speaker:
        annotations["is_root"] = "true"
    annotations = {name: _bounded(text) for name, text in annotations.items()}
    if command := _undo(scene, undo.of_incident(scene, group)):  # never cut, since a part of it would do something else
        annotations["undo"] = command
    is_root = is_speaker or not alert.chain
    return Alert(labels_of(scene, alert), annotations, alert.fired, None, alert.shadow, alert.affected, is_root)


def _mistyped(scene: AlertIndex, alert: AlertState) -> str:
    """Tells of the one mistyped annotation that was most likely meant for this alert."""
    mistakes = marks.mistakes(scene.cluster, scene.types, alert.subject, *alert.objects)
    return min(mistakes, key=lambda mistake: alert.name not in mistake.suggestion).text if mistakes else ""


def superseded(sent: Alert, successor: AlertState) -> Alert:
    """The alert that was sent, with word that its end is no recovery."""
    goes_on = f"This is not over: it goes on as a {successor.severity} alert of incident {successor.incident}."
    return replace(sent, annotations=sent.annotations | {"impact": goes_on})


def _impact(group: Group, impact: Impact | None) -> str:
    return " ".join(filter(None, (worsened(group.worsening), impact.text if impact else "")))


def _bounded(text: str) -> str:
    return text if len(text) <= _LONGEST_ANNOTATION else words.brief(text, _LONGEST_ANNOTATION)


def _description(alert: AlertState) -> str:
    age = "The age of this state is unknown." if alert.since is None else ""
    return " ".join(filter(None, (words.sentence(alert.what), root_text.reason(alert, in_full=True), age)))


def _probable_cause(alert: AlertState, root: RootText) -> str:
    if alert.what == root.title:
        return root.cause
    way = _way_to_root(title(alert.subject), alert)
    is_said = way.removesuffix(".") in root.cause
    return " ".join(filter(None, (words.sentence(root.title), root.cause, "" if is_said else way)))


def _way_to_root(who: str, alert: AlertState) -> str:
    """`A calls B, which selects the pods of C.`"""
    steps = ", which ".join(f"{step.link} {title(step.key)}" for step in alert.chain)
    return f"{who} {steps}." if steps else ""


def _recent_change(scene: AlertIndex, group: Group) -> str:
    if group.last_time is None:
        before = "No earlier incident with this cause is known."
    else:
        before = f"Seen {words.counted(group.recurs, 'time')} before, last at {words.moment(group.last_time)}."
    revert = undo.revert_for(scene.cluster, group.changes[0]) if group.changes else None
    way_back = undo_words.revert_sentence(revert) if revert else ""
    return " ".join(filter(None, (recent_changes.in_words(group.changes, group.since), way_back, before)))


def _undo(scene: AlertIndex, steps: undo.Steps) -> str:
    return words.in_context(undo_words.command(steps), _context(scene))


def _context(scene: AlertIndex) -> str:
    return scene.cluster.settings.contexts.get(scene.cluster.name, "")


def as_incident(
    scene: AlertIndex, id: str, group: Group, members: Sequence[AlertState], is_over: bool = False
) -> Incident:
    """`members` are the most telling first. With `is_over`, it is told as it will be remembered."""
    cluster, lead = scene.cluster, members[0]
    alerts = [member for member in members if not member.hint]
    firing = [alert for alert in alerts if alert.fired is not None]
    evidence = [_evidence(member, group, is_over) for member in members[:_EVIDENCE_LINES]]
    if _has_root_alert_ended(group, members):
        evidence.insert(0, f"{group.text.alertname} on {title(group.root)} ended before the others.")
    if len(members) > _EVIDENCE_LINES:
        evidence.append(f"There are {words.counted(len(members) - _EVIDENCE_LINES, 'more alert')}.")
    began = "When it began is unknown." if group.since is None else f"It began at {words.moment(group.since)}."
    return Incident(
        id=id,
        cluster=cluster.name,
        root=subject_of(group.root),
        severity=severity.highest(each.severity for each in firing or alerts or members),
        opened=group.opened,
        closed=None,
        firing=len(firing),
        pending=len(alerts) - len(firing),
        summary=group.text.title,
        probable_cause=words.quoting_in_context(group.text.cause, _context(scene)),
        evidence=tuple(map(_bounded, evidence)),
        impact=f"{_impact(group, group.impact)} {began}".strip(),
        recent_change=_recent_change(scene, group),
        next_step=words.in_context(group.text.next_step or lead.next_step, _context(scene)),
        runbook_url=links(cluster.settings, group.text.alertname or lead.name, cluster.name)["runbook_url"],
        namespaces=tuple(sorted({subject_of(member.subject).namespace for member in members} - {""})),
        chain=_longest_chain(group, members),
        changes=tuple(replace(each, undo=_undo(scene, undo.of_change(scene, each))) for each in group.changes),
        undo=_undo(scene, undo.of_incident(scene, group)),
        merged=group.merged,
        hints=len(members) - len(alerts),
    )


def _has_root_alert_ended(group: Group, members: Sequence[AlertState]) -> bool:
    """Its words are still the title, which no line of evidence would otherwise account for."""
    if group.root_ended is None or not group.text.alertname:
        return False
    return all(member.name != group.text.alertname for member in members)


def _evidence(alert: AlertState, group: Group, is_over: bool) -> str:
    """One line, which says whether the alert fires, and does not say the title again."""
    state = "a hint" if alert.hint else "pending" if alert.fired is None else "firing"
    opening = f"{alert.name} {'was' if is_over else 'is'} {state}"
    if alert.what == group.text.title:
        return f"{opening} on {title(alert.subject)}."
    names_its_root = len(alert.chain) == 1 and title(alert.root).lower() in alert.summary.lower()
    way = "" if names_its_root else _way_to_root("It", alert)
    return f"{opening}: {words.sentence(alert.summary)} {way}".strip()


def _longest_chain(group: Group, members: Sequence[AlertState]) -> tuple[Step, ...]:
    troubles = {member.subject: member.name for member in reversed(members)}
    if group.text.alertname:
        troubles[group.root] = group.text.alertname
    leading_here = [member for member in members if member.root == group.root]
    symptom = max(leading_here, key=lambda member: len(member.chain), default=None)
    steps = [Step(subject_of(group.root), "", troubles.get(group.root, ""))]
    if symptom is not None:
        keys = [symptom.subject, *(step.key for step in symptom.chain)]
        hops = [(near, step.link) for (near, _), step in zip(pairwise(keys), symptom.chain, strict=True)]
        steps += [Step(subject_of(key), link, troubles.get(key, "")) for key, link in reversed(hops)]
    return tuple(steps)
