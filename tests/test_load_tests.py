"""Each benchmark still runs. At this size its figures mean nothing, and none is checked."""

import benchmarks
import pytest


@pytest.mark.services
@pytest.mark.parametrize("name", benchmarks.BENCHMARKS)
def test_a_benchmark_gives_its_rows(name):
    rows = list(benchmarks.run(name, scale=0.01))
    assert rows
    assert all(any(character.isdigit() for character in result) for _, result, _ in rows)
