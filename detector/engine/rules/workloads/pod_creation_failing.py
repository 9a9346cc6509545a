from detector.config.values import MINUTE
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Finding
from detector.engine.evaluation.evidence import Evidence, Repeating, evidence
from detector.engine.evaluation.rule import RuleContext, Unwatched, rule
from detector.engine.model.signal_names import SignalName
from detector.engine.rules._messages import find_culprit
from detector.observations.facts import DaemonSet, Deployment, Job, ReplicaSet, StatefulSet, Workload

# A controller's back-off grows to 1000 s.
_REFUSALS = Repeating((SignalName.CREATE_FAILED,), ended_by=(SignalName.CREATED,), lapse=18 * MINUTE)


@rule(
    Deployment,
    ReplicaSet,
    Unwatched("ReplicationController"),
    StatefulSet,
    DaemonSet,
    Job,
    name="PodCreationFailing",
    failure_mode=FailureMode.PODS_REFUSED,
    fires="a controller cannot create pods for {after}, as with a quota or an admission webhook",
    after=5 * MINUTE,
    stock={"kubernetes": "KubeDeploymentReplicasMismatch"},
)
def check(context: RuleContext) -> Finding | None:
    refusal = evidence(context, Workload, _in_state, _in_events)
    if refusal is None:
        return None
    culprit = find_culprit(refusal.message, context.subject.namespace)
    return culprit.explain(refusal.finding("cannot create pods", suspects=culprit.suspects), _without_pod_name)


def _without_pod_name(message: str) -> str:
    return message.rpartition("is forbidden: ")[2]


def _in_events(context: RuleContext) -> Evidence | None:
    refusal = _REFUSALS(context)
    if refusal is None:
        return None
    return refusal._replace(since=max(refusal.since or 0.0, context.object.last(SignalName.CREATED)))


def _in_state(context: RuleContext, workload: Workload) -> Evidence | None:
    if refusal := _by_its_condition(context, workload):
        return refusal
    if workload.deleting or (isinstance(workload, ReplicaSet) and workload.uid):  # it would have had the condition
        return None
    refusal = _in_events(context)
    # A DaemonSet's status is written only after its pods are created, so one that never got any desires none.
    if refusal is None or (isinstance(workload, DaemonSet) and workload.desired == 0):
        return refusal
    if not _lacks_pods(workload):
        return None
    signal = context.object.signal(SignalName.CREATE_FAILED)
    is_dated = signal is None or context.shows_its_start(signal) or context.object.signal(SignalName.CREATED)
    return refusal._replace(proved=None, since=refusal.since if is_dated else None)


def _by_its_condition(context: RuleContext, workload: Workload) -> Evidence | None:
    failure = workload.when("ReplicaFailure")
    if failure is None or failure.reason == "FailedDelete":
        return None
    if signal := context.object.signal(SignalName.CREATE_FAILED):
        return Evidence(failure.message or signal.message, failure.since or signal.began, signal.reason)
    if not failure.message and isinstance(workload, Deployment):  # `describe` leaves it out; its ReplicaSet says why
        return None
    return Evidence(failure.message, failure.since, failure.reason)


def _lacks_pods(workload: Workload) -> bool:
    if isinstance(workload, Job):
        has_ended = workload.when("Complete") or workload.when("Failed")
        return not (workload.current or workload.paused or has_ended)
    if workload.current is None or workload.desired is None:
        return True
    return workload.current < workload.desired
