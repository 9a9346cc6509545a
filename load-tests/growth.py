"""How the engine's cost grows with the size of a failure. Each story is told at one size, and at ten times that."""

import functools
import gc

from in_process import cpu_seconds

from detector.engine.engine import Engine
from detector.observations.facts import Container, Endpoint, EndpointSlice, Exit, Service, ServicePort
from tests.scenario import LONG_AGO, MINUTE, Scenario, settings_of

SMALL, STEPS = 300, 60


def _gradually(lab, victims, fail):
    """Trouble spreads over a minute, so that the engine meets it at many ticks and not in one."""
    for step in range(STEPS):
        for victim in victims[step::STEPS]:
            fail(*victim)
        lab.wait(1)
    lab.wait(10 * MINUTE)


def _crash(lab, pod):
    last = Exit(1, "Error", "", lab.now, lab.now)
    lab.change(
        pod, ready=False, containers=(Container("main", "", "waiting", False, 4, None, "CrashLoopBackOff", "", last),)
    )


def failing_workloads(lab, count):
    owners = [lab.deployment(f"app-{number}", f"team-{number % 20}") for number in range(count)]
    pods = [(lab.pod(f"{owner.name}-x", deployment.namespace, owner=owner),) for deployment, owner in owners]
    _gradually(lab, pods, lambda pod: _crash(lab, pod))


def members_of_one_incident(lab, count):
    owners = [lab.deployment(f"app-{number}", f"team-{number % 20}") for number in range(count)]
    victims = [(each, lab.pod(f"{owner.name}-x", each.namespace, owner=owner, node="node-b")) for each, owner in owners]
    lab.node("node-b", ready=False)

    def lose(deployment, pod):
        lab.terminate(pod, ready=False)
        lab.change(deployment, ready=0, conditions=(lab.condition("Available", False),))

    _gradually(lab, victims, lose)


def _service_and_slice(pod, ready):
    name, endpoints = pod.labels["app"], (Endpoint(pod.name, ready, ready, node=pod.node),)
    service = Service(
        name, pod.namespace, f"service-{name}", LONG_AGO, selector=pod.labels, ports=(ServicePort(80, 80),)
    )
    return service, EndpointSlice(
        f"{name}-x", pod.namespace, f"slice-{name}", LONG_AGO, service=name, endpoints=endpoints
    )


def services_of_one_namespace(lab, count):
    victims = []
    for number in range(count):
        _, owner = lab.deployment(name := f"app-{number}")
        pod = lab.pod(f"{owner.name}-x", owner=owner, labels={"app": name})
        for fact in _service_and_slice(pod, ready=True):
            lab.say(fact)
        victims.append((pod,))

    def fail(pod):
        _crash(lab, pod)
        lab.say(_service_and_slice(pod, ready=False)[1])

    _gradually(lab, victims, fail)


def _cost(story, count):
    """Returns the CPU seconds that an engine takes for the story, and the alerts that it ends with."""
    lab = Scenario()
    story(lab, count)

    def evaluate(engine):
        for observation in lab.stream:
            engine.observe(observation)

    gc.disable()  # as good as off in the service, where its thresholds are raised
    try:
        costs = []
        for _ in range(2):
            engine = Engine("lab", settings_of())
            costs.append(cpu_seconds(functools.partial(evaluate, engine)))
        return min(costs), engine.firing()
    finally:
        gc.enable()


def growth(bench):
    small = bench.scaled(SMALL)
    for story, what in {
        failing_workloads: "failing workloads",
        members_of_one_incident: "workloads in one incident",
        services_of_one_namespace: "Services that select one namespace's failing pods",
    }.items():
        (little, _), (big, alerts) = _cost(story, small), _cost(story, 10 * small)
        assert len(alerts) >= 10 * small
        workloads = {alert.labels["name"] for alert in alerts if alert.labels["kind"] == "Deployment"}
        bench.work[story.__name__] = len(workloads)
        yield f"Cost of {10 * SMALL:,} {what} over {SMALL}", f"{big / little:.1f} times ({big:.1f} s)", "12 times"
