"""One object as changes reach it: what it names, and the circles that it is in. `audiences.py` is the other side."""

from collections.abc import Iterator
from enum import StrEnum
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from detector.engine.base.keys import Key, key_of, kind_of, namespace_key, namespace_of, node_key
from detector.engine.model import targets
from detector.engine.model.audiences import scope_of, tracking_of
from detector.engine.model.change_log import Audience, ChangeRow, ChangeType, Circle
from detector.engine.model.cluster import Cluster
from detector.engine.model.planned_maintenance import CORDON_TAINT
from detector.engine.model.relations import GRANTS_TO, NAMES
from detector.observations import facts, kinds
from detector.observations.facts import Match, Node, Object, Pod, PodTemplate, Taint, Tracked
from detector.observations.kubernetes.access import ANY
from detector.observations.tracking import Reach

ANY_NODE = Circle.NODES, ""  # the circle of every cordon and taint
_MOST_PODS = 50  # of one workload, whose nodes and claims are followed
_MOST_USED = 300
_NAME_LABEL = "kubernetes.io/metadata.name"
# What a controller asks the API server for, besides pods.
_MAKES = {"Deployment": ("replicasets",), "CronJob": ("jobs",), "StatefulSet": ("persistentvolumeclaims",)}


class Tie(StrEnum):
    """How closely one object bears on another, the closest first."""

    SAME = "same"  # it is the same object, or its owner
    FIELD = "field"  # a field names it, directly or by way of other objects that fields name
    SELECTOR = "selector"
    CONVENTION = "convention"  # it applies to all of a namespace or cluster, or only a name shows the tie


class Bond(NamedTuple):
    tie: Tie
    phrase: str  # completes "<the subject> ... <the changed object>"


_ITSELF = Bond(Tie.SAME, "")
_BELONGS_TO = Bond(Tie.SAME, "belongs to")
_HAS_A_POD_ON = Bond(Tie.CONVENTION, "has a pod on")
_IS_IN = Bond(Tie.CONVENTION, "is in")
_USES = Bond(Tie.FIELD, "uses")
_IS_GRANTED = Bond(Tie.FIELD, "gets rights from")
_HAS_A_POD_FOR = Bond(Tie.FIELD, "has a pod for")
_COULD_RUN_ON = Bond(Tie.CONVENTION, "could run on")
_SELECTS_NODE = _COULD_RUN_ON._replace(tie=Tie.SELECTOR)
_BY_KIND_USED = {
    "ConfigMap": Bond(Tie.FIELD, "reads"),
    "Secret": Bond(Tie.FIELD, "reads"),
    "ServiceAccount": Bond(Tie.FIELD, "runs as"),
}
_BY_CIRCLE = {
    Circle.ACCOUNT: _IS_GRANTED,
    Circle.USERS: Bond(Tie.CONVENTION, "may use the objects of"),
    Circle.TARGET: Bond(Tie.FIELD, "is the target of"),
    Circle.SELECTED: Bond(Tie.SELECTOR, "is selected by"),
    Circle.NAMESPACE: Bond(Tie.CONVENTION, "is subject to"),
    Circle.REQUESTS: Bond(Tie.CONVENTION, "is subject to"),
    Circle.KIND: Bond(Tie.FIELD, "is defined by"),
    Circle.DEFAULT: Bond(Tie.CONVENTION, "defaults to"),
    Circle.NODE_LABEL: Bond(Tie.SELECTOR, "selects nodes by a label of"),
}


