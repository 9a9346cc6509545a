"""Sums up the cases of many objects as one alert on their owner."""

from collections import Counter
from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from detector.config.settings import label_name
from detector.engine.alerts.life_cycle import MOST_OBJECTS, AlertState
from detector.engine.base import words
from detector.engine.base.findings import NOT_YET, AlertType, Finding, Suspect
from detector.engine.base.keys import Key, kind_of, subject_of, title
from detector.engine.evaluation.cases import Case
from detector.engine.evaluation.policy import Policy
from detector.engine.model.cluster import Cluster
from detector.engine.model.relations import IMAGE
from detector.engine.paging import severity
from detector.observations.facts import OPENSHIFT_KINDS, Object

_LONGEST_SUMMARY = 1000
_LONGEST_DETAIL = 4000  # an operator's message can have its cause on the twentieth line


def rolled_up(
    alert: AlertState, row: AlertType, cases: Mapping[Key, Case], cluster: Cluster, policy: Policy
) -> AlertState:
    """The alert as its cases now have it. `cases` is by object, in order."""
    lead = min(cases, key=lambda key: _rank_as_example(alert, cases[key]))
    finding, findings = cases[lead].finding, [case.finding for case in cases.values()]
    objects = list(dict.fromkeys([lead, *cases, *(key for each in findings for key in each.objects)]))
    pods = [key for key in objects if key.startswith("Pod/")]
    nodes = {cluster.node_of(known) for known in map(cluster.objects.get, pods) if known} - {""}
    example = alert.subject if lead == cluster.key else lead  # a rule on the cluster speaks of the subject it chose
    who = _who(alert.subject, example, len(cases))
    what, _, why = finding.summary.partition(": ")
    alert = replace(
        alert,
        since=_since(alert, findings),
        summary=words.brief(f"{who} {finding.summary}", _LONGEST_SUMMARY),
        what=words.brief(f"{who} {what}", _LONGEST_SUMMARY),
        why=words.brief(why, _LONGEST_SUMMARY),
        detail=words.brief(finding.detail, _LONGEST_DETAIL),
        next_step=finding.next_step or describe_command(example),
        objects=tuple(objects[:MOST_OBJECTS]),
        affected=len(objects) - 1 if finding.objects and len(objects) > 1 else len(objects),  # it is about those others
        pods=len(pods),
        nodes=tuple(sorted(nodes)[:MOST_OBJECTS]),
        images=_images(cluster, alert.subject),
        suspects=_common_suspects(findings),
        ready_to_fire=cases[lead].ready_to_fire,
        serious=any(each.not_before != NOT_YET for each in findings),
        weak=all(each.weak for each in findings),
        is_outage=severity.is_outage(cluster, alert.subject, pods),
        happened=_last_happening(findings),
    )
    if alert.fired is not None:  # its labels have been sent
        return alert
    limits = policy.limits(alert.name, lead, finding.event_reason)
    labels = policy.labels(lead) if policy.reads_labels else {}
    is_critical = any(each.critical for each in findings)
    return replace(
        alert,
        severity=limits.severity or severity.by_impact(alert, row, is_critical, cluster, policy),
        severity_is_set=limits.severity is not None,
        shadow=limits.shadow,
        copied={label_name(name): labels[name] for name in cluster.settings.copy_labels if labels.get(name)},
    )


def _rank_as_example(alert: AlertState, case: Case) -> tuple[bool, bool, float]:
    """The oldest case speaks for the rest. Once things have got worse, it is the oldest of those that made them so."""
    since = case.finding.since or 0.0
    is_old_news = alert.worsened is not None and since < alert.worsened
    return not case.ready_to_fire, is_old_news, since


def _since(alert: AlertState, findings: Iterable[Finding]) -> float | None:
    """Once it has fired it keeps its start, though the first pods to fail may be replaced."""
    if alert.fired is not None and alert.since is not None:
        return alert.since
    return min((each.since for each in findings if each.since is not None), default=None)


def _images(cluster: Cluster, subject: Key) -> tuple[Key, ...]:
    state = cluster.state(subject, Object)
    return tuple(dict.fromkeys(IMAGE.targets(state))) if isinstance(state, IMAGE.sources) else ()


def _last_happening(findings: list[Finding]) -> float | None:
    times = [each.happened for each in findings if each.happened is not None]
    return max(times) if len(times) == len(findings) else None


def _common_suspects(findings: list[Finding]) -> tuple[Suspect, ...]:
    """What at least half the cases suspect."""
    votes = Counter(suspect for each in findings for suspect in dict.fromkeys(each.suspects))
    return tuple(suspect for suspect, count in votes.items() if 2 * count >= len(findings))[:MOST_OBJECTS]


def _who(subject: Key, lead: Key, count: int) -> str:
    if lead == subject:
        return title(subject)
    example = subject_of(lead)
    noun = example.kind.lower() if example.kind in ("Pod", "Job") else "such object"
    others = f" (one of {words.counted(count, noun)})" if count > 1 else ""
    return f"{title(subject)}: {example.kind} {example.name}{others}"


def describe_command(key: Key) -> str:
    subject = subject_of(key)
    if kind_of(key) == "Cluster":
        return words.kubectl("get", "events", "-A", "--sort-by=.lastTimestamp")
    if kind_of(key) == "Namespace":
        return words.kubectl("get", "events", "-n", subject.name, "--sort-by=.lastTimestamp")
    program = "oc" if kind_of(key) in OPENSHIFT_KINDS else "kubectl"
    target = f"{kind_of(key).lower()}/{subject.name}"
    return words.kubectl("describe", target, namespace=subject.namespace, program=program)
