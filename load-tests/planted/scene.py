"""The cast that every case starts from, and the answer that it expects."""

from dataclasses import dataclass, field

from detector.engine.output import Subject
from planted.api import Json, name_of
from planted.apps import PORT, App
from planted.cluster import Cluster
from planted.pods import Failure

_TELLING = 0.3  # few programs write a termination message, or ask for FallbackToLogsOnError


def subject_of(content: Json) -> Subject:
    kind, name = content["kind"], name_of(content)
    return Subject(kind, name if kind == "Namespace" else content["metadata"].get("namespace", ""), name)


@dataclass
class Truth:
    """The true cause. To name any of its objects, its app's or its image is right."""

    objects: list[Json] = field(default_factory=list)
    app: App | None = None
    image: str = ""
    is_change: bool | None = None  # whether the answer must blame a change, or must not; None if either will do

    def subjects(self) -> list[Subject]:
        subjects = [subject_of(content) for content in (*self.objects, *(self.app.objects if self.app else ()))]
        return [*subjects, Subject("Image", "", self.image)] if self.image else subjects

    def is_named_by(self, subject: Subject, blames_a_change: bool) -> bool:
        return subject in self.subjects() and self.is_change in (None, blames_a_change)


class Scene(Cluster):
    """A victim that calls `backend` and `cache`, beside a `neighbour` that stays well."""

    def __init__(self, seed: int, shuffled: bool = False) -> None:
        super().__init__(seed, shuffled)
        self.home = self.namespace()
        self.victim = self.app(self.home, self.random.randint(1, 3))
        self.victims = [self.victim]
        self.bystanders: list[App] = []  # they fail too, for reasons of their own
        self.neighbour = self.app(self.home, 2)
        self.backend = self.app(self.random.choice([self.home, self.namespace()]), self.random.randint(1, 2))
        self.cache = self.app(self.home)
        self.began = 0.0  # when the cause came about, in seconds after the symptom
        for dependency in (self.backend, self.cache):
            self.victim.call(dependency, self.random.choice(["variable", "variable", "argument", "ConfigMap"]))
        if self.random.random() < 0.25:
            self.victim.deployment["spec"]["strategy"] = {"type": "Recreate"}

    def more_victims(self, count: int) -> list[App]:
        added = [self.app(self.home, self.random.randint(1, 2)) for _ in range(count)]
        self.victims += added
        return added

    def settings(self, owner: App | None = None) -> Json:
        """Creates a ConfigMap, as part of an app's release or by itself."""
        data = {self.api.word().upper(): "10" for _ in range(3)}
        if owner:
            return self.api.write(owner.manifest("ConfigMap", data=data), owner.writer)
        return self.create("ConfigMap", self.victim.namespace, data=data)

    def edit_settings(self, config_map: Json, writer: str) -> None:
        key = next(iter(config_map["data"]))
        config_map["data"][key] = str(int(config_map["data"][key]) + 5)
        self.api.write(config_map, writer)

    def someone(self) -> str:
        """Returns a field manager. True causes and decoys draw from the same few."""
        return self.random.choice(["kubectl-edit", "kubectl-patch", "kubectl-client-side-apply", "Terraform"])

    def crash(self, message: str = "") -> Failure:
        """Returns a crash, which most often shows only its exit code."""
        is_telling = self.random.random() < _TELLING
        return Failure("crash", message if is_telling else "", self.random.choice([1, 1, 1, 2, 255]))

    def cut_off(self, server: App, error: str) -> Failure:
        """Returns how a client fails that cannot reach a server: it exits, or says that it is not ready."""
        if self.random.random() < 0.4:
            return Failure("probe", "HTTP probe failed with statuscode: 503")
        address = server.service["spec"]["clusterIP"]
        return self.crash(f'Get "http://{server.host}:{PORT}/v1": dial tcp {address}:{PORT}: {error}')
