"""Label selectors, in kubectl's syntax."""

import re
from typing import Self

from detector.config.values import Scalar
from detector.observations.facts import Requirement

_KEY, _VALUE = r"[\w][\w./-]*", r"[\w.-]*"
_TERM = re.compile(
    rf"(?P<absent>!)?\s*(?P<key>{_KEY})"
    rf"(?:\s*(?P<sign>==?|!=)\s*(?P<value>{_VALUE})|\s+(?P<word>in|notin)\s*\((?P<values>[\w.,\s-]*)\))?"
)


def _requirement(term: str) -> Requirement:
    match = _TERM.fullmatch(term.strip())
    if not match or (match["absent"] and (match["sign"] or match["word"])):
        raise ValueError('expected a label selector such as "tier=batch,team in (a,b)"')
    if match["sign"]:
        return Requirement(match["key"], "NotIn" if match["sign"] == "!=" else "In", (match["value"],))
    if match["word"]:
        values = tuple(value.strip() for value in match["values"].split(","))
        return Requirement(match["key"], "In" if match["word"] == "in" else "NotIn", values)
    return Requirement(match["key"], "DoesNotExist" if match["absent"] else "Exists")


class Selector(Scalar, str):
    requirements: tuple[Requirement, ...]

    @classmethod
    def parse(cls, value: object) -> Self:
        selector = cls(str(value))
        selector.requirements = tuple(map(_requirement, re.split(r",(?![^(]*\))", selector)))
        return selector

    def admits(self, labels: dict[str, str]) -> bool:
        return all(requirement.admits(labels) for requirement in self.requirements)
