"""The golden files of the records that the first release did not have. They are never edited."""

import json
import re
from typing import get_args

import pytest

from detector.observations import facts, kinds, wire
from tests.scenario import DATA, ROOT

GOLDEN = DATA / "golden"


@pytest.mark.parametrize("name", ["records-v1-later-kinds.jsonl", "records-v1-tracked.jsonl"])
def test_records_of_the_later_kinds_open_whole(name):
    lines = (GOLDEN / name).read_bytes().splitlines()
    for line in lines:
        assert json.loads(wire.encode(wire.decode(line)))["fact"].items() >= json.loads(line)["fact"].items()


def test_every_fact_is_in_a_golden_file():
    lines = [line for file in GOLDEN.glob("records-*.jsonl") for line in file.read_bytes().splitlines()]
    assert {wire.decode(line).fact.kind for line in lines} == {fact.kind for fact in get_args(facts.Fact)}


def test_the_manual_names_every_kind_in_its_row():
    page = (ROOT / "docs" / "watching.md").read_text()
    rows = {row: set(re.findall(r"\w+", names)) for row, names in re.findall(r"^\| ([^|]+) \| ([^|]+) \|", page, re.M)}
    for kind in kinds.KINDS:
        row = "Required" if kind.required else "Optional, and off until asked for" if kind.opt_in else "Optional"
        assert kind.name in rows[row]
