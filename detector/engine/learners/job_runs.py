"""JobOverrunning: a CronJob's run is still going, far past the time that its runs take."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from detector.config.values import DAY, HOUR, MINUTE
from detector.engine.base import words
from detector.engine.base.findings import AlertType, Finding, Suspect
from detector.engine.base.keys import kind_of, subject_of
from detector.engine.learned import BaselineSummary, Plot, Point
from detector.engine.learners.learner import Learner, LearnerContext, is_within
from detector.engine.learners.models import mean_with_prior, quantile
from detector.observations.facts import Job, State

WARM_UP = DAY  # one run of the day often has more to do than the others
MOST_CRON_JOBS = 5000

_RUNS, _DAYS = 20, 14  # that are remembered
_RUNS_NEEDED = 2  # a hung run can hold up all later ones, so there may never be more
_RUNS_FOR_A_SPREAD = 3  # with fewer, the widest is assumed
_QUICK = 5 * MINUTE  # waiting for a node and an image can take this long, whatever the run
_DEVIATIONS = 3
# A few runs may be alike by chance, so one more is imagined, which took 1.5 times as long.
_PRIOR_DEVIATION = 0.4
# And they understate how far runs vary. As in Student's t, the spread is widened: three runs' is doubled, and twenty's
# grows by 15%.
_FEW_RUNS = 3
_MOST_TIMES_THE_LONGEST = 5  # whatever the spread, or one run that had nothing to do would excuse any hang
_LEAST_FACTOR = 1.5
_OVERRUNS_KEPT_FOR = 8 * DAY  # so that a weekly one meets the one before
_OVERRUNS_FOR_A_HABIT = 3  # two hangs in a week are still two faults
_SAME_TIME = HOUR + 5 * MINUTE  # summer time comes and goes, and a run may start late
_GIVE_UP = DAY  # the alert ends after this long
_IDLE = 100 * DAY  # so that a quarterly one is remembered


class _Run(NamedTuple):
    ended: float
    seconds: float

    @property
    def began(self) -> float:
        return self.ended - self.seconds

    def is_a_week_after(self, earlier: "_Run") -> bool:
        return abs(self.began - earlier.began - 7 * DAY) <= _SAME_TIME


class _RunHistory(Struct, gc=False, array_like=True):
    """One CronJob's successful runs."""

    began: float
    runs: list[_Run] = []  # the latest
    longest: dict[int, float] = {}  # by day
    last_overrun: float = 0.0  # when it ended
    overruns: list[_Run] = []  # which have not been learned

    def note_overrun(self, run: _Run) -> None:
        """Remembers an overrun.

        It is a fault and teaches nothing, unless it shows that this is how the CronJob runs now.
        """
        if run.began < self.last_overrun:
            return  # runs that hung together had one cause
        earlier = [each for each in self.overruns if run.ended - each.ended < _OVERRUNS_KEPT_FOR]
        is_weekly = any(map(run.is_a_week_after, earlier))
        is_habit = len(earlier) + 1 >= _OVERRUNS_FOR_A_HABIT
        self.last_overrun, self.overruns = run.ended, earlier
        if is_weekly or is_habit:
            self.learn(run)
        else:
            self.overruns.append(run)

    def learn(self, run: _Run) -> None:
        self.runs = sorted([*self.runs, run])[-_RUNS:]
        day = int(run.ended // DAY)
        longest = self.longest | {day: max(run.seconds, self.longest.get(day, 0.0))}
        self.longest = dict(sorted(longest.items())[-_DAYS:])

    @property
    def typical(self) -> float:
        return max(1.0, quantile([run.seconds for run in self.runs], 0.5))

    @property
    def usual_most(self) -> float:
        longest = max(self.longest.values())
        most = longest * _MOST_TIMES_THE_LONGEST
        if len(self.runs) >= _RUNS_FOR_A_SPREAD:
            typical = self.typical
            deviation = self._deviation_from(typical)
            # The more its runs vary, the further chance will pass the longest so far.
            next_longest = longest * math.exp(deviation)
            most = min(most, max(typical * math.exp(_DEVIATIONS * deviation), next_longest))
        return max(_QUICK, most)

    def _deviation_from(self, typical: float) -> float:
        """Returns the standard deviation of the logarithms of the runs' lengths."""
        doubt = 1 + _FEW_RUNS / len(self.runs)
        squares = [(doubt * math.log(max(run.seconds, 1.0) / typical)) ** 2 for run in self.runs]
        return math.sqrt(mean_with_prior(squares, _PRIOR_DEVIATION**2, 1))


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

    def __init__(self, context: LearnerContext) -> None:
        super().__init__(context)
        self._account = context.budget.open("run", least=_LEAST_FACTOR)
        self._histories = context.tables.open("job-runs", _RunHistory)  # by CronJob
        self._running = context.tables.open("running-jobs", _Running)  # by Job

    @property
    def warm_up(self) -> float:
        return min(1.0, self._context.age / WARM_UP)

    def reads(self, fact: type[State]) -> bool:
        return fact is Job

    def on_state(self, key: str, before: State | None, after: State, deleted: bool) -> None:
        if not isinstance(after, Job):
            return
        cron_job = self._cluster.owner(key)
        if cron_job is None or kind_of(cron_job) != "CronJob":
            return
        running = self._running.get(key) if before is not None else None
        self._running.drop(key)
        if after.when("Complete"):
            was_complete = isinstance(before, Job) and before.when("Complete")
            if not was_complete:
                self._learn_from(cron_job, after)
        elif not deleted and _is_running(after):
            self._running.put(key, running or _Running(cron_job, self._on_our_clock(self._start_of(after))))

    def on_forgotten(self, key: str, last: State) -> None:
        self._running.drop(key)

    def _learn_from(self, cron_job: str, job: Job) -> None:
        """Learns the length of a completed Job.

        Its own times are used, so a run that ended unwatched counts too, as do those that the first list shows.
        """
        if (ended := _end_of(job)) is not None:
            self._learn(cron_job, _Run(self._on_our_clock(ended), ended - self._start_of(job)))

    def _start_of(self, job: Job) -> float:
        return job.started or job.created or self._cluster.now

    def _on_our_clock(self, time: float) -> float:
        """Converts a time from the cluster's clock to the learners', which has no steps."""
        return min(time, self._cluster.now) - self._stepped

    @property
    def _stepped(self) -> float:
        return self._context.progress.stepped

    def _learn(self, cron_job: str, run: _Run) -> None:
        if not 0 <= run.seconds <= _IDLE:
            return
        history = self._histories.get(cron_job)
        if history is None:
            if len(self._histories.rows) >= MOST_CRON_JOBS:
                return
            history = _RunHistory(run.ended)
        self._histories.put(cron_job, history)
        history.began = min(history.began, run.ended)
        if self._is_known(history) and run.ended >= history.runs[-1].ended:
            self._account.note(run.seconds / history.usual_most)
            if run.seconds > self._limit(history):
                history.note_overrun(run)
                return
        history.learn(run)

    def _is_known(self, history: _RunHistory) -> bool:
        watched_for = min(self._context.age, self._context.now - history.began)
        return len(history.runs) >= _RUNS_NEEDED and watched_for >= WARM_UP

    def _limit(self, history: _RunHistory) -> float:
        return history.usual_most * self._account.factor

    def evaluate(self) -> bool:
        now, is_busy = self._context.now, False
        overrunning: dict[str, list[str]] = {}
        for key, running in sorted(self._running.rows.items()):
            history = self._histories.get(running.cron_job)
            if history is None or len(history.runs) < _RUNS_NEEDED or not self._context.watches("Job"):
                continue
            if running.reported is not None and now - running.reported > _GIVE_UP:
                continue
            is_busy |= now - running.since < _IDLE
            if self._is_overrunning(running, history):
                running.reported = running.reported or now
                self._running.touch(key)
                overrunning.setdefault(running.cron_job, []).append(key)
        for cron_job, jobs in overrunning.items():
            self._report(cron_job, sorted(jobs, key=lambda job: self._running.rows[job].since))
        return is_busy

    def _is_overrunning(self, running: _Running, history: _RunHistory) -> bool:
        seconds = self._context.now - running.since
        if not self._is_known(history):
            return False
        if running.reported is None and seconds <= self._limit(history):
            return False
        return seconds > self._feedback.allowed("run", running.cron_job) * MINUTE

    def _report(self, cron_job: str, jobs: list[str]) -> None:
        now, history = self._context.now, self._histories.rows[cron_job]
        running, job = self._running.rows[jobs[0]], subject_of(jobs[0])
        seconds, limit = now - running.since, self._limit(history)
        # In whole doublings of the limit, so that the alert does not change with every step.
        passed = limit * 2 ** max(0, math.floor(math.log2(max(seconds / limit, 1.0))))
        longest = words.lasting(max(run.seconds for run in history.runs))
        sentences = (
            f"It began at {words.moment(running.since + self._stepped)}.",
            f"The longest of the last {len(history.runs)} usual runs took {longest}.",
        )
        finding = Finding(
            f"has a run, {job.name}, that is still going after more than {words.lasting(min(passed, seconds))}, "
            f"where {words.lasting(history.typical)} is usual",
            running.since,
            remark=self._feedback.with_advice(sentences, cron_job, {"run": 2 * passed / MINUTE}),
            next_step=words.kubectl("logs", f"job/{job.name}", "--tail=50", namespace=job.namespace),
            until=now + 2 * MINUTE,
            suspects=tuple(Suspect(key, "has the run") for key in jobs[:1]),
            objects=tuple(jobs),
        )
        self._context.report(self.alert, cron_job, finding, self._plot(history, _Run(now, seconds)))

    def _plot(self, history: _RunHistory, *unfinished: _Run) -> Plot:
        limit = round(self._limit(history) / MINUTE, 1)
        runs = (*history.runs, *unfinished)
        return Plot(
            "Minutes that a run took", tuple(Point(run.ended, round(run.seconds / MINUTE, 1), 0, limit) for run in runs)
        )

    def summaries(self, key: str) -> Iterator[BaselineSummary]:
        for cron_job, history in sorted(self._histories.rows.items()):
            if is_within(cron_job, key):
                text = f"A run takes about {words.lasting(history.typical)}, going by {len(history.runs)}. "
                if self._is_known(history):
                    text += f"Over {words.lasting(self._limit(history))} is an overrun."
                else:
                    text += f"It is judged after a day and {_RUNS_NEEDED} runs."
                yield self._summary(cron_job, text, self._plot(history))

    def sweep(self) -> None:
        for cron_job, history in list(self._histories.rows.items()):
            idle = self._context.now - history.runs[-1].ended
            if idle > _IDLE or (idle > HOUR and self._context.is_gone(cron_job)):
                self._histories.drop(cron_job)


def _end_of(job: Job) -> float | None:
    complete = job.when("Complete")
    return (job.completed or complete.since) if complete else None


def _is_running(job: Job) -> bool:
    return not job.paused and job.deleting is None and not job.when("Failed")
