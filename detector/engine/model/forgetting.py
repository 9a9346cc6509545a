"""Forgets what no rule can need any more, so that memory follows the size of the cluster and not its age."""

import math

from detector.config.values import HOUR, MINUTE
from detector.engine.base.keys import Key
from detector.engine.model.cluster import Cluster
from detector.engine.model.object_state import ObjectState
from detector.engine.model.signal_names import PROGRESS
from detector.observations.facts import Pod

TOMBSTONE = 2 * MINUTE  # for the events that trail a deletion
_LONG_TOMBSTONE = 35 * MINUTE  # nodes explain their pods' trouble, and static pods come back
_LATEST_EVENT = 4 * HOUR  # past any event's time to live, within which a new list brings it again


def tidy(cluster: Cluster, key: Key, known: ObjectState, is_troubled: bool, retention: float) -> float:
    """Returns when there will be more to forget. Signals are kept for `retention`."""
    if known.gone is not None:
        return _bury(cluster, key, known, known.gone)
    if is_troubled:
        return math.inf
    if known.signals:
        is_running = isinstance(known.state, Pod) and known.state.ready
        kept = {name: signal for name, signal in known.signals.items() if signal.last + retention > cluster.now}
        if is_running:
            kept = {name: signal for name, signal in kept.items() if name not in PROGRESS}
        if len(kept) < len(known.signals):
            known.signals = kept or None
            cluster.objects.touch(key)
        if kept:
            return max(signal.last for signal in kept.values()) + retention
    if known.state is None and key != cluster.key:
        cluster.objects.drop(key)
    return math.inf


def _bury(cluster: Cluster, key: Key, known: ObjectState, gone: float) -> float:
    lingers = key.startswith("Node/") or cluster.is_static(key, known)
    due = gone + (_LONG_TOMBSTONE if lingers else TOMBSTONE)
    if cluster.now < due:
        return due
    cluster.objects.drop(key)
    cluster.deleted.put(key, gone)
    return math.inf


def expire_deletions(cluster: Cluster) -> None:
    """Forgets the names of deleted objects, once no late event can be taken for a sign of life."""
    for key, gone in list(cluster.deleted.rows.items()):
        if gone + _LATEST_EVENT < cluster.now and key not in cluster.objects.rows:
            cluster.deleted.drop(key)
