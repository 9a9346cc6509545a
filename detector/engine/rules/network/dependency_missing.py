import difflib
from bisect import bisect
from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import NamedTuple

from detector.config.values import MINUTE
from detector.engine.base import words
from detector.engine.base.failure_modes import FailureMode
from detector.engine.base.findings import Finding, Suspect
from detector.engine.base.keys import Key, name_of, namespace_key, namespace_of, node_key, title
from detector.engine.evaluation.rule import RuleContext, state_rule
from detector.engine.model.cluster import Cluster
from detector.engine.model.relations import NODE
from detector.engine.model.targets import is_ip_address, services_named
from detector.engine.rules._mark_families import MarkFamily, read_marks, replace_marks
from detector.engine.rules.network._edits import is_fresh
from detector.observations import facts
from detector.observations.facts import Address, ContainerSpec, CronJob, Namespace, PodTemplate, Service, Workload
from detector.observations.values import port_variable

_KINDS: tuple[type[Workload | CronJob], ...] = (facts.Deployment, facts.StatefulSet, facts.DaemonSet, CronJob)
_MOST_ADDRESSES = 50
_MOST_COMPARED = 500  # Services in a namespace; so many are numbered, and any name resembles one of them
_NEIGHBOURS = 3  # on each side in the alphabet; comparing with every Service would cost workloads times Services
_ALIKE = 0.85  # one slip in a name of seven letters; `shipping-service` and `shopping-assistant-service` score 0.7
_LOOKED_AT = ""  # remembered beside the addresses, so that a workload with none is known too


class _History(StrEnum):
    """The history of an address in the settings. The values are stored."""

    INHERITED = "inherited"  # it was there when the workload was first seen, and has never led anywhere
    ADDED = "added"  # by an edit since, and has never led anywhere
    FOUND = "found"


class _Call(NamedTuple):
    setting: str
    address: Address
    is_in_command: bool = False

    @property
    def target(self) -> str:
        return f"{self.address.host}:{self.address.port}" if self.address.port else self.address.host


class _Fault(NamedTuple):
    call: _Call
    key: Key
    service: Service | None  # if it exists, it is the port that does not
    is_edited: bool
    resembles: str
    has_lost_port: bool = False  # the address is as it was, and it is the Service that was edited


@state_rule(
    *_KINDS,
    name="DependencyMissing",
    failure_mode=FailureMode.MISSING_DEPENDENCY,
    fires="for {after} after an edit to something that was in order, a workload's settings name a Service or port that "
    "does not exist",
    quiet="a name that may be outside the cluster; a workload at zero replicas",
    hint="a workload's settings name a Service or port that does not exist; a near miss ranks above a name that "
    "resembles nothing",
    after=2 * MINUTE,
    needs=(Service,),
    sees_healthy=True,
)
def check(context: RuleContext, workload: Workload | CronJob) -> Finding | None:
    if workload.template is None:
        return None
    faults = _faults(context, workload.template, workload.namespace)
    if not faults or _is_at_rest(workload):
        return None
    fault = min(faults, key=lambda fault: (not fault.is_edited, fault.service is None and not fault.resembles))
    since = context.onset(seen=context.noticed, hint=not fault.is_edited)
    if fault.is_edited and not is_fresh(context, since):
        _take_as_meant(context, faults)
    others = [f"{each.call.setting} ({each.call.target})" for each in faults if each is not fault]
    return Finding(
        "names an address that leads nowhere",
        since,
        reason=_reason(fault),
        remark=f"These lead nowhere either: {words.listed(others)}." if others else "",
        next_step=words.kubectl("get", "services", namespace=namespace_of(fault.key)),
        suspects=(Suspect(fault.key, "calls", "always" if fault.has_lost_port else "failing"),),
        hint=not fault.is_edited,
        weak=fault.service is None and not fault.resembles,
        subject=context.key,
    )


def _is_at_rest(workload: Workload | CronJob) -> bool:
    if workload.deleting is not None:
        return True
    return workload.suspended if isinstance(workload, CronJob) else workload.desired == 0


def _calls(template: PodTemplate) -> Iterator[_Call]:
    for container in template.containers:
        for variable in container.variables:
            yield from (_Call(_setting(variable.name, container), address) for address in variable.addresses)
        command = f"the command of container {container.name}"
        yield from (_Call(command, address, is_in_command=True) for address in container.addresses)


def _setting(name: str, container: ContainerSpec) -> str:
    """Returns how to name the variable, with the second one that gives its port, if there is one."""
    of_port = port_variable(name)
    beside = (each.name for each in container.variables if each.name.upper() == of_port and not each.source)
    second = next(beside, "") if of_port else ""
    return f"variable {name} with {second}" if second else f"variable {name}"


