"""Reads durations and times to come, as people type them."""

import re
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from zoneinfo import ZoneInfo

from detector.config.values import DAY, HOUR, MINUTE

_LONGEST_TEXT = 100
_UNITS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), MINUTE),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), HOUR),
    **dict.fromkeys(("d", "day", "days"), DAY),
    **dict.fromkeys(("w", "week", "weeks"), 7 * DAY),
}
_TERM = re.compile(r"(\d+(?:\.\d+)?) ?([a-z]+) ?", re.ASCII)
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_TIME = re.compile(
    r"(?:(?P<date>\d{4}-\d\d-\d\d)[t ]|(?P<day>[a-z]+) )?(?:at )?"
    r"(?P<hour>\d\d?)(?::(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)?)? ?(?P<half>[ap]m\b)?"
    r" ?(?P<zone>z|utc|gmt|[+-]\d\d(?::?\d\d)?|[a-z_]+(?:/[\w+-]+)+)?",
    re.ASCII | re.IGNORECASE,
)
_NO_TIME = 'expected a time such as "18:00", "6pm", "tomorrow 06:30", "mon 9am" or "2026-03-01 18:00 UTC"'


def seconds_in(text: str) -> float:
    """Returns the length of a duration. Raises ValueError.

    >>> seconds_in("1h30m"), seconds_in("1.5 hours"), seconds_in("90 min")
    (5400.0, 5400.0, 5400.0)
    """
    plain = " ".join(text.lower().split())
    is_all_terms = 0 < len(plain) <= _LONGEST_TEXT and not _TERM.sub("", plain)
    terms = _TERM.findall(plain) if is_all_terms else []
    if not terms or any(unit not in _UNITS for _, unit in terms):
        raise ValueError('expected a duration such as "45m", "1h30m" or "2 hours"')
    return sum(float(amount) * _UNITS[unit] for amount, unit in terms)


def moment_in(text: str, now: float, local: tzinfo | None = None) -> float:
    """Returns the moment that is meant. With no date, that is the next such time. Raises ValueError.

    `local` is the zone of a time that names none. By default it is the machine's.
    """
    found = _TIME.fullmatch(" ".join(text.split())) if len(text) <= _LONGEST_TEXT else None
    if found is None or not (found["minute"] or found["half"]):  # a bare "6" may be the morning, the evening or hours
        raise ValueError(_NO_TIME)
    zone = _zone(found["zone"]) if found["zone"] else local
    try:
        clock = time(_hour(found), int(found["minute"] or 0), int(found["second"] or 0))
        today = datetime.fromtimestamp(now, zone).date()
        days = [date.fromisoformat(found["date"])] if found["date"] else _days(found["day"] or "", today)
        moments = [datetime.combine(day, clock, zone).timestamp() for day in days]
    except (ValueError, OverflowError):
        raise ValueError(_NO_TIME) from None
    return next((moment for moment in moments if moment > now), moments[-1])


def _hour(found: re.Match[str]) -> int:
    hour = int(found["hour"])
    if not found["half"]:
        return hour
    if not 1 <= hour <= 12:
        raise ValueError(hour)
    return hour % 12 + (12 if found["half"].lower() == "pm" else 0)


def _days(word: str, today: date) -> list[date]:
    """Returns the days that the word may mean, the nearest first."""
    word = word.lower()
    offsets = {"": [0, 1], "today": [0], "tomorrow": [1]}.get(word)
    if offsets is None:
        (weekday,) = (number for number, name in enumerate(_WEEKDAYS) if len(word) >= 3 and name.startswith(word))
        ahead = (weekday - today.weekday()) % 7
        offsets = [ahead, ahead + 7]
    return [today + timedelta(days=offset) for offset in offsets]


def _zone(name: str) -> tzinfo | None:
    if name.lower() in ("z", "utc", "gmt"):
        return UTC
    try:
        return time.fromisoformat(f"00:00{name}").tzinfo if name[0] in "+-" else ZoneInfo(name)
    except (ValueError, KeyError, OSError):
        raise ValueError('expected a zone such as "UTC", "+01:00" or "Europe/Paris"') from None
