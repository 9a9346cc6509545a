"""Judges a resource of any kind by what most controllers do. No kind is named here; `known_kinds.py` has those.

The order is that of kstatus, which Flux and kpt use: intent, then whether the status is current, then conditions. It
goes on to phases and error fields, because many controllers write no conditions.
"""

from collections.abc import Iterable, Iterator

from detector.observations.health import vocabulary
from detector.observations.health.resource import Condition, Fields, Resource, conditions_of, truth
from detector.observations.health.verdict import Health, State

_PAUSE_SWITCHES = ("suspend", "suspended", "pause", "paused", "stopped", "hibernate", "hibernated")
_POWER_SWITCHES = ("enabled", "running")
_WANTED_STATES = ("state", "desiredState", "desiredPhase", "powerState", "runStrategy")
# Conditions that sum up the others. While one of them holds, a lesser one that is false is a detail.
_SUMMARIES = ("Ready", "Available", "Healthy", "Succeeded")
# Conditions beside the summary: the object may still serve, but what its spec asks for is not being done.
_IN_SYNC = ("Synced", "Reconciled", "ReconcileSuccess", "Accepted", "Programmed", "ResolvedRefs")
# Conditions about what could be done, or what is advisable, and not about what is.
_ADVISORY = frozenset({"deprecated", "deprecation", "update", "updates", "upgrade", "upgradeable", "warning"})
_PHASE_WORDS = frozenset({"phase", "state", "status", "statuses", "health", "result"})
_NOT_THE_PRESENT = frozenset({"desired", "history", "initial", "last", "old", "previous", "requested", "target"})
_COMMENTS = frozenset({"message", "name", "policy", "reason", "type"})  # as the last word, of a field that is no state
_MESSAGES = ("message", "errorMessage", "failureMessage", "error.message", "error", "statusMessage", "phaseReason")
_REASONS = ("reason", "errorReason", "failureReason")
_VERDICT_FLAGS = ("ready", "healthy", "available")
# How many are wanted and how many serve, as the built-in workloads and those modelled on them count.
_COUNTS = (("replicas", "readyReplicas"), ("replicas", "availableReplicas"), ("desiredNumberScheduled", "numberReady"))
_ENDS = ("finishedAt", "completionTime", "completionTimestamp", "completedAt", "endTime", "stoppedAt")
_RUN_NOUNS = frozenset({"backup", "job", "migration", "restore", "run", "workflow"})
_RECURRING = frozenset({"cron", "periodic", "recurring", "scaled", "schedule", "scheduled"})


def failing(condition: Condition) -> Health:
    return Health(State.FAILING, condition.sign, condition.reason, condition.message, condition.since)


def failing_by_field(holder: Fields, sign: str) -> Health:
    """Returns a failure that one field shows, with the reason, message and time from the fields beside it."""
    since = holder.time("lastTransitionTime", *_ENDS)
    return Health(State.FAILING, sign, holder.name(*_REASONS), holder.text(*_MESSAGES), since)


def _predicate(condition: Condition) -> str:
    return vocabulary.predicate(condition.type)


def suspension(resource: Resource) -> Health | None:
    for switch in _PAUSE_SWITCHES:
        if resource.spec.flag(switch):
            return Health(State.SUSPENDED, f"spec.{switch}")
    for switch in _POWER_SWITCHES:
        if resource.spec.flag(switch) is False:
            return Health(State.SUSPENDED, f"spec.{switch} false")
    for name in _WANTED_STATES:
        if vocabulary.is_at_rest(resource.spec.name(name)):
            return Health(State.SUSPENDED, f"spec.{name}")
    if resource.spec.number("replicas") == 0:
        return Health(State.SUSPENDED, "spec.replicas 0")
    annotations = resource.metadata.part("annotations")
    for key in annotations.names():
        if _is_pause_annotation(key, annotations.value(key)):
            return Health(State.SUSPENDED, f"annotation {key}")
    for condition in resource.conditions.values():
        if _says_at_rest(condition):
            return Health(State.SUSPENDED, condition.sign, condition.reason)
    for name, phase in own_phases(resource.status):
        if vocabulary.is_at_rest(phase):
            return Health(State.SUSPENDED, f"{name} {phase}")
    return None


def _is_pause_annotation(key: str, value: object) -> bool:
    """Whether it is like `crossplane.io/paused: "true"`, or like Cluster API's, which has no value."""
    said = vocabulary.words(key.rpartition("/")[2])
    if not said or said[0] not in (*_PAUSE_SWITCHES, "hibernation"):
        return False
    return value in ("", "on") or truth(value) is True


