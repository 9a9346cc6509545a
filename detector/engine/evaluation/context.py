"""What a rule is given: one object at one moment, and a way to read the rest of the cluster."""

import math
from collections.abc import Callable, Iterable
from typing import Concatenate, ParamSpec, TypeVar

from msgspec.structs import replace

from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Finding
from detector.engine.base.keys import Key, subject_of
from detector.engine.evaluation.policy import Limits, Policy
from detector.engine.evaluation.reads import note_inherited_settings, settings_of
from detector.engine.model import maintenance_harm, planned_maintenance
from detector.engine.model.cluster import Cluster
from detector.engine.model.object_state import ObjectState, Signal
from detector.engine.output import Subject
from detector.observations.facts import Pod

P = ParamSpec("P")
R = TypeVar("R")

_FIRST_LOOK = 2.0  # seconds; the rules have first run on an object by then
_ASK_AGAIN = 30.0  # for a change that none of the sets shows; as old as a large alert's figures may be


class RuleContext:
    """Whatever a rule reads through `cluster` is noted, and the rule is run again when that changes."""

    alertname: str
    failure_mode: FailureMode
    limits: Limits
    previous: Finding | None  # what this rule found last time
    was_ready_to_fire: bool  # and whether that was enough to fire

    def __init__(self, cluster: Cluster, policy: Policy, key: Key, known: ObjectState) -> None:
        self.cluster, self.key, self.object, self.now = cluster, key, known, cluster.now
        self.state = known.state
        self.pod = known.state if type(known.state) is Pod else None
        self.due = math.inf
        self.remembered: dict[str, float | None] = {}
        self.policy = policy

    @property
    def subject(self) -> Subject:
        return subject_of(self.key)

    @property
    def node(self) -> str:
        return self.cluster.node_of(self.object)

    def owners(self) -> list[ObjectState]:
        """Returns the object's owners, the nearest first.

        They are for wording a finding: a change to them does not run the rule again.

        Otherwise each step of a workload's status would run the rules on all of its failing pods.
        """
        return [known for key in self.cluster.lineage(self.key)[1:] if (known := self.cluster.objects.get(key))]

    def limits_for(self, event_reason: str) -> Limits:
        """Returns the rule's limits for the events of one reason, which users can tune apart."""
        return self.policy.limits(self.alertname, self.key, event_reason)

    def is_vital(self, key: Key) -> bool:
        """Returns whether an object is vital. The rule is run again if it, an owner or its namespace is marked anew."""
        self.cluster.tracker.note(settings_of(key))
        note_inherited_settings(self.cluster, key)
        return self.policy.is_vital(key)

    def waive_wait(self) -> None:
        """Lets the finding fire however recently its trouble began, because the cluster has done the waiting itself."""
        self.limits = replace(self.limits, after=0.0)

    def again(self, time: float) -> None:
        """Asks to be run again at that time."""
        if self.now < time < self.due:
            self.due = time

    def is_before(self, time: float) -> bool:
        """Whether that time is yet to come. If so, the rule is run again then."""
        self.again(time)
        return self.now < time

    def remember(self, mark: str, time: float | None) -> None:
        """Sets a mark on the object, or with None removes it, once all rules have run."""
        self.remembered[mark] = time

    def shared(self, question: Callable[Concatenate[Cluster, P], R], *args: P.args, **kwargs: P.kwargs) -> R:
        """Returns `question(cluster, ...)`, worked out once for all the objects that ask it at this moment.

        Without this, a thousand Jobs that each look through their thousand siblings would cost a million steps.
        """
        asked = question, args, tuple(kwargs.items())
        answer = self.cluster.tracker.shared(asked, lambda: question(self.cluster, *args, **kwargs))
        if answer.is_partly_noted:
            self.again(self.now + _ASK_AGAIN)
        value: R = answer.value
        return value

    def onset(
        self,
        stated: float | None = None,
        *,
        seen: float | None = None,
        events: Iterable[Signal | None] = (),
        hint: bool | None = None,
    ) -> float | None:
        """Returns when the trouble began, or None if nothing shows it. Trouble that goes on keeps its first onset.

        stated: when the cluster says that it began.
        seen: when the detector saw it begin, which counts for more. Pass `last_change` for trouble in the object's own
            state, and `noticed` for trouble that several objects make together.
        events: signals of the same trouble, which may show that it began earlier.
        hint: whether the finding is a hint, for a rule that gives both. A hint that becomes an alert waits anew.
        """
        if self.previous is not None and hint in (None, self.previous.hint):
            since = self.previous.since
        else:
            since = stated if seen is None else seen
        times = [since, *(signal.began for signal in events if signal and self.shows_its_start(signal))]
        return min((time for time in times if time is not None), default=None)

    def shows_its_start(self, signal: Signal) -> bool:
        """Whether a signal shows when its trouble began. Beside a pasted row, one event is only the last of many.

        `get events` prints neither a count nor a first time.
        """
        is_a_row = self.state is not None and self.state.partial
        return not is_a_row or signal.count(signal.began) > 1

    @property
    def last_change(self) -> float | None:
        """Returns when the object changed after its first sight.

        A condition keeps its time if only its reason changes.
        """
        changed = self.object.changed
        return changed if changed is not None and changed > self.object.first_seen else None

    @property
    def is_a_file(self) -> bool:
        """Whether the input is a file, which will show no more than it has."""
        return self.cluster.watch_status.heard is None

    @property
    def has_only_events(self) -> bool:
        """Whether a file has the object's events, and neither its state nor a sign that it is gone."""
        is_unknown = self.state is None and self.object.gone is None
        return self.is_a_file and is_unknown and not self.cluster.is_listed(self.key)

    @property
    def noticed(self) -> float | None:
        """Returns the present time, or None at the first look at a file, whose trouble may be of any age."""
        return None if self.is_a_file and self.now <= self.object.first_seen + _FIRST_LOOK else self.now

    def ongoing(self, signal: Signal | None, *recoveries: str) -> Signal | None:
        """Returns the signal, unless it has lapsed or one of these has followed it."""
        if signal is None or self.now >= signal.until:
            return None
        return signal if signal.last > self.object.last(*recoveries) else None

    def excused_until(self, since: float | None, nodes: Iterable[str]) -> float:
        """Returns until when the planned absence of one of these nodes accounts for trouble that began at `since`."""
        start = self.object.first_seen if since is None else since
        excuses = {node: planned_maintenance.quiet_until(self.cluster, node, start) for node in nodes}
        running = [node for node, until in excuses.items() if until > self.now]
        if running and self._is_too_much_at_once(running):
            return 0.0
        return max(excuses.values(), default=0.0)

    def _is_too_much_at_once(self, leaving: list[str]) -> bool:
        if self.too_many_nodes_are_leaving():
            return True
        return any(self.shared(maintenance_harm.takes_a_whole_service, node) for node in sorted(leaving))

    def too_many_nodes_are_leaving(self) -> bool:
        """Whether the nodes that leave on purpose are an outage all the same.

        All who ask do so again at the same moments. If they read the nodes, each node's change would run them all.
        """
        self.again((self.now // _ASK_AGAIN + 1) * _ASK_AGAIN)
        with self.cluster.tracker.recording():
            return self.shared(maintenance_harm.too_many_are_leaving)
