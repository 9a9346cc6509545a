"""Times as someone who has just been woken reads them: "07:31 UTC, 3 min before"."""

import re
from datetime import datetime

from detector.config.values import DAY, HOUR, MINUTE
from detector.reports import wording

_MOMENT = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ"
_ANY_MOMENT, _AT_A_MOMENT = re.compile(_MOMENT), re.compile(f"(?<= at ){_MOMENT}")


def clock(time: float, now: float, seconds: bool = False) -> str:
    """Returns the time of day, with the date unless that is the same as now's."""
    date = "" if time // DAY == now // DAY else "%Y-%m-%d "
    return wording.clock(time, f"{date}%H:%M{':%S' if seconds else ''} UTC")


def span(seconds: float) -> str:
    seconds = max(0.0, seconds)
    if seconds < MINUTE:
        return f"{seconds:.0f} s"
    if seconds < 2 * HOUR:
        return f"{seconds / MINUTE:.0f} min"
    return f"{seconds / HOUR:.0f} h" if seconds < 2 * DAY else f"{seconds / DAY:.0f} days"


def beside(time: float, other: float) -> str:
    """Returns how a time lies to another: "3 min before"."""
    return f"{span(abs(other - time))} {'before' if time <= other else 'after'}"


def in_note(sentence: str, now: float) -> str:
    """Returns a sentence of ours with its times made easy to read."""
    return _ANY_MOMENT.sub(lambda found: _readable(found[0], now), sentence)


def in_account(sentence: str, now: float) -> str:
    """Like `in_note`, for a sentence that may quote a field's value, which must stay as it is even if it is a time."""
    return _AT_A_MOMENT.sub(lambda found: _readable(found[0], now), sentence)


def _readable(moment: str, now: float) -> str:
    try:
        return clock(datetime.fromisoformat(moment).timestamp(), now)
    except ValueError:  # a cluster's text that only looks like a time
        return moment
