"""Gathers the failures that can explain an alert: on its own subject, on its suspects, and along the links."""

from collections.abc import Callable, Iterable, Iterator, Set
from functools import lru_cache
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from detector.engine.alerts.alert_index import AlertIndex
from detector.engine.alerts.life_cycle import AlertState
from detector.engine.base import effects
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Suspect
from detector.engine.base.keys import Key, kind_of
from detector.engine.causes import (
    by_name,
    early_signs,
    links,
    lookups,
    openshift,
    parts,
    roots_without_alerts,
    same_object,
    timing,
)
from detector.engine.causes.assessment import Impossibility, RuledOut
from detector.engine.causes.candidate import Candidate, Offer, Way
from detector.engine.causes.diagnosis import Basis, Cause, Diagnosis
from detector.engine.causes.links import Link
from detector.engine.causes.timing import LONG_AGO, Onset
from detector.engine.model.influence import Tie

_LINKS = (*links.LINKS, *openshift.LINKS, *lookups.LINKS, *parts.LINKS, *by_name.LINKS)
_LINKS_BY_EFFECT = {mode: [link for link in _LINKS if mode in link.causes] for mode in FailureMode}
_ANYTHING = frozenset(FailureMode)
_MOST_ALONG_A_LINK = 20  # a stuck namespace can wait for thousands of objects

DiagnosisOf = Callable[[AlertState], Diagnosis | None]  # another alert's own, or None if that leads back to this one


class Visit(Struct, frozen=True, gc=False):
    """An object on the way that has no failure to offer. A change to it may still be the cause."""

    way: Way
    modes: Set[FailureMode]  # its failures that would explain the alert


