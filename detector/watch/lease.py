"""Leader election on a Lease. No clock but our own is trusted: a lease has expired when we have seen it stand still."""

import asyncio
import contextlib
import logging
import socket
import time
import uuid
from datetime import UTC, datetime
from typing import Any

from detector.config import kubernetes
from detector.errors import DetectorError
from detector.watch.connection import ApiError, Connection

log = logging.getLogger(__name__)

DURATION = 15
RENEW_INTERVAL = 2.0
_GIVE_UP = 10.0  # less than DURATION, so that the holder stops before anyone else starts


class LeaderElection:
    def __init__(self, api: Connection, settings: kubernetes.Lease) -> None:
        self._api, self._name = api, settings.name
        self._namespace = settings.namespace or api.access.namespace
        self._collection = f"/apis/coordination.k8s.io/v1/namespaces/{self._namespace}/leases"
        self._holder = f"{socket.gethostname()}_{uuid.uuid4().hex[:8]}"
        self._seen: dict[str, Any] = {}
        self._seen_since = 0.0
        self._held_until = 0.0
        self._problem = ""
        self._worked = False

    @property
    def held(self) -> bool:
        return time.monotonic() < self._held_until

    async def acquire(self) -> None:
        while not await self._try():
            await asyncio.sleep(RENEW_INTERVAL)
        log.info("took the lease", extra={"lease": self._name})

    async def keep(self) -> None:
        """Renews the lease, and returns when it is lost."""
        while self.held:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(self._held_until - time.monotonic()):
                    await asyncio.sleep(RENEW_INTERVAL)
                    await self._try()
        log.warning("lost the lease", extra={"lease": self._name})

    async def release(self) -> None:
        """Gives the lease up, so that another replica can take over at once."""
        if self.held:
            self._held_until = 0.0
            with contextlib.suppress(ApiError):
                lease = await self._read()
                if lease["spec"].get("holderIdentity") == self._holder:
                    await self._write(lease, "")

    async def _try(self) -> bool:
        asked = time.monotonic()
        try:
            lease = await self._read()
            if lease != self._seen:
                self._seen, self._seen_since = lease, time.monotonic()
            self._worked = True
            expires = self._seen_since + (lease["spec"].get("leaseDurationSeconds") or DURATION)
            if lease["spec"].get("holderIdentity") not in (None, "", self._holder) and time.monotonic() < expires:
                self._held_until = 0.0
                return False
            await self._write(lease, self._holder)
        except ApiError as error:
            if error.status == 403 and not self._worked:
                needed = f"get, create and update on leases.coordination.k8s.io in namespace {self._namespace}"
                raise DetectorError(f"the lease is forbidden: grant {needed}") from None
            if error.status != 409 and str(error) != self._problem:
                self._problem = str(error)
                log.warning("cannot reach the lease", extra={"lease": self._name, "reason": self._problem})
            return False
        self._held_until, self._problem = asked + _GIVE_UP, ""
        return self.held

    async def _read(self) -> dict[str, Any]:
        try:
            return {"spec": {}, **await self._api.json(f"{self._collection}/{self._name}")}
        except ApiError as error:
            if error.status != 404:
                raise
            return {"metadata": {"name": self._name}, "spec": {}}

    async def _write(self, lease: dict[str, Any], holder: str) -> None:
        """Writes the lease's holder. Fails with 409 if another has written since `lease` was read."""
        now = datetime.fromtimestamp(self._api.clock.now(), UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        spec = {**lease["spec"], "holderIdentity": holder, "leaseDurationSeconds": DURATION, "renewTime": now}
        if holder != lease["spec"].get("holderIdentity"):
            spec["acquireTime"] = now
        exists = "resourceVersion" in lease["metadata"]
        path, method = (f"{self._collection}/{self._name}", "PUT") if exists else (self._collection, "POST")
        await self._api.json(path, method=method, body={**lease, "spec": spec})
