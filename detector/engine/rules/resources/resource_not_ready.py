import re

from msgspec.structs import replace

from detector.config.values import HOUR, MINUTE
from detector.engine.base import words
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import NOT_YET, Awaited, Finding, Suspect, Wait
from detector.engine.base.keys import Key, key_of
from detector.engine.evaluation.rule import RuleContext, state_rule
from detector.engine.model.signal_names import Mark
from detector.engine.rules.network._backends import missing_backends
from detector.observations.facts import CustomResource, Route
from detector.observations.health import Health, State, Task, vocabulary
from detector.observations.kinds import qualified

_KINDS: tuple[type[CustomResource | Route], ...] = (CustomResource, Route)
_RUN_IS_NEWS = 15 * MINUTE  # the record of a run stays failed for as long as it is kept
_RETRY = 5 * MINUTE  # how long a controller may be at work between two failures, and they are still one
_FIRST_STATUS = 5 * MINUTE  # trouble that begins this soon after a resource's creation has been there from the start
_LONGEST_CHAIN = 6 * HOUR  # of dependencies at work; as long as one resource's own timeout may be
_MOST_DEPENDENCIES = 50  # that are asked whether they are at work
_RANDOM_SUFFIX = re.compile(r"-[bcdfghjklmnpqrstvwxz2456789]{5}")  # as the API server adds to a generateName
_AWAITED = {
    Task.RECONCILING: Awaited.DECLARED_TIMEOUT,
    Task.MAINTAINING: Awaited.PLANNED_WORK,
    Task.CREATING: Awaited.CREATION,
    Task.QUEUED: Awaited.TURN,
}
_OF_WORK = frozenset({*_AWAITED.values(), Awaited.DEPENDENCY})


@state_rule(
    *_KINDS,
    name="ResourceNotReady",
    failure_mode=FailureMode.NOT_READY,
    fires="a custom resource says for {after} that it is failed, degraded or not ready, by its conditions, phase or "
    "health; a certificate's renewal keeps failing; no router admits a Route",
    quiet="suspended, paused or stopped on purpose; idle, and what an idle resource owns; the record of a single run, "
    "such as a Workflow or Backup, once 15m old; no status; a status older than the spec; work that is under way",
    after=10 * MINUTE,
)
def check(context: RuleContext, resource: CustomResource | Route) -> Finding | None:
    if resource.deleting is not None:
        return None
    health = _admission(resource) if isinstance(resource, Route) else resource.health
    if health is None:
        return None
    rested = context.object.mark(Mark.RESTING)
    rests = health.state is State.FAILING and _rests_with_its_owner(context, health)
    if rests != (rested is not None):
        context.remember(Mark.RESTING, context.now if rests else None)
    if rests:
        return None
    if health.state is State.PROGRESSING:
        return _while_retrying(context)
    if health.state is not State.FAILING or missing_backends(context.cluster, resource):
        return None
    finding = Finding(
        f"{_problem(resource, health)} ({_sign(health)})",
        context.onset(health.since, seen=context.last_change if rested is None else context.now),
        quote=health.message,
        next_step=_describe(resource),
        suspects=tuple(Suspect(key, "depends on") for key in _dependencies(health)),
        subject=context.key,
    )
    began = finding.since or resource.created
    if began and not context.was_ready_to_fire:
        finding.wait = _wait_for_work(context, health, began)
    if health.single_run:
        if health.work is None:
            finding.until = began and began + max(_RUN_IS_NEWS, context.limits.after + _RETRY)
        finding.subject = ""  # what starts the runs is the thing to fix
    elif maker := _maker_of_a_failed_copy(context, resource, began):
        finding.subject = maker
    return finding


def _problem(resource: CustomResource | Route, health: Health) -> str:
    """Returns what is wrong. A resource may well be ready, and fail at something beside that."""
    ready = resource.condition("Ready") if isinstance(resource, CustomResource) else None
    is_unready = ready.status != "True" if ready else vocabulary.counts_what_serves(health.sign)
    return "is not ready" if is_unready else "reports a problem"


def _names_a_fault(health: Health) -> bool:
    return vocabulary.names_a_fault(health.reason) or vocabulary.names_a_fault(health.sign)


