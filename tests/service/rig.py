"""A shard and its delivery on a virtual wall clock. What would be sent is read from the log of alerts."""

import logging

from detector.checkpoints.store import StoreFailed
from detector.delivery import Delivery, alert_log
from detector.delivery.timing import Timing
from detector.observations.facts import Condition, Heartbeat, Node, Observation
from detector.service.shard import Shard
from tests.scenario import LONG_AGO, START, settings_of

WAIT = 120  # DetectorBlind's


class Memory:
    """A store that can be made to fail halfway, as a full disk does."""

    page_bytes = 200_000

    def __init__(self, entries=()):
        self.entries, self.fails, self.attempts = dict(entries), False, 0

    async def load(self):
        return dict(self.entries)

    async def commit(self, entries):
        self.attempts += 1
        after = self.entries | dict(entries)
        if self.fails:
            raise StoreFailed("no space left")
        self.entries = {key: value for key, value in after.items() if value is not None}


class Rig:
    """`now` is the cluster's time, and `wall` the detector's. Alertmanager is never reached, as delivery is not run."""

    def __init__(self, monkeypatch, caplog, stall=float("inf")):
        self.now, self.wall, self.run = START, 0.0, "first"
        self.engine_busy_for = 0.0
        caplog.set_level(logging.INFO)
        self._logged, self._stall = [], stall
        monkeypatch.setattr(alert_log.log, "filters", [self._logged.append])
        self.store = Memory()

    async def start(self):
        """A new process, on what the last one has saved."""
        alertmanager = {"urls": ["http://127.0.0.1:1"], "heartbeat": True}
        self.settings = settings_of(alertmanager=alertmanager, rules={"NodeNotReady": {"after": "0s"}})
        timing = Timing(clock=lambda: self.wall, engine_busy_for=lambda: self.engine_busy_for)
        self.delivery = Delivery(self.settings, self._stall, timing)
        self.shard = Shard(self.settings, self.delivery, "test")
        self._logged.clear()
        await self.shard.restore(self.store)
        self.shard.expect("lab")

    def say(self, *facts, cluster="lab"):
        self.shard.feed(Observation(self.now, fact, cluster=cluster, run=self.run) for fact in facts)

    def fail_node(self, name):
        self.say(Node(name, "", name, LONG_AGO, conditions=(Condition("Ready", "Unknown", self.now),)))

    async def wait(self, seconds, heartbeat=Heartbeat(), pace=1.0, behind=False):  # noqa: B008
        """`pace` is the cluster's seconds for each of the detector's."""
        for _ in range(seconds // 2):
            self.wall += 2
            self.now += 2 * pace
            if heartbeat:
                self.say(heartbeat)
            await self.shard.settle(behind=behind)
            for cluster in self.shard.clusters:
                self.delivery.mirror(cluster).check()

    def firing(self):
        """The summary of each alert that has fired and not resolved since the process started, by alert name."""
        alerts = {}
        for record in (record for record in self._logged if record.cluster == "lab"):
            if record.msg == "an alert fires":
                alerts[record.alertname] = record.summary
            else:
                alerts.pop(record.alertname, None)
        return alerts

    def sent(self):
        """The objects whose alerts every Alertmanager peer is being given."""
        return {notice.labels.get("name") for notice in self.delivery._outbox.firing.values()} - {None}
