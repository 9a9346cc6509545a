from detector.config.values import MINUTE
from detector.engine.findings import Finding, Suspect
from detector.engine.keys import node_key
from detector.engine.rule import Look, rule
from detector.engine.rules._setup import failing_step


@rule(
    "Pod",
    name="PodSandboxFailing",
    fires="a pod's sandbox, or its network, cannot be set up for {after}",
    after=5 * MINUTE,
    needs_events=True,
    stock={"kubernetes": "KubePodNotReady"},
)
def check(look: Look) -> Finding | None:
    runtime = (Suspect(node_key(look.node), "gets no sandbox on", "shared"),) if look.node else ()
    return failing_step(look, "sandbox-failed", "cannot get a sandbox", suspects=runtime)
