"""Which readiness gate keeps pods out of service, though their containers are ready."""

from collections import Counter

from detector.engine.base import words
from detector.observations.facts import Condition, Pod


def held_by_gate(pods: list[Pod]) -> str:
    """Returns a clause on the gate that holds the most of these pods, or "" if none holds any."""
    gates = [gate for pod in pods if _is_otherwise_ready(pod) for gate in pod.unmet_gates]
    if not gates:
        return ""
    [(type, held)] = Counter(sorted(gate.type for gate in gates)).most_common(1)
    gate = next(gate for gate in gates if gate.type == type)
    return f"readiness gate {type} holds back {words.counted(held, 'pod')} whose containers are ready{_answer(gate)}"


def _is_otherwise_ready(pod: Pod) -> bool:
    """Returns whether only its gates can be at fault. A load balancer's gate is false for any pod that is broken."""
    serving = [each for each in pod.containers if each.sidecar or not each.init]
    return not pod.terminating and bool(serving) and all(each.ready for each in serving)


def _answer(gate: Condition) -> str:
    if said := ": ".join(filter(None, (gate.reason, gate.message))):
        return f" ({words.brief(said)})"
    return ", and no controller has answered it" if gate.status == "Unknown" and gate.since is None else ""
