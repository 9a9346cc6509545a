"""Short streams of observations, for the tests that write to a topic themselves."""

from tests.scenario import MINUTE, Scenario


def node_failure(name="node-b", run="first", recovered=False, pods=0):
    """A watcher's run of a little over two minutes, which ends with NodeNotReady firing."""
    lab = Scenario()
    for number in range(pods):
        lab.pod(f"pod-{number * 2654435761 % 2**32:x}")
    lab.node(name, ready=False)
    lab.wait(2 * MINUTE)
    if recovered:
        lab.node(name)
        lab.wait(5 * MINUTE)
    for observation in lab.stream:
        observation.run = run
    return lab.stream


def later(stream, seconds):
    for observation in stream:
        observation.time += seconds
        if hasattr(observation.fact, "started"):
            observation.fact.started += seconds
    return stream
