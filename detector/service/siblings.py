"""Lets the objects of one workload share what is equal in them, which is a good part of a large cluster's memory.

Decoding gives each pod its own copy of the same labels, owner and image. Nothing changes those in place, so one will
do. Siblings arrive close together, in a list and in a rollout, so only the last few workloads are remembered.
"""

from sys import intern

from msgspec import Struct
from msgspec.structs import force_setattr

from detector.observations.facts import Deployment, Fact, Pod, ReplicaSet

_REMEMBERED = 1000  # workloads; a few pages of each list


class Siblings:
    def __init__(self) -> None:
        self._pods: dict[tuple[str, str], Pod] = {}
        self._workloads: dict[tuple[str, str], Deployment | ReplicaSet] = {}

    def share(self, fact: Fact) -> None:
        if type(fact) is Pod:
            if not fact.is_in_flux:  # most states that arrive are, and few of those that are kept
                self._share_pod(fact)
        elif type(fact) is ReplicaSet and fact.owner:
            self._share_workload(fact, fact.owner.name)
        elif type(fact) is Deployment:
            self._share_workload(fact, fact.name)

    def _share_pod(self, pod: Pod) -> None:
        pod.namespace = intern(pod.namespace)
        pod.node = pod.node and intern(pod.node)
        pod.phase = pod.phase and intern(pod.phase)
        if pod.owner is None:
            return
        if len(self._pods) > _REMEMBERED:
            self._pods.clear()
        key = pod.namespace, pod.owner.name
        sibling, self._pods[key] = self._pods.get(key), pod
        if sibling is None:
            return
        _adopt(pod, sibling, "labels", "owner")
        for container, other in zip(pod.containers, sibling.containers, strict=False):
            _adopt(container, other, "name", "image", "state", "ports")

    def _share_workload(self, workload: Deployment | ReplicaSet, deployment: str) -> None:
        """Shares the parts of a template: a Deployment's equals its newest ReplicaSet's, but for one label."""
        workload.namespace = intern(workload.namespace)
        if workload.template is None:
            return
        _adopt(workload.template, workload, "labels")
        if len(self._workloads) > _REMEMBERED:
            self._workloads.clear()
        key = workload.namespace, deployment
        sibling, self._workloads[key] = self._workloads.get(key), workload
        if sibling and sibling.template:
            _adopt(workload.template, sibling.template, "containers", "config_maps", "secrets", "service_account")


def _adopt(target: Struct, source: Struct, *fields: str) -> None:
    for field in fields:
        value = getattr(source, field)
        if getattr(target, field) == value:
            force_setattr(target, field, value)  # it may be frozen, and stays equal to what it was
