"""The objects of all objects, and how they relate."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import TypeVar

from detector.config.settings import Settings
from detector.engine.cluster.object_state import ObjectState
from detector.engine.keys import key_of, node_key, subject_of
from detector.engine.output import Transition
from detector.engine.state.history import History
from detector.engine.state.index import Index
from detector.engine.state.tables import Tables
from detector.engine.watch_status import WatchStatus
from detector.observations.facts import ClusterVersion, Node, Object, Pod, State

S = TypeVar("S", bound=Object)

# Generated names use an alphabet without vowels, which sets them apart from words.
_HASH, _SUFFIX = "[bcdfghjklmnpqrstvwxz2456789]{8,10}", "[bcdfghjklmnpqrstvwxz2456789]{5}"
_OWNERS_BY_NAME = {
    # kind: (the owner's name, the kinds it may be of, whether the name alone is proof)
    "Pod": (
        (re.compile(f"(.+-{_HASH})-{_SUFFIX}"), ("ReplicaSet",), True),
        (re.compile(f"(.+?)(?:--?\\d)?-{_SUFFIX}"), ("DaemonSet", "Job", "ReplicaSet"), False),
        (re.compile(r"(.+)-\d+"), ("StatefulSet",), False),
    ),
    "ReplicaSet": ((re.compile(f"(.+)-{_HASH}"), ("Deployment",), True),),
    "Job": ((re.compile(r"(.+)-\d{8}"), ("CronJob",), True),),
}
_CONTROL_PLANE = ("node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master")
_FEW = frozenset({"Node", "ClusterOperator", "ClusterVersion", "MachineConfigPool"})
_DEEPEST_OWNER = 8


class Cluster:
    def __init__(self, name: str, settings: Settings, tables: Tables, sight: WatchStatus, keep_history: bool) -> None:
        self.name, self.settings, self.watch_status = name, settings, sight
        self.key = key_of("Cluster", "", name)
        self.objects = tables.open("views", ObjectState)
        self.listed = tables.open("listed", float)  # "Kind/namespace" to when its last complete list began
        self.timeline = History(tables, "timeline", Transition, keep_history)
        self.children = Index()  # by the owner's key
        self.on_node = Index()  # pods, by the node's name
        self.groups = Index()  # the kinds that are few, disruption budgets by namespace, and "NotReady" nodes
        self.counts: Counter[str] = Counter()
        for key, view in self.objects.rows.items():
            if view.state is not None and view.gone is None:
                self.index(key, view.state)

    @property
    def now(self) -> float:
        return self.watch_status.now

    def _entries(self, state: State) -> Iterator[tuple[Index, str]]:
        if state.owner is not None and state.owner.kind != "Node":
            yield self.children, key_of(state.owner.kind, state.namespace, state.owner.name)
        if isinstance(state, Pod):
            if state.node:
                yield self.on_node, state.node
        elif state.kind in _FEW:
            yield self.groups, state.kind
            if isinstance(state, Node) and state.conditions and not state.when("Ready"):
                yield self.groups, "NotReady"
        elif state.kind == "PodDisruptionBudget":
            yield self.groups, f"PodDisruptionBudget/{state.namespace}"

    def index(self, key: str, state: State) -> None:
        self.counts[state.kind] += 1
        for index, entry in self._entries(state):
            index.add(entry, key)

    def unindex(self, key: str, state: State) -> None:
        self.counts[state.kind] -= 1
        for index, entry in self._entries(state):
            index.remove(entry, key)

    def edit(self, key: str) -> ObjectState:
        """The view, made if need be, for changing in place."""
        view = self.objects.get(key)
        if view is None:
            view = self.objects.rows[key] = ObjectState()
        self.objects.touch(key)
        return view

    def state(self, key: str, kind: type[S]) -> S | None:
        """The object, if it exists and is of this kind."""
        view = self.objects.get(key)
        return view.state if view and view.gone is None and isinstance(view.state, kind) else None

    def all(self, group: str, kind: type[S]) -> list[S]:
        return [state for key in sorted(self.groups.of(group)) if (state := self.state(key, kind))]

    def owned(self, key: str, kind: type[S]) -> list[S]:
        """What the object owns, directly or not."""
        found = []
        for child in sorted(self.children.of(key)):
            if state := self.state(child, kind):
                found.append(state)
            elif child.startswith("ReplicaSet/") and not key.startswith("ReplicaSet/"):
                found += self.owned(child, kind)
        return found

    @property
    def version(self) -> ClusterVersion | None:
        return next(iter(self.all("ClusterVersion", ClusterVersion)), None)

    def is_listed(self, key: str) -> bool:
        """Whether a complete list covers the object, so that having no state of it means that it does not exist."""
        kind, namespace, _ = key.split("/", 2)
        return f"{kind}/" in self.listed.rows or f"{kind}/{namespace}" in self.listed.rows

    def node_of(self, view: ObjectState) -> str:
        return (view.state.node if isinstance(view.state, Pod) else None) or view.host

    def is_control_plane(self, node_name: str) -> bool:
        view = self.objects.get(node_key(node_name))
        labels = (view and view.state and view.state.labels) or {}
        return any(label in labels for label in _CONTROL_PLANE)

    def is_static(self, key: str, view: ObjectState) -> bool:
        pod = view.state
        if isinstance(pod, Pod):
            if pod.manifest_hash or (pod.owner and pod.owner.kind == "Node"):
                return True
            if pod.owner or not pod.partial:
                return False
        # The kubelet's events name a static pod by a bare hash, where other pods have a UUID.
        host = self.node_of(view)
        return bool(host) and key.startswith("Pod/") and key.endswith(f"-{host}") and "-" not in view.uid

    def owner(self, key: str) -> str | None:
        view = self.objects.get(key)
        state = view.state if view else None
        if state is not None:
            if state.owner is not None:
                return (
                    None if state.owner.kind == "Node" else key_of(state.owner.kind, state.namespace, state.owner.name)
                )
            if not state.partial if isinstance(state, Pod) else state.uid:
                return None
        kind, namespace, name = key.split("/", 2)
        for pattern, kinds, proof in _OWNERS_BY_NAME.get(kind, ()):
            if match := pattern.fullmatch(name):
                for candidate in (key_of(each, namespace, match[1]) for each in kinds):
                    if proof or candidate in self.objects.rows:
                        return candidate
        if kind == "ReplicaSet" and state is None:  # its pods know the hash, whatever that looks like
            for pod in self.owned(key, Pod)[:1]:
                if (suffix := (pod.labels or {}).get("pod-template-hash")) and name.endswith(f"-{suffix}"):
                    return key_of("Deployment", namespace, name.removesuffix(f"-{suffix}"))
        return None

    def lineage(self, key: str) -> list[str]:
        """The object and its owners, the top one last."""
        keys = [key]
        while len(keys) < _DEEPEST_OWNER and (owner := self.owner(keys[-1])) and owner not in keys:
            keys.append(owner)
        return keys

    def top_owner(self, key: str) -> str:
        return self.lineage(key)[-1]

    def record(self, time: float, key: str, aspect: str, state: str, healthy: bool) -> None:
        self.timeline.add(self.now, Transition(time, subject_of(key), aspect, state, healthy))
