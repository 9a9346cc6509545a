"""All that is known about one cluster, and the questions that can be asked of it.

While a rule runs, `tracker` notes what it asks. A change to any of that is what runs the rule again.
"""

from collections.abc import Collection, Iterable, Set
from typing import TypeVar

from detector.config.settings import Settings
from detector.engine.base.clock import Time
from detector.engine.base.dependencies import Tracker
from detector.engine.base.history import History
from detector.engine.base.keys import Key, key_of, kind_of, node_key, reference_key, subject_of
from detector.engine.base.tables import Tables
from detector.engine.model import graph as index
from detector.engine.model.baselines import BaselineStore
from detector.engine.model.change_log import Audience, ChangeLog, ChangeRow, ChangeType, Circle, circle_entry
from detector.engine.model.graph import Graph
from detector.engine.model.habits import Habits
from detector.engine.model.object_state import ObjectState
from detector.engine.model.owners import owner_by_name
from detector.engine.model.planned_work import Announcements
from detector.engine.model.relation import Relation, Subset
from detector.engine.model.relations import OWNER
from detector.engine.model.watch_status import WatchStatus
from detector.engine.output import Transition
from detector.observations.facts import ClusterVersion, Object, Pod, ReplicaSet, Requirement

S = TypeVar("S", bound=Object)

_CONTROL_PLANE = ("node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master")
_DEEPEST_OWNER = 8  # owners can be made to form a ring


def listed_entry(kind: str) -> str:
    return f"|listed|{kind}"


def change_entry(type: ChangeType) -> str:
    return f"|change|{type}"


