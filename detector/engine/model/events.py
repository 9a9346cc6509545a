"""Folds events into the signals of the objects that they are about."""

import re
from collections.abc import Callable

from detector.config.values import DAY, MINUTE
from detector.engine.base.keys import key_of, kind_of
from detector.engine.model import event_reasons, planned_maintenance, pod_losses
from detector.engine.model.cluster import Cluster
from detector.engine.model.custom_matching import EventMatcher
from detector.engine.model.object_state import ObjectState
from detector.engine.model.signal_names import PROGRESS, SignalName
from detector.engine.model.totals import Occurrences
from detector.engine.model.transitions.pods import note_descheduling, note_reported_eviction
from detector.engine.model.transitions.update import Update
from detector.observations.facts import Event, Pod, Reference, Workload
from detector.observations.kinds import BY_NAME, qualified

# How long an event's silence must last to mean that it has stopped.
_MISSED_REPEATS = 2.2  # a back-off doubles the gap between two, and has some jitter
_SHORTEST_LAPSE = 5.5 * MINUTE  # a kubelet that starts to throttle is silent for five
_LONGEST_LAPSE = 36 * MINUTE  # a series is written every half hour

# Beside each real error of a volume, the kubelet reports that it has given up waiting for it.
_MOUNT_TIMED_OUT = re.compile(
    r"^Unable to (?:attach or )?mount volumes.*(?:timed out|timeout expired|deadline exceeded)"
)

_OUT_OF_ORDER = MINUTE  # events and pods come by different watches, so an event may be seen before its pod
_OLDEST = DAY  # past the retention: a paste may show the start of trouble that has lasted this long
# Any client may write events, so what one object can be made to hold is bounded.
_MOST_WARNING_REASONS, _LONGEST_REASON = 16, 128
_NODE_NAMED = re.compile(r"(?:^Successfully assigned \S+ to|on node) (\S+)$")


def key_about(reference: Reference, namespace: str = "") -> str:
    """Returns the key of the object that an event is about.

    `namespace` is the event's own, for a reference to a pod that has none.
    """
    return kind_and_key_about(reference, namespace)[1]


def kind_and_key_about(reference: Reference, namespace: str) -> tuple[str, str]:
    """Returns `key_about`, after the kind that it begins with."""
    if reference.kind == "Pod" and not reference.group:  # as most events are
        return "Pod", f"Pod/{reference.namespace or namespace}/{reference.name}"
    kind = qualified(reference.kind, reference.group).replace("/", "_") or "Object"
    if kind in BY_NAME and not BY_NAME[kind].namespaced:
        return kind, key_of(kind, "", reference.name)
    return kind, key_of(kind, reference.namespace or (namespace if kind == "Pod" else ""), reference.name)