def _rests_with_its_owner(context: RuleContext, health: Health) -> bool:
    """Whether the resource is merely not ready, and belongs to one that is idle or wants no pods."""
    if _names_a_fault(health):
        return False
    owners = (context.cluster.state(key, CustomResource) for key in context.cluster.lineage(context.key)[1:])
    return any(owner.desired == 0 or (owner.health and owner.health.idle) for owner in owners if owner)


def _dependencies(health: Health) -> list[Key]:
    return [key_of(qualified(each.kind, each.group), each.namespace, each.name) for each in health.depends_on]


def _wait_for_work(context: RuleContext, health: Health, began: float) -> Wait | None:
    """Returns the wait for the controller's work. Between two steps of that, it may say nothing of any for a while."""
    earlier = context.previous.wait if context.previous else None
    if health.work:
        wait = Wait(_AWAITED[health.work.task], context.key, began + health.work.allowed)
        if earlier and earlier.awaited is Awaited.DEPENDENCY:  # its own work could not begin before now
            return replace(wait, until=context.now + health.work.allowed)
        return earlier if earlier and earlier.awaited is wait.awaited and earlier.until > wait.until else wait
    if vocabulary.names_a_fault(health.reason):
        return None
    if of_dependency := _wait_for_dependency(context, health, began):
        return of_dependency
    if earlier is None or earlier.awaited not in _OF_WORK:
        return None
    return replace(earlier, until=min(earlier.until, context.now + _RETRY))


def _wait_for_dependency(context: RuleContext, health: Health, began: float) -> Wait | None:
    """Returns the wait for work on what the resource depends on, itself or through others that are not ready."""
    waits, keys = [], _dependencies(health)[:_MOST_DEPENDENCIES]
    for key in keys:
        dependency = context.cluster.state(key, CustomResource)
        its = dependency.health if dependency else None
        if its is None or its.state is not State.FAILING:
            continue
        if its.work:
            waits.append(Wait(Awaited.DEPENDENCY, key, (its.since or began) + its.work.allowed))
        elif _names_a_fault(its):
            return None
        else:
            keys += [each for each in _dependencies(its) if each not in keys][: _MOST_DEPENDENCIES - len(keys)]
    # Each that takes its turn gives it more time, but one that is tried again and again must not do so for ever.
    longest = max(waits, key=lambda wait: wait.until, default=None)
    return longest and replace(longest, until=min(longest.until, began + _LONGEST_CHAIN))


def _maker_of_a_failed_copy(context: RuleContext, resource: CustomResource | Route, began: float | None) -> Key | None:
    """Returns the resource's owner, if that makes many such as this and this one has never been ready.

    A pool whose machines never join replaces each with another, and is the thing to fix.
    """
    owner = resource.owner
    if owner is None or not owner.group or not _is_generated_from(resource.name, owner.name):
        return None
    if began is None or resource.created is None or began > resource.created + _FIRST_STATUS:
        return None
    return context.cluster.owner(context.key)


def _is_generated_from(name: str, prefix: str) -> bool:
    return name.startswith(prefix) and _RANDOM_SUFFIX.fullmatch(name.removeprefix(prefix)) is not None


def _admission(route: Route) -> Health | None:
    """Returns a failing health if every router refuses the Route. One router may refuse a Route that another admits."""
    if not route.admissions or any(admission.status != "False" for admission in route.admissions):
        return None
    refusal = route.admissions[0]
    return Health(State.FAILING, "Admitted=False", refusal.reason, refusal.message, refusal.since)


def _while_retrying(context: RuleContext) -> Finding | None:
    """Returns the previous finding while the controller tries again.

    Without it, a resource that fails, tries again and fails would never have failed for long enough.
    """
    previous = context.previous
    if previous is None:
        return None
    not_before = 0.0 if context.was_ready_to_fire else NOT_YET
    return replace(previous, until=previous.until or context.now + _RETRY, not_before=not_before)


def _sign(health: Health) -> str:
    return f"{health.sign}, {words.brief(health.reason, 80)}" if health.reason else health.sign


def _describe(resource: CustomResource | Route) -> str:
    if isinstance(resource, Route):
        return words.kubectl("describe", f"route/{resource.name}", namespace=resource.namespace, program="oc")
    kind = f"{resource.of.lower()}.{resource.group}".rstrip(".")
    return words.kubectl("describe", f"{kind}/{resource.name}", namespace=resource.namespace)
