from detector.config.values import MINUTE
from detector.engine.findings import Finding, Suspect
from detector.engine.keys import key_of
from detector.engine.rule import Look, rule
from detector.engine.rules._setup import failing_step


@rule(
    "Pod",
    name="VolumeMountFailing",
    fires="attaching or mounting a volume fails for {after}",
    quiet="a Secret that arrives late",
    after=5 * MINUTE,
    needs_events=True,
    stock={"kubernetes": "KubePodNotReady"},
)
def check(look: Look) -> Finding | None:
    claims = (key_of("PersistentVolumeClaim", look.pod.namespace, name) for name in look.pod.claims) if look.pod else ()
    suspects = tuple(Suspect(claim, "needs", "shared") for claim in claims)
    return failing_step(look, "mount-failed", "cannot mount a volume", "sandbox-failed", suspects=suspects)
