"""Serves a generated cluster as an API server would: python stand_in.py PORT PODS SECONDS

Filling a real etcd with 150,000 pods would take longer than every benchmark together. It stops by itself.
"""

import asyncio
import contextlib
import sys
import time

from aiohttp import web
from clusters import Cluster, watch_line
from payloads import FEED, stamp

from detector.observations.kinds import KINDS

CHANGES_A_SECOND = 100
AT_A_TIME = 50  # objects of a page, which take about a millisecond to make
_FEEDS = {
    "resource": FEED.plural,
    "responseKind": {"kind": FEED.kind},
    "scope": "Namespaced",
    "verbs": ["list", "watch"],
}
_ANSWERS = {
    "/version": {"gitVersion": "v1.34.1"},
    "/apis": {"items": [{"metadata": {"name": FEED.group}, "versions": [{"version": "v1", "resources": [_FEEDS]}]}]},
    "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews": {
        "status": {"resourceRules": [{"verbs": ["*"], "apiGroups": ["*"], "resources": ["*"]}]}
    },
}


class CrashingCluster(Cluster):
    def __init__(self, pods, now):
        super().__init__(pods, now)
        self.crashed = {}  # when, by the place of the pod

    def pod(self, state, place, *others, **more):
        if state == "ready" and place in self.crashed:
            return super().pod("crashing", place, *others, **more, restarts=5, changed=self.crashed[place])
        return super().pod(state, place, *others, **more)


async def serve(port, pods, seconds):
    cluster = CrashingCluster(pods, time.time())
    kinds = {kind.path: kind.name for kind in KINDS if kind.always_served}
    kinds[f"/apis/{FEED.group}/v1/{FEED.plural}"] = FEED.kind
    watches, listing = {}, asyncio.Lock()

    async def notify(kind, change, text):
        while kind in watches and watches[kind] is None:  # a real server gives the next watch what it has missed
            await asyncio.sleep(0.005)
        with contextlib.suppress(KeyError, ConnectionError, RuntimeError):  # no one is watching it
            await watches[kind].write(watch_line(change, text))

    async def churn():
        for moment, kind, change, text in cluster.churn(seconds * CHANGES_A_SECOND, CHANGES_A_SECOND):
            await asyncio.sleep(moment - time.time())
            await notify(kind, change, text)

    async def page(kind, start, stop):
        """A few objects at a time, and one page at a time: a real server's watches do not wait for its lists."""
        items = []
        async with listing:
            for first in range(start, stop, AT_A_TIME):
                items += cluster.listing(kind, first, min(stop, first + AT_A_TIME))
                await asyncio.sleep(0)
        return items

    async def answer(request):
        if request.path in _ANSWERS:
            return web.json_response(_ANSWERS[request.path])
        if request.path == "/crash":  # stands for a kubelet's write
            cluster.crashed[place := int(request.query["place"])] = stamp(int(time.time()))
            await notify("Pod", "MODIFIED", cluster.pod("ready", place)[1])
            return web.Response()
        if request.path not in kinds:
            raise web.HTTPNotFound
        if "watch" in request.query:
            await (response := web.StreamResponse()).prepare(request)
            watches[kinds[request.path]] = response
            await asyncio.sleep(int(request.query["timeoutSeconds"]))
            if watches.get(kinds[request.path]) is response:
                watches[kinds[request.path]] = None
            return response
        start, limit = int(request.query.get("continue", 0)), int(request.query["limit"])
        items = await page(kinds[request.path], start, start + limit)
        more = start + limit if len(items) == limit else ""
        return web.Response(
            text=f'{{"metadata":{{"resourceVersion":"1","continue":"{more}"}},"items":[{",".join(items)}]}}'
        )

    runner = web.ServerRunner(web.Server(answer), shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", port).start()
    print("listening", flush=True)
    await churn()


if __name__ == "__main__":
    asyncio.run(serve(*map(int, sys.argv[1:])))