class EventFolder:
    """Folds events into what is known of their objects.

    `changed` is told the key of each object that the rules should look at again.
    """

    def __init__(self, cluster: Cluster, changed: Callable[[str], None], retention: float) -> None:
        self._cluster, self._changed, self._retention = cluster, changed, retention
        self.matcher = EventMatcher(cluster.settings.custom_rules)
        self._has_custom_rules = bool(cluster.settings.custom_rules)

    def fold(self, event: Event, kind: str, key: str, occurrences: Occurrences) -> bool:
        """Notes an event on the object that it is about. Returns False for a Warning that no rule owns."""
        if kind == "Pod" and not self._has_custom_rules and self._tells_nothing_new(event, key):
            return True
        custom_rules = self.matcher.rules_matching(event, self._cluster.now) if self._has_custom_rules else ()
        for rule in custom_rules:
            self._note(key, SignalName.CUSTOM.of(rule), event, occurrences)

        if kind == "Pod":
            pod_losses.note_event(self._cluster, event, key, occurrences.last, self._changed)
        signal = event_reasons.meaning(event, kind)
        if signal is not None:
            if self._is_worth_keeping(signal, key, occurrences.last):
                self._fold_known(signal, event, key, occurrences)
            if not event_reasons.needs_state(kind, event.reason):
                return True
        elif event.reason == "OperatorStatusChanged":
            self._fold_operator_report(event, occurrences)
            return bool(custom_rules)

        if custom_rules:
            return True
        if event.warning:
            self._fold_warning(event, key, occurrences)
        return signal is not None and self._cluster.is_listed(key)

    def _tells_nothing_new(self, event: Event, key: str) -> bool:
        """Returns whether the event is a step in the start of a pod that is watched, and that has had no trouble.

        These are most of a cluster's events.
        """
        if event.reason not in event_reasons.STEPS_THAT_STATE_SHOWS or event.warning:
            return False
        known = self._cluster.objects.get(key)
        return known is not None and known.signals is None and type(known.state) is Pod and not known.state.partial

    def _fold_known(self, signal: SignalName, event: Event, key: str, occurrences: Occurrences) -> None:
        target = self._target(key, event, occurrences)
        if target is None:
            return
        text = event_reasons.text_of(event)
        if signal in (SignalName.SCHEDULED, SignalName.PREEMPTED) and _has_unknown_node(target):
            if named := _NODE_NAMED.search(text):
                target.host = named[1]

        if signal == SignalName.EVICTED:
            note_reported_eviction(Update(self._cluster, key, target, self._changed), occurrences.last, text)
        elif signal == SignalName.DESCHEDULED:
            note_descheduling(Update(self._cluster, key, target, self._changed), occurrences.last, text)
        elif not _state_has_shown(signal, target, occurrences):
            _add(target, event_reasons.stored_name(signal, event), event, occurrences)
            if event.count > 1:
                _add_repeats(target, signal, event, occurrences)
        self._changed(key)

    def _is_worth_keeping(self, signal: SignalName, key: str, time: float) -> bool:
        if signal in PROGRESS:
            return self._needs_progress(signal, key, time)
        if signal == SignalName.STOPPED:
            return not self._is_being_deleted(key)
        return signal != SignalName.NOT_KEPT

    def _is_being_deleted(self, key: str) -> bool:
        known = self._cluster.objects.get(key)
        return known is not None and known.state is not None and known.state.deleting is not None

    def _needs_progress(self, signal: SignalName, key: str, time: float) -> bool:
        """Returns whether a sign of ordinary progress is worth keeping for this object.

        The commonest events of all say nothing that an object's state does not, while all is well.
        """
        known = self._cluster.objects.get(key)
        if known is None:
            if signal == SignalName.PULLING and time >= self._cluster.now - _OUT_OF_ORDER:
                return True  # it is written once, and no state tells of a pull
            return not self._cluster.is_listed(key)
        state = known.state
        if not isinstance(state, Pod):
            return not isinstance(state, Workload) or known.signal(SignalName.CREATE_FAILED) is not None
        if state.partial:
            return True
        if state.phase != "Pending":
            return False
        return known.signals is not None or signal == SignalName.PULLING

    def _fold_warning(self, event: Event, key: str, occurrences: Occurrences) -> None:
        target = self._target(key, event, occurrences)
        if target is None:
            return
        name = SignalName.WARNING.of(event.reason[:_LONGEST_REASON])
        if target.signal(name) or len(target.signals_of(SignalName.WARNING)) < _MOST_WARNING_REASONS:
            _add(target, name, event, occurrences)
        self._changed(key)

    def _note(self, key: str, name: str, event: Event, occurrences: Occurrences) -> None:
        if target := self._target(key, event, occurrences):
            _add(target, name, event, occurrences)
            self._changed(key)

    def _target(self, key: str, event: Event, occurrences: Occurrences) -> ObjectState | None:
        """Returns the object to note the event on.

        None if the event is too old, or about an earlier object of this name.
        """
        if occurrences.last < self._cluster.now - self._retention - _OLDEST:
            return None
        target = self._cluster.edit(key)
        # The kubelet gives its node's name, or nothing, for a UID.
        uid = "" if kind_of(key) == "Node" else event.about.uid
        if uid and _is_about_an_earlier_object(target, uid, occurrences.last):
            return None
        if uid and target.state is None:
            if target.uid not in ("", uid):
                target.signals = None
            target.uid = uid
        if event.host and _has_unknown_node(target):
            target.host = event.host
        return target

    def _fold_operator_report(self, event: Event, occurrences: Occurrences) -> None:
        report = event_reasons.operator_report(event)
        if report is None:
            return
        name, flips = report
        key, text, last = key_of("ClusterOperator", "", name), event_reasons.text_of(event), occurrences.last
        operator = self._cluster.edit(key)
        operator.note(SignalName.REPORTED, last)
        is_expected = planned_maintenance.control_plane_is_rebooting(self._cluster)
        for flip in flips:
            bad_status = "False" if flip.condition == "Available" else "True"
            outcome = SignalName.REPORTED_BAD if flip.after == bad_status else SignalName.REPORTED_GOOD
            operator.note(outcome.of(flip.condition), last, text)
            if not is_expected and "Unknown" not in (flip.before, flip.after):
                flipped = SignalName.REPORTED_FLIP.of(flip.condition)
                operator.note(flipped, last, text, "", occurrences.first, occurrences.number)
        self._changed(key)


