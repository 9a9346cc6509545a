"""Whether the rules that look across objects cost in proportion to the cluster: python load-tests/rule_costs.py

Each story is played at one size and at ten times that, within the same stretch of virtual time. Exits 1 if the CPU
time grows over 15 times.
"""

import gc
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from msgspec.structs import replace

from detector.observations.facts import (
    Address,
    Condition,
    ConfigMap,
    Container,
    Endpoint,
    EndpointSlice,
    Exit,
    Service,
    Spec,
    Variable,
)
from tests.engine.rules.served import HTTP, Served
from tests.engine.rules.test_removals import delete, refuse, request, workloads
from tests.scenario import HOUR, LONG_AGO, MINUTE, Scenario

SIZE, MOST = 100, 15


def services_on_the_same_pods(lab, size):
    web = Served(lab)
    for ready in (True, False, True, False):
        web.set_ready(ready)
        endpoints = tuple(Endpoint(pod.name, ready, ready) for pod in web.pods)
        for name in (f"web-{number}" for number in range(size)):
            lab.say(Service(name, "shop", name, LONG_AGO, selector={"app": "web"}, ports=(HTTP,)))
            lab.say(EndpointSlice(name, "shop", name, service=name, endpoints=endpoints))
        lab.wait(3 * MINUTE)


def services_with_pods_of_their_own(lab, size):
    for app in [Served(lab, f"app-{number}", pause=SIZE / size) for number in range(size)]:
        app.edit(selector={"app": "none"})
    lab.wait(3 * MINUTE)


def workloads_that_call_what_is_missing(lab, size):
    for number in range(size):
        variable = Variable("API_ADDR", addresses=(Address(f"api-{number}", 80),))
        Served(lab, f"app-{number}", variables=(variable,), pause=SIZE / size)


def pods_refused_in_a_loop(lab, size):
    _, owner = lab.deployment(ready=0)
    for number in range(3 * size):
        refuse(lab, f"web-{number}", owner=owner)
        lab.wait(SIZE / size)


def workloads_deleted_one_by_one(lab, size):
    for deployment in workloads(lab, size):
        delete(lab, [deployment])
        lab.wait(SIZE / size / 4)


def requests_of_one_node(lab, size):
    for number in range(5 * size):
        request(lab, f"csr-{number}")
    lab.wait(11 * MINUTE)


def nodes_that_fail_one_by_one(lab, size):
    for number in range(size):
        lab.node(f"node-{number}", ready=False)
        lab.wait(18 * SIZE / size)


def _workloads_on_nodes_of_their_own(lab, size):
    """Returns each node with its Deployment and that one's only pod."""
    found = []
    for number in range(size):
        node = lab.node(f"node-{number}")
        deployment, owner = lab.deployment(f"app-{number}", desired=1, current=1, ready=1, updated=1)
        found.append((node, deployment, lab.pod(f"{owner.name}-bcdfg", owner=owner, node=node.name)))
    lab.wait(MINUTE)
    return found


def _lose_its_pod(lab, deployment):
    lab.change(deployment, ready=0, conditions=(lab.condition("Available", False),))


def nodes_that_fail_under_workloads(lab, size):
    for node, deployment, pod in _workloads_on_nodes_of_their_own(lab, size):
        lab.node(node.name, ready=False)
        lab.change(pod, ready=False, ready_changed=lab.now)
        _lose_its_pod(lab, deployment)
        lab.wait(3 * SIZE / size)
    lab.wait(10 * MINUTE)
    assert len(lab.firing("NodeNotReady")) == size


def nodes_that_drain_with_no_room_left(lab, size):
    for node, deployment, pod in _workloads_on_nodes_of_their_own(lab, size):
        lab.change(node, cordoned=True)
        lab.delete(lab.terminate(pod))
        refusal = Condition("PodScheduled", "False", lab.now, "Unschedulable", "1 node(s) were unschedulable.")
        waiting = {"node": "", "phase": "Pending", "ready": False, "containers": (), "scheduled": None}
        lab.pod(f"{pod.owner.name}-hjklm", owner=pod.owner, unscheduled=refusal, **waiting)
        _lose_its_pod(lab, deployment)
        lab.wait(3 * SIZE / size)
    lab.wait(20 * MINUTE)
    assert len(lab.firing("PodUnschedulable")) == size


