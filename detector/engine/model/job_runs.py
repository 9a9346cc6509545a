"""Which Jobs are runs of the same work, and how many runs of a CronJob have failed in a row."""

import re

from detector.engine.model.object_state import ObjectState
from detector.observations.facts import Job

MOST_FAILURES_IN_A_ROW = 100  # that are remembered of one CronJob
_FAILED_RUN = "failed-run:"  # and the Job's name; a mark on its CronJob, since history limits soon delete the Job
# A commit, a digest or a time. A small number is kept, as it may name a shard or a customer.
_STAMP = re.compile(r"(?=[a-f]*\d)[0-9a-f]{7,}|\d{8}t\d{4,6}z?")
_DATE = re.compile(r"(?<!\d)20\d\d-\d\d-\d\d(?:[-t]\d\d(?:-?\d\d){1,2}z?)?(?!\d)")
_REVISION = re.compile(r"v?\d+|[0-9a-f]{7}")  # in a hook's name, where a number is the release's


def work_of(job: Job) -> str:
    """Returns a name that the Job shares with the other runs of its work, in its namespace.

    The hooks of a Helm release are one work, since Helm runs a later hook only once the earlier ones have passed.
    """
    if job.helm_hook:
        return job.helm_release or job.name.rpartition("-")[0] or job.name
    parts = re.split(r"[-.]", _DATE.sub("", job.name_prefix or job.name))
    kept = [part for part in parts if part and not _STAMP.fullmatch(part)]
    if job.is_hook:
        kept = [part for part in kept if not _REVISION.fullmatch(part)]
    owner = f"{job.owner.kind}/{job.owner.name}" if job.owner else ""
    return f"{owner}/{'-'.join(kept) or job.name}"


def failed_runs(cron_job: ObjectState) -> dict[str, float]:
    """Returns when each run failed that no success has followed, by its name."""
    marks = (cron_job.marks or {}).items()
    return {name.removeprefix(_FAILED_RUN): time for name, time in marks if name.startswith(_FAILED_RUN)}


def note_failed_run(cron_job: ObjectState, name: str, time: float) -> None:
    cron_job.set_mark(_FAILED_RUN + name, time)
    runs = failed_runs(cron_job)
    if len(runs) > MOST_FAILURES_IN_A_ROW:
        cron_job.set_mark(_FAILED_RUN + min(runs, key=runs.__getitem__), None)


def forget_failed_runs(cron_job: ObjectState, before: float) -> None:
    for name, time in failed_runs(cron_job).items():
        if time <= before:
            cron_job.set_mark(_FAILED_RUN + name, None)
