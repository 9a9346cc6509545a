"""The first step in finding a cause: from an alert along the relations, to the next trouble that can explain it."""

from collections.abc import Callable, Mapping, Set
from typing import NamedTuple

from msgspec.structs import replace

from detector.engine.alerts.alert_index import AlertIndex
from detector.engine.alerts.life_cycle import AlertState
from detector.engine.base import effects
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.keys import Key
from detector.engine.causes import early_signs, links, lookups, openshift, roots_without_alerts, same_object, timing
from detector.engine.causes.diagnosis import Basis, Cause, Diagnosis
from detector.engine.causes.links import Link
from detector.engine.causes.timing import LONG_AGO, Onset

_LINKS = (*links.LINKS, *openshift.LINKS, *lookups.LINKS)
_THROUGH_HEALTHY = tuple(link for link in _LINKS if link.through_healthy)  # no chain of these leads in a circle
_ANYTHING = frozenset(FailureMode)
# A rule that names a suspect has read it in the evidence, so any real trouble of the suspect will do.
_NAMED = Link(explains=dict.fromkeys(_ANYTHING - effects.NEVER_A_CAUSE, _ANYTHING))
_NAMED_BY_LEARNER = Link(explains=dict.fromkeys(_ANYTHING, _ANYTHING))


class _Path(NamedTuple):
    """What the links that have been followed so far allow."""

    is_behind_healthy: bool = False  # it has passed through an object that has no alert
    reach: float = LONG_AGO  # the shortest of its links'


_BEHIND_HEALTHY = _Path(is_behind_healthy=True)


DiagnosisOf = Callable[[AlertState], Diagnosis | None]  # another alert's own, or None if that leads back to this one


def find_cause(index: AlertIndex, alert: AlertState, diagnosis_of: DiagnosisOf) -> Diagnosis | None:
    """Returns the first failure that can explain the alert, trying the most direct evidence first."""
    return _Walk(index, alert, diagnosis_of).find()


