"""Words whom an alert or an incident affects."""

from collections.abc import Sequence

from detector.engine.base import words
from detector.engine.base.keys import Key, kind_of, name_of, subject_of, title
from detector.engine.incidents.open_incident import Growth, Worsening
from detector.engine.paging.impact import Impact

_WORKLOADS = frozenset({"Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job", "CronJob"})
_ALL_NAMED = 4  # "and 1 more" takes as much room as the name
_ON_NO_NODE = frozenset({"Namespace", "Cluster"})
_NOUNS = {"ClusterOperator": "operator", "Node": "node", "Pod": "pod"}


def in_words(impact: Impact | None, worsening: Worsening | None) -> str:
    sentences = [_worsened(worsening)] if worsening else []
    if impact is not None:
        sentences.append(impact.stored_words or _affected(impact))
    return " ".join(sentences)


def _worsened(worsening: Worsening) -> str:
    """Returns the sentence that says why an incident has a new id."""
    figures = f"from {worsening.failing_before} to {worsening.failing}"
    if worsening.growth is Growth.DOWN:
        what = f"{title(worsening.subject)} went down altogether"
    elif worsening.growth is Growth.MORE_SEVERE:
        what = f"the trouble of {title(worsening.subject)} became more severe"
    elif worsening.growth is Growth.MOSTLY_DOWN:
        what = f"{title(worsening.subject)} lost most of its pods"
    elif worsening.subject:
        what = f"the failures of {title(worsening.subject)} went {figures}"
    else:
        what = f"the failing pods and other objects went {figures}"
    return f"This is worse than incident {worsening.earlier_id}, which it continues: {what}."


def _affected(impact: Impact) -> str:
    subjects = impact.subjects
    text = f"It affects {_named(subjects)}"
    named_already = {name_of(key) for key in subjects if kind_of(key) == "Namespace"}
    if namespaces := sorted({subject_of(key).namespace for key in subjects} - named_already - {""}):
        text += f", in {_several('namespace', namespaces)}"
    kinds = set(map(kind_of, subjects))
    if impact.nodes and "Node" not in kinds and not kinds <= _ON_NO_NODE:
        text += f", on {_several('node', impact.nodes)}"
    text += "."
    if impact.lost:
        verb = "was" if impact.lost == 1 else "were"
        text += f" At its worst, {impact.lost} of {words.counted(impact.wanted, 'replica')} {verb} not ready."
    return text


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
