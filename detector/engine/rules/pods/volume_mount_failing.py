from detector.config.values import MINUTE
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Finding
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.model.signal_names import SignalName
from detector.engine.rules._messages import find_culprit
from detector.engine.rules.pods._pods import its_claims
from detector.engine.rules.pods._setup import failing_step
from detector.observations.facts import Event, Pod


@rule(
    Pod,
    name="VolumeMountFailing",
    failure_mode=FailureMode.NO_VOLUME,
    fires="attaching or mounting a volume fails for {after}",
    quiet="a Secret that arrives late; a forced detach",
    after=5 * MINUTE,
    needs=(Event,),
    stock={"kubernetes": "KubePodNotReady"},
)
def check(context: RuleContext) -> Finding | None:
    failure = failing_step(context, SignalName.MOUNT_FAILED, SignalName.DEVICES_FAILED, SignalName.SANDBOX_FAILED)
    if failure is None:
        return None
    culprit = find_culprit(failure.message, context.subject.namespace, context.node)
    finding = failure.finding("cannot mount a volume", suspects=culprit.suspects or its_claims(context))
    return culprit.explain(finding)
