from detector.config.values import MINUTE
from detector.engine.evaluation.findings import Finding, Suspect
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.keys import node_key
from detector.engine.rules.pods._setup import failing_step
from detector.engine.troubles import Trouble
from detector.observations.facts import Event, Pod


@rule(
    Pod,
    name="PodSandboxFailing",
    trouble=Trouble.NO_SANDBOX,
    fires="a pod's sandbox, or its network, cannot be set up for {after}",
    after=5 * MINUTE,
    needs=(Event,),
    stock={"kubernetes": "KubePodNotReady"},
)
def check(context: RuleContext) -> Finding | None:
    runtime = (Suspect(node_key(context.node), "gets no sandbox on", "shared"),) if context.node else ()
    return failing_step(context, "sandbox-failed", "cannot get a sandbox", suspects=runtime)
