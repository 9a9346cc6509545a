from detector.engine import words
from detector.engine.cluster.model import Cluster
from detector.engine.evaluation.findings import Finding
from detector.engine.evaluation.rule import RuleContext, rule
from detector.engine.troubles import Trouble
from detector.observations.facts import Job


@rule(
    Job,
    name="JobFailed",
    trouble=Trouble.RUN_FAILED,
    fires="a Job has failed for good; it resolves when the Job is deleted",
    quiet="a later run of the same CronJob that succeeded",
    stock={"kubernetes": "KubeJobFailed"},
)
def check(context: RuleContext) -> Finding | None:
    job, signal = context.state, context.object.signal("job-failed")
    logs = words.kubectl("logs", f"job/{context.subject.name}", namespace=context.subject.namespace)
    if isinstance(job, Job):
        owner = context.cluster.owner(context.key)
        if job.when("Complete"):
            return None
        if job.when("Failed") or signal:
            if owner and owner.startswith("CronJob/") and context.shared(_last_good_run, owner) > (job.created or 0):
                return None
        if failed := job.when("Failed"):
            why = failed.message or failed.reason or (signal.message if signal else "")
            return Finding(words.because("has failed", why), failed.since, why, logs)
        if job.uid:
            return None
    if signal is None:
        return None
    return Finding(words.because("has failed", signal.message), signal.last, signal.message, logs, happened=signal.last)


def _last_good_run(cluster: Cluster, cron_job: str) -> float:
    return max((run.created or 0 for run in cluster.owned(cron_job, Job) if run.when("Complete")), default=0.0)
