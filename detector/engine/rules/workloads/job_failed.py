from detector.engine.base import words
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Finding
from detector.engine.base.keys import Key, kind_of, namespace_key
from detector.engine.evaluation.evidence import Evidence, evidence
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.model.cluster import Cluster
from detector.engine.model.signal_names import Mark, SignalName
from detector.engine.model.transitions.workloads import release_of
from detector.observations.facts import CronJob, Job


@rule(
    Job,
    name="JobFailed",
    failure_mode=FailureMode.RUN_FAILED,
    fires="a Job has failed for good; it resolves when the Job is deleted",
    quiet="a later run of the same CronJob, or a later hook of the same Helm release, that succeeded",
    stock={"kubernetes": "KubeJobFailed"},
)
def check(context: RuleContext) -> Finding | None:
    failure = evidence(context, Job, _in_state, _in_events)
    if failure is None:
        return None
    job = context.subject
    logs = words.kubectl("logs", f"job/{job.name}", namespace=job.namespace)
    return failure.finding("has failed", next_step=logs)


def _in_events(context: RuleContext) -> Evidence | None:
    signal = context.object.signal(SignalName.JOB_FAILED)
    return Evidence(signal.message, signal.last, signal.reason, happened=signal.last) if signal else None


def _in_state(context: RuleContext, job: Job) -> Evidence | None:
    if job.when("Complete"):
        return None
    reported = _in_events(context)
    if failed := job.when("Failed"):
        why = failed.message or failed.reason or (reported.message if reported else "")
        failure: Evidence | None = Evidence(why, failed.since, failed.reason)
    else:
        failure = None if job.uid else reported  # a row of a table need not show that it has failed
    if failure is None or context.object.mark(Mark.SUPERSEDED) is not None:
        return None
    if _has_succeeded_since(context, job, failure.since or job.created or 0.0):
        context.remember(Mark.SUPERSEDED, context.now)  # the run that shows it may soon be deleted
        return None
    return failure


def _has_succeeded_since(context: RuleContext, job: Job, failed: float) -> bool:
    cluster, created = context.cluster, job.created or 0.0
    owner = cluster.owner(context.key)
    if owner is not None and kind_of(owner) == CronJob.kind:
        return context.shared(_newest_good_run, owner) > created or _last_success(cluster, owner) > failed
    if not job.helm_hook:
        return False
    release, namespace = release_of(job), cluster.get(namespace_key(job.namespace))
    succeeded = namespace.signal(SignalName.HOOK_SUCCEEDED.of(release)) if namespace else None
    if succeeded is not None and succeeded.last > failed:
        return True
    return context.shared(_newest_good_hooks, job.namespace).get(release, 0.0) > created


def _last_success(cluster: Cluster, cron_job: Key) -> float:
    """Returns when the CronJob last succeeded, even if that run is gone."""
    known = cluster.get(cron_job)
    if known is None:
        return 0.0
    by_its_status = known.state.last_succeeded if isinstance(known.state, CronJob) else None
    return max(by_its_status or 0.0, known.last(SignalName.RUN_SUCCEEDED))


def _newest_good_run(cluster: Cluster, cron_job: Key) -> float:
    return max((run.created or 0.0 for run in cluster.owned(cron_job, Job) if run.when("Complete")), default=0.0)


def _newest_good_hooks(cluster: Cluster, namespace: str) -> dict[str, float]:
    """Returns, by Helm release, when its newest successful hook was created."""
    hooks = [job for job in cluster.all(Job, namespace) if job.helm_hook and job.when("Complete")]
    return {release_of(job): job.created or 0.0 for job in sorted(hooks, key=lambda job: job.created or 0.0)}
