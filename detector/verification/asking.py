"""Asks a running detector what it has learned of a workload."""

from detector import remote
from detector.config.settings import Settings
from detector.config.values import Url
from detector.engine.base.keys import Key
from detector.engine.explanation.model import ExplainResponse, Habit, Question
from detector.errors import DetectorError
from detector.web.explanations import API_PATH, query_of


async def habits_of(settings: Settings, url: Url | None, installation: str | None, workload: Key) -> list[Habit]:
    kind, namespace, name = workload.split("/", 2)
    question = Question(kind, name, namespace, settings.cluster)
    async with remote.connect(settings, url, installation) as detector:
        answer = await detector.ask(ExplainResponse, "GET", API_PATH, query_of(question))
    found = [each for each in answer.explanations if each.found]
    if len(found) > 1:
        raise DetectorError(f"{len(found)} clusters have {kind} {namespace}/{name}: choose one with --cluster")
    return [habit for each in found for habit in each.habits]
