"""Folds events into objects."""

import re
from collections.abc import Callable

from detector.config.rules import EventMatch
from detector.config.values import HOUR, MINUTE
from detector.engine.cluster import planned_maintenance
from detector.engine.cluster.event_reasons import OWNED, PROGRESS, meaning, operator_report, text_of
from detector.engine.cluster.model import Cluster
from detector.engine.cluster.object_state import ObjectState
from detector.engine.cluster.transitions import note_eviction
from detector.engine.keys import key_of
from detector.observations.facts import CLUSTER_SCOPED, Event, Pod, Reference, Workload

_SHORTEST_LAPSE = 5.5 * MINUTE  # a kubelet that starts to throttle is silent for five
_LONGEST_LAPSE = 36 * MINUTE  # a series is written every half hour
_WARNING_REASONS = 16  # for each object
_NODE_NAMED = re.compile(r"(?:^Successfully assigned \S+ to|on node) (\S+)$")

Occurrences = tuple[int, float, float, float | None]  # as `Totals.add` gives them


def key_about(reference: Reference, namespace: str = "") -> str:
    kind = reference.kind.replace("/", "_") or "Object"
    if kind in CLUSTER_SCOPED:
        return f"{kind}//{reference.name}"
    return f"{kind}/{reference.namespace or (namespace if kind == 'Pod' else '')}/{reference.name}"


class EventFolder:
    """`changed` is told the key of each view that the rules should look at again."""

    def __init__(self, cluster: Cluster, changed: Callable[[str], None], retention: float) -> None:
        self._cluster, self._changed, self._retention = cluster, changed, retention
        self._custom = cluster.settings.custom_rules

    def fold(self, event: Event, key: str, occurrences: Occurrences) -> bool:
        """Returns whether a rule owns events of this sort."""
        name = meaning(event)
        owned = name is not None
        for rule in self._custom:
            if _matches(rule.match, event):
                owned = True
                self._note(key, f"custom:{rule.name}", event, occurrences)
        if name in PROGRESS:
            if self._needs_progress(key, name):
                self._note(key, name, event, occurrences)
        elif name is not None:
            if name != OWNED and not (name.startswith("stopped:") and self._is_being_deleted(key)):
                self._note(key, name, event, occurrences)
        elif event.reason == "OperatorStatusChanged":
            self._fold_operator_report(event, occurrences)
        elif event.warning and not owned:
            self._note(key, f"warning:{event.reason[:128]}", event, occurrences)
        return owned

    def _is_being_deleted(self, key: str) -> bool:
        view = self._cluster.objects.get(key)
        return view is not None and view.state is not None and view.state.deleting is not None

    def _needs_progress(self, key: str, name: str) -> bool:
        """The commonest events of all say nothing that an object's state does not, while all is well."""
        view = self._cluster.objects.get(key)
        if view is None:
            return not self._cluster.is_listed(key)
        state = view.state
        if isinstance(state, Pod):
            return state.partial or (state.phase == "Pending" and (name == "pulling" or view.signals is not None))
        return not isinstance(state, Workload) or view.signal("create-failed") is not None

    def _note(self, key: str, name: str, event: Event, occurrences: Occurrences) -> None:
        cluster = self._cluster
        count, first, last, previous = occurrences
        if last < cluster.now - self._retention - 24 * HOUR:
            return
        view = cluster.edit(key)
        self._changed(key)
        if not _is_current(view, event, last):
            return
        text = text_of(event)
        if view.state is None or (isinstance(view.state, Pod) and view.state.node is None):
            named = _NODE_NAMED.search(text) if name in ("scheduled", "preempted") else None
            view.host = named[1] if named else event.host or view.host
        if name == "evicted":
            note_eviction(cluster, key, view, last, text, self._changed)
        elif name.startswith("went-") and view.state is not None and last > view.first_seen:
            return  # the node's own state has shown it
        elif (
            name.startswith("warning:")
            and not view.signal(name)
            and len(view.signals_of("warning")) >= _WARNING_REASONS
        ):
            return
        else:
            related = key_about(event.related) if event.related else ""
            signal = view.note(name, last, text, related, first, count)
            if previous is not None:
                signal.lapse = min(max(_SHORTEST_LAPSE, 2.2 * (last - previous)), _LONGEST_LAPSE)
            if name.startswith("stopped:") and event.count > 1:
                # Only repeats of one Event are sure to be of one pod: its name may have been used again.
                again = count + (event.count - count == 1)
                view.note(f"stopped-again:{name.partition(':')[2]}", last, text, "", first, again)

    def _fold_operator_report(self, event: Event, occurrences: Occurrences) -> None:
        cluster, report = self._cluster, operator_report(event)
        if report is None:
            return
        count, first, last, _ = occurrences
        key = key_of("ClusterOperator", "", report[0])
        view = cluster.edit(key)
        view.note("reported", last)
        explained = planned_maintenance.control_plane_is_rebooting(cluster)
        for condition, before, after in report[1]:
            is_bad = after == ("False" if condition == "Available" else "True")
            view.note(f"reported-{'bad' if is_bad else 'good'}:{condition}", last, text_of(event))
            if not explained and "Unknown" not in (before, after):
                view.note(f"reported-flip:{condition}", last, text_of(event), "", first, count)
        self._changed(key)


def _is_current(view: ObjectState, event: Event, last: float) -> bool:
    """Whether the event is about the object that has this name now, and not an earlier one."""
    uid, state = event.about.uid, view.state
    if not uid or event.about.kind == "Node":
        return True
    if state is not None:
        return not state.uid or uid == state.uid or (isinstance(state, Pod) and uid == state.manifest_hash)
    if view.uid and uid != view.uid and view.signals:
        if last < max(signal.last for signal in view.signals.values()):
            return False
        view.signals = None
    view.uid = uid
    return True


def _matches(match: EventMatch, event: Event) -> bool:
    return bool(
        (match.type is None or event.warning == (match.type == "Warning"))
        and (match.reason is None or re.fullmatch(match.reason, event.reason))
        and (match.kind is None or re.fullmatch(match.kind, event.about.kind))
        and (match.message is None or re.search(match.message, event.message))
    )
