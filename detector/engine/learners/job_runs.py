"""JobOverrunning: a CronJob's run is still going, far past the time that its runs take."""

import math
from collections.abc import Iterator
from functools import partial

from msgspec import Struct

from detector.config.values import DAY, HOUR, MINUTE
from detector.engine.base import words
from detector.engine.base.findings import AlertType, Finding, Suspect
from detector.engine.base.keys import kind_of, subject_of
from detector.engine.learned import BaselineSummary, Plot
from detector.engine.learners.learner import CLOCK_GROWTH, Learner, LearnerContext
from detector.engine.learners.stories import News, Story, plot_of
from detector.engine.model.baselines import Design, Sample
from detector.observations.facts import Job, State

_IDLE = 100 * DAY  # so that a quarterly CronJob is remembered
# Each is by CronJob, in seconds. One run of the day often has more to do than the others, so a day must be seen. A hung
# run can hold up all later ones, so there may never be more than two.
RUNS = Design(table="runs", length=20, idle=_IDLE, warm_up=DAY, least_values=2)
LONGEST_RUNS = Design(table="longest-runs", length=14, period=DAY, idle=_IDLE)
OVERRUNS = Design(table="overruns", length=2, idle=8 * DAY)  # so that a weekly one meets the one before

_QUICK = 5 * MINUTE  # waiting for a node and an image can take this long, whatever the run
_ONE_DEVIATION = 0.84  # the quantile that lies a standard deviation above the median
_MOST_TIMES_THE_LONGEST = 5  # whatever the spread, or runs that had nothing to do would excuse any hang
_SAME_TIME = HOUR + 5 * MINUTE  # summer time comes and goes, and a run may start late
_GIVE_UP = DAY  # the alert ends after this long


class _Running(Struct, gc=False, array_like=True):
    cron_job: str
    since: float
    reported: float | None = None