def _crash_one_by_one(lab, apps):
    for app in apps:
        last = Exit(1, "Error", "", lab.now, lab.now)
        crashed = Container("main", "app:1", "waiting", False, 4, None, "CrashLoopBackOff", "", last)
        app.pods = [replace(pod, containers=(crashed,)) for pod in app.pods]
        app.set_ready(False)
    lab.wait(10 * MINUTE)
    assert len(lab.firing("PodCrashLooping")) == len(apps)


def _apps(lab, size, *variables):
    return [Served(lab, f"app-{number}", variables=variables, pause=SIZE / size) for number in range(size)]


def callers_of_one_service(lab, size):
    database = Served(lab, "db")
    callers = _apps(lab, size, Variable("DB_ADDR", addresses=(Address("db", 80),)))
    database.set_ready(False)
    _crash_one_by_one(lab, callers)


def readers_of_one_config_map(lab, size):
    settings = lab.say(ConfigMap("settings", "shop", lab.uid(), LONG_AGO, spec=Spec(digests={"key mode": 1})))
    readers = _apps(lab, size)
    for app in readers:
        template = replace(app.deployment.template, config_maps=(settings.name,))
        app.deployment = lab.change(app.deployment, template=template)
    lab.wait(2 * HOUR)
    lab.change(settings, spec=Spec(digests={"key mode": 2}))
    _crash_one_by_one(lab, readers)


def workloads_that_fail_and_recover(lab, size):
    """The hourly sweep then looks for the clients among them."""
    apps = _apps(lab, size)
    _crash_one_by_one(lab, apps)
    for app in apps:
        app.stop_pods()
        app.start_pods()
    lab.wait(2 * HOUR)
    assert not lab.firing()


def changes_in_an_hour(lab, size):
    """Ten workloads fail throughout, so that causes are looked for among the changes."""
    _crash_one_by_one(lab, [Served(lab, f"failing-{number}") for number in range(10)])
    apps = _apps(lab, size)
    for release in range(5):
        for app in apps:
            app.set_variables(Variable("RELEASE", release))
            lab.wait(7 * SIZE / size)
    assert len(lab.engine.changes()) >= 5 * size


STORIES = (
    services_on_the_same_pods,
    services_with_pods_of_their_own,
    workloads_that_call_what_is_missing,
    pods_refused_in_a_loop,
    workloads_deleted_one_by_one,
    requests_of_one_node,
    nodes_that_fail_one_by_one,
    nodes_that_fail_under_workloads,
    nodes_that_drain_with_no_room_left,
    callers_of_one_service,
    readers_of_one_config_map,
    workloads_that_fail_and_recover,
    changes_in_an_hour,
)
# A drain grows fastest from a small size, where the bounds on a search are not reached yet.
RUNS = (*((story, SIZE) for story in STORIES), (nodes_that_drain_with_no_room_left, 30))


def cost(story, size):
    lab = Scenario()
    gc.collect()
    gc.disable()  # its passes grow with the heap, which here also holds the whole story
    began = time.process_time()
    story(lab, size)
    spent = time.process_time() - began
    gc.enable()
    assert not lab.engine.errors()
    return spent


if __name__ == "__main__":
    ratios = []
    for story, size in RUNS:
        if sys.argv[1:] and story.__name__ not in sys.argv:
            continue
        small, large = min(cost(story, size) for _ in range(2)), cost(story, 10 * size)
        ratios.append(large / small)
        print(f"{story.__name__:40}{size:4}{small:7.2f} s{large:7.2f} s{ratios[-1]:6.1f} times", flush=True)
    sys.exit(max(ratios) > MOST)
