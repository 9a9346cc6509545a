"""What the kubelet reports of a pod: how it starts, and each way in which it fails."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from planted.api import Api, Json, condition, stamp

_LONGEST_BACK_OFF = 300
_PROBE_PERIOD = 10
_EVENT_BURST = 25  # after so many, the kubelet writes one event in five minutes for a pod


@dataclass(frozen=True)
class Failure:
    """How a container fails. `message` is its termination message, or what the kubelet says."""

    how: Literal["crash", "memory", "pull", "config", "mount", "probe"]
    message: str = ""
    exit_code: int = 1
    container: int = 0


class Pod:
    def __init__(self, api: Api, content: Json, on_change: Callable[[], None]) -> None:
        self.api = api
        self.content = content
        self.ready = False
        self.lost = False  # its node is dead, so nothing more is heard of it
        self.failure: Failure | None = None
        self._on_change = on_change
        self._restarts = 0

    @property
    def node(self) -> str:
        return self.content["spec"].get("nodeName", "")

    @property
    def terminating(self) -> bool:
        return "deletionTimestamp" in self.content["metadata"]

    @property
    def _status(self) -> Json:
        """Returns the status of the container that fails."""
        return self.content["status"]["containerStatuses"][self.failure.container]

    def stay_pending(self, message: str) -> None:
        condition(self.content, "PodScheduled", "False", self.api.now, "Unschedulable", message)
        self.api.write_status(self.content)
        self.api.event(self.content, "Warning", "FailedScheduling", message, "default-scheduler")

    def bind(self, node: str, address: str, failure: Failure | None, pushes: dict[str, int]) -> None:
        """Starts the pod on a node. `pushes` tells how often each tag has been overwritten in the registry."""
        self.failure = failure
        self.content["spec"]["nodeName"] = node
        for type_ in ("PodScheduled", "Initialized"):
            condition(self.content, type_, "True", self.api.now)
        waiting = {"ready": False, "started": False, "restartCount": 0, "imageID": "", "lastState": {}}
        statuses = [
            {"name": spec["name"], "image": spec["image"], "state": {"waiting": {"reason": "ContainerCreating"}}}
            | waiting
            for spec in self.content["spec"]["containers"]
        ]
        self.content["status"] |= {"startTime": stamp(self.api.now), "containerStatuses": statuses}
        self._report()
        self._later(2, lambda: self._start(address, pushes))

    def fail(self, failure: Failure) -> None:
        """Makes a running pod fail."""
        self.failure = failure
        if failure.how == "probe":
            self._fail_probe(1)
        else:
            self._exit()

    def lose(self) -> None:
        """Marks the pod as the node controller does when its node stops answering."""
        self.lost, self.ready = True, False
        condition(self.content, "Ready", "False", self.api.now)
        self.api.write_status(self.content)
        self.api.event(self.content, "Warning", "NodeNotReady", "Node is not ready", "node-controller")
        self._on_change()

    def terminate(self, disruption: str = "") -> None:
        self.ready = False
        if disruption:
            condition(self.content, "DisruptionTarget", "True", self.api.now, disruption)
        self.content["metadata"] |= {"deletionTimestamp": stamp(self.api.now + 30), "deletionGracePeriodSeconds": 30}
        self.api.write_status(self.content)
        if self.lost:
            return
        for status in self.content["status"].get("containerStatuses", ()):
            if "running" in status["state"]:
                self._event("Normal", "Killing", f"Stopping container {status['name']}", status)
        self.api.after(2, lambda: self.api.delete(self.content))

    def _start(self, address: str, pushes: dict[str, int]) -> None:
        how = self.failure.how if self.failure else ""
        if how == "mount":
            self._fail_mount(1)
            return
        self.content["status"]["podIP"] = address
        if how in ("pull", "config"):
            self._fail_to_create(0)
            return
        self.content["status"]["phase"] = "Running"
        for status in self.content["status"]["containerStatuses"]:
            image = status["image"]
            digest = hashlib.sha256(f"{image}/{pushes.get(image, 0)}".encode()).hexdigest()
            status["imageID"] = f"{image.rpartition(':')[0]}@sha256:{digest}"
            self._run(status)
        self._report()
        if how == "probe":
            self._later(_PROBE_PERIOD, lambda: self._fail_probe(1))
        elif how:
            self._later(2, self._exit)
        self._later(5, self._pass_probes)

    def _run(self, status: Json) -> None:
        status |= {"state": {"running": {"startedAt": stamp(self.api.now)}}, "started": True}
        self._event("Normal", "Started", f"Started container {status['name']}", status)

    def _pass_probes(self) -> None:
        for index, status in enumerate(self.content["status"]["containerStatuses"]):
            status["ready"] = self.failure is None or self.failure.container != index
        self._report()

    def _exit(self) -> None:
        status, failure = self._status, self.failure
        ended = {"exitCode": failure.exit_code, "reason": "Error"}
        if failure.how == "memory":
            ended = {"exitCode": 137, "reason": "OOMKilled"}
        if failure.message:
            ended["message"] = failure.message
        ended |= {"startedAt": status["state"]["running"]["startedAt"], "finishedAt": stamp(self.api.now)}
        status |= {"state": {"terminated": ended}, "ready": False, "started": False}
        self._report()
        # The first restart comes at once. Then the kubelet waits 10 s, and twice as long each time.
        wait = min(5 * 2**self._restarts, _LONGEST_BACK_OFF) if self._restarts else 1
        if self._restarts:
            self._later(1, lambda: self._back_off(status, ended, wait))
        self._later(wait, lambda: self._restart(status, ended))

    def _back_off(self, status: Json, ended: Json, wait: int) -> None:
        metadata = self.content["metadata"]
        pod = f"{metadata['name']}_{metadata['namespace']}({metadata['uid']})"
        duration = f"{wait // 60}m{wait % 60}s" if wait >= 60 else f"{wait}s"
        message = f"back-off {duration} restarting failed container={status['name']} pod={pod}"
        status["state"] = {"waiting": {"reason": "CrashLoopBackOff", "message": message}}
        status["lastState"] = {"terminated": ended}
        self._report()
        self._event("Warning", "BackOff", f"Back-off restarting failed container {status['name']} in pod {pod}", status)

    def _restart(self, status: Json, ended: Json) -> None:
        self._restarts += 1
        status |= {"restartCount": self._restarts, "lastState": {"terminated": ended}}
        self._run(status)
        self._report()
        self._later(2, self._exit)

    def _fail_probe(self, count: int) -> None:
        self._event("Warning", "Unhealthy", f"Readiness probe failed: {self.failure.message}", self._status)
        if count == 3:  # the probe's failureThreshold
            self._status["ready"] = False
            self._report()
        self._later(_PROBE_PERIOD if count < _EVENT_BURST else 300, lambda: self._fail_probe(count + 1))

    def _fail_mount(self, wait: int) -> None:
        self.api.event(self.content, "Warning", "FailedMount", self.failure.message, "kubelet")
        self._later(wait, lambda: self._fail_mount(min(2 * wait, 122)))

    def _fail_to_create(self, attempt: int) -> None:
        status, message = self._status, self.failure.message
        if self.failure.how == "config":
            waiting = {"reason": "CreateContainerConfigError", "message": message}
            self._event("Warning", "Failed", f"Error: {message}", status)
        elif attempt % 2 == 0:
            waiting = {"reason": "ErrImagePull", "message": message}
            self._event("Warning", "Failed", f'Failed to pull image "{status["image"]}": {message}', status)
            self._event("Warning", "Failed", "Error: ErrImagePull", status)
        else:
            waiting = {"reason": "ImagePullBackOff", "message": f'Back-off pulling image "{status["image"]}"'}
            self._event("Normal", "BackOff", waiting["message"], status)
            self._event("Warning", "Failed", "Error: ImagePullBackOff", status)
        status["state"] = {"waiting": waiting}
        self._report()
        self._later(12 * (attempt + 1), lambda: self._fail_to_create(attempt + 1))

    def _report(self) -> None:
        unready = [status["name"] for status in self.content["status"]["containerStatuses"] if not status["ready"]]
        why = ("ContainersNotReady", f"containers with unready status: [{' '.join(unready)}]") if unready else ()
        for type_ in ("Ready", "ContainersReady"):
            condition(self.content, type_, str(not unready), self.api.now, *why)
        self.api.write_status(self.content)
        self.ready = not unready
        self._on_change()

    def _event(self, type_: str, reason: str, message: str, status: Json) -> None:
        self.api.event(self.content, type_, reason, message, "kubelet", status["name"])

    def _later(self, seconds: float, action: Callable[[], None]) -> None:
        def unless_gone() -> None:
            if not self.terminating and not self.lost:
                action()

        self.api.after(seconds, unless_gone)
