from detector.engine.base import words
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import NOT_YET, Finding
from detector.engine.base.keys import Key, kind_of, namespace_key
from detector.engine.evaluation import marks
from detector.engine.evaluation.evidence import Evidence, evidence
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.model import job_runs, targets
from detector.engine.model.cluster import Cluster
from detector.engine.model.relations import HAS_DONE
from detector.engine.model.signal_names import Mark, SignalName
from detector.observations.facts import CronJob, Exit, Job, Pod

_OUT_OF_TIME = "DeadlineExceeded"  # its pods were stopped, so their exit codes say nothing


@rule(
    Job,
    name="JobFailed",
    failure_mode=FailureMode.RUN_FAILED,
    fires="a Job has failed for good, or for a CronJob {count} in a row; it resolves when the Job is deleted",
    quiet="a later run of the same CronJob, hook or one-off Job that succeeded",
    count=1,
    stock={"kubernetes": "KubeJobFailed"},
)
def check(context: RuleContext) -> Finding | None:
    failure = evidence(context, Job, _in_state, _in_events)
    if failure is None:
        return None
    job = context.subject
    logs = words.kubectl("logs", f"job/{job.name}", namespace=job.namespace)
    finding = failure.finding("has failed", next_step="" if _has_deleted_its_pods(context, failure) else logs)
    if end := _last_exit(context):
        said = end.message or (end.reason if end.reason != "Error" else "")
        finding.quote, finding.remark = f"Exit {end.code}: {said}".removesuffix(": "), words.sentence(failure.message)
    elif (previous := context.previous) and previous.remark:  # its pods have been cleaned up since
        finding.quote, finding.remark = previous.quote, previous.remark
    cron_job = _cron_job_of(context)
    if cron_job is not None and (wanted := _failures_wanted(context)) > 1:
        in_a_row = _failures_in_a_row(context, cron_job)
        finding.reason = f"{words.counted(in_a_row, 'run')} in a row failed" if in_a_row > 1 else ""
        finding.not_before = NOT_YET if in_a_row < wanted else 0.0
    return finding


def _has_deleted_its_pods(context: RuleContext, failure: Evidence) -> bool:
    """Whether the Job's pods were still running when it failed, so that they and their logs went with it."""
    template = context.state.template if isinstance(context.state, Job) else None
    is_restarted_in_place = template is not None and template.restart_policy == "OnFailure"
    return is_restarted_in_place or failure.event_reason == "DeadlineExceeded"


def _last_exit(context: RuleContext) -> Exit | None:
    """Returns how the Job's last failed container ended. The Job itself only says that it has given up."""
    if isinstance(context.state, Job) and (failed := context.state.when("Failed")) and failed.reason == _OUT_OF_TIME:
        return None
    ends = (container.exit for pod in context.cluster.owned(context.key, Pod) for container in pod.containers)
    return max((end for end in ends if end and end.code), key=lambda end: end.finished or 0.0, default=None)


def _cron_job_of(context: RuleContext) -> Key | None:
    owner = context.cluster.owner(context.key)
    return owner if owner is not None and kind_of(owner) == CronJob.kind else None


def _failures_wanted(context: RuleContext) -> int:
    """Returns how many runs must fail in a row: by the nearest annotation, or else by the settings."""
    asked = marks.failures_in_a_row(context.cluster, context.key) or context.limits.count
    return min(asked, job_runs.MOST_FAILURES_IN_A_ROW)


def _failures_in_a_row(context: RuleContext, cron_job: Key) -> int:
    known = context.cluster.get(cron_job)
    succeeded = _last_success(context.cluster, cron_job)
    remembered = {name for name, time in job_runs.failed_runs(known).items() if time > succeeded} if known else set()
    return len(remembered | context.shared(_failed_runs_that_exist, cron_job) | {context.subject.name})


def _failed_runs_that_exist(cluster: Cluster, cron_job: Key) -> set[str]:
    succeeded = max(_last_success(cluster, cron_job), _newest_good_run(cluster, cron_job))
    runs = cluster.owned(cron_job, Job)
    return {run.name for run in runs if (failed := run.when("Failed")) and (failed.since or 0.0) > succeeded}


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
    if cron_job := _cron_job_of(context):
        return context.shared(_newest_good_run, cron_job) > created or _last_success(cluster, cron_job) > failed
    if not job.is_hook and not job.helm_hook:  # one that ran beside it may have had another part of the work
        return context.shared(_newest_good_job, targets.work_key(job)) > failed > 0
    namespace = cluster.get(namespace_key(job.namespace))
    succeeded = namespace.signal(SignalName.HOOK_SUCCEEDED.of(job_runs.work_of(job))) if namespace else None
    if succeeded is not None and succeeded.last > failed:
        return True
    return context.shared(_newest_good_job, targets.work_key(job)) > created


def _last_success(cluster: Cluster, cron_job: Key) -> float:
    """Returns when the CronJob last succeeded, even if that run is gone."""
    known = cluster.get(cron_job)
    if known is None:
        return 0.0
    by_its_status = known.state.last_succeeded if isinstance(known.state, CronJob) else None
    return max(by_its_status or 0.0, known.last(SignalName.RUN_SUCCEEDED))


def _newest_good_run(cluster: Cluster, cron_job: Key) -> float:
    return max((run.created or 0.0 for run in cluster.owned(cron_job, Job) if run.when("Complete")), default=0.0)


def _newest_good_job(cluster: Cluster, work: Key) -> float:
    """Returns when the newest successful Job of this work was created."""
    return max((job.created or 0.0 for job in cluster.sources(Job, HAS_DONE, work)), default=0.0)
