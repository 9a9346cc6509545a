"""The gauges of which kinds are watched."""

from detector.watch import metrics
from detector.watch.coverage import Coverage, export


def shown():
    gauges = (metrics.WATCHED, metrics.OPTIONAL_WATCHED)
    return [{sample.labels["kind"]: sample.value for sample in gauge.collect()[0].samples} for gauge in gauges]


def test_the_gauges_follow_kinds_that_come_fail_and_go():
    export(Coverage(("Pod", "Role"), {"Node": "it is being listed"}, {}))
    assert shown() == [{"Pod": 1, "Node": 0}, {"Role": 1}]
    export(Coverage(("Node",), {"Pod": "forbidden"}, {"Feed.example.com": "forbidden"}))
    assert shown() == [{"Pod": 0, "Node": 1}, {"Feed.example.com": 0}]
    export(Coverage((), {}, {}))
    assert shown() == [{}, {}]
