"""The clock, the nodes and the event recorder. A process is a generator that yields the seconds to wait."""

import heapq
import itertools
import math
import random
from datetime import UTC, datetime

from detector.observations.facts import (
    Condition,
    Event,
    Heartbeat,
    Listed,
    Namespace,
    Node,
    Observation,
    Reference,
    Taint,
)
from detector.observations.kinds import KINDS

MINUTE, HOUR, DAY = 60, 3600, 86400
START = 1_767_571_200.0  # a Monday, at midnight UTC
_BURST, _REFILL = 25, 300  # client-go's spam filter
_SEEN = (
    *(kind.name for kind in KINDS if kind.always_served and not kind.opt_in),
    "Release.apps.example.com",
    "Mirror.apps.example.com",
)


class World:
    def __init__(self, seed, seconds):
        self.random = random.Random(seed)
        self.now = START + self.random.uniform(0, 7 * DAY)
        self.began, self.ends = self.now, self.now + seconds
        self.nodes, self.workloads, self.feeds, self.planted = {}, [], [], []
        self.cron_jobs, self.pollers = [], []
        self._agenda, self._serial, self._output = [], itertools.count(), []
        self.emit(Heartbeat(starting=True))

    def observations(self):
        for kind in _SEEN:
            self.emit(Listed(kind, self.began))
        self.start(self._beat())
        while self._agenda[0][0] < self.ends:
            self.now, _, process = heapq.heappop(self._agenda)
            if (wait := next(process, None)) is not None:
                self.start(process, wait)
            yield from self._output
            self._output.clear()

    def _beat(self):
        while True:
            self.emit(Heartbeat(_SEEN))
            yield 30

    def start(self, process, after=0.0):
        heapq.heappush(self._agenda, (self.now + after, next(self._serial), process))

    def later(self, seconds, action):
        def process():
            action()
            yield from ()

        self.start(process(), seconds)

    def until_hour(self, hour):
        """The seconds until it is next this hour of the day."""
        return DAY - (self.now - START - hour * HOUR + 1) % DAY + 1

    def timestamp(self):
        return datetime.fromtimestamp(self.now, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")

    def emit(self, fact, deleted=False):
        self._output.append(Observation(self.now, fact, deleted, "simulated", "run"))

    def suffix(self, length=5):
        return "".join(self.random.choices("bcdfghjklmnpqrstvwxz2456789", k=length))

    def uid(self):
        return f"{next(self._serial):08x}-0000"

    def about(self, value, spread=0.25):
        return value * self.random.lognormvariate(0, spread)

    @property
    def busyness(self):
        """From 0.05 on a weekend's night to 1 on a weekday's afternoon."""
        return self.busyness_at((self.now - START) / HOUR % 24)

    def busyness_at(self, hour):
        """At this hour of today."""
        day = (self.now - START) // DAY
        return 0.05 + 0.95 * math.exp(-(((hour - 14) / 4) ** 2)) * (0.15 if day % 7 >= 5 else 1)

    def until_next(self, per_hour_at_peak):
        """Waits for the next arrival of a process that follows the working week."""
        while True:
            yield self.random.expovariate(per_hour_at_peak / HOUR)
            if self.random.random() < self.busyness:
                return

    def add_namespace(self, name, age=0.0):
        namespace = Namespace(name, uid=self.uid(), created=self.now - age)
        self.emit(namespace)
        return namespace

    def add_node(self, spot, age=0.0):
        node = SimulatedNode(self, f"node-{self.suffix()}", spot, age)
        self.nodes[node.name] = node
        return node

    def pick_node(self, avoid=(), may_be_spot=True):
        usable = [node for node in self.random.sample(list(self.nodes.values()), 4) if node.is_usable]
        usable = [node for node in usable if may_be_spot or not node.spot]
        return (
            min(usable, key=lambda node: (node in avoid, len(node.pods)))
            if usable
            else self.pick_node(avoid, may_be_spot)
        )


class Recorder:
    """Writes one object's events as client-go does: repeats are counted, and past a burst they are written late."""

    def __init__(self, world, kind, name, namespace="", uid="", host="", group=""):
        self._world, self._about, self.host = world, Reference(kind, name, namespace, uid, group), host
        self._events, self._tokens, self._refilled = {}, _BURST, world.now

    def __call__(self, reason, message, warning=False, container=""):
        world, key = self._world, (reason, message, container)
        if len(self._events) > 50:
            self._events.pop(next(iter(self._events)))
        name, first, count = self._events.pop(key, None) or (f"{self._about.name}.{world.uid()}", world.now, 0)
        self._events[key] = name, first, count + 1
        self._tokens = min(_BURST, self._tokens + (world.now - self._refilled) / _REFILL)
        self._refilled = world.now
        if self._tokens >= 1:
            self._tokens -= 1
            namespace, times = self._about.namespace or "default", (first, world.now, first)
            world.emit(
                Event(
                    name, namespace, self._about, reason, message, warning, count + 1, *times, container, "", self.host
                )
            )


class SimulatedNode:
    def __init__(self, world, name, spot, age):
        self._world, self.name, self.spot, self.pods = world, name, spot, {}
        self._uid, self._created = world.uid(), world.now - age
        self.ready, self.cordoned, self._since = bool(age), False, self._created
        self._taints = ()
        self.record = Recorder(world, "Node", name, host=name)
        self.change()

    @property
    def is_usable(self):
        return self.ready and not self.cordoned and not self._taints

    def change(self, ready=None, cordoned=None, unwanted=False, deleted=False):
        if unwanted:
            self._taints = (Taint("ToBeDeletedByClusterAutoscaler", "NoSchedule"),)
        if ready is not None:
            self.ready, self._since = ready, self._world.now
            self.record("NodeReady" if ready else "NodeNotReady", f"Node {self.name} status is now changed")
        if cordoned is not None:
            self.cordoned = cordoned
            self.record("NodeNotSchedulable" if cordoned else "NodeSchedulable", f"Node {self.name} status changed")
        labels = {"karpenter.sh/capacity-type": "spot"} if self.spot else None
        conditions = (Condition("Ready", "True" if self.ready else "Unknown", self._since),)
        node = Node(
            self.name,
            "",
            self._uid,
            self._created,
            labels,
            conditions=conditions,
            cordoned=self.cordoned,
            taints=self._taints,
        )
        self._world.emit(node, deleted)
