"""Says where else an incident's cause is failing, and where it failed first.

No engine knows another's cluster, so this is worked out from the incidents of all, wherever those are brought together.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable

from msgspec import structs

from detector.engine.base.words import clock, listed
from detector.engine.output import Incident, Place, Spread

MOST_PLACES = 50  # each incident lists them, so without a bound the answer would grow with the square of the fleet
_MOST_NAMED = 12  # in a sentence


def with_spread(incidents: Iterable[Incident]) -> tuple[Incident, ...]:
    """Returns the incidents in their order, each with the `spread` of its fleet cause among them all.

    Call it before any filter by cluster or time. An incident whose cause no other cluster has had gets none.
    """
    incidents = tuple(incidents)
    by_cause: defaultdict[str, list[Incident]] = defaultdict(list)
    for incident in incidents:
        if incident.fleet_cause is not None and _has_fired(incident):
            by_cause[incident.fleet_cause.id].append(incident)
    spreads = {cause: spread_of(map(_place, sharing)) for cause, sharing in by_cause.items()}
    return tuple(spread_to(each, spreads.get(each.fleet_cause.id)) if each.fleet_cause else each for each in incidents)


def _has_fired(incident: Incident) -> bool:
    return incident.firing > 0 or incident.closed is not None


def spread_to(incident: Incident, spread: Spread | None) -> Incident:
    if spread is not None and spread.clusters == 1 and spread.first.cluster == incident.cluster:
        spread = None
    return structs.replace(incident, spread=spread)


def spread_of(sharing: Iterable[Place]) -> Spread:
    places = sorted(sharing, key=lambda place: (place.began, place.cluster, place.incident))
    by_cluster: dict[str, Place] = {}
    for place in sorted(places, key=_is_over):  # what still fails stands for its cluster
        by_cluster.setdefault(place.cluster, place)
    return Spread(
        first=places[0],
        places=tuple(by_cluster.values())[:MOST_PLACES],
        clusters=len(by_cluster),
        failing=sum(not _is_over(place) for place in by_cluster.values()),
    )


def _is_over(place: Place) -> bool:
    return place.closed is not None


def _place(incident: Incident) -> Place:
    began = incident.opened if incident.began is None else incident.began
    return Place(incident.cluster, incident.id, began, incident.closed)


def others(incident: Incident) -> list[Place]:
    """Returns a place for each other cluster: those that fail now first, and then by when they began."""
    return [place for place in incident.spread.places if place.cluster != incident.cluster] if incident.spread else []


def sentence(incident: Incident, now: float | None = None) -> str:
    """Returns where else the cause is failing and where it failed first, or nothing if it is only here."""
    cause, spread = incident.fleet_cause, incident.spread
    if cause is None or spread is None:
        return ""
    failing = [place.cluster for place in others(incident) if not _is_over(place)]
    over = [place.cluster for place in others(incident) if _is_over(place)]
    parts = [f"The same {cause.type}, {cause.name}, is to blame elsewhere."]
    if spread.clusters > len(spread.places):
        parts.append(f"It has failed in {spread.clusters} clusters, and still fails in {spread.failing}.")
    else:
        parts += [f"It is failing in {listed(failing, _MOST_NAMED)}."] if failing else []
        parts += [f"It is over in {listed(over, _MOST_NAMED)}."] if over else []
    first = "here" if spread.first.cluster == incident.cluster else f"in {spread.first.cluster}"
    return " ".join((*parts, f"It failed first {first}, at {clock(spread.first.began, now)}."))


def as_json(incident: Incident, time: Callable[[float | None], str | None]) -> dict[str, object] | None:
    """Returns the value of an incident's `fleetCause`. `time` writes a moment."""
    cause, spread = incident.fleet_cause, incident.spread
    if cause is None:
        return None

    def place(each: Place) -> dict[str, object]:
        times = {"beganAt": time(each.began), "closedAt": time(each.closed)}
        return {"cluster": each.cluster, "incident": each.incident, **times}

    return {
        "id": cause.id,
        "type": cause.type,
        "name": cause.name,
        "clusters": spread.clusters if spread else int(_has_fired(incident)),
        "failingClusters": spread.failing if spread else int(incident.firing > 0),
        "first": place(spread.first if spread else _place(incident)),
        "elsewhere": [place(each) for each in others(incident)],
    }
