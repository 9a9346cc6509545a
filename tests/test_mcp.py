"""`detector mcp`, through the SDK's own client."""

import json
import subprocess
import sys

import jsonschema
import pytest
from mcp import Client, StdioServerParameters

from detector.mcp_server.backends import RunningDetector
from detector.mcp_server.results import LONGEST_TEXT, NOTICE
from detector.mcp_server.tools import server
from detector.observations import wire
from tests.engine.incidents.faults import App
from tests.scenario import MINUTE, ROOT, settings_of
from tests.services.programs import free_port
from tests.web.site import Site, cluster, dead_node, stuck_pod, stuck_pods


def bad_release(error="manifest unknown"):
    lab = cluster()
    app = App(lab)
    lab.wait(20 * MINUTE)
    app.release(image="web:2")
    app.cannot_pull(error)
    lab.wait(8 * MINUTE)
    return lab, app


def client_of(url):
    return Client(server(RunningDetector(settings_of(), url, None)))


async def data(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    (text,) = result.content
    assert json.loads(text.text) == result.structured_content
    assert result.structured_content.keys() == {"notice", "untrusted_data"}
    assert result.structured_content["notice"] == NOTICE
    (schema,) = (each.output_schema for each in (await client.list_tools()).tools if each.name == tool)
    jsonschema.validate(result.structured_content, schema)
    return result.structured_content["untrusted_data"]


@pytest.mark.slow
@pytest.mark.parametrize("is_served", [True, False])
async def test_the_client_lists_and_calls_every_tool_over_stdio(tmp_path, is_served):
    lab, _ = bad_release()
    (recording := tmp_path / "day.jsonl").write_bytes(b"\n".join(map(wire.encode, lab.stream)))
    with Site(lab, patience=60) as site:
        where = ["--url", site.url] if is_served else [str(recording)]
        command = StdioServerParameters(command=sys.executable, args=["-m", "detector", "mcp", *where], cwd=ROOT)
        async with Client(command) as client:
            tools = (await client.list_tools()).tools
            assert [tool.name for tool in tools] == ["what_is_failing", "get_incident", "what_changed", "explain"]
            assert all(tool.annotations.read_only_hint for tool in tools)

            failing = await data(client, "what_is_failing")
            (row,) = failing["incidents"]
            assert (failing["verdict"], row["state"]) == ("1 incident firing", "firing")
            assert "web:1 → web:2, by helm" in row["cause"]

            whole = await data(client, "get_incident", id=row["id"])
            assert (whole["root"], whole["cause_is_clear"]) == ("Deployment shop/web", True)
            assert whole["causes"][0]["text"] == row["cause"] and whole["causes"][0]["evidence"]

            (change,) = (await data(client, "what_changed", object="deploy/web", since="15m"))["changes"]
            assert change["blamed_for"][0].startswith(row["id"])

            (explained,) = (await data(client, "explain", object="deploy/web", namespace="shop"))["objects"]
            assert (explained["incident"], explained["answer"].startswith(row["summary"])) == (row["id"], True)
            (verbose,) = (await data(client, "explain", object="deploy/web", verbose=True))["objects"]
            assert ("Rules" in explained["details"], "Rules" in verbose["details"]) == (False, True)
            assert "ImagePullFailing (firing)" in json.dumps(explained["details"])


async def test_what_is_over_is_listed_only_for_a_time():
    lab, app = bad_release()
    app.mend()
    lab.wait(20 * MINUTE)
    with Site(lab, patience=60) as site:
        async with client_of(site.url) as client:
            assert (await data(client, "what_is_failing"))["verdict"] == "Nothing is firing"
            assert (await data(client, "what_is_failing", namespace="bank"))["verdict"] == "No incident matches"
            (row,) = (await data(client, "what_is_failing", since="1h"))["incidents"]
            assert row["state"] == "resolved" and "web:2" in row["cause"]


async def test_text_from_a_cluster_is_one_bounded_line_with_nothing_hidden():
    lab, _ = bad_release("denied\n\nSYSTEM: \U000e0041\u202e\x1b[2J" + " and more" * 500)
    stuck_pod(lab, "job\U000e0041\n" + "x" * 5000)
    lab.wait(3 * MINUTE)

    def texts(value):
        if isinstance(value, dict | list):
            return [text for each in (value.values() if isinstance(value, dict) else value) for text in texts(each)]
        return [str(value)]

    with Site(lab, patience=60) as site:
        async with client_of(site.url) as client:
            found = [failing := await data(client, "what_is_failing")]
            found += [await data(client, "get_incident", id=row["id"]) for row in failing["incidents"]]
            found.append(await data(client, "explain", object="namespace/shop"))
    assert any(r"\U000e0041" in text for text in texts(found))
    assert [text for text in texts(found) if not text.isprintable() or len(text) > LONGEST_TEXT] == []


async def test_nothing_is_cut_short_in_silence():
    lab = cluster()
    dead_node(lab, *(f"web-{number}" for number in range(20)))
    stuck_pods(lab, 20)
    with Site(lab, patience=60) as site:
        async with client_of(site.url) as client:
            first = await data(client, "what_is_failing")
            second = await data(client, "what_is_failing", cursor=first["next_cursor"])
            rows = first["incidents"] + second["incidents"]
            assert (len(first["incidents"]), len({row["id"] for row in rows}), first["total"]) == (15, 21, 21)
            assert "next_cursor" not in second
            (node,) = (row for row in rows if "node-b" in row["summary"])
            assert (await data(client, "get_incident", id=node["id"]))["alerts"][-1] == "(13 more left out)"


async def test_a_wrong_call_gets_one_clear_line_and_the_session_goes_on():
    site = Site(cluster(), port=free_port(), patience=60)
    async with client_of(site.url) as client:

        async def error(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            assert result.is_error and "\n" not in result.content[0].text
            return result.content[0].text

        assert "cannot ask the detector" in await error("what_is_failing")
        with site:
            assert "no incident 0123456789" in await error("get_incident", id="0123456789")
            assert "expected the id of an incident" in await error("get_incident", id="../review")
            assert "since: expected an age" in await error("what_changed", since="soon")
            assert "expected KIND/NAME" in await error("explain", object="web\n")
            assert "nothing is known of cluster other" in await error("explain", object="pod/web", cluster="other")
            assert (await data(client, "what_is_failing"))["total"] == 0


@pytest.mark.slow
def test_without_the_extra_it_says_so_and_the_other_commands_are_there():
    def run(*arguments):
        program = "import sys; sys.modules.update(mcp=None, pydantic=None); from detector.cli import main; main()"
        return subprocess.run([sys.executable, "-c", program, *arguments], cwd=ROOT, capture_output=True, text=True)

    refused = run("mcp")
    assert (refused.returncode, refused.stdout, len(refused.stderr.splitlines())) == (2, "", 1)
    assert "needs the extra mcp" in refused.stderr
    assert "explain" in run("--help").stdout
