"""The detector's web server, in this process, over clusters on virtual time."""

import asyncio
import contextlib
import threading
import urllib.error
import urllib.request
from concurrent.futures import Future

from msgspec.structs import replace

from detector.config.values import Address
from detector.engine.engine import Engine
from detector.engine_thread import run_in_engine_thread
from detector.observations.facts import Condition
from detector.web.access import Access
from detector.web.latest import Pacing
from detector.web.server import serving
from tests.scenario import MINUTE, Scenario, settings_of
from tests.services.programs import free_port

_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Site:
    def __init__(self, *labs, host="127.0.0.1", port=None, peers=None, config=None, **pacing):
        self._pacing = Pacing(**pacing)
        self._access = Access(settings_of(**config or {}))
        self.address = Address(f"{host}:{port or free_port()}")
        self.url, self.readings = f"http://{self.address}", 0
        self._labs, self._peers, self._thread = labs, peers and Address(peers), None

    def __enter__(self):
        started = Future()
        self._thread = threading.Thread(target=asyncio.run, args=[self._serve(started)])
        self._thread.start()
        started.result(timeout=60)
        return self

    def __exit__(self, *_):
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._stopped.set)
            self._thread.join()

    stop, start = __exit__, __enter__

    async def _serve(self, started):
        self._loop, self._stopped = asyncio.get_running_loop(), asyncio.Event()
        async with serving(self.address, lambda: True, self._engines, self._peers, self._access, self._pacing):
            started.set_result(None)
            await self._stopped.wait()

    def show(self, *labs):
        self._labs = labs

    def _engines(self):
        self.readings += 1
        return [lab.engine for lab in self._labs]

    def _in_engine_thread(self, work):
        return asyncio.run_coroutine_threadsafe(run_in_engine_thread(work), self._loop)

    def happen(self, work):
        """Changes a cluster as the service does, never while it is being read."""
        return self._in_engine_thread(work).result()

    @contextlib.contextmanager
    def busy(self):
        """The engines are in a storm, and answer nobody."""
        begun, over = threading.Event(), threading.Event()
        storm = self._in_engine_thread(lambda: (begun.set(), over.wait()))
        begun.wait()
        try:
            yield
        finally:
            over.set()
            storm.result()

    def request(self, path, **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        try:
            return _direct.open(urllib.request.Request(self.url + path, headers=headers), timeout=60)
        except urllib.error.HTTPError as refusal:
            return refusal

    def get(self, path, **headers):
        with self.request(path, **headers) as response:
            assert response.status == 200
            return response.read().decode()


def cluster(name="lab", **config):
    lab = Scenario(**config)
    lab.engine = Engine(name, settings_of(**config), keep_history=True)
    for observation in lab.stream:
        lab.engine.observe(observation)
    return lab


def stuck_pod(lab, name, namespace="shop"):
    """An incident of its own, which fires within three minutes."""
    return lab.terminate(lab.pod(name, namespace), finalizers=("example.com/detach",))


def stuck_pods(lab, count):
    pods = [stuck_pod(lab, f"job-{number:03}", f"team-{number % 3}") for number in range(count)]
    lab.wait(3 * MINUTE)
    return pods


def dead_node(lab, *workloads, node="node-b"):
    """One incident: the node falls silent, and takes with it these Deployments of namespace `orders`."""
    placed = []
    for name in workloads:
        deployment, owner = lab.deployment(name, "orders", desired=1, current=1, ready=1, updated=1)
        placed.append((deployment, lab.pod(f"{name}-5d8f7b69c4-x7k2p", "orders", owner=owner, node=node)))
    lab.wait(10 * MINUTE)
    lab.node(node, ready=False, more=(Condition("DiskPressure", "Unknown", lab.now),))
    for deployment, pod in placed:
        lab.say(replace(pod, ready=False, ready_changed=lab.now))
        lab.change(deployment, ready=0, conditions=(lab.condition("Available", False),))
    lab.wait(6 * MINUTE)


def incident_on(lab, name):
    return next(incident for incident in lab.engine.incidents() if incident.root.name == name)


def refresh(page):
    """As when the reader comes back to the tab. Returns once the page has done all that it will with the answer."""
    page.evaluate("refresh()")
