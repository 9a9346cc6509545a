from detector.config.values import HOUR, MINUTE
from detector.engine.base import words
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Finding, Suspect
from detector.engine.base.keys import key_of
from detector.engine.evaluation.rule import RuleContext, state_rule
from detector.engine.model.cluster import Cluster
from detector.engine.model.relations import OWNER
from detector.engine.model.signal_names import SignalName
from detector.engine.rules._mark_families import MarkFamily, read_marks, replace_marks
from detector.engine.rules._messages import find_culprit
from detector.engine.rules.workloads._schedules import is_due_in_utc, next_two_runs, shows_utc
from detector.observations.facts import CronJob, Job

_ONE_IS_ENOUGH = HOUR
_TO_START = 15.0  # the controller starts a run within a second or two of its time
_RUNS_VARY = 1.2  # a run may be this much longer than the longest before it
_LONGEST_SCHEDULE = 200


@state_rule(
    CronJob,
    name="CronJobMissed",
    failure_mode=FailureMode.RUNS_MISSED,
    fires="two runs of a CronJob in a row have not started and the first is {after} late, or one is an hour late",
    quiet="suspended; one overlap; a run no longer than its earlier ones",
    after=5 * MINUTE,
)
def check(context: RuleContext, cron_job: CronJob) -> Finding | None:
    if cron_job.deleting is not None:
        return None
    in_force = _in_force_since(context, cron_job)
    longest_run = _longest_run(context, cron_job)
    # A run that outlasts several of its times is made up for by one run at most, so its end counts too.
    last = max(
        filter(None, (cron_job.last_scheduled or cron_job.created, cron_job.last_succeeded, in_force)), default=None
    )
    if cron_job.suspended or last is None:
        return None
    runs = next_two_runs(cron_job, last, in_utc=_runs_in_utc(context, cron_job, in_force))
    if runs is None:
        return None
    first, second = runs
    if context.is_before(min(second + _TO_START, first + _ONE_IS_ENOUGH)):
        return None

    missed = "has missed its runs" if cron_job.partial else f"has missed its runs since {words.clock(first)}"
    if cron_job.active and cron_job.concurrency == "Forbid":
        return _blocked(context, cron_job, missed, first, longest_run)
    refusal = context.object.signal(SignalName.RUN_REFUSED)
    if refusal is None or refusal.last < last:
        remark = "No run is in its way, and none was refused. The controller manager starts them."
        return Finding(missed, first, remark="" if cron_job.partial else remark, subject=context.key)
    culprit = find_culprit(refusal.message, cron_job.namespace)
    finding = Finding(missed, first, quote=refusal.message, suspects=culprit.suspects, subject=context.key)
    return culprit.explain(finding)


def _in_force_since(context: RuleContext, cron_job: CronJob) -> float:
    """Returns when the CronJob was seen to be resumed, or given another schedule. Runs before then were not due."""
    schedule = f"{cron_job.suspended} {cron_job.time_zone} {cron_job.schedule}"[:_LONGEST_SCHEDULE]
    before = read_marks(context, MarkFamily.SCHEDULE)
    at_first_sight = min(cron_job.created or context.now, cron_job.last_scheduled or context.now)
    since = before.get(schedule, context.now if before else at_first_sight)
    replace_marks(context, MarkFamily.SCHEDULE, {schedule: since})
    return since


def _runs_in_utc(context: RuleContext, cron_job: CronJob, in_force: float) -> bool:
    """Whether it has only run at times that its schedule gives in UTC. Until its first run, the others tell."""
    last = cron_job.last_scheduled
    if last is None:
        context.again(context.now + _ONE_IS_ENOUGH)
        with context.cluster.tracker.recording():  # not noted, or each run would evaluate all that have not run
            return context.shared(_others_run_in_utc)
    if read_marks(context, MarkFamily.OTHER_ZONE):
        return False
    if is_due_in_utc(cron_job, last):
        return True
    if last >= in_force:  # else it was by an earlier schedule
        replace_marks(context, MarkFamily.OTHER_ZONE, {"": last})
    return False


def _others_run_in_utc(cluster: Cluster) -> bool:
    return {shows_utc(each) for each in cluster.all(CronJob)} - {None} == {True}


def _longest_run(context: RuleContext, cron_job: CronJob) -> float:
    """Returns the seconds that the longest successful run took. It is remembered, since history limits delete Jobs."""
    run = read_marks(context, MarkFamily.LONGEST_RUN)
    longest = run["end"] - run["start"] if run else 0.0
    if cron_job.active or not cron_job.last_scheduled or not cron_job.last_succeeded:
        return longest
    latest = cron_job.last_succeeded - cron_job.last_scheduled
    if latest > longest:
        replace_marks(
            context, MarkFamily.LONGEST_RUN, {"start": cron_job.last_scheduled, "end": cron_job.last_succeeded}
        )
    return max(longest, latest)


def _blocked(context: RuleContext, cron_job: CronJob, missed: str, first: float, longest_run: float) -> Finding | None:
    name = cron_job.active[0]
    key = key_of("Job", cron_job.namespace, name)
    job = context.cluster.state(key, Job)
    started = (job and (job.started or job.created)) or cron_job.last_scheduled or first
    for earlier in context.cluster.sources(Job, OWNER, context.key):
        if earlier.started and earlier.completed:
            longest_run = max(longest_run, earlier.completed - earlier.started)
    if not context.was_ready_to_fire and context.is_before(started + _RUNS_VARY * longest_run):
        return None
    return Finding(
        missed,
        first,
        reason=f"{f'Job {name}' if name else 'a run'} is still running, and its concurrency policy is Forbid",
        remark=f"No earlier run took more than {words.lasting(longest_run)}." if longest_run else "",
        next_step=words.kubectl("describe", f"job/{name}", namespace=cron_job.namespace) if name else "",
        suspects=(Suspect(key, "waits for"),),
        subject=context.key,
    )
