"""Reads incidents from one engine, in its thread. Only those that are asked for are put into words."""

from collections.abc import Iterable, Iterator, Set

from detector.engine.base import words
from detector.engine.engine import Engine
from detector.engine.incidents import archive
from detector.engine.incidents.register import EXPECTED, Register
from detector.engine.output import Alert, Place
from detector.query.answers import Counts, IncidentBrief
from detector.reports.report import IncidentCase, ids_of


def register_of(engine: Engine) -> Register:
    return engine.pipeline.incidents.register()


def case_of(engine: Engine, key: str) -> IncidentCase:
    """Returns the incident that the register has under this key."""
    if register_of(engine).entries[key].closed is None:
        return _open_case(engine, key)
    return _closed_case(engine, engine.pipeline.incidents.history.archive.record(key))


def with_later_changes(engine: Engine, key: str) -> tuple[IncidentCase, archive.LaterChanges]:
    if register_of(engine).entries[key].closed is None:
        case = _open_case(engine, key)
        return case, archive.later_changes(engine.model, case.incident, case.alerts)
    record = engine.pipeline.incidents.history.archive.record(key)
    return _closed_case(engine, record), record.later_changes


def _open_case(engine: Engine, key: str) -> IncidentCase:
    incident, firing, pending, hints = engine.pipeline.publisher.case_of(key)
    ended = engine.pipeline.incidents.history.ended_alerts.of(ids_of(incident))
    incident = engine.silences.attached(incident)
    return IncidentCase(incident, _oldest_first(firing), pending, _oldest_first(ended.alerts), hints, ended.left_out)


def _closed_case(engine: Engine, record: archive.Record) -> IncidentCase:
    incident = engine.silences.attached(record.incident)
    return IncidentCase(incident, [], [], _oldest_first(record.alerts), [], record.alerts_left_out)


def _oldest_first(alerts: Iterable[Alert]) -> list[Alert]:
    return sorted(alerts, key=lambda alert: (alert.starts_at or 0, alert.key))


def places(engine: Engine, fleet_causes: Iterable[str]) -> Iterator[tuple[str, tuple[str, Place]]]:
    """Yields the key of each incident of these causes that has fired, with its cause and its place."""
    register = register_of(engine)
    for cause in fleet_causes:
        for key in register.by_fleet_cause.of(cause):
            entry = register.entries[key]
            if entry.state in ("firing", "resolved"):
                yield key, (cause, Place(engine.cluster, entry.ids[0], entry.began or entry.opened, entry.closed))


def counts_of(register: Register, keys: Set[str]) -> Counts:
    def of_state(state: str) -> Set[str]:
        members = register.by_state.of(state)
        return members if len(keys) == len(register.entries) else keys & members

    firing = of_state("firing")
    others = {state: len(of_state(state)) for state in ("pending", EXPECTED, "resolved", "hint")}
    return Counts(len(firing), len(firing & register.by_severity.of("critical")), **others)


def began(case: IncidentCase) -> float | None:
    """Returns when the incident's trouble began, as its card says. None where a snapshot does not tell."""
    return case.began


def brief(case: IncidentCase) -> IncidentBrief:
    incident = case.incident
    return IncidentBrief(
        incident.id, incident.cluster, case.state, incident.severity, incident.summary, began(case), incident.closed
    )


def gaps_in_history(engine: Engine, since: float | None) -> list[str]:
    """Says so if incidents that closed since then may be missing."""
    reach = engine.pipeline.incidents.history.archive.reach
    if since is not None and since > reach.since:
        return []
    start = words.clock(reach.since, engine.now)
    if reach.is_cut:
        bound = f"{archive.MOST_INCIDENTS:,} incidents or {archive.MOST_BYTES >> 20} MiB"
        return [f"Incidents that closed until {start} are gone: the archive holds {bound}."]
    return [] if since is None else [f"The history of incidents goes back only to {start}."]
