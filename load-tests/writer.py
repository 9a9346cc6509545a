"""Writes a generated cluster's changes to a real API server, as its controllers and kubelets would."""

import asyncio
import json
import ssl
import time

import aiohttp
from payloads import FEED

_WORKERS = 8
_SET_BY_THE_SERVER = ("uid", "resourceVersion", "creationTimestamp", "managedFields")
_PLURALS = {"PersistentVolumeClaim": "persistentvolumeclaims"}
_TAKES_STATUS_AT_CREATION = ("Node",)

_SCHEMA = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
_FEEDS = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": f"{FEED.plural}.{FEED.group}"},
    "spec": {
        "group": FEED.group,
        "scope": "Namespaced",
        "names": {"kind": FEED.kind, "plural": FEED.plural},
        "versions": [
            {"name": "v1", "served": True, "storage": True, "schema": _SCHEMA, "subresources": {"status": {}}}
        ],
    },
}


def _collection(resource):
    version, namespace = resource["apiVersion"], resource["metadata"].get("namespace")
    plural = _PLURALS.get(resource["kind"], f"{resource['kind'].lower()}s")
    return f"/{'apis' if '/' in version else 'api'}/{version}{f'/namespaces/{namespace}' if namespace else ''}/{plural}"


def _requests(change, resource):
    """Each is a method, a path and a body."""
    metadata, kind = resource["metadata"], resource["kind"]
    path = f"{_collection(resource)}/{metadata['name']}"
    status = {"status": resource.get("status")}
    if change == "DELETED":
        yield "DELETE", f"{path}?gracePeriodSeconds=0", None
    elif "deletionTimestamp" in metadata:
        yield "DELETE", f"{path}?gracePeriodSeconds=30", None
    elif change == "ADDED":
        resource["metadata"] = {key: value for key, value in metadata.items() if key not in _SET_BY_THE_SERVER}
        yield "POST", _collection(resource), resource
        is_new_pod = kind == "Pod" and "nodeName" not in resource["spec"]
        if "status" in resource and kind not in _TAKES_STATUS_AT_CREATION and not is_new_pod:
            yield "PATCH", f"{path}/status", status
    elif change == "REPLACED":
        yield "PUT", path, resource
    elif "status" not in resource:
        yield "PATCH", path, {key: value for key, value in resource.items() if key != "metadata"}
    elif kind == "Pod" and resource["status"]["phase"] == "Pending":  # the scheduler has just placed it
        yield (
            "POST",
            f"{path}/binding",
            {"metadata": {"name": metadata["name"]}, "target": {"name": resource["spec"]["nodeName"]}},
        )
        yield "PATCH", f"{path}/status", status
    else:
        yield "PATCH", f"{path}/status", status


class Writer:
    def __init__(self, apiserver):
        self._apiserver = apiserver
        self.writes = 0

    def fill(self, cluster):
        """Everything but its past events."""
        self._apiserver.request("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", _FEEDS)
        for kind in cluster.KINDS:
            if kind != "Event":
                self.write((0, kind, "ADDED", text) for text in cluster.listing(kind))

    def write(self, changes, per_second=None, burst=1):
        """One object's changes keep their order. At most `per_second` are written, `burst` of them together."""
        asyncio.run(self._write(changes, per_second, burst))

    async def _write(self, changes, per_second, burst):
        tls = ssl.create_default_context(cafile=self._apiserver.directory / "ca.crt")
        headers = {"Authorization": f"Bearer {self._apiserver.token}"}
        queues, began = [asyncio.Queue(4) for _ in range(_WORKERS)], time.monotonic()
        async with (
            aiohttp.ClientSession(self._apiserver.url, connector=aiohttp.TCPConnector(ssl=tls), headers=headers) as api,
            asyncio.TaskGroup() as tasks,
        ):
            for queue in queues:
                tasks.create_task(self._work(api, queue))
            for count, (_, _, change, text) in enumerate(changes, 1):
                resource = json.loads(text)
                await queues[hash(resource["metadata"]["name"]) % _WORKERS].put((change, resource))
                if per_second and count % burst == 0:
                    await asyncio.sleep(began + count / per_second - time.monotonic())
            for queue in queues:
                await queue.put(None)

    async def _work(self, api, queue):
        while item := await queue.get():
            for method, path, body in _requests(*item):
                headers = {"Content-Type": "application/merge-patch+json" if method == "PATCH" else "application/json"}
                async with api.request(method, path, data=body and json.dumps(body), headers=headers) as response:
                    answer = await response.read()
                    assert response.ok, f"{method} {path}: {answer[:500]}"
                self.writes += 1
