"""What the learners must assume about the week, until they have seen one."""

from detector.config.values import DAY, HOUR

MONDAY, SATURDAY, SUNDAY = 0, 5, 6
_TIME_ZONES = 12 * HOUR  # either side of UTC


def weekday(time: float) -> int:
    """From 0 for Monday, in UTC."""
    return int(time // DAY + 3) % 7  # the epoch was a Thursday


def is_weekend(time: float) -> bool:
    return weekday(time) >= SATURDAY


def is_weekend_somewhere(time: float) -> bool:
    """A cluster does not say which time zone its people live in."""
    return is_weekend(time - _TIME_ZONES) or is_weekend(time + _TIME_ZONES)


def has_seen_a_working_day(began: float, now: float) -> bool:
    """Whether each hour has been seen on a working day. A weekend says little about how busy a cluster gets."""
    if is_weekend(began):
        began = (began // DAY + 7 - weekday(began)) * DAY
    elif is_weekend(began + DAY):  # the rest of its first day comes on Monday
        return now - began >= 3 * DAY or (now - began >= DAY and weekday(now) != MONDAY)
    return now - began >= DAY
