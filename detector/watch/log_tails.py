"""Fetches the last lines of a crashed container's log, once for each workload in a run."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from urllib.parse import quote

from detector.config.values import MINUTE
from detector.logs import ProblemLog
from detector.observations.facts import Container, LogTail, Pod
from detector.observations.masking import last_lines
from detector.watch.connection import ApiError, Connection
from detector.watch.decoding import Seen

log = logging.getLogger(__name__)

_LINES = 20
_LARGEST_READ = 1 << 16
_RECENT = 10 * MINUTE  # twice the kubelet's longest back-off: an older crash is over
_MOST_WAITING = 100
_MOST_WORKLOADS = 5000  # in one run
_MOST_ATTEMPTS = 3  # the container may have been restarted or removed meanwhile

_Key = tuple[str, str, str]  # namespace, workload and container


class LogTails:
    def __init__(self, api: Connection, publish: Callable[[LogTail], Awaitable[None]]) -> None:
        self._api, self._publish = api, publish
        self._waiting: dict[_Key, tuple[Pod, Container]] = {}
        self._attempts: dict[_Key, int] = {}
        self._has_work = asyncio.Event()
        self._problems = ProblemLog(log, "cannot read crashed containers' logs", logging.WARNING)

    @property
    def problem(self) -> str:
        return self._problems.reason

    def forget(self) -> None:
        """Forgets which logs were fetched, as a new run begins."""
        self._attempts.clear()

    def notice(self, changes: list[Seen]) -> None:
        for pod, deleted in changes:
            if isinstance(pod, Pod) and not deleted and not pod.terminating:
                for container in pod.containers:
                    if self._has_crashed(container):
                        self._want((pod.namespace, _workload_of(pod), container.name), pod, container)

    async def run(self, pause: float) -> None:
        while True:
            await self._has_work.wait()
            await self.fetch_next()
            await asyncio.sleep(pause)

    async def fetch_next(self) -> bool:
        """Fetches and publishes the next log, and returns False if none was waiting."""
        if not self._waiting:
            self._has_work.clear()
            return False
        key = next(iter(self._waiting))
        pod, container = self._waiting.pop(key)
        self._attempts[key] = self._attempts.get(key, 0) + 1
        try:
            text = await self._read(pod, container)
        except ApiError as error:
            if error.status == 403:
                self._problems.report("forbidden: grant get on pods/log")
            return True
        self._problems.clear()
        self._attempts[key] = _MOST_ATTEMPTS
        self._waiting.pop(key, None)
        if text and container.exit:
            await self._publish(
                LogTail(pod.name, pod.namespace, container.name, text, pod.uid, container.exit.finished)
            )
        return True

    def _has_crashed(self, container: Container) -> bool:
        end = container.exit
        if end is None or not end.code or end.finished is None:
            return False
        return self._api.clock.now() - end.finished < _RECENT

    def _want(self, key: _Key, pod: Pod, container: Container) -> None:
        if self._attempts.get(key, 0) >= _MOST_ATTEMPTS or len(self._attempts) >= _MOST_WORKLOADS:
            return
        if key in self._waiting or len(self._waiting) < _MOST_WAITING:
            self._waiting[key] = pod, container
            self._has_work.set()

    async def _read(self, pod: Pod, container: Container) -> str:
        path = f"/api/v1/namespaces/{quote(pod.namespace, safe='')}/pods/{quote(pod.name, safe='')}/log"
        previous = "false" if container.state == "terminated" else "true"
        query = {"container": container.name, "previous": previous, "tailLines": _LINES, "limitBytes": _LARGEST_READ}
        body = b""
        async with self._api.open(path, query, accept="*/*", deadline=10) as response:
            while len(body) < _LARGEST_READ and (data := await response.content.read(_LARGEST_READ - len(body))):
                body += data
        text = body.decode(errors="replace")
        if text.startswith("unable to retrieve container logs for "):  # the kubelet says so with status 200
            raise ApiError(text)
        return last_lines(text, _LINES)


def _workload_of(pod: Pod) -> str:
    """Returns a key for the workload of a pod.

    Each revision of a workload counts as one of its own, since it may crash for a new reason.
    """
    if pod.owner is None:
        return pod.name
    if pod.owner.kind == "Job":
        return pod.owner.name.rstrip("0123456789")  # the runs of a CronJob differ in that alone
    return f"{pod.owner.name}/{(pod.labels or {}).get('controller-revision-hash', '')}"
