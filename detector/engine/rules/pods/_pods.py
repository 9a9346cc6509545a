"""What several rules ask about a pod."""

from detector.config.values import MINUTE
from detector.engine import words
from detector.engine.cluster import planned_maintenance
from detector.engine.evaluation.findings import Suspect
from detector.engine.evaluation.rule import RuleContext
from detector.engine.keys import node_key
from detector.observations.facts import Container, Pod

_STABLE = 4 * MINUTE
PULL_ERRORS = frozenset(
    {"ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "ImageInspectError"}
    | {"RegistryUnavailable", "SignatureValidationFailed"}
)
START_ERRORS = frozenset(
    {"CreateContainerConfigError", "CreateContainerError", "RunContainerError", "StartError", "ContainerCannotRun"}
    | {"PostStartHookError"}
)


def is_over(pod: Pod | None) -> bool:
    """It has ended or is being deleted, so nothing is expected of its containers."""
    return pod is not None and (pod.terminating or pod.phase in ("Succeeded", "Failed"))


def has_not_started(pod: Pod) -> bool:
    """None of its containers is at work."""
    return (
        not is_over(pod)
        and not pod.ready
        and all(c.state in ("waiting", None) or (c.init and c.state != "running") for c in pod.containers)
    )


def placed_at(pod: Pod) -> float | None:
    return pod.scheduled or pod.created


def container(context: RuleContext, name: str) -> Container | None:
    """Where an event or a table row names no container, the one in most trouble."""
    containers = context.pod.containers if context.pod else ()
    candidates = [each for each in containers if not name or each.name in (name, "")]
    return max(candidates, key=lambda each: (not each.ready, each.restarts or 0), default=None)


def named(name: str) -> str:
    return f"container {name}" if name else "a container"


def stable_at(container: Container) -> float | None:
    """When a container that kept dying will have run long enough to be believed. None if it is not running."""
    end = container.exit
    if container.state != "running":
        return None
    last_life = end.finished - end.started if end and end.finished and end.started else 0.0
    return (container.started or 0.0) + max(_STABLE, min(1.5 * last_life, 30 * MINUTE))


def logs(context: RuleContext, container: str, *flags: str) -> str:
    choice = ("-c", container) if container else ()
    return words.kubectl("logs", context.subject.name, *choice, *flags, namespace=context.subject.namespace)


def its_node(context: RuleContext) -> tuple[Suspect, ...]:
    return (Suspect(node_key(context.node), "has pods on"),) if context.node else ()


def node_excuse(context: RuleContext, since: float | None) -> float:
    return context.excused_until(
        since, [context.node] if planned_maintenance.is_absent(context.cluster, context.node) else []
    )
