import re

from detector.config.values import MINUTE
from detector.engine.base import words
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Finding, Suspect
from detector.engine.base.keys import key_of, node_key
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.model.signal_names import SignalName
from detector.engine.rules._messages import find_culprit, unwrapped
from detector.engine.rules.pods._mechanisms import memory_limit
from detector.engine.rules.pods._setup import failing_step
from detector.observations.facts import Event, Pod

_PLUGIN = re.compile(r'(?:plugin type=|networkPlugin )\\*"?([\w.-]+)')


@rule(
    Pod,
    name="PodSandboxFailing",
    failure_mode=FailureMode.NO_SANDBOX,
    fires="a pod's sandbox, its network or its devices cannot be set up for {after}",
    after=5 * MINUTE,
    needs=(Event,),
    stock={"kubernetes": "KubePodNotReady"},
)
def check(context: RuleContext) -> Finding | None:
    failure = failing_step(context, SignalName.DEVICES_FAILED, SignalName.SANDBOX_FAILED)
    problem = "cannot get its devices" if failure else "cannot get a sandbox"
    failure = failure or failing_step(context, SignalName.SANDBOX_FAILED)
    if failure is None:
        return None
    culprit = find_culprit(failure.message, context.subject.namespace, context.node)
    finding = culprit.explain(failure.finding(problem), unwrapped)
    if "OOM-killed" in failure.message:  # the sandbox itself does not fit in the pod's limit, on any node
        finding.reason = words.clauses(finding.reason, memory_limit(context, ""))
        return finding
    finding.suspects = culprit.suspects
    if context.node and not culprit.suspects:
        finding.suspects = (Suspect(node_key(context.node), "gets no sandbox on", "shared"),)
    elif not culprit.suspects and (plugin := _PLUGIN.search(failure.message)):  # a table of events names no node
        finding.suspects = (Suspect(key_of("NetworkPlugin", "", plugin[1]), "gets no network from", "shared"),)
    return finding