class Subject:
    """The first object of a lineage. All that it keeps of the cluster is read as it is made, where the tracker sees."""

    def __init__(self, cluster: Cluster, lineage: list[Key]) -> None:
        key = lineage[0]
        self._cluster, self.key, self.namespace, self.lineage = cluster, key, namespace_of(key), lineage
        # What has just gone is still known, and its alerts may outlast it.
        self._states = [known.state for each in self.lineage if (known := cluster.get(each)) and known.state]
        self._pods = self._find_pods()
        self._template = self._find_template()
        is_a_workload = any(isinstance(state, targets.HasTemplate) for state in self._states)
        self._has_pods = is_a_workload or bool(self._pods) or kind_of(key) == Pod.kind
        self._node_selector = self._template.node_selector if self._template else {}
        # Those that its pods run on, or are pinned to.
        self.nodes = {node_key(name) for pod in self._pods if (name := pod.node or pod.pinned_to)}
        self._tolerations = [pattern for state in self._states for pattern in scope_of(state).tolerates]
        # Those that it is in, in order. `bond_with` says whether a row for one bears on it.
        self.circles = dict.fromkeys(self._circles())
        self.bonds: dict[Key, list[Bond]] = {}  # with the single objects whose changes may bear on it
        for other, bond in self._bonds():
            self.bonds.setdefault(other, []).append(bond)

    def _find_pods(self) -> list[Pod]:
        if self._states and isinstance(self._states[0], Pod):
            return [self._states[0]]
        pods = self._cluster.owned(self.key, Pod)
        for owner in (facts.Job, facts.StatefulSet, facts.Deployment, facts.DaemonSet):
            for child in self._cluster.owned(self.key, owner)[-_MOST_PODS:]:
                pods += self._cluster.owned(key_of(child.kind, child.namespace, child.name), Pod)
        return sorted(pods, key=lambda pod: bool(pod.ready))[:_MOST_PODS]

    def _find_template(self) -> PodTemplate | None:
        """Returns its pod template, or for an operator's resource that of what the operator has made of it."""
        for holder in chain(self._states, self._pods, self._owners_of_first_pod()):
            if isinstance(holder, targets.HasTemplate) and holder.template:
                return holder.template
        return None

    def _owners_of_first_pod(self) -> Iterator[Object | None]:
        for pod in self._pods[:1]:
            yield from (self._cluster.state(owner, Object) for owner in targets.owner(pod))

    @cached_property
    def _labels(self) -> dict[str, str]:
        """Returns the labels of its pods, or its own if it has no pods."""
        if self._template and self._template.labels:
            return self._template.labels
        return next((each.labels for each in (*self._pods, *self._states) if each.labels), {})

    def _accounts(self) -> list[str]:
        """Returns its pods' account, and the groups of accounts that hold it."""
        if self._template is None:
            return []
        account = self._template.service_account or "default"
        return [f"{self.namespace}/{account}", f"{self.namespace}/{ANY}", f"{ANY}/{ANY}"]

    def _bonds(self) -> list[tuple[Key, Bond]]:
        bonds = [(key, _ITSELF if key == self.key else _BELONGS_TO) for key in self.lineage]
        bonds += self._used().items()
        bonds += [(node, _HAS_A_POD_ON) for node in sorted(self.nodes)]
        if self.namespace:
            bonds.append((namespace_key(self.namespace), _IS_IN))
        return bonds

    def _used(self) -> dict[Key, Bond]:
        """Returns the objects that it names, directly or by way of others."""
        found = dict(self._rights())
        waiting = [key for state in self._states for key in _named(state)]
        waiting += [key for pod in self._pods for key in targets.claims(pod)]
        waiting += targets.used(self._template, self.namespace) if self._template else ()
        for key in waiting:  # which grows
            if key not in found and len(found) < _MOST_USED:
                found[key] = _BY_KIND_USED.get(kind_of(key), _USES)
                state = self._cluster.state(key, Object)
                waiting += _named(state) if state else ()
        return found

    def _rights(self) -> Iterator[tuple[Key, Bond]]:
        """Yields the roles that are bound to its account now. A dump may have shown them before their bindings."""
        for account in self._accounts()[:1]:
            for binding in self._cluster.sources(Tracked, GRANTS_TO, f"ServiceAccount/{account}"):
                yield from ((role, _IS_GRANTED) for role in targets.named(binding))

    def _circles(self) -> list[tuple[Circle, str]]:
        circles = [(Circle.TARGET, key) for key in self.lineage]
        circles += [(Circle.KIND, kind) for kind in map(kind_of, self.lineage) if "." in kind]
        circles += [(Circle.REQUESTS, resource) for resource in self._resources()]
        circles += [(Circle.DEFAULT, kind) for kind in self._defaults()]
        if self.namespace:
            circles.append((Circle.NAMESPACE, self.namespace))
        if self._has_pods:
            circles += [(Circle.SELECTED, self.namespace), ANY_NODE]
            for account in self._accounts():
                circles += [(Circle.ACCOUNT, account), (Circle.USERS, account)]
            circles += [(Circle.NODE_LABEL, f"{key}={value}") for key, value in self._node_selector.items()]
            circles += [(Circle.NODE_LABEL, key) for state in self._states for key in scope_of(state).node_labels]
        return circles

    def _resources(self) -> list[str]:
        names = [kind_of(key) for key in self.lineage]
        own = [row.plural for name in names if (row := kinds.BY_NAME.get(name))]
        made = [resource for name in names for resource in _MAKES.get(name, ())]
        if not self._has_pods:  # a policy for everything would else be a suspect for each node and Service
            return own
        return [*own, *made, "pods", ANY]

    def _defaults(self) -> Iterator[str]:
        """Yields the kinds of class of which it names none."""
        if self._template and not self._template.priority_class:
            yield "PriorityClass"
        claims = (self._cluster.state(key, Object) for pod in self._pods for key in targets.claims(pod))
        for state in (*self._states, *claims):
            if isinstance(state, facts.PersistentVolumeClaim) and state.storage_class is None:
                yield "StorageClass"
            elif isinstance(state, facts.Ingress) and not state.ingress_class:
                yield "IngressClass"

    def bond_with(self, row: ChangeRow, audience: Audience) -> Bond | None:
        """Returns how a row for one of its circles bears on it, if it does."""
        if audience.circle is Circle.NODES:
            return self._bond_with_node(row)
        if not self._is_matched(audience.match):
            return None
        bond = _BY_CIRCLE[audience.circle]
        if audience.circle is Circle.REQUESTS:
            if not self._is_matched_by_partners(audience.by_way_of or row.key):
                return None
            is_selective = audience.match.selector or audience.match.namespaces
            return bond._replace(tie=Tie.SELECTOR) if is_selective else bond
        return bond._replace(tie=Tie.CONVENTION) if audience.name.endswith(ANY) else bond

    def _is_matched(self, match: Match) -> bool:
        if not all(term.admits(self._labels) for term in match.selector):
            return False
        if not match.namespaces or not self.namespace:
            return True
        namespace = self._cluster.state(namespace_key(self.namespace), Object)
        labels = {_NAME_LABEL: self.namespace, **((namespace and namespace.labels) or {})}
        return all(term.admits(labels) for term in match.namespaces if namespace or term.key == _NAME_LABEL)

    def _is_matched_by_partners(self, key: Key) -> bool:
        """Returns whether a policy's bindings, or a binding's policy, apply too. Each narrows the other."""
        state = self._cluster.state(key, Object)
        policies = (
            [each for each in targets.named(state) if tracking_of(each).applies_to is Reach.REQUESTS] if state else []
        )
        partners = [self._cluster.state(each, Tracked) for each in policies]
        partners += self._cluster.sources(Tracked, NAMES, key)
        matches = [match for partner in partners for match in scope_of(partner).matches]
        resources = {*self._resources(), ANY}
        return not matches or any(resources & set(each.resources) and self._is_matched(each) for each in matches)

    def _bond_with_node(self, row: ChangeRow) -> Bond | None:
        """Returns how a taint or a cordon bears on it, which it does if that keeps its pods from a node of theirs."""
        node = self._cluster.state(row.key, Node)
        if node is None or self._tolerates(node, row):
            return None
        if row.key in self.nodes:
            return _HAS_A_POD_FOR
        if not self._node_selector:
            return _COULD_RUN_ON
        return _SELECTS_NODE if self._node_selector.items() <= (node.labels or {}).items() else None

    def _tolerates(self, node: Node, row: ChangeRow) -> bool:
        if row.type == ChangeType.CORDONED:
            return not node.cordoned or self._tolerates_cordons
        if not self._tolerations:
            return False
        taints = [taint for taint in node.taints if taint.key == row.part] or [Taint(row.part, row.new)]
        return all(map(self._tolerates_taint, taints))

    @cached_property
    def _tolerates_cordons(self) -> bool:
        is_a_daemon_set = any(isinstance(state, facts.DaemonSet) for state in self._states)
        return is_a_daemon_set or self._tolerates_taint(Taint(CORDON_TAINT, "NoSchedule"))

    def _tolerates_taint(self, taint: Taint) -> bool:
        text = f"{taint.key}={taint.value}:{taint.effect}"
        return any(fnmatchcase(text, pattern) for pattern in self._tolerations)


def _named(state: Object) -> list[Key]:
    """Returns what an object needs. What an autoscaler or a policy is for needs it, and not the other way round."""
    if isinstance(state, facts.PersistentVolumeClaim):
        return [*targets.volume(state), *targets.storage_class(state)]
    key = key_of(kinds.kind_part(state), state.namespace, state.name)
    return [] if tracking_of(key).applies_to is Reach.TARGET else targets.named(state)
