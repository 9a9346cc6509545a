"""A cluster on virtual time: say what happens, let minutes pass, and ask what fires."""

import itertools
from pathlib import Path

from msgspec.structs import replace

from detector.config.loading import load
from detector.engine.base.keys import subject_of
from detector.engine.engine import Engine
from detector.observations.facts import (
    ClusterOperator,
    ClusterVersion,
    Condition,
    Container,
    Deployment,
    Event,
    Heartbeat,
    Listed,
    Node,
    Observation,
    Pod,
    Reference,
    Release,
    ReplicaSet,
)
from detector.observations.kinds import KINDS

ROOT = Path(__file__).parents[1]
DATA = ROOT / "tests" / "data"
DRILL = DATA / "drill.jsonl.gz"
START, MINUTE, HOUR, DAY = 1_800_000_000.0, 60, 3600, 86400
LONG_AGO = START - 30 * DAY


def settings_of(**config):
    return load(None, {}, config, [])


def names(alerts):
    return sorted(alert.labels["alertname"] for alert in alerts)


def gist_of(finding):
    """Returns the part of the cluster's words that the finding puts in a summary."""
    return finding.quote if finding.gist is None else finding.gist


class Scenario:
    """With `events_only`, no object is ever seen, as in a pasted list of events. `stream` keeps all that was said."""

    def __init__(self, events_only=False, **config):
        self.now, self.stream, self.unseen = START, [], {}
        self.engine = Engine("lab", settings_of(**config), keep_history=True)
        self._events, self._serial, self._events_only = {}, itertools.count(), events_only
        if not events_only:
            self.say(Heartbeat(starting=True))
            for kind in KINDS:
                if kind.required:
                    self.say(Listed(kind.name, START))
            self.node("node-a")
            self.node("node-b")
            self.wait(1)

    def say(self, fact, deleted=False):
        self.stream.append(Observation(self.now, fact, deleted))
        self.engine.observe(self.stream[-1])
        return fact

    def wait(self, seconds, every=None, do=None):
        """`do` is called at the start, and again after each `every` seconds."""
        end, due = self.now + seconds, self.now
        while self.now < end:
            if do and self.now >= due:
                do()
                due += every
            self.now = min(end, self.now + 30, due if do else end)
            self.say(Heartbeat(unseen=dict(self.unseen)))

    def change(self, fact, **changes):
        return self.say(replace(fact, **changes))

    def delete(self, fact):
        self.say(fact, deleted=True)

    def uid(self):
        return f"uid-{next(self._serial)}"

    def condition(self, type, status, reason="", message=""):
        return Condition(type, str(status), self.now, reason, message)

    def node(self, name, ready=True, more=(), **fields):
        conditions = (
            Condition("Ready", "True" if ready else "Unknown", self.now if self.now > START else LONG_AGO),
            *more,
        )
        return self.say(Node(name, "", f"uid-{name}", conditions=conditions, **{"created": LONG_AGO, **fields}))

    def pod(self, name="app", namespace="shop", **fields):
        """Running and ready, unless `fields` say otherwise."""
        running = Container("main", "registry.example.com/app:1", "running", True, 0, self.now)
        usual = {"node": "node-a", "phase": "Running", "ready": True, "containers": (running,), "created": self.now}
        usual |= {"scheduled": self.now, "ready_changed": self.now}
        pod = Pod(name, namespace, self.uid(), **usual | fields)
        return pod if self._events_only else self.say(pod)

    def waiting_pod(self, reason="ContainerCreating", message="", **fields):
        container = Container("main", "registry.example.com/app:1", "waiting", False, 0, None, reason, message)
        return self.pod(**{"phase": "Pending", "ready": False, "containers": (container,), **fields})

    def mend(self, pod):
        running = Container("main", "", "running", True, pod.containers[0].restarts if pod.containers else 0, self.now)
        changes = {"phase": "Running", "ready": True, "ready_changed": self.now, "unscheduled": None}
        return self.change(pod, node=pod.node or "node-a", containers=(running,), **changes)

    def terminate(self, pod, grace=30, **fields):
        return self.change(pod, terminating=True, deleting=self.now + grace, grace=grace, **fields)

    def deployment(self, name="web", namespace="shop", **fields):
        """The Deployment, and the owner for its pods."""
        usual = {
            "desired": 2,
            "current": 2,
            "ready": 2,
            "updated": 2,
            "conditions": (self.condition("Available", True),),
        }
        deployment = self.say(Deployment(name, namespace, self.uid(), LONG_AGO, **usual | fields))
        self.say(ReplicaSet(f"{name}-5d8f7b69c4", namespace, self.uid(), LONG_AGO, owner=Reference("Deployment", name)))
        return deployment, Reference("ReplicaSet", f"{name}-5d8f7b69c4")

    def operator(self, name, available=True, degraded=False, progressing=False, message=""):
        statuses = {"Available": available, "Degraded": degraded, "Progressing": progressing}
        conditions = tuple(self.condition(type, status, "", message) for type, status in statuses.items())
        return self.say(ClusterOperator(name, "", f"uid-{name}", LONG_AGO, conditions=conditions))

    def version(self, *conditions, upgrading_since=None, installed=True):
        history = [Release("4.20.2", False, upgrading_since)] if upgrading_since else []
        history += [Release("4.20.1", True, LONG_AGO, LONG_AGO + HOUR)] if installed else []
        conditions = (Condition("Available", str(installed), LONG_AGO), *conditions)
        fields = {"conditions": conditions, "desired": history[0].version, "history": tuple(history)}
        return self.say(ClusterVersion("version", "", "uid-version", LONG_AGO if installed else START, **fields))

    def event(self, about, reason, message="", warning=True, container="", times=1, host=""):
        """A repeat of the same words is counted on the same Event, as a recorder does."""
        if not isinstance(about, Reference):
            host = host or getattr(about, "node", "") or ""
            about = Reference(about.kind, about.name, about.namespace, about.uid)
        key = about, reason, message, container
        name, first, count = self._events.get(key) or (f"{about.name}.{self.uid()}", self.now, 0)
        self._events[key] = name, first, (count := count + times)
        self.say(
            Event(
                name,
                about.namespace,
                about,
                reason,
                message,
                warning,
                count,
                first,
                self.now,
                first,
                container,
                "",
                host,
            )
        )

    def firing(self, alertname=None):
        return [alert for alert in self.engine.firing() if alertname in (None, alert.labels["alertname"])]

    def findings(self, alertname):
        """Returns what that rule finds now, by the key of the object, whether or not its alert fires yet."""
        rows = self.engine.cases.table.rows
        return {key: cases[alertname].finding for key, cases in sorted(rows.items()) if alertname in cases}

    def finding(self, alertname):
        """Returns the one finding of that rule, whose alert must be firing."""
        assert self.firing(alertname), f"firing: {names(self.firing())}"
        (finding,) = self.findings(alertname).values()
        return finding

    def leading_finding(self, alert):
        """Returns the finding that an open alert speaks of. The alert keeps it while it waits to resolve."""
        wanted = alert.labels["alertname"], alert.subject
        states = self.engine.pipeline.alerts.index.alerts.values()
        (finding,) = (state.finding for state in states if (state.name, subject_of(state.subject)) == wanted)
        return finding

    def ever(self, alertname=None):
        alerts = self.engine.resolved() + self.engine.firing()
        return [alert for alert in alerts if alertname in (None, alert.labels["alertname"])]

    def incidents(self):
        return [incident for incident in self.engine.incidents() if incident.firing]
