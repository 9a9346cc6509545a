"""The tools. Their names, parameters and docstrings are all that an agent is told of them. None of them writes."""

import contextlib
import inspect
from collections.abc import Iterator
from typing import Annotated

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, TextContent, ToolAnnotations
from pydantic import Field

from detector import __version__
from detector.engine.base import words
from detector.engine.explanation.model import Question
from detector.errors import DetectorError
from detector.mcp_server import condensing, results
from detector.mcp_server.backends import Backend
from detector.mcp_server.results import Result
from detector.query.filters import ChangeFilter, IncidentFilter
from detector.reports.untrusted import safe

_INSTRUCTIONS = (
    "Tells what is failing in Kubernetes clusters, and why. Start with what_is_failing, and then call get_incident for "
    f"the evidence. Where no cause is clear, ask what_changed. In every result, {results.NOTICE}"
)
_OPEN = ("firing", "pending")
_USUAL_ROWS, _MOST_ROWS = 15, 50  # a few thousand tokens, and some ten thousand

_Cluster = Annotated[str, Field(description="Default: every cluster.")]
_Namespace = Annotated[str, Field(description="Default: every namespace.")]
_Time = Annotated[str, Field(description='An age such as "2h", or a time such as "2026-03-01T12:00:00Z".')]
_Object = Annotated[str, Field(description='KIND/NAME, such as "deployment/web" or "node/worker-3".')]
_Verbose = Annotated[bool, Field(description="Add its events and conditions, and the rules that were checked.")]
_Limit = Annotated[int, Field(ge=1, le=_MOST_ROWS)]
_Cursor = Annotated[str, Field(description="The next_cursor of the call before, with the same other arguments.")]


class _Tools:
    def __init__(self, backend: Backend, cluster: str) -> None:
        self._backend, self._cluster = backend, cluster

    async def what_is_failing(
        self,
        namespace: _Namespace = "",
        cluster: _Cluster = "",
        search: Annotated[str, Field(description="Words that must all occur, such as a workload's name.")] = "",
        since: _Time = "",
        until: _Time = "",
        limit: _Limit = _USUAL_ROWS,
        cursor: _Cursor = "",
    ) -> Annotated[CallToolResult, Result[results.Incidents]]:
        """Lists the open incidents, the worst first, each with its cause where that is clear.

        An incident is all the alerts that have one cause. For trouble that is over, give since or until: the list then
        has every incident that was open in that time.
        """
        with _refusing():
            wanted = IncidentFilter(
                cluster=cluster or self._cluster,
                namespace=namespace,
                q=search,
                since=since,
                until=until,
                state=(*_OPEN, "resolved") if since or until else _OPEN,
                limit=limit,
                cursor=cursor,
            )
            answer = await self._backend.incidents(wanted)
        return _result(condensing.incidents(answer, is_narrowed=bool(namespace or search or until)))

    async def get_incident(
        self, id: str, cluster: _Cluster = ""
    ) -> Annotated[CallToolResult, Result[results.IncidentWhole]]:
        """Gives one incident: its cause with the evidence, what was ruled out, its impact, changes and alerts."""
        with _refusing():
            detail = await self._backend.incident(id, cluster or self._cluster)
        return _result(condensing.incident(detail))

    async def what_changed(
        self,
        object: _Object = "",
        namespace: _Namespace = "",
        cluster: _Cluster = "",
        since: _Time = "",
        until: _Time = "",
        limit: _Limit = _USUAL_ROWS,
        cursor: _Cursor = "",
    ) -> Annotated[CallToolResult, Result[results.Changes]]:
        """Lists who changed what, the latest first, each with the incidents that it is blamed for or suspected in.

        Changes are rollouts, edits, scaling, deletions, cordons and upgrades.
        """
        with _refusing():
            wanted = ChangeFilter(
                cluster=cluster or self._cluster,
                namespace=namespace,
                object=object,
                since=since,
                until=until,
                limit=limit,
                cursor=cursor,
            )
            answer = await self._backend.changes(wanted)
        return _result(condensing.changes(answer))

    async def explain(
        self, object: _Object, namespace: _Namespace = "", cluster: _Cluster = "", verbose: _Verbose = False
    ) -> Annotated[CallToolResult, Result[results.Explanations]]:
        """Says which incident one object is part of, what is wrong with it, and why it does or does not alert."""
        try:
            question = Question.parse(object, namespace, cluster or self._cluster)
        except ValueError as error:
            raise ToolError(safe(words.brief(f"object: {error}"))) from None
        with _refusing():
            answer = await self._backend.explain(question)
            if not answer.explanations:
                which = f"cluster {question.cluster}" if question.cluster else "any cluster"
                raise DetectorError("; ".join((f"nothing is known of {which}", *answer.skipped)))
        return _result(condensing.explanations(answer, verbose))


@contextlib.contextmanager
def _refusing() -> Iterator[None]:
    """Tells the agent what is wrong. Of any other exception the SDK tells only that there was one."""
    try:
        yield
    except DetectorError as error:
        raise ToolError(words.brief(safe(str(error)), results.LONGEST_TEXT)) from None


def _result(answer: results.Answer) -> CallToolResult:
    """Returns the answer without its empty fields, both structured and, for a client that shows only that, as text."""
    result = Result(notice=results.NOTICE, untrusted_data=answer)
    text = TextContent(type="text", text=result.model_dump_json(exclude_defaults=True))
    return CallToolResult(content=[text], structured_content=result.model_dump(exclude_defaults=True))


def server(backend: Backend, cluster: str = "") -> MCPServer[None]:
    """Returns a server of the tools. `cluster` is the one that they answer for, unless a call names another."""
    made: MCPServer[None] = MCPServer("detector", instructions=_INSTRUCTIONS, version=__version__, log_level=None)
    tools = _Tools(backend, cluster)
    for tool in (tools.what_is_failing, tools.get_incident, tools.what_changed, tools.explain):
        made.add_tool(tool, description=inspect.getdoc(tool), annotations=ToolAnnotations(read_only_hint=True))
    return made
