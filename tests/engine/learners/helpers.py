"""What the learners' tests share."""

import shlex

from detector.engine.engine import Engine
from detector.observations.facts import Container, Heartbeat, Listed, Namespace, Observation, Reference
from tests.scenario import DAY, LONG_AGO, MINUTE, START, Scenario, settings_of

MONDAY = (START // DAY + 3) * DAY  # at midnight; START is a Friday morning


class Days(Scenario):
    """A scenario without heartbeats, in which days pass quickly."""

    def __init__(self, start=MONDAY, **config):
        super().__init__(events_only=True, **config)
        self.now, self._events_only = start, False
        self.shop = self.say(Namespace("shop", uid="shop", created=LONG_AGO))
        self.node("node-a")
        self.say(Listed("Job", start))

    def wait(self, seconds, every=None, do=None):
        end = self.now + seconds
        while self.now < end:
            if do:
                do()
            self.now = min(end, self.now + (every or seconds))
            self.engine.advance(self.now)

    def restart(self):
        self.engine = Engine("lab", settings_of(), list(self.engine.checkpoint(whole=True)), keep_history=True)

    def lose_sight(self, kind, seconds):
        end = self.now + seconds
        while self.now < end:
            self.engine.observe(Observation(self.now, Heartbeat(unseen={kind: "forbidden"})))
            self.now += MINUTE / 2
        self.engine.observe(Observation(self.now, Heartbeat()))
        self.engine.watch_status.heard = None


def feed(lab, seconds, per_minute, namespace="shop", every=MINUTE):
    about = Reference("Feed", "feed", namespace)
    lab.wait(seconds, every, lambda: lab.event(about, "Synced", "", False, times=round(per_minute * every / MINUTE)))


def advised_command(alert):
    return shlex.split(alert.annotations["description"].partition("which writes: ")[2].split("`")[1])


def follow_advice(lab, alert, state, suffix=""):
    """Annotates the object as the alert's command would."""
    *_, target, annotation = advised_command(alert)
    assert target == f"{state.kind.lower()}/{state.name}"
    name, _, value = annotation.partition("=")
    return lab.change(state, annotations={name: value + suffix})


def warn(lab, minutes, message, reason="SyncFailed", about=Reference("Ingress", "web", "shop")):  # noqa: B008
    lab.wait(minutes * MINUTE, 40, lambda: lab.event(about, reason, message))


def live(lab, owner, start=5, stop=2):
    starting = Container("main", "", "running", False, 0, lab.now)
    pod = lab.pod(f"web-{lab.uid()}", owner=owner, ready=False, containers=(starting,))
    lab.wait(start)
    pod = lab.mend(pod)
    lab.wait(30)
    pod = lab.terminate(pod, grace=120)
    lab.wait(stop)
    lab.delete(pod)
