"""Reads changes from one engine, in its thread. Only those of one page are put into words."""

import math
from collections import Counter
from collections.abc import Iterator, Set

from msgspec.structs import replace

from detector.config.values import DAY
from detector.engine.base import words
from detector.engine.base.keys import Key, kind_of, namespace_key, subject_key, subject_of, title
from detector.engine.engine import Engine
from detector.engine.explanation import lookup
from detector.engine.explanation.model import Question
from detector.engine.model import change_log
from detector.engine.model.change_log import ChangeRow, ChangeType
from detector.engine.model.cluster import Cluster
from detector.engine.model.past_changes import rows_of
from detector.engine.output import Change
from detector.engine.text.changes import as_change
from detector.observations import kinds
from detector.query import cases
from detector.query.answers import ChangeRecord
from detector.query.cursors import Position
from detector.query.filters import ChangeFilter
from detector.query.parts import Share
from detector.reports.report import IncidentCase

_WORKLOADS = ("Deployment", "StatefulSet", "DaemonSet")  # their revisions show rollouts that the log may lack


def find(
    engine: Engine, wanted: ChangeFilter, since: float | None, until: float | None, share: Share
) -> list[tuple[Position, ChangeRow]]:
    """Returns the rows that match, in no order, and notes in `share` what there is to say of them."""
    cluster, question = engine.model, wanted.question()
    if question is not None:
        keys = _keys_named(cluster, question)
    elif wanted.namespace:
        keys = _keys_in(cluster, wanted.namespace)
    else:
        keys = _keys_changed(cluster, since)
    found = [each for key in keys for each in _placed(cluster, key)]
    if question is None and wanted.namespace:
        found += _suspects_elsewhere(engine, wanted.namespace, since, keys)
    earliest, latest = since or -math.inf, until or math.inf
    found = [(position, row) for position, row in found if earliest <= row.time <= latest]
    share.total = len(found)
    share.gaps += _gaps(cluster, keys, since, is_of_one_object=question is not None)
    if question is not None and not found:
        _note_what_is_known(cluster, question, keys, share)
    return found


def _placed(cluster: Cluster, key: Key) -> Iterator[tuple[Position, ChangeRow]]:
    """Yields each of the object's rows with its place: the latest first, and those of one write in their order."""
    of_write: Counter[float] = Counter()
    for row in rows_of(cluster, key):
        of_write[row.time] += 1
        yield ((-row.time,), cluster.name, f"{key} {of_write[row.time]:03}"), row


def _keys_named(cluster: Cluster, question: Question) -> set[Key]:
    presumed = lookup.presumed_key(question)
    keys = {presumed, *cluster.change_log.keys_named(question.name)}
    if kind_of(presumed) in _WORKLOADS and not question.namespace:
        kind = kind_of(presumed)
        in_any = (f"{kind}/{namespace}/{question.name}" for namespace in cluster.graph.namespaces.of(kind))
        keys.update(key for key in in_any if key in cluster.objects.rows)
    if kind_of(presumed) == "Namespace":
        return {presumed}
    return {key for key in keys if lookup.is_named(subject_of(key), question)}


def _keys_in(cluster: Cluster, namespace: str) -> set[Key]:
    workloads = (key for kind in _WORKLOADS for key in cluster.graph.keys(kind, namespace))
    return {namespace_key(namespace), *cluster.change_log.keys_in(namespace), *workloads}


def _keys_changed(cluster: Cluster, since: float | None) -> set[Key]:
    """Returns every object that may have changed since then. Only a node's events show that it was rebooted."""
    log, keys = cluster.change_log, set(cluster.graph.keys("Node"))
    if since is None:
        keys.update(log.keys())
    else:
        keys.update(row.key for type in ChangeType for row in log.of_type(type, since))
    transitions = None if since is None else cluster.timeline.added_since(since)
    if transitions is None:
        return keys.union(*(cluster.graph.keys(kind) for kind in _WORKLOADS))
    return keys.union(subject_key(transition.subject) for transition in transitions)