def _faults(context: RuleContext, template: PodTemplate, namespace: str) -> list[_Fault]:
    """Returns the addresses in the template that lead nowhere, and notes the history of each address."""
    before = read_marks(context, MarkFamily.ADDRESS)
    after = {_LOOKED_AT: before.get(_LOOKED_AT, context.now)}
    has_new_command = _note_commands(context, template)
    faults, alike = [], read_marks(context, MarkFamily.RESEMBLES)
    for call in list(_calls(template))[:_MOST_ADDRESSES]:
        key = _service_meant(context.cluster, call.address.host, namespace)
        if key is None:
            continue
        history = next((each for each in _History if f"{each} {call.target}" in before), None)
        is_added = bool(before) and (has_new_command or not call.is_in_command)
        history = history or (_History.ADDED if is_added else _History.INHERITED)
        service = context.cluster.state(key, Service)
        if service is None:
            if context.cluster.is_missing(key):  # one that was deleted is no edit, and is a root if its users fail
                resembles = _noted_near_miss(alike, key)
                if resembles is None:
                    resembles = _near_miss(context, key)
                faults.append(_Fault(call, key, None, history is _History.ADDED, resembles))
        elif _lacks_port(service, call.address):
            is_edited, has_lost_port = history is not _History.INHERITED, history is _History.FOUND
            faults.append(_Fault(call, key, service, is_edited, "", has_lost_port))
        else:
            history = _History.FOUND
        name = f"{history} {call.target}"
        after[name] = before.get(name, context.now)
    replace_marks(context, MarkFamily.ADDRESS, after)
    compared = (f"{fault.key} {fault.resembles}" for fault in faults if fault.service is None)
    replace_marks(context, MarkFamily.RESEMBLES, {pair: alike.get(pair, context.now) for pair in compared})
    return faults


def _note_commands(context: RuleContext, template: PodTemplate) -> bool:
    """Notes the digests of the commands, and returns whether they may have been edited since the last look.

    A newer watcher may find an address in a command that has not changed.
    """
    digests = " ".join(str(each.command) for each in template.containers if each.command is not None)
    before = read_marks(context, MarkFamily.COMMANDS)
    replace_marks(context, MarkFamily.COMMANDS, {digests: before.get(digests, context.now)})
    return not digests or (bool(before) and digests not in before)


def _noted_near_miss(alike: Iterable[str], missing: Key) -> str | None:
    """Returns the near miss that was noted for this Service, or None if it has not been compared yet.

    A name is compared with the others once. Else each change of any Service would run the rule again.
    """
    pairs = (pair.rpartition(" ") for pair in alike)
    return next((resembles for key, _, resembles in pairs if key == missing), None)


def _take_as_meant(context: RuleContext, faults: list[_Fault]) -> None:
    for fault in faults:
        for history in _History:
            time = context.now if history is _History.INHERITED else None
            context.remember(f"{MarkFamily.ADDRESS}:{history} {fault.call.target}", time)
    context.again(context.now + 1)


def _service_meant(cluster: Cluster, host: str, namespace: str) -> Key | None:
    """Returns the key of the Service that the host names, or None if the host may be something else."""
    if is_ip_address(host):
        return None
    candidates = services_named(host, namespace)
    for key in candidates:
        if cluster.state(key, Service) is not None:
            return key
    if not candidates:
        return None
    labels = host.lower().split(".")
    if len(labels) == 1 or "svc" in labels[2:]:
        return candidates[0] if _is_in_this_cluster(cluster, labels) else None
    is_namespace = cluster.state(namespace_key(namespace_of(candidates[0])), Namespace) is not None
    return candidates[0] if is_namespace and len(labels) == 2 else None


def _is_in_this_cluster(cluster: Cluster, labels: list[str]) -> bool:
    """Whether a host with these labels names a Service of this cluster.

    `svc.clusterset.local` and the like name the Services of other clusters.
    """
    if len(labels) == 1:
        node = node_key(labels[0])  # a dump may lack its nodes, and still have their pods
        return cluster.state(node, facts.Node) is None and not cluster.source_keys(facts.Pod, NODE, node)
    return labels[labels.index("svc", 2) + 1 :] in ([], ["cluster"], ["cluster", "local"], ["cluster", "local", ""])


def _lacks_port(service: Service, address: Address) -> bool:
    """Whether the Service lacks the address's port.

    The name of a headless Service leads straight to its pods, on any port.
    """
    if address.port is None or service.headless or service.type == "ExternalName" or not service.ports:
        return False
    return all(port.port != address.port for port in service.ports)


def _near_miss(context: RuleContext, missing: Key) -> str:
    """Returns the name of a Service that may have been meant. A slip leaves a name's start or its end as it was."""
    name = name_of(missing)
    forwards, backwards = context.shared(_service_names, namespace_of(missing))
    candidates = [*_neighbours(forwards, name), *(each[::-1] for each in _neighbours(backwards, name[::-1]))]
    alike = difflib.get_close_matches(name, sorted(set(candidates)), n=1, cutoff=_ALIKE)
    extended = (each for each in candidates if name.startswith(f"{each}-") or each.startswith(f"{name}-"))
    return next(iter(alike), "") or max(extended, key=len, default="")


def _service_names(cluster: Cluster, namespace: str) -> tuple[list[str], list[str]]:
    """Returns the names of the namespace's Services, sorted, and the same names written backwards, sorted."""
    keys = cluster.graph.keys(Service.kind, namespace)
    names = [name_of(key) for key in keys] if len(keys) <= _MOST_COMPARED else []
    return sorted(names), sorted(name[::-1] for name in names)


def _neighbours(names: list[str], name: str) -> list[str]:
    at = bisect(names, name)
    return names[max(0, at - _NEIGHBOURS) : at + _NEIGHBOURS]


def _reason(fault: _Fault) -> str:
    named = f"{fault.call.setting} has {fault.call.target}, but {title(fault.key)}"
    if fault.service is not None:
        return f"{named} has only port {words.listed(str(port.port) for port in fault.service.ports)}"
    return f"{named} does not exist" + (f"; Service {fault.resembles} does" if fault.resembles else "")
