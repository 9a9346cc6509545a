"""The model of event rates on made-up series of many shapes and scales."""

import nab
import pytest
import shapes

from detector.engine.learners.rates.series import Form


@pytest.mark.parametrize("shape", shapes.SHAPES)
def test_bursts_are_caught_within_the_budget(shape):
    """Each series has three bursts in 16 days. The third may be no greater than the other two, and so be usual."""
    for scale in (2, 5000):
        series = shapes.series(shape, scale, seed=0, days=16)
        result = nab.result_of(nab.our_alerts(series, Form()), series)
        assert result.hits >= 2
        assert result.false_alarms <= 2