class JobRuns(Learner):
    alert = AlertType(
        name="JobOverrunning",
        fires="a CronJob's run is still going, far past the time that its runs take",
        quiet="the first day and the first two runs; runs whose length varies widely; a suspended Job",
        severity="info",
        learned=True,
    )
    design, account = RUNS, ("run", 1.5)

    def __init__(self, context: LearnerContext) -> None:
        super().__init__(context)
        self._longest, self._overruns = context.store.open(LONGEST_RUNS), context.store.open(OVERRUNS)
        self._running = context.tables.open("running-jobs", _Running)  # by Job

    def reads(self, fact: type[State], deleted: bool) -> bool:
        return fact is Job

    def on_state(self, key: str, before: State | None, after: State, deleted: bool) -> None:
        cron_job = self._cluster.owner(key)
        if not isinstance(after, Job) or cron_job is None or kind_of(cron_job) != "CronJob":
            return
        running = self._running.get(key) if before is not None else None
        self._running.drop(key)
        # The Job's own times are used, so a run that ended unwatched counts too, as do those that the first list shows.
        started = after.started or after.created or self._cluster.now
        if complete := after.when("Complete"):
            was_complete = isinstance(before, Job) and before.when("Complete")
            ended = after.completed or complete.since
            if not was_complete and ended is not None and 0 <= ended - started <= _IDLE:
                self._learn(cron_job, self._on_our_clock(ended), ended - started)
        elif not deleted and _is_running(after):
            self._running.put(key, running or _Running(cron_job, self._on_our_clock(started)))

    def on_forgotten(self, key: str, last: State) -> None:
        self._running.drop(key)

    def _on_our_clock(self, time: float) -> float:
        return min(time, self._cluster.now) - self._context.stepped

    def _learn(self, cron_job: str, ended: float, seconds: float) -> None:
        if self._baselines.is_warm(cron_job) and ended >= self._baselines.histories[cron_job].last:
            score = seconds / self._usual_most(cron_job)
            self._account.note(score)
            if score > self._account.factor and not self._is_a_habit(cron_job, ended, seconds):
                return
        self._baselines.learn_one(cron_job, seconds, at=ended)
        self._longest.learn_one(cron_job, seconds, at=ended)

    def _is_a_habit(self, cron_job: str, ended: float, seconds: float) -> bool:
        """Notes an overrun, and returns whether it is the third of late or comes at the same time as last week's."""
        began = ended - seconds
        earlier = [each for each in self._overruns.samples(cron_job) if ended - each.time < OVERRUNS.idle]
        if earlier and began < earlier[-1].time:
            return False  # runs that hung together had one cause
        self._overruns.learn_one(cron_job, seconds, at=ended)
        is_weekly = any(abs(began - (time - took) - 7 * DAY) <= _SAME_TIME for time, took in earlier)
        return is_weekly or len(earlier) == OVERRUNS.length

    def _usual_most(self, cron_job: str) -> float:
        """Returns the longest of the last runs and the last days, times how far chance may pass that."""
        runs = self._baselines
        longest = max(runs.usual_most(cron_job), self._longest.usual_most(cron_job))
        spread = max(1.0, runs.quantile(cron_job, _ONE_DEVIATION) / max(1.0, runs.typical(cron_job)))
        count = len(runs.values(cron_job))
        doubt = (count / (count - 1)) ** 2  # a few runs understate how far runs vary: 4 for two, and 1.1 for twenty
        return max(_QUICK, longest * min(spread * doubt, _MOST_TIMES_THE_LONGEST))

    def _limit(self, cron_job: str) -> float:
        return self._usual_most(cron_job) * self._account.factor

    def evaluate(self) -> bool:
        now, is_busy = self._context.now, False
        overrunning: dict[str, list[str]] = {}
        for key, running in sorted(self._running.rows.items(), key=lambda row: (row[1].since, row[0])):
            has_given_up = running.reported is not None and now - running.reported > _GIVE_UP
            if has_given_up or running.cron_job not in self._baselines.histories or not self._context.watches("Job"):
                continue
            is_busy |= now - running.since < _IDLE
            if self._is_overrunning(running):
                running.reported = running.reported or now
                self._running.touch(key)
                overrunning.setdefault(running.cron_job, []).append(key)
        for cron_job, jobs in overrunning.items():
            seconds = now - self._running.rows[jobs[0]].since
            tell = partial(self._story, cron_job, jobs)
            self._report(cron_job, News(tell, seconds, now + 2 * MINUTE, " ".join(jobs), CLOCK_GROWTH))
        return is_busy

    def _is_overrunning(self, running: _Running) -> bool:
        seconds = self._context.now - running.since
        if not self._baselines.is_warm(running.cron_job):
            return False
        if running.reported is None and seconds <= self._limit(running.cron_job):
            return False
        return seconds > self._feedback.allowed("run", running.cron_job) * MINUTE

    def _story(self, cron_job: str, jobs: list[str]) -> Story:
        now, since, job = self._context.now, self._running.rows[jobs[0]].since, subject_of(jobs[0])
        minutes, runs = math.floor((now - since) / MINUTE), self._baselines.values(cron_job)
        finding = Finding(
            f"has a run, {job.name}, that is still going after {minutes} minutes, "
            f"where {words.lasting(max(1, self._baselines.typical(cron_job)))} is usual",
            since,
            remark=f"It began at {words.clock(since + self._context.stepped)}. "
            f"The longest of the last {len(runs)} usual runs took {words.lasting(max(runs))}.",
            next_step=words.kubectl("logs", f"job/{job.name}", "--tail=50", namespace=job.namespace),
            suspects=(Suspect(jobs[0], "has the run"),),
            objects=tuple(jobs),
        )
        return Story(finding, self._plot(cron_job, Sample(now, round(minutes * MINUTE))), {"run": minutes}, [cron_job])

    def _plot(self, cron_job: str, *unfinished: Sample) -> Plot:
        runs = [*self._baselines.samples(cron_job), *unfinished]
        return plot_of("Minutes that each run took", runs, self._limit(cron_job), unit=MINUTE)

    def summaries(self, key: str) -> Iterator[BaselineSummary]:
        for cron_job, _, _ in self._baselines.within(key):
            typical, count = max(1, self._baselines.typical(cron_job)), len(self._baselines.values(cron_job))
            text = f"A run takes about {words.lasting(typical)}, going by {count}."
            if self._baselines.is_warm(cron_job):
                limit = words.lasting(self._limit(cron_job))
                yield self._summary(cron_job, f"{text} Over {limit} is an overrun.", self._plot(cron_job))
            else:
                yield self._summary(cron_job, f"{text} It is judged after a day and {RUNS.least_values} runs.")


def _is_running(job: Job) -> bool:
    return not job.paused and job.deleting is None and not job.when("Failed")
