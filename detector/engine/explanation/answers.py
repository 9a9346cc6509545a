"""Words the first lines of an explanation: the incident that the object is part of, and whether it alerts."""

from collections.abc import Sequence

from detector.engine.base import words
from detector.engine.explanation.model import CauseSearch, Involvement, Trouble, time_of

_NOT_SENT = {
    "shadow": "The incident is in shadow mode, so nothing is sent.",
    "pending": "The incident is pending, so nothing has been sent yet.",
    "expected": "Planned work causes the incident, so it is held back.",
}


def of_incidents(incidents: Sequence[Involvement], troubles: Sequence[Trouble], now: float) -> str:
    """Returns the first incident's title, the object's part in it, and how far its alerts have got."""
    lead = incidents[0]
    sentences = [words.sentence(lead.title), lead.text]
    own = [trouble for trouble in troubles if trouble.state != "hint"]
    if lead.state != "firing" and not (own and own[0].state == lead.state):
        sentences.append(_NOT_SENT[lead.state])
    if own:
        sentences.append(of_troubles(own, now))
    if more := len(incidents) - 1:
        sentences.append(f"{words.counted(more, 'more open incident')} {'concerns' if more == 1 else 'concern'} it.")
    return " ".join(filter(None, sentences))


def of_troubles(troubles: Sequence[Trouble], now: float) -> str:
    first = troubles[0]
    names = words.listed(dict.fromkeys(trouble.alertname for trouble in troubles if trouble.state == first.state))
    when = words.clock(time_of(first.fires_at), now) if first.fires_at else ""
    if first.state == "pending" and when:
        return f"Not yet: {first.alertname} is pending, and fires at {when} if nothing changes."
    return {
        "firing": f"It does alert: {names}.",
        "shadow": f"It does alert, but in shadow mode, so nothing is sent: {names}.",
        "pending": f"Not yet: there is too little evidence for {names}.",
        "expected": f"Something is wrong, but planned work causes it, so it waits until {when}: {names}.",
        "held": f"Something is wrong, but the detector cannot see enough to judge it: {names}.",
        "ignored": f"Something is wrong, but a setting or an annotation silences it: {names}.",
        "hint": f"There is only a hint, which is never sent: {names}.",
    }[first.state]


def of_root_of_hints(search: CauseSearch) -> str:
    return f"It has no alert, but a hint {'leads' if search.confident else 'may lead'} to it. Hints are never sent."


def of_health(*, is_blind: bool) -> str:
    return "No rule finds anything wrong" + (", but not everything is in sight." if is_blind else ".")
