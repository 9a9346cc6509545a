"""Every text of every fact is masked as it becomes an observation."""

import json
from enum import Enum
from types import UnionType
from typing import Any, get_args, get_origin

import pytest
from msgspec import Struct, structs

from detector.observations import facts, wire
from detector.observations.decoding import add_status_fields, fact_of
from detector.observations.facts import Container, Exit, LogTail, Observation, Pod
from detector.observations.masking import IDENTIFIERS, excerpt, last_lines, mask

SECRET = "password=hunter2"


def filled(annotation):
    """Returns a value of this type with the secret in every text, however deep."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is UnionType:
        return filled(str if str in arguments else arguments[0])
    if origin is tuple:
        return (filled(arguments[0]),)
    if origin is dict:
        return {"key": filled(arguments[1])}
    if issubclass(annotation, Struct):
        return annotation(**{field.name: filled(field.type) for field in structs.fields(annotation)})
    if issubclass(annotation, Enum):
        return next(iter(annotation))
    return SECRET if annotation is str else annotation()


def texts(value, field=""):
    """Yields each text in a fact with the name of its field."""
    if isinstance(value, Struct):
        for name, part in structs.asdict(value).items():
            yield from texts(part, name)
    elif isinstance(value, tuple | dict):
        for part in value.values() if isinstance(value, dict) else value:
            yield from texts(part, field)
    elif type(value) is str:
        yield field, value


def made(fact):
    return Observation(1, fact).fact


def decoded(fact):
    """Returns the fact as it is read from a record that was written without masking."""
    return wire.decode(b'{"time":1,"fact":' + wire.encode(fact) + b"}").fact


@pytest.mark.parametrize("through", [made, decoded])
def test_every_text_of_every_fact_is_masked_unless_it_is_an_identifier(through):
    found = {each for fact in get_args(facts.Fact) for each in texts(through(filled(fact)))}
    assert {field for field, text in found if text != "password=***"} == IDENTIFIERS
    prose = {"message", "reason", "text", "update_error", "attach_error", "status_fields", "image", "unseen"}
    assert prose <= {field for field, _ in found} - IDENTIFIERS


@pytest.mark.parametrize("annotation", [Any, bytes, list[str], tuple[str, int], str | tuple[str, ...]])
def test_a_field_in_which_text_could_pass_unseen_is_refused(annotation):
    class Novel(Struct):
        detail: annotation

    with pytest.raises(TypeError, match="cannot be masked"):
        mask(Novel(SECRET))


def test_a_containers_own_output_loses_random_words_and_the_runtimes_message_does_not():
    said = "using " + "0a" * 32
    ends = tuple(Container("app", exit=Exit(1, reason, said)) for reason in ("Error", "StartError"))
    assert [each.exit.message for each in made(Pod("web", containers=ends)).containers] == ["using ***", said]
    assert made(LogTail("web", "shop", "app", said)).text == "using ***"


def test_a_tail_is_bounded():
    assert last_lines("\n".join(map(str, range(100))) + "\n\n", 3) == "97\n98\n99"
    tail = last_lines(("word " * 5000 + "\n") * 20 + "the end", 20)
    assert (len(tail) <= 4096, tail.endswith("the end")) == (True, True)


@pytest.mark.parametrize(
    "text",
    [
        "cannot reach pg://app:hunter2@db:5432 today",
        "pg://app:hunter2@db:5432",
        json.dumps({"dsn": "app:hunter2@tcp(db)", "password": "a hunter2"}),
        "refused ghp_hunter2hunter2hunter2",
    ],
)
def test_no_cut_lets_part_of_a_credential_out(text):
    for limit in range(len(text) + 1):
        cut = excerpt(text, limit)
        assert len(cut) <= limit
        assert "hu" not in made(Pod("web", message=cut)).message


QUOTE = "cannot reach postgres://app:hun/ter@2@db:5432/app"
FAILING = {"conditions": [{"type": "Ready", "status": "False", "message": QUOTE}]}
DEGRADED = {"machineconfiguration.openshift.io/state": "Degraded", "machineconfiguration.openshift.io/reason": QUOTE}


@pytest.mark.parametrize(
    ("kind", "content"),
    [
        ("Event", {"reason": "Unhealthy", "message": QUOTE}),
        ("Pod", {"status": {"containerStatuses": [{"state": {"waiting": {"message": QUOTE}}}]}}),
        ("Deployment", {"status": FAILING}),
        ("VolumeAttachment", {"status": {"attachError": {"message": QUOTE}}}),
        ("Node", {"metadata": {"annotations": DEGRADED}}),
        ("Database", {"apiVersion": "example.com/v1", "status": FAILING}),
    ],
)
def test_a_message_of_kubernetes_loses_the_password_that_it_quotes(kind, content):
    record = wire.encode(made(fact_of(kind, content))).decode()
    assert "postgres://app:***@db:5432/app" in record
    assert "hun/" not in record


def test_a_custom_resources_message_is_not_cut_within_a_password():
    for padding in range(950, 1024):  # a verdict keeps 1,024 characters
        status = {"phase": "Failed", "message": "x" * padding + QUOTE}
        health = made(fact_of("Database", {"apiVersion": "example.com/v1", "status": status})).health
        assert health.message
        assert "app:hun" not in health.message


def test_a_field_that_a_users_rule_names_loses_the_password_that_it_quotes():
    content = {"apiVersion": "example.com/v1", "status": {"error": QUOTE}}
    fact = fact_of("Database", content)
    add_status_fields(fact, content, ["status.error"])
    assert "postgres://app:***@db:5432/app" in made(fact).status_fields["status.error"]
