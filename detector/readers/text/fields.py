"""Fills an object's fact from the cells of a row, or the fields of a description. The two mostly use the same words.

A plain field is a row of `_PLAIN`. What takes more than one cell to tell has a function in `_COMPOUND`.
"""

import re
from collections.abc import Callable
from typing import Any

from detector.observations import facts, kinds
from detector.observations.facts import Condition, Reference, State
from detector.observations.quantities import quantity
from detector.readers.kind_names import ENDPOINTS, KindName, kind_named
from detector.readers.text import network_cells
from detector.readers.text.cells import Cells
from detector.readers.text.values import labels, number, selector, time_of, truth, word

_ACCESS_MODES = {"RWO": "ReadWriteOnce", "ROX": "ReadOnlyMany", "RWX": "ReadWriteMany", "RWOP": "ReadWriteOncePod"}
_LASTS = re.compile(r"Terminating \((?:lasts|since) (.*)\)")
_TARGET = re.compile(r"(?<![\w.])(<unknown>|\d[\w.]*+%?)/(\d[\w.]*%?)")
_TOLERANCE = 1.1  # within a tenth of its target, an autoscaler does not ask for more
_USED_OF_HARD = re.compile(r"(?<![\w./-])([\w./-]++): ([\w.]+)/([\w.]+)")
_NODE_USER = "system:node:"
_BOOTSTRAPPER = re.compile(r"system:bootstrap:|.*:node-bootstrapper$|kubelet-bootstrap$")


def _access_modes(text: str) -> tuple[str, ...]:
    return tuple(_ACCESS_MODES[mode] for mode in word(text).split(",") if mode in _ACCESS_MODES)


def _phase(text: str) -> str | None:
    """Returns the phase in a cell, or None where `Terminating` is printed in its place."""
    return None if word(text) in ("", "Terminating") else word(text)


def _in_namespace(kind: str) -> Callable[[str], Reference | None]:
    def reference(text: str) -> Reference | None:
        namespace, slash, name = word(text).partition("/")
        return Reference(kind, name, namespace) if slash else None

    return reference


def _kind_and_name(text: str) -> Reference | None:
    kind, slash, name = word(text).partition("/")
    known = kind_named(kind)
    return Reference(known.kind, name, group=known.group) if slash else None


def _is_shown(text: str) -> bool:
    return bool(word(text))


_Plain = dict[str, tuple[str, Callable[[str], object]]]  # by the cell's key: the fact's field, and how to read it
_STORAGE: _Plain = {
    "STATUS": ("phase", _phase),
    "STORAGECLASS": ("storage_class", word),
    "CAPACITY": ("capacity", word),
    "ACCESSMODES": ("access_modes", _access_modes),
    "VOLUMEMODE": ("volume_mode", word),
}
_PLAIN: dict[type, _Plain] = {
    facts.Service: {"TYPE": ("type", word), "SELECTOR": ("selector", labels)},
    facts.Ingress: {
        "CLASS": ("ingress_class", word),
        "INGRESSCLASS": ("ingress_class", word),
        "ADDRESS": ("has_address", _is_shown),
    },
    facts.PersistentVolumeClaim: {**_STORAGE, "VOLUME": ("volume", word)},
    facts.PersistentVolume: {
        **_STORAGE,
        "RECLAIMPOLICY": ("reclaim_policy", word),
        "CLAIM": ("claim", _in_namespace("PersistentVolumeClaim")),
        "REASON": ("reason", word),
        "MESSAGE": ("message", str),
        "DRIVER": ("driver", word),
    },
    facts.StorageClass: {
        "PROVISIONER": ("provisioner", word),
        "VOLUMEBINDINGMODE": ("binding_mode", word),
        "ISDEFAULTCLASS": ("default", truth),
    },
    facts.VolumeAttachment: {
        "ATTACHER": ("attacher", word),
        "PV": ("volume", word),
        "NODE": ("node", word),
        "ATTACHED": ("attached", truth),
    },
    facts.CronJob: {
        "SCHEDULE": ("schedule", str),
        "TIMEZONE": ("time_zone", word),
        "SUSPEND": ("suspended", truth),
        "CONCURRENCYPOLICY": ("concurrency", word),
        "STARTINGDEADLINESECONDS": ("starting_deadline", number),
        "LASTSCHEDULE": ("last_scheduled", time_of),
        "LASTSCHEDULETIME": ("last_scheduled", time_of),
        "ACTIVEJOBS": ("active", lambda text: tuple(filter(None, map(word, text.split(","))))),
    },
    facts.HorizontalPodAutoscaler: {
        "REFERENCE": ("target", _kind_and_name),
        "MINPODS": ("minimum", number),
        "MINREPLICAS": ("minimum", number),
        "MAXPODS": ("maximum", number),
        "MAXREPLICAS": ("maximum", number),
        "REPLICAS": ("current", number),
    },
    facts.APIService: {"SERVICE": ("service", _in_namespace("Service"))},
    facts.CertificateSigningRequest: {"SIGNERNAME": ("signer", word), "SIGNER": ("signer", word)},
    facts.Namespace: {"STATUS": ("terminating", lambda text: word(text) == "Terminating")},
    facts.Lease: {"HOLDER": ("holder", word)},
    facts.PodDisruptionBudget: {"ALLOWEDDISRUPTIONS": ("allowed", number), "SELECTOR": ("selector", selector)},
}


