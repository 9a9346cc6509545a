"""The first step in finding a cause: from an alert along the relations, to the next trouble that can explain it."""

from collections.abc import Callable, Mapping, Set
from typing import NamedTuple

from msgspec.structs import replace

from detector.engine.alerts.alert_index import AlertIndex
from detector.engine.alerts.life_cycle import AlertState, Cause
from detector.engine.base import effects
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.keys import Key
from detector.engine.causes import early_signs, lookups, openshift, roots_without_alerts, timing
from detector.engine.causes.diagnosis import Trace
from detector.engine.causes.timing import Onset
from detector.engine.model.relation import LONG_AGO, Link, Lookup, Relation
from detector.engine.model.relations import NODE, RELATIONS

_LINKS: tuple[Relation | Lookup, ...] = (
    *(relation for relation in RELATIONS if relation.explains),
    *openshift.LOOKUPS,
    *lookups.LOOKUPS,
)
_THROUGH_HEALTHY = tuple(link for link in _LINKS if link.through_healthy)  # no chain of these leads in a circle
_ANYTHING = frozenset(FailureMode)
# A rule that names a suspect has read it in the evidence, so any real trouble of the suspect will do.
_NAMED = Link(explains=dict.fromkeys(_ANYTHING - effects.NEVER_A_CAUSE, _ANYTHING))
_NAMED_BY_LEARNER = Link(explains=dict.fromkeys(_ANYTHING, _ANYTHING))


class _Way(NamedTuple):
    """The walk so far."""

    is_behind_healthy: bool = False  # it has passed through an object that has no alert
    reach: float = LONG_AGO  # the shortest of its links'


_BEHIND_HEALTHY = _Way(is_behind_healthy=True)


