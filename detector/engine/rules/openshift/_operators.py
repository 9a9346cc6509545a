"""What several rules ask about OpenShift's operators."""

import re

from detector.engine.base.findings import Finding, Suspect
from detector.engine.base.keys import node_key
from detector.engine.evaluation.evidence import Evidence
from detector.engine.evaluation.rule import RuleContext
from detector.engine.evaluation.shapes import ConditionHolds, condition
from detector.engine.model.cluster import Cluster
from detector.engine.model.relations import NOT_READY_NODES
from detector.engine.model.signal_names import SignalName
from detector.engine.rules._messages import first_line
from detector.observations.facts import ClusterOperator, Condition


def unavailable(cluster: Cluster) -> list[ClusterOperator]:
    return [each for each in cluster.all(ClusterOperator) if each.when("Available", "False")]


def suspects(context: RuleContext, message: str) -> tuple[Suspect, ...]:
    """Returns the failing nodes that an operator's message names."""
    named = {node_key(word.rstrip(".")) for word in re.findall(r"[\w.-]+", message)}
    return tuple(Suspect(node, "names") for node in sorted(named & context.cluster.subset(NOT_READY_NODES)))


class OperatorCondition:
    """`ConditionHolds` for an operator, which also reports its conditions in events, and names nodes in them."""

    def __init__(self, type: str, status: str, problem: str) -> None:
        self._type = type
        self._in_state = ConditionHolds(condition(type, status), problem, gist=first_line)

    def __call__(self, context: RuleContext) -> Finding | None:
        if isinstance(context.state, ClusterOperator):
            finding = self._in_state(context)
            if finding is not None and (found := context.state.condition(self._type)):
                finding.not_before = _settled_at(context, context.state, found)
        else:
            finding = self._in_events(context)
        if finding is not None:
            finding.suspects = suspects(context, finding.quote)
        return finding

    def _in_events(self, context: RuleContext) -> Finding | None:
        """Finds a reported condition, which lasts for as long as the operator goes on reporting other things."""
        known = context.object
        bad, report = known.signal(SignalName.REPORTED_BAD.of(self._type)), known.signal(SignalName.REPORTED)
        good = known.signal(SignalName.REPORTED_GOOD.of(self._type))
        if bad is None or report is None:
            return None
        if good is not None and good.last >= bad.last:
            return None
        reported = Evidence(bad.message, bad.last, proved=report.last, until=report.until)
        return reported.finding(self._in_state.problem, gist=first_line(bad.message))


def _settled_at(context: RuleContext, operator: ClusterOperator, undated: Condition) -> float:
    """Returns the time before which an undated condition must not fire.

    A row dates only Available. If that changed seconds ago, nothing shows that the rest has lasted.
    """
    available = operator.condition("Available")
    if undated.since is not None or available is None or available.since is None:
        return 0.0
    # The row of an operator that is unavailable has that condition's message, so another is from a fuller source.
    has_another_source = available.status == "False" and undated.message not in ("", available.message)
    return 0.0 if has_another_source else available.since + context.limits.after
