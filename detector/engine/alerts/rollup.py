"""Sums up the cases of many objects as one alert on their owner."""

from detector.config.rules import Severity
from detector.config.settings import label_name
from detector.engine import words
from detector.engine.alerts.life_cycle import AlertState, common_suspects
from detector.engine.cluster.model import Cluster
from detector.engine.evaluation.cases import Case
from detector.engine.evaluation.findings import NOT_YET, AlertType
from detector.engine.evaluation.policy import Policy
from detector.engine.keys import kind_of, subject_of, title
from detector.engine.troubles import Trouble
from detector.observations.facts import Job, Workload

MOST_OBJECTS = 20
_NEVER_VITAL = (Trouble.OTHER, Trouble.DRAIN_STUCK)  # they do not show that their subject has stopped working


def roll_up(record: AlertState, row: AlertType, cases: dict[str, Case], cluster: Cluster, policy: Policy) -> None:
    """`cases` is by object, in order."""
    lead = min(cases, key=lambda key: (not cases[key].ready_to_fire, cases[key].finding.since or 0.0))
    finding = cases[lead].finding
    ages = [case.finding.since for case in cases.values() if case.finding.since is not None]
    objects = list(dict.fromkeys([lead, *cases, *(key for case in cases.values() for key in case.finding.objects)]))
    pods = [key for key in objects if key.startswith("Pod/")]
    nodes = {cluster.node_of(view) for view in map(cluster.objects.get, pods) if view} - {""}

    if record.fired is None or record.since is None:
        record.since = min(ages, default=None)
    record.summary = _summary(record.subject, lead, len(cases), finding.summary)
    record.detail = words.brief(finding.detail, 1000)
    record.next_step = finding.next_step or _describe(lead)
    record.objects, record.affected = tuple(objects[:MOST_OBJECTS]), max(1, len(objects) - _counts_itself(cases, lead))
    record.pods, record.nodes = len(pods), tuple(sorted(nodes)[:MOST_OBJECTS])
    record.suspects = common_suspects([case.finding.suspects for case in cases.values()])
    record.ready_to_fire = cases[lead].ready_to_fire
    record.serious = any(case.finding.not_before != NOT_YET for case in cases.values())
    if record.fired is None:
        limits, labels = (
            policy.limits(record.name, lead, finding.event_reason),
            policy.labels(lead) if policy.reads_labels else {},
        )
        critical = any(case.finding.critical for case in cases.values())
        record.severity = limits.severity or _severity(row, critical, record.subject, cluster, policy)
        record.shadow = limits.shadow
        record.copied = {label_name(name): labels[name] for name in cluster.settings.copy_labels if labels.get(name)}


def _counts_itself(cases: dict[str, Case], lead: str) -> bool:
    """A finding that names other objects is about those."""
    return bool(cases[lead].finding.objects)


def _summary(subject: str, lead: str, count: int, text: str) -> str:
    if lead == subject:
        return f"{title(subject)} {text}"
    kind = kind_of(lead)
    others = f" (one of {count} {kind.lower()}s)" if count > 1 else ""
    return f"{title(subject)}: {kind} {subject_of(lead).name}{others} {text}"


def _describe(key: str) -> str:
    subject = subject_of(key)
    if subject.kind in ("Cluster", "Namespace"):
        scope = ("-n", subject.name) if subject.kind == "Namespace" else ("-A",)
        return words.kubectl("get", "events", *scope, "--sort-by=.lastTimestamp")
    program = "oc" if subject.kind in ("ClusterOperator", "ClusterVersion", "MachineConfigPool") else "kubectl"
    return words.kubectl(
        "describe", f"{subject.kind.lower()}/{subject.name}", namespace=subject.namespace, program=program
    )


def _severity(row: AlertType, critical: bool, subject: str, cluster: Cluster, policy: Policy) -> Severity:
    """Severity follows impact."""
    if critical:
        return "critical"
    view = cluster.objects.get(subject)
    if view is None or row.trouble in _NEVER_VITAL:
        return row.severity
    if subject.startswith("Node/"):
        vital = cluster.is_control_plane(subject_of(subject).name)
    elif cluster.is_static(subject, view):
        vital = policy.is_vital(subject) or cluster.is_control_plane(cluster.node_of(view))
    else:
        state = view.state
        down = isinstance(state, Workload) and not isinstance(state, Job) and state.ready == 0 and bool(state.desired)
        vital = down and policy.is_vital(subject)
    return "critical" if vital else row.severity
