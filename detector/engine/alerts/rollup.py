"""Sums up the cases of many objects as one alert on their owner."""

from collections import Counter
from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from detector.config.rules import Severity
from detector.config.settings import label_name
from detector.engine.alerts.latest_onset import latest_onset
from detector.engine.alerts.life_cycle import MOST_OBJECTS, AlertState
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import NOT_YET, AlertType, Finding, Suspect
from detector.engine.base.keys import Key, namespace_of, subject_of
from detector.engine.evaluation.cases import Case
from detector.engine.evaluation.policy import Policy
from detector.engine.model.cluster import Cluster
from detector.engine.model.relations import IMAGE
from detector.engine.paging import impact, severity
from detector.observations.facts import Object


def rolled_up(
    alert: AlertState, row: AlertType, cases: Mapping[Key, Case], cluster: Cluster, policy: Policy
) -> AlertState:
    """Returns the alert as its cases now have it. `cases` is by object, in order."""
    lead = min(cases, key=lambda key: _rank_as_example(alert, cases[key]))
    finding, findings = cases[lead].finding, [case.finding for case in cases.values()]
    objects = list(dict.fromkeys([lead, *cases, *(key for each in findings for key in each.objects)]))
    pods = [key for key in objects if key.startswith("Pod/")]
    all_nodes = {cluster.node_of(known) for known in map(cluster.objects.get, pods) if known} - {""}
    nodes = tuple(sorted(all_nodes))
    is_about_others = bool(finding.objects) and len(objects) > 1
    since = _since(alert, findings)
    is_new_loop = row.failure_mode is FailureMode.CRASHING and alert.fired is None
    alert = replace(
        alert,
        finding=replace(finding, objects=(), suspects=()),  # those of all the cases are summed up below
        example="" if lead in (alert.subject, cluster.key) else lead,  # a rule on the cluster chooses its subject
        cases=len(cases),
        since=since,
        latest_onset=latest_onset(cluster, pods, since) if is_new_loop else alert.latest_onset,
        objects=tuple(objects[:MOST_OBJECTS]),
        affected=len(objects) - 1 if is_about_others else len(objects),
        other_namespaces=_other_namespaces(alert.subject, objects),
        pods=len(pods),
        nodes=nodes,
        images=_images(cluster, alert.subject),
        suspects=_common_suspects(findings),
        ready_to_fire=cases[lead].ready_to_fire,
        serious=any(each.not_before != NOT_YET for each in findings),
        weak=all(each.weak for each in findings),
        is_outage=impact.is_outage(cluster, alert.subject, pods),
        happened=_last_happening(findings),
    )
    if alert.fired is not None:  # its labels have been sent
        return alert
    limits = policy.limits(alert.name, lead, finding.event_reason)
    labels = policy.labels(lead) if policy.reads_labels else {}
    return replace(
        alert,
        severity=limits.severity or _severity(alert, row, findings, cluster, policy),
        severity_is_set=limits.severity is not None,
        shadow=limits.shadow,
        copied={label_name(name): labels[name] for name in cluster.settings.copy_labels if labels.get(name)},
    )


def _severity(alert: AlertState, row: AlertType, findings: list[Finding], cluster: Cluster, policy: Policy) -> Severity:
    if any(each.critical for each in findings):
        return "critical"
    if not alert.hint and severity.is_critical_by_impact(row, alert.subject, alert.is_outage, cluster, policy):
        return "critical"
    return row.severity


def _rank_as_example(alert: AlertState, case: Case) -> tuple[bool, bool, float]:
    """Puts the oldest case first or, once things have got worse, the oldest of those that made them so."""
    since = case.finding.since or 0.0
    is_old_news = alert.worsened is not None and since < alert.worsened
    return not case.ready_to_fire, is_old_news, since


def _since(alert: AlertState, findings: Iterable[Finding]) -> float | None:
    """Returns when the trouble began. One that fires or is held keeps its start, though its pods may be replaced."""
    if alert.since is not None and (alert.fired is not None or alert.planned):
        return alert.since
    return min((each.since for each in findings if each.since is not None), default=None)


def _other_namespaces(subject: Key, objects: Iterable[Key]) -> tuple[str, ...]:
    return tuple(sorted(set(map(namespace_of, objects)) - {"", subject_of(subject).namespace}))


def _images(cluster: Cluster, subject: Key) -> tuple[Key, ...]:
    state = cluster.state(subject, Object)
    return tuple(dict.fromkeys(IMAGE.targets(state))) if isinstance(state, IMAGE.sources) else ()


def _last_happening(findings: list[Finding]) -> float | None:
    times = [each.happened for each in findings if each.happened is not None]
    return max(times) if len(times) == len(findings) else None


def _common_suspects(findings: list[Finding]) -> tuple[Suspect, ...]:
    """Returns what at least half the cases suspect."""
    votes = Counter(suspect for each in findings for suspect in dict.fromkeys(each.suspects))
    return tuple(suspect for suspect, count in votes.items() if 2 * count >= len(findings))[:MOST_OBJECTS]
