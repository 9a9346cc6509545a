"""When a CronJob should run."""

import functools
import re
from collections.abc import Iterator
from datetime import UTC, datetime, tzinfo
from itertools import islice, pairwise
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from detector.config.values import HOUR, MINUTE
from detector.observations.facts import CronJob

_NICKNAMES = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
_ZONE_IN_SCHEDULE = re.compile(r"(?:CRON_)?TZ=(\S+)\s+(.*)")
_EVERY = re.compile(r"@every\s+(?:(\d{1,6})h)?(?:(\d{1,6})m)?(?:(\d{1,6})s)?")
_SUMMER_TIME = HOUR
_FURTHEST_EAST, _FURTHEST_WEST = 14 * HOUR, 12 * HOUR  # of any zone from UTC
_SAMPLE_START, _SAMPLE_END = 1_700_000_000.0, 1_740_000_000.0  # gaps are measured over a year; any start will do
_OPEN_STEP = re.compile(r"(\*|\w+)/(\d{1,4})")


def next_two_runs(cron_job: CronJob, after: float, *, in_utc: bool) -> tuple[float, float] | None:
    """Returns the latest times at which the next two runs can be due, or None for a schedule that gives none.

    A CronJob with no zone of its own runs in the controller manager's. `in_utc` says whether that is taken to be UTC.
    """
    schedule, zone_name = _parts(cron_job)
    if every := _EVERY.fullmatch(schedule):
        hours, minutes, seconds = (int(part or 0) for part in every.groups())
        period = 3600 * hours + 60 * minutes + seconds
        return (after + period, after + 2 * period) if period else None
    zone = _zone(zone_name) if zone_name else UTC if in_utc else None
    if cron_job.partial:  # a table gives a rounded age, and no date
        gaps = _longest_gaps(schedule)
        return gaps and (after + gaps[0], after + gaps[1])
    if zone is None:
        return _latest_in_any_zone(schedule, after)
    runs = list(islice(_runs(schedule, zone, after), 2))
    return (runs[0], runs[1]) if len(runs) == 2 else None


def is_due_in_utc(cron_job: CronJob, time: float) -> bool:
    return next(_runs(_parts(cron_job)[0], UTC, time - 1), None) == time


def shows_utc(cron_job: CronJob) -> bool | None:
    """Returns whether its last run shows that the controller manager is in UTC, or None if it shows nothing.

    Only a schedule with one hour of the day, and no zone of its own, can show it.
    """
    schedule, zone_name = _parts(cron_job)
    fields = schedule.split()
    if zone_name or cron_job.partial or cron_job.last_scheduled is None:
        return None
    if len(fields) != 5 or not fields[1].isdecimal():
        return None
    return is_due_in_utc(cron_job, cron_job.last_scheduled)


def _parts(cron_job: CronJob) -> tuple[str, str]:
    """Returns the CronJob's schedule as cron would have it, and the name of its zone."""
    schedule, zone_name = cron_job.schedule.strip(), cron_job.time_zone
    if zoned := _ZONE_IN_SCHEDULE.fullmatch(schedule):
        zone_name, schedule = zoned[1], zoned[2]
    fields = _NICKNAMES.get(schedule, schedule).replace("?", "*").split()
    if len(fields) == 5:
        fields[2], fields[4] = _with_ranges(fields[2], 1, 31), _with_ranges(fields[4], 0, 6)
    return " ".join(fields), zone_name


def _with_ranges(days: str, first: int, last: int) -> str:
    """Returns a field of days with the range of each step spelled out, since crons differ on an open one.

    To Kubernetes a week ends on Saturday, and `*/2` restricts the days as a list does, which `*` does not.
    """
    terms = []
    for term in days.split(","):
        step = _OPEN_STEP.fullmatch(term)
        if step is None or term == "*/1":
            terms.append(term)
        else:
            terms.append(f"{first if step[1] == '*' else step[1]}-{last}/{step[2]}")
    return ",".join(terms)


@functools.lru_cache(maxsize=64)
def _zone(name: str) -> tzinfo | None:
    try:
        return ZoneInfo(name)
    except (LookupError, ValueError, OSError):
        return None


def _parsed(schedule: str, after: datetime) -> CronSim | None:
    try:
        return CronSim(schedule, after) if len(schedule.split()) == 5 else None
    except CronSimError:
        return None


def _runs(schedule: str, zone: tzinfo, after: float) -> Iterator[float]:
    """Yields the times of the runs as the controller has them: a time that summer time skips has no run."""
    for local in _parsed(schedule, datetime.fromtimestamp(after, zone).replace(tzinfo=None)) or ():
        time = local.replace(tzinfo=zone).timestamp()
        if time <= after:  # the second pass through an hour that is repeated
            time = local.replace(tzinfo=zone, fold=1).timestamp()
        if datetime.fromtimestamp(time, zone).replace(tzinfo=None) == local:
            yield time


def _latest_in_any_zone(schedule: str, after: float) -> tuple[float, float] | None:
    """Returns the latest times at which the next two runs can be due, whatever the zone is.

    A frequent schedule is bounded by its longest gaps, and a rare one by how far zones are from UTC.
    """
    gaps = _longest_gaps(schedule)
    runs = list(islice(_runs(schedule, UTC, after + _FURTHEST_EAST), 2))
    if gaps is None or len(runs) < 2:
        return None
    return min(after + gaps[0], runs[0] + _FURTHEST_WEST), min(after + gaps[1], runs[1] + _FURTHEST_WEST)


@functools.lru_cache(maxsize=4096)
def _longest_gaps(schedule: str) -> tuple[float, float] | None:
    """Returns the longest time from a run to the next, and to the one after that, in any zone and on any date.

    Each day that has runs has them at the same times, so the times and the days are looked at apart.
    """
    parsed = _parsed(schedule, datetime.fromtimestamp(_SAMPLE_START, UTC))
    between_days = _longest_gaps_of_days(" ".join(schedule.split()[2:]))
    if parsed is None or between_days is None:
        return None
    times = sorted(hour * HOUR + minute * MINUTE for hour in parsed.hours for minute in parsed.minutes)

    def gap(start: int, runs_on: int) -> float:
        days_on, end = divmod(start + runs_on, len(times))
        return between_days[days_on] + times[end] - times[start]

    first, second = (max(gap(start, runs_on) for start in range(len(times))) for runs_on in (1, 2))
    slack = _SUMMER_TIME if first > _SUMMER_TIME else 0.0
    return first + slack, second + slack


@functools.lru_cache(maxsize=1024)
def _longest_gaps_of_days(days: str) -> tuple[float, float, float] | None:
    """Returns the longest time from a day that has runs to itself, to the next such day, and to the one after that."""
    midnights: list[float] = []
    for time in _runs(f"0 0 {days}", UTC, _SAMPLE_START):
        midnights.append(time)
        if len(midnights) > 2 and time > _SAMPLE_END:
            break
    if len(midnights) < 3:
        return None
    first = max(later - sooner for sooner, later in pairwise(midnights))
    second = max(later - sooner for sooner, later in zip(midnights, midnights[2:], strict=False))
    return 0.0, first, second
