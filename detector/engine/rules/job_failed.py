from detector.engine import words
from detector.engine.findings import Finding
from detector.engine.rule import Look, rule
from detector.observations.facts import Job


@rule(
    "Job",
    name="JobFailed",
    fires="a Job has failed for good; it resolves when the Job is deleted",
    quiet="a later run of the same CronJob that succeeded",
    stock={"kubernetes": "KubeJobFailed"},
)
def check(look: Look) -> Finding | None:
    job, sign = look.state, look.view.sign("job-failed")
    logs = words.kubectl("logs", f"job/{look.subject.name}", namespace=look.subject.namespace)
    if isinstance(job, Job):
        owner = look.cluster.owner(look.key)
        runs = look.cluster.owned(owner, Job) if owner and owner.startswith("CronJob/") else []
        if job.when("Complete") or any(
            run.when("Complete") and (run.created or 0) > (job.created or 0) for run in runs
        ):
            return None
        if failed := job.when("Failed"):
            why = failed.message or failed.reason or (sign.message if sign else "")
            return Finding(words.because("has failed", why), failed.since, why, logs)
        if job.uid:
            return None
    if sign is None:
        return None
    return Finding(words.because("has failed", sign.message), sign.last, sign.message, logs, happened=sign.last)
