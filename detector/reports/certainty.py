"""How the terminal, the page and `explain` say how sure a cause is. Only a clear one is ever captioned "Cause"."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from detector.engine.explanation.model import CauseSearch
from detector.engine.output import Incident
from detector.reports.terminal import entry

_DOUBT = "The cause is not clear. It may be:"
_NONE_FOUND = "No change or other failure was found that explains it."


class Claim(NamedTuple):
    text: str  # empty where the incident's title has said it
    evidence: Sequence[str] = ()


class Section(NamedTuple):
    caption: str
    claims: Sequence[Claim]


class Account(NamedTuple):
    """What is said of an incident's cause."""

    reason_caption: str  # of the root's own reason, which is true whether or not it is the cause
    evidence: Sequence[str]  # that the root is the cause, to follow its reason
    sections: Sequence[Section]


def account_of(incident: Incident) -> Account:
    """Returns the incident's account. One that was stored without causes claims neither certainty nor doubt."""
    every = sections(incident)
    if not incident.causes:
        return Account("Cause", (), every)
    first = incident.causes[0]
    title_says_it = first.change is None and first.subject == incident.root
    if incident.confident and title_says_it:
        return Account("Cause", first.evidence, every[1:])
    return Account("Seen", (), every)


def sections(search: Incident | CauseSearch) -> list[Section]:
    """Returns the cause and its alternatives, or else the possible causes; and then what was ruled out."""
    claims = [Claim(cause.text, cause.evidence) for cause in search.causes]
    if search.confident:
        alternatives = [Claim(f"Less likely: {claim.text}", claim.evidence) for claim in claims[1:]]
        every = [Section("Cause", claims[:1]), Section("Others", alternatives)]
    elif len(claims) == 1 and not claims[0].evidence:  # all that is left is that it has simply broken
        every = [Section("Not sure", [Claim(_NONE_FOUND)])]
    else:
        numbered = [Claim(f"({number}) {claim.text}", claim.evidence) for number, claim in enumerate(claims, start=1)]
        every = [Section("Not sure", [Claim(_DOUBT), *numbered] if claims else [])]
    every.append(Section("Ruled out", [Claim(line) for line in search.ruled_out]))
    return [section for section in every if section.claims]


def in_terminal(sections: Sequence[Section]) -> Iterator[str]:
    for caption, claims in sections:
        yield from entry(caption, (line for claim in claims for line in _lines(claim)))


def _lines(claim: Claim) -> Iterator[str]:
    if claim.text:
        yield claim.text
    yield from (f"- {line}" for line in claim.evidence)