class _Walk:
    def __init__(self, index: AlertIndex, alert: AlertState, diagnosis_of: DiagnosisOf) -> None:
        self._index, self._alert, self._diagnosis_of = index, alert, diagnosis_of
        self._mode = index.failure_mode(alert)
        self._is_learned = index.is_learned(alert)

    def find(self) -> Diagnosis | None:
        if self._mode in effects.GENERIC:
            # Its pods may be both crashing and on a dead node. What began last is what brought it down.
            nearby = [self._on_own_subject(), self._named(), self._along(links.NODE)]
            direct = max(filter(None, nearby), key=lambda diagnosis: diagnosis.cause.began, default=None)
        else:
            direct = self._named() or self._on_own_subject() or self._later_rule_alert()
        return (
            direct
            or self._related()
            or self._duplicate_alert()
            or self._on_own_subject(hints=True)
            or self._with_cluster()
        )

    def _with_cluster(self) -> Diagnosis | None:
        """Returns the cluster, or what explains it, as the cause of an operator that is down with many others."""
        index, key = self._index, self._index.cluster.key
        if self._mode is not FailureMode.OPERATOR_FAILING or not openshift.is_down_with_many(
            index, self._alert.subject
        ):
            return None
        alerts = [each for each in index.alerts_on(key) if index.failure_mode(each) is FailureMode.UPGRADE_FAILING]
        alone = Diagnosis((), Cause(key, self._alert.began, basis=Basis.MANY_OPERATORS))
        at_fault = openshift.AT_FAULT.follow(index, key)
        diagnosis = (
            self._first_diagnosed(alerts) or self._at_any(at_fault, openshift.AT_FAULT, _BEHIND_HEALTHY) or alone
        )
        return diagnosis.after(key, "fails together with many operators of")

    # On the same object.

    def _on_own_subject(self, hints: bool = False) -> Diagnosis | None:
        siblings = [each for each in self._index.alerts_on(self._alert.subject) if each.hint == hints]
        causes = [each for each in siblings if self._can_explain_on_own_subject(each)]
        return self._first_diagnosed(sorted(causes, key=lambda each: (not each.serious, -each.began)))

    def _can_explain_on_own_subject(self, sibling: AlertState) -> bool:
        cause = timing.onset_of(self._index, sibling)
        if self._index.is_learned(sibling) or sibling.weak:
            return False
        if early_signs.is_of_another_run(self._index, self._alert, sibling):
            return False
        if not self._is_learned and not same_object.can_explain(cause.mode, self._mode):
            return False
        if (cause.mode, self._mode) in same_object.ONLY_AT_ONCE:
            return self._came_in_time(cause, timing.AT_ONCE)
        return self._came_in_time(cause, LONG_AGO)

    def _duplicate_alert(self) -> Diagnosis | None:
        """Follows an older alert of the same failure mode, as an operator's Degraded is to its Unavailable."""
        if self._mode in (FailureMode.OTHER, FailureMode.REMOVED):  # these say too little to be called the same
            return None
        index, mine = self._index, _seniority(self._alert)
        alike = [each for each in index.alerts_on(self._alert.subject) if index.failure_mode(each) is self._mode]
        older = sorted((each for each in alike if _seniority(each) < mine), key=_seniority)
        return self._first_diagnosed(
            [each for each in older if self._came_in_time(timing.onset_of(index, each), LONG_AGO)]
        )

    # What a learned alert was the early sign of.

    def _later_rule_alert(self) -> Diagnosis | None:
        """Follows the rule's alert of which this learned one was the early sign. That says best what is wrong."""
        if not self._is_learned:
            return None
        if diagnosis := self._later_rule_alert_on(self._alert.subject):
            return diagnosis
        for suspect in self._alert.suspects:
            if diagnosis := self._later_rule_alert_on(suspect.key):
                return diagnosis.after(suspect.key, suspect.link)
        return None

    def _later_rule_alert_on(self, subject: Key) -> Diagnosis | None:
        index = self._index
        for later in index.alerts_on(subject):
            if later.fired is None or index.is_learned(later):  # one that is only pending may pass
                continue
            diagnosis = self._first_diagnosed([later])
            if diagnosis is not None and early_signs.is_early_sign(index, self._alert, later, not diagnosis.chain):
                return diagnosis
        return None

    # What the rule itself has named.

    def _named(self) -> Diagnosis | None:
        link = _NAMED_BY_LEARNER if self._is_learned else _NAMED
        for suspect in self._alert.suspects:
            diagnosis = self._at(suspect.key, link, _Path()) or roots_without_alerts.suspected(
                self._index, self._alert, suspect
            )
            if diagnosis is not None:
                return diagnosis.after(suspect.key, suspect.link)
        return None

    # Along the relations.

    def _related(self) -> Diagnosis | None:
        return next(filter(None, map(self._along, _LINKS)), None)

    def _along(self, link: Link) -> Diagnosis | None:
        """Follows a link from the subject, or else from its failing pods, of which half must lead to a cause."""
        if self._mode not in link.effects:
            return None
        alert = self._alert
        if targets := link.follow(self._index, alert.subject):
            return self._at_any(targets, link, _Path())
        pods = (key for key in alert.objects if key.startswith("Pod/"))
        targets_by_pod = [tuple(targets) for pod in pods if (targets := link.follow(self._index, pod))]
        diagnoses = {targets: self._at_any(list(targets), link, _Path()) for targets in dict.fromkeys(targets_by_pod)}
        found = [diagnosis for targets in targets_by_pod if (diagnosis := diagnoses[targets])]
        if not found or 2 * len(found) < len(targets_by_pod):  # one pod of ten on a bad node is chance
            return None
        if self._mode in effects.GENERIC:  # what took its last pod brought it down
            return max(found, key=lambda diagnosis: diagnosis.cause.began)
        return found[0]

    def _at_any(self, targets: list[Key], link: Link, path: _Path) -> Diagnosis | None:
        for target in targets:
            if target != self._alert.subject and (diagnosis := self._at(target, link, path)):
                return diagnosis.after(target, link.phrase)
        return None

    def _at(self, target: Key, link: Link, path: _Path) -> Diagnosis | None:
        """Looks for a cause in the target's own alerts, then in its absence, then in what lies behind it."""
        index, path = self._index, path._replace(reach=min(path.reach, link.reach))
        modes = self._modes_that_explain(link.explains, path)
        alerts = [each for each in index.alerts_on(target) if self._may_be_a_cause(each)]
        if link.needs_outage and not any(each.is_outage for each in alerts):
            alerts = []
        causes = [each for each in alerts if index.failure_mode(each) in modes]
        causes = [each for each in causes if self._came_in_time(timing.onset_of(index, each), path.reach)]
        if diagnosis := self._first_diagnosed(sorted(causes, key=self._closeness)):
            return diagnosis
        if FailureMode.REMOVED in modes and (removal := roots_without_alerts.removal(index, target)):
            if self._came_in_time(removal.onset, path.reach):
                return self._first_diagnosed(removal.alerts, via=removal) or Diagnosis((), removal.cause)
        if self._mode is FailureMode.MISSING_DEPENDENCY:  # no failure behind a Service makes an address lead nowhere
            return None
        path = path._replace(is_behind_healthy=True)
        behind = (self._at_any(onward.follow(index, target), onward, path) for onward in _THROUGH_HEALTHY)
        return next(filter(None, behind), None)

    def _modes_that_explain(self, explains: Mapping[FailureMode, Set[FailureMode]], path: _Path) -> set[FailureMode]:
        """Returns the failure modes that can explain this alert along a link.

        Behind a healthy object they are all that the link knows: that object is taken to have the effect unnoticed.
        """
        return {cause for cause, its_effects in explains.items() if path.is_behind_healthy or self._mode in its_effects}

    def _may_be_a_cause(self, other: AlertState) -> bool:
        return not self._index.is_learned(other) or early_signs.explains_learned(other, self._alert)

    def _closeness(self, cause: AlertState) -> tuple[bool, bool, bool, float]:
        """Orders one object's alerts as causes, first the one that says that it is down.

        A learned one that may be a cause at all is closer still, and leads on to the rule's alert on its trouble.
        """
        index = self._index
        return (
            not index.is_learned(cause),
            cause.hint,
            index.failure_mode(cause) is not FailureMode.UNAVAILABLE,
            -cause.began,
        )

    def _came_in_time(self, cause: Onset, reach: float) -> bool:
        index, effect = self._index, self._alert
        if self._mode is FailureMode.OTHER and not self._is_learned:  # only its timing ties it to anything
            reach = min(reach, timing.AT_ONCE)
        if timing.is_too_old_to_explain(index, cause, effect, reach):
            return False
        if timing.is_too_new_to_explain(index, cause, effect):
            return False
        return not timing.came_with_own_release(index, cause, effect)

    def _first_diagnosed(
        self, causes: list[AlertState], via: roots_without_alerts.Removal | None = None
    ) -> Diagnosis | None:
        for cause in causes:
            if diagnosis := self._diagnosis_of(cause):
                diagnosis = Diagnosis(
                    diagnosis.chain, replace(diagnosis.cause, path=(cause.key, *diagnosis.cause.path))
                )
                return diagnosis.after(cause.subject, "is one of many removed from") if via else diagnosis
        return None


def _seniority(alert: AlertState) -> tuple[bool, bool, float, str]:
    return alert.hint, not alert.serious, alert.began, alert.name
