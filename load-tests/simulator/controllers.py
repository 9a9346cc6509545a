"""Controllers that report on their custom resources."""

from msgspec.structs import replace

from detector.observations.decoding import fact_of
from simulator.world import DAY, HOUR, MINUTE, START, Recorder

GROUP = "apps.example.com"


def custom_resource(world, kind, name, namespace, ready="True", age=0.0):
    condition = {"type": "Ready", "status": ready, "lastTransitionTime": world.timestamp()}
    content = {"apiVersion": f"{GROUP}/v1", "kind": kind, "status": {"conditions": [condition]}}
    content["metadata"] = {"name": name, "namespace": namespace, "uid": f"{namespace}-{name}"}
    return replace(fact_of(kind, content, GROUP), created=world.began - age if age else world.now)


class Feed:
    """It reports all the time, more by day, and in bursts."""

    def __init__(self, world, namespace):
        self._world, self.namespace = world, namespace
        self.reason = world.random.choice(("Synced", "Updated", "Reconciled"))
        self.per_minute = world.about(0.5, 1.0)
        self._names = [f"release-{number}" for number in range(world.random.randint(3, 12))]
        self.recorders = [Recorder(world, "Release", name, namespace, group=GROUP) for name in self._names]
        for name in self._names:
            self._publish(name, "True")
        world.start(self._live())
        world.start(self._upgrade_releases())

    def _publish(self, name, ready):
        self._world.emit(custom_resource(self._world, "Release", name, self.namespace, ready, age=90 * DAY))

    def report(self):
        self._world.random.choice(self.recorders)(self.reason, "Synchronised with its source")

    def resynchronise_nightly(self):
        while True:
            yield self._world.until_hour(3)
            for _ in range(round(self._world.about(70, 0.1))):
                self.report()
                yield 3

    def _live(self):
        while True:
            yield from self._world.until_next(self.per_minute * 60 / 1.5)
            for _ in range(min(30, int(self._world.random.paretovariate(2)))):
                self.report()
                yield 1

    def _upgrade_releases(self):
        while True:
            yield from self._world.until_next(0.3)
            name = self._world.random.choice(self._names)
            self._publish(name, self._world.random.choice(("False", "Unknown")))
            yield self._world.random.uniform(10, 5 * MINUTE)
            self._publish(name, "True")


class Poller:
    """It reports every few minutes, on a timer or at random: always, by day, or in office hours."""

    def __init__(self, world, namespace, hours):
        self._world, self.namespace, self._hours = world, namespace, hours
        self._is_on_a_timer = world.random.random() < 0.6
        self._interval = world.random.choice((1, 2, 5, 10) if self._is_on_a_timer else (1, 2, 3)) * MINUTE
        self._record = Recorder(world, "Mirror", "main", namespace, group=GROUP)
        self._state = custom_resource(world, "Mirror", "main", namespace, age=90 * DAY)
        self.is_stalled = self.is_deleted = False
        world.emit(self._state)
        world.start(self._live())

    def works_at(self, time):
        day, hour = divmod((time - START) / HOUR, 24)
        if self._hours == "always":
            return True
        return 7 <= hour < 19 and (self._hours == "by day" or day % 7 < 5)

    def delete(self):
        self.is_deleted = True
        self._world.emit(self._state, deleted=True)

    def _live(self):
        world, late = self._world, 0.0
        while not self.is_deleted:
            if world.now % DAY < HOUR:  # no two days begin and end on the same minute
                late = world.random.uniform(-40, 40) * MINUTE
            if self.works_at(world.now - late) and not self.is_stalled:
                self._record("Fetched", "Fetched the latest revision")
            yield (
                world.about(self._interval, 0.05)
                if self._is_on_a_timer
                else world.random.expovariate(1 / self._interval)
            )