class Walk:
    """`trace_of` gives another alert's own trace, or None if that leads back to this alert."""

    def __init__(self, scene: AlertIndex, alert: AlertState, trace_of: Callable[[AlertState], Trace | None]) -> None:
        self._scene, self._alert, self._trace_of = scene, alert, trace_of
        self._trouble = scene.trouble(alert)
        self._is_learned = scene.is_learned(alert)

    def find(self) -> Trace | None:
        """The most direct evidence is tried first."""
        if self._trouble in effects.GENERIC:
            # Its pods may be both crashing and on a dead node. What began last is what brought it down.
            nearby = [self._on_own_subject(), self._named(), self._along(NODE)]
            direct = max(filter(None, nearby), key=lambda trace: trace.cause.began, default=None)
        else:
            direct = self._named() or self._on_own_subject() or self._foretold()
        return direct or self._related() or self._like_it() or self._on_own_subject(hints=True) or self._with_cluster()

    def _with_cluster(self) -> Trace | None:
        """Many operators that are down together are one incident: that of the cluster, and of what explains it."""
        scene, key = self._scene, self._scene.cluster.key
        if self._trouble is not FailureMode.OPERATOR_FAILING or not openshift.is_down_with_many(
            scene, self._alert.subject
        ):
            return None
        alerts = [each for each in scene.alerts_on(key) if scene.trouble(each) is FailureMode.UPGRADE_FAILING]
        alone = Trace((), Cause(key, self._alert.began, what="has many operators failing at once"))
        at_fault = openshift.AT_FAULT.follow(scene, key)
        trace = self._first_traced(alerts) or self._at_any(at_fault, openshift.AT_FAULT, _BEHIND_HEALTHY) or alone
        return trace.after(key, "fails together with many operators of")

    # On the same object.

    def _on_own_subject(self, hints: bool = False) -> Trace | None:
        siblings = [each for each in self._scene.alerts_on(self._alert.subject) if each.hint == hints]
        causes = [each for each in siblings if self._can_explain_on_own_subject(each)]
        return self._first_traced(sorted(causes, key=lambda each: (not each.serious, -each.began)))

    def _can_explain_on_own_subject(self, sibling: AlertState) -> bool:
        cause = timing.onset_of(self._scene, sibling)
        if self._scene.is_learned(sibling) or sibling.weak:
            return False
        if early_signs.is_of_another_run(self._scene, self._alert, sibling):
            return False
        if not self._is_learned and not effects.explains_on_one_object(cause.trouble, self._trouble):
            return False
        if (cause.trouble, self._trouble) in effects.ONLY_AT_ONCE:
            return self._came_in_time(cause, timing.AT_ONCE)
        return self._came_in_time(cause, LONG_AGO)

    def _like_it(self) -> Trace | None:
        """Two alerts can tell of one trouble, as an operator's being degraded and unavailable do. The older leads."""
        if self._trouble in (FailureMode.OTHER, FailureMode.REMOVED):  # these say too little to be called the same
            return None
        scene, mine = self._scene, _seniority(self._alert)
        alike = [each for each in scene.alerts_on(self._alert.subject) if scene.trouble(each) is self._trouble]
        older = sorted((each for each in alike if _seniority(each) < mine), key=_seniority)
        return self._first_traced(
            [each for each in older if self._came_in_time(timing.onset_of(scene, each), LONG_AGO)]
        )

    # What a learned alert was the early sign of.

    def _foretold(self) -> Trace | None:
        """The rule's alert leads, though it began later, as it says best what is wrong."""
        if not self._is_learned:
            return None
        if trace := self._foretold_on(self._alert.subject):
            return trace
        for suspect in self._alert.suspects:
            if trace := self._foretold_on(suspect.key):
                return trace.after(suspect.key, suspect.link)
        return None

    def _foretold_on(self, subject: Key) -> Trace | None:
        scene = self._scene
        for later in scene.alerts_on(subject):
            if later.fired is None or scene.is_learned(later):  # one that is only pending may pass
                continue
            trace = self._first_traced([later])
            if trace is not None and early_signs.is_early_sign(scene, self._alert, later):
                return trace
        return None

    # What the rule itself has named.

    def _named(self) -> Trace | None:
        link = _NAMED_BY_LEARNER if self._is_learned else _NAMED
        for suspect in self._alert.suspects:
            trace = self._at(suspect.key, link, _Way()) or roots_without_alerts.suspected(
                self._scene, self._alert, suspect
            )
            if trace is not None:
                return trace.after(suspect.key, suspect.link)
        return None

    # Along the relations.

    def _related(self) -> Trace | None:
        return next(filter(None, map(self._along, _LINKS)), None)

    def _along(self, link: Relation | Lookup) -> Trace | None:
        """From the subject, else from its failing pods, of which at least half must lead to a cause."""
        if self._trouble not in link.effects:
            return None
        alert = self._alert
        if targets := link.follow(self._scene, alert.subject):
            return self._at_any(targets, link, _Way())
        pods = (key for key in alert.objects if key.startswith("Pod/"))
        targets_by_pod = [tuple(targets) for pod in pods if (targets := link.follow(self._scene, pod))]
        traces = {targets: self._at_any(list(targets), link, _Way()) for targets in dict.fromkeys(targets_by_pod)}
        found = [trace for targets in targets_by_pod if (trace := traces[targets])]
        if not found or 2 * len(found) < len(targets_by_pod):  # one pod of ten on a bad node is chance
            return None
        return found[0]

    def _at_any(self, targets: list[Key], link: Relation | Lookup, way: _Way) -> Trace | None:
        for target in targets:
            if target != self._alert.subject and (trace := self._at(target, link, way)):
                return trace.after(target, link.phrase)
        return None

    def _at(self, target: Key, link: Link, way: _Way) -> Trace | None:
        """The target's own alert, else its absence, else what lies behind it."""
        scene, way = self._scene, way._replace(reach=min(way.reach, link.reach))
        troubles = self._troubles_that_explain(link.explains, way)
        alerts = [each for each in scene.alerts_on(target) if self._may_be_a_cause(each)]
        if link.needs_outage and not any(each.is_outage for each in alerts):
            alerts = []
        causes = [each for each in alerts if scene.trouble(each) in troubles]
        causes = [each for each in causes if self._came_in_time(timing.onset_of(scene, each), way.reach)]
        if trace := self._first_traced(sorted(causes, key=self._closeness)):
            return trace
        if FailureMode.REMOVED in troubles and (removal := roots_without_alerts.removal(scene, target)):
            if self._came_in_time(removal.onset, way.reach):
                return self._first_traced(removal.alerts, via=removal) or Trace((), removal.cause)
        if self._trouble is FailureMode.MISSING_DEPENDENCY:  # no failure behind a Service makes an address lead nowhere
            return None
        way = way._replace(is_behind_healthy=True)
        behind = (self._at_any(onward.follow(scene, target), onward, way) for onward in _THROUGH_HEALTHY)
        return next(filter(None, behind), None)

    def _troubles_that_explain(self, explains: Mapping[FailureMode, Set[FailureMode]], way: _Way) -> set[FailureMode]:
        """Behind a healthy object, any that the link knows: that object is taken to have the effect unnoticed."""
        return {
            cause for cause, its_effects in explains.items() if way.is_behind_healthy or self._trouble in its_effects
        }

    def _may_be_a_cause(self, other: AlertState) -> bool:
        return not self._scene.is_learned(other) or early_signs.explains_learned(other, self._alert)

    def _closeness(self, cause: AlertState) -> tuple[bool, bool, bool, float]:
        """Of one object's alerts, the one that says that it is down speaks for what depends on it.

        A learned one that may be a cause at all is closer still, and leads on to the rule's alert on its trouble.
        """
        scene = self._scene
        return (
            not scene.is_learned(cause),
            cause.hint,
            scene.trouble(cause) is not FailureMode.UNAVAILABLE,
            -cause.began,
        )

    def _came_in_time(self, cause: Onset, reach: float) -> bool:
        scene, effect = self._scene, self._alert
        if self._trouble is FailureMode.OTHER and not self._is_learned:  # only its timing ties it to anything
            reach = min(reach, timing.AT_ONCE)
        if timing.is_too_old_to_explain(scene, cause, effect, reach):
            return False
        if timing.is_too_new_to_explain(scene, cause, effect):
            return False
        return not timing.came_with_own_release(scene, cause, effect)

    def _first_traced(self, causes: list[AlertState], via: roots_without_alerts.Removal | None = None) -> Trace | None:
        for cause in causes:
            if trace := self._trace_of(cause):
                trace = Trace(trace.chain, replace(trace.cause, path=(cause.key, *trace.cause.path)))
                return trace.after(cause.subject, "is one of many removed from") if via else trace
        return None


def _seniority(alert: AlertState) -> tuple[bool, bool, float, str]:
    return alert.hint, not alert.serious, alert.began, alert.name