def _says_at_rest(condition: Condition) -> bool:
    if condition.holds:
        return vocabulary.is_at_rest(_predicate(condition))
    return condition.type in (*_SUMMARIES, *_IN_SYNC) and vocabulary.is_at_rest(condition.reason)


def idleness(resource: Resource, failure: Health | None) -> Health | None:
    """Returns the health of a resource that nothing is asking for, unless it fails for another reason than that."""
    if failure is not None:
        is_idle = vocabulary.is_idle(failure.reason) and not any(map(_reports_a_fault, resource.conditions.values()))
        return Health(State.SUSPENDED, failure.sign, failure.reason, idle=True) if is_idle else None
    inactive = resource.when("Active", False)
    if inactive is None or vocabulary.names_a_fault(inactive.reason):
        return None
    return Health(State.SUSPENDED, inactive.sign, inactive.reason, idle=True)


def staleness(resource: Resource) -> Health | None:
    """Returns the health of a resource whose status is older than its spec, and None for any other.

    Some controllers move `status.observedGeneration` only on success, so a condition's own counts too.
    """
    generation = resource.metadata.number("generation")
    observed = [condition.generation for condition in resource.conditions.values()]
    observed.append(resource.status.number("observedGeneration"))
    newest = max((each for each in observed if each), default=None)  # zero is Go's "not set"
    if generation is None or newest is None or newest >= generation:
        return None
    return Health(State.PROGRESSING, "its status is older than its spec")


def failure(resource: Resource) -> Health | None:
    has_good_phase = any(_is_well(phase) for _, phase in own_phases(resource.status))
    if condition := failed_condition(resource.conditions, has_good_phase=has_good_phase):
        return failing(condition)
    if found := _failed_phase(resource.status):
        return found
    if _is_summed_up_as_well(resource.conditions):
        return None
    if found := _failed_part(resource.status) or _broken_field(resource.status):
        return found
    # An error that is left beside a good phase is an old one.
    return None if has_good_phase else _error(resource.status) or _none_ready(resource.status)


def failed_condition(conditions: dict[str, Condition], *, has_good_phase: bool = False) -> Condition | None:
    """Returns the condition that best says what is wrong. A good phase sums up as a true `Ready` does."""
    current = [condition for condition in conditions.values() if not _is_advisory(condition)]
    summary = _summary(conditions)
    if summary and summary.holds is False and not vocabulary.is_done(summary.reason):
        return summary
    for condition in current:
        if _reports_a_fault(condition) and not _is_superseded(condition, current, has_good_phase):
            return condition
    for condition in current:
        if condition.holds is False and condition.type in (*_SUMMARIES, *_IN_SYNC):
            return None if vocabulary.is_done(condition.reason) else condition
    if has_good_phase or (summary and summary.holds):
        return next(filter(_reports_a_failed_check, current), None)
    for condition in current:
        if _reports_a_lack(condition):
            return condition
    if summary and summary.holds is None and summary.type != "Succeeded":  # a run that is under way has no outcome yet
        return summary
    return None


def _summary(conditions: dict[str, Condition]) -> Condition | None:
    return next((conditions[type] for type in _SUMMARIES if type in conditions), None)


def _is_summed_up_as_well(conditions: dict[str, Condition]) -> bool:
    summary = _summary(conditions)
    return summary is not None and summary.holds is True


def _is_advisory(condition: Condition) -> bool:
    if vocabulary.is_bad(_predicate(condition)):
        return False
    return not _ADVISORY.isdisjoint(vocabulary.words(condition.type))


def _reports_a_fault(condition: Condition) -> bool:
    if condition.type == "Progressing":  # as a Deployment's is, once its deadline has passed
        return condition.holds is False and vocabulary.is_bad(condition.reason)
    return condition.holds is True and vocabulary.is_bad(_predicate(condition))


def _is_superseded(fault: Condition, conditions: Iterable[Condition], has_good_phase: bool) -> bool:
    """Whether a later state has replaced the fault.

    Some controllers keep a log of states, each of them true for ever: `Error` on Monday, `Ready` on Tuesday.
    """
    conditions = list(conditions)
    if fault.updated is None or not all(condition.holds for condition in conditions):
        return False
    later = [each for each in conditions if (each.updated or 0) > fault.updated and not _reports_a_fault(each)]
    return any(has_good_phase or each.type.capitalize() in _SUMMARIES for each in later)


