from detector.config.values import MINUTE
from detector.engine.evaluation.findings import Finding, Suspect
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.keys import key_of
from detector.engine.rules.pods._setup import failing_step
from detector.engine.troubles import Trouble
from detector.observations.facts import Event, Pod


@rule(
    Pod,
    name="VolumeMountFailing",
    trouble=Trouble.NO_VOLUME,
    fires="attaching or mounting a volume fails for {after}",
    quiet="a Secret that arrives late",
    after=5 * MINUTE,
    needs=(Event,),
    stock={"kubernetes": "KubePodNotReady"},
)
def check(context: RuleContext) -> Finding | None:
    claims = (
        (key_of("PersistentVolumeClaim", context.pod.namespace, name) for name in context.pod.claims)
        if context.pod
        else ()
    )
    suspects = tuple(Suspect(claim, "needs", "shared") for claim in claims)
    return failing_step(context, "mount-failed", "cannot mount a volume", "sandbox-failed", suspects=suspects)
