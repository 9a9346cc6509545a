"""The golden files of the records that the first release did not have. They are never edited."""

import json
from typing import get_args

import pytest

from detector.observations import facts, wire
from tests.scenario import DATA

GOLDEN = DATA / "golden"


@pytest.mark.parametrize("name", ["records-v1-later-kinds.jsonl", "records-v1-tracked.jsonl"])
def test_records_of_the_later_kinds_open_whole(name):
    lines = (GOLDEN / name).read_bytes().splitlines()
    for line in lines:
        assert json.loads(wire.encode(wire.decode(line)))["fact"].items() >= json.loads(line)["fact"].items()


def test_every_fact_is_in_a_golden_file():
    lines = [line for file in GOLDEN.glob("records-*.jsonl") for line in file.read_bytes().splitlines()]
    assert {wire.decode(line).fact.kind for line in lines} == {fact.kind for fact in get_args(facts.Fact)}
