"""An answer that many objects share costs each of them little."""

from tests.scenario import MINUTE, Scenario


def test_many_dead_nodes_are_not_each_noted_as_a_reader_of_all_the_others():
    lab = Scenario()
    for number in range(120):
        lab.node(f"dead-{number}", ready=False)
    lab.wait(2 * MINUTE)
    assert {alert.labels["severity"] for alert in lab.firing("NodeNotReady")} == {"critical"}
    assert len(lab.engine.evaluator.reads.readers.of("Node//dead-7")) < 3
