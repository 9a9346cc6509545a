"""Times in the tables and timelines of the commands. A sentence has them from `words.clock` and `words.span`."""

from detector.engine.base import words
from detector.reports import wording


def to_the_second(time: float, now: float) -> str:
    """Returns a time as `words.clock` does, but with its seconds, for rows whose order matters."""
    return f"{words.clock(time, now).removesuffix(' UTC')}:{wording.clock(time, '%S')} UTC"


def beside(time: float, other: float) -> str:
    """Returns how a time lies to another: "3 min before"."""
    return f"{words.span(abs(other - time))} {'before' if time <= other else 'after'}"