def _suspects_elsewhere(
    engine: Engine, namespace: str, since: float | None, own: Set[Key]
) -> Iterator[tuple[Position, ChangeRow]]:
    """Yields the changes outside a namespace that are, or may be, the cause of an incident that touches it."""
    register = cases.register_of(engine)
    incidents = register.matching(namespace, since=since)
    writes = {write for each in incidents for write in register.entries[each].writes if write[0] not in own}
    reader = Records(engine)
    for key in {key for key, _ in writes}:
        for position, row in _placed(engine.model, key):
            if (key, row.time) in writes and reader.is_suspected_in(row, incidents):
                yield position, row


def _gaps(cluster: Cluster, keys: Set[Key], since: float | None, is_of_one_object: bool) -> Iterator[str]:
    log = cluster.change_log
    if log.expires and (since or 0) < cluster.now - change_log.KEPT_FOR:
        yield f"Changes are kept for {change_log.KEPT_FOR / DAY:.0f} days, so older ones may be missing."
    if busy := sorted(key for key in keys if log.may_have_dropped_rows_of(key)):
        most = len(log.of(busy[0]))
        yield f"Only {most} changes of each object are kept, so some of {words.listed(map(title, busy))} may be gone."
    if log.may_have_dropped_objects and not (is_of_one_object and any(map(log.of, keys))):
        yield "So many objects have changed that the changes of some may have been dropped."


def _note_what_is_known(cluster: Cluster, question: Question, keys: Set[Key], share: Share) -> None:
    share.knows_object = any(map(cluster.change_log.of, keys)) or bool(lookup.keys_named(cluster, question))
    if share.knows_object:
        return
    share.near_misses = lookup.near_misses(cluster, question)
    if kinds.by_word(question.kind) is None:
        seen = {kind_of(key) for key in (*cluster.objects.rows, *cluster.change_log.keys())}
        anywhere = replace(question, namespace="")
        share.knows_kind = any(lookup.is_named(subject_of(f"{kind}//{question.name}"), anywhere) for kind in seen)


class Records:
    """Words rows, each with the incidents that blame or suspect it. Each incident is read once."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._register = engine, cases.register_of(engine)
        self._cases: dict[str, IncidentCase] = {}

    def of(self, row: ChangeRow) -> ChangeRecord:
        keys = sorted(self._register.suspecting(row.key, row.time), key=lambda key: (self._register.ranks[key], key))
        suspecting = list(map(self._case, keys))
        blaming = [case for case in suspecting if _blames(case, row)]
        doubting = [case for case in suspecting if _doubts(case, row)]
        listed = (change for case in (*blaming, *doubting) for change in case.incident.changes)
        undo = next((change.undo for change in listed if _is_of_write(change, row)), "")
        return ChangeRecord(
            replace(as_change(row), blamed=bool(blaming), undo=undo),
            self._engine.cluster,
            tuple(map(cases.brief, blaming)),
            tuple(map(cases.brief, doubting)),
            row.fields_left_out,
        )

    def is_suspected_in(self, row: ChangeRow, incidents: Set[str]) -> bool:
        suspecting = map(self._case, self._register.suspecting(row.key, row.time) & incidents)
        return any(_blames(case, row) or _doubts(case, row) for case in suspecting)

    def _case(self, key: str) -> IncidentCase:
        if key not in self._cases:
            self._cases[key] = cases.case_of(self._engine, key)
        return self._cases[key]


def _blames(case: IncidentCase, row: ChangeRow) -> bool:
    return any(change.blamed and _is_of_write(change, row) for change in case.incident.changes)


def _doubts(case: IncidentCase, row: ChangeRow) -> bool:
    """Returns whether the incident's cause is not clear, and the row's write is among the possible ones."""
    if case.incident.confident or _blames(case, row):
        return False
    return any(cause.change and _is_of_write(cause.change, row) for cause in case.incident.causes)


def _is_of_write(change: Change, row: ChangeRow) -> bool:
    return change.time == row.time and change.subject == subject_of(row.key)
