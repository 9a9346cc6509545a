"""CronJobs and their Jobs."""

from msgspec.structs import replace

from detector.observations.facts import Condition, CronJob, Job, Reference
from simulator.workloads import SimulatedPod
from simulator.world import DAY, HOUR, MINUTE, START, Recorder

_PARALLELISM = 10
_HISTORY = 3


class SimulatedJob:
    def __init__(self, world, namespace, name, owner=None):
        self._world, self._pods = world, []
        self.state = Job(name, namespace, world.uid(), world.now, owner=owner, started=world.now)
        world.emit(self.state)

    def run(self, pods, seconds):
        world, job = self._world, self.state
        record = Recorder(world, "Job", job.name, job.namespace)
        for _ in range(pods):
            self._pods.append(SimulatedPod(world, job.namespace, Reference("Job", job.name), ("task",), 0.5, lambda: 1))
            record("SuccessfulCreate", f"Created pod: {self._pods[-1].name}")
            if len(self._pods) > _PARALLELISM:
                yield world.about(3)
                self._pods[-_PARALLELISM - 1].complete()
        yield 10 + seconds
        for pod in self._pods:
            pod.complete()
        record("Completed", "Job completed")
        self.state = replace(job, conditions=(Condition("Complete", "True", world.now),), completed=world.now)
        world.emit(self.state)

    def delete(self):
        for pod in self._pods:
            pod.delete()
        self._world.emit(self.state, deleted=True)


class SimulatedCronJob:
    """A run takes about `seconds`, with a lognormal `spread`."""

    def __init__(self, world, namespace, name, period, pods=1, seconds=40, spread=0.3):
        self._world, self.namespace, self.period, self._pods = world, namespace, period, pods
        self.seconds, self.spread, self.runs, self._finished = seconds, spread, 0, []
        self.next_run = None  # an anomaly may put a process here, which is given the Job in place of the usual run
        self._offset = world.random.randrange(period) // MINUTE * MINUTE
        previous = world.now - (world.now - START - self._offset) % period
        self._state = CronJob(name, namespace, world.uid(), world.now - 90 * DAY, schedule=self._schedule())
        self._record = Recorder(world, "CronJob", name, namespace)
        self._change(last_scheduled=previous, last_succeeded=previous)
        world.start(self._live())

    def _schedule(self):
        day, minutes = divmod(self._offset // MINUTE, 24 * 60)
        hour, minute = divmod(minutes, 60)
        if self.period < HOUR:
            return f"{minute}-59/{self.period // MINUTE} * * * *"
        if self.period < DAY:
            return f"{minute} {hour}-23/{self.period // HOUR} * * *"
        return f"{minute} {hour} * * {'*' if self.period == DAY else (day + 1) % 7}"

    def _change(self, **changes):
        self._state = replace(self._state, **changes)
        self._world.emit(self._state)

    def suspend(self):
        self._change(suspended=True)

    def _live(self):
        world = self._world
        while True:
            yield self.period - (world.now - START - self._offset) % self.period + 0.1
            if self._state.suspended:
                return
            world.start(self._run())

    def _run(self):
        world, owner = self._world, Reference("CronJob", self._state.name)
        job = SimulatedJob(world, self.namespace, f"{owner.name}-{int(world.now // MINUTE)}", owner)
        self._record("SuccessfulCreate", f"Created job {job.state.name}")
        self._change(last_scheduled=world.now // MINUTE * MINUTE, active=(*self._state.active, job.state.name))
        unusual, self.next_run = self.next_run, None
        if unusual:
            yield from unusual(job)
        else:
            yield from job.run(max(1, round(world.about(self._pods, 0.15))), world.about(self.seconds, self.spread))
        self.runs += 1
        active = tuple(name for name in self._state.active if name != job.state.name)
        self._change(last_succeeded=world.now, active=active)
        self._finished.append(job)
        if len(self._finished) > _HISTORY:
            self._finished.pop(0).delete()
