"""What several rules ask about OpenShift's operators."""

import re
from collections.abc import Iterable

from detector.engine import words
from detector.engine.cluster.model import Cluster
from detector.engine.evaluation.findings import Finding, Suspect
from detector.engine.evaluation.rule import RuleContext
from detector.engine.graph.relations import NOT_READY_NODES
from detector.engine.keys import key_of, node_key
from detector.observations.facts import ClusterOperator

# No API declares these. They follow from the operators' health checks.
_NEEDS = {
    "authentication": ("ingress", "kube-apiserver"),
    "console": ("ingress", "authentication"),
    "dns": ("network",),
    "ingress": ("network",),
    "kube-apiserver": ("etcd",),
    "openshift-apiserver": ("kube-apiserver", "etcd"),
}


def operator_key(name: str) -> str:
    return key_of("ClusterOperator", "", name)


def unavailable(cluster: Cluster) -> list[ClusterOperator]:
    return [each for each in cluster.all(ClusterOperator) if each.when("Available", "False")]


def most_needed_first(names: Iterable[str]) -> list[str]:
    names = list(names)
    return sorted(names, key=lambda name: (-sum(name in _NEEDS.get(other, ()) for other in names), name))


def suspects(context: RuleContext, message: str) -> tuple[Suspect, ...]:
    down = {operator.name for operator in unavailable(context.cluster)}
    found = [Suspect(operator_key(name), "depends on") for name in _NEEDS.get(context.subject.name, ()) if name in down]
    named = {node_key(word.rstrip(".")) for word in re.findall(r"[\w.-]+", message)}
    return (*found, *(Suspect(node, "names") for node in sorted(named & context.cluster.subset(NOT_READY_NODES))))


def in_state(context: RuleContext, condition: str, status: str, summary: str) -> Finding | None:
    if isinstance(context.state, ClusterOperator):
        found = context.state.when(condition, status)
        if found is None:
            return None
        why = found.message or found.reason
        return Finding(words.because(summary, why), found.since, why, suspects=suspects(context, why))
    # From events alone, it lasts as long as the operator goes on reporting other things.
    signal, report = context.object.signal(f"reported-bad:{condition}"), context.object.signal("reported")
    mended = context.object.signal(f"reported-good:{condition}")
    if signal is None or report is None or (mended and mended.last >= signal.last):
        return None
    return Finding(summary, signal.last, signal.message, proved=report.last, until=report.until)
