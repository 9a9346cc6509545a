import re

from detector.config.values import MINUTE
from detector.engine.base import words
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Finding, Suspect
from detector.engine.base.keys import Key, key_of, title
from detector.engine.evaluation.rule import RuleContext, state_rule
from detector.engine.rules.resources import _finalizers
from detector.observations.facts import Condition, Namespace, Object, Pod

_DISCOVERY = "NamespaceDeletionDiscoveryFailure"
# The most telling first.
_OBSTACLES = (
    _DISCOVERY,
    "NamespaceDeletionGroupVersionParsingFailure",
    "NamespaceDeletionContentFailure",
    "NamespaceFinalizersRemaining",
    "NamespaceContentRemaining",
)
_API = re.compile(r"(?<![\w./-])([a-z0-9.-]{1,253})/(v\d[a-z0-9]{0,20}): ")


@state_rule(
    Namespace,
    name="NamespaceStuckTerminating",
    failure_mode=FailureMode.STUCK_TERMINATING,
    fires="a namespace is still there {after} after its deletion",
    quiet="pods inside their grace period",
    after=10 * MINUTE,
)
def check(context: RuleContext, namespace: Namespace) -> Finding | None:
    if namespace.deleting is None and not namespace.terminating:
        return None
    obstacles = [condition for type in _OBSTACLES if (condition := namespace.when(type))]
    deadlines = (pod.deleting for pod in context.cluster.all(Pod, namespace.name) if pod.deleting)
    reason, suspects = _what_holds_it(context, namespace, obstacles)
    return Finding(
        "is stuck terminating",
        namespace.deleting or context.onset(seen=context.last_change),
        reason=reason,
        quote=" ".join(f"{condition.message.rstrip('.')}." for condition in obstacles if condition.message),
        gist="" if reason or not obstacles else obstacles[0].message,
        next_step=words.kubectl("describe", f"namespace/{namespace.name}"),
        not_before=max((deadline + _finalizers.CLEAN_UP for deadline in deadlines), default=0.0),
        suspects=suspects,
    )


def _what_holds_it(
    context: RuleContext, namespace: Namespace, obstacles: list[Condition]
) -> tuple[str, tuple[Suspect, ...]]:
    """Returns our reason and the suspects. The reason is empty where the first obstacle's message says it all."""
    first = next(iter(obstacles), None)
    if first is not None and first.type == _DISCOVERY and (apis := _API.findall(first.message)):
        names = words.listed(f"{group}/{version}" for group, version in apis)
        suspects = (Suspect(key_of("APIService", "", f"{version}.{group}"), "waits for") for group, version in apis)
        return f"it cannot be emptied while the API {names} does not answer", tuple(suspects)
    if held := _held_object(context, namespace):
        key, state = held
        why = f"{title(key)} is held by finalizer {words.listed(state.finalizers)}"
        if pods := _finalizers.pods_awaited(context.cluster, key, state):
            why = f"{title(key)} is held, as {_finalizers.held_by(state, pods)}"
        return why, (Suspect(key, "waits for"),)
    if first is not None:
        return "" if first.message else first.reason, ()
    return _finalizers.held_by(namespace, []), ()


def _held_object(context: RuleContext, namespace: Namespace) -> tuple[Key, Object] | None:
    for key in context.cluster.keys_in(namespace.name):
        state = context.cluster.state(key, Object)
        if state is not None and state.finalizers:
            return key, state
    return None
