"""What several rules ask about OpenShift's operators."""

import re

from detector.engine.base import words
from detector.engine.base.findings import Finding, Suspect
from detector.engine.base.keys import node_key
from detector.engine.evaluation.evidence import Evidence, evidence
from detector.engine.evaluation.rule import RuleContext
from detector.engine.model.cluster import Cluster
from detector.engine.model.relations import NOT_READY_NODES
from detector.engine.model.signal_names import SignalName
from detector.observations.facts import ClusterOperator, Condition


def unavailable(cluster: Cluster) -> list[ClusterOperator]:
    return [each for each in cluster.all(ClusterOperator) if each.when("Available", "False")]


def suspects(context: RuleContext, message: str) -> tuple[Suspect, ...]:
    """The failing nodes that its message names."""
    named = {node_key(word.rstrip(".")) for word in re.findall(r"[\w.-]+", message)}
    return tuple(Suspect(node, "names") for node in sorted(named & context.cluster.subset(NOT_READY_NODES)))


def condition_is(context: RuleContext, condition: str, status: str, summary: str) -> Finding | None:
    def in_state(context: RuleContext, operator: ClusterOperator) -> Evidence | None:
        found = operator.when(condition, status)
        if found is None:
            return None
        return Evidence(found.message or found.reason, found.since, not_before=_settled_at(context, operator, found))

    def in_events(context: RuleContext) -> Evidence | None:
        """It lasts for as long as the operator goes on reporting other things."""
        known = context.object
        bad, report = known.signal(SignalName.REPORTED_BAD.of(condition)), known.signal(SignalName.REPORTED)
        good = known.signal(SignalName.REPORTED_GOOD.of(condition))
        if bad is None or report is None:
            return None
        if good is not None and good.last >= bad.last:
            return None
        return Evidence(bad.message, bad.last, proved=report.last, until=report.until)

    found = evidence(context, ClusterOperator, in_state, in_events)
    if found is None:
        return None
    # The first line is the title's. The cause is often in a later one, so the detail is the whole message.
    first_line = found.message.strip().partition("\n")[0]
    return found.finding(words.because(summary, first_line), suspects=suspects(context, found.message))


def _settled_at(context: RuleContext, operator: ClusterOperator, undated: Condition) -> float:
    """A row dates only Available. If that changed seconds ago, nothing shows that the rest has lasted."""
    available = operator.condition("Available")
    if undated.since is not None or available is None or available.since is None:
        return 0.0
    # The row of an operator that is unavailable has that condition's message, so another is from a fuller source.
    is_told_elsewhere = available.status == "False" and undated.message not in ("", available.message)
    return 0.0 if is_told_elsewhere else available.since + context.limits.after