class FailureSearch:
    """One search. It also leaves behind what it has ruled out, and the healthy objects that it has passed."""

    def __init__(self, index: AlertIndex, alert: AlertState, diagnosis_of: DiagnosisOf) -> None:
        self._index, self._alert, self._diagnosis_of = index, alert, diagnosis_of
        self._mode = index.failure_mode(alert)
        self._is_learned = index.is_learned(alert)
        self._siblings = index.alerts_on(alert.subject)
        self._pods = [key for key in alert.objects if key.startswith("Pod/")]
        self.ruled_out: list[RuledOut] = []
        self.visits: dict[Key, Visit] = {}

    def gather(self) -> list[Candidate]:
        found = [*self._named(), *self._on_own_subject(hints=False)]
        if all(each.offer is Offer.MENTION for each in found):
            found += self._later_rule_alert()
        for link in _LINKS_BY_EFFECT[self._mode]:
            found += self._along(link)
        found += [*self._duplicate_alert(), *self._on_own_subject(hints=True)]
        return found or list(self._with_cluster())

    def _with_cluster(self) -> Iterator[Candidate]:
        """Yields the cluster, or what explains it, for an operator that is down with many others."""
        index, key = self._index, self._index.cluster.key
        if self._mode is not FailureMode.OPERATOR_FAILING or not openshift.is_down_with_many(
            index, self._alert.subject
        ):
            return
        way = Way((Suspect(key, "fails together with many operators of"),), Tie.CONVENTION)
        alerts = [each for each in index.alerts_on(key) if index.failure_mode(each) is FailureMode.UPGRADE_FAILING]
        yield from self._first_diagnosed(alerts, way)
        yield from self._at_each(openshift.AT_FAULT.follow(index, key), openshift.AT_FAULT, way)
        alone = Diagnosis((), Cause(key, self._alert.began, basis=Basis.MANY_OPERATORS))
        yield Candidate(Offer.COMMON_FACTOR, way.then(alone), way, None)

    # On the same object.

    def _on_own_subject(self, hints: bool) -> Iterator[Candidate]:
        causes = [each for each in self._siblings if each.hint == hints and self._can_explain_on_own_subject(each)]
        if not causes:
            return iter(())
        way = Way(is_needed=not hints)
        causes.sort(key=lambda each: (not each.serious, not self._has_gone_on_from_the_start(each), -each.began))
        return self._first_diagnosed(causes, way)

    def _has_gone_on_from_the_start(self, sibling: AlertState) -> bool:
        """Whether the sibling was there when this trouble began, and still is. A later one has only added to it."""
        return sibling.recovered is None and sibling.began <= self._alert.began + timing.NOTICING

    def _can_explain_on_own_subject(self, sibling: AlertState) -> bool:
        mode = self._index.failure_mode(sibling)
        if not self._is_learned and not same_object.can_explain(mode, self._mode):
            return False
        if self._index.is_learned(sibling) or sibling.weak:
            return False
        if early_signs.is_of_another_run(self._index, self._alert, sibling):
            return False
        reach = timing.AT_ONCE if (mode, self._mode) in same_object.ONLY_AT_ONCE else LONG_AGO
        return self._came_in_time(timing.onset_of(self._index, sibling), reach)

    def _duplicate_alert(self) -> Iterator[Candidate]:
        """Yields an older alert of the same failure mode, as an operator's Degraded is to its Unavailable."""
        if self._mode in (FailureMode.OTHER, FailureMode.REMOVED):  # these say too little to be called the same
            return
        index = self._index
        alike = [each for each in self._siblings if index.failure_mode(each) is self._mode and each is not self._alert]
        if not alike:
            return
        older = sorted((each for each in alike if _seniority(each) < _seniority(self._alert)), key=_seniority)
        in_time = [each for each in older if self._came_in_time(timing.onset_of(index, each), LONG_AGO)]
        for candidate in self._first_diagnosed(in_time, Way(is_needed=False)):
            yield replace(candidate, offer=Offer.HINT, began=None)

    # What a learned alert was the early sign of.

    def _later_rule_alert(self) -> Iterator[Candidate]:
        """Yields the rule's alert of which this learned one was the early sign. That says best what is wrong."""
        if not self._is_learned:
            return
        yield from self._later_rule_alert_on(self._alert.subject, Way())
        for suspect in self._alert.suspects:
            yield from self._later_rule_alert_on(suspect.key, Way((Suspect(suspect.key, suspect.link),), Tie.FIELD))

    def _later_rule_alert_on(self, subject: Key, way: Way) -> Iterator[Candidate]:
        index = self._index
        for later in index.alerts_on(subject):
            if later.fired is None or index.is_learned(later):  # one that is only pending may pass
                continue
            for candidate in self._first_diagnosed([later], way):
                is_its_own_root = candidate.diagnosis.chain == way.steps
                if early_signs.is_early_sign(index, self._alert, later, is_its_own_root):
                    yield replace(candidate, began=None)

    # What the rule itself has named.

    def _named(self) -> Iterator[Candidate]:
        for suspect in self._alert.suspects[:_MOST_ALONG_A_LINK]:
            link = _link_to_a_suspect(suspect.link, self._is_learned)
            way = Way(is_named=True).on(suspect.key, link)
            if failures := list(self._at(suspect.key, link, way)):
                yield from failures
            elif diagnosis := roots_without_alerts.suspected(self._index, self._alert, suspect):
                yield Candidate(Offer.SUSPICION, way.then(diagnosis), way, None)
            elif suspect.when == "shared":
                mentioned = Diagnosis((), Cause(suspect.key, self._alert.began, basis=Basis.MENTIONED))
                yield Candidate(Offer.MENTION, way.then(mentioned), way, None)

    # Along the links.

    def _along(self, link: Link) -> list[Candidate]:
        """Follows a link from the subject, or else from its failing pods, of which half must lead to a failure."""
        if targets := link.follow(self._index, self._alert.subject):
            return self._at_each(targets, link, Way())
        if not link.starts_at("Pod"):
            return []
        targets_by_pod = [each for pod in self._pods if (each := tuple(link.targets(self._index, pod)))]
        if not targets_by_pod:
            return []
        found = {targets: self._at_each(targets, link, Way()) for targets in dict.fromkeys(targets_by_pod)}
        candidates = [candidate for each in found.values() for candidate in each]
        if 2 * sum(bool(found[targets]) for targets in targets_by_pod) >= len(targets_by_pod):
            return candidates
        # One pod of ten on a bad node is chance.
        self.ruled_out += (RuledOut(each.way.steps[0].key, Impossibility.FEW_PODS) for each in candidates)
        return []

    def _at_each(self, targets: Iterable[Key], link: Link, way: Way) -> list[Candidate]:
        others = (target for target in targets if target != self._alert.subject)
        found = (each for target in others for each in self._at(target, link, way.on(target, link)))
        return list(islice(found, _MOST_ALONG_A_LINK))

    def _at(self, target: Key, link: Link, way: Way) -> Iterator[Candidate]:
        """Yields the target's own failure, or its removal, or else the failures that lie behind it."""
        modes = self._modes_that_explain(link, is_behind_healthy=len(way.steps) > 1)
        if own := list(self._failure_of(target, link, way, modes)) or list(self._removal_of(target, way, modes)):
            yield from own
            return
        is_wrong_address = self._mode is FailureMode.MISSING_DEPENDENCY
        if way.is_named or not is_wrong_address:
            self.visits.setdefault(target, Visit(way, modes))
        if is_wrong_address:  # no failure behind a Service makes an address lead nowhere
            return
        for onward in _links_through_healthy(kind_of(target)):
            if targets := onward.follow(self._index, target):
                yield from self._at_each(targets, onward, way)

    def _failure_of(self, target: Key, link: Link, way: Way, modes: Set[FailureMode]) -> Iterator[Candidate]:
        index = self._index
        alerts = [each for each in index.alerts_on(target) if self._may_be_a_cause(each)]
        causes = [each for each in alerts if index.failure_mode(each) in modes]
        if causes and link.needs_outage and not any(each.is_outage for each in alerts):
            self.ruled_out.append(RuledOut(target, Impossibility.STILL_SERVES))
            return iter(())
        causes = [each for each in causes if self._came_in_time(timing.onset_of(index, each), way.reach)]
        return self._first_diagnosed(sorted(causes, key=self._closeness), way)

    def _removal_of(self, target: Key, way: Way, modes: Set[FailureMode]) -> Iterator[Candidate]:
        removal = roots_without_alerts.removal(self._index, target) if FailureMode.REMOVED in modes else None
        if removal is None or not self._came_in_time(removal.onset, way.reach):
            return
        for alert in removal.alerts:
            if diagnosis := self._through(alert):
                diagnosis = diagnosis.after(alert.subject, "is one of many removed from")
                break
        else:
            diagnosis = Diagnosis((), removal.cause)
        yield Candidate(Offer.FAILURE, way.then(diagnosis), way, removal.onset.since)

    def _modes_that_explain(self, link: Link, is_behind_healthy: bool) -> Set[FailureMode]:
        """Returns the failure modes that can explain this alert along a link.

        Behind a healthy object they are all that the link knows: that object is taken to have the effect unnoticed.
        """
        return link.explains.keys() if is_behind_healthy else link.causes.get(self._mode, frozenset())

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
        """Whether the cause's timing allows it. If not, and it is on another object, that is noted as ruled out."""
        index, effect = self._index, self._alert
        if self._mode is FailureMode.OTHER and not self._is_learned:  # only its timing ties it to anything
            reach = min(reach, timing.AT_ONCE)
        if timing.is_too_old_to_explain(index, cause, effect, reach):
            reason = Impossibility.TOO_OLD
        elif timing.is_too_new_to_explain(index, cause, effect):
            reason = Impossibility.TOO_LATE
        else:
            return True
        if cause.subject != effect.subject:
            self.ruled_out.append(RuledOut(cause.subject, reason))
        return False

    def _first_diagnosed(self, causes: list[AlertState], way: Way) -> Iterator[Candidate]:
        """Yields the first of one object's alerts that does not lead back here."""
        for cause in causes:
            if diagnosis := self._through(cause):
                began = cause.worsened or cause.happened or cause.since
                # On another object a hint is a fact, such as that a Service has no endpoints, though it may be meant.
                offer = Offer.HINT if cause.hint and not way.steps else Offer.FAILURE
                yield Candidate(offer, way.then(diagnosis), way, began)
                return

    def _through(self, cause: AlertState) -> Diagnosis | None:
        diagnosis = self._diagnosis_of(cause)
        if diagnosis is None:
            return None
        return Diagnosis(diagnosis.chain, replace(diagnosis.cause, path=(cause.key, *diagnosis.cause.path)))


@lru_cache(256)
def _links_through_healthy(kind: str) -> list[Link]:
    """Returns the links that go on from a healthy object of this kind. No chain of these leads in a circle."""
    return [link for link in _LINKS if link.through_healthy and link.starts_at(kind)]


@lru_cache(256)
def _link_to_a_suspect(phrase: str, is_learned: bool) -> Link:
    """Returns the link to what a rule has read in the evidence, for which any real trouble of the suspect will do."""
    troubles = _ANYTHING if is_learned else _ANYTHING - effects.NEVER_A_CAUSE
    return Link(phrase=phrase, explains=dict.fromkeys(troubles, _ANYTHING))


def _seniority(alert: AlertState) -> tuple[bool, bool, float, str]:
    return alert.hint, not alert.serious, alert.began, alert.name
