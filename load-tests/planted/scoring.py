"""Runs the detector on a case, and compares its answers with the truth."""

import io
import re
from collections.abc import Iterable
from typing import NamedTuple

from detector.config.settings import Settings
from detector.engine.engine import Engine
from detector.engine.output import Incident, Subject
from detector.readers.recordings import Recording
from detector.readers.streams import Stream
from planted.apps import App
from planted.cases import Case
from planted.cluster import END
from planted.scene import Truth, subject_of

# The least shares of cases that the ranking must reach.
FIRST, AMONG_THREE, RIGHT_WHEN_CONFIDENT = 0.90, 0.97, 0.95


def replay(recording: bytes) -> Engine:
    engine = Engine("planted", Settings())
    for observation in Recording(Stream(io.BytesIO(recording))):
        engine.observe(observation)
    engine.advance(END)
    if errors := engine.errors():
        raise RuntimeError(f"the engine failed: {errors}")
    return engine


def incidents_of(engine: Engine, app: App) -> list[Incident]:
    """Returns the incidents of the alerts that fire on an app: on its Deployment, Service, ReplicaSets or pods."""
    subjects = {subject_of(content) for content in app.objects}
    ids = {alert.labels.get("incident") for alert in engine.firing() if alert.subject in subjects}
    return [incident for incident in engine.incidents() if ids & {incident.id, *incident.merged}]


def rank(truth: Truth, incident: Incident) -> int | None:
    """Returns the true cause's place among an incident's first three, from 0."""
    for place, cause in enumerate(incident.causes[:3]):
        if truth.is_named_by(cause.subject, cause.change is not None):
            return place
    return None


class Verdict(NamedTuple):
    """How a case went. It counts as right only if it is right for every victim, in each of its incidents."""

    seed: int
    sort: str
    noticed: bool  # an alert fires on each victim
    first: bool
    among_three: bool
    confident: bool  # of any victim
    confidently_wrong: bool
    bystander_misled: bool  # an app that failed by itself is told, with confidence, of another cause


def judge(case: Case, engine: Engine) -> Verdict:
    by_victim = [incidents_of(engine, victim) for victim in case.scene.victims]
    noticed = all(by_victim)
    answers = [(incident.confident, rank(case.truth, incident)) for found in by_victim for incident in found]
    return Verdict(
        case.seed,
        case.sort,
        noticed,
        first=noticed and all(place == 0 for _, place in answers),
        among_three=noticed and all(place is not None for _, place in answers),
        confident=any(confident for confident, _ in answers),
        confidently_wrong=any(confident and place != 0 for confident, place in answers),
        bystander_misled=any(
            incident.confident and rank(Truth(app=app, is_change=False), incident) != 0
            for app in case.scene.bystanders
            for incident in incidents_of(engine, app)
        ),
    )


class Score(NamedTuple):
    first: float
    among_three: float
    right_when_confident: float  # 0 if no answer was confident, since never being sure is no way to pass

    @classmethod
    def of(cls, verdicts: list[Verdict]) -> "Score":
        return cls(
            _share(verdict.first for verdict in verdicts),
            _share(verdict.among_three for verdict in verdicts),
            _share(not verdict.confidently_wrong for verdict in verdicts if verdict.confident),
        )

    @property
    def passes(self) -> bool:
        thresholds = (FIRST, AMONG_THREE, RIGHT_WHEN_CONFIDENT)
        return all(share >= least for share, least in zip(self, thresholds, strict=True))


def _share(outcomes: Iterable[bool]) -> float:
    counted = list(outcomes)
    return sum(counted) / len(counted) if counted else 0.0


def roots(case: Case, engine: Engine) -> list[list[str]]:
    """Returns the roots of each app's incidents, in terms that do not depend on names."""
    return [
        sorted(_without_names(case, incident.root) for incident in incidents_of(engine, app)) for app in case.scene.apps
    ]


def _without_names(case: Case, subject: Subject) -> str:
    """Returns a subject's kind, and its place among the objects of that kind in the order of creation."""
    api = case.scene.api
    known = [subject_of(content) for content in api.created if content["kind"] == subject.kind]
    if subject in known:
        return f"{subject.kind} #{known.index(subject)}"
    name = re.sub("[a-z]+", lambda word: f"#{api.words.get(word[0], word[0])}", subject.name)
    return f"{subject.kind} {name}"
