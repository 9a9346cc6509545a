"""Says which open incidents an object is part of, and how."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from detector.engine.base import words
from detector.engine.base.keys import Key, kind_of, name_of, namespace_of, subject_key, title
from detector.engine.explanation.model import IncidentState, Involvement, Role
from detector.engine.explanation.parts import Cast, Part
from detector.engine.model.cluster import Cluster
from detector.observations.facts import Pod

# Each part's public name, and what completes "<object> ...".
_WORDS: dict[Part, tuple[Role, str]] = {
    Part.ROOT: ("root", "is at the root of this incident"),
    Part.BLAMED: ("blamed", "had a change that is blamed for this incident"),
    Part.VICTIM: ("victim", "is affected by this incident"),
    Part.STEP: ("step", "lies on the way from this incident's root to what fails"),
    Part.RECOVERED: ("victim", "had an alert in this incident, which goes on without it"),
    Part.HOST: ("holder", "has pods that fail in this incident, but is not known to be the cause"),
    Part.SUSPECT: ("suspect", "may be the cause of this incident"),
    Part.CHANGED: ("nearby", "was changed shortly before this incident, but is not known to be the cause"),
    Part.CONSIDERED: ("nearby", "is named in this incident, but is not taken for its cause"),
}
_TAKES_PART = (Part.ROOT, Part.BLAMED, Part.VICTIM, Part.STEP, Part.RECOVERED)


class _Tie(NamedTuple):
    """How an object belongs to an incident."""

    role: Role
    text: str
    is_loose: bool = False  # so an incident that the object takes part in comes first


def involvements(cluster: Cluster, casts: Sequence[Cast], key: Key, family: Sequence[Key]) -> list[Involvement]:
    """Returns the incidents that name the object: those that fire first, and then the closest and most urgent."""
    owners = cluster.lineage(key)[1:]
    ties = [(cast, tie) for cast in casts if (tie := _tie(cluster, cast, key, owners, family))]
    ties.sort(key=lambda each: (not each[0].incident.firing, each[1].is_loose))
    return [_as_involvement(cast, tie) for cast, tie in ties]


def _tie(cluster: Cluster, cast: Cast, key: Key, owners: Sequence[Key], family: Sequence[Key]) -> _Tie | None:
    if key == cluster.key:
        is_on_it = cast.parts.get(key) is Part.ROOT
        return _Tie("root", "This incident is on the cluster as a whole.") if is_on_it else _Tie("holder", "")
    if kind_of(key) == "Namespace":
        return _of_namespace(cast, key)
    # The nearest relative with the closest part speaks for the object: a pod's part is mostly its workload's.
    relatives = [each for each in (key, *reversed(owners), *family[1:]) if each in cast.parts]
    if not relatives:
        return next(_on_the_root(cluster, cast, key, family), None)
    named = min(relatives, key=lambda each: cast.parts[each].value)
    if named == key:
        return _own(cast, key)
    role, predicate = _words_for(cast, named)
    text = f"{title(key)} {'belongs to' if named in owners else 'owns'} {title(named)}, which {predicate}."
    return _Tie(role, text, is_loose=cast.parts[named] not in _TAKES_PART)


def _own(cast: Cast, key: Key) -> _Tie:
    (role, predicate), part = _words_for(cast, key), cast.parts[key]
    sentences = [f"{title(key)} {predicate}."]
    changes = [change for change in cast.incident.changes if subject_key(change.subject) == key]
    if changes and changes[0].blamed:
        sentences.append(changes[0].text if part is Part.BLAMED else f"A change is blamed: {changes[0].text}")
    if part is Part.ROOT and key not in cast.alerted:
        sentences.append("The incident's alerts are on what it affects.")
    return _Tie(role, " ".join(sentences), is_loose=part not in _TAKES_PART)


def _words_for(cast: Cast, key: Key) -> tuple[Role, str]:
    role, predicate = _WORDS[cast.parts[key]]
    is_in_doubt = role == "root" and not cast.incident.confident
    return role, f"{predicate}, as far as is known" if is_in_doubt else predicate


def _of_namespace(cast: Cast, key: Key) -> _Tie | None:
    if cast.parts.get(key) in _TAKES_PART:
        return _own(cast, key)
    name = name_of(key)
    held = [each for each in cast.parts if namespace_of(each) == name]
    if not held:
        is_named = name in cast.incident.namespaces
        return _Tie("holder", f"This incident touches namespace {name}.") if is_named else None
    # Pods come last, as their workloads say more.
    closest = min(held, key=lambda each: (cast.parts[each].value, kind_of(each) == Pod.kind, each))
    text = f"Namespace {name} holds {title(closest)}, which {_words_for(cast, closest)[1]}."
    takes_part = cast.parts[closest] in _TAKES_PART
    return _Tie("holder" if takes_part else "nearby", text, is_loose=not takes_part)


def _on_the_root(cluster: Cluster, cast: Cast, key: Key, family: Sequence[Key]) -> Iterator[_Tie]:
    """Yields a tie for each pod on a node that is the incident's root. Such a pod may look well, and not be."""
    root = subject_key(cast.incident.root)
    if kind_of(root) != "Node":
        return
    for each in family:
        pod = cluster.state(each, Pod)
        if pod is not None and not pod.has_ended and pod.node == name_of(root):
            verb = "is" if each == key else "has a pod"
            yield _Tie("nearby", f"{title(key)} {verb} on {title(root)}, which {_words_for(cast, root)[1]}.", True)


def _as_involvement(cast: Cast, tie: _Tie) -> Involvement:
    incident = cast.incident
    return Involvement(
        id=incident.id,
        title=incident.summary,
        state=_state_of(cast),
        severity=incident.severity,
        role=tie.role,
        text=tie.text,
        root=incident.root,
        began_at=None if incident.began is None else words.moment(incident.began),
        impact=incident.impact,
        next_step=incident.next_step,
        silenced=incident.silenced,
    )


def _state_of(cast: Cast) -> IncidentState:
    if firing := [alert for alert in cast.alerts if alert.fired is not None]:
        return "shadow" if all(alert.shadow for alert in firing) else "firing"
    return "expected" if cast.incident.expected else "pending"
