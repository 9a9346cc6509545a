"""What several rules ask about a pod."""

from detector.config.values import MINUTE
from detector.engine.base import words
from detector.engine.base.findings import Suspect
from detector.engine.base.keys import key_of
from detector.engine.evaluation.rule import RuleContext
from detector.engine.model.dependencies import template_of
from detector.engine.model.signal_names import SignalName
from detector.observations.facts import Container, Pod, PodTemplate

# A container that kept dying has recovered once it has run this long, and half as long again as it last did.
STABLE = 4 * MINUTE
_LONGEST_PROBATION = 30 * MINUTE  # one that had run for days need not do so again
_UNNAMED = "unknown"  # what the readers call an object whose name was cut off

# Each shows that the kubelet has got as far as the pod's containers.
CONTAINER_STEPS = (SignalName.PULLING, SignalName.PULLED, SignalName.STARTED)


def is_over(pod: Pod | None) -> bool:
    """Whether the pod has ended or is being deleted, so that nothing is expected of its containers."""
    return pod is not None and (pod.terminating or pod.has_ended)


def has_not_started(pod: Pod) -> bool:
    """Whether the pod should run, and none of its containers is at work."""
    if is_over(pod) or pod.ready:
        return False
    return not any(map(_has_started, pod.containers))


def _has_started(container: Container) -> bool:
    if container.init:
        return container.state == "running"
    return container.state in ("running", "terminated")


def placed_at(pod: Pod) -> float | None:
    return pod.scheduled or pod.created


def container(context: RuleContext, name: str) -> Container | None:
    """Returns the named container or, where an event or a table row names none, the one in most trouble."""
    containers = context.pod.containers if context.pod else ()
    candidates = [each for each in containers if not name or each.name in (name, "")]
    return max(candidates, key=lambda each: (not each.ready, each.restarts or 0), default=None)


def template(context: RuleContext) -> PodTemplate | None:
    """Returns the pod's own spec, or else that of its nearest owner."""
    return template_of(context.cluster, context.key)


def named(name: str, *, is_init: bool = False) -> str:
    if is_init:
        return f"init container {name}" if name else "an init container"
    return f"container {name}" if name else "a container"


def on_node(node: str | None) -> str:
    return f" on node {node}" if node else ""


def stable_at(container: Container) -> float | None:
    """Returns when a container that kept dying will have run long enough to count as recovered, if it is running."""
    if container.state != "running":
        return None
    end = container.exit
    last_life = end.finished - end.started if end and end.finished and end.started else 0.0
    return (container.started or 0.0) + max(STABLE, min(1.5 * last_life, _LONGEST_PROBATION))


def logs(context: RuleContext, container: str, *flags: str) -> str:
    pod = context.subject
    if pod.name == _UNNAMED:
        return words.kubectl("get", "pods", namespace=pod.namespace)
    # A row names no container. kubectl would choose the first, which may be well or never have run.
    arguments = ("-c", container, *flags) if container else (*flags, "--all-containers", "--ignore-errors")
    return words.kubectl("logs", pod.name, *arguments, namespace=pod.namespace)


def its_claims(context: RuleContext) -> tuple[Suspect, ...]:
    claims = context.pod.claims if context.pod else ()
    namespace = context.subject.namespace
    return tuple(Suspect(key_of("PersistentVolumeClaim", namespace, name), "needs", "shared") for name in claims)
