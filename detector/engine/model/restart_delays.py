"""The kubelet's back-off between restarts: none before the first, then 10 s, doubling up to 5 minutes."""

import math
import re

from detector.config.values import MINUTE

_FIRST, _LONGEST = 10.0, 5 * MINUTE
RESTARTS_BEFORE_LONGEST = 6
RESET_AFTER = 2 * _LONGEST  # a container that has run this long is restarted at once
_IN_MESSAGE = re.compile(r"[Bb]ack-off (?:(\d{1,3})m)?(\d{1,3})s")


def before_restart(number: int) -> float:
    if number > RESTARTS_BEFORE_LONGEST:
        return _LONGEST
    return _FIRST * 2.0 ** (number - 2) if number > 1 else 0.0


def spent_on(restarts: int) -> float:
    """Returns how long a container is in back-off over so many restarts that each have one."""
    growing = min(restarts, RESTARTS_BEFORE_LONGEST - 1)
    return _FIRST * (2.0**growing - 1) + _LONGEST * (restarts - growing)


def crashes_in_a_row(message: str) -> float | None:
    """Returns the number of crashes that the back-off in a message shows, or infinity once it has stopped growing."""
    match = _IN_MESSAGE.search(message)
    if match is None:
        return None
    seconds = MINUTE * int(match[1] or 0) + int(match[2])
    return math.inf if seconds >= _LONGEST else 1 + int(math.log2(max(seconds, _FIRST) / _FIRST))
