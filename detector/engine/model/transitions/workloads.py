"""The steps of rollouts, and how the runs of Jobs end."""

from detector.config.values import HOUR
from detector.engine.base.keys import namespace_key, reference_key
from detector.engine.model import job_runs
from detector.engine.model.revisions import RevisionMark, evaluate_revisions, note_annotations
from detector.engine.model.signal_names import Mark, SignalName
from detector.engine.model.transitions.update import Update
from detector.observations.facts import ControllerRevision, CustomResource, Deployment, Job, ReplicaSet, Workload

_RECENT = HOUR  # of the revisions that are there at first sight, an older one is no news

Revision = ReplicaSet | ControllerRevision


def note_workload(update: Update, before: Workload | None, after: Workload) -> None:
    if before is None:
        return
    known = update.known
    if (before.generation, before.observed_generation) != (after.generation, after.observed_generation):
        known.set_mark(Mark.ASKED, known.seen)
    if _takes_pods_away(before, after):
        evaluate_revisions(update.cluster, update.key)
        note_annotations(known, before.template, after.template)
    if isinstance(after, Deployment):
        return  # its conditions have their own times
    note_shrinking(update, before, after)
    if (before.updated, before.partition) != (after.updated, after.partition):
        known.set_mark(Mark.ADVANCED, known.seen)
    if has_no_ready_pod(before) != has_no_ready_pod(after):
        known.set_mark(Mark.DOWN, known.seen if has_no_ready_pod(after) else None)


def note_shrinking(update: Update, before: Workload | CustomResource | None, after: Workload | CustomResource) -> None:
    if before is not None and before.desired is not None and after.desired is not None:
        if after.desired < before.desired:
            update.known.set_mark(Mark.SHRUNK, update.known.seen)


def _takes_pods_away(before: Workload, after: Workload) -> bool:
    """Returns whether the write may leave a revision with no pod to evaluate it by.

    An autoscaler's many writes do not.
    """
    if before.template != after.template:
        return True
    if before.desired != after.desired:
        return after.desired == 0
    return before.generation != after.generation  # facts hold only a part of the template


def has_no_ready_pod(workload: Workload) -> bool:
    return workload.ready == 0 and bool(workload.desired)


def note_revision(update: Update, before: Revision | None, after: Revision) -> None:
    if after.owner is None or after.revision in (None, 0, 1):  # the first revision replaces nothing
        return
    if before is not None and before.revision == after.revision:
        return
    now = update.cluster.now
    is_renumbered = before is not None and before.revision is not None  # by a rollback
    time = now if is_renumbered else min(now, after.created or 0)
    if is_renumbered:
        update.known.set_mark(RevisionMark.RENUMBERED, now)
    if time > now - _RECENT:
        owner = reference_key(after.owner, after.namespace)
        update.note_on(owner, SignalName.REVISION, time, str(after.revision))
        update.cluster.record(time, owner, "Rollout", f"revision {after.revision}", True)


def note_job(update: Update, before: Job | None, job: Job) -> None:
    """Notes a Job's outcome on its CronJob, or a hook's success on its namespace, since the Job may soon be deleted."""
    outcome = job.when("Complete") or job.when("Failed")
    if outcome is None or (before is not None and before.when(outcome.type)):
        return
    time, has_failed = min(update.known.seen, outcome.since or update.known.seen), outcome.type == "Failed"
    if job.owner is not None and job.owner.kind == "CronJob":
        cron_job = reference_key(job.owner, job.namespace)
        if has_failed:
            job_runs.note_failed_run(update.cluster.edit(cron_job), job.name, time)
            update.changed(cron_job)
        else:
            job_runs.forget_failed_runs(update.cluster.edit(cron_job), time)
            update.note_on(cron_job, SignalName.RUN_SUCCEEDED, time)
    elif (job.is_hook or job.helm_hook) and not has_failed:
        update.note_on(namespace_key(job.namespace), SignalName.HOOK_SUCCEEDED.of(job_runs.work_of(job)), time)
