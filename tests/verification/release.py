"""A release on virtual time, with a verifier looking on."""

from msgspec.structs import replace

from detector.observations.facts import (
    Container,
    ContainerSpec,
    Deployment,
    Exit,
    PodTemplate,
    Reference,
    ReplicaSet,
)
from detector.verification.request import Request
from detector.verification.verifier import Verifier
from tests.scenario import HOUR, LONG_AGO, Scenario, settings_of


def template(image, probes=()):
    return PodTemplate((ContainerSpec("main", image, probes=tuple(probes)),), {"app": "web"})


def waiting(reason, message="", restarts=0, end=None):
    return {
        "ready": False,
        "containers": (Container("main", "app:2", "waiting", False, restarts, None, reason, message, end),),
    }


class Release(Scenario):
    """Deployment shop/web, of one replica, has run revision 1 for an hour. It is just being given revision 2."""

    def __init__(self, probes=(), old_start=2):
        super().__init__()
        self._verifier, self._played = None, 0
        running = Container("main", "app:1", "running", True, 0, self.now - HOUR)
        born = {"created": self.now - HOUR, "ready_changed": self.now - HOUR + old_start, "containers": (running,)}
        self.old_set = self._replica_set(1, LONG_AGO, template("app:1", probes))
        self.old_pod = self.pod("web-1-a", owner=Reference("ReplicaSet", self.old_set.name), **born)
        self.template = template("app:2", probes)
        counts = {"desired": 1, "current": 2, "ready": 1, "updated": 1, "generation": 2, "observed_generation": 2}
        web = Deployment("web", "shop", "uid-web", LONG_AGO, {"app": "web"}, template=self.template, **counts)
        self.web = self.change(web, revision=2, conditions=(self.condition("Available", True),))
        self.new_set = self._replica_set(2, self.now, self.template)

    def _replica_set(self, revision, created, template):
        fields = {"owner": Reference("Deployment", "web"), "revision": revision, "desired": 1, "template": template}
        return self.say(ReplicaSet(f"web-{revision}", "shop", self.uid(), created, **fields))

    def new_pod(self, **fields):
        return self.pod("web-2-a", owner=Reference("ReplicaSet", self.new_set.name), **fields)

    def unready_pod(self):
        return self.new_pod(ready=False, containers=(Container("main", "app:2", "running", False, 0, self.now),))

    def crashed(self, restarts):
        return waiting("CrashLoopBackOff", "back-off 10s", restarts, Exit(3, "Error", "", self.now - 1, self.now))

    def complete(self):
        self.delete(self.old_pod)
        self.web = self.change(self.web, current=1)

    def verify(self, targets=(("Deployment", "web"),), config=None, **request):
        self._verifier = Verifier("lab", settings_of(**config or {}), Request("shop", targets, **request))
        self._played = 0

    def standings(self):
        if self._verifier is None:
            self.verify()
        self._verifier.observe(replace(each, fact=replace(each.fact)) for each in self.stream[self._played :])
        self._played = len(self.stream)
        return self._verifier.standings()

    def watch(self, seconds, every=None, do=None):
        """The first standing that is not "waiting", or else the last, and how many seconds had passed."""
        for second in range(seconds):
            if do and second % every == 0:
                do()
            self.wait(1)
            (standing,) = self.standings()
            if standing.state != "waiting":
                break
        return standing, second + 1
