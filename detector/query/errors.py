"""The ways in which a question can go without an answer."""

from detector.engine.base import words
from detector.errors import DetectorError
from detector.text import escaped

_LONGEST_QUOTE = 80


class BadParameter(DetectorError):
    def __init__(self, parameter: str, problem: str) -> None:
        super().__init__(f"{parameter}: {problem}")
        self.parameter, self.problem = parameter, problem


class NotFound(DetectorError):
    """Every consumer was asked, and none has the incident."""


class Unanswered(DetectorError):
    """The incident was not found, but a consumer that may have it gave no answer."""


def quoted(given: str) -> str:
    """Returns what the user gave, fit for a message of one line."""
    shown = given if len(given) <= _LONGEST_QUOTE else given[:_LONGEST_QUOTE] + words.CUT
    return f'"{escaped(shown)}"'
