"""Where the tools get their answers."""

import functools
from collections.abc import Mapping
from typing import Protocol

from detector import remote
from detector.config.settings import Settings
from detector.engine.explanation.model import ExplainResponse, Question
from detector.query.remote import RemoteSource
from detector.query.source import Source
from detector.web.explanations import API_PATH, query_of


class Backend(Source, Protocol):
    async def explain(self, question: Question) -> ExplainResponse: ...


class RunningDetector(RemoteSource):
    """Connects anew for each question, so that a session outlasts expired credentials and a lost network."""

    def __init__(self, settings: Settings, url: str | None, installation: str | None) -> None:
        super().__init__(self._read)
        self._connect = functools.partial(remote.connect, settings, url, installation)

    async def _read(self, path: str, query: Mapping[str, str]) -> bytes:
        async with self._connect() as detector:
            return await detector.request("GET", path, query)

    async def explain(self, question: Question) -> ExplainResponse:
        async with self._connect() as detector:
            return await detector.ask(ExplainResponse, "GET", API_PATH, query_of(question))
