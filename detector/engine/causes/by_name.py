"""The links that only names and labels show: what a row of a table leaves out, and what a provider has made."""

import re
from collections import defaultdict
from collections.abc import Iterator

from detector.engine.alerts.alert_index import AlertIndex
from detector.engine.base import effects
from detector.engine.base.failure_modes import FailureMode as Mode
from detector.engine.base.keys import Key, name_of, namespace_of
from detector.engine.causes.links import Link
from detector.engine.model.influence import Tie
from detector.engine.model.roles import Role, role_of
from detector.engine.model.signal_names import SignalName
from detector.observations.facts import Object, Pod

_OF_A_NAMESPACE = re.compile(r"(?:namespace|[-_.]ns)$")  # a label's key
_NAMED_AS_A_BALANCER = re.compile(r"[a-z]*lb-(.+?)(?:-[0-9a-f]{8})?(?:-[bcdfghjklmnpqrstvwxz2456789]{5})?")
_ANY = ""  # in place of a name or a namespace

_Name = tuple[str, str]  # with its namespace first


def _state(index: AlertIndex, key: Key) -> Object | None:
    """Returns an object's state without depending on it, for what is read here does not change."""
    known = index.cluster.objects.get(key)
    return known.state if known else None


# A pod and its claims, where the pod's volumes are not shown.


def _hides_its_claims(index: AlertIndex, key: Key) -> bool:
    pod = _state(index, key)
    return pod is None or (isinstance(pod, Pod) and pod.partial and not pod.claims)


def _waits_for_a_volume(index: AlertIndex, pod: Key) -> bool | None:
    """Whether the scheduler has refused the pod because of a volume, or None if its word is not shown."""
    known = index.cluster.objects.get(pod)
    refusal = known.signal(SignalName.UNSCHEDULABLE) if known else None
    return "volume" in refusal.message.lower() if refusal else None


def _unbound_by_user(index: AlertIndex) -> dict[_Name, list[Key]]:
    """Returns the unbound claims by whom they may be named for.

    A StatefulSet's claim ends with the name of its pod, and a chart's begins with that of its workload.
    """
    claims: defaultdict[_Name, list[Key]] = defaultdict(list)
    for claim in index.subjects_with(Mode.UNBOUND):
        parts = name_of(claim).split("-")
        ends = {"-".join(end) for at in range(len(parts) + 1) for end in (parts[:at], parts[at:])}
        for name in ends:  # the empty one is _ANY
            claims[namespace_of(claim), name].append(claim)
    return dict(claims)


def _named_for(index: AlertIndex, pod: Key) -> list[Key]:
    claims, namespace = index.shared(_unbound_by_user), namespace_of(pod)
    names = name_of(pod), name_of(index.cluster.top_owner(pod))
    return next((claims[namespace, name] for name in names if (namespace, name) in claims), [])


def _claims_of_pod(index: AlertIndex, pod: Key) -> list[Key]:
    if not _hides_its_claims(index, pod) or _waits_for_a_volume(index, pod) is False:
        return []
    if named := _named_for(index, pod):
        return named
    beside_it: list[Key] = index.shared(_unbound_by_user).get((namespace_of(pod), _ANY), [])
    return beside_it if len(beside_it) == 1 and _waits_for_a_volume(index, pod) else []


def _consumers_of_claim(index: AlertIndex, key: Key) -> list[Key]:
    claim = _state(index, key)
    return index.shared(_unplaced_by_claim).get(key, []) if claim is not None and claim.partial else []


def _unplaced_by_claim(index: AlertIndex) -> dict[Key, list[Key]]:
    """Returns the workloads whose pods have no node for another reason than their volumes, by their claims."""
    workloads: defaultdict[Key, list[Key]] = defaultdict(list)
    for alert in index.alerts_with(Mode.UNSCHEDULABLE):
        for pod in alert.objects:
            if _hides_its_claims(index, pod) and _waits_for_a_volume(index, pod) is False:
                for claim in _named_for(index, pod):
                    workloads[claim].append(alert.subject)
    return dict(workloads)


# A Service, and the pods that a provider runs to be its load balancer.


def _balancers_of_service(index: AlertIndex, key: Key) -> list[Key]:
    balancers = index.shared(_failing_balancers)
    return balancers.get((namespace_of(key), name_of(key))) or balancers.get((_ANY, name_of(key)), [])


def _failing_balancers(index: AlertIndex) -> dict[_Name, list[Key]]:
    balancers: defaultdict[_Name, list[Key]] = defaultdict(list)
    for mode in sorted(effects.POD_FAILS, key=lambda each: each.value):
        for alert in index.alerts_with(mode):
            pod = _state(index, alert.objects[0]) if alert.objects else None
            services = list(_services_in(pod.labels or {})) if pod else []
            if not services and (named := _NAMED_AS_A_BALANCER.fullmatch(name_of(alert.subject))):
                services = [(_ANY, named[1])]
            for service in services:
                balancers[service].append(alert.subject)
    return dict(balancers)


def _services_in(labels: dict[str, str]) -> Iterator[_Name]:
    """Yields each namespace in a label, with the values of the other labels that have the same prefix."""
    for key, namespace in labels.items():
        prefix, slash, _ = key.partition("/")
        if slash and _OF_A_NAMESPACE.search(key):
            others = (value for other, value in labels.items() if other != key and other.startswith(f"{prefix}/"))
            yield from ((namespace, name) for name in others)


def _plugins_of_pending_dns(index: AlertIndex, key: Key) -> list[Key]:
    """Returns the failing network plugins, for a row of a DNS server. It gets no node until a node has a network."""
    pod = _state(index, key)
    is_a_bare_row = pod is not None and pod.partial and _waits_for_a_volume(index, key) is None
    if not is_a_bare_row or role_of(index.cluster.top_owner(key)) is not Role.DNS:
        return []
    return index.subjects_in_role(Role.NETWORK_PLUGIN)


LINKS = (
    Link(
        _plugins_of_pending_dns,
        "seems to wait for the network from",
        kinds=("Pod",),
        explains=dict.fromkeys((Mode.CRASHING, Mode.NO_IMAGE), frozenset({Mode.UNSCHEDULABLE})),
        tie=Tie.CONVENTION,
    ),
    Link(
        _claims_of_pod,
        "seems to need",
        kinds=("Pod",),
        explains={Mode.UNBOUND: {Mode.UNSCHEDULABLE, Mode.UNAVAILABLE}},
        tie=Tie.CONVENTION,
    ),
    Link(
        _consumers_of_claim,
        "seems to wait for a pod of",
        kinds=("PersistentVolumeClaim",),
        explains={Mode.UNSCHEDULABLE: {Mode.UNBOUND}},
        tie=Tie.CONVENTION,
    ),
    Link(
        _balancers_of_service,
        "gets its load balancer from",
        kinds=("Service",),
        explains=dict.fromkeys(effects.POD_FAILS, frozenset({Mode.NO_ADDRESS})),
        tie=Tie.CONVENTION,
    ),
)
