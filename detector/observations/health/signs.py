"""The tests that a row of `known_kinds.py` is made of. Each gives the failure that it finds, or None."""

from dataclasses import dataclass

from detector.observations.health import convention
from detector.observations.health.resource import Fields, Resource, conditions_of
from detector.observations.health.verdict import Dependency, Health, State


@dataclass(frozen=True)
class ConditionIs:
    """One of these conditions has this status, for one of these reasons if any are given."""

    holds: bool | None
    types: tuple[str, ...]
    reasons: tuple[str, ...] = ()
    within: str = ""  # a list in the status whose items each have conditions

    def find(self, resource: Resource) -> Health | None:
        lists = map(conditions_of, resource.status.parts(self.within)) if self.within else [resource.conditions]
        for conditions in lists:
            for type in self.types:
                condition = conditions.get(type)
                if condition is None or condition.holds is not self.holds:
                    continue
                if not self.reasons or condition.reason in self.reasons:
                    return convention.failing(condition)
        return None


@dataclass(frozen=True)
class ConditionEndsIn:
    ending: str

    def find(self, resource: Resource) -> Health | None:
        for condition in resource.conditions.values():
            if condition.holds and condition.type.endswith(self.ending):
                return convention.failing(condition)
        return None


@dataclass(frozen=True)
class FieldIs:
    """A field of the status has one of these values."""

    path: str
    values: tuple[str | bool, ...]

    def find(self, resource: Resource) -> Health | None:
        value = resource.status.get(self.path)
        if not isinstance(value, str | bool) or value not in self.values:
            return None
        parent = self.path.rpartition(".")[0]
        holder = resource.status.part(parent) if parent else resource.status
        return convention.failing_by_field(holder, f"{self.path} {value}")


@dataclass(frozen=True)
class PhaseMentions:
    """For a phase that is a sentence."""

    phrases: tuple[str, ...]

    def find(self, resource: Resource) -> Health | None:
        phase = resource.status.name("phase")
        if any(phrase in phase.lower() for phrase in self.phrases):
            return convention.failing_by_field(resource.status, f"phase {phase}")
        return None


@dataclass(frozen=True)
class FewerThanWanted:
    ready: str  # in the status, where Go leaves out a zero
    wanted: str  # in the spec

    def find(self, resource: Resource) -> Health | None:
        ready, wanted = resource.status.number(self.ready) or 0, resource.spec.number(self.wanted) or 0
        if resource.status and ready < wanted:
            return Health(State.FAILING, f"{self.ready} {ready} of {wanted}")
        return None


@dataclass(frozen=True)
class LastAttemptFailed:
    """A time that is set on failure and cleared on success, with the condition that gives the error."""

    time: str
    condition: str
    sign: str

    def find(self, resource: Resource) -> Health | None:
        since = resource.status.time(self.time)
        if since is None:
            return None
        said = resource.conditions.get(self.condition)
        return Health(State.FAILING, self.sign, said.reason if said else "", said.message if said else "", since)


@dataclass(frozen=True)
class Unless:
    sign: ConditionIs
    excuse: FieldIs

    def find(self, resource: Resource) -> Health | None:
        return None if self.excuse.find(resource) else self.sign.find(resource)


Sign = ConditionIs | ConditionEndsIn | FieldIs | PhaseMentions | FewerThanWanted | LastAttemptFailed | Unless


@dataclass(frozen=True)
class Refers:
    """A reference in the spec, or a list of them, each with a `name` and perhaps a `kind`, `namespace` and `group`."""

    path: str
    kind: str  # unless the reference says
    group: str

    def find(self, resource: Resource) -> list[Dependency]:
        references = resource.spec.parts(self.path) or [resource.spec.part(self.path)]
        return [self._dependency(resource, reference) for reference in references if reference.name("name")]

    def _dependency(self, resource: Resource, reference: Fields) -> Dependency:
        kind = reference.name("kind") or self.kind
        namespace = reference.name("namespace") or resource.metadata.name("namespace")
        if kind.startswith("Cluster"):  # a ClusterIssuer or ClusterSecretStore has none
            namespace = ""
        return Dependency(kind, reference.name("name"), namespace, reference.name("group") or self.group)
