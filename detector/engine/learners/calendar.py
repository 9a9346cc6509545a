"""What the learners must assume about the week, until they have seen one."""

from detector.config.values import DAY, HOUR

MONDAY, FRIDAY, SATURDAY, SUNDAY = 0, 4, 5, 6
_TIME_ZONES = 12 * HOUR  # either side of UTC


def weekday(time: float) -> int:
    """Returns the day of the week in UTC, from 0 for Monday."""
    return int(time // DAY + 3) % 7  # the epoch was a Thursday


def is_weekend(time: float) -> bool:
    return weekday(time) >= SATURDAY


def is_weekend_somewhere(time: float) -> bool:
    """Returns whether it is the weekend in any time zone, since a cluster does not say where its people live."""
    return is_weekend(time - _TIME_ZONES) or is_weekend(time + _TIME_ZONES)


def has_seen_a_working_day(began: float, now: float) -> bool:
    """Returns whether each hour has been seen on a working day. A weekend says little about how busy a cluster gets.

    The hours since a Friday are enough to evaluate the weekend by, and not the Monday after it.
    """
    if now - began < DAY:
        return False
    if is_weekend(began):
        tuesday = (began // DAY + 8 - weekday(began)) * DAY
        return now >= tuesday
    if weekday(began) == FRIDAY and weekday(now) == MONDAY:
        return now - began >= 3 * DAY
    return True
