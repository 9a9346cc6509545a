from detector.config.values import MINUTE
from detector.engine import words
from detector.engine.evaluation.findings import Finding
from detector.engine.evaluation.rule import RuleContext, Unwatched, rule
from detector.engine.rules._messages import culprit
from detector.engine.troubles import Trouble
from detector.observations.facts import DaemonSet, Deployment, Job, ReplicaSet, StatefulSet, Workload

_LONGEST_BACK_OFF = 18 * MINUTE


@rule(
    Deployment,
    ReplicaSet,
    Unwatched("ReplicationController"),
    StatefulSet,
    DaemonSet,
    Job,
    name="PodCreationFailing",
    trouble=Trouble.PODS_REFUSED,
    fires="a controller cannot create pods for {after}, as with a quota or an admission webhook",
    after=5 * MINUTE,
    stock={"kubernetes": "KubeDeploymentReplicasMismatch"},
)
def check(context: RuleContext) -> Finding | None:
    workload, signal = context.state, context.object.signal("create-failed")
    if isinstance(workload, Workload):
        failure = workload.when("ReplicaFailure")
        if (
            failure is not None
            and failure.reason != "FailedDelete"
            and (failure.message or signal or workload.kind != "Deployment")
        ):
            return _finding(
                context,
                failure.message or (signal.message if signal else ""),
                failure.since or (signal.began if signal else None),
            )
        if not _lacks_pods(workload) or (workload.kind == "ReplicaSet" and workload.uid):
            return None
    if signal is None or signal.last <= (created := context.object.last("created")):
        return None
    finding = _finding(context, signal.message, max(signal.began, created))
    finding.until = signal.last + _LONGEST_BACK_OFF
    finding.proved = signal.last if workload is None else None
    return finding


def _lacks_pods(workload: Workload) -> bool:
    if workload.deleting:
        return False
    if isinstance(workload, Job):
        return not (workload.current or workload.paused or workload.when("Complete") or workload.when("Failed"))
    return workload.current is None or workload.desired is None or workload.current < workload.desired


def _finding(context: RuleContext, why: str, since: float | None) -> Finding:
    what, suspects = culprit(why, context.subject.namespace)
    return Finding(
        words.because("cannot create pods", what.rpartition("is forbidden: ")[2]), since, why, suspects=suspects
    )
