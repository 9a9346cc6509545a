"""Reads changes from one engine, in its thread. Only those of one page are put into words."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Set
from typing import NamedTuple

from msgspec.structs import replace

from detector.config.values import DAY
from detector.engine.base import words
from detector.engine.base.keys import Key, kind_of, namespace_key, subject_key, subject_of, title
from detector.engine.engine import Engine
from detector.engine.explanation import lookup
from detector.engine.explanation.model import Question
from detector.engine.model import change_log
from detector.engine.model.change_log import ChangeRow
from detector.engine.model.cluster import Cluster
from detector.engine.model.past_changes import rows_of
from detector.engine.output import Change
from detector.engine.text.changes import as_change
from detector.observations import kinds
from detector.query import cases
from detector.query.answers import ChangeRecord
from detector.query.cursors import Position, position_of
from detector.query.filters import ChangeFilter
from detector.query.parts import Share
from detector.reports.report import IncidentCase

_WORKLOADS = ("Deployment", "StatefulSet", "DaemonSet")  # their revisions show rollouts that the log may lack

_Found = list[tuple[Position, ChangeRow]]


class _Span(NamedTuple):
    earliest: float
    latest: float

    def has(self, row: ChangeRow) -> bool:
        return self.earliest <= row.time <= self.latest

    def count_of(self, rows: Iterable[ChangeRow]) -> int:
        return sum(map(self.has, rows))


def find(engine: Engine, wanted: ChangeFilter, since: float | None, until: float | None, share: Share) -> _Found:
    """Returns the rows that match, or at least those of the page, in no order. It fills in the rest of `share`."""
    cluster, question = engine.model, wanted.question()
    span = _Span(since or -math.inf, until or math.inf)
    if question is None and not wanted.namespace:
        share.gaps += _before_the_watch(engine, span, has_all_rollouts=not cluster.change_log.expires)
        share.gaps += _gaps(cluster, cluster.change_log.full, span, is_of_one_object=False)
        return _of_whole_cluster(engine, wanted, span, share)
    keys = _keys_in(cluster, wanted.namespace) if question is None else _keys_named(cluster, question)
    found = _rows(cluster, keys, span)
    if question is None:
        found += (each for each in _suspects_elsewhere(engine, wanted.namespace, since, keys) if span.has(each[1]))
    share.total = len(found)
    share.gaps += _before_the_watch(engine, span, has_all_rollouts=True)
    share.gaps += _gaps(cluster, keys, span, is_of_one_object=question is not None)
    if question is not None and not found:
        _note_what_is_known(cluster, question, keys, share)
    return found


def _of_whole_cluster(engine: Engine, wanted: ChangeFilter, span: _Span, share: Share) -> _Found:
    """Counts the log's rows without reading them, and adds those that only the objects themselves show."""
    cluster, log = engine.model, engine.model.change_log
    telling = {*cluster.graph.keys("Node"), *cases.register_of(engine).suspects_of_open_incidents()}
    telling.update(subject_key(each.subject) for each in cluster.timeline.added_since(span.earliest))
    if not log.expires:  # files: a look at every workload costs less than reading them did
        telling.update(*(cluster.graph.keys(kind) for kind in _WORKLOADS))
    unlogged = {key: rows for key in telling if len(rows := rows_of(cluster, key)) > len(log.of(key))}
    share.total = log.count_between(*span)
    share.total += sum(span.count_of(rows) - span.count_of(log.of(key)) for key, rows in unlogged.items())
    after = position_of(wanted.cursor)
    latest = min(span.latest, -after[0][0]) if after and after[0] else span.latest
    return _rows(cluster, {*unlogged, *log.keys_of_last(wanted.limit + 1, latest)}, span)


def _rows(cluster: Cluster, keys: Set[Key], span: _Span) -> _Found:
    return [(position, row) for key in keys for position, row in _placed(cluster, key) if span.has(row)]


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


def _before_the_watch(engine: Engine, span: _Span, has_all_rollouts: bool) -> Iterator[str]:
    """Says so if the span begins before the log does."""
    began = engine.pipeline.incidents.history.archive.reach.since
    expired = engine.now - change_log.KEPT_FOR if engine.model.change_log.expires else -math.inf
    if span.earliest >= max(began, expired):
        return
    if expired > began:
        yield f"Changes are kept for {change_log.KEPT_FOR / DAY:.0f} days, so older ones may be missing."
    else:
        yield f"Changes before {words.clock(began, engine.now)} may be missing: an object shows little of its past."
    if not has_all_rollouts:
        yield "With a namespace or an object, earlier rollouts are listed too, as far as ReplicaSets show them."


def _gaps(cluster: Cluster, keys: Set[Key], span: _Span, is_of_one_object: bool) -> Iterator[str]:
    log = cluster.change_log
    if busy := sorted(key for key in keys & log.full if log.of(key)[-1].time >= span.earliest):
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