def new_state(kind: KindName, name: str, namespace: str) -> State:
    """Returns an empty fact of a kind that is in the table of kinds."""
    if kind == ENDPOINTS:
        return facts.EndpointSlice(name, namespace, legacy=True)
    row = kinds.BY_NAME[kind.kind]
    fact: Any = row.fact
    state: State = fact(name, namespace if row.namespaced else "")
    if isinstance(state, facts.Tracked):
        state.of = row.name
    return state


def fill(state: State, cells: Cells) -> None:
    for key, (name, read) in _PLAIN.get(type(state), {}).items():
        if key in cells:
            setattr(state, name, read(cells[key]))
    if compound := _COMPOUND.get(type(state)):
        compound(state, cells)
    if lasts := _LASTS.match(cells.get("STATUS", "")):
        state.deleting = time_of(lasts[1])
        state.finalizers = tuple(cells.get("FINALIZERS", "").strip("[]").split())


def _fill_autoscaler(autoscaler: facts.HorizontalPodAutoscaler, cells: Cells) -> None:
    """Fills in an autoscaler's counts, and the two conditions that a table's numbers show."""
    for key, text in cells.items():
        if key.endswith("PODS") and (counts := re.fullmatch(r"(\d{1,9}) current / (\d{1,9}) desired", text)):
            autoscaler.current, autoscaler.desired = int(counts[1]), int(counts[2])
    shown = cells.get("TARGETS", "")
    targets = _TARGET.findall(shown)
    if not targets or not autoscaler.current:  # with no replicas it is switched off, and has no metrics either
        return
    if all(current == "<unknown>" for current, _ in targets):
        autoscaler.conditions = (Condition("ScalingActive", "False", message=f"it has no metrics: {shown}"),)
    elif autoscaler.current == autoscaler.maximum and any(_is_above(*target) for target in targets):
        message = f"its metrics stand at {shown}"
        autoscaler.conditions = (Condition("ScalingLimited", "True", None, "TooManyReplicas", message),)


def _is_above(current: str, target: str) -> bool:
    have, want = quantity(current.removesuffix("%")), quantity(target.removesuffix("%"))
    return have is not None and want is not None and float(have) > float(want) * _TOLERANCE


def _fill_api_service(service: facts.APIService, cells: Cells) -> None:
    if found := re.fullmatch(r"(True|False|Unknown)(?: \((\w+)\))?", cells.get("AVAILABLE", "")):
        service.conditions = (Condition("Available", found[1], reason=found[2] or ""),)


def _fill_request(request: facts.CertificateSigningRequest, cells: Cells) -> None:
    outcomes = word(cells.get("CONDITION") or cells.get("STATUS", "")).split(",")
    request.conditions = tuple(Condition(each, "True") for each in outcomes if each in ("Approved", "Denied", "Failed"))
    request.issued = "Issued" in outcomes
    requestor = word(cells.get("REQUESTOR") or cells.get("REQUESTINGUSER", ""))
    for name in (requestor, word(cells.get("COMMONNAME", ""))):
        if name.startswith(_NODE_USER):
            request.node = name.removeprefix(_NODE_USER)
    if not request.signer:  # before Kubernetes 1.18
        if _BOOTSTRAPPER.match(requestor):
            request.signer = "kubernetes.io/kube-apiserver-client-kubelet"
        elif request.node:
            request.signer = "kubernetes.io/kubelet-serving"


def _fill_quota(quota: facts.ResourceQuota, cells: Cells) -> None:
    amounts = _USED_OF_HARD.findall(f"{cells.get('REQUEST', '')} {cells.get('LIMIT', '')}")
    quota.used = {resource: used for resource, used, _ in amounts}
    quota.hard = {resource: hard for resource, _, hard in amounts}


_COMPOUND: dict[type, Callable[[Any, Cells], None]] = {
    facts.Service: network_cells.fill_service,
    facts.EndpointSlice: network_cells.fill_endpoints,
    facts.Route: network_cells.fill_route,
    facts.HorizontalPodAutoscaler: _fill_autoscaler,
    facts.APIService: _fill_api_service,
    facts.CertificateSigningRequest: _fill_request,
    facts.ResourceQuota: _fill_quota,
}
