from detector.engine import words
from detector.engine.evaluation.findings import Finding
from detector.engine.evaluation.rule import RuleContext, rule
from detector.observations.facts import Job


@rule(
    "Job",
    name="JobFailed",
    fires="a Job has failed for good; it resolves when the Job is deleted",
    quiet="a later run of the same CronJob that succeeded",
    stock={"kubernetes": "KubeJobFailed"},
)
def check(context: RuleContext) -> Finding | None:
    job, signal = context.state, context.object.signal("job-failed")
    logs = words.kubectl("logs", f"job/{context.subject.name}", namespace=context.subject.namespace)
    if isinstance(job, Job):
        owner = context.cluster.owner(context.key)
        runs = context.cluster.owned(owner, Job) if owner and owner.startswith("CronJob/") else []
        if job.when("Complete") or any(
            run.when("Complete") and (run.created or 0) > (job.created or 0) for run in runs
        ):
            return None
        if failed := job.when("Failed"):
            why = failed.message or failed.reason or (signal.message if signal else "")
            return Finding(words.because("has failed", why), failed.since, why, logs)
        if job.uid:
            return None
    if signal is None:
        return None
    return Finding(words.because("has failed", signal.message), signal.last, signal.message, logs, happened=signal.last)
