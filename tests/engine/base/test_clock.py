"""A step of the clock moves what a row's type calls a moment, and nothing else."""

import math
from typing import Annotated, NamedTuple

import pytest
from msgspec import Struct

from detector.engine.base.clock import UNMOVED, Hour, Time
from detector.engine.base.tables import Tables
from detector.engine.base.timers import Timers


class Frozen(Struct, frozen=True, tag=True):
    began: Time
    lasted: float = 5.0


class Mutable(Struct, tag=True):
    began: Time | None
    earlier: "Mutable | None" = None


class Span(NamedTuple):
    first: Time
    number: int


@pytest.mark.parametrize(
    ("row_type", "before", "after"),
    [
        (Time, 7.0, 107.0),
        (Time, 0.0, 0.0),
        (Time, -math.inf, -math.inf),
        (float, 7.0, 7.0),
        (Hour, 7, 8),
        (Frozen, Frozen(7.0), Frozen(107.0)),
        (Mutable, Mutable(None, Mutable(7.0)), Mutable(None, Mutable(107.0))),
        (list[Frozen | Mutable], [Frozen(7.0), Mutable(8.0)], [Frozen(107.0), Mutable(108.0)]),
        (Annotated[Frozen, UNMOVED], Frozen(7.0), Frozen(7.0)),
        (Span, Span(7.0, 7), Span(107.0, 7)),
        (tuple[Time, float], (7.0, 7.0), (107.0, 7.0)),
        (tuple[Time | str, ...], (7.0, "soon"), (107.0, "soon")),
        (dict[str, list[Time] | None], {"a": [7.0], "b": None}, {"a": [107.0], "b": None}),
    ],
)
def test_moments_move_and_reach_the_next_checkpoint(row_type, before, after):
    tables = Tables()
    table = tables.open("rows", row_type)
    table.put("key", before)
    chunks = list(tables.chunks(whole=True))
    tables.shift(100.0)
    assert table.get("key") == after
    assert Tables([*chunks, *tables.chunks(whole=False)]).open("rows", row_type).get("key") == after


def test_a_mutable_value_keeps_its_identity_and_moves_once_however_many_rows_hold_it():
    tables, shared = Tables(), Mutable(7.0)
    tables.open("one", Mutable).put("key", shared)
    tables.open("other", Mutable).put("key", Mutable(None, shared))
    tables.shift(100.0)
    assert shared.began == 107.0


def test_timers_follow():
    tables = Tables()
    timers = Timers(tables, "timers")
    timers.set("key", 7.0)
    tables.shift(100.0)
    assert (timers.due, timers.take(106.0), timers.take(107.0)) == (107.0, [], ["key"])
