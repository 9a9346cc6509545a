"""Whether the rules that look across objects cost in proportion to the cluster: python load-tests/rule_costs.py

Each story is played at one size and at ten times that, within the same stretch of virtual time. Exits 1 if the CPU
time grows over 12 times.
"""

import gc
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from detector.observations.facts import Address, Endpoint, EndpointSlice, Service, Variable
from tests.engine.rules.served import HTTP, Served
from tests.engine.rules.test_removals import delete, refuse, request, workloads
from tests.scenario import LONG_AGO, MINUTE, Scenario

SIZE, MOST = 100, 12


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


STORIES = (
    services_on_the_same_pods,
    services_with_pods_of_their_own,
    workloads_that_call_what_is_missing,
    pods_refused_in_a_loop,
    workloads_deleted_one_by_one,
    requests_of_one_node,
    nodes_that_fail_one_by_one,
)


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
    for story in STORIES:
        if sys.argv[1:] and story.__name__ not in sys.argv:
            continue
        small, large = min(cost(story, SIZE) for _ in range(3)), cost(story, 10 * SIZE)
        ratios.append(large / small)
        print(f"{story.__name__:40}{small:7.2f} s{large:7.2f} s{ratios[-1]:6.1f} times", flush=True)
    sys.exit(max(ratios) > MOST)