class Cluster:
    def __init__(self, name: str, settings: Settings, tables: Tables, status: WatchStatus, keep_history: bool) -> None:
        self.name, self.settings, self.watch_status = name, settings, status
        self.key = key_of("Cluster", "", name)
        self.objects = tables.open("views", ObjectState)
        self.listed = tables.open("listed", Time)  # "Kind/namespace" to when its last complete list began
        self.deleted = tables.open("deleted", Time)  # when, of objects of which all else has been forgotten
        self.timeline = History(tables, "timeline", Transition, keep_history)
        self.change_log = ChangeLog(tables, keep_history)
        self.baselines = BaselineStore(tables, lambda: status.now, self.is_missing)
        self.habits = Habits(self.baselines)
        self.planned_work = Announcements(name, tables)
        self.graph = Graph()
        self.tracker = Tracker(is_single=self.objects.rows.__contains__)
        # Whether any object has had an annotation of ours. In most clusters none has, and then none is looked for.
        self.is_annotated = bool(self.planned_work)
        for key, known in self.objects.rows.items():
            if known.state is not None and known.state.annotations:
                self.is_annotated = True
            if known.state is not None and known.gone is None:
                self.graph.add(key, kind_of(key), known.state)
                self.planned_work.take_state(key, known.state, False, self.now)  # an earlier release did not

    @property
    def now(self) -> float:
        return self.watch_status.now

    # Writing.

    def edit(self, key: Key) -> ObjectState:
        """Returns what is known of the object, made if need be, for changing in place."""
        known = self.objects.get(key)
        if known is None:
            known = self.objects.rows[key] = ObjectState()
        self.objects.touch(key)
        return known

    def record(self, time: float, key: Key, aspect: str, state: str, healthy: bool) -> None:
        self.timeline.add(self.now, Transition(time, subject_of(key), aspect, state, healthy))

    # One object.

    def get(self, key: Key) -> ObjectState | None:
        """Returns what is known of the object, even if it has just gone or is known from events alone."""
        self.tracker.note(key)
        return self.objects.get(key)

    def state(self, key: Key, kind: type[S]) -> S | None:
        """Returns the object, if it exists and is of this kind."""
        self.tracker.note(key)
        return self._existing(key, kind)

    def is_listed(self, key: Key) -> bool:
        """Returns whether an object with no state does not exist: a complete list covers it, or it was seen to go."""
        if key in self.deleted.rows:
            return True
        kind, namespace, _ = key.split("/", 2)
        if kind in self.watch_status.unseen_optional or not self.watch_status.covers(namespace):
            return False
        return f"{kind}/" in self.listed.rows or f"{kind}/{namespace}" in self.listed.rows

    def can_see(self, kind: type[Object], namespace: str = "") -> bool:
        """Returns whether every object of the kind is known, in this namespace at least."""
        self.tracker.note(listed_entry(kind.kind))
        return self.is_listed(key_of(kind.kind, namespace, ""))

    def is_missing(self, key: Key) -> bool:
        """Returns whether the object is known not to exist."""
        self.tracker.note(listed_entry(kind_of(key)))
        known = self.get(key)
        if known is not None and known.state is not None:
            return known.gone is not None
        return self.is_listed(key)

    def changes(self, key: Key) -> list[ChangeRow]:
        """Returns the object's changes, the oldest first."""
        self.tracker.note(key)
        return self.change_log.of(key)

    # Sets of objects, each in the order of their keys.

    def all(self, kind: type[S], namespace: str | None = None) -> list[S]:
        self.tracker.note(index.kind_entry(kind.kind, namespace))
        return self._states(self.graph.keys(kind.kind, namespace), kind)

    def keys_in(self, namespace: str) -> list[Key]:
        """Returns the keys of the namespace's objects, of every kind."""
        entries = (index.kind_entry(kind, namespace) for kind in self.graph.namespaces)
        return sorted(key for entry in entries for key in self._members(entry))

    def keys_of_kind(self, kind: str, namespace: str) -> list[Key]:
        """Returns the keys of a namespace's objects of one kind, which is named as keys name it."""
        return sorted(self._members(index.kind_entry(kind, namespace)))

    def sources(self, kind: type[S], relation: Relation, target: Key) -> list[S]:
        """Returns the objects of a kind that name the target: `sources(Pod, NODE, key)` are the pods on a node."""
        return self._states(self.source_keys(kind, relation, target), kind)

    def source_keys(self, kind: type[Object], relation: Relation, target: Key) -> Collection[Key]:
        """Returns the keys of `sources`, in no order and at no cost."""
        entry = index.source_entry(kind.kind, relation, target)
        self.tracker.note(entry)
        return self.graph.members.view(entry)

    def subset(self, subset: Subset) -> Set[Key]:
        """Returns the keys of the subset's members, in no order and at no cost."""
        return self._members(index.subset_entry(subset))

    def selected(self, kind: type[S], namespace: str, selector: Iterable[Requirement]) -> list[S]:
        terms = tuple(selector)
        entry = self.graph.narrowest_entry(kind.kind, namespace, terms, self._labels_of)
        candidates = self._states(self._members(entry), kind)
        return [state for state in candidates if all(term.admits(state.labels or {}) for term in terms)]

    def owned(self, key: Key, kind: type[S]) -> list[S]:
        """Returns what the object owns, itself or through its ReplicaSets."""
        found = self.sources(kind, OWNER, key)
        if kind is Pod and not key.startswith("ReplicaSet/"):
            for replica_set in sorted(self.source_keys(ReplicaSet, OWNER, key)):
                found += self.sources(kind, OWNER, replica_set)
        return found

    def changes_of_type(self, type: ChangeType, since: float) -> list[ChangeRow]:
        """Returns all changes of this type since that time, the oldest first."""
        self.tracker.note(change_entry(type))
        rows = self.change_log.of_type(type, since)
        self.tracker.note_size(len(rows))
        return rows

    def changes_for(self, circle: Circle, name: str, only: Set[Key] | None = None) -> list[tuple[ChangeRow, Audience]]:
        """Returns the changes that applied to a circle. `only` keeps to these objects'."""
        self.tracker.note(circle_entry(circle, name))
        return list(self.change_log.for_circle(circle, name, only))

    @property
    def version(self) -> ClusterVersion | None:
        return next(iter(self.all(ClusterVersion)), None)

    # Where an object is, and whose it is.

    def node_of(self, known: ObjectState) -> str:
        if type(known.state) is Pod and known.state.node:
            return known.state.node
        return known.host

    def is_control_plane(self, node_name: str) -> bool:
        known = self.get(node_key(node_name))
        if known is None or known.state is None:
            return False
        return any(label in (known.state.labels or ()) for label in _CONTROL_PLANE)

    def is_static(self, key: Key, known: ObjectState) -> bool:
        pod = known.state
        if isinstance(pod, Pod):
            if pod.manifest_hash:
                return True
            if pod.owner is not None:
                return pod.owner.kind == "Node"
            if not pod.partial:
                return False
        host = self.node_of(known)
        if not host or not key.startswith("Pod/"):
            return False
        # A static pod's name ends in its node's, and the kubelet's events give a bare hash where others have a UUID.
        return key.endswith(f"-{host}") and "-" not in known.uid

    def owner(self, key: Key) -> Key | None:
        known = self.objects.get(key)
        state = None if known is None else known.state
        if state is not None:
            if state.owner is not None:
                is_static = state.owner.kind == "Node"  # such a pod is its own workload
                return None if is_static else reference_key(state.owner, state.namespace)
            would_show_owner = not state.partial if type(state) is Pod else state.uid  # a pasted row has no UID
            if would_show_owner:
                return None
        if guessed := owner_by_name(key, self.objects.rows):
            return guessed
        if state is None and key.startswith("ReplicaSet/"):
            return self._deployment_by_pod_label(key)
        return None

    def _deployment_by_pod_label(self, replica_set: Key) -> Key | None:
        """Returns a ReplicaSet's Deployment, going by the hash that its pods are labelled with."""
        _, namespace, name = replica_set.split("/", 2)
        pods = self.graph.members.of(index.source_entry(Pod.kind, OWNER, replica_set))
        pod = self._existing(min(pods), Pod) if pods else None
        if pod is None or not pod.labels:
            return None
        suffix = "-" + pod.labels.get("pod-template-hash", "")
        return key_of("Deployment", namespace, name.removesuffix(suffix)) if name.endswith(suffix) else None

    def lineage(self, key: Key) -> list[Key]:
        """Returns the object and its owners, the top one last."""
        keys, owner = [key], self.owner(key)
        while owner is not None and owner not in keys and len(keys) < _DEEPEST_OWNER:
            keys.append(owner)
            owner = self.owner(owner)
        return keys

    def top_owner(self, key: Key) -> Key:
        return self.lineage(key)[-1]

    def _members(self, entry: str) -> Set[Key]:
        self.tracker.note(entry)
        return self.graph.members.of(entry)

    def _states(self, keys: Collection[Key], kind: type[S]) -> list[S]:
        if not keys:
            return []
        self.tracker.note_size(len(keys))
        return [state for key in sorted(keys) if (state := self._existing(key, kind))]

    def _labels_of(self, key: Key) -> dict[str, str]:
        state = self._existing(key, Object)
        return state.labels or {} if state else {}

    def _existing(self, key: Key, kind: type[S]) -> S | None:
        known = self.objects.get(key)
        if known is not None and known.gone is None and isinstance(state := known.state, kind):
            return state
        return None
