"""Runs the watcher in the test's own event loop, and keeps what it sends."""

import asyncio
import contextlib

from detector.observations.facts import Heartbeat
from detector.watch.tuning import Tuning
from detector.watch.watcher import connect
from tests.deployment.chart import configs, of_kind, render
from tests.scenario import settings_of

READ = {"verbs": ["list", "watch"]}
HURRIED = Tuning(
    probe_interval=0.2,
    discovery_interval=0.3,
    optional_timeout=60,
    denied_retry=0.3,
    forbidden_retry=0.5,
    log_pause=0.05,
    held_up=60,  # the tests block the loop that they share with the watcher
)


class Stream(list):
    def facts(self, type):
        return [each.fact for each in self if isinstance(each.fact, type)]

    def names(self, kind):
        return [each.fact.name for each in self if each.fact.kind == kind]

    def named(self, kind, name):
        return [each.fact for each in self if each.fact.kind == kind and each.fact.name == name]

    @property
    def heartbeat(self):
        return next((each.fact for each in reversed(self) if type(each.fact) is Heartbeat), Heartbeat(starting=True))

    async def until(self, condition):
        async with asyncio.timeout(90):
            while not condition():
                await asyncio.sleep(0.05)


def installed(apiserver, **values):
    """A kubeconfig with the chart's role, and the chart's settings under `kubernetes`."""
    resources = render({"shadow": True, **values})
    (role,) = of_kind(resources, "ClusterRole").values()
    *_, token = apiserver.create_account(role["rules"])
    (config,) = configs(resources).values()
    return apiserver.write_kubeconfig({"token": token}), config.get("kubernetes", {})


def _connect(kubeconfig, rules, tuning, more):
    kubernetes = {"kubeconfig": str(kubeconfig), "heartbeat": "200ms", "requestsPerSecond": 500, **more}
    settings = settings_of(kubernetes=kubernetes, customRules=list(rules))
    return connect(settings.kubernetes, rules=settings.custom_rules, tuning=tuning)


@contextlib.asynccontextmanager
async def watching(kubeconfig, rules=(), tuning=HURRIED, **more):
    """Once the first lists have ended. `more` are settings under `kubernetes`."""
    stream = Stream()

    async def keep(observations):
        stream.extend(observations)

    async with _connect(kubeconfig, rules, tuning, more) as watcher:
        running = asyncio.create_task(watcher.run(keep))
        try:
            await stream.until(lambda: not stream.heartbeat.starting or running.done())
            yield stream
        finally:
            running.cancel()
            with contextlib.suppress(asyncio.CancelledError):
                await running


async def snapshot(kubeconfig, tuning=HURRIED, **more):
    tuning = tuning._replace(connect_timeout=60)  # beside a browser's tests, a handshake for each kind takes seconds
    async with _connect(kubeconfig, (), tuning, more) as watcher:
        return Stream(await watcher.snapshot())
