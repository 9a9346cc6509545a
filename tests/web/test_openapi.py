"""The API is as its description says: its routes, their parameters, and every key of their answers."""

import json

import msgspec
import pytest
from aiohttp import web
from jsonschema import Draft202012Validator

from detector.query.description import description
from detector.query.filters import ChangeFilter, IncidentFilter, OneIncident, ReviewFilter
from detector.web.acknowledgements import Outcome
from tests.scenario import MINUTE
from tests.web.asking import acknowledge, ask, bad_release, eventful_day, id_of, passing_trouble, running

FILTERS = {
    "/api/v1/incidents": IncidentFilter,
    "/api/v1/incidents/{id}": OneIncident,
    "/api/v1/changes": ChangeFilter,
    "/api/v1/review": ReviewFilter,
}
DESCRIPTION = description()


def resolved(node):
    while "$ref" in node:
        _, _, section, name = node["$ref"].split("/")
        node = DESCRIPTION["components"][section][name]
    return node


def is_valid(value, schema):
    return not problems(value, schema)


def problems(value, schema):
    validator = Draft202012Validator({**schema, "components": DESCRIPTION["components"]})
    return [f"{error.json_path}: {error.message[:200]}" for error in validator.iter_errors(value)]


def parts_of(schema, value):
    """Yields the schema, and each that it is made of and that the value is of."""
    yield (schema := resolved(schema))
    for part in (*schema.get("allOf", ()), *(each for each in schema.get("oneOf", ()) if is_valid(value, each))):
        yield from parts_of(part, value)


def undescribed(value, schema, path="$"):
    """Yields each key that the description lacks. It allows further keys, as a client must, so this looks for them."""
    parts = list(parts_of(schema, value))
    if isinstance(value, list):
        for part in (part for part in parts if "items" in part):
            yield from (key for each in value for key in undescribed(each, part["items"], f"{path}[]"))
    elif isinstance(value, dict) and any("properties" in part for part in parts):
        known = {name: each for part in parts for name, each in part.get("properties", {}).items()}
        for name, each in value.items():
            yield from undescribed(each, known[name], f"{path}.{name}") if name in known else [f"{path}.{name}"]


def assert_described(route, response, method="get"):
    described = resolved(DESCRIPTION["paths"][route][method]["responses"][str(response.status)])
    schema = described["content"][response.headers.get_content_type()]["schema"]
    body = json.load(response)
    assert problems(body, schema) == []
    assert sorted(set(undescribed(body, schema))) == []


def test_every_route_of_the_api_is_described(serve, monkeypatch):
    added, add_routes = [], web.Application.add_routes
    monkeypatch.setattr(web.Application, "add_routes", lambda app, each: add_routes(app, added.extend(each) or each))
    site = serve(running())
    served = {(route.path, route.method.lower()) for route in added if route.path.startswith("/api/")}
    assert served == {(path, method) for path, methods in DESCRIPTION["paths"].items() for method in methods}
    assert ask(site, "openapi.json") == DESCRIPTION


@pytest.mark.parametrize("route", FILTERS)
def test_the_parameters_are_the_filters_fields(route):
    parameters = {each["name"]: each for each in map(resolved, DESCRIPTION["paths"][route]["get"]["parameters"])}
    fields = {field.encode_name: field for field in msgspec.structs.fields(FILTERS[route])}
    assert parameters.keys() == fields.keys()
    for name, parameter in parameters.items():
        assert parameter["schema"].get("default", fields[name].default) == fields[name].default
        assert (
            parameter["schema"]["type"] == {str: "string", int: "integer", tuple: "array"}[type(fields[name].default)]
        )


def test_every_schema_is_one():
    for schema in DESCRIPTION["components"]["schemas"].values():
        Draft202012Validator.check_schema(schema)


def test_the_answer_to_an_acknowledgement_is_as_described():
    outcome = Outcome(id="0123456789", cluster="lab", summary="", firing=1, acknowledged=1, skipped=())
    body, schema = json.loads(msgspec.json.encode(outcome)), {"$ref": "#/components/schemas/Outcome"}
    assert (problems(body, schema), list(undescribed(body, schema))) == ([], [])


def test_every_answer_is_as_described(serve):
    other = running("other")
    for _ in range(2):
        passing_trouble(other)
        other.wait(30 * MINUTE)
    bad_release(other)
    acknowledge(other, other.incidents()[0])
    site = serve(eventful_day(), other)
    assert any(cause["advice"] for cause in ask(site, "review")["causes"])
    queries = {
        "/api/v1/incidents": ["", "?limit=3", "?limit=100", "?limit=many"],
        "/api/v1/changes": ["", "?since=1h", "?object=nothing"],
        "/api/v1/review": ["", "?team=a"],
        "/api/v1/explain": ["?object=deploy/api"],
    }
    for route, each in queries.items():
        for query in each:
            assert_described(route, site.request(route + query))
    for id in id_of(site, "node-b"), id_of(site, "job"), id_of(site, "api"), "0123456789", "ID":
        assert_described("/api/v1/incidents/{id}", site.request(f"/api/v1/incidents/{id}"))