def _add(target: ObjectState, name: str, event: Event, occurrences: Occurrences) -> None:
    related = key_about(event.related) if event.related else ""
    text = event_reasons.text_of(event)
    if name == SignalName.MOUNT_FAILED and _MOUNT_TIMED_OUT.search(text) and target.signal(name):
        text = ""  # the earlier message says why
    signal = target.note(name, occurrences.last, text, related, occurrences.first, occurrences.number)
    if occurrences.last >= signal.last:
        signal.reason = event.reason[:_LONGEST_REASON]
    if occurrences.previous is not None:
        gap = occurrences.last - occurrences.previous
        signal.lapse = min(max(_SHORTEST_LAPSE, _MISSED_REPEATS * gap), _LONGEST_LAPSE)


def _add_repeats(target: ObjectState, signal: SignalName, event: Event, occurrences: Occurrences) -> None:
    """Notes the repeats of one Event as a signal of their own, since they prove more than several Events do."""
    if signal == SignalName.STOPPED:  # they are of one pod, though its name may have been used before
        name = SignalName.STOPPED_AGAIN.of(event_reasons.container_of(event))
    elif signal == SignalName.WENT_NOT_READY:  # each is a loss of its own, though two writers may report one
        name = SignalName.WENT_NOT_READY_AGAIN.of("kubelet" if event.source == "kubelet" else "")
    else:
        return
    is_first_repeat = event.count - occurrences.number == 1
    times = occurrences.number + 1 if is_first_repeat else occurrences.number
    target.note(
        name, occurrences.last, event_reasons.text_of(event), "", occurrences.first, times
    ).reason = event.reason


def _has_unknown_node(target: ObjectState) -> bool:
    return target.state is None or (isinstance(target.state, Pod) and target.state.node is None)


def _state_has_shown(signal: SignalName, target: ObjectState, occurrences: Occurrences) -> bool:
    """Returns whether the node's state has already told what this event does.

    A node that is being watched shows each change of its readiness, which must not count twice.
    """
    if signal not in (SignalName.WENT_READY, SignalName.WENT_NOT_READY):
        return False
    return target.state is not None and occurrences.last > target.first_seen


def _is_about_an_earlier_object(target: ObjectState, uid: str, time: float) -> bool:
    state = target.state
    if state is None:  # the object is known from events alone, so the latest of them says which one it is
        is_another = target.uid not in ("", uid)
        return is_another and any(time < signal.last for signal in (target.signals or {}).values())
    if isinstance(state, Pod) and uid == state.manifest_hash:
        return False
    return state.uid not in ("", uid)
