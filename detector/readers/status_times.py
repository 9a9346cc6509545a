"""Finds the moments that an object's status says have passed, which date a snapshot."""

import re
from collections.abc import Iterator

_DEEPEST_TIME = 3  # as in status.operationState.finishedAt, or a condition's
# A time under such a name has passed. Others, such as a certificate's `notAfter`, may be ahead.
_PAST_TIME = re.compile(r"last\w+|(?!next|sched)\w+edAt|(?:start|completion|refresh)Time(?:stamp)?")


def past_times(value: object, depth: int = 0) -> Iterator[object]:
    if isinstance(value, list):
        for item in value:
            yield from past_times(item, depth) if isinstance(item, dict) else ()
    elif isinstance(value, dict) and depth < _DEEPEST_TIME:
        for name, part in value.items():
            if isinstance(part, dict | list):
                yield from past_times(part, depth + 1)
            elif not isinstance(part, int | float) and _PAST_TIME.fullmatch(str(name)):
                yield part