def _reports_a_failed_check(condition: Condition) -> bool:
    """Whether the condition is like `NodeRegistrationHealthy=False, RegistrationFailed`, which no summary includes."""
    is_of_health = vocabulary.words(condition.type)[-1:] == ("healthy",)
    if not is_of_health or vocabulary.is_negated(condition.type):
        return False
    return condition.holds is False and vocabulary.names_a_fault(condition.reason)


def _reports_a_lack(condition: Condition) -> bool:
    """Whether the condition is like `DatabaseReady=False`, or is false because of an error."""
    if condition.holds or vocabulary.is_bad(_predicate(condition)):
        return False
    if vocabulary.is_bad(condition.reason):
        return True
    if vocabulary.is_at_rest(condition.reason) or vocabulary.is_done(condition.reason):
        return False
    return condition.holds is False and vocabulary.is_good(_predicate(condition))


def own_phases(holder: Fields) -> Iterator[tuple[str, str]]:
    """Yields the fields that are named like a phase, with their values: `phase`, `state`, `clusterStatus`."""
    for name in holder.names():
        if _is_phase_name(name) and (phase := holder.name(name)):
            yield name, phase


def _is_phase_name(name: str) -> bool:
    said = vocabulary.words(name)
    return bool(said) and said[-1] in _PHASE_WORDS and _NOT_THE_PRESENT.isdisjoint(said)


def _failed_phase(status: Fields) -> Health | None:
    for prefix, holder in _phase_holders(status):
        for name, phase in own_phases(holder):
            if vocabulary.is_bad_phase(phase):
                return failing_by_field(holder, f"{prefix}{name} {phase}")
    return None


def _phase_holders(status: Fields) -> Iterator[tuple[str, Fields]]:
    """Yields the parts that may hold a phase: the status, its `health`, and the likes of `statuses.reporter`."""
    yield "", status
    for name in filter(_is_phase_name, status.names()):
        holder = status.part(name)
        yield f"{name}.", holder
        if name == "statuses":
            for reporter in holder.names():
                yield "", Fields(holder.value(reporter))


def _failed_part(status: Fields) -> Health | None:
    """Returns a failure of what it runs, or of one parent or listener, for which Gateway API keeps conditions."""
    for name in status.names():
        if not _NOT_THE_PRESENT.isdisjoint(vocabulary.words(name)):
            continue
        health = status.part(name).name("health")
        if vocabulary.is_bad_phase(health):
            return failing_by_field(status.part(name), f"{name}.health {health}")
        for part in status.parts(name):
            if condition := failed_condition(conditions_of(part)):
                return failing(condition)
    return None


def _broken_field(status: Fields) -> Health | None:
    """Returns a failure that only the value shows, in a field of any name: `robustness: faulted`."""
    for name in status.names():
        said = vocabulary.words(name)
        is_a_state = _NOT_THE_PRESENT.isdisjoint(said) and _COMMENTS.isdisjoint(said[-1:])
        if is_a_state and vocabulary.is_broken(value := status.name(name)):
            return failing_by_field(status, f"{name} {value}")
    return None


def _error(status: Fields) -> Health | None:
    for name in filter(vocabulary.is_error_field, status.names()):
        if message := status.text(name, f"{name}.message"):
            return Health(State.FAILING, f"status.{name}", message=message, since=status.time(f"{name}.time"))
    for name in _VERDICT_FLAGS:
        if status.flag(name) is False:
            return failing_by_field(status, f"{name} false")
    return None


def _none_ready(status: Fields) -> Health | None:
    for wanted, ready in _COUNTS:
        if status.number(wanted) and status.number(ready) == 0:
            return failing_by_field(status, f"{ready} 0")
    return None


def _is_well(phase: str) -> bool:
    return vocabulary.is_good(phase) or vocabulary.is_running(phase) or vocabulary.is_done(phase)


def without_failure(resource: Resource) -> Health:
    for condition in resource.conditions.values():
        if condition.holds and _is_well(_predicate(condition)):
            return Health(State.HEALTHY, condition.sign)
    for name, phase in own_phases(resource.status):
        return Health(State.HEALTHY if _is_well(phase) else State.PROGRESSING, f"{name} {phase}")
    return Health()


def is_single_run(resource: Resource) -> bool:
    """Whether it is a run, such as a Workflow or Backup, by its name or its having an end. A schedule is not."""
    said = vocabulary.words(resource.kind)
    if not said or not _RECURRING.isdisjoint(said):
        return False
    if said[-1] in _RUN_NOUNS or "Succeeded" in resource.conditions:
        return True
    return resource.status.time(*_ENDS) is not None
