"""What the terminal, the page and the JSON say of the silences that cover an incident."""

from detector.engine.base import words
from detector.engine.output import Incident, Silence


def in_force(incident: Incident) -> list[Silence]:
    if not incident.firing:  # Alertmanager is asked only now and then, so its last word may be from before the end
        return []
    return [silence for silence in incident.silences if silence.ended is None]


def mark(incident: Incident) -> str:
    """Returns a few words for the incident's one line, such as "acknowledged by ana". Empty if nothing covers it."""
    silences = in_force(incident)
    if not silences:
        return ""
    acknowledgements = [silence for silence in silences if silence.acknowledgement]
    verb = "acknowledged" if acknowledgements else "silenced"
    names = dict.fromkeys(silence.by for silence in acknowledgements or silences)
    return f"{'' if incident.silenced else 'partly '}{verb} by {words.listed(names)}"


def sentence(silence: Silence, now: float | None = None) -> str:
    """Says who made the silence, for what, for how long and why."""
    verb = "Acknowledged" if silence.acknowledgement else "Silenced"
    scope = f" for {', '.join(silence.scope)}" if silence.scope else ""
    end = silence.ended or silence.expires
    start = words.clock(silence.starts, now)
    time = f"from {start} to {words.clock(end, now)}" if end else f"at {start}"
    return f"{verb} by {silence.by}{scope} {time}: {silence.comment}"


def as_json(silence: Silence) -> dict[str, object]:
    return {
        "id": silence.id,
        "acknowledgement": silence.acknowledgement,
        "by": silence.by,
        "comment": silence.comment,
        "scope": silence.scope,
        "startsAt": words.moment(silence.starts),
        "expiresAt": words.moment(silence.expires) if silence.expires else None,
        "endedAt": words.moment(silence.ended) if silence.ended else None,
    }
