"""Who is affected."""

from collections.abc import Iterable, Sequence

from detector.engine.alerts.life_cycle import AlertState, Impact
from detector.engine.base import words
from detector.engine.base.keys import Key, kind_of, name_of, subject_of, title
from detector.engine.incidents.worsening import How, Worsening
from detector.engine.model.cluster import Cluster
from detector.engine.paging.severity import replicated

_WORKLOADS = frozenset({"Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job", "CronJob"})
_ALL_NAMED = 4  # "and 1 more" takes as much room as the name
_ON_NO_NODE = frozenset({"Namespace", "Cluster"})
_NOUNS = {"ClusterOperator": "operator", "Node": "node", "Pod": "pod"}


def at_worst(known: Impact | None, alerts: Sequence[AlertState], cluster: Cluster) -> Impact:
    """The impact now, unless it has been worse."""
    current = _impact(alerts, cluster)
    return known if known is not None and known.weight > current.weight else current


def worsened(worsening: Worsening | None) -> str:
    """The sentence that says why an incident has a new id. Empty if it has its first."""
    if worsening is None:
        return ""
    figures = f"from {worsening.failing_before} to {worsening.failing}"
    if worsening.how is How.DOWN:
        what = f"{title(worsening.subject)} went down altogether"
    elif worsening.how is How.MORE_SEVERE:
        what = f"the trouble of {title(worsening.subject)} became more severe"
    elif worsening.subject:
        what = f"the failures of {title(worsening.subject)} went {figures}"
    else:
        what = f"the failing pods and other objects went {figures}"
    return f"This is worse than incident {worsening.earlier_id}, which it continues: {what}."


def _impact(alerts: Sequence[AlertState], cluster: Cluster) -> Impact:
    subjects = sorted({alert.subject for alert in alerts})
    lost, wanted = _replicas(cluster, subjects)
    text = f"It affects {_named(subjects)}"
    named_already = {name_of(key) for key in subjects if kind_of(key) == "Namespace"}
    if namespaces := sorted({subject_of(key).namespace for key in subjects} - named_already - {""}):
        text += f", in {_several('namespace', namespaces)}"
    nodes = sorted({node for alert in alerts for node in alert.nodes})
    kinds = set(map(kind_of, subjects))
    if nodes and "Node" not in kinds and not kinds <= _ON_NO_NODE:
        text += f", on {_several('node', nodes)}"
    text += "."
    if lost:
        verb = "was" if lost == 1 else "were"
        text += f" At its worst, {lost} of {words.counted(wanted, 'replica')} {verb} not ready."
    return Impact((lost, len(subjects)), text)


def _replicas(cluster: Cluster, subjects: Iterable[Key]) -> tuple[int, int]:
    """How many are not ready, and how many are wanted."""
    workloads = [replicas for key in subjects if (replicas := replicated(cluster, key))]
    return sum(max(0, each.desired - each.ready) for each in workloads), sum(each.desired for each in workloads)


def _named(subjects: Sequence[Key]) -> str:
    if len(subjects) == 1:
        return f"{subject_of(subjects[0]).kind} {name_of(subjects[0])}"
    by_noun: dict[str, list[str]] = {}
    for key in subjects:
        kind = subject_of(key).kind
        noun = "workload" if kind in _WORKLOADS else _NOUNS.get(kind, kind)
        by_noun.setdefault(noun, []).append(name_of(key))
    parts = [_several(noun, names) for noun, names in by_noun.items()]
    return " and ".join(filter(None, (", ".join(parts[:-1]), parts[-1])))


def _several(noun: str, names: Sequence[str]) -> str:
    if len(names) == 1:
        return f"{noun} {names[0]}"
    plural = f"{noun}es" if noun.endswith("s") else f"{noun}s"
    shown = len(names) if len(names) <= _ALL_NAMED else _ALL_NAMED - 1
    return f"{len(names)} {plural} ({words.listed(names, shown)})"
