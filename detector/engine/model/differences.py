"""How two states of one object differ, field by field, in the words that people use for those fields."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from detector.engine.model import fields, targets
from detector.engine.model.change_log import ChangeType
from detector.engine.model.fields import NONE, Value, joined, pairs
from detector.observations import facts
from detector.observations.facts import ContainerSpec, Object, PodTemplate, Probe, Variable
from detector.observations.kubernetes.paths import aspect_of
from detector.observations.tracked_kinds import POD_FIELDS_DIGESTED, POD_FIELDS_SHOWN

_RESTARTED = "kubectl.kubernetes.io/restartedAt"
_UNSET = Value(NONE)
_OF_PODS = frozenset(map(aspect_of, (*POD_FIELDS_SHOWN, *POD_FIELDS_DIGESTED)))
# The tracked aspects that say again what a difference in this aspect of a template has said.
_REPEATED_BY = {
    "image": ("imagePullPolicy",),  # whose default follows the tag
    **dict.fromkeys(("configMaps", "secrets", "claims", "volumeMounts"), ("volume", "volumeMounts")),
}


class Difference(NamedTuple):
    field: str
    old: str = ""
    new: str = ""
    type: ChangeType = ChangeType.EDITED
    aspect: str = ""  # these three are as in `ChangeRow`
    part: str = ""
    digests: tuple[int | None, int | None] = (None, None)


def between(before: Object, after: Object) -> list[Difference]:
    """Returns how two facts of one object differ, with the most telling difference first."""
    found = list(_between_maps(*fields.comparable(before, after)))
    if isinstance(before, targets.HasTemplate) and isinstance(after, targets.HasTemplate):
        in_template = between_templates(before.template, after.template)
        of_pods = [each._replace(type=ChangeType.ROLLOUT) for each in found if each.aspect in _OF_PODS]
        found = [each for each in found if each.aspect not in _OF_PODS]
        found += in_template + [each for each in of_pods if not _repeats(each, in_template)]
    if not found and _is_rewritten(before, after):
        found.append(Difference(""))
    if isinstance(before, facts.Node) and isinstance(after, facts.Node) and after.cordoned and not before.cordoned:
        found.append(Difference("", type=ChangeType.CORDONED))
    if after.deleting is not None and before.deleting is None:
        found.append(Difference("", type=ChangeType.DELETING))
    return found


def _between_maps(before: Mapping[str, Value], after: Mapping[str, Value]) -> Iterator[Difference]:
    for name in {**before, **after}:
        old, new = before.get(name, _UNSET), after.get(name, _UNSET)
        if old != new:
            aspect, *rest = name.split(" ")
            type = old.type if new is _UNSET else new.type
            yield Difference(name, old.text, new.text, type, aspect, "".join(rest[-1:]), (old.digest, new.digest))


def _repeats(tracked: Difference, in_template: list[Difference]) -> bool:
    for each in in_template:
        is_of_that_container = each.aspect == "container" and each.part == tracked.part
        if is_of_that_container or tracked.aspect in _REPEATED_BY.get(each.aspect, ()):
            return True
    return False


def _is_rewritten(before: Object, after: Object) -> bool:
    """Returns whether someone has written data that has no digests to compare. Its `writer` is who last did that."""
    if isinstance(after, facts.ConfigMap):
        can_compare = before.spec and after.spec and before.spec.key_id and before.spec.key_id == after.spec.key_id
    else:
        can_compare = not isinstance(after, facts.Tracked) or after.spec is not None
    return not can_compare and after.writer is not None and before.writer != after.writer


def between_templates(before: PodTemplate | None, after: PodTemplate | None) -> list[Difference]:
    if before is None or after is None or before == after:
        return []
    if before.key_id != after.key_id:  # as after an upgrade: every digest differs, and that says nothing
        before, after = before.without_values(), after.without_values()
    found: list[Difference] = []
    for container in after.containers:
        if earlier := before.container(container.name):
            whose = f" of container {container.name}" if len(after.containers) > 1 else ""
            found += [each._replace(field=each.field + whose) for each in _between_containers(earlier, container)]
        else:
            found.append(
                Difference(
                    f"container {container.name}", NONE, container.image, aspect="container", part=container.name
                )
            )
    for container in before.containers:
        if after.container(container.name) is None:
            found.append(
                Difference(
                    f"container {container.name}", container.image, NONE, aspect="container", part=container.name
                )
            )
    shown = (
        ("configMaps", "ConfigMaps", joined(before.config_maps), joined(after.config_maps)),
        ("secrets", "Secrets", joined(before.secrets), joined(after.secrets)),
        ("claims", "claims", joined(before.claims), joined(after.claims)),
        ("serviceAccountName", "service account", before.service_account or NONE, after.service_account or NONE),
        ("priorityClassName", "priority class", before.priority_class or NONE, after.priority_class or NONE),
        ("nodeSelector", "node selector", pairs(before.node_selector), pairs(after.node_selector)),
        ("labels", "pod labels", pairs(_chosen(before.labels)), pairs(_chosen(after.labels))),
    )
    found += [Difference(field, old, new, aspect=aspect) for aspect, field, old, new in shown if old != new]
    if before.placement != after.placement:
        found.append(
            Difference("affinity or tolerations", aspect="affinity", digests=(before.placement, after.placement))
        )
    for name in sorted(before.annotations.keys() | after.annotations.keys()):
        if name != _RESTARTED and before.annotations.get(name, NONE) != after.annotations.get(name, NONE):
            found.append(Difference(f"annotation {name}", aspect="annotation", part=name))
    if not found and before.annotations.get(_RESTARTED, NONE) != after.annotations.get(_RESTARTED, NONE):
        found.append(Difference(""))  # `kubectl rollout restart`
    return [each._replace(type=ChangeType.ROLLOUT) for each in found]


def _between_containers(before: ContainerSpec, after: ContainerSpec) -> Iterator[Difference]:
    if before.image != after.image:
        yield Difference("image", before.image, after.image, aspect="image")
    # Without digests its addresses are all that shows. With them, a newer watcher may find more in the same command.
    if before.command != after.command or (after.command is None and before.addresses != after.addresses):
        yield Difference("command", aspect="command", digests=(before.command, after.command))
    old, new = ({variable.name: variable for variable in each.variables} for each in (before, after))
    for name in sorted(old.keys() | new.keys()):
        if old.get(name) != new.get(name):
            yield _between_variables(name, old.get(name), new.get(name))
    for role in ("liveness", "readiness", "startup"):
        if before.probe(role) != after.probe(role):
            yield _between_probes(role, before.probe(role), after.probe(role))._replace(aspect="probe")
    for resource in sorted({*before.limits, *after.limits, *before.requests, *after.requests}):
        for what, was, now in (("limit", before.limits, after.limits), ("request", before.requests, after.requests)):
            if was.get(resource) != now.get(resource):
                yield Difference(
                    f"{resource} {what}", was.get(resource, NONE), now.get(resource, NONE), aspect="resources"
                )
    if before.ports != after.ports:
        numbers = (joined(str(port.number) for port in each.ports) for each in (before, after))
        yield _unless_alike("ports", *numbers)._replace(aspect="ports")
    if before.variables_from != after.variables_from:
        yield Difference(
            "sources of variables", joined(before.variables_from), joined(after.variables_from), aspect="env"
        )
    if before.mounts != after.mounts:
        yield Difference("mounts", joined(before.mounts), joined(after.mounts), aspect="volumeMounts")


def _between_variables(name: str, before: Variable | None, after: Variable | None) -> Difference:
    difference = _unless_alike(f"variable {name}", _variable(before), _variable(after))
    digests = before.digest if before else None, after.digest if after else None
    return difference._replace(aspect="env", part=name, digests=digests)


def _between_probes(role: str, before: Probe | None, after: Probe | None) -> Difference:
    if before is not None and after is not None:
        for name in ("port", "type", "initial_delay", "period", "timeout", "failure_threshold"):
            if (old := getattr(before, name)) != (new := getattr(after, name)):
                return Difference(f"{role} probe's {name.replace('_', ' ')}", str(old), str(new))
    return _unless_alike(f"{role} probe", NONE if before is None else "", NONE if after is None else "")


def _unless_alike(field: str, old: str, new: str) -> Difference:
    """Returns a difference, without its values if they read the same because what differs cannot be shown."""
    return Difference(field) if old == new else Difference(field, old, new)


def _variable(variable: Variable | None) -> str:
    if variable is None:
        return NONE
    hosts = (f"{each.host}:{each.port}" if each.port else each.host for each in variable.addresses)
    return variable.source or ", ".join(hosts)


def _chosen(labels: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in labels.items() if name != "pod-template-hash"}
