from detector.config.values import MINUTE
from detector.engine import words
from detector.engine.findings import Finding
from detector.engine.rule import Look, rule
from detector.engine.rules._messages import culprit
from detector.observations.facts import Job, Workload

_LONGEST_BACK_OFF = 18 * MINUTE


@rule(
    "Deployment",
    "ReplicaSet",
    "ReplicationController",
    "StatefulSet",
    "DaemonSet",
    "Job",
    name="PodCreationFailing",
    fires="a controller cannot create pods for {after}, as with a quota or an admission webhook",
    after=5 * MINUTE,
    stock={"kubernetes": "KubeDeploymentReplicasMismatch"},
)
def check(look: Look) -> Finding | None:
    workload, sign = look.state, look.view.sign("create-failed")
    if isinstance(workload, Workload):
        failure = workload.when("ReplicaFailure")
        if (
            failure is not None
            and failure.reason != "FailedDelete"
            and (failure.message or sign or workload.kind != "Deployment")
        ):
            return _finding(
                look, failure.message or (sign.message if sign else ""), failure.since or (sign.began if sign else None)
            )
        if not _lacks_pods(workload) or (workload.kind == "ReplicaSet" and workload.uid):
            return None
    if sign is None or sign.last <= (created := look.view.last("created")):
        return None
    finding = _finding(look, sign.message, max(sign.began, created))
    finding.until = sign.last + _LONGEST_BACK_OFF
    finding.proved = sign.last if workload is None else None
    return finding


def _lacks_pods(workload: Workload) -> bool:
    if workload.deleting:
        return False
    if isinstance(workload, Job):
        return not (workload.current or workload.paused or workload.when("Complete") or workload.when("Failed"))
    return workload.current is None or workload.desired is None or workload.current < workload.desired


def _finding(look: Look, why: str, since: float | None) -> Finding:
    what, suspects = culprit(why, look.subject.namespace)
    return Finding(
        words.because("cannot create pods", what.rpartition("is forbidden: ")[2]), since, why, suspects=suspects
    )
